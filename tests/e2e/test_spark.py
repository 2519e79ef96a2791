"""contrib/spark on a real standalone cluster of two workers."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress

import pytest

from harness import eventually
from harness import PROGRAM, ROOT
from remote_servers import free_ports, request
from test_stores import PAIR, db  # noqa: F401

pytestmark = [pytest.mark.timeout(900), pytest.mark.skipif(
    "DAVIT_TEST_CLUSTER" not in os.environ, reason="Spark is slow, so make check-spark runs this")]
SPARK = ROOT / "tests/servers/spark"
JVM = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1", "SPARK_MASTER_OPTS":
       "-Dspark.master.rest.enabled=false"}
IDS = range(60_000)


@contextmanager
def daemon(davit, name, kind, *args):
    """A machine: it has a directory and a session of its own, and dies whole."""
    (davit.dir / name).mkdir()
    with (davit.dir / name / "out.log").open("wb") as log, subprocess.Popen(
            [SPARK, "spark-class", f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1",
             *map(str, args)], cwd=davit.dir / name, env=os.environ | JVM, stdout=log, stderr=log,
            start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def workers_at(port):
    with suppress(OSError, ValueError):
        return json.loads(request(port, "GET", "/json/").body)["aliveworkers"]


@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_the_table_is_exact_though_a_worker_is_killed(davit, db):  # noqa: F811
    db.create("t", PAIR)
    source = davit.write("in.csv", "id,v\n" + "".join(
        f"{i},v{i}\n" + ("bad,x\n" if i % 5000 == 4999 else "") for i in IDS))
    job = davit.write("job.conf", f"""davit {{ job.command = load, connector.url = "{source}"
        executor.maxPerSecond = 1500 }}""")
    port, page, *pages = free_ports(4)
    master = f"spark://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(daemon(davit, "master", "master.Master", "-p", port,
                                   "--webui-port", page))
        eventually(lambda: workers_at(page) == 0, 600)
        workers = [stack.enter_context(daemon(
            davit, f"worker-{own}", "worker.Worker", "--webui-port", own, "--cores", 1,
            "--work-dir", davit.dir / f"worker-{own}", master)) for own in pages]
        eventually(lambda: workers_at(page) == 2, 300)
        driver = stack.enter_context(davit.start(
            "spark-submit", "--master", master, "--files", job, "--conf", "spark.ui.enabled=false",
            ROOT / "contrib/spark/submit.py", "--shards", 4, "--state", davit.dir / "state",
            "--davit", PROGRAM, "--", "run", "job.conf", *db.options("t"), program=SPARK, env=JVM,
            stderr=stack.enter_context((davit.dir / "driver.log").open("wb"))))
        eventually(lambda: driver.poll() is not None or (
            len(list(davit.dir.glob("worker-*/app-*/*/logs/LOAD*"))) == 2
            and db.sql("select count(*) from t")[0][0] > 6000), 300)
        os.killpg(workers[0].pid, signal.SIGKILL)
        stdout, _ = driver.communicate()
    log = (davit.dir / "driver.log").read_text()
    assert driver.returncode == 1 and "Lost executor" in log, log[-5000:]
    summary = json.loads(stdout)
    assert (summary["written"], summary["rejected"], summary["read"]) == (60_000, 12, 60_012)
    assert sorted(db.select("t", list(PAIR))) == [(i, f"v{i}") for i in IDS]
    assert any("Resuming" in path.read_text() for path in davit.dir.rglob("operation.log"))
