"""Jobs recorded from DSBulk, run under its name. dsbulk/README.md has the format."""

import base64
import csv
import hashlib
import io
import json
import re
import subprocess
import zlib
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import pytest

from cassandra_server import ONE_WORKER, shared_node
from harness import PROGRAM

pytestmark = ONE_WORKER
RECORDED_HOST = "127.0.0.1"
LINES = (Path(__file__).parent / "dsbulk" / "cases.jsonl").read_text().splitlines()
TOOLS = {".gz": "gzip", ".bz2": "bzip2", ".xz": "xz", ".lzma": "xz", ".zstd": "zstd", ".lz4": "lz4"}
ANY_CODE = tuple(range(9))


def empty_keyspace(session, definitions):
    """Changing a schema is slow, so the cases that have the same one share a keyspace, which is
    never dropped. Returns its name and its tables."""
    name = "dsb_" + hashlib.sha1(repr(definitions).encode()).hexdigest()[:12]
    session.execute(f"CREATE KEYSPACE IF NOT EXISTS {name} WITH replication = "
                    "{'class': 'SimpleStrategy', 'replication_factor': 1}")
    session.set_keyspace(name)
    tables = []
    for definition in definitions:
        _, kind, what, rest = definition.split(" ", 3)
        session.execute(f"CREATE {kind} IF NOT EXISTS {what} {rest}")
        tables += [what] * (kind == "TABLE")
    for table in tables:
        session.execute(f"TRUNCATE {table}")
    return name, tables


def decompressed(path):
    if path.suffix in TOOLS:
        return subprocess.check_output([TOOLS[path.suffix], "-dc"], input=path.read_bytes())
    return zlib.decompress(path.read_bytes()) if path.suffix == ".deflate" else path.read_bytes()


def as_lines(data, order="header", mask=None):
    text = data.decode(errors="backslashreplace")
    lines = io.StringIO(re.sub(mask, "*", text) if mask else text, newline="\n").readlines()
    if order == "header":
        return lines[:1] + sorted(lines[1:])
    return lines if order == "kept" else sorted(lines)


class Job:
    def __init__(self, davit, line, host, keyspace):
        self.davit, self.keyspace = davit, keyspace
        given = [json.loads(line)[key] for key in ("args", "files")]
        self.host = [] if RECORDED_HOST in str(given) else ["-h", host]
        line = line.replace(RECORDED_HOST, host).replace("@DIR@", str(davit.dir))
        self.case = json.loads(line.replace("@KS@", keyspace))
        self.program = davit.dir / "dsbulk"
        self.program.symlink_to(PROGRAM)
        for name, content in self.case["files"].items():
            davit.write(name, base64.b64decode(content["base64"]) if isinstance(content, dict)
                        else content)

    def run(self, args):
        args = [word for arg in args
                for word in [arg] + self.host * (arg.lower() in ("load", "unload", "count"))]
        return self.davit(*args, program=self.program, code=ANY_CODE, env=self.case.get("env"),
                          stdin=self.case.get("stdin", ""))

    def output(self, data):
        return as_lines(data, self.case.get("order", "header"), self.case.get("mask"))

    def files(self):
        return {str(path.relative_to(self.davit.dir)): self.output(decompressed(path))
                for path in self.davit.dir.glob("out/**/*") if path.is_file()}

    def rejects(self):
        found = defaultdict(bytes)
        for path in self.davit.dir.rglob("*.bad"):
            found[path.name] += path.read_bytes()
        return {name: as_lines(data, "sorted") for name, data in found.items()}

    def relevant(self, results):
        return {key: value for key, value in results.items()
                if (value or key == "exit") and key not in self.case.get("ignore", ())}


@pytest.mark.parametrize("line", LINES, ids=[json.loads(line)["name"] for line in LINES])
def test_case(davit, line, request, tmp_path_factory):
    host, session = shared_node(request.config, tmp_path_factory)
    schema = json.loads(line)["schema"]
    definitions = [text for text in schema if text.startswith("CREATE")]
    keyspace, tables = empty_keyspace(session, definitions)
    for text in schema:
        if text not in definitions:
            session.execute(text)

    def rows(query):
        return sorted(text for text, in session.execute(query))

    job = Job(davit, line, host, keyspace)
    before = [job.run(args).returncode for args in job.case.get("before", ())]
    result = job.run(job.case["args"])
    got = {"before": before, "exit": result.returncode, "stdout": job.output(result.stdout),
           "tables": {table: rows(f"SELECT JSON * FROM {table}") for table in tables},
           "queries": [rows(query) for query in job.case.get("queries", ())],
           "files": job.files(), "bad": job.rejects()}
    wanted = job.case["dsbulk"] | job.case.get("davit", {})
    assert job.relevant(got) == job.relevant(wanted), result.err


@pytest.mark.parametrize("table, key, args", [
    ("user_videos", "userid,added_date,videoid", []),
    ("video_ratings", "videoid", ["-header", "false"]),
    ("videos", "videoid", ["-m", "user_id=userid, *=*"]),
])
def test_killrvideo(davit, shared_data, table, key, args, request, tmp_path_factory):
    """A job file from the wild, as it is."""
    host, session = shared_node(request.config, tmp_path_factory)
    folder = shared_data / "killrvideo"
    definition = re.search(rf"IF NOT EXISTS ({table} .*?);", (folder / "schema.cql").read_text(),
                           re.S)[1]
    keyspace, _ = empty_keyspace(session, ["CREATE TABLE " + definition])
    path = folder / f"{table}.csv"
    davit("load", "-f", folder / "dsbulk.conf", "-h", host, "-k", keyspace, "-t", table,
          "-url", path, *args)
    with path.open(newline="") as file:
        records = list(csv.reader(file))["-header" not in args:]
    wanted = {tuple(record[:key.count(",") + 1]) for record in records}
    assert {tuple(f"{value}+0000" if isinstance(value, datetime) else str(value) for value in row)
            for row in session.execute(f"SELECT {key} FROM {table}")} == wanted


def test_a_checkpoint_adds_to_no_counter_twice(davit, request, tmp_path_factory):
    """The error limit stops each connection at another record."""
    host, session = shared_node(request.config, tmp_path_factory)
    keyspace, _ = empty_keyspace(session, ["CREATE TABLE c (id int PRIMARY KEY, n counter)"])
    load = ["load", "-profile", "dsbulk", "-h", host, "-k", keyspace, "-t", "c", "-url", "in.csv",
            "--executor.threads", 4]
    rows = "id,n\n" + "".join(f"{i},{1 if i % 100 else 'x'}\n" for i in range(1000))
    davit.write("in.csv", rows)
    shown = davit(*load, "-maxErrors", 3, code=2).err
    davit.write("in.csv", rows.replace("x", "1"))
    davit(*load, shown.splitlines()[-1])
    assert sorted(map(tuple, session.execute("SELECT * FROM c"))) == [(i, 1) for i in range(1000)]
