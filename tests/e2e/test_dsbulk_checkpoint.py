"""checkpoint.csv and log.rejects.file. The table has no key, so a row loaded twice shows."""

import json
import random
import signal
import time
from pathlib import Path

import pytest

RECORDED = Path(__file__).parent / "dsbulk" / "checkpoint.csv"
LOAD = ["load", "-url", "in", "-t", "t", "--job.ifLoaded", "load"]
SLOWLY = ["--executor.maxPerSecond", 1000]


@pytest.fixture
def job(davit):
    davit.script("CREATE TABLE t (id INTEGER, n INTEGER CHECK (n >= 0)) STRICT")
    return davit


def ids(job):
    return [row[0] for row in job.rows("SELECT id FROM t ORDER BY id")]


def latest(job):
    return max(job.dir.glob("logs/*/checkpoint.csv"))


def replaying(path, strategy="retry"):
    return ["--log.checkpoint.file", path, "--log.checkpoint.replayStrategy", strategy]


def write_small(job, second="2,x", fourth="4", more=""):
    job.write("in/a é.csv", f"id,n\n1,1\n{second}\n3,3\n{fourth}\n5,5\n\n6,6\n")
    job.write("in/b.csv", "id,n\n7,7\n8,8\n" + more)


def write_large(job, bad=(), count=3000):
    """Every other bad record is one that only the database refuses."""
    values = {number: "x" if number % 2 else -1 for number in bad}
    for part, numbers in enumerate([range(count // 3), range(count // 3, count)]):
        rows = "".join(f"{i},{values.get(i, i)}\n" for i in numbers)
        job.write(f"in/{part}.csv", "id,n\n" + rows)


def stop(job, how, *args):
    """Stops a slow load once it has written something."""
    before = len(ids(job))
    with job.start(*LOAD, *SLOWLY, *args) as process:
        while len(ids(job)) < before + 200:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        process.send_signal(how)
        process.wait()


def test_a_load_leaves_its_positions(job):
    write_small(job)
    job(*LOAD, code=1)
    assert latest(job).read_text() == (f"file:{job.dir}/in/a%20%C3%A9.csv;1;6;1,3,5:6;2,4\n"
                                       f"file:{job.dir}/in/b.csv;1;2;1:2;\n")


@pytest.mark.parametrize("strategy, loaded, code, read", [
    ("retry", [2, 4], 0, 8), ("retryAll", [2, 4, 9], 0, 9), ("resume", [], 3, 0)])
def test_a_file_that_dsbulk_wrote(job, strategy, loaded, code, read):
    """It lists record 4, which has too few fields, as record 5."""
    path = job.write("checkpoint.csv", RECORDED.read_text().replace("@DIR@", str(job.dir)))
    write_small(job, "2,2", "4,4", more="9,9\n")
    summary = job.summary(*LOAD, *replaying(path, strategy), code=code)
    assert (ids(job), summary["written"]) == (loaded, read)


@pytest.mark.parametrize("line, loaded, after", [
    ("0;3;1,3;2", [5, 6], "1;6;1,3,5:6;2,4"),
    ("0;4;1,3;2,5", [5, 6], "1;6;1,3,5:6;2,4"),
    ("0;1;6;\r\n@URI@;0;2;2:3;", [1, 5], "1;6;1:3,5:6;4"),
])
def test_resume_keeps_earlier_failures(job, line, loaded, after):
    write_small(job)
    uri = f"file:{job.dir}/in/a%20%C3%A9.csv"
    path = job.write("checkpoint.csv", f"@URI@;{line}\n".replace("@URI@", uri))
    assert job.summary(*LOAD, *replaying(path, "resume"), code=1)["read"] == 9
    assert ids(job) == loaded + [7, 8]
    assert latest(job).read_text().splitlines()[0] == f"{uri};{after}"


def test_positions_count_skipped_records(job):
    job.write("in/a.csv", "id,n\n1,1\n2,2\n3,x\n4,4\n5,5\n")
    limits = ["-skipRecords", 1, "-maxRecords", 3]
    job(*LOAD, *limits, code=1)
    assert latest(job).read_text().endswith(";1;3;2,4;3\n")
    job.write("in/a.csv", "id,n\n1,1\n2,2\n3,3\n4,4\n5,5\n")
    job(*LOAD, *limits, *replaying(latest(job)))
    assert ids(job) == [2, 3, 4]


def test_standard_input(job):
    job("load", "-t", "t", stdin="id,n\n1,1\n2,x\n", code=1)
    assert latest(job).read_text() == "std:/;1;2;1;2\n"
    job("load", "-t", "t", *replaying(latest(job)), stdin="id,n\n1,1\n2,2\n")
    assert ids(job) == [1, 2]


@pytest.mark.parametrize("seed", range(3))
def test_passing_it_back_until_the_end(job, seed):
    bad = random.Random(seed).sample(range(3000), 40)
    write_large(job, bad)
    job(*LOAD, "-maxErrors", 5, code=2)
    for limit in (12, 25):
        job(*LOAD, "-maxErrors", limit, *replaying(latest(job), "resume"), code=2)
    assert job.summary(*LOAD, *replaying(latest(job), "resume"), code=1)["rejected"] == 40
    assert ids(job) == sorted(set(range(3000)) - set(bad))
    write_large(job)
    job(*LOAD, *replaying(latest(job)))
    assert ids(job) == list(range(3000))
    assert "Nothing to replay" in job(*LOAD, *replaying(latest(job)), code=3).err


def test_it_and_automatic_resume_double_nothing(job):
    write_large(job, range(50, 3000, 75))
    stop(job, signal.SIGKILL)
    stop(job, signal.SIGTERM)
    given = replaying(latest(job), "resume")
    stop(job, signal.SIGKILL, *given)
    job(*LOAD, *given, code=1)
    write_large(job)
    job(*LOAD, *replaying(latest(job)))
    assert ids(job) == list(range(3000))


def test_a_file_that_a_later_run_has_passed_is_refused(job):
    write_large(job, [10, 20])
    job(*LOAD, "-maxErrors", 0, code=2)
    first = latest(job)
    job(*LOAD, code=1)
    assert "a later run went on" in job(*LOAD, *replaying(first), code=3).err
    assert len(ids(job)) == 2998


@pytest.mark.parametrize("content, args, message", [
    ("@URI@;1;2;1:x;", LOAD, "line 1: expected URI;COMPLETE"),
    ("\n@URI@;1;2;2:1;", LOAD, "line 2: expected URI;COMPLETE"),
    ("id,n", LOAD, "line 1: expected URI;COMPLETE"),
    ("file:/elsewhere/b.csv;0;1;1;", LOAD, "lists none of this load's files"),
    ("@URI@;0;1;1;", [*LOAD, "--schema.truncate", "true"], "schema.truncate may remove"),
    ("", ["unload", "-t", "t"], "only a load takes"),
    ("", ["count", "-t", "t"], "only a load takes"),
])
def test_refusals(job, content, args, message):
    write_small(job)
    path = job.write("checkpoint.csv", content.replace("@URI@", f"file:{job.dir}/in/b.csv"))
    assert message in job(*args, *replaying(path), code=3).err
    assert ids(job) == []


def test_rejects_are_gathered_once_across_runs(job):
    bad = range(50, 3000, 75)
    write_large(job, bad)
    gather = ["--log.rejects.file", "out/rejects.csv"]
    stop(job, signal.SIGKILL, *gather)
    stop(job, signal.SIGTERM, *gather)
    job(*LOAD, *gather, code=1)
    path, = (job.dir / "out").iterdir()
    assert path.read_text() == "id,n\n" + "".join(f"{i},{'x' if i % 2 else -1}\n" for i in bad)
    assert (path.name, path.stat().st_mode & 0o777) == ("rejects.csv", 0o600)


def test_gathering_overwrites_nothing(job):
    job.write("rejects.csv", "mine\n")
    job.write("in/a.csv", "id,n\n1,1\n2,x\n")
    job.write("in/b.csv", "n,id\n1,1\ny,2\n")
    assert "rejects-2.csv" in job(*LOAD, "--log.rejects.file", "rejects.csv", code=1).err
    assert {path.name: path.read_text() for path in job.dir.glob("rejects*")} == {
        "rejects.csv": "mine\n", "rejects-2.csv": "id,n\n2,x\n", "rejects-3.csv": "n,id\ny,2\n"}
    assert "a plain file" in job(*LOAD, "--log.rejects.file", "in", code=3).err


def test_gathered_json_is_one_array(job):
    bad = [{"id": 2, "n": "x"}, {"id": 3, "n": -1}, {"id": 4, "n": "y"}]
    job.write("in/a.json", json.dumps([{"id": 1, "n": 1}, *bad]))
    job(*LOAD, "--log.rejects.file", "rejects.json", "-maxErrors", 1, code=2)
    job(*LOAD, "--log.rejects.file", "rejects.json", code=1)
    path, = job.dir.glob("rejects*")
    text = path.read_text()
    assert (json.loads(text) if text[0] == "[" else list(map(json.loads, text.splitlines()))) == bad
