"""Unloading and counting a SQLite table."""

import csv
import io
import json
import lzma
import os
import random
import resource
import signal
import stat
import subprocess
import time
import zlib
from urllib.parse import unquote

import pytest

from sources import through

MANY = 30000
QUERY = ["-db", "sqlite:davit.db", "-query"]


def fill(davit, count, table="t (id INTEGER PRIMARY KEY, v TEXT)", after=""):
    """Returns the rows as a CSV reader gives them."""
    davit.script(f"""CREATE TABLE {table};
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})
        INSERT INTO t SELECT i, 'row ' || i || ', ' || hex(i * 2654435761) FROM n
            WHERE i <= {count};
        {after}""")
    return [[str(id), v] for id, v in davit.rows("SELECT * FROM t")]


def parse(data, header=("id", "v")):
    first, *rows = csv.reader(io.StringIO(data.decode(), newline=""))
    assert first == list(header)
    return rows


def manifest(davit):
    return json.loads((davit.dir / "out/_manifest").read_text())


def tree(davit):
    out = davit.dir / "out"
    return {str(path.relative_to(out)): path.read_bytes()
            for path in sorted(out.rglob("*")) if path.is_file()}


def exported(davit):
    """The rows of out/, which must hold just what its manifest says."""
    files, listed, rows = tree(davit), manifest(davit), []
    assert set(files) == {"_manifest"} | {entry["path"] for entry in listed["files"]}
    assert not (davit.dir / "out/_unfinished").exists()
    for entry in listed["files"]:
        part = parse(files[entry["path"]])
        assert (entry["rows"], entry["bytes"]) == (len(part), len(files[entry["path"]]))
        rows += part
    assert listed["rows"] == len(rows)
    return rows


def unload(davit, *args, **options):
    return davit.summary("unload", "-t", "t", "-url", "out", *args, **options)


def signal_when(davit, ready, number, *args):
    """Starts a slow unload, and returns its summary if it lives to print one."""
    with davit.start("unload", "-t", "t", "--json", "--executor.maxPerSecond", 5000, *args) as run:
        while not ready():
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.002)
        run.send_signal(number)
        stdout, _ = run.communicate()
    assert run.returncode == (-signal.SIGKILL if number == signal.SIGKILL else 4)
    return json.loads(stdout) if stdout else None


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_rows_come_in_table_order(davit, threads):
    rows = fill(davit, MANY)
    assert parse(davit("unload", "-t", "t", "--executor.threads", threads).stdout) == rows


def test_count(davit):
    fill(davit, 1234)
    assert davit("count", "-t", "t").stdout == b"1234\n"
    assert davit("count", *QUERY, "SELECT * FROM t WHERE id > 1200").stdout == b"34\n"
    assert "nothing" in davit("count", "-t", "nothing", code=3).err


@pytest.mark.parametrize("url", ["out", "t.csv", "t.tsv", "t.jsonl", "t.json.gz"])
def test_round_trip_keeps_null_and_empty_apart(davit, url):
    davit.script("""CREATE TABLE t (a TEXT, b REAL, c BLOB);
        CREATE TABLE u (a TEXT, b REAL, c BLOB);
        INSERT INTO t VALUES ('', 0.1, x'00ff'), (NULL, -1e300, NULL), (' "q", ', NULL, x'01'),
            ('two' || char(13, 10) || 'lines\\', 3, NULL), ('é東😀', 5e-324, NULL)""")
    assert davit.summary("unload", "-t", "t", "-url", url)["written"] == 5
    davit("load", "-t", "u", "-url", url)
    assert davit.rows("SELECT * FROM u") == davit.rows("SELECT * FROM t")


def test_manifest_has_the_checksum_that_xxhsum_gives(davit):
    fill(davit, MANY)
    unload(davit, "--connector.compression", "gzip", "-maxRecords", 20000)
    sums = "".join(f"{file['xxh128']}  {file['path']}\n" for file in manifest(davit)["files"])
    assert "output-000002.csv.gz" in sums
    subprocess.run(["xxhsum", "-c"], input=sums.encode(), cwd=davit.dir / "out", check=True)


def one_member(make):
    def read(data):
        reader = make()
        text = reader.decompress(data)
        assert reader.eof and not reader.unused_data
        return text
    return read


DECOMPRESSORS = {
    "gz": one_member(lambda: zlib.decompressobj(31)),
    "deflate": one_member(zlib.decompressobj),
    "bz2": through("bzip2", "-d"),
    "xz": through("xz", "-d", "--single-stream"),
    "lzma": through("xz", "-d", "--format=lzma"),
    "zstd": through("zstd", "-d"),
    "lz4": through("lz4", "-d"),
}


