"""What is particular to MySQL and MariaDB. test_stores.py has the rest."""

import socket
import threading
import time
from contextlib import closing, contextmanager, suppress

import pytest

from lindorm_jobs import CSV, NAMES, job
from postgres_proxy import REQUEST_LOST, Proxy
from stores import mysql

pytestmark = pytest.mark.xdist_group("mysql")
ANY_ERRORS = ("-maxErrors", -1)
COMMIT = b"\x07\0\0\0\x03COMMIT"


@pytest.fixture
def db(request, tmp_path_factory):
    yield from mysql.database(request, tmp_path_factory)


@pytest.fixture(params=["stream", "statements"])
def either_way(request, db):
    db.sql(f"SET GLOBAL local_infile = {int(request.param == 'stream')}")
    yield
    db.sql("SET GLOBAL local_infile = 1")


def lines(header, rows):
    return "".join(f"{','.join(map(str, row))}\n" for row in [[header], *rows])


def load(davit, db, text, *args, code=0, url=None):
    """Returns the numbers written, rejected and skipped."""
    davit.write("in.csv", text)
    summary = davit.summary("load", "-url", "in.csv", "-db", url or db.url, "-t", "t", *ANY_ERRORS,
                            "--store.maxConnections", 4, *args, code=code)
    return summary["written"], summary["rejected"], summary["skipped"]


def unload(davit, db, *args, url=None):
    return davit("unload", "-db", url or db.url, *(args or ("-t", "t"))).stdout.decode()


def add_user(db, privileges):
    db.script("DROP USER IF EXISTS ann", "CREATE USER ann IDENTIFIED BY 's3/cret'",
              f"GRANT {privileges} ON test.* TO ann")
    return db.url.replace("root", "ann:s3%2Fcret")


# A type, texts that come back as they are, and texts that the server would change.
COLUMNS = [
    ("bigint unsigned", ["0", str(2**64 - 1)], ["-1", str(2**64)]),
    ("tinyint(1)", ["true", "false", "7", "-128"], ["200"]),
    ("bit(1)", ["true", "false"], ["2"]),
    ("bit(64)", ["0", "49", str(2**64 - 1)], ["-1"]),
    ("year", ["0", "1901", "2155"], ["70", "2156"]),
    ("float", ["3.4028235E38", "0.1"], ["NaN"]),
    ("double(6,2)", ["1.25"], ["1.255", "10000"]),
    ("decimal(5,2) zerofill", ["1.50"], ["-1", "1.505"]),
    ("enum('a','7')", ["a", "7"], ["1", "b"]),
    ("set('a','b')", ['"a,b"', '""'], ["3", "c"]),
    ("varchar(2) CHARACTER SET latin1", ["é€"], ["表", "abc"]),
    ("varchar(2) CHARACTER SET utf8mb3", ["表"], ["😀"]),
    ("tinytext", ["é" * 127], ["é" * 128, "a" * 255 + " "]),
    ("binary(2)", ["AFw="], ["0x01"]),
    ("time(1)", ["-838:59:59", "100:00:00.5", "01:02:03"], ["839:00:00", "25:00:00.55"]),
    ("date", ["0000-00-00", "2024-02-00"], ["2024-02-30"]),
    ("datetime", ["0000-00-00 00:00:00"], ["2024-01-01T00:00:00.5"]),
    ("timestamp NOT NULL DEFAULT '2020-01-01'", ["1970-01-01T00:00:01Z"], ["", "1960-01-01"]),
    ("int NOT NULL DEFAULT 3", ["0"], [""]),
]


