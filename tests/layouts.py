"""The ten clusters of Table 5.1 in the thesis on dynamic HPC clusters. Each has a NAT too."""

import collections

import pytest

Layout = collections.namedtuple("Layout", "compute storage login schedulers")
TABLE = [Layout(*row) for row in ((4, 4, 1, 1), (4, 4, 1, 2), (4, 8, 2, 1), (8, 4, 2, 1), (2, 0, 0, 1),
                                  (8, 8, 2, 2), (8, 8, 1, 0), (1, 1, 0, 0), (0, 0, 1, 1), (0, 4, 1, 1))]


def each_layout(in_every_run):
    return pytest.mark.parametrize("layout", [
        pytest.param(layout, id=str(number), marks=[] if number in in_every_run else pytest.mark.rehearsal)
        for number, layout in enumerate(TABLE, 1)])


def schedulers_of(layout):
    return ["slurm", "gridengine"][:layout.schedulers] or ["none"]


def settings_of(layout, **shape):
    nodes = layout.compute // len(schedulers_of(layout))
    files = {"kind": "parallel", "servers": layout.storage, "size": "4G", "standby": 0}
    groups = {name: {"scheduler": name, "min": nodes, "max": nodes, **shape} for name in schedulers_of(layout)}
    return {"groups": groups, "login": layout.login, "storage": {"scratch": files} if layout.storage else {}}


def check(muster, layout):
    """It has these machines and no others, and each does its work."""
    nodes = [node for node in muster.json("status")["nodes"] if node["role"] != "builder"]
    assert collections.Counter(node["role"] for node in nodes) == collections.Counter(
        head=1, compute=layout.compute, storage=layout.storage, login=layout.login)
    assert {node["state"] for node in nodes} <= {"running", "idle"}
    folder = "/scratch" if layout.storage else "/shared"
    names = sorted(node["name"] for node in nodes if node["role"] in ("compute", "login"))
    muster.sh(f"for node in {' '.join(names)}; do ssh -n $node 'hostname >>{folder}/seen'; done")
    assert muster.sh(f"cat {folder}/seen").split() == names

    if layout.schedulers == 0:
        assert "no scheduler" in muster.attempt("submit", muster.write("job", "#!/bin/sh\ntrue\n")).stderr
    elif layout.compute > 0:
        for name, line in zip(schedulers_of(layout), ("#SBATCH -J where", "#$ -N where")):
            job = muster.json("submit", muster.write("job", f"#!/bin/sh\n{line}\ntrue\n"))["id"]
            assert muster.await_job(job)["nodes"][0].startswith(name)
