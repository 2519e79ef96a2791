"""Copying from one kind of store to another. test_copy_cassandra.py has Cassandra."""

import importlib
import json
import shutil
from contextlib import ExitStack, contextmanager
from datetime import datetime

import bson
import pytest

from test_stores import STORES, VALUES, load, rows_of

pytestmark = pytest.mark.xdist_group("copy")
CHAIN = [name for name in ("postgres", "mysql", "mongodb") if name in STORES]


@pytest.fixture
def database(request, tmp_path_factory):
    """Opens an empty database of the store with this name."""
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(contextmanager(
            importlib.import_module(f"stores.{name}").database)(request, tmp_path_factory))


def url_of(db):
    return db.args[list(db.args).index("-db") + 1]


def between(source, target, table="*"):
    return ["-db", source, "--target.store.url", target, "-t", table]


def test_chinook_through_every_store(davit, database, shared_data):
    shutil.copyfile(shared_data / "chinook" / "Chinook_Sqlite.sqlite", davit.dir / "davit.db")
    schema = [text for text, in davit.rows("select sql from sqlite_schema where type = 'table'")]
    davit.script(";".join(schema), "back.db")
    urls = ["sqlite:davit.db", *(url_of(database(name)) for name in CHAIN)]
    for source, target in zip(urls, urls[1:]):
        copy = ("copy", *between(source, target), "--schema.create", "true")
        # MySQL has no decimal without bounds, and MongoDB no microseconds.
        if not target.startswith("postgres"):
            assert "schema.onNarrowing" in davit(*copy, code=3).err
            copy += ("--schema.onNarrowing", "check")
        assert davit.summary(*copy)["written"] == 15_607
    assert davit.summary("verify", *between(urls[0], urls[-1]))["written"] == 15_607
    # MongoDB has no foreign keys, so the order on the way back is the target's.
    davit("copy", *between(urls[-1], "sqlite:back.db"), "--schema.onNewField", "ignore")
    whole = between(urls[0], "sqlite:back.db")
    assert davit.summary("verify", *whole)["written"] == 15_607
    for query in ("select * from Track order by 1", "select * from InvoiceLine order by 1",
                  "select datetime(InvoiceDate), BillingPostalCode, Total from Invoice "
                  "order by InvoiceId"):
        assert davit.rows(query, "back.db") == davit.rows(query)

    davit.script("""update Track set UnitPrice = 0.98 where TrackId = 7;
        delete from PlaylistTrack where PlaylistId = 18;
        alter table Genre rename to old; create table Genre as select * from old;
        drop table old; insert into Genre values (1, 'Rock')""", "back.db")
    assert davit.summary("verify", *whole, code=1)["rejected"] == 3
    assert b"target,UnitPrice,7," in davit.logged("table-Track/different.csv")
    assert davit.logged("table-PlaylistTrack/missing.csv").split()[1:] == [b"18,597"]
    assert davit.logged("table-Genre/extra.csv").split()[1:] == [b"1,Rock"]


@pytest.mark.parametrize("wide, narrow, fits, beyond", [
    ("bigint", "int", 1, 2**31), ("double", "float", 0.5, 0.123456789012),
    ("timestamp", "date", "2024-01-31 00:00:00", "2024-01-31 00:00:01")])
def test_a_narrower_type_is_refused_or_checked(davit, database, wide, narrow, fits, beyond):
    db = database(CHAIN[0])
    db.create("wide", {"id": "int", "v": wide})
    db.create("narrow", {"id": "int", "v": narrow})
    if wide == "timestamp" and CHAIN[0] == "postgres":
        fits, beyond = fits + "Z", beyond + "Z"
    db.insert("wide", ["id", "v"], [(1, fits), (2, beyond)])
    args = ["copy", *between(url_of(db), url_of(db), "wide"), "--target.schema.table", "narrow"]
    assert "schema.onNarrowing" in davit(*args, code=3).err
    assert not db.select("narrow", ["id"])
    davit(*args, "--schema.onNarrowing", "check", code=1)
    assert db.select("narrow", ["id"]) == [(1,)]


EMPTYING = (("--schema.truncate", "true"), ("--schema.replace", "true"))


def by_another_name(db):
    """Both spell the loopback address."""
    return ["-db", url_of(db), "--target.store.url", url_of(db).replace("127.0.0.1", "127.1")]


