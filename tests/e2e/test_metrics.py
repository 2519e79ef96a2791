"""Metrics in CSV files, and in a real Prometheus and Pushgateway."""

import csv
import json
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from contextlib import contextmanager

import pytest

from harness import Process

ROWS = "id,n\n1,1\n2,x\n3,3\n"
LOAD = ["load", "-t", "t"]
PROMETHEUS = "--monitoring.prometheus."
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# The bcrypt hash of "test-secret".
HASH = "$2b$04$A.cjw7RtkWdx4jG0dZ1Cp.r3o9Is1KHW6iydyHZfV.TRx//H/xnCG"


@pytest.fixture
def job(davit):
    davit.script("CREATE TABLE t (id INTEGER, n INTEGER) STRICT")
    return davit


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def get(port, path, headers=None):
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", headers=headers or {})
    with DIRECT.open(request, timeout=30) as reply:
        return reply.read().decode()


def eventually(attempt):
    deadline = time.monotonic() + 60
    while True:
        try:
            return attempt()
        except (OSError, AssertionError):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


@contextmanager
def server(job, *command):
    port = free_port()
    with Process([*command, f"--web.listen-address=127.0.0.1:{port}"], cwd=job.dir,
                 stderr=subprocess.DEVNULL):
        eventually(lambda: socket.create_connection(("127.0.0.1", port)).close())
        yield port


def table(job, name):
    return list(csv.DictReader(job.logged(name + ".csv").decode().splitlines()))


def test_csv_files(job):
    job(*LOAD, "--monitoring.csv", "true", "--monitoring.trackBytes", "true", "-reportRate", "1s",
        "--monitoring.rateUnit", "MINUTES", "--executor.maxPerSecond", 100, code=1,
        stdin=ROWS + "4,4\n" * 247)
    counts = {"records.total": 250, "records.failed": 1, "executor.writes.total": 250,
              "executor.writes.successful": 249, "executor.bytes.sent": len(ROWS) + 4 * 247}
    assert {name: int(table(job, name)[-1]["count"]) for name in counts} == counts
    first, *_, last = table(job, "executor.writes.total")
    assert ",".join(last) == ("t,count,max,mean,min,stddev,p50,p75,p95,p98,p99,p999,mean_rate,"
                              "m1_rate,m5_rate,m15_rate,rate_unit,duration_unit")
    assert (last["rate_unit"], last["duration_unit"]) == ("calls/minute", "milliseconds")
    assert int(first["count"]) < 250 < float(last["mean_rate"]) < 60 * 250
    assert int(table(job, "memory.used")[-1]["value"]) > 0


def test_an_unload_reports_reads(job):
    job(*LOAD, stdin=ROWS, code=1)
    job("unload", "-t", "t", "--monitoring.csv", "true")
    assert table(job, "executor.reads.successful")[-1]["count"] == "2"


def test_expected_writes_give_the_share_done(job):
    shown = job(*LOAD, "--monitoring.expectedWrites", 100000, "-reportRate", "200ms",
                "--executor.maxPerSecond", 100, stdin="id,n\n" + "1,1\n" * 100).err
    assert ", 0%, " in shown and " left" in shown


def test_prometheus_scrapes_a_running_load(job):
    port = free_port()
    job.write("prometheus.yml", json.dumps({"scrape_configs": [{
        "job_name": "any", "honor_labels": True, "scrape_interval": "1s",
        "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]}))
    pull = ["-prometheus", "true", PROMETHEUS + "pull.port", port]
    with (job.start(*LOAD, *pull, PROMETHEUS + "labels", r'team = "a \"b\"\\\nc"') as load,
          server(job, "prometheus", "--config.file=prometheus.yml",
                 "--storage.tsdb.path=data") as prometheus):
        load.stdin.write(ROWS.encode() + b"4,4\n")
        load.stdin.flush()

        def scraped():
            query = urllib.parse.quote('{__name__=~"dsbulk_.*", job="DSBulk"}')
            found = json.loads(get(prometheus, "/api/v1/query?query=" + query))["data"]["result"]
            values = {item["metric"]["__name__"]: item["value"][1] for item in found}
            assert values.get("dsbulk_records_failed") == "1"
            return values, found[0]["metric"]

        values, labels = eventually(scraped)
        assert values["dsbulk_records_total"] == values["dsbulk_executor_writes_total_count"] == "4"
        assert labels["team"] == 'a "b"\\\nc' and labels["operation_id"].startswith("LOAD_")
        # Another loopback address of the port is free only if davit is not on every interface.
        socket.create_server(("127.0.0.2", port)).close()
        assert "pull.port" in job("count", "-t", "t", *pull, code=3).err
        with socket.create_connection(("127.0.0.1", port)):
            load.communicate(timeout=60)
        assert load.returncode == 1


def test_the_outcome_is_pushed(job):
    job.write("web.yml", json.dumps({"basic_auth_users": {"loader": HASH}}))
    with server(job, "prometheus-pushgateway", "--web.config.file=web.yml",
                "--persistence.file=") as port:
        push = [PROMETHEUS + "push.enabled", "true", PROMETHEUS + "job", "night/ly",
                PROMETHEUS + "push.url", f"http://127.0.0.1:{port}",
                PROMETHEUS + "push.groupBy.keys", 'site = "a/b"',
                PROMETHEUS + "push.groupBy.operation", "true",
                PROMETHEUS + "push.username", "loader", PROMETHEUS + "push.password"]
        job(*LOAD, *push, "test-secret", stdin=ROWS, code=1)
        job("count", "-t", "t", *push, "test-secret")
        assert "HTTP status 401" in job("count", "-t", "t", *push, "mistyped").err
        groups = json.loads(get(port, "/api/v1/metrics",
                                {"Authorization": "Basic bG9hZGVyOnRlc3Qtc2VjcmV0"}))["data"]
    count, load = sorted(groups, key=lambda group: group["labels"]["operation_id"])
    assert (load["labels"]["job"], load["labels"]["site"]) == ("night/ly", "a/b")
    names = ["dsbulk_success", "dsbulk_records_total", "dsbulk_records_failed"]
    assert [[group[name]["metrics"][0]["value"] for name in names] for group in (load, count)] == [
        ["0", "3", "1"], ["1", "2", "0"]]
    assert "dsbulk_last_failure" in load and "dsbulk_last_success" in count
    assert b"test-secret" not in job.logged("*")


@pytest.mark.parametrize("setting, value, message", [
    ("labels", '"a b" = c', "only letters"), ("labels", "job = c", "davit's own"),
    ("push.url", "file:///tmp/x", "http: or https:")])
def test_bad_settings(job, setting, value, message):
    assert message in job("count", "-t", "t", "-prometheus", "true", PROMETHEUS + "pull.port",
                          free_port(), PROMETHEUS + setting, value, code=3).err
