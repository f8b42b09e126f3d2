import json
from xml.etree import ElementTree

import pytest


@pytest.mark.rehearsal
def test_benchmark_runs_hpcc_and_iperf3_or_times_a_script_at_each_size(muster):
    muster.up("small: {cpus: 2, max: 2}, big: {cpus: 16, memory: 64G, max: 1}", idle="5m")
    small, big = muster.json("benchmark", "--memory", "1M", "--groups", "small,big", "--chart", "chart.svg")
    assert [(each["nodes"], each["state"]) for each in (small, big)] == [(2, "completed"), (1, "completed")]
    assert small["network_gbit_per_s"] > 0 < small["latency_us"] and big["network_gbit_per_s"] is None
    price = muster.json("status")["groups"][0]["usd_per_hour"]
    assert small["tflop_per_usd"] == pytest.approx(small["hpl_gflops"] * 3.6 / (2 * price), rel=0.01)
    assert "2 x small" in "".join(ElementTree.parse(muster.folder / "chart.svg").getroot().itertext())
    assert muster.sh("ls -A | grep -c benchmark || :") == "0"

    script = muster.write("job.sh", "#!/bin/sh\n#SBATCH -N 9 -n 99\nsleep $(($1 / SLURM_NNODES / SLURM_NNODES))")
    one, two = muster.json("benchmark", "--groups", "small", "--nodes", "1,2", script, "4")
    assert one["seconds"] >= 4 and two["seconds"] >= 1
    assert one["usd"] == pytest.approx(price * one["seconds"] / 3600)
    assert "Dollars for a run" in muster("benchmark", "--groups", "big", script, "0")
    failed = muster.attempt("benchmark", "--groups", "big", "--json", muster.write("bad.sh", "#!/bin/sh\nfalse"))
    assert failed.returncode == 1 and json.loads(failed.stdout)[0]["state"] == "failed"
    before = muster.json("jobs")
    for words, cause in ((["--nodes", "2"], "big has from 1 to 1"), (["--groups", "smal"], "Did you mean"),
                         (["--memory", "lots"], "lots"), (["absent.sh"], "absent.sh")):
        result = muster.attempt("benchmark", *words)
        assert result.returncode == 2 and cause in result.stderr
    assert muster.json("jobs") == before
