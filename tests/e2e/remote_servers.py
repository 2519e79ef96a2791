"""Real file servers on loopback, and peers that stand between them and davit to cause faults."""

import http.client
import http.server
import json
import os
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import quote, urlsplit

import pytest

from harness import ROOT

START_TIMEOUT_S = 240


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """Keeps the user's own credentials, endpoints and proxies away from davit."""
    for name in list(os.environ):
        if name.upper().startswith(("AWS_", "OSS_", "HADOOP_")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
                for _ in range(count)]


def request(port, method, target, body=None):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, target, body, {"Accept": "application/json"})
        response = connection.getresponse()
        response.body = response.read()
    finally:
        connection.close()
    if response.status == 307:
        url = urlsplit(response.getheader("Location"))
        return request(url.port, method, f"{url.path}?{url.query}", body)
    return response


@contextmanager
def running(script, directory, ports, is_ready):
    log = directory / "server.log"
    with log.open("wb") as out, subprocess.Popen(
            [ROOT / "tests/servers" / script, directory, *map(str, ports)],
            stdout=out, stderr=out) as server:
        try:
            deadline = time.monotonic() + START_TIMEOUT_S
            while True:
                with suppress(OSError):
                    if is_ready():
                        break
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            server.kill()


class Seaweed:
    """The bucket `data`, seen through the filer's own interface rather than S3's."""

    def __init__(self, ports):
        self.port, self.filer = ports[:2]
        self.root = "s3://data"
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.keys = {"AWS_ACCESS_KEY_ID": "test-id", "AWS_SECRET_ACCESS_KEY": "test-secret"}
        self.env = self.through(self.port)

    def through(self, port):
        return self.keys | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}

    def is_ready(self):
        return (request(self.port, "GET", "/").status == 403
                and request(self.filer, "PUT", "/buckets/data/ready", b"1").status == 201)

    def put(self, path, content):
        assert request(self.filer, "PUT", quote(f"/buckets/data/{path}"), content).status == 201

    def get(self, path):
        return request(self.filer, "GET", quote(f"/buckets/data/{path}")).body

    def files(self, directory):
        listing = request(self.filer, "GET", quote(f"/buckets/data/{directory}/") + "?limit=9999")
        names = []
        for entry in (listing.status == 200 and json.loads(listing.body)["Entries"]) or []:
            name = entry["FullPath"].rsplit("/", 1)[1]
            is_directory = entry["Mode"] >> 31
            names += ([f"{name}/{below}" for below in self.files(f"{directory}/{name}")]
                      if is_directory else [name])
        return sorted(names)

    def parts(self):
        return self.files(".uploads")


class Hdfs:
    """The directory /data."""

    def __init__(self, ports):
        self.port = ports[0]
        self.root = f"webhdfs://127.0.0.1:{self.port}/data"
        self.env = {"HADOOP_USER_NAME": "ann"}

    def call(self, method, path, operation, body=None):
        target = quote(f"/webhdfs/v1/data/{path}") + f"?user.name=ann&op={operation}"
        return request(self.port, method, target, body)

    def is_ready(self):
        return self.call("GET", "", "GETFILESTATUS").status == 200

    def put(self, path, content):
        redirect = self.call("PUT", path, "CREATE&overwrite=true&noredirect=true")
        url = urlsplit(json.loads(redirect.body)["Location"])
        target = quote(url.path, "/%+=&") + "?" + url.query
        assert request(url.port, "PUT", target, content).status == 201

    def get(self, path):
        return self.call("GET", path, "OPEN").body

    def files(self, directory):
        listing = json.loads(self.call("GET", directory, "LISTSTATUS").body)
        names = []
        for entry in listing.get("FileStatuses", {}).get("FileStatus", []):
            name = entry["pathSuffix"]
            names += ([f"{name}/{below}" for below in self.files(f"{directory}/{name}")]
                      if entry["type"] == "DIRECTORY" else [name])
        return sorted(names)

    def parts(self):
        return []


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def scripted(respond):
    """A peer whose `respond(request)` gives a status, headers and body. It yields its port."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, headers, body = respond(self)
            self.send_response_only(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                if value is not None:
                    self.send_header(name, str(value))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(b"" if self.command == "HEAD" else body)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    return serving(Handler)


def forward(port, incoming):
    """What the real server on `port` answers to a scripted peer's request."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(incoming.command, incoming.path, incoming.body or None,
                           dict(incoming.headers))
        response = connection.getresponse()
        headers = {name.title(): value for name, value in response.getheaders()
                   if name.lower() not in ("transfer-encoding", "connection")}
        return response.status, headers, response.read()
    finally:
        connection.close()


def cutting(port, after, on_cut=lambda: None):
    """A proxy that breaks each response off after so many bytes."""

    def respond(incoming):
        status, headers, body = forward(port, incoming)
        if len(body) > after:
            on_cut()
        return status, {"Content-Length": len(body)} | headers, body[:after]

    return scripted(respond)
