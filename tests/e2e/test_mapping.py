"""Which field fills which column, on load and unload."""

import json

import pytest

TABLE = "CREATE TABLE t (id INT NOT NULL PRIMARY KEY, a TEXT, b INTEGER DEFAULT 7)"
NO_HEADER = ["-header", "false"]


def mapping(text):
    return ["-m", json.dumps(text)]


def load(davit, content, *args, table=TABLE, name="in.csv", **options):
    davit.script(table)
    davit.write(name, content)
    return davit("load", "-url", name.split("/")[0], "-t", "t", *args, **options)


def stored(davit):
    return davit.rows("SELECT * FROM t ORDER BY rowid")


@pytest.mark.parametrize("content, args, row", [
    ("key,tree,n,x\n1,ash,10,y\n", mapping("key = id, tree : a, n=b"), (1, "ash", 10)),
    ("KEY, tree\n1,ash\n", mapping("key=ID, tree=a"), (1, "ash", 7)),
    ("ash,x,10,1\n", NO_HEADER + mapping("3=id, 0=a, 2=b"), (1, "ash", 10)),
    ("p,q\nash,1\n", mapping("1=id, 0=a"), (1, "ash", 7)),
    ("10,1,ash\n", NO_HEADER + mapping("b, id, a"), (1, "ash", 10)),
    ("a,b,id\nash,10,1\n", mapping("b, id"), (1, None, 10)),
    ("1,ash,10\n", NO_HEADER, (1, "ash", 10)),
    ("1,ash\n", NO_HEADER, (1, "ash", 7)),
    ("1,ash,10\n", NO_HEADER + mapping("*=-a"), (1, None, 10)),
    ("id,a,b,n\n1,ash,10,99\n", mapping("*=*, n=b"), (1, "ash", 99)),
    ("id,a,b\n1,ash,10\n", mapping("*=[-a,-b]"), (1, None, 7)),
    ('Row #,"the ""n"""\n1,ash\n', mapping('"Row #"=id, "the ""n"""=a'), (1, "ash", 7)),
    ("n\n01\n", mapping("n=id, n=a, n=b"), (1, "01", 1)),
    ("id\n1\n", mapping("id=id, (text)'it''s'=a, (int)-5=b"), (1, "it's", -5)),
    ("id,x\n1,Ash\n", mapping("id=id, UPPER(x)=a, abs(-3)=b"), (1, "ASH", 3)),
    ("id,a,x\n1,ash,y\n", ["--schema.onNewField", "ignore"], (1, "ash", 7)),
    ("id,a,x\n1,ash,y\n", ["--schema.allowExtraFields", "true"], (1, "ash", 7)),
    ("id,a,x\n1,ash,y\n", ["--schema.onNewField", "add"], (1, "ash", 7, "y")),
    ("id\n1\n", mapping("id, a") + ["--schema.allowMissingFields", "true"], (1, None, 7)),
    ("id,a,b\n1,,\n", [], (1, None, None)),
    ("id,a,b\n1,,\n", ["--schema.nullToUnset", "true"], (1, None, 7)),
])
def test_load(davit, content, args, row):
    load(davit, content, *args)
    assert stored(davit) == [row]


@pytest.mark.parametrize("content, args, message", [
    ("id,a,x\n1,a,1\n", [], 'no column fits the field "x"'),
    ("1,a,2,3\n", NO_HEADER, "4 fields"),
    ("id,a,a\n1,a,b\n", ["--schema.onNewField", "ignore"], "fields 2 and 3 both fit"),
    ("a,b\nx,1\n", [], 'no field "id"'),
    ("id,a\n1,a\n", ["--schema.requireAllColumns", "true"], 'no field "b"'),
    ("id\n1\n", mapping("id=id, x=a"), 'no field "x"'),
    ("1\n", NO_HEADER + mapping("x=id"), "no header"),
    ("id\n1\n", mapping("id=id,\n a=="), "line 2, column 4"),
    ("id\n1\n", mapping("id=id,"), "expected a name"),
    ("id\n1\n", mapping("0=id, x=a"), "one style"),
    ("id\n1\n", mapping("*=*, *=-a"), "only one *"),
    ("id\n1\n", mapping("id=id, id=nowhere"), 'no column "nowhere"'),
    ("id\n1\n", mapping("*=-nowhere"), 'no column "nowhere"'),
    ("id\n1\n", mapping("id=id, x=a, y=a"), "mapped twice"),
    ("id\n1\n", mapping("x=a"), 'leaves out "id"'),
    ("id\n1\n", mapping("id=id, a=now()"), "goes on the left"),
    ("id\n1\n", mapping("id=id, (text)'x'=b"), 'does not fit column "b"'),
    ("id\n1\n", mapping("id=id, f(1; DROP TABLE t)=b"), "expected ',' or ')'"),
    ("id\n1\n", mapping("*=*, x=ttl(id)"), "not in the key"),
    ("id\n1\n", mapping("*=*, now()=writetime(*)"), "not a function"),
    ("id\n1\n", mapping("id") + ["-ttl", "true"], "need a * entry"),
    ("id\n1\n", mapping("f(" * 300 + ")" * 300 + "=id"), "200 deep"),
    ("id\n1\n", ["--schema.queryTimestamp", "soon"], "expected a time"),
])
def test_refusals(davit, content, args, message):
    assert message in load(davit, content, *args, code=3).err
    assert stored(davit) == []


