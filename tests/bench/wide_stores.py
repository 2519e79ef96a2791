"""Each store as `make bench-wide` sees it: its tables, its own client and its own tools."""

import json
import shlex
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from pymongo import MongoClient

import cassandra_bench
import mongodb_bench
import mysql_bench
import postgres_bench
from bench import Bench
from shapes import DATE, DATE_PATTERN, DIMENSIONS, Shape

Command = Sequence[str | Path]


def output(command: Command) -> str:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True,
                          text=True).stdout


def piped(feed: str, command: Command) -> Command:
    return ["sh", "-c", f'{feed} | "$@"', "sh", *command]


def without_headers(files: Path) -> str:
    """For tools that read one file. It takes a hundredth of their time."""
    return f"tail --quiet --lines +2 {shlex.quote(str(files))}/*.csv"


def duckdb_reading(shape: Shape, files: Path) -> Command:
    types = {name: f"float[{DIMENSIONS}]" if kind == "vector" else kind
             for name, kind in shape.columns.items()}
    pattern = f"{files}/*.csv".replace("'", "''")
    return ["duckdb", "-csv", "-noheader", "-c",
            "SET autoinstall_known_extensions = false; SELECT count(COLUMNS(*)) FROM "
            f"read_csv('{pattern}', header = true, auto_detect = false, columns = {types}, "
            f"escape = '\"', timestampformat = '%-d %b %Y %H:%M:%S %z', "
            f"ignore_errors = {shape.spoiled})"]


class Store(ABC):
    url: str
    # Its names for those kinds of field that it calls otherwise.
    types: dict[str, str] = {}
    # What its own tools read and write.
    connector = "csv"
    copy_settings: Sequence[str] = ()

    def columns(self, shape: Shape) -> str:
        return ", ".join(f"{name} {self.types.get(kind, kind)}"
                         for name, kind in shape.columns.items())

    def settings(self, shape: Shape) -> list[str]:
        """What a load of text needs, since the table does not say it."""
        return []

    @abstractmethod
    def create(self, table: str, shape: Shape) -> None:
        """Leaves the table empty."""

    @abstractmethod
    def totals(self, table: str) -> tuple[int, ...]:
        """The number of rows, and the sum of their ids."""

    @abstractmethod
    def loader(self, table: str, shape: Shape, files: Path) -> Command | None:
        """None where its tool cannot do that work."""

    @abstractmethod
    def unloader(self, table: str, shape: Shape) -> Command:
        """Prints a line for each row."""


class SqlStore(Store):
    @abstractmethod
    def client(self, *statements: str) -> Command:
        pass

    def create(self, table: str, shape: Shape) -> None:
        output(self.client(f"DROP TABLE IF EXISTS {table}",
                           f"CREATE TABLE {table} ({self.columns(shape)})"))

    def totals(self, table: str) -> tuple[int, ...]:
        line = output(self.client(f"SELECT count(*), sum(id) FROM {table}"))
        return tuple(map(int, line.replace("|", " ").split()))


class Sqlite(SqlStore):
    types = {"vector": "json"}

    def __init__(self, path: Path):
        self.path, self.url = path, f"sqlite:{path}"

    def client(self, *statements: str) -> Command:
        return ["sqlite3", self.path, *statements]

    def create(self, table: str, shape: Shape) -> None:
        super().create(table, shape)
        output(self.client("PRAGMA journal_mode = WAL" if table == "copied" else
                           "PRAGMA journal_mode = DELETE"))

    def loader(self, table: str, shape: Shape, files: Path) -> Command | None:
        if shape.spoiled or DATE in shape.fields:
            return None
        return piped(without_headers(files), self.client(f".import --csv /dev/stdin {table}"))

    def unloader(self, table: str, shape: Shape) -> Command:
        return self.client(".mode csv", f"SELECT * FROM {table}")


class Postgres(SqlStore):
    types = {"double": "float8", "timestamp": "timestamptz", "vector": "real[]"}

    def __init__(self, port: str):
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"

    def client(self, *statements: str) -> Command:
        return ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", self.url,
                "--command=SET client_min_messages = error",
                *(f"--command={statement}" for statement in statements)]

    def loader(self, table: str, shape: Shape, files: Path) -> Command | None:
        braces = " | tr '[]' '{}'" if "vector" in shape.columns.values() else ""
        return None if shape.spoiled else piped(without_headers(files) + braces,
                                                self.client(f"\\copy {table} from pstdin csv"))

    def unloader(self, table: str, shape: Shape) -> Command:
        return self.client(f"\\copy {table} to pstdout csv")


