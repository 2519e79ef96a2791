"""`davit ingest`, on SQLite and MongoDB."""

import gzip
import json
import re
import shlex
import shutil
import signal
import struct
import tarfile
import time
from datetime import datetime

import bson
import pytest
from bson import Binary, Decimal128, Int64, ObjectId
from bson.raw_bson import DEFAULT_RAW_BSON_OPTIONS as RAW

from postgres_proxy import REQUEST_LOST, Proxy
from stores import mongodb
from test_mongodb import EVERY_TYPE, OID, encode, fail, lines

pytestmark = pytest.mark.xdist_group("mongodb")

MIXED = '{"_id":1,"n":1}\n{"_id":3.5,"n":2}\n{"_id":"c","n":3}\n{"_id":"","n":4}\n'


class Buckets:
    """Reads the buckets of the database `app` with the store's own client."""

    def __init__(self, davit, mongo=None):
        self.davit, self.mongo = davit, mongo
        self.args = ["-db", f"mongodb://{mongo.server.address}/"] if mongo else []

    def run(self, command, **options):
        return self.davit(*shlex.split(command), *self.args, **options)

    def ingest(self, arguments, **options):
        return json.loads(self.run(f"ingest {arguments} --json", **options).stdout)

    def unload(self, name, connector="bson"):
        return self.run(f"unload -profile hoarddb -k app -t {name} -c {connector}").stdout

    def names(self):
        if self.mongo:
            return sorted(self.mongo.tables())
        rows = self.davit.rows("SELECT name FROM sqlite_schema WHERE name LIKE 'app.%' ORDER BY 1")
        return [name.removeprefix("app.") for name, in rows]

    def values(self, name, field="n"):
        if self.mongo:
            return [document.get(field) for document in self.mongo.app[name].find()]
        term = field if field == "_id_" else f"document ->> '{field}'"
        return [value for value, in self.davit.rows(f'SELECT {term} FROM "app.{name}" '
                                                    "ORDER BY rowid")]

    def by_key(self, name):
        return dict(zip(self.values(name, "_id_"), self.values(name)))


@pytest.fixture
def mongo(davit, request, tmp_path_factory):
    return Buckets(davit, next(mongodb.database(request, tmp_path_factory)))


@pytest.fixture
def sqlite(davit):
    return Buckets(davit)


@pytest.fixture(params=["sqlite", "mongo"])
def app(request):
    return request.getfixturevalue(request.param)


def users(count):
    return b"".join(bson.encode({"_id": ObjectId(f"{n:024x}"), "n": n}) for n in range(count))


def split(documents):
    return [document.raw for document in bson.decode_all(documents, RAW)]


def without_key(document):
    members = document[4:document.rindex(b"\2_id_\0")]
    return struct.pack("<i", len(members) + 5) + members + b"\0"


def test_the_manuals_first_files(davit, app):
    size = davit.write("users.bson", users(5000)).stat().st_size
    davit.write("events.jsonl", lines({"n": n} for n in range(3000)))
    told = app.run("ingest users.bson --into app.users").err
    assert re.search(r"ingest: users.bson → app.users — 5,000 read, 5,000 applied in \d+\.\ds "
                     r"\([\d,]+ docs/s\)\n  note: re-running this command applies the same", told)
    told = app.run("ingest events.jsonl --into app.events --type fifo").err
    assert "3,000 read, 3,000 applied" in told and "app.events is a fifo bucket" in told
    assert sorted(app.values("users")) == list(range(5000))
    assert app.values("events") == list(range(3000))

    told = app.run("ingest users.bson --into app.events --type btree", code=2).err
    assert "app.events is type fifo, not btree" in told and len(app.values("events")) == 3000
    app.run("ingest users.bson --into app.users --on-error skip --rejects users.rejects.bson")
    assert len(app.values("users")) == 5000 and not (davit.dir / "users.rejects.bson").exists()
    app.run("ingest users.bson --into app.events")
    assert app.values("events") == [*range(3000), *range(5000)]

    summary = app.ingest("--no-resume users.bson --into app.users2")
    counts = {"documents_read": 5000, "documents_applied": 5000, "documents_skipped": 0}
    assert summary == {
        "ok": True, "partial": False, "dry_run": False, "input": "users.bson", "format": "bson",
        "database": "app",
        "buckets": [{"bucket": "users2", "store_type": "hash", "created": True, **counts,
                     "documents_overwritten": 0, "ids_minted": 0, "idempotent": True,
                     "batch_budget_final": 2097152}],
        **counts, "bytes_read": size, "elapsed_ms": summary["elapsed_ms"], "resume_file": "",
        "in_doubt_batch": None, "indexes_reported": [], "warnings": [], "errors": []}


