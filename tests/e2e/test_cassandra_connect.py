"""The ways into a cluster: key stores, bundles, node lists, compression, prompts."""

import fcntl
import functools
import json
import os
import pty
import termios
import threading
import uuid
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest

from cassandra_secure import HOST, PEER_ID, STORE_PASSWORD, Cloud, sign_in, start_node
from cassandra_server import ONE_WORKER, Keyspace
from harness import eventually
from test_bulkload import BULK, setting
from test_cassandra_bulkload import tools

pytestmark = ONE_WORKER
SSL = "--driver.advanced.ssl-engine-factory."
LOGIN = ["-u", "cassandra", "-p", "cassandra"]
JAVA_FILES = {"identity.jks": "client.jks", "trustStore.jks": "trust.jks"}
PEM_FILES = {"ca.crt": "ca.pem", "cert": "chain.pem", "key": "client.key"}


@pytest.fixture(scope="module")
def node(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("secure")
    request.addfinalizer(start_node(directory).kill)
    session = eventually(lambda: sign_in(directory))
    request.addfinalizer(session.cluster.shutdown)
    cql = Keyspace(session, HOST)
    cql("CREATE TABLE t (k int PRIMARY KEY, v text)", "CREATE TABLE one (k int PRIMARY KEY)",
        "INSERT INTO one (k) VALUES (1)")
    cloud = Cloud(directory, cql("SELECT host_id FROM system.local")[0][0])
    request.addfinalizer(cloud.stop)
    return SimpleNamespace(dir=directory, cql=cql, cloud=cloud)


@pytest.fixture
def peer(node):
    """The node lists a second one, with half of the ring, at nginx's port that leads back to it."""
    node.cql(f"""INSERT INTO system.peers_v2 (peer, peer_port, data_center, rack, host_id, tokens,
                     native_address, native_port)
                 VALUES ('127.0.0.8', 7000, 'datacenter1', 'rack1', {PEER_ID},
                     {set(str(n << 123) for n in range(1, 16))}, '127.0.0.1', {node.cloud.peer})""")
    node.cloud.routes()
    yield f"127.0.0.1:{node.cloud.peer}"
    node.cql("DELETE FROM system.peers_v2 WHERE peer = '127.0.0.8'")


def tls(node, trust="ca.pem", identity="whole.pem", password=STORE_PASSWORD):
    arguments = ["-h", HOST, SSL + "class", "DefaultSslEngineFactory"]
    for name, file in ("truststore", trust), ("keystore", identity):
        arguments += [f"{SSL}{name}-path", node.dir / file] if file else []
        arguments += [f"{SSL}{name}-password", password] if file and password else []
    return arguments


def count(davit, node, *arguments, code=0):
    result = davit("count", "-k", node.cql.name, "-t", "one", *LOGIN, *arguments, code=code)
    assert result.stdout == (b"" if code else b"1\n")
    assert STORE_PASSWORD not in result.err + davit.logged("*.*").decode()
    return result.err


def test_bulkload_streams_with_the_jobs_secrets(davit, node):
    password = "-u a\\b #c $(d) 'e"
    node.cql("CREATE TABLE streamed (k int PRIMARY KEY)",
             f"CREATE ROLE streamer WITH LOGIN = true AND PASSWORD = $${password}$$")
    davit.write("job.conf",
                f"davit.driver.advanced.auth-provider.password = {json.dumps(password)}")
    load = ["load", "-k", node.cql.name, "-t", "streamed", "-u", "streamer", "-f", "job.conf",
            *BULK, *setting("attach", "stream")]
    rows = "k\n" + "".join(f"{k}\n" for k in range(300))
    assert "JKS or PKCS12" in davit(*load, *tls(node, password=None), stdin=rows, code=3).err

    # This Java notes what a list of processes would show.
    java = f"{os.environ['JAVA_HOME']}/bin/java" if "JAVA_HOME" in os.environ else "java"
    davit.write("jdk/bin/java", f'#!/bin/sh\necho "$@" >shown\nenv >>shown\nexec {java} "$@"\n'
                ).chmod(0o755)
    (davit.dir / "tmp").mkdir()
    env = {"JAVA_HOME": str(davit.dir / "jdk"), "TMPDIR": str(davit.dir / "tmp")}
    if node.cql.version() < (5, 0):  # The driver of its sstableloader stalls on TLS 1.3.
        env["JVM_OPTS"] = "-Djdk.tls.client.protocols=TLSv1.2"
    result = davit(*load, *tls(node, "trust.jks", "client.p12"), *tools(davit.dir, HOST, node.dir),
                   stdin=rows, env=env)
    assert sorted(node.cql("SELECT k FROM streamed")) == [(k,) for k in range(300)]
    shown = (davit.dir / "shown").read_text() + result.err + davit.logged("*.*").decode()
    assert "--nodes" in shown and "$(d)" not in shown and STORE_PASSWORD not in shown
    assert not os.listdir(davit.dir / "tmp")


def round_trip(davit, node, *arguments):
    """Returns what the load said."""
    arguments = ["-k", node.cql.name, "-t", "t", *LOGIN, *arguments]
    rows = [(number, uuid.uuid4().hex * 4) for number in range(300)]
    text = "k,v\n" + "".join(f"{k},{v}\n" for k, v in rows)
    said = davit("load", *arguments, stdin=text).err
    assert sorted(node.cql("SELECT k, v FROM t")) == rows
    lines = davit("unload", *arguments).stdout.decode().replace('"', "").splitlines()
    assert sorted(lines) == sorted(text.splitlines())
    return said


@pytest.mark.parametrize("trust, identity, password", [
    ("trust.jks", "client.jks", STORE_PASSWORD),
    ("trust.p12", "client.p12", STORE_PASSWORD),
    ("ca.der", "legacy.p12", STORE_PASSWORD),
    ("trust.jks", "whole.pem", None),
    ("node.pem", "whole.pem", None),
])
def test_each_kind_of_store(davit, node, trust, identity, password):
    count(davit, node, *tls(node, trust, identity, password))


@pytest.mark.parametrize("trust, identity, password, message", [
    ("trust.jks", "whole.pem", "guess", "trust.jks: the password is wrong"),
    ("trust.p12", "whole.pem", "guess", "trust.p12: the password is wrong"),
    ("ca.pem", "client.jks", None, "client.jks: it needs a password"),
    ("ca.pem", "client.p12", None, "client.p12: it needs a password"),
    ("ca.pem", "locked.key", "guess", "locked.key: the password is wrong"),
    ("ca.pem", "trust.jks", STORE_PASSWORD, "keystore-path: it has no private key"),
    ("ca.pem", "client.key", None, "no certificate for the private key"),
    ("client.key", "whole.pem", None, "client.key: it has no certificate"),
    ("metadata", "whole.pem", None, "not a JKS, PKCS#12 or PEM file"),
    ("absent", "whole.pem", None, "truststore-path: cannot read"),
    ("stranger.pem", "whole.pem", None, "its certificate is not accepted"),
    (None, "whole.pem", None, "its certificate is not accepted"),
    ("ca.pem", None, None, "keystore-path"),
])
def test_a_store_that_will_not_do_is_named(davit, node, trust, identity, password, message):
    assert message in count(davit, node, *tls(node, trust, identity, password), code=3)


@pytest.mark.parametrize("name", ["trust.jks", "trust.p12", "ca.pem"])
def test_a_store_that_is_cut_short(davit, node, name):
    whole = (node.dir / name).read_bytes()
    for size in 0, 4, 30, 60, len(whole) // 2, len(whole) - 21:
        cut = davit.write(name, whole[:size])
        assert "damaged" in count(davit, node, *tls(node, cut, password=None), code=3)


def test_the_deprecated_spellings(davit, node):
    davit.write("job.conf", f"""dsbulk.driver {{
        hosts = ["{HOST}"], port = 9042, protocol.compression = SNAPPY
        query {{ consistency = ONE, fetchSize = 7 }}, socket.readTimeout = 60 seconds
        policy.lbp {{ dcAwareRoundRobin.localDc = datacenter1, whiteList.hosts = ["{HOST}"] }}
        auth {{ provider = DsePlainTextAuthProvider, username = cassandra, password = cassandra }}
        ssl {{ provider = OpenSSL
               truststore {{ path = "{node.dir}/trust.jks", password = "{STORE_PASSWORD}" }}
               openssl {{ keyCertChain = "{node.dir}/chain.pem"
                          privateKey = "{node.dir}/client.key" }} }}
        timestampGenerator = AtomicMonotonicTimestampGenerator
        addressTranslator = IdentityTranslator }}
        datastax-java-driver.basic.session-keyspace = {node.cql.name.upper()}""")
    assert davit("count", "-f", "job.conf", "-t", "one").stdout == b"1\n"


def test_an_encrypted_key_in_a_file_of_its_own(davit, node):
    count(davit, node, *tls(node, identity="chain.pem"), SSL + "private-key-path",
          node.dir / "locked.key")


@pytest.mark.parametrize("suites, message", [
    ("TLS_AES_128_GCM_SHA256", None),
    ("TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", None),
    ("TLS_RSA_WITH_AES_128_CBC_SHA,TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", None),
    ("TLS_EMPTY_RENEGOTIATION_INFO_SCSV,SSL_RSA_WITH_RC4_128_MD5,TLS_AES_256_GCM_SHA384", None),
    ("TLS_RSA_WITH_AES_128_CBC_SHA", "cipher-suites"),
    ("TLS_INVENTED", "TLS_INVENTED"),
])
def test_cipher_suites(davit, node, suites, message):
    said = count(davit, node, *tls(node), SSL + "cipher-suites", suites, code=3 if message else 0)
    assert not message or message in said


@pytest.mark.parametrize("compression", ["none", "snappy", "lz4"])
def test_compression_on_a_random_ring(davit, node, compression):
    round_trip(davit, node, *tls(node), "--driver.advanced.protocol.compression", compression,
               "--schema.splits", 100)


def test_a_random_ring_is_counted_by_the_servers_tokens(davit, node):
    round_trip(davit, node, *tls(node))
    tokens = [token for token, in node.cql("SELECT token(k) FROM t")]
    lines = davit("count", "-k", node.cql.name, "-t", "t", *LOGIN, *tls(node), "-stats",
                  "ranges").stdout.splitlines()
    assert len(lines) == 16
    for start, end, rows in (map(int, line.split()[:3]) for line in lines):
        assert rows == sum(start < token <= end if start < end else not end < token <= start
                           for token in tokens)


def test_a_write_goes_to_the_node_that_owns_its_random_token(davit, node, peer):
    own = [int(token) for token in node.cql("SELECT tokens FROM system.local")[0][0]]
    marks = sorted([(token, False) for token in own] + [(n << 123, True) for n in range(1, 16)])
    round_trip(davit, node, *tls(node))
    for key, token in node.cql(f"SELECT k, token(k) FROM t WHERE k IN {tuple(range(8))}"):
        node.cloud.routes()
        davit("load", "-k", node.cql.name, "-t", "t", *LOGIN, *tls(node), stdin=f"k\n{key}\n")
        on_peer = next((mark for mark in marks if token <= mark[0]), marks[0])[1]
        assert ((node.cloud.peer, "-") in node.cloud.routes()) == on_peer


@pytest.mark.parametrize("allow, deny, used", [
    ("", "", True), ("PEER", "", True), (HOST, "", False), ("", "PEER", False),
    (f"{HOST},PEER", "PEER", False),
])
def test_allow_and_deny(davit, node, peer, allow, deny, used):
    round_trip(davit, node, *tls(node), "-allow", allow.replace("PEER", peer), "-deny",
               deny.replace("PEER", peer))
    assert ((node.cloud.peer, "-") in node.cloud.routes()) == used


def test_a_fixed_host_name_stands_for_the_address_that_a_peer_announces(davit, node, peer):
    node.cql("UPDATE system.peers_v2 SET native_address = '127.0.0.7' "
             "WHERE peer = '127.0.0.8' AND peer_port = 7000")
    translator = "--driver.advanced.address-translator."
    count(davit, node, *tls(node), "-allow", peer, translator + "class",
          "FixedHostNameAddressTranslator", translator + "advertised-hostname", "127.0.0.1")
    assert (node.cloud.peer, "-") in node.cloud.routes()


def test_a_peer_that_cannot_be_reached_is_passed_over_and_named(davit, node, peer):
    node.cql(f"UPDATE system.peers_v2 SET native_port = {node.cloud.proxy} "
             "WHERE peer = '127.0.0.8' AND peer_port = 7000")
    said = round_trip(davit, node, *tls(node))
    assert f"Passing over the node at 127.0.0.1:{node.cloud.proxy}" in said


def test_another_datacenter_gets_requests_only_when_it_is_named(davit, node, peer):
    node.cql("UPDATE system.peers_v2 SET data_center = 'far' "
             "WHERE peer = '127.0.0.8' AND peer_port = 7000")
    for arguments, used in ([], False), (["-dc", "far"], True):
        count(davit, node, *tls(node), *arguments)
        assert ((node.cloud.peer, "-") in node.cloud.routes()) == used


@pytest.mark.parametrize("arguments, message", [
    (["-deny", HOST], "-allow and -deny leave no node"),
    (["-allow", "a/b"], "-allow: expected HOST"),
    (["--driver.advanced.protocol.compression", "snappy", "--driver.advanced.protocol.version",
      "V5"], "V5 has no Snappy"),
    (["--driver.advanced.auth-provider.class", "DseGssApiAuthProvider"], "Kerberos"),
    (["--driver.auth.provider", "DseGSSAPIAuthProvider"], "Kerberos"),
    (["--driver.basic.load-balancing-policy.evaluator.class", "my.Own"], "no Java classes"),
    (["--driver.basic.load-balancing-policy.filter.class", "my.Own"], "filter.class"),
    ([SSL + "hostname-validaton", "true"], "did you mean"),
])
def test_what_cannot_be_done_is_refused_by_name(davit, node, arguments, message):
    assert message in count(davit, node, *tls(node), *arguments, code=3)


def test_other_driver_settings_never_stop_a_job(davit, node):
    davit.write("driver.conf", """datastax-java-driver {
        basic { application.name = loader, config-reload-interval = 0, graph.traversal-source = g
                graph.read-consistency-level = ONE
                load-balancing-policy.slow-replica-avoidance = false }
        advanced {
            reconnect-on-init = true, reconnection-policy.class = ConstantReconnectionPolicy
            request.trace.consistency = ONE, protocol.version = DSE_V2, socket.keep-alive = true
            metadata.schema.refreshed-keyspaces = [a], throttler.class = PassThroughRequestThrottler
            continuous-paging.page-size = 10, metrics.session.enabled = [bytes-sent]
            ssl-engine-factory.keystore-reload-interval = 30 minutes
            auth-provider { service = dse, sasl-properties { "javax.security.sasl.qop" = auth } }
        }
        profiles.slow.basic.request.consistency = ALL }""")
    count(davit, node, "-f", "driver.conf", *tls(node))


@pytest.mark.parametrize("members", [JAVA_FILES, PEM_FILES], ids=["jks", "pem"])
def test_a_bundle_reaches_each_node_by_its_id(davit, node, peer, members):
    said = round_trip(davit, node, "-b", node.cloud.bundle(davit.dir / "b.zip", members))
    assert "at most 6000 rows a second" in said
    assert node.cloud.routes() - {(node.cloud.proxy, "-")} == {
        (node.cloud.proxy, node.cloud.host_id), (node.cloud.proxy, str(PEER_ID))}


def test_a_copy_takes_a_bundle_for_its_target(davit, node):
    davit.script("CREATE TABLE t (k INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (3, 'ash')")
    bundle = node.cloud.bundle(davit.dir / "b.zip", JAVA_FILES)
    davit.write("job.conf", f"""davit.target {{
        schema.keyspace = {node.cql.name}, store.url = "cassandra://cassandra:cassandra@"
        driver.basic.cloud.secure-connect-bundle = "{bundle}" }}""")
    davit("copy", "-f", "job.conf", "-db", "sqlite:davit.db", "-t", "t")
    assert node.cql("SELECT v FROM t WHERE k = 3") == [("ash",)]


def test_a_bundle_from_a_url_overrules_other_settings(davit, node):
    node.cloud.bundle(davit.dir / "b.zip", PEM_FILES)
    files = functools.partial(SimpleHTTPRequestHandler, directory=davit.dir)
    with HTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        said = round_trip(davit, node, "-b", f"http://127.0.0.1:{server.server_port}/b.zip",
                          *tls(node, "stranger.pem"), "-dc", "other", "-cl", "ONE",
                          "--executor.maxPerSecond", -1)
        server.shutdown()
    for words in "contact points", "TLS settings", "place of -dc", "level LOCAL_QUORUM":
        assert words in said
    assert "rows a second" not in said


@pytest.mark.parametrize("members, metadata, message", [
    ({}, {}, "it has no ca.crt"),
    (PEM_FILES | {"ca.crt": "stranger.pem"}, {}, "the metadata service at 127.0.0.1"),
    (PEM_FILES | {"cert": "stranger.pem", "key": "stranger.key"}, {}, "the metadata service at"),
    (PEM_FILES, {"contact_points": []}, "names no contact point"),
    (PEM_FILES, {"sni_proxy_address": 1}, "lacks sni_proxy_address"),
    (PEM_FILES, {"contact_points": ["unknown"]}, "(node unknown)"),
    (PEM_FILES, {"sni_proxy_address": "localhost:PORT"}, "hostname mismatch"),
    (None, {}, "expected a zip file"),
])
def test_a_bundle_that_leads_nowhere(davit, node, request, members, metadata, message):
    request.addfinalizer(node.cloud.describe)
    node.cloud.describe(**{name: value.replace("PORT", str(node.cloud.proxy))
                           if isinstance(value, str) else value
                           for name, value in metadata.items()})
    bundle = davit.write("b.zip", "not a zip file")
    if members is not None:
        node.cloud.bundle(bundle, members)
    assert message in count(davit, node, "-b", bundle, code=3)


def test_missing_passwords_are_asked_for(davit, node):
    davit.write("job.conf", "datastax-java-driver.advanced.auth-provider.password = null")
    keyboard, terminal = pty.openpty()
    with davit.start("count", "-f", "job.conf", "-k", node.cql.name, "-t", "one", "-u", "cassandra",
                     *tls(node, "trust.p12", "client.jks", None), stdin=terminal, stderr=terminal,
                     start_new_session=True,
                     preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as process:
        os.close(terminal)
        screen = b""
        for name, answer in (("provider.password", "cassandra"), ("keystore-password",
                             STORE_PASSWORD), ("truststore-password", STORE_PASSWORD)):
            while not (name.encode() in screen and screen.endswith(b": ")):
                screen += os.read(keyboard, 1)
            os.write(keyboard, answer.encode() + b"\n")
        assert process.stdout.read() == b"1\n"
    os.close(keyboard)
    assert STORE_PASSWORD.encode() not in screen + davit.logged("*.*")
