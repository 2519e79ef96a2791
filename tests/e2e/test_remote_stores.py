"""Loads from and unloads to S3, on SeaweedFS, and HDFS, on Hadoop's mini cluster."""

import gzip
import json
import os
import re
import shutil
import threading
from urllib.parse import parse_qs

import pytest

from file_stores import MANY, ONE_WORKER
from file_stores import either_server, hdfs_server, new_directory, s3_server  # noqa: F401
from harness import Davit
from remote_servers import Seaweed, cutting, forward, scripted
from remote_servers import isolated  # noqa: F401
from sources import csv, load, refusal, zip_of

pytestmark = ONE_WORKER
SAMPLE = int(os.environ.get("FAILURES", 12)) // 2
DENIED = 403, {}, b"<Error><Code>AccessDenied</Code></Error>"


def test_directories_globs_and_awkward_names(davit, store, new):
    names = ["a b.csv", "c+d.csv", "e=f.csv", "g%20h&.csv", "é.csv"]
    for number, name in enumerate(names):
        store.put(f"{new}/{name}", csv(number))
    store.put(f"{new}/empty.csv", b"")
    store.put(f"{new}/s b/z.csv.gz", gzip.compress(csv(8)))
    store.put(f"{new}/all.zip", zip_of({"a.csv": csv(*MANY), "b.csv": csv(9)}))
    for path, args, ids in [
        ("", [], [0, 1, 2, 3, 4]),
        ("/", ["--connector.recursive", "true"], [0, 1, 2, 3, 8, 4]),
        ("/c+d.csv", [], [1]),
        ("/a%20b.csv", [], [0]),
        ("/?[+=]*", [], [1, 2]),
        ("/**/*.gz", [], [8]),
        ("/all.zip", [], MANY + [9]),
    ]:
        assert load(davit, "-url", f"{store.root}/{new}{path}", *args, env=store.env) == ids
    assert "does not exist" in refusal(davit, "-url", f"{store.root}/{new}/no", env=store.env)


def test_a_listing_of_many_pages(davit, store, new):
    count = 2500 if isinstance(store, Seaweed) else 25
    for number in range(count):
        store.put(f"{new}/{number:04} +.csv", csv(number))
    assert load(davit, "-url", f"{store.root}/{new}", env=store.env) == list(range(count))


def test_an_export_is_written_checked_and_replaced(davit, store, new):
    rows = [(1, "a b+é"), (2, "x/y=%"), (3, None)]
    davit.script("CREATE TABLE t (id INTEGER, k TEXT); CREATE TABLE u (id INTEGER, k TEXT);"
                 "INSERT INTO t VALUES (1, 'a b+é'), (2, 'x/y=%'), (3, NULL)")
    url = f"{store.root}/{new}"
    unload = ["unload", "-t", "t", "-url", url]
    davit(*unload, "--connector.partitionBy", "[k]", "--connector.compression", "gzip",
          env=store.env)
    listed = [file["path"] for file in json.loads(store.get(f"{new}/_manifest"))["files"]]
    assert len(listed) == 3 and store.files(new) == sorted(listed + ["_manifest"])
    davit("load", "-t", "u", "-url", url, env=store.env)
    assert davit.rows("SELECT * FROM u ORDER BY id") == rows

    assert "finished export" in davit(*unload, code=3, env=store.env).err
    davit(*unload, "--connector.ifExists", "replace", env=store.env)
    assert store.files(new) == ["_manifest", "output-000001.csv"]
    content = store.get(f"{new}/output-000001.csv")
    assert content == "id,k\n1,a b+é\n2,x/y=%\n3,\n".encode()

    store.put(f"{new}/output-000001.csv", content.replace(b"x/y", b"x/z"))
    assert "its checksum" in davit("load", "-t", "v", "-url", url, code=3, env=store.env).err


def test_an_unload_without_a_manifest_can_be_loaded(davit, store, new):
    load(davit, stdin=csv(1, 2))
    url = f"{store.root}/{new}"
    davit("unload", "-t", "t", "-url", url, "--connector.manifest", "false", env=store.env)
    assert "not empty" in davit("unload", "-t", "t", "-url", url, code=3, env=store.env).err
    assert load(davit, "-url", url, env=store.env) == [1, 2]