@pytest.mark.parametrize("suffix", DECOMPRESSORS)
def test_compression_is_read_by_its_own_tool(davit, suffix):
    rows = fill(davit, MANY, after="UPDATE t SET v = printf('%.*c', 99999, 'a') WHERE id < 20")
    davit("unload", "-t", "t", "-url", f"t.csv.{suffix}")
    assert parse(DECOMPRESSORS[suffix]((davit.dir / f"t.csv.{suffix}").read_bytes())) == rows
    davit("unload", *QUERY, "SELECT * FROM t WHERE 0", "-url", f"none.jsonl.{suffix}")
    assert DECOMPRESSORS[suffix]((davit.dir / f"none.jsonl.{suffix}").read_bytes()) == b""


def test_snappy_loads_again(davit):
    fill(davit, MANY, after="CREATE TABLE u (id INTEGER, v TEXT)")
    unload(davit, "--connector.compression", "snappy")
    assert tree(davit)["output-000001.csv.snappy"].startswith(b"\xff\x06\0\0sNaPpY")
    davit("load", "-t", "u", "-url", "out")
    assert davit.rows("SELECT * FROM u") == davit.rows("SELECT * FROM t")


@pytest.mark.parametrize("args, sizes", [
    (["-maxRecords", 2], {"output-000001.csv": 2, "output-000002.csv": 2, "output-000003.csv": 1}),
    (["-maxRecords", 5], {"output-000001.csv": 5}),
    (["-maxRecords", 4, "--connector.headerCountsAsRecord", "true",
      "--connector.csv.fileNameFormat", "p%%-%03d.txt"], {"p%-001.txt": 3, "p%-002.txt": 2}),
    (["--connector.maxFileSize", 1, "--connector.fileNameFormat", "%x"],
     dict.fromkeys("12345", 1)),
    (["--connector.fileNameFormat", "all.csv"], {"all.csv": 5}),
])
def test_files_are_cut_and_named(davit, args, sizes):
    rows = fill(davit, 5)
    assert unload(davit, *args)["written"] == 5
    assert exported(davit) == rows
    assert {file["path"]: file["rows"] for file in manifest(davit)["files"]} == sizes


def test_size_limit_is_kept_and_used(davit):
    rows = fill(davit, MANY)
    unload(davit, "--connector.maxFileSize", "100KiB")
    assert exported(davit) == rows
    *full, last = (file["bytes"] for file in manifest(davit)["files"])
    assert all(102400 - 60 < size <= 102400 for size in full) and last <= 102400


def test_concurrent_files_hold_each_row_once(davit):
    rows = fill(davit, 3 * MANY)
    unload(davit, "-maxConcurrentFiles", 3, "--executor.threads", 4, "-maxRecords", 7001)
    assert sorted(exported(davit)) == sorted(rows)


def test_each_json_file_is_an_array(davit):
    rows = fill(davit, MANY)
    unload(davit, "-c", "json", "--connector.json.mode", "SINGLE_DOCUMENT", "-maxRecords", 12345,
           "--connector.compression", "gzip")
    files = [tree(davit)[file["path"]] for file in manifest(davit)["files"]]
    documents = [row for data in files for row in json.loads(zlib.decompress(data, 31))]
    assert [[str(row["id"]), row["v"]] for row in documents] == rows


def test_empty_table(davit):
    fill(davit, 0)
    assert davit("unload", "-t", "t").stdout == b"id,v\n"
    unload(davit)
    assert tree(davit)["output-000001.csv"] == b"id,v\n"
    davit("unload", "-t", "t", "-url", "dir.csv", "-profile", "dsbulk")
    assert list((davit.dir / "dir.csv").iterdir()) == []


@pytest.mark.parametrize("args, words", [
    (["--connector.fileNameFormat", "%n%s"], "%06d"),
    (["--connector.fileNameFormat", "a%"], "%06d"),
    (["--connector.fileNameFormat", "../%d"], "no slash"),
    (["--connector.fileNameFormat", "%99999999999999999999d"], "fileNameFormat"),
    (["--connector.fileNameFormat", "_manifest"], "starts with"),
    (["--connector.fileNameFormat", "a.csv", "-maxRecords", 1], "put a number"),
    (["--connector.outputKind", "file", "-maxRecords", 1], "give a directory"),
    (["--connector.compression", "brotli"], "can only be read"),
    (["--connector.partitionBy", "idd"], "not a field"),
    (["--connector.partitionBy", "[id, v]"], "at least one field"),
    (["-dryRun", "true"], "only a load"),
])
def test_refusals_write_nothing(davit, args, words):
    fill(davit, 3)
    assert words in davit("unload", "-t", "t", "-url", "out", *args, code=3).err
    assert not (davit.dir / "out").exists()


