"""Replies that a node should never give, and names and passwords that need care."""

import re
import struct

import pytest

from cassandra_proxy import Afterwards, Altered, Proxy, error
from cassandra_server import ONE_WORKER, keyspace  # noqa: F401

pytestmark = ONE_WORKER
ERROR, READY, RESULT = 0x00, 0x02, 0x08
DAMAGE = {
    "cut-off": Altered(lambda opcode, body: (opcode, body), missing=2),
    "empty": Altered(lambda opcode, body: (opcode, b"")),
    "other-opcode": Altered(lambda opcode, body: (READY, body)),
    "short-error": Altered(lambda opcode, body: (ERROR, struct.pack(">iH", 0x2200, 99))),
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
