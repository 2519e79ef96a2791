"""executor.shard: N runs, each knowing only its number, cover a job exactly once."""

import csv
import gzip
import io
import json
import os
import shutil
from collections import Counter
from contextlib import ExitStack

import pytest
import yaml

from harness import PROGRAM, ROOT
from sources import zip_of
from test_stores import PAIR, db  # noqa: F401

SHARDS = 3


def text_of(ids):
    return "id,v\n" + "".join(f'{i},"line\n{i},""x"""\n' for i in ids)


def rows_of(ids):
    return [(i, f'line\n{i},"x"') for i in ids]


def together(davit, *args, shards=SHARDS, code=0, stdin=None):
    """Runs all shards at once, and returns their summaries."""
    with ExitStack() as stack:
        runs = [stack.enter_context(davit.start(*args, "--json", "--executor.shard",
                                                f"{index}/{shards}")) for index in range(shards)]
        outputs = [run.communicate(stdin) for run in runs]
    assert max(run.returncode for run in runs) == code, outputs
    return [json.loads(stdout) for stdout, _ in outputs]


def total(summaries, key="written"):
    return sum(summary[key] for summary in summaries)


def is_even(summaries, slack=0.2):
    mean = total(summaries) / len(summaries)
    return all(abs(summary["written"] - mean) <= slack * mean for summary in summaries)