@pytest.mark.parametrize("url, words", [
    ("out.xlsx", "spreadsheets"), ("out.XLS", "spreadsheets"), ("out.csv.zip", "archives"),
    ("out.tar.gz", "archives")])
def test_the_name_of_a_format_that_is_not_written_is_refused(davit, url, words):
    fill(davit, 3)
    assert f"does not write {words}" in davit("unload", "-t", "t", "-url", url, code=3).err
    assert not (davit.dir / url).exists()
    davit("unload", "-t", "t", "-url", f"{url}/")
    davit("unload", "-t", "t", "-url", url, "--connector.ifExists", "replace")
    assert (davit.dir / url / "output-000001.csv").exists()


@pytest.mark.parametrize("existing, url, args", [
    ("out/mine.csv", "out", []),
    ("out/mine.csv", "out", ["--connector.ifExists", "replace"]),
    ("out/mine.csv", "out/mine.csv", []),
    ("out/mine", "out/mine", ["--connector.ifExists", "replace"]),
])
def test_nothing_is_overwritten(davit, existing, url, args):
    fill(davit, 3)
    davit.write(existing, "mine")
    davit("unload", "-t", "t", "-url", url, *args, code=3)
    assert list(tree(davit).values()) == [b"mine"]


def test_replace_takes_only_what_the_manifest_lists(davit):
    rows = fill(davit, 6)
    unload(davit, "--connector.partitionBy", "id")
    assert "ifExists = replace" in davit("unload", "-t", "t", "-url", "out", code=3).err
    davit.write("out/output-000001.csv", "mine")
    before = tree(davit)
    unload(davit, "--connector.ifExists", "replace", code=3)
    assert before.items() <= tree(davit).items()

    (davit.dir / "out/output-000001.csv").rename(davit.dir / "out/notes")
    assert unload(davit, "--connector.ifExists", "replace")["written"] == 6
    assert sorted(os.listdir(davit.dir / "out")) == ["_manifest", "notes", "output-000001.csv"]
    assert parse(tree(davit)["output-000001.csv"]) == rows


@pytest.mark.parametrize("path", ["../precious", "link/precious"])
def test_replace_removes_nothing_outside_the_directory(davit, path):
    fill(davit, 1)
    unload(davit)
    precious = davit.write("precious", "mine")
    (davit.dir / "out/link").symlink_to(davit.dir)
    listed = manifest(davit)
    listed["files"].append(listed["files"][0] | {"path": path})
    davit.write("out/_manifest", json.dumps(listed))
    unload(davit, "--connector.ifExists", "replace", code=3)
    assert precious.exists()


def test_replaced_file_survives_an_interruption_and_keeps_its_mode(davit):
    rows = fill(davit, MANY)
    file = davit.write("out/t.csv", "old")
    file.chmod(0o640)
    args = ["-url", file, "--connector.ifExists", "replace"]
    summary = signal_when(davit, lambda: len(tree(davit)) == 2, signal.SIGINT, *args)
    assert summary["written"] == 0 and tree(davit) == {"t.csv": b"old"}
    davit("unload", "-t", "t", *args)
    assert parse(file.read_bytes()) == rows and stat.S_IMODE(file.stat().st_mode) == 0o640


@pytest.mark.parametrize("encoding, python, bom", [
    ("ISO-8859-1", "latin-1", b""), ("UTF-16", "utf-16-be", b"\xfe\xff"),
    ("ISO-2022-JP", "iso2022_jp", b""),
])
def test_encodings_reject_what_they_cannot_hold(davit, encoding, python, bom):
    values = ["é", "東", "plain", "a\U000e0041"]
    davit.script("CREATE TABLE t (v TEXT);" + "".join(f"INSERT INTO t VALUES ('{value}');"
                                                      for value in values))
    held = [value for value in values if value.encode(python, "ignore").decode(python) == value]
    summary = unload(davit, "-encoding", encoding, code=int(held != values))
    assert summary["rejected"] == manifest(davit)["rejected"] == len(values) - len(held)
    assert tree(davit)["output-000001.csv"] == bom + "\n".join(["v", *held, ""]).encode(python)
    assert davit.logged("mapping-errors.log").count(b"connector.encoding") == summary["rejected"]


