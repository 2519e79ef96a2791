"""The kinds of job. Each prepares its run, gives the command, and checks what it left."""

import bz2
import csv
import gzip
import json
import lzma
import random
import subprocess
from collections import Counter

from campaign.cutter import Cutter
from harness import TIMEOUT_S, Davit
from sources import tar, zip_of
from stores.sqlite import SQLite

COLUMNS = {"id": "int", "name": "text"}
HEADER = "id,name\n"
SECONDS = 0.6  # That the throttle makes a whole run last. It commits ten times a second.


def text_of(rows):
    return (HEADER + "".join(f"{id},{name}\n" for id, name in rows)).encode()


def await_end(process, what):
    """By the second, so that a campaign that is suspended does not take that for a hang."""
    for _ in range(TIMEOUT_S):
        try:
            return process.communicate(timeout=1)
        except subprocess.TimeoutExpired as waiting:
            said = (waiting.stderr or b"").decode(errors="replace")
    raise AssertionError(f"it hung: {what}\n{said}")


def assert_same(found, wanted, what):
    found, wanted = Counter(found), Counter(wanted)
    missing, extra = wanted - found, found - wanted
    assert not missing and not extra, (
        f"{what}: {missing.total()} missing, as {list(missing)[:3]}; "
        f"{extra.total()} extra, as {list(extra)[:3]}")


def assert_exported(path, wanted):
    """Also that nothing else is left there."""
    files = [path]
    if path.is_dir():
        manifest = json.loads((path / "_manifest").read_text())
        files = [path / file["path"] for file in manifest["files"]]
        assert_same(path.iterdir(), [*files, path / "_manifest"], "the directory")
    assert not list(path.parent.glob(".*unfinished*"))
    rows = []
    for file in files:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt") as text:
            rows += [(int(row["id"]), row["name"]) for row in csv.DictReader(text)]
    assert_same(rows, wanted, path.name)


class Load:
    spoiled = True  # Whether the input has bad records and repeated keys.
    seconds = SECONDS

    def __init__(self, rig, keyed, seed, slot, directory, web):
        self.rig, self.keyed, self.web = rig, keyed, web
        self.name = f"{type(rig).__name__}/{type(self).__name__}/{'key' if keyed else 'nokey'}"
        self.name, self.seed = self.name.lower(), seed
        self.chance = random.Random(f"{self.name} {seed}")
        self.davit = Davit(directory / f"{self.name.replace('/', '-')}-{seed}")
        self.davit.dir.mkdir()
        self.cutters = [Cutter(*rig.address)] if rig.address else []
        self.url = rig.url(self.cutters[0].port if self.cutters else None)
        self.table = f"{'keyed' if keyed else 'plain'}_{slot}"
        if self.table in rig.made:
            rig.empty(self.table)
        else:
            rig.db.create(self.table, COLUMNS, key=["id"] if keyed else [])
            rig.made.add(self.table)
        self.mode = self.chance.choice(rig.modes) if keyed else "insert"
        self.invent_rows()
        self.args = [*self.prepare(), "--json", "-maxErrors", -1,
                     "--executor.maxPerSecond", int(len(self.rows) / SECONDS),
                     "--executor.threads", self.chance.randint(1, 3)]

    def invent_rows(self):
        """Lanes take turns at rows with no key, so those must be many."""
        chance = self.chance
        count = chance.randint(200, 600) if self.keyed else chance.randint(500, 2500)
        self.rows = [(id, f"row {chance.getrandbits(32):x}")
                     for id in chance.sample(range(10 * count), count)]
        for _ in range(chance.choice([0, 5, 20]) * self.spoiled):
            id, name = chance.choice(self.rows)
            self.rows.insert(chance.randrange(20, count), chance.choice(
                [(f"x{id}", name), (id, name), (id, f"row again {chance.random()}")]))
        kept, self.rejects, self.skipped = {}, [], 0
        for number, row in enumerate(self.rows):
            key = row[0] if self.keyed else number
            if isinstance(row[0], str) or (key in kept and self.mode == "insert"):
                self.rejects.append(row)
            elif key in kept and self.mode == "ignore":
                self.skipped += 1
            else:
                kept[key] = row
        self.wanted = list(kept.values())

    def table_args(self):
        """Those of the adapter, less its own way to the server."""
        return self.rig.db.options(self.table)[len(self.rig.db.args):]

    def in_parts(self):
        count = self.chance.randint(1, 4)
        size = len(self.rows) // count + 1
        return {f"{i}.csv": text_of(self.rows[i * size:(i + 1) * size]) for i in range(count)}

    def write_input(self):
        """Returns its URL."""
        for name, content in self.in_parts().items():
            self.davit.write(f"in/{name}", content)
        return "in"

    def prepare(self):
        keeps = self.chance.choice([[], [], ["--job.state", "store"]])
        return ["load", "-url", self.write_input(), "-db", self.url, *self.table_args(),
                "--store.maxConnections", "4",
                "--schema.mode", self.mode, *keeps]

    def check_table(self):
        assert_same(self.rig.db.select(self.table, COLUMNS), self.wanted, "the table")

    def check_counts(self, summary, times=1):
        read, rejected = times * len(self.rows), len(self.rejects)
        wanted = {"read": read, "written": read - rejected - self.skipped, "rejected": rejected,
                  "skipped": self.skipped, "in_doubt": 0}
        found = {name: summary[name] for name in wanted}
        assert found == wanted, f"the summary has {found}, not {wanted}"

    def check(self, summary):
        self.check_table()
        lines = self.davit.logged("*.bad").decode().splitlines()
        assert_same([line for line in lines if line != HEADER.strip()],
                    [f"{id},{name}" for id, name in self.rejects], "the rejects")
        self.check_counts(summary)

    def close(self):
        for cutter in self.cutters:
            cutter.close()