def test_the_manuals_bad_documents(davit, app):
    davit.write("mixed.jsonl", MIXED)
    for _ in range(2):
        told = app.run("ingest mixed.jsonl --into app.mixed", code=2).err
        assert "mixed.jsonl, line 2: _id is a double" in told and "2 read, 1 applied in" in told
        assert app.by_key("mixed") == {"1": 1}
    told = app.run("ingest mixed.jsonl --into app.mixed --on-error skip "
                   "--rejects mixed.rejects.jsonl", code=3).err
    assert "4 read, 2 applied, 2 skipped in" in told
    assert "  skipped: 2 document(s) (lines 2, 4); rejects in mixed.rejects.jsonl" in told
    rejects = davit.dir / "mixed.rejects.jsonl"
    assert rejects.read_text() == '{"_id":3.5,"n":2}\n{"_id":"","n":4}\n'
    assert rejects.stat().st_mode & 0o777 == 0o600
    app.run("ingest mixed.rejects.jsonl --into app.mixed --id-as extjson")
    assert app.by_key("mixed") == {"1": 1, "3.5": 2, "c": 3, '""': 4}

    rejects.write_text("mine\n")
    summary = app.ingest(f"mixed.jsonl --into app.t --on-error=skip --rejects {rejects}", code=3)
    assert summary["errors"] == [{"document": 2, "reason": "_id is a double"},
                                 {"document": 4, "reason": "_id is an empty string"}]
    assert (summary["ok"], summary["partial"], rejects.read_text()) == (False, True, "mine\n")


@pytest.mark.parametrize("kind", ["hash", "fifo"])
def test_the_manuals_interruption(davit, app, kind):
    davit.write("users.bson", users(4000))
    command = f"ingest users.bson --into app.bigusers --state s4.state --type {kind}"
    with davit.start(*command.split(), *app.args, "--executor.maxPerSecond", 500) as process:
        while process.poll() is None and not ("bigusers" in app.names() and app.values("bigusers")):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        told = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 4 and "ingest: interrupted." in told and "s4.state" in told
    assert 0 < len(app.values("bigusers")) < 4000
    told = app.run(command).err
    assert "Resuming" in told and "4,000 read, 4,000 applied" in told
    found = app.values("bigusers")
    assert (found if kind == "fifo" else sorted(found)) == list(range(4000))


def test_keys_come_from_ids(davit, app):
    davit.write("in.bson", encode(
        {"_id": "a", "n": 0}, {"_id": ObjectId(OID), "n": 1}, {"_id": -7, "n": 2},
        {"_id": Int64(2**62), "n": 3}, {"_id": 1.5, "_id_": "own", "n": 4},
        {"_id": Binary(b"\1"), "n": 5}, {"n": 6}, {"n": 6}))
    for _ in range(2):
        bucket, = app.ingest("in.bson --into app.t")["buckets"]
        found = app.by_key("t")
        minted = {key: 6 for key in found if re.fullmatch("[0-9a-f]{24}", key) and key != OID}
        assert (bucket["ids_minted"], len(minted)) == (2, 2)
        assert found == {"a": 0, OID: 1, "-7": 2, str(2**62): 3, "own": 4, **minted,
                         '{"$binary":{"base64":"AQ==","subType":"00"}}': 5}


