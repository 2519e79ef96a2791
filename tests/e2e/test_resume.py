"""Whatever stops a load into SQLite, the same command finishes it exactly once."""

import gzip
import itertools
import json
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing

import jsonschema
import pytest

from campaign.rounds import tampering
from harness import ROOT, Davit, eventually
from sources import tar

LOAD = ("load", "-url", "in.csv", "-t", "t", "-maxErrors", -1)
SLOWLY = ("--executor.maxPerSecond", 2000)
TABLES = {
    "plain": "create table t (id integer, name text check (name != 'refused'))",
    "keyed": "create table t (id integer, name text check (name != 'refused'), "
             "primary key (name, id))",
}


def text_of(rows):
    return "id,name\n" + "".join(f"{id},{name}\n" for id, name in rows)


def numbered(count, start=0):
    return [(i, f"name {i * 7919 % 1009}") for i in range(start, start + count)]


def wait_for_rows(davit, process):
    deadline = time.monotonic() + 60
    while not davit.rows("select 1 from t limit 1"):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.02)


def stop_midway(davit, *args, stop=signal.SIGKILL):
    with davit.start(*args, *SLOWLY) as process:
        wait_for_rows(davit, process)
        process.send_signal(stop)
        stdout, _ = process.communicate()
    return process.returncode, stdout


@pytest.fixture
def job(davit):
    davit.script(TABLES["plain"])
    davit.write("in.csv", text_of(numbered(50_000)))
    return davit


@pytest.fixture
def killed(job):
    stop_midway(job, *LOAD)
    return job


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [*TABLES, "created"])
def test_kills_at_random_moments(davit, kind, seed):
    chance = random.Random(f"{kind} {seed}")
    rows = numbered(150_000)
    bad = sorted(chance.sample(range(len(rows)), 0 if kind == "created" else 40))
    for i in bad:
        rows[i] = chance.choice([(f"x{i}", "unconverted"), (i, "refused")])
    davit.write("in.csv", text_of(rows))
    for database in ("trial.db", "davit.db"):
        davit.script(TABLES.get(kind, ""), database)
    code = 1 if bad else 0
    command = (*LOAD, "--executor.maxMemory", "16MiB", "--executor.threads", chance.randint(1, 3))
    started = time.monotonic()
    davit(*command, "-db", "sqlite:trial.db", "-logDir", "trial", code=code)
    whole_run = time.monotonic() - started

    for _ in range(chance.randint(1, 4)):
        with davit.start(*command) as process:
            try:
                process.communicate(timeout=chance.uniform(0, whole_run))
                assert process.returncode == code
            except subprocess.TimeoutExpired:
                process.kill()
        if davit.has_finished():
            break
    if not davit.has_finished():
        summary = davit.summary(*command, code=code)
        assert (summary["read"], summary["rejected"]) == (len(rows), len(bad))

    good = [row for row in rows if row[1].startswith("name")]
    assert davit.rows("select * from t order by id") == good
    assert davit.rows("select name from sqlite_master where type = 'table'") == [("t",)]
    kept = [line for line in davit.logged("*.bad").decode().splitlines() if line != "id,name"]
    assert sorted(kept) == sorted("{},{}".format(*rows[i]) for i in bad)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_load_resumably(job, stop):
    code, stdout = stop_midway(job, *LOAD, "--json", stop=stop)
    summary = json.loads(stdout)
    assert (code, summary["stopped_because"]) == (4, "interrupted")
    assert job.rows("select count(*) from t") == [(summary["written"],)]
    assert job.summary(*LOAD)["written"] == 50_000
    assert job.rows("select * from t") == numbered(50_000)


def test_a_signal_ends_a_wait_on_a_silent_pipe(job):
    with job.start("load", "-t", "t") as process:
        process.stdin.write(b"id,name\n1,a\n")
        process.stdin.flush()
        wait_for_rows(job, process)
        process.terminate()
        assert process.wait(60) == 4
    job("load", "-t", "t", stdin="id,name\n1,a\n2,b\n")
    assert job.rows("select * from t") == [(1, "a"), (2, "b")]


