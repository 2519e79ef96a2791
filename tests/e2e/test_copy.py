"""Copying between SQLite databases. test_copy_stores.py has the other stores."""

import json
import random
import signal
import time

import pytest

FROM = ("-db", "sqlite:davit.db")
TO = ("--target.store.url", "sqlite:to.db")
COPY = ("copy", "-t", "t", *TO)
SLOWLY = ("--executor.maxPerSecond", 20_000)


def numbered(count):
    return (f"with recursive n(i) as (select 1 union all select i + 1 from n where i < {count}) "
            "insert into t select i, 'name ' || (i * 7919 % 1009) from n")


def copied(davit, query="select * from t order by 1"):
    return davit.rows(query, "to.db")


def test_creates_the_table_with_its_key_and_keeps_every_value(davit):
    davit.script("""create table t (id integer primary key, n integer, r real, s text, b blob,
                                    d date, v);
        insert into t values (1, 'seven', 0.1, '', x'00ff', '', '007'), (2, null, null, null, null,
            '2024-01-31', 7), (3, -9223372036854775808, 1e308, 'é,"', x'', 'soon', 1.5)""")
    assert davit.summary(*COPY)["written"] == 3
    assert copied(davit) == davit.rows("select * from t")
    assert copied(davit, "select name from pragma_table_info('t') where pk") == [("id",)]
    davit("verify", *COPY[1:])


def test_text_is_not_taken_for_a_number_or_a_blob_that_it_is_not(davit):
    davit.script("""create table t (n text, b text);
        insert into t values ('7', null), ('007', null), ('0', 'abcd')""")
    davit.script("create table t (n integer, b blob)", "to.db")
    assert "leading zeros" in davit(*COPY, code=1).err
    assert copied(davit) == [(7, None)]


def test_an_empty_table_is_created(davit):
    davit.script("create table t (a integer, b text)")
    davit(*COPY)
    assert copied(davit, "select name, type from pragma_table_info('t')") == [
        ("a", "INTEGER"), ("b", "TEXT")]


def test_mapping_query_and_mode(davit):
    davit.script("create table t (id, name); insert into t values (1, 'a'), (2, 'b'), (3, 'c')")
    davit.script("create table u (k integer primary key, v text); insert into u values (2, 'old')",
                 "to.db")
    davit("copy", *FROM, "-query", "select * from t where id > 1", *TO,
          "--target.schema.table", "u", "-m", "id=k, name=v", "--schema.mode", "upsert")
    assert copied(davit, "select * from u") == [(2, "b"), (3, "c")]


@pytest.mark.parametrize("value, reason", [("'x'", "expected"), ("''", "codec.nullStrings"),
                                           ("9007199254740993", "digits")])
def test_a_value_that_would_change_is_rejected_as_json(davit, value, reason):
    davit.script(f"create table t (id integer, v); insert into t values (1, 0.5), (2, {value})")
    davit.script("create table t (id integer, v real)", "to.db")
    result = davit(*COPY, code=1)
    assert reason in result.err
    assert copied(davit) == [(1, 0.5)]
    assert json.loads(davit.logged("mapping.bad")) == {
        "id": 2, "v": davit.rows("select v from t where id = 2")[0][0]}


@pytest.mark.parametrize("args, message", [
    (("-t", "t"), "target.store.url"),
    (("-t", "t", "--target.store.url", "sqlite:davit.db"), "the same table"),
    (("-t", "nothing*", *TO), "no table fits"),
    (("-t", "t", *TO, "--schema.tables", "[{table: u}]"), "schema.tables"),
    (("-t", "*", *TO, "--target.schema.table", "u"), "remove target.schema.table"),
    ((*FROM, "-query", "select 1", *TO), "target.schema.table"),
    (("-t", "t", "--job.before", "delete from t"), "target.store.url"),
    (("-t", "t", "--target.store.url", "sqlite:davit.db", "--job.before", "delete from t"),
     "the same table"),
    (("-t", "t", "--target.store.url", "sqlite:davit.db", "--target.schema.table", "u"),
     "PRAGMA journal_mode = WAL"),
    (("-t", "t", *TO, "--job.incremental", "column"), "needs job.cursor"),
    (("-t", "t", *TO, "--job.incremental", "column", "--job.cursor", "a", "--schema.truncate",
      "true"), "passes over"),
    (("-t", "t", *TO, "--target.store.ulr", "x"), "target.store.url?"),
    (("-t", "t", *TO, "--target.schema.mode", "upsert"), "no setting"),
    (("-t", "t", *TO, "--schema.create", "false"), "--schema.create true"),
])
def test_refusals(davit, args, message):
    davit.script("create table t (a); insert into t values (1)")
    assert message in davit("copy", *args, code=3).err
    assert davit.rows("select * from t") == [(1,)]


