"""Replies that a node should never give, and names and passwords that need care."""

import re
import struct
import time

import pytest

from cassandra_proxy import HANG_UP, HEADER, Afterwards, Altered, Proxy, Replaced, error
from cassandra_server import ONE_WORKER, keyspace  # noqa: F401

pytestmark = ONE_WORKER
ERROR, READY, RESULT = 0x00, 0x02, 0x08
DAMAGE = {
    "cut-off": Altered(lambda opcode, body: (opcode, body), missing=2),
    "empty": Altered(lambda opcode, body: (opcode, b"")),
    "other-opcode": Altered(lambda opcode, body: (READY, body)),
    "short-error": Altered(lambda opcode, body: (ERROR, struct.pack(">iH", 0x2200, 99))),
    "other-stream": Replaced(lambda header, body: header[:2] + b"\x7f\xff" + header[4:] + body),
    "not-a-reply": Replaced(lambda header, body: b"\x04" + header[1:] + body),
    "too-long": Replaced(lambda header, body: header[:5] + b"\x7f\xff\xff\xff"),
    "not-compressed": Replaced(lambda header, body: b"\x84\x01" + header[2:] + body),
}


def page_parts(body):
    """What comes before the paging state, the columns, the count of rows, and the rows."""
    flags, = struct.unpack_from(">i", body, 4)
    columns = 12 + (4 + struct.unpack_from(">i", body, 12)[0] if flags & 2 else 0)
    count = columns + re.search(rb"\x00\x02id\x00\x09", body[columns:]).end()
    return body[:12], body[columns:count], struct.unpack_from(">i", body, count)[0], count + 4


def without_paging_state(opcode, body):
    head, columns, count, rows = page_parts(body)
    return opcode, head + struct.pack(">i", -1) + columns + struct.pack(">i", count) + body[rows:]


def with_a_lower_count(opcode, body):
    *_, count, rows = page_parts(body)
    return opcode, body[:rows - 4] + struct.pack(">i", count - 1) + body[rows:]


@pytest.mark.parametrize("fault", [*DAMAGE.values(), Afterwards(error(0x1800, "new"))],
                         ids=[*DAMAGE, "unknown-error"])
def test_a_counter_with_no_clear_answer_is_in_doubt_and_never_doubled(davit, cql, fault):
    cql("CREATE TABLE t (id int PRIMARY KEY, n counter)")
    with Proxy(cql.host, lambda request: fault if request.number == 2 else None) as proxy:
        summary = davit.summary("load", "-h", proxy.address, "-k", cql.name, "-t", "t",
                                "--batch.maxBatchSize", 1, stdin="id,n\n" + "1,1\n" * 6, code=8)
    assert (summary["written"], summary["in_doubt"]) == (5, 1)
    assert cql("SELECT n FROM t") == [(6,)]


UNAVAILABLE = error(0x1000, "Cannot achieve consistency level", struct.pack(">Hii", 1, 1, 0))
UNAUTHORIZED = error(0x2100, "No MODIFY permission")


@pytest.mark.parametrize("fault, batch, tries", [
    (UNAVAILABLE, 1, 1), (error(0x2200, "Batch too large"), 4, 1), (UNAUTHORIZED, 1, 2)],
    ids=["unavailable", "refused-batch", "unauthorized"])
def test_a_counter_that_was_turned_away_is_sent_once_more(davit, cql, fault, batch, tries):
    cql("CREATE TABLE t (id int PRIMARY KEY, n counter)")
    davit.write("in.csv", "id,n\n" + "".join(f"{n % 2},{1 << n}\n" for n in range(24)))
    with Proxy(cql.host, lambda request: fault if request.number == 2 else None) as proxy:
        load = ("load", "-url", "in.csv", "-h", proxy.address, "-k", cql.name, "-t", "t",
                "--batch.maxBatchSize", batch)
        if tries == 2:
            assert davit.summary(*load, code=3)["written"] < 24
        assert davit.summary(*load)["written"] == 24
    assert sorted(cql("SELECT id, n FROM t")) == [(0, 0x555555), (1, 0xaaaaaa)]


def test_a_refused_read_is_never_passed_over(davit, cql):
    cql("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t (id) VALUES (1)")
    with Proxy(cql.host, lambda request: UNAUTHORIZED if request.number == 0 else None) as proxy:
        davit("unload", "-h", proxy.address, "-k", cql.name, "-t", "t", "-url", "out",
              "--executor.onUnreadableRange", "continue", code=3)
    assert not (davit.dir / "out/_manifest").exists()


