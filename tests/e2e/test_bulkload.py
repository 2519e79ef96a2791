"""Bulkload with no cluster: schema files, the sort, the cuts between files, and resume."""

import json
import os
import re
import signal
from random import Random

import pytest
from cassandra.metadata import MD5Token, Murmur3Token

from harness import eventually
from harness import PROGRAM

BULK = ["--store.writeMode", "bulkload"]
SCHEMA = "CREATE TABLE shop.t (k int, c int, v text, PRIMARY KEY (k, c));"
SMALL = ["--executor.maxMemory", "16MiB"]


def setting(name, value):
    return [f"--store.bulkload.{name}", value]


def command(davit, schema=SCHEMA, directory="bulkload"):
    """With one write time and one thread, the same rows make the same bytes."""
    return ["load", "-t", "t", *BULK, *setting("schemaFile", davit.write("schema.cql", schema)),
            *setting("dir", directory), *setting("compression", "none"),
            "--schema.queryTimestamp", "2024-01-01T00:00:00Z", "--executor.threads", "1"]


def components(directory, name):
    return sorted(directory.glob(f"*/*/nb-*-big-{name}"), key=lambda p: int(p.name.split("-")[1]))


def data(directory):
    return b"".join(path.read_bytes() for path in components(directory, "Data.db"))


def read_vint(index, at):
    extra = 8 - (index[at] ^ 0xff).bit_length()
    value = int.from_bytes(index[at:at + extra + 1], "big")
    return value & ((1 << 7 * extra + 7) - 1), at + extra + 1


def partitions_by_file(directory):
    files = []
    for path in components(directory, "Index.db"):
        index, at, keys = path.read_bytes(), 0, []
        while at < len(index):
            end = at + 2 + int.from_bytes(index[at:at + 2], "big")
            keys.append(index[at + 2:end])
            at = sum(read_vint(index, read_vint(index, end)[1]))
        files.append(keys)
    return files


def records(count, seed=1):
    random = Random(seed)
    return [f"{random.randrange(3000)},{random.randrange(40)},{n:0100}\n" for n in range(count)]


def csv(lines):
    return "k,c,v\n" + "".join(lines)


def test_last_record_wins_across_runs_and_threads(davit):
    lines = records(100_000)
    last = {tuple(line.split(",")[:2]): line for line in lines}
    davit(*command(davit, directory="plain"), stdin=csv(sorted(last.values())))
    summary = davit.summary(*command(davit)[:-2], "--executor.threads", "4", *SMALL,
                            *setting("fileSize", "1MiB"), *setting("tempDir", "spill"),
                            stdin=csv(lines))
    assert summary["written"] == len(lines)
    assert data(davit.dir / "bulkload") == data(davit.dir / "plain") != b""
    assert os.listdir(davit.dir / "bulkload") == ["shop"] and not os.listdir(davit.dir / "spill")


def test_files_are_even_and_apart_for_skewed_keys(davit):
    keys = sorted(range(40_000), key=lambda k: Murmur3Token.hash_fn(k.to_bytes(4, "big")))
    # A twentieth of the ring has most of the rows.
    lines = [f"{k},{c},{'v' * 50}\n" for n, k in enumerate(keys)
             for c in range(40 if n < 2000 else 1)]
    Random(1).shuffle(lines)
    davit(*command(davit), *SMALL, *setting("fileSize", "2MiB"), stdin=csv(lines))
    files = partitions_by_file(davit.dir / "bulkload")
    assert [int.from_bytes(key, "big") for file in files for key in file] == keys
    sizes = [path.stat().st_size for path in components(davit.dir / "bulkload", "Data.db")]
    assert len(sizes) > 4 and max(sizes) < 1.4 * min(sizes)


def test_random_partitioner_orders_keys_by_md5(davit):
    davit(*command(davit), *setting("partitioner", "RandomPartitioner"), stdin=csv(records(999)))
    keys, = partitions_by_file(davit.dir / "bulkload")
    assert len(keys) > 500 and keys == sorted(keys, key=MD5Token.hash_fn)


def test_a_second_load_adds_files(davit):
    for k in 1, 2:
        davit(*command(davit), stdin=f"k,c,v\n{k},1,a\n")
    assert partitions_by_file(davit.dir / "bulkload") == [[b"\0\0\0\1"], [b"\0\0\0\2"]]


