"""With job.state on a server, a job goes on from another machine: here, another directory."""

import itertools
import json
import os
import re
import shutil
import signal
import time
from urllib.parse import unquote

import pytest

from file_stores import ONE_WORKER
from file_stores import either_server, hdfs_server, new_directory, s3_server  # noqa: F401
from harness import Davit
from remote_servers import forward, isolated, request, scripted  # noqa: F401

pytestmark = ONE_WORKER
IDS = range(20_000)
BAD = [f"{i},refused\n" for i in IDS if i % 97 == 0]
SLOWLY = ("--executor.maxPerSecond", 2000)


class Job:
    """A load whose input and database are shared, and whose log directory is not."""

    def __init__(self, davit, server, directory):
        # Otherwise a load that waits for a slow server locks the test's own reading out.
        davit.script("pragma journal_mode = wal")
        davit.script("create table t (id integer, name text check (name != 'refused'))")
        source = davit.write("in.csv", "id,name\n" + "".join(
            f"{i},{'ok' if i % 97 else 'refused'}\n" for i in IDS))
        self.davit, self.env, self.machines = davit, server.env, itertools.count()
        self.args = ["load", "-url", source, "-db", f"sqlite:{davit.dir}/davit.db", "-t", "t",
                     "-maxErrors", -1, "--engine.executionId", "same",
                     "--job.state", f"{server.root}/{directory}/state",
                     "--log.rejects.file", f"{server.root}/{directory}/rejects.csv"]

    def machine(self):
        directory = self.davit.dir / f"machine-{next(self.machines)}"
        directory.mkdir()
        return Davit(directory)

    def count(self):
        return self.davit.rows("select count(*) from t")[0][0]

    def wait_for_rows(self, process):
        before, deadline = self.count(), time.monotonic() + 60
        while self.count() == before:
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.02)

    def finish(self):
        summary = self.machine().summary(*self.args, env=self.env, code=1)
        assert (summary["read"], summary["rejected"]) == (len(IDS), len(BAD))
        assert self.davit.rows("select id from t order by id") == [(i,) for i in IDS if i % 97]


def check_rejects(store, new):
    assert store.get(f"{new}/rejects.csv").decode() == "id,name\n" + "".join(BAD)
    pieces = [name for name in store.files(f"{new}/state/rejects") if "load.bad" in name]
    kept = b"".join(store.get(f"{new}/state/rejects/{name}") for name in pieces).decode()
    assert kept.replace("id,name\n", "") == "".join(BAD)


def test_a_load_and_its_rejects_move_between_machines(davit, store, new):
    job = Job(davit, store, new)
    for stop in (signal.SIGTERM, signal.SIGKILL):
        machine = job.machine()
        with machine.start(*job.args, *SLOWLY, env=job.env) as process:
            job.wait_for_rows(process)
            if stop == signal.SIGTERM:
                assert "another run" in job.machine()(*job.args, env=job.env, code=3).err
            process.send_signal(stop)
            process.wait()
        shutil.rmtree(machine.dir)
    job.finish()
    check_rejects(store, new)
    assert "job.ifLoaded" in job.machine()(*job.args, env=job.env, code=3).err
    assert len([name for name in store.files(f"{new}/state") if name.startswith("load-")]) == 1


def test_steps_go_on_elsewhere_under_a_new_signature(davit, s3, new):
    job = Job(davit, s3, new)
    davit.script("create table runs (n); create table u (id integer)")
    conf = """davit { store.url = "sqlite:%s/davit.db", job.state = "s3://data/%s", job.steps = [
        { name = in, command = load, schema.table = u, connector.url = "%s" }
        { name = once, sql = "insert into runs values (1)" }
        { name = last, sql = "insert into later select count(*) from u" } ] }"""
    for signature, code in (("X-Amz-Date=1", 3), ("X-Amz-Date=2", 0)):
        machine = job.machine()
        url = f"http://127.0.0.1:{s3.filer}/buckets/data/a.csv?{signature}"
        machine.write("job.conf", conf % (davit.dir, new, url))
        machine("run", "job.conf", "--schema.onNewField", "ignore", env=s3.env, code=code)
        davit.script("create table if not exists later (n)")
    assert davit.rows("select * from runs, later") == [(1, 1)]


