"""What is particular to PostgreSQL. test_stores.py has the rest."""

import json
import random
import time
from decimal import Decimal

import psycopg2
import pytest

from harness import ROOT, eventually, needs_arrow
from postgres_proxy import LEFT_OPEN, REPLY_LOST, REQUEST_LOST, Proxy
from postgres_server import Server
from stores.postgres import PostgreSQL, database
from test_copy_stores import between, url_of

pytestmark = pytest.mark.xdist_group("postgres")
db = pytest.fixture(database, name="db")
ANY_ERRORS = ("-maxErrors", -1)
STATES = [pytest.param((), id="receipts"), pytest.param(("--job.state", "store"), id="table")]

# Values in PostgreSQL's own spelling. Those of the first group have a binary form in davit.
BINARY = {
    "numeric": ["0", "0.000", "-1.50", "1e-40", "1e40", "123456789012345678.9", "0.00001234",
                "9999.9999", "10000", "1e-16383", "1e99999", "NaN", "Infinity", "-Infinity"],
    "numeric(4, -2)": ["123400"], "real": ["-0", "1e-45", "3.4028235e38", "NaN"],
    "date": ["4714-11-24 BC", "0001-12-31 BC", "5874897-12-31", "infinity", "-infinity"],
    "timestamp": ["4714-11-24 00:00 BC", "294276-12-31 23:59:59.999999", "infinity"],
    "timestamptz(3)": ["1999-12-31 23:59:59.999+05", "-infinity"], "time": ["24:00", "01:02:03.4"],
    "char(3)": ["a", "é表x"], "varchar(2)": ["ab"], "name": ["n"], "mood": ["very ok"],
    "positive": ["1.25"], "jsonb": ['{"a": [1.10, 1e30]}', '"text"', "1", "true"],
    "json": ['{"a":1,"a":2}'], "bytea": ["\\x00ff"],
    "int[]": ["{}", "{1,NULL,3}"], "mood[]": ['{sad,"very ok"}'], "positive[]": ["{1.5}"],
    "text[]": ['{"",NULL,"NULL","a,b","q\\"\\\\","{}"}'], "bytea[]": ['{"\\\\x00ff"}'],
    "uuid[]": ["{123e4567-e89b-42d3-a456-426614174000}"], "bool[]": ["{t,f}"],
    "float8[]": ["{0.1,NaN,-Infinity,5e-324}"], "real[]": ["{0.1}"], "jsonb[]": ['{"[1]","{}"}'],
    "numeric[]": ["{1.50,1e30,NaN}"], "date[]": ["{0044-03-15 BC,infinity}"],
    "timestamptz[]": ['{"1969-12-31 23:59:59.5+00"}'], "time[]": ["{23:59:59.999999}"],
    "timestamp[]": ['{"2024-01-01 12:00"}'],
}
TEXTUAL = {
    "interval": ["1 year -2 days 03:04:05.678901", "2562047788:00:54"], "money": ["-12.34"],
    "inet": ["10.0.0.1", "::1/64"], "inet[]": ["{10.0.0.1,10.0.0.0/8}"], "cidr": ["10.0.0.0/8"],
    "macaddr": ["08:00:2b:01:02:03"], "bit(3)": ["101"], "varbit": ["1"], "xml": ["<a>b</a>"],
    "timetz": ["01:02:03+04"], "point": ["(0.1,2)"], "box[]": ["{(1,1),(0,0);(2,2),(1,1)}"],
    "tstzrange": ["[2024-01-01,)", "empty"], "tsvector": ["a:1 b"], "oid": ["4294967295"],
    "pair": ['(1,"a b")', "(,)"], "int[][]": ["{{1,2},{3,NULL}}", "{}"], "code": ["101"],
}
CUSTOM_TYPES = """
    CREATE TYPE mood AS ENUM ('sad', 'very ok'); CREATE TYPE pair AS (a int, b text);
    CREATE DOMAIN positive AS numeric(5, 2) CHECK (VALUE > 0); CREATE DOMAIN code AS bit(3);
"""


def load(davit, db, text, *args, code=0):
    davit.write("in.csv", text)
    return davit.summary("load", "-url", "in.csv", *db.options("t"), *args, code=code)


def numbered(count):
    return [(i, f"row {i}") for i in range(count)]


def text_of(rows):
    return "id,v\n" + "".join(f"{key},{value}\n" for key, value in rows)


def rows_of(db, table="t"):
    return db.sql(f"SELECT * FROM {table} ORDER BY 1, 2")


