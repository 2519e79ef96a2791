"""MariaDB, or the server program that MYSQLD names."""

import json
import socket
import subprocess
import time
from datetime import timedelta

import pymysql

from harness import ROOT
from stores import Database


def connect(port, **options):
    return pymysql.connect(host="127.0.0.1", port=port, user="root", charset="utf8mb4",
                           autocommit=True, **options)


class Server:
    def __init__(self, directory):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.directory = directory

    def start(self):
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [ROOT / "tests/servers/mysql.sh", self.directory, str(self.port),
                 "--default-time-zone=+05:00", "--innodb-flush-log-at-trx-commit=2",
                 "--max-allowed-packet=2M"], stdout=log, stderr=log)
        while True:
            assert self.process.poll() is None, (self.directory / "log").read_text()
            try:
                return connect(self.port).close()
            except pymysql.OperationalError:
                time.sleep(0.1)

    def kill(self):
        self.process.kill()
        self.process.wait()


class MySQL(Database):
    types = {"smallint": "smallint", "int": "int", "bigint": "bigint", "float": "float",
             "double": "double", "decimal": "decimal(30,10)", "boolean": "boolean",
             "text": "mediumtext", "blob": "blob", "date": "date",
             "time": "time(6)", "timestamp": "datetime(6)", "json": "json"}
    beyond = {"double": {"NaN", "Infinity", "-Infinity"}}
    also_holds = {"boolean": {"2"}, "time": {"25:00:00"}}
    quote = "`"
    kill_rows = 20_000

    def __init__(self, port, directory):
        self.port, self.directory = port, directory
        self.url = f"mysql://root@127.0.0.1:{port}/test"
        # Unless it is given, a small load has one connection.
        self.args = ["-db", self.url, "--store.maxConnections", "4"]
        self.client = connect(port)
        self.is_mariadb = "MariaDB" in self.client.get_server_info()
        self.script("DROP DATABASE IF EXISTS test", "CREATE DATABASE test CHARACTER SET utf8mb4",
                    "USE test")

    def sql(self, statement, parameters=None):
        with self.client.cursor() as cursor:
            cursor.execute(statement, parameters)
            return list(cursor.fetchall())

    def script(self, *statements):
        for statement in statements:
            self.sql(statement)

    def select(self, table, columns):
        # The text of a FLOAT has only six digits.
        terms = [self.name(name) + (" + 0e0" if name == "a_float" else "") for name in columns]
        rows = self.sql(f"SELECT {', '.join(terms)} FROM {self.name(table)}")
        return [tuple(json.loads(value) if name == "a_json" and value else value
                      for name, value in zip(columns, row)) for row in rows]

    def tables(self):
        return [name for name, in self.sql("SHOW TABLES")]

    def stored(self, kind, text, value):
        if kind != "time":
            return value
        return timedelta(hours=value.hour, minutes=value.minute, seconds=value.second,
                         microseconds=value.microsecond)


def shared_server(config, tmp_path_factory):
    """Its port and directory."""
    if not hasattr(config, "mysql_server"):
        server = Server(tmp_path_factory.mktemp("mysql"))
        config.add_cleanup(server.kill)
        server.start()
        config.mysql_server = server.port, server.directory
    return config.mysql_server


def database(request, tmp_path_factory):
    db = MySQL(*shared_server(request.config, tmp_path_factory))
    yield db
    db.client.close()
