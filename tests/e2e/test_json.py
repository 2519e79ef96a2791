"""The JSON connector, against Python's own reader."""

import json
from decimal import Decimal

import pytest

TABLE = "CREATE TABLE t (id INTEGER, v TEXT)"
ROWS = [(1, "a"), (2, "b")]
A, B = '{"id":1,"v":"a"}', '{"id":2,"v":"b"}'


def load(davit, text, *args, table=TABLE, **options):
    if table:
        davit.script(table)
    davit.write("in.json", text)
    return davit.summary("load", "-url", "in.json", "-t", "t", *args, **options)


def unload(davit, *args):
    return davit("unload", "-t", "t", "-c", "json", *args).stdout.decode()


def exactly(text):
    return json.loads(text, parse_float=Decimal)


@pytest.mark.parametrize("text", [
    f"{A}\n{B}\n", f"{A}\r\n{B}", f"{A}\r{B}\r", f"{A}{B}", f"\ufeff\n {A} {B}\n\n",
    f"[{A},{B}]", f"\ufeff[\r\n  {A},\r\n  {B}\r\n]\r\n", f"[{A}]\n[]\n[{B}]\n",
    "".join(json.dumps(json.loads(one), indent=2) + "\n" for one in (A, B)),
    '{"v":"x","id":1,"v":"\\u0061"}\n{"\\u0069d":2.0,"v":"b"}',
])
def test_layouts(davit, text):
    assert load(davit, text)["written"] == 2
    assert davit.rows("SELECT * FROM t") == ROWS


@pytest.mark.parametrize("bad, cause", [
    ('{"id":9,"v":"cut', "not closed"),
    ('{"id":9,"v":', "ends before"),
    ('{"id":9,', "ends before"),
    ('{"id":9,"v":[', "ends before"),
    ('{"id":9}}', "line ending"),
    ('{"id":9,"v":"a"}{b"}', "line ending"),
    ('{"id":9},', "commas belong"),
    ('{"id":9,"v":"\\ud83d"}', "surrogate"),
    ("not JSON", "expected an object"),
    ("[1,2]", "expected an object"),
    ("// a remark", "ALLOW_COMMENTS"),
    ("```", "Markdown"),
    ('{"v":' + "[" * 100000, "limit of 200"),
], ids=lambda value: value[:20])
def test_a_bad_line_is_one_reject(davit, bad, cause):
    summary = load(davit, f"{A}\n{bad}\n{bad}\n{B}\n", code=1)
    assert (summary["written"], summary["rejected"]) == (2, 2)
    assert davit.rows("SELECT * FROM t") == ROWS
    assert davit.logged("connector.bad").decode() == f"{bad}\n{bad}\n"
    assert cause in davit.logged("connector-errors.log").decode()


def test_a_file_with_no_readable_record_does_not_pass_for_an_empty_one(davit):
    davit.write("in.json", f"// a remark\n[\n  {A}\n]\n")
    assert "ALLOW_COMMENTS" in davit("load", "-url", "in.json", "-t", "t", code=(1, 3)).err


def test_parts_of_a_broken_document_are_not_records(davit):
    broken = '{\n  "id": 9\n  "v": [\n    {"id": 8}\n  ]\n'
    assert load(davit, f"{A}\n{broken}{B}\n", code=1)["rejected"] == 1
    assert davit.rows("SELECT * FROM t") == ROWS


def test_bad_elements_are_rejected_as_an_array(davit):
    text = f'[\n  {A},\n  {{"id":"x"}},\n  {{"id":9,"v":"cut,\n  7,\n  {{"id":"y"}},\n  {B}\n]'
    assert load(davit, text, code=1)["written"] == 2
    assert json.loads(davit.logged("mapping.bad")) == [{"id": "x"}, {"id": "y"}]


@pytest.mark.parametrize("text, args, cause", [
    (f"[{A}", [], "cut short"),
    (f"[{A},", [], "cut short"),
    (f'[{A},{{"id"', [], "cut short"),
    (f"[{A} {B}]", [], "one comma"),
    (f"[{A},]", [], "ALLOW_TRAILING_COMMA"),
    (f"[{A}]{B}", [], "nothing after the array"),
    ("[" * 100000, [], "limit of 200"),
    (f"[{A}]", ["--connector.json.mode", "MULTI_DOCUMENT"], "SINGLE_DOCUMENT"),
    (A, ["--connector.json.mode", "SINGLE_DOCUMENT"], "MULTI_DOCUMENT"),
    (A, ["--connector.json.parserFeatures", "{ALLOW_COMMENT: true}"], "ALLOW_COMMENTS"),
    (A, ["--connector.json.parserFeatures", "{ALLOW_COMMENTS: 7}"], "true or false"),
], ids=lambda value: str(value)[:20])
def test_refusals(davit, text, args, cause):
    davit.script(TABLE)
    davit.write("in.json", text)
    assert cause in davit("load", "-url", "in.json", "-t", "t", *args, code=3).err


