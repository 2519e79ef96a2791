"""The load command on SQLite: counts, rejects, limits, refusals and dry runs."""

import json
import os
import pty
import time

import pytest

TABLE = "create table t (id integer, name text, score real)"
LOAD = ("load", "-url", "in.csv", "-t", "t")


def good_rows(count, start=0):
    return "".join(f"{i},name {i},{i}.5\n" for i in range(start, start + count))


@pytest.fixture
def table(davit):
    davit.script(TABLE)
    return davit


def test_summary_has_every_member(table):
    text = "id,name,score\n" + good_rows(3) + "\n"
    table.write("in.csv", text)
    summary = table.summary(*LOAD)
    assert (table.dir / "logs").samefile(os.path.dirname(summary.pop("log_dir")))
    assert summary.pop("elapsed_ms") >= 0
    assert summary == {
        "ok": True, "command": "load", "dry_run": False, "read": 4, "written": 3, "rejected": 0,
        "skipped": 1, "in_doubt": 0, "bytes": len(text), "unset": 0, "files_passed_over": 0,
        "errors": [], "warnings": [], "stopped_because": None}
    assert table.rows("select name from sqlite_master") == [("t",)]


def test_refusal_is_a_summary_too(table):
    summary = table.summary(*LOAD, code=3)
    assert (summary["ok"], summary["stopped_because"]) == (False, "failed")
    assert "in.csv" in summary["errors"][0]


def test_an_upsert_creates_no_table_without_its_key(davit):
    upsert = "load", "-url", davit.write("in.csv", "id\n1\n"), "-t", "t", "--schema.mode", "upsert"
    assert "set schema.key" in davit(*upsert, code=3).err
    assert davit.summary(*upsert, "--schema.key", "id")["written"] == 1


def test_a_job_file_must_name_its_database(davit):
    davit.write("in.csv", "id\n1\n")
    davit.write("job.conf", "davit { connector.url = in.csv, schema.table = t }")
    assert "store.url" in davit("load", "-f", "job.conf", code=3).err
    assert not (davit.dir / "davit.db").exists()


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_rows_keep_their_order_and_rejects_their_lines(table, threads):
    bad = {17: "x,a,1\r\n", 30_000: '7,"two\nlines",tall\n', 59_999: "1,2\n"}
    lines = [bad.get(i, f"{i},name {i},{i}.5\n") for i in range(60_000)]
    table.write("in.csv", "id,name,score\n" + "".join(lines))
    result = table(*LOAD, "--executor.threads", threads, code=1)
    assert table.rows("select id from t") == [(i,) for i in range(60_000) if i not in bad]
    assert table.logged("mapping.bad").decode() == "id,name,score\n" + bad[17] + bad[30_000]
    assert table.logged("connector.bad").decode() == "id,name,score\n" + bad[59_999]
    assert "in.csv, line 19, column id" in result.err
    assert "in.csv, line 30002, column score" in result.err
    assert "in.csv, line 60002" in result.err
    assert "tall" not in result.err + table.logged("operation.log").decode()
    assert b"Position: 30001\nLine: 30002\nColumn: score" in table.logged("mapping-errors.log")
    for path in table.dir.glob("logs/*/mapping*"):
        assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_reject_file_is_input_for_the_same_job(davit, encoding):
    davit.script("create table t (id integer check (id > 0), name text)")
    davit.write("in.csv", "id;name\r\n1;a\r\n-2;Zoë\r\n".encode(encoding))
    davit(*LOAD, code=1)
    assert davit.logged("load.bad") == "id;name\r\n-2;Zoë\r\n".encode(encoding)
    davit("load", "-url", next(davit.dir.glob("logs/*/load.bad")), "-t", "again")
    assert davit.rows("select * from again") == [(-2, "Zoë")]


def test_sources_with_different_headers_get_their_own_reject_files(table):
    table.write("in/a.csv", "id,name,score\n1,a,1\nx,b,2\n")
    table.write("in/b.csv", "score,id,name\n3,3,c\n4,y,d")
    table("load", "-url", "in", "-t", "t", code=1)
    assert table.rows("select * from t") == [(1, "a", 1), (3, "c", 3)]
    assert table.logged("mapping.bad") == b"id,name,score\nx,b,2\n"
    assert table.logged("mapping-2.bad") == b"score,id,name\n4,y,d\n"


def test_bytes_in_another_encoding_cost_only_their_record(table):
    table.write("in.csv", b"id,name,score\n1,a,1\n2,caf\xe9,2\n3,c,3\n")
    assert "-encoding" in table(*LOAD, code=1).err
    assert table.rows("select id from t") == [(1,), (3,)]
    assert table.logged("connector.bad") == b"id,name,score\n2,caf\xe9,2\n"


