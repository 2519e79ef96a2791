"""What an example of the manual needs around it, where the sample table is not enough."""

import hashlib
import json
from dataclasses import dataclass, field

from harness import ROOT
from lindorm_jobs import READER, WRITER

SAMPLE = 'id,name\n1,Ann\n2,"Bø, jr"\n'
STALE = "id,name\n1,Old\n"
LISTED = "1|Ann\n2|Bø, jr\n"


@dataclass(frozen=True)
class Scene:
    """Tables are written as CSV, and their first columns are the key. Commands are for bash."""

    rows: str = SAMPLE  # In the input of a load, or in the table that is read.
    held: str = None  # In the table that is written, beforehand.
    result: str = None  # What must be written or counted, if not `rows`.
    table: str = "users"  # Where the example has a query or a pattern in place of its name.
    key_size: int = 1  # Of the table that is read.
    sql: str = None  # Makes the table that is written.
    scalardb: tuple = ()  # A table's name, columns and keys.
    member: str = "part.csv"  # The file in a directory that is loaded.
    files: dict = field(default_factory=dict)  # None stands for `rows` in the suffix's format.
    before: str = None
    program: str = None  # Another than davit, with which the example may start.
    follows: bool = False  # The earlier commands of its block run first.
    run: str = None  # For a block that is no command, and is saved as example.LANGUAGE.
    after: str = None
    prints: str = None  # The output of the example and `after`, checked in place of `result`.


def select(query, database="davit.db"):
    return f"sqlite3 {database} '{query}'"


def same_members(output):
    """Whether the example of JSON has the same structure as what davit wrote."""
    return f"diff <(jq -c '[paths] | sort' example.json) <({output} | jq -c '[paths] | sort')"


def job(command):
    return f"davit {command} -f example.hocon -db sqlite:davit.db"


ORDERS = ("id,shop,day,total,state\n1,7,2023-12-31,500,paid\n2,7,2024-01-01,50,paid\n"
          "3,8,2024-01-02,500,open\n4,7,2024-01-03,101,paid\n")
LINDORM = {"reader.json": json.dumps(READER), "writer.json": json.dumps(
    {key: WRITER[key] for key in ("namespace", "lindormTable", "columns")})}
SCALARDB_ORDERS = ("shop.orders", "id INT, name TEXT", "id")
SCALARDB_LIST = select('SELECT id, name FROM "shop$orders" ORDER BY 1', "scalardb.db")
FILL_SCALARDB = "davit load -db scalardb:scalardb.properties -k shop -t orders -url sample.csv"
BUCKET_LIST = select('SELECT document ->> "id", document ->> "name" FROM "app.users" ORDER BY 1')
CONTROL = {"tables": [{"namespace": "shop", "table": "orders",
                       "mappings": [{"source_field": "order", "target_column": "id"}]}]}

