"""What release 0.1.0 saved goes on opening. Its files in saved/0.1.0 are never made again.

That release ran the commands below, in a directory that they all call /proc/self/cwd so that it can
move. Only the database's real path got into digests, which the files have as names in capitals.
"""

import hashlib
import json

import pytest

from harness import ROOT

SAVED = ROOT / "tests/e2e/saved/0.1.0"
HERE = "/proc/self/cwd"
ONCE = ("load", "-url", f"{HERE}/in.csv", "-t", "t")
DAILY = ("load", "-url", f"{HERE}/daily", "-t", "d", "--job.incremental", "files")
UNLOAD = ("unload", "-url", f"{HERE}/part", "-t", "s", "--connector.maxRecords", 10)
NEWER = ("unload", "-url", f"{HERE}/new", "-t", "s", "--job.incremental", "column",
         "--job.cursor", "id")
ROWS = [(i, f"n{i}") for i in range(1, 41)]


def digests(directory):
    """Of the texts by which 0.1.0 knows its jobs."""
    store = f"sqlite:{directory}/davit.db"
    texts = {
        "ONCE": f"{HERE}/in.csv\n{store}\n\nt\n",
        "DAILY": f"{HERE}/daily\n{store}\n\nd\n",
        "UNLOAD": f"{store}\n\ns\n\n{HERE}/part\noutput-%06d.csv\ncsv\nnone\n"
                  "connector.maxRecords=10\n\nid 2\nname 8\n",
        "NEWER": f"{store}\n\ns\n{HERE}/new",
        "SUBJECT": f"{store}\n\ns\nid\n\ntrue\ntrue\n\n\n",
    }
    whole = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}
    return {**{f"{name}_DIGEST": digest for name, digest in whole.items()},
            **{f"{name}_ID": digest[:24] for name, digest in whole.items()}}


@pytest.fixture
def upgraded(davit):
    def filled(text):
        for name, digest in digests(davit.dir.resolve()).items():
            text = text.replace(name, digest)
        return text

    for path in SAVED.rglob("*"):
        if path.is_file():
            content = filled(path.read_bytes().decode("latin-1")).encode("latin-1")
            davit.write(filled(str(path.relative_to(SAVED))), content)
    davit.script((davit.dir / "database.sql").read_text())
    (davit.dir / "part/_unfinished").mkdir()
    return davit


def ids_in(directory):
    files = json.loads((directory / "_manifest").read_text())["files"]
    return [int(line.split(",")[0]) for file in files
            for line in (directory / file["path"]).read_text().splitlines()[1:]]


def test_an_unfinished_load_goes_on(upgraded):
    """It stopped at its second reject, after 20 records."""
    summary = upgraded.summary(*ONCE, "--log.rejects.file", "bad.csv", code=1)
    assert (summary["written"], summary["rejected"]) == (36, 4)
    assert b"Resuming: 20 records" in upgraded.logged("operation.log")
    assert upgraded.rows("SELECT * FROM t") == [row for row in ROWS if row[0] % 10]
    assert (upgraded.dir / "bad.csv").read_text().split() == [
        "id,name", *(f"x{i},n{i}" for i in (10, 20, 30, 40))]
    assert not upgraded.rows("SELECT 1 FROM sqlite_master WHERE name = '_davit_progress'")


def test_an_unfinished_unload_goes_on(upgraded):
    """It was interrupted after row 40. Without the old rows, starting again would show."""
    upgraded.script("DELETE FROM s; INSERT INTO s VALUES (41, 'n41')")
    assert upgraded.summary(*UNLOAD)["written"] == 41
    assert ids_in(upgraded.dir / "part") == list(range(1, 42))


def test_an_export_is_loaded_and_checked_by_its_manifest(upgraded):
    upgraded("load", "-url", "out", "-t", "again")
    assert upgraded.rows("SELECT * FROM again") == ROWS
    last = upgraded.dir / "out/output-000002.csv"
    last.write_text(last.read_text().replace("n40", "n04"))
    assert "output-000002.csv" in upgraded("load", "-url", "out", "-t", "other", code=3).err


def test_incremental_jobs_take_only_what_is_new(upgraded):
    upgraded.write("daily/2.csv", "id,name\n2,b\n")
    upgraded(*DAILY)
    assert upgraded.rows("SELECT * FROM d") == [(1, "a"), (2, "b")]
    upgraded.script("INSERT INTO s VALUES (41, 'n41')")
    upgraded(*NEWER)
    assert ids_in(upgraded.dir / "new/run-000002") == [41]
