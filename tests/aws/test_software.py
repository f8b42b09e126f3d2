"""Modules, copies and benchmarks on real boots."""

import shutil

import pytest

from channel import Channel
from test_cluster import await_image, bring_up

pytestmark = pytest.mark.xdist_group("boots")


@pytest.mark.rehearsal
def test_software_is_a_module_on_the_head_and_on_nodes_and_groups_are_measured(alice, account, boots):
    channel = Channel(alice.folder / "channel")
    channel.make("solver", "2", {"bin/solver": "#!/bin/sh\necho solved on $(hostname)"})
    bring_up(alice, {"big": {"type": "c7i.4xlarge", "max": 1}, "small": {"type": "c7i.large", "max": 2}}, idle="10m")
    alice("cp", "channel", ":/shared/")
    # In place of its download.
    alice("cp", shutil.which("micromamba"), ":/software/tools/")
    await_image(alice)
    assert alice.json("software", "add", "solver", "--channel", "file:///shared/channel") == {"module": "solver/2"}
    assert alice.sh("module load solver; solver; srun solver").splitlines() == ["solved on head", "solved on small-1"]

    assert "will cost about $0.09" in alice.failure("benchmark", "--groups", "small", status=2)
    (result,) = alice.json("benchmark", "--groups", "small", "--memory", "1M", "--yes")
    assert result["ranks"] == 2 and result["hpl_gflops"] > 0 < result["network_gbit_per_s"]
    alice.remove()
    assert account.inventory() == []