def fill(davit, rows):
    """Makes a table of 10 kB rows, and returns it as CSV."""
    davit.script(f"""CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
        INSERT INTO t SELECT i, 'x' || hex(randomblob(5000)) FROM n""")
    return ("id,v\n" + "".join(f"{i},{v}\n" for i, v in davit.rows("SELECT * FROM t"))).encode()


def test_one_file_is_written_in_parts(davit, store, new):
    expected = fill(davit, 2000)
    unload = ["unload", "-t", "t", "-url", f"{store.root}/{new}/a b.csv"]
    davit(*unload, env=store.env)
    assert "exists" in davit(*unload, code=3, env=store.env).err
    davit(*unload, "--connector.ifExists", "replace", env=store.env)
    assert store.files(new) == ["a b.csv"] and store.parts() == []
    assert sorted(store.get(f"{new}/a b.csv").splitlines()) == sorted(expected.splitlines())


def test_parts_that_arrive_out_of_order_make_the_same_file(davit, s3, new):
    expected, third = fill(davit, 2700), threading.Event()
    overtaken = []

    def respond(incoming):
        if "partNumber=2" in incoming.path:
            overtaken.append(third.wait(60))
        reply = forward(s3.port, incoming)
        if "partNumber=3" in incoming.path:
            third.set()
        return reply

    with scripted(respond) as port:
        davit("unload", "-t", "t", "-url", f"s3://data/{new}/a.csv", env=s3.through(port))
    assert overtaken == [True] and s3.get(f"{new}/a.csv") == expected


def test_many_partitions_are_written_at_once(davit, s3, new):
    davit.script("""CREATE TABLE t (k INTEGER, v TEXT); CREATE TABLE u (k INTEGER, v TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
        INSERT INTO t SELECT i % 300 * (i % 2), 'x' || hex(randomblob(500)) FROM n""")
    davit("unload", "-t", "t", "-url", f"s3://data/{new}", "--connector.partitionBy", "[k]",
          env=s3.env)
    davit("load", "-t", "u", "-url", f"s3://data/{new}", env=s3.env)
    assert sorted(davit.rows("SELECT * FROM u")) == sorted(davit.rows("SELECT * FROM t"))


def test_rows_that_waited_on_disk_keep_their_place_in_a_part(davit, s3, new):
    davit.script("""CREATE TABLE t (k INTEGER, v TEXT);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1200)
        INSERT INTO t SELECT 1, 'x' || hex(randomblob(5000)) FROM n""")
    davit("unload", "-t", "t", "-url", f"s3://data/{new}", "--connector.partitionBy", "[k]",
          "--executor.maxMemory", "16MiB", env=s3.env)
    lines = s3.get(f"{new}/k=1/output-000001.csv").decode().splitlines()
    assert list(zip(lines[1:])) == davit.rows("SELECT v FROM t")


@pytest.mark.parametrize("name", ["a.csv", "out"])
def test_a_failed_upload_leaves_no_parts(davit, s3, new, name):
    fill(davit, 2000)

    def respond(incoming):
        if "partNumber=2" in incoming.path:
            return DENIED
        return forward(s3.port, incoming)

    with scripted(respond) as port:
        result = davit("unload", "-t", "t", "-url", f"s3://data/{new}/{name}",
                       "-maxConcurrentFiles", 1, code=3, env=s3.through(port))
    assert "AccessDenied" in result.err
    assert s3.files(new) == [] and s3.parts() == []


