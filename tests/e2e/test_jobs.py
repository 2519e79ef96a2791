"""Job files: layers, checks, steps, repeating a run, and secrets."""

import fcntl
import json
import os
import pty
import termios

import pytest

from harness import ROOT

EXAMPLES = ROOT / "conf/examples"
SECRET = "Tr0ub4dor"
BASE = 'davit { store.url = "sqlite:davit.db", schema.table = t }\n'


def show(davit, *args, **options):
    return json.loads(davit("config", "show", "--json", *args, **options).stdout)


def test_layers_and_origins(davit):
    davit.write("jobs/common.properties", "davit.schema.keyspace = shared")
    davit.write("jobs/a.conf", 'include "common"\ndavit.schema.table = a\n'
                "davit.connector.url = ${davit.job.dir}/${davit.schema.table}.csv")
    davit.write("b.cfg", 'davit = { schema = { table = "b"; }; log = { maxErrors = 7; }; };')
    job = show(davit, "-f", "jobs/a.conf", "-f", "b.cfg", "-maxErrors", "9")
    assert job["davit"]["connector"]["url"] == f"{davit.dir}/jobs/b.csv"
    assert job["origins"] == {
        "davit.connector.url": "jobs/a.conf:3:23", "davit.schema.table": "b.cfg:1:1",
        "davit.schema.keyspace": "jobs/common.properties:1:1",
        "davit.log.maxErrors": "option -maxErrors"}


def test_application_conf_gives_way_to_a_job_file(davit):
    davit.write("etc/application.conf", "davit.schema.table = standing")
    davit.write("job.conf", "davit.schema.keyspace = k")
    env = {"DAVIT_CONF_DIR": "etc"}
    assert show(davit, env=env)["davit"] == {"schema": {"table": "standing"}}
    assert show(davit, "-f", "job.conf", env=env)["davit"] == {"schema": {"keyspace": "k"}}


def test_a_shortcut_beats_a_files_more_specific_path(davit):
    davit.write("old.csv", "a\nold\n")
    davit.write("new.csv", "a\nnew\n")
    davit.write("job.conf", BASE + "davit.connector.csv.url = old.csv")
    davit("-f", "job.conf", "LOAD", "-url", "new.csv")
    assert davit.rows("SELECT a FROM t") == [("new",)]


@pytest.mark.parametrize("form, name", [("hocon", "x.conf"), ("json", "x.json"),
                                        ("libconfig", "x.cfg")])
def test_what_is_shown_can_be_read_again(davit, form, name):
    job = EXAMPLES / "quickstart.conf"
    davit.write(name, davit("config", "show", job, "--format", form).stdout)
    assert show(davit, name)["davit"] == show(davit, job)["davit"]


@pytest.mark.parametrize("encode", [
    lambda text: text.encode("utf-8-sig"), lambda text: text.encode("utf-16"),
    lambda text: text.replace("\n", "\r\n"), lambda text: text.replace("\n", "\r")])
def test_files_as_people_save_them(davit, encode):
    davit.write("job.conf", encode("# note\ndavit.schema.table = größe\n"))
    assert show(davit, "job.conf")["davit"] == {"schema": {"table": "größe"}}


def test_check_reports_every_problem(davit):
    davit.write("job.conf", 'include "gone.conf"\ndavit.schema.tabel = t\n'
                "davit.connector.csv.header = 3\ndavit.store.url = ${NO_SUCH_URL}\n"
                "log.sources = no")
    out = davit("config", "check", "job.conf", code=3).stdout.decode()
    for part in ("job.conf:1:1: this include finds no file", "did you mean schema.table",
                 "job.conf:3:30", "    davit.connector.csv.header = 3\n", "${NO_SUCH_URL}",
                 "settings go inside davit"):
        assert part in out


def test_check_can_stand_in_for_secrets(davit):
    davit.write("job.conf", "davit.store.url { file = /no/such }\ndavit.log.maxErrors = ${LIMIT_}")
    davit("config", "check", "job.conf", code=3)
    out = davit("config", "check", "job.conf", "--stubEnv", "true").stdout
    assert sorted(out.splitlines()) == [b"stub: /no/such", b"stub: LIMIT_"]


def doubling(pattern):
    return "\n".join(pattern.replace("THIS", f"a{i + 1}").replace("LAST", f"a{i}")
                     for i in range(60))