class Compressed(Load):
    def write_input(self):
        suffix, module = self.chance.choice([("gz", gzip), ("bz2", bz2), ("xz", lzma)])
        text = text_of(self.rows)
        seam = self.chance.randrange(len(text))
        packed = module.compress(text[:seam]) + module.compress(text[seam:])
        return self.davit.write(f"in.csv.{suffix}", packed).name


class Archived(Load):
    def write_input(self):
        name, pack = self.chance.choice([("in.zip", zip_of), ("in.tar", tar),
                                         ("in.tar.gz", lambda parts: gzip.compress(tar(parts)))])
        return self.davit.write(name, pack(self.in_parts())).name


class Remote(Load):
    def write_input(self):
        suffix, pack = self.chance.choice([("csv", bytes), ("csv.gz", gzip.compress)])
        name = f"{self.davit.dir.name}.{suffix}"
        (self.web.files / name).write_bytes(pack(text_of(self.rows)))
        self.cutters.append(Cutter("127.0.0.1", self.web.port))
        ranges = self.chance.choice(["", "whole/"])
        return f"http://127.0.0.1:{self.cutters[-1].port}/{ranges}{name}"


class Unload(Load):
    spoiled = False

    def fill_table(self, db):
        self.davit.write("in.csv", text_of(self.rows))
        with self.davit.start("load", "-url", "in.csv", *db.options(self.table),
                              "-logDir", "filling") as process:
            _, said = await_end(process, "filling the table")
        assert process.returncode == 0, said

    def prepare(self):
        self.fill_table(self.rig.db)
        self.output, *options = self.chance.choice([
            ["out.csv"], ["out.csv.gz"], ["out"], ["out", "-maxRecords", 70],
            ["out", "-maxRecords", 150, "-maxConcurrentFiles", 3],
            ["out", "-maxRecords", 100, "--connector.compression", "gzip"]])
        return ["unload", "-db", self.url, "-t", self.table, "-m", "id,name",
                "-url", self.output, *options]

    def check(self, summary):
        self.check_table()
        assert_exported(self.davit.dir / self.output, self.wanted)
        self.check_counts(summary)


class Copy(Unload):
    """From or to a SQLite file of the run's own."""

    def prepare(self):
        self.other = SQLite(self.davit.dir / "other.db")
        self.other.create(self.table, COLUMNS, key=["id"] if self.keyed else [])
        ends = [self.url, "sqlite:other.db"]
        if self.chance.random() < 0.5:
            self.fill_table(self.rig.db)
        else:
            ends.reverse()
            self.fill_table(self.other)
        return ["copy", "-db", ends[0], "--target.store.url", ends[1], "-t", self.table,
                "--schema.onNewField", "ignore"]

    def check(self, summary):
        self.check_table()
        assert_same(self.other.select(self.table, COLUMNS), self.wanted, "the other table")
        self.check_counts(summary)


class Steps(Load):
    spoiled = False
    seconds = 3 * SECONDS

    def prepare(self):
        self.rig.db.insert(self.table, COLUMNS, [(-1, "stale")])
        self.davit.write("in.csv", text_of(self.rows))
        unload = {"command": "unload", "schema": {"mapping": "id,name"}}
        self.davit.write("job.conf", json.dumps({"davit": {"job": {"steps": [
            {"name": "clear", "sql": [self.rig.emptying(self.table)] * 2},
            {"name": "rows", "command": "load", "connector": {"url": "in.csv"}},
            {"name": "parts", **unload, "connector": {"url": "out", "maxRecords": 150}},
            {"name": "whole", **unload, "connector": {"url": "out.csv"}}]}}}))
        return ["run", "job.conf", "-db", self.url, *self.table_args()]

    def check(self, summary):
        self.check_table()
        for output in "out", "out.csv":
            assert_exported(self.davit.dir / output, self.wanted)
        self.check_counts(summary, times=3)


JOBS = {job.__name__.lower(): job
        for job in (Load, Unload, Copy, Steps, Compressed, Archived, Remote)}
