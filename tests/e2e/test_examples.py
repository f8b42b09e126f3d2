"""The examples, with the real programs."""

import re
import shutil

import pytest

from channel import Channel
from driver import REPOSITORY

pytestmark = pytest.mark.rehearsal


def run(muster, name):
    shutil.copytree(REPOSITORY / "examples" / name, muster.folder, dirs_exist_ok=True)
    result = muster.attempt("run", "job.sh")
    logs = [path.read_text() for ending in ("err", "log") for path in muster.folder.glob(f"**/*logs/**/*.{ending}")]
    assert result.returncode == 0, "\n".join([result.stdout, result.stderr, *logs])
    return result.stdout


def test_dask_gets_nodes_for_its_workers(muster, tmp_path):
    channel = Channel(tmp_path / "channel")
    channel.take("dask-jobqueue")
    muster.up()
    muster("cp", channel.folder, ":/shared/")
    muster("software", "add", "dask-jobqueue", "--channel", "file:///shared/channel")
    assert "pi is about 3.14" in run(muster, "dask")
    assert [job["name"] for job in muster.json("jobs")].count("dask-worker") == 2


def test_snakemake_makes_a_job_of_each_step(muster):
    muster.up()
    run(muster, "snakemake")
    assert re.findall(r"(\d+) primes", (muster.folder / "summary.txt").read_text()) == ["168", "1229", "9592"]
    assert [job["state"] for job in muster.json("jobs")] == ["completed"] * 5


def test_lammps_keeps_its_energy_across_two_nodes(muster):
    muster.up()
    output = run(muster, "lammps")
    energies = [float(energy) for energy in re.findall(r"^ *\d+00 +[\d.]+ +(-[\d.]+) *$", output, re.MULTILINE)]
    assert "on 2 procs for 500 steps with 2048 atoms" in output
    assert len(energies) == 5 and max(energies) - min(energies) < 1e-3 * -energies[0]
