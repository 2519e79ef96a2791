"""The SQLite store: types, constraints, modes, locks and scans, read back with SQLite itself."""

import csv
import io
import json
import random
import signal
import sqlite3
import time
from contextlib import closing

import pytest


def load(davit, content, *args, name="in.csv", code=0):
    davit.write(name, content)
    return davit.summary("load", "-url", name, "-t", "t", *args, code=code)


def load_documents(davit, documents, *args, **options):
    lines = "".join(json.dumps(document) + "\n" for document in documents)
    return load(davit, lines, *args, name="in.jsonl", **options)


def unload(davit, *args, code=0):
    output = davit("unload", *args, code=code).stdout.decode()
    return list(csv.reader(io.StringIO(output, newline="")))


def connect(davit):
    return closing(sqlite3.connect(davit.dir / "davit.db", isolation_level=None))


# A query with no store.url would go to Cassandra.
QUERY = ("-db", "sqlite:davit.db", "-query")
REJECTED = object()
TYPES = [
    ("INTEGER", "-9223372036854775808", -2**63),
    ("INTEGER", "9223372036854775808", REJECTED),
    ("INTEGER", "1.5", REJECTED),
    ("VARCHAR(2)", "007", "007"),
    ("REAL", "0.1", 0.1),
    ("REAL", "NaN", REJECTED),
    ("NUMERIC", "12.50", 12.5),
    ("DECIMAL(30,2)", "12345678901234567890.12", REJECTED),
    ("DECIMAL TEXT", "12345678901234567890.10", "12345678901234567890.10"),
    ("DECIMAL TEXT", "-0.50", "-0.50"),
    ("BOOLEAN", "true", 1),
    ("BLOB", "0x00ff", b"\0\xff"),
    ("DATE", "2024-02-29", "2024-02-29"),
    ("DATE", "2024-02-30", REJECTED),
    ("DATETIME", "2024-01-31 10:00:00", "2024-01-31 10:00:00"),
    ("UUID", "nonsense", REJECTED),
    ("JSON", "[1.50]", "[1.50]"),
    ("JSON", "1.50", REJECTED),
    ("JSON TEXT", "1.50", "1.50"),
    ("", "007", "007"),
    ("STRING", "007", REJECTED),
    ("STRING", "1e3", REJECTED),
    ("STRING", "12345678901234567890", REJECTED),
    ("STRING", "1e", "1e"),
    ("STRING", "7", 7),
    ("POINT", "1 2", "1 2"),
]


@pytest.mark.parametrize("declared, text, stored", TYPES, ids=[f"{d}-{t}" for d, t, _ in TYPES])
def test_a_value_is_kept_or_rejected(davit, declared, text, stored):
    davit.script(f"CREATE TABLE t (id INTEGER, v {declared})")
    load(davit, f"id,v\n1,\n2,{text}\n3,\n", code=int(stored is REJECTED))
    middle = [] if stored is REJECTED else [(2, stored)]
    assert davit.rows("SELECT * FROM t") == [(1, None), *middle, (3, None)]


def test_negative_zero_is_reported(davit):
    davit.script("CREATE TABLE t (v REAL)")
    assert "-0.0" in str(load(davit, "v\n-0.0\n")["warnings"])


def test_a_created_table_gives_back_what_was_loaded(davit):
    text = ("id,zip,long,price,day,ok,note\n"
            "1,007,12345678901234567890,12.50,2024-01-31,true,1e3\n"
            "2,100,1,3.10,2024-02-29,false,x\n")
    load(davit, text)
    assert davit("unload", "-t", "t").stdout.decode() == text
    assert davit.rows("SELECT name FROM sqlite_schema") == [("t",)]


def test_only_numerals_leave_a_decimal_column_as_numbers(davit):
    others = ["007", "1.", "1.e5", ".5", "+1", "1 ", "-", ""]
    davit.script("CREATE TABLE t (v DECIMAL TEXT); INSERT INTO t VALUES ('-0.50'), "
                 + ", ".join(f"('{text}')" for text in others))
    lines = davit("unload", "-t", "t", "-c", "json").stdout.decode().splitlines()
    assert lines == ['{"v":-0.50}', *(f'{{"v":"{text}"}}' for text in others)]