def test_a_value_is_kept_or_its_row_rejected(davit, db, either_way):
    (mode,), = db.sql("SELECT @@GLOBAL.sql_mode")
    db.sql("SET GLOBAL sql_mode = 'NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'")
    fillers = [good[0] for _, good, _ in COLUMNS]
    kept, rows = [], []
    for i, (_, good, bad) in enumerate(COLUMNS):
        for text in good + bad:
            rows.append([len(rows), *fillers[:i], text, *fillers[i + 1:]])
            kept += rows[-1:] if text in good else []
    header = ",".join(["id", *(f"c{i}" for i in range(len(COLUMNS)))])
    db.sql("CREATE TABLE t (id int PRIMARY KEY, "
           + ", ".join(f"c{i} {column[0]}" for i, column in enumerate(COLUMNS)) + ")")
    try:
        load(davit, db, lines(header, rows), "--job.preflight", "false", code=1)
        assert unload(davit, db).splitlines() == lines(header, kept).splitlines()
    finally:
        db.sql("SET GLOBAL sql_mode = %s", [mode])
    assert db.sql("SELECT DISTINCT UNIX_TIMESTAMP(c17), hex(c10) FROM t") == [(1, "E980")]


def status(db, name):
    return int(db.sql("SHOW GLOBAL STATUS LIKE %s", [name])[0][1])


BULK_COLUMNS = {
    "bigint unsigned": ["0", str(2**64 - 1)], "bigint": [str(-2**63), "1"], "year": ["0", "2155"],
    "int unsigned": [str(2**32 - 1)], "bit(1)": ["true", "false"], "tinyint(1)": ["true"],
    "bit(64)": ["49", str(2**64 - 1)], "float": ["3.4028235E38", "0.1"],
    "double": ["5.0E-324", "0.30000000000000004"], "decimal(65,30)": [f"{'9' * 35}.{'9' * 30}"],
    "decimal(5,2)": ["-1.50"], "enum('a','7')": ["7"], "set('a','b')": ['"a,b"', '""'],
    "varchar(2) CHARACTER SET latin1": ["é€", '""'], "text": ["😀\\\t'", "x" * 300],
    "char(3) CHARACTER SET ascii": ["a~"], "varchar(2)": ["表😀"], "blob": ["AFz/"],
    "json": ["[1]"], "time(1)": ["-838:59:59", "01:02:03.4"],
    "date": ["0000-01-01", "9999-12-31", "1969-12-31"],
    "datetime(6)": ["1969-12-31T23:59:59.999999", "0001-01-01T00:00:00"],
    "timestamp(3) NULL": ["2024-02-29T01:02:03.004Z"]}


@pytest.mark.parametrize("mode", ["insert", "upsert"])
def test_clean_rows_go_in_bulk_and_come_back_the_same(davit, db, mode):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, fresh char(36) DEFAULT (uuid()), "
           + ", ".join(f"c{i} {name}" for i, name in enumerate(BULK_COLUMNS)) + ")")
    header = ",".join(["id", *(f"c{i}" for i in range(len(BULK_COLUMNS)))])
    rows = [[i, *([*texts, ""][i % (len(texts) + 1)] for texts in BULK_COLUMNS.values())]
            for i in range(60)]
    before = status(db, "Com_stmt_execute"), status(db, "Com_rollback_to_savepoint")
    assert load(davit, db, lines(header, rows), "--schema.mode", mode) == (60, 0, 0)
    if "MariaDB" in db.sql("SELECT version()")[0][0]:
        assert status(db, "Com_stmt_execute") > before[0]
        assert status(db, "Com_rollback_to_savepoint") == before[1]
    assert unload(davit, db, "-t", "t", "-m", header) == lines(header, rows)
    assert db.sql("SELECT count(DISTINCT fresh) FROM t") == [(60,)]


def test_a_value_that_bulk_would_cut_with_only_a_note_is_rejected(davit, db):
    db.sql("CREATE TABLE t (id int, v tinytext)")
    rows = [(i, "a" * 255 + " " * (i == 50)) for i in range(100)]
    assert load(davit, db, lines("id,v", rows), code=1) == (99, 1, 0)
    assert db.sql("SELECT count(*), sum(id = 50) FROM t") == [(99, 0)]


def test_a_small_load_or_unload_makes_one_connection(davit, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY)")
    davit.write("in.csv", lines("id", zip(range(0, 50_000, 50))))
    before = status(db, "Connections")
    davit("load", "-url", "in.csv", "-db", db.url, "-t", "t")
    assert len(unload(davit, db).split()) == 1001
    assert (status(db, "Connections") - before, db.tables()) == (2, ["t"])


