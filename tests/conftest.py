"""What all tests of the built program share."""

import os
import pathlib
import shutil
import tempfile

import pytest

import outside
from driver import PROGRAM, REPOSITORY


def pytest_configure():
    if not os.environ.get("MUSTER_ISOLATED"):
        raise pytest.UsageError("run the tests through scripts/isolated.sh, as `make test` does")


def pytest_runtest_setup(item):
    if item.get_closest_marker("rehearsal") and not os.environ.get("REHEARSAL"):
        pytest.skip("left to `make rehearse`")


@pytest.fixture(scope="session")
def installed():
    """A copy that any user can run, wherever the checkout is."""
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        folder.chmod(0o755)
        shutil.copytree(REPOSITORY / "build/packages", folder / "packages", symlinks=True)
        program = pathlib.Path(shutil.copy(PROGRAM, folder / "muster"))
        program.chmod(0o755)
        yield program


@pytest.fixture
def web():
    if not os.access("/dev/net/tun", os.W_OK):
        pytest.skip("/dev/net/tun is closed to this user, so clusters cannot reach the outside")
    with outside.serving(outside.Web) as server:
        yield server


@pytest.fixture
def post_office():
    with outside.serving(outside.Mail) as server:
        yield server
