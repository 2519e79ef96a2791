"""Checks that every include below the given directory points down the list of layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

LAYERS = [{"main.c"}, {"cli"}, {"job"}, {"executor"}, {"report"}, {"mapping"},
          {"connector", "store"}, {"codec"}, {"io"}, {"config"}, {"core"}, {"build_config.h"}]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}
# Layers whose folders stay apart, and the folders that the others may use.
SHARED_FOLDERS: dict[str, set[str]] = {"connector": {"document"}, "store": {"sql"}}
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


def fault(source: tuple[str, ...], target: tuple[str, ...]) -> str | None:
    if source[0] not in DEPTH:
        return f"{source[0]} is not in the list of layers"
    if target[0] not in DEPTH:
        return "expected a path from src, such as core/cell.h"
    if source[0] != target[0]:
        points_down = DEPTH[target[0]] > DEPTH[source[0]]
        return None if points_down else f"{source[0]} may not use {target[0]}"
    shared = SHARED_FOLDERS.get(source[0])
    if shared is not None and len(target) > 2 and target[1] not in shared | {source[1]}:
        return f"one {source[0]} may not use another"
    return None


def faults(root: Path) -> Iterator[str]:
    for path in sorted(root.rglob("*")):
        if path.suffix not in (".c", ".h", ".cc", ".cpp"):
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            match = INCLUDE.match(line)
            if match and (reason := fault(path.relative_to(root).parts, Path(match[1]).parts)):
                yield f"{path}:{number}: {match[1]}: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
