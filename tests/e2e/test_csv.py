"""Reading and writing CSV: its options, and files as people save them."""

import csv
import io
import json
import random

import pytest

TABLE = "CREATE TABLE t (id INTEGER, v TEXT)"
CLEAN = [(1, "a"), (2, "b")]


def option(name, value):
    return [f"--connector.csv.{name}", json.dumps(value)]


def load(davit, content, *args, table=TABLE, **options):
    davit.script(table)
    davit.write("in.csv", content)
    return davit.summary("load", "-url", "in.csv", "-t", "t", *args, **options)


def stored(davit, table="t"):
    return davit.rows(f"SELECT * FROM {table} ORDER BY rowid")


@pytest.mark.parametrize("content, skipped", [
    ("\ufeffid,v\r\n1,a\r\n2,b", 0),
    ("id,v\r1,a\r2,b\r", 0),
    ("\nid,v\n1,a\r\n\r\n  \n2,b\r,\n\n,\n", 6),
    ("id;v\n1;a\n2;b\n", 0),
    ("id\tv\n1\ta\n2\tb\n", 0),
    ("id|v\n1|a\n2|b\n", 0),
    ("sep=;\nid;v\n1;a\n2;b\n", 0),
    (' V ,"ID"\na,1\n"b" ,2\n', 0),
    ("id,v,\n1,a,\n2,b,\n", 0),
    ("Report, January\n\nid,v\n1,a\n2,b\n", 2),
    ("Report;\nid;v\n1;a\n2;b\n", 1),
])
def test_loads_as_the_clean_file(davit, content, skipped):
    assert load(davit, content)["skipped"] == skipped
    assert stored(davit) == CLEAN


@pytest.mark.parametrize("body, args, values", [
    ('1,\n2,""\n3, \n4,5" nail\n', [], [None, "", " ", '5" nail']),
    ('1,"say ""hi"""\n2,"C:\\dir\\"\n', [], ['say "hi"', "C:\\dir\\"]),
    ('1,"a\\"b"\n2,"a\\\\b"\n3,"a\\nb"\n4,c\\\\d\n', [], ['a"b', "a\\b", "a\\nb", "c\\\\d"]),
    ('1,"a\\\\b"\n', [], ["a\\\\b"]),
    ('1,"a\\\\b"\n', option("defaultEscape", "backslash"), ["a\\b"]),
    ('1,"a""b\\\\"\n', option("defaultEscape", "backslash"), ['a"b\\\\']),
    ("1,'a,''b'\n2,\"kept\"\n", option("quote", "'"), ["a,'b", '"kept"']),
    ("1,þa,bþ\n", option("quote", "þ"), ["a,b"]),
    ('1,"a\n', option("quote", ""), ['"a']),
    ("#1,\"gone\n2,a # b\n", option("comment", "#"), ["a # b"]),
    ("1,a\r\n", option("newline", "\n"), ["a\r"]),
    ('1,\n2,""\n', option("nullValue", "none") + option("emptyValue", "blank"), ["none", "blank"]),
    ('1,  a \n2, " b,"\n', option("ignoreLeadingWhitespaces", True), ["a ", " b,"]),
    ('1, a\t\n2,"b "\n', option("ignoreTrailingWhitespaces", True), [" a", "b "]),
    ('1, a\n2," b "\n', option("ignoreLeadingWhitespacesInQuotes", True), [" a", "b "]),
    ('1,a \n2," b "\n', option("ignoreTrailingWhitespacesInQuotes", True), ["a ", " b"]),
    ('1,"a\r\nb\rc"\n', option("normalizeLineEndingsInQuotes", True), ["a\nb\nc"]),
    ("1,a\n,\n2,b\n", [], ["a", None, "b"]),
    ("1,a\n\n,\n", option("emptyRows", "keep"), ["a", None, None]),
    ("1,a;b;c\n2,d;e;f\n", [], ["a;b;c", "d;e;f"]),
    ("1,\\N\n2,\n3,a\\,\\n\\\\N\n", option("escapeStyle", "sequences"), [None, "", "a,\n\\N"]),
])
def test_values(davit, body, args, values):
    load(davit, "id,v\n" + body, *args)
    assert [row[1] for row in stored(davit)] == values