def test_too_many_errors_leave_no_manifest(davit):
    fill(davit, 10, after="UPDATE t SET v = 'é' WHERE id > 5")
    assert unload(davit, "-encoding", "ASCII", "-maxErrors", 2, code=2)["rejected"] == 5
    assert "_manifest" not in tree(davit)
    log, = davit.dir.glob("logs/*/mapping-errors.log")
    assert "id=6" in log.read_text() and stat.S_IMODE(log.stat().st_mode) == 0o600


def test_partition_values_stay_one_path_element(davit):
    values = ["a/b", "..", "", None, "x=y%41", "__HIVE_DEFAULT_PARTITION__", "é \n"]
    davit.script("CREATE TABLE t (id INTEGER, v TEXT); CREATE TABLE u (id INTEGER, v TEXT);")
    for id, value in enumerate([*values, "x" * 300]):
        literal = "NULL" if value is None else f"'{value}'"
        davit.script(f"INSERT INTO t VALUES ({id}, {literal})")
    assert unload(davit, "--connector.partitionBy", "v", code=1)["rejected"] == 1
    found = {}
    for file in manifest(davit)["files"]:
        folder, _ = file["path"].split("/")
        (id,), = parse(tree(davit)[file["path"]], ["id"])
        found[int(id)] = None if folder == "v=__HIVE_DEFAULT_PARTITION__" else unquote(folder[2:])
    assert found == dict(enumerate(values))
    davit("load", "-t", "u", "-url", "out")
    assert dict(davit.rows("SELECT * FROM u")) == found


def limited(which, value):
    return lambda: resource.setrlimit(which, (value, value))


def test_many_partitions_need_few_descriptors(davit):
    rows = fill(davit, MANY, after="UPDATE t SET v = v || printf('%.*c', 300, 'x')")
    davit.summary("unload", *QUERY, "SELECT *, id % 150 AS p FROM t", "-url", "out",
                  "--connector.partitionBy", "p", "--executor.maxMemory", "32MiB",
                  "--executor.threads", 2, preexec_fn=limited(resource.RLIMIT_NOFILE, 48))
    assert len(manifest(davit)["files"]) == 150
    assert exported(davit) == [row for p in range(150) for row in rows[p::150]]


def test_full_disk_is_a_failure_that_leaves_no_file(davit):
    fill(davit, MANY)
    summary = unload(davit, code=3, preexec_fn=limited(resource.RLIMIT_FSIZE, 200000))
    assert summary["written"] == 0 and tree(davit) == {}
    assert "No space left" in davit("unload", "-t", "t", "-url", "/dev/full", code=3).err


def test_closed_pipe_is_a_failure(davit):
    fill(davit, MANY)
    with davit.start("unload", "-t", "t") as run:
        assert run.stdout.readline() == b"id,v\n"
        run.stdout.close()
        assert b"closed by its reader" in run.stderr.read()
    assert run.returncode == 3


@pytest.mark.parametrize("policy", ["fail", "continue"])
def test_unreadable_range_leaves_no_manifest(davit, policy):
    fill(davit, 3 * MANY)
    with open(davit.dir / "davit.db", "r+b") as database:
        database.seek(4096 * 300)
        database.write(bytes(4096 * 2))
    assert unload(davit, "--executor.onUnreadableRange", policy, code=3)["written"] < 3 * MANY
    assert "_manifest" not in tree(davit) and davit.logged("unload-errors.log")


def test_last_rows_of_nulls_in_a_lone_file_are_not_lost_unremarked(davit):
    davit.script("CREATE TABLE t (a, b); CREATE TABLE u (a, b); INSERT INTO t (a) VALUES (NULL)")
    davit("unload", "-t", "t", "-url", "a.csv")
    assert "emptyRows = keep" in davit("load", "-t", "u", "-url", "a.csv").err
    davit("load", "-t", "u", "-url", "a.csv", "--connector.csv.emptyRows", "keep")
    assert davit.rows("SELECT * FROM u") == [(None, None)]


def named_files(davit):
    return list(davit.dir.glob("out/*.csv"))