@pytest.mark.parametrize("connector", ["csv", "json"])
@pytest.mark.parametrize("method", ["copy", "arrays", "rows"])
def test_every_type_comes_back_the_same(davit, db, method, connector):
    types = BINARY if method == "copy" else BINARY | TEXTUAL
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(types))
    db.sql(f"{CUSTOM_TYPES} CREATE TABLE source (id numeric PRIMARY KEY, {columns});"
           f"CREATE TABLE t (id numeric PRIMARY KEY, {columns})")
    for i, values in enumerate(types.values()):
        for j, value in enumerate(values):
            db.sql(f"INSERT INTO source (id, c{i}) VALUES (%s, %s)", (100 * i + j, value))
    if method == "rows":
        db.sql("INSERT INTO t (id) SELECT id FROM source")
    davit("unload", *db.options("source"), "-url", "out", "-c", connector)
    result = davit("load", *db.options("t"), "-url", "out", "-c", connector, "--schema.mode",
                   "update" if method == "rows" else "insert", code=(0, 1))
    assert result.returncode == 0, davit.logged("*errors.log").decode()[:3000]
    query = "SELECT r::text FROM {} r ORDER BY id"
    assert db.sql(query.format("t")) == db.sql(query.format("source"))


def test_decimals_keep_their_digits(davit, db):
    chance = random.Random(1)
    texts = [f"{chance.choice('+-')}{chance.randrange(1, 10 ** chance.randint(1, 30))}"
             f"e{chance.randint(-30, 10)}" for _ in range(3000)]
    db.sql("CREATE TABLE t (id int, v numeric)")
    load(davit, db, text_of(enumerate(texts)))
    expected = [f"{Decimal(text):f}" for text in texts]
    assert [text for text, in db.sql("SELECT v::text FROM t ORDER BY id")] == expected
    lines = davit("unload", *db.options("t")).stdout.decode().split()[1:]
    assert sorted(lines) == sorted(f"{i},{text}" for i, text in enumerate(expected))


@pytest.mark.parametrize("declared, good, bad", [
    ("varchar(2)", "ab", "ab "), ("numeric(3, 1)", "1.5", "1.55"), ("numeric", "1", "1e-20000"),
    ("timestamp(0)", "2024-01-01 00:00:01", "2024-01-01 00:00:01.5"), ("mood", "sad", "SECRET"),
    ("positive", "1", "-1"), ("bit(3)", "101", "1010"), ("code", "101", "1010"),
    ("inet", "::1", "SECRET"), ("int[][]", '"[[1],[2]]"', '"[[1,2],[3],[4,5,6]]"'),
    ("jsonb", "1", '"""\\u0000"""'), ("tsquery", "a", "SECRET &"),
    ("interval", "PT1S", "PT0.0000001S"), ("interval(0)", "1s", "1s500ms"),
    ("interval day to second(1)", "1s500ms", "1s50ms"), ("interval hour to minute", "1m", "61s"),
    ("interval hour", "1d2h", "90m"), ("interval day", "1mo2d", "36h"),
    ("interval year to month", "14mo", "1d"), ("interval year", "24mo", "14mo"),
    ('"char"', "a", "abc"), ('"char"', "a", "é"),
    pytest.param("name[][]", '"[[""n""]]"', f'"[[""{"n" * 64}""]]"', id="name"),
])
def test_a_value_that_would_change_is_rejected(davit, db, declared, good, bad):
    db.sql(f"{CUSTOM_TYPES} CREATE TABLE t (id int, v {declared})")
    result = davit("load", *db.options("t"), stdin=text_of(enumerate([good, bad, good])), code=1)
    assert db.sql("SELECT id FROM t ORDER BY id") == [(0,), (2,)]
    assert "SECRET" not in result.err


@pytest.mark.parametrize("declared, item", [("name[]", "{%s}"), ("name[][]", "{{%s}}")])
@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_a_name_is_limited_in_bytes(davit, db, declared, item, mode):
    db.sql(f"CREATE TABLE t (id int PRIMARY KEY, v {declared})")
    fits, cut = item % ("é" * 31 + "n"), item % ("é" * 32)
    load(davit, db, text_of(enumerate([fits, cut, fits])), "--schema.mode", mode, code=1)
    assert db.sql("SELECT id, v::text FROM t ORDER BY id") == [(0, fits), (2, fits)]


def test_arrays_load_as_postgresql_writes_them(davit, db):
    values = {"text[]": '{a,"b c",NULL,"NULL","q\\"\\\\",it\'s,1.50,true,"",\'a\'}', "int[]": "{}",
              "int[][]": "{{1,2},{3,NULL}}", "bool[]": "{t,f}", "bytea[]": '{"\\\\x00ff"}',
              "jsonb[]": '{"{\\"a\\": 1}",1,"\\"s\\""}',
              "timestamptz[]": '{"2024-01-01 00:00:00+00"}'}
    columns = [f"c{i}" for i in range(len(values))]
    db.sql(f"CREATE TABLE t ({', '.join(map(' '.join, zip(columns, values)))})")
    fields = ['"' + value.replace('"', '""') + '"' for value in values.values()]
    rest = "," * (len(columns) - 1)
    bad = "".join(f'"{text}"{rest}\n' for text in ("{a", "{a,}", "{a}b", "{{a}}"))
    load(davit, db, f"{','.join(columns)}\n{','.join(fields)}\n{bad}", code=1)
    assert db.sql(f"SELECT {'::text, '.join(columns)}::text FROM t") == [tuple(values.values())]