@pytest.mark.parametrize("source, target", [
    (("-t", "t"), "link.db"), (("-query", 'select a + 1 as a from "T"'), "davit.db"),
    (("-t", "v"), "link.db"), (("-query", "select count(*) as a from v"), "link.db")])
def test_the_source_is_never_emptied(davit, source, target):
    davit.script("pragma journal_mode = wal; create table t (a); insert into t values (1)")
    davit.script("create view v as select * from t")
    (davit.dir / "link.db").symlink_to("davit.db")
    job = ("copy", *FROM, *source, "--target.store.url", f"sqlite:{target}",
           "--schema.truncate", "true", "--target.schema.table")
    assert "source" in davit(*job, "t", code=3).err
    assert davit.summary(*job, "sel")["written"] == 1
    assert davit.rows("select * from t") == [(1,)]


def test_the_target_has_settings_of_its_own_and_its_secrets_are_masked(davit):
    auth = "driver.advanced.auth-provider"
    shown = davit("config", "show", f"--{auth}.username", "reader", f"--{auth}.password", "first-1",
                  f"--target.{auth}.password", "second-2").stdout.decode()
    assert shown.count("reader") == 1 and shown.count("password = ") == 2
    assert "first-1" not in shown and "second-2" not in shown


def test_a_second_copy_is_refused_unless_it_replaces_the_first(davit):
    davit.script("create table t (id, name);" + numbered(10))
    davit(*COPY)
    davit.script("insert into t values (11, 'new')")
    assert "second copy" in davit(*COPY, code=3).err
    davit(*COPY, "--schema.truncate", "true")
    davit(*COPY, "--schema.replace", "true")
    assert copied(davit) == davit.rows("select * from t")


def test_dry_run_and_groups(davit):
    davit.script("create table t (id, name);" + numbered(20_000))
    assert davit.summary(*COPY, "-dryRun", "true")["written"] == 20_000
    assert not (davit.dir / "to.db").exists()
    davit.script("create table t (id check (id <> 10001), name)", "to.db")
    summary = davit.summary(*COPY, "--store.transactionSize", 7, code=1)
    assert (summary["written"], summary["rejected"]) == (19_993, 7)


FAMILY = """create table a_child (id integer primary key, up references M_Parent);
    create table m_parent (id integer primary key, up references z_root);
    create table z_root (id integer primary key); create table other (id);"""


def test_a_pattern_goes_in_the_order_of_foreign_keys(davit):
    davit.script(FAMILY + """insert into z_root values (1); insert into m_parent values (2, 1);
        insert into a_child values (3, 2); insert into other values (4)""")
    davit.script(FAMILY, "to.db")
    result = davit("copy", "-t", "?_*", *TO, "--job.name", "family")
    assert [line.split()[-1] for line in result.err.splitlines() if "Table " in line] == [
        "z_root", "m_parent", "a_child"]
    assert copied(davit, "select * from a_child") == [(3, 2)]
    assert copied(davit, "select * from other") == []


def test_skipping_never_adds_a_second_copy(davit):
    davit.script("create table t (id, name);" + numbered(3))
    job = (*COPY, "--job.ifLoaded", "skip")
    davit(*job)
    assert "Nothing to do" in davit(*job).err
    davit.script("insert into t values (4, 'new')")
    assert "source has changed" in davit(*job, code=3).err
    assert copied(davit, "select id from t order by 1") == [(1,), (2,), (3,)]


def test_statements_go_to_the_target(davit):
    davit.script("create table t (id, name);" + numbered(3))
    davit.script("create table t (id, name); insert into t values (9, 'old')", "to.db")
    job = (*COPY, "--job.before", "delete from t where id > 1", "--job.after",
           "update t set name = null")
    davit(*job)
    assert "job.ifLoaded" in davit(*job, code=3).err
    assert copied(davit) == [(1, None), (2, None), (3, None)]
    assert davit.rows("select count(name) from t") == [(3,)]