def test_each_kind_of_warning_finds_its_row(davit, db, either_way):
    db.script("CREATE TABLE p (id int PRIMARY KEY)", "INSERT INTO p VALUES (1), (-1)",
              "CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0), "
              "s varchar(9) CHARACTER SET latin1, FOREIGN KEY (n) REFERENCES p (id))")
    rows, bad = [], []
    for i in range(6000):
        faults = [(i, -1, "check"), (i, 2, "parent"), (0, 1, "duplicate"), (i, 1, "secret表")]
        if i % 397 == 1 or 3000 < i < 3200 or i == 5999:
            bad.append(faults[i % 4])
            rows.append(bad[-1])
        rows.append((i, 1, "good"))
    text = lines("id,n,s", rows + [(6000, -1, "last")])
    davit.write("in.csv", text)
    result = davit("load", "-url", "in.csv", *db.options("t"), *ANY_ERRORS, code=1)
    assert db.sql("SELECT * FROM t ORDER BY id") == [(i, 1, "good") for i in range(6000)]
    assert sorted(davit.logged("*.bad").decode().splitlines()) == sorted(
        lines("id,n,s", bad + [(6000, -1, "last")]).splitlines())
    assert "duplicate entry for key" in result.err and "secret" not in result.err


@pytest.mark.parametrize("mode, winner", [("insert", 0), ("ignore", 0), ("upsert", 2)])
def test_keys_that_the_collation_holds_equal_stay_in_order(davit, db, mode, winner):
    db.sql("CREATE TABLE t (k varchar(9) COLLATE utf8mb4_general_ci, part int, v int, "
           "PRIMARY KEY (k, part))")
    rows = [(f"{start}{i}{end}", i % 7, turn) for i in range(100)
            for turn, (start, end) in enumerate([("e", ""), ("É", ""), ("E", " ")])]
    load(davit, db, lines("k,part,v", rows), "--schema.mode", mode, code=int(mode == "insert"))
    assert db.sql("SELECT v, count(*) FROM t GROUP BY v") == [(winner, 100)]


@pytest.mark.parametrize("mode, counts, v", [("upsert", (2, 1, 0), 9), ("ignore", (1, 1, 1), 0)])
def test_another_unique_index_is_not_the_key(davit, db, mode, counts, v):
    db.script("CREATE TABLE t (id int PRIMARY KEY, mail char(1) UNIQUE, v int)",
              "INSERT INTO t VALUES (1, 'a', 0), (2, 'b', 0)")
    text = "id,mail,v\n3,a,9\n2,b,9\n4,c,9\n"
    assert load(davit, db, text, "--schema.mode", mode, code=1) == counts
    assert db.sql("SELECT * FROM t ORDER BY id") == [(1, "a", 0), (2, "b", v), (4, "c", 9)]
    assert b"a row with another key" in davit.logged("*errors.log")


@pytest.mark.parametrize("privileges", ["ALL", "SELECT, UPDATE, DELETE"])
def test_updates_and_deletes_in_bulk(davit, db, privileges):
    db.sql("CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, v int NOT NULL CHECK (v < 9))")
    load(davit, db, lines("v", [[0]] * 1000))
    url = add_user(db, privileges)
    rows = [(i, 9 if i == 700 else 1) for i in range(2, 1101)] + [(5, 2)]
    counts = load(davit, db, lines("id,v", rows), "--schema.mode", "update", url=url, code=1)
    assert counts == (999, 1, 100)
    assert db.sql("SELECT * FROM t WHERE v <> 1 ORDER BY id") == [(1, 0), (5, 2), (700, 0)]
    assert load(davit, db, lines("id,v", rows), "--schema.mode", "delete", url=url) == (999, 0, 101)
    assert (db.sql("SELECT * FROM t"), db.tables()) == ([(1, 0)], ["t"])