def test_two_runs_of_one_job_exclude_each_other(job):
    with job.start(*LOAD, *SLOWLY) as first:
        wait_for_rows(job, first)
        assert "another run" in job(*LOAD, code=3).err
        first.kill()
    job(*LOAD)
    assert job.rows("select * from t") == numbered(50_000)


def test_progress_in_the_database_outlives_the_log_directory(killed):
    killed(*LOAD, "-logDir", "elsewhere")
    assert killed.rows("select * from t") == numbered(50_000)


def test_changed_input_is_never_skipped_into(killed):
    before = killed.rows("select * from t")
    killed.write("in.csv", text_of(numbered(50_000, start=1)))
    error = killed(*LOAD, code=3).err
    assert "input has changed" in error and "job.resume" in error
    assert killed.rows("select * from t") == before

    killed.script("delete from t")
    killed(*LOAD)
    assert killed.rows("select * from t") == numbered(50_000, start=1)


def test_input_may_change_beyond_what_was_read(killed):
    killed.write("in.csv", text_of(numbered(60_000)))
    killed(*LOAD)
    assert killed.rows("select * from t") == numbered(60_000)


def test_changed_settings_are_refused(killed):
    assert "settings that shape rows" in killed(*LOAD, "-nullStrings", "x", code=3).err


def test_a_run_can_go_on_anyway(killed):
    killed.write("in.csv", text_of(numbered(50_000)).replace("\n", "\r\n"))
    killed(*LOAD, "--job.resume", "anyway")
    assert killed.rows("select * from t") == numbered(50_000)


def test_a_run_can_start_afresh(killed):
    before = killed.rows("select * from t")
    killed(*LOAD, "--job.resume", "never")
    assert killed.rows("select * from t") == before + numbered(50_000)


def test_an_upsert_starts_afresh_on_changed_input(davit):
    davit.script("create table t (id integer primary key, name text)")
    davit.write("in.csv", text_of(numbered(50_000)))
    stop_midway(davit, *LOAD, "--schema.mode", "upsert")
    davit.write("in.csv", text_of((i, "new") for i in range(50_000)))
    davit(*LOAD, "--schema.mode", "upsert")
    assert davit.rows("select name, count(*) from t group by name") == [("new", 50_000)]


@pytest.mark.parametrize("url", ["in.csv", "-"])
def test_a_finished_load_is_not_repeated(davit, url):
    def load(text, *args, code=0):
        davit.write("in.csv", text)
        result = davit("load", "-url", url, "-t", "t", *args, stdin=text, code=code)
        return davit.rows("select count(*) from t")[0][0], result.err

    text = text_of(numbered(30_000))
    assert load(text)[0] == 30_000
    count, error = load(text, code=3)
    assert count == 30_000 and "job.ifLoaded" in error
    assert load(text, "--job.ifLoaded", "skip")[0] == 30_000
    assert load(text, "--job.ifLoaded", "load")[0] == 60_000
    davit.script("delete from t")
    assert load(text)[0] == 30_000
    assert load(text + "1,one more\n")[0] == 60_001
    assert load(text_of([(1, "other")]))[0] == 60_002


def test_an_incremental_job_loads_each_file_once(davit):
    command = ("load", "-url", "in", "-t", "t", "--job.incremental", "files")
    (davit.dir / "in").mkdir()
    assert davit.summary(*command)["written"] == 0
    davit.write("in/b.csv", text_of(numbered(2)))
    assert davit.summary(*command)["written"] == 2
    assert davit.summary(*command)["written"] == 0
    davit.write("in/a.csv", text_of(numbered(3, start=2)))
    os.utime(davit.dir / "in/b.csv", (1, 1))
    assert davit.summary(*command)["written"] == 3
    assert davit.rows("select * from t") == numbered(5)

    davit.write("in/b.csv", text_of(numbered(3)))
    assert "b.csv has changed" in davit(*command, code=3).err


