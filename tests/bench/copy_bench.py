"""Copying and verifying tables. BENCH_POSTGRES is as for postgres_bench.py."""

from dataclasses import replace
from pathlib import Path

import cassandra_bench
from bench import Bench, Contender, expect, summary
from postgres_bench import COLUMNS, Events, server

COPY, CEILING, VERIFY = WORKS = [
    "Copy: PostgreSQL to PostgreSQL", "Copy: PostgreSQL to PostgreSQL, beside its ceiling",
    "Verify: two PostgreSQL tables"]
CASSANDRA = "Copy: Cassandra to Cassandra"


def run(bench: Bench) -> None:
    run_postgres(bench)
    run_cassandra(bench)


def run_cassandra(bench: Bench) -> None:
    """Only davit keeps the write times."""
    if not bench.wants(CASSANDRA):
        return
    host, keyspace = cassandra_bench.HOST, cassandra_bench.KEYSPACE
    target = cassandra_bench.BY_DEVICE
    source = replace(target, table="original")
    with cassandra_bench.running(bench) as node:
        node.fill(source)
        copy = bench.davit(*node.arguments("copy", source), "--target.store.url",
                           f"cassandra://{host}/{keyspace}", "--target.schema.table", target.table,
                           check=lambda _: node.check_table(target),
                           prepare=lambda _: node.empty(target))
        both: list[str | Path] = [
            "sh", "-ec",
            f'dsbulk unload -t {source.table} "$@"; dsbulk load -t {target.table} "$@"',
            "sh", "-h", host, "-k", keyspace, "-url", "rows"]
        bench.measure(copy)  # Warms the server.
        bench.compare(CASSANDRA, copy,
                      Contender("DSBulk, unload and load", both, copy.check, copy.prepare), 8)


def run_postgres(bench: Bench) -> None:
    if not bench.wants(*WORKS):
        return
    with server() as port:
        events = Events(bench, port)
        url = events.table[1]
        events.sql("DROP TABLE IF EXISTS original", f"CREATE TABLE original ({COLUMNS})",
                   events.copy_in.replace("events from", "original from", 1),
                   "VACUUM (FREEZE, ANALYZE) original")
        ends = ["-db", url, "-t", "original", "--target.store.url", url,
                "--target.schema.table", "events"]
        copy = bench.davit("copy", *ends, check=events.check, prepare=lambda _: events.create(""))
        pipe = r'"$@" -c "\copy original to pstdout" | "$@" -c "\copy events from pstdin"'
        bench.compare(COPY, copy, Contender("psql \\copy into psql \\copy",
                                            ["sh", "-c", pipe, "sh", *events.psql],
                                            copy.check, copy.prepare), 2)
        if bench.wants(CEILING):
            with events.ready_made("original") as loads:
                both = events.at_once(*events.discarding("original"), *loads)
                bench.compare(CEILING, copy, Contender(
                    "binary COPY into /dev/null, and ready-made", both, copy.check, copy.prepare),
                    None)
        if not bench.wants(VERIFY):
            return
        bench.measure(copy)
        events.sql("VACUUM (FREEZE, ANALYZE) events", "CHECKPOINT")

        def check_unloads(directory: Path) -> None:
            lines = (directory / "stdout").read_bytes().count(b"\n")
            expect(lines > 2 * bench.data.rows, True)

        verify = bench.davit("verify", *ends, "--json", check=lambda directory: expect(
            summary(directory)["written"], bench.data.rows))
        unloads: list[str | Path] = ["sh", "-ec", '"$@" -t original; "$@" -t events', "sh",
                                     bench.program, "unload", "-db", url, "-url", "-"]
        bench.compare(VERIFY, verify, Contender("davit, unloading both", unloads, check_unloads), 1)
