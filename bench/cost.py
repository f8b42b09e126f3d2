"""What `idle: auto` costs and saves on public logs, through `muster simulate`."""

import gzip
import json
import os
import pathlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from cluster import PROGRAM
from figure import Figure

BOOT = 42
# Each with its processors a node.
LOGS = {"NASA-iPSC-1993-3.1-cln": 1, "KTH-SP2-1996-2": 1, "LCG-2005-1": 1, "ANL-Intrepid-2009-1.slice": 4}
TIMEOUTS = [*range(0, 30), *range(30, 120, 2), *range(120, 300, 10), *range(300, 1201, 50)]


def simulate(log: pathlib.Path, *options: str) -> Any:
    with tempfile.TemporaryDirectory() as home:
        return json.loads(subprocess.check_output([PROGRAM, "simulate", "--json", str(log), *options],
                                                  env={**os.environ, "MUSTER_HOME": home}))


def waste(result: Any) -> float:
    return float(result["billed_node_s"] - result["busy_node_s"])


def hindsight_waste(log: pathlib.Path, cpus: int) -> float:
    """The least waste with which every job starts at its submission, for one who knows them all and is billed no
    minimum. The n-th node is then needed whenever n are busy. It is launched one boot ahead, and kept through
    any gap that is shorter than a boot."""
    changes = []
    with gzip.open(log, "rt", errors="replace") as lines:
        for fields in (line.split() for line in lines):
            if fields and not fields[0].startswith(";") and min(int(fields[3]), int(fields[4])) > 0:
                nodes = -(-int(fields[4]) // cpus)
                changes += [(int(fields[1]), nodes), (int(fields[1]) + int(fields[3]), -nodes)]
    total = 0
    idle: list[tuple[int, int]] = []
    for now, nodes in sorted(changes):
        if nodes < 0:
            idle.append((now, -nodes))
            continue
        while nodes > 0 and idle:
            since, count = idle.pop()
            total += min(count, nodes) * min(now - since, BOOT)
            if count > nodes:
                idle.append((since, count - nodes))
            nodes -= count
        total += max(nodes, 0) * BOOT
    return total


def traces() -> Iterator[Figure]:
    if not (data := os.environ.get("MUSTER_TEST_DATA")):
        print(f"cost-logs is skipped, since MUSTER_TEST_DATA is not set: {', '.join(LOGS)}", flush=True)
        return
    ratios = []
    for title, cpus in LOGS.items():
        log, name = pathlib.Path(data, f"traces/{title}.swf.gz"), title.split("-")[0]
        usual = simulate(log, f"--cpus-per-node={cpus}", "--boot=85s", "--idle=600s")
        auto, *fixed = simulate(log, f"--cpus-per-node={cpus}", f"--boot={BOOT}s",
                                "--idle=auto," + ",".join(f"{seconds}s" for seconds in TIMEOUTS))["settings"]
        ratios.append(waste(usual) / waste(auto))
        yield Figure(f"{name}: times less waste than with ParallelCluster's settings", ratios[-1], "x", at_least=4)
        yield Figure(f"{name}: mean wait", auto["mean_wait_s"], "s", at_most=usual["mean_wait_s"])
        best = min((each for each in fixed if each["mean_wait_s"] <= auto["mean_wait_s"]), key=waste)
        yield Figure(f"{name}: waste against the best fixed timeout of no longer wait, {best['idle']}",
                     waste(auto) / waste(best), "x", at_most=1.1)
        yield Figure(f"{name}: waste against the optimum in hindsight", waste(auto) / hindsight_waste(log, cpus), "x")
    yield Figure("geometric mean of times less waste", statistics.geometric_mean(ratios), "x", at_least=7)

    def jobs_a_second(log: pathlib.Path) -> float:
        start = time.monotonic()
        return float(simulate(log, "--idle=auto")["jobs"]) / (time.monotonic() - start)

    speed = statistics.median(jobs_a_second(pathlib.Path(data, "traces/LCG-2005-1.swf.gz")) for _ in range(5))
    yield Figure("LCG: thousand jobs a second, from the gzip file, median of 5", speed / 1000, "", at_least=200)


def neptune() -> Iterator[Figure]:
    """Five one-minute runs at each size. Each is submitted five seconds after the last would end if it had to boot."""
    sizes = [nodes for nodes in (1, 4, 8, 16, 32, 64) for _ in range(5)]
    with tempfile.NamedTemporaryFile("w") as log:
        for number, nodes in enumerate(sizes):
            print(number + 1, number * (BOOT + 60 + 5), -1, 60, nodes, *[-1] * 13, file=log, flush=True)
        reuse, none = simulate(pathlib.Path(log.name), f"--boot={BOOT}s", "--billing=hour", "--idle=auto,0")["settings"]
    yield Figure("Neptune's runs by the hour: node-hours without reuse", none["billed_node_s"] / 3600, "h")
    yield Figure("Neptune's runs by the hour: node-hours with auto", reuse["billed_node_s"] / 3600, "h")
    yield Figure("Neptune's runs: times cheaper", none["billed_node_s"] / reuse["billed_node_s"], "x", at_least=8)


def choice() -> Iterator[Figure]:
    if not (data := os.environ.get("MUSTER_TEST_DATA")):
        print("cost-choice is skipped, since MUSTER_TEST_DATA is not set", flush=True)
        return
    program = pathlib.Path(PROGRAM).parent / "tests/choose_bench"
    took = subprocess.check_output([program, f"{data}/catalog/instances.csv"])
    yield Figure("choosing among 9,000 types", float(took), "ms", at_most=5)