@pytest.mark.parametrize("moment", ["uploading", "naming"])
def test_a_killed_unload_is_finished_by_the_next(davit, s3, new, moment):
    expected = fill(davit, 2000)
    killed = []

    def respond(incoming):
        answer = forward(s3.port, incoming)
        due = ("partNumber=1" in incoming.path if moment == "uploading"
               else "x-amz-copy-source" in incoming.headers)
        if due and not killed:
            killed.append(process.kill())
        return answer

    unload = ["unload", "-t", "t", "-url", f"s3://data/{new}", "-maxConcurrentFiles", 1]
    with scripted(respond) as port, davit.start(*unload, env=s3.through(port)) as process:
        assert process.wait() == -9
    assert "has not finished" in davit("load", "-t", "u", "-url", f"s3://data/{new}", code=3,
                                       env=s3.env).err
    davit(*unload, env=s3.env)
    assert s3.files(new) == ["_manifest", "output-000001.csv"] and s3.parts() == []
    assert sorted(s3.get(f"{new}/output-000001.csv").splitlines()) == sorted(expected.splitlines())


def test_s3_is_tried_again_when_cut_or_busy(davit, s3):
    with cutting(s3.port, 99_991) as port:
        assert load(davit, "-url", "s3://data/many.csv", env=s3.through(port)) == MANY
    calls = []

    def respond(incoming):
        calls.append(incoming)
        return (503, {}, b"") if len(calls) % 2 else forward(s3.port, incoming)

    with scripted(respond) as port:
        assert load(davit, "-url", "s3://data/many.csv", env=s3.through(port)) == MANY


def test_an_object_that_changes_on_the_way_is_an_error(davit, s3, new):
    s3.put(new, csv(*MANY))
    with cutting(s3.port, 99_991, lambda: s3.put(new, csv(*reversed(MANY)))) as port:
        assert "changed while" in refusal(davit, "-url", f"s3://data/{new}", env=s3.through(port))


@pytest.mark.parametrize("change", [False, True])
def test_hdfs_is_picked_up_unless_it_changed(davit, hdfs, new, change):
    hdfs.put(new, csv(*MANY))

    def respond(incoming):
        status, headers, body = forward(hdfs.port, incoming)
        if status != 307:
            return status, headers, body
        query = parse_qs(incoming.path.split("?")[1])
        body = hdfs.call("GET", new, f"OPEN&offset={query['offset'][0]}").body
        if change:
            hdfs.put(new, csv(*reversed(MANY)))
        return 200, {}, body[:99_991]

    with scripted(respond) as port:
        args = ["-url", f"hdfs://ann@127.0.0.1:8020/data/{new}", "--connector.hdfs.httpPort", port]
        if change:
            assert "changed while" in refusal(davit, *args)
        else:
            assert load(davit, *args) == MANY


def test_hdfs_names_a_user_who_may_not_write(davit, hdfs, new):
    load(davit, stdin=csv(1))
    assert "connector.hdfs.user" in davit("unload", "-t", "t", "-url", f"{hdfs.root}/{new}",
                                          "--connector.hdfs.user", "bob", code=3).err


KEYS = "aws_access_key_id = test-id\r\naws_secret_access_key = test-secret\r\n"


@pytest.mark.parametrize("url, args, files, env", [
    ("s3://data/a.csv?region=eu-west-1&accessKeyId=test-id&secretAccessKey=test-secret",
     [], {}, {}),
    ("s3://data/a.csv", ["--connector.s3.accessKeyId", "test-id",
                         "--connector.s3.secretAccessKey", "test-secret"], {}, {}),
    ("s3://data/a.csv", [], {".aws/credentials": "; mine\n[default]\n" + KEYS}, {}),
    ("s3://data/a.csv", [], {".aws/config": "[profile p]\n" + KEYS}, {"AWS_PROFILE": "p"}),
    ("s3://data/a.csv?region=eu-west-1&profile=p", [], {".aws/credentials": "[p]\n" + KEYS},
     {"AWS_ACCESS_KEY_ID": "other", "AWS_SECRET_ACCESS_KEY": "other"}),
    ("oss://data/a.csv", [], {},
     {"OSS_ACCESS_KEY_ID": "test-id", "OSS_ACCESS_KEY_SECRET": "test-secret"}),
])
def test_keys_are_found(davit, s3, url, args, files, env):
    for name, content in files.items():
        davit.write(name, content)
    endpoint = s3.endpoint.replace("127.0.0.1", "localhost")
    assert load(davit, "-url", url, "--connector.s3.endpoint", endpoint, *args, env=env) == [1]
    assert b"test-secret" not in davit.logged("*")


