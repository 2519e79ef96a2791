"""schema.columns and schema.filter."""

import json
import os
import subprocess
import sys
import time

import pytest
from harness import ENVIRONMENT, PROGRAM, ROOT

sys.path.append(str(ROOT / "tests" / "spark"))
import compare  # noqa: E402

CC = os.environ.get("CC", "cc")
PEOPLE = "id,name,price\n1, Ann ,1.50\n2,bob,x\n3,,20\n"
TABLE = ("CREATE TABLE t (id integer PRIMARY KEY, name text, price real);"
         "INSERT INTO t VALUES (1, 'ann', 1.5), (2, 'bob', 0), (3, NULL, 20), (4, 'di', 4)")


def options(columns=None, keep=None):
    return [*(["--schema.columns", columns] if columns else []),
            *(["--schema.filter", keep] if keep else [])]


def counts(summary):
    return summary["written"], summary["rejected"], summary["skipped"]


def test_recorded_answers_of_spark(tmp_path, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    cases = compare.recorded()
    assert len(cases) > 300
    assert list(compare.differences(str(PROGRAM), tmp_path, cases)) == []


def test_examples_of_lindorms_manual(davit):
    davit.write("in.csv", "intcol,nullable_stringcol,stringcol,stringcol2\n7,,a,abc\n")
    davit.script("CREATE TABLE t (a text, b integer, c text, d text, e integer, f text, g text, "
                 "h text)")
    columns = ["CAST(intcol as string)", "TRY_CAST('abc' as INT)",
               "COALESCE(nullable_stringcol,'')", "DATE_FORMAT('2023-08-15', 'MM/dd/yyyy')",
               "UNIX_MILLIS(CURRENT_TIMESTAMP())", "CONCAT(stringcol, 'hello', ' world')",
               "SUBSTRING('Spark SQL', 7)", "MD5(stringcol2)"]
    before = int(time.time() * 1000)
    davit("load", "-url", "in.csv", "-t", "t", *options(json.dumps(columns)),
          "-m", "0=a, 1=b, 2=c, 3=d, 4=e, 5=f, 6=g, 7=h")
    [row] = davit.rows("SELECT * FROM t")
    assert before <= row[4] <= time.time() * 1000
    assert row[:4] + row[5:] == ("7", None, "", "08/15/2023", "ahello world", "SQL",
                                 "900150983cd24fb0d6963f7d28e17f72")


@pytest.mark.parametrize("name, content, columns, keep, more, rows", [
    ("a.csv", PEOPLE, "*, upper(trim(NAME)) AS name", "id <> 2", [],
     [(1, "ANN", "1.50"), (3, None, "20")]),
    ("a.csv", PEOPLE, "id, id AS again, _line, _file LIKE '%a.csv' AS f", "id = 3", [],
     [(3, 3, 4, 1)]),
    ("a.csv", PEOPLE, "* EXCEPT (name, price), id * 2 twice", "name IS NULL", [], [(3, 6)]),
    ("a.csv", PEOPLE, "coalesce(price, '-') AS p", "id = 2", ["-nullStrings", "x"], [("-",)]),
    ("a.csv", "1,a\n2,b\n", "_c1 || _c0 AS v", None, ["-header", "false"], [("a1",), ("b2",)]),
    ("a.csv", "1,a\n2,b\n", None, "_c0 > 1", ["-header", "false"], [(2, "b")]),
    ("day=5/a.csv", PEOPLE, "day + 1 AS next", "id = 1", ["-url", "."], [(6, 5)]),
    ("a.jsonl", '{"n":2,"u":{"c":"x"}}\n{"n":1.25}\n{"n":"4"}\n{}\n',
     "n * 2 AS n, upper(u.c) AS c, typeof(n) AS t", None, [],
     [(4, "X", "bigint"), (2.5, None, "double"), (8, None, "string"), (None, None, "void")]),
    ("a.jsonl", '{"a":1,"b":2}\n{"a":2,"c":5}\n{"a":3}\n', "*, a + 1 AS a", "a IN (1, 2)", [],
     [(2, 2, None), (3, None, 5)]),
    ("a.jsonl", '{"n":12345678901234567890.12}\n', "CAST(n + 1 AS STRING) AS n", None, [],
     [("12345678901234567891.12",)]),
])
def test_load(davit, name, content, columns, keep, more, rows):
    davit.write(name, content)
    source = [] if "-url" in more else ["-url", name]
    davit.summary("load", *source, "-t", "t", *options(columns, keep), *more)
    assert davit.rows("SELECT * FROM t") == rows


@pytest.mark.parametrize("dry", ["true", "false"])
def test_a_failure_rejects_only_its_row(davit, dry):
    davit.write("in.csv", PEOPLE)
    summary = davit.summary("load", "-url", "in.csv", "-t", "t", "-dryRun", dry, code=1,
                            *options("id, CAST(price AS DOUBLE) * 2 AS price", "id < 3"))
    assert counts(summary) == (1, 1, 1)
    assert "TRY_CAST" in str(summary["errors"])
    assert davit.logged("mapping.bad").endswith(b"2,bob,x\n")


def test_a_created_table_has_the_types(davit):
    davit.write("in.csv", "a\n1\n")
    davit("load", "-url", "in.csv", "-t", "t",
          *options("CAST(a AS STRING) AS s, a + 1 AS i, a / 2 AS d, a = 1 AS b, unhex(a) AS x"))
    assert davit.rows("SELECT * FROM t") == [("1", 2, 0.5, 1, b"\x01")]


@pytest.mark.parametrize("columns, keep, message, needs_source", [
    ("uper(name)", None, "did you mean upper?", False),
    ("id, substring(name)", None, "substring takes 2 to 3 arguments", False),
    ("id +", None, "at the end: expected a value", False),
    ("CAST(id AS intt)", None, "expected a type", False),
    ("regexp_extract(name, '(')", None, "regular expression is not valid", False),
    ("to_date(name, 'YYYY')", None, "has no Y", False),
    ("1 / 0", None, "division by zero", False),
    ("X'ZZ'", None, "at character 2: expected hex digits", False),
    ("(" * 300 + "1" + ")" * 300, None, "limit of 200", False),
    ("1" + "+id" * 300, None, "limit of 200", False),
    ("nullif(" * 40 + "name" + ", 'x')" * 40, None, "limit of 1000000 steps", False),
    ("now() + INTERVAL 1.5 SECONDS", None, "a whole number", False),
    (r"name RLIKE r'(?iU)\w+'", None, "(?U) is not supported", False),
    ("xxhash64(double(price))", None, "does not take (double)", False),
    (None, "length(name)", "expected a condition", False),
    ("upper(nmae)", None, 'did you mean "name"?', True),
    ("id * price", None, "* does not take (string, string)", True),
])
def test_refused_before_the_first_row(davit, columns, keep, message, needs_source):
    davit.write("in.csv", PEOPLE)
    arguments = ["-url", "in.csv", "-t", "t", *options(columns, keep)]
    assert message in davit("load", *arguments, code=3).err
    assert davit.rows("SELECT name FROM sqlite_master") == []
    checked = davit("config", "check", *arguments, code=0 if needs_source else 3)
    assert needs_source or message in checked.stdout.decode()


VALUES = {
    "DATE '2024-03-01' + INTERVAL -1 DAY": "2024-02-29",
    "DATE '2024-03-01' - INTERVAL -2 days": "2024-03-03",
    "interval + interval - 1": "3",
    "1 + interval - 1 DIV 1": "2",
    r"regexp_replace('aé1!', r'\p{Alpha}', '-')": "-é1!",
    r"regexp_replace('aÉ1!B', r'[\p{Punct}\p{Upper}]', '')": "aÉ1",
    r"regexp_replace('aé1', r'\P{Alnum}|\Q\p{Digit}\E', '')": "a1",
    r"regexp_replace('aé1', r'\p{L}', '')": "1",
    "regexp_replace('a😀', '', '-')": "-a-😀-",
    "timestamp('2024-01-31 01:02:03.123456789Z')": "2024-01-31 01:02:03.123456",
    "timestamp('2024-01-31 01:02:03.1234567891')": "2024-01-31 01:02:03.123456",
    "TRY_CAST('2024-01-31 01:02:031' AS TIMESTAMP)": None,
    "TRY_CAST('2024-01-311' AS DATE)": None,
    "TRY_CAST('1.0' AS INT)": None,
    "try_divide(int('x'), 0)": None,
    "try_mod(int('x'), 0.0)": None,
    "try_mod(7, interval)": "1",
    "hex(x'aBc') || hex(X'')": "0ABC",
    "date_format('0987-06-05 04:03:02.019876', 'yyyy.MM.dd HH:mm:ss.SSSS')":
        "0987.06.05 04:03:02.0198",
    "date_format('1969-12-31 23:59:58', 'ddMMyy')": "311269",
    "date_format('1969-12-31 23:59:58', 'HH:mm')": "23:59",
    "date_format('12024-01-02', 'yyyy-MM-dd')": "+12024-01-02",
}


@pytest.mark.parametrize("expression, values", [
    ("coalesce(t, NOON)", ["2024-01-31 01:02:03", "2024-07-01 12:00:00"]),
    ("if(t IS NULL, NOON, t)", ["2024-01-31 01:02:03", "2024-07-01 12:00:00"]),
    ("greatest(absent, NOON)", ["2024-07-01 12:00:00"] * 2),
    ("timestampadd(HOUR, n, NOON)", ["2024-07-01 13:00:00", "2024-07-01 14:00:00"]),
])
def test_a_timestamp_with_no_zone_stays_one_beside_untyped_fields(davit, expression, values):
    davit.write("in.jsonl", '{"t":"2024-01-31 01:02:03","n":1}\n{"n":2}\n')
    time = expression.replace("NOON", "CAST('2024-07-01 12:00:00' AS timestamp_ntz)")
    davit("load", "-url", "in.jsonl", "-t", "t", "--codec.timeZone", "Asia/Tokyo",
          *options(f"string({time}) AS shown, typeof({time}) AS type"))
    assert davit.rows("SELECT * FROM t") == [(value, "timestamp_ntz") for value in values]


def test_values(davit):
    davit.write("in.jsonl", '{"interval":2}\n')
    columns = [f"string({text}) AS c{number}" for number, text in enumerate(VALUES)]
    davit("load", "-url", "in.jsonl", "-t", "t", *options(json.dumps(columns, ensure_ascii=False)))
    assert dict(zip(VALUES, *davit.rows("SELECT * FROM t"))) == VALUES


@pytest.mark.parametrize("column, size, count, message", [
    ("length(repeat('x', n))", 2_000_000_000, 1, "limit of 64 MiB"),
    ("length(rpad('x', n))", 2_000_000_000, 1, "limit of 64 MiB"),
    ("length(repeat(repeat('x', 1000), n DIV 1000))", 60_000_000, 50, "limit of 256 MiB"),
    ("size(split(repeat('x', n), ''))", 5_000_000, 1, "limit of 64 MiB"),
    ("int(repeat('ab', n) RLIKE '^(a|b)*$')", 2_000_000, 1, "too many steps"),
])
def test_a_row_cannot_take_all_memory(davit, column, size, count, message):
    davit.write("in.csv", "n\n" + "1\n" * 99 + f"{size}\n" * count + "1\n")
    davit.script("CREATE TABLE t (n integer, v integer)")
    summary = davit.summary("load", "-url", "in.csv", "-t", "t", *options(f"n, {column} AS v"),
                            code=1)
    assert message in str(summary["errors"])
    assert davit.rows("SELECT count(*) FROM t WHERE n = 1") == [(100,)]


def test_unload(davit):
    davit.script(TABLE)
    summary = davit.summary("unload", "-t", "t", "-url", "out/", code=1,
                            *options("upper(name) AS name, 6 / price AS share", "name <> 'di'"))
    assert counts(summary) == (1, 1, 2)
    assert [path.read_text() for path in davit.dir.glob("out/*.csv")] == ["name,share\nANN,4.0\n"]
    manifest = json.loads((davit.dir / "out/_manifest").read_text())
    assert (manifest["rejected"], manifest["skipped"]) == (1, 2)
    assert b"2, bob" in davit.logged("mapping-errors.log")


def test_count_says_that_it_has_no_filter(davit):
    davit.script(TABLE)
    counted = davit("count", "-t", "t", *options(keep="id = 1"))
    assert counted.stdout == b"4\n"
    assert "does not apply schema.filter" in counted.err


def test_decimals_reach_columns_of_other_numbers(davit):
    texts = ["-0.1", "3", "0", "99999999999.9999", "-123456.789", "0.0001"]
    davit.write("in.csv", "\n".join(["n", *texts]))
    davit.script("CREATE TABLE t (a real, b numeric)")
    davit("load", "-url", "in.csv", "-t", "t",
          *options("n::decimal(18,4) AS a, n::decimal(18,4) AS b"))
    assert davit.rows("SELECT * FROM t") == [(float(text), float(text)) for text in texts]


def test_copy_and_verify(davit):
    davit.script(TABLE)
    arguments = ["-t", "t", "--target.store.url", "sqlite:to.db",
                 *options("id, id * 10 AS ten, id + 1 AS next, upper(name) AS name", "price > 1")]
    assert counts(davit.summary("copy", *arguments)) == (3, 0, 1)
    assert davit.rows("SELECT * FROM t", "to.db") == [(1, 10, 2, "ANN"), (3, 30, 4, None),
                                                      (4, 40, 5, "DI")]
    davit("verify", *arguments)


def test_a_resumed_load_keeps_its_expressions_counts_and_clock(davit):
    davit.write("in.csv", "n\n" + "".join(f"{n}\n" for n in range(1, 101)))
    davit.script("CREATE TABLE t (n integer, at integer)")
    load = ["load", "-url", "in.csv", "-t", "t", "--schema.columns",
            "n, unix_micros(now()) + 0 DIV (n - 50) AS at"]
    davit(*load, *options(keep="n % 2 = 0"), "-maxErrors", "0", code=2)
    assert "settings" in davit(*load, *options(keep="n % 2 = 1"), code=3).err
    assert counts(davit.summary(*load, *options(keep="n % 2 = 0"), code=1)) == (49, 1, 50)
    assert davit.rows("SELECT count(DISTINCT n), count(DISTINCT at) FROM t") == [(49, 1)]


def test_functions_of_a_shared_object(davit):
    subprocess.run([CC, "-shared", "-fPIC", "-I", ROOT / "src/mapping/expr", "-o", "own.so",
                    ROOT / "contrib/functions/example.c"], cwd=davit.dir, check=True)
    davit.write("in.csv", "id,card\n1,4242424242424242\n2,4242424242424241\n3,42x\n4,\n")
    load = ["load", "-url", "in.csv", "-t", "t",
            *options("id, keep_last(card, 4) AS card", "LUHN(card)"), "--schema.functions"]
    assert "schema.functions" in davit(*load, "in.csv", code=3).err
    summary = davit.summary(*load, "own.so", code=1)
    assert counts(summary) == (1, 1, 2)
    assert "luhn: expected only digits" in str(summary["errors"])
    assert davit.rows("SELECT * FROM t") == [(1, "************4242")]


def test_looking_at_a_job_runs_none_of_its_code(davit):
    davit.write("own.c", '#include <stdio.h>\n'
                '__attribute__((constructor)) static void mark(void) { fopen("ran", "w"); }\n')
    subprocess.run([CC, "-shared", "-fPIC", "-o", "own.so", "own.c"], cwd=davit.dir, check=True)
    davit.write("in.csv", PEOPLE)
    job = ["-url", "in.csv", "-t", "t", *options("own(id) + 1 AS id", "own(name)")]
    for command in "show", "check":
        davit("config", command, *job, "--schema.functions", "own.so")
    wrong = davit("config", "check", *job[:4], *options("upper(own(id), 1)"),
                  "--schema.functions", "own.so", code=3)
    assert b"upper takes 1 argument" in wrong.stdout
    missing = davit("config", "check", *job, "--schema.functions", "other.so", code=3)
    assert b"there is no file other.so" in missing.stdout
    assert not (davit.dir / "ran").exists()
    assert "does not define" in davit("load", *job, "--schema.functions", "own.so", code=3).err
    assert (davit.dir / "ran").exists()