@pytest.mark.parametrize("content, args, cause", [
    ("id,a,b\n1,ash,10\n,elm,20\n", [], "null"),
    ("1,ash,10\n2,elm\n", NO_HEADER, "no field at index 2"),
    ("1,ash,10\n2,elm,20,x\n", NO_HEADER, "field 4 fills no column"),
    ("id,a,b,\n1,ash,10,\n2,elm,20,x\n", [], "field 4 fills no column"),
    ("1,ash,10\n2,elm,20,x\n", NO_HEADER + mapping("id, a, b")
     + ["--schema.allowExtraFields", "false"], "allowExtraFields"),
])
def test_one_record_is_rejected(davit, content, args, cause):
    load(davit, content, *args, code=1)
    assert stored(davit) == [(1, "ash", 10)]
    assert cause in davit.logged("mapping-errors.log").decode()


def test_a_lacking_column_is_named(davit):
    assert 'no field for "b"' in load(davit, "id,a\n1,ash\n").err


@pytest.mark.parametrize("mode, rows", [
    ("update", [(1, "new", 1)]),
    ("upsert", [(1, "new", 1), (2, "other", 7)]),
    ("ignore", [(1, "old", 1), (2, "other", 7)]),
    ("delete", []),
])
def test_modes(davit, mode, rows):
    load(davit, "id,a\n1,new\n2,other\n", "--schema.mode", mode,
         table=TABLE + "; INSERT INTO t VALUES (1, 'old', 1)")
    assert stored(davit) == rows


def test_a_query_takes_fields_by_its_variables(davit):
    davit.script(TABLE)
    davit("load", "-db", "sqlite:davit.db", "-query", "INSERT INTO t VALUES (:key, :tree, 42)",
          *mapping("*=*, name=tree"), stdin="key,name,spare\n1,ash,x\n")
    assert stored(davit) == [(1, "ash", 42)]


def columns(davit):
    return [name for name, in davit.rows("SELECT name FROM pragma_table_info('t')")]


def test_a_created_table_has_all_that_is_mapped(davit):
    load(davit, 'n,v\n1,"a\nb"\n\n2,c\n', "--connector.recursive", "true",
         *mapping("*=*, n=id, n=again, _file=file, _line=line, (int)5=five"),
         table="", name="in/year=2024/a.csv")
    path = str(davit.dir / "in/year=2024/a.csv")
    assert columns(davit) == ["id", "again", "v", "file", "line", "five", "year"]
    assert stored(davit) == [(1, 1, "a\nb", path, 2, 5, 2024), (2, 2, "c", path, 5, 5, 2024)]


def test_blank_and_repeated_names_get_columns(davit):
    load(davit, ", a,a,A,a\n1,2,3,4,5\n", table="")
    assert columns(davit) == ["column_1", "a_2", "a", "A_4", "a_5"]
    assert stored(davit) == [(1, 2, 3, 4, 5)]


@pytest.mark.parametrize("table", [TABLE, ""])
def test_paths_reach_into_documents(davit, table):
    load(davit, '{"id":1,"tree":{"name":"ash","size":{"m":10}}}\n',
         *mapping("id=id, tree.name=a, tree.size.m=b"), table=table, name="in.jsonl")
    assert stored(davit) == [(1, "ash", 10)]


@pytest.mark.parametrize("text, written", [
    ('n=b, "Tree name"=a, key=id, again=id', "n,Tree name,key,again\n10,ash,1,1\n"),
    ("b, id", "b,id\n10,1\n"),
    ("5=a, 0=b", "0,5\n10,ash\n"),
    ("*=-a, n=b", "n,id\n10,1\n"),
    ("five=(int)5, loud=upper(a)", "five,loud\n5,ASH\n"),
])
def test_unload(davit, text, written):
    davit.script(TABLE + "; INSERT INTO t VALUES (1, 'ash', 10)")
    assert davit("unload", "-t", "t", *mapping(text)).stdout.decode() == written


@pytest.mark.parametrize("text, message", [
    ("x=a, x=b", "mapped twice"),
    ("now()=a", "goes on the right"),
    ("x=ttl(a, b)", "take one column"),
    ("*=[-id,-a,-b]", "no column to unload"),
])
def test_unload_refusals(davit, text, message):
    davit.script(TABLE)
    assert message in davit("unload", "-t", "t", *mapping(text), code=3).err
