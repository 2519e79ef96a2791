"""Comparing files with a table, and two tables."""

import csv
import io
import stat

import pytest

TABLES = ("verify", "-t", "t", "--target.store.url", "sqlite:to.db")


def found(davit, name):
    """The rows of a table of differences, less its header."""
    return sorted(list(csv.reader(io.StringIO(davit.logged(name).decode())))[1:])


def both(davit, script):
    davit.script(script)
    davit.script(script, "to.db")


@pytest.mark.parametrize("left, a, right, b, equal", [
    ("decimal text", "'1.50'", "real", "1.5", True),
    ("decimal text", "'1.5000000000000000001'", "real", "1.5", False),
    ("integer", "100", "decimal text", "'1.00e2'", True),
    ("integer", "9007199254740993", "real", "9007199254740992.0", False),
    ("real", "0.1", "real", "0.10000000000000002", False),
    ("real", "0.0", "real", "-0.0", True),
    ("text", "'9007199254740993'", "real", "9007199254740992.0", False),
    ("real", "0.1", "text", "'0.10000000000000000001'", False),
    ("text", "'1.10e0'", "real", "1.1", True),
    ("text", "'Infinity'", "real", "9e999", True),
    ("boolean", "1", "text", "'true'", True),
    ("datetime", "'2024-01-31 13:00:00'", "timestamp", "'2024-01-31T14:00:00+01:00'", True),
    ("datetime", "'2024-01-31 13:00:00'", "timestamp", "'2024-01-31 13:00:00.000000001'", False),
    ("date", "'2024-01-31'", "timestamp", "'2024-01-31T00:00:00Z'", True),
    ("uuid", "'123E4567-E89B-42D3-A456-426614174000'", "text",
     "'123e4567-e89b-42d3-a456-426614174000'", True),
    ("json text", """'{"a": 1.0, "b": [1, 2]}'""", "json text", """'{"b":[1,2],"a":1}'""", True),
    ("json text", "'[1, 2]'", "json text", "'[2, 1]'", False),
    ("json text", """'["1"]'""", "json text", "'[1]'", False),
    ("json text", """'{"a": true}'""", "json text", """'{"a": 1}'""", False),
    ("json text", "'[[false]]'", "json text", "'[[0]]'", False),
    ("json text", "'[true, false]'", "text", "'[true,false]'", True),
    ("json text", "'null'", "json text", "null", False),
    ("text", "''", "text", "null", False),
    ("text", "''", "integer", "null", False),
    ("integer", "0", "integer", "null", False),
    ("text", "'1.50'", "text", "'1.5'", False),
    ("text", "'a'", "text", "'a '", False),
    ("", "'1'", "", "1", False),
])
def test_by_value(davit, left, a, right, b, equal):
    davit.script(f"create table t (v {left}); insert into t values ({a})")
    davit.script(f"create table t (v {right}); insert into t values ({b})", "to.db")
    davit(*TABLES, code=0 if equal else 1)


def test_with_a_key(davit):
    both(davit, """create table t (id integer primary key, a text, b text);
        insert into t values (1, 'x', 'y'), (2, '=1+1', 'y'), (3, 'x', 'y'), (4, 'x', 'y')""")
    davit.script("""delete from t where id = 2; insert into t values (5, null, 'a,b');
        update t set a = 'y', b = 'x' where id = 3""", "to.db")
    summary = davit.summary(*TABLES, code=1)
    assert (summary["written"], summary["rejected"]) == (2, 3)
    assert found(davit, "missing.csv") == [["2", "'=1+1", "y"]]
    assert found(davit, "extra.csv") == [["5", "", "a,b"]]
    assert davit.logged("different.csv").decode().splitlines() == [
        "_side,_differs,id,a,b", "source,a; b,3,x,y", "target,a; b,3,y,x"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in davit.dir.glob("logs/*/*.csv")} == {0o600}