def test_long_delimiter_and_own_newline(davit):
    load(davit, 'id||v~1||a|b\n~2||"c~||"~', *option("delimiter", "||"), *option("newline", "~"))
    assert stored(davit) == [(1, "a|b\n"), (2, "c~||")]


@pytest.mark.parametrize("before, bad, after, args, cause", [
    ("1,a\n", '9,"x"y\n', "2,b\n", [], "stray quote"),
    ("1,a\n", '9,"x\n', "2,b\n", [], "not closed"),
    ("", '9,"x\n', '1,a\n2,"b"\n', [], "not closed"),
    ("1,a\n2,b\n", '9,"x', "", [], "cut off"),
    ("1,a\n2,b\n", "9", "", [], "cut off"),
    ("1,a\n", "9,x,y\n", "2,b\n", [], "3 fields where the header has 2"),
    ("1,a\n", '9,"x\\"y"\n', "2,b\n", option("escape", '"'), "connector.csv.escape"),
    ("1,a\n", "9,long\n", "2,b\n", option("maxCharsPerColumn", 3), "maxCharsPerColumn"),
])
def test_a_bad_record_costs_no_other(davit, before, bad, after, args, cause):
    assert load(davit, "id,v\n" + before + bad + after, *args, code=1)["rejected"] == 1
    assert stored(davit) == CLEAN
    assert davit.logged("connector.bad").decode() == "id,v\n" + bad.rstrip("\n") + "\n"
    assert cause in davit.logged("connector-errors.log").decode()


def test_an_unclosed_quote_with_more_than_the_limit_after_it(davit):
    row = "2," + "b" * 100_000 + "\n"
    summary = load(davit, 'id,v\n1,"a\n' + row * 900, "-dryRun", "true", code=1)
    assert (summary["read"], summary["rejected"]) == (901, 1)


@pytest.mark.parametrize("content, args, message", [
    ("Report\n\nid,v\n1,a\n2,b\n", [], "skipLines = 2"),
    ("Report,,\nid,v,w\n1,a,x\n2,b,y\n", [], "skipLines = 1"),
    ('id,"v\n1,a\n', [], "header has a stray or unclosed quote"),
    (b"id,caf\xe9\n1,a\n", [], "-encoding"),
    ("a,b,c\n1,2,3\n", option("maxColumns", 2), "maxColumns"),
    ("a,b\n", option("delimiter", '"'), "must differ"),
    ("a,b\n", option("quote", "ab"), "one character"),
])
def test_refusals_name_the_fix(davit, content, args, message):
    davit.write("in.csv", content)
    assert message in davit("load", "-url", "in.csv", "-t", "t", *args, code=3).err


def test_skip_lines(davit):
    load(davit, '"Report\n\nid,v\n1,a\n2,b\n', *option("skipLines", 2), table="")
    assert stored(davit) == CLEAN


AWKWARD = [None, "", " ", "a,b", "a;b;c", "x|y", "t\tt", 'say "hi"', '"', "back\\", '\\"', "\\\\",
           "\\N", "two\nlines", "cr\r", "\r\n", "#c", "\ufeffmark", "=1+1", "'=1", "-",
           "é東", "last"]


def fill(davit, width, values):
    names = ", ".join(f"c{i} TEXT" for i in range(width))
    davit.script(f"CREATE TABLE t ({names}); CREATE TABLE u ({names})")
    for value in values:
        literal = "NULL" if value is None else f"CAST(x'{value.encode().hex()}' AS TEXT)"
        davit.script("PRAGMA synchronous = OFF;"
                     f"INSERT INTO t VALUES ({', '.join([literal] * width)})")


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("args", [
    [], option("header", False), option("defaultEscape", "backslash"), option("comment", "#"),
    option("delimiter", "||") + option("newline", "\r\n"), option("quote", "'"),
    *(["-profile", name] for name in ("cqlsh", "postgres", "mysql", "excel")),
], ids=" ".join)
def test_what_is_unloaded_loads_again(davit, width, args):
    fill(davit, width, AWKWARD)
    davit("unload", "-t", "t", "-url", "out", *args)
    davit("load", "-t", "u", "-url", "out", *args)
    assert stored(davit, "u") == stored(davit)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("width", [1, 2])
def test_values_do_not_pass_for_the_delimiter(davit, header, width):
    fill(davit, width, ["a;b;c", "d;e;f", "g;h;i"])
    written = davit("unload", "-t", "t", *option("header", header)).stdout
    davit("load", "-t", "new", *option("header", header), stdin=written)
    assert stored(davit, "new") == stored(davit)