@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
def test_a_refused_row_leaves_nothing_and_doubles_nothing(davit, db, engine):
    db.script(f"CREATE TABLE t (id int UNIQUE, v int) ENGINE = {engine}",
              "CREATE TABLE audit (id int)",
              "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW BEGIN INSERT INTO audit VALUES "
              "(NEW.id); IF NEW.v < 0 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'negative'; "
              "END IF; END")
    rows = [(i, -1 if i == 70 else 0) for i in range(200)] + [(3, 1), ("", 2)]
    assert load(davit, db, lines("id,v", rows), code=1) == (200, 2, 0)
    assert db.sql("SELECT count(*), sum(v) FROM t") == [(200, 2)]
    assert db.sql("SELECT count(*) FROM audit") == [(200,)]
    assert b"negative" in davit.logged("*errors.log")
    if engine == "MyISAM":
        load(davit, db, "id,v\n1,1\n", "--schema.replace", "true", code=3)


def test_defaults_keep_the_servers_zone_and_zero_is_an_id(davit, db):
    db.sql("CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, at datetime DEFAULT NOW(), "
           "s text, u text, twice int AS (2 * char_length(s)))")
    load(davit, db, "id,name\n0,a\n5,b\n", "-m", r"id = id, (text)'a\''b' = s, upper(name) = u")
    assert db.sql("SELECT id, abs(TIMESTAMPDIFF(HOUR, at, NOW())), s, u, twice FROM t") == [
        (0, 0, r"a\'b", "A", 8), (5, 0, r"a\'b", "B", 8)]
    load(davit, db, "id,s\n7,c\n,d\n,e\n")
    davit("load", *db.options("t"), "-c", "json", "--schema.allowMissingFields", "true",
          stdin='{"id": 20, "s": "f"}\n{"s": "g"}\n')
    assert [s for s, in db.sql("SELECT s FROM t WHERE id > 5 ORDER BY id")] == [*"cdefg"]


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_a_replacement_spares_other_rows(davit, db, action):
    key = f"parent int, FOREIGN KEY (parent) REFERENCES t (id) ON DELETE {action}"
    db.script(f"CREATE TABLE t (id int PRIMARY KEY, {key})",
              "INSERT INTO t VALUES (1, NULL), (2, 1)")
    run = ("load", *db.options("t"))
    result = davit(*run, "--schema.replaceWhere", "id = 1", stdin="id,parent\n1,\n", code=3)
    assert "ON DELETE" in result.err
    assert db.sql("SELECT * FROM t ORDER BY id") == [(1, None), (2, 1)]
    davit(*run, "--schema.replace", "true", stdin="id,parent\n3,\n")
    db.script(f"CREATE TABLE fragile ({key})", "INSERT INTO fragile VALUES (3)")
    result = davit(*run, "--schema.replace", "true", stdin="id,parent\n3,\n4,\n", code=3)
    assert "fragile" in result.err
    assert db.sql("SELECT * FROM fragile") == db.sql("SELECT id FROM t") == [(3,)]


@pytest.mark.parametrize("mode", ["upsert", "ignore"])
def test_a_row_larger_than_a_packet(davit, db, mode):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v longtext)")
    text = lines("id,v", [(1, "a" * 900_000), (2, "b" * 1_500_000), (4, "d"),
                          (3, "c" * 3_000_000), (5, "e")])
    assert load(davit, db, text, "--schema.mode", mode, "--store.maxConnections", 1,
                code=1) == (4, 1, 0)
    assert b"max_allowed_packet" in davit.logged("*errors.log")
    assert unload(davit, db).splitlines() == [line for line in text.split() if line[0] != "3"]


def test_queries(davit, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v varchar(20), f float)")
    query = r"INSERT INTO t VALUES (:id, concat(:v, '\':no?;'), :id / 4) /* :no */; "
    davit("load", *db.args, "-query", query, stdin="id,v\n1,');\\\n1,again\n2,b\n", code=1)
    assert db.sql("SELECT v FROM t ORDER BY id") == [("');\\':no?;",), ("b':no?;",)]
    query = "SELECT id, f, id * 1.5 AS d, NULL AS n FROM t ORDER BY id DESC;"
    assert unload(davit, db, "-query", query) == "id,f,d,n\n2,0.5,3.0,\n1,0.25,1.5,\n"
    assert davit("count", *db.args, "-query", query).stdout == b"2\n"
    for query in ("DELETE FROM t", "SELECT 1; DELETE FROM t"):
        davit("unload", *db.args, "-query", query, code=3)
    assert len(db.sql("SELECT * FROM t")) == 2