def test_other_ids_need_extjson(davit, app):
    cases = [(2.5, "a double", "2.5"), (True, "a boolean", "true"), (None, "a null", "null"),
             (Decimal128("1.0"), "a Decimal128", '{"$numberDecimal":"1.0"}'),
             (datetime(2024, 5, 1), "a date", '{"$date":"2024-05-01T00:00:00Z"}'),
             ({"a": 1}, "a document", '{"a":1}'), ("", "an empty string", '""')]
    cases += [] if app.mongo else [([1], "an array", "[1]")]
    davit.write("in.bson", encode(*({"_id": case[0]} for case in cases), {"_id_": 5}))
    summary = app.ingest("in.bson --into app.t --on-error skip", code=3)
    assert [error["reason"] for error in summary["errors"]] == [
        *(f"_id is {case[1]}" for case in cases), "_id_ is not a string"]
    assert app.values("t") == []
    davit.write("in.bson", encode(*({"_id": case[0]} for case in cases)))
    app.ingest("in.bson --into app.t --id-as extjson")
    assert set(app.by_key("t")) == {case[2] for case in cases}


@pytest.mark.parametrize("kind", ["hash", "btree", "heap"])
def test_the_last_document_replaces_the_others_with_its_key(davit, app, kind):
    davit.write("in.jsonl", lines([{"_id": 5, "n": 1, "old": 1}, {"_id": 6, "n": 2, "old": 1},
                                   {"_id": "5", "n": 3}, {"_id": 6, "n": 4}]))
    summary = app.ingest(f"in.jsonl --into app.t --type {kind}")
    bucket, = summary["buckets"]
    assert (bucket["store_type"], bucket["documents_overwritten"]) == (kind, 2)
    assert ["mixes _id types" in warning for warning in summary["warnings"]] == [True]
    assert app.by_key("t") == {"5": 3, "6": 4} and app.values("t", "old") == [None, None]
    assert set(app.values("t", "_id")) == {"5", 6}
    assert app.ingest("in.jsonl --into app.t")["buckets"][0]["store_type"] == kind


@pytest.mark.parametrize("kind", ["fifo", "lifo"])
def test_an_append_keeps_order_and_ids_and_is_remembered(davit, app, kind):
    documents = encode({"n": 0, "_id": 9}, {"_id": 9, "n": 1}, {"_id": 1.5, "n": 2}, {"n": 3})
    davit.write("in.bson", documents)
    assert not app.ingest(f"in.bson --into app.t --type {kind}")["buckets"][0]["idempotent"]
    assert re.search("second copy.*--again", app.run("ingest in.bson --into app.t", code=2).err)
    app.ingest("in.bson --into app.t --again --accept-duplicates")
    assert app.unload("t") == documents * 2


def test_an_append_goes_on_after_its_bad_line_is_mended(davit, app):
    first = lines([{"n": 0}, {"n": 1}])
    for name, way in ("a", f"--from-offset {len(first)}"), ("b", "--resume-anyway"):
        davit.write("in.jsonl", first + '{"n":2,}\n{"n":3}\n')
        app.ingest(f"in.jsonl --into app.{name} --type fifo", code=2)
        davit.write("in.jsonl", first + '{"n":2}\n{"n":3}\n')
        assert "changed" in app.ingest(f"in.jsonl --into app.{name}", code=2)["stopped_because"]
        app.ingest(f"in.jsonl --into app.{name} {way}")
        assert app.values(name) == [0, 1, 2, 3]


@pytest.mark.parametrize("kind", ["hash", "fifo"])
def test_every_bson_type_comes_back(davit, app, shared_data, kind):
    odd_nan = struct.unpack("<d", struct.pack("<Q", 0x7FF8000000000001))[0]
    documents = [encode(EVERY_TYPE), (shared_data / "bson/all_types.bson").read_bytes(),
                 encode({"_id": 1, "looks": {"$date": 5}, "nan": odd_nan}),
                 encode({"_id": 2, "reals": [0.1, 1e22, -0.0, 2.0], "text": "2024-05-01T00:00:00Z",
                         "dates": [datetime(1969, 1, 1), datetime(9999, 12, 31)], "l": Int64(1)})]
    for number, document in enumerate(documents):
        davit.write("in.bson", document)
        app.ingest(f"in.bson --into app.t{number} --type {kind}")
        found = app.unload(f"t{number}")
        if app.mongo and kind == "hash":
            found = b"".join(map(without_key, split(found)))
        assert sorted(split(found)) == sorted(split(document))