# An example gets the first scene whose key is in its text.
SCENES = {
    # Job files
    "dsbulk load -f job.conf": Scene(follows=True, files={"job.conf": "dsbulk.log.maxErrors = 0"}),
    "ln -s": Scene(program="mkdir", after="dsbulk config show | grep -c backslash", prints="1\n"),
    "job.conf": Scene(files={"common.conf": "", "prod.conf": "davit.log.maxErrors = 0"}),
    "davit.job.steps": Scene(run="davit run example.hocon", files={"users.csv": None},
                             after=select("SELECT * FROM users", "app.db"), prints="2\n" + LISTED),
    "quickstart.conf": Scene(prints="5\ncode,name,...\nSEGOT,Göteborg,Sweden,57.69,11.86\n..."),
    "lindorm.reader": Scene(files=LINDORM),

    # Loading
    "-dryRun true": Scene(result="id,name\n"),
    "--schema.replace true": Scene(held="id,name\n9,Old\n"),
    "--schema.replaceWhere": Scene(rows="id,month\n1,2024-01\n",
                                   held="id,month\n8,2023-12\n9,2024-01\n",
                                   result="id,month\n1,2024-01\n8,2023-12\n"),
    "--schema.types 'price": Scene(rows="id,price\n1,12.50\n",
                                   after=select("SELECT price > 9 FROM prices"), prints="1\n"),
    "--schema.key '[email]'": Scene(rows="email,name\na@x,Ann\nb@x,Bo\n",
                                    held="email,name\na@x,Old\n"),
    "UPDATE users SET": Scene(held=STALE, result="id,name\n1,Ann\n"),
    "UPDATE stock SET": Scene(rows="item,sold\n1,2\n1,3\n", table="stock", result="id,n\n1,-5\n",
                              sql="CREATE TABLE stock (id int PRIMARY KEY, n counter)"),
    "CREATE TABLE _davit_progress": Scene(run="davit load -db mysql://host/app -t t -url in.csv"),
    "--connector.basePath sales": Scene(result='id,year\n1,2024\n2,2024\n'),
    "schemaFile schema.cql": Scene(
        files={"schema.cql": "CREATE TABLE shop.events (id int PRIMARY KEY, name text);"},
        after="ls out/shop/events | grep -c Data.db", prints="1\n"),
    '"command":"load"': Scene(rows="id\n1\n1\n", prints="", after=same_members(
        "davit load -url sample.csv -t t --schema.key id --json")),

    # Formats and values
    "-url sheet.csv": Scene(files={"sheet.csv": "navn;amount;day\r\nBø;1.234,5;31.01.2024\r\n"
                                   .encode("cp1252")},
                            table="sheet", result="navn,amount,day\nBø,1234.5,2024-01-31\n"),
    "-url t.txt": Scene(files={"t.txt": "1\tt\t\\\\x01ff\ta\\tb\n2\tf\t\\N\t\n"},
                        sql="CREATE TABLE t (id INTEGER, ok BOOLEAN, data BLOB, note TEXT)",
                        after=select("SELECT id, ok, quote(data), quote(note) FROM t"),
                        prints="1|1|X'01FF'|'a\tb'\n2|0|NULL|''\n"),
    "mode = DROPMALFORMED": Scene(run=job("load -url in.csv -t t"),
                                  files={"in.csv": "1,2.50,2024-01-31,a\nx,1,2024-01-31,b\n"},
                                  result="id,day,note\n1,2024-01-31,a\n"),
    '"address.city" = city': Scene(files={"users.json": '[{"id": 1, "address": {"city": "Bø"}}]'},
                                   result="id,city\n1,Bø\n"),
    "-url lake/events/": Scene(member="day=1/part.parquet", rows="id,name\n1,Ann\n",
                               result="id,name,day\n1,Ann,1\n"),
    "LOAD_*/mapping.bad": Scene(
        files={"in.parquet": None}, result='id,name\n1,Ann\n2,"Bø, jr"\n',
        before="! davit load -url in.parquet -t t --schema.types name=int --job.preflight false"),
    "connector.parquet.types": Scene(run=job("unload -t t -url out.parquet"),
                                     rows="price,seen,misc\n1.25,2024-01-31T13:05:00.000001Z,7\n"),
    "columns.shipped.date": Scene(
        run=job("load -url in.csv -t t --schema.types 'shipped = date, discount = double'"),
        rows='id,shipped,discount\n1,31.01.2024,"12,5%"\n2,01.02.2024,n/a\n',
        result="shipped,discount\n2024-01-31,0.125\n2024-02-01,\n"),

    # Mappings and expressions
    "davit.schema.tables": Scene(
        run=job("load -url sample.csv"), rows="id,customer,name\n1,7,Ann\n2,7,Ann\n",
        before=select("CREATE TABLE customers (id INTEGER PRIMARY KEY, name); "
                      "CREATE TABLE orders (id, customer)"),
        after=select("SELECT * FROM customers; SELECT * FROM orders"), prints="7|Ann\n1|7\n2|7\n"),
    '"source_field": "customer"': Scene(
        rows="customer,name\n7,Ann\n", prints="7|Ann\n",
        after="davit load -url sample.csv --schema.controlFile example.json --schema.create true "
              "-db sqlite:davit.db && " + select('SELECT id, name FROM "shop$customers"')),
    "lower(trim(email))": Scene(
        run=job("load -url in.csv -t t"), result="id,email,day\n1,a@x,2024-01-31\n",
        rows="id,email,price,quantity,day,status\n1, A@X,1.25,3,31/01/2024,paid\n"
             "2,b@x,1,1,31/01/2024,test\n"),
    "sha2(email, 256)": Scene(rows="id,email\n1,a@x\n",
                              result=f"id,email\n1,{hashlib.sha256(b'a@x').hexdigest()}\n"),
    "example.so": Scene(files={"example.c": (ROOT / "contrib/functions/example.c").read_text()},
                        program="cc", follows=True,
                        rows="id,card\n1,4111111111111111\n2,4111111111111112\n",
                        result="id,card\n1,************1111\n"),

    # Unloading
    "xxhsum -c": Scene(before="davit load -url sample.csv -t t && davit unload -t t -url out/",
                       program="cd", prints="output-000001.csv: OK\n"),
    "-stats global,partitions": Scene(key_size=2),
    "{shop: 7}": Scene(rows=ORDERS, result="day,total\n2024-01-03,101\n2024-01-01,50\n"),
    "total > 100": Scene(rows=ORDERS, result="id\n1\n4\n"),
    "--job.cursor updated_at": Scene(rows="id,updated_at\n1,10\n2,20\n",
                                     held="id,updated_at\n1,5\n"),
    "WHERE active": Scene(rows="id,active\n1,1\n2,0\n", result="id,active\n1,1\n"),
    "WHERE open": Scene(rows="id,open\n1,true\n2,false\n", table="orders", result="id\n1\n"),
    "writetime(total)": Scene(rows="id,total\n1,5\n", table="orders", result="id\n1\n"),
    "_id = id": Scene(result=SAMPLE.replace("id", "_id")),

    # ScalarDB
    "{customer: 7}": Scene(scalardb=("shop.orders", "customer INT, id INT", "customer", "id"),
                           rows="customer,id\n7,1\n8,2\n", before=FILL_SCALARDB,
                           prints="customer,id\n7,1\n"),
    "-db scalardb:": Scene(scalardb=SCALARDB_ORDERS, after=SCALARDB_LIST, prints=LISTED),
    "--file products.csv": Scene(scalardb=("shop.products", *SCALARDB_ORDERS[1:]), prints=LISTED,
                                 files={"products.csv": None},
                                 after=SCALARDB_LIST.replace("orders", "products")),
    "--control-file": Scene(scalardb=SCALARDB_ORDERS, after=SCALARDB_LIST, prints="1|Ann\n",
                            files={"orders.json": '[{"order": 1, "name": "Ann"}]',
                                   "control.json": json.dumps(CONTROL)}),
    "davit export": Scene(scalardb=("shop.orders", "id INT, at INT", "id", "at"),
                          rows="id,at\n100,999\n100,1000\n100,1001\n101,1000\n",
                          before=FILL_SCALARDB, after="jq -c 'map(.at)' export.shop.orders.*",
                          prints="[1001,1000]\n"),
    "data_loader_import_status": Scene(
        scalardb=("shop.products", "id INT, price INT", "id"), rows="id,price\n3,x\n", prints="",
        before="! davit import -ns shop -t products -f sample.csv --format CSV",
        after=same_members("jq '.[0]' logs/failure.json")),

    # hoardDB
    "ingest users.bson": Scene(files={"users.bson": None}, after=BUCKET_LIST, prints=LISTED),
    "ingest dump/": Scene(files={"dump/app/users.bson.gz": None}, after=BUCKET_LIST, prints=LISTED),
    "ingest events.jsonl": Scene(files={"events.jsonl": None}, table="events"),
}


def scene_for(example):
    return next((scene for key, scene in SCENES.items() if key in example.text), Scene())
