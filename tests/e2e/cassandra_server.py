"""Real Cassandra for tests, read back with Debian's driver.

A test module imports `keyspace` (and sets `pytestmark = ONE_WORKER`). All modules share one node,
which is started when first needed. DAVIT_TEST_CASSANDRA names a running one to use instead.
"""

import os
import subprocess
import uuid

import pytest
from cassandra.cluster import Cluster

from harness import ROOT

ONE_WORKER = pytest.mark.xdist_group("cassandra")
SCRIPT = ROOT / "tests" / "servers" / "cassandra"
# Starts quickly, at the cost of speed that no test needs.
JVM = "-Xms768M -Xmx768M -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xverify:none"
# Makes tables quickly, and forgets them when the node is killed.
FLEETING_SCHEMA = " -Dcassandra.test.flush_local_schema_changes=false"
YAML = "write_request_timeout: 10s\ncounter_write_request_timeout: 10s\n"
SHARED_NODE = 21


class Nodes:
    """A cluster whose node N is at 127.0.0.N, the first being the seed."""

    def __init__(self, directory, numbers, jvm=JVM):
        self.directory, self.numbers, self.jvm, self.yaml = directory, numbers, jvm, ""
        self.hosts = [f"127.0.0.{number}" for number in numbers]

    def launch(self, number):
        return subprocess.Popen(
            [SCRIPT, "start", self.directory, str(number), str(self.numbers[0])],
            env=os.environ | {"CASSANDRA_JVM": self.jvm, "CASSANDRA_YAML": YAML + self.yaml})

    def start(self, *numbers):
        for starting in [self.launch(number) for number in numbers]:
            assert starting.wait() == 0, "Cassandra did not start"

    def kill(self, *numbers):
        for number in numbers or self.numbers:
            subprocess.run([SCRIPT, "stop", self.directory, str(number), "KILL"], check=True)


def connect(hosts, **options):
    session = Cluster(hosts, protocol_version=4, schema_metadata_enabled=False, connect_timeout=60,
                      control_connection_timeout=60, **options).connect()
    session.default_timeout = 120
    return session


class Keyspace:
    """Called, it runs CQL in the keyspace and returns the last statement's rows."""

    def __init__(self, session, host, copies=1, access=()):
        self.session, self.host, self.name = session, host, f"test_{uuid.uuid4().hex[:16]}"
        self.access = list(access)
        self.args = ["-h", host, "-k", self.name, *access]
        session.execute(f"CREATE KEYSPACE {self.name} WITH replication = "
                        f"{{'class': 'NetworkTopologyStrategy', 'datacenter1': {copies}}}")

    def __call__(self, *statements):
        if self.session.keyspace != self.name:
            self.session.set_keyspace(self.name)
        return [[tuple(row) for row in self.session.execute(text)] for text in statements][-1]

    def table(self, name="t"):
        """The arguments that name a table."""
        return [*self.args, "-t", name]

    def version(self):
        text = self("SELECT release_version FROM system.local")[0][0]
        return tuple(map(int, text.split(".")[:2]))


def shared_node(config, tmp_path_factory):
    """The host and a session. Fixtures that are imported are made once for each module."""
    if not hasattr(config, "cassandra_node"):
        config.cassandra_node = None
        host = os.environ.get("DAVIT_TEST_CASSANDRA")
        if not host:
            nodes = Nodes(tmp_path_factory.mktemp("cassandra"), [SHARED_NODE],
                          JVM + FLEETING_SCHEMA)
            config.add_cleanup(nodes.kill)
            nodes.start(SHARED_NODE)
            host = nodes.hosts[0]
        session = connect([host])
        config.add_cleanup(session.cluster.shutdown)
        config.cassandra_node = host, session
    assert config.cassandra_node, "Cassandra did not start"
    return config.cassandra_node


@pytest.fixture(name="cql")
def keyspace(request, tmp_path_factory):
    """An empty keyspace."""
    host, session = shared_node(request.config, tmp_path_factory)
    made = Keyspace(session, host)
    yield made
    if "DAVIT_TEST_CASSANDRA" in os.environ:
        session.execute(f"DROP KEYSPACE {made.name}")
