"""The short part of `make campaign`: it shares its servers, so they neither restart nor fill."""

import importlib
import signal
from collections import Counter

import pytest

from campaign.jobs import JOBS
from campaign.rigs import RIGS
from campaign.rounds import Run, play, tampering, untried, web_server
from stores.sqlite import SQLite

ADAPTERS = {name: name.replace("postgresql", "postgres") for name in RIGS}
OTHER_KINDS = [kind for kind in JOBS if kind != "load"]
ROUNDS = [pytest.param(store, kind, keyed, marks=pytest.mark.xdist_group(ADAPTERS[store]))
          for number, store in enumerate(RIGS)
          for kind, keyed in [("load", True), ("load", False),
                              *((kind, True) for kind in OTHER_KINDS[number::len(RIGS)])]
          if keyed or store != "cassandra"]


@pytest.fixture
def rig(store, request, tmp_path_factory):
    for db in importlib.import_module(f"stores.{ADAPTERS[store]}").database(request,
                                                                            tmp_path_factory):
        yield RIGS[store](db)


@pytest.mark.parametrize("store, kind, keyed", ROUNDS)
def test_a_round(rig, kind, keyed, tmp_path):
    with web_server(tmp_path) as web:
        for run in play(rig, JOBS[kind], keyed, range(2), tmp_path, web):
            assert not run.failure, "\n".join(run.story)


@pytest.mark.parametrize("kind, seed", [("load", 0), ("unload", 0), ("unload", 1), ("steps", 0)])
@pytest.mark.parametrize("call", ["rename", "unlink", "write"])
def test_a_kill_at_the_last_calls(tmp_path, kind, seed, call):
    """The last write is the summary's."""
    rig = RIGS["sqlite"](SQLite(tmp_path / "test.db"))

    def start(number):
        (tmp_path / str(number)).mkdir()
        run = Run(JOBS[kind](rig, False, seed, 0, tmp_path / str(number), None))
        run.job.args += ["--executor.maxPerSecond", -1]
        return run

    trace = tmp_path / "trace"
    start(0).attempt("traced", *tampering(call, 9999, trace=trace), codes=())
    threads = [line.split()[0] for line in trace.read_text().splitlines() if f" {call}(" in line]
    last = threads.count(min(threads, key=int, default=None))
    # How often it saves and logs differs from run to run, so the last calls may not come.
    kills = 0
    for number in range(last, 0, -1):
        run = start(number)
        run.attempt("killed", *tampering(call, number))
        kills += run.process.returncode == -signal.SIGKILL
        run.finish()
        run.check()
        if kills == 2:
            break
    assert kills > 0 or last == 0


def test_a_campaign_in_which_no_fault_landed_proves_nothing():
    assert untried({}, 10) == untried({"a": Counter(runs=1, kills=0)}, 10) == ["any run"]
    tally = {"a": Counter(runs=10, cuts=1), "b": Counter(runs=10), "c": Counter(runs=1)}
    assert untried(tally, 10) == ["b"]