IDS = range(12_000)
LAYOUTS = {
    "one file": {"a.csv": text_of(IDS)},
    "compressed": {"a.csv.gz": gzip.compress(text_of(IDS).encode())},
    "archive": {"a.zip": zip_of({f"{i}.csv": text_of(IDS[i::1200]).encode() for i in range(1200)})},
    "many files": {f"{i:02}.csv": text_of(IDS[i::60]) for i in range(60)},
    "skewed": {"a.csv": text_of(IDS[:5]), "b.csv": text_of(IDS[5:11_000]),
               "c.csv": text_of(IDS[11_000:])},
    "JSON array": {"a.json": json.dumps([{"id": i, "v": v} for i, v in rows_of(IDS)])},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_files_are_covered_once_and_evenly(davit, layout):
    for name, content in LAYOUTS[layout].items():
        davit.write(f"in/{name}", content)
    summaries = together(davit, "load", "-url", "in/*", "-t", "t")
    assert davit.rows("select * from t order by id") == rows_of(IDS)
    assert is_even(summaries)


def test_each_shard_takes_its_part_of_a_pipe(davit):
    davit.script("create table t (id integer, v text)")
    assert is_even(together(davit, "load", "-t", "t", stdin=text_of(IDS).encode()))
    assert davit.rows("select * from t order by id") == rows_of(IDS)


def test_the_counts_add_up_to_those_of_one_run(davit):
    lines = ["\n" if i % 16 == 0 else "x,bad\n" if i % 101 == 0 else f"{i},v\n" for i in IDS]
    davit.write("in.csv", "id,v\n" + "".join(lines) + "\n\n")
    davit.script("create table t (id integer, v text); create table u (id integer, v text)")
    load = ["load", "-url", "in.csv", "-maxErrors", -1, "-skipRecords", 40, "-maxRecords", 11_000]
    whole = davit.summary(*load, "-t", "u", "--log.rejects.file", "whole.csv", code=1)
    summaries = together(davit, *load, "-t", "t", "--log.rejects.file", "bad.csv", code=1)
    for key in ("read", "written", "rejected", "skipped", "bytes"):
        assert total(summaries, key) == whole[key], key
    assert davit.rows("select * from t order by id") == davit.rows("select * from u order by id")
    kept = [(davit.dir / f"bad-shard-{i}-of-3.csv").read_text() for i in range(SHARDS)]
    assert "".join(kept).count("x,bad") == whole["rejected"]


def test_more_shards_than_records_agree_on_a_new_table(davit):
    davit.write("in/a.csv", "id\n1\n")
    davit.write("in/b.csv", "id\n007\n")
    assert total(together(davit, "load", "-url", "in", "-t", "t", shards=5)) == 2
    assert sorted(davit.rows("select * from t")) == [("007",), ("1",)]


def test_a_shard_resumes_unless_the_files_have_changed(davit):
    davit.write("in/a.csv", text_of(IDS))
    davit.script("create table t (id integer, v text)")
    load = ["load", "-url", "in", "-t", "t"]
    davit(*load, "--executor.shard", "1/3", "--executor.maxPerSecond", 1000, "--job.timeout", "2s",
          code=4)
    assert davit.rows("select count(*) from t")[0][0] > 0
    late = davit.write("in/b.csv", text_of([-1]))
    assert "changed" in davit(*load, "--executor.shard", "1/3", code=3).err
    late.unlink()
    assert total(together(davit, *load)) == len(IDS)
    assert davit.rows("select * from t order by id") == rows_of(IDS)


def test_one_record_goes_to_several_tables(davit):
    davit.write("in.csv", text_of(IDS))
    together(davit, "load", "-url", "in.csv", "--schema.tables", "[{table: a}, {table: b}]")
    for table in "ab":
        assert davit.rows(f"select * from {table} order by id") == rows_of(IDS)


@pytest.mark.parametrize("key", [["id"], []])
def test_every_store_is_loaded_counted_unloaded_and_copied(davit, db, key):  # noqa: F811
    if not key and not db.has_keyless_tables:
        pytest.skip("this store has no such thing")
    ids = [*range(0, 9000, 6), *([] if key else [0, 0])]
    db.create("t", PAIR, key)
    davit.write("in.csv", text_of(ids))
    together(davit, "load", "-url", "in.csv", *db.options("t"))
    assert Counter(map(tuple, db.select("t", list(PAIR)))) == Counter(rows_of(ids))
    table = [*db.args, "-t", "t"]
    counts = together(davit, "count", *table)
    assert total(counts) == len(ids) and is_even(counts)

    # Rows that come between two shards' runs must not move the others to another shard.
    unload = ["unload", *table, "-url", "out", "--schema.projection", "[id, v]"]
    davit(*unload, "--executor.shard", "1/3")
    db.insert("t", list(PAIR), [(-5000, "new"), (10**9, "new")])
    davit(*unload, "--executor.shard", "0/3")
    davit(*unload, "--executor.shard", "2/3")
    found = [(int(row["id"]), row["v"]) for path in davit.dir.glob("out/shard-*-of-3/*.csv")
             for row in csv.DictReader(io.StringIO(path.read_text()))]
    assert sorted(row for row in found if row[1] != "new") == sorted(rows_of(ids))

    davit.script("create table t (id integer, v text)", "copy.db")
    together(davit, "copy", *table, "-m", "id = id, v = v", "--target.store.url", "sqlite:copy.db",
             "--schema.onNarrowing", "check")
    assert davit.rows("select * from t where v != 'new' order by id", "copy.db") == sorted(
        rows_of(ids))


def test_a_sharded_export_loads_only_when_whole(davit):
    davit.write("in.csv", text_of(IDS))
    davit("load", "-url", "in.csv", "-t", "t")
    together(davit, "unload", "-db", "sqlite:davit.db", "-url", "out",
             "-query", "select * from t where id < 9000")
    davit("load", "-url", "out", "-t", "u")
    assert davit.rows("select * from u order by id") == rows_of(range(9000))
    shutil.rmtree(davit.dir / "out/shard-1-of-3")
    assert "2 of the 3 shards" in davit("load", "-url", "out", "-t", "v", code=3).err
    davit("unload", "-t", "t", "-url", "out", "--executor.shard", "0/1")
    assert "two unloads" in davit("load", "-url", "out", "-t", "v", code=3).err
    together(davit, "unload", "-t", "t", "-url", "all.csv.gz")
    assert len(list(davit.dir.glob("all-shard-[012]-of-3.csv.gz"))) == SHARDS


@pytest.mark.parametrize("setting, value", [
    ("schema.replace", "true"), ("schema.replaceWhere", "1 = 1"), ("schema.truncate", "true"),
    ("job.before", "delete from t"), ("job.after", '["delete from t"]'),
    ("job.expect.maxRows", 5), ("job.incremental", "files"), ("connector.minAge", "1m"),
    ("executor.shard", "2/2"), ("executor.shard", "1")])
def test_what_must_happen_once_is_refused(davit, setting, value):
    davit.script("create table t (id integer); insert into t values (7)")
    options = {"--executor.shard": "0/2", f"--{setting}": value}
    args = [text for pair in options.items() for text in pair]
    assert setting in davit("load", "-t", "t", *args, stdin="id\n1\n", code=3).err
    assert setting in davit("config", "check", "-t", "t", *args, code=3).stdout.decode()
    assert davit.rows("select * from t") == [(7,)]


def test_a_step_that_needs_all_shards_of_the_last_is_refused(davit):
    davit.write("job.conf", """davit { store.url = "sqlite:davit.db", schema.table = t
        job.steps = [{name = in, command = load}, {name = out, command = unload}] }""")
    run = ["run", "job.conf", "--executor.shard", "0/1"]
    assert "job.only" in davit(*run, code=3).err
    davit(*run, "--job.only", "in", stdin="id\n1\n")
    assert davit.rows("select * from t") == [(1,)]


def test_the_kubernetes_job_runs_every_shard(davit):
    spec = yaml.safe_load((ROOT / "contrib/kubernetes/job.yaml").read_text())["spec"]
    container, = spec["template"]["spec"]["containers"]
    env = {entry["name"]: entry.get("value", "first") for entry in container["env"]}
    env |= {"STATE": "state", "LOGS": "logs", "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    davit.script("create table t (id integer, v text)")
    davit.write("in.csv", text_of([*IDS[:500], "bad"]))
    davit.write("job.conf", """davit { job.command = load, connector.url = in.csv
        store.url = "sqlite:davit.db", schema.table = t }""")
    program, *args = container["command"]
    for index in [*range(spec["completions"]), 0]:
        davit(*args, program=program, env=env | {"JOB_COMPLETION_INDEX": str(index)})
    assert davit.rows("select * from t order by id") == rows_of(IDS[:500])
    davit(*args, program=program, env=env | {"JOB_COMPLETION_INDEX": "8"}, code=3)

    # The first shard hides from the second that the table was emptied.
    davit.script("delete from t")
    env["SUBMISSION"] = "second"
    davit(*args, program=program, env=env | {"JOB_COMPLETION_INDEX": "0"})
    late = davit(*args, program=program, env=env | {"JOB_COMPLETION_INDEX": "1"}, code=3)
    assert b"already loaded" in late.stdout


@pytest.mark.parametrize("url, files", [("out", "out/*/*.csv"), ("out.csv", "out-*.csv")])
def test_an_unload_is_refused_again_only_in_another_submission(davit, url, files):
    davit("load", "-t", "t", stdin=text_of(IDS[:500]))
    job = ("unload", "-t", "t", "-url", url, "--executor.submission")
    for _ in range(3):
        assert total(together(davit, *job, "one")) == 500
    davit("load", "-t", "back", "-url", files)
    assert davit.rows("select * from back order by id") == rows_of(IDS[:500])
    together(davit, *job[:-1], code=3)
    together(davit, *job, "two", code=3)
    davit.script("delete from t where id = 7")
    assert total(together(davit, *job, "two", "--connector.ifExists", "replace")) == 499


def test_a_finished_unload_is_not_resumed_for_what_another_run_left(davit):
    davit("load", "-t", "t", stdin=text_of(IDS[:5]))
    job = ("unload", "-t", "t", "-url", "out", "--connector.ifExists", "replace",
           "--executor.submission")
    together(davit, *job, "one", shards=1)
    davit.write("out/shard-0-of-1/_unfinished/1", "left by a killed run")
    davit.script("delete from t where id = 3")
    assert total(together(davit, *job, "two", shards=1)) == 4
    davit("load", "-t", "back", "-url", "out")
    assert davit.rows("select * from back order by id") == rows_of([0, 1, 2, 4])


@pytest.mark.parametrize("job", [
    ("load", "-url", "in.csv"), ("copy", "-db", "sqlite:from.db", "--target.store.url",
                                 "sqlite:davit.db")], ids=lambda job: job[0])
def test_a_try_after_the_last_only_repeats_the_summary(davit, job):
    davit.write("in.csv", text_of(IDS[:500]))
    davit("load", "-url", "in.csv", "-t", "t", "-db", "sqlite:from.db")
    job = (*job, "-t", "t", "--executor.submission", "one", "--job.resume", "never")
    assert "needs executor.shard" in davit(*job, code=3).err
    assert total(together(davit, *job)) == 500
    davit.script("delete from t where id = 7", "from.db")
    assert total(together(davit, *job)) == 500
    assert davit.rows("select * from t order by id") == rows_of(IDS[:500])
