"""What a benchmark module uses.

Each NAME_bench.py beside this file has `def run(bench: Bench) -> None`, which calls
`bench.compare` for each of its rows. It asks `bench.wants` before making data or starting a server.
"""

import json
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Literal, NamedTuple

from datasets import Data

HEADINGS = ("Work", "Peer", "davit s", "CPU s", "MiB", "Peer s", "CPU s", "MiB", "Ratio", "Target",
            "Met")


class WrongResult(Exception):
    pass


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongResult(f"expected {wanted}, found {found}")


@dataclass(frozen=True)
class Contender:
    """A command, run each time in a new empty directory. Neither hook is timed."""

    name: str
    command: Sequence[str | Path]
    # Takes the directory, where the file `stdout` holds the output. Raises WrongResult.
    check: Callable[[Path], object]
    prepare: Callable[[Path], object] = lambda directory: None
    keeps_output: bool = True
    codes: Sequence[int] = (0,)


class Measure(NamedTuple):
    wall: float
    cpu: float
    mib: float

    def cells(self) -> list[str]:
        return [f"{self.wall:.2f}", f"{self.cpu:.2f}", f"{self.mib:.0f}"]


def summary(directory: Path) -> dict[str, object]:
    """What davit printed for --json."""
    return dict(json.loads((directory / "stdout").read_text()))


def print_row(cells: Sequence[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


@dataclass
class Bench:
    program: Path
    data: Data
    only: str = ""
    runs: int = 3
    failures: list[str] = field(default_factory=list)

    def wants(self, *works: str) -> bool:
        """Whether ONLY, a regular expression, selects any of these rows."""
        return any(re.search(self.only, work, re.IGNORECASE) for work in works)

    def davit(self, *arguments: str | Path, check: Callable[[Path], object],
              prepare: Callable[[Path], object] = lambda directory: None) -> Contender:
        return Contender("davit", [self.program, *arguments], check, prepare)

    def measure(self, contender: Contender) -> Measure:
        with tempfile.TemporaryDirectory(dir=self.data.directory) as name:
            directory = Path(name)
            contender.prepare(directory)
            # GNU time is small, whereas a child of this process would start from its peak memory.
            timed = ["time", "--quiet", "--format=%U %S %M", "--output=usage", *contender.command]
            with (directory / "stdout").open("wb") as stdout:
                start = time.perf_counter()
                result = subprocess.run(
                    timed, cwd=directory, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE,
                    stdout=stdout if contender.keeps_output else subprocess.DEVNULL)
                wall = time.perf_counter() - start
            try:
                if result.returncode not in contender.codes:
                    last_words = result.stderr.decode(errors="replace")[-1000:]
                    raise WrongResult(f"exit {result.returncode}: {last_words}")
                contender.check(directory)
            except WrongResult as error:
                raise WrongResult(f"{contender.name}: {error}") from None
            user, system, kib = map(float, (directory / "usage").read_text().split())
            return Measure(wall, user + system, kib / 1024)

    def compare(self, work: str, davit: Contender, peer: Contender, target: float | None,
                runs: int | None = None) -> list[Measure]:
        """Runs the two in turn, and prints their row.

        Returns davit's medians and then the peer's; fewer where one is missing or wrong.
        """
        if not self.wants(work):
            return []
        contenders = [davit, peer] if shutil.which(peer.command[0]) else [davit]
        try:
            rounds = [list(map(self.measure, contenders)) for _ in range(runs or self.runs)]
        except WrongResult as error:
            self.failures.append(f"{work}: {error}")
            print_row([work, peer.name, *[""] * (len(HEADINGS) - 3), "wrong result"])
            return []
        medians = [Measure(*(median(values) for values in zip(*measures)))
                   for measures in zip(*rounds)]
        self.report(work, peer.name, medians, target)
        return medians

    def report(self, work: str, peer: str, measures: Sequence[Measure], target: float | None,
               by: Literal["wall", "cpu"] = "wall") -> None:
        """Prints a row for what `compare` returned, such as one more that compares CPU time."""
        if not measures:
            return
        goal = f"{target:g}x" if target else ""
        if len(measures) == 1:
            print_row([work, f"{peer} (not installed)", *measures[0].cells(), *[""] * 4, goal, ""])
            return
        ours, theirs = measures
        ratio = getattr(theirs, by) / max(getattr(ours, by), 0.001)
        met = "" if not target else "yes" if ratio >= target else "no"
        print_row([work, peer, *ours.cells(), *theirs.cells(), f"{ratio:.2f}x", goal, met])
