"""schema.columns and schema.filter with each store's own types."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest

from test_expressions import PEOPLE, counts, options
from test_stores import db  # noqa: F401


def test_every_store(davit, db):  # noqa: F811
    columns = {"id": "int", "name": "text", "total": "decimal", "day": "date", "at": "timestamp"}
    db.create("t", columns, key=["id"])
    davit.write("in.csv", PEOPLE + "4,di,7\n")
    load = ["-url", "in.csv", *db.options("t"), *options(
        "int(id) * 10 AS id, upper(trim(name)) AS name, "
        "CAST(price AS DECIMAL(9,2)) * 3 AS total, date_add('2024-02-28', id) AS day, "
        "timestamp_millis(id * 1501) AS at", "id <> 3")]
    assert counts(davit.summary("load", *load, code=1)) == (2, 1, 1)
    assert sorted(db.select("t", columns)) == [
        (id, name, db.stored("decimal", total, Decimal(total)),
         db.stored("date", day, date.fromisoformat(day)),
         db.stored("timestamp", at + "Z", datetime.fromisoformat(at)))
        for id, name, total, day, at in [
            (10, "ANN", "4.50", "2024-02-29", "1970-01-01T00:00:01.501"),
            (40, "DI", "21.00", "2024-03-03", "1970-01-01T00:00:06.004")]]
    davit("verify", *load[:-1], "id IN (1, 4)")
    unloaded = davit("unload", *db.options("t"), "-url", "-", *options(
        "id + 1 AS id, lower(name) AS name, CAST(total * 2 AS INT) AS total, "
        "date_format(day, 'dd/MM/yyyy') AS day, unix_millis(at) AS at", "total < 10"))
    assert unloaded.stdout == b"id,name,total,day,at\n11,ann,9,29/02/2024,1501\n"


@pytest.mark.xdist_group("mongodb")
@pytest.mark.parametrize("db", ["mongodb"], indirect=True)
def test_a_replaced_field_of_a_document_is_gone(davit, db):  # noqa: F811
    davit.write("in.jsonl", '{"_id":1,"mail":"secret","u":{"n":2}}\n{"_id":2,"mail":"secret"}\n')
    davit("load", "-url", "in.jsonl", *db.args, "-t", "t",
          *options("*, length(mail) AS mail, u.n * 2 AS twice", "u.n > 1"))
    assert list(db.app.t.find()) == [{"_id": 1, "mail": 6, "u": {"n": 2}, "twice": 4}]
    unloaded = davit("unload", *db.args, "-t", "t", "-c", "json", "-url", "-",
                     *options("* EXCEPT (twice), int(mail + 1) AS mail"))
    assert json.loads(unloaded.stdout) == {"_id": 1, "mail": 7, "u": {"n": 2}}
