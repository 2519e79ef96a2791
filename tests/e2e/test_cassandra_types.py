"""Values on their way into and out of Cassandra."""

import re
from datetime import datetime, timezone
from random import Random
from uuid import UUID

import pytest
from cassandra.cqltypes import BytesType
from cassandra.protocol import ResultMessage, _ProtocolHandler

from cassandra_server import ONE_WORKER, keyspace  # noqa: F401

pytestmark = ONE_WORKER

TYPE = 'CREATE TYPE place (street text, "Zip" int, since duration, tags frozen<set<int>>)'
EXTREMES = {
    "ascii": ["''", "' a\"b,'"],
    "text": ["''", "'null'", "'Zürich 東京 😀'", "'a\nb\r\n'"],
    "blob": ["0x", "0x00ff", "0xd31000"],
    "boolean": ["true", "false"],
    "tinyint": ["-128", "127"],
    "smallint": ["-32768", "32767"],
    "int": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "varint": ["0", "128", "-129", "9223372036854775808", "-9223372036854775809", str(-2 ** 127),
               "9" * 300],
    "decimal": ["0.00", "-1.10", "1E+30", "1E-400", "-" + "7" * 40 + ".250", "1" * 30 + "E-99"],
    "float": ["-0.0", "1.4E-45", "3.4028235E38", "NaN", "-Infinity"],
    "double": ["-0.0", "4.9E-324", "1.7976931348623157E308", "NaN", "Infinity"],
    "date": ["0", "4294967295", "'1969-12-31'"],
    "time": ["'00:00:00'", "'23:59:59.999999999'"],
    "timestamp": ["-1", "0", "-9223372036854775808", "9223372036854775807", "253402300800000"],
    "duration": ["0s", "-1y2mo3d4h5ns", "2147483647mo2147483647d9223372036854775807ns"],
    "uuid": ["00000000-0000-0000-0000-000000000000", "ffffffff-ffff-4fff-bfff-ffffffffffff"],
    "timeuuid": ["00000000-0000-1000-8080-808080808080"],
    "inet": ["'0.0.0.0'", "'::1'", "'2001:db8::ff'"],
    "list<text>": ["['', 'a', 'a']"],
    "frozen<list<int>>": ["[]", "[3, 1]"],
    "frozen<set<blob>>": ["{}", "{0x, 0x01}"],
    "map<timestamp, decimal>": ["{-1: 1.10, 5: 12345678901234567890.123456789}"],
    "frozen<map<frozen<list<int>>, frozen<set<tuple<int, text>>>>>":
        ["{}", "{[]: {}, [1]: {(1, null), (2, 'b')}}"],
    "tuple<int, text, frozen<list<double>>>": ["(null, null, null)", "(1, '', [])"],
    "frozen<place>": ["{street: null}", "{street: '', \"Zip\": 1, since: 1d, tags: {}}"],
    "place": ["{street: 'Quay', tags: {2, -1}}"],
}
VECTORS = {
    "vector<float, 3>": ["[-0.0, 1.4E-45, 3.4028235E38]"],
    "vector<text, 2>": [f"['y', '{'x' * 200}']"],
    "vector<frozen<place>, 1>": ["[{street: 'a', since: 2h, tags: {1}}]"],
    "list<frozen<vector<vector<int, 2>, 2>>>": ["[[[1, 2], [3, 4]]]"],
    **{f"vector<{name}, 2>": [f"[{EXTREMES[name][-1]}, {EXTREMES[name][-1]}]"] for name in
       ("tinyint", "smallint", "date", "time", "timestamp", "boolean", "timeuuid", "inet",
        "varint")},
}


def stored_bytes(cql, table):
    """Each row as the server sends it, which no conversion can blur."""

    class RawRows(ResultMessage):
        @classmethod
        def read_type(cls, stream, user_types):
            ResultMessage.read_type(stream, user_types)
            return BytesType

    class Handler(_ProtocolHandler):
        message_types_by_opcode = _ProtocolHandler.message_types_by_opcode | {0x08: RawRows}

    usual, cql.session.client_protocol_handler = cql.session.client_protocol_handler, Handler
    try:
        return cql(f"SELECT * FROM {table}")
    finally:
        cql.session.client_protocol_handler = usual


@pytest.mark.parametrize("connector, version, compression", [
    ("csv", "V5", "none"), ("json", "V4", "lz4"), ("csv", "V5", "lz4")])
def test_every_type_survives_unload_and_load(davit, cql, connector, version, compression):
    values = EXTREMES | {"blob ": [f"0x{Random(1).randbytes(150_000).hex()}{'00' * 150_000}"]}
    values |= VECTORS if cql.version() >= (5, 0) else {}
    columns = ", ".join(f"c{number} {name}" for number, name in enumerate(values))
    cql(TYPE, *(f"CREATE TABLE {name} (id int PRIMARY KEY, {columns})" for name in "tu"))
    cql("INSERT INTO t (id) VALUES (-1)", *(
        f"UPDATE t SET c{number} = {literal} WHERE id = {row}"
        for number, literals in enumerate(values.values()) for row, literal in enumerate(literals)))
    options = ["-url", "out", "-c", connector, "--driver.advanced.protocol.version", version,
               "--driver.advanced.protocol.compression", compression]
    davit("unload", *cql.table("t"), *options)
    assert davit.summary("load", *cql.table("u"), *options)["written"] == 8
    for ours, theirs in zip(stored_bytes(cql, "u"), stored_bytes(cql, "t"), strict=True):
        assert ours == theirs