def test_shards_number_their_files_apart(davit):
    davit.write("in.csv", csv(records(50_000)))
    for shard in range(2):
        davit(*command(davit, directory=str(shard)), "-url", "in.csv", "--executor.shard",
              f"{shard}/2", *setting("fileSize", "1MiB"))
    first, second = ({path.name for path in components(davit.dir / name, "Data.db")}
                     for name in "01")
    assert len(first) > 1 and len(second) > 1 and not first & second


def test_rejects_and_the_error_limit(davit):
    schema = "CREATE TABLE shop.t (k text, c text, v int, PRIMARY KEY (k, c))"
    bad = ['"",a,1,1\n', f"{'k' * 65536},a,1,1\n", f"a,{'c' * 65536},1,1\n", "a,a,1,630720000\n"]
    good = [f"{n},a,1,0\n" for n in range(5)]
    davit.write("in.csv", "k,c,v,life\n" + "".join(a + b for a, b in zip(good, [*bad, ""])))
    options = ["-url", "in.csv", "-m", "*=*, life=ttl(*)"]
    stopped = davit.summary(*command(davit, schema), *options, "--log.maxErrors", "1", code=2)
    assert (stopped["read"], stopped["written"]) == (2, 0) and not data(davit.dir / "bulkload")
    summary = davit.summary(*command(davit, schema), *options, code=1)
    assert (summary["written"], summary["rejected"]) == (5, 4)
    assert davit.logged("load.bad").decode().replace("k,c,v,life\n", "") == "".join(bad)
    assert sorted(*partitions_by_file(davit.dir / "bulkload")) == [b"%d" % n for n in range(5)]


@pytest.mark.parametrize("options, counts", [
    (["--schema.filter", "k <> 2", "--connector.csv.mode", "DROPMALFORMED"], (1, 2, 0)),
    (["--connector.csv.mode", "PERMISSIVE"], (3, 0, 0)),
])
def test_skipped_and_nulled_records_are_not_rejects(davit, options, counts):
    summary = davit.summary(*command(davit, SCHEMA.replace("text", "int")), *options,
                            "--connector.csv.schema", '["k|int", "c|int", "v|int"]',
                            stdin=csv(["1,1,1\n", "2,1,1\n", "3,1,bad\n"]))
    assert (summary["written"], summary["skipped"], summary["rejected"]) == counts
    assert len(*partitions_by_file(davit.dir / "bulkload")) == counts[0]
    assert b"3,1,bad" in davit.logged("*.*")


def saved_rows(davit):
    return sum(json.loads(path.read_text()).get("bulkload", {}).get("rows", 0)
               for path in davit.dir.glob("logs/state/load-*.json"))


@pytest.mark.parametrize("ending", ["interrupted", "killed", "killed early", "tidied", "damaged"])
def test_resume(davit, ending):
    lines = records(60_000)
    lines[5], lines[50_000] = "early,1,a\n", "late,1,a\n"
    davit.write("in.csv", csv(lines))
    load = [*command(davit), "-url", "in.csv", *SMALL]
    rate = 6000 if ending == "killed" else 20_000
    with davit.start(*load, "--executor.maxPerSecond", rate) as run:
        eventually(lambda: saved_rows(davit) if ending == "killed"
                   else list(davit.dir.glob("bulkload/.sorting-*")))
        run.send_signal(signal.SIGKILL if "killed" in ending else signal.SIGTERM)
        assert run.wait() in (4, -9)
    assert not data(davit.dir / "bulkload")
    if ending == "tidied":
        next(davit.dir.glob("bulkload/.sorting-*")).unlink()
    if ending == "damaged":
        spill = next(davit.dir.glob("bulkload/.sorting-*"))
        spill.write_bytes(spill.read_bytes().replace(b"0" * 90, b"1" * 90, 1))
    result = davit(*load, "--json", code=1)
    summary = json.loads(result.stdout)
    assert (summary["read"], summary["written"], summary["rejected"]) == (60_000, 59_998, 2)
    assert ("Resuming" in result.err) == (ending in ("interrupted", "killed"))
    assert davit.logged("mapping.bad").count(b"early") == 1 + (ending in ("tidied", "damaged"))
    davit(*command(davit, directory="whole"), "-url", "in.csv", code=1)
    assert data(davit.dir / "bulkload") == data(davit.dir / "whole") != b""
    assert os.listdir(davit.dir / "bulkload") == ["shop"]