def test_an_array_may_have_more_dimensions_than_its_column(davit, db):
    db.sql("CREATE TABLE t AS SELECT '{{1,2},{3,4}}'::int[] a, '[0:0]={5}'::int[] b")
    result = davit("unload", *db.options("t"), "-c", "json")
    assert json.loads(result.stdout) == {"a": [[1, 2], [3, 4]], "b": [5]}
    assert "does not count from 1" in result.err


DEEP = {"int[]": "{{1,2},{3,NULL}}", "bool[]": "{{{f},{t}},{{f},{f}}}", "text[]": "{{a},{c}}",
        "numeric[]": "{{1.50}}", "date[]": "{{2024-01-01,infinity}}", "inet[]": "{{::1},{::2}}",
        "int[][]": "{1,2}", "text[][]": "{{{a,b}}}"}


def deep_arrays(db):
    """Returns the query that shows a table's."""
    names = [f"c{i}" for i in range(len(DEEP))]
    columns = ", ".join(map(" ".join, zip(names, DEEP)))
    for table in "tu":
        db.sql(f"CREATE TABLE {table} (id int PRIMARY KEY, {columns})")
    db.sql(f"INSERT INTO t VALUES (1{', %s' * len(DEEP)}), (2{', NULL' * len(DEEP)})",
           list(DEEP.values()))
    return f"SELECT {'::text, '.join(names)}::text FROM {{}} ORDER BY id".format


def copying(db, target):
    return "copy", *between(url_of(db), url_of(db), "t"), "--target.schema.table", target


@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_a_copy_keeps_dimensions_that_no_column_declares(davit, db, mode):
    shown = deep_arrays(db)
    davit(*copying(db, "u"), "--schema.mode", mode)
    assert db.sql(shown("u")) == db.sql(shown("t"))


@needs_arrow
def test_an_undeclared_dimension_is_no_item_of_a_file(davit, db):
    db.sql("CREATE TABLE t (v text[]); INSERT INTO t VALUES ('{a}'), ('{{a,b},{c,d}}')")
    summary = davit.summary("unload", *db.options("t"), "-url", "out.parquet", code=1)
    assert summary["written"] == 1 and "more dimensions" in str(summary["errors"])


@pytest.mark.parametrize("connector", ["json", "bson"])
def test_an_undeclared_dimension_is_not_loaded_as_text(davit, db, connector):
    db.sql("CREATE TABLE t AS SELECT '{{a},{b}}'::text[] v; CREATE TABLE u (v text[])")
    davit("unload", *db.options("t"), "-c", connector, "-url", "out")
    refusal = davit("load", *db.options("u"), "-c", connector, "-url", "out", code=3)
    assert "more dimensions" in refusal.err
    assert db.sql("SELECT * FROM u") == []


def test_a_copy_of_json_keeps_its_spelling(davit, db):
    text = '{"a":1,"a":2}'
    db.sql("CREATE TABLE t AS SELECT %s::json v", (text,))
    davit(*copying(db, "u"), "--schema.create", "true")
    assert db.sql("SELECT v::text FROM u") == [(text,)]


def test_durations_keep_their_value_as_intervals(davit, db):
    same = {"-1h30m": "-90 minutes", "-1y2mo3d": "-14 months -3 days", "1mo2d": "1 month 2 days",
            "-1d2h+5s": "-1 days -01:59:55", "-1d+2h": "-1 days +2 hours", "0s": "0",
            "1us": "0.000001", "-1m500ms": "-60.5", "-2000ns": "-0.000002",
            "2562047h10s": "2562047:00:10", "1500ns": None, "-1 days 02:00": "-1 days +2 hours",
            "P-1DT2H": "-1 days +2 hours"}
    db.sql("CREATE TABLE t (id int, v interval, a interval[])")
    lines = [f'{i},{text},"[""{text}""]"\n' for i, text in enumerate(same)]
    load(davit, db, "id,v,a\n" + "".join(lines), code=1)
    assert db.sql("SELECT id, v::text, a[1]::text FROM t ORDER BY id") == [
        (i, *db.sql("SELECT %s::interval::text", (value,))[0] * 2)
        for i, value in enumerate(same.values()) if value]


