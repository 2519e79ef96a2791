"""Parquet and ORC, against what pyarrow and DuckDB read and write."""

import base64
import gzip
import json
import os
import random
import shutil
import signal
import time
import zipfile
from contextlib import closing
from datetime import date, datetime, time as time_of_day, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import psycopg2
import pytest

from arrow_peer import Peer
from harness import PROGRAM, needs_arrow
from lindorm_jobs import NAMES, ROWS, job as lindorm_job
from postgres_server import shared_port
from remote_servers import forward, free_ports, request, running, scripted
from remote_servers import isolated  # noqa: F401

pytestmark = [pytest.mark.xdist_group("columnar"), needs_arrow]
both_formats = pytest.mark.parametrize("suffix", ["parquet", "orc"])
NUMBERS = "{'id': range(20000), 'note': [f'note {i}' for i in range(20000)]}"
NUMBERED = [(i, f"note {i}") for i in range(20000)]


@pytest.fixture(scope="module")
def peer():
    with closing(Peer()) as started:
        yield started


@pytest.fixture
def arrow(peer, davit):
    """Evaluates an expression with pyarrow and DuckDB, in the test's directory."""
    return lambda expression: peer(expression, davit.dir)


@pytest.fixture
def postgres(pytestconfig):
    """A URL, and a cursor there."""
    url = f"postgresql://postgres@127.0.0.1:{shared_port(pytestconfig)}/postgres"
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        yield url, connection.cursor()


def load(davit, url, *args, **options):
    davit("load", "-url", url, "-t", "t", *args, **options)
    return davit.rows("select * from t")


def as_sqlite_has_it(value, nested=False):
    if isinstance(value, dict):
        return {str(key): as_sqlite_has_it(item, True) for key, item in value.items()}
    if isinstance(value, list):
        return [as_sqlite_has_it(item, True) for item in value]
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").rstrip("0").rstrip(".") + "Z"
    return base64.b64encode(value).decode() if nested and isinstance(value, bytes) else value


@pytest.mark.parametrize("name", [
    *(f"parquet/{name}.parquet" for name in (
        "alltypes_dictionary", "alltypes_plain", "alltypes_tiny_pages", "datapage_v2.snappy",
        "delta_binary_packed", "fixed_length_decimal", "int64_decimal", "lz4_raw_compressed",
        "nested_lists.snappy", "nested_maps.snappy", "nullable.impala")),
    *(f"orc/{name}.orc" for name in (
        "TestOrcFile.emptyFile", "TestOrcFile.test1", "TestOrcFile.testSnappy", "decimal"))])
def test_public_files_give_what_pyarrow_reads(davit, arrow, shared_data, name):
    path = shared_data / name
    wanted = arrow(f"""read('{path}').cast(pa.schema([
        f.with_type(pa.timestamp('us')) if f.type == pa.timestamp('ns') else f
        for f in read('{path}').schema])).to_pylist(maps_as_pydicts='strict')""")
    found = load(davit, path)
    assert len(found) == len(wanted)
    for row, record in zip(found, wanted):
        for value, expected in zip(row, record.values(), strict=True):
            if isinstance(expected, (dict, list)):
                value = json.loads(value)
            elif isinstance(expected, Decimal):
                value = Decimal(str(value))
            assert value == as_sqlite_has_it(expected)
    davit("verify", "-url", path, "-t", "t")


def test_int96_keeps_its_whole_range(davit, shared_data):
    assert load(davit, shared_data / "parquet/int96_from_spark.parquet")[:5] == [
        ("2024-01-01T20:34:56.123456Z",), ("2024-01-01T01:00:00Z",), ("9999-12-31T03:00:00Z",),
        ("2024-12-30T23:00:00Z",), (None,)]


def test_a_page_is_checked_against_its_checksum(davit, arrow, shared_data):
    path = shared_data / "parquet/datapage_v1-corrupt-checksum.parquet"
    assert "CRC checksum" in davit("load", "-url", path, "-t", "t", code=3).err
    assert load(davit, path, "--connector.parquet.verifyChecksums", "false") == arrow(
        f"[tuple(row.values()) for row in read('{path}').to_pylist()]")


