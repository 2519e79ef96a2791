"""Which files a load reads, in what order, and what it makes of their wrappings."""

import gzip
import os
import signal
import time
import zipfile

import pytest

from sources import ARCHIVES, COMPRESSIONS, csv, load, refusal, seven_zip, tar, zip_of

TREE = {
    "in/b.CSV": 2, "in/a.csv": 1, "in/c d.txt": 3, "in/sub/e.csv": 4, "in/sub/deep/f.txt": 5,
    "in/.g.csv": 6, "in/_temporary/h.csv": 7, "odd[1]/i.csv": 8,
}


@pytest.fixture
def tree(davit):
    for name, number in TREE.items():
        davit.write(name, csv(number))
    davit.write("in/z.csv.gz", gzip.compress(csv(9)))
    davit.write("in/backup.zip", zip_of({"a.csv": csv(10)}))
    davit.write("list", "\ufeff# today\r\n\r\n  in/sub  \r\nin/a.csv\r\n")
    return davit


@pytest.mark.parametrize("args, ids", [
    (["-url", "in"], [1, 2, 9]),
    (["-url", "in/", "--connector.recursive", "true"], [1, 2, 4, 9]),
    (["-url", "in/c d.txt"], [3]),
    (["-url", "in/c%20d.txt"], [3]),
    (["-url", "file://{dir}/in/c%20d.txt"], [3]),
    (["-url", "~/in/a.csv"], [1]),
    (["-url", "odd[1]"], [8]),
    (["-url", "in/*.{{csv,txt}}"], [1, 3]),
    (["-url", "in/**/*.csv"], [1, 4]),
    (["-url", "i?/s*"], [4]),
    (["-url", "*/*/e.csv"], [4]),
    (["-url", '["in/sub/e.csv", "in/a.csv"]'], [4, 1]),
    (["-url", '["in/b.CSV", "in"]'], [2, 1, 9]),
    (["-url", "jar:file:{dir}/in/backup.zip!/a.csv"], [10]),
    (["-url", "in/b.CSV", "--connector.csv.urlfile", "list"], [4, 1]),
    (["-url", "in", "--connector.fileNamePattern", "*.txt"], [3]),
    (["-url", "in", "--connector.fileNamePattern", "*.zip"], [10]),
    (["-url", "in", "--connector.fileNamePattern", "**/sub/**", "--connector.recursive", "true"],
     [5, 4]),
    (["-url", "in", "--connector.pathGlobFilter", "[a-c]*.[ct]??"], [1, 3]),
])
def test_files_are_picked_and_ordered(tree, args, ids):
    args = [arg.format(dir=tree.dir) for arg in args]
    assert load(tree, *args, env={"HOME": str(tree.dir)}) == ids


@pytest.mark.parametrize("args, cause", [
    (["-url", "absent.csv"], "absent.csv does not exist"),
    (["-url", '["in/a.csv", "absent.csv"]'], "absent.csv does not exist"),
    (["-url", "in/*.dat"], "no file matches"),
    (["-url", "in/sub/deep"], "connector.fileNamePattern"),
    (["-url", "in", "--connector.fileNamePattern", "[a"], "expected a glob"),
    (["-url", "in/a.csv", "--connector.basePath", "in/sub"], "not below connector.basePath"),
    (["-url", "jar:file:in/backup.zip!/b.csv"], "no member b.csv"),
    (["--connector.urlfile", "absent"], "connector.urlfile"),
    (["-url", "in/a.csv", "-encoding", "klingon"], "expected an encoding"),
])
def test_nothing_is_written_unless_every_source_is_found(tree, args, cause):
    assert cause in refusal(tree, *args)
    assert tree.rows("SELECT * FROM t") == []


def test_a_file_that_cannot_be_opened_stops_the_load(tree):
    (tree.dir / "in/y.csv").symlink_to("nowhere")
    assert "y.csv: cannot open it" in refusal(tree, "-url", "in")
    assert tree.rows("SELECT * FROM t") == []


