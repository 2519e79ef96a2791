"""Fixtures that every end-to-end test uses. DAVIT names the program under test."""

import os
from pathlib import Path

import pytest

from harness import ROOT, Davit


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on names, and compressed bytes can hold the time."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def davit(tmp_path):
    """Runs davit in an empty directory of the test's own."""
    return Davit(tmp_path)


@pytest.fixture(scope="session")
def shared_data():
    """The public test files, which are kept outside the project."""
    path = Path(os.environ.get("DAVIT_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not path.is_dir():
        pytest.skip(f"the public test files are not in {path}; set DAVIT_TEST_DATA")
    return path