@pytest.mark.parametrize("text, message", [
    ('include "job.conf"', "cycle"),
    ("a = ${b}\nb = ${a}", "cycle"),
    ("a { b = ${a} }", "cycle"),
    ("a0 = xxxx\n" + doubling("THIS = ${LAST}${LAST}"), "16 MiB"),
    ("a0 = [1]\n" + doubling("THIS = [${LAST}, ${LAST}]"), "16 MiB"),
    ("a0 = [1]\n" + doubling("THIS = ${LAST} ${LAST}"), "16 MiB"),
    ("a0 {}\n" + doubling("THIS { x = ${LAST}, y = ${LAST} }"), "16 MiB"),
    ("a = " + "[" * 100_000, "200 levels"),
    ("a" + ".a" * 100_000 + " = 1", "200 levels"),
    ('include url("http://127.0.0.1:1/a.conf")', "--allowUrlIncludes"),
    ('include required("gone")', "finds no file"),
    ("davit.store.url = sqlite:a.db", "job.conf:1:25"),
], ids=lambda value: value[:24])
def test_bad_documents_are_refused_by_name(davit, text, message):
    davit.write("job.conf", text)
    assert message in davit("load", "-f", "job.conf", code=3).err


def test_the_examples(davit):
    for _ in range(2):
        assert "Göteborg" in davit("run", EXAMPLES / "quickstart.conf").stdout.decode()
        davit("run", EXAMPLES / "base.conf", "-f", EXAMPLES / "dev.conf")
        assert davit.rows("SELECT count(*) FROM ports", "dev.db") == [(5,)]
    davit("run", EXAMPLES / "base.conf", "-f", EXAMPLES / "prod.conf",
          env={"PORTS_DATABASE_URL": "sqlite:prod.db"})
    assert davit.rows("SELECT count(*) FROM ports", "prod.db") == [(5,)]


STEPS = BASE + """davit.job {
  before = "CREATE TABLE t (a TEXT); CREATE TABLE runs (id TEXT)"
  after = "INSERT INTO runs VALUES ('"${davit.run.id}"')"
  steps = [
    { name = note, sql = "INSERT INTO runs VALUES ('"${davit.run.id}"')" }
    { name = one, command = load, connector.url = one.csv }
    { name = two, command = load, connector.url = two.csv }
  ]
}
"""


@pytest.mark.parametrize("extra", [[], ["--job.name", "nightly"]])
def test_a_rerun_goes_on_from_the_step_that_stopped(davit, extra):
    davit.write("job.conf", STEPS)
    davit.write("one.csv", "a\nx\n")
    assert "step two" in davit("run", "job.conf", *extra, code=3).err
    assert len(davit.rows("SELECT * FROM runs")) == 1
    davit.write("two.csv", "a\ny\nz\n")
    assert davit.summary("run", "job.conf", *extra)["written"] == 3
    assert davit.rows("SELECT a FROM t") == [("x",), ("y",), ("z",)]
    assert davit.rows("SELECT count(*), count(DISTINCT id) FROM runs") == [(2, 1)]


CHECKED = BASE + """davit.job.steps = [
  { name = clear, sql = "DROP TABLE IF EXISTS t" }
  { name = rows, command = load, connector.url = in.csv }
  { name = check, command = count, job.expect.minRows = 2 }
]"""


def test_a_finished_step_is_not_passed_over_once_its_input_has_changed(davit):
    davit.write("job.conf", CHECKED)
    path = davit.write("in.csv", "a\nx\n")
    assert "step check" in davit("run", "job.conf", code=3).err
    os.utime(path, (1e9, 1e9))
    assert "step check" in davit("run", "job.conf", code=3).err
    path.unlink()
    assert "step check" in davit("run", "job.conf", code=3).err
    davit.write("in.csv", "a\ny\nz\n")
    assert "step rows: its input has changed" in davit("run", "job.conf", code=3).err
    assert "step check" in davit("run", "job.conf", "--job.resume", "anyway", code=3).err
    davit("run", "job.conf", "--job.resume", "never")
    assert davit.rows("SELECT a FROM t") == [("y",), ("z",)]


def test_a_setting_that_mends_a_later_step_does_not_double_an_earlier_one(davit):
    davit.write("job.conf", STEPS.replace("t (a TEXT)", "t (a INTEGER)"))
    davit.write("one.csv", "a\n1\n")
    davit.write("two.csv", "a\nNA\n")
    davit("run", "job.conf", code=3)
    assert "already loaded" in davit("run", "job.conf", "-nullStrings", "NA", code=3).err
    davit("run", "job.conf", "-nullStrings", "NA", "--job.ifLoaded", "skip")
    assert davit.rows("SELECT a FROM t") == [(1,), (None,)]


