"""Loading and unloading MongoDB, against its own tools."""

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from pymongo import MongoClient

from bench import Bench, Contender, expect
from ceiling import Watched
from datasets import Totals

SERVER = Path(__file__).resolve().parents[1] / "servers/mongodb.sh"
TOOLS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "davit-tests/mongodb/bin"
LOAD, UNLOAD, UPSERT = WORKS = [f"MongoDB: {work}" for work in (
    "load JSON Lines", "unload JSON Lines", "upsert of a tenth as many keys that exist")]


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


def compare(bench: Bench, url: str, mongod: Watched) -> None:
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
    if not mongod.compare(LOAD, load, Contender("mongoimport, two workers", importing,
                                                check_collection, drop), 3.5):
        subprocess.run([*importing, "--drop"], check=True)
    bench.compare(UNLOAD, bench.davit("unload", *target, "-c", "json", check=check_output),
                  Contender("mongoexport", tool("mongoexport", url), check_output), 10)


def compare_upserts(bench: Bench, url: str, mongod: Watched) -> None:
    """Every document changes. mongoimport replaces it, and ignores workers in this mode."""
    rows = bench.data.rows // 10

    def with_ids(name: str, **changes: str) -> Path:
        def write(path: Path, _: object) -> None:
            with bench.data.events_jsonl().open(encoding="utf-8") as events:
                path.write_text("".join(json.dumps({"_id": event["seq"]} | event | changes) + "\n"
                                        for event in map(json.loads, islice(events, rows))))

        return bench.data.file(name, write)

    def check(_: Path) -> None:
        with MongoClient(url) as client:
            events = client.get_database().events
            expect([events.count_documents(which) for which in ({}, {"kind": "new"})], [rows] * 2)

    old, new = with_ids("old-events.jsonl"), with_ids("new-events.jsonl", kind="new")
    davit = bench.davit(
        "load", "-db", url, "-t", "events", "-url", new, "--schema.mode", "upsert", check=check,
        prepare=lambda _: subprocess.run(tool("mongoimport", url, "--drop", old), check=True))
    mongod.compare(UPSERT, davit, Contender(
        "mongoimport --mode upsert", tool("mongoimport", url, "--mode", "upsert", new), check,
        davit.prepare), None)


def run(bench: Bench) -> None:
    if not bench.wants(*WORKS):
        return
    with server(bench.data.directory) as url:
        with MongoClient(url) as client:
            mongod = Watched(bench, client.admin.command("serverStatus")["pid"])
        if bench.wants(LOAD, UNLOAD):
            compare(bench, url, mongod)
        if bench.wants(UPSERT):
            compare_upserts(bench, url, mongod)