def test_a_bucket_can_be_a_virtual_host(davit, s3):
    env = s3.keys | {"AWS_ENDPOINT_URL": f"http://localhost:{s3.port}"}
    assert load(davit, "-url", "s3://data/a.*", "--connector.s3.addressing", "virtual",
                env=env) == [1]


def test_a_query_does_not_hide_the_format(davit, s3, new):
    load(davit, stdin=csv(1))
    davit("unload", "-t", "t", "-url", f"s3://data/{new}.jsonl?region=eu-west-1", env=s3.env)
    assert json.loads(s3.get(f"{new}.jsonl")) == {"id": 1, "v": "row 1"}


def test_a_large_file_is_renamed_in_parts(davit, s3, new):
    expected = fill(davit, 13_500)
    davit("unload", "-t", "t", "-url", f"s3://data/{new}", "-maxConcurrentFiles", 1, env=s3.env)
    assert s3.files(new) == ["_manifest", "output-000001.csv"] and s3.parts() == []
    assert sorted(s3.get(f"{new}/output-000001.csv").splitlines()) == sorted(expected.splitlines())


@pytest.mark.parametrize("url, env, cause", [
    ("s3://data/a.csv", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "403 SignatureDoesNotMatch"),
    ("s3://data/a.csv", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "403"),
    ("s3://data/a.csv", {"AWS_SECRET_ACCESS_KEY": ""}, "set both"),
    ("s3://data/a.csv?profile=absent", {}, "profile absent"),
    ("s3://data/a.csv?secretKeyId=hidden", {}, "secretAccessKey"),
    ("s3://absent/a.csv", {}, "404 NoSuchBucket"),
])
def test_s3_says_why_it_refuses(davit, s3, url, env, cause):
    message = refusal(davit, "-url", url, env=s3.env | env)
    assert cause in message and "hidden" not in message


@pytest.mark.parametrize("source", ["web identity", "container"])
def test_temporary_keys_are_fetched_and_renewed(davit, s3, source):
    keys = {"AccessKeyId": "test-id", "SecretAccessKey": "test-secret",
            "Expiration": "2001-01-01T00:00:00Z"}
    asked = []

    def respond(incoming):
        if source == "container":
            asked.append(incoming.headers["Authorization"])
            return 200, {}, json.dumps(keys).encode()
        asked.append(parse_qs(incoming.body.decode())["WebIdentityToken"][0])
        members = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
        return 200, {}, f"<Response><Credentials>{members}</Credentials></Response>".encode()

    token = str(davit.write("token", "a+token\n"))
    with scripted(respond) as port:
        url = f"http://127.0.0.1:{port}/"
        env = ({"AWS_CONTAINER_CREDENTIALS_FULL_URI": url,
                "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": token} if source == "container" else
               {"AWS_ENDPOINT_URL_STS": url, "AWS_WEB_IDENTITY_TOKEN_FILE": token,
                "AWS_ROLE_ARN": "arn:aws:iam::1:role/test"})
        env["AWS_ENDPOINT_URL"] = s3.endpoint
        assert load(davit, "-url", "s3://data/a.csv", env=env) == [1]
    assert len(asked) > 1 and set(asked) == {"a+token"}


def test_the_region_is_learnt_and_the_session_token_is_signed(davit, s3):
    def respond(incoming):
        signed = incoming.headers["Authorization"]
        if "/eu-north-1/" not in signed:
            return 301, {"x-amz-bucket-region": "eu-north-1"}, b""
        sent = incoming.headers["x-amz-security-token"] == "t" and ";x-amz-security-token" in signed
        return (200, {}, csv(1)) if sent else (403, {}, b"")

    with scripted(respond) as port:
        env = s3.through(port) | {"AWS_SESSION_TOKEN": "t"}
        assert load(davit, "-url", "s3://data/a.csv", env=env) == [1]


def changed(pattern, replacement):
    def change(status, headers, body):
        assert re.search(pattern, body), body
        return status, {}, re.sub(pattern, replacement, body, count=1)

    return change


