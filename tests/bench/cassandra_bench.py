"""Loading, reading and copying on one Cassandra node, against DSBulk and the Java driver."""

import json
import math
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from cassandra.cluster import Cluster
from cassandra.concurrent import execute_concurrent_with_args

from bench import Bench, Contender, Measure, expect
from ceiling import Watched
from datasets import DIMENSIONS, WIDE_COLUMNS, Data, totals_of_csv

HERE = Path(__file__).resolve().parent
SERVER = HERE.parent / "servers" / "cassandra"
NODE = 41
HOST = f"127.0.0.{NODE}"
KEYSPACE = "bench"
# A JVM reaches its pace after some millions of rows, whatever ROWS is.
WARMING_ROWS, MOST_WARMING_RUNS = 4_000_000, 4
COPY = "Copy: Cassandra to Cassandra"
BULKLOAD = ["--store.writeMode", "bulkload"]
# Thin slices of the ring, since the server gives a long aggregate up.
TOKENS = [-2 ** 63 + step * (2 ** 64 - 1) // 32 for step in range(33)]
EVENTS = ("device uuid, ts timestamp, seq bigint, kind text, value double, amount decimal, "
          "ok boolean, note text")
WIDE = ", ".join(f"c{n} {('int', 'double', 'text', 'date')[n % 4]}" for n in range(WIDE_COLUMNS))


@dataclass(frozen=True)
class Shape:
    table: str
    columns: str
    partition_key: str
    file: Callable[[Data], Path]
    rows: Callable[[Data], int]
    connector: str = "csv"


def first_events(data: Data) -> Path:
    def write(path: Path, _: object) -> None:
        with data.events_csv().open("rb") as file:
            path.write_bytes(b"".join(islice(file, 1001)))

    return data.file("first-events.csv", write)


BY_DEVICE = Shape("events", f"{EVENTS}, PRIMARY KEY (device, ts)", "device", Data.events_csv,
                  lambda data: data.rows)
BY_SEQ = Shape("byseq", f"{EVENTS}, PRIMARY KEY (seq)", "seq", Data.events_csv, BY_DEVICE.rows)
COPIED = replace(BY_DEVICE, table="copied")
FEW = Shape("few", BY_DEVICE.columns, "device", first_events, lambda data: min(data.rows, 1000))
# With the targets for loading and unloading.
OTHERS = [
    (Shape("wide", f"id bigint PRIMARY KEY, {WIDE}", "id", Data.wide_csv,
           lambda data: data.wide_rows), 3, 3),
    (Shape("nested", "id uuid PRIMARY KEY, tags set<text>, attrs map<text, int>, "
           "address frozen<address>, history list<double>", "id", Data.nested_jsonl,
           lambda data: data.nested_rows, "json"), 4, 4),
    (Shape("vectors", f"id bigint PRIMARY KEY, title text, embedding vector<float, {DIMENSIONS}>",
           "id", Data.vectors_jsonl, lambda data: data.vector_rows, "json"), 10, 8),
]


@dataclass
class Node:
    bench: Bench
    directory: str
    session: Any
    server: Watched
    filled: set[Shape] = field(default_factory=set)
    warmed: set[Shape] = field(default_factory=set)
    dsbulk_loads: dict[Shape, Measure] = field(default_factory=dict)

    def nodetool(self) -> list[str]:
        """With the JVM options of Cassandra's own script."""
        return [str(SERVER), "java", self.directory, "-Xmx128m", "-XX:ParallelGCThreads=1",
                "org.apache.cassandra.tools.NodeTool", "-h", "127.0.0.1", "-p", str(7198 + NODE)]

    def arguments(self, command: str, shape: Shape, *more: str | Path) -> list[str | Path]:
        return [command, "-h", HOST, "-k", KEYSPACE, "-t", shape.table, *more]

    def pair(self, command: str, shape: Shape, *more: str | Path, check: Callable[[Path], object],
             prepare: Callable[[Path], object] = lambda _: None) -> tuple[Contender, Contender]:
        arguments = self.arguments(command, shape, *more)
        # DSBulk needs to be told that a quote is doubled.
        dialect = ["-escape", '\\"'] if command != "count" and shape.connector == "csv" else []
        return (self.bench.davit(*arguments, check=check, prepare=prepare),
                Contender("DSBulk", ["dsbulk", *arguments, *dialect], check, prepare))

    def drop(self, shape: Shape) -> None:
        """Unlike TRUNCATE, this flushes nothing, and leaves nothing for a later run to flush."""
        self.session.execute(f"DROP TABLE IF EXISTS {shape.table}")
        self.filled.discard(shape)

    def empty(self, shape: Shape) -> None:
        self.drop(shape)
        self.session.execute(f"CREATE TABLE {shape.table} ({shape.columns})")

    def check_table(self, shape: Shape) -> None:
        data, token = self.bench.data, f"token({shape.partition_key})"
        has_totals = shape in (BY_DEVICE, BY_SEQ, COPIED)
        query = (f"SELECT count(*){', sum(seq), sum(amount)' * has_totals} FROM {shape.table} "
                 f"WHERE {token} > %s AND {token} <= %s")
        results = execute_concurrent_with_args(self.session, query, pairwise(TOKENS), concurrency=2)
        rows, *sums = map(sum, zip(*(result.one() for _, result in results)))
        expect(rows, shape.rows(data))
        if has_totals:
            expect([sums[0], sums[1] * 100], [data.event_totals.seq, data.event_totals.cents])
        self.filled.add(shape)

    def rehearse(self, davit: Contender, *more: str, times: int = 1) -> None:
        """Warms the server, with no check of the result."""
        for _ in range(times):
            self.bench.measure(Contender(davit.name, [*davit.command, *more], lambda _: None,
                                         davit.prepare))

    def warming_runs(self) -> int:
        return min(math.ceil(WARMING_ROWS / self.bench.data.rows), MOST_WARMING_RUNS)

    def warm(self, shape: Shape) -> None:
        """For both contenders: DSBulk sends most rows singly, and davit in batches."""
        if shape in self.warmed:
            return
        davit, _ = self.loaders(shape)
        if not self.warmed:
            self.rehearse(davit, "--batch.mode", "DISABLED", "-maxRecords", "50000")
        part = ["-maxRecords", "300000"] if shape is BY_SEQ else []
        self.rehearse(davit, *part, times=self.warming_runs() if shape is BY_DEVICE else 1)
        self.warmed.add(shape)

    def loaders(self, shape: Shape) -> tuple[Contender, Contender]:
        return self.pair("load", shape, "-url", shape.file(self.bench.data), "-c", shape.connector,
                         check=lambda _: self.check_table(shape),
                         prepare=lambda _: self.empty(shape))

    def load(self, work: str, shape: Shape, target: float, cpu_target: float = 0) -> None:
        if not self.bench.wants(work):
            return
        davit, dsbulk = self.loaders(shape)
        self.warm(shape)
        measures = self.server.compare(work, davit, dsbulk, target, ceiling=shape is not FEW)
        if len(measures) == 2:
            self.dsbulk_loads[shape] = measures[1]
        if cpu_target:
            self.bench.report(f"{work}, client CPU", dsbulk.name, measures, cpu_target, by="cpu")

    def bulkload(self, work: str, shape: Shape) -> None:
        """Until the rows are readable. DSBulk loads once, unless an earlier row has timed it."""
        if not self.bench.wants(work):
            return
        api, dsbulk = self.loaders(shape)
        davit = Contender("davit", [*api.command, *BULKLOAD, "--store.bulkload.nodetool",
                                    json.dumps(self.nodetool())], api.check, api.prepare)
        self.rehearse(davit, "-maxRecords", "1000")
        ours = sorted(self.bench.measure(self.server.watch(davit)) for _ in range(self.bench.runs))
        if shape not in self.dsbulk_loads and shutil.which(dsbulk.command[0]):
            self.warm(shape)
            self.dsbulk_loads[shape] = self.bench.measure(self.server.watch(dsbulk))
        theirs = [self.dsbulk_loads[shape]] if shape in self.dsbulk_loads else []
        self.bench.report(work, dsbulk.name, [ours[len(ours) // 2], *theirs], 20)

    def write_files(self, work: str) -> None:
        if not self.bench.wants(work):
            return
        shape, name = BY_DEVICE, f"{KEYSPACE}.{BY_DEVICE.table}"
        create, events = f"CREATE TABLE {name} ({shape.columns})", self.bench.data.events_csv()

        def check_ours(directory: Path) -> None:
            self.empty(shape)
            subprocess.run([*self.nodetool(), "import", KEYSPACE, shape.table,
                            directory / "bulkload" / KEYSPACE / shape.table], check=True)
            self.check_table(shape)

        def check_theirs(directory: Path) -> None:
            expect(int((directory / "stdout").read_text().split()[-1]), self.bench.data.rows)
            expect(any(directory.glob("*-Data.db")), True)

        java: list[str | Path] = [SERVER, "java", self.directory]
        subprocess.run([*java, "com.sun.tools.javac.Main", "-proc:none", "-d", self.directory,
                        HERE / "SSTableBaseline.java"], check=True)
        davit = self.bench.davit(
            "load", "-url", events, "-t", shape.table, *BULKLOAD, "--store.bulkload.schemaFile",
            "schema.cql", check=check_ours,
            prepare=lambda directory: (directory / "schema.cql").write_text(create))
        peer = Contender("CQLSSTableWriter", [*java, "SSTableBaseline", create, name, events],
                         check_theirs)
        self.server.compare(work, davit, peer, 8, ceiling=False)

    def baseline(self, work: str) -> None:
        if not self.bench.wants(work):
            return
        davit, _ = self.loaders(BY_DEVICE)
        command: list[str | Path] = [
            SERVER, "java", self.directory, HERE / "CassandraBaseline.java",
            HOST, f"{KEYSPACE}.events", self.bench.data.events_csv()]
        peer = Contender("Java driver, an INSERT a row", command, davit.check, davit.prepare)
        self.warm(BY_DEVICE)
        self.server.compare(work, davit, peer, None, ceiling=False)

    def fill(self, shape: Shape) -> None:
        """Leaves the table in one file."""
        if shape not in self.filled:
            self.bench.measure(self.loaders(shape)[0])
        for step in "flush", "compact":
            subprocess.run([*self.nodetool(), step, KEYSPACE, shape.table], check=True)

    def unloaders(self, shape: Shape) -> tuple[Contender, Contender]:
        def check(directory: Path) -> None:
            files = sorted(directory.glob(f"out/*.{shape.connector}*"))
            if shape is BY_DEVICE:
                expect(totals_of_csv(files), self.bench.data.event_totals)
                return
            lines = sum(len(file.read_bytes().splitlines()) for file in files)
            expect(lines - len(files) * (shape.connector == "csv"), shape.rows(self.bench.data))

        return self.pair("unload", shape, "-url", "out", "-c", shape.connector, check=check)

    def counters(self, shape: Shape) -> tuple[Contender, Contender]:
        return self.pair("count", shape, check=lambda directory: expect(
            int((directory / "stdout").read_text()), shape.rows(self.bench.data)))

    def copiers(self, source: Shape) -> tuple[Contender, Contender]:
        """Only davit keeps the write times."""
        davit = self.bench.davit(*self.arguments("copy", source), "--target.store.url",
                                 f"cassandra://{HOST}/{KEYSPACE}", "--target.schema.table",
                                 COPIED.table, check=lambda _: self.check_table(COPIED),
                                 prepare=lambda _: self.empty(COPIED))
        both = f'"$0" unload -t {source.table} "$@"; "$0" load -t {COPIED.table} "$@"'
        command = ["sh", "-ec", both, "dsbulk", "-h", HOST, "-k", KEYSPACE, "-url", "rows"]
        return davit, Contender("DSBulk, unload and load", command if shutil.which("dsbulk")
                                else ["dsbulk"], davit.check, davit.prepare)

    def read(self, shape: Shape, *rows: tuple[str, tuple[Contender, Contender], float]) -> None:
        wanted = [row for row in rows if self.bench.wants(row[0])]
        if wanted:
            self.fill(shape)
        for work, (davit, peer), target in wanted:
            self.rehearse(davit, times=1 if work == COPY else self.warming_runs())
            self.server.compare(work, davit, peer, target)


@contextmanager
def running(bench: Bench) -> Iterator[Node]:
    with tempfile.TemporaryDirectory(dir=bench.data.directory) as directory:
        subprocess.run([SERVER, "start", directory, str(NODE)], check=True,
                       env={"CASSANDRA_JVM": "-Xms6G -Xmx6G -XX:+UseG1GC"} | dict(os.environ))
        try:
            with Cluster([HOST], protocol_version=4, schema_metadata_enabled=False) as cluster:
                session = cluster.connect()
                session.default_timeout = 120
                session.execute(f"CREATE KEYSPACE {KEYSPACE} WITH replication = "
                                "{'class': 'SimpleStrategy', 'replication_factor': 1}")
                session.set_keyspace(KEYSPACE)
                session.execute("CREATE TYPE address (street text, city text, zip int)")
                pid = int(Path(directory, f"node{NODE}", "pid").read_text())
                yield Node(bench, directory, session, Watched(bench, pid))
        finally:
            subprocess.run([SERVER, "stop", directory, str(NODE), "KILL"], check=True)


def run(bench: Bench) -> None:
    load, by_seq, few, baseline, unload, count = works = [
        f"Cassandra: {work}" for work in ("load events", "load, one row a partition",
                                          "load 1,000 rows", "baseline", "unload events", "count")]
    files, bulk, bulk_by_seq = bulk_works = [
        f"Cassandra: bulkload, {work}" for work in ("files written", "rows readable",
                                                    "rows readable, one row a partition")]
    others = [(f"Cassandra: load {shape.table}", f"Cassandra: unload {shape.table}")
              for shape, _, _ in OTHERS]
    if not bench.wants(*works, COPY, *bulk_works, *(work for pair in others for work in pair)):
        return
    with running(bench) as node:
        node.load(load, BY_DEVICE, 10, cpu_target=30)
        node.read(BY_DEVICE, (unload, node.unloaders(BY_DEVICE), 5),
                  (count, node.counters(BY_DEVICE), 4), (COPY, node.copiers(BY_DEVICE), 8))
        node.drop(COPIED)
        node.write_files(files)
        node.bulkload(bulk, BY_DEVICE)
        node.baseline(baseline)
        node.drop(BY_DEVICE)
        node.load(by_seq, BY_SEQ, 3.5)
        node.bulkload(bulk_by_seq, BY_SEQ)
        node.drop(BY_SEQ)
        node.load(few, FEW, 20)
        for (loading, unloading), (shape, load_target, unload_target) in zip(others, OTHERS):
            node.load(loading, shape, load_target)
            node.read(shape, (unloading, node.unloaders(shape), unload_target))
            node.drop(shape)
