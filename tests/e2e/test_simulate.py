import gzip
import os
import xml.etree.ElementTree

import pytest

from driver import eventually

# Out of order. Job 3 takes job 1's two nodes 30 s after it ends, and job 4 never ran.
LOG = b"""\xef\xbb\xbf; Computer: none\r
3 150 -1 50 8 -1 -1 8 -1 -1 1 1 1 -1 -1 -1 -1 -1\r
1\t0\t-1\t100.0\t5 -1 -1 5 -1 -1 1 1 1 -1 -1 -1 -1 -1\r
4 160 -1 -1 -1 -1 -1 8 -1 -1 5 1 1 -1 -1 -1 -1 -1\r
"""
OPTIONS = "--cpus-per-node", "4", "--boot", "20s"


def figures(result):
    return [result[key] for key in ("jobs", "busy_node_s", "billed_node_s", "mean_wait_s")]


def test_a_log_is_replayed_under_each_setting(muster):
    muster.write("log.swf", LOG)
    muster.write("log.gz", gzip.compress(LOG[:40]) + gzip.compress(LOG[40:]))
    result = muster.json("simulate", "log.swf", *OPTIONS, "--idle", "1m,0")
    assert figures(result) == [2, 300, 2 * 260, 10] and result["skipped"] == 1
    assert figures(result["settings"][1]) == [2, 300, 2 * 120 + 2 * 70, 20]
    assert muster.json("simulate", "log.gz", *OPTIONS, "--idle", "1m,0") == result
    assert figures(muster.json("simulate", "log.gz", *OPTIONS, "--billing", "hour")) == [2, 300, 2 * 3600, 10]

    words = muster("simulate", "log.swf", *OPTIONS, "--chart", "chart.svg")
    assert "2 jobs (1 more skipped)" in words and "#" * 40 in words
    chart = xml.etree.ElementTree.parse(muster.folder / "chart.svg")
    assert {"auto", "10m", "20.0s"} <= {element.text for element in chart.iter()}


@pytest.mark.parametrize("content, options, complaint", [
    (b"; log\n<html>\n", [], "log:2: the job number '<html>' is not a number"),
    (b"; only a header\n", [], "log has no job to replay"),
    (gzip.compress(LOG, mtime=0)[:-9], [], "log cannot be unpacked: it ends too soon"),
    (LOG, ["--idle", "auto,600"], "--idle: '600' needs a unit"),
    (LOG, ["--billing", "day"], "--billing: 'day' is not one of: second hour"),
    (LOG, ["--cpus-per-node", "0"], "--cpus-per-node: '0' is not a number of processors"),
], ids=["html", "empty", "cut", "idle", "billing", "cpus"])
def test_bad_input_is_refused_with_its_place(muster, content, options, complaint):
    result = muster.attempt("simulate", muster.write("log", content), *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr


def test_a_real_cluster_explains_its_idle_nodes_and_replays_its_history(muster):
    muster.up(idle="auto")
    assert "no job has run" in muster.attempt("simulate").stderr
    muster.await_job(muster.sbatch("sleep 1", "--nodes=2"))
    eventually(lambda: "unless one comes; until then it is paid for anyway" in muster("why", "small-2"))
    result = muster.json("simulate", "--idle", "0", "--boot", "5s")
    assert (result["jobs"], result["nodes_launched"], result["mean_wait_s"]) == (1, 2, 5)


def test_auto_wastes_a_quarter_of_a_ten_minute_timeout_on_the_nasa_log(muster):
    if not (data := os.environ.get("MUSTER_TEST_DATA")):
        pytest.skip("MUSTER_TEST_DATA is not set")
    log = f"{data}/traces/NASA-iPSC-1993-3.1-cln.swf.gz"
    usual = muster.json("simulate", log, "--boot", "85s", "--idle", "600s")
    auto = muster.json("simulate", log, "--boot", "42s", "--idle", "auto")
    assert usual["billed_node_s"] - usual["busy_node_s"] >= 4 * (auto["billed_node_s"] - auto["busy_node_s"])
    assert auto["mean_wait_s"] <= usual["mean_wait_s"]