def test_a_mended_run_is_not_left_for_the_next_to_go_on_with(davit):
    davit.script("CREATE TABLE t (a INTEGER)")
    args = ["load", "-url", "in.csv", "-t", "t", "--job.before", "DELETE FROM t"]
    davit.write("in.csv", "a\nNA\n")
    davit(*args, code=3)
    davit(*args, "-nullStrings", "NA")
    davit.write("in.csv", "a\n1\n")
    davit(*args)
    assert davit.rows("SELECT a FROM t") == [(1,)]


@pytest.mark.parametrize("more, has_run", [
    (("-url", "absent.csv"), False), (("--schema.limit", 1), False), (("-m", "a=f(b)"), False),
    ((), True)])
def test_a_refused_load_says_so_if_its_before_has_run(davit, more, has_run):
    davit.script("CREATE TABLE t (a INTEGER); INSERT INTO t VALUES (1)")
    davit.write("in.csv", "a\nNA\n")
    refusal = davit("load", "-url", "in.csv", "-t", "t", "--job.before", "DELETE FROM t", *more,
                    code=3).err
    assert ("job.before has run" in refusal) == has_run
    assert davit.rows("SELECT a FROM t") == ([] if has_run else [(1,)])


def test_an_upsert_does_not_start_again_without_its_before(davit):
    davit.script("CREATE TABLE t (a INTEGER PRIMARY KEY)")
    args = ["load", "-url", "in.csv", "-t", "t", "--job.before", "DELETE FROM t",
            "--schema.mode", "upsert", "-maxErrors", 1]
    davit.write("in.csv", "a\n1\nx\ny\n")
    davit(*args, code=2)
    davit.write("in.csv", "a\n2\n")
    assert "--job.resume never" in davit(*args, code=3).err
    davit(*args, "--job.resume", "never")
    assert davit.rows("SELECT a FROM t") == [(2,)]


def test_a_dry_run_of_steps_tries_only_the_loads(davit):
    davit.write("job.conf", CHECKED)
    davit.write("in.csv", "a\nx\n")
    assert davit.summary("run", "job.conf", "-dryRun", "true")["written"] == 1
    assert not (davit.dir / "davit.db").exists()


def test_a_load_that_is_skipped_breaks_no_expectation(davit):
    args = ["load", "-url", "in.csv", "-t", "t", "--job.ifLoaded", "skip",
            "--job.expect.minRows", 1]
    davit.write("in.csv", "a\nx\n")
    assert [davit.summary(*args)["written"] for _ in range(2)] == [1, 0]
    davit.write("in.csv", "a\n")
    davit(*args, code=3)


def test_counted_rows_are_not_added_to_loaded_ones(davit):
    davit.write("job.conf", CHECKED)
    davit.write("in.csv", "a\ny\nz\n")
    result = davit("run", "job.conf", "--json")
    assert json.loads(result.stdout)["written"] == 2
    assert "Counted 2\n" in result.err


def test_before_runs_again_for_input_that_was_mended(davit):
    davit.script("CREATE TABLE t (a TEXT)")
    args = ["load", "-url", "in.csv", "-t", "t", "--job.before", "DELETE FROM t",
            "--job.expect.minRows", 2]
    davit.write("in.csv", "a\nx\n")
    davit(*args, code=3)
    assert "minRows" in davit(*args, code=3).err
    davit.write("in.csv", "a\nx\ny\n")
    davit(*args)
    assert davit.rows("SELECT a FROM t") == [("x",), ("y",)]
    refusal = davit(*args, code=3).err
    assert "If job.before removes the first" in refusal and "schema.replace" in refusal


def test_every_step_is_checked_before_the_first_runs(davit):
    davit.write("job.conf", STEPS.replace("url = two", "ulr = two"))
    assert "connector.url" in davit("run", "job.conf", code=3).err
    assert not (davit.dir / "davit.db").exists()


def test_only_one_step(davit):
    davit.write("job.conf", STEPS)
    davit.write("two.csv", "a\ny\n")
    assert "note, one, two" in davit("run", "job.conf", "--job.only", "six", code=3).err
    davit("run", "job.conf", "--job.only", "two")
    assert davit.rows("SELECT a FROM t") == [("y",)]