def trigger(when, action):
    return f"""CREATE TABLE t (id, v); CREATE TABLE seen (v);
        CREATE TRIGGER guard {when} INSERT ON t BEGIN
          INSERT INTO seen VALUES (new.v);
          SELECT RAISE({action}, 'no thanks') WHERE new.v = 'bad';
        END"""


PARENT = "CREATE TABLE p (k TEXT PRIMARY KEY); INSERT INTO p VALUES ('a'), ('b'), ('c');"
REFUSALS = {
    "check": ("CREATE TABLE t (id, v CHECK (v <> 'bad'))", "CHECK"),
    "unique": ("CREATE TABLE t (id, v TEXT UNIQUE); INSERT INTO t VALUES (0, 'bad')", "UNIQUE"),
    "replace": ("CREATE TABLE t (id, v UNIQUE ON CONFLICT REPLACE);"
                "INSERT INTO t VALUES (0, 'bad')", "UNIQUE"),
    "ignore": ("CREATE TABLE t (id, v UNIQUE ON CONFLICT IGNORE); INSERT INTO t VALUES (0, 'bad')",
               "UNIQUE"),
    "rollback": ("CREATE TABLE t (id, v UNIQUE ON CONFLICT ROLLBACK);"
                 "INSERT INTO t VALUES (0, 'bad')", "UNIQUE"),
    "generated": ("CREATE TABLE t (id, v, g AS (json(iif(v = 'bad', '{', '1'))) STORED)", "JSON"),
    "strict": ("CREATE TABLE u (n INTEGER) STRICT; CREATE TABLE t (id, v);"
               "CREATE TRIGGER copy AFTER INSERT ON t WHEN new.v = 'bad' "
               "BEGIN INSERT INTO u VALUES (new.v); END", "cannot store"),
    "foreign key": (PARENT + "CREATE TABLE t (id, v REFERENCES p)", "FOREIGN KEY"),
    "deferred": (PARENT + "CREATE TABLE t (id, v REFERENCES p DEFERRABLE INITIALLY DEFERRED)",
                 "FOREIGN KEY"),
    **{f"{when} {action}": (trigger(when, action), "no thanks")
       for when in ("BEFORE", "AFTER") for action in ("ABORT", "FAIL", "ROLLBACK")},
}


@pytest.mark.parametrize("schema, reason", REFUSALS.values(), ids=REFUSALS)
def test_a_refused_row_is_rejected_alone(davit, schema, reason):
    davit.script(schema)
    summary = load(davit, "id,v\n1,a\n2,bad\n3,b\n4,bad\n5,c\n", code=1)
    assert (summary["written"], summary["rejected"]) == (3, 2)
    assert davit.rows("SELECT id, v FROM t WHERE id <> 0 ORDER BY id") == [
        ("1", "a"), ("3", "b"), ("5", "c")]
    assert davit.logged("*.bad") == b"id,v\n2,bad\n4,bad\n"
    assert reason.encode() in davit.logged("*errors.log")
    if "seen" in schema:
        assert davit.rows("SELECT v FROM seen") == [("a",), ("b",), ("c",)]


def test_triggers_keep_their_own_conflict_clauses_and_can_skip_rows(davit):
    davit.script("""CREATE TABLE t (v); CREATE TABLE kinds (v UNIQUE);
        CREATE TRIGGER note BEFORE INSERT ON t BEGIN
          SELECT RAISE(IGNORE) WHERE new.v = 'skip';
          INSERT OR IGNORE INTO kinds VALUES (new.v);
        END""")
    summary = load(davit, "v\na\nskip\na\n")
    assert (summary["written"], summary["skipped"]) == (2, 1)
    assert davit.rows("SELECT * FROM kinds") == [("a",)]


