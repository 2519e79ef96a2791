import json
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from decimal import Decimal

import pymongo
from bson.decimal128 import Decimal128

from harness import ROOT
from stores import Database

START_TIMEOUT_S = 600  # The first start may install it.


class Server:
    def __init__(self, directory, *options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.dir, self.options = directory, options
        self.address = f"127.0.0.1:{self.port}"
        self.client = pymongo.MongoClient(self.address, uuidRepresentation="standard",
                                          connect=False)

    def start(self):
        log = self.dir / "server.log"
        with log.open("ab") as out:
            self.process = subprocess.Popen(
                [ROOT / "tests/servers/mongodb.sh", self.dir, str(self.port),
                 "--wiredTigerCacheSizeGB", "0.25", *self.options], stdout=out, stderr=out)
        deadline = time.monotonic() + START_TIMEOUT_S
        while True:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return
            assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextmanager
def running(directory, *options):
    server = Server(directory, *options)
    try:
        server.start()
        yield server
    finally:
        server.client.close()
        server.kill()


class MongoDB(Database):
    """A collection has no columns, so `options` gives their types and key with every command."""

    types = {kind: kind for kind in ("smallint", "int", "bigint", "double", "decimal", "boolean",
                                     "text", "blob", "uuid", "date", "timestamp")}
    beyond = {"timestamp": {"2038-01-19T03:14:08.000001Z"}}
    has_transactions = has_foreign_keys = has_defaults = False
    kill_rows = 20_000

    def __init__(self, server):
        self.server, self.tables_made = server, {}
        self.args = ["-db", f"mongodb://{server.address}/app"]
        server.client.drop_database("app")
        self.app = server.client.app

    def create(self, table, columns, key=(), defaults=None, references=None):
        self.tables_made[table] = columns, key
        self.app.create_collection(table)
        if key:
            self.app[table].create_index([(name, 1) for name in key], unique=True, name="key")

    def options(self, table):
        columns, key = self.tables_made.get(table, ({}, ()))
        return [*self.args, "-t", table, "--schema.types", hocon(columns),
                "--schema.key", hocon(list(key))]

    def insert(self, table, columns, rows):
        for row in rows:
            self.app[table].insert_one(dict(zip(columns, row)))

    def select(self, table, columns):
        return [tuple(plain(document.get(name)) for name in columns)
                for document in self.app[table].find()]

    def tables(self):
        return self.app.list_collection_names()

    def stored(self, kind, text, value):
        return datetime(value.year, value.month, value.day) if kind == "date" else value


def hocon(value):
    return json.dumps(value, ensure_ascii=False)


def plain(value):
    return Decimal(str(value)) if isinstance(value, Decimal128) else value


def database(request, tmp_path_factory):
    """All tests of a session share one server, with failure injection and TLS allowed."""
    if not hasattr(request.session, "mongodb"):
        stack = ExitStack()
        request.session.addfinalizer(stack.close)
        request.session.mongodb = stack.enter_context(running(
            tmp_path_factory.mktemp("mongodb"), "--setParameter", "enableTestCommands=1",
            "--tlsMode", "allowTLS", "--tlsCertificateKeyFile", "server.pem",
            "--tlsCAFile", "cert.pem", "--tlsAllowConnectionsWithoutCertificates"))
    yield MongoDB(request.session.mongodb)
