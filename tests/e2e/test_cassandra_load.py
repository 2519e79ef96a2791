"""Loading one Cassandra node."""

import signal
import socket
import time
from random import Random

import pytest

from cassandra_proxy import HANG_UP, OVERLOADED, WRITE_TIMEOUT, Afterwards, Proxy
from cassandra_server import ONE_WORKER, keyspace  # noqa: F401
from harness import eventually

pytestmark = ONE_WORKER
PLAIN = "CREATE TABLE t (id int PRIMARY KEY, a text, b int)"
LISTS = "CREATE TABLE t (p int, c int, v int, l list<int>, PRIMARY KEY (p, c))"


def revisions(count):
    """Each key many times, with values that fall, so only order can make the last one win."""
    random = Random(count)
    rows = [(random.randrange(40), random.randrange(20), -n, [n, n]) for n in range(count)]
    text = "p,c,v,l\n" + "".join(f'{p},{c},{v},"{items}"\n' for p, c, v, items in rows)
    return text, sorted({row[:2]: row for row in rows}.values())


def through(proxy, cql):
    return ["-h", proxy.address, "-k", cql.name]


@pytest.mark.parametrize("options", [
    [], ["--batch.mode", "DISABLED"], ["--batch.mode", "PARTITION_KEY"],
    ["--driver.advanced.timestamp-generator.class", "ServerSideTimestampGenerator"],
    ["-query", "INSERT INTO t (p, c, v, l) VALUES (?, ?, ?, ?) USING TTL 9999"],
    ["-query",
     "BEGIN UNLOGGED BATCH UPDATE t SET v = :v, l = :l WHERE p = :p AND c = :c APPLY BATCH"],
])
def test_last_row_wins(davit, cql, options):
    cql(LISTS)
    text, expected = revisions(2000)
    before = time.time()
    davit("load", *(cql.args if "-query" in options else cql.table()), *options, stdin=text)
    after = time.time()
    assert sorted(cql("SELECT p, c, v, l FROM t")) == expected
    assert all(before - 1 <= at / 1e6 <= after for at, in cql("SELECT writetime(v) FROM t"))


@pytest.mark.parametrize("fault", [OVERLOADED, Afterwards(WRITE_TIMEOUT), HANG_UP],
                         ids=["overloaded", "timeout", "hang-up"])
def test_faults_lose_and_double_nothing(davit, cql, fault):
    cql(LISTS)
    text, expected = revisions(3000)
    faults = dict.fromkeys((2, 30, 31, 150), fault)
    with Proxy(cql.host, lambda request: faults.get(request.number)) as proxy:
        summary = davit.summary("load", *through(proxy, cql), "-t", "t",
                                "--batch.maxBatchStatements", 10, stdin=text)
    assert summary["written"] == 3000
    assert max(request.statements() for request in proxy.requests) == 10
    assert sorted(cql("SELECT p, c, v, l FROM t")) == expected


def test_lasting_timeouts_stop_the_run_and_reject_nothing(davit, cql):
    cql(PLAIN)
    path = davit.write("in.csv", "id,a,b\n1,ash,1\n")
    with Proxy(cql.host, lambda request: WRITE_TIMEOUT if request.number < 3 else None) as proxy:
        job = ["load", *through(proxy, cql), "-t", "t", "-url", path, "-maxRetries", 2]
        assert "timed out" in davit(*job, code=3).err
        assert not davit.logged("*.bad")
        davit(*job)
    assert cql("SELECT * FROM t") == [(1, "ash", 1)]


def test_counters_of_unknown_outcome_are_in_doubt(davit, cql):
    cql("CREATE TABLE t (id int PRIMARY KEY, n counter)")
    faults = {3: Afterwards(WRITE_TIMEOUT), 5: OVERLOADED}
    text = "id,n\n" + "".join(f"{n % 20},1\n" for n in range(400))
    with Proxy(cql.host, lambda request: faults.get(request.number)) as proxy:
        summary = davit.summary("load", *through(proxy, cql), "-t", "t", stdin=text, code=8)
    assert summary["in_doubt"] == proxy.requests[3].statements()
    assert sorted(cql("SELECT id, n FROM t")) == [(n, 20) for n in range(20)]


def test_appends_keep_their_order_and_are_never_repeated(davit, cql):
    cql("CREATE TABLE t (id int PRIMARY KEY, l list<int>)")
    faults = {3: Afterwards(WRITE_TIMEOUT), 9: OVERLOADED}
    text = "id,l\n" + "".join(f"{n % 2},[{n}]\n" for n in range(60))
    with Proxy(cql.host, lambda request: faults.get(request.number)) as proxy:
        summary = davit.summary("load", *through(proxy, cql), "-query",
                                "UPDATE t SET l = l + :l WHERE id = :id", stdin=text, code=8)
    assert summary["in_doubt"] == 1
    assert sorted(cql("SELECT id, l FROM t")) == [(n, list(range(n, 60, 2))) for n in (0, 1)]