@pytest.mark.parametrize("array, wanted", [
    ("[255, None], pa.uint8()", [255, None]),
    ("[2**64 - 1, 1], pa.uint64()", [str(2**64 - 1), "1"]),
    ("[1.5, -2**-24], pa.float16()", [1.5, -2**-24]),
    ("[Decimal('-0.05'), Decimal('-1e30')], pa.decimal128(38, 2)", ["-0.05", f"-{10**30}.00"]),
    ("[Decimal('9' * 70)], pa.decimal256(70, 0)", ["9" * 70]),
    ("[Decimal('-1.25')], pa.decimal32(5, 2)", [-1.25]),
    ("['é', '', None], pa.large_string()", ["é", "", None]),
    ("['a', 'b' * 300], pa.string_view()", ["a", "b" * 300]),
    ("['x', None, 'y', 'x'], pa.dictionary(pa.int8(), pa.string())", ["x", None, "y", "x"]),
    ("[b'ab'], pa.binary(2)", [b"ab"]),
    ("[UUID(int=7).bytes], pa.uuid()", [str(UUID(int=7))]),
    ("['{\"a\": 1}'], pa.json_()", ['{"a": 1}']),
    ("[date(1, 1, 1)], pa.date32()", ["0001-01-01"]),
    ("[1500], pa.time32('ms')", ["00:00:01.5"]),
    ("[-1], pa.timestamp('ns', 'Asia/Tokyo')", ["1969-12-31T23:59:59.999999999Z"]),
    ("[90], pa.duration('s')", ["1m30s"]),
    ("[None], pa.null()", [None]),
    ("[[1, 2], [3, 4]], pa.list_(pa.int8(), 2)", ["[1,2]", "[3,4]"]),
    ("[{'a': Decimal('1.50'), 'b': [date(2024, 1, 31)]}]", ['{"a":1.50,"b":["2024-01-31"]}']),
])
def test_each_type_keeps_its_values(davit, arrow, array, wanted):
    arrow(f"write('a.parquet', {{'v': pa.array({array})}})")
    assert load(davit, "a.parquet") == [(value,) for value in wanted]


def test_duckdb_writes_what_davit_reads(davit, arrow):
    arrow(f"""duckdb.sql("copy (select '{UUID(int=9)}'::uuid u, interval '1 month 2 days 3 s' i, "
                         "'a'::enum('a') e) to 'a.parquet'")""")
    assert load(davit, "a.parquet") == [(str(UUID(int=9)), "1mo2d3s", "a")]


def test_binary_can_be_text_and_must_then_be_utf8(davit, arrow):
    arrow(r"write('a.parquet', {'v': [b'caf\xc3\xa9', b'caf\xe9']})")
    assert load(davit, "a.parquet", "--connector.parquet.binaryAsString", "true",
                code=1) == [("café",)]
    assert b"not valid UTF-8" in davit.logged("connector-errors.log")


@pytest.mark.parametrize("mode, footer, day", [
    (None, {}, None), ("CORRECTED", {}, "1000-01-06"), ("LEGACY", {}, "1000-01-01"),
    ("CORRECTED", {"version": "2.4.8"}, "1000-01-01"),
    ("LEGACY", {"version": "3.10.0"}, "1000-01-06"),
    (None, {"version": "3.5.0", "legacyINT96": ""}, "1000-01-01")])
def test_early_int96_goes_by_the_footer_or_else_the_mode(davit, arrow, mode, footer, day):
    footer = {f"org.apache.spark.{key}": value for key, value in footer.items()}
    arrow(f"""write('a.parquet', {{'n': pa.array([1, 2], pa.timestamp('ns')),
        'v': [[datetime(2024, 1, 1)], [datetime(1000, 1, 6, 12)]]}}, {footer},
        use_deprecated_int96_timestamps=True)""")
    setting = ["--connector.parquet.int96RebaseMode", mode] if mode else []
    wanted = [("1970-01-01T00:00:00.000000001Z", '["2024-01-01T00:00:00Z"]'),
              ("1970-01-01T00:00:00.000000002Z", f'["{day}T12:00:00Z"]')]
    assert load(davit, "a.parquet", *setting, code=0 if day else 1) == wanted[:2 if day else 1]
    assert day or b"int96RebaseMode" in davit.logged("connector-errors.log")


def test_an_orc_timestamp_that_arrow_would_misread_is_refused(davit, arrow):
    arrow("write('a.orc', {'l': [[1]], 'v': [datetime(9999, 12, 31)]})")
    assert "1678 to 2261" in davit("load", "-url", "a.orc", "-t", "t", code=3).err