def test_an_incremental_job_does_not_reload_a_file_that_was_compressed(davit):
    command = ("load", "-url", "in", "-t", "t", "--job.incremental", "files")
    plain = davit.write("in/a.csv", text_of(numbered(2)))
    davit(*command)
    davit.write("in/a.csv.gz", gzip.compress(plain.read_bytes()))
    plain.unlink()
    assert "other compression" in davit(*command, code=3).err
    assert davit.rows("select * from t") == numbered(2)


def test_an_incremental_job_finishes_its_files_before_new_ones(job):
    command = ("load", "-url", "*.csv", "-t", "t", "--job.incremental", "files")
    stop_midway(job, *command)
    job.write("earlier name.csv", text_of(numbered(5, start=50_000)))
    assert job.summary(*command)["written"] == 50_005
    assert job.rows("select * from t") == numbered(50_005)


@pytest.mark.parametrize("more", [(), ("--job.after", "select 1")])
def test_an_incremental_load_reports_its_totals_wherever_it_was_killed(tmp_path, more):
    command = ("load", "-url", "in", "-t", "t", "--job.incremental", "files", *more)
    for number in itertools.count(1):
        davit = Davit(tmp_path / str(number))
        davit.write("in/a.csv", text_of([*numbered(2), (2, "refused")]))
        davit.script(TABLES["plain"])
        options, tamper = tampering("rename,?renameat,?renameat2", number)
        first = davit(*tamper, *command, "--json", code=(1, -signal.SIGKILL), **options)
        if first.stdout:
            break
        check_schema(saved(davit, "files"), "checkpoint")
        summary = davit.summary(*command, code=1)
        assert (summary["written"], summary["rejected"]) == (2, 1)
        assert davit.summary(*command)["read"] == 0
        assert davit.rows("select * from t") == numbered(2)
    assert number > 3


def check_schema(documents, name):
    schema = json.loads((ROOT / f"schemas/{name}.schema.json").read_text())
    for document in documents:
        jsonschema.validate(document, schema)


def saved(davit, kind):
    return [json.loads(path.read_text()) for path in davit.dir.glob(f"logs/state/{kind}-*.json")]


def test_saved_progress_and_the_summary_follow_their_schemas(job):
    job.write("in.csv", text_of([("x", "unconverted"), (1, "a")]))
    check_schema([job.summary(*LOAD, "--job.incremental", "files", code=1)], "summary")
    [load], [files] = saved(job, "load"), saved(job, "files")
    check_schema([load, files], "checkpoint")


def test_a_timeout_stops_the_load_resumably(job):
    summary = job.summary(*LOAD, *SLOWLY, "--job.timeout", "700ms", code=4)
    assert summary["stopped_because"] == "timeout"
    assert "the throttle set the pace" in job.logged("operation.log").decode()
    job(*LOAD)
    assert job.rows("select * from t") == numbered(50_000)


def test_a_stalled_load_says_what_it_waits_for(job):
    with job.start("load", "-t", "t", "-reportRate", "500ms") as process:
        assert any(b"waiting for the source" in line for line in process.stderr)
        process.communicate()


def test_a_second_signal_exits_at_once(job):
    with closing(sqlite3.connect(job.dir / "davit.db")) as holder:
        holder.execute("begin immediate")
        with job.start(*LOAD) as process:
            assert b"Database" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == 4
    job(*LOAD)
    assert job.rows("select * from t") == numbered(50_000)


def test_runs_from_two_directories_write_each_row_once(job):
    other = Davit(job.dir / "elsewhere")
    other.dir.mkdir()
    with job.start(*LOAD, *SLOWLY) as first:
        wait_for_rows(job, first)
        second = other("load", "-url", "../in.csv", "-db", "sqlite:../davit.db", "-t", "t",
                       code=(0, 3))
        assert {second.returncode, first.wait(60)} == {0, 3}
    assert job.rows("select * from t") == numbered(50_000)