def test_files_passed_over_are_counted(tree):
    assert "passed over: 3" in tree("load", "-t", "t", "-url", "in").err


def test_a_working_directory_is_not_a_glob(davit):
    davit.write("odd[1]/a.csv", csv(1))
    davit.dir /= "odd[1]"
    assert load(davit, "-url", "*.csv") == [1]


def test_young_files_wait(tree):
    assert load(tree, "-url", "in", "--connector.minAge", "1 hour") == []
    os.utime(tree.dir / "in/b.CSV", (0, time.time() - 7200))
    assert load(tree, "-url", "in", "--connector.minAge", "1 hour") == [2]


@pytest.mark.parametrize("name", COMPRESSIONS)
def test_every_compression_is_read(davit, name):
    suffix, compress = COMPRESSIONS[name]
    text = csv(*range(400))
    packed = compress(text) if name == "z" else compress(text[:1999]) + compress(text[1999:])
    davit.write("in/a.csv" + suffix, packed)
    assert load(davit, "-url", "in") == list(range(400))
    stated = ["--connector.compression", name] if name in ("brotli", "deflate64") else []
    assert load(davit, *stated, stdin=packed) == list(range(400))


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "zstd", "lz4", "snappy", "deflate"])
def test_damage_says_whether_rows_are_sound(davit, name):
    packed = bytearray(COMPRESSIONS[name][1](csv(*range(400))))
    assert "cut off" in refusal(davit, "-url", davit.write("cut.csv", packed[:-7]))
    packed[{"gzip": -6, "snappy": -7}.get(name, -3)] ^= 4
    assert "suspect" in refusal(davit, "-url", davit.write("flipped.csv", packed))


@pytest.mark.parametrize("name, pack", [
    ("a.csv.gz", lambda data: gzip.compress(data, 0)),
    ("a.tgz", lambda data: gzip.compress(tar({"a.csv": data}), 0)),
    ("a.zip", lambda data: zip_of({"a.csv": data}, zipfile.ZIP_STORED)),
])
@pytest.mark.parametrize("good, garbled, times", [(b"id,v", b"xx,y", 1), (b"0,row", b"0;row", 300)])
def test_damage_is_named_when_it_first_shows_as_bad_text(davit, name, pack, good, garbled, times):
    packed = pack(csv(*range(200_000))).replace(good, garbled, times)
    err = refusal(davit, "-url", davit.write(name, packed), "--executor.maxMemory", "32MiB")
    assert "suspect" in err.partition("error: ")[2]


def test_a_sound_file_is_not_blamed_for_its_records(davit):
    davit.script("CREATE TABLE t (id INTEGER, v TEXT)")
    path = davit.write("a.csv.gz", gzip.compress(csv(1) + b"x\n" * 2_000_000, 1))
    assert "suspect" not in davit("load", "-t", "t", "-url", path, code=2).err


@pytest.mark.parametrize("name", ["gzip", "lzma", "brotli", "z", "deflate64"])
def test_a_format_with_no_checksum_draws_one_warning(davit, name):
    suffix, compress = COMPRESSIONS[name]
    for stem in "ab":
        davit.write(f"in/{stem}.csv{suffix}", compress(csv(*range(100))))
    assert davit("load", "-t", "t", "-url", "in").err.count("no checksum") == (name != "gzip")


@pytest.mark.parametrize("most", [-1, 100_000])
def test_long_compressed_files_are_read_in_order_or_left_early(davit, most):
    count = 400_000
    packed = gzip.compress(csv(*range(count)), 1)
    davit.write("in/a.csv.gz", packed)
    davit.write("in/b.csv.gz", packed)
    assert load(davit, "-url", "in", "-maxRecords", most) == [*range(max(most, 0) or count)] * 2