@pytest.mark.parametrize("orphan", ["", "9,8\n"])
def test_a_deferred_key_can_point_forward(davit, orphan):
    davit.script("CREATE TABLE t (id INTEGER PRIMARY KEY,"
                 " boss INTEGER REFERENCES t DEFERRABLE INITIALLY DEFERRED)")
    load(davit, f"id,boss\n1,2\n{orphan}2,3\n3,\n", code=int(bool(orphan)))
    assert davit.rows("SELECT * FROM t") == [(1, 2), (2, 3), (3, None)]


@pytest.mark.parametrize("columns, lines, kept", [
    ("k TEXT PRIMARY KEY COLLATE NOCASE, v TEXT", "a,1\nA,2", [("a", "1")]),
    ("k TEXT PRIMARY KEY, v TEXT UNIQUE", "b,1\na,1", [("b", "1")]),
    ("k INTEGER PRIMARY KEY, v TEXT", "1,x\n,y", [(1, "x"), (2, "y")]),
    ("k TEXT PRIMARY KEY, v TEXT REFERENCES t", "b,\na,b", [("a", "b"), ("b", None)]),
])
def test_rows_are_not_sorted_where_order_matters(davit, columns, lines, kept):
    davit.script(f"CREATE TABLE t ({columns})")
    load(davit, f"k,v\n{lines}\n", code=(0, 1))
    assert davit.rows("SELECT * FROM t ORDER BY k") == kept


MODES = {
    "insert": ((1, 3, 0), [(1, "old", 10), (2, "old", 20), (3, "first", 7)]),
    "ignore": ((1, 0, 3), [(1, "old", 10), (2, "old", 20), (3, "first", 7)]),
    "upsert": ((4, 0, 0), [(1, "new", 10), (2, "old", None), (3, "last", 7)]),
    "update": ((2, 0, 2), [(1, "new", 10), (2, "old", None)]),
    "delete": ((2, 0, 2), []),
}


@pytest.mark.parametrize("suffix", ["", "WITHOUT ROWID"])
@pytest.mark.parametrize("mode", MODES)
def test_modes_and_unset_cells(davit, mode, suffix):
    davit.script(f"""
        CREATE TABLE t (id INT PRIMARY KEY, s TEXT DEFAULT '', n INT DEFAULT 7) {suffix};
        INSERT INTO t VALUES (1, 'old', 10), (2, 'old', 20)""")
    documents = [{"id": 3, "s": "first"}, {"id": 1, "s": "new"}, {"id": 2, "n": None},
                 {"id": 3, "s": "last"}]
    summary = load_documents(davit, documents, "--schema.mode", mode, code=int(mode == "insert"))
    counts, rows = MODES[mode]
    assert (summary["written"], summary["rejected"], summary["skipped"]) == counts
    assert davit.rows("SELECT * FROM t ORDER BY id") == rows


@pytest.mark.parametrize("mode", ["upsert", "ignore", "update", "delete"])
def test_a_row_with_no_key_cannot_be_matched(davit, mode):
    davit.script("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)")
    assert load(davit, "id,v\n1,a\n,b\n2,c\n", "--schema.mode", mode, code=1)["rejected"] == 1
    assert davit.rows("SELECT * FROM t WHERE v = 'b'") == []


def test_an_upsert_checks_a_row_with_its_old_values(davit):
    davit.script("""CREATE TABLE t (id INT PRIMARY KEY, name TEXT CHECK (name NOTNULL), n INT);
        INSERT INTO t VALUES (1, 'kept', 0)""")
    load(davit, "id,n\n1,5\n2,6\n", "--schema.mode", "upsert", code=1)
    assert davit.rows("SELECT * FROM t") == [(1, "kept", 5)]


@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_many_rows_agree_with_a_model(davit, mode):
    davit.script("CREATE TABLE t (k TEXT PRIMARY KEY, a INT DEFAULT -1 CHECK (a <> 0), b INT)")
    draw = random.Random(3)
    documents = [{"k": str(draw.randrange(8000)),
                  **{name: draw.randrange(300) for name in "ab" if draw.random() < 0.9}}
                 for _ in range(20_000)]
    model, written = {}, 0
    for document in documents:
        if document.get("a") != 0 and (mode == "upsert" or document["k"] not in model):
            model.setdefault(document["k"], {"k": "", "a": -1, "b": None}).update(document)
            written += 1
    summary = load_documents(davit, documents, "--schema.mode", mode, "-maxErrors", -1, code=1)
    assert summary["written"] == written
    assert davit.rows("SELECT * FROM t ORDER BY k") == sorted(
        tuple(row.values()) for row in model.values())


