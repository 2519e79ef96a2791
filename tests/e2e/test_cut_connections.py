"""Wherever a connection is cut, no row is lost or doubled, and no run succeeds wrongly. A sample
of a job's requests is tried; `make check-failures` tries all."""

import importlib
import os
import shutil
import threading
from contextlib import suppress

import psycopg2
import pymysql
import pytest

from harness import eventually
from postgres_proxy import REPLY_LOST, REQUEST_LOST, Proxy, hang_up

SAMPLE = (int(os.environ.get("FAILURES", 12)) + 2) // 3
PAIR = {"id": "int", "v": "text"}
GAPS = ("--executor.onUnreadableRange", "continue", "-maxErrors", -1)
MANY = 12_000
HALF_THE_BYTES = MANY * 60


def on(*names):
    return pytest.mark.parametrize(
        "db", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in names],
        indirect=True)


@pytest.fixture
def db(request, tmp_path_factory):
    yield from importlib.import_module(f"stores.{request.param}").database(request,
                                                                           tmp_path_factory)


def port_of(db):
    return db.server.port if hasattr(db, "server") else db.port


def through(proxy, db):
    url = db.args[1].replace(f":{port_of(db)}/", f":{proxy.port}/")
    return "-db", url + "?ssl-mode=DISABLED" * url.startswith("mysql"), "-t", "t"


def text_of(rows):
    return "id,v\n" + "".join(f"{number},{text}\n" for number, text in rows)


@on("mysql", "postgres", "mongodb")
@pytest.mark.parametrize("replaces", [False, True], ids=["append", "replace"])
def test_a_load_is_cut_at_any_request(davit, db, replaces):
    """The table has no key, so a row that is written twice shows."""
    if replaces and not db.has_transactions:
        pytest.skip("this store has no such thing")
    old, new = [(-1, "old")], [(n, f"row {n}") for n in range(20)]
    db.create("t", PAIR)
    davit.write("in.csv", text_of([*new, ("bad", "row")]))
    with Proxy(port_of(db), {}, b"") as proxy:
        load = ("load", "-url", "in.csv", *through(proxy, db), "--store.maxConnections", 1,
                *(("--schema.replace", "true") if replaces else ()),
                *(() if db.has_transactions else ("--schema.types", "id = int, v = text")))

        def trial(faults):
            db.sql("DELETE FROM t") if db.has_transactions else db.app.t.delete_many({})
            db.insert("t", PAIR, old)
            shutil.rmtree(davit.dir / "logs", ignore_errors=True)
            proxy.seen, proxy.faults = 0, dict(faults)
            if davit(*load, code=(1, 3)).returncode == 3:
                assert not replaces or sorted(db.select("t", PAIR)) in (old, new), faults
                again = davit(*load, code=(1, 3))
                assert again.returncode == 1 or "already" in again.err, (faults, again.err)
            assert sorted(db.select("t", PAIR)) == (new if replaces else old + new), faults
            assert replaces or davit.logged("*.bad").count(b"bad,row") == 1, faults

        trial({})
        count = proxy.seen
        # The rows and their commit come last.
        for n in range(max(count - 2 * SAMPLE, 0), count, 2) if SAMPLE else range(count):
            for fate in (REPLY_LOST,) if SAMPLE else (REPLY_LOST, REQUEST_LOST):
                trial({n: fate})
        if replaces:
            proxy.statement = b"\x03COMMIT" if db.args[1].startswith("mysql") else b"COMMIT\0"
            trial({0: REPLY_LOST})
            assert not proxy.faults


class Cutting(Proxy):
    """Cuts the connection that brings the last of the bytes that are `left`."""
    left = then = 0

    def __init__(self, db):
        super().__init__(port_of(db), {})

    def pass_replies(self, client, server):
        with suppress(OSError):
            while data := server.recv(1 << 16):
                with self.lock:
                    self.left -= len(data)
                    if self.left <= 0 < self.left + len(data):
                        self.left = self.then
                        break
                client.sendall(data)
        hang_up(client)
        hang_up(server)

    def cut_next(self, again=False):
        self.left, self.then = HALF_THE_BYTES, HALF_THE_BYTES * again


def fill(db, kind="int", key="n"):
    """Returns the values of v, which all differ."""
    db.sql(f"CREATE TABLE t (id {kind} PRIMARY KEY, v text)")
    digits = " UNION ALL ".join(f"SELECT {n} AS d" for n in range(120))
    db.sql(f"INSERT INTO t SELECT {key}, concat(repeat('v', 100), n) FROM (SELECT a.d * 100 + b.d "
           f"AS n FROM ({digits}) a, ({digits}) b WHERE b.d < 100) numbers")
    return sorted(f"{'v' * 100}{n}" for n in range(MANY))


