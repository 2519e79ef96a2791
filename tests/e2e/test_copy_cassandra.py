"""Copying between Cassandra tables, with write times and expiries."""

import time

import pytest

from cassandra_server import ONE_WORKER, keyspace  # noqa: F401
from test_copy_stores import database, url_of  # noqa: F401

pytestmark = ONE_WORKER
VALUES = {
    "ascii": "'a'", "bigint": "-9223372036854775808", "blob": "0x00ff", "boolean": "true",
    "date": "'2024-02-29'", "decimal": "1.500", "double": "NaN", "duration": "1mo2d3ns",
    "float": "0.1", "inet": "'::1'", "int": "7", "smallint": "-32768", "text": "''",
    "time": "'23:59:59.999999999'", "timestamp": "'1969-12-31 23:59:59.999+0000'",
    "timeuuid": "50554d6e-29bb-11e5-b345-feff819cdc9f", "tinyint": "127",
    "uuid": "123e4567-e89b-42d3-a456-426614174000", "varint": "1" + "0" * 30,
    "frozen<list<int>>": "[]", "frozen<set<text>>": "{'b', 'a'}",
    "frozen<map<int, float>>": "{1: 0.1}", "frozen<tuple<int, text>>": "(1, null)",
    "frozen<point>": "{x: 1, y: 2}", "vector<float, 2>": "[0.5, -1.0]",
}


def ends(cql, source="a", target="b"):
    return [*cql.table(source), "--target.store.url", f"cassandra://{cql.host}",
            "--target.schema.keyspace", cql.name, "--target.schema.table", target]


def twins(cql, columns, options=""):
    cql(f"CREATE TABLE a ({columns})", f"CREATE TABLE b ({columns}) {options}")


def test_every_type_with_its_write_time_and_expiry(davit, cql):
    names = [f"v{i}" for i in range(len(VALUES))]
    cql("CREATE TYPE point (x int, y int)")
    twins(cql, "k int, c int, s int STATIC, " + "".join(
        f"{name} {kind}, " for name, kind in zip(names, VALUES)) + "PRIMARY KEY (k, c)",
        "WITH default_time_to_live = 99")
    for c, ttl in enumerate((0, 5000)):
        cql(f"INSERT INTO a (k, c, {', '.join(names)}) "
            f"VALUES (1, {c}, {', '.join(VALUES.values())}) "
            f"USING TIMESTAMP {1000 + c} AND TTL {ttl}")
    cql("UPDATE a USING TIMESTAMP 2000 AND TTL 7000 SET v0 = 'b', v10 = 8 WHERE k = 1 AND c = 0",
        "UPDATE a USING TIMESTAMP 3000 SET v1 = 0, v2 = null WHERE k = 1 AND c = 1",
        "UPDATE a USING TIMESTAMP 4000 AND TTL 9000 SET s = 1 WHERE k IN (1, 2)")
    assert davit.summary("copy", *ends(cql))["written"] == 3
    assert cql("SELECT JSON * FROM b") == cql("SELECT JSON * FROM a")
    times = ", ".join(f"writetime({name})" for name in ["s", *names])
    assert cql(f"SELECT {times} FROM b") == cql(f"SELECT {times} FROM a")
    ttls = ", ".join(f"ttl({name})" for name in ["s", *names])
    for old, new in zip(cql(f"SELECT {ttls} FROM a"), cql(f"SELECT {ttls} FROM b")):
        assert all(x == y or abs(x - y) <= 2 for x, y in zip(old, new))
    davit("verify", *ends(cql))

    cql("UPDATE b USING TIMESTAMP 1002 AND TTL 0 SET v12 = '' WHERE k = 1 AND c = 1")
    davit("verify", *ends(cql), code=1)
    assert b"target,writetime(v12); ttl(v12),1,1," in davit.logged("different.csv")
    davit("verify", *ends(cql), "--schema.writeTimes", "drop")


@pytest.mark.parametrize("times, more", [("keep", {}), ("drop", {}),
                                         ("wherePossible", {"list<text>": "['a']"})])
