"""Three Cassandra nodes, with passwords and TLS."""

import json
import os
import ssl
import subprocess
from collections import Counter
from contextlib import suppress

import pytest
from cassandra import ConsistencyLevel
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import NoHostAvailable

from cassandra_server import ONE_WORKER, Keyspace, Nodes, connect
from harness import eventually

pytestmark = ONE_WORKER
TLS = "--driver.advanced.ssl-engine-factory."
PASSWORD = "open sesame"
# Without a commit log that is written at once, a node that is killed loses what it acknowledged.
YAML = """
commitlog_sync: batch
commitlog_sync_period: 0ms
authenticator: PasswordAuthenticator
client_encryption_options:
  enabled: true
  optional: false
  keystore: {store}
  keystore_password: password
  store_type: PKCS12
"""
ROWS = 30_000


def make_certificate(directory, hosts):
    key, certificate, store = (directory / name for name in ("key.pem", "cert.pem", "store.p12"))
    for arguments in (
        ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-keyout", key,
         "-out", certificate,
         "-addext", "subjectAltName=" + ",".join(f"IP:{host}" for host in hosts)],
        ["pkcs12", "-export", "-inkey", key, "-in", certificate, "-out", store, "-passout",
         "pass:password"],
    ):
        subprocess.run(["openssl", *arguments], check=True, capture_output=True)
    return certificate, store


class Cluster:
    def __init__(self, directory):
        self.nodes = Nodes(directory, [31, 32, 33])
        self.certificate, store = make_certificate(directory, self.nodes.hosts)
        self.nodes.yaml = YAML.format(store=store)
        self.tls = [TLS + "class", "DefaultSslEngineFactory", TLS + "truststore-path",
                    self.certificate]
        self.session = None

    def sign_in(self, user, password):
        context = ssl.create_default_context(cafile=self.certificate)
        context.check_hostname = False
        with suppress(NoHostAvailable):
            return connect(self.nodes.hosts, ssl_context=context,
                           auth_provider=PlainTextAuthProvider(user, password))

    def start(self):
        self.nodes.start(31)
        # The role is written again once every node is a replica, so that any can be lost.
        first = eventually(lambda: self.sign_in("cassandra", "cassandra"))
        first.execute(f"CREATE ROLE loader WITH LOGIN = true AND PASSWORD = '{PASSWORD}'")
        role, = first.execute("SELECT JSON * FROM system_auth.roles WHERE role = 'loader'").one()
        first.execute("ALTER KEYSPACE system_auth WITH replication = "
                      "{'class': 'SimpleStrategy', 'replication_factor': 3}")
        first.cluster.shutdown()
        self.nodes.start(32, 33)
        eventually(lambda: all(self.sees_peers(number) for number in self.nodes.numbers))
        second = eventually(lambda: self.sign_in("cassandra", "cassandra"))
        assert second.cluster.control_connection.wait_for_schema_agreement(wait_time=120)
        second.default_consistency_level = ConsistencyLevel.ALL
        second.execute("INSERT INTO system_auth.roles JSON %s", [role])
        second.cluster.shutdown()
        self.session = eventually(lambda: self.sign_in("loader", PASSWORD))
        self.session.default_consistency_level = ConsistencyLevel.QUORUM

    def sees_peers(self, number):
        return (self.nodes.directory / f"node{number}" / "log").read_text().count("is now UP") >= 2

    def keyspace(self, copies):
        return Keyspace(self.session, self.nodes.hosts[0], copies,
                        [*self.tls, "-u", "loader", "-p", PASSWORD])


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    try:
        cluster.start()
        yield cluster
    finally:
        if cluster.session:
            cluster.session.cluster.shutdown()
        cluster.nodes.kill()


def test_wrong_ways_in_are_named(davit, cluster):
    job = ["count", "-h", cluster.nodes.hosts[0], "-k", "system", "-t", "local"]
    user = ["-u", "loader", "-p", PASSWORD]
    for options, words in [
        ([*cluster.tls, "-u", "loader", "-p", "not the one"], "password"),
        (cluster.tls, "-u and -p"),
        (user, "TLS"),
        ([*user, *cluster.tls[:2]], "truststore-path"),
    ]:
        err = davit(*job, *options, code=3).err
        assert words in err and "not the one" not in err and PASSWORD not in err, err


