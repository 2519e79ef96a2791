"""The ScalarDB store beside real ScalarDB, on each database that they share."""

import base64
import csv
import json
import os
import struct
import time
import uuid
from contextlib import closing
from datetime import date, datetime
from datetime import time as time_of_day
from itertools import count
from random import Random

import psycopg2
import pytest

import cassandra_proxy
from cassandra_server import shared_node
from harness import eventually
from postgres_proxy import REPLY_LOST, REQUEST_LOST, Proxy
from postgres_server import shared_port
from scalardb_client import Client, Table
from stores import mysql

# With Cassandra's tests, since one JVM serves all four databases and that node is the dearest.
pytestmark = pytest.mark.xdist_group("cassandra")
ENGINES = ["sqlite", "postgres", "mysql", "cassandra"]
EXTREMES = {
    "BOOLEAN": ["true", "false"],
    "INT": ["-2147483648", "2147483647", "0"],
    "BIGINT": ["-9223372036854775808", "9223372036854775807", "9007199254740993"],
    "FLOAT": ["3.4028235E38", "-3.4028235E38", "1.4E-45", "0.1", "16777216.0"],
    "DOUBLE": ["1.7976931348623157E308", "4.9E-324", "0.1", "-2.2250738585072014E-308"],
    "TEXT": ["it's \"q\" \\ :p1 ?", "é日本😀\r\n\t", "null", "007"],
    "BLOB": ["AA==", "/wBcJw==", base64.b64encode(bytes(range(100, 200))).decode()],
    "DATE": ["1000-01-01", "9999-12-31", "1969-12-31", "1582-10-10"],
    "TIME": ["00:00:00", "23:59:59.999999", "12:00:00.000001"],
    "TIMESTAMP": ["1000-01-01T00:00:00", "9999-12-31T23:59:59.999", "1969-12-31T23:59:59.999",
                  "1969-12-31T23:59:59", "1970-01-01T00:00:00"],
    "TIMESTAMPTZ": ["1000-01-01T00:00:00Z", "9999-12-31T23:59:59.999Z", "1969-12-31T23:59:59.001Z",
                    "2024-03-10T02:30:00.678Z"],
}
NOT_IN_KEYS = {"TEXT": ["", "x" * 70_000], "BLOB": [""]}
SPECIAL = {"sqlite": ["Infinity", "-Infinity"], "mysql": [],
           "postgres": ["NaN", "Infinity", "-0.0"], "cassandra": ["NaN", "-Infinity", "-0.0"]}
PARSERS = {"BOOLEAN": lambda value: str(value).lower(), "INT": int, "BIGINT": int, "TEXT": str,
           "FLOAT": lambda value: struct.pack("f", float(value)), "BLOB": base64.b64decode,
           "DOUBLE": lambda value: repr(float(value)), "DATE": date.fromisoformat,
           "TIME": time_of_day.fromisoformat, "TIMESTAMP": datetime.fromisoformat,
           "TIMESTAMPTZ": datetime.fromisoformat}
numbers = count()
SAMPLE = int(os.environ.get("FAILURES", 12)) // 4


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    made = Client(tmp_path_factory.mktemp("scalardb"))
    yield made
    made.close()


def storage_keys(engine, request, tmp_path_factory):
    if engine == "cassandra":
        return {"storage": "cassandra", "metadata.cache_expiration_time_secs": 0,
                "contact_points": shared_node(request.config, tmp_path_factory)[0]}
    if engine == "sqlite":
        # Outside WAL mode, ScalarDB's scan and its own repair of a row can wait for each other.
        path = tmp_path_factory.mktemp("sqlite") / "s.db"
        url = f"sqlite:{path}?busy_timeout=60000&journal_mode=WAL"
    elif engine == "postgres":
        url = f"postgresql://127.0.0.1:{shared_port(request.config)}/postgres"
    else:
        port = mysql.shared_server(request.config, tmp_path_factory)[0]
        url = f"mysql://127.0.0.1:{port}/?sessionVariables=character_set_server=utf8mb4"
    return {"storage": "jdbc", "contact_points": f"jdbc:{url}",
            "username": "root" if engine == "mysql" else "postgres",
            **{f"jdbc.{pool}connection_pool.min_idle": 1
               for pool in ("", "table_metadata.", "admin.")}}