@pytest.mark.parametrize("footer, day", [
    ("4801", "1000-01-06"), ("5801", "1000-01-01"), ("5802", "1000-01-06"), ("4800", "1000-01-01")],
    ids=["C++", "Julian", "Gregorian", "Java"])
def test_early_orc_dates_go_by_the_footer(davit, arrow, footer, day):
    arrow("write('a.orc', {'v': [date(1000, 1, 6), date(2024, 1, 1)]})")
    content, writer = (davit.dir / "a.orc").read_bytes(), bytes.fromhex("40904e4801")
    assert content.count(writer) == 1
    davit.write("a.orc", content.replace(writer, writer[:3] + bytes.fromhex(footer)))
    assert load(davit, "a.orc") == [(day,), ("2024-01-01",)]


@both_formats
def test_only_wanted_columns_are_read(davit, arrow, suffix):
    arrow(f"write('a.{suffix}', {{'junk': ['JUNK' * 9], 'id': [7]}}, compression='zstd')")
    path = davit.dir / f"a.{suffix}"
    content = path.read_bytes()
    start = content.index(b"\x28\xb5\x2f\xfd", 0 if suffix == "parquet" else 40)
    path.write_bytes(content[:start] + b"\xff" * 4 + content[start + 4:])
    davit.script("create table t (id integer); create table u (junk text, id integer)")
    assert "is damaged" in davit("load", "-url", path, "-t", "u", code=3).err
    assert "no column fits" in davit("load", "-url", path, "-t", "t", code=3).err
    assert load(davit, path, "-m", "id = id") == [(7,)]
    davit("verify", "-url", path, "-t", "t", "-m", "id = id")
    assert load(davit, path, "--schema.columns", "id + 1 as id") == [(7,), (8,)]


@both_formats
@pytest.mark.parametrize("way", ["pipe", "gzip", "zip", "no suffix"])
def test_a_file_need_not_be_plain(davit, arrow, suffix, way):
    arrow(f"write('a.{suffix}', {NUMBERS})")
    content = (davit.dir / f"a.{suffix}").read_bytes()
    with zipfile.ZipFile(davit.dir / "a.zip", "w") as archive:
        archive.writestr(f"in/a.{suffix}", content)
    url = {"pipe": "-", "gzip": davit.write(f"a.{suffix}.gz", gzip.compress(content, 1)),
           "zip": "a.zip", "no suffix": davit.write("000000_0", content)}[way]
    assert load(davit, url, stdin=content if way == "pipe" else b"") == NUMBERED


@pytest.mark.parametrize("suffix", ["parquet", "orc", "bson"])
def test_patterns_for_files_do_not_apply_to_what_sqlite_holds(davit, suffix):
    davit.script("""create table t (at timestamp, day date);
        create table u (at timestamp, day date);
        insert into t values ('2024-01-31T13:05:00.25Z', '2024-02-03'),
                             ('2024-07-01 10:00:00', null), ('2024-07-01T10:00+02:00', null)""")
    codec = ["--codec.timestamp", "d MMM yyyy HH:mm", "--codec.date", "yyyy-dd-MM",
             "--codec.timeZone", "Europe/Berlin"]
    davit("unload", "-t", "t", "-url", f"out.{suffix}", *codec)
    davit("load", "-t", "u", "-url", f"out.{suffix}")
    assert davit.rows("select * from u") == [
        ("2024-01-31T13:05:00.25Z", "2024-02-03"), ("2024-07-01T10:00:00Z", None),
        ("2024-07-01T08:00:00Z", None)]


def test_text_that_starts_like_a_magic_number_is_csv(davit):
    assert load(davit, "-", stdin="ORCID,PAR1\n1,2\n") == [(1, 2)]


@both_formats
def test_a_remote_file_is_read_in_ranges(davit, arrow, tmp_path_factory, suffix):
    directory, starts = tmp_path_factory.mktemp("nginx"), []
    port, _ = ports = free_ports(2)

    def respond(incoming):
        starts.append(incoming.headers.get("Range"))
        return forward(port, incoming)

    with running("nginx.sh", directory, ports, lambda: request(port, "GET", "/")), \
            scripted(respond) as proxy:
        arrow(f"""write('{directory}/files/a.{suffix}', {{'id': range(3000), 'b': [
            __import__('random').Random(i).randbytes(1000) for i in range(3000)]}})""")
        assert load(davit, f"http://127.0.0.1:{proxy}/a.{suffix}") == [
            (i, random.Random(i).randbytes(1000)) for i in range(3000)]
    ranges = list(filter(None, starts))
    assert 0 < len(ranges) < 40 and not any(asked.endswith("-") for asked in ranges)


