"""What a server on the same cores takes of a run."""

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

from bench import Bench, Contender, Measure, print_row


@dataclass
class Watched:
    """A server that is one process."""

    bench: Bench
    pid: int
    used: dict[str, list[float]] = field(default_factory=dict)

    def cpu(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def settle(self) -> None:
        """Waits out what earlier work left it to do: flushing, compacting, compiling."""
        for _ in range(300):
            before = self.cpu()
            time.sleep(0.2)
            if self.cpu() - before < 0.025:
                return

    def watch(self, contender: Contender) -> Contender:
        """The same on an idle server, whose CPU time is noted in `used`."""
        used = self.used[contender.name] = []

        def prepare(directory: Path) -> None:
            contender.prepare(directory)
            self.settle()
            used.append(self.cpu())

        def check(directory: Path) -> None:
            used[-1] = self.cpu() - used[-1]
            contender.check(directory)

        return replace(contender, prepare=prepare, check=check)

    def compare(self, work: str, davit: Contender, peer: Contender, target: float | None,
                ceiling: bool = True, threads: int | None = None) -> Sequence[Measure]:
        """Adds a row whose CPU seconds are the server's. Its time for davit is those spread over
        every core, or over the `threads` that the server can use, which is what a client that did
        no work would take."""
        measures = self.bench.compare(work, self.watch(davit), self.watch(peer), target)
        if not measures or not ceiling:
            return measures
        ours = median(self.used[davit.name])
        least = max(ours / (threads or len(os.sched_getaffinity(0))), 0.001)
        theirs = [""] * 4
        if len(measures) == 2:
            wall, cpu = measures[1].wall, median(self.used[peer.name])
            theirs = [f"{wall:.2f}", f"{cpu:.2f}", "", f"{wall / least:.2f}x"]
        print_row([f"{work}: the server's CPU, and the ceiling", peer.name, f"{least:.2f}",
                   f"{ours:.2f}", "", *theirs, "", ""])
        return measures