def test_an_array_inside_an_object(davit):
    text = f'{{"note": "[x]", "data": [{A}, {B}], "more": [{A}]}}'
    summary = load(davit, text, "--connector.json.mode", "SINGLE_DOCUMENT")
    assert davit.rows("SELECT * FROM t") == ROWS
    assert "only the first array" in str(summary["warnings"])


@pytest.mark.parametrize("feature, value, stored", [
    ("ALLOW_COMMENTS", '/* " } */ [1, // ]\n 2]', "[1,2]"),
    ("ALLOW_YAML_COMMENTS", '# "\n 1', "1"),
    ("ALLOW_SINGLE_QUOTES", "['}\"\\'']", '["}\\"\'"]'),
    ("ALLOW_UNQUOTED_FIELD_NAMES", "{k: 1}", '{"k":1}'),
    ("ALLOW_UNQUOTED_CONTROL_CHARS", '"a\tb"', "a\tb"),
    ("ALLOW_BACKSLASH_ESCAPING_ANY_CHARACTER", '"\\q"', "q"),
    ("ALLOW_NUMERIC_LEADING_ZEROS", "-007.50", "-7.50"),
    ("ALLOW_LEADING_DECIMAL_POINT_FOR_NUMBERS", ".5", "0.5"),
    ("ALLOW_TRAILING_DECIMAL_POINT_FOR_NUMBERS", "5.", "5"),
    ("ALLOW_LEADING_PLUS_SIGN_FOR_NUMBERS", "+5", "5"),
    ("ALLOW_NON_NUMERIC_NUMBERS", "-INF", "-Infinity"),
    ("ALLOW_MISSING_VALUES", "[1,,2]", "[1,null,2]"),
    ("ALLOW_TRAILING_COMMA", '{"k":[1,],}', '{"k":[1]}'),
])
def test_a_reject_names_the_feature_that_accepts_it(davit, feature, value, stored):
    text = f'{A}\n{{"id":2,"v":{value}}}\n'
    load(davit, text, "-dryRun", "true", code=1)
    assert feature in davit.logged("connector-errors.log").decode()
    load(davit, text, "--connector.json.parserFeatures", f"{{{feature}: true}}", table=None)
    assert davit.rows("SELECT v FROM t WHERE id = 2") == [(stored,)]


def test_duplicate_detection(davit):
    summary = load(davit, f'{A}\n{{"id":1,"v":{{"k":1,"j":2,"k":3}}}}\n{B}',
                   "--connector.json.parserFeatures", "{STRICT_DUPLICATE_DETECTION: true}", code=1)
    assert (summary["written"], summary["rejected"]) == (2, 1)


def test_dotted_paths(davit):
    records = [{"id": 1, "a": {"b": [{"c": "deep"}]}}, {"id": 2, "a.b.0.c": "key", "a": {}},
               {"id": 3, "a": {"b.0.c": "inner key"}}, {"id": 4, "a": None}, {"id": 5, "a": 7}]
    load(davit, json.dumps(records), "-m", 'id = id, "a.b.0.c" = v',
         "--schema.allowMissingFields", "true",
         table="CREATE TABLE t (id INTEGER, v TEXT DEFAULT 'none')")
    assert davit.rows("SELECT v FROM t ORDER BY id") == [
        ("deep",), ("key",), ("inner key",), (None,), ("none",)]


def test_a_late_unknown_key_is_not_dropped(davit):
    summary = load(davit, f"{A}\n" * 50000 + '{"id":3,"late":1}\n', code=1)
    assert (summary["written"], summary["rejected"]) == (50000, 1)
    assert "late" in davit.logged("mapping-errors.log").decode()