@pytest.mark.parametrize("name, options", [
    ("a.parquet", "row_group_size=700"), ("a.parquet", ""),
    ("a.orc", "stripe_size=1024, batch_size=700")])
def test_shards_load_each_row_of_one_file_once(davit, arrow, name, options):
    arrow(f"write('{name}', {NUMBERS}, {options})")
    davit.script("create table t (id integer, line integer)")
    for shard in range(3):
        summary = davit.summary("load", "-url", name, "-t", "t", "-m", "id = id, _line = line",
                                "--executor.shard", f"{shard}/3")
        assert 4000 < summary["written"] < 9000
    assert sorted(davit.rows("select * from t")) == [(i, i + 1) for i in range(20000)]


def test_files_that_differ_get_a_table_that_holds_them_all(davit, arrow):
    for day, value in (("2024-01-01", "1.5"), ("2024-01-02", "12345678901234567890.25")):
        (davit.dir / f"in/day={day}").mkdir(parents=True)
        arrow(f"write('in/day={day}/part.snappy.parquet', {{'v': [Decimal('{value}')]}})")
    davit.write("in/_SUCCESS", "")
    assert load(davit, "in") == [("1.5", "2024-01-01"), ("12345678901234567890.25", "2024-01-02")]


@pytest.mark.parametrize("arrays, declared, wanted", [
    ("['abc', '007'], [5]", "TEXT", ["abc", "007", "5"]),
    ("[date(2024, 1, 1)], [datetime(2024, 1, 2, 3)]", "TIMESTAMP",
     ["2024-01-01T00:00:00Z", "2024-01-02T03:00:00Z"]),
    ("pa.array([0], pa.timestamp('us')), pa.array([1], pa.timestamp('ms', 'UTC'))", "TIMESTAMP",
     ["1970-01-01T00:00:00Z", "1970-01-01T00:00:00.001Z"]),
    ("pa.array([1.5], pa.float32()), [float('inf')]", "REAL", [1.5, float("inf")]),
    ("[2**53 + 1], [0.5]", "NUMERIC", [2**53 + 1, 0.5]),
    ("[2**53 + 1], [0.5], ['x']", "TEXT", [str(2**53 + 1), "0.5", "x"]),
    ("[-1], pa.array([2**64 - 1], pa.uint64())", "DECIMAL TEXT", ["-1", str(2**64 - 1)]),
    ("[None], [[]], [[1]], [['a']]", "JSON TEXT", [None, "[]", "[1]", '["a"]']),
    ("[{'a': 1}], [{'a': 2, 'b': None}]", "JSON TEXT", ['{"a":1}', '{"a":2,"b":null}']),
    ("[[1]], ['abc']", "TEXT", ["[1]", "abc"]),
])
def test_a_column_whose_type_changed_keeps_every_value(davit, arrow, arrays, declared, wanted):
    (davit.dir / "in").mkdir()
    arrow(f"[write(f'in/{{i}}.parquet', {{'v': v}}) for i, v in enumerate([{arrays}])]")
    assert load(davit, "in") == [(value,) for value in wanted]
    assert davit.rows("select type from pragma_table_info('t')") == [(declared,)]


def test_the_time_zone_applies_as_to_text(davit, arrow, postgres):
    url, sql = postgres
    arrow("""write('a.parquet', {'n': (n := [datetime(2024, 1, 1, 20)]), 'l': [n],
        'z': pa.array(n, pa.timestamp('ms', 'UTC')), 'd': [datetime(2024, 1, 1)]})""")
    sql.execute("""set timezone = 'UTC'; drop table if exists zones; create table zones (
        a timestamptz, b timestamp, c timestamptz, d timestamp, e date, f timestamptz[],
        g timestamp[])""")
    for command in ("load", "verify"):
        davit(command, "-url", "a.parquet", "-db", url, "-t", "zones", "--codec.timeZone",
              "Asia/Tokyo", "-m", "n = a, n = b, z = c, z = d, d = e, l = f, l = g")
    sql.execute("select concat_ws('|', a, b, c, d, e, f[1], g[1]) from zones")
    assert sql.fetchone()[0].split("|") == [
        "2024-01-01 11:00:00+00", "2024-01-01 20:00:00", "2024-01-01 20:00:00+00",
        "2024-01-02 05:00:00", "2024-01-01", "2024-01-01 11:00:00+00", "2024-01-01 20:00:00"]


