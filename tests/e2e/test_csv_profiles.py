"""The profiles, on bytes that psql 15, MariaDB 10.11 and cqlsh 6's exporter wrote."""

import pytest

POSTGRES_CSV = (
    'id,v,ok,at,x,b\n1,,,,,\n2,"",t,2024-01-31 13:00:00.5+01,1e-20,\\xcafe\n'
    '3,"a,""b""\\\n\tc\r",f,2024-07-01 02:00:00+02,-1.5,\\x\n4,\\N,t,,,\n')
POSTGRES_TEXT = (
    '1\t\\N\t\\N\t\\N\t\\N\t\\N\n2\t\tt\t2024-01-31 13:00:00.5+01\t1e-20\t\\\\xcafe\n'
    '3\ta,"b"\\\\\\n\\tc\\r\tf\t2024-07-01 02:00:00+02\t-1.5\t\\\\x\n4\t\\\\N\tt\t\\N\t\\N\t\\N\n')
MARIADB = (
    '1\t\\N\t\\N\t\\N\t\\N\n2\t\t1\t2024-01-31 12:00:00.500\t1e-20\n'
    '3\ta,"b"\\\\\\\n\\\té\r\\0\t0\t2024-07-01 00:00:00.000\t-1.5\n4\t\\\\N\t1\t\\N\t\\N\n')
CQLSH = (
    '1,,,,,\r\n2,say \\"hi\\",True,2024-01-31 12:00:00.500+0000,1.5,0xcafe\r\n'
    '3,"a,\\"é\\"",False,,-1e-20,\r\n')

NULLS = (1, None, None, None, None, None)
WINTER, SUMMER = "2024-01-31 12:00:00.500", "2024-07-01 00:00:00.000"
POSTGRES_ROWS = [NULLS, (2, "", 1, WINTER, 1e-20, b"\xca\xfe"),
                 (3, 'a,"b"\\\n\tc\r', 0, SUMMER, -1.5, b""), (4, "\\N", 1, None, None, None)]


@pytest.mark.parametrize("content, args, rows", [
    (POSTGRES_CSV, ["postgres"], POSTGRES_ROWS),
    (POSTGRES_TEXT, ["mysql", "--codec.booleanStrings", '["t:f"]', "--codec.binary", "BYTEA"],
     POSTGRES_ROWS),
    (MARIADB, ["mysql"], [NULLS, (2, "", 1, WINTER, 1e-20, None),
                          (3, 'a,"b"\\\n\té\r\0', 0, SUMMER, -1.5, None),
                          (4, "\\N", 1, None, None, None)]),
    (CQLSH, ["cqlsh"], [NULLS, (2, 'say "hi"', 1, WINTER, 1.5, b"\xca\xfe"),
                        (3, 'a,"é"', 0, None, -1e-20, None)]),
], ids=["psql-csv", "psql-text", "mariadb", "cqlsh"])
def test_a_tools_file_loads(davit, content, args, rows):
    davit.script("CREATE TABLE t (id INTEGER, v TEXT, ok BOOLEAN, at TIMESTAMP, x REAL, b BLOB)")
    davit("load", "-t", "t", "-profile", *args, stdin=content)
    assert davit.rows("SELECT id, v, ok, strftime('%Y-%m-%d %H:%M:%f', at), x, b FROM t") == rows


@pytest.mark.parametrize("args", [[], ["--codec.nullStrings", '["none"]']])
def test_raw_blobs_need_not_be_text(davit, args):
    rows = [(1, "é", bytes(range(256))), (2, "b", b"\xff\\\n\xc3"), (3, None, b"\0" * 99)]
    values = ", ".join(f"({n}, nullif('{v}', 'None'), x'{b.hex()}')" for n, v, b in rows)
    davit.script("CREATE TABLE t (id INTEGER, v TEXT, b BLOB); CREATE TABLE u (id INTEGER, v TEXT,"
                 f" b BLOB); INSERT INTO t VALUES {values}")
    written = davit("unload", "-t", "t", "-profile", "mysql", *args).stdout
    davit("load", "-t", "u", "-profile", "mysql", *args, code=1,
          stdin=written + b"4\t\xff\t\xff\n5\t\xff\tb\n")
    assert davit.rows("SELECT * FROM u ORDER BY id") == rows