def test_before_does_not_run_for_a_load_that_is_refused(davit):
    davit.script("CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('kept')")
    davit.write("in.csv", "a\nx\n")
    args = ["load", "-url", "in.csv", "-t", "t", "--job.before", "DELETE FROM t WHERE a = 'x'"]
    davit(*args)
    assert "already loaded" in davit(*args, code=3).err
    assert davit.rows("SELECT a FROM t") == [("kept",), ("x",)]
    davit(*args, "--job.ifLoaded", "load")
    davit(*args, "--job.ifLoaded", "load", "-dryRun", "true")
    assert davit.rows("SELECT a FROM t") == [("kept",), ("x",)]


@pytest.mark.parametrize("bound, rows, code", [("minRows", 2, 0), ("minRows", 3, 3),
                                               ("maxRows", 2, 0), ("maxRows", 1, 3)])
def test_expectations_decide_whether_after_runs(davit, bound, rows, code):
    davit.write("in.csv", "a\nx\ny\n")
    davit("load", "-url", "in.csv", "-t", "t", f"--job.expect.{bound}", rows,
          "--job.after", "DELETE FROM t", code=code)
    assert len(davit.rows("SELECT * FROM t")) == (2 if code else 0)


def test_saved_settings_repeat_the_run(davit):
    davit.write("2024-01-31.txt", "a|b\n1|x\n")
    davit.write("job.conf", BASE + "davit.connector.url = ${davit.run.date}.txt")
    first = davit.summary("load", "-f", "job.conf", "-delim", "|", "--run.date", "2024-01-31")
    davit.script("DROP TABLE t")
    davit("run", f"{first['log_dir']}/job.conf")
    assert davit.rows("SELECT * FROM t") == [(1, "x")]


@pytest.mark.parametrize("text, args", [
    (f"davit.connector.http.headers.Authorization = {SECRET}", []),
    ("davit.connector.http.headers.Authorization = Bearer ${GIVEN}", []),
    ("", ["--connector.http.headers", f"Authorization = {SECRET}"]),
    (f'davit.connector.url = "http://me:{SECRET}@127.0.0.1:1/a.csv"', []),
    ('davit.connector.url = "http://me:"${GIVEN}"@127.0.0.1:1/a.csv"', []),
    (f'davit.connector.url = "http://127.0.0.1:1/a.csv?token={SECRET}"', []),
    ("", ["-db", f"nothing://me:{SECRET}@127.0.0.1/db"]),
    ("", ["-p", SECRET]),
    ("", [f"-p{SECRET}"]),
    ("", ["-p", "two", SECRET]),
    ("datastax-java-driver.advanced.auth-provider.password { file = secret }", []),
    ("datastax-java-driver.advanced.auth-provider.password = ${GIVEN}", []),
    (f"dsbulk.driver.auth.password = {SECRET}", []),
    (f"datastax-java-driver.advanced.auth-provider.pasword = {SECRET}", []),
    (f"datastax-java-driver.advanced.auth-provider.password = {SECRET}!", []),
    (f'datastax-java-driver.advanced.auth-provider.password = "{SECRET}', []),
])
def test_a_secret_appears_nowhere(davit, text, args):
    inputs = {davit.write("secret", SECRET + "\n"), davit.write("job.conf", BASE + text)}
    load = ["load", "--json", "-verbosity", "max", "-dryRun", "true", "--job.timeout", "1s"]
    for command in (load, ["config", "check"], ["config", "show"], ["config", "show", "--json"]):
        result = davit(*command, "-f", "job.conf", *args, stdin="a\n1\n", env={"GIVEN": SECRET},
                       code=(0, 3, 4))
        assert SECRET not in result.err + result.stdout.decode()
    for path in set(davit.dir.rglob("*")) - inputs:
        assert path.is_dir() or SECRET.encode() not in path.read_bytes(), path


def test_a_prompt_does_not_echo_and_is_saved_as_a_prompt(davit):
    davit.write("in.csv", "a\nx\n")
    keyboard, terminal = pty.openpty()
    with davit.start("load", "-url", "in.csv", "-t", "t", "-db", "sqlite:davit.db",
                     "--driver.advanced.auth-provider.password.prompt", "true",
                     stdin=terminal, stderr=terminal, start_new_session=True,
                     preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as process:
        screen = b""
        while not screen.endswith(b": "):
            screen += os.read(keyboard, 1)
        assert screen.startswith(b"Value for ")
        os.write(keyboard, SECRET.encode() + b"\n")
        assert process.wait() == 0
    screen += os.read(keyboard, 65536)
    os.close(keyboard)
    os.close(terminal)
    assert SECRET.encode() not in screen + davit.logged("job.conf")
    assert b".prompt = " in davit.logged("job.conf")