def test_a_zone_in_one_file_gives_the_column_a_zone(davit, arrow, postgres):
    url, sql = postgres
    (davit.dir / "in").mkdir()
    arrow("""[write(f'in/{i}.parquet', {'v': pa.array([0], pa.timestamp('us', zone))})
              for i, zone in enumerate([None, 'UTC'])]""")
    sql.execute("drop table if exists zones")
    davit("load", "-url", "in", "-db", url, "-t", "zones", "--schema.create", "true")
    sql.execute("select v from zones")
    assert sql.fetchall() == [(datetime(1970, 1, 1, tzinfo=timezone.utc),)] * 2


def test_binary_into_a_column_of_text_is_told(davit, arrow):
    arrow("write('a.parquet', {'v': [b'hello']})")
    davit.script("create table t (v text)")
    assert davit("load", "-url", "a.parquet", "-t", "t").err.count("binaryAsString") == 1


@both_formats
def test_expressions_see_the_types_and_choose_the_columns(davit, arrow, suffix):
    arrow(f"""write('a.{suffix}', {{'keep': [True, False, True], 'unused': [0] * 3,
        'd': [Decimal('1.25'), None, None], 't': [datetime(2024, 1, 1, 20)] * 3,
        'b': [b'hi', b'', None], 's': [{{'a': [7]}}] * 3}})""")
    assert load(davit, f"a.{suffix}", "--schema.filter", "keep", "--schema.columns", json.dumps([
        "cast(d * 3 as string) as d", "hour(t) as h", "upper(cast(b as string)) as b", "s",
        "get_json_object(s, '$.a[0]') as a"])) == [
            ("3.75", 20, "HI", '{"a":[7]}', "7"), (None, 20, None, '{"a":[7]}', "7")]


@both_formats
@pytest.mark.parametrize("profile", [[], ["-profile", "dsbulk", "-c", "{}"]])
def test_rejects_load_again(davit, arrow, suffix, profile):
    arrow(f"write('a.{suffix}', {{'x': [0, 0, 0], 'id': [1, 2, 3], 'v': [b'a', None, b'c']}})")
    davit.script("create table t (id integer check (id = 1), v blob)")
    job = ["-m", "id = id, v = v", "-db", "sqlite:davit.db", *(a.format(suffix) for a in profile)]
    assert load(davit, f"a.{suffix}", *job, code=1) == [(1, b"a")]
    rejects = davit.write("again.bad", davit.logged("load.bad"))
    davit.script("drop table t; create table t (id integer, v blob)")
    assert load(davit, rejects, *job) == [(2, None), (3, b"c")]
    davit("load", "-url", rejects, "-t", "seen")
    assert davit.rows("select id, v from seen") == [(2, None), (3, b"c")]


@pytest.mark.parametrize("suffix", ["parquet", "orc", "bad"])
def test_damage_is_never_a_crash(davit, arrow, suffix):
    name = "a.orc" if suffix == "orc" else "a.parquet"
    arrow(f"write('{name}', {{'id': range(50), 'v': [[{{'a': str(i)}}] for i in range(50)]}})")
    content = (davit.dir / name).read_bytes()
    if suffix == "bad":
        davit.script("create table r (id check (id < 0), v)")
        davit("load", "-url", name, "-t", "r", code=1)
        content = davit.logged("load.bad")
    cut = davit.write(f"cut.{suffix}", content[:-9])
    assert "cut short" in davit("load", "-url", cut, "-t", "cut", code=3).err
    generator = random.Random(1)
    for turn in range(8):
        at = generator.randrange(8, len(content))
        path = davit.write(f"b.{suffix}", content[:at] + generator.randbytes(4) + content[at + 4:])
        davit.summary("load", "-url", path, "-t", f"t{turn}", code=(0, 1, 3))


