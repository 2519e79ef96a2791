"""One of a job's own files fails, or is changed behind its back. The run says so, claims no
success, and the same command then ends with exactly the right rows."""

import json
import os
import shutil
import signal
from contextlib import contextmanager

import pytest

from harness import needs_arrow
from test_failing_calls import (CSV, FILLED, ROWS, TABLE, Bulkload, Increment, Load, NewExport,
                                Replace, Unload, preloading)
from test_failing_calls import shim  # noqa: F401


def numbers(count):
    return f"with recursive n(i) as (select 1 union all select i + 1 from n where i < {count})"


class Results(Load):
    command = *Load.command, "--log.results.enabled", "true", "--log.results.success", "true"

    def prepare(self, davit):
        super().prepare(davit)
        davit.write("logs/failure.json", "of an earlier load")

    def check(self, davit):
        super().check(davit)
        found = {name: [str(entry["id"])
                        for entry in json.loads((davit.dir / f"logs/{name}.json").read_text())]
                 for name in ("success", "failure")}
        assert found == {"success": [str(n) for n, _ in ROWS], "failure": ["bad"]}
        assert b"of an earlier load" in davit.logged("earlier/failure.json")


class Stopped(Load):
    """An earlier run wrote the rows, and stopped at the first of two bad ones."""
    command = "load", "-url", "in.csv", "-t", "t", "--log.rejects.file", "rejects.csv"

    def prepare(self, davit):
        davit.script(TABLE)
        davit.write("in.csv", CSV + b"bad,row\nworse,row\n")
        davit(*self.command, "-maxErrors", 0, code=2)

    def check(self, davit):
        super().check(davit)
        assert (davit.dir / "rejects.csv").read_text() == "id,note\nbad,row\nworse,row\n"


class Piped:
    """The pipe is read once to make the table, and again from a copy."""
    command = "load", "-t", "t"
    code = 0
    stdin = CSV

    def prepare(self, davit):
        pass

    def check(self, davit):
        assert davit.rows("select * from t order by id") == ROWS


class PipedParquet(Piped):
    command = *Piped.command, "-c", "parquet"

    def prepare(self, davit):
        davit.script(FILLED, "from.db")
        self.stdin = davit("unload", "-db", "sqlite:from.db", "-t", "t", "-c", "parquet").stdout


class ParquetPartitions:
    """Has more rows than its partitions may hold in memory."""
    command = "unload", "-t", "t", "-url", "out", "-c", "parquet", "--connector.partitionBy", "[k]"
    code = 0

    def prepare(self, davit):
        davit.script(f"""create table t (k integer, id integer, v text); {numbers(6000)}
            insert into t select i % 2, i, printf('%.1000c', 'v') from n""")

    def check(self, davit):
        davit("load", "-url", "out", "--connector.recursive", "true", "-t", "back")
        assert davit.rows("select id from back order by id") == davit.rows("select id from t")


class OneFile(Unload):
    command = "unload", "-t", "t", "-url", "out.csv"

    def check(self, davit):
        assert (davit.dir / "out.csv").read_bytes() == CSV and not list(davit.dir.glob(".out*"))


class NewFile(OneFile):
    command = *OneFile.command, "--connector.ifExists", "replace"

    def prepare(self, davit):
        super().prepare(davit)
        davit.write("out.csv", "old")


class Files(Unload):
    command = "unload", "-t", "t", "-url", "out", "-maxRecords", 5

    def check(self, davit):
        davit("load", "-url", "out", "-t", "back")
        assert davit.rows("select * from back order by id") == ROWS


class Verify:
    command = "verify", "-t", "t", "--target.store.url", "sqlite:to.db"
    code = 1
    count = 3

    def prepare(self, davit):
        for database, shift in ("davit.db", 0), ("to.db", 1):
            davit.script(f"""create table t (id integer primary key, v); {numbers(self.count)}
                insert into t select i + {shift}, printf('%.1000c', '{shift}') from n""", database)

    def check(self, davit):
        last = max(davit.dir.glob("logs/VERIFY*"))
        assert [(last / f"{name}.csv").read_text().count("\n") - 1
                for name in ("missing", "extra", "different")] == [1, 1, 2 * (self.count - 1)]