def test_a_damaged_page_is_read_again(davit, cql):
    cql("CREATE TABLE t (id int PRIMARY KEY)")
    davit("load", *cql.table(), stdin="id\n" + "".join(f"{n}\n" for n in range(200)))
    faults = [*DAMAGE.values(), Altered(without_paging_state), Altered(with_a_lower_count),
              Altered(lambda opcode, body: (opcode, body[:-3]))]
    at = {2 * index + 1: fault for index, fault in enumerate(faults)}
    with Proxy(cql.host, lambda request: at.get(request.number)) as proxy:
        result = davit("unload", "-h", proxy.address, "-k", cql.name, "-query",
                       "SELECT id FROM t LIMIT 999", "--driver.basic.request.page-size", 10)
    assert sorted(map(int, result.stdout.split()[1:])) == list(range(200))
    assert len(proxy.requests) >= 20 + len(faults)


def test_names_stay_names(davit, cql):
    names = ['k") VALUES (1); --', "it's", "a?b /* :c", "%s%n$$", "select"]
    header = ",".join('"' + name.replace('"', '""') + '"' for name in names)
    davit("load", *cql.table("Odd"), "--schema.create", "true", "--schema.key", "[\"it's\"]",
          stdin=header + "\n1,2,3,4,5\n")
    assert cql(f'SELECT {header} FROM "Odd"') == [(1, 2, 3, 4, 5)]
    assert davit("unload", *cql.table("Odd")).stdout.count(b"\n") == 2
    for keyspace_name, table in ("x' OR ''='", "t"), (cql.name, 'Odd" WHERE \'1'):
        said = davit("count", "-h", cql.host, "-k", keyspace_name, "-t", table, code=3).err
        assert "there is no keyspace" in said or "has no table" in said


@pytest.mark.parametrize("password", ["hush1", "hush/2", "hush@3", "hush%404", "hush?5#", "a,hush"])
def test_a_password_in_the_url_is_never_shown(davit, cql, password):
    result = davit("count", "-db", f"cassandra://ann:{password}@{cql.host}/{cql.name}", "-t", "t",
                   "--log.verbosity", "max", "--json", code=3)
    assert "has no table" in result.err
    assert b"hush" not in result.stderr + result.stdout + davit.logged("*")


COUNTERS = "CREATE TABLE t (id int PRIMARY KEY, n counter)"
SUMS = [(0, 0x555), (1, 0xaaa)]


def add_bits(davit, cql, proxy, *more):
    """The load of a bit for each record, so that any that is lost or doubled shows."""
    davit.write("in.csv", "id,n\n" + "".join(f"{n % 2},{1 << n}\n" for n in range(12)))
    return ("load", "-url", "in.csv", "-h", proxy.address, "-k", cql.name, "-t", "t",
            "--batch.maxBatchSize", 1, "--executor.maxInFlight", 1, *more)


def with_trace_and_payload(header, body):
    version, _, stream, opcode, _ = HEADER.unpack(header)
    body = bytes(16) + struct.pack(">HH1si1s", 1, 1, b"k", 1, b"v") + body
    return HEADER.pack(version, 0x06, stream, opcode, len(body)) + body


LATE = Replaced(lambda header, body: time.sleep(1) or header + body)
HEARTBEAT = "--driver.advanced.heartbeat.interval", "100 ms", "--driver.advanced.heartbeat.timeout"


@pytest.mark.parametrize("fault, more, in_doubt", [
    (Replaced(with_trace_and_payload), (), 0),
    (error(0x2500, "Unknown statement", b"\0\1x"), (), 0),
    (LATE, (*HEARTBEAT, "1 minute"), 0),
    (LATE, (*HEARTBEAT, "100 ms"), 1),
], ids=["traced", "unknown-statement", "slow", "silent"])
def test_a_counter_is_in_doubt_only_when_its_answer_is_given_up(davit, cql, fault, more, in_doubt):
    cql(COUNTERS)
    with Proxy(cql.host, lambda request: fault if request.number == 2 else None) as proxy:
        summary = davit.summary(*add_bits(davit, cql, proxy, *more), code=8 * in_doubt)
    assert summary["in_doubt"] >= in_doubt and summary["written"] + summary["in_doubt"] == 12
    assert sorted(cql("SELECT id, n FROM t")) == SUMS


