"""BSON and Extended JSON, against PyMongo's own reader and writer."""

import datetime
import json
import struct

import bson
import pytest
from bson import json_util

WHEN = datetime.datetime(2024, 1, 31, 12, 0, 0, 120000)
VALUES = {
    "oid": bson.ObjectId("546651e74bf6e4cb017c5312"),
    "text": "é\0\"", "yes": True, "long": bson.Int64(5), "big": bson.Int64(-2**63), "real": 4.0,
    "decimal": bson.Decimal128("12.50"), "no_number": bson.Decimal128("NaN"),
    "when": WHEN, "early": datetime.datetime(1815, 6, 18, 0, 0, 0, 1000),
    "bytes": b"\0\xff", "custom": bson.Binary(b"abc", 0x80), "old": bson.Binary(b"abc", 2),
    "stamp": bson.Timestamp(2**32 - 1, 7), "regex": bson.Regex("^a\\d", "im"),
    "code": bson.Code("f()"), "scoped": bson.Code("g()", {"x": bson.Int64(1)}),
    "least": bson.MinKey(), "most": bson.MaxKey(), "nothing": None,
}
DOCUMENT = VALUES | {"inner": VALUES | {"int": 1, "far": float("-inf")},
                     "list": [1, bson.Int64(1), 1.0, 0.1 + 0.2, [WHEN], {"$ref": "c", "$id": 1}]}
ENCODED = bson.BSON.encode(DOCUMENT)


def extended(options):
    return json_util.dumps(DOCUMENT, json_options=options) + "\n"


def load(davit, name, content, *args, **options):
    davit.write(name, content)
    return davit.summary("load", "-url", name, "-t", "t", *args, **options)


def unload(davit, *args):
    return davit("unload", "-t", "t", *args).stdout


@pytest.mark.parametrize("name, content", [
    ("in.bson", ENCODED), ("dump", ENCODED),
    ("in.json", extended(json_util.CANONICAL_JSON_OPTIONS)),
], ids=["bson", "recognised", "canonical"])
def test_every_type_comes_back_from_a_created_table(davit, name, content):
    load(davit, name, content)
    assert bson.decode_all(unload(davit, "-c", "bson")) == [bson.BSON(ENCODED).decode()]
    assert unload(davit, "-c", "bson") == ENCODED


@pytest.mark.parametrize("form, options", [("canonical", json_util.CANONICAL_JSON_OPTIONS),
                                           ("relaxed", json_util.RELAXED_JSON_OPTIONS)])
def test_extended_json_is_written_as_pymongo_writes_it(davit, form, options):
    load(davit, "in.bson", ENCODED)
    written = unload(davit, "-c", "json", "--connector.json.extendedJson", form)
    assert json.loads(written) == json.loads(extended(options))


@pytest.mark.parametrize("name, content", [
    ("in.bson", ENCODED),
    ("relaxed.json", extended(json_util.RELAXED_JSON_OPTIONS)),
    ("legacy.json", extended(json_util.LEGACY_JSON_OPTIONS).replace("-Infinity", "0")),
], ids=["bson", "relaxed", "legacy"])
def test_an_existing_table_gets_plain_values(davit, name, content):
    davit.script("CREATE TABLE t (id TEXT, n INTEGER, b BLOB, at TIMESTAMP, deep TEXT)")
    load(davit, name, content, "-m",
         'oid = id, long = n, bytes = b, "list.4.0" = at, "inner.decimal" = deep')
    assert davit.rows("SELECT id, n, b, strftime('%Y-%m-%d %H:%M:%f', at), deep FROM t") == [
        ("546651e74bf6e4cb017c5312", 5, b"\0\xff", "2024-01-31 12:00:00.120", "12.50")]


@pytest.mark.parametrize("value, args", [
    ('{"$numberLong":"5"}', ["--connector.json.extendedJson", "off"]),
    ('{"$date":"nope"}', []), ('{"$numberInt":"2147483648"}', []),
    ('{"$oid":"546651e74bf6e4cb017c5312","more":1}', []),
])
def test_what_is_not_a_wrapper_stays_an_object(davit, value, args):
    davit.script("CREATE TABLE t (v TEXT)")
    load(davit, "in.json", f'{{"v":{value}}}', *args)
    assert davit.rows("SELECT v FROM t") == [(value,)]


def test_numbers_take_a_type_that_keeps_them(davit):
    load(davit, "in.json", '{"v":[1,4294967296,18446744073709551616,0.1,0.10000000000000000001,'
                           '1e400,{"$uuid":"7d1c3a52-64b0-4e0f-9a17-2c5de8f0b9a4"}]}')
    written = unload(davit, "-c", "json", "--connector.json.extendedJson", "canonical")
    assert json.loads(written)["v"] == [
        {"$numberInt": "1"}, {"$numberLong": "4294967296"},
        {"$numberDecimal": "18446744073709551616"}, {"$numberDouble": "0.1"},
        {"$numberDecimal": "0.10000000000000000001"}, {"$numberDecimal": "1E+400"},
        {"$binary": {"base64": "fRw6UmSwTg+aFyxd6PC5pA==", "subType": "04"}}]


def nested(depth):
    document = bson.BSON.encode({})
    for _ in range(depth):
        document = struct.pack("<i", len(document) + 8) + b"\3v\0" + document + b"\0"
    return document


GOOD = bson.BSON.encode({"v": "ok"})


@pytest.mark.parametrize("bad, cause", [
    (GOOD.replace(b"ok", b"\xff\xfe"), "UTF-8"), (GOOD.replace(b"\2v", b"\x42v"), "types"),
    (nested(5000), "limit of 200"),
], ids=["text", "type", "deep"])
def test_a_bad_document_is_one_reject(davit, bad, cause):
    summary = load(davit, "in.bson", GOOD + bad + GOOD, code=1)
    assert (summary["written"], summary["rejected"]) == (2, 1)
    assert davit.logged("connector.bad") == bad
    assert cause in davit.logged("connector-errors.log").decode(errors="replace")


@pytest.mark.parametrize("tail, cause", [(GOOD[:-3], "cut short"), (b"\1", "cut short"),
                                         (b"id,name\n", "connector.name")])
def test_a_damaged_file_fails(davit, tail, cause):
    davit.write("in.bson", GOOD + tail)
    assert cause in davit("load", "-url", "in.bson", "-t", "t", code=3).err


def test_mongodump_and_mongoexport_files_agree(davit, shared_data):
    for name in ("bson", "json"):
        davit("load", "-url", shared_data / "bson" / f"sample.{name}", "-t", f"from_{name}")
    assert davit.rows("SELECT * FROM from_bson") == davit.rows("SELECT * FROM from_json")
    expected = bson.decode_all((shared_data / "bson" / "sample.bson").read_bytes())
    unloaded = bson.decode_all(davit("unload", "-t", "from_bson", "-c", "bson").stdout)
    assert [{k: v for k, v in row.items() if v is not None} for row in unloaded] == expected


def test_the_public_file_of_every_type(davit, shared_data):
    source = shared_data / "bson" / "all_types.bson"
    davit("load", "-url", source, "-t", "t")
    unloaded = bson.decode_all(unload(davit, "-c", "bson"))
    expected = bson.decode_all(source.read_bytes())
    assert [{key: row[key] for key in original} for row, original in zip(unloaded, expected)] == (
        expected)