@pytest.mark.parametrize("args, advice", [([], "schema.key"),
                                          (["--schema.key", "id"], "CREATE UNIQUE INDEX")])
def test_an_upsert_needs_a_unique_key(davit, args, advice):
    davit.script("CREATE TABLE t (id, v)")
    result = davit("load", "-t", "t", "--schema.mode", "upsert", *args, stdin="id,v\n1,2\n", code=3)
    assert advice in result.err


def test_a_query_takes_named_parameters(davit):
    davit.script("CREATE TABLE t (id INTEGER, v TEXT)")
    davit("load", *QUERY, "INSERT INTO t VALUES (:id, upper(:v) || :id)", stdin="v,id\na,1\n")
    assert davit.rows("SELECT * FROM t") == [(1, "A1")]


def test_names_stay_names(davit):
    table = 't"; DROP TABLE x; --'
    names = ["select", 'a"b', "rowid", "excluded", "c0", "?1"]
    davit.script("CREATE TABLE x (v)")
    text = io.StringIO()
    csv.writer(text).writerows([names, "abcdef"])
    davit.write("in.csv", text.getvalue())
    davit("load", "-url", "in.csv", "-t", table)
    assert unload(davit, "-t", table) == [names, list("abcdef")]
    assert davit.rows("SELECT name FROM sqlite_schema ORDER BY 1") == [(table,), ("x",)]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_the_journal_mode_stays(davit, journal):
    davit.script(f"PRAGMA journal_mode = {journal}; CREATE TABLE t (v INT)")
    load(davit, "v\n1\n")
    assert davit.rows("PRAGMA journal_mode") == [(journal,)]
    assert davit("count", "-t", "t").stdout == b"1\n"


def test_reading_and_dry_runs_create_nothing(davit):
    assert "does not exist" in davit("unload", "-t", "t", code=3).err
    assert load(davit, "v\n1\n", "-dryRun", "true")["read"] == 1
    assert not (davit.dir / "davit.db").exists()
    davit.script("CREATE TABLE other (v)")
    before = (davit.dir / "davit.db").read_bytes()
    load(davit, "v\n1\n", "-dryRun", "true")
    assert "SELECT" in davit("unload", *QUERY, "DELETE FROM other RETURNING v", code=3).err
    assert (davit.dir / "davit.db").read_bytes() == before


def test_a_file_that_is_not_a_database_is_left_alone(davit):
    path = davit.write("davit.db", "id,v\n" * 200)
    assert "not a SQLite database" in davit("load", "-t", "t", stdin="v\n1\n", code=3).err
    assert path.read_text() == "id,v\n" * 200


def test_a_lock_is_waited_for(davit):
    davit.script("CREATE TABLE t (v INT)")
    arguments = ("load", "-t", "t", "-url", davit.write("in.csv", "v\n1\n"))
    with connect(davit) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "locked" in davit(*arguments, "--store.sqlite.busyTimeout", "10ms", code=3).err
        with davit.start(*arguments) as interrupted:
            interrupted.stderr.readline()
            interrupted.send_signal(signal.SIGINT)
            interrupted.communicate(timeout=20)
        assert interrupted.returncode == 4
        with davit.start(*arguments) as patient:
            time.sleep(0.3)
            other.execute("COMMIT")
            patient.communicate(timeout=60)
        assert patient.returncode == 0
    assert davit.rows("SELECT * FROM t") == [(1,)]