@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_each_kind_of_refusal_costs_one_row(davit, db, mode):
    db.sql("""CREATE TABLE parent (v text PRIMARY KEY);
        INSERT INTO parent VALUES ('ok'), ('checked'), ('raised'), ('dropped');
        CREATE TABLE t (id int PRIMARY KEY, v text CHECK (v <> 'checked')
                        REFERENCES parent DEFERRABLE INITIALLY DEFERRED);
        CREATE FUNCTION judge() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.v = 'raised' THEN RAISE 'SECRET %', NEW.id USING ERRCODE = 'ZZ123'; END IF;
            RETURN CASE WHEN NEW.v <> 'dropped' THEN NEW END; END $$;
        CREATE TRIGGER judge BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION judge()""")
    odd = {0: "checked", 1: "orphan", 700: "raised", 701: "dropped", 2999: "orphan"}
    summary = load(davit, db, text_of((i, odd.get(i, "ok")) for i in range(3000)),
                   "--schema.mode", mode, code=1)
    assert (summary["rejected"], summary["skipped"]) == (4, 1)
    assert rows_of(db) == [(i, "ok") for i in range(3000) if i not in odd]
    assert b"SECRET 700" in davit.logged("*errors.log")
    assert "SECRET" not in json.dumps(summary) + davit.logged("operation.log").decode()


@pytest.mark.parametrize("declared, spellings", [
    ("numeric", ["{}", "{}.0", "{}.00"]), ("text COLLATE loose", ["k{}", "K{}", "k{}"]),
    ("char(9)", ["{}", "{} ", "{}  "]),
])
@pytest.mark.parametrize("mode", ["insert", "upsert", "update"])
def test_keys_that_are_equal_but_spelled_otherwise(davit, db, declared, spellings, mode):
    db.sql("CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', "
           f"deterministic = false); CREATE TABLE t (id {declared} PRIMARY KEY, v int)")
    if mode == "update":
        db.insert("t", ["id"], [(spellings[0].format(key),) for key in range(40)])
    rows = [(spellings[i].format(key), i) for key in range(40) for i in range(3)]
    load(davit, db, text_of(rows), "--schema.mode", mode, *ANY_ERRORS, code=int(mode == "insert"))
    assert db.sql("SELECT v, count(*) FROM t GROUP BY v") == [(0 if mode == "insert" else 2, 40)]


def test_the_first_row_wins_in_every_unique_index(davit, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v int UNIQUE)")
    chance = random.Random(2)
    rows = [(chance.randrange(20_000), chance.randrange(20_000)) for _ in range(3000)]
    kept, values = {}, set()
    for key, value in rows:
        if key not in kept and value not in values:
            kept[key] = value
            values.add(value)
    load(davit, db, text_of(rows), *ANY_ERRORS, code=1)
    assert rows_of(db) == sorted(kept.items())


@pytest.mark.parametrize("declared, following", [
    ("serial", 3000), ("bigint GENERATED ALWAYS AS IDENTITY", 3000),
    ("int GENERATED BY DEFAULT AS IDENTITY (START 5000)", 5000),
    ("int GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1 MAXVALUE 9999)", -1),
])
@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_sequences_move_past_the_loaded_keys(davit, db, declared, following, mode):
    db.sql(f"CREATE TABLE t (id {declared} PRIMARY KEY, v text CHECK (v <> 'bad'))")
    load(davit, db, text_of(numbered(3000) + [(9000, "bad")]), "--schema.mode", mode, code=1)
    assert db.sql("INSERT INTO t DEFAULT VALUES RETURNING id") == [(following,)]


def test_defaults_functions_and_generated_columns(davit, db):
    db.sql("CREATE TABLE t (id serial PRIMARY KEY, v text DEFAULT 'none', "
           "size int GENERATED ALWAYS AS (length(v)) STORED)")
    one = (*db.options("t"), "--store.maxConnections", 1)
    davit("load", *one, "-c", "json", "--schema.allowMissingFields", "true",
          stdin='{"v":"a"}\n{}\n{"v":"b"}\n')
    davit("load", *one, "-m", "upper(x) = v", stdin="x\ncc\n")
    assert rows_of(db) == [(1, "a", 1), (2, "none", 4), (3, "b", 1), (4, "CC", 2)]