def test_a_computed_bit_is_its_number_or_is_refused(davit, db):
    db.script("CREATE TABLE t (f bit(1), b bit(9), w bit(64), d bit(8))",
              f"INSERT INTO t VALUES (1, 300, {2**64 - 1}, ascii('5'))",
              "CREATE VIEW v AS SELECT coalesce(f, f) f, if(f, b, b) b, ifnull(w, w) w, d FROM t")
    for source in (("-t", "t"), ("-t", "v"),
                   ("-query", "SELECT max(f) f, min(b) b, max(w) w, max(d) d FROM t"),
                   ("-query", "SELECT f, first_value(b) OVER () b, w, d FROM t")):
        assert unload(davit, db, *source) == f"f,b,w,d\ntrue,300,{2**64 - 1},53\n"
    if db.is_mariadb:
        query = "SELECT first_value(d) OVER () FROM t"
        assert "computed BIT" in davit("unload", *db.args, "-query", query, code=3).err


def test_making_and_widening_a_table(davit, db):
    text = "k,n,at,zip\na,1,2024-01-31T13:05:00.25Z,007\nA,2,,\na ,3,,\n"
    create = ("--schema.create", "true", "--schema.key", "k")
    load(davit, db, text, *create, "-dryRun", "true")
    assert db.tables() == []
    assert load(davit, db, text, *create) == (3, 0, 0)
    load(davit, db, "k,more\nb,true\n", "--schema.onNewField", "add")
    assert [(row[0], str(row[2]), *row[3:]) for row in db.sql("SELECT * FROM t ORDER BY k")] == [
        ("A", "None", None, None), ("a", "2024-01-31 13:05:00.250000", "007", None),
        ("a ", "None", None, None), ("b", "None", None, 1)]


def fill(db, declared, key):
    db.script(f"CREATE TABLE t (k {declared}, n int, PRIMARY KEY (k, n))",
              "CREATE TEMPORARY TABLE d AS "
              + " UNION ".join(f"SELECT {i} AS i" for i in range(200)),
              "CREATE TEMPORARY TABLE e AS SELECT i AS j FROM d",
              f"INSERT INTO t SELECT {key}, i * 200 + j FROM d, e", "ANALYZE TABLE t")


@pytest.mark.parametrize("declared, key", [
    ("bigint", "(i - 100) * 92233720368547758"),
    ("varchar(40) COLLATE utf8mb4_general_ci",
     "concat(elt(j % 3 + 1, '', 'É', 'e'), left(sha2(i, 256), 32))"),
    ("varbinary(16)", "unhex(left(sha2(i, 256), 32))"),
    ("datetime(3)", "'2024-01-01' + INTERVAL i * 1.5 SECOND")])
def test_ranges_hold_each_row_once_in_one_snapshot(davit, db, declared, key):
    fill(db, declared, key)
    before = status(db, "Com_stmt_execute")
    with davit.start("unload", *db.options("t"), "--executor.threads", 4) as process:
        output = process.stdout.read(1)
        db.sql("DELETE FROM t WHERE n % 100 = 0")
        output += process.stdout.read()
        assert process.wait() == 0, process.stderr.read()
    assert sorted(int(line.split(b",")[1]) for line in output.split(b"\n")[1:-1]) == [*range(40000)]
    assert status(db, "Com_stmt_execute") > before + 2


def test_an_unload_resumes_and_needs_only_select(davit, db):
    fill(db, "varchar(40)", "concat('é''', left(sha2(i, 256), 32))")
    command = ("unload", "-db", add_user(db, "SELECT"), "-t", "t", "-url", "out",
               "-maxRecords", 777)
    with davit.start(*command, "--executor.maxPerSecond", 5000) as process:
        while len(list(davit.dir.glob("out/*.csv"))) < 2:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.02)
        process.terminate()
        assert process.wait() == 4
    assert "on one connection" in davit(*command, "--executor.threads", 4).err
    assert sorted(int(line.split(",")[1]) for path in davit.dir.glob("out/*.csv")
                  for line in path.read_text().splitlines()[1:]) == [*range(40000)]