@pytest.mark.parametrize("store", CHAIN)
def test_the_source_is_not_emptied_by_another_name_or_through_a_view(davit, database, store):
    db = database(store)
    for table in ("base", "other"):
        db.create(table, {"id": "bigint"})
        db.insert(table, ["id"], [(1,)])
    if store == "mongodb":
        db.app.command("create", "inner_view", viewOn="base", pipeline=[])
        db.app.command("create", "outer_view", viewOn="inner_view", pipeline=[])
        db.app.create_collection("none")
        db.app.command("create", "joined", viewOn="none", pipeline=[{"$unionWith": "base"}])
    else:
        db.sql("CREATE VIEW inner_view AS SELECT * FROM base")
        db.sql("CREATE VIEW outer_view AS SELECT * FROM inner_view")
        db.sql("CREATE FUNCTION most() RETURNS int " + (
            "LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT max(id) FROM inner_view); END'"
            if store == "postgres" else "READS SQL DATA RETURN (SELECT max(id) FROM inner_view)"))
        db.sql("CREATE VIEW joined AS SELECT most() AS id")
    sources = [("-t", name) for name in ("base", "outer_view", "joined")]
    sources += [("-query", "SELECT * FROM outer_view")] * db.has_transactions
    copy = ("copy", *by_another_name(db), "--target.schema.table")
    assert "the same table" in davit(*copy, "base", "-t", "base", code=3).err
    for source in sources:
        for emptying in EMPTYING[:1 + db.has_transactions]:
            assert "the source " in davit(*copy, "base", *source, *emptying, code=3).err
        assert davit.summary(*copy, "other", *source, *EMPTYING[0])["written"] == 1
    if db.has_transactions:
        assert "the source " in davit(*copy, "outer_view", "-t", "base", *EMPTYING[1], code=3).err
    assert "the same table" in davit(*copy[:-1], "-t", "*", *EMPTYING[0], code=3).err
    assert db.select("base", ["id"]) == db.select("other", ["id"]) == [(1,)]


def test_a_partition_is_not_emptied_into_its_parent(davit, database):
    db = database("postgres")
    db.sql("""CREATE TABLE whole (id int) PARTITION BY LIST (id);
        CREATE TABLE part PARTITION OF whole DEFAULT; INSERT INTO whole VALUES (1)""")
    for source, target in (("whole", "part"), ("part", "whole")):
        assert "the source may read" in davit("copy", *by_another_name(db), "-t", source,
                                              "--target.schema.table", target, *EMPTYING[0],
                                              code=3).err
    assert db.select("whole", ["id"]) == [(1,)]


@pytest.mark.parametrize("store", ["sqlite", *CHAIN[:2]])
def test_a_pattern_empties_children_first(davit, database, store):
    db = database(store)
    db.create("parent", {"id": "int"}, ["id"])
    db.create("a_child", {"id": "int", "up": "int"}, ["id"], references={"up": "parent"})
    db.insert("parent", ["id"], [(1,)])
    db.insert("a_child", ["id", "up"], [(1, 1)])
    davit.script("""create table parent (id integer); create table a_child (id integer, up integer);
        insert into parent values (2); insert into a_child values (3, 2)""", "from.db")
    davit("copy", *between("sqlite:from.db", url_of(db)), *EMPTYING[0])
    assert db.select("parent", ["id"]) == [(2,)]
    assert db.select("a_child", ["id", "up"]) == [(3, 2)]


@pytest.mark.parametrize("store", CHAIN)
def test_an_incremental_copy(davit, database, store):
    db = database(store)
    db.create("t", {"id": "int", "n": "int"})
    job = ("copy", *between(url_of(db), "sqlite:davit.db", "t"), "--job.incremental", "column",
           "--job.cursor", "n", "--schema.onNewField", "ignore")
    davit.script("create table t (id integer, n integer)")
    for rows in ([(1, 1), (2, 2)], [], [(3, 2), (4, 3)]):
        db.insert("t", ["id", "n"], rows)
        assert davit.summary(*job)["written"] == len(rows)
    assert sorted(davit.rows("select * from t")) == [(1, 1), (2, 2), (3, 2), (4, 3)]


def test_documents_stay_as_they_are_between_collections(davit, database):
    db = database("mongodb")
    documents = [
        {"_id": bson.ObjectId(), "long": bson.Int64(1), "int": 1, "real": 1.0, "null": None},
        {"_id": "text", "exact": bson.Decimal128("1.50"), "at": datetime(1969, 1, 2), "yes": True},
        {"_id": {"k": 1}, "deep": [{"b": bson.Binary(b"\0", 5)}, [], {}], "r": bson.Regex("a", "i"),
         "t": bson.Timestamp(1, 2), "least": bson.MinKey()}]
    db.app.a.insert_many(documents)
    ends = (*between(url_of(db), url_of(db), "a"), "--target.schema.table", "b")
    davit("copy", *ends)
    assert sorted(map(bson.encode, db.app.b.find())) == sorted(map(bson.encode, documents))
    assert davit.summary("verify", *ends)["written"] == 3
    db.app.b.update_one({"_id": "text"}, {"$set": {"yes": 1}})
    db.app.b.delete_one({"_id": {"k": 1}})
    db.app.b.insert_one({"_id": 7})
    assert "1 equal, 1 missing, 1 extra, 1 different" in davit("verify", *ends, code=1).err


