"""Copying and verifying tables. BENCH_POSTGRES is as for postgres_bench.py."""

from pathlib import Path

from bench import Bench, Contender, expect, summary
from postgres_bench import COLUMNS, Events, server

COPY, CEILING, VERIFY = WORKS = [
    "Copy: PostgreSQL to PostgreSQL", "Copy: PostgreSQL to PostgreSQL, beside its ceiling",
    "Verify: two PostgreSQL tables"]


def run(bench: Bench) -> None:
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
        # The first load pays for the server's first touch of its buffers.
        bench.measure(copy)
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