def test_queries(davit, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v text)")
    query = ("INSERT INTO t SELECT :id, ':no' || E'\\':no' || $a$:no$a$ /* /* */ :no */ || "
             "(ARRAY[:v::text])[1:1]::text WHERE :id <> 3 -- :no\n;")
    summary = davit.summary("load", *db.args, "-query", query, code=1,
                            stdin="id,v\n1,a\n1,b\n2,c\n3,d\n")
    assert (summary["written"], summary["rejected"], summary["skipped"]) == (2, 1, 1)
    assert rows_of(db) == [(1, ":no':no:no{a}"), (2, ":no':no:no{c}")]
    query = "SELECT id * 2 AS twice, '::1'::inet a FROM t ORDER BY id DESC; -- last"
    assert davit("unload", *db.args, "-query", query).stdout == b"twice,a\n4,::1\n2,::1\n"
    assert davit("count", *db.args, "-query", query).stdout == b"2\n"
    for command in ("unload", "count"):
        davit(command, *db.args, "-query", "DELETE FROM t RETURNING id", code=3)
    assert len(rows_of(db)) == 2


def test_tables_are_created_and_widened(davit, db):
    create = ("--schema.create", "true", "--schema.key", "id")
    text = "id,Price,at,code\n1,1.50,2024-01-01T00:00:00Z,007\n"
    load(davit, db, text, *create, "-dryRun", "true")
    assert db.tables() == []
    load(davit, db, text, *create)
    davit.write("more.jsonl", '{"id":2,"doc":{"a":1},"tags":["x"]}\n')
    for dry in ("true", "false"):
        davit("load", "-url", "more.jsonl", *db.options("t"), "--schema.onNewField", "add",
              "--schema.types", '{tags:"list<text>"}', "-dryRun", dry)
    assert db.sql('SELECT id, "Price"::text, code, doc, tags FROM t ORDER BY id') == [
        (1, "1.50", "007", None, None), (2, None, None, {"a": 1}, ["x"])]


def test_the_example(davit, db):
    examples = ROOT / "conf/examples"
    for _ in range(2):
        davit("run", examples / "base.conf", "-f", examples / "postgres.conf", *db.args)
    assert db.sql("SELECT count(*) FROM ports") == [(5,)]


def test_partitions_and_views(davit, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);"
           "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (100);"
           "CREATE TABLE high PARTITION OF t FOR VALUES FROM (100) TO (20000);"
           "CREATE VIEW shown AS SELECT * FROM t")
    rows = [(i, "v" * 400) for i in range(20_000)]
    assert load(davit, db, text_of(rows[1:] + [(-1, "x")]), code=1)["rejected"] == 1
    davit("load", *db.options("shown"), stdin=text_of(rows[:1]))
    for name in ("t", "SHOWN", f"{db.schema}.t"):
        lines = davit("unload", *db.options(name)).stdout.decode().splitlines()
        assert sorted(lines) == sorted(text_of(rows).splitlines())
    assert "did you mean shown" in davit("count", *db.options("shwon"), code=3).err


@pytest.mark.parametrize("limit", [(), ("--connector.maxRecords", 150)], ids=["pages", "keys"])
def test_a_few_pages_with_long_values_are_read_on_several_connections(davit, db, limit):
    db.sql("""CREATE TABLE t (id int PRIMARY KEY, v text);
        ALTER TABLE t ALTER v SET STORAGE EXTERNAL;
        INSERT INTO t SELECT id, repeat('v', 30000) FROM generate_series(1, 400) id""")
    davit("unload", *db.options("t"), "-url", "out", "-header", "false", *limit,
          "-m", "id = id, v = v, reader = pg_backend_pid()")
    rows = [line.split(",") for file in sorted(davit.dir.glob("out/*.csv"))
            for line in file.read_text().split()]
    assert [row[:2] for row in rows] == [[str(i), "v" * 30000] for i in range(1, 401)]
    assert len({row[2] for row in rows}) > 1


def test_an_unload_sees_one_snapshot(davit, db):
    db.sql("CREATE TABLE t AS SELECT id, repeat('o', 1000) v FROM generate_series(1, 40000) id")
    with davit.start("unload", *db.options("t"), "--executor.maxMemory", "16MiB") as process:
        start = process.stdout.readline()
        db.sql("UPDATE t SET v = 'new' WHERE id % 10 = 0; INSERT INTO t VALUES (0, 'new')")
        lines = (start + process.stdout.read()).decode().split()
        assert process.wait() == 0
    assert lines[1:] == [f"{i},{'o' * 1000}" for i in range(1, 40_001)]


def test_a_replacement_spares_other_tables(davit, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old');"
           "CREATE TABLE child (id int REFERENCES t DEFERRABLE); INSERT INTO child VALUES (1)")
    replace = ("--schema.replace", "true")
    load(davit, db, "id,v\n2,new\n", *replace, code=3)
    load(davit, db, "id,v\n1,new\n", *replace)
    db.sql("CREATE TABLE fragile (id int REFERENCES t ON DELETE CASCADE)")
    assert "fragile" in load(davit, db, "id,v\n1,newer\n", *replace, code=3)["errors"][0]
    assert rows_of(db) == [(1, "new")]


