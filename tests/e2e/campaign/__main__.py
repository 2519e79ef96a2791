"""Plays every round against servers of its own, and prints a tally. Run it by `make campaign`.

RUNS  for each store, with and without a key, and for each other kind of job; 200
SEED  the first; 0
ONLY  a pattern for the parts to play, such as 'postgresql/load/nokey' or '/(copy|steps)/'
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

from campaign.jobs import JOBS
from campaign.rigs import RIGS
from campaign.rounds import FAULTS, play, untried, web_server

RUNS, SEED = int(os.environ.get("RUNS", 200)), int(os.environ.get("SEED", 0))
ONLY = re.compile(os.environ.get("ONLY", ""))
AT_ONCE = 10
HEADINGS = ("runs", "failed", *FAULTS)


class Disk:
    SIZE = "2g"

    def __init__(self, path, stack):
        self.path = path
        path.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={self.SIZE}", "disk", path],
                       check=True)
        stack.callback(subprocess.run, ["umount", "--lazy", path])

    def resize(self, size):
        return subprocess.run(["mount", "-o", f"remount,size={size}", self.path],
                              stderr=subprocess.DEVNULL).returncode == 0

    @contextmanager
    def full(self):
        # It cannot shrink below what it holds, which may have grown meanwhile.
        assert any(self.resize(shutil.disk_usage(self.path).used + 4096) for _ in range(100))
        try:
            yield "full disks"
        finally:
            assert self.resize(self.SIZE)


def rounds_of(store):
    """The kinds take turns, so that a campaign that is cut short has met them all."""
    keys = [True] if store == "cassandra" else [True, False]
    rounds = []
    for kind in JOBS:
        count = RUNS if kind == "load" else -(-RUNS // (len(RIGS) * len(keys)))
        rounds += [(first / count, kind, keyed,
                    range(SEED + first, SEED + min(first + AT_ONCE, count)))
                   for keyed in keys for first in range(0, count, AT_ONCE)
                   if ONLY.search(f"{store}/{kind}/{'key' if keyed else 'nokey'}")]
    return [each[1:] for each in sorted(rounds, key=lambda each: each[0])]


class Campaign:
    def __init__(self, directory, web):
        self.directory, self.web = directory, web
        self.tally, self.stopping = defaultdict(Counter), False

    def upheaval(self, rig, number, server_disk, own_disk):
        @contextmanager
        def restart():
            rig.kill()
            yield "restarts"
            rig.start()

        @contextmanager
        def fill_server_disk():
            with server_disk.full() as name:
                yield name
            rig.kill()
            rig.start()

        turn = number % rig.restart_every
        if turn == 1 and rig.address:
            return restart
        if turn == rig.restart_every // 2 + 1:
            return fill_server_disk
        return own_disk.full if number % 3 == 0 else None

    def record(self, run):
        job = run.job
        self.tally[job.name].update(run.faults, runs=1, failed=int(bool(run.failure)))
        if run.failure:
            kept = shutil.copytree(job.davit.dir, self.directory / job.davit.dir.name)
            (kept / "story").write_text("\n".join([" ".join(map(str, job.args)), *run.story]))
            print(f"FAILED {job.name} seed {job.seed}: {run.failure}; see {kept}/story", flush=True)
        shutil.rmtree(job.davit.dir)

    def keep_logs(self, store, disk):
        for log in [*disk.path.glob("*log"), *disk.path.glob("*/log")]:
            if log.is_file():
                shutil.copy(log, self.directory / f"{store}.log")

    def play_store(self, store):
        with ExitStack() as stack:
            server_disk, own_disk = (Disk(self.directory / f"{store}-{name}", stack)
                                     for name in ("server", "runs"))
            stack.callback(self.keep_logs, store, server_disk)
            rig = RIGS[store](directory=server_disk.path)
            stack.callback(rig.kill)
            for number, (kind, keyed, seeds) in enumerate(rounds_of(store)):
                if self.stopping:
                    return
                for run in play(rig, JOBS[kind], keyed, seeds, own_disk.path, self.web,
                                self.upheaval(rig, number, server_disk, own_disk)):
                    self.record(run)
                print(f"{run.job.name}: seeds {seeds[0]} to {seeds[-1]} played", flush=True)
            assert "_davit_progress" not in rig.db.tables(), "progress is left in the database"

    def guarded(self, store):
        try:
            self.play_store(store)
        except Exception:
            self.tally[f"{store} itself"]["failed"] += 1
            traceback.print_exc()

    def stop(self, *_):
        """After the rounds that are under way."""
        self.stopping = True

    def print_tally(self):
        total = sum(self.tally.values(), Counter())
        print(f"\n{'':28}" + "".join(f"{heading:>12}" for heading in HEADINGS))
        for name, counts in [*sorted(self.tally.items()), ("all", total)]:
            print(f"{name:28}" + "".join(f"{counts[heading]:12}" for heading in HEADINGS))
        return total


def main():
    directory = Path(tempfile.mkdtemp(prefix="davit-campaign-"))
    directory.chmod(0o755)  # PostgreSQL may run as another user.
    with web_server(directory) as web:
        campaign = Campaign(directory, web)
        signal.signal(signal.SIGTERM, campaign.stop)
        signal.signal(signal.SIGINT, campaign.stop)
        players = [threading.Thread(target=campaign.guarded, args=(store,))
                   for store in RIGS if rounds_of(store)]
        for player in players:
            player.start()
        for player in players:
            player.join()
    total = campaign.print_tally()
    if not total["failed"]:
        shutil.rmtree(directory)
    idle = untried(campaign.tally, AT_ONCE)
    if idle:
        print(f"FAILED: no fault landed in {', '.join(idle)}")
    return bool(total["failed"] or campaign.stopping or idle)


sys.exit(main())