def exported(davit):
    return sorted(line.rsplit(",", 1)[1] for path in davit.dir.glob("out/*.csv")
                  for line in path.read_text().splitlines()[1:])


def unload(proxy, db, url="out"):
    return "unload", *through(proxy, db), "-url", url, "--store.maxConnections", 1


def cut_and_resume(davit, db, values):
    with Cutting(db) as proxy:
        proxy.cut_next()
        command = *unload(proxy, db), "-maxRecords", 1000
        assert 0 < davit.summary(*command, code=3)["written"] < MANY
        assert not (davit.dir / "out/_manifest").exists()
        assert davit.summary(*command)["written"] == MANY
    assert exported(davit) == values


@on("mysql", "postgres")
def test_an_unload_that_is_cut_among_its_rows_goes_on(davit, db):
    cut_and_resume(davit, db, fill(db))


@on("mysql")
@pytest.mark.parametrize("kind, key", [
    ("datetime(6)", "TIMESTAMP '2024-01-01 00:00:00' + INTERVAL n * 1001 MICROSECOND"),
    ("varchar(30)", "concat('same start ', elt(n % 3 + 1, 'a', 'B', 'é'), n)")])
def test_it_goes_on_from_other_kinds_of_key(davit, db, kind, key):
    cut_and_resume(davit, db, fill(db, kind, key))


@on("mysql", "postgres")
def test_a_gap_is_reported_and_replaces_nothing(davit, db):
    values = fill(db)
    with Cutting(db) as proxy:
        proxy.cut_next()
        summary = davit.summary(*unload(proxy, db), *GAPS, code=1)
        found = exported(davit)
        assert summary["rejected"] > 0 and davit.logged("unload-errors.log")
        assert summary["written"] == len(found) == len(set(found)) and set(found) < set(values)
        assert not (davit.dir / "out/_manifest").exists()
        for url in "out", "out/one.csv":
            shutil.rmtree(davit.dir / "out")
            davit(*unload(proxy, db, url))
            proxy.cut_next()
            assert "not replaced" in davit(*unload(proxy, db, url), *GAPS,
                                           "--connector.ifExists", "replace", code=3).err
            assert exported(davit) == values


@on("mysql", "postgres")
def test_a_copy_or_comparison_whose_source_is_cut_fails(davit, db):
    values = fill(db)
    with Cutting(db) as proxy:
        ends = *through(proxy, db), "--target.store.url", "sqlite:davit.db"
        for command in "copy", "verify":
            proxy.cut_next(again=True)  # The first rows may be read twice, to choose types.
            davit(command, *ends, code=3)
            proxy.left = 0
            davit(command, *ends)
    assert davit.rows("select v from t order by v") == list(zip(values))


@on("mysql", "postgres")
def test_of_two_runs_with_one_progress_only_one_goes_on(davit, db):
    rows = [(n, "v") for n in range(20_000)]
    db.create("t", PAIR)
    davit.write("in.csv", text_of(rows))
    load = ("load", "-url", "in.csv", *db.options("t"), "--store.maxConnections", 1,
            "--job.state", "store")
    with davit.start(*load, "--executor.maxPerSecond", 1000) as slow:
        eventually(lambda: db.select("t", PAIR))
        if davit(*load, "-logDir", "elsewhere", code=(0, 3)).returncode == 0:
            assert slow.wait() == 3
        else:
            slow.terminate()
            assert slow.wait() == 4
            davit(*load)
    assert sorted(db.select("t", PAIR)) == rows


@on("mysql")
@pytest.mark.parametrize("fate", [REQUEST_LOST, REPLY_LOST])
def test_without_transactions_cut_rows_are_in_doubt_and_not_sent_again(davit, db, fate):
    db.sql("CREATE TABLE t (id int, v text) ENGINE = MyISAM")
    rows = [(n, "v" * 200) for n in range(700_000, 706_000)]
    davit.write("in.csv", text_of(rows))
    with Proxy(db.port, {0: fate}, b"700010") as proxy:
        summary = davit.summary("load", "-url", "in.csv", *through(proxy, db),
                                "--store.maxConnections", 1, code=8)
    doubted = {int(line.split(b",")[0]) for line in davit.logged("in-doubt.bad").split()[1:]}
    found = [number for number, in db.sql("SELECT id FROM t")]
    assert len(found) == len(set(found)) and 700_010 in doubted
    assert doubted | set(found) == {number for number, _ in rows}
    assert (summary["in_doubt"], summary["written"]) == (len(doubted), len(rows) - len(doubted))


