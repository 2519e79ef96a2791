"""Loading and unloading SQLite, against its own shell."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from bench import Bench, Contender, expect
from datasets import totals_of_csv

DATABASE = "davit.db"
COLUMNS = ("device text, ts text, seq integer, kind text, value real, amount numeric, ok boolean, "
           "note text")
TOTALS = ("SELECT count(*), sum(seq), sum(CAST(round(amount * 100) AS integer)), sum(length(note)) "
          "FROM events")


def execute(directory: Path, statement: str) -> list[tuple[object, ...]]:
    with closing(sqlite3.connect(directory / DATABASE)) as connection:
        return connection.execute(statement).fetchall()


def compare_loads(bench: Bench, work: str, key: str, cache: list[str], target: float) -> None:
    path = bench.data.events_csv()

    def prepare(directory: Path) -> None:
        execute(directory, f"CREATE TABLE events ({COLUMNS}{key})")
        (directory / "events.csv").symlink_to(path)

    def check(directory: Path) -> None:
        expect(execute(directory, TOTALS), [bench.data.event_totals])

    davit = bench.davit("load", "-url", path, "-t", "events", check=check, prepare=prepare)
    shell = ["sqlite3", DATABASE, *cache, ".import --csv --skip 1 events.csv events"]
    name = "sqlite3 .import" + (", 256 MiB cache" if cache else "")
    bench.compare(work, davit, Contender(name, shell, check, prepare), target)


def compare_unloads(bench: Bench, work: str) -> None:
    def fill(path: Path, _: object) -> None:
        path.unlink(missing_ok=True)
        subprocess.run(["sqlite3", path, f"CREATE TABLE events ({COLUMNS})",
                        ".import --csv --skip 1 events.csv events"],
                       cwd=bench.data.events_csv().parent, check=True)

    def check(directory: Path) -> None:
        expect(totals_of_csv([directory / "stdout"]), bench.data.event_totals)

    path = bench.data.file("events.db", fill)
    davit = bench.davit("unload", "-db", f"sqlite:{path}", "-t", "events", "-url", "-", check=check)
    shell = ["sqlite3", "-csv", "-header", str(path), "SELECT * FROM events"]
    bench.compare(work, davit, Contender("sqlite3 -csv", shell, check), 4)


def run(bench: Bench) -> None:
    if bench.wants(work := "SQLite: load"):
        compare_loads(bench, work, "", [], 3)
    if bench.wants(work := "SQLite: load with a primary key"):
        compare_loads(bench, work, ", PRIMARY KEY (device, ts)", ["PRAGMA cache_size = -262144"], 2)
    if bench.wants(work := "SQLite: unload"):
        compare_unloads(bench, work)