class LargeVerify(Verify):
    count = 2000


class StoppedBulkload(Bulkload):
    """An earlier run set half of the rows aside."""
    code = 1

    def prepare(self, davit):
        super().prepare(davit)
        davit.write("in.csv", CSV.replace(b"\n10,", b"\nbad,row\n10,") + b"worse,row\n")
        davit(*self.command, "-maxErrors", 0, code=2)

    def check(self, davit):
        super().check(davit)
        assert sorted(davit.logged("*.bad").split()) == [b"bad,row", *[b"id,note"] * 2,
                                                         b"worse,row"]


class SlowBulkload(Bulkload):
    """Lasts until its progress is saved."""
    code = 1
    first_run = "--executor.maxPerSecond", 2

    def prepare(self, davit):
        super().prepare(davit)
        davit.write("in.csv", CSV.replace(b"\n1,", b"\nbad,row\n1,"))

    def check(self, davit):
        super().check(davit)
        assert davit.logged("*.bad").count(b"bad,row") == 1


def failing(shim, kind, path, at=1):  # noqa: F811
    return preloading(shim, kind) | {"FAIL_PATH": path, "FAIL_AT": str(at)}


def finish(davit, job):
    davit(*job.command, code=job.code, stdin=getattr(job, "stdin", b""))
    job.check(davit)


def with_arrow(*case):
    return pytest.param(*case, marks=needs_arrow)


SPILL, COPY = "*/.sorting-*", "*/.davit-*"


@pytest.mark.parametrize("job, kind, path, at, words", [
    (Load, "write", "*.bad", 1, "cannot write"),
    (Load, "write", "*.bad", 2, "cannot write"),
    (Load, "open", "*.lock", 1, "cannot keep progress"),
    (Stopped, "open", "*/load-*.json", 1, "cannot read the job's progress"),
    (Results, "write", "*/success.json", 1, "cannot write"),
    (Results, "write", "*/earlier/failure.json", 1, "cannot move"),
    (Results, "open", "*/failure.json", 1, "cannot write"),
    (Results, "open", "*.results", 2, "cannot read"),
    (Results, "open", "*/LOAD_*[0-9]", 1, "Too many open files"),
    (Piped, "write", COPY, 1, "cannot keep a copy"),
    (Piped, "read", COPY, 1, "cannot read it"),
    with_arrow(PipedParquet, "write", COPY, 1, "cannot keep a copy"),
    with_arrow(ParquetPartitions, "write", COPY, 1, "cannot keep the partitions' rows"),
    with_arrow(ParquetPartitions, "read", COPY, 1, "cannot keep the partitions' rows"),
    (OneFile, "open", "*.unfinished", 2, "cannot create"),
    (OneFile, "write", "*/out.csv", 1, "cannot create"),
    (NewFile, "write", "*/out.csv", 1, "cannot replace"),
    (Files, "open", "*/_unfinished/2", 1, "cannot create a file"),
    (Files, "write", "*/output-000002.csv", 1, "cannot create"),
    (Files, "remove", "*/_unfinished", 1, "cannot remove"),
    (NewExport, "remove", "*/note=old/*", 1, "cannot remove"),
    (Increment, "open", "*/run-000002", 1, "Too many open files"),
    (Verify, "open", "*/different.csv", 1, "cannot write"),
    (Verify, "write", "*/missing.csv", 1, "cannot write"),
    (LargeVerify, "write", "*/spill-*", 1, "cannot set rows aside"),
    (LargeVerify, "read", "*/spill-*", 1, "cannot read the rows set aside"),
    (Bulkload, "open", SPILL, 1, "cannot set rows aside"),
    (Bulkload, "write", SPILL, 1, "cannot set rows aside"),
    (Bulkload, "read", SPILL, 1, "cannot read the rows set aside"),
    (Bulkload, "read", SPILL, 3, "cannot read the rows set aside"),
    (Bulkload, "write", "*-Data.db", 1, "No space"),
    (Bulkload, "open", "*-Index.db", 1, "cannot write"),
    (Bulkload, "open", "*/.unfinished-*/shop/t", 2, "cannot list"),
    (StoppedBulkload, "write", SPILL, 1, "cannot set rows aside"),
    (StoppedBulkload, "write", "*.bad", 1, "cannot write"),
    (SlowBulkload, "write", "*.bad", 1, "cannot write"),
])
def test_a_failed_file_fails_the_run(davit, shim, job, kind, path, at, words):  # noqa: F811
    job = job()
    job.prepare(davit)
    assert words in davit(*job.command, *getattr(job, "first_run", ()), code=3,
                          stdin=getattr(job, "stdin", b""), env=failing(shim, kind, path, at)).err
    finish(davit, job)