@pytest.mark.parametrize("width, size", [(1, 1), (40, 1), (2, 900), (1, 30_000)])
def test_batches_draw_no_warning(davit, cql, width, size):
    names = [f"c{n}" for n in range(width)]
    cql(f"CREATE TABLE t (id int PRIMARY KEY, l list<int>, {' text, '.join(names)} text)")
    text = f"id,l,{','.join(names)}\n" + "".join(
        f'{n},"{list(range(n % 40))}"{("," + "x" * size) * width}\n' for n in range(200))
    with Proxy(cql.host) as proxy:
        davit("load", *through(proxy, cql), "-t", "t", "--executor.maxInFlight", 3, stdin=text)
    assert proxy.warnings == 0 and proxy.most_in_flight <= 3
    assert size > 1 or len(proxy.requests) < 150
    assert len(cql("SELECT id FROM t")) == 200


def test_refused_row_is_found_in_its_batch(davit, cql):
    cql("CREATE TABLE t (p text, c text, v int, PRIMARY KEY (p, c))")
    bad = ['"",a,1\n', f"p,{'x' * 70_000},2\n"]
    text = f"p,c,v\np,a,9\n{bad[0]}q,a,3\n{bad[1]}p,a,4\n"
    summary = davit.summary("load", *cql.table(), "--batch.maxSizeInBytes=1M", stdin=text, code=1)
    assert (summary["written"], summary["rejected"]) == (3, 2)
    assert sorted(cql("SELECT * FROM t")) == [("p", "a", 4), ("q", "a", 3)]
    assert all(line.encode() in davit.logged("load.bad") for line in bad)


def test_row_too_large_for_the_server_is_rejected(davit, cql):
    cql(PLAIN)
    path = davit.write("in.csv", f"id,a,b\n1,a,1\n2,{'x' * 20_000_000},2\n3,c,3\n")
    assert davit.summary("load", *cql.table(), "-url", path, code=1)["rejected"] == 1
    assert sorted(cql("SELECT id FROM t")) == [(1,), (3,)]


def test_forgotten_statement_costs_no_row(davit, cql):
    cql(PLAIN)
    with davit.start("load", *cql.table(), "-c", "csv") as process:
        process.stdin.write(b"id,a,b\n" + b"".join(b"%d,ash,1\n" % n for n in range(100)))
        process.stdin.flush()
        eventually(lambda: cql("SELECT id FROM t LIMIT 1"), 30)
        cql("ALTER TABLE t ADD extra int")
        _, err = process.communicate(b"".join(b"%d,elm,2\n" % n for n in range(100, 200)))
    assert process.returncode == 0, err
    assert len(cql("SELECT id FROM t")) == 200


@pytest.mark.parametrize("options, b", [([], 1), (["--schema.nullToUnset", "false"], None)])
def test_nulls(davit, cql, options, b):
    cql(PLAIN, "INSERT INTO t (id, a, b) VALUES (1, 'ash', 1)")
    result = davit("load", *cql.table(), *options, stdin="id,a,b\n1,elm,\n")
    assert cql("SELECT * FROM t") == [(1, "elm", b)]
    assert ("unset" in result.err) == (b is not None)


@pytest.mark.parametrize("mode, counts, rows", [
    ("upsert", (3, 0, 0), [(1, "elm"), (2, "oak")]),
    ("insert", (1, 2, 0), [(1, "ash"), (2, "fir")]),
    ("ignore", (1, 0, 2), [(1, "ash"), (2, "fir")]),
    ("update", (1, 0, 2), [(1, "elm")]),
    ("delete", (3, 0, 0), []),
])
def test_modes(davit, cql, mode, counts, rows):
    cql(PLAIN, "INSERT INTO t (id, a) VALUES (1, 'ash')")
    summary = davit.summary("load", *cql.table(), "--schema.mode", mode, code=min(counts[1], 1),
                            stdin="id,a,b\n1,elm,\n2,fir,\n2,oak,\n")
    assert (summary["written"], summary["rejected"], summary["skipped"]) == counts
    assert sorted(cql("SELECT id, a FROM t")) == rows


def test_partition_with_only_static_values_loads_again(davit, cql):
    cql(*(f"CREATE TABLE {name} (p int, c int, s text STATIC, v list<int>, PRIMARY KEY (p, c))"
          for name in "tu"),
        "INSERT INTO t (p, s) VALUES (1, 'alone')", "INSERT INTO t (p, c, s) VALUES (2, 1, 'x')")
    davit("unload", *cql.table("t"), "-url", "out", "--schema.nullCollections", "empty")
    davit("load", *cql.table("u"), "-url", "out")
    assert cql("SELECT * FROM u") == cql("SELECT * FROM t")
    davit("load", *cql.table("u"), stdin="p,c,s,v\n3,,s,[1]\n", code=1)