@pytest.mark.parametrize("name, items", [
    ("int", ["3", "-1", "3", "0"]),
    ("double", ["0.0", "-0.0", "-2.5", "1e10", "-1e10"]),
    ("varint", ["256", "-256", "9" * 30, "-1", "127"]),
    ("decimal", ["1.5", "-1E+20", "0.25", "1E+20", "0"]),
    ("uuid", ["ffffffff-0000-1000-8000-000000000000", "00000000-0000-4000-8000-000000000000",
              "00000000-0000-1001-8000-000000000000", "f0000000-0000-4000-8000-000000000000"]),
    ("timeuuid", ["00000001-0000-1000-8000-000000000001", "00000001-0000-1000-8000-0000000000ff"]),
    ("frozen<list<int>>", ["[2]", "[]", "[1, 5]", "[1]", "[-1]"]),
])
def test_nested_sets_are_stored_as_the_server_would(davit, cql, name, items):
    literal = "[{" + ", ".join(items) + "}]"
    cql(f"CREATE TABLE t (id int PRIMARY KEY, v list<frozen<set<{name}>>>)",
        f"INSERT INTO t (id, v) VALUES (1, {literal})")
    davit("load", *cql.table(), stdin=f'id,v\n2,"{literal}"\n')
    first, second = stored_bytes(cql, "t")
    assert first[1] == second[1]


def test_last_duplicate_map_key_wins(davit, cql):
    cql("CREATE TABLE t (id int PRIMARY KEY, a map<int, int>, b frozen<map<int, int>>)")
    davit("load", *cql.table(), stdin='id,a,b\n1,"{2:9,1:1,2:3}","{2:9,1:1,2:3}"\n')
    assert [list(value.items()) for value in cql("SELECT a, b FROM t")[0]] == [[(1, 1), (2, 3)]] * 2


def test_altered_table_and_type(davit, cql):
    cql("CREATE TYPE pair (a int)", "CREATE TABLE t (id int PRIMARY KEY, old int, p frozen<pair>)",
        "INSERT INTO t (id, old, p) VALUES (1, 1, {a: 1})", "ALTER TYPE pair ADD b text",
        "ALTER TABLE t DROP old", 'ALTER TABLE t ADD "New One" text')
    davit("load", *cql.table(), stdin='id,New One,p\n2,x,"{a:2,b:\'y\'}"\n')
    assert sorted(davit("unload", *cql.table(), "-c", "json").stdout.splitlines()) == [
        b'{"id":1,"New One":null,"p":{"a":1,"b":null}}',
        b'{"id":2,"New One":"x","p":{"a":2,"b":"y"}}']


def test_value_with_no_bytes_is_reported(davit, cql):
    cql("CREATE TABLE t (id int PRIMARY KEY, v int)",
        "INSERT INTO t (id, v) VALUES (1, blobAsInt(0x))")
    result = davit("unload", *cql.table())
    assert result.stdout == b"id,v\n1,\n" and "no bytes" in result.err


def split(line):
    """These files escape with backslashes, which count only inside quotes."""
    fields = re.findall(r'(?:^|,)(?:"((?:\\.|[^"])*)"|([^,]*))', line)
    return [quoted.replace('\\"', '"') or bare for quoted, bare in fields]


def parse(name, text):
    if not text:
        return None
    if name.endswith("id"):
        return UUID(text)
    if name.endswith("_date"):
        moment = datetime.strptime(text, "%Y-%m-%d %H:%M:%S%z")
        return moment.astimezone(timezone.utc).replace(tzinfo=None)
    if name == "tags":
        tags = re.findall("'((?:[^']|'')*)'", text)
        return sorted({tag.replace("''", "'") for tag in tags}) or None
    return int(text) if re.match("rating|location_type", name) else text


@pytest.mark.parametrize("path, table, key, fields", [
    ("ratings/data.csv", "video_ratings_by_user", ("videoid", "userid"), None),
    ("killrvideo/videos.csv", "videos", ("videoid",), None),
    ("killrvideo/user_videos.csv", "user_videos", ("userid", "added_date", "videoid"), None),
    ("killrvideo/videos_by_tag.csv", "videos_by_tag", ("tag", "videoid"),
     "tag,videoid,added_date,name,preview_image_location,tagged_date,userid"),
    ("killrvideo/video_ratings.csv", "video_ratings", ("videoid",),
     "videoid,rating_counter,rating_total"),
])
def test_public_files(davit, cql, shared_data, path, table, key, fields):
    path = shared_data / path
    schema = (path.parent / "schema.cql").read_text()
    cql(re.search(rf"CREATE TABLE IF NOT EXISTS {table} \([^;]*", schema)[0])
    columns = cql.session.execute(f"SELECT * FROM {table}").column_names
    lines = map(split, path.read_text(encoding="utf-8").splitlines())
    header = fields.split(",") if fields else [name.strip() for name in next(lines)]
    records = [{name: parse(name, text) for name, text in zip(header, line) if name in columns}
               for line in lines]
    summary = davit.summary("load", *cql.table(table), "-url", path, "--schema.onNewField=ignore",
                            *(["-header", "false", "-m", fields] if fields else []))
    assert summary["written"] == len(records)

    def by_key(rows):
        return {tuple(row[name] for name in key): row for row in rows}

    names = list(records[0])
    found = cql(f"SELECT {', '.join(names)} FROM {table}")
    assert by_key(dict(zip(names, row)) for row in found) == by_key(records)
