"""The reply to a commit is lost, and the server then cannot be asked what became of it."""

import pytest

from postgres_proxy import REPLY_LOST, REQUEST_LOST, Proxy
from test_cut_connections import PAIR, db, on, text_of, through  # noqa: F401


class Outage(Proxy):
    """Lets nothing through from the first commit of rows on, while it is `down`."""
    down = has_rows = False

    def fault_for(self, data):
        if self.down:
            return REQUEST_LOST
        self.has_rows |= b"row 7" in data
        fault = super().fault_for(data) if self.has_rows else None
        self.down = bool(fault)
        return fault


@on("postgres")
@pytest.mark.parametrize("fate", [REPLY_LOST, REQUEST_LOST])
@pytest.mark.parametrize("state", [(), ("--job.state", "store")], ids=["receipt", "mark"])
@pytest.mark.parametrize("patient", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_next_run_finds_out(davit, db, fate, state, patient):  # noqa: F811
    rows = [(n, f"row {n}") for n in range(20)]
    db.create("t", PAIR)
    davit.write("in.csv", text_of([*rows, ("bad", "row")]))
    with Outage(db.port, {0: fate}) as proxy:
        load = "load", "-url", "in.csv", *through(proxy, db), "--store.maxConnections", 1, *state
        with davit.start(*load, "--log.exitCodes", "{lostReply: 42}") as run:
            assert any(b"trying again" in line for line in run.stderr)
            if not patient:
                run.terminate()
            assert run.wait() == (42 if patient else 4), run.stderr.read()
        assert len(db.select("t", PAIR)) == len(rows) * (fate == REPLY_LOST)
        proxy.down = False
        summary = davit.summary(*load, code=1)
    assert (summary["written"], summary["rejected"]) == (len(rows), 1)
    assert sorted(db.select("t", PAIR)) == rows
    assert davit.logged("*.bad").count(b"bad,row") == 1
