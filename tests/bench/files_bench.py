"""Reading files: a dry run that checks and converts every field to a column's type."""

from pathlib import Path

from bench import Bench, Contender, expect, summary
from sqlite_bench import execute

TYPES = {"device": "uuid", "ts": "timestamp", "seq": "bigint", "kind": "text", "value": "double",
         "amount": "decimal(12,2)", "ok": "boolean", "note": "text"}


def dry_run(bench: Bench, path: Path) -> Contender:
    columns = ", ".join(f"{name} {declared}" for name, declared in TYPES.items())

    def check(directory: Path) -> None:
        result = summary(directory)
        expect((result["read"], result["rejected"]), (bench.data.rows, 0))

    return bench.davit(
        "load", "-url", path, "-t", "events", "-dryRun", "true", "--json", check=check,
        prepare=lambda directory: execute(directory, f"CREATE TABLE events ({columns})"))


def duckdb(bench: Bench, reader: str, path: Path, options: str) -> Contender:
    counts = ", ".join(f"count({name})" for name in TYPES)
    quoted = str(path).replace("'", "''")
    query = (f"SET autoinstall_known_extensions = false; "
             f"SELECT {counts} FROM {reader}('{quoted}', {options}, columns = {TYPES})")
    wanted = ",".join([str(bench.data.rows)] * len(TYPES))
    return Contender("DuckDB", ["duckdb", "-csv", "-noheader", "-c", query],
                     lambda directory: expect((directory / "stdout").read_text().strip(), wanted))


def run(bench: Bench) -> None:
    if bench.wants(work := "Files: typed dry run, CSV"):
        path = bench.data.events_csv()
        bench.compare(work, dry_run(bench, path),
                      duckdb(bench, "read_csv", path, "header = true"), 2)
    if bench.wants(work := "Files: typed dry run, JSON Lines"):
        path = bench.data.events_jsonl()
        bench.compare(work, dry_run(bench, path),
                      duckdb(bench, "read_json", path, "format = 'newline_delimited'"), 2)
    if bench.wants(work := "Files: typed dry run, gzip"):
        path = bench.data.events_gzip()
        # igzip checks its own result against the file's CRC.
        igzip = Contender("igzip -d alone", ["igzip", "-dc", path], lambda directory: None,
                          keeps_output=False)
        bench.compare(work, dry_run(bench, path), igzip, 0.8)
