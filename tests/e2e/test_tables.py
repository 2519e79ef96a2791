"""One record into several tables: schema.tables and schema.controlFile."""

import gzip
import importlib
import json
import random
import subprocess
import time

import jsonschema
import pytest

from harness import ROOT
from stores.postgres import database
from test_stores import STORES

db = pytest.fixture(database, name="db")
SCHEMA = ("create table parent (id int primary key, name text);"
          "create table child (id int references parent, amount int check (amount >= 0));")
TABLES = ("--schema.tables", "[{table: parent}, {table: child}]")
LOAD = ("load", "-url", "in.csv", *TABLES)
SMALL = ("--executor.maxMemory", "16MiB")
CONTROL_SCHEMA = json.loads((ROOT / "schemas" / "control-file.schema.json").read_text())


def records(count):
    return [(i, f"name {i}", i % 97) for i in range(count)]


def text_of(rows):
    return "id,name,amount\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)


def assert_loaded(query, rows):
    assert sorted(query("select * from parent")) == [row[:2] for row in rows]
    assert sorted(query("select * from child")) == [(a, c) for a, _, c in rows if c >= 0]


@pytest.fixture(name="shop")
def shop_fixture(davit):
    davit.script(SCHEMA)
    davit.write("in.csv", text_of(records(50)))
    return davit


@pytest.mark.parametrize("source", ["in.csv", "in.csv.gz", "in.jsonl", "-"])
def test_parents_precede_children_and_no_table_waits_for_a_lock(shop, source):
    rows = records(60_000)
    shop.write("in.csv", text_of(rows))
    shop.write("in.csv.gz", gzip.compress(text_of(rows).encode(), 1))
    shop.write("in.jsonl", "".join(f'{{"id":{a},"name":"{b}","amount":{c}}}\n' for a, b, c in rows))
    summary = shop.summary("load", "-url", source, *TABLES, *SMALL,
                           "--store.sqlite.busyTimeout", "0s",
                           stdin=text_of(rows) if source == "-" else "")
    assert summary["written"] == 2 * len(rows)
    assert_loaded(shop.rows, rows)


def test_tables_are_created_from_a_pipe_with_their_own_settings(davit):
    davit.write("job.conf", """davit { store.url = "sqlite:davit.db", schema.tables = [
        { table = people, mapping = "who=name", key = [name], mode = ignore }
        { table = visits, mapping = "who=name, day=day" }
        { table = everything } ] }""")
    summary = davit.summary("load", "-f", "job.conf", stdin="who,day,x\nann,1,a\nann,2,b\n")
    assert (summary["written"], summary["skipped"]) == (5, 1)
    assert davit.rows("select * from people") == [("ann",)]
    assert davit.rows("select * from visits") == [("ann", 1), ("ann", 2)]
    assert davit.rows("select * from everything") == [("ann", 1, "a"), ("ann", 2, "b")]


@pytest.mark.parametrize("text, cause", [
    ("id,name,amount,stray\n1,a,2,3\n", 'no column fits the field "stray"'),
    ("id,name,amount\n" + "".join(f"{i},a,x\n" for i in range(200)), "table child"),
])
@pytest.mark.parametrize("more", [(), ("--schema.truncate", "true")])
def test_every_table_is_checked_before_any_write(shop, text, cause, more):
    shop.script("insert into parent values (-1, 'old')")
    shop.write("in.csv", text)
    assert cause in shop(*LOAD, *more, code=3).err
    assert shop.rows("select * from parent") == [(-1, "old")]


def test_only_a_field_that_no_table_takes_is_added(shop):
    shop.write("in.csv", "id,name,amount,stray\n1,a,2,s\n")
    shop(*LOAD, "--schema.onNewField", "add")
    assert shop.rows("select * from parent") == [(1, "a", "s")]
    assert shop.rows("select * from child") == [(1, 2)]


def test_fields_of_other_tables_are_not_extra(shop):
    shop.write("in.csv", "1,a,2\n")
    shop("load", "-url", "in.csv", "-header", "false", "--schema.allowExtraFields", "false",
         "--schema.tables", '[{table: parent, mapping: "0=id, 1=name"},'
         ' {table: child, mapping: "0=id, 2=amount"}]')
    assert_loaded(shop.rows, [(1, "a", 2)])


def test_rejects_name_their_table_and_load_again(shop):
    shop.write("in.csv", text_of([(1, "a", 1), (2, "b", -5)]))
    assert "Table child" in shop(*LOAD, "--log.rejects.file", "bad.csv", code=1).err
    assert shop.logged("table-child/load.bad") == b"id,name,amount\n2,b,-5\n"
    assert shop.logged("table-parent/*.bad") == b""
    shop.write("mended.csv", (shop.dir / "child.bad.csv").read_text().replace("-5", "5"))
    shop("load", "-url", "mended.csv", "-t", "child", "-m", "id, amount")
    assert_loaded(shop.rows, [(1, "a", 1), (2, "b", 5)])


