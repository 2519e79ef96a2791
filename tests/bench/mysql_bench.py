"""Loading and unloading MariaDB, against its own client."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import Bench, Contender, WrongResult, expect
from ceiling import Watched
from datasets import totals_of_csv

SERVER = Path(__file__).parents[1] / "servers" / "mysql.sh"
COLUMNS = ("device char(36) CHARACTER SET ascii, ts datetime(3), seq bigint, kind varchar(16), "
           "value double, amount decimal(12,2), ok boolean, note text")
KEYS = {"": "", " with a primary key": ", PRIMARY KEY (seq)"}
LOAD = ("LOAD DATA LOCAL INFILE 'events.csv' INTO TABLE events FIELDS TERMINATED BY ',' "
        "OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' IGNORE 1 LINES "
        "(device, @ts, seq, kind, value, amount, @ok, note) "
        "SET ts = LEFT(@ts, 23), ok = (@ok = 'true')")
TOTALS = ("SELECT count(*), sum(seq), CAST(sum(amount) * 100 AS SIGNED), sum(char_length(note)) "
          "FROM events")


class Server:
    def __init__(self, port: int, process: Watched) -> None:
        self.process = process
        self.client = ["mariadb", "--no-defaults", "-h127.0.0.1", f"-P{port}", "-uroot", "-NB",
                       "--default-character-set=utf8mb4", "--local-infile"]
        self.davit = ["-db", f"mysql://root@127.0.0.1:{port}/bench", "-t", "events"]

    def command(self, statement: str) -> list[str]:
        return [*self.client, "--quick", "bench", "-e", statement]

    def create(self, key: str) -> None:
        subprocess.run(self.command(f"CREATE OR REPLACE TABLE events ({COLUMNS}{key})"), check=True)

    def totals(self) -> tuple[int, ...]:
        return tuple(map(int, subprocess.check_output(self.command(TOTALS)).split()))


@contextmanager
def serving(bench: Bench) -> Iterator[Server]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(dir=bench.data.directory) as directory, subprocess.Popen(
            [SERVER, directory, str(port), "--innodb-buffer-pool-size=2G",
             "--innodb-log-file-size=2G"], stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL) as process:
        server = Server(port, Watched(bench, process.pid))
        create = [*server.client, "-e", "CREATE DATABASE bench CHARACTER SET utf8mb4"]
        try:
            while subprocess.run(create, capture_output=True).returncode != 0:
                if process.poll() is not None:
                    raise WrongResult(f"{SERVER} could not start MariaDB")
                time.sleep(0.2)
            yield server
        finally:
            process.kill()


def compare_loads(bench: Bench, server: Server, suffix: str) -> None:
    path = bench.data.events_csv()

    def prepare(directory: Path) -> None:
        server.create(KEYS[suffix])
        (directory / "events.csv").symlink_to(path)

    def check(_: Path) -> None:
        expect(server.totals(), bench.data.event_totals)

    def loading(mode: str) -> Contender:
        return bench.davit("load", "-url", path, *server.davit, "--schema.mode", mode, check=check,
                           prepare=prepare)

    peer = Contender("LOAD DATA LOCAL", server.command(LOAD), check, prepare)
    work = f"MariaDB: load{suffix}"
    server.process.compare(work, loading("insert"), peer, None if suffix else 2)
    if suffix:
        insert = Contender("davit inserting", loading("insert").command, check, prepare)
        bench.compare("MariaDB: upsert", loading("upsert"), insert, 0.4)


def compare_unloads(bench: Bench, server: Server, suffix: str) -> None:
    work = f"MariaDB: unload{suffix}"
    if not bench.wants(work):
        return
    server.create(KEYS[suffix])
    subprocess.run(server.command(LOAD), cwd=bench.data.events_csv().parent, check=True)

    def check(directory: Path) -> None:
        expect(totals_of_csv([directory / "stdout"]), bench.data.event_totals)

    def count_lines(directory: Path) -> None:
        with (directory / "stdout").open("rb") as lines:
            expect(sum(1 for _ in lines), bench.data.rows)

    peer = Contender("mariadb --quick", server.command("SELECT * FROM events"), count_lines)
    davit = bench.davit("unload", *server.davit, "-url", "-", check=check)
    # With no key, a table cannot be shared among connections.
    server.process.compare(work, davit, peer, 2, threads=None if suffix else 1)


def run(bench: Bench) -> None:
    works = [f"MariaDB: {work}{suffix}" for work in ("load", "unload") for suffix in KEYS]
    if not bench.wants(*works, "MariaDB: upsert"):
        return
    with serving(bench) as server:
        for suffix in KEYS:
            compare_loads(bench, server, suffix)
            compare_unloads(bench, server, suffix)