def test_a_partial_replacement_spares_the_other_rows(davit, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v int REFERENCES t ON DELETE CASCADE);"
           "INSERT INTO t VALUES (1, NULL), (2, 1)")
    summary = load(davit, db, "id,v\n1,\n", "--schema.replaceWhere", "id = 1", code=3)
    assert "ON DELETE" in summary["errors"][0] and rows_of(db) == [(1, None), (2, 1)]
    load(davit, db, "id,v\n3,\n", "--schema.replace", "true")
    assert rows_of(db) == [(3, None)]


def test_passwords_and_few_privileges(davit, db):
    role = db.schema
    db.sql(f"""CREATE ROLE {role} LOGIN PASSWORD 'SECRET@/'; CREATE TABLE t (id serial, v text);
        GRANT USAGE ON SCHEMA {role} TO {role}; GRANT INSERT ON t TO {role};
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t WITH CHECK (id < 9)""")
    davit.write("pgpass", f"*:*:*:{role}:SECRET@/\n").chmod(0o600)
    cases = [(":SECRET%40%2F", {}, 1), ("", {"PGPASSWORD": "SECRET@/"}, 1),
             ("", {"PGPASSFILE": "pgpass"}, 1), (":SECRET", {}, 3), (":a@SECRET", {}, 3),
             (":SECRET/a", {}, 3), (":SECRET%zz", {}, 3)]
    for i, (password, environment, code) in enumerate(cases):
        result = davit("load", "-db", db.url(role + password), "-t", "t", env=environment,
                       stdin=f"id,v\n{i},a\n9,b\n", code=code)
        assert "SECRET" not in result.err
        assert code == 3 or "is not moved" in result.err
    assert rows_of(db) == [(0, "a"), (1, "a"), (2, "a")]
    assert b"SECRET" not in davit.logged("*")


def test_no_part_of_a_password_parameter_is_taken_for_the_host(davit):
    url = "postgresql://localhost?password=a@%2FSECRET"
    result = davit("count", "-db", url, "-t", "t", code=3)
    assert "%40" in result.err and "SECRET" not in result.err