def test_a_table_that_the_copy_makes(davit, cql, times, more):
    values = {kind: value for kind, value in VALUES.items() if "point" not in kind} | more
    names = [f"v{i}" for i in range(len(values))]
    cql("CREATE TABLE a (k int, c int, " + "".join(
        f"{name} {kind}, " for name, kind in zip(names, values)) + "PRIMARY KEY (k, c))")
    for c in range(2):
        cql(f"INSERT INTO a (k, c, {', '.join(names)}) "
            f"VALUES (1, {c}, {', '.join(values.values())})")
    job = *ends(cql), "--schema.writeTimes", times
    assert davit.summary("copy", *job, "--schema.create", "true")["written"] == 2
    assert cql("SELECT JSON * FROM b") == cql("SELECT JSON * FROM a")
    davit("verify", *job)


def test_rows_expire_as_they_do_in_the_source(davit, cql):
    twins(cql, "k int, c int, s int STATIC, v int, w int, PRIMARY KEY (k, c)")
    deadline = time.monotonic() + 7
    cql("INSERT INTO a (k, c, v) VALUES (1, 1, 1) USING TTL 5", "UPDATE a SET s = 1 WHERE k = 1",
        "INSERT INTO a (k, c, v) VALUES (1, 2, 1)",
        "UPDATE a USING TTL 5 SET w = 1 WHERE k = 1 AND c = 2")
    davit("copy", *ends(cql))
    cql("DELETE v FROM a WHERE k = 1 AND c = 2", "DELETE v FROM b WHERE k = 1 AND c = 2")
    time.sleep(max(deadline - time.monotonic(), 0))
    assert cql("SELECT * FROM b") == cql("SELECT * FROM a") == [(1, 2, 1, None, None)]


def test_times_that_cannot_be_kept_need_a_setting(davit, cql):
    twins(cql, "k int PRIMARY KEY, v int, tags set<text>, l list<int>")
    cql("INSERT INTO a (k, v, tags, l) VALUES (1, 1, {'x'}, [1, 1]) USING TIMESTAMP 5",
        "INSERT INTO a (k) VALUES (2)")
    assert "schema.writeTimes" in davit("copy", *ends(cql), code=3).err
    davit("copy", *ends(cql), "--schema.writeTimes", "wherePossible")
    query = "SELECT k, v, writetime(v), tags, l FROM "
    assert cql(query + "b") == cql(query + "a")
    cql("ALTER TABLE a DROP (tags, l)", "TRUNCATE b")
    assert "only a key" in davit("copy", *ends(cql), code=1).err
    assert cql("SELECT k FROM b") == [(1,)]


def test_counters_go_only_into_an_empty_table(davit, cql):
    twins(cql, "k int PRIMARY KEY, m counter, n counter")
    cql("UPDATE a SET m = m + 5 WHERE k = 1", "UPDATE a SET m = m + 0, n = n - 2 WHERE k = 2")
    davit("copy", *ends(cql))
    davit("verify", *ends(cql))
    assert "empty table" in davit("copy", *ends(cql), "--job.ifLoaded", "load", code=3).err
    assert sorted(cql("SELECT * FROM b")) == [(1, 5, None), (2, 0, -2)]


def test_a_killed_copy_to_sqlite_has_each_row_once(davit, cql):
    cql("CREATE TYPE point (x int, y int)",
        "CREATE TABLE a (k int, c int, p frozen<point>, PRIMARY KEY (k, c))")
    davit("load", *cql.table("a"), "-c", "json", stdin="".join(
        f'{{"k":{i % 500},"c":{i},"p":{{"x":{i},"y":0}}}}\n' for i in range(40_000)))
    davit.script("create table a (k integer, c integer, p json text)")
    args = [*cql.table("a"), "--target.store.url", "sqlite:davit.db"]
    with davit.start("copy", *args, "--executor.maxPerSecond", 20_000) as process:
        while davit.rows("select count(*) from a")[0][0] < 10_000:
            assert process.poll() is None
            time.sleep(0.01)
    assert "Resuming" in davit("copy", *args).err
    assert davit.rows("select c, p from a order by c") == [
        (i, f'{{"x":{i},"y":0}}') for i in range(40_000)]
    davit("verify", *args)


def test_the_source_is_not_emptied_by_another_name(davit, cql):
    twins(cql, "k int PRIMARY KEY, v int")
    cql("INSERT INTO a (k, v) VALUES (1, 1)")
    copy = ("copy", *cql.args, "--target.store.url", f"cassandra://{cql.host}/{cql.name}",
            "--schema.truncate", "true", "--target.schema.table")
    for source in (("-t", "a"), ("-query", "SELECT * FROM a")):
        assert "the source " in davit(*copy, "a", *source, code=3).err
        davit(*copy, "b", *source)
    assert cql("SELECT * FROM a") == cql("SELECT * FROM b") == [(1, 1)]


