"""What is particular to MongoDB. test_stores.py has what all stores do."""

import csv
import io
import json
import struct
import time
from contextlib import suppress
from datetime import datetime
from uuid import UUID

import bson
import pytest
from bson import Binary, Code, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp
from bson.binary import STANDARD
from bson.codec_options import CodecOptions
from bson.raw_bson import RawBSONDocument

from harness import eventually, needs_arrow
from postgres_proxy import Proxy
from stores import mongodb

pytestmark = pytest.mark.xdist_group("mongodb")

OID = "65a1b2c3d4e5f60718293a4b"
ANY_ERRORS = ("-maxErrors", -1)
EVERY_TYPE = {
    "_id": ObjectId(OID), "z": 1, "long": Int64(1), "big": 2**63 - 1, "whole": 1.0, "minus": -0.0,
    "tiny": 5e-324, "inf": float("inf"), "decimal": Decimal128("1.50"), "text": "é\0\"\n",
    "null": None, "yes": True, "when": datetime(2024, 1, 31, 1, 2, 3, 4000),
    "early": datetime(1, 1, 1), "bytes": b"\0\xff", "own": Binary(b"x", 0x80),
    "uuid": UUID(int=7), "regex": Regex("^a", "i"), "code": Code("f()"), "ts": Timestamp(1, 2),
    "zero": Timestamp(0, 0), "min": MinKey(), "max": MaxKey(), "a.b": 1, "": 2, "Z": 3,
    "nested": {"y": [Int64(2), 2, 2.0, {}, []], "x": {"d": datetime(2024, 1, 1)}},
}


@pytest.fixture
def db(request, tmp_path_factory):
    yield from mongodb.database(request, tmp_path_factory)


def encode(*documents):
    options = CodecOptions(uuid_representation=STANDARD)
    return b"".join(bson.encode(document, codec_options=options) for document in documents)