def test_a_harmless_before_does_not_double_an_unfinished_load(job):
    args = [*LOAD, "--job.before", "create index if not exists by_id on t (id)"]
    stop_midway(job, *args)
    job(*args, "-nullStrings", "NA", code=3)
    job(*args, "-nullStrings", "NA", "--job.resume", "anyway")
    assert job.rows("select * from t") == numbered(50_000)


STEPS = """davit { store.url = "sqlite:davit.db", schema.table = t, job.steps = [
  { name = clear, sql = "delete from t where id >= 0" }
  { name = rows, command = load, connector.url = in.csv }
]}"""


def test_a_killed_step_is_resumed(job):
    job.write("job.conf", STEPS)
    stop_midway(job, "run", "job.conf")
    assert "Resuming" in job("run", "job.conf").err
    assert job.rows("select * from t") == numbered(50_000)


def test_a_load_is_not_resumed_past_rows_that_a_new_run_deleted(job):
    job.write("job.conf", STEPS)
    stop_midway(job, "run", "job.conf")
    job.script("insert into t select -1, 'kept' from t")
    kept = job.rows("select * from t where id < 0")
    shutil.rmtree(job.dir / "logs")
    assert "may have removed rows" in job("run", "job.conf", code=3).err
    job("run", "job.conf", "--job.resume", "never")
    assert job.rows("select * from t") == kept + numbered(50_000)


def test_a_step_killed_before_it_wrote_does_not_pass_for_the_last_runs(job):
    job.script("insert into t values (-1, 'kept')")
    job.write("job.conf", STEPS.replace("in.csv", '"-"') + "\ndavit.job.ifLoaded = load")
    rows = text_of(numbered(3))
    job("run", "job.conf", stdin=rows)
    (state,) = job.dir.glob("logs/state/load-*.json")
    finished = state.read_bytes()
    with job.start("run", "job.conf") as process:
        while b"Step rows" not in process.stderr.readline():
            assert process.poll() is None
        assert b"Database" in process.stderr.readline()
    state.write_bytes(finished)
    job("run", "job.conf", stdin=rows)
    assert job.rows("select * from t") == [(-1, "kept"), *numbered(3)]


def test_a_load_is_not_resumed_once_its_rows_were_replaced(killed):
    killed("load", "-t", "t", "--schema.replace", "true", stdin=text_of([(-1, "other")]))
    assert "rows have been removed" in killed(*LOAD, code=3).err
    killed(*LOAD, "--job.resume", "never")
    assert killed.rows("select * from t") == [(-1, "other"), *numbered(50_000)]


def test_rejects_of_a_run_killed_before_its_first_commit_are_kept_once(job):
    job.write("in.csv", text_of([("x", "unconverted"), *numbered(50_000)]))
    stop_midway(job, *LOAD, "--job.preflight", "false")
    job.script("delete from t; drop table _davit_progress")  # As if it had committed nothing.
    job(*LOAD, code=1)
    assert job.logged("*.bad") == b"id,name\nx,unconverted\n"


def test_rejects_outlive_the_database(job):
    job("load", "-t", "t", "-maxErrors", 0, stdin="id,name\n1,a\nx,b\n", code=2)
    (job.dir / "davit.db").unlink()
    job("load", "-t", "t", stdin="id,name\n1,a\n")
    assert job.logged("*.bad") == b"id,name\nx,b\n"