def test_the_error_limit_stops_all_and_the_load_goes_on(shop):
    rows = [(a, b, -1 if a in (10, 20, 30) else c) for a, b, c in records(40_000)]
    shop.write("in.csv", text_of(rows))
    assert "table child" in shop(*LOAD, *SMALL, "-maxErrors", 1, code=2).err
    assert len(shop.rows("select * from parent")) < len(rows)
    assert shop.summary(*LOAD, code=1)["rejected"] == 3
    assert_loaded(shop.rows, rows)


def test_a_dry_run_counts_for_each_table(shop):
    shop.write("in.csv", text_of(records(9) + [(9, "a", "x")]))
    summary = shop.summary(*LOAD, "-dryRun", "true", code=1)
    assert (summary["written"], summary["rejected"]) == (19, 1)
    assert_loaded(shop.rows, [])


def test_loading_again(shop):
    shop(*LOAD)
    assert "already loaded" in shop(*LOAD, code=3).err
    assert shop.summary(*LOAD, "--job.ifLoaded", "skip")["written"] == 0
    shop.script("delete from child")
    assert shop.summary(*LOAD, "--job.ifLoaded", "skip")["written"] == 50
    assert shop.summary(*LOAD, "--schema.truncate", "true")["written"] == 100
    assert_loaded(shop.rows, records(50))


def test_a_table_is_not_emptied_under_the_rows_of_one_that_resumes(shop):
    rows = [(a, b, -1 if a == 30_000 else c) for a, b, c in records(40_000)]
    shop.write("in.csv", text_of(rows))
    load = ("load", "-url", "in.csv", "--schema.tables",
            "[{table: parent, truncate: true}, {table: child}]", *SMALL)
    shop(*load, "-maxErrors", 0, code=2)
    shop.script("delete from _davit_progress where rowid = 1")
    before = shop.rows("select * from parent"), shop.rows("select * from child")
    assert "emptying it may remove rows of child" in shop(*load, code=3).err
    assert (shop.rows("select * from parent"), shop.rows("select * from child")) == before


def test_the_saved_job_repeats_the_load(shop):
    shop(*LOAD)
    shop.script("delete from child; delete from parent")
    shop("run", next(shop.dir.glob("logs/*/job.conf")))
    assert_loaded(shop.rows, records(50))


def test_statements_before_the_load(shop):
    for _ in range(2):
        shop(*LOAD, "--job.before", "delete from child; delete from parent",
             "--job.ifLoaded", "load")
        assert_loaded(shop.rows, records(50))


def kill_until_done(davit, chance, command, stdin, code):
    """Each run may live longer than the last, so one ends by itself."""
    lifetime = 0.02
    while not davit.has_finished():
        with open(davit.dir / "in.csv", "rb") as text, \
                subprocess.Popen(["cat"], stdin=text if stdin else subprocess.DEVNULL,
                                 stdout=subprocess.PIPE) as feeder, \
                davit.start(*command, stdin=feeder.stdout) as process:
            try:
                error = process.communicate(timeout=lifetime)[1]
                assert process.returncode == code, error
                return
            except subprocess.TimeoutExpired:
                lifetime *= chance.uniform(1, 1.6)


@pytest.mark.parametrize("seed", range(4))
def test_kills_at_random_moments(shop, seed):
    chance = random.Random(seed)
    rows = records(100_000)
    for i in chance.sample(range(len(rows)), 20):
        rows[i] = (*rows[i][:2], -1)
    shop.write("in.csv", text_of(rows))
    piped = seed % 2
    command = ("load", "-url", "-" if piped else "in.csv", *TABLES, *SMALL)
    kill_until_done(shop, chance, (*command, "--log.rejects.file", "bad.csv"), piped, 1)
    assert_loaded(shop.rows, rows)
    assert (shop.dir / "child.bad.csv").read_text() == text_of(r for r in rows if r[2] < 0)
    assert shop.logged("table-child/*.bad").count(b",-1") == 20


@pytest.mark.xdist_group("postgres")
def test_postgresql_with_kills(davit, db):
    db.sql(SCHEMA)
    rows = records(20_000)
    davit.write("in.csv", text_of(rows))
    command = (*LOAD, *db.args)
    with davit.start(*command, "--executor.maxPerSecond", 10_000) as process:
        while not db.sql("select 1 from child limit 1") and process.poll() is None:
            time.sleep(0.01)
    assert davit.summary(*command)["written"] == 2 * len(rows)
    assert_loaded(db.sql, rows)


