import sqlite3
from contextlib import closing

from stores import Database


class SQLite(Database):
    types = {"int": "INTEGER", "bigint": "INTEGER", "double": "REAL", "decimal": "DECIMAL TEXT",
             "boolean": "BOOLEAN", "text": "TEXT", "blob": "BLOB", "uuid": "UUID", "date": "DATE",
             "time": "TIME", "timestamp": "TIMESTAMP", "json": "JSON TEXT"}
    beyond = {"double": {"NaN"}}
    parameter = "?"

    def __init__(self, path):
        self.path, self.args = path, ["-db", f"sqlite:{path}"]

    def sql(self, statement, parameters=None):
        with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as connection:
            return connection.execute(statement, parameters or ()).fetchall()

    def tables(self):
        return [name for name, in self.sql("SELECT name FROM sqlite_schema WHERE type = 'table'")]

    def stored(self, kind, text, value):
        return text if kind in ("decimal", "uuid", "date", "time", "timestamp", "json") else value


def database(request, tmp_path_factory):
    yield SQLite(tmp_path_factory.mktemp("sqlite") / "test.db")