def start_and_kill_helper(davit, *args):
    """Once rows are on their way, the helper dies."""
    with davit.start(*args, "--executor.maxPerSecond", 20000) as process:
        deadline = time.monotonic() + 60
        while not (list(davit.dir.glob("out/output-*")) or davit.rows("select 1 from t limit 1")):
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.02)
        for children in Path(f"/proc/{process.pid}/task").glob("*/children"):
            for child in children.read_text().split():
                os.kill(int(child), signal.SIGKILL)
        message = process.communicate()[1].decode()
    assert process.returncode == 3 and "davit-arrow was ended by signal 9" in message, message


def test_a_load_resumes_after_its_helper_dies(davit, arrow):
    arrow("write('a.parquet', {'id': range(40000), 'v': ['x' * 300] * 40000}, row_group_size=999)")
    davit.script("pragma journal_mode = wal; create table t (id integer, v text)")
    start_and_kill_helper(davit, "load", "-url", "a.parquet", "-t", "t")
    assert davit.summary("load", "-url", "a.parquet", "-t", "t")["written"] == 40000
    assert davit.rows("select count(*), count(distinct id) from t") == [(40000, 40000)]
    davit("load", "-url", "a.parquet", "-t", "t", code=3)


def stop_at_rejects(davit, *job):
    """Leaves the load unfinished, with the rows before 15000 and perhaps some more."""
    davit.script("""create table t (id integer, note text); create trigger stop before insert on t
        when new.id >= 15000 and not exists (select 1 from open) begin select raise(abort, 'no');
        end; create table open (x)""")
    summary = davit.summary(*job, "--log.maxErrors", 0, code=2)
    davit.script("insert into open values (1)")
    return summary


@pytest.mark.parametrize("suffix, options", [
    ("parquet", "row_group_size=1500"), ("parquet", "row_group_size=7500"), ("parquet", ""),
    ("orc", "stripe_size=1024, batch_size=700")])
@pytest.mark.parametrize("shard", [[], ["--executor.shard", "1/2"]])
def test_a_load_resumes_among_row_groups_and_files(davit, arrow, suffix, options, shard):
    (davit.dir / "in").mkdir()
    arrow(f"""[write(f'in/{{name}}.{suffix}', {{'id': pa.array(ids, pa.int64()), 'note': pa.array(
        [f'note {{i}}' for i in ids], pa.string())}}, {options}) for name, ids in (
        ('a', range(900)), ('b', []), ('c', range(900, 19000)), ('d', range(19000, 20000)))]""")
    job = ["load", "-url", "in", "-t", "t", *shard]
    rejected = stop_at_rejects(davit, *job)["rejected"]
    resumed = davit.summary(*job, code=1)
    davit.script("create table u (id integer, note text)")
    whole = davit.summary("load", "-url", "in", "-t", "u", *shard)
    assert (resumed["read"], resumed["bytes"]) == (whole["read"], whole["bytes"])
    assert davit.rows("select count(*), count(distinct id) from t") == [
        (whole["read"] - rejected,) * 2]
    assert davit.rows("select * from t except select * from u") == []


@pytest.mark.parametrize("changed", [10, 7000, 14990])
def test_a_resumed_load_proves_the_row_groups_that_it_passes(davit, arrow, changed):
    arrow(f"write('a.parquet', {NUMBERS}, row_group_size=1100, compression='none', "
          "use_dictionary=False, write_statistics=False)")
    job = ["load", "-url", "a.parquet", "-t", "t"]
    stop_at_rejects(davit, *job)
    content, note = (davit.dir / "a.parquet").read_bytes(), b"note %d" % changed
    davit.write("a.parquet", content.replace(note, note.upper(), 1))
    assert "input has changed" in davit(*job, code=3).err
    davit.write("a.parquet", content)
    assert davit.summary(*job, code=1)["written"] == 19999


def fill(davit, table="n"):
    davit.script(f"""create table {table} (id integer primary key, note text);
        with recursive r(i) as (select 0 union all select i + 1 from r where i < 19999)
        insert into {table} select i, 'note ' || i from r""")


def test_an_unload_resumes_after_its_helper_dies(davit, arrow):
    fill(davit)
    davit.script("create table t (id integer, note text)")
    job = ["unload", "-t", "n", "-url", "out", "-c", "parquet", "-maxRecords", 2000]
    start_and_kill_helper(davit, *job)
    davit(*job)
    assert arrow("duckdb.sql(\"from 'out/*.parquet' order by id\").fetchall()") == NUMBERED
    assert sorted(load(davit, "out")) == NUMBERED