@pytest.mark.parametrize("tables, more, cause", [
    ("[]", (), "expected a list of objects"),
    ("[parent]", (), "expected a list of objects"),
    ("[{mode: insert}]", (), "names one table"),
    ("[{table: parent, mood: insert}]", (), "mood"),
    ("[{table: parent, mode: often}]", (), "upsert"),
    ("[{table: parent}, {table: parent}]", (), "listed twice"),
    ("[{table: parent, replace: true}]", (), "schema.truncate"),
    ("[{table: parent}]", ("-t", "child"), "give one"),
    ("[{table: parent}]", ("--job.incremental", "files"), "job.steps"),
    ("[{table: new}, {table: child, mapping: nowhere}]", (), "nowhere"),
])
def test_bad_lists(shop, tables, more, cause):
    assert cause in shop("load", "-url", "in.csv", "--schema.tables", tables, *more, code=3).err
    assert len(shop.rows("select * from sqlite_schema where type = 'table'")) == 2


def entry(table, spelling="table", **columns):
    return {"namespace": "ns", spelling: table, "mappings": [
        {"source_field": field, "target_column": column} for column, field in columns.items()]}


def load_controlled(davit, text, *more, code=0):
    davit.script('create table "ns$a" (id int primary key, name text);'
                 'create table "ns$b" (id int primary key, total int);')
    davit.write("in.jsonl", '{"the \\"id\\"": 1, "name": "x", "sum": 5}\n')
    davit.write("control.json", text)
    return davit("load", "-url", "in.jsonl", "--schema.controlFile", "control.json", *more,
                 code=code)


@pytest.mark.parametrize("spelling, start", [("table", ""), ("table_name", "\ufeff")])
def test_control_file(davit, spelling, start):
    control = {"tables": [entry("a", spelling, id='the "id"'),
                          entry("b", spelling, id='the "id"', total="sum")]}
    jsonschema.validate(control, CONTROL_SCHEMA)
    load_controlled(davit, start + json.dumps(control), "--schema.controlFileValidation", "keys")
    assert davit.rows('select * from "ns$a"') == [(1, "x")]
    assert davit.rows('select * from "ns$b"') == [(1, 5)]


@pytest.mark.parametrize("tables, level, cause", [
    ([], "MAPPED", "at least one table"),
    ([entry("a"), entry("a")], "MAPPED", "listed twice"),
    ([entry("c")], "MAPPED", "ns$c"),
    ([entry("a", nope="name")], "MAPPED", '"nope", which the table lacks'),
    ([entry("a", name="name")], "KEYS", 'does not map the column "id"'),
    ([entry("a", id="sum")], "FULL", 'does not map the column "name"'),
    ([entry("a") | {"table_name": "a"}], "MAPPED", "both given"),
    ([entry("a") | {"extra": 1}], "MAPPED", '"extra" is unknown'),
    ([entry("a") | {"mappings": entry("a", id="sum")["mappings"] * 2}], "MAPPED", "mapped twice"),
    ([entry("a", id=5)], "MAPPED", "source_field"),
    (None, "MAPPED", "line 2: this is not valid JSON"),
])
def test_bad_control_files(davit, tables, level, cause):
    text = '{"tables":\n[,]}' if tables is None else json.dumps({"tables": tables})
    assert cause in load_controlled(davit, text, "--schema.controlFileValidation", level,
                                    code=3).err


@pytest.fixture(params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in STORES])
def store(request, tmp_path_factory):
    yield from importlib.import_module(f"stores.{request.param}").database(request,
                                                                           tmp_path_factory)


def test_every_store_empties_and_fills_several_tables(davit, store):
    store.create("parent", {"id": "int", "name": "text"}, ["id"])
    store.create("child", {"id": "int", "amount": "int"}, ["id"],
                 references={"id": "parent"} if store.has_foreign_keys else None)
    store.insert("parent", ["id", "name"], [(-1, "old")])
    store.insert("child", ["id", "amount"], [(-1, 0)])
    rows = records(500)
    davit.write("in.csv", text_of(rows))
    tables = [{"table": "parent", "mapping": "id=id, name=name"},
              {"table": "child", "mapping": "id=id, amount=amount"}]
    assert davit.summary("load", "-url", "in.csv", *store.args, "--schema.truncate", "true",
                         "--schema.tables", json.dumps(tables))["written"] == 1000
    assert sorted(store.select("parent", ["id", "name"])) == [row[:2] for row in rows]
    assert sorted(store.select("child", ["id", "amount"])) == [row[::2] for row in rows]


@pytest.mark.parametrize("tables, problem", [
    ("{ table = a }, { table = b, mode = upsert }", None),
    ("{ table = a, mdoe = upsert }", "mdoe"), ("{ table = a, mode = upsret }", "upsret"),
    ("{ mode = upsert }", "names one table"), ("{ table = a }, { table = a }", "twice")])
def test_config_check_reads_the_entries(davit, tables, problem):
    davit.write("job.conf", f'davit {{ store.url = "sqlite:x.db", schema.tables = [{tables}] }}')
    result = davit("config", "check", "-f", "job.conf", code=3 if problem else 0)
    assert (problem or "") in result.stdout.decode() + result.err
