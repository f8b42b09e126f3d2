"""From sbatch to the script's first line on a cold node: muster against Slurm's power saving as shipped."""

import concurrent.futures
import os
import pathlib
import random
import re
import signal
import statistics
from collections.abc import Iterator

from cluster import Cluster, wait_until
from figure import Figure

SECONDS = 240
STALL_SECONDS = 5


def use_stock_power_saving(cluster: Cluster) -> None:
    """Takes muster's prolog and scheduling settings out of Slurm, which leaves the same nodes on Slurm's own timers.

    The controller still starts each machine, as a ResumeProgram would, and no later than one would.
    """
    for conf in (cluster.data / "published/slurm" / name for name in ("slurm.conf", "slurmctld.conf")):
        text = re.sub(r"(?m)^(PrologSlurmctld|SchedulerParameters)=.*\n", "", conf.read_text())
        conf.write_text(text.replace("ResumeProgram=/bin/true", "ResumeProgram=/etc/muster/slurm/suspend.sh"))
    head = pathlib.Path(f"/proc/{cluster.json('status')['controller_pid']}/stat").read_text().split()[3]
    for pid in pathlib.Path(f"/proc/{head}/task/{head}/children").read_text().split():
        if pathlib.Path(f"/proc/{pid}/comm").read_text() == "slurmctld\n":
            os.kill(int(pid), signal.SIGHUP)
    wait_until(lambda: re.search(r"PrologSlurmctld\s+= \(null\)", cluster.shell("scontrol show config")), 30)


def cold_starts(cluster: Cluster, trials: int) -> list[float]:
    """Submits at moments drawn evenly from the whole run, each job to a node that has never been up."""
    moments = sorted(random.uniform(0, SECONDS) for _ in range(trials))
    script = ["mkdir trials; cd trials; sleep 5"]
    for trial, (before, moment) in enumerate(zip([0.0, *moments], moments), 1):
        script.append(f"sleep {moment - before:.3f}; (echo $EPOCHREALTIME >{trial}.sent; "
                      f"sbatch -Q -w n-{trial} -o {trial}.began --wrap 'date +%s.%N') &")
    cluster.shell("\n".join([*script, "wait"]))
    wait_until(lambda: all(job["finished"] for job in cluster.json("jobs")), 120)
    if (started := len(cluster.events("starting"))) != trials:
        raise RuntimeError(f"{trials} trials had {started} cold nodes")
    times = [float(word) for word in cluster.shell(f"cd trials; cat {{1..{trials}}}.{{sent,began}}").split()]
    return [began - sent for sent, began in zip(times[::2], times[1::2])]


def measure() -> Iterator[Figure]:
    with Cluster("max: 200") as ours, Cluster("max: 200") as stock, concurrent.futures.ThreadPoolExecutor() as pool:
        use_stock_power_saving(stock)
        fast, slow = pool.map(cold_starts, (ours, stock), (200, 60))
    yield Figure(f"cold start, Slurm's power saving: mean of {len(slow)}", statistics.mean(slow), "s")
    yield Figure(f"cold start, muster: mean of {len(fast)}", statistics.mean(fast), "s")
    yield Figure("cold start, muster: slowest", max(fast), "s")
    yield Figure("cold start: how many times lower", statistics.mean(slow) / statistics.mean(fast), "x", at_least=10)
    yield Figure(f"cold start: stalls (over {STALL_SECONDS} s)", sum(s > STALL_SECONDS for s in fast), "", at_most=0)
