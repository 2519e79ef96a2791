"""Loads over HTTP and HTTPS from nginx."""

import gzip
import os
from types import SimpleNamespace

import pytest

from remote_servers import cutting, forward, free_ports, request, running, scripted
from remote_servers import isolated  # noqa: F401
from sources import ARCHIVES, COMPRESSIONS, csv, load, refusal

pytestmark = pytest.mark.xdist_group("nginx")
MANY = list(range(30_000))


@pytest.fixture(scope="module")
def nginx(tmp_path_factory):
    directory = tmp_path_factory.mktemp("nginx")
    port, secure = ports = free_ports(2)
    with running("nginx.sh", directory, ports, lambda: request(port, "GET", "/")):
        files = directory / "files"
        (files / "a.csv").write_bytes(csv(1))
        (files / "b é+=.csv.gz").write_bytes(gzip.compress(csv(2)))
        (files / "c.csv.br").write_bytes(COMPRESSIONS["brotli"][1](csv(3)))
        (files / "empty.csv").write_bytes(b"")
        (files / "many.csv").write_bytes(csv(*MANY))
        yield SimpleNamespace(dir=directory, files=files, port=port, http=f"127.0.0.1:{port}",
                              https=f"127.0.0.1:{secure}")


@pytest.mark.parametrize("url, ids", [
    ("http://{http}/a.csv", [1]),
    ("http://{http}/a.csv?x=1&y=%20#end", [1]),
    ("http://{http}/b é+=.csv.gz", [2]),
    ("http://{http}/b%20%C3%A9%2B%3D.csv.gz", [2]),
    ("http://{http}/c.csv.br?x=1", [3]),
    ("http://{http}/empty.csv", []),
    ("http://{http}/whole/many.csv", MANY),
    ("http://ann:p%2Fw@{http}/moved/a.csv", [1]),
    ("https://{https}/many.csv", MANY),
    ('["http://{http}/a.csv?page=1", "http://{http}/a.csv?page=2"]', [1, 1]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_url_is_loaded(davit, nginx, url, ids):
    trust = ["--connector.remote.caFile", nginx.dir / "cert.pem"]
    assert load(davit, "-url", url.format(**vars(nginx)), *trust) == ids


@pytest.mark.parametrize("url, cause", [
    ("http://{http}/absent.csv", "404"),
    ("http://{http}/private/a.csv", "401"),
    ("http://{http}/busy/a.csv", "503"),
    ("http://{http}/loop/", "redirects more than"),
    ("https://{https}/plain/", "from https to plain http"),
    ("gopher://{http}/a.csv", "not supported"),
])
def test_a_refusal_is_named(davit, nginx, url, cause):
    assert cause in refusal(davit, "-url", url.format(**vars(nginx)),
                            "--connector.remote.maxRetries", 1,
                            "--connector.remote.caFile", nginx.dir / "cert.pem")


def test_an_unknown_certificate_is_refused(davit, nginx):
    assert "connector.remote.caFile" in refusal(davit, "-url", f"https://{nginx.https}/a.csv")


@pytest.mark.parametrize("name", ARCHIVES)
def test_archives_and_urlfiles_can_be_remote(davit, nginx, name):
    (nginx.files / name).write_bytes(ARCHIVES[name]({"a.csv": csv(*MANY), "b.csv": csv(7)}))
    (nginx.files / "list").write_text(f"http://{nginx.http}/{name}\n")
    assert load(davit, "--connector.urlfile", f"http://{nginx.http}/list") == MANY + [7]


@pytest.mark.parametrize("path", ["many.csv", "whole/many.csv"])
def test_a_table_is_made_for_a_url(davit, nginx, path):
    davit("load", "-t", "t", "-url", f"http://{nginx.http}/{path}")
    assert davit.rows("SELECT count(*) FROM t") == [(len(MANY),)]


@pytest.mark.parametrize("parameter", ["st", "token"])
def test_urls_that_differ_in_what_looks_like_a_key_are_two_files(davit, parameter):
    with scripted(lambda incoming: (200, {}, csv(int(incoming.path[-1])))) as port:
        davit.write("list", "".join(f"http://127.0.0.1:{port}/a.csv?{parameter}={number}\n"
                                    for number in (1, 2, 3, 2)))
        assert load(davit, "--connector.urlfile", "list") == [1, 2, 3]


def test_one_path_under_two_users_is_two_files(davit):
    def respond(incoming):
        return 200, {}, csv(1 if incoming.headers["Authorization"] == "Basic YTp4" else 2)

    with scripted(respond) as port:
        davit.write("list", "".join(f"http://{user}:x@127.0.0.1:{port}/a.csv\n" for user in "ab"))
        assert load(davit, "--connector.urlfile", "list") == [1, 2]


def test_secrets_stay_out_of_messages_and_logs(davit, nginx):
    url = f"http://ann:hidden-word@{nginx.http}/private/a.csv?token=hidden-token"
    shown = refusal(davit, "-url", url, "-verbosity", "high").encode() + davit.logged("*")
    assert b"401" in shown and b"hidden-" not in shown


def test_credentials_do_not_follow_a_redirect_elsewhere(davit, nginx):
    seen = []

    def record(incoming):
        seen.append(str(incoming.headers).lower())
        return 200, {}, csv(5)

    with scripted(record) as other, scripted(
            lambda _: (302, {"Location": f"http://127.0.0.1:{other}/"}, b"moved")) as first:
        header = ["--connector.http.headers", '{"X-Key": "k"}']
        assert load(davit, "-url", f"http://ann:word@127.0.0.1:{first}/a.csv", *header) == [5]
        assert not any("authorization" in text or "x-key" in text for text in seen)
        load(davit, "-url", f"http://127.0.0.1:{other}/a.csv", *header)
        assert "x-key: k" in seen[-1]


def test_a_cut_connection_is_picked_up(davit, nginx):
    with cutting(nginx.port, 99_991) as port:
        assert load(davit, "-url", f"http://127.0.0.1:{port}/many.csv") == MANY


@pytest.mark.parametrize("validators", [True, False])
def test_a_server_without_ranges_is_picked_up_only_if_it_shows_no_change(davit, nginx, validators):
    calls = []

    def respond(incoming):
        status, headers, body = forward(nginx.port, incoming)
        calls.append(incoming)
        if not validators:
            del headers["Etag"], headers["Last-Modified"]
        return status, headers, body[:150_000 * len(calls)]

    with scripted(respond) as port:
        url = f"http://127.0.0.1:{port}/whole/many.csv"
        if validators:
            assert load(davit, "-url", url) == MANY
        else:
            assert "no ETag" in refusal(davit, "-url", url)


@pytest.mark.parametrize("shift, total, cause", [
    (0, len(csv(*MANY)), None), (0, "*", "how long the whole is"),
    (-9, len(csv(*MANY)), "another range"), (9, len(csv(*MANY)), "another range"),
    (None, 5, "changed while")], ids=["short", "no-total", "early", "late", "shrunk"])
def test_a_range_counts_only_for_what_the_server_says_it_is(davit, shift, total, cause):
    """The first answer comes in chunks, with no length, and is cut. Later ones are capped."""
    content, tag, broken = csv(*MANY), {"ETag": "1"}, True

    def respond(incoming):
        start = int(incoming.headers.get("Range", "bytes=0-")[6:].split("-")[0])
        if not broken:
            return 200, tag, content
        if start == 0:
            chunked = {"Content-Length": None, "Transfer-Encoding": "chunked"}
            return 200, tag | chunked, b"%x\r\n%s" % (len(content), content[:100_000])
        if shift is None:
            return 416, {"Content-Range": f"bytes */{total}"}, b""
        start += shift
        body = content[start:content.rindex(b"\n", 0, start + 150_000) + 1]
        return 206, tag | {"Content-Range": f"bytes {start}-{start + len(body) - 1}/{total}"}, body

    with scripted(respond) as port:
        url = "-url", f"http://127.0.0.1:{port}/a.csv"
        if cause:
            assert cause in refusal(davit, *url)
            broken = False
            davit("load", "-t", "t", *url)
            assert davit.rows("SELECT * FROM t ORDER BY id") == [(i, f"row {i}") for i in MANY]
        else:
            assert load(davit, *url) == MANY


def test_a_file_that_changes_on_the_way_is_an_error(davit, nginx):
    path = nginx.files / "changing.csv"
    path.write_bytes(csv(*MANY))
    with cutting(nginx.port, 99_991, lambda: os.utime(path, (1, 1))) as port:
        assert "changed while" in refusal(davit, "-url", f"http://127.0.0.1:{port}/changing.csv")


@pytest.mark.parametrize("path", ["", "slow/", "chunked/"])
def test_a_large_file_arrives_whole(davit, nginx, path):
    """The slow one is read in ranges."""
    rows = [(i, f"{i:09}" * 1000) for i in range(3000)]
    (nginx.files / "big.csv").write_text("id,v\n" + "".join(f"{i},{v}\n" for i, v in rows))
    davit.script("CREATE TABLE t (id INTEGER, v TEXT)")
    davit("load", "-t", "t", "-url", f"http://{nginx.http}/{path}big.csv")
    assert davit.rows("SELECT * FROM t") == rows
