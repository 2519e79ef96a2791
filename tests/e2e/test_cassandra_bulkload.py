"""Files that davit writes, in a real Cassandra: the table is what a load through CQL leaves."""

import json
import os
import re
import subprocess
from random import Random

import pytest
from cassandra import ConsistencyLevel
from cassandra.concurrent import execute_concurrent

from cassandra_generated import TYPES, Table
from cassandra_proxy import QUERY, Altered, Proxy, error
from cassandra_server import FLEETING_SCHEMA, ONE_WORKER, SCRIPT, Keyspace, Nodes, connect
from cassandra_server import keyspace  # noqa: F401
from harness import eventually
from test_bulkload import BULK, command, partitions_by_file, setting

pytestmark = ONE_WORKER
LONG = "DAVIT_TEST_LONG" in os.environ
long_only = pytest.mark.skipif(not LONG, reason="make check-cassandra runs it")
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512M"]
COMPRESSIONS = ["lz4", "zstd", "snappy", "none"]
JSON = ["-c", "json", "--schema.allowMissingFields", "true", "--schema.nullToUnset", "false",
        "--log.maxErrors", "-1"]


def jmx(host):
    return ["-h", "127.0.0.1", "-p", str(7198 + int(host.split(".")[-1]))]


def tools(directory, host, nodes_directory=None):
    """The sstableloader of 4.1 needs a node's settings."""
    java = [str(SCRIPT), "java", str(directory), *QUICK_JVM]
    if nodes_directory:
        node = nodes_directory / f"node{host.split('.')[-1]}"
        java += [f"-Dcassandra.storagedir={directory}",
                 f"-Dcassandra.config=file://{node}/cassandra.yaml"]
    return [*setting("nodetool", json.dumps([*java, "org.apache.cassandra.tools.NodeTool",
                                             *jmx(host)])),
            *setting("sstableloader", json.dumps([*java, "org.apache.cassandra.tools.BulkLoader"]))]