@on("mysql")
def test_without_transactions_a_failed_load_goes_on_with_the_unsent_rows(davit, db):
    db.script("CREATE TABLE t (id int, v text) ENGINE = MyISAM",
              "CREATE TRIGGER audit BEFORE INSERT ON t FOR EACH ROW "
              "IF NEW.id = 150 THEN INSERT INTO audit VALUES (1); END IF")
    rows = [(n, "v") for n in range(300)]
    davit.write("in.csv", text_of(rows))
    load = "load", "-url", "in.csv", *db.options("t"), "--store.maxConnections", 1
    assert davit.summary(*load, code=3)["written"] == len(db.select("t", PAIR)) == 150
    db.sql("CREATE TABLE audit (n int) ENGINE = MyISAM")
    assert davit.summary(*load)["written"] == len(rows)
    assert sorted(db.select("t", PAIR)) == rows


@on("postgres")
@pytest.mark.parametrize("moment, mode", [(b"setval", "insert"), (b"unnest($", "update"),
                                          (b"INTO _davit_progress", "insert")], ids=repr)
def test_a_load_is_cut_at_its_bookkeeping(davit, db, moment, mode):
    db.sql("CREATE TABLE t (id serial, v text)")
    rows = [(n, "new") for n in range(1, 6)]
    if mode == "update":
        db.insert("t", PAIR, [(n, "old") for n, _ in rows])
    davit.write("in.csv", text_of(rows))
    with Proxy(db.port, {0: REPLY_LOST}, moment) as proxy:
        summary = davit.summary("load", "-url", "in.csv", *through(proxy, db), "--job.state",
                                "store", "--schema.mode", mode,
                                *(("--schema.key", "id") if mode == "update" else ()))
    assert not proxy.faults and summary["written"] == len(rows)
    assert sorted(db.select("t", PAIR)) == rows
    assert db.sql("SELECT nextval('t_id_seq')") == [(6,)]


@on("mysql", "postgres")
@pytest.mark.parametrize("retypes", [True, False], ids=["retyped", "rewritten"])
def test_a_table_that_is_altered_as_an_unload_begins_is_not_misread(davit, db, retypes):
    """Once the unload has its lock, the change fails."""
    is_mysql, turn = db.args[1].startswith("mysql"), threading.Semaphore(0)
    patience = "lock_wait_timeout" if is_mysql else "lock_timeout"
    alteration = ("ADD w float8 DEFAULT (" + ("rand())" if is_mysql else "random())")
                  if not retypes else "MODIFY v float4" if is_mysql else "ALTER v TYPE float4")

    def change():
        if not turn.acquire(blocking=False):
            return  # The unload has ended.
        db.sql(f"SET {patience} = {0 if is_mysql else 10}")
        db.sql("BEGIN")
        with suppress(pymysql.OperationalError, psycopg2.OperationalError):
            db.sql(f"ALTER TABLE t {alteration}")
            db.sql(f"UPDATE t SET v = {7.5 if retypes else 7}")
        threading.Timer(0 if is_mysql else 0.05, lambda: (db.sql("COMMIT"), turn.release())).start()

    def trial(faults):
        db.sql(f"SET {patience} = DEFAULT")  # The server may not yet have seen the last run end.
        db.sql("DROP TABLE IF EXISTS t")
        db.sql("CREATE TABLE t (id int PRIMARY KEY, v int)")
        db.sql("INSERT INTO t VALUES (1, 7)")
        proxy.seen, proxy.faults = 0, dict(faults)
        turn.release()
        result = davit("unload", *through(proxy, db), "-header", "false", "-m", "id, v",
                       code=(0, 3) if retypes else 0)
        turn.acquire()
        assert result.returncode == 3 or result.stdout in (b"1,7\n", b"1,7.5\n", b"1,7.0\n"), faults

    with Proxy(port_of(db), {}, b"") as proxy:
        trial({})
        for n in range(max(proxy.seen - 2 * SAMPLE, 0) if SAMPLE else 0, proxy.seen):
            trial({n: change})


@on("postgres")
@pytest.mark.parametrize("kind", ["float4", "bigint"])
def test_a_column_that_is_given_another_type_in_a_load_takes_no_old_bytes(davit, db, kind):
    db.sql("CREATE TABLE t (id int, v text)")
    rows = [(n, "v") for n in range(1, 9)]
    davit.write("in.csv", text_of(rows))
    with Proxy(db.port, {0: lambda: db.sql(f"ALTER TABLE t ALTER id TYPE {kind}")},
               b"SET CONSTRAINTS") as proxy:
        load = "load", "-url", "in.csv", *through(proxy, db), "--store.maxConnections", 1
        assert "has been given another" in davit(*load, code=3).err
        davit(*load)
    assert sorted(db.select("t", PAIR)) == rows and not davit.logged("*.bad")
