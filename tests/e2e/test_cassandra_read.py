"""Unloading and counting one Cassandra node."""

import pytest

from cassandra_proxy import HANG_UP, READ_TIMEOUT, Proxy
from cassandra_server import ONE_WORKER, keyspace  # noqa: F401

pytestmark = ONE_WORKER
ROWS = [(f"é{p}" * (1 + p % 7), p, c, p * 1000 + c)
        for p in range(40) for c in range(1 + p * p // 8)]
VALUES = sorted(row[-1] for row in ROWS)


@pytest.fixture
def filled(davit, cql):
    cql("CREATE TABLE t (a text, p int, c int, v int, PRIMARY KEY ((a, p), c)) "
        "WITH CLUSTERING ORDER BY (c DESC)")
    davit("load", *cql.table(),
          stdin="a,p,c,v\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS))
    return cql


def numbers(text):
    return sorted(int(line) for line in text.split() if line != b"v")


def unloaded(davit):
    return numbers(b"".join(path.read_bytes() for path in davit.dir.glob("out/*.csv")))


def test_count_modes(davit, filled):
    lines = davit("count", *filled.table(), "-stats", "partitions,ranges,hosts,global",
                  "-partitions", 2).stdout.decode().splitlines()
    total = len(ROWS)
    assert lines[:5] == ["Total rows:", str(total), "Total rows per node:",
                         f"/{filled.host}:9042 {total} 100.00", "Total rows per token range:"]
    assert lines[-3:] == ["Total rows per partition:",
                          f"'{'é39' * 5}'|39 191 {19100 / total:.2f}",
                          f"'{'é38' * 4}'|38 181 {18100 / total:.2f}"]
    tokens = [token for token, in filled("SELECT token(a, p) FROM t")]
    ranges = [tuple(map(int, line.split()[:3])) for line in lines[5:-3]]
    assert len(ranges) == 16
    for start, end, rows in ranges:
        assert rows == sum(0 < (token - start) % 2 ** 64 <= (end - start) % 2 ** 64
                           for token in tokens)


@pytest.mark.parametrize("query, splits", [
    ("SELECT v FROM t -- all of it", True),
    ("SELECT v FROM t WHERE c = 3 ALLOW FILTERING;", True),
    ("SELECT v FROM t PER PARTITION LIMIT 2", True),
    ("SELECT max(v) AS v FROM t", False),
    ("SELECT v FROM t LIMIT 5", False),
    ("SELECT v FROM t WHERE a = 'é0' AND p = 0", False),
])
def test_query_gives_the_servers_answer(davit, filled, query, splits):
    with Proxy(filled.host) as proxy:
        result = davit("unload", "-h", proxy.address, "-k", filled.name, "-query", query)
    assert numbers(result.stdout) == sorted(v for v, in filled(query + "\n"))
    assert (len(proxy.requests) > 1) == splits


@pytest.mark.parametrize("query, rows", [
    ("SELECT DISTINCT a, p FROM t", 40),
    ("SELECT count(*) FROM t", len(ROWS)),
    ("SELECT v FROM t WHERE token(a, p) <= :high AND token(a, p) > :low", len(ROWS)),
])
def test_count_of_a_query(davit, filled, query, rows):
    assert int(davit("count", *filled.args, "-query", query).stdout) == rows


@pytest.mark.parametrize("static, rows, selection", [("", 3, "p, c, n"), ("STATIC", 4, "p, c")])
def test_count_skips_large_values_and_no_row(davit, cql, static, rows, selection):
    cql(f"CREATE TABLE t (p int, c int, big text, n int, s text {static}, PRIMARY KEY (p, c))",
        "INSERT INTO t (p, c) VALUES (1, 1)", "UPDATE t SET big = 'x' WHERE p = 1 AND c = 2",
        "UPDATE t SET n = 1 WHERE p = 2 AND c = 1", "UPDATE t SET big = null WHERE p = 3 AND c = 1",
        *["UPDATE t SET s = 'x' WHERE p = 4"] * bool(static))
    result = davit("count", *cql.table(), "-verbosity", 2)
    assert int(result.stdout) == rows
    assert f"SELECT {selection} FROM".encode() in davit.logged("operation.log").replace(b'"', b"")


def test_timeouts_shrink_pages_and_then_split_ranges(davit, filled):
    spans = {}

    def fault(request):
        start, end, rows = request.page()
        if request.number == 5:
            return HANG_UP
        # The first page of a range is let through, so that it is split inside a partition.
        if end not in spans:
            spans[end] = end - start
            return None
        return READ_TIMEOUT if rows > 16 and request.number % 8 == 0 or (
            end - start == spans[end] > 2 ** 58) else None

    with Proxy(filled.host, fault) as proxy:
        result = davit("unload", "-h", proxy.address, "-k", filled.name, "-t", "t", "-m", "v",
                       "--driver.basic.request.page-size", 32, "--schema.splits", 1)
    assert numbers(result.stdout) == VALUES
    assert len(spans) > 17 and 16 in {request.page()[2] for request in proxy.requests}


def test_range_that_fails_is_named_and_the_unload_resumes(davit, filled):
    (token,), = filled(f"SELECT DISTINCT token(a, p) FROM t WHERE a = '{'é39' * 5}' AND p = 39")
    broken = True

    def fault(request):
        start, end, _ = request.page()
        later_page = len(request.body) > 60
        return READ_TIMEOUT if broken and start < token <= end and later_page else None

    with Proxy(filled.host, fault) as proxy:
        job = ["-h", proxy.address, "-k", filled.name, "-t", "t", "-maxRetries", 1,
               "--driver.basic.request.page-size", 50]
        assert "token range" in davit("count", *job, code=3).err
        job += ["-m", "v", "-url", "out", "-maxRecords", 37]
        assert "token range" in davit("unload", *job, code=3).err
        assert not (davit.dir / "out" / "_manifest").exists()
        broken = False
        davit("unload", *job)
    assert unloaded(davit) == VALUES