@pytest.mark.parametrize("kind, path", [("open", "rejects.csv.*"), ("write", "*/rejects.csv.*"),
                                        ("write", "rejects.csv"), ("write", "*/checkpoint.csv*")])
def test_rejects_that_cannot_be_gathered_stay_where_they_are(davit, shim, kind, path):  # noqa: F811
    job = Stopped()
    job.prepare(davit)
    assert "cannot write" in davit(*job.command, env=failing(shim, kind, path), code=1).err
    Load().check(davit)
    assert b"worse,row" in davit.logged("*.bad")
    assert [file.name for file in davit.dir.glob("rejects*")] == ["rejects.csv"]
    assert (davit.dir / "rejects.csv").read_text().startswith("id,note\nbad,row\n")


@pytest.mark.parametrize("pattern, words", [("logs/*/*.bad", "has been changed or removed"),
                                            ("logs/LOAD*", "lacks 1 rejects")])
def test_rejects_that_are_gone_are_not_passed_over(davit, pattern, words):
    Stopped().prepare(davit)
    gone, = davit.dir.glob(pattern)
    shutil.rmtree(gone) if gone.is_dir() else gone.unlink()
    assert words in davit(*Stopped.command, code=1).err
    assert davit.rows("select * from t order by id") == ROWS
    assert "bad,row" in (davit.dir / "rejects.csv").read_text()


def test_a_run_whose_summary_is_lost_is_finished_by_the_next(davit):
    Replace().prepare(davit)
    davit.write("in.csv", CSV)
    load = "load", "-url", "in.csv", "-t", "t"
    with open("/dev/full", "wb") as full:
        assert "cannot write the summary" in davit(*load, "--json", stdout=full, code=3).err
    assert davit.summary(*load)["written"] == len(ROWS)
    assert davit.rows("select * from t where id >= 0 order by id") == ROWS


@contextmanager
def held_up(davit, job, env, words):
    """The run is stopped at the chosen call for the length of the block, and must then fail."""
    job.prepare(davit)
    with davit.start(*job.command, env=env | {"FAIL_STOPS": "1"}) as run:
        assert os.WIFSTOPPED(os.waitpid(run.pid, os.WUNTRACED)[1]), run.stderr.read()
        yield
        run.send_signal(signal.SIGCONT)
        said = run.communicate()[1].decode()
    assert run.returncode == 3 and words in said, said


@pytest.mark.parametrize("renaming", [{}, {"PLAIN_RENAME": "1"}], ids=["local", "as-on-nfs"])
@pytest.mark.parametrize("job, draft, name", [
    (OneFile(), "*.unfinished", "out.csv"), (Files(), "*/_unfinished/1", "out/output-000002.csv")])
