"""One real node with passwords, client certificates and the RandomPartitioner, and nginx before it
as a cloud has it: a metadata service, and a proxy that routes by the TLS server name."""

import json
import os
import socket
import ssl
import subprocess
import uuid
import zipfile
from contextlib import suppress

from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import NoHostAvailable
from cassandra.policies import WhiteListRoundRobinPolicy

from cassandra_server import FLEETING_SCHEMA, JVM, Nodes, connect
from harness import eventually

NUMBER = 7
HOST = f"127.0.0.{NUMBER}"
PEER_ID = uuid.UUID(int=7)
STORE_PASSWORD = "store s3cret"
QUICK_PASSWORDS = " -Dcassandra.auth_bcrypt_gensalt_log2_rounds=4"
YAML = """
partitioner: org.apache.cassandra.dht.RandomPartitioner
authenticator: PasswordAuthenticator
client_encryption_options:
  enabled: true
  optional: false
  require_client_auth: true
  keystore: {directory}/node.p12
  keystore_password: {password}
  truststore: {directory}/trust.p12
  truststore_password: {password}
  store_type: PKCS12
"""
NGINX = """
load_module /usr/lib/nginx/modules/ngx_stream_module.so;
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    fastcgi_temp_path temp;
    proxy_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    server {{
        listen 127.0.0.1:{metadata} ssl;
        ssl_certificate node.pem;
        ssl_certificate_key node.key;
        ssl_client_certificate ca.pem;
        ssl_verify_client on;
        ssl_verify_depth 2;
        root .;
    }}
}}
stream {{
    log_format routes '$server_port $ssl_preread_server_name';
    access_log routes.log routes;
    map $ssl_preread_server_name $node {{ {host_id} {host}:9042; {peer_id} {host}:9042; }}
    server {{ listen 127.0.0.1:{proxy}; ssl_preread on; proxy_pass $node; }}
    server {{ listen 127.0.0.1:{peer}; proxy_pass {host}:9042; }}
}}
"""


def make_stores(directory):
    """The client's certificate comes from an intermediate authority that the node does not know."""
    def run(*command):
        subprocess.run(command, cwd=directory, check=True, capture_output=True)

    def certify(name, issuer=None, *extra):
        signing = ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"] if issuer else []
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem",
            *signing, *extra)

    def export(name, store, *extra):
        run("openssl", "pkcs12", "-export", "-inkey", f"{name}.key", "-in", f"{name}.pem", "-out",
            store, "-passout", f"pass:{STORE_PASSWORD}", *extra)

    def keytool(*arguments):
        run("keytool", "-J-XX:TieredStopAtLevel=1", "-noprompt", *arguments)

    leaf = ["-addext", "basicConstraints=CA:FALSE"]
    certify("ca")
    certify("stranger")
    certify("middle", "ca")
    certify("node", "ca", *leaf, "-addext", f"subjectAltName=IP:{HOST},IP:127.0.0.1")
    certify("client", "middle", *leaf)
    export("node", "node.p12")
    export("client", "client.p12", "-certfile", "middle.pem")
    export("client", "legacy.p12", "-certfile", "middle.pem", "-legacy")
    run("openssl", "pkey", "-in", "client.key", "-aes256", "-out", "locked.key", "-passout",
        f"pass:{STORE_PASSWORD}")
    run("openssl", "x509", "-in", "ca.pem", "-outform", "DER", "-out", "ca.der")
    for name, parts in {"chain.pem": ["client.pem", "middle.pem"],
                        "whole.pem": ["stranger.pem", "middle.pem", "client.key", "client.pem"]
                        }.items():
        (directory / name).write_bytes(b"".join((directory / part).read_bytes() for part in parts))
    for store, kind in ("trust.p12", "PKCS12"), ("trust.jks", "JKS"):
        keytool("-importcert", "-file", "ca.pem", "-keystore", store, "-storetype", kind,
                "-storepass", STORE_PASSWORD)
    keytool("-importkeystore", "-srckeystore", "client.p12", "-srcstorepass", STORE_PASSWORD,
            "-destkeystore", "client.jks", "-deststoretype", "JKS", "-deststorepass",
            STORE_PASSWORD)


def start_node(directory):
    make_stores(directory)
    nodes = Nodes(directory, [NUMBER], JVM + FLEETING_SCHEMA + QUICK_PASSWORDS)
    nodes.yaml = YAML.format(directory=directory, password=STORE_PASSWORD)
    nodes.start(NUMBER)
    return nodes


def sign_in(directory):
    context = ssl.create_default_context(cafile=directory / "ca.pem")
    context.check_hostname = False
    context.load_cert_chain(directory / "chain.pem", directory / "client.key")
    with suppress(NoHostAvailable):
        return connect([HOST], ssl_context=context,
                       load_balancing_policy=WhiteListRoundRobinPolicy([HOST]),
                       auth_provider=PlainTextAuthProvider("cassandra", "cassandra"))


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


class Cloud:
    """The port `peer` leads to the node as well, so that it can stand for a second one."""

    def __init__(self, directory, host_id):
        self.directory, self.host_id = directory, str(host_id)
        self.metadata, self.proxy, self.peer = free_ports(3)
        (directory / "nginx.conf").write_text(NGINX.format(
            metadata=self.metadata, proxy=self.proxy, peer=self.peer, host=HOST, host_id=host_id,
            peer_id=PEER_ID))
        self.describe()
        self.nginx = subprocess.Popen(
            ["nginx", "-p", f"{directory}/", "-c", "nginx.conf", "-e", "nginx.log"],
            env={"PATH": os.environ["PATH"] + ":/usr/sbin"})
        eventually(lambda: (directory / "nginx.pid").exists(), 20)

    def stop(self):
        self.nginx.terminate()
        self.nginx.wait()

    def describe(self, **changes):
        """Sets what the metadata service says."""
        info = {"type": "sni_proxy", "local_dc": "datacenter1", "contact_points": [self.host_id],
                "sni_proxy_address": f"127.0.0.1:{self.proxy}"}
        (self.directory / "metadata").write_text(json.dumps({"contact_info": info | changes}))

    def bundle(self, path, members):
        """`members` maps names in the bundle to the files that they hold."""
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as bundle:
            bundle.writestr("config.json", json.dumps({
                "host": "127.0.0.1", "port": self.metadata, "keyStorePassword": STORE_PASSWORD,
                "trustStorePassword": STORE_PASSWORD}))
            for name, source in members.items():
                bundle.write(self.directory / source, name)
        return path

    def routes(self):
        """The port and server name of each connection that has ended since the last call."""
        # nginx has one thread, so this connection is logged after all that are closed already.
        log = self.directory / "routes.log"
        with socket.create_connection(("127.0.0.1", self.proxy)) as marker:
            marker.sendall(b"the end of the routes\n")
            with suppress(ConnectionError):
                marker.recv(1)
        lines = log.read_text().splitlines()
        log.write_text("")
        return {(int(port), name) for port, name in (line.split(" ") for line in lines)}
