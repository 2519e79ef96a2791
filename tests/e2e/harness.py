"""Runs davit as a user would, and reads SQLite back without it."""

import json
import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("DAVIT", ROOT / "davit")).resolve()
TIMEOUT_S = 180
# A sanitizer's finding must not look like one of davit's own exit codes.
ENVIRONMENT = {
    "ASAN_OPTIONS": "exitcode=99",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1:exitcode=99",
    "TSAN_OPTIONS": f"halt_on_error=1:exitcode=99:suppressions='{ROOT}/tests/e2e/threads.supp'",
    "G_SLICE": "always-malloc",
}
needs_arrow = pytest.mark.skipif(
    not PROGRAM.with_name("davit-arrow").exists() and not shutil.which("micromamba"),
    reason="davit has no Arrow")


class Process(subprocess.Popen):
    """Does not outlive its `with` block, so a failing test cannot hang on it."""

    def __exit__(self, *exception):
        self.kill()
        return super().__exit__(*exception)


class Davit:
    def __init__(self, directory):
        self.dir = directory

    def start(self, *args, env=None, program=PROGRAM, **options):
        pipes = {name: subprocess.PIPE for name in ("stdin", "stdout", "stderr")}
        return Process([program, *map(str, args)], cwd=self.dir,
                       env=os.environ | ENVIRONMENT | (env or {}), **pipes | options)

    def __call__(self, *args, code=0, stdin=b"", **options):
        """Checks the exit code, or one of several. The result has stdout as bytes, err as text."""
        with self.start(*args, **options) as process:
            stdout, stderr = process.communicate(as_bytes(stdin), timeout=TIMEOUT_S)
        result = subprocess.CompletedProcess(args, process.returncode, stdout, stderr)
        result.err = stderr.decode(errors="replace")
        assert result.returncode in (code if isinstance(code, tuple) else (code,)), result.err
        return result

    def summary(self, *args, **options):
        """Runs with --json, and checks that every record is accounted for."""
        summary = json.loads(self(*args, "--json", **options).stdout)
        settled = sum(summary[key] for key in ("written", "rejected", "skipped", "in_doubt"))
        assert summary["read"] == settled, summary
        return summary

    def write(self, name, content):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))
        return path

    def script(self, statements, database="davit.db"):
        with closing(sqlite3.connect(self.dir / database)) as connection:
            connection.executescript(statements)

    def rows(self, query, database="davit.db"):
        with closing(sqlite3.connect(self.dir / database)) as connection:
            return connection.execute(query).fetchall()

    def has_finished(self):
        """Of loads. True also of a run that was killed with nothing left to do but exit."""
        states = self.dir.glob("logs/state/load-*.json")
        return {json.loads(path.read_text())["phase"] for path in states} == {"finished"}

    def logged(self, name):
        """The contents of this log file in every run so far, oldest first."""
        return b"".join(path.read_bytes() for path in sorted(self.dir.glob(f"logs/*/{name}")))


def eventually(condition, seconds=120):
    """Waits until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content
