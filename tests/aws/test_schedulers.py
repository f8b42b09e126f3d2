"""Grid Engine beside Slurm on real boots."""

import pytest

from driver import eventually
from people import SLOW
from test_cluster import await_image, bring_up

pytestmark = pytest.mark.xdist_group("boots")


@pytest.mark.rehearsal
def test_grid_engine_runs_its_jobs_without_root_and_keeps_its_queue_through_a_pause(alice, account, boots):
    def output_of(job):
        eventually(lambda: {each["id"]: each["state"] for each in alice.json("jobs", "--all")}[job] == "completed",
                   240 * SLOW)
        return alice("logs", job).split()

    bring_up(alice, {"old": {"type": "c7i.large", "max": 2, "scheduler": "gridengine"},
                     "new": {"type": "c7i.large", "max": 1}})
    await_image(alice)
    assert alice.sh("srun hostname") == "new-1"
    assert output_of(alice.sh("echo 'mpirun hostname | sort -u' | qsub -terse -pe mpi 4")) == ["old-1", "old-2"]
    assert output_of(alice.sh("echo 'ps -o uid= -C sge_execd' | qsub -terse")) == ["1000"]
    assert alice.sh("ps -o uid= -C sge_qmaster") == "1000"
    assert "cannot have a second person" in alice.failure("user", "add", "ada", status=2)

    held = alice.sh("echo 'echo kept' | qsub -terse -h")
    alice("pause", "--yes")
    alice("resume", "--yes")
    alice.sh(f"qrls {held}")
    assert output_of(held) == ["kept"]
    alice.remove()
    assert account.inventory() == []