def test_a_created_table_gives_back_what_was_loaded(davit):
    text = ('{"n":9007199254740993,"d":0.10000000000000000001,"s":"007","b":true,'
            '"j":{"k":[1.50,null,"\\u00e9\\n"]},"m":[1]}\n'
            '{"n":-1,"d":12.50,"s":"\\u0000\\"\\ud83d\\ude42","b":false,"j":[],"m":null}\n')
    load(davit, text, table=None)
    assert list(map(exactly, unload(davit).splitlines())) == list(map(exactly, text.splitlines()))


def test_a_json_column_keeps_strings_and_numbers_apart(davit):
    text = '{"v":"12"}\n{"v":"word"}\n{"v":12}\n{"v":true}\n{"v":{"$oid":"x"}}\n{"v":null}\n'
    load(davit, text, table="CREATE TABLE t (v JSON)")
    assert unload(davit) == text


@pytest.mark.parametrize("option, value, expected", [
    ("mode", "AUTO", '{"n":1.5E300,"s":"é🙂","e":"","z":null,"j":{"k":[1,{}]}}\n'),
    ("mode", "SINGLE_DOCUMENT", '[\n{"n":1.5E300,"s":"é🙂","e":"","z":null,"j":{"k":[1,{}]}}\n]\n'),
    ("serializationStrategy", "NON_NULL", '{"n":1.5E300,"s":"é🙂","e":"","j":{"k":[1,{}]}}\n'),
    ("serializationStrategy", "NON_EMPTY", '{"n":1.5E300,"s":"é🙂","j":{"k":[1,{}]}}\n'),
    ("generatorFeatures", "{ESCAPE_NON_ASCII: true, QUOTE_FIELD_NAMES: false}",
     '{n:1.5E300,s:"\\u00E9\\uD83D\\uDE42",e:"",z:null,j:{k:[1,{}]}}\n'),
    ("generatorFeatures", "{WRITE_NUMBERS_AS_STRINGS: true, WRITE_BIGDECIMAL_AS_PLAIN: true}",
     '{"n":"15' + '0' * 299 + '","s":"é🙂","e":"","z":null,"j":{"k":["1",{}]}}\n'),
    ("prettyPrint", "true", '{\n  "n" : 1.5E300,\n  "s" : "é🙂",\n  "e" : "",\n  "z" : null,\n'
                            '  "j" : {\n    "k" : [ 1, { } ]\n  }\n}\n'),
])
def test_output_options(davit, option, value, expected):
    davit.script("""CREATE TABLE t (n REAL, s TEXT, e TEXT, z TEXT, j JSON);
                    INSERT INTO t VALUES (1.5e300, 'é🙂', '', NULL, '{"k": [1,\n {}]}')""")
    assert unload(davit, f"--connector.json.{option}", value) == expected


def conformance_files(davit, shared_data, prefix):
    """Each sample as the value of a record, in a file of its own."""
    samples = sorted((shared_data / "json-conformance").glob(f"{prefix}_*.json"))
    assert samples
    for number, sample in enumerate(samples):
        davit.write(f"in/{number}.json", b'{"v":%s,"id":%d}' % (sample.read_bytes(), number))
    davit.script("CREATE TABLE t (id INTEGER, v JSON)")
    return samples


def test_valid_json_keeps_its_value(davit, shared_data):
    samples = conformance_files(davit, shared_data, "y")
    davit("load", "-url", "in", "-t", "t", "-c", "json")
    loaded = {row["id"]: row["v"] for row in map(exactly, unload(davit).split("\n")[:-1])}
    assert loaded == {i: exactly(sample.read_bytes()) for i, sample in enumerate(samples)}


def test_invalid_json_is_rejected(davit, shared_data):
    samples = conformance_files(davit, shared_data, "n")
    summary = davit.summary("load", "-url", "in", "-t", "t", "-c", "json", "-maxErrors", "-1",
                            "--job.preflight", "false", code=1)
    assert summary["rejected"] >= len(samples)
    assert davit.rows("SELECT * FROM t") == []


@pytest.mark.parametrize("ending", ["", "*/ x\n"])
def test_many_unclosed_comments_are_one_reject_each(davit, ending):
    """Searching anew for each one's end would take far longer than a test may."""
    count = 150_000
    davit.script("CREATE TABLE t (a)")
    davit.write("a.jsonl", '{"a":1}\n' + '{"a":1 /* x\n' * count + ending)
    summary = davit.summary("load", "-t", "t", "-url", "a.jsonl", "-dryRun", "true",
                            "--connector.json.parserFeatures", "{ALLOW_COMMENTS=true}", code=2)
    assert summary["written"] == 1 and summary["rejected"] >= count
