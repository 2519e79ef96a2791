"""Copying from one kind of store to another. test_copy_cassandra.py has Cassandra."""

import importlib
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from test_stores import STORES

pytestmark = pytest.mark.xdist_group("copy")
CHAIN = [name for name in ("postgres", "mysql", "mongodb") if name in STORES]


@pytest.fixture
def database(request, tmp_path_factory):
    """Opens an empty database of the store with this name."""
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(contextmanager(
            importlib.import_module(f"stores.{name}").database)(request, tmp_path_factory))


def url_of(db):
    return db.args[list(db.args).index("-db") + 1]


def between(source, target, table="*"):
    return ["-db", source, "--target.store.url", target, "-t", table]


def test_chinook_through_every_store(davit, database, shared_data):
    shutil.copyfile(shared_data / "chinook" / "Chinook_Sqlite.sqlite", davit.dir / "davit.db")
    schema = [text for text, in davit.rows("select sql from sqlite_schema where type = 'table'")]
    davit.script(";".join(schema), "back.db")
    urls = ["sqlite:davit.db", *(url_of(database(name)) for name in CHAIN)]
    for source, target in zip(urls, urls[1:]):
        assert davit.summary("copy", *between(source, target), "--schema.create", "true",
                             "--schema.onNarrowing", "check")["written"] == 15_607
    assert davit.summary("verify", *between(urls[0], urls[-1]))["written"] == 15_607
    # Not every store on the way keeps foreign keys, so the way back is told their order.
    for table in ("Artist", "Album", "Genre", "MediaType", "Track", "Employee", "Customer",
                  "Invoice", "InvoiceLine", "Playlist", "PlaylistTrack"):
        davit("copy", *between(urls[-1], "sqlite:back.db", table), "--schema.onNewField", "ignore",
              "--schema.onNarrowing", "check")
    whole = between(urls[0], "sqlite:back.db")
    assert davit.summary("verify", *whole)["written"] == 15_607
    for query in ("select * from Track order by 1", "select * from InvoiceLine order by 1",
                  "select datetime(InvoiceDate), BillingPostalCode, Total from Invoice "
                  "order by InvoiceId"):
        assert davit.rows(query, "back.db") == davit.rows(query)

    davit.script("""update Track set UnitPrice = 0.98 where TrackId = 7;
        delete from PlaylistTrack where PlaylistId = 18;
        alter table Genre rename to old; create table Genre as select * from old;
        insert into Genre values (1, 'Rock')""", "back.db")
    assert davit.summary("verify", *whole, code=1)["rejected"] == 3
    assert b"target,UnitPrice,7," in davit.logged("table-Track/different.csv")
    assert davit.logged("table-PlaylistTrack/missing.csv").split()[1:] == [b"18,597"]
    assert davit.logged("table-Genre/extra.csv").split()[1:] == [b"1,Rock"]


@pytest.mark.parametrize("wide, narrow, fits, beyond", [
    ("bigint", "int", 1, 2**31), ("double", "float", 0.5, 0.123456789012),
    ("timestamp", "date", "2024-01-31 00:00:00", "2024-01-31 00:00:01")])
def test_a_narrower_type_is_refused_or_checked(davit, database, wide, narrow, fits, beyond):
    db = database(CHAIN[0])
    db.create("wide", {"id": "int", "v": wide})
    db.create("narrow", {"id": "int", "v": narrow})
    if wide == "timestamp" and CHAIN[0] == "postgres":
        fits, beyond = fits + "Z", beyond + "Z"
    db.insert("wide", ["id", "v"], [(1, fits), (2, beyond)])
    args = ["copy", *between(url_of(db), url_of(db), "wide"), "--target.schema.table", "narrow"]
    assert "schema.onNarrowing" in davit(*args, code=3).err
    assert not db.select("narrow", ["id"])
    davit(*args, "--schema.onNarrowing", "check", code=1)
    assert db.select("narrow", ["id"]) == [(1,)]