def test_a_cut_leaves_no_partial_row(davit):
    packed = gzip.compress(csv(*range(300_000)), 1)
    assert "sound" in refusal(davit, "-url", davit.write("a.csv.gz", packed[:len(packed) // 2]))
    rows = davit.rows("SELECT id, v FROM t")
    assert rows == [(i, f"row {i}") for i in range(len(rows))]


@pytest.mark.parametrize("content, name, setting, cause", [
    (csv(1), "a.csv.gz", "auto", "connector.compression"),
    (csv(1), "a.csv", "z", "connector.compression"),
    (b"", "a.csv.gz", "auto", "cut off"),
    (gzip.compress(csv(1)) + b"2,x\n", "a.csv.gz", "auto", "other bytes follow"),
])
def test_a_wrong_wrapping_is_named(davit, content, name, setting, cause):
    path = davit.write(name, content)
    assert cause in refusal(davit, "-url", path, "--connector.compression", setting)


MEMBERS = {
    "data/a.csv": csv(1), "data/b.csv.gz": gzip.compress(csv(2)), "data/é.csv": csv(3),
    "data/notes.txt": csv(4), "__MACOSX/data/._a.csv": b"\0\5\x16\7",
}


@pytest.mark.parametrize("name", ARCHIVES)
def test_archives_are_directories(davit, name):
    archive = ARCHIVES[name](MEMBERS)
    davit.write(name, archive)
    assert load(davit, "-url", name) == [1, 2, 3]
    assert load(davit, "-url", name, "--connector.fileNamePattern", "**/*.txt") == [4]
    assert "no file in it" in refusal(davit, "-url", name, "--connector.fileNamePattern", "x")
    if name == "a.7z":
        assert "save it to a file" in refusal(davit, stdin=archive)
    else:
        assert load(davit, stdin=archive) == [1, 2, 3]


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]


TWO = {"a.csv": csv(1), "b.csv": csv(2)}
STORED_ZIP = zip_of(TWO, zipfile.ZIP_STORED)
LONG_TGZ = gzip.compress(tar(TWO) + bytes(1 << 20))


@pytest.mark.parametrize("damage, cause", [
    (lambda: tar(TWO)[:1024], "cut off"),
    (lambda: tar(TWO)[:1540], "cut off"),
    (lambda: flipped(LONG_TGZ, len(LONG_TGZ) - 6), "suspect"),
    (lambda: flipped(STORED_ZIP, STORED_ZIP.index(b"row 2")), "suspect"),
    (lambda: STORED_ZIP.replace(b"b.csv", b"b.csw", 1), "lists b.csv"),
    (lambda: STORED_ZIP[:STORED_ZIP.index(b"PK\3\4", 1)], "cut off"),
    (lambda: flipped(seven_zip(TWO, "-t7z", "-m0=Copy"), 38), "suspect"),
    (lambda: seven_zip(TWO, "-t7z")[:-20], "archive data is"),
    (lambda: seven_zip(TWO, "-tzip", "-pword"), "encrypted"),
])
def test_a_damaged_archive_fails(davit, damage, cause):
    assert cause in refusal(davit, "-url", davit.write("archive", damage()))


@pytest.mark.parametrize("args, expected", [
    (["-url", "table"], [(1, "2024", "a/b c%"), (2, "2025", None)]),
    (["-url", "table/year=2024"], [(1, None, "a/b c%")]),
    (["-url", "table/year=2024/*/*", "--connector.basePath", "table"], [(1, "2024", "a/b c%")]),
    (["-url", "table.tar"], [(1, "2024", "a/b c%"), (2, "2025", None), (3, None, None)]),
])
def test_hive_directories_become_fields(davit, args, expected):
    files = {
        "table/year=2024/place=a%2Fb c%/part-0.csv": b"id\n1\n",
        "table/year=2025/place=__HIVE_DEFAULT_PARTITION__/part-0.csv": b"id\n2\n",
        "table/other/part-0.csv": b"id\n3\n",
        "table/_temporary/year=2026/part-0.csv": b"id\n4\n",
        "table/_SUCCESS": b"",
    }
    for name, content in files.items():
        davit.write(name, content)
    davit.write("table.tar", tar(files))
    davit.script("CREATE TABLE t (id INTEGER, year TEXT, place TEXT)")
    davit("load", "-t", "t", *args)
    assert davit.rows("SELECT * FROM t") == expected


@pytest.fixture
def export(davit):
    load(davit, stdin=csv(1, 2, 3))
    davit("unload", "-t", "t", "-url", "out", "-maxRecords", 2, "-encoding", "UTF-16LE")
    return sorted((davit.dir / "out").glob("*.csv"))


def test_an_export_is_read_as_its_manifest_says(davit, export):
    davit.write("out/README.txt", "Not data.")
    assert sorted(load(davit, "-url", "out")) == [1, 2, 3]


@pytest.mark.parametrize("change, cause", [
    (lambda path: path.unlink(), "which is missing"),
    (lambda path: path.with_name("more.csv").write_bytes(csv(4)), "does not list it"),
    (lambda path: path.write_bytes(path.read_bytes()[:-2]), "bytes, and the manifest says"),
    (lambda path: path.write_bytes(path.read_bytes().replace(b"w", b"t")), "its checksum"),
    (lambda path: path.with_name("_manifest").write_text("{"), "is not a manifest"),
    (lambda path: (path.with_name("_manifest").unlink(), path.with_name("_unfinished").mkdir()),
     "has not finished"),
])
def test_a_changed_export_is_refused_whole(davit, export, change, cause):
    change(export[-1])
    assert cause in refusal(davit, "-url", "out")
    assert davit.rows("SELECT * FROM t") == []


@pytest.mark.parametrize("codec, bom, setting", [
    ("utf-8", True, "UTF-8"), ("utf-16-le", True, "UTF-8"), ("utf-32-le", True, "UTF-8"),
    ("utf-16-be", False, "UTF-16"), ("cp1252", False, "Cp1252"), ("utf-8", True, "ISO-8859-1"),
])
def test_text_is_decoded(davit, codec, bom, setting):
    davit("load", "-t", "t", "-encoding", setting,
          stdin=("\ufeff" * bom + "id,v\n1,café €\n").encode(codec))
    assert davit.rows("SELECT id, v FROM t") == [(1, "café €")]


def test_an_invalid_byte_rejects_only_its_record(davit):
    davit.script("CREATE TABLE t (id INTEGER, v TEXT)")
    davit("load", "-t", "t", "-encoding", "windows-1252", code=1,
          stdin=b"id,v\n1,\xe9\x81\n2,\xe9\n")
    assert davit.rows("SELECT * FROM t") == [(2, "é")]
    assert b"1,\xe9\x81\n" in davit.logged("*.bad")


def test_a_named_pipe_is_kept_while_a_table_is_made_for_it(davit):
    os.mkfifo(davit.dir / "pipe")
    with davit.start("load", "-t", "t", "-url", "pipe") as process:
        (davit.dir / "pipe").write_bytes(gzip.compress(csv(*range(50_000)), 1))
        assert process.wait() == 0, process.stderr.read()
    assert davit.rows("SELECT count(*), max(id) FROM t") == [(50_000, 49_999)]


def test_a_silent_pipe_does_not_hold_off_a_stop(davit):
    os.mkfifo(davit.dir / "pipe")
    with davit.start("load", "-t", "t", "-url", "pipe") as process, open(davit.dir / "pipe", "wb"):
        process.send_signal(signal.SIGINT)
        assert process.wait() == 4


@pytest.mark.parametrize("name, content", [("book.XLSX", zip_of({"xl/workbook.xml": b"<a/>"})),
                                           ("book.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0")])
def test_a_spreadsheet_is_refused_as_one(davit, name, content):
    message = davit("load", "-url", davit.write(name, content), "-t", "t", code=3).err
    assert "spreadsheet" in message and "as CSV" in message