def test_unloaded_json_lines_ingest_again(davit, app):
    davit.write("in.bson", encode(EVERY_TYPE))
    app.ingest("in.bson --into app.a")
    davit.write("out.jsonl", app.unload("a", "json"))
    assert app.ingest("out.jsonl --into app.b")["format"] == "jsonl"
    assert app.unload("b") == app.unload("a")


def test_a_repeated_key_is_refused_at_any_depth(davit, sqlite):
    wide = ",".join(f'"k{n}":0' for n in range(40))
    davit.write("in.jsonl", '{"n":1,"a":{"n":1},"b":[{"n":1},{"n":1}]}\n{"a":1,"a":1}\n'
                f'{{"a":[{{"b":1,"b":2}}]}}\n{{{wide},"k7":1}}\n{{{wide},"n":2}}\n{{"a":1}} x\n')
    errors = sqlite.ingest("in.jsonl --into app.t --on-error skip", code=3)["errors"]
    assert [(error["document"], "repeated" in error["reason"]) for error in errors] == [
        (2, True), (3, True), (4, True), (6, False)]
    assert sorted(sqlite.values("t")) == [1, 2]
    twice = bson.encode({"a": 1, "b": 2}).replace(b"b\0", b"a\0")
    assert "repeated" in sqlite.run("ingest - --format bson --into app.u", stdin=twice, code=2).err


@pytest.mark.parametrize("name", ["array.json", "pretty.json", "packed.bson", "dump", "dump.tar.gz",
                                  "dump/users.bson", "- --format jsonl"])
def test_what_hoarddb_refuses_loads_and_metadata_never_does(davit, sqlite, name):
    document = {"_id": 1, "n": 7}
    davit.write("array.json", json.dumps([document]))
    davit.write("pretty.json", json.dumps(document, indent=2))
    davit.write("packed.bson", gzip.compress(encode(document)))
    davit.write("dump/users.bson", encode(document))
    davit.write("dump/users.metadata.json", '{"indexes":[]}')
    with tarfile.open(davit.dir / "dump.tar.gz", "w:gz") as archive:
        archive.add(davit.dir / "dump", "dump")
    summary = sqlite.ingest(f"{name} --into app.t", stdin=lines([document]))
    assert sqlite.by_key("t") == {"1": 7}
    assert [path.endswith("users.metadata.json") for path in summary["indexes_reported"]] == [
        True] * name.startswith("dump")
    assert (summary["resume_file"] == "") == name.startswith("-")


def test_a_dry_run_writes_nothing(davit, app):
    davit.write("mixed.jsonl", MIXED)
    summary = app.ingest("mixed.jsonl --into app.t --dry-run --on-error skip", code=3)
    assert (summary["dry_run"], summary["documents_applied"], summary["documents_skipped"]) == (
        True, 2, 2)
    assert not (davit.dir / "davit.db").exists() and not list(davit.dir.glob("logs/state/*.json"))
    assert app.names() == []


@pytest.mark.parametrize("arguments, code, words", [
    ("in.jsonl", 1, "--into is required"),
    ("--into app.t", 1, "FILE is required"),
    ("in.jsonl --into t", 1, "expected DB.BUCKET"),
    ("in.jsonl --into app.t --type list", 1, "expected one of hash"),
    ("in.jsonl --into app.t --no-creat", 1, "did you mean --no-create"),
    ("in.jsonl --into app.t --from-offset x", 1, "--from-offset"),
    ("missing.jsonl --into app.t", 1, "missing.jsonl"),
    *((f"in.jsonl --into app.t {flag}", 1, f"-{flag.split()[0].lstrip('-')}: davit does not speak")
      for flag in ("--address 127.0.0.1:7433", "--user admin", "--password hunter2", "-insecure",
                   "--auth-token hunter2", "--config c", "--fingerprint f", "--insecure")),
    ("in.jsonl --into app.t --no-create", 2, "does not exist"),
    ("in.jsonl --into app.t --type blob", 2, "holds payloads"),
    ("in.jsonl --into app.plain", 2, "not a bucket"),
    ("in.csv --into app.t", 2, "takes BSON or JSON"),
    ("a.metadata.json --into app.t", 2, "holds no documents"),
    ("in.jsonl --into app.t -db sqlite:no/such.db", 6, "cannot use the directory"),
])
def test_refusals_leave_the_target_as_it_was(davit, sqlite, arguments, code, words):
    davit.write("in.jsonl", '{"n":1}\n')
    davit.write("a.metadata.json", "{}")
    davit.write("in.csv", "n\n1\n")
    davit.script('CREATE TABLE "app.plain" (n)')
    result = sqlite.run(f"ingest {arguments} --json", code=code)
    assert words in json.loads(result.stdout)["stopped_because"] and "hunter2" not in result.err
    assert sqlite.names() == ["plain"]


