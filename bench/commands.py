"""How long the commands take, and what an idle controller uses."""

import os
import pathlib
import random
import statistics
import time
from collections.abc import Iterator

from cluster import Cluster
from figure import Figure

# The targets are "about a second" and "about 30 ms", read as up to half as much again.
ABOUT = 1.5


def commands() -> Iterator[Figure]:
    for potential in (10, 10_000):
        times: dict[str, list[float]] = {word: [] for word in ("up", "status", "exec", "pause", "resume", "down")}
        for _ in range(20):
            with Cluster(f"max: {potential}") as cluster:
                times["up"].append(cluster.up_seconds)
                times["status"] += [cluster.timed("status") for _ in range(10)]
                cluster.shell("srun true")
                times["exec"].append(cluster.timed("exec", "true"))
                for word in ("pause", "resume", "down"):
                    time.sleep(random.uniform(0, 2))  # slurmctld's threads look up every one or two seconds
                    times[word].append(cluster.timed(word, "--yes"))
        for word, seconds in times.items():
            limit = {"status": 30 * ABOUT, "exec": None}.get(word, 1000 * ABOUT)
            label = f"{word}, {potential:,} potential nodes"
            yield Figure(f"{label}: mean", statistics.mean(seconds) * 1000, "ms", at_most=limit)
            yield Figure(f"{label}: slowest", max(seconds) * 1000, "ms")


def cpu_seconds(pid: int) -> float:
    """With the commands that it has run."""
    fields = pathlib.Path(f"/proc/{pid}/stat").read_text().split()
    return sum(int(ticks) for ticks in fields[13:17]) / os.sysconf("SC_CLK_TCK")


def idle(seconds: int = 120) -> Iterator[Figure]:
    with Cluster("max: 10") as small, Cluster("max: 10000") as large:
        pids = {}
        for label, cluster in (("10", small), ("10,000", large)):
            cluster.shell("srun -N 10 true")
            pids[label] = cluster.json("status")["controller_pid"]
        time.sleep(10)
        before = {label: cpu_seconds(pid) for label, pid in pids.items()}
        time.sleep(seconds)
        for label, pid in pids.items():
            pages = int(pathlib.Path(f"/proc/{pid}/statm").read_text().split()[1])
            share = (cpu_seconds(pid) - before[label]) / seconds
            yield Figure(f"idle controller, {label} potential nodes: memory", pages * os.sysconf("SC_PAGESIZE") / 1e6,
                         "MB", at_most=30)
            yield Figure(f"idle controller, {label} potential nodes: share of a core", share * 100, "%", at_most=1)
