"""Plays one round: tries that meet faults, then one that meets none, then the checks."""

import json
import os
import random
import select
import signal
import time
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from campaign.cutter import WAYS, Cut
from campaign.jobs import await_end
from harness import ENVIRONMENT, PROGRAM, TIMEOUT_S
from remote_servers import free_ports, request, running

FAULTS = ("kills", "cuts", "at commit", "restarts", "full disks")
STOPPED_CLEANLY = (3, 4, -signal.SIGKILL)
# Calls by which what a later run finds changes, and about how many of each a thread makes.
TURNING_CALLS = {"rename": 8, "renameat": 3, "renameat2": 3, "fsync": 12, "fdatasync": 8,
                 "unlink": 3, "unlinkat": 2, "mkdir": 4, "write": 12, "exit_group": 1}


def tampering(call, number, trace=os.devnull):
    """Options for Davit.start, and the arguments to put first. `number` counts in each thread."""
    return ({"program": "strace",
             "env": {"ASAN_OPTIONS": ENVIRONMENT["ASAN_OPTIONS"] + ":detect_leaks=0"}},
            ["-D", "-f", "-o", trace, "-e", f"trace=?{call}",
             "-e", f"inject=?{call}:signal=KILL:when={number}", PROGRAM])


def untried(tally, enough):
    """Runs that met no fault prove nothing. Names the parts with `enough` runs and no fault, or the
    whole campaign if it had none at all."""
    def landed(counts):
        return any(counts[fault] for fault in FAULTS)

    if not any(map(landed, tally.values())):
        return ["any run"]
    return [name for name, counts in tally.items()
            if counts["runs"] >= enough and not landed(counts)]


class Run:
    def __init__(self, job):
        self.job, self.chance = job, job.chance
        self.summary, self.failure, self.story, self.faults = None, None, [], Counter()

    def attempt(self, fault, options=None, before=(), meanwhile=None, codes=STOPPED_CLEANLY):
        """A run has finished once it has printed a summary that says so."""
        with self.job.davit.start(*before, *self.job.args, **options or {}) as self.process:
            if meanwhile:
                meanwhile()
            out, err = await_end(self.process, fault)
        code = self.process.returncode
        self.story.append(f"--- {fault}: exit {code}\n{err.decode(errors='replace')}")
        summary = json.loads(out) if out else None
        if summary and not summary["stopped_because"]:
            assert code in (int(bool(self.job.rejects)), *codes), f"exit {code}"
            self.summary = summary
        else:
            assert code in codes, f"exit {code}: {summary and summary['errors']}"

    def signal_at_random(self):
        sent = self.chance.choice([signal.SIGKILL] * 4 + [signal.SIGTERM])
        delay = self.chance.uniform(0, self.job.seconds)

        def send():
            # On a busy machine, it may be slow to start.
            select.select([self.process.stderr], [], [], TIMEOUT_S)
            time.sleep(delay)
            self.faults["kills"] += self.process.poll() is None
            self.process.send_signal(sent)

        self.attempt(f"{sent.name} after {delay:.3f} s", meanwhile=send)

    def kill_at_call(self):
        call = self.chance.choice(list(TURNING_CALLS))
        number = self.chance.randint(1, TURNING_CALLS[call])
        self.attempt(f"killed at {call} {number}", *tampering(call, number))
        self.faults["kills"] += self.process.returncode == -signal.SIGKILL

    def cut_connection(self):
        cutter = self.chance.choice(self.job.cutters)
        at_commit = cutter.target == self.job.rig.address and self.chance.random() < 0.6
        cut = Cut(self.chance.choice(WAYS), self.job.rig.commit if at_commit else b"",
                  self.chance.randrange(5 if at_commit else
                                        40 if cutter.target == self.job.rig.address else 2),
                  self.chance.choice([None, lambda: self.process.kill()]))
        earlier = len(cutter.made)
        self.attempt(f"{cut[:3]}, then {'killed' if cut.then else 'left'}",
                     meanwhile=lambda: cutter.arm(cut))
        cutter.arm(None)
        self.faults["cuts"] += len(cutter.made) - earlier
        self.faults["at commit"] += at_commit * (len(cutter.made) - earlier)

    def limit_files(self):
        size = int(2 ** self.chance.uniform(7, 15))
        self.attempt(f"files of {size} bytes", {"program": "prlimit"}, [f"--fsize={size}", PROGRAM])
        self.faults["full disks"] += self.process.returncode == 3

    def meet_faults(self):
        faults = [self.signal_at_random] * 3 + [self.kill_at_call, self.limit_files]
        faults += [self.cut_connection] * 3 * bool(self.job.cutters)
        for _ in range(self.chance.randint(2, 5)):
            if not self.summary:
                self.chance.choice(faults)()

    def finish(self):
        if not self.summary:
            self.attempt("no fault", codes=())

    def check(self):
        self.job.check(self.summary)

    def guarded(self, stage):
        try:
            if not self.failure:
                stage(self)
        except Exception as error:
            self.failure = str(error).split("\n")[0] or repr(error)
            self.story.append(traceback.format_exc())


@contextmanager
def web_server(directory):
    ports = free_ports(2)
    with running("nginx.sh", directory, ports, lambda: request(ports[0], "GET", "/")):
        yield SimpleNamespace(files=directory / "files", port=ports[0])


def play(rig, job_class, keyed, seeds, directory, web, upheaval=None):
    """Returns the runs. `upheaval` is a context in which the machine or the server is unwell; it
    begins once they are under way, and yields its name."""
    runs = [Run(job_class(rig, keyed, seed, slot, directory, web))
            for slot, seed in enumerate(seeds)]
    with ThreadPoolExecutor(len(runs)) as pool:
        tries = [pool.submit(run.guarded, Run.meet_faults) for run in runs]
        if upheaval:
            chance = random.Random(seeds[0])
            time.sleep(chance.uniform(0.2, 0.8))
            with upheaval() as name:
                for run, faulty in zip(runs, tries):
                    run.faults[name] += not faulty.done()
                    run.story.append(f"--- {name}")
                time.sleep(chance.uniform(0.3, 1.5))
        for faulty in tries:
            faulty.result()
        list(pool.map(lambda run: run.guarded(Run.finish), runs))
    for run in runs:
        run.guarded(Run.check)
        with suppress(OSError):
            run.job.close()
    return runs