def test_passwords_option_files_and_tls(davit, db):
    db.sql("CREATE TABLE t (id int)")
    with_password = add_user(db, "SELECT")
    db.sql("ALTER USER ann REQUIRE SSL")
    url = db.url.replace("root", "ann")
    options = davit.write("my.cnf", f"[client]\nuser=ann\npassword=s3/cret\nhost=127.0.0.1\n"
                                    f"port={db.port}\ndatabase=test\n")
    for address, env, code in [
            (with_password, {}, 0), (url, {"MYSQL_PWD": "s3/cret"}, 0), (url, {}, 3),
            (f"mysql://?defaults-file={options}", {}, 0),
            (f"{with_password}?ssl-ca={db.directory}/cert.pem", {}, 0),
            (f"{with_password}?ssl-mode=VERIFY_IDENTITY", {}, 3),
            (f"{with_password}?ssl-mode=DISABLED", {}, 3), (f"{with_password}?sslmod=x", {}, 3),
            (with_password.replace("%2F", "/"), {}, 3)]:
        result = davit("count", "-db", address, "-t", "t", env=env, code=code)
        assert "cret" not in result.err and b"cret" not in davit.logged("*")


def test_no_local_file_is_ever_sent(davit, db):
    db.sql("CREATE TABLE t (v text)")
    davit.write("private.txt", "private\n")
    result = davit("load", *db.options("t"), "--job.before",
                   "LOAD DATA LOCAL INFILE 'private.txt' INTO TABLE t", stdin="v\na\n", code=3)
    assert "davit sends none" in result.err and db.sql("SELECT * FROM t") == []


@contextmanager
def cutting_proxy(db, user_url, fate):
    """Cuts the client off at the second and fourth COMMIT, which then meets its fate."""
    commits = []

    def pipe(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if data == COMMIT and not commits.append(1) and len(commits) in (2, 4):
                    source.shutdown(socket.SHUT_RDWR)
                    time.sleep(0.3 * (fate == "late"))
                    sink.sendall(b"" if fate == "lost" else data)
                    time.sleep(0.05)
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def serve():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", db.port))
                for pair in (ends, ends[::-1]):
                    pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=pipe, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield user_url.replace(str(db.port), str(listener.getsockname()[1])) + "?ssl-mode=DISABLED"
        listener.shutdown(socket.SHUT_RDWR)
    assert len(commits) > 4


@pytest.mark.parametrize("fate", ["applied", "late", "lost"])
@pytest.mark.parametrize("lanes", [1, 4])
def test_a_commit_whose_reply_is_lost(davit, db, fate, lanes):
    db.sql("CREATE TABLE t (id int, CHECK (id % 500 <> 7))")
    with cutting_proxy(db, db.url, fate) as url:
        counts = load(davit, db, lines("id", zip(range(6000))), "--store.maxConnections", lanes,
                      "--executor.maxPerSecond", 10000, url=url, code=1)
    assert counts == (5988, 12, 0)
    assert db.sql("SELECT count(*), count(DISTINCT id) FROM t") == [(5988, 5988)]
    assert sorted(davit.logged("*.bad").split()) == sorted(
        [b"id", *(b"%d" % i for i in range(7, 6000, 500))])


def test_with_no_progress_table_such_rows_are_in_doubt(davit, db):
    db.sql("CREATE TABLE t (id int)")
    url = add_user(db, "SELECT, INSERT")
    davit("load", "-db", url, "-t", "t", stdin="id\n")  # The server now remembers the password.
    davit.write("in.csv", lines("id", zip(range(6000))))
    with cutting_proxy(db, url, "applied") as url:
        summary = davit.summary("load", "-url", "in.csv", "-db", url, "-t", "t",
                                "--executor.maxPerSecond=10000", "--store.maxConnections=1", code=8)
    assert summary["in_doubt"] == len(davit.logged("in-doubt.bad").split()) - 1 > 0
    assert db.sql("SELECT count(*), count(DISTINCT id) FROM t") == [(6000, 6000)]


def test_a_deadlock_is_tried_again(davit, db):
    db.script("CREATE TABLE t (id int PRIMARY KEY, v int)", "CREATE TABLE weight (n int)")
    davit.write("in.csv", "id,v\n1,1\n2,1\nx,1\n")
    with closing(mysql.connect(db.port, database="test")) as other, other.cursor() as rival:
        rival.execute("BEGIN")
        rival.executemany("INSERT INTO weight VALUES (%s)", range(100))
        rival.execute("INSERT INTO t VALUES (2, 0)")
        with davit.start("load", "-url", "in.csv", *db.options("t"), "--schema.mode", "upsert",
                         "--store.maxConnections", 1) as process:
            while not db.sql("SELECT 1 FROM information_schema.innodb_trx "
                             "WHERE trx_state = 'LOCK WAIT'"):
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.15)
            rival.execute("INSERT INTO t VALUES (1, 0)")
            rival.execute("COMMIT")
            assert process.wait() == 1 and b"Deadlock" in process.stderr.read()
    assert db.sql("SELECT * FROM t ORDER BY id") == [(1, 1), (2, 1)]