def test_host_name_is_checked(davit, cluster):
    """The node's address in its IPv6 form is not the one in its certificate."""
    job = ["count", "-h", f"::ffff:{cluster.nodes.hosts[0]}", "-k", "system_auth", "-t", "roles",
           "-u", "loader", "-p", PASSWORD, *cluster.tls]
    assert "hostname-validation" in davit(*job, code=3).err
    assert davit(*job, TLS + "hostname-validation", "false").stdout == b"2\n"


def test_requests_go_to_replicas(davit, cluster):
    cql = cluster.keyspace(1)
    cql("CREATE TABLE t (a text, b int, PRIMARY KEY ((a, b)))")
    text = "a,b\n" + "".join(f"{'é' * (n % 23)}x,{n}\n" for n in range(600))
    davit("load", *cql.table(), "--batch.mode", "DISABLED", stdin=text)
    ring = cql.session.cluster.metadata.token_map
    owners = [(token.value, ring.token_to_host_owner[token]) for token in ring.ring]
    held = Counter(next((host for end, host in owners if token <= end), owners[0][1])
                   for token, in cql("SELECT token(a, b) FROM t"))
    for host, rows in held.items():
        query = ("SELECT count FROM system_views.coordinator_write_latency "
                 f"WHERE keyspace_name = '{cql.name}' AND table_name = 't'")
        assert cql.session.execute(query, host=host).one().count == rows
    assert davit("count", *cql.table(), "-stats", "hosts").stdout.decode().splitlines() == sorted(
        f"/{host.address}:9042 {rows} {rows / 6:.2f}" for host, rows in held.items())


def start_load(davit, cql, table, text, rate):
    """Returns the arguments and the process, once it has written something."""
    job = ["load", *cql.table(table), "-url", davit.write(f"{table}.csv", text), "--json"]
    process = davit.start(*job, "--executor.maxPerSecond", rate)
    eventually(lambda: process.poll() is not None or cql(f"SELECT p FROM {table} LIMIT 1"))
    return job, process


def start_list_load(davit, cql):
    cql("CREATE TABLE t (p int, c int, l list<int>, PRIMARY KEY (p, c))")
    rows = [(n % 100, n % 10_000, [-n, n]) for n in range(ROWS)]
    text = "p,c,l\n" + "".join(f'{p},{c},"{items}"\n' for p, c, items in rows)
    return *start_load(davit, cql, "t", text, ROWS // 6), sorted(rows[-10_000:])


def test_killing_davit_loses_and_doubles_nothing(davit, cluster):
    cql = cluster.keyspace(3)
    job, process, expected = start_list_load(davit, cql)
    with process:
        process.kill()
    assert json.loads(davit(*job).stdout)["written"] == ROWS
    assert sorted(cql("SELECT * FROM t")) == expected


def test_killing_a_node_loses_and_doubles_nothing(davit, cluster):
    cql = cluster.keyspace(3)
    cql("CREATE TABLE n (p int PRIMARY KEY, n counter)")
    _, process, expected = start_list_load(davit, cql)
    text = "p,n\n" + "".join(f"{n},1\n" for n in range(3000))
    _, counting = start_load(davit, cql, "n", text, 500)
    assert process.poll() is None
    cluster.nodes.kill(32)
    out, err = process.communicate()
    assert process.returncode == 0 and json.loads(out)["written"] == ROWS, err
    out, err = counting.communicate()
    summary = json.loads(out)
    assert counting.returncode == (8 if summary["in_doubt"] else 0), err
    assert sorted(cql("SELECT * FROM t")) == expected
    counters = cql("SELECT n FROM n")
    assert set(counters) == {(1,)}
    assert summary["written"] <= len(counters) <= summary["written"] + summary["in_doubt"] == 3000
    assert davit("count", *cql.table()).stdout == b"10000\n"

    # Another start takes too long for every run of the tests.
    if os.environ.get("DAVIT_TEST_LONG"):
        with davit.start("load", *cql.table(), "-cl", "ALL", "-maxRetries", 1000) as process:
            process.stdin.write(b"p,c,l\n-1,1,[1]\n")
            process.stdin.close()
            cluster.nodes.start(32)
            assert process.wait(120) == 0
        assert cql("SELECT l FROM t WHERE p = -1") == [([1],)]