def test_steps_are_not_passed_over_for_another_directorys_database(davit, s3, new):
    job = Job(davit, s3, new)
    for code in (3, 0):
        machine = job.machine()
        machine.script("create table t (n);" + ("" if code else "create table later (n)"))
        machine.write("job.conf", f"""davit {{ store.url = "sqlite:davit.db"
            job.state = "s3://data/{new}", job.steps = [
            {{ name = a, sql = "insert into t values (1)" }},
            {{ name = b, sql = "delete from later" }} ] }}""")
        machine("run", "job.conf", env=s3.env, code=code)
        assert machine.rows("select * from t") == [(1,)]


def test_a_copy_goes_on_elsewhere(davit, s3, new):
    job = Job(davit, s3, new)
    davit.script("create table s (id integer, name text); insert into s values (1, 'done')",
                 "from.db")
    davit("load", "-url", "in.csv", "-t", "t", "-db", "sqlite:from.db")
    job.args[:5] = ["copy", "-db", f"sqlite:{davit.dir}/from.db",
                    "--target.store.url", f"sqlite:{davit.dir}/davit.db"]
    job.args[job.args.index("t")] = "*"
    with job.machine().start(*job.args, *SLOWLY, env=job.env) as process:
        job.wait_for_rows(process)
        process.terminate()
        process.wait()
    assert job.count() < len(IDS) - len(BAD)
    summary = job.machine().summary(*job.args, env=job.env, code=1)
    assert (summary["read"], summary["rejected"]) == (len(IDS) + 1, len(BAD))
    assert davit.rows("select id from t order by id") == [(i,) for i in IDS if i % 97]
    assert davit.rows("select * from s") == [(1, "done")]


def test_a_relative_path_elsewhere_is_not_loaded_twice(davit, s3, new):
    job = Job(davit, s3, new)
    job.args[2] = "in.csv"
    first, second = job.machine(), job.machine()
    for machine in (first, second):
        shutil.copy(davit.dir / "in.csv", machine.dir)
    with first.start(*job.args, *SLOWLY, env=job.env) as process:
        job.wait_for_rows(process)
        process.terminate()
        process.wait()
    assert "job.resume anyway" in second(*job.args, env=job.env, code=3).err
    second(*job.args, "--job.resume", "anyway", env=job.env, code=1)
    assert davit.rows("select id from t order by id") == [(i,) for i in IDS if i % 97]


def test_keys_in_urls_are_kept_nowhere(davit, s3, new):
    job = Job(davit, s3, new)
    keys = f"?endpoint={s3.endpoint}&accessKeyId=test-id&secretAccessKey=test-secret"
    s3.put(f"{new}/in.csv", b"id,name\n1,ok\n2,refused\n")
    job.args[2] = f"s3://data/{new}/in.csv"
    args = [f"{arg}{keys}" if str(arg).startswith("s3:") else arg for arg in job.args]
    result = davit(*args, "--job.after", "select 1", "--json", "-verbosity", "high", code=1)
    kept = [result.stdout, result.stderr, *(s3.get(f"{new}/{name}") for name in s3.files(new)),
            *(path.read_bytes() for path in davit.dir.rglob("*") if path.is_file())]
    assert s3.get(f"{new}/rejects.csv") == b"id,name\n2,refused\n"
    assert not any(b"test-secret" in text for text in kept)


@pytest.mark.parametrize("setting", ["connector.url", "job.state", "log.rejects.file"])
def test_a_delegation_token_is_kept_nowhere(davit, setting):
    with scripted(lambda incoming: (403, {}, incoming.path.encode())) as port:
        result = davit("load", "-t", "t", "--json", "-verbosity", "high", f"--{setting}",
                       f"webhdfs://127.0.0.1:{port}/x?delegation=hush", stdin="id\n1\n", code=3)
    shown = result.stdout + result.stderr
    assert b"403" in shown and b"hush" not in shown
    assert not any(b"hush" in path.read_bytes() for path in davit.dir.rglob("*") if path.is_file())