@pytest.mark.parametrize("seed, table, args", [
    (1, "t (id INTEGER PRIMARY KEY, v TEXT)", []),
    (2, "t (id INTEGER PRIMARY KEY, v TEXT)", ["--executor.threads", 5]),
    (3, "t (id INTEGER PRIMARY KEY, v TEXT)", ["-maxConcurrentFiles", 2]),
])
def test_killed_unload_keeps_its_files_and_resumes(davit, seed, table, args):
    rows, chance = fill(davit, MANY, table), random.Random(seed)
    args = [*args, "-maxRecords", chance.randrange(300, 700)]
    for _ in range(3):
        goal = len(named_files(davit)) + chance.randrange(1, 4)
        signal_when(davit, lambda: len(named_files(davit)) >= goal, signal.SIGKILL,
                    "-url", "out", *args)
    kept = {path: path.stat().st_mtime_ns for path in named_files(davit)}
    assert "unfinished" in davit("load", "-t", "u", "-url", "out", code=3).err
    summary = unload(davit, *args)
    assert summary["written"] == MANY and "spans snapshots" in str(summary["warnings"])
    assert sorted(exported(davit)) == sorted(rows) and manifest(davit)["spans_snapshots"]
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def is_writing(davit):
    return lambda: any(davit.dir.glob("out/_unfinished/*"))


def test_interrupted_unload_finishes_its_file(davit):
    rows = fill(davit, 3 * MANY)
    summary = signal_when(davit, is_writing(davit), signal.SIGINT, "-url", "out")
    assert 0 < summary["written"] < len(rows)
    assert parse(tree(davit)["output-000001.csv"]) == rows[:summary["written"]]
    assert "other settings" in davit("unload", "-t", "t", "-url", "out", "-delim", ";", code=3).err
    assert unload(davit)["written"] == len(rows)
    assert exported(davit) == rows


def test_interrupted_partitioned_unload_resumes(davit):
    count = 3 * MANY
    fill(davit, count)
    davit.script("ALTER TABLE t ADD p INTEGER; UPDATE t SET p = id % 7;"
                 "CREATE TABLE u (id INTEGER, v TEXT, p INTEGER)")
    args = ["--connector.partitionBy", "p"]

    def under_way():
        return (davit.dir / "out/_unfinished").exists() and not time.sleep(0.3)

    summary = signal_when(davit, under_way, signal.SIGINT, "-url", "out", *args)
    assert summary["written"] < count
    assert unload(davit, *args)["written"] == count
    davit("load", "-t", "u", "-url", "out")
    assert davit.rows("SELECT * FROM u ORDER BY id") == davit.rows("SELECT * FROM t")


def test_resume_refuses_when_a_finished_file_is_gone(davit):
    fill(davit, 3 * MANY)
    signal_when(davit, is_writing(davit), signal.SIGINT, "-url", "out")
    named_files(davit)[0].unlink()
    assert "missing" in davit("unload", "-t", "t", "-url", "out", code=3).err


def test_killed_replacement_leaves_the_old_export_whole(davit):
    rows = fill(davit, MANY)
    unload(davit)
    old, args = tree(davit), ["--connector.ifExists", "replace", "-maxRecords", 400]
    signal_when(davit, lambda: (davit.dir / "out/_unfinished/3").exists(), signal.SIGKILL,
                "-url", "out", *args)
    assert old.items() <= tree(davit).items() and len(named_files(davit)) == 1
    unload(davit, *args)
    assert exported(davit) == rows


def test_scan_with_no_key_starts_again(davit):
    rows = fill(davit, MANY,
                after="ALTER TABLE t RENAME TO base; CREATE VIEW t AS SELECT * FROM base")
    signal_when(davit, lambda: (davit.dir / "out/_unfinished/3").exists(), signal.SIGKILL,
                "-url", "out", "-maxRecords", 400)
    assert named_files(davit) == []
    assert not unload(davit, "-maxRecords", 400)["warnings"]
    assert exported(davit) == rows


@pytest.mark.parametrize("more, read", [
    (("-maxRecords", 700), bytes),
    (("--connector.compression", "lzma", "--executor.maxMemory", "16MiB"), lzma.decompress)],
    ids=["full", "no-room"])
def test_a_partition_goes_on_in_another_file(davit, more, read):
    davit.script("""CREATE TABLE t (k INTEGER, v TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
        INSERT INTO t SELECT i % 2, printf('%.1000c%d', 'v', i) FROM n""")
    davit("unload", "-t", "t", "-url", "out", "--connector.partitionBy", "[k]", *more)
    for k in 0, 1:
        files = sorted(davit.dir.glob(f"out/k={k}/*"))
        found = [line for path in files for line in read(path.read_bytes()).decode().split()[1:]]
        assert len(files) > 1 and list(zip(found)) == davit.rows(f"SELECT v FROM t WHERE k = {k}")