def test_without_the_helper_it_says_what_to_install(davit):
    alone = shutil.copy(PROGRAM, davit.dir / "alone")
    davit.write("a.parquet", b"PAR1\x15")
    fill(davit)
    for job in (["load", "-url", "a.parquet", "-t", "t"], ["unload", "-url", "b.orc", "-t", "n"]):
        assert "Install Apache Arrow" in davit(*job, program=alone, code=3).err
    assert not (davit.dir / "b.orc").exists()


@both_formats
@pytest.mark.parametrize("compression", ["auto", "none", "zstd", "gzip", "lz4"])
def test_the_compression_is_within_the_file(davit, arrow, suffix, compression):
    fill(davit)
    unit = "stripeSize" if suffix == "orc" else "rowGroupSize"
    setting = [f"--connector.{suffix}.compression", compression]
    davit("unload", "-t", "n", "-url", f"a.{suffix}", *setting,
          f"--connector.{suffix}.{unit}", "8KiB")
    used, units = arrow(
        "orc.ORCFile('a.orc').compression, orc.ORCFile('a.orc').nstripes" if suffix == "orc" else
        "(m := pq.read_metadata('a.parquet')).row_group(0).column(0).compression, m.num_row_groups")
    names = {"auto": "SNAPPY", "none": "UNCOMPRESSED", "gzip": "ZLIB" * (suffix == "orc") or "GZIP"}
    assert used.startswith(names.get(compression, compression.upper())) and units > 1
    assert arrow(f"[tuple(r.values()) for r in read('a.{suffix}').to_pylist()]") == NUMBERED
    assert load(davit, f"a.{suffix}", *setting) == NUMBERED


@both_formats
def test_an_empty_table_and_a_stream_are_whole_files(davit, arrow, suffix):
    davit.script("create table e (id integer, note text)")
    davit.write(f"a.{suffix}", davit("unload", "-t", "e", "-c", suffix).stdout)
    assert arrow(f"read('a.{suffix}').to_pydict()") == {"id": [], "note": []}


@both_formats
def test_partitions_go_both_ways(davit, arrow, suffix):
    fill(davit)
    query = "select id, note || hex(zeroblob(200)) note, 'p/' || (id % 7) p from n"
    davit("unload", "-db", "sqlite:davit.db", "-query", query,
          "-url", "out", "-c", suffix, "--connector.partitionBy", "p",
          "--connector.parquet.types", "{id: int}", "--connector.orc.types", "{id: int}",
          "--executor.maxMemory", "16MiB")
    wanted = [(i, note + "0" * 400, f"p/{i % 7}") for i, note in NUMBERED]
    assert len(list(davit.dir.glob(f"out/p=*/*.{suffix}"))) == 7
    assert sorted(load(davit, "out")) == wanted
    if suffix == "parquet":
        assert arrow("duckdb.sql(\"from 'out/*/*.parquet' order by id\").fetchall()") == wanted


@both_formats
def test_nested_values_go_there_and_back(davit, arrow, suffix):
    rows = [('{"a":[1,null],"b":null}', '[1,["x"]]', "10.0.0.1", str(10**40)), (None,) * 4,
            ("{}", "[null,null]", None, None)]
    davit.script("create table n (m text, t text, i text, v text); insert into n values "
                 + str(rows)[1:-1].replace("None", "null"))
    davit("unload", "-t", "n", "-url", f"a.{suffix}", f"--connector.{suffix}.types",
          '{m: "map<text, list<int>>", t: "tuple<int, set<text>>", i: inet, v: varint}')
    assert arrow(f"read('a.{suffix}').select(['m', 't']).to_pydict()") == {
        "m": [[("a", [1, None]), ("b", None)], None, []],
        "t": [{"_1": 1, "_2": ["x"]}, None, {"_1": None, "_2": None}]}
    assert load(davit, f"a.{suffix}") == rows


def test_a_value_that_its_column_cannot_hold_is_rejected(davit, arrow):
    davit.script("""create table n (i integer, r numeric, b blob, t timestamp);
        insert into n values (1, 2, 'abcd', '2024-01-31 10:00:00'), ('', 1, null, null),
            ('x', 1, null, null), (1, 9007199254740993, null, null),
            (1, 1, null, '2024-01-31T10:00:00.000000001Z')""")
    assert davit.summary("unload", "-t", "n", "-url", "a.parquet", code=1)["rejected"] == 4
    assert arrow("read('a.parquet').to_pylist()") == [
        {"i": 1, "r": 2, "b": b"abcd", "t": datetime(2024, 1, 31, 10, tzinfo=timezone.utc)}]