def test_without_a_key_rows_are_counted(davit):
    both(davit, "create table t (a, b); insert into t values (1, 2), (1, 2), (3, 4)")
    davit(*TABLES)
    davit.script("insert into t values (1, 2), (1, 2); update t set b = 5 where a = 3", "to.db")
    davit(*TABLES, code=1)
    assert found(davit, "missing.csv") == [["3", "4"]]
    assert found(davit, "extra.csv") == [["1", "2"], ["1", "2"], ["3", "5"]]


def test_more_differences_than_memory_holds(davit):
    both(davit, """create table t (id integer primary key, v);
        with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000)
        insert into t select i, printf('%0100d', i) from n""")
    davit.script("update t set v = 'x' where id % 3 = 0; delete from t where id % 3 = 1", "to.db")
    davit(*TABLES, "--executor.maxMemory", "16MiB", code=1)
    assert {int(row[0]) for row in found(davit, "missing.csv")} == set(range(1, 60_001, 3))
    assert len(found(davit, "different.csv")) == 40_000 and not davit.logged("extra.csv")


def test_differences_of_one_key_that_do_not_fit_give_no_verdict(davit):
    both(davit, "create table t (id integer, v)")
    davit.script("""with recursive n(i) as (select 1 union all select i + 1 from n where i < 60000)
        insert into t select 1, printf('%01000d', i) from n""")
    result = davit(*TABLES, "--schema.key", "id", "--executor.maxMemory", "16MiB", code=3)
    assert "do not fit in executor.maxMemory" in result.err


@pytest.mark.parametrize("name, text", [
    ("in.csv", "\ufeffID;Price;Day\r\n2;1.50;2024/01/31\r\n1;;\r\n"),
    ("in.jsonl", '{"id":2,"price":1.50,"day":"2024-01-31"}\n{"id":1}\n'),
])
def test_files_with_a_table(davit, name, text):
    davit.script("""create table t (id integer primary key, price real, day date);
        insert into t values (1, null, null), (2, 1.5, '2024-01-31')""")
    davit.write(name, text)
    davit("verify", "-url", name, "-t", "t")
    davit.script("update t set price = 1.51 where id = 2")
    davit("verify", "-c", "csv" if "csv" in name else "json", "-t", "t", stdin=text, code=1)
    assert [row[:4] for row in found(davit, "different.csv")] == [
        ["source", "price", "2", "1.5"], ["target", "price", "2", "1.51"]]


def test_columns_that_one_side_lacks(davit):
    davit.script("create table t (id integer primary key, a); insert into t values (7, 'x')")
    assert "id is not compared" in davit("verify", "-t", "t", stdin="a\nx\n").err
    assert "no column fits" in davit("verify", "-t", "t", stdin="a,b\nx,y\n", code=3).err


def test_a_column_of_only_a_later_file_is_not_passed_over(davit):
    davit.script("create table t (a text, b text); insert into t values ('x', null), ('y', 'z')")
    (davit.dir / "in").mkdir()
    davit.write("in/1.csv", "a\nx\n")
    davit.write("in/2.csv", "a,b\ny,wrong\n")
    assert "later file" in davit("verify", "-t", "t", "-url", "in", code=3).err
    (davit.dir / "in/1.csv").rename(davit.dir / "in/3.csv")
    davit("verify", "-t", "t", "-url", "in", code=1)
    assert found(davit, "missing.csv") == [["y", "wrong"]]


def test_a_record_that_cannot_be_read_is_a_difference(davit):
    davit.script("create table t (a integer); insert into t values (1)")
    assert "1 unreadable" in davit("verify", "-t", "t", stdin="a\n1\nx\n", code=1).err
    assert davit.logged("mapping.bad") == b"a\nx\n"


def test_files_and_a_target_are_not_both_taken(davit):
    both(davit, "create table t (a)")
    assert "one of them" in davit(*TABLES, "-url", davit.write("in.csv", "a\n1\n"), code=3).err