@pytest.mark.parametrize("bad", ["x", "0"], ids=["unconverted", "refused"])
def test_the_load_stops_at_the_record_that_passes_the_error_limit(davit, bad):
    davit.script("create table t (id integer check (id > 0), n integer primary key)")
    rows = [f"{bad if i % 10 == 0 else i},{1000 - i}\n" for i in range(1, 100)]
    davit.write("in.csv", "id,n\n" + "".join(rows))
    summary = davit.summary(*LOAD, "-maxErrors", 2, code=2)
    assert (summary["read"], summary["rejected"]) == (30, 3)
    assert summary["stopped_because"] == "too_many_errors"
    assert davit.rows("select count(*), max(id) from t") == [(27, 29)]

    summary = davit.summary(*LOAD, "-maxErrors", -1, code=1)
    assert (summary["written"], summary["rejected"]) == (90, 9)
    assert davit.logged("*.bad").count(f"\n{bad},".encode()) == 9


@pytest.mark.parametrize("every, code", [(5, 2), (20, 1)])
def test_the_error_limit_can_be_a_share(table, every, code):
    rows = [f"{'x' if i % every == 0 else i},a,1\n" for i in range(1, 400)]
    table.write("in.csv", "id,name,score\n" + "".join(rows))
    assert table.summary(*LOAD, "-maxErrors", "10%", code=code)["read"] == (399, 100)[code - 1]


def test_a_column_that_always_fails_is_refused_before_any_write(table):
    table.write("in.csv", "id,name,score\n1,a,high\n2,b,low\n")
    assert "line 2, column score" in table(*LOAD, code=3).err
    assert table.logged("*.bad") == b""
    assert table.summary(*LOAD, "--job.preflight", "false", code=1)["rejected"] == 2


def test_a_later_file_with_an_unknown_field_is_refused_before_any_write(table):
    table.write("in/a.csv", "id,name,score\n" + good_rows(3))
    table.write("in/b.csv", "id,name,scor\n" + good_rows(3))
    error = table("load", "-url", "in", "-t", "t", code=3).err
    assert "b.csv" in error and "scor" in error and "schema.onNewField" in error
    assert table.rows("select * from t") == []


@pytest.mark.parametrize("policy, rows", [("ignore", [(1, "a", 2)]), ("add", [(1, "a", 2, "007")])])
def test_new_fields_are_dropped_or_added_on_request(table, policy, rows):
    table.write("in.csv", "id,name,score,code\n1,a,2,007\n")
    table(*LOAD, "--schema.onNewField", policy)
    assert table.rows("select * from t") == rows


@pytest.mark.parametrize("piped", [False, True])
def test_a_created_table_keeps_a_value_on_the_last_line(davit, piped):
    text = "id,code\n" + "".join(f"{i},{i}\n" for i in range(50_000)) + "50000,007\n"
    davit.write("in.csv", text)
    davit("load", "-url", "-" if piped else "in.csv", "-t", "t", stdin=text if piped else "")
    assert davit.rows("select count(*), sum(id) from t") == [(50_001, 1_250_025_000)]
    assert davit.rows("select code from t where id in (5, 50000)") == [("5",), ("007",)]


def test_a_created_table_takes_stated_types_and_key(davit):
    davit.write("in.csv", "id,price\n2,12.50\n1,3\n")
    davit(*LOAD, "--schema.types", "{price: double}", "--schema.key", "id")
    assert davit.rows("select name, pk from pragma_table_info('t')") == [("id", 1), ("price", 0)]
    assert davit.rows("select * from t") == [(1, 3.0), (2, 12.5)]


def test_a_missing_table_is_not_created_on_request(table):
    table.write("in.csv", "id\n1\n")
    error = table("load", "-url", "in.csv", "-t", "tt", "--schema.create", "false", code=3).err
    assert "tt" in error and "schema.create" in error


def test_an_empty_file_is_no_rows(table):
    table.write("in.csv", "")
    assert table.summary(*LOAD)["read"] == 0
    assert table.summary("load", "-url", "in.csv", "-t", "missing")["read"] == 0


def test_records_are_skipped_and_limited_in_each_file(table):
    table.write("in/a.csv", "id,name,score\n" + good_rows(30_000))
    table.write("in/b.csv", "id,name,score\n" + good_rows(20_001, 100_000))
    summary = table.summary("load", "-url", "in", "-t", "t", "-skipRecords", 20_000,
                            "-maxRecords", 2)
    assert table.rows("select id from t") == [(20_000,), (20_001,), (120_000,)]
    assert summary["skipped"] == 40_000