@pytest.mark.parametrize("args, written", [
    ([], 'c0,c1\n,\n"",""\n"a""\\","a""\\"\n x\\, x\\\n'),
    (option("escape", "\\"), 'c0,c1\n,\n"",""\n"a\\"\\\\","a\\"\\\\"\n x\\, x\\\n'),
    (option("nullValue", "NIL") + option("emptyValue", "BLANK") + option("newline", "\r\n")
     + option("ignoreLeadingWhitespaces", True) + option("header", False),
     'NIL,NIL\r\nBLANK,BLANK\r\n"a""\\","a""\\"\r\nx\\,x\\\r\n'),
])
def test_what_is_written(davit, args, written):
    fill(davit, 2, [None, "", 'a"\\', " x\\"])
    assert davit("unload", "-t", "t", *args).stdout.decode() == written


def test_excel_gets_no_formulas(davit):
    davit.script("""CREATE TABLE t ("=n" INTEGER, v TEXT);
                    INSERT INTO t VALUES (-1, '=1+1'), (2, '@x'), (3, ' +1'), (4, '''a')""")
    assert (davit("unload", "-t", "t", "-profile", "excel").stdout.decode()
            == "\ufeff'=n,v\n-1,'=1+1\n2,'@x\n3,' +1\n4,'a\n")


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_a_large_file_at_any_thread_count(davit, threads):
    rng = random.Random(threads)
    pieces = ["plain words", "1", ",", '"', "\n", "\r\n", "\\", "é"]
    rows = [(i, "".join(rng.choices(pieces, k=rng.randint(1, 20)))) for i in range(30_000)]
    text = io.StringIO()
    csv.writer(text).writerows([("id", "v"), *rows])
    load(davit, text.getvalue(), "--executor.threads", threads)
    assert stored(davit) == rows


def assert_same_values(rows, expected):
    """A created column may be numeric, where that keeps every value."""
    assert len(rows) == len(expected)
    for row, texts in zip(rows, expected):
        assert ["" if value is None else value for value in row] == [
            type(value)(text) if isinstance(value, (int, float)) else text
            for value, text in zip(row, texts, strict=True)]


def test_csv_spectrum(davit, shared_data):
    paths = sorted((shared_data / "csv-spectrum" / "csvs").glob("*.csv"))
    assert paths
    for path in paths:
        expected = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
        davit("load", "-url", path, "-t", path.stem)
        assert_same_values(stored(davit, path.stem), [list(row.values()) for row in expected])


@pytest.mark.parametrize("name, encoding", [
    ("marvel-wikia-data", None), ("castle-solutions", None), ("cabinet-turnover", None),
    ("thanksgiving-2015-poll-data", None), ("avengers", "iso-8859-1"),
])
def test_fivethirtyeight(davit, shared_data, name, encoding):
    path = shared_data / "fivethirtyeight" / f"{name}.csv"
    davit("load", "-url", path, "-t", "t", *(["-encoding", encoding] if encoding else []))
    with path.open(newline="", encoding=encoding or "utf-8-sig") as file:
        rows = list(csv.reader(file))
    if not any(row[-1] for row in rows):
        rows = [row[:-1] for row in rows]
    assert_same_values(stored(davit), rows[1:])


def test_a_tsv_name_gets_tabs(davit):
    fill(davit, 2, ["a,b"])
    davit("unload", "-t", "t", "-url", "out.tsv")
    assert (davit.dir / "out.tsv").read_text() == "c0\tc1\na,b\ta,b\n"


@pytest.mark.parametrize("last, rows", [("", CLEAN), ("7", [(1, "a", None), (2, "b", 7)])])
def test_a_last_field_with_no_name_is_created_only_if_used(davit, last, rows):
    load(davit, f"id,v,\n1,a,\n2,b,{last}\n", table="")
    assert stored(davit) == rows


@pytest.mark.parametrize("content, setting", [
    ("id, v\n1, a\n", "ignoreLeadingWhitespaces"),
    ("Tree,,Size\nid,v,m\n1,a,2\n", "skipLines"),
    ("v\na\n\nb\n", "emptyRows"),
])
def test_warnings_name_the_setting(davit, content, setting):
    assert setting in str(load(davit, content, table="")["warnings"])
