"""The ScalarDB store on SQLite, with no JVM: its settings, refusals and rarer states of rows."""

import json
import signal
import time

import pytest

from harness import PROGRAM, eventually
from scalardb_tables import sqlite_table

TABLE = ["-db", "scalardb:scalardb.properties", "-k", "ns", "-t", "t"]
GROUP = "g" * 24


def make(davit, columns="id INT, n INT, label TEXT", **options):
    sqlite_table(davit.dir, "ns.t", columns, "id", **options)


def rows(davit, columns="id, n, label"):
    return davit.rows(f'SELECT {columns} FROM "ns$t" ORDER BY 1', "scalardb.db")


def verdicts(davit):
    return dict(davit.rows('SELECT tx_id, tx_state FROM "coordinator$state"', "scalardb.db"))


def load(davit, records, *more, code=0):
    davit.write("in.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    summary = davit.summary("load", *TABLE, "-url", "in.jsonl", *more, code=code)
    return summary["written"], summary["rejected"]


def put_pending(davit, key, transaction, age=0):
    """An update from old to new, of a row that ScalarDB had adopted."""
    davit.script('INSERT INTO "ns$t" (id, label, tx_id, tx_state, tx_version, tx_prepared_at, '
                 f"before_label, before_tx_version) VALUES ({key}, 'new', '{transaction}', 1, 1, "
                 f"{int((time.time() - age) * 1000)}, 'old', 0)", "scalardb.db")


@pytest.mark.parametrize("text", [
    "scalar.db.storage=jdbc\nscalar.db.contact_points=jdbc:sqlite:scalardb.db?busy_timeout=1",
    "\ufeff! note \\\r\nscalar.db.storage : JDBC  \r\n"
    "  scalar.db.contact_points jdbc\\:sqlite:\\\r\n     scalar\\u0064b.db\r\n",
    "scalar.db.storage=${env:UNSET_HERE:-jdbc}\n#scalar.db.storage=cosmos\nscalar.db.password=\n"
    "scalar.db.contact_points=jdbc:sqlite:file:${env:FILE}\nother=${env:UNSET_HERE}",
    "scalar.db.storage=multi-storage\nscalar.db.multi_storage.storages=far,near\n"
    "scalar.db.multi_storage.storages.far.storage=dynamo\n"
    "scalar.db.multi_storage.storages.near.storage=jdbc\n"
    "scalar.db.multi_storage.storages.near.contact_points=jdbc:sqlite:scalardb.db\n"
    "scalar.db.multi_storage.default_storage=far\nscalar.db.multi_storage.namespace_mapping=ns:far"
    "\nscalar.db.multi_storage.table_mapping=ns.t:near",
], ids=["options", "java", "variables", "routes"])
def test_properties_as_people_write_them(davit, text):
    make(davit)
    davit.write("other.properties", text + "\nscalar.db.default_namespace_name=ns\n")
    davit("load", "-db", "scalardb:other.properties", "-t", "t", stdin="id,n,label\n1,2,a\n",
          env={"FILE": "scalardb.db"})
    assert rows(davit) == [(1, 2, "a")]


@pytest.mark.parametrize("storage, points, words", [
    ("cosmos", "x", "works with jdbc and cassandra"),
    ("jdbc", "", "contact_points is not set"),
    ("jdbc", "${env:UNSET_HERE}", "UNSET_HERE is not set"),
    ("jdbc", "jdbc:oracle:thin:scott/hunter2@x", "jdbc:sqlite:"),
    ("jdbc", "jdbc:postgresql://u:hunter2@x/y", "the login in username and password"),
    ("jdbc", "jdbc:postgresql://x/y?password=hunter2&sslfactory=z", "parameter sslfactory"),
    ("", "jdbc:postgresql://x/y?password=hunter2", "storage to jdbc"),
    ("jdbc", "jdbc:sqlite:empty.db", "Schema Loader"),
])
def test_properties_that_cannot_work(davit, storage, points, words):
    davit.script("CREATE TABLE other (a)", "empty.db")
    davit.write("scalardb.properties", f"scalar.db.storage={storage}\nscalar.db.password=hunter2\n"
                                       f"scalar.db.contact_points={points}\n")
    result = davit("count", *TABLE, code=3)
    assert words in result.err
    assert "hunter2" not in result.err + davit.logged("*.log").decode()


@pytest.mark.parametrize("more, words", [
    (["-t", "tt"], "no table ns.tt; did you mean t?"),
    (["-t", "plain", "--store.scalardb.mode", "TRANSACTION"], "no transaction metadata"),
    (["-t", "split_data"], "transaction-metadata-decoupling"),
    (["-t", "t", "--schema.mode", "update", "--schema.key", "n"], "whole primary key"),
    (["-t", "t", "-m", "id = id, n = n, now() = label"], "no functions"),
    (["-t", "t", "--schema.replaceWhere", "n = 1"], "may be rolled back"),
    (["-query", "DELETE FROM t"], "no statements"),
])
def test_jobs_that_are_refused(davit, more, words):
    make(davit)
    for name in "plain", "split_data", "split_tx_metadata":
        sqlite_table(davit.dir, f"ns.{name}", "id INT, n INT", "id", transactional=False)
    assert words in davit("load", *TABLE[:4], *more, stdin="id,n\n1,2\n", code=3).err
    assert rows(davit) == []


@pytest.mark.parametrize("kind, good, stored, bad", [
    ("INT", "2147483647", 2147483647, "2147483648"),
    ("TEXT", "a", "a", ""),
    ("FLOAT", "0.1", 0.10000000149011612, "1e39"),
    ("DATE", "1969-12-31", -1, "0999-12-31"),
    ("TIME", "00:00:00.000001", 1000, "00:00:00.0000001"),
    ("TIMESTAMP", "1969-12-31T23:59:59", -1999, "2024-01-01T00:00:00.0001"),
    ("TIMESTAMPTZ", "2024-01-02T04:04:05.678+01:00", 1704164645678, "9999-12-31T23:59:59-01:00"),
])
def test_values_that_scalardb_could_not_read_are_rejected(davit, kind, good, stored, bad):
    make(davit, f"id {kind}")
    assert load(davit, [{"id": good}, {"id": bad}], code=1) == (1, 1)
    assert rows(davit, "id") == [(stored,)]


def test_a_stored_value_of_another_type_is_rejected(davit):
    make(davit, "id INT, day DATE")
    davit.script("""INSERT INTO "ns$t" (id, day) VALUES (1, 'soon'), (2, 0)""", "scalardb.db")
    assert davit("unload", *TABLE, code=1).stdout == b"id,day\n2,1970-01-01\n"


def test_an_expired_transaction_is_aborted_and_a_group_follows_its_row(davit):
    make(davit)
    davit.script('INSERT INTO "coordinator$state" VALUES '
                 f"('{GROUP}', 'a,b', 3, 1), ('{GROUP}$late', NULL, 3, 1)", "scalardb.db")
    names = ["gone", f"{GROUP}$b", f"{GROUP}$late", f"{GROUP}$c", "h" * 24 + "$a"]
    for key, name in enumerate(names):
        put_pending(davit, key, name, age=16)
    wanted = ["old", "new", "new", "old", "old"]
    assert davit("unload", *TABLE, "-m", "label").stdout.decode().split()[1:] == wanted
    records = [{"id": key, "n": 1} for key in range(5)]
    assert load(davit, records, "--schema.mode", "update") == (5, 0)
    assert rows(davit, "id, label, tx_state, tx_version") == [
        (key, label, 3, 1 + (label == "new")) for key, label in enumerate(wanted)]
    assert {name for name, state in verdicts(davit).items() if state == 4} == {
        "gone", f"{GROUP}$c", "h" * 24, "h" * 24 + "$a"}


@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_a_bad_record_spoils_only_its_group(davit, mode):
    make(davit)
    davit.script('CREATE UNIQUE INDEX u ON "ns$t" (n); INSERT INTO "ns$t" (id, n) VALUES (9, 2)',
                 "scalardb.db")
    records = [{"id": i, "n": "bad" if i == 5 else i} for i in range(8)]
    assert load(davit, records, "--schema.mode", mode, "--store.transactionSize", 2,
                code=1) == (4, 4)
    assert rows(davit, "id, tx_state") == [(0, 3), (1, 3), (6, 3), (7, 3), (9, None)]


@pytest.mark.parametrize("transactional", [True, False])
def test_new_rows_can_be_made_to_have_every_column(davit, transactional):
    make(davit, transactional=transactional)
    load(davit, [{"id": 1, "n": 1, "label": "a"}])
    records = [{"id": 1, "n": 2, "label": None}, {"id": 2, "n": 2},
               {"id": 3, "n": None, "label": "c"}, {"id": 3, "n": 3}]
    assert load(davit, records, "--schema.mode", "upsert", "--store.scalardb.completeInserts",
                "true", "--store.scalardb.ignoreNulls", "true", code=1) == (3, 1)
    assert rows(davit) == [(1, 2, "a"), (3, 3, "c")]


@pytest.mark.parametrize("setting", ["replace", "truncate"])
def test_old_rows_can_be_removed_first(davit, setting):
    make(davit)
    load(davit, [{"id": 1}, {"id": 2}])
    assert load(davit, [{"id": 2, "n": 1}], f"--schema.{setting}", "true") == (1, 0)
    assert rows(davit, "id, n, tx_state") == [(2, 1, 3)]


def test_a_dry_run_writes_nothing(davit):
    make(davit)
    put_pending(davit, 1, "gone", age=16)
    assert load(davit, [{"id": 1}], "--schema.mode", "upsert", "-dryRun", "true") == (1, 0)
    assert (rows(davit, "id, tx_id"), verdicts(davit)) == ([(1, "gone")], {})


def test_a_copy_between_layouts_takes_only_the_values(davit):
    make(davit)
    put_pending(davit, 1, "open")
    sqlite_table(davit.dir, "ns.t", "id INT, n INT, label TEXT", "id", transactional=False,
                 file="b")
    target = ["--target.store.url", "scalardb:b.properties", "--target.schema.keyspace", "ns"]
    davit("copy", *TABLE, *target)
    davit("verify", *TABLE, *target)
    assert davit.rows('SELECT * FROM "ns$t"', "b.db") == [(1, None, "old")]


def test_a_copy_does_not_empty_its_own_source(davit):
    make(davit)
    load(davit, [{"id": 1}])
    result = davit("copy", *TABLE, "--target.store.url", "sqlite:scalardb.db",
                   "--target.schema.table", "ns$t", "--schema.truncate", "true", code=3)
    assert "the same table" in result.err
    assert rows(davit, "id") == [(1,)]


@pytest.mark.parametrize("more", [[], ["--schema.where", "n > 0"]])
def test_shards_cover_the_table_once(davit, more):
    make(davit)
    load(davit, [{"id": i, "n": 1} for i in range(50)])
    shares = [davit("unload", *TABLE, "-m", "id", "-header", "false", "--executor.shard", f"{i}/2",
                    *more).stdout.split() for i in range(2)]
    assert all(shares) and sorted(map(int, shares[0] + shares[1])) == list(range(50))


def test_an_interrupted_load_leaves_no_row_pending(davit):
    make(davit)
    davit.write("in.csv", "id\n" + "".join(f"{i}\n" for i in range(20_000)))
    command = ["load", *TABLE, "-url", "in.csv", "--schema.mode", "upsert"]
    with davit.start(*command, "--executor.maxPerSecond", 10_000) as process:
        while process.poll() is None and rows(davit, "count(*)") == [(0,)]:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 4
    assert rows(davit, "DISTINCT tx_state") in ([(3,)], [])
    assert davit.summary(*command)["written"] == 20_000
    assert rows(davit, "count(*), max(tx_version), min(tx_state)") == [(20_000, 1, 3)]


def test_a_transaction_holds_a_bounded_number_of_rows(davit):
    make(davit, "id INT")
    davit.write("in.csv", "id\n" + "".join(f"{i}\n" for i in range(30_000)))
    davit("load", *TABLE, "-url", "in.csv", "--schema.mode", "upsert", "--store.transactionSize", 7)
    spans = davit.rows('SELECT min(id), count(*) FROM "ns$t" GROUP BY tx_id', "scalardb.db")
    assert sum(size for _, size in spans) == 30_000
    assert all(first % 7 == 0 and size < 2 * 4096 for first, size in spans)


@pytest.mark.slow
def test_large_old_values_are_read_a_few_at_a_time(davit):
    def peak(count):
        davit.script(f"""DELETE FROM "ns$t";
            WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {count})
            INSERT INTO "ns$t" (id, label) SELECT i, i || printf('%.*c', 65536, 'x') FROM n""",
                     "scalardb.db")
        davit.write(f"{count}.csv", "id,n\n" + "".join(f"{i},1\n" for i in range(count)))
        davit("--format", "%M", "--output", "peak", PROGRAM, "load", *TABLE, "-url", f"{count}.csv",
              "--schema.mode", "update", "--executor.maxMemory", "16M", program="time",
              env={"ASAN_OPTIONS": "exitcode=99:quarantine_size_mb=0"})
        whole = "label = id || printf('%.*c', 65536, 'x')"
        assert rows(davit, f"count(*), sum(n), min({whole}), count(before_label)") == [
            (count, count, 1, 0)]
        return int((davit.dir / "peak").read_text()) // 1024

    make(davit)
    assert peak(800) - peak(300) < 16


def test_an_unload_that_passes_over_pending_rows_goes_on_from_its_last_row(davit):
    make(davit)
    load(davit, [{"id": key} for key in range(600)])
    davit.script("""UPDATE "ns$t" SET tx_id = 'gone', tx_state = 1 WHERE id % 3 = 0""",
                 "scalardb.db")
    command = "unload", *TABLE, "-url", "out", "-m", "id", "-maxRecords", 50
    with davit.start(*command, "--executor.maxPerSecond", 200) as process:
        eventually(lambda: list(davit.dir.glob("out/*.csv")))
        process.terminate()
        assert process.wait() == 4
    davit(*command)
    found = [key for path in davit.dir.glob("out/*.csv") for key in path.read_text().split()[1:]]
    assert sorted(map(int, found)) == [key for key in range(600) if key % 3]


def test_keys_that_are_doubles_find_their_own_rows(davit):
    make(davit, "id DOUBLE, n INT")
    keys = [-1.7976931348623157e308, 5e-324, 2.2250738585072014e-308, 0.1, 0.10000000000000002]
    load(davit, [{"id": key, "n": -1} for key in keys])
    records = [{"id": key, "n": n} for n, key in enumerate(keys)]
    assert load(davit, records, "--schema.mode", "update") == (len(keys), 0)
    assert rows(davit, "id, n") == [(key, n) for n, key in enumerate(keys)]