def test_lanes_that_wait_for_each_other_while_rejecting(davit, db):
    db.sql("CREATE TABLE t (n int, id int, PRIMARY KEY (n, id), UNIQUE (id, n), CHECK (id <> 13))")
    rows = [(i % 3, i * 7919 % 5000) for i in range(20000)]
    unique = {row for row in rows if row[1] != 13}
    assert load(davit, db, lines("n,id", rows), code=1)[0] == len(unique)
    assert set(db.sql("SELECT n, id FROM t")) == unique


def test_a_file_that_a_crash_left_of_the_progress_table_does_not_stop_loads(davit, db):
    db.sql("CREATE TABLE t (id int)")
    orphan = db.directory / "data/test/_davit_progress.ibd"
    orphan.touch()
    try:
        result = davit("load", *db.options("t"), stdin="id\n1\n")
    finally:
        orphan.unlink(missing_ok=True)
    assert "in doubt" not in result.err
    assert (db.select("t", ["id"]), db.tables()) == ([(1,)], ["t"])
    assert "_davit_progress.ibd" not in (db.directory / "log").read_text()


def test_the_lindorm_profile_sends_only_inserts(davit, db):
    db.script("CREATE TABLE xxx (id VARCHAR(9) PRIMARY KEY, intcol INT, doublecol DOUBLE, "
              "stringcol TEXT, string1col TEXT, decimalcol DECIMAL(9,2))",
              "SET GLOBAL log_output = 'TABLE'", "TRUNCATE mysql.general_log",
              "SET GLOBAL general_log = 1")
    davit.write("csv/a.csv", CSV + "".join(f"k{i % 199},{i},,,,\n" for i in range(200)))
    try:
        summary = davit.summary("load", *job(davit), "-profile", "lindorm", *db.args, "-k", "test",
                                code=1)
    finally:
        db.sql("SET GLOBAL general_log = 0")
    sent = [text for text, in db.sql("SELECT argument FROM mysql.general_log "
                                     "WHERE command_type IN ('Query', 'Prepare')")]
    assert (summary["written"], summary["rejected"]) == (201, 1)
    assert davit.logged("load.bad") == b"k0,199,,,,\n"
    assert list(db.sql(f"SELECT {', '.join(NAMES)} FROM xxx WHERE id = 'a'")) \
        == [("a", 1, 1.5, "x", 'q"r', 12.25)]
    allowed = ("INSERT INTO `test`.`xxx`", "SELECT * FROM `test`.`xxx`", "SELECT 1 FROM `test`",
               "SET NAMES", "SET GLOBAL general_log")
    assert [text for text in sent if not text.startswith(allowed) or ";" in text] == []
    assert len(sent) < 40