@pytest.mark.parametrize("rowids", [
    range(1, 30_000),
    [-2**63, -1, 0, 2**63 - 1],
    [*range(-2**63, -2**63 + 9000), *range(0, 2**62, 2**48), *range(2**63 - 9000, 2**63)],
], ids=["dense", "extremes", "mixed"])
def test_ranges_hold_each_row_once_in_order(davit, rowids):
    with connect(davit) as connection:
        connection.executescript("CREATE TABLE t (id INTEGER PRIMARY KEY, rowid TEXT); BEGIN")
        connection.executemany("INSERT INTO t VALUES (?, 'x')", zip(rowids))
        connection.execute("COMMIT")
    assert [int(row[0]) for row in unload(davit, "-t", "t")[1:]] == list(rowids)


@pytest.mark.parametrize("source", [["-t", "keyed"], ["-t", "V"],
                                    [*QUERY, "SELECT * FROM keyed;"]])
def test_what_has_no_rowid_is_read_whole(davit, source):
    davit.script("""CREATE TABLE keyed (k INT PRIMARY KEY, b BLOB) WITHOUT ROWID;
        INSERT INTO keyed WITH n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n LIMIT 20000)
          SELECT k, iif(k = 1, x'ff', NULL) FROM n;
        CREATE VIEW v AS SELECT * FROM keyed""")
    rows = unload(davit, *source, "--codec.binary", "HEX")
    assert rows[:2] == [["k", "b"], ["1", "0xff"]]
    assert [int(row[0]) for row in rows[1:]] == list(range(1, 20_001))
    assert davit("count", *source).stdout == b"20000\n"


def test_wide_rows_and_long_texts(davit):
    rows = [[f"c{i}" for i in range(300)], ["é" * 400_000] + ["x"] * 299, ["y"] * 300]
    text = "".join(",".join(row) + "\n" for row in rows)
    load(davit, text)
    assert davit("unload", "-t", "t").stdout.decode() == text


def test_values_come_out_as_stored_and_bad_text_is_rejected(davit):
    davit.script("""CREATE TABLE t (n INTEGER, b BOOLEAN);
        INSERT INTO t VALUES ('word', 1), (CAST(x'ff' AS TEXT), 0), (1.5, 2)""")
    assert unload(davit, "-t", "t", code=1) == [["n", "b"], ["word", "true"], ["1.5", "2"]]


def test_an_unload_sees_one_snapshot(davit):
    davit.script("""PRAGMA journal_mode = wal; CREATE TABLE t (id INT, version INT, filler TEXT);
        INSERT INTO t WITH n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n LIMIT 100000)
          SELECT k, 0, printf('%200d', k) FROM n""")
    with davit.start("unload", "-t", "t", "-m", "id,version,filler") as process:
        process.stdout.readline()
        davit.script("UPDATE t SET version = 1")
        versions = [line.split(b",")[1] for line in process.stdout]
    assert (process.returncode, len(versions), set(versions)) == (0, 100_000, {b"0"})


AS_A_VIEW = "ALTER TABLE t RENAME TO u; CREATE VIEW t AS SELECT id FROM u"


@pytest.mark.parametrize("replacing", [False, True])
@pytest.mark.parametrize("change, first", [("DELETE FROM t WHERE id < 100; VACUUM", 100),
                                           ("CREATE TABLE other (id)", 1), (AS_A_VIEW, 1)])
def test_an_unload_starts_again_where_rows_may_be_renumbered(davit, change, first, replacing):
    davit.script("""CREATE TABLE t (id INT);
        INSERT INTO t WITH n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n LIMIT 100000)
          SELECT k FROM n""")
    arguments = ("unload", "-t", "t", "-url", "out", "-maxRecords", 5000)
    if replacing:
        davit(*arguments)
        arguments += "--connector.ifExists", "replace"
    second_file = "out/_unfinished/*2*" if replacing else "out/*.csv"
    with davit.start(*arguments, "--executor.maxPerSecond", 20000) as process:
        while process.poll() is None and not any(davit.dir.glob(second_file)):
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode == 4
    davit.script(change)
    said = davit(*arguments).err
    assert "Starting again" in said and ("are removed" in said) != replacing
    assert sorted(int(line) for file in davit.dir.glob("out/*.csv")
                  for line in file.read_text().split()[1:]) == list(range(first, 100_001))