@pytest.fixture(name="nodetool", scope="module")
def one_jvm_for_nodetool(tmp_path_factory):
    words = [SCRIPT, "java", tmp_path_factory.mktemp("nodetool"), *QUICK_JVM,
             SCRIPT.parent / "NodeTools.java"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as java:
        def run(host, *arguments):
            print(*jmx(host), *arguments, sep="\t", file=java.stdin, flush=True)
            output = line = ""
            while not line.startswith("exit ") and (line := java.stdout.readline()):
                output += line
            assert line == "exit 0\n", output
            return output

        yield run


def plan_reads(cql, table, random):
    """Queries, with {} for the table: a scan, every partition, and rows and slices of some."""
    names = [*table.key, *table.clustering]
    found = cql(f"SELECT {', '.join(f'toJson({name})' for name in names)} FROM sent")
    literals = [["fromJson('" + text.replace("'", "''") + "')" for text in row if text != "null"]
                for row in found]

    def where(values, last="="):
        signs = ["="] * (len(values) - 1) + [last]
        return " WHERE " + " AND ".join(map(" ".join, zip(names, signs, values)))

    reads = [""] + sorted({where(row[:len(table.key)]) + " LIMIT 2" for row in literals})
    rows = [row for row in literals if len(row) > len(table.key)]
    backwards = table.order.split(",")[0]
    backwards = backwards.replace("ASC", "DESC") if "ASC" in backwards else backwards[:3] + "ASC"
    for row in random.sample(rows, min(len(rows), 20)):
        bound = where(row[:random.randint(len(table.key) + 1, len(row))],
                      random.choice(["<", "<=", ">", ">="]))
        reads += [where(row), bound + " LIMIT 9", f"{bound} ORDER BY {backwards} LIMIT 9"]
    return ["SELECT JSON * FROM {}" + read.replace("{", "{{").replace("}", "}}") for read in reads]


def read_all(cql, reads, name):
    results = execute_concurrent(cql.session, [(read.format(name), None) for read in reads], 16)
    return [[row[0] for row in rows] for _, rows in results]


def times(cql, table, name):
    """TTLs to the nearest 100,000 s, and write times where the records gave them."""
    columns = [column for column, kind in (table.statics | table.regulars).items()
               if not re.match('list|set|map|place|"Trip"', kind.name)]
    selection = [f"ttl({column})" for column in columns]
    selection += [f"writetime({column})" for column in columns if table.has_times]
    return [[value and (round(value, -5) if i < len(columns) else value)
             for i, value in enumerate(row)]
            for row in cql(f"SELECT {', '.join(selection)} FROM {name}")]


def compare_loads(davit, cql, nodetool, seed, hosts, bulkload):
    """Loads the same records into two tables that have the same earlier rows."""
    table = Table(seed, vectors=cql.version() >= (5, 0))
    cql(*TYPES, table.create("sent"), table.create("bulk"))
    earlier, later = davit.write("1.json", table.records(150)), davit.write("2.json",
                                                                            table.records(900))

    def load(name, path, *more):
        summary = davit.summary("load", *cql.table(name), "-url", path, *JSON, *table.mapping(),
                                *more, code=(0, 1))
        return summary["written"], summary["rejected"]

    for name in "sent", "bulk":
        load(name, earlier)
    written, rejected = load("sent", later)
    assert written > 400
    options = [*BULK, *setting("compression", COMPRESSIONS[seed % 4]),
               *setting("fileSize", "400KiB")]
    assert bulkload(lambda *more: load("bulk", later, *options, *more)) == (written, rejected)

    reads = plan_reads(cql, table, Random(seed))
    expected = read_all(cql, reads, "sent"), times(cql, table, "sent")
    for steps in [["verify", "--force", "--extended-verify"]], [["flush"], ["compact"]]:
        for host in hosts:
            for step in steps:
                nodetool(host, *step, cql.name, "bulk")
        for read, found, wanted in zip(reads, read_all(cql, reads, "bulk"), expected[0]):
            assert found == wanted, read
        assert times(cql, table, "bulk") == expected[1]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RUNS", 16 if LONG else 8))))
def test_table_equals_one_loaded_through_cql(davit, cql, nodetool, seed):
    def bulkload(load):
        described = "\n".join(row[-1] for row in cql(f"DESCRIBE KEYSPACE {cql.name}"))
        source = setting("schemaFile", davit.write("schema.cql", described))
        counts = load(*(source if seed % 5 % 2 else setting("attach", "none")))
        for _ in range(2):
            nodetool(cql.host, "import", "--copy-data", "--extended-verify", cql.name, "bulk",
                     davit.dir / "bulkload" / cql.name / "bulk")
        return counts

    compare_loads(davit, cql, nodetool, seed, [cql.host], bulkload)


def test_rows_count_only_once_they_are_seen(davit, cql, nodetool):
    cql("CREATE TABLE t (k int PRIMARY KEY, v text, l list<int>)")
    davit.write("old.csv", "k,v,l\n" + "".join(f'{k},old,"[9]"\n' for k in range(5000)))
    davit("load", *cql.table(), "-url", "old.csv")
    davit.write("in.csv", "k,v,l\nbad,,\n" + "".join(f'{k},new,"[1,2]"\n' for k in range(5000)))
    load = ["load", *cql.table(), "-url", "in.csv", *BULK]
    for program, words in ("true", "does not show the rows"), ("false", "attach.log"):
        summary = davit.summary(*load, *setting("nodetool", program), code=3)
        assert (summary["written"], summary["rejected"]) == (0, 1)
        assert words in json.dumps(summary)

    # Killed once the files are in the table, and before it has seen them there.
    hang = davit.write("hang", "#!/bin/sh\necho $$ >started\nexec sleep 100\n")
    hang.chmod(0o755)
    with davit.start(*load, *setting("nodetool", hang)):
        started = davit.dir / "started"
        pid = int(eventually(lambda: started.exists() and started.read_text()))
        files, = davit.dir.glob(f"bulkload/.unfinished-*/{cql.name}/t")
        nodetool(cql.host, "import", "--copy-data", cql.name, "t", files)
    os.kill(pid, 9)
    first_time = cql("SELECT writetime(v) FROM t WHERE k = 7")

    summary = davit.summary(*load, *tools(davit.dir, cql.host), code=1)
    assert (summary["written"], summary["rejected"]) == (5000, 1)
    assert sorted(cql("SELECT k, v, l FROM t")) == [(k, "new", [1, 2]) for k in range(5000)]
    assert cql("SELECT writetime(v) FROM t WHERE k = 7") == first_time
    assert davit.logged("mapping.bad") == b"k,v,l\nbad,,\n"
    assert not list((davit.dir / "bulkload").iterdir())
    # The server's estimate comes from the files' own sketches of their keys.
    nodetool(cql.host, "flush", cql.name)
    estimate = re.search(r"partitions \(estimate\): (\d+)",
                         nodetool(cql.host, "tablestats", f"{cql.name}.t"))
    assert 4700 < int(estimate[1]) < 5300


def test_items_are_the_evidence_where_there_are_only_collections(davit, cql):
    cql("CREATE TABLE t (k int PRIMARY KEY, s set<int>)", "INSERT INTO t (k, s) VALUES (1, {1})")
    load = ["load", *cql.table(), *BULK, *setting("nodetool", "true")]
    assert davit.summary(*load, stdin='k,s\n1,"[2]"\n', code=3)["written"] == 0
    assert davit.summary(*load, stdin='k,s\n1,"[1]"\n')["written"] == 1


@pytest.mark.parametrize("options", [
    ["-m", "k=k"], ["--schema.queryTimestamp", "2024-01-01T00:00:00Z"]])
def test_rows_that_were_there_are_no_evidence(davit, cql, options):
    """The table lacks only the file's first row, and nothing is imported."""
    cql("CREATE TABLE t (k int PRIMARY KEY, v int)")
    rows = "k,v\n" + "".join(f"{k},1\n" for k in range(200))
    davit("load", *cql.table(), stdin=rows)
    cql("DELETE FROM t WHERE k = %d" % cql("SELECT k FROM t LIMIT 1")[0])
    result = davit("load", *cql.table(), *BULK, *options, *setting("nodetool", "true"), stdin=rows,
                   code=3)
    assert "does not show the rows" in result.err


def test_later_deletes_do_not_fail_a_load_or_its_resume(davit, cql, nodetool):
    cql("CREATE TABLE t (k int PRIMARY KEY, v text)")
    davit.write("in.csv", "k,v\n" + "".join(f"{k},{'v' * 200}\n" for k in range(100)))
    cql(f"DELETE FROM t WHERE k IN ({', '.join(map(str, range(80)))})")
    load = ["load", *cql.table(), "-url", "in.csv", *BULK, *setting("fileSize", "1KiB"),
            *setting("samplePercent", "100"), "--schema.queryTimestamp", "2024-01-01T00:00:00Z",
            *setting("nodetool", "true")]
    assert davit.summary(*load, code=3)["written"] == 0
    files, = davit.dir.glob(f"bulkload/.unfinished-*/{cql.name}/t")
    nodetool(cql.host, "import", "--copy-data", cql.name, "t", files)
    result = davit(*load, "--json")
    assert json.loads(result.stdout)["written"] == 100 and "hide rows" in result.err
    assert sorted(cql("SELECT k FROM t")) == [(k,) for k in range(80, 100)]


@pytest.mark.parametrize("fault, cause", [
    (error(0x2100, "No SELECT permission"), "No SELECT permission"),
    (Altered(lambda opcode, body: (opcode, body[:6])), "cannot read Cassandra's answer"),
    ("damaged", "is damaged"), ("interrupted", None)], ids=["refused", "cut", "damaged", "stopped"])
def test_files_are_kept_until_their_rows_are_seen(davit, cql, nodetool, fault, cause):
    cql("CREATE TABLE t (k int PRIMARY KEY, v int)")
    davit.write("in.csv", "k,v\n" + "".join(f"{k},1\n" for k in range(50)))
    script = {"damaged": "for f in bulkload/.unfinished-*/*.rows; do cp $f kept; echo >>$f; done",
              "interrupted": "kill $PPID; exec sleep 100"}.get(fault, "true")
    program = davit.write("program", f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)

    def at_the_look(request):
        return fault if b"writetime" in request.body and not isinstance(fault, str) else None

    with Proxy(cql.host, at_the_look, [QUERY]) as proxy:
        load = ["load", "-h", proxy.address, "-k", cql.name, "-t", "t", "-url", "in.csv", *BULK]
        result = davit(*load, *setting("nodetool", program), "--json", code=3 if cause else 4)
        assert json.loads(result.stdout)["written"] == 0 and (cause or "") in result.err
        root, = davit.dir.glob("bulkload/.unfinished-*")
        if fault == "damaged":
            (davit.dir / "kept").rename(root / "1.rows")
        nodetool(cql.host, "import", "--copy-data", cql.name, "t", root / cql.name / "t")
        fault = "mended"
        assert davit.summary(*load, *setting("nodetool", "true"))["written"] == 50
    assert sorted(cql("SELECT k, v FROM t")) == [(k, 1) for k in range(50)]


@pytest.mark.parametrize("meanwhile", ["another job", "half moved"])
def test_files_that_could_not_be_moved_are_moved_by_the_next_run(davit, meanwhile):
    load = *command(davit), "-url", davit.write("in.csv", "k,c,v\n1,1,a\n")
    obstacle, destination = davit.write("bulkload/shop", ""), davit.dir / "bulkload/shop/t"
    assert davit.summary(*load, code=3)["written"] == 0
    obstacle.unlink()
    if meanwhile == "another job":
        davit(*command(davit), *setting("compression", "lz4"), stdin="k,c,v\n2,1,a\n")
        others = sorted(destination.iterdir())
        assert "another job has made" in davit(*load, code=3).err
        assert sorted(destination.iterdir()) == others
        destination.rename(davit.dir / "away")
    else:
        destination.mkdir(parents=True)
        for path in davit.dir.glob("bulkload/.unfinished-*/shop/t/*"):
            path.rename(destination / path.name)
    assert davit.summary(*load)["written"] == 1
    assert partitions_by_file(davit.dir / "bulkload") == [[b"\0\0\0\1"]]
    assert sorted(path.name.removeprefix("nb-1-big-") for path in destination.iterdir()) == sorted(
        (destination / "nb-1-big-TOC.txt").read_text().split())


def test_a_skipped_file_fails_the_stream(davit, cql):
    cql("CREATE TABLE t (k int PRIMARY KEY)", "INSERT INTO t (k) VALUES (1)")
    loader = json.dumps(["sh", "-c", "echo Skipping file nb-1-big-Data.db"])
    assert "skipped a file" in davit("load", *cql.table(), *BULK, *setting("attach", "stream"),
                                     *setting("sstableloader", loader), stdin="k\n1\n", code=3).err


def test_own_write_times_leave_the_last_record_and_lists_single(davit, cql, nodetool):
    cql("CREATE TABLE t (k int PRIMARY KEY, v text, l list<int>)")
    for _ in range(2):
        davit("load", *cql.table(), *BULK, *setting("attach", "none"), "--schema.queryTimestamp",
              "2024-01-01T00:00:00Z", stdin='k,v,l\n1,z,"[7,8,9]"\n1,a,"[2,1]"\n')
    nodetool(cql.host, "import", cql.name, "t", davit.dir / "bulkload" / cql.name / "t")
    cql("UPDATE t SET l = l + [3] WHERE k = 1", "UPDATE t SET l = [0] + l WHERE k = 1")
    assert cql("SELECT v, writetime(v), l FROM t") == [("a", 1704067200000000, [0, 2, 1, 3])]


def test_copy_keeps_write_times_and_expiries(davit, cql, nodetool):
    cql(*(f"CREATE TABLE {name} (k int, c int, s int STATIC, a text, b text, PRIMARY KEY (k, c))"
          for name in "tu"),
        "INSERT INTO t (k, c, a) VALUES (1, 1, 'a') USING TIMESTAMP 5 AND TTL 50000",
        "UPDATE t USING TIMESTAMP 9 SET b = 'b' WHERE k = 1 AND c = 1",
        "INSERT INTO t (k, s) VALUES (2, 2) USING TIMESTAMP 7")
    davit("copy", *cql.table(), "--target.store.url", f"cassandra://{cql.host}/{cql.name}",
          "--target.schema.table", "u", *BULK, "--target.store.bulkload.attach", "none")
    nodetool(cql.host, "import", cql.name, "u", davit.dir / "bulkload" / cql.name / "u")
    query = "SELECT k, c, s, a, b, writetime(s), writetime(a), writetime(b), ttl(b) FROM "
    assert cql(query + "u") == cql(query + "t")
    assert 49000 < cql("SELECT ttl(a) FROM u WHERE k = 1")[0][0] <= 50000


@pytest.mark.parametrize("columns, options, words", [
    ("v counter", [], "counters"),
    ("v int", setting("nodetool", "no-such-program"), "store.bulkload.nodetool"),
    ("v int", [*setting("attach", "import"), *setting("dir", "two words")], "misreads the space"),
    ("v int", ["--store.cassandra.writeTimeUnit", "MILLISECONDS"], "not in the unit"),
    ("v int", ["--schema.truncate", "true", *setting("attach", "none")], "would leave it so"),
])
def test_refusals(davit, cql, columns, options, words):
    cql(f"CREATE TABLE t (k int PRIMARY KEY, {columns})")
    assert words in davit("load", *cql.table(), *BULK, *options, stdin="k,v\n1,1\n", code=3).err


@pytest.fixture(name="cluster", scope="module")
def three_nodes(tmp_path_factory):
    nodes = Nodes(tmp_path_factory.mktemp("cluster"), [51, 52, 53])
    # A busy machine may not gossip in the second that the check for a taken address allows.
    nodes.jvm += " -Dcassandra.allow_unsafe_join=true" + FLEETING_SCHEMA
    nodes.yaml = ("materialized_views_enabled: true\n"
                  "read_request_timeout: 60s\nrange_request_timeout: 60s\n")
    try:
        nodes.start(*nodes.numbers)
        session = connect(nodes.hosts)
        eventually(lambda: sum(bool(row.tokens) for row in session.execute(
            "SELECT tokens FROM system.peers")) == 2)
        # Each read then asks one replica, and nothing repairs it.
        session.default_consistency_level = ConsistencyLevel.ONE
        yield session, nodes.hosts, nodes
        session.cluster.shutdown()
    finally:
        nodes.kill()


@long_only
@pytest.mark.parametrize("seed", [1, 3, 4])
def test_streamed_table_equals_one_loaded_through_cql(davit, cluster, nodetool, seed):
    session, hosts, nodes = cluster
    cql = Keyspace(session, hosts[0], copies=2)
    compare_loads(davit, cql, nodetool, seed, hosts,
                  lambda load: load(*tools(davit.dir, hosts[0], nodes.directory)))


@long_only
def test_no_file_crosses_replica_sets(davit, cluster):
    session, hosts, _ = cluster
    cql = Keyspace(session, hosts[0], copies=2)
    cql("CREATE TABLE t (k int PRIMARY KEY)")
    load = ["load", *cql.table(), *BULK]
    rows = "k\n" + "".join(f"{k}\n" for k in range(20_000))
    assert "more" in davit(*load, *setting("attach", "import"), stdin=rows, code=3).err
    davit(*load, *setting("attach", "none"), stdin=rows)
    session.cluster.refresh_keyspace_metadata(cql.name)
    files = partitions_by_file(davit.dir / "bulkload")
    assert sum(map(len, files)) == 20_000
    for keys in files:
        sets = {frozenset(session.cluster.metadata.get_replicas(cql.name, key)) for key in keys}
        assert [len(replicas) for replicas in sets] == [2]


@long_only
def test_streaming_updates_views(davit, cluster):
    session, hosts, nodes = cluster
    cql = Keyspace(session, hosts[0], copies=2)
    cql("CREATE TABLE t (k int PRIMARY KEY, v int)",
        "CREATE MATERIALIZED VIEW by_v AS SELECT * FROM t WHERE v IS NOT NULL AND k IS NOT NULL "
        "PRIMARY KEY (v, k)")
    load = ["load", *cql.table(), *BULK, *tools(davit.dir, hosts[0], nodes.directory)]
    assert "stale" in davit(*load, *setting("attach", "import"), stdin="k,v\n1,2\n", code=3).err
    assert davit.summary(*load, stdin="k,v\n1,2\n")["written"] == 1
    eventually(lambda: cql("SELECT k FROM by_v WHERE v = 2") == [(1,)])
