"""The command line, help, and the files that are made from the option tables."""

import json
import re
import subprocess

import jsonschema
import pytest

from harness import PROGRAM, ROOT

GENERATED = re.findall(r"(\w+):(\w+/[\w./]+)", (ROOT / "src/cli/local.am").read_text())


def shown(davit, path, *args, **options):
    value = json.loads(davit("config", "show", "--format", "json", *args, **options).stdout)
    for key in ["davit", *path.split(".")]:
        value = value[key]
    return value


@pytest.mark.parametrize("args, path, expected", [
    (["-delim", r"\t"], "connector.csv.delimiter", "\t"),
    (["-delim", "\t"], "connector.csv.delimiter", "\t"),
    (["-delim", '" "'], "connector.csv.delimiter", " "),
    (["-escape", r"\""], "connector.csv.escape", '"'),
    (["-escape", "\\\\"], "connector.csv.escape", "\\"),
    (["-escape", "\\"], "connector.csv.escape", "\\"),
    ([r'--connector.csv.delimiter="\\t"'], "connector.csv.delimiter", "\t"),
    (["--schema.table=007"], "schema.table", "007"),
    (["--dsbulk.schema.table:a#b"], "schema.table", "a#b"),
    (["-t", "a", "--davit.schema.table", "-b"], "schema.table", "-b"),
    (['--schema.mapping="0=id,1=b"'], "schema.mapping", "0=id,1=b"),
    (["-query", 'SELECT "a"\nFROM t'], "schema.query", 'SELECT "a"\nFROM t'),
    (["-nullStrings", r"N/A,\N,a:b"], "codec.nullStrings", ["N/A", r"\N", "a:b"]),
    (["-nullStrings", '""'], "codec.nullStrings", [""]),
    (["-nullStrings", '["a,b", c]'], "codec.nullStrings", ["a,b", "c"]),
])
def test_values_follow_dsbulks_quoting(davit, args, path, expected):
    assert shown(davit, path, *args) == expected


@pytest.mark.parametrize("args, message", [
    (["load", "--connector.csv.skipRecord", "1"], "did you mean connector.csv.skipRecords"),
    (["load", "-delm", ";"], "did you mean -delim"),
    (["load", "-k=ks"], "separate argument"),
    (["load", "-t"], "-t needs a value"),
    (["load", "-dryRun"], "-dryRun needs a value, true or false"),
    (["load", "-dryRun", "-t", "t"], "-dryRun needs a value, true or false"),
    (["load", "--schema.replace", "-t", "t"], "--schema.replace needs a value, true or false"),
    (["load", "data.csv"], "belongs to no option"),
    (["laod"], "did you mean load"),
    (["load", "-header", "maybe"], "expected true or false"),
    (["load", "-f", "absent.conf"], "absent.conf"),
    (["load", "-profile", "nothing"], "dsbulk"),
    (["unload", "-t", "t", "--json"], "standard output"),
    (["run", "-t", "t"], "job.command"),
])
def test_mistakes_are_refused_before_anything_is_made(davit, args, message):
    assert message in davit(*args, code=3).err
    assert not list(davit.dir.iterdir())


def test_help_and_version(davit):
    assert b"Commands:" in davit().stdout
    assert b"-delim, --connector.csv.delimiter" in davit("help", "dsbulk.connector.csv").stdout
    assert b"--connector.csv.delimiter" in davit("help", "csv").stdout
    assert davit("help", "maxErrors").stdout == davit("help", "log.maxErrors").stdout
    assert b"delimiter" not in davit("load", "-c", "json", "--help").stdout
    assert davit("-v").stdout == davit("--version").stdout != b""


def test_the_dsbulk_profile_is_chosen_by_name_or_root(davit):
    (davit.dir / "dsbulk").symlink_to(PROGRAM)
    davit.write("job.conf", "dsbulk.schema.table = t")
    assert shown(davit, "job.ifLoaded", program=davit.dir / "dsbulk") == "load"
    assert shown(davit, "job.ifLoaded", "-f", "job.conf") == "load"
    assert shown(davit, "job.ifLoaded", "-f", "job.conf", "-profile", "default",
                 "--all", "true") == "fail"


@pytest.mark.parametrize("profile", sorted(p.stem for p in (ROOT / "conf/profiles").iterdir()))
def test_profiles_are_sound(davit, profile):
    assert davit("config", "check", "-profile", profile).stdout == b""


def test_the_templates_defaults_are_accepted(davit):
    template = davit("help", "--format", "template").stdout.decode()
    davit.write("job.conf", re.sub(r"^#(?=da)", "", template, flags=re.MULTILINE))
    assert davit("config", "check", "job.conf").stdout == b""


@pytest.mark.parametrize("kind, path", GENERATED)
def test_generated_files_have_not_drifted(davit, kind, path):
    if b"contact-points" not in davit("help").stdout:
        pytest.skip("the files describe a build with every store")
    assert davit("help", "--format", kind).stdout == (ROOT / path).read_bytes(), "make generate"


@pytest.mark.parametrize("path, code, word", [
    ("advanced.netty.io-group.size", 0, b"warning"),
    ("advanced.ssl-engine-factory.keystore", 3, b"error"),
    ("basic.request.consistancy", 3, b"error"),
    ("basic.load-balancing-policy.filter.deny", 3, b"error"),
])
def test_unknown_driver_settings_stop_a_job_only_where_they_matter(davit, path, code, word):
    assert davit("config", "check", f"--driver.{path}", "1", code=code).stdout.startswith(word)


@pytest.mark.parametrize("words, offered", [
    ("lo", "load"), ("load --schema.replaceW", "--schema.replaceWhere"),
    ("load --schema.mode ups", "upsert")])
def test_bash_completes(words, offered):
    script = ('. "$0"; COMP_WORDS=(davit "$@"); COMP_CWORD=$#;'
              '_davit davit "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"')
    command = ["bash", "-c", script, ROOT / "contrib/completion/davit", *words.split()]
    assert subprocess.check_output(command, text=True).strip() == offered


def test_the_job_schema_takes_the_defaults_and_refuses_a_mistyped_name(davit):
    schema = json.loads((ROOT / "schemas/job.schema.json").read_text())
    jsonschema.validate(json.loads(davit("config", "show", "--all", "true", "--json").stdout),
                        schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"davit": {"schema": {"tabel": "t"}}}, schema)