class Backend:
    def __init__(self, client, engine, keys, directory):
        self.client, self.engine, self.namespace = client, engine, f"s_{uuid.uuid4().hex[:12]}"
        self.properties, self.tables = directory / "scalardb.properties", {}
        self.properties.write_text("".join(f"scalar.db.{k}={v}\n" for k, v in keys.items()))

    def table(self, columns="id INT, n INT, label TEXT", partition="id", clustering="",
              transactional=True):
        """An empty one. Making another is slow on Cassandra."""
        shape = columns, partition, clustering, transactional
        if shape in self.tables:
            self.tables[shape].run("empty")
        else:
            self.tables[shape] = Table(self.client, self.properties,
                                       f"{self.namespace}.t{next(numbers)}", *shape)
        return self.tables[shape]


@pytest.fixture(scope="module", params=ENGINES)
def backend(request, client, tmp_path_factory):
    made = Backend(client, request.param, storage_keys(request.param, request, tmp_path_factory),
                   tmp_path_factory.mktemp("backend"))
    yield made
    if request.param == "cassandra":
        shared_node(request.config, tmp_path_factory)[1].execute(
            f"DROP KEYSPACE IF EXISTS {made.namespace}")


def lines(davit, rows):
    return davit.write(f"{next(numbers)}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def load(davit, table, rows, mode="insert", *more, code=0):
    summary = davit.summary("load", *table.args, "-url", lines(davit, rows), "--schema.mode", mode,
                            *more, code=code)
    return summary["written"], summary["skipped"], summary["rejected"]


def unload(davit, table, *more):
    output = davit("unload", *table.args, "-c", "json", *more).stdout
    return [json.loads(line, parse_float=str) for line in output.splitlines()]


def labels(rows):
    return {int(row["id"]): row["label"] for row in rows}


def typed(rows):
    """Each column is named for its type."""
    return {int(row["id"]): {name: None if value is None else PARSERS[name[2:].upper()](value)
                             for name, value in row.items() if name != "id"} for row in rows}


def extreme_rows(values, ids):
    return [{"id": i} | {f"c_{kind.lower()}": some[i % len(some)] for kind, some in values.items()}
            for i in ids]


def types_of(backend):
    return [kind for kind in EXTREMES if (kind, backend.engine) != ("TIMESTAMP", "cassandra")]


def declared(kinds):
    return "id INT, " + ", ".join(f"c_{kind.lower()} {kind}" for kind in kinds)


@pytest.mark.parametrize("transactional", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_each_reads_the_extremes_that_the_other_wrote(davit, backend, transactional):
    values = {kind: [*EXTREMES[kind], *NOT_IN_KEYS.get(kind, []), None,
                     *(SPECIAL[backend.engine] if kind in ("FLOAT", "DOUBLE") else [])]
              for kind in types_of(backend)}
    table = backend.table(declared(values), transactional=transactional)
    theirs, ours = extreme_rows(values, range(10)), extreme_rows(values, range(10, 20))
    table.write(*theirs)
    assert load(davit, table, ours) == (10, 0, 0)
    assert typed(table.scan()) == typed(unload(davit, table)) == typed(theirs + ours)

    moved = [row | {"id": (row["id"] + 3) % 20} for row in theirs + ours]
    assert load(davit, table, moved, "upsert") == (20, 0, 0)
    assert typed(table.scan()) == typed(moved)
    if transactional:
        table.prepare(theirs, verdict="aborted")
        table.prepare(ours, verdict="committed")
        wanted = typed(moved) | typed(ours)
        assert typed(unload(davit, table)) == wanted
        if backend.engine != "cassandra":
            assert typed(unload(davit, table, "--schema.where", "id >= 0")) == wanted
        assert load(davit, table, [{"id": i} for i in range(20)], "update") == (20, 0, 0)
        assert typed(table.scan()) == wanted


@pytest.mark.slow
def test_each_finds_the_keys_of_every_type_that_the_other_wrote(davit, backend):
    values = {kind: EXTREMES[kind] for kind in types_of(backend)}
    names = [f"c_{kind.lower()}" for kind in values]
    table = backend.table(declared(values), ", ".join(names[:2]), clustering=", ".join(names[2:]))
    theirs, ours = extreme_rows(values, range(5)), extreme_rows(values, range(5, 10))
    table.write(*theirs)
    assert load(davit, table, theirs + ours, code=1) == (5, 0, 5)
    changed = [row | {"id": row["id"] + 100} for row in theirs + ours]
    assert load(davit, table, changed, "update") == (10, 0, 0)
    assert typed(table.get(*changed)) == typed(table.scan()) == typed(changed)
    for row in changed[:5]:
        key = json.dumps({name: row[name] for name in names})
        assert typed(unload(davit, table, "--schema.partitionKey", key)) == typed([row])


@pytest.mark.parametrize("transactional", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_modes(davit, backend, transactional):
    table = backend.table(transactional=transactional)
    table.write({"id": 1, "n": 1, "label": "old"}, {"id": 2, "n": 2, "label": "old"})

    def run(mode, *ids, code=0):
        return load(davit, table, [{"id": i, "label": f"{mode} {place}"}
                                   for place, i in enumerate(ids)], mode, code=code)

    assert run("insert", 1, 3, 3, code=1) == (1, 0, 2)
    assert run("ignore", 1, 4, 4) == (1, 2, 0)
    assert run("update", 1, 5, 1) == (2, 1, 0)
    assert run("upsert", 2, 6, 6, 7) == (4, 0, 0)
    assert run("delete", 7) == (1, 0, 0)
    rows = table.scan()
    assert labels(rows) == {1: "update 2", 2: "upsert 0", 3: "insert 1", 4: "ignore 1",
                            6: "upsert 2"}
    assert {row["id"]: row["n"] for row in rows if row["n"]} == {"1": "1", "2": "2"}
    if transactional:
        assert run("delete", 7) == (0, 1, 0)
        stored = table.stored()
        assert {(row["id"], row["tx_state"], row["tx_version"]) for row in stored} == {
            (i, "3", "2" if i in "12" else "1") for i in "12346"}
        assert not any(row[name] for row in stored for name in row if name.startswith("before_"))
        table.write({"id": 3, "n": 3}, {"id": 6, "n": 6})


def leave_pending(table):
    """Returns the labels that then count, and the transaction that has no verdict."""
    table.write(*({"id": i, "label": "old"} for i in (0, 1, 2, 4, 5, 7, 8)))
    for first, verdict in (1, "committed"), (4, "aborted"), (7, None):
        name = table.prepare([{"id": first, "label": "new"}, {"id": first + 2, "label": "new"}],
                             [{"id": first + 1}], verdict)
    return {0: "old", 1: "new", 3: "new", 4: "old", 5: "old", 7: "old", 8: "old"}, name


def test_reading_follows_the_verdicts_and_changes_nothing(davit, backend):
    table = backend.table()
    wanted, _ = leave_pending(table)
    before = table.stored()
    assert labels(unload(davit, table)) == wanted
    assert davit("count", *table.args).stdout == b"7\n"
    assert sorted(map(str, unload(davit, table, "--schema.projection", "label"))) == sorted(
        str({"label": label}) for label in wanted.values())
    some = labels(unload(davit, table, "--schema.limit", 6))
    assert len(some) == 6 and some.items() < wanted.items()
    shown = unload(davit, table, "--store.scalardb.includeMetadata", "true")
    assert {(row["id"], row["tx_state"], row["tx_version"], row["before_label"])
            for row in shown} == {(i, 3, 2 if i == 1 else 1, None) for i in wanted}

    by_value = ["--schema.partitionKey", "{label: old}", "--schema.orderBy", "id desc",
                "--schema.limit", 4]
    if backend.engine == "cassandra":
        assert "only key columns" in davit("unload", *table.args, *by_value, code=3).err
    else:
        assert [row["id"] for row in unload(davit, table, *by_value)] == [8, 7, 5, 4]
        assert davit("count", *table.args, "--schema.where", "label = 'new'").stdout == b"2\n"

    davit("copy", *table.args, "--target.store.url", "sqlite:davit.db",
          "--target.schema.table", "t")
    assert dict(davit.rows("SELECT id, label FROM t")) == wanted
    file = lines(davit, [{"id": i, "n": None, "label": label} for i, label in wanted.items()])
    davit("verify", *table.args, "-url", file)
    assert table.stored() == before


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_loading_settles_pending_rows_and_waits_for_a_verdict(davit, backend, mode):
    table = backend.table()
    wanted, undecided = leave_pending(table)
    file = lines(davit, [{"id": i, "n": 1} for i in range(10)])
    with davit.start("load", *table.args, "-url", file, "--schema.mode", mode, "--json") as process:
        assert any(b"Waiting" in line for line in process.stderr)
        table.decide(undecided, "committed")
        summary = json.loads(process.communicate()[0])
    wanted |= {7: "new", 9: "new"}
    fresh = {2: None, 6: None, 8: None}
    assert summary["written"] == (3 if mode == "insert" else 10)
    rows = table.scan()
    assert labels(rows) == wanted | fresh
    assert {int(row["id"]) for row in rows if row["n"]} == set(
        fresh if mode == "insert" else range(10))


@pytest.mark.slow
def test_a_partition_comes_in_clustering_order(davit, backend):
    table = backend.table("id INT, at TIMESTAMPTZ, n INT", clustering="at DESC, n")
    times = [f"19{year}-01-01T00:00:00Z" for year in (68, 69, 70, 71)]
    table.write(*({"id": i, "at": at, "n": n} for i in (1, 2) for at in times for n in (2, 1)))
    table.prepare([{"id": 1, "at": times[2], "n": 0}], verdict="aborted")

    def read(*more):
        return [(times.index(row["at"]), row["n"])
                for row in unload(davit, table, "--schema.partitionKey", "{id: 1}", *more)]

    natural = [(at, n) for at in (3, 2, 1, 0) for n in (1, 2)]
    assert read() == natural
    assert read("--schema.orderBy", "at asc") == natural[::-1]
    assert read("--schema.startKey", json.dumps({"at": times[0]}), "--schema.startInclusive",
                "false", "--schema.endKey", json.dumps({"at": times[2]}),
                "--schema.limit", 3) == natural[2:5]


def test_a_client_that_keeps_updating_loses_nothing_and_sees_whole_groups(davit, backend):
    table = backend.table()
    size, pairs, rounds = 60, 10, 4
    load(davit, table, [{"id": i, "n": 0, "label": "0"} for i in range(size)])
    table.run("bump", pairs)
    try:
        for label in range(1, rounds + 1):
            seen = int(table.run("commits")[0])
            eventually(lambda: int(table.run("commits")[0]) > seen + 3)
            rows = [{"id": i, "label": str(label)} for i in range(size + label * 2)]
            assert load(davit, table, rows, "upsert", "--store.scalardb.mode", "TRANSACTION",
                        "--store.transactionSize", 2) == (len(rows), 0, 0)
    finally:
        commits, torn = map(int, table.run("rest"))
    rows = unload(davit, table)
    assert (sum(row["n"] or 0 for row in rows), torn) == (2 * commits, 0)
    assert labels(rows) == labels(table.scan()) == dict.fromkeys(range(size + 2 * rounds), "4")


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_a_killed_load_writes_each_row_once(davit, backend, mode):
    table = backend.table()
    size = 300 if backend.engine == "cassandra" else 6000
    file = lines(davit, [{"id": i, "label": "x"} for i in range(size)])
    command = ["load", *table.args, "-url", file, "--schema.mode", mode,
               "--store.transactionSize", 10]
    for share in 0.2, 0.5:
        with davit.start(*command, "--executor.maxPerSecond", size // 2) as process:
            while process.poll() is None and not table.run("peek", f"id={int(size * share)}"):
                time.sleep(0.002)
        assert int(davit("count", *table.args).stdout) % 10 == 0
    assert not davit.has_finished()
    result = davit(*command, "--json")
    summary = json.loads(result.stdout)
    assert "Waiting" not in result.err
    assert (summary["written"], summary["rejected"], summary["in_doubt"]) == (size, 0, 0)
    rows = unload(davit, table, "--store.scalardb.includeMetadata", "true")
    assert sorted((row["id"], row["tx_version"]) for row in rows) == [(i, 1) for i in range(size)]
    assert len(table.scan()) == size


def test_import_and_export(davit, backend):
    table = backend.table()
    flags = ["--config", backend.properties, "-ns", backend.namespace, "-t", table.args[-1]]

    def log(name):
        return json.loads((davit.dir / f"logs/{name}.json").read_text())

    def results(name, member):
        return {int(entry["id"]): entry["data_loader_import_status"]["results"][0][member]
                for entry in log(name)}

    table.write({"id": 1, "n": 1, "label": "old"})
    table.prepare([{"id": 2, "label": "never"}], verdict="aborted")
    davit.write("in.csv", "id,n,label\n1,0,a\n2,null,b\n3,x,\\N\n")
    davit("import", *flags, "--file", "in.csv", "--format", "CSV", "--log-success", code=1)
    assert (results("success", "action"), results("failure", "row_number")) == (
        {2: "INSERT"}, {1: 1, 3: 3})

    davit.write("logs/failure.json", json.dumps([entry | {"n": 7} for entry in log("failure")]))
    grouped = ["--mode", "TRANSACTION", "--transaction-size", 2, "--log-success"]
    davit("import", *flags, "--file", "logs/failure.json", "--import-mode", "UPSERT", *grouped)
    assert results("success", "action") == {1: "UPDATE", 3: "INSERT"}
    assert results("success", "tx_id") == {
        int(row["id"]): row["tx_id"] for row in table.stored() if row["id"] != "2"}

    file = lines(davit, [{"id": i, "n": 8, "label": None} for i in (1, 9, 2)])
    davit("import", *flags, "--file", file, "--format", "JSONL", "--import-mode", "UPDATE",
          "--ignore-nulls", *grouped, code=1)
    assert (list(results("success", "action")), list(results("failure", "errors"))) == ([2], [1, 9])
    assert sorted((row["id"], row["n"], row["label"]) for row in table.scan()) == [
        ("1", "7", "a"), ("2", "8", "b"), ("3", "7", None)]

    table.prepare([{"id": 1, "label": "never"}])
    davit("export", *flags, "--format", "CSV", "--output-file", "out.csv")
    exported = csv.DictReader((davit.dir / "out.csv").read_text().splitlines())
    assert sorted((row["id"], row["n"], row["label"]) for row in exported) == [
        ("1", "7", "a"), ("2", "8", "b"), ("3", "7", "\\N")]
    davit("export", *flags, "--partition-key", "id=1", "--include-metadata", "--projection",
          "label,tx_version")
    assert json.loads(next(davit.dir.glob("export.*.json")).read_text()) == [
        {"label": "a", "tx_version": 2}]


class OnPostgres:
    """A table, with ways to hold davit up at a chosen statement."""

    def __init__(self, backend, port):
        self.table, self.port = backend.table(), port

    def begin(self, statements):
        connection = psycopg2.connect(host="127.0.0.1", port=self.port, user="postgres")
        connection.cursor().execute(statements)
        return closing(connection)

    def wait_for_davit(self, holder):
        def is_held_up():
            cursor.execute("SELECT 1 FROM pg_locks "
                           "WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))")
            return cursor.fetchone()

        cursor = holder.cursor()
        eventually(is_held_up)


@pytest.fixture(scope="module")
def postgres_backend(client, request, tmp_path_factory):
    return Backend(client, "postgres", storage_keys("postgres", request, tmp_path_factory),
                   tmp_path_factory.mktemp("backend"))


@pytest.fixture
def postgres(postgres_backend, request):
    return OnPostgres(postgres_backend, shared_port(request.config))


@pytest.mark.parametrize("mode", ["insert", "ignore", "upsert"])
def test_an_insert_that_races_the_load_and_aborts_costs_no_row(davit, postgres, mode):
    table, name = postgres.table, str(uuid.uuid4())
    table.write({"id": 0, "label": "old"})
    table.decide(name, "aborted")
    file = lines(davit, [{"id": i, "label": "ours"} for i in range(100)])
    with (postgres.begin(f"INSERT INTO {table.name} (id, label, tx_id, tx_state, tx_version) "
                         f"VALUES (50, 'never', '{name}', 1, 1)") as other,
          davit.start("load", *table.args, "-url", file, "--schema.mode", mode,
                      "--store.maxConnections", 1) as process):
        postgres.wait_for_davit(other)
        other.commit()
        assert process.wait() == (mode == "insert")
    assert labels(table.scan()) == dict.fromkeys(range(100), "ours") | (
        {} if mode == "upsert" else {0: "old"})


def test_an_update_between_the_read_and_the_write_is_kept(davit, postgres):
    table = postgres.table
    table.write(*({"id": i, "n": 0} for i in range(3)))
    file = lines(davit, [{"id": i, "label": "ours"} for i in range(3)])
    with (postgres.begin(f"UPDATE {table.name} SET n = 5, tx_id = 'other', tx_version = 2 "
                         "WHERE id = 1") as other,
          davit.start("load", *table.args, "-url", file, "--schema.mode", "update") as process):
        postgres.wait_for_davit(other)
        other.commit()
        assert process.wait() == 0
    assert sorted((row["id"], row["n"], row["label"], row["tx_version"]) for row in table.stored()
                  ) == [("0", "0", "ours", "2"), ("1", "5", "ours", "3"), ("2", "0", "ours", "2")]


HALF_NEW = [{"id": i, "label": "new"} for i in range(4)]
GROUPED_UPSERT = ["--schema.mode", "upsert", "--store.transactionSize", 4]


def assert_written_once(table):
    assert labels(table.scan()) == dict.fromkeys(range(4), "new")
    assert sorted((row["id"], row["tx_version"]) for row in table.stored()) == [
        ("0", "2"), ("1", "1"), ("2", "2"), ("3", "1")]


@pytest.mark.parametrize("decided", [False, True])
def test_a_kill_on_either_side_of_the_verdict(davit, postgres, decided):
    table = postgres.table
    table.write({"id": 0, "label": "old"}, {"id": 2, "label": "old"})
    command = ["load", *table.args, "-url", lines(davit, HALF_NEW), *GROUPED_UPSERT]
    with (postgres.begin("LOCK coordinator.state IN SHARE MODE") as verdicts,
          davit.start(*command) as process):
        postgres.wait_for_davit(verdicts)
        with postgres.begin(f"LOCK {table.name} IN SHARE MODE") as rows:
            if decided:
                verdicts.commit()
                postgres.wait_for_davit(rows)
            process.kill()
            process.wait()
    assert [row["tx_state"] for row in table.stored()] == ["1"] * 4
    assert labels(unload(davit, table)) == (labels(HALF_NEW) if decided else {0: "old", 2: "old"})
    assert davit.summary(*command)["written"] == 4
    assert labels(table.scan()) == labels(HALF_NEW)
    eventually(lambda: {row["tx_state"] for row in table.stored()} == {"3"})
    assert_written_once(table)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [REQUEST_LOST, REPLY_LOST])
def test_a_connection_cut_in_any_phase_writes_each_row_once(davit, postgres, fault):
    table = postgres.table
    for phase in range(4):  # Inserts, updates, the verdict and finishing.
        table.run("empty")
        table.write({"id": 0, "label": "old"}, {"id": 2, "label": "old"})
        with Proxy(postgres.port, {phase: fault}) as proxy:
            davit.write("scalardb.properties", table.properties.read_text().replace(
                f":{postgres.port}/", f":{proxy.port}/"))
            summary = davit.summary("load", "-db", "scalardb:", *table.args[2:],
                                    "-url", lines(davit, HALF_NEW), *GROUPED_UPSERT)
            assert (summary["written"], proxy.faults) == (4, {})
        assert_written_once(table)


@pytest.mark.slow
def test_keys_that_only_a_collation_holds_equal(davit, client, request, tmp_path_factory):
    keys = storage_keys("mysql", request, tmp_path_factory)
    table = Backend(client, "mysql", keys, davit.dir).table("label TEXT, id INT", "label")
    table.write({"label": "a", "id": 1}, {"label": "b", "id": 2})
    rows = [{"label": "A", "id": 3}, {"label": "b", "id": 4}, {"label": "c", "id": 5}]
    assert load(davit, table, rows, "update") == (2, 1, 0)
    assert load(davit, table, [*rows[2:], {"label": "C", "id": 6}], "upsert", code=1) == (1, 0, 1)
    assert labels(table.scan()) == {3: "a", 4: "b", 6: "C"}


def test_multi_storage_with_the_coordinator_in_another_database(davit, client, request,
                                                                tmp_path_factory):
    keys = {"storage": "multi-storage", "multi_storage.storages": "sqlite, postgres",
            "multi_storage.default_storage": "sqlite",
            "multi_storage.namespace_mapping": "coordinator:postgres"}
    for engine in "sqlite", "postgres":
        keys |= {f"multi_storage.storages.{engine}.{key}": value
                 for key, value in storage_keys(engine, request, tmp_path_factory).items()}
    table = Backend(client, "multi", keys, davit.dir).table()
    table.prepare([{"id": 1, "label": "theirs"}], verdict="committed")
    assert labels(unload(davit, table)) == {1: "theirs"}
    rows = [{"id": 1, "n": 1}, {"id": 2, "label": "ours"}]
    assert load(davit, table, rows, "upsert") == (2, 0, 0)
    assert labels(table.scan()) == {1: "theirs", 2: "ours"}


@pytest.fixture(scope="module")
def on_cassandra(client, request, tmp_path_factory):
    keys = storage_keys("cassandra", request, tmp_path_factory)
    made = Backend(client, "cassandra", keys, tmp_path_factory.mktemp("backend"))
    made.host = keys["contact_points"]
    return made


def reach_through(davit, proxy):
    host, port = proxy.address.split(":")
    davit.write("scalardb.properties",
                f"scalar.db.contact_points={host}\nscalar.db.contact_port={port}\n")


def at_any_request(davit, backend, trial):
    """Calls `trial` with no fault, and then with a fault at one request after another: a sample
    of them, or all under `make check-failures`."""
    due = {}
    with cassandra_proxy.Proxy(backend.host, lambda sent: due.get(sent.number)) as proxy:
        reach_through(davit, proxy)
        trial("no fault")
        total = len(proxy.requests)
        cases = [(n, name) for n in range(total) for name in CASSANDRA_FAULTS]
        for n, name in Random(total).sample(cases, SAMPLE) if SAMPLE else cases:
            due = {len(proxy.requests) + n: CASSANDRA_FAULTS[name]}
            trial(f"{name} at {n} of {total}")


CASSANDRA_FAULTS = {
    "hang-up": cassandra_proxy.HANG_UP,
    "timeout": cassandra_proxy.Afterwards(cassandra_proxy.WRITE_TIMEOUT),
    "cut": cassandra_proxy.Altered(lambda opcode, body: (opcode, body[:-3])),
    "overloaded": cassandra_proxy.OVERLOADED,
    "refused": cassandra_proxy.error(0x2100, "No permission")}


@pytest.mark.parametrize("mode, transactional", [("insert", True), ("upsert", True),
                                                 ("upsert", False)])
def test_a_load_into_cassandra_fails_at_any_request(davit, on_cassandra, mode, transactional):
    table, firsts = on_cassandra.table(transactional=transactional), count(0, 2)
    versions = {}

    def trial(case):
        first = next(firsts)
        keys = first, first + 1
        old = () if mode == "insert" else keys[:1] if transactional else keys
        if old:
            table.write(*({"id": key, "n": 1, "label": "old"} for key in old))
        # With no transactions, only the need for every column makes it read first.
        job = ("load", "-db", "scalardb:", *table.args[2:], "--schema.mode", mode, "--json",
               "-url", lines(davit, [{"id": key, "label": "new"} for key in keys]),
               "--store.scalardb.completeInserts", str(not transactional).lower())
        result = davit(*job, code=(0, 3))
        if result.returncode:
            result = davit(*job)
        assert json.loads(result.stdout)["written"] == 2, case
        assert labels(table.get(*({"id": key} for key in keys))) == dict.fromkeys(keys, "new"), case
        versions.update({key: str(1 + (key in old)) for key in keys})

    at_any_request(davit, on_cassandra, trial)
    assert not transactional or versions == {int(row["id"]): row["tx_version"]
                                             for row in table.stored()}


def test_a_verdict_that_cannot_be_read_is_not_taken_for_none(davit, on_cassandra):
    table = on_cassandra.table()
    table.write({"id": 0, "label": "old"})
    name = table.prepare([{"id": 0, "label": "new"}], verdict="committed")

    def fault(sent):
        return CASSANDRA_FAULTS["refused"] if name.encode() in sent.body else None

    with cassandra_proxy.Proxy(on_cassandra.host, fault) as proxy:
        reach_through(davit, proxy)
        result = davit("unload", "-db", "scalardb:", *table.args[2:], code=3)
    assert "No permission" in result.err and b"old" not in result.stdout
    assert labels(unload(davit, table)) == {0: "new"}