def test_an_expiry_index_must_be_allowed(davit, mongo):
    davit.write("in.jsonl", '{"_id":1,"n":1}\n')
    mongo.mongo.app.t.create_index("at", expireAfterSeconds=60)
    assert "--allow-expiring" in mongo.run("ingest in.jsonl --into app.t", code=2).err
    assert len(mongo.mongo.app.t.index_information()) == 2 and mongo.values("t") == []
    mongo.run("ingest in.jsonl --into app.t --allow-expiring")
    assert mongo.by_key("t") == {"1": 1}


def test_a_unique_index_skips_only_the_documents_that_break_it(davit, mongo):
    davit.write("in.jsonl", lines({"_id": n, "n": n % 3} for n in range(4)))
    mongo.mongo.app.t.create_index("n", unique=True)
    summary = mongo.ingest("in.jsonl --into app.t --on-error skip", code=3)
    assert summary["documents_skipped"] == 1 and sorted(mongo.values("t")) == [0, 1, 2]
    kept = list(mongo.mongo.app.t.find().sort("n"))
    davit.write("in.jsonl", lines([{"_id": "2", "n": 1}]))
    mongo.ingest("in.jsonl --into app.t --on-error skip", code=3)
    assert list(mongo.mongo.app.t.find().sort("n")) == kept


def test_a_refused_login_has_its_own_code(davit, mongo):
    davit.write("in.jsonl", "{}")
    davit("ingest", "in.jsonl", "--into", "app.t", "-db",
          f"mongodb://nobody:wrong@{mongo.mongo.server.address}/", code=7)


@pytest.mark.slow  # It waits out every retry.
@pytest.mark.parametrize("kind", ["hash", "fifo"])
def test_a_lost_reply_has_its_own_code_and_doubles_nothing(davit, mongo, kind):
    davit.write("in.bson", users(50))
    fail(mongo.mongo, "insert update", "alwaysOn", writeConcernError={"code": 91, "errmsg": "lost"})
    try:
        assert not mongo.ingest(f"in.bson --into app.t --type {kind}", code=8)["ok"]
    finally:
        fail(mongo.mongo, "insert", "off")
    assert mongo.ingest("in.bson --into app.t")["documents_applied"] == 50
    assert sorted(mongo.values("t")) == list(range(50))


@pytest.mark.parametrize("kind", ["hash", "fifo"])
def test_a_bucket_that_was_dropped_is_filled_from_the_start(davit, app, kind):
    davit.write("in.jsonl", lines({"_id": n, "n": n} for n in range(5)) + "{\n")
    for _ in range(2):
        app.ingest(f"in.jsonl --into app.t --type {kind}", code=2)
        assert sorted(app.values("t")) == list(range(5))
        if app.mongo:
            app.mongo.app.t.drop()
        else:
            davit.script('DROP TABLE "app.t"')


def test_help_and_the_man_page_list_the_flags(davit):
    for words in ("help", "ingest"), ("ingest", "--help"):
        assert b"--type hash|btree|heap|fifo|lifo" in davit(*words).stdout
    assert rb"\-\-allow\-expiring" in davit("help", "--format", "man1").stdout
    assert b"--on-error) offered='stop skip'" in davit("help", "--format", "bash").stdout