def test_a_load_goes_on_from_an_offset(killed):
    done = len(killed.rows("select * from t"))
    text = text_of(numbered(50_000)).replace("name 0", "name ☐", 1)
    killed.write("in.csv", text)
    offset = len("".join(text.splitlines(keepends=True)[:done + 1]).encode())
    assert "input has changed" in killed(*LOAD, code=3).err
    command = (*LOAD, "--job.fromOffset", offset)
    killed(*command, *SLOWLY, "--job.timeout", "500ms", code=4)
    assert "settings that shape rows" in killed(*command, "-nullStrings", "x", code=3).err
    summary = killed.summary(*command)
    assert (summary["skipped"], summary["written"]) == (done, 50_000 - done)
    assert killed.rows("select * from t") == numbered(50_000)


@pytest.mark.parametrize("name, text", [
    ("a.csv", 'id,name\n1,"a\nb"\n|2,c\n'), ("a.csv", "\ufeffid,name\r\n1,a\r\n\r\n|2,c"),
    ("a.csv", "|id,name\n2,c\n"), ("a.csv.gz", "id,name\n" + "1,a\n" * 200_000 + "|2,c\n"),
    ("a.jsonl", '{"id": 1}\n|{"id": 2, "name": "c"}\n'),
    ("a.json", '[{"id": 1},\n |{"id": 2, "name": "c"}]'),
], ids=range(6))
def test_an_offset_is_a_byte_of_the_file(job, name, text):
    content = text.replace("|", "").encode()
    job.write(name, gzip.compress(content) if name.endswith("gz") else content)
    job.summary("load", "-url", name, "-t", "t", "--job.fromOffset", text.encode().index(b"|"))
    assert job.rows("select * from t") == [(2, "c")]


@pytest.mark.parametrize("url, args, message", [
    ("a.csv", [14], "give 12 to load it, or 20 to start after it"),
    ("a.csv", [21], "past the end"), ("*.csv", [12], "one file"), ("a.tar", [12], "no archive"),
    ("a.csv", [12, "--schema.truncate", "true"], "schema.truncate"),
])
def test_an_offset_that_names_no_record_is_refused(job, url, args, message):
    text = b'id,name\n1,a\n2,"b\nc"\n'
    job.write("a.csv", text)
    job.write("a.tar", tar({"a.csv": text}))
    assert message in job("load", "-url", url, "-t", "t", "--job.fromOffset", *args, code=3).err
    assert job.rows("select * from t") == []


def test_a_named_job_is_not_resumed_into_another_table(job):
    job.script(TABLES["plain"].replace(" t ", " u ") + "; insert into u values (-1, 'kept')")
    stop_midway(job, *LOAD, "--job.name", "nightly")
    assert "table has changed" in job(*LOAD, "--job.name", "nightly", "-t", "u", code=3).err


def test_a_named_job_is_not_resumed_with_another_query(job):
    job.script(TABLES["plain"].replace(" t ", " u "))
    args = ("load", "-url", "in.csv", "-db", "sqlite:davit.db", "--job.name", "nightly", "-query")
    stop_midway(job, *args, "insert into t values (:id, :name)")
    assert "have changed" in job(*args, "insert into u values (:id, :name)", code=3).err
    assert job.rows("select * from u") == []


def test_a_named_job_is_not_skipped_for_another_target(davit):
    davit.write("in.csv", text_of(numbered(3)))
    named = (*LOAD, "--job.name", "nightly", "--job.ifLoaded", "skip")
    for database in ("davit.db", "other.db"):
        davit.script("create table u (id integer, name text); insert into u values (-1, 'kept')",
                     database)
    davit(*named)
    davit(*named, "-t", "u")
    assert davit.rows("select * from u") == [(-1, "kept"), *numbered(3)]
    assert "another name" in davit(*named, "-t", "u", "-db", "sqlite:other.db", code=3).err


def test_accepting_duplicates_does_not_start_a_load_again(killed):
    before = killed.rows("select * from t")
    killed(*LOAD, "-nullStrings", "NA", "--job.acceptDuplicates", "true", code=3)
    assert killed.rows("select * from t") == before