@pytest.mark.parametrize("markers, left", [("withValues", [1]), ("lasting", [1, 2]), ("none", [])])
def test_the_row_marker_has_the_oldest_write_time_and_a_chosen_life(davit, cql, markers, left):
    twins(cql, "k int PRIMARY KEY, v int, w int")
    cql("INSERT INTO a (k, v) VALUES (1, 1) USING TIMESTAMP 10",
        "INSERT INTO a (k, v) VALUES (3, 1) USING TIMESTAMP 10",
        "UPDATE a USING TIMESTAMP 20 SET w = 1 WHERE k = 3",
        "INSERT INTO a (k, v) VALUES (2, 1) USING TIMESTAMP 10 AND TTL 3")
    davit("copy", *ends(cql), "--schema.rowMarkers", markers)
    cql("DELETE FROM b USING TIMESTAMP 9 WHERE k = 1", "DELETE v, w FROM b WHERE k IN (1, 3)",
        "DELETE FROM b USING TIMESTAMP 10 WHERE k = 3")
    while cql("SELECT v FROM b WHERE k = 2") == [(1,)]:
        time.sleep(0.1)
    assert sorted(k for k, in cql("SELECT k FROM b")) == left


def test_an_incremental_copy_keeps_times(davit, cql):
    twins(cql, "k int PRIMARY KEY, n int")
    for k, n in ((1, 1), (2, 1), (3, 2)):
        cql(f"INSERT INTO a (k, n) VALUES ({k}, {n}) USING TTL 1000")
        assert davit.summary("copy", *ends(cql), "--job.incremental", "column",
                             "--job.cursor", "n")["written"] == 1
    assert davit.summary("verify", *ends(cql))["written"] == 3


def test_durations_become_equal_intervals(davit, cql, database):  # noqa: F811
    postgres = database("postgres")
    same = {"-1h30m": "-90 minutes", "1y2mo3d1us": "14 months 3 days 0.000001", "0s": "0",
            "-1d2s500ms": "-1 days -2.5 seconds"}
    cql("CREATE TABLE a (k int PRIMARY KEY, v duration)",
        *(f"INSERT INTO a (k, v) VALUES ({k}, {v})" for k, v in enumerate(same)))
    job = *cql.table("a"), "--target.store.url", url_of(postgres)
    davit("copy", *job, "--schema.create", "true")
    assert postgres.sql("SELECT v::text FROM a ORDER BY k") == [
        postgres.sql("SELECT %s::interval::text", (value,))[0] for value in same.values()]
    davit("verify", *job)


def test_arrays_become_lists_or_are_rejected(davit, cql, database):  # noqa: F811
    postgres = database("postgres")
    postgres.sql("CREATE TABLE a (k int PRIMARY KEY, v text[]);"
                 "INSERT INTO a VALUES (1, '{}'), (2, '{{a},{b}}')")
    summary = davit.summary("copy", *postgres.options("a"), "--schema.create", "true",
                            "--target.store.url", f"cassandra://{cql.host}",
                            "--target.schema.keyspace", cql.name, code=1)
    assert "more dimensions" in str(summary["errors"])
    assert cql("SELECT k, v FROM a") == [(1, [])]


@pytest.mark.parametrize("ours, theirs, good, odd", [
    ("numeric", "decimal", "1", "NaN"), ("numeric", "decimal", "1", "-Infinity"),
    ("text[][]", "list<frozen<list<text>>>", "{{a}}", "{[1]}")])
def test_a_value_beyond_its_type_is_rejected(davit, cql, database, ours, theirs,  # noqa: F811
                                             good, odd):
    postgres = database("postgres")
    postgres.sql(f"CREATE TABLE a (k int, v {ours}); INSERT INTO a VALUES (1, %s), (2, %s)",
                 (good, odd))
    cql(f"CREATE TABLE a (k int PRIMARY KEY, v {theirs})")
    davit("copy", *postgres.options("a"), "--target.store.url", f"cassandra://{cql.host}",
          "--target.schema.keyspace", cql.name, code=1)
    assert cql("SELECT k FROM a") == [(1,)]