def test_a_signal_ends_a_wait_for_a_lock(davit, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v text)")
    davit.write("in.csv", text_of(numbered(1)))
    other = psycopg2.connect(db.url())
    other.cursor().execute("INSERT INTO t VALUES (0, 'other')")
    with davit.start("load", "-url", "in.csv", *db.options("t")) as process:
        eventually(lambda: db.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
        process.terminate()
        assert process.wait(30) == 4
    other.close()


@pytest.mark.parametrize("state", STATES)
def test_cut_connections_neither_lose_nor_double_rows(davit, db, state):
    db.sql("CREATE TABLE t (id int, v text CHECK (id % 1000 <> 7))")
    rows = numbered(6000)
    davit.write("in.csv", text_of(rows))
    faults = {2: REPLY_LOST, 5: REQUEST_LOST, 8: REPLY_LOST, 9: REPLY_LOST}
    with Proxy(db.port, faults | ({} if state else {12: LEFT_OPEN})) as proxy:
        summary = davit.summary("load", "-url", "in.csv", "-db", db.url(port=proxy.port), "-t", "t",
                                "--executor.maxPerSecond", 10_000, "--store.maxConnections", 4,
                                *state, code=1)
    assert not proxy.faults
    assert (summary["rejected"], summary["in_doubt"]) == (6, 0)
    assert rows_of(db) == [row for row in rows if row[0] % 1000 != 7]
    assert sorted(davit.logged("*.bad").decode().splitlines()) == sorted(
        text_of(rows[7::1000]).splitlines())
    assert db.tables() == ["t"]


def test_a_cut_during_an_unload_is_no_success(davit, db):
    db.sql("CREATE TABLE t AS SELECT 1 id")
    with Proxy(db.port, {0: REQUEST_LOST}, b"TO STDOUT") as proxy:
        davit("unload", "-db", db.url(port=proxy.port), "-t", "t", "-url", "out", code=3)
    assert not (davit.dir / "out/_manifest").exists()


def kill_midway(davit, db, *command):
    with davit.start(*command, "--executor.maxPerSecond", 5000):
        eventually(lambda: db.sql("SELECT count(*) FROM t")[0][0] > 1500)


@pytest.mark.parametrize("state", STATES)
def test_large_rows_share_the_connections_and_resume_as_they_were_dealt(davit, db, state):
    """The second connection commits nothing in the first run, so it has no mark of its own."""
    db.sql("CREATE TABLE t (id int, v text, sender int DEFAULT pg_backend_pid())")
    rows = [(i, "x" * 300_000) for i in range(12)]
    davit.write("in.csv", text_of(rows))
    command = ("load", "-url", "in.csv", *db.options("t"), "--store.maxConnections", 2, *state)
    davit(*command)
    assert db.sql("SELECT count(DISTINCT sender) FROM t") == [(2,)]

    db.sql("""TRUNCATE t; CREATE FUNCTION stall(id int) RETURNS bool LANGUAGE sql
        AS 'SELECT id <> 3 OR pg_advisory_xact_lock_shared(300000) IS NOT NULL';
        ALTER TABLE t ADD CHECK (stall(id)); SELECT pg_advisory_lock(300000)""")
    with davit.start(*command, "--job.resume", "never"):
        eventually(lambda: db.sql("SELECT count(*) FROM t") != [(0,)])
    db.sql("SELECT pg_advisory_unlock(300000)")
    davit(*command)
    assert db.sql("SELECT id, v FROM t ORDER BY id") == rows


@pytest.mark.parametrize("damage", ['{"lanes": 3}', '{"version": 2, "stride": 1}',
                                    '{"version": 2, "stride": 0}', '{"lane": 2}'])
def test_marks_that_disagree_on_how_rows_were_dealt_are_refused(davit, db, damage):
    db.sql("CREATE TABLE t (id int, v text)")
    davit.write("in.csv", text_of(numbered(20_000)))
    command = ("load", "-url", "in.csv", *db.options("t"), "--store.maxConnections", 2,
               "--job.state", "store")
    with davit.start(*command, "--executor.maxPerSecond", 5000):
        eventually(lambda: db.sql("SELECT 1 FROM t LIMIT 1")
                   and db.sql("SELECT count(*) FROM _davit_progress") == [(2,)])
    db.sql(f"UPDATE _davit_progress SET mark = mark::jsonb || '{damage}' WHERE lane = 1")
    assert "saved progress is damaged" in davit(*command, code=3).err
    assert db.sql("SELECT count(*) < 20000, count(*) = count(DISTINCT id) FROM t") == [(True, True)]


def test_skipped_records_do_not_make_small_rows_seem_large(davit, db):
    db.sql("CREATE TABLE t (id int, v text, sender int DEFAULT pg_backend_pid())")
    load(davit, db, text_of(numbered(200_000)), "-skipRecords", 199_900)
    assert db.sql("SELECT count(*), count(DISTINCT sender) FROM t") == [(100, 1)]


def test_a_copy_of_partitions_resumes_after_their_long_values_have_left_dead_space(davit, db):
    db.sql("""CREATE TABLE t (id int, v text); CREATE TABLE s (LIKE t) PARTITION BY HASH (id);
        CREATE TABLE even PARTITION OF s FOR VALUES WITH (modulus 2, remainder 0);
        CREATE TABLE odd PARTITION OF s FOR VALUES WITH (modulus 2, remainder 1);
        ALTER TABLE s ALTER v SET STORAGE EXTERNAL;
        INSERT INTO s SELECT id, 'v' FROM generate_series(1, 20000) id""")
    command = ("copy", "-db", db.url(), "-t", "s", "--target.store.url", db.url(),
               "--target.schema.table", "t")
    kill_midway(davit, db, *command)
    db.sql("BEGIN; INSERT INTO s VALUES (0, repeat('v', 30000000)); ROLLBACK")
    davit(*command)
    assert db.sql("SELECT count(*), count(DISTINCT id) FROM t") == [(20000, 20000)]


def test_progress_in_the_database_outlives_the_disk(davit, db):
    db.sql("CREATE TABLE t (id serial, v text)")
    davit.write("in.csv", text_of(numbered(30_000)))
    command = ("load", "-url", "in.csv", *db.options("t"), "--job.state", "store")
    kill_midway(davit, db, *command)
    assert db.tables() == ["_davit_progress", "t"]
    davit(*command, "-logDir", "elsewhere")
    assert (rows_of(db), db.tables()) == (numbered(30_000), ["t"])
    assert db.sql("SELECT nextval('t_id_seq')") == [(30_000,)]


@pytest.mark.parametrize("change, message", [
    ("DELETE FROM t WHERE id % 2 = 0", "rows have been removed"),
    ("ALTER TABLE t ADD PRIMARY KEY (id)", "keys have changed")])
def test_a_load_is_not_resumed_into_a_changed_table(davit, db, change, message):
    db.sql("CREATE TABLE t (id int, v text)")
    davit.write("in.csv", text_of(numbered(30_000)))
    command = ("load", "-url", "in.csv", *db.options("t"), "--store.maxConnections", 2)
    kill_midway(davit, db, *command)
    db.sql(change)
    assert message in davit(*command, code=3).err


def test_rows_that_a_policy_hides_are_not_taken_for_removed(davit, db):
    role = db.schema
    db.sql(f"""CREATE ROLE {role} LOGIN PASSWORD 'word'; CREATE TABLE t (id int, v text);
        GRANT USAGE ON SCHEMA {role} TO {role}; GRANT INSERT, SELECT ON t TO {role};
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY p ON t FOR INSERT WITH CHECK (true)""")
    davit.write("in.csv", text_of(numbered(30_000)))
    command = ("load", "-url", "in.csv", "-db", db.url(f"{role}:word"), "-k", role, "-t", "t")
    kill_midway(davit, db, *command)
    davit(*command)
    assert rows_of(db) == numbered(30_000)


def test_a_load_killed_before_its_summary_is_not_doubled_on_fewer_connections(davit, db):
    db.sql("CREATE TABLE t (id int, v text)")
    davit.write("in.csv", text_of(numbered(3)))
    command = ("load", "-url", "in.csv", *db.options("t"), "--store.maxConnections")
    davit(*command, 2)
    [path] = davit.dir.glob("logs/state/load-*.json")
    path.write_text(path.read_text().replace('"finished"', '"written"'))
    assert "already loaded" in davit(*command, 1, code=3).err
    assert rows_of(db) == numbered(3)


@pytest.mark.parametrize("resends", [False, True])
def test_a_receipt_from_another_cluster_is_not_believed(davit, db, resends):
    db.sql("CREATE TABLE t (id int, v text)")
    davit.write("in.csv", text_of(numbered(30_000)))
    command = ("load", "-url", "in.csv", *db.options("t"))
    kill_midway(davit, db, *command)
    [(cluster,)] = db.sql("SELECT system_identifier::text FROM pg_control_system()")
    path = next(davit.dir.glob("logs/state/load-*.json"))
    path.write_text(path.read_text().replace(cluster, "1"))
    if resends:
        assert davit.summary(*command, "--job.acceptDuplicates", "true")["in_doubt"] == 0
        assert db.sql("SELECT count(DISTINCT id) FROM t") == [(30_000,)]
    else:
        assert davit.summary(*command, code=8)["in_doubt"] > 0
        assert db.sql("SELECT count(*) - count(DISTINCT id) FROM t") == [(0,)]


def test_a_load_outlives_crashes_of_the_server(davit):
    server = Server("synchronous_commit=off", "wal_writer_delay=10s", "fsync=off")
    try:
        db = PostgreSQL(server.port)
        db.sql("CREATE TABLE t (id int, v text); CHECKPOINT")
        davit.write("in.csv", text_of(numbered(20_000)))
        with davit.start("load", "-url", "in.csv", *db.options("t"), "--executor.maxPerSecond",
                         10_000) as process:
            for rows in (1000, 9000):
                eventually(lambda: db.sql("SELECT count(*) FROM t")[0][0] > rows)
                server.crash()
                server.start()
                db.connect()
            assert process.wait(60) == 0, process.stderr.read()
        assert rows_of(db) == numbered(20_000)
    finally:
        server.remove()


@pytest.mark.parametrize("key, rows", [
    ("i", 150_000), ("md5(i::text)::uuid", 3000), ("E'it''s \\\\ ' || i", 3000),
    ("timestamptz '2020-01-01' + i * interval '1.000001 s'", 3000), ("i / 7.0", 3000)])
def test_an_unload_goes_on_by_the_key(davit, db, key, rows):
    """Rows that change between the runs move to other pages."""
    db.sql(f"CREATE TABLE t AS SELECT i % 5 AS part, {key} AS k, i, repeat('x', 40) AS filler "
           f"FROM generate_series(1, {rows}) i; ALTER TABLE t ADD PRIMARY KEY (part, k)")
    command = ("unload", *db.options("t"), "-url", "out", "-maxRecords", rows // 30)
    with davit.start(*command, "--executor.maxPerSecond", rows // 5) as process:
        while not list(davit.dir.glob("out/*2.csv")):
            assert process.poll() is None
            time.sleep(0.01)
    db.sql("UPDATE t SET filler = 'y' WHERE i % 10 = 0")
    assert "spans snapshots" in davit(*command).err
    found = [int(line.split(",")[2]) for path in davit.dir.glob("out/*.csv")
             for line in path.read_text().splitlines()[1:]]
    assert sorted(found) == list(range(1, rows + 1))


def test_a_lost_connection_is_not_taken_for_a_server_without_receipts(davit, db):
    db.sql("CREATE TABLE t (id int)")
    with Proxy(db.port, {0: REQUEST_LOST}, b"pg_walfile_name(pg_current") as proxy:
        result = davit("load", "-db", db.url(port=proxy.port), "-t", "t", stdin="id\n1\n", code=3)
    assert "cannot be asked" not in result.err
