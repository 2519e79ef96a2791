"""The SQL that a job itself gives to a store: statements, constants and functions."""

from datetime import datetime, timedelta

import pytest

from test_stores import db, load, needs, pairs, rows_of  # noqa: F401


@pytest.fixture
def sql(db):  # noqa: F811
    needs(db.has_transactions)
    return db


def test_statements_run_around_a_load(davit, sql):
    pairs(sql, [(1, "old"), (2, "old")])
    load(davit, sql, [(1, "new")], "--job.before", "DELETE FROM t WHERE id = 1",
         "--job.after", "UPDATE t SET v = upper(v)")
    assert rows_of(sql) == [(1, "NEW"), (2, "OLD")]


@pytest.mark.parametrize("statements", ["BEGIN; DELETE FROM t", "DELETE FROM no_such_table"])
def test_statements_that_fail_or_do_not_commit_stop_the_load(davit, sql, statements):
    pairs(sql, [(1, "old")])
    refusal = davit("load", *sql.options("t"), "--job.before", statements, stdin="id,v\n2,new\n",
                    code=3)
    assert "job.before" in refusal.err
    assert rows_of(sql) == [(1, "old")]


def test_literals_in_a_call_stay_what_they_are(davit, sql):
    columns = {"id": "bigint", "bytes": "blob", "quoted": "text", "code": "text", "at": "timestamp"}
    sql.create("t", columns, key=["id"])
    uuid, awkward = "123e4567-e89b-42d3-a456-426614174000", "IT'S \\'); --"
    doubled = awkward.replace("'", "''")
    mapping = (f"id=id, substr(0x0100ff, 2)=bytes, lower('{doubled}')=quoted, "
               f"upper({uuid})=code, now()=at")
    load(davit, sql, [(1, "")], "-m", mapping)
    [(_, blob, quoted, code, at)] = rows_of(sql, columns=columns)
    assert (bytes(blob), quoted, code) == (b"\0\xff", awkward.lower(), uuid.upper())
    assert abs(datetime.fromisoformat(str(at)).replace(tzinfo=None)
               - datetime.utcnow()) < timedelta(hours=1)


def test_literals_are_unloaded_whole(davit, sql):
    pairs(sql, [(1, "a")])
    long = "-12345678901234567890.0123456789"
    result = davit("unload", *sql.options("t"), "--codec.binary", "HEX",
                   "-m", f"size=length(0x0100ff), b=(blob)0x00ff, d=(decimal){long}")
    assert result.stdout.decode().split() == ["size,b,d", f"3,0x00ff,{long}"]
    whole = davit("unload", *sql.options("t"), "-c", "json", "-m", "n=(varint)1234567890123456")
    assert whole.stdout.strip() == b'{"n":1234567890123456}'