def test_finished_files_are_kept_and_later_input_follows_them(davit):
    obstacle = davit.write("bulkload/shop", "not a directory")
    davit.write("in/1.csv", csv(["1,1,a\n"]))
    assert davit.summary(*command(davit), "-url", "in", code=3)["written"] == 0
    obstacle.unlink()
    davit.write("in/2.csv", csv(["2,1,a\n"]))
    assert davit.summary(*command(davit), "-url", "in")["written"] == 2
    assert partitions_by_file(davit.dir / "bulkload") == [[b"\0\0\0\1"], [b"\0\0\0\2"]]


@pytest.mark.skipif(bool(re.search(b"__[at]san_init", PROGRAM.read_bytes())),
                    reason="a sanitizer takes memory of its own")
@pytest.mark.parametrize("partitions", [1, 10 ** 9])
def test_ten_times_the_budget_stays_within_it(davit, partitions):
    def peak(lines):
        with (davit.dir / "in.csv").open("w") as file:
            file.write("k,c,v\n")
            file.writelines(f"{n % partitions},{n * 7919 % 10 ** 7},{n:0200}\n"
                            for n in range(lines))
        davit("-f", "%M", "-o", "peak", PROGRAM, *command(davit)[:-2], "-url", "in.csv", *SMALL,
              program="time")
        return int((davit.dir / "peak").read_text()) / 1024

    assert peak(800_000) - peak(1) <= 16


@pytest.mark.parametrize("schema", [
    '\ufeffUSE Shop;\r\nCREATE TABLE IF NOT EXISTS "t" (K INT, c int, v VARCHAR, -- why\r\n'
    "PRIMARY KEY ((k), c),) WITH CLUSTERING ORDER BY (c ASC) AND comment = 'a; b and c';\r\n",
    "CREATE TABLE shop.other (k nonsense); CREATE TABLE shop.t (PRIMARY KEY (k, c), k int, c int, "
    "v text MASKED WITH system.mask_inner(1, 2), unused map<int, frozen<list<text>>>)",
])
def test_spellings_of_a_schema(davit, schema):
    rows = csv(records(50))
    davit(*command(davit, directory="plain"), stdin=rows)
    davit(*command(davit, schema), "-m", "k,c,v", stdin=rows)
    assert data(davit.dir / "bulkload") == data(davit.dir / "plain") != b""


@pytest.mark.parametrize("schema, options, words", [
    ("CREATE TABLE t (k int PRIMARY KEY)", [], "schema.keyspace"),
    ("CREATE TABLE shop.u (k int PRIMARY KEY)", [], "no CREATE TABLE for t"),
    ("CREATE TABLE shop.t (k int PRIMARY KEY,\nv address)", [], "line 2: expected a CQL type"),
    ("CREATE TABLE shop.t (k int, v text)", [], "PRIMARY KEY"),
    ("CREATE TABLE shop.t (k int, PRIMARY KEY (q))", [], "one of the table's columns"),
    ('CREATE TABLE "../up".t (k int PRIMARY KEY)', [], "only letters"),
    (SCHEMA + "ALTER TABLE shop.t WITH default_time_to_live = 5", [], "no ALTER"),
    (SCHEMA.replace("text", "counter"), [], "counters"),
    (SCHEMA.replace(";", " WITH COMPACT STORAGE"), [], "COMPACT STORAGE"),
    (SCHEMA, ["--schema.mode", "delete"], "schema.mode = upsert"),
    (SCHEMA, ["-m", "k=k, c=c, now()=v"], "function of the database"),
    (SCHEMA, setting("attach", "stream"), "no cluster is contacted"),
    (SCHEMA, ["--schema.truncate", "true"], "needs a cluster"),
    (SCHEMA, ["--log.results.enabled", "true"], "log.results"),
    (SCHEMA, ["-db", "sqlite:a.db"], "SQLite has no bulkload mode"),
])
def test_refusals(davit, schema, options, words):
    assert words in davit(*command(davit, schema), *options, stdin=csv(records(1)), code=3).err
    assert not (davit.dir / "bulkload").exists()


def test_a_schema_cut_anywhere_is_refused(davit):
    schema = ("CREATE TYPE shop.a (x int); CREATE TABLE shop.t (k int, c int, v text, "
              "w map<int, frozen<shop.a>>, z vector<int, 2>, PRIMARY KEY (k, c))")
    for end in range(0, len(schema), 5):
        assert "schema.cql" in davit(*command(davit, schema[:end]), stdin=csv([]), code=3).err