INCREMENTAL = ("--job.incremental", "column", "--job.cursor", "id")


def test_an_incremental_copy_takes_each_row_once(davit):
    davit.script("create table t (id, name);" + numbered(5))
    job = ("copy", "-t", "*", *TO, *INCREMENTAL)
    assert davit.summary(*job, "-dryRun", "true")["written"] == 5
    assert [davit.summary(*job)["written"] for _ in range(2)] == [5, 0]
    davit.script("insert into t values (5, 'late'), (6, 'twin'), (6, 'twin')")
    assert [davit.summary(*job)["written"] for _ in range(2)] == [3, 0]
    davit("verify", *COPY[1:])
    assert davit.summary(*COPY[:-1], "sqlite:third.db", *INCREMENTAL)["written"] == 8


def test_a_pattern_verifies_the_tables_of_one_end_too(davit):
    davit.script("create table a (x); create table b (x); insert into b values (1)")
    davit.script("create table A (x); create table c (y); insert into c values (2), (3)", "to.db")
    assert davit.summary("verify", "-t", "*", *TO, code=1)["rejected"] == 3
    assert davit.logged("table-b/missing.csv").split() == [b"x", b"1"]
    assert sorted(davit.logged("table-c/extra.csv").split()) == [b"2", b"3", b"y"]


def test_every_table_is_checked_before_the_first_row(davit):
    davit.script("create table a (x); create table b (x, y); insert into a values (1)")
    davit.script("create table a (x); create table b (x)", "to.db")
    assert 'table b: no column fits the field "y"' in davit("copy", "-t", "*", *TO, code=3).err
    assert copied(davit, "select * from a") == []


def test_as_steps(davit):
    davit.script("create table t (id, name);" + numbered(10))
    davit.write("job.conf", """davit { store.url = "sqlite:davit.db", schema.table = t
        target.store.url = "sqlite:to.db"
        job.steps = [{ name = move, command = copy }, { name = prove, command = verify }] }""")
    assert "all 10 rows are equal" in davit("run", "job.conf").err


def kill_after_progress(davit, *args, pause=0.0):
    before = copied(davit, "select count(*) from t")
    with davit.start(*args, *SLOWLY) as process:
        deadline = time.monotonic() + 60
        while copied(davit, "select count(*) from t") == before:
            assert time.monotonic() < deadline and process.poll() is None
            time.sleep(0.01)
        time.sleep(pause)
        process.send_signal(signal.SIGKILL)
        process.wait()


def test_killed_again_and_again_it_copies_each_row_once(davit):
    schema = "create table a (id, name); create table t (id, name);"
    davit.script(schema + "insert into a values (1, 'first');" + numbered(100_000))
    davit.script(schema, "to.db")
    rng = random.Random(9)
    for threads in (1, 4, 2):
        kill_after_progress(davit, "copy", "-t", "*", *TO, "--executor.threads", threads,
                            pause=rng.random() / 10)
    assert davit.summary("copy", "-t", "*", *TO)["written"] == 100_001
    assert copied(davit) == davit.rows("select * from t")
    assert copied(davit, "select * from a") == [(1, "first")]


def test_it_does_not_resume_into_a_source_that_has_changed(davit):
    davit.script("create table t (id, name);" + numbered(100_000))
    davit.script("create table t (id, name)", "to.db")
    kill_after_progress(davit, *COPY)
    davit.script("delete from t where id = 1")
    assert "has changed" in davit(*COPY, code=3).err
    davit(*COPY, "--schema.truncate", "true")
    assert copied(davit) == davit.rows("select * from t")


def test_a_killed_increment_is_finished_and_then_caught_up_with(davit):
    davit.script("create table t (id, name); insert into t values (0, 'first')")
    davit(*COPY, *INCREMENTAL)
    davit.script(numbered(100_000))
    kill_after_progress(davit, *COPY, *INCREMENTAL)
    davit.script("insert into t values (100001, 'later')")
    assert "Resuming" in davit(*COPY, *INCREMENTAL).err
    assert copied(davit) == davit.rows("select * from t")