def test_preserved_times_leave_no_row_that_outlives_its_values(davit, cql):
    cql(PLAIN, PLAIN.replace(" t ", " u "),
        "INSERT INTO t (id, a) VALUES (1, 'ash') USING TTL 5000 AND TIMESTAMP 1234567")
    options = ["-url", "out", "-timestamp", "true", "-ttl", "true"]
    davit("unload", *cql.table("t"), *options)
    davit("load", *cql.table("u"), *options)
    assert cql("SELECT writetime(a), ttl(a) / 1000, b FROM u") in ([(1234567, 4, None)],
                                                                   [(1234567, 5, None)])
    cql("DELETE FROM u USING TIMESTAMP 1234568 WHERE id = 1")
    assert cql("SELECT * FROM u") == []


def test_function_takes_a_field(davit, cql):
    cql(PLAIN)
    davit("load", *cql.table(), "-m", "blobAsInt(raw)=id, a=a", stdin="raw,a\n0x00000007,ash\n")
    assert cql("SELECT id, a FROM t") == [(7, "ash")]


def test_creates_and_widens_a_table(davit, cql):
    job = ["load", "-db", f"cassandra://{cql.host}:9042/{cql.name}", "-t", "My_T",
           "--schema.create", "true", "--schema.key", "id"]
    first = davit.write("first.csv", "id,a b\n1,ash\n")
    davit(*job, "-url", first, "-dryRun", "true")
    assert not cql(f"SELECT * FROM system_schema.tables WHERE keyspace_name = '{cql.name}'")
    davit(*job, "-url", first)
    davit(*job, "--schema.onNewField", "add", "-url", davit.write("more.csv", "id,n\n2,5\n"))
    assert sorted(cql('SELECT * FROM "My_T"')) == [(1, "ash", None), (2, None, 5)]


@pytest.mark.parametrize("options, words", [
    (["-t", "orderz"], ["orderz", "orders"]),
    (["-t", "orders", "-dc", "mars"], ["mars", "datacenter1"]),
    (["-t", "orders", "-u", "ida"], ["-p"]),
    (["-t", "orders", "-cl", "SERIAL"], ["-cl"]),
    (["-query", "INSERT INTO orders (id, nope) VALUES (:id, 1)"], ["-query", "nope"]),
    (["-query", "INSERT INTO"], ["-query"]),
    (["-query", "DELETE FROM orders WHERE id = ?; TRUNCATE orders"], ["one statement"]),
])
def test_mistakes_are_named(davit, cql, options, words):
    cql("CREATE TABLE orders (id int PRIMARY KEY)")
    err = davit("load", *cql.args, *options, stdin="id\n1\n", code=3).err
    assert all(word in err for word in words), err


@pytest.mark.parametrize("listening, words", [(False, "refused"), (True, "init-query-timeout")])
def test_unreachable_host_is_named(davit, listening, words):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listening:
            silent.listen()
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        err = davit("count", "-h", address, "-k", "k", "-t", "t",
                    "--driver.advanced.connection.init-query-timeout", "200ms", code=3).err
    assert address in err and words in err


def test_truncate_and_statements_round_a_load(davit, cql):
    cql(PLAIN, "INSERT INTO t (id) VALUES (1)")
    after = ("CREATE TABLE log (a text PRIMARY KEY);"
             " BEGIN BATCH INSERT INTO log (a) VALUES ('x;y');"
             " INSERT INTO log (a) VALUES ($$z;$$); APPLY BATCH; -- done;")
    davit("load", *cql.table(), "--schema.truncate", "true", "--job.after", after,
          stdin="id,a,b\n2,ash,1\n")
    assert cql("SELECT id FROM t") == [(2,)]
    assert sorted(cql("SELECT a FROM log")) == [("x;y",), ("z;",)]


def test_interrupted_load_resumes(davit, cql):
    cql(LISTS)
    text, expected = revisions(3000)
    started = []

    def interrupt(request):
        if request.number == 50:
            eventually(lambda: started)[0].send_signal(signal.SIGINT)

    with Proxy(cql.host, interrupt) as proxy:
        job = ["load", *through(proxy, cql), "-t", "t", "-url", davit.write("in.csv", text),
               "--batch.maxBatchStatements", 2]
        with davit.start(*job) as process:
            started.append(process)
            _, err = process.communicate()
        assert process.returncode == 4, err
        assert davit.summary(*job)["written"] == 3000
    assert sorted(cql("SELECT p, c, v, l FROM t")) == expected


def test_tls_alert_suggests_tls(davit):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        with davit.start("count", "-h", address, "-k", "k", "-t", "t") as process:
            with listener.accept()[0] as peer:
                peer.sendall(bytes.fromhex("1503030002020a"))
                _, err = process.communicate()
    assert process.returncode == 3 and b"expects TLS" in err