@pytest.mark.usefixtures("either_way")
def test_constants_are_kept_among_rejects(davit, db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, c text, n int)")
    mapping = r"id = id, (text)'a\n''b' = c, (int)7 = n"
    davit.write("job.conf", f'davit.schema.mapping = """{mapping}"""')
    assert load(davit, db, lines("id", zip([*range(200), 5, *range(200, 400)])), "-f", "job.conf",
                code=1) == (400, 1, 0)
    assert db.sql("SELECT c, n, count(*) FROM t GROUP BY c, n") == [("a\\n'b", 7, 400)]


@pytest.mark.parametrize("moment, fault", [
    (b"LOAD DATA", "SET GLOBAL local_infile = 0"),
    (b"SAVEPOINT", "SET GLOBAL max_prepared_stmt_count = 0"),
    (b"\x03BEGIN", "DROP TABLE _davit_progress"),
    (b"LOAD DATA", REQUEST_LOST), (b"SHOW WARNINGS", REQUEST_LOST), (b"ROLLBACK TO", REQUEST_LOST),
], ids=lambda value: repr(value))
def test_a_fault_while_bad_rows_are_sought(davit, db, moment, fault):
    db.sql("CREATE TABLE t (id int, v varchar(9) CHARACTER SET latin1)")
    rows = [(i, "表" if i % 100 == 50 else "v") for i in range(300)]
    action = fault if fault == REQUEST_LOST else lambda: db.sql(fault)
    try:
        with Proxy(db.port, {0: action}, moment) as proxy:
            url = db.url.replace(str(db.port), str(proxy.port)) + "?ssl-mode=DISABLED"
            assert load(davit, db, lines("id,v", rows), "--store.maxConnections", 1, url=url,
                        code=1) == (297, 3, 0)
    finally:
        db.sql("SET GLOBAL local_infile = 1, GLOBAL max_prepared_stmt_count = DEFAULT")
    assert not proxy.faults
    assert db.sql("SELECT * FROM t ORDER BY id") == [row for row in rows if row[1] == "v"]
    assert davit.logged("*.bad").decode() == lines("id,v", rows[50::100])


@pytest.mark.parametrize("cause, bad", [
    ("more warnings than the server keeps", range(600)),
    ("SIGNAL SQLSTATE '45000'", range(7, 1500, 400)),
    ("DELETE FROM absent", None),
    ("SIGNAL SQLSTATE '01000'", ())], ids=["overflow", "error", "fatal", "advice"])
def test_complaints_that_name_no_row(davit, db, either_way, cause, bad):
    names = [f"c{i}" for i in range(8)]
    db.sql(f"CREATE TABLE t (id int, {' char(1), '.join(names)} char(1)) CHARACTER SET latin1")
    overflows = cause.startswith("more")
    if not overflows:
        db.sql("CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW "
               f"IF NEW.id % 400 = 7 THEN {cause}; END IF")
    rows = [(i, *("表" if overflows and i in bad else "v") * 8) for i in range(1500)]
    header = ",".join(["id", *names])
    job = davit, db, lines(header, rows), "--store.maxConnections", 1, "--job.preflight", "false"
    if bad is None:
        assert load(*job, code=3) == (0, 0, 0)
        db.sql("DROP TRIGGER a")
        bad = ()
    assert load(*job, code=int(bool(bad))) == (1500 - len(bad), len(bad), 0)
    assert db.sql("SELECT * FROM t ORDER BY id") == [row for row in rows if row[0] not in bad]
    assert davit.logged("*.bad").decode().split()[1:] == lines(
        header, [rows[i] for i in bad]).split()[1:]


def test_a_changed_value_that_cannot_be_taken_back_is_warned_of(davit, db):
    db.sql("CREATE TABLE t (id int, v tinytext) ENGINE = MyISAM")
    result = davit("load", *db.options("t"), stdin=f"id,v\n1,{'a' * 255} \n2,b\n")
    assert "cannot take them back" in result.err
    assert db.sql("SELECT id, length(v) FROM t") == [(1, 255), (2, 1)]