LISTING_FAULTS = {
    "denied": (lambda *_: DENIED, "AccessDenied"),
    "busy": (lambda *_: (503, {}, b""), "503"),
    "cut": (lambda status, _, body: (status, {"Content-Length": len(body)}, body[:-99]), "tries"),
    "ends-early": (changed(rb"</Contents>.*", b"</Contents>"), "not an S3 listing"),
    "empty": (lambda *_: (200, {}, b""), "not an S3 listing"),
    "no-token": (changed(rb"<IsTruncated>false", b"<IsTruncated>true"), "not an S3 listing"),
    "no-size": (changed(rb"<Size>\d+</Size>", b""), "not an S3 listing"),
    "no-key": (changed(rb"<Key>[^<]*</Key>", b""), "not an S3 listing"),
    "other-prefix": (changed(rb"<Key>", b"<Key>x"), "not an S3 listing"),
    "not-encoded": (changed(rb"(?s)\.csv</Key>(.*)</ListB",
                            rb"%.csv</Key>\1<EncodingType>url</EncodingType></ListB"),
                    "not an S3 listing"),
}


@pytest.mark.parametrize("fault, cause", LISTING_FAULTS.values(), ids=LISTING_FAULTS)
def test_a_failed_listing_is_not_fewer_files(davit, s3, new, fault, cause):
    for number, name in enumerate(["a", "below/b", "below/c"]):
        s3.put(f"{new}/{name}.csv", csv(number))

    def respond(incoming):
        reply = forward(s3.port, incoming)
        return fault(*reply) if incoming.path.endswith("below%2F") else reply

    more = "--connector.recursive", "true", "--connector.remote.maxRetries", 0
    with scripted(respond) as port:
        for path in "", "/**/*.csv":
            assert cause in refusal(davit, "-url", f"s3://data/{new}{path}", *more,
                                    env=s3.through(port))
            assert davit.rows("SELECT * FROM t") == []
    assert load(davit, "-url", f"s3://data/{new}", *more, env=s3.env) == [0, 1, 2]


@pytest.mark.parametrize("status, code", [(503, 3), (400, 3), (403, 0)])
def test_an_empty_object_is_a_file_only_for_one_who_may_not_list(davit, s3, new, status, code):
    """Otherwise it may mark a directory."""
    s3.put(new, b"")

    def respond(incoming):
        return (status, {}, b"") if "list-type" in incoming.path else forward(s3.port, incoming)

    load(davit, stdin=csv())
    with scripted(respond) as port:
        davit("load", "-t", "t", "-url", f"s3://data/{new}", "--connector.remote.maxRetries", 0,
              env=s3.through(port), code=code)


def exported(s3, directory):
    names = s3.files(directory)
    listed = [file["path"] for file in json.loads(s3.get(f"{directory}/_manifest"))["files"]]
    assert names == sorted([*listed, "_manifest"])
    return sorted(line for name in listed for line in s3.get(f"{directory}/{name}").split()[1:])