@pytest.mark.parametrize("retries, codes", [(10, [8]), (1, [3, 8])], ids=["retried", "resumed"])
def test_counters_that_found_no_node_are_sent_once_it_is_back(davit, cql, retries, codes):
    cql(COUNTERS)
    refusals = [True] * 3 if retries > 1 else [True] * 999

    def fault(request):
        if request.number == 2:
            proxy.turns_away = lambda: refusals and refusals.pop()
            return HANG_UP
        return None

    with Proxy(cql.host, fault) as proxy:
        for code in codes:
            result = davit(*add_bits(davit, cql, proxy, "-maxRetries", retries), code=code)
            assert "cannot connect" in result.err or not refusals
            refusals.clear()
    assert davit.logged("in-doubt.bad").count(b"\n") == 2
    assert sorted(cql("SELECT id, n FROM t")) == SUMS


def test_a_column_that_is_dropped_in_a_load_rejects_nothing(davit, cql):
    cql("CREATE TABLE t (id int PRIMARY KEY, n int)")
    davit.write("in.csv", "id,n\n" + "".join(f"{n},{n}\n" for n in range(9)))

    def fault(request):
        if request.number == 0:
            cql("ALTER TABLE t DROP n")

    with Proxy(cql.host, fault) as proxy:
        job = "load", "-url", "in.csv", "-h", proxy.address, "-k", cql.name, "-t", "t"
        summary = davit.summary(*job, code=3)
        assert (summary["written"], summary["rejected"]) == (0, 0)
        cql("ALTER TABLE t ADD n int")
        davit(*job)
    assert sorted(cql("SELECT id, n FROM t")) == [(n, n) for n in range(9)]


def test_a_condition_with_no_verdict_is_in_doubt(davit, cql):
    cql("CREATE TABLE t (id int PRIMARY KEY)")
    void = Altered(lambda opcode, body: (opcode, struct.pack(">i", 1)))
    with Proxy(cql.host, lambda request: void if request.number == 0 else None) as proxy:
        summary = davit.summary("load", "-h", proxy.address, "-k", cql.name, "-t", "t",
                                "--schema.mode", "insert", stdin="id\n1\n2\n", code=8)
    assert (summary["written"], summary["in_doubt"], summary["rejected"]) == (1, 1, 0)
    assert sorted(cql("SELECT id FROM t")) == [(1,), (2,)]


MISFITS = {"l": "[1, null]", "m": '{"a": null}', "at": '"+999999999-01-01T00:00:00Z"',
           "day": '"+999999999-01-01"', "d": '"1e9999999999"',
           "time": '"+300000-01-01T00:00:00Z"'}


def test_a_value_that_has_no_encoding_costs_only_its_row(davit, cql):
    cql("CREATE TABLE t (p int, c int, l list<int>, m map<text, int>, at timestamp, day date, "
        "d decimal, PRIMARY KEY (p, c))")
    text = "".join(f'{{"p": 1, "c": {n}}}\n{{"p": 1, "c": -1, "{name}": {value}}}\n'
                   for n, (name, value) in enumerate(MISFITS.items())) + '{"p": 1, "c": 6}\n'
    summary = davit.summary("load", *cql.table(), "-c", "json", "--schema.allowMissingFields",
                            "true", "-m", "*=*, time=__timestamp", stdin=text, code=1)
    assert (summary["written"], summary["rejected"]) == (7, 6)
    assert cql("SELECT c FROM t") == [(n,) for n in range(7)]
    assert b"outside the range of its Cassandra type" in davit.logged("*errors.log")


STAR = "-query", "SELECT * FROM t"


@pytest.mark.parametrize("source, changes, cause", [
    (STAR, ["DROP a", "ADD c int"], "no longer have the columns"),
    (STAR, ["ADD c int"], "no longer have the columns"),
    (("-t", "t"), ["DROP a"], "cannot read"),
    (("-t", "t"), ["ADD aa int"], None)], ids=["swapped", "added", "dropped", "not-selected"])
def test_a_table_that_changes_in_mid_scan_shifts_no_value(davit, cql, source, changes, cause):
    cql("CREATE TABLE t (id int PRIMARY KEY, a int, b int)")
    text = "id,a,b\n" + "".join(f"{n},1,2\n" for n in range(99))
    davit("load", *cql.table(), stdin=text)

    def fault(request):
        if request.number == 2:
            cql(*(f"ALTER TABLE t {change}" for change in changes))

    with Proxy(cql.host, fault) as proxy:
        result = davit("unload", "-h", proxy.address, "-k", cql.name, *source,
                       code=3 if cause else 0)
    found, right = sorted(result.stdout.decode().split()), sorted(text.split())
    assert cause in result.err and set(found) < set(right) if cause else found == right