def test_a_file_that_takes_a_name_first_is_kept(davit, shim, job, draft, name,  # noqa: F811
                                                renaming):
    with held_up(davit, job, failing(shim, "write", draft) | renaming, "File exists"):
        assert "another unload" in davit(*job.command, "--job.state", "other", code=3).err
        other = davit.write(name, "precious")
    assert other.read_text() == "precious"
    other.unlink()
    davit(*job.command, env=failing(shim, "write", "no file") | renaming)
    job.check(davit)


def test_starting_again_removes_only_the_unloads_own_files(davit, shim):  # noqa: F811
    job, lookalike = Files(), "x" * CSV.index(b"5,")
    with held_up(davit, job, failing(shim, "write", "*/_unfinished/1"), "File exists"):
        other = davit.write("out/output-000001.csv", lookalike)
    davit.script("vacuum")
    assert "it has output-000001.csv" in davit(*job.command, code=3).err
    assert other.read_text() == lookalike
    other.unlink()
    finish(davit, job)


@pytest.mark.parametrize("job", [Unload(), NewExport()])
def test_a_finished_file_that_vanishes_is_no_success(davit, shim, job):  # noqa: F811
    def named():
        return {path: path.read_bytes() for path in davit.dir.glob("out/**/*")
                if path.is_file() and path.parent.name != "_unfinished"}

    with held_up(davit, job, failing(shim, "write", "*/state/unload-*"), "is missing"):
        (davit.dir / "out/_unfinished/1").unlink()
        before = named()
    assert "is missing" in davit(*job.command, code=3).err and named() == before
    shutil.rmtree(davit.dir / "out/_unfinished")
    finish(davit, job)


@pytest.mark.parametrize("damage", [
    lambda old: bytes(len(old)), lambda old: bytes(12) + old[12:],
    lambda old: old[:8] + b"\xff\xff\xff\x00" + old[12:], lambda old: b""],
    ids=["zeros", "no-size", "too-long", "empty"])
def test_sorted_rows_that_are_damaged_are_sorted_again(davit, shim, damage):  # noqa: F811
    with held_up(davit, Bulkload(), failing(shim, "read", SPILL), ".sorting-"):
        spill, = davit.dir.glob(SPILL)
        spill.write_bytes(damage(spill.read_bytes()))
    assert not list(davit.dir.glob("bulkload/shop/*/*"))
    finish(davit, Bulkload())


@pytest.mark.parametrize("job, state, member", [
    (Files(), "logs/state/unload-*.json", "manifest"),
    (Files(), "logs/state/unload-*.json", "ranges"),
    (Increment(), "state/cursor-*.json", "last"), (Increment(), "state/cursor-*.json", "next")])
def test_damaged_progress_of_an_unload_is_refused(davit, shim, job, state, member):  # noqa: F811
    job.prepare(davit)
    davit(*job.command, env=failing(shim, "write", "*/output-000001.csv"), code=3)
    path, = davit.dir.glob(state)
    saved = path.read_text()
    path.write_text(json.dumps(json.loads(saved) | {member: {"what": "else"}}))
    assert "is damaged" in davit(*job.command, code=3).err
    path.write_text(saved)
    finish(davit, job)


def test_an_unload_goes_on_after_the_greatest_rowid(davit, shim):  # noqa: F811
    davit.script(f"""create table t (id integer primary key);
        insert into t values ({-2 ** 63}), (0), ({2 ** 63 - 1})""")
    unload = "unload", "-t", "t", "-url", "out", "-maxRecords", 1
    davit(*unload, env=failing(shim, "write", "*/output-000003.csv"), code=3)
    davit(*unload)
    assert [path.read_text() for path in sorted(davit.dir.glob("out/*.csv"))] == [
        f"id\n{n}\n" for n in (-2 ** 63, 0, 2 ** 63 - 1)]


def test_an_increment_leaves_no_gaps(davit):
    davit.script(FILLED)
    assert "would never take" in davit(*Increment.command, "--executor.onUnreadableRange",
                                       "continue", code=3).err