@pytest.mark.parametrize("mode, winner", [("ignore", "first"), ("upsert", "last")])
def test_sorting_keeps_the_order_of_rows_with_one_key(davit, mode, winner):
    davit.script("create table t (a text, b integer, v text, primary key (a, b))")
    keys = [f"a shared beginning {i * 7919 % 1000},{i % 37 - 20}" for i in range(20_000)]
    rows = [f"{key},{value}\n" for value in ("first", "middle", "last") for key in keys]
    davit.write("in.csv", "a,b,v\n" + "".join(rows))
    davit(*LOAD, "--schema.mode", mode)
    assert davit.rows("select v, count(*) from t group by v") == [(winner, 20_000)]


def test_only_an_update_can_leave_out_a_column_that_needs_a_value(davit):
    davit.script("create table t (id integer primary key, a text not null, b text);"
                 "insert into t values (1, 'kept', 'old')")
    args = ["load", "-t", "t", "--schema.mode"]
    assert "schema.mode = update" in davit(*args, "upsert", stdin="id,b\n1,new\n", code=3).err
    davit(*args, "update", stdin="id,b\n1,new\n")
    assert davit.rows("select * from t") == [(1, "kept", "new")]


def test_a_dry_run_groups_problems_and_writes_nothing(table):
    rows = [f'{i},a,"1,5"\n' if i % 2 else f"{i},a,1\n" for i in range(400)]
    table.write("in.csv", "id,name,score\n" + "".join(rows) + "x,a,1\n")
    before = (table.dir / "davit.db").read_bytes()
    summary = table.summary(*LOAD, "-dryRun", "true", code=2)
    assert (summary["dry_run"], summary["written"], summary["rejected"]) == (True, 200, 201)
    assert summary["errors"][0].startswith("200 records rejected")
    assert "line 3, column score" in summary["errors"][0] and "codec.locale" in summary["errors"][0]
    assert summary["errors"][1].startswith("1 record rejected")
    assert (table.dir / "davit.db").read_bytes() == before


def test_a_dry_run_creates_no_database(davit):
    davit.write("in.csv", "id\n1\n")
    assert davit.summary(*LOAD, "-dryRun", "true")["written"] == 1
    assert not (davit.dir / "davit.db").exists()


def test_a_record_past_the_limit_is_refused_by_name(table):
    table.write("in.csv", b"id,name,score\n1,a,1\n2," + b"x" * (81 << 20))
    error = table(*LOAD, code=3).err
    assert "line 3" in error and "64 MiB" in error
    assert table.rows("select id from t") == [(1,)]


def test_a_record_larger_than_the_memory_budget_runs_alone(table):
    table.write("in.csv", b"id,name,score\n1,a,1\n2," + b"x" * (20 << 20) + b",2\n3,c,3\n")
    table(*LOAD, "--executor.maxMemory", "16MiB")
    assert table.rows("select length(name) from t") == [(1,), (20 << 20,), (1,)]


def test_rows_from_a_pipe_are_written_when_it_pauses(table):
    with table.start("load", "-t", "t", "--json") as process:
        process.stdin.write(b"id,name,score\n1,a,1\n")
        process.stdin.flush()
        deadline = time.monotonic() + 60
        while not table.rows("select * from t"):
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.05)
        stdout, _ = process.communicate(b"2,b,2\n")
    assert json.loads(stdout)["written"] == 2


def test_a_throttled_load_shows_plain_progress(table):
    table.write("in.csv", "id,name,score\n" + good_rows(100))
    result = table(*LOAD, "--executor.maxPerSecond", 100, "-reportRate", "200ms")
    assert " rows/s" in result.err and "\033" not in result.err
    assert table.rows("select count(*) from t") == [(100,)]


def test_progress_is_redrawn_on_a_terminal(table):
    table.write("in.csv", "id,name,score\n" + good_rows(100))
    ours, theirs = pty.openpty()
    with table.start(*LOAD, "--executor.maxPerSecond", 100, stderr=theirs,
                     env={"TERM": "xterm"}) as process:
        assert process.wait() == 0
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert "\r\033[K" in shown and "%" in shown and "completed successfully" in shown


def test_names_cannot_control_the_terminal(table):
    table.write("in.csv", "id,name,\033]0;title\007\n1,a,2\n")
    assert "\033" not in table(*LOAD, code=3).err


def test_a_run_can_be_named(table):
    table.write("in.csv", "id\n1\n")
    for _ in range(2):
        table(*LOAD, "--engine.executionId", "%1$s-nightly", "--job.ifLoaded", "load")
    assert {path.name for path in table.dir.glob("logs/L*")} == {"LOAD-nightly", "LOAD-nightly-2"}