OLD, NEW = [(1, "old"), (2, "old")], [(1, "new"), (3, "new")]
CHILD = "CREATE TABLE c (id REFERENCES t {}); INSERT INTO c VALUES ({})"
REFUSING = "CREATE TRIGGER g BEFORE INSERT ON t WHEN new.id = 3 BEGIN SELECT RAISE({}, 'no'); END"
KEEPING = "CREATE TRIGGER g BEFORE DELETE ON t WHEN old.id = 2 BEGIN SELECT RAISE(FAIL, 'no'); END"
REPLACE = ["--schema.replace", "true"]


@pytest.mark.parametrize("more, args, code, rows", [
    ("", REPLACE, 0, NEW),
    ("", ["--schema.truncate", "true"], 0, NEW),
    ("", ["--schema.replaceWhere", "id = 1 -- first"], 0, sorted([*NEW, OLD[1]])),
    ("", ["--schema.replaceWhere", "nonsense = 1"], 3, OLD),
    ("CREATE INDEX i ON t (json(iif(id = 3, '{', '1')))", REPLACE, 1, NEW[:1]),
    (REFUSING.format("ABORT"), REPLACE, 1, NEW[:1]),
    (REFUSING.format("ROLLBACK"), REPLACE, 3, OLD),
    (REFUSING.format("ABORT"), [*REPLACE, "-maxErrors", 0], 2, OLD),
    (REFUSING.format("ABORT"), [*REPLACE, "-maxErrors", 0, "--log.stopBefore", "true"], 2, OLD),
    (KEEPING, REPLACE, 3, OLD),
    (KEEPING, ["--schema.truncate", "true"], 3, OLD),
    ("", [*REPLACE, "--schema.truncate", "true"], 3, OLD),
    ("", [*REPLACE, "--schema.mode", "update"], 3, OLD),
    ("", [*REPLACE, "--store.transactionSize", 1], 3, OLD),
    ("", ["--job.before", "BEGIN; DELETE FROM t"], 3, OLD),
    (CHILD.format("", 1), REPLACE, 0, NEW),
    (CHILD.format("", 2), REPLACE, 3, OLD),
    (CHILD.format("ON DELETE CASCADE", 1), REPLACE, 3, OLD),
    (CHILD.format("ON DELETE CASCADE", 1), ["--schema.truncate", "true"], 3, OLD),
])
def test_rows_are_replaced_whole_or_not_at_all(davit, more, args, code, rows):
    davit.script("CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);"
                 f"INSERT INTO t VALUES (1, 'old'), (2, 'old'); {more}")
    load(davit, "id,v\n1,new\n3,new\n", *args, code=code)
    assert davit.rows("SELECT * FROM t") == rows


def test_a_row_that_is_refused_only_when_written_again_is_rejected(davit):
    """Row 5 ends the transaction, and by then row 1 is no longer taken."""
    davit.script("""CREATE TABLE t (id INTEGER);
        CREATE TRIGGER g BEFORE INSERT ON t BEGIN
          SELECT RAISE(ROLLBACK, 'no') WHERE new.id = 5;
          SELECT RAISE(ABORT, 'no more') WHERE new.id = 1 AND total_changes() >= 4; END""")
    result = davit("load", "-t", "t", stdin="id\n1\n2\n3\n4\n5\n6\n", code=1)
    assert "changed while rows were being written again" in result.err
    assert davit.rows("SELECT id FROM t") == [(2,), (3,), (4,), (6,)]
    assert davit.logged("load.bad") == b"id\n1\n5\n"


def test_a_partial_replacement_spares_the_other_rows(davit):
    davit.script("CREATE TABLE t (id INTEGER PRIMARY KEY, v REFERENCES t ON DELETE CASCADE);"
                 "INSERT INTO t VALUES (1, NULL), (2, 1)")
    result = davit("load", "-t", "t", "--schema.replaceWhere", "id = 1", stdin="id\n1\n", code=3)
    assert "ON DELETE" in result.err and davit.rows("SELECT * FROM t") == [(1, None), (2, 1)]
    davit("load", "-t", "t", "--schema.replace", "true", stdin="id\n3\n")
    assert davit.rows("SELECT * FROM t") == [(3, None)]
