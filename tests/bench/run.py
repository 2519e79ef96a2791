"""Times davit against its peers on the same data, and prints a Markdown table.

From the environment, or as in `make bench ONLY=sqlite ROWS=500000`:
  ROWS       rows of events; the other shapes scale with it (2000000)
  SEED       of the data (42)
  RUNS       of each command, whose medians are shown (3)
  ONLY       a regular expression that selects rows of the table
  BENCH_DIR  where data is kept and databases are written (davit-bench in the user's cache)
  DAVIT      the program (./davit)

It fails if a result is wrong. A missed target shows only in the table.
"""

import importlib
import os
import sys
from pathlib import Path

from bench import HEADINGS, Bench, print_row
from datasets import Data


def configured() -> Bench:
    setting = os.environ.get
    cache = Path(setting("XDG_CACHE_HOME", Path.home() / ".cache"))
    directory = Path(setting("BENCH_DIR", cache / "davit-bench")).resolve()
    directory.mkdir(parents=True, exist_ok=True)
    data = Data(directory, int(setting("ROWS", 2_000_000)), int(setting("SEED", 42)))
    bench = Bench(Path(setting("DAVIT", "davit")).resolve(), data, setting("ONLY", ""),
                  int(setting("RUNS", 3)))

    print(f"{data.rows:,} rows, seed {data.seed}, {len(os.sched_getaffinity(0))} cores, "
          f"data in {directory}\n")
    return bench


def main() -> str | None:
    bench = configured()
    print_row(HEADINGS)
    print_row(["---"] * len(HEADINGS))
    for path in sorted(Path(__file__).parent.glob("*_bench.py")):
        importlib.import_module(path.stem).run(bench)
    return "\n".join(bench.failures) or None


if __name__ == "__main__":
    sys.exit(main())