def test_json_true_is_not_one(davit, database):
    db = database("postgres")
    db.sql("""CREATE TABLE a (v jsonb); INSERT INTO a VALUES ('true'), ('0');
        CREATE TABLE b (v json); INSERT INTO b VALUES (' true'), ('0.0')""")
    verify = ("verify", *between(url_of(db), url_of(db), "a"), "--target.schema.table", "b")
    davit(*verify)
    db.sql("TRUNCATE b; INSERT INTO b VALUES ('1'), ('false')")
    assert davit.summary(*verify, code=1)["written"] == 0


@pytest.mark.parametrize("name", ["sqlite", "postgres", "mysql"])
def test_a_table_that_a_copy_makes_holds_the_extremes_of_each_type(davit, database, name):
    source, target = database("postgres"), database(name)
    columns = {"id": "bigint"} | {f"a_{kind}": kind for kind in VALUES}
    held = [(kind, text) for kind, (good, _) in VALUES.items() for text in good
            if all(text not in db.beyond.get(kind, ()) for db in (source, target))]
    source.create("t", columns, key=["id"])
    load(davit, source, [(number, *(text if other == kind else None for other in VALUES))
                         for number, (kind, text) in enumerate(held)], columns=columns)
    ends = between(url_of(source), url_of(target), "t")
    davit("copy", *ends, "--schema.create", "true", "--schema.onNarrowing", "check")
    for (kind, text), row in zip(held, rows_of(target, columns=columns), strict=True):
        found = row[1 + list(VALUES).index(kind)]
        wanted = target.stored(kind, text, VALUES[kind][0][text])
        if (name, kind) == ("mysql", "uuid"):
            wanted = text
        elif (name, kind) == ("sqlite", "json"):  # jsonb adds blanks.
            found, wanted = json.loads(found), json.loads(text)
        assert found == wanted or (found != found and wanted != wanted), (kind, text)
    davit("verify", *ends)


@pytest.mark.parametrize("name, ours, theirs, good, odd, kept", [
    ("mysql", "time(6)", "time", "'01:00'", "'-01:00'", "01:00:00"),
    ("mysql", "time", "time(0)", "'01:00'", "'30:00'", "01:00:00"),
    ("mysql", "tinyint(1)", "boolean", "1", "2", "true"),
    ("sqlite", "text", "text", "'a'", "x'61'", "a"),
    ("sqlite", "", "text", "'a'", "x'61'", "a"),
])
def test_a_value_beyond_its_type_is_rejected(davit, database, name, ours, theirs, good, odd, kept):
    source, target = database(name), database("postgres")
    source.sql(f"CREATE TABLE t (id int, v {ours})")
    source.sql(f"INSERT INTO t VALUES (1, {good}), (2, {odd})")
    target.sql(f"CREATE TABLE t (id int, v {theirs})")
    davit("copy", *between(url_of(source), url_of(target), "t"), code=1)
    assert target.sql("SELECT id, v::text FROM t") == [(1, kept)]


def test_an_untyped_column_of_mixed_values_becomes_text(davit, database):
    davit.script("CREATE TABLE t (id int, v); "
                 "INSERT INTO t VALUES (1, 5), (2, 'null'), (3, 'a'), (4, '007')")
    target = database("postgres")
    ends = between("sqlite:davit.db", url_of(target), "t")
    davit("copy", *ends, "--schema.create", "true")
    assert target.sql("SELECT v FROM t ORDER BY id") == [("5",), ("null",), ("a",), ("007",)]
    davit("verify", *ends)


def test_a_document_s_values_are_not_read_as_a_file_s(davit, database):
    source, target = database("mongodb"), database("postgres")
    good = {"bytes": b"ab", "n": "7", "real": 2**53}
    odd = [{"bytes": "abcd"}, {"n": "007"}, {"n": ""}, {"real": 2**53 + 1}]
    source.insert("t", ["_id", *good], [(number, *(good | change).values())
                                        for number, change in enumerate([{}, *odd])])
    target.sql("CREATE TABLE t (_id int, bytes bytea, n int, real float8)")
    davit("copy", *between(url_of(source), url_of(target), "t"), code=1)
    assert target.sql("SELECT _id, bytes::text, n, real FROM t") == [(0, "\\x6162", 7, 2**53)]
