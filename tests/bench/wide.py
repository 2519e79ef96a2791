"""Times every connector with every store, both ways, and count, copy and verify, on each shape.

It takes the variables of run.py but RUNS; ONLY selects by "store: shape". Besides:
  CONNECTORS  to time beside CSV and the one of the store's own tools (json bson parquet orc)
  CLOCK       cpu shows the client's CPU seconds in place of wall time

A shape is loaded as CSV, and then unloaded and loaded again in each format in turn. The store's own
client checks the rows after each load, and at the end `verify` compares the table with the first
files, so a value that any format changed is a wrong result. A cell is "load / unload" seconds;
the last two are ratios, as in run.py.
"""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import wide_stores
from bench import Bench, Contender, WrongResult, expect, print_row, summary
from run import configured
from shapes import DATE, DATE_PATTERN, SHAPES, Shape
from wide_stores import Command, Store

FORMATS = {"csv": "CSV", "json": "JSON", "bson": "BSON", "parquet": "Parquet", "orc": "ORC"}
HEADINGS = ("Store", "Shape", *FORMATS.values(), "count", "copy", "verify", "MiB", "Its tools",
            "DuckDB")
TABLE, COPY = "shaped", "copied"


@dataclass
class Trial:
    bench: Bench
    store: Store
    shape: Shape
    scratch: Path
    peak_mib: float = 0
    seconds: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.totals = self.shape.totals(self.bench.data)
        self.original = self.shape.directory(self.bench.data)

    def time(self, step: str, command: Command, check: Callable[[Path], object],
             table: str | None = None, rejects: bool = False) -> None:
        """`table` is emptied first."""
        if table:
            self.store.create(table, self.shape)
        measure = self.bench.measure(Contender(step, command, check, codes=(0, int(rejects))))
        self.seconds[step] = getattr(measure, os.environ.get("CLOCK", "wall"))
        if command[0] == self.bench.program:
            self.peak_mib = max(self.peak_mib, measure.mib)

    def davit(self, command: str, *more: str | Path) -> Command:
        dates = ["--codec.timestamp", DATE_PATTERN] if DATE in self.shape.fields else []
        return [self.bench.program, command, "-db", self.store.url, "-t", TABLE, *dates,
                *["-maxErrors", "-1"] * self.shape.spoiled, *more]

    def holds_all(self, table: str) -> Callable[[Path], object]:
        return lambda _: expect(self.store.totals(table), self.totals)

    def wrote_all(self, directory: Path) -> None:
        expect(summary(directory)["written"], self.totals[0])

    def load(self, connector: str, files: Path) -> None:
        rejects = self.shape.spoiled and files == self.original
        peer = self.store.loader(TABLE, self.shape, files)
        if connector == self.store.connector and peer and installed(peer):
            self.time("load peer", peer, self.holds_all(TABLE), TABLE, rejects)
        types = self.store.settings(self.shape) if connector == "csv" else []
        self.time(f"load {connector}", self.davit("load", "-url", files, "-c", connector, *types),
                  self.holds_all(TABLE), TABLE, rejects)

    def unload(self, connector: str) -> Path:
        def has_all_lines(directory: Path) -> None:
            with (directory / "stdout").open("rb") as lines:
                expect(sum(1 for _ in lines), self.totals[0])

        files = self.scratch / connector
        split = ["--connector.maxRecords", str(self.shape.rows_in_a_file(self.bench.data))]
        self.time(f"unload {connector}", self.davit(
            "unload", "-url", files, "-c", connector, "--json",
            *split * (self.shape.most_files > 1)), self.wrote_all)
        peer = self.store.unloader(TABLE, self.shape)
        # The peers write one file.
        if connector == self.store.connector and installed(peer) and self.shape.most_files == 1:
            self.time("unload peer", peer, has_all_lines)
        return files

    def read(self) -> None:
        """A typed dry run, against DuckDB reading every column."""
        dry_run = self.davit("load", "-url", self.original, "-dryRun", "true", "--json")
        self.time("read csv", dry_run, lambda directory: expect(
            summary(directory)["rejected"], self.shape.rows(self.bench.data) - self.totals[0]),
            TABLE, self.shape.spoiled)
        if installed(peer := wide_stores.duckdb_reading(self.shape, self.original)):
            self.time("read peer", peer, lambda directory: expect(
                int((directory / "stdout").read_text().split(",")[0]), self.totals[0]))

    def run(self, connectors: list[str]) -> None:
        if isinstance(self.store, wide_stores.Sqlite):
            self.read()
        self.load("csv", self.original)
        shutil.rmtree(self.unload("csv"))
        for connector in list(FORMATS)[1:]:
            if connector in (*connectors, self.store.connector):
                files = self.unload(connector)
                self.load(connector, files)
                shutil.rmtree(files)
        self.time("count", self.davit("count"), lambda directory: expect(
            int((directory / "stdout").read_text()), self.totals[0]))
        self.time("verify", self.davit("verify", "-url", self.original, "--json",
                                       *self.store.settings(self.shape)),
                  self.wrote_all, rejects=self.shape.spoiled)
        self.time("copy", self.davit("copy", "--target.store.url", self.store.url,
                                     "--target.schema.table", COPY, *self.store.copy_settings),
                  self.holds_all(COPY), COPY)

    def cells(self) -> list[str]:
        def shown(step: str) -> str:
            return f"{self.seconds[step]:.2f}" if step in self.seconds else "-"

        def ratio(way: str, connector: str = self.store.connector) -> str:
            ours, theirs = (self.seconds.get(f"{way} {by}") for by in (connector, "peer"))
            return f"{theirs / ours:.1f}x" if ours and theirs else "-"

        return [*(f"{shown(f'load {name}')} / {shown(f'unload {name}')}" for name in FORMATS),
                *map(shown, ("count", "copy", "verify")), f"{self.peak_mib:.0f}",
                f"{ratio('load')} / {ratio('unload')}", ratio("read", "csv")]


def installed(command: Command) -> bool:
    return shutil.which(command[0]) is not None


def main() -> str | None:
    bench = configured()
    connectors = os.environ.get("CONNECTORS", " ".join(FORMATS)).split()
    print_row(HEADINGS)
    print_row(["---"] * len(HEADINGS))
    for name in wide_stores.NAMES:
        shapes = [shape for shape in SHAPES if bench.wants(f"{name}: {shape.name}")]
        if not shapes:
            continue
        with wide_stores.opened(name, bench) as store:
            for shape in shapes:
                with TemporaryDirectory(dir=bench.data.directory) as scratch:
                    trial = Trial(bench, store, shape, Path(scratch))
                    try:
                        trial.run(connectors)
                    except WrongResult as error:
                        bench.failures.append(f"{name}: {shape.name}: {error}")
                print_row([name, shape.name, *trial.cells()])
    return "\n".join(bench.failures) or None


if __name__ == "__main__":
    sys.exit(main())