def lines(documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def raw(db, name="t"):
    collection = db.app.get_collection(name, CodecOptions(document_class=RawBSONDocument))
    return b"".join(document.raw for document in collection.find().sort("_id"))


def without_ids(db):
    return [list(document.items()) for document in db.app.t.find({}, {"_id": 0}).sort("_id")]


def load(davit, db, documents, *args, code=0):
    davit.write("in.jsonl", lines(documents))
    summary = davit.summary("load", "-url", "in.jsonl", *db.args, "-t", "t", *args, code=code)
    return summary["written"], summary["rejected"], summary["skipped"]


def unload(davit, db, *args, table="t", **options):
    return davit("unload", *db.args, "-t", table, *args, **options).stdout


@pytest.mark.parametrize("mode", ["insert", "upsert"])
@pytest.mark.parametrize("mapping", [[], ["-m", "*=-absent"]])
@pytest.mark.parametrize("connector", ["bson", "json"])
def test_every_field_type_and_order_is_kept(davit, db, connector, mapping, mode):
    davit.write("in.bson", encode(EVERY_TYPE))
    davit("load", "-url", "in.bson", *db.args, "-t", "t", "--schema.mode", mode, *mapping)
    assert raw(db) == encode(EVERY_TYPE)
    unloaded = unload(davit, db, "-c", connector, *mapping)
    davit("load", *db.args, "-t", "copy", "-c", connector, *mapping, stdin=unloaded)
    assert raw(db, "copy") == encode(EVERY_TYPE)


@pytest.mark.parametrize("more", [{}, {"a.b": 1}, {"": 1}, {"ref": {"$id": 1, "$set": 2}}])
def test_an_upsert_changes_each_value_in_its_place(davit, db, more):
    new = {name: value for name, value in EVERY_TYPE.items() if name not in ("a.b", "")} | more
    old = dict.fromkeys(new, 1) | {"_id": new["_id"]}
    others = [{"_id": number, "y": 1, "x": 2} for number in (1, 2, 3)]
    davit.write("old.bson", encode({"_id": 1, "kept": 0}, {"_id": 2, "y": 0, "x": 0}, old))
    davit.write("new.bson", encode(*others, new))
    for name in "old", "new":
        davit("load", "-url", f"{name}.bson", *db.args, "-t", "t", "--schema.mode", "upsert")
    assert raw(db) == encode({"_id": 1, "kept": 0} | others[0], *others[1:], new)


def test_fields_that_first_come_late_are_kept(davit, db):
    documents = [{"n": i} for i in range(40_000)] + [{"late": {"b": 1, "a": 2}, "_id": "last"}]
    assert load(davit, db, documents) == (len(documents), 0, 0)
    assert db.app.t.find_one("last") == documents[-1]
    assert [row[0][1] for row in without_ids(db)[1:]] == list(range(40_000))
    table = list(csv.reader(io.StringIO(unload(davit, db).decode())))
    assert sorted(table[0]) == ["_id", "late", "n"] and len(table) == len(documents) + 1
    assert {"_id": "last", "late": '{"b":1,"a":2}', "n": ""} in [dict(zip(table[0], row))
                                                                 for row in table]


@needs_arrow
@pytest.mark.parametrize("connector", ["parquet", "orc"])
def test_columnar_files_keep_each_fields_type(davit, db, connector):
    typed = {name: value for name, value in EVERY_TYPE.items() if name not in ("early", "", "Z")}
    mixed = ["12", 12, Int64(12), 12.0, Decimal128("NaN"), typed["_id"], typed["when"], None, [1]]
    documents = encode(*(typed | {"_id": ObjectId(f"{number:024}"), "mixed": value}
                         for number, value in enumerate(mixed)))
    davit.write("in.bson", documents)
    davit("load", "-url", "in.bson", *db.args, "-t", "t")
    unload(davit, db, "-url", f"out.{connector}")
    davit("load", "-url", f"out.{connector}", *db.args, "-t", "again")
    assert raw(db, "again") == documents


@needs_arrow
def test_columnar_files_take_paths_and_stated_types(davit, db):
    db.app.t.insert_many([{"_id": 1, "a": {"n": 1}, "price": 2, "unread": 0},
                          {"_id": 2, "a": {"n": 2**40}, "price": 2.5}])
    unload(davit, db, "-url", "out.parquet", "-m", 'n="a.n", price=price',
           "--connector.parquet.types", "{price = double}")
    davit("load", "-url", "out.parquet", *db.args, "-t", "again")
    found = [(row["n"], row["price"]) for row in db.app.again.find().sort("n")]
    assert found == [(1, 2.0), (2**40, 2.5)]
    assert [tuple(map(type, row)) for row in found] == [(Int64, float)] * 2


def test_csv_loses_nothing(davit, db):
    davit("load", *db.args, "-t", "t", stdin=(
        "n,zip,huge,price,x,ok,day,note\n"
        "1,007,12345678901234567890,1.50,0.5,true,2024-01-31,\n"
        '5000000000,8,1,2.25,1.25,false,2024-02-01,""\n'))
    first, second = map(dict, without_ids(db))
    assert encode(first) == encode({
        "n": 1, "zip": "007", "huge": "12345678901234567890", "price": "1.50",
        "x": 0.5, "ok": True, "day": "2024-01-31", "note": None})
    assert (second["n"], second["zip"], second["note"]) == (5_000_000_000, "8", "")


def test_stated_types(davit, db):
    types = "{_id: objectid, n: bigint, at: timestamp, tags: \"list<int>\", j: json, d: decimal}"
    text = ("_id,n,at,tags,j,d\n"
            f'{OID},1,2024-01-31T01:02:03.004Z,"[1,2]","{{""a"":1}}",1\n'
            "short,1,,,,\n"
            f"{'0' * 24},1,,,,{'1' * 35}\n")
    davit("load", *db.args, "-t", "t", "--schema.types", types, stdin=text, code=1)
    assert raw(db) == encode({"_id": ObjectId(OID), "n": Int64(1), "at": EVERY_TYPE["when"],
                              "tags": [1, 2], "j": {"a": 1}, "d": Decimal128("1")})
    assert unload(davit, db).decode().splitlines() == text.splitlines()[:2]
    assert "nn" in davit("load", *db.args, "-t", "t", "--schema.types", "{nn: int}", stdin=text,
                         code=3).err


@pytest.mark.parametrize("args, expected", [
    (["-m", "old=new, *=-secret"], {"b": "1", "new": Int64(2), "p": {"q": 3}, "v": None}),
    (["-m", "\"p.q\"=q, old=_n, (int)7=k"], {"q": 3, "_n": Int64(2), "k": Int64(7)}),
    (["--schema.types", "{b: int}", "--schema.nullToUnset", "true"],
     {"b": 1, "old": Int64(2), "secret": 0, "p": {"q": 3}}),
])
def test_mapping_documents(davit, db, args, expected):
    load(davit, db, [{"b": "1", "old": {"$numberLong": "2"}, "secret": 0, "p": {"q": 3},
                      "v": None}], *args)
    assert encode(dict(*without_ids(db))) == encode(expected)


def test_unloading_with_a_mapping(davit, db):
    db.app.t.insert_many([{"_id": 1, "p": {"q": Int64(3)}, "s": 0}, {"_id": 2, "n": None}])
    assert unload(davit, db, "-m", 'id=_id, q="p.q"') == b"id,q\n1,3\n2,\n"
    assert unload(davit, db, "-c", "json", "-m", "id=_id, *=-s") == (
        b'{"id":1,"p":{"q":{"$numberLong":"3"}}}\n{"id":2,"n":null}\n')


def test_a_refused_document_is_rejected_alone(davit, db):
    db.app.create_collection("t", validator={"n": {"$gte": 0}})
    deep = {}
    for _ in range(197):
        deep = {"a": deep}
    documents = [{"_id": 1, "n": 1}, {"_id": 1.0, "n": 2}, {"_id": 2, "n": -1}, {"_id": 2, "n": 3},
                 {"_id": [1], "n": 4}, {"_id": 3, "n": 5, "big": "x" * 2**24},
                 {"_id": 4, "n": 6, "deep": deep}, {"_id": 5, "n": 7, "big": "x" * (2**24 - 99)}]
    assert load(davit, db, documents, code=1) == (3, 5, 0)
    assert [document["n"] for document in db.app.t.find().sort("_id")] == [1, 3, 7]
    errors = davit.logged("*errors.log")
    assert all(reason in errors for reason in (b"E11000", b"failed validation", b"16 MiB"))


@pytest.mark.parametrize("mode, counts, expected", [
    ("upsert", (3, 1, 0), [{"k": 1, "v": "b"}, {"k": 1, "v": "b"}, {"k": 2}, {"v": "c", "k": 3}]),
    ("update", (2, 1, 1), [{"k": 1, "v": "b"}, {"k": 1, "v": "b"}, {"k": 2}]),
    ("ignore", (2, 0, 2), [{"k": 1}, {"k": 1}, {"k": 2}, {"v": "c", "k": 3}, {"v": "d"}]),
    ("delete", (1, 1, 2), [{"k": 2}]),
])
def test_a_key_that_is_not_unique(davit, db, mode, counts, expected):
    db.app.t.insert_many([{"k": 1}, {"k": 1}, {"k": 2}])
    documents = [{"v": "a", "k": 1}, {"v": "b", "k": 1}, {"v": "c", "k": 3}, {"v": "d"}]
    assert load(davit, db, documents, "--schema.mode", mode, "--schema.key", "[k]",
                code=counts[1]) == counts
    assert sorted(map(str, without_ids(db))) == sorted(str(list(d.items())) for d in expected)


def test_values_are_never_operators(davit, db):
    db.app.t.insert_many([{"_id": 1, "k": "a"}, {"_id": 2}])
    keys = [{"$ne": 0}, {"$regularExpression": {"pattern": ".", "options": ""}}, None]
    assert load(davit, db, [{"k": key} for key in keys], "--schema.mode", "delete",
                "--schema.key", "[k]", code=1) == (0, 1, 2)
    load(davit, db, [{"_id": 2, "v": "$k", "a.b": {"$add": [1]}}], "--schema.mode", "update")
    assert list(db.app.t.find()) == [{"_id": 1, "k": "a"},
                                     {"_id": 2, "v": "$k", "a.b": {"$add": [1]}}]


def test_a_new_collection_gets_its_key(davit, db):
    documents = [{"p": {"k": 1}, "v": "first"}, {"p": {"k": 1}, "v": "second"}]
    load(davit, db, documents, "--schema.key", '["p.k"]', "-dryRun", "true")
    assert db.tables() == []
    assert load(davit, db, documents, "--schema.key", '["p.k"]', code=1) == (1, 1, 0)
    assert without_ids(db) == [list(documents[0].items())]


def test_loading_the_same_file_again(davit, db):
    load(davit, db, [{"n": 1}, {"_id": 1}])
    assert load(davit, db, [{"n": 1}, {"_id": 1}], code=3) == (0, 0, 0)
    assert load(davit, db, [{"n": 1}, {"_id": 1}], "--job.ifLoaded", "load", code=1) == (1, 1, 0)
    load(davit, db, [{"_id": 2}])
    assert load(davit, db, [{"_id": 2}], code=1) == (0, 1, 0)
    assert db.app.t.count_documents({}) == 4


def fail(db, commands, mode, **data):
    db.server.client.admin.command("configureFailPoint", "failCommand", mode=mode,
                                   data={"failCommands": commands.split(), **data})


@pytest.mark.parametrize("code, tries", [(91, 1), (100, 2)], ids=["retried", "resumed"])
def test_a_lost_reply_neither_doubles_nor_rejects(davit, db, code, tries):
    db.app.t.insert_one({"_id": 0, "v": "old"})
    documents = [{"_id": 0}, {"_id": 1}, {"_id": 1}, {"_id": 2}, {"n": 1}, {"n": 1}]
    args = ("--store.maxConnections", 1)
    fail(db, "insert", {"skip": 1}, writeConcernError={"code": code, "errmsg": "lost"})
    with davit.start("load", "-url", davit.write("in.jsonl", lines(documents)).name, *db.args,
                     "-t", "t", *args) as process:
        assert any(b"lost" in line for line in process.stderr)
        fail(db, "insert", "off")
        assert process.wait() == (1 if tries == 1 else 3)
    if tries == 2:
        assert load(davit, db, documents, *args, code=1) == (4, 2, 0)
    assert db.app.t.count_documents({}) == 5
    assert b"2 records that were sent again met equal" in davit.logged("operation.log")
    assert davit.logged("*.bad").decode() == lines([{"_id": 0}, {"_id": 1}])


def test_a_load_is_not_resumed_into_a_collection_that_lost_documents(davit, db):
    davit.write("in.jsonl", lines([{"n": i} for i in range(50_000)]))
    command = ("load", "-url", "in.jsonl", *db.args, "-t", "t")
    with davit.start(*command, "--executor.maxPerSecond", 5000) as process:
        while db.app.t.count_documents({}) < 1500:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        process.terminate()
        assert process.wait() == 4
    db.app.t.delete_many({"n": {"$gt": 0}})
    assert "rows have been removed" in davit(*command, code=3).err


def test_a_server_that_crashes_loses_nothing(davit, db):
    documents = [{"_id": i} if i % 2 else {"n": i} for i in range(20_000)]
    davit.write("in.jsonl", lines(documents))
    with davit.start("load", "-url", "in.jsonl", *db.args, "-t", "t",
                     "--executor.maxPerSecond", 20_000) as process:
        while db.app.t.count_documents({}) < 3000:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        db.server.kill()
        db.server.start()
        db.server.client.close()
        assert process.wait() == 0, process.stderr.read()
    assert sorted(row.get("n", row["_id"]) for row in db.app.t.find()) == list(range(20_000))


def test_unloading_ids_of_every_type_across_faults_and_kills(davit, db):
    ids = [MinKey(), None, float("-inf"), 0.5, Decimal128("1.5"), {"a": 1}, b"x", True,
           datetime(2024, 1, 1), Timestamp(1, 1), MaxKey()]
    ids += [key for i in range(17_000) for key in (i, f"{i}", ObjectId(struct.pack(">IQ", 0, i)))]
    davit.write("in.bson", encode(*({"_id": key} for key in ids)))
    davit("load", "-url", "in.bson", *db.args, "-t", "t")
    command = ("unload", *db.args, "-t", "t", "-c", "bson", "-url", "out", "-maxRecords", 3001)
    with davit.start(*command, "--executor.maxPerSecond", 20_000) as process:
        while len(list(davit.dir.glob("out/*.bson"))) < 3:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
    fail(db, "getMore", {"times": 1}, closeConnection=True)
    summary = davit.summary(*command)
    assert summary["written"] == len(ids) and "spans snapshots" in str(summary["warnings"])
    fail(db, "getMore", "off")
    options = CodecOptions(document_class=RawBSONDocument)
    found = [document.raw for path in davit.dir.glob("out/*.bson")
             for document in bson.decode_all(path.read_bytes(), options)]
    assert sorted(found) == sorted(encode({"_id": key}) for key in ids)


def test_views_and_steps(davit, db):
    load(davit, db, [{"_id": 1}, {"_id": 2}])
    db.app.command("create", "v", viewOn="t", pipeline=[{"$match": {"_id": 2}}])
    assert unload(davit, db, "-c", "json", table="v") == b'{"_id":2}\n'
    assert "view" in davit("load", *db.args, "-t", "v", stdin="a\n1\n", code=3).err
    davit.write("job.conf", json.dumps({"davit": {"store": {"url": db.args[1]}, "job": {
        "steps": [{"name": "drop", "sql": '{"drop": "v"} {"drop": "t"}'}]}}}))
    davit("run", "job.conf")
    assert db.tables() == ["system.views"]


@pytest.mark.parametrize("url, args, message", [
    ("u:s3cret%40@{}/app?tls=true&tlsCAFile={ca}", [], None),
    ("u@{}/app", ["--store.mongodb.passwordFile", "password"], None),
    ("u@{}/?authSource=app", ["--store.mongodb.password", "s3cret@", "-k", "app"], None),
    ("u:s3cret@{}/app", [], "Authentication failed"),
    ("u:s3cret%zz@{}/app", [], "not valid"),
    ("u:s3cret%40@{}/app?tls=true", [], "TLS"),
    ("u:s3cret%40@{}/app?tsl=true", [], "tsl"),
    ("{}/app?tlsCertificateKeyFilePassword=s3cret&tsl=true", [], "tsl"),
    ("{}/app?w=0", [], "w=0"),
    ("{}", [], "names no MongoDB database"),
], ids=range(10))
def test_connecting(davit, db, url, args, message):
    if not db.app.command("usersInfo", "u")["users"]:
        db.app.command("createUser", "u", pwd="s3cret@", roles=["readWrite"])
    davit.write("password", "s3cret@\r\n")
    url = "mongodb://" + url.format(db.server.address, ca=db.server.dir / "cert.pem")
    result = davit("load", "-db", url, "-t", "t", *args, stdin="a\n1\n", code=3 if message else 0)
    assert message in result.err if message else db.app.t.count_documents({}) == 1
    kept = b"".join(path.read_bytes() for path in davit.dir.glob("logs/**/*") if path.is_file())
    assert b"s3cret" not in result.stderr + kept


@pytest.mark.parametrize("start", ["127.0.0.1:1/s3cret@x", "u:a@%2Fs3cret@%2Fnone.sock/app"])
def test_no_part_of_a_password_is_taken_for_the_host_or_database(davit, start):
    result = davit("count", "-db", f"mongodb://{start}", "-t", "t", code=3)
    assert "store.url is not valid" in result.err and "s3cret" not in result.err


@pytest.mark.parametrize("mode, left", [("update", [1] * 9), ("delete", [])])
def test_a_key_that_the_server_cannot_read_does_not_hide_the_others(davit, db, mode, left):
    db.app.t.insert_many([{"k": k, "v": 0} for k in range(9)])
    documents = [{"k": k, "v": 1} for k in (*range(4), {"$undefined": True}, *range(4, 10))]
    assert load(davit, db, documents, "--schema.mode", mode, "--schema.key", "[k]",
                "--store.maxConnections", 1, code=1) == (9, 1, 1)
    assert [document["v"] for document in db.app.t.find()] == left


def test_a_command_that_the_server_cannot_read_is_sent_again_in_halves(davit, db):
    documents = [{"n": n} for n in range(8)]
    fail(db, "insert", {"times": 4}, errorCode=22)
    assert load(davit, db, documents, "--store.maxConnections", 1, code=1) == (7, 1, 0)
    assert sorted(document["n"] for document in db.app.t.find()) == list(range(1, 8))
    assert davit.logged("*.bad").decode() == lines(documents[:1])


def test_a_read_that_is_refused_midway_is_never_passed_over(davit, db):
    db.app.t.insert_many([{"_id": n, "v": "v" * 2**20} for n in range(17)])
    fail(db, "getMore", {"times": 1}, errorCode=13)
    unload(davit, db, "-url", "out", "-c", "bson", "--executor.onUnreadableRange", "continue",
           "--store.maxConnections", 1, code=3)
    assert not (davit.dir / "out/_manifest").exists()


def through(proxy):
    return "-db", f"mongodb://127.0.0.1:{proxy.port}/app", "-t", "t", "--store.maxConnections", 1


def test_a_write_that_the_server_cuts_short_is_sent_again(davit, db):
    duplicate, interrupted = (b"\x10code\0" + struct.pack("<i", code) for code in (11000, 11600))

    class Interrupting(Proxy):
        def pass_replies(self, client, server):
            with suppress(OSError):
                while data := server.recv(1 << 16):
                    if duplicate in data and self.faults.pop("once", None):
                        data = data.replace(duplicate, interrupted)
                    client.sendall(data)

    db.app.t.insert_one({"_id": 1, "v": "old"})
    davit.write("in.jsonl", lines([{"v": "a"}, {"_id": 0}, {"_id": 1}, {"_id": 2}]))
    with Interrupting(db.server.port, {"once": True}) as proxy:
        result = davit("load", "-url", "in.jsonl", *through(proxy), code=1)
    assert "cut short by error 11600" in result.err
    assert [row.get("v") for row in db.app.t.find().sort("_id")] == [None, "old", None, "a"]
    assert davit.logged("*.bad").decode() == lines([{"_id": 1}])


@needs_arrow
@pytest.mark.parametrize("change, mapping, cause", [
    ({"late": 1}, [], b"a field that no document had"),
    ({"n": "text"}, [], b"a type that it did not have"),
    ({"p.q": "text"}, ["-m", '_id=_id, n=n, q="p.q"'],
     b"a type that it did not have")], ids=["field", "type", "nested-type"])
def test_a_document_that_outgrows_the_columns_is_rejected(davit, db, change, mapping, cause):
    db.app.t.insert_many([{"_id": n, "n": n, "p": {"q": n}} for n in range(3)])
    meanwhile = {0: lambda: db.app.t.update_one({"_id": 1}, {"$set": change})}
    with Proxy(db.server.port, meanwhile, b"\x03hint\0") as proxy:
        davit("unload", *through(proxy), *mapping, "-url", "some.parquet", code=1)
    assert cause in davit.logged("*errors.log")
    unload(davit, db, *mapping, "-url", "all.parquet")
    for name, ids in ("some", [0, 2]), ("all", [0, 1, 2]):
        davit("load", "-url", f"{name}.parquet", *db.args, "-t", name)
        assert sorted(row["_id"] for row in db.app[name].find()) == ids


def test_a_view_that_is_cut_midway_is_not_read_twice(davit, db):
    db.app.t.insert_many([{"_id": n} for n in range(10_050)])
    db.app.command("create", "v", viewOn="t", pipeline=[])
    job = "unload", *db.args, "-t", "v", "-c", "json", "-url", "out", "-maxRecords", 1000
    fail(db, "getMore", {"times": 1}, closeConnection=True)
    assert "cannot be read" in davit(*job, code=3).err
    assert not (davit.dir / "out/_manifest").exists()
    davit(*job)
    assert sorted(json.loads(line)["_id"] for path in davit.dir.glob("out/*.json*")
                  for line in path.read_text().split()) == list(range(10_050))


@needs_arrow
def test_an_unload_is_not_continued_after_a_field_changed_its_type(davit, db):
    db.app.t.insert_many([{"_id": n, "v": n} for n in range(2000)])
    job = "unload", *db.args, "-t", "t", "-url", "out", "-c", "parquet", "-maxRecords", 100
    with davit.start(*job, "--executor.maxPerSecond", 500) as process:
        eventually(lambda: list(davit.dir.glob("out/*.parquet")))
        process.terminate()
        assert process.wait() == 4
    db.app.t.update_one({"_id": 1999}, {"$set": {"v": "text"}})
    assert "fields or their types have changed" in davit(*job, code=3).err
