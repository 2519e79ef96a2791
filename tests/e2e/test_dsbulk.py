"""DSBulk's settings, and what its scripts look for."""

import re
from pathlib import Path

import pytest

SETTINGS = [line.split("\t") for line in
            (Path(__file__).parent / "dsbulk" / "settings.tsv").read_text().splitlines()]
LOAD = ["load", "-profile", "dsbulk", "-t", "t", "-db", "sqlite:davit.db"]


@pytest.mark.parametrize("root", ["dsbulk", "datastax-java-driver"])
def test_every_setting_is_known_at_its_default(davit, root):
    davit.write("job.conf", "".join(f"{path} = {default}\n" for path, default in SETTINGS
                                    if re.match(root, path)))
    assert "warning" not in davit("config", "check", "job.conf").err
    # Null passes for a setting that does not exist.
    known = davit("config", "show", "--all", "true", "--format", "json").stdout.decode()
    assert [path for path, default in SETTINGS if re.match(root, path) and default == "null"
            and f'"{path.split(".")[-1]}"' not in known] == []


@pytest.mark.parametrize("option", ["-g", "-v", "-e", "-from", "-to"])
def test_graphs_are_refused(davit, option):
    assert "DSE Graph is not supported" in davit(*LOAD, option, "people", code=3).err


@pytest.mark.parametrize("rows, args, code, closing", [
    ("1\n", [], 0, r"completed successfully in (less than one second|\d+ seconds?)\."),
    ("1\nx\n", [], 1, r"completed with 1 errors in (less than one second|\d+ seconds?)\."),
    ("1\nx\n", ["-maxErrors", 0], 2, "aborted: more records were rejected .*"),
    ("1\n", ["-m", "id=absent"], 3, "failed: .*absent.*"),
])
def test_first_and_closing_lines(davit, rows, args, code, closing):
    davit.script("CREATE TABLE t (id INTEGER) STRICT")
    shown = davit(*LOAD, *args, stdin="id\n" + rows, code=code).err
    run, = (path for path in davit.dir.glob("logs/*") if not path.name.startswith("."))
    assert shown.startswith(f"Operation directory: {run}\n")
    assert re.search(rf"^Operation LOAD_\d{{8}}-\d{{6}}-\d{{6}} {closing}$", shown, re.M)
    assert shown.endswith(f"\n--dsbulk.log.checkpoint.file={run}/checkpoint.csv\n") == (code < 3)
    assert re.search(r"INFO  Final stats:\n.* INFO  Records: total: \d, successful: \d, failed: \d",
                     (run / "operation.log").read_text())


def test_a_named_directory_is_the_runs_own(davit):
    (davit.dir / "logs" / "nightly").mkdir(parents=True)
    davit(*LOAD, "--engine.executionId", "nightly", stdin="id\n1\n")
    assert (davit.dir / "logs" / "nightly" / "operation.log").exists()
    assert "executionId" in davit(*LOAD, "--engine.executionId", "nightly", code=3).err
