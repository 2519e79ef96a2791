"""Whichever allocation, read or write of a small job fails, the run ends cleanly, and the same
command then finishes rightly. A sample of them is tried; `make check-failures` tries all."""

import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ENVIRONMENT, Davit
from scalardb_tables import sqlite_table

SAMPLE = int(os.environ.get("FAILURES", 12))
ROWS = [(n, f"note {n}") for n in range(20)]
CSV = b"id,note\n" + b"".join(f"{n},{note}\n".encode() for n, note in ROWS)
TABLE = "create table t (id integer, note text) strict"
FILLED = f"{TABLE}; insert into t values {', '.join(map(str, ROWS))}"
FAILURES = {"allocation": (5, "out of memory"), "write": (3, "space|full|I/O"),
            "read": (3, "Input/output|I/O|malformed"),
            "open": (3, "Too many open files|unable to open|readonly"),
            "remove": (3, "Read-only|I/O")}


class Load:
    """The table has no key, so a row that is written twice shows."""
    command = "load", "-url", "in.csv.gz", "-t", "t"
    code = 1
    repeated = "already"

    def prepare(self, davit):
        davit.script(TABLE)
        davit.write("in.csv.gz", gzip.compress(CSV + b"bad,row\n"))

    def check(self, davit):
        assert davit.rows("select * from t order by id") == ROWS
        assert davit.rows("select name from sqlite_schema") == [("t",)]
        assert davit.logged("*.bad").count(b"bad,row\n") == 1


class Unload:
    command = "unload", "-t", "t", "-url", "out", "--connector.csv.compression", "gzip"
    code = 0
    repeated = "not empty"

    def prepare(self, davit):
        davit.script(FILLED)

    def check(self, davit):
        manifest, data = sorted((davit.dir / "out").iterdir())
        assert manifest.name == "_manifest" and data.name in manifest.read_text()
        assert gzip.decompress(data.read_bytes()) == CSV


class Replace(Load):
    command = *Load.command, "--schema.replace", "true"

    def prepare(self, davit):
        super().prepare(davit)
        davit.script("insert into t values (-1, 'old')")

    def check(self, davit):
        assert davit.rows("select * from t order by id") == ROWS


class Tables(Load):
    command = "load", "-url", "in.csv.gz", "--schema.tables", "[{table: t}, {table: u}]"

    def prepare(self, davit):
        super().prepare(davit)
        davit.script(TABLE.replace(" t ", " u "))

    def check(self, davit):
        for table in "tu":
            assert davit.rows(f"select * from {table} order by id") == ROWS


class ScalarDB(Load):
    """Commits in two phases. A row that is written twice is rejected."""
    table = "-db", "scalardb:scalardb.properties", "-k", "ns", "-t", "t"
    command = "load", "-url", "in.csv.gz", *table, "--store.scalardb.mode", "TRANSACTION"

    def prepare(self, davit):
        super().prepare(davit)
        sqlite_table(davit.dir, "ns.t", "id INT, note TEXT", "id")

    def check(self, davit):
        assert davit("unload", *self.table).stdout == CSV


class Copy(Unload):
    command = "copy", "-t", "t", "--target.store.url", "sqlite:to.db"
    repeated = "already"

    def check(self, davit):
        assert davit.rows("select * from t order by id", "to.db") == ROWS


class Bulkload:
    command = ("load", "-url", "in.csv", "-t", "t", "--store.writeMode", "bulkload",
               "--store.bulkload.schemaFile", "schema.cql", "--store.bulkload.compression", "none")
    code = 0
    repeated = "already"

    def prepare(self, davit):
        davit.write("schema.cql", "CREATE TABLE shop.t (id int PRIMARY KEY, note text)")
        davit.write("in.csv", CSV)

    def check(self, davit):
        """Cassandra merges a file that is written twice."""
        files = list(davit.dir.glob("bulkload/shop/*/*-Data.db"))
        assert files and all(path.read_bytes().count(b"note ") == len(ROWS) for path in files)


