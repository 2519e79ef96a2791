"""Loading and unloading PostgreSQL, against psql. BENCH_POSTGRES gives the port of a server that
tests/servers/postgres has already started."""

import os
import shlex
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import Bench, Contender, expect
from datasets import totals_of_csv

SCRIPT = Path(__file__).resolve().parents[1] / "servers" / "postgres"
SETTINGS = ["shared_buffers=1GB", "max_wal_size=16GB", "checkpoint_timeout=1h", "autovacuum=off"]
COLUMNS = ("device uuid, ts timestamptz, seq bigint, kind text, value float8, "
           "amount numeric(12, 2), ok boolean, note text")
KEY = ", PRIMARY KEY (device, ts)"
TOTALS = "SELECT count(*), sum(seq), sum(amount * 100)::bigint, sum(length(note)) FROM events"
LOAD, KEYED, UPSERT, BAD_ROWS, UNLOAD, LOAD_CEILING, UNLOAD_CEILING = WORKS = [
    f"PostgreSQL: {work}" for work in (
        "load", "load with a primary key", "upsert", "one bad row in 1,000", "unload",
        "load, beside its ceiling", "unload, beside its ceiling")]
CONNECTIONS = 4


@contextmanager
def server() -> Iterator[str]:
    if "BENCH_POSTGRES" in os.environ:
        yield os.environ["BENCH_POSTGRES"]
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    with tempfile.TemporaryDirectory(prefix="davit-postgres-") as directory:
        subprocess.run([SCRIPT, "start", directory, port, *SETTINGS], check=True)
        try:
            yield port
        finally:
            subprocess.run([SCRIPT, "stop", directory, "immediate"], check=True)


class Events:
    def __init__(self, bench: Bench, port: str):
        self.bench, self.path = bench, bench.data.events_csv()
        url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        self.psql = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", url]
        self.table = ["-db", url, "-t", "events"]
        self.copy_in = f"\\copy events from '{self.path}' csv header"

    def sql(self, *commands: str) -> str:
        return subprocess.run([*self.psql, *(f"--command={command}" for command in commands)],
                              check=True, capture_output=True, text=True).stdout

    def create(self, more: str) -> None:
        self.sql("DROP TABLE IF EXISTS events", f"CREATE TABLE events ({COLUMNS}{more})",
                 "CHECKPOINT")

    def check(self, _: Path) -> None:
        expect(tuple(map(int, self.sql(TOTALS).split("|"))), self.bench.data.event_totals)

    def by_davit(self, more: str, mode: str = "insert") -> Contender:
        return Contender(f"davit, {mode}", [self.bench.program, "load", "-url", self.path,
                                            *self.table, "--schema.mode", mode],
                         self.check, lambda _: self.create(more))

    def by_psql(self, more: str) -> Contender:
        return Contender("psql \\copy", [*self.psql, "-c", self.copy_in], self.check,
                         lambda _: self.create(more))

    def with_bad_rows(self) -> Contender:
        rows = self.bench.data.rows
        command = ["sh", "-c", '"$@"; test $? = 1', "sh", str(self.bench.program), "load", "-url",
                   str(self.path), *self.table, "-maxErrors", "-1"]
        return Contender(
            "davit", command,
            lambda _: expect(int(self.sql("SELECT count(*) FROM events")), rows - rows // 1000),
            lambda _: self.create(", CHECK (seq % 1000 <> 999)"))

    def at_once(self, *commands: str) -> list[str]:
        """Each on a connection of its own."""
        jobs = "".join(f"{shlex.join([*self.psql, '-c', command])} & all=\"$all $!\"; "
                       for command in commands)
        return ["sh", "-ec", f"all=; {jobs}for job in $all; do wait $job; done"]

    def quarters(self, table: str) -> list[str]:
        """Queries that share the table's pages."""
        pages = int(self.sql(f"SELECT pg_relation_size('{table}') / 8192")) // CONNECTIONS + 1
        return [f"(SELECT * FROM {table} WHERE ctid >= '({i * pages},0)' "
                f"AND ctid < '({(i + 1) * pages},0)')" for i in range(CONNECTIONS)]

    def discarding(self, table: str) -> list[str]:
        return [f"COPY {query} TO '/dev/null' (FORMAT binary)" for query in self.quarters(table)]

    @contextmanager
    def ready_made(self, table: str) -> Iterator[list[str]]:
        """Commands that fill `events` from the table's rows, kept as binary COPY streams."""
        with tempfile.TemporaryDirectory(dir=self.bench.data.directory) as directory:
            queries = self.quarters(table)
            self.sql(*(f"\\copy {query} to '{directory}/{i}' binary"
                       for i, query in enumerate(queries)))
            yield [f"\\copy events from '{directory}/{i}' binary" for i in range(len(queries))]

    def fill(self) -> None:
        self.create("")
        self.sql(self.copy_in, "VACUUM (FREEZE, ANALYZE) events", "CHECKPOINT")

    def compare_load_with_ceiling(self) -> None:
        self.fill()
        davit = self.by_davit("")
        with self.ready_made("events") as loads:
            ceiling = Contender("ready-made binary COPY, four connections", self.at_once(*loads),
                                davit.check, davit.prepare)
            self.bench.compare(LOAD_CEILING, davit, ceiling, None)

    def compare_unloads(self) -> None:
        def check(directory: Path) -> None:
            expect(totals_of_csv([directory / "stdout"]), self.bench.data.event_totals)

        self.fill()
        davit = self.bench.davit("unload", *self.table, check=check)
        psql = [*self.psql, "-c", "\\copy events to pstdout csv header"]
        self.bench.compare(UNLOAD, davit, Contender("psql \\copy", psql, check), 2)
        ceiling = Contender("binary COPY into /dev/null, four connections",
                            self.at_once(*self.discarding("events")), lambda _: None)
        self.bench.compare(UNLOAD_CEILING, davit, ceiling, None)


def run(bench: Bench) -> None:
    if not bench.wants(*WORKS):
        return
    with server() as port:
        events = Events(bench, port)
        if bench.wants(LOAD):
            # The first load pays for the server's first touch of its buffers.
            bench.measure(events.by_davit(""))
        bench.compare(LOAD, events.by_davit(""), events.by_psql(""), 2.5)
        bench.compare(KEYED, events.by_davit(KEY), events.by_psql(KEY), 2)
        bench.compare(UPSERT, events.by_davit(KEY, "upsert"), events.by_davit(KEY), 0.4)
        bench.compare(BAD_ROWS, events.with_bad_rows(), events.by_davit(", CHECK (seq >= 0)"), 0.5)
        if bench.wants(LOAD_CEILING):
            events.compare_load_with_ceiling()
        if bench.wants(UNLOAD, UNLOAD_CEILING):
            events.compare_unloads()
