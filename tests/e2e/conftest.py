"""People with local clusters, on real Slurm, MPI and ssh."""

import os
import pathlib
import pwd
import tempfile

import pytest

import visitor
from driver import Muster


def person(installed, account):
    with tempfile.TemporaryDirectory() as name:
        muster = Muster(pathlib.Path(name), installed, account)
        yield muster
        for cluster in muster.json("ls"):
            print(muster.attempt("logs", "head", "-c", cluster["name"]).stdout)
            print(muster.attempt("events", "-c", cluster["name"]).stdout)
            muster("down", "-c", cluster["name"], "--delete-data", "--yes")


@pytest.fixture
def muster(installed):
    """Whoever runs the tests."""
    yield from person(installed, None)


@pytest.fixture(params=["root", "ordinary"])
def anyone(request, installed):
    """Root, whose clusters have many user ids, and an ordinary user, whose clusters have one."""
    if os.geteuid() != 0 and request.param == "root":
        pytest.skip("the tests are not run as root")
    yield from person(installed, pwd.getpwnam("nobody") if os.geteuid() == 0 and request.param == "ordinary" else None)


@pytest.fixture
def lab(muster):
    """A running cluster that can have several people, and its operator in the web app."""
    if os.geteuid() != 0:
        pytest.skip("only root's clusters have several people")
    muster.up(idle="5m")
    with visitor.serving(muster) as operator:
        def join(user, *options):
            muster("user", "add", user, *options)
            return operator.another().accept(muster("user", "invite", user).strip())

        operator.join = join
        yield operator


@pytest.fixture
def ordinary(installed):
    yield from person(installed, pwd.getpwnam("nobody") if os.geteuid() == 0 else None)