class NewExport(Unload):
    """Takes the place of an export with other partitions."""
    command = ("unload", "-t", "t", "-url", "out", "--connector.partitionBy", "[note]",
               "--connector.ifExists", "replace")

    def prepare(self, davit):
        davit.script(f"{TABLE}; insert into t values (1, 'a'), (2, 'old')")
        davit(*self.command)
        shutil.rmtree(davit.dir / "logs")
        davit.script("delete from t; insert into t values (3, 'a'), (4, 'b')")

    def check(self, davit):
        assert (davit.dir / "out/_manifest").exists()
        assert sorted((path.parent.name, path.read_text()) for path in davit.dir.glob("out/*/*")
                      ) == [("note=a", "id\n3\n"), ("note=b", "id\n4\n")]


class Increment(Unload):
    command = ("unload", "-t", "t", "-url", "out", "--job.incremental", "column",
               "--job.cursor", "id", "--job.state", "state")

    def prepare(self, davit):
        davit.script(f"{FILLED}; delete from t where id >= 10")
        davit(*self.command)
        shutil.rmtree(davit.dir / "logs")
        davit.script(f"drop table t; {FILLED}")

    def check(self, davit):
        davit(*self.command)
        davit("load", "-url", "out", "--connector.recursive", "true", "-t", "back")
        assert davit.rows("select id, note from back order by id") == ROWS


@pytest.fixture(scope="session")
def shim(tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "failing_calls.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", path,
                    Path(__file__).with_name("failing_calls.c")], check=True)
    return path


def preloading(shim, kind):
    return {"LD_PRELOAD": str(shim), "FAIL_KIND": kind,
            "ASAN_OPTIONS": ENVIRONMENT["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
            # Out of memory, davit ends at once, without joining its threads.
            "TSAN_OPTIONS": ENVIRONMENT["TSAN_OPTIONS"] + ":report_thread_leaks=0"}


class Trials:
    def __init__(self, job, kind, shim, directory):
        self.job = job
        self.original, self.davit = Davit(directory / "original"), Davit(directory / "trial")
        # Saved progress knows a job by its paths.
        self.davit.dir.mkdir()
        job.prepare(self.davit)
        self.davit.dir.rename(self.original.dir)
        self.env = preloading(shim, kind)
        self.failure = FAILURES[kind]
        self.untouched = False

    def run(self, n):
        if not self.untouched:
            shutil.rmtree(self.davit.dir, ignore_errors=True)
            shutil.copytree(self.original.dir, self.davit.dir)
        result = self.davit(*self.job.command, env=self.env | {"FAIL_AT": str(n)},
                            code=(self.job.code, self.failure[0]))
        self.untouched = sorted(os.listdir(self.davit.dir)) == sorted(os.listdir(self.original.dir))
        return result

    def count(self):
        return int(re.search(r"calls: (\d+)", self.run(0).err)[1])

    def fail(self, n):
        """Returns whether the run failed. One that had done all its work is not done again."""
        result = self.run(n)
        failed = result.returncode != self.job.code
        assert not failed or re.search(self.failure[1], result.err), result.err
        if failed and not self.untouched:
            again = self.davit(*self.job.command, code=(self.job.code, 3))
            assert again.returncode != 3 or self.job.repeated in again.err, again.err
        if not failed or not self.untouched:
            self.job.check(self.davit)
        return failed


@pytest.mark.parametrize("job, kind", [
    *((job, kind) for job in (Load, Unload) for kind in ("allocation", "write", "read")),
    *((job, "write")
      for job in (Replace, Tables, ScalarDB, Copy, Bulkload, NewExport, Increment)),
    (Copy, "read"), (Bulkload, "read"), (Load, "open"), (NewExport, "open"),
    (NewExport, "remove")])
def test_a_failed_call_ends_cleanly_and_the_next_run_finishes(job, kind, shim, tmp_path):
    trials = Trials(job(), kind, shim, tmp_path)
    count = trials.count()
    is_main = job in (Load, Unload) and kind in ("allocation", "write")
    sample = SAMPLE if is_main else (SAMPLE + 2) // 3
    chosen = range(count, 0, -max(count // sample, 1) if sample else -1)
    failed, wrong = 0, []
    for n in chosen:
        try:
            failed += trials.fail(n)
        except (AssertionError, ValueError) as problem:
            wrong.append(f"{kind} {n} of {count}: {problem}")
    print(f"{len(chosen)} of {count} tried, of which {failed} failed the run")
    assert not wrong, "\n".join(wrong[:20])
    # Some calls are a sanitizer's own, or only write the log.
    assert failed >= max(len(chosen) // 4, 1)
