import uuid
from datetime import timezone

import psycopg2
import psycopg2.extras

from postgres_server import shared_port
from stores import Database

psycopg2.extras.register_uuid()


class PostgreSQL(Database):
    """A schema of the test's own."""

    types = {"smallint": "smallint", "int": "integer", "bigint": "bigint", "float": "real",
             "double": "float8", "decimal": "numeric(30, 10)", "boolean": "boolean", "text": "text",
             "blob": "bytea", "uuid": "uuid", "date": "date", "time": "time",
             "timestamp": "timestamptz", "json": "jsonb"}
    beyond = {"text": {"a\0b"}}

    def __init__(self, port):
        self.port, self.schema = port, f"test_{uuid.uuid4().hex[:16]}"
        # Unless it is given, a small load has one connection.
        self.args = ["-db", self.url(), "--store.maxConnections", "4"]
        self.connect()
        self.sql(f"CREATE SCHEMA {self.schema}")

    def url(self, user="postgres", port=None):
        return (f"postgresql://{user}@127.0.0.1:{port or self.port}/postgres"
                f"?sslmode=disable&gssencmode=disable&options=-csearch_path%3D{self.schema}")

    def connect(self):
        self.connection = psycopg2.connect(self.url())
        self.connection.autocommit = True
        self.sql("SET TimeZone = UTC")

    def sql(self, statement, parameters=None):
        with self.connection.cursor() as cursor:
            cursor.execute(statement, parameters)
            return [tuple(bytes(value) if isinstance(value, memoryview) else value for value in row)
                    for row in (cursor if cursor.description else ())]

    def tables(self):
        return [name for name, in self.sql(
            "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1")]

    def stored(self, kind, text, value):
        return value.replace(tzinfo=timezone.utc) if kind == "timestamp" else value


def database(request, tmp_path_factory):
    made = PostgreSQL(shared_port(request.config))
    yield made
    made.sql(f"DROP SCHEMA {made.schema} CASCADE")
    made.connection.close()
