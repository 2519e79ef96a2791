"""A table changes under a run, or between two, and no row is lost or altered for it."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from harness import eventually
from postgres_proxy import Proxy
from scalardb_tables import sqlite_table
from test_cut_connections import db, on, through  # noqa: F401

UNLOAD = "unload", "-t", "t", "-url", "out", "-maxRecords", 100


def stop_after_more_files(davit):
    before = len(list(davit.dir.glob("out/*.csv")))
    with davit.start(*UNLOAD, "--executor.maxPerSecond", 20000) as process:
        eventually(lambda: len(list(davit.dir.glob("out/*.csv"))) > before)
        process.terminate()
        process.communicate()
    assert process.returncode == 4


def restore_from_dump(davit):
    with closing(sqlite3.connect(davit.dir / "davit.db")) as old:
        dump = "\n".join(old.iterdump())
    (davit.dir / "davit.db").unlink()
    davit.script(dump)


@pytest.mark.parametrize("rowid, value, renumbers", [
    ("2 * k", "k", True), ("2 * k", "k > 39990", True), ("k - (k < 40000)", "k", True),
    ("k + (k > 4)", "iif(k > 39990, -1, k)", True), ("k", "k", False)],
    ids=["gaps", "equal-rows", "from-zero", "last-refilled", "dense"])
def test_an_unload_resumes_in_a_restored_database_only_if_rowids_are_kept(davit, rowid, value,
                                                                          renumbers):
    davit.script(f"""CREATE TABLE t (id INT); INSERT INTO t (rowid, id)
        WITH n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n LIMIT 40000)
        SELECT {rowid}, {value} FROM n""")
    stop_after_more_files(davit)
    restore_from_dump(davit)
    davit.script("INSERT INTO t VALUES (-1)")
    said = davit(*UNLOAD).err
    assert sorted((int(line),) for file in davit.dir.glob("out/*.csv")
                  for line in file.read_text().split()[1:]) == sorted(davit.rows("SELECT * FROM t"))
    assert ("Starting again" if renumbers else "Resuming") in said


@pytest.mark.parametrize("others", ["g AS (own(a))", ", ".join(f"c{n}" for n in range(1999))],
                         ids=["computed", "widest"])
def test_an_unload_needs_no_column_but_its_own(davit, others):
    with closing(sqlite3.connect(davit.dir / "davit.db")) as application:
        application.create_function("own", 1, abs, deterministic=True)
        application.executescript(f"CREATE TABLE t (a INT, {others}); INSERT INTO t (a) VALUES (7)")
    davit(*UNLOAD, "-m", "a=a")
    assert [file.read_text() for file in davit.dir.glob("out/*.csv")] == ["a\n7\n"]


def once(change):
    """Faults for a proxy. Other connections wait for the change too."""
    done = threading.Event()
    return {n: done.wait for n in range(1, 9)} | {0: lambda: (change(), done.set())}


@on("mysql")
@pytest.mark.parametrize("engine, moment", [("InnoDB", b"BEGIN"), ("MyISAM", b"max_error_count")])
def test_mysql_rounds_nothing_for_a_new_type(davit, db, engine, moment):  # noqa: F811
    db.sql(f"CREATE TABLE t (id int, v double) ENGINE = {engine}")
    davit.write("in.csv", "id,v\n1,7.5\n2,3\n")
    with Proxy(db.port, once(lambda: db.sql("ALTER TABLE t MODIFY v int")), moment) as proxy:
        load = "load", "-url", "in.csv", *through(proxy, db)
        said = davit(*load, code=(0, 3)).err
        assert db.sql("SELECT * FROM t") == [] and "has been given another" in said
        davit(*load, code=1)
    assert db.sql("SELECT * FROM t") == [(2, 3)]


@on("mysql")
def test_myisam_tells_of_a_new_type_within_its_last_write(davit, db):  # noqa: F811
    db.sql("CREATE TABLE t (id int, v double) ENGINE = MyISAM")
    davit.write("in.csv", "id,v\n1,7.5\n2,3\n")
    with Proxy(db.port, once(lambda: db.sql("ALTER TABLE t MODIFY v int")), b"7.5") as proxy:
        load = "load", "-url", "in.csv", *through(proxy, db)
        assert "may hold altered values" in davit(*load, code=3).err
        assert "which wrote 2 rows" in davit(*load, code=3).err
    assert db.sql("SELECT id FROM t") == [(1,), (2,)]


@on("mysql")
@pytest.mark.parametrize("source", [("-t", "t"), ("-query", "SELECT * FROM t")], ids=repr)
def test_mysql_reads_no_value_as_its_old_type(davit, db, source):  # noqa: F811
    db.script("CREATE TABLE t (id int PRIMARY KEY, v decimal(9))", "INSERT INTO t VALUES (1, 7)")
    changes = "ALTER TABLE t MODIFY v text", "UPDATE t SET v = '007'"
    with Proxy(db.port, once(lambda: db.script(*changes)), b"CONSISTENT SNAPSHOT") as proxy:
        unload = "unload", *through(proxy, db)[:2], *source, "-c", "json"
        first = davit(*unload, code=(0, 3))
        assert first.stdout == b"" and "has been given another" in first.err
        assert json.loads(davit(*unload).stdout) == {"id": 1, "v": "007"}


@on("postgres")
def test_scalardb_keeps_no_value_that_it_looked_up_as_its_old_type(davit, db):  # noqa: F811
    sqlite_table(davit.dir, "ns.t", "id INT, n INT, label TEXT", "id")
    with closing(sqlite3.connect(davit.dir / "scalardb.db")) as model:
        for name in "scalardb", "coordinator", "ns":
            db.sql(f"DROP SCHEMA IF EXISTS {name} CASCADE; CREATE SCHEMA {name}")
        for statement in model.iterdump():
            db.sql(statement.replace("$", '"."').replace(",0,", ",false,"))
    davit.write("in.csv", "id,label\n1,new\n")
    with Proxy(db.port, {}, b"LATERAL") as proxy:
        login, _, database = db.args[1].split("//")[1].replace("@", "/").split("/")
        davit.write("pg.properties", "scalar.db.storage=jdbc\n"
                    f"scalar.db.username={login}\nscalar.db.contact_points="
                    f"jdbc:postgresql://127.0.0.1:{proxy.port}/{database}\n")
        load = "load", "-db", "scalardb:pg.properties", "-k", "ns", "-t", "t"
        davit(*load, stdin="id,n,label\n1,7,old\n")
        proxy.seen, proxy.faults = 0, once(lambda: db.sql("ALTER TABLE ns.t ALTER n TYPE real"))
        said = davit(*load, "-url", "in.csv", "--schema.allowMissingFields", "true",
                     "--schema.mode", "update",
                     code=(0, 3)).err
    assert db.sql("SELECT n, before_n, label FROM ns.t") == [(7, None, "old")]
    assert "has been given another" in said
