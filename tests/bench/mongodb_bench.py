"""Loading and unloading MongoDB, against its own tools."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bench import Bench, Contender, expect
from datasets import Totals

SERVER = Path(__file__).resolve().parents[1] / "servers/mongodb.sh"
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "davit-tests/mongodb/bin"
LOAD, UNLOAD = "MongoDB: load JSON Lines", "MongoDB: unload JSON Lines"


def tool(name: str, url: str, *arguments: str | Path) -> list[str | Path]:
    program: str | Path = TOOLS / name if (TOOLS / name).exists() else name
    return [program, "--quiet", "--uri", url, "--collection", "events", *arguments]


@contextmanager
def server(parent: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(dir=parent) as directory, subprocess.Popen(
            [SERVER, directory, str(port)], stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"mongodb://127.0.0.1:{port}/bench"
        finally:
            process.kill()


def totals_of(path: Path) -> Totals:
    rows = seq = cents = characters = 0
    with path.open(encoding="utf-8") as file:
        for event in map(json.loads, file):
            rows += 1
            seq += event["seq"]
            cents += round(event["amount"] * 100)
            characters += len(event["note"] or "")
    return Totals(rows, seq, cents, characters)


def compare(bench: Bench, url: str) -> None:
    path = bench.data.events_jsonl()
    target = ("-db", url, "-t", "events")

    def drop(directory: Path) -> None:
        subprocess.run(tool("mongoimport", url, "--drop"), stdin=subprocess.DEVNULL, check=True)

    def check_output(directory: Path) -> None:
        expect(totals_of(directory / "stdout"), bench.data.event_totals)

    def check_collection(directory: Path) -> None:
        subprocess.run(tool("mongoexport", url, "--out", directory / "stdout"), check=True)
        check_output(directory)

    load = bench.davit("load", *target, "-url", path, check=check_collection, prepare=drop)
    importing = tool("mongoimport", url, "--numInsertionWorkers", "2", path)
    if not bench.compare(LOAD, load, Contender("mongoimport, two workers", importing,
                                               check_collection, drop), 3.5):
        subprocess.run([*importing, "--drop"], check=True)
    bench.compare(UNLOAD, bench.davit("unload", *target, "-c", "json", check=check_output),
                  Contender("mongoexport", tool("mongoexport", url), check_output), 10)


def run(bench: Bench) -> None:
    if bench.wants(LOAD, UNLOAD):
        with server(bench.data.directory) as url:
            compare(bench, url)