def test_a_run_that_was_taken_for_dead_cannot_undo_its_successor(davit, s3, new):
    davit.script("create table t (id integer primary key, name text);"
                 "with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000) "
                 "insert into t select i, 'x' from n")
    args = ["unload", "-t", "t", "--job.state", f"s3://data/{new}", "--job.name", "nightly",
            "--job.incremental", "column", "--job.cursor", "id"]
    with davit.start(*args, env=s3.env) as frozen:
        assert frozen.stdout.read(1)
        frozen.send_signal(signal.SIGSTOP)
        os.waitpid(frozen.pid, os.WUNTRACED)
        assert davit.summary(*args, "-url", "first", env=s3.env)["written"] == 20_000
        saved = {name: s3.get(f"{new}/{name}") for name in s3.files(new)}
        frozen.send_signal(signal.SIGCONT)
        assert b"taken this job over" in frozen.communicate()[1] and frozen.returncode == 3
    assert all(s3.get(f"{new}/{name}") == text for name, text in saved.items())
    assert {json.loads(text)["version"] for text in saved.values()} == {1}
    assert davit.summary(*args, "-url", "second", env=s3.env)["written"] == 0


LOCK, SAVE = r"PUT .*\.lock$", r"PUT .*\.json$"


@pytest.mark.parametrize("call, number, fate, words", [
    (LOCK, 1, "rival", "another run of this job is under way"),
    (SAVE, 1, "rival", "taken this job over"),
    (SAVE, 2, "rival", "taken this job over"),
    (SAVE, 3, "refused", "cannot save the job's progress"),
    ("PUT .*/clock$", 1, "refused", "job.state"),
    ("PUT .*/state/rejects/", 2, "refused", "cannot keep the rejects in job.state"),
    ("PUT .*/state/rejects/", 2, "killed", "")])
def test_a_load_that_loses_its_hold_or_its_server_is_finished_elsewhere(davit, s3, new, call,
                                                                        number, fate, words):
    """The fate meets the request that is the `number`th to match `call`."""
    job, matches = Job(davit, s3, new), itertools.count(1)

    def sign_for_rival(path):
        directory = re.search(f"{new}/state/load-[0-9a-f]+", path)[0]
        s3.put(f"{directory}/000000000900-00000000.lock", b"elsewhere")

    def respond(incoming):
        line = f"{incoming.command} {unquote(incoming.path)}"
        if "clock" in call and re.search("GET .*state/load-", line):
            sign_for_rival(line)
        if re.search(call, line) and next(matches) == number:
            if fate == "rival":
                sign_for_rival(line)
            else:
                if fate == "killed":
                    process.kill()
                return 403, {}, b""
        return forward(s3.port, incoming)

    with scripted(respond) as port, job.machine().start(*job.args, env=s3.through(port)) as process:
        said = process.communicate()[1].decode()
    assert process.returncode == (-signal.SIGKILL if fate == "killed" else 3), said
    assert words in said
    for name in s3.files(new):
        if name.endswith(".lock"):
            request(s3.filer, "DELETE", f"/buckets/data/{new}/{name}")
    job.finish()
    check_rejects(s3, new)


def test_rejects_of_another_load_are_not_overwritten(davit, s3, new):
    s3.put(f"{new}/rejects.csv", b"precious\n")
    Job(davit, s3, new).finish()
    assert s3.get(f"{new}/rejects.csv") == b"precious\n"
    assert s3.get(f"{new}/rejects-2.csv").decode() == "id,name\n" + "".join(BAD)


@pytest.mark.parametrize("setting, cause", [
    ("job.state", "403"), ("log.rejects.file", "403"), ("log.directory", "on this machine")])
def test_a_place_that_cannot_be_used_is_refused_first(davit, s3, setting, cause):
    davit.script("create table t (id integer)")
    url = "s3://data/x?accessKeyId=a&secretAccessKey=hush"
    error = davit("load", "-t", "t", f"--{setting}", url, stdin="id\n1\n", env=s3.env, code=3).err
    assert setting in error and cause in error and "hush" not in error
    assert davit.rows("select * from t") == []
    assert not any(b"hush" in path.read_bytes() for path in davit.dir.rglob("*") if path.is_file())
