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


def start_server(config, directory):
    """Returns the port of a server that lasts until the tests end."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with (directory / "log").open("wb") as log:
        process = subprocess.Popen(
            [ROOT / "tests/servers/mysql.sh", directory, str(port), "--default-time-zone=+05:00",
             "--innodb-flush-log-at-trx-commit=2", "--max-allowed-packet=2M"],
            stdout=log, stderr=log)
    config.add_cleanup(lambda: (process.kill(), process.wait()))
    while True:
        assert process.poll() is None, (directory / "log").read_text()
        try:
            connect(port).close()
            return port
        except pymysql.OperationalError:
            time.sleep(0.1)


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
        self.args = ["-db", self.url]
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


def database(request, tmp_path_factory):
    config = request.config
    if not hasattr(config, "mysql_server"):
        directory = tmp_path_factory.mktemp("mysql")
        config.mysql_server = start_server(config, directory), directory
    db = MySQL(*config.mysql_server)
    yield db
    db.client.close()