INSTANT = datetime(1969, 1, 31, 10, 0, 0, 123456)
POSTGRES_VALUES = [
    ("smallint", "-5", -5), ("integer", "7", 7), ("bigint", str(-2**63), -2**63),
    ("real", "1.5", 1.5), ("double precision", "-Infinity", float("-inf")),
    ("boolean", "t", True), ("numeric(12,2)", "-12.50", Decimal("-12.50")),
    ("numeric(38,4)", f"-{10**30}.5", Decimal(f"-{10**30}.5")), ("numeric", "1.500", "1.500"),
    ("text", "é", "é"), ("bytea", "\\x00ff", b"\0\xff"), ("date", "1500-02-28", date(1500, 2, 28)),
    ("timestamp without time zone", str(INSTANT), INSTANT),
    ("timestamp with time zone", f"{INSTANT}Z", INSTANT.replace(tzinfo=timezone.utc)),
    ("integer[]", "{1,NULL}", [1, None]),
    ("jsonb", '{"a": 1}', '{"a": 1}'), ("uuid", str(UUID(int=3)), UUID(int=3)),
    ("time without time zone", "10:00:00.5", time_of_day(10, 0, 0, 500000))]


@both_formats
def test_postgres_types_go_there_and_back(davit, arrow, postgres, suffix):
    url, sql = postgres
    types, texts, values = zip(*POSTGRES_VALUES)
    sql.execute("drop table if exists lake, lake_again; create table lake ("
                + ", ".join(f"c{i} {name}" for i, name in enumerate(types))
                + "); insert into lake values %s, %s", (texts, (None,) * len(texts)))
    davit("unload", "-db", url, "-t", "lake", "-url", f"a.{suffix}")
    if suffix == "orc":
        values = (*values[:-2], *texts[-2:])
    wanted = [values, (None,) * len(values)]
    assert arrow(f"[tuple(r.values()) for r in read('a.{suffix}').to_pylist()]") == wanted
    if suffix == "parquet":
        assert arrow("""duckdb.sql("select * exclude (c13) from 'a.parquet'").fetchall()""") \
            == [row[:13] + row[14:] for row in wanted]
    davit("load", "-db", url, "-t", "lake_again", "-url", f"a.{suffix}",
          "--schema.create", "true")
    sql.execute("select t::text from lake t except select t::text from lake_again t")
    assert sql.fetchall() == []
    sql.execute("select atttypid::regtype::text from pg_attribute "
                "where attrelid = 'lake_again'::regclass and attnum > 0 order by attnum")
    assert [name for name, in sql] == [name.split("(")[0] for name in types]
    davit("verify", "-db", url, "-t", "lake", "-url", f"a.{suffix}")


@both_formats
def test_lindorm_reader(davit, arrow, suffix):
    columns = dict(zip(NAMES, map(list, zip(*ROWS)))) | {"unused": [0, 0]}
    (davit.dir / suffix).mkdir()
    arrow(f"write('a.{suffix}', {columns})")
    (davit.dir / f"a.{suffix}").rename(davit.dir / suffix / "000000_0")
    reader = {"filePath": f"{suffix}/", "column": NAMES}
    davit("load", *lindorm_job(davit, reader), "-db", "sqlite:davit.db")
    assert davit.rows("select * from xxx") == ROWS


def test_many_columns_share_the_memory_for_dictionaries(davit, arrow):
    columns = ", ".join(f"c{n} integer" for n in range(160))
    values = ", ".join(f"n * 7919 + {n}" for n in range(160))
    davit.script(f"create table t ({columns}); with recursive s(n) as (select 1 union all "
                 f"select n + 1 from s where n < 9000) insert into t select {values} from s")
    davit("unload", "-t", "t", "-url", "a.parquet", "--connector.compression", "none")
    assert arrow("read('a.parquet')['c7'].to_pylist()") == [n * 7919 + 7 for n in range(1, 9001)]
    chunk = arrow("pq.read_metadata('a.parquet').row_group(0).column(7).to_dict()")
    assert 0 < chunk["data_page_offset"] - chunk["dictionary_page_offset"] < 40_000
