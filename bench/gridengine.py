"""From qsub to the script's first line on Grid Engine, on a node that is off and on one that is up."""

import random
import statistics
import time
from collections.abc import Iterator

from cluster import Cluster, wait_until
from figure import Figure

TRIALS = 10


def first_line(cluster: Cluster) -> float:
    # Grid Engine schedules once a second, and no trial should keep step with that.
    time.sleep(random.random())
    sent, began = cluster.shell(
        "rm -f began; echo $EPOCHREALTIME; echo 'date +%s.%N' | qsub -terse -cwd -o began >/dev/null; "
        "until [ -s began ]; do sleep 0.1; done; cat began").split()
    wait_until(lambda: all(job["finished"] for job in cluster.json("jobs")), 60)
    return float(began) - float(sent)


def measure() -> Iterator[Figure]:
    cold = []
    with Cluster("scheduler: gridengine, max: 1") as cluster:
        for _ in range(TRIALS):
            cold.append(first_line(cluster))
            wait_until(lambda: all(node["role"] != "compute" for node in cluster.json("status")["nodes"]), 60)
            time.sleep(4)  # a name is not used again sooner
        if (started := len(cluster.events("starting"))) != TRIALS:
            raise RuntimeError(f"{TRIALS} trials had {started} cold nodes")
    with Cluster("scheduler: gridengine, min: 1, max: 1") as cluster:
        warm = [first_line(cluster) for _ in range(TRIALS)]
    yield Figure(f"Grid Engine, warm start: mean of {TRIALS}", statistics.mean(warm), "s")
    yield Figure(f"Grid Engine, cold start: mean of {TRIALS}", statistics.mean(cold), "s")
    yield Figure("Grid Engine, cold start: slowest", max(cold), "s")
    yield Figure("Grid Engine, cold less warm", statistics.mean(cold) - statistics.mean(warm), "s", at_most=2)