class MariaDb(SqlStore):
    types = {"text": "mediumtext", "timestamp": "datetime", "vector": "json"}
    CONVERSIONS = {"timestamp": "CONVERT_TZ(STR_TO_DATE(LEFT(@{0}, LENGTH(@{0}) - 7), "
                                "'%e %b %Y %T'), RIGHT(@{0}, 6), '+00:00')"}

    def __init__(self, server: mysql_bench.Server):
        self.server, self.url = server, server.davit[1]

    def client(self, *statements: str) -> Command:
        return self.server.command("; ".join(statements))

    def loader(self, table: str, shape: Shape, files: Path) -> Command | None:
        if shape.spoiled:
            return None
        # Left to itself, it would store an empty number as 0.
        default = "NULLIF(@{0}, '')" if shape.name == "mostly nulls" else ""
        set_by = {name: self.CONVERSIONS.get(kind, default).format(name)
                  for name, kind in shape.columns.items()}
        fields = ", ".join(f"@{name}" if value else name for name, value in set_by.items())
        sets = ", ".join(f"{name} = {value}" for name, value in set_by.items() if value)
        return piped(without_headers(files), self.client(
            f"LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE {table} FIELDS TERMINATED BY ',' "
            f"OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' ({fields}) {sets and 'SET'} {sets}"))

    def unloader(self, table: str, shape: Shape) -> Command:
        return self.client(f"SELECT * FROM {table}")


class MongoDb(Store):
    types = {"vector": "list<double>"}
    connector = "json"

    def __init__(self, url: str):
        self.url = url

    def tool(self, name: str, table: str, *arguments: str) -> Command:
        return mongodb_bench.tool(name, self.url, "--collection", table, *arguments)

    def settings(self, shape: Shape) -> list[str]:
        return ["--schema.types", json.dumps({name: self.types.get(kind, kind)
                                              for name, kind in shape.columns.items()})]

    def create(self, table: str, shape: Shape) -> None:
        output(self.tool("mongoimport", table, "--drop"))

    def totals(self, table: str) -> tuple[int, ...]:
        with MongoClient(self.url) as client:
            sums = client.get_database()[table].aggregate(
                [{"$group": {"_id": 0, "rows": {"$sum": 1}, "ids": {"$sum": "$id"}}}]).next()
        return sums["rows"], sums["ids"]

    def loader(self, table: str, shape: Shape, files: Path) -> Command | None:
        return piped(f"cat {shlex.quote(str(files))}/*.json*",
                     self.tool("mongoimport", table, "--numInsertionWorkers", "2"))

    def unloader(self, table: str, shape: Shape) -> Command:
        return self.tool("mongoexport", table)


class Cassandra(Store):
    types = {"vector": f"vector<float, {DIMENSIONS}>"}
    # A row that is all nulls has no write time to keep.
    copy_settings = "--schema.writeTimes", "wherePossible"

    def __init__(self, node: cassandra_bench.Node):
        self.session = node.session
        self.url = f"cassandra://{cassandra_bench.HOST}/{cassandra_bench.KEYSPACE}"
        self.shapes: dict[str, Shape] = {}

    def create(self, table: str, shape: Shape) -> None:
        if self.shapes.get(table) is shape:
            self.session.execute(f"TRUNCATE {table}")
            return
        self.session.execute(f"DROP TABLE IF EXISTS {table}")
        self.session.execute(
            f"CREATE TABLE {table} ({self.columns(shape)}, PRIMARY KEY (part, id))")
        self.shapes[table] = shape

    def totals(self, table: str) -> tuple[int, ...]:
        query = (f"SELECT count(*), sum(id) FROM {table} "
                 "WHERE token(part) > %s AND token(part) <= %s")
        return tuple(map(sum, zip(*(self.session.execute(query, bounds).one()
                                    for bounds in pairwise(cassandra_bench.TOKENS)))))

    def dsbulk(self, command: str, table: str, shape: Shape, *more: str | Path) -> Command:
        dates = ["--codec.timestamp", DATE_PATTERN] if DATE in shape.fields else []
        return ["dsbulk", command, "-h", cassandra_bench.HOST, "-k", cassandra_bench.KEYSPACE,
                "-t", table, "-escape", '\\"', "-maxErrors", "-1", "--connector.csv.maxColumns",
                "512", "--connector.csv.maxCharsPerColumn", "-1", *dates, *more]

    def loader(self, table: str, shape: Shape, files: Path) -> Command | None:
        # Else it refuses a number that is not the shortest spelling of its double or float.
        return self.dsbulk("load", table, shape, "-url", files,
                           "--codec.overflowStrategy", "TRUNCATE")

    def unloader(self, table: str, shape: Shape) -> Command:
        return self.dsbulk("unload", table, shape, "-header", "false")


@contextmanager
def opened(name: str, bench: Bench) -> Iterator[Store]:
    if name == "SQLite":
        with TemporaryDirectory(dir=bench.data.directory) as directory:
            yield Sqlite(Path(directory) / "wide.db")
    elif name == "PostgreSQL":
        with postgres_bench.server() as port:
            yield Postgres(port)
    elif name == "MariaDB":
        with mysql_bench.serving(bench) as server:
            yield MariaDb(server)
    elif name == "MongoDB":
        with mongodb_bench.server(bench.data.directory) as url:
            yield MongoDb(url)
    else:
        with cassandra_bench.running(bench) as node:
            yield Cassandra(node)


NAMES = "SQLite", "PostgreSQL", "MariaDB", "MongoDB", "Cassandra"