def test_a_resumed_pipe_mints_the_ids_that_it_would_have(davit, sqlite, tmp_path_factory):
    command = "load -profile hoarddb -url - -c json -k app -t t"
    text = '{"n":1}\n{"n":}\n{"n":2}\n'
    sqlite.run(command, stdin=text, code=2)
    stopped = shutil.copytree(davit.dir, tmp_path_factory.mktemp("stopped") / "copy")
    found = []
    for _ in range(2):
        shutil.copytree(stopped, davit.dir, dirs_exist_ok=True)
        sqlite.run(f"{command} -maxErrors -1", stdin=text, code=3)
        found.append(sqlite.by_key("t"))
    assert sorted(found[0].values()) == [1, 2] and found[0] == found[1]


def load_other_ids(davit, mongo, *documents):
    """Fills a bucket, and returns the start of a command that loads `documents` into it."""
    davit.write("old.jsonl", lines([{"_id": 5, "n": 1}, {"_id": 6, "n": 2}, {"_id": 7, "n": 9}]))
    mongo.ingest("old.jsonl --into app.t --type hash")
    davit.write("new.jsonl", lines(documents))
    return ("load", "-url", "new.jsonl", "-t", "t", "--schema.bucket", "auto",
            "--store.maxConnections", 1)


def through(proxy):
    return "-db", f"mongodb://127.0.0.1:{proxy.port}/app?directConnection=true"


def test_a_bucket_whose_index_is_no_longer_unique_is_refused(davit, mongo):
    db, job = mongo.mongo, load_other_ids(davit, mongo, {"_id": "5", "n": 0})
    key = db.app.t.index_information()["bucket_hash"]["key"]
    db.app.t.drop_index("bucket_hash")
    db.app.t.create_index(key, name="bucket_hash")
    assert "bucket_hash is not unique" in davit(*job, *db.args, code=3).err
    assert db.app.t.count_documents({}) == 3


def test_nothing_is_deleted_for_a_document_that_the_validator_refuses(davit, mongo):
    db, job = mongo.mongo, load_other_ids(davit, mongo, {"_id": "5", "n": 0})
    db.app.command("collMod", "t", validator={"n": {"$gt": 0}})
    with Proxy(db.server.port, {}, b"\2delete\0") as proxy:
        davit(*job, *through(proxy), code=1)
    assert proxy.seen == 0 and mongo.by_key("t") == {"5": 1, "6": 2, "7": 9}


@pytest.mark.parametrize("fault", ["none", "older-than-the-rule", "cut", "reply-lost"])
def test_a_document_is_put_back_if_the_one_with_another_id_is_refused(davit, mongo, fault):
    db = mongo.mongo
    job = load_other_ids(davit, mongo, {"_id": "6", "n": 3}, {"_id": "5", "n": 9})
    db.app.t.create_index("n", unique=True)
    if fault == "older-than-the-rule":
        db.app.command("collMod", "t", validator={"n": {"$ne": 1}})
    if fault == "reply-lost":
        fail(db, "delete", {"times": 1}, writeConcernError={"code": 91, "errmsg": "lost"})
    with Proxy(db.server.port, {1: REQUEST_LOST} if fault == "cut" else {},
               b"\2insert\0") as proxy:
        summary = davit.summary(*job, *through(proxy), code=1)
    assert not proxy.faults and (summary["written"], summary["rejected"]) == (1, 1)
    assert {row["_id"]: row["n"] for row in db.app.t.find()} == {5: 1, "6": 3, 7: 9}


def test_a_document_that_cannot_be_put_back_is_reported(davit, mongo):
    db, job = mongo.mongo, load_other_ids(davit, mongo, {"_id": "5", "n": 3})
    with Proxy(db.server.port, {0: lambda: fail(db, "insert", {"times": 2}, errorCode=13)},
               b"\2delete\0") as proxy:
        assert "could not be put back" in davit(*job, *through(proxy), code=3).err
        davit(*job, *through(proxy))
    assert mongo.by_key("t") == {"5": 3, "6": 2, "7": 9}