@pytest.mark.parametrize("applied", [False, True], ids=["refused", "applied"])
def test_a_replacement_fails_at_any_request(davit, s3, new, applied):
    """A sample is tried; `make check-failures` tries all."""
    requests, failing = [], None

    def respond(incoming):
        requests.append(f"{incoming.command} {incoming.path}")
        fails = len(requests) == failing
        reply = forward(s3.port, incoming) if applied or not fails else None
        return DENIED if fails else reply

    def trial(port, number):
        nonlocal failing
        unload = ("unload", "-t", "t", "-url", f"s3://data/{new}/{number}", "--connector.ifExists",
                  "replace", "--connector.partitionBy", "[k]")
        davit.script("DELETE FROM t; INSERT INTO t VALUES (1, 'a'), (2, 'old')")
        davit(*unload, env=s3.env)
        shutil.rmtree(davit.dir / "logs")
        davit.script("DELETE FROM t; INSERT INTO t VALUES (3, 'a'), (4, 'b')")
        requests.clear()
        failing = number
        result = davit(*unload, env=s3.through(port), code=(0, 3))
        if result.returncode:
            assert "403" in result.err, requests[number - 1]
            davit(*unload, env=s3.env)
        assert exported(s3, f"{new}/{number}") == [b"3", b"4"], requests[number - 1]

    davit.script("CREATE TABLE t (id INTEGER, k TEXT)")
    with scripted(respond) as port:
        trial(port, 0)
        count = len(requests)
        for number in range(count - applied, 0, -(count // SAMPLE) if SAMPLE else -1):
            if not applied or not SAMPLE or number > count // 2:
                trial(port, number)


def test_a_file_that_cannot_be_looked_at_is_not_called_missing(davit, s3, new):
    load(davit, stdin=csv(1, 2))
    unload = "unload", "-t", "t", "-url", f"s3://data/{new}", "-m", "id"
    for method, name in ("PUT", "_manifest"), ("HEAD", ".csv"):
        with scripted(lambda incoming: DENIED if incoming.command == method
                      and incoming.path.endswith(name) else forward(s3.port, incoming)) as port:
            message = davit(*unload, env=s3.through(port), code=3).err
        assert "403" in message and "missing" not in message
    assert davit.summary(*unload, env=s3.env)["written"] == 2
    assert exported(s3, new) == [b"1", b"2"]


def test_an_unload_that_was_taken_over_stops_and_spoils_nothing(davit, s3, new):
    """Its upload arrives just after that of its successor."""
    other = Davit(davit.dir / "other")
    other.dir.mkdir()
    load(davit, stdin=csv(1))
    load(other, stdin=csv(2))
    uploads, held, overtaken, arrived = [], *(threading.Event() for _ in range(3))

    def respond(incoming):
        is_upload = incoming.command == "PUT" and re.search(r"_unfinished/\d+$", incoming.path)
        if not is_upload:
            return forward(s3.port, incoming)
        uploads.append(incoming)
        if is_late := len(uploads) == 1:
            held.set()
            overtaken.wait(60)
        reply = forward(s3.port, incoming)
        (arrived if is_late else overtaken).set()
        arrived.wait(60)
        return reply

    unload = "unload", "-t", "t", "-url", f"s3://data/{new}", "-m", "id"
    with scripted(respond) as port, davit.start(*unload, env=s3.through(port)) as first:
        assert held.wait(60)
        other(*unload, env=s3.through(port))
        assert first.wait() == 3
        assert re.search(b"taken over|mark", first.stderr.read())
    assert exported(s3, new) == [b"2"]


@pytest.mark.parametrize("reply, cause", [
    (b"<Error><Code>InternalError</Code></Error>", "InternalError"), (b" ", "did not confirm")])
@pytest.mark.parametrize("name", ["a.csv", "out"])
def test_a_completion_or_copy_that_fails_after_its_200(davit, s3, new, name, reply, cause):
    expected = fill(davit, 900 if name == "a.csv" else 1)

    def respond(incoming):
        completes = incoming.command == "POST" and "uploadId" in incoming.path
        fails = completes or "x-amz-copy-source" in incoming.headers
        return (200, {}, reply) if fails else forward(s3.port, incoming)

    unload = "unload", "-t", "t", "-url", f"s3://data/{new}/{name}"
    with scripted(respond) as port:
        assert cause in davit(*unload, env=s3.through(port), code=3).err
    assert not [path for path in s3.files(new) if "_unfinished" not in path] and s3.parts() == []
    davit(*unload, env=s3.env)
    assert s3.get(f"{new}/{name}" + "/output-000001.csv" * (name == "out")) == expected


@pytest.mark.parametrize("url", ["d/", "d", "d/*"])
def test_a_directory_marker_is_no_file_for_one_who_may_not_list(davit, s3, url):
    def respond(incoming):
        return 200 if incoming.path == "/data/d/" else 403, {"ETag": '"0"'}, b""

    load(davit, stdin=csv())
    with scripted(respond) as port:
        assert "403" in davit("load", "-t", "t", "-url", f"s3://data/{url}", env=s3.through(port),
                              code=3).err