def test_a_killed_load_keeps_its_clock(job):
    args = (*LOAD, "--schema.columns", '["id", "unix_micros(current_timestamp()) as name"]')
    stop_midway(job, *args)
    job(*args)
    assert job.rows("select count(*), count(distinct name) from t") == [(50_000, 1)]


def test_random_keys_make_a_second_copy(davit):
    davit.script("create table t (id uuid primary key, name text)")
    davit.write("in.csv", text_of([("2024-01-31T00:00:00Z", "a")]))
    args = (*LOAD, "--schema.mode", "upsert", "--codec.uuidStrategy", "RANDOM")
    davit(*args)
    assert "second copy" in davit(*args, code=3).err


def test_a_copy_killed_before_its_summary_is_not_doubled_by_a_new_row(davit):
    davit.script(f"{TABLES['plain']}; insert into t values (1, 'a')", "source.db")
    args = ("copy", "-db", "sqlite:source.db", "--target.store.url", "sqlite:davit.db", "-t", "t")
    davit(*args)
    [path] = davit.dir.glob("logs/state/load-*.json")
    path.write_text(path.read_text().replace('"finished"', '"written"'))
    davit.script("insert into t values (2, 'b')", "source.db")
    assert "second copy" in davit(*args, code=3).err
    assert davit.rows("select * from t") == [(1, "a")]


@pytest.mark.parametrize("statements, first_again", [
    (["insert into t values (1, 'a')", "-- pragma\nupdate t\nset id = id + 1"], 3),
    (["insert into t values (1, 'a')", "begin; update t set id = id + 1; commit;"], 3),
    (["insert into t values (2, 'a')", "pragma foreign_keys = on", "delete from t where 0"], 2),
    (["insert into t values (1, 'a')", "create temp table n as select 1 as n",
      "update t set id = id + (select n from n) where id < 2"], 2),
])
def test_statements_go_on_after_those_that_lasted(job, statements, first_again):
    ending = ["insert into later values (1)"]
    job.write("job.conf", json.dumps({"davit": {"store": {"url": "sqlite:davit.db"}, "job": {
        "steps": [{"name": "change", "sql": statements + ending}]}}}))
    job("run", "job.conf", code=3)
    job.script("create table later (id)")
    assert f"from statement {first_again} of job.sql" in job("run", "job.conf").err
    assert job.rows("select * from t, later") == [(2, "a", 1)]


def test_a_file_that_shrinks_while_it_is_read_is_no_success(davit):
    davit.script("create table t (id integer, v text)")
    source = davit.write("in.csv", "id,v\n" + f"1,{'v' * 997}\n" * 20_000)
    with davit.start("load", "-url", "in.csv", "-t", "t", "--executor.maxPerSecond", 10_000,
                     "--executor.maxMemory", "16MiB") as process:
        eventually(lambda: list(davit.dir.glob("davit.db-journal")) or davit.rows(
            "select 1 from t limit 1"))
        os.truncate(source, len("id,v\n") + 1000 * 15_000)
        assert process.wait() == 3 and b"became shorter" in process.stderr.read()


@pytest.mark.parametrize("text, words", [('{"phase": "fini', "is damaged"),
                                         ('{"version": 999}', "later davit")])
def test_progress_that_cannot_be_read_is_not_taken_for_none(davit, text, words):
    davit.write("in.csv", "id\n1\n")
    davit("load", "-url", "in.csv", "-t", "t")
    next(davit.dir.glob("logs/state/load-*.json")).write_text(text)
    assert words in davit("load", "-url", "in.csv", "-t", "t", code=3).err
    assert davit.rows("select id from t") == [(1,)]


def test_a_summary_that_cannot_be_written_is_no_success(davit):
    davit.write("in.csv", "id\n1\n")
    with open("/dev/full", "wb") as full:
        davit("load", "-url", "in.csv", "-t", "t", "--json", stdout=full, code=3)
    davit("load", "-url", "in.csv", "-t", "t")
    assert davit.rows("select id from t") == [(1,)]
