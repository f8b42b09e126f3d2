"""The AWS provider against the stand-in, with these latencies, and with real boots in containers."""

import concurrent.futures
import contextlib
import pathlib
import socket
import statistics
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from account import Account
from boots import Boots
from people import IMAGES, Researcher

from cluster import wait_until
from figure import Figure

CALL, LAUNCH_CALL, PENDING = 0.25, 1.5, 10.0
# EC2's documented bucket for instances.
BURST, A_SECOND = 1000, 2


@contextlib.contextmanager
def researcher(most: int, **settings: object) -> Iterator[tuple[Any, Any]]:
    with tempfile.TemporaryDirectory() as folder, Account(listen="198.51.100.7") as account, \
            Boots(account, kind="nspawn", images=IMAGES) as boots:
        alice = Researcher(pathlib.Path(folder), account, "alice")
        alice.describe({"n": {"type": "c7i.large", "max": most}}, image="preinstalled-12", **settings)
        account.set(latency={"*": CALL, "RunInstances": LAUNCH_CALL}, transition={"instance": PENDING},
                    rate_limits=True)
        try:
            yield alice, boots
        finally:
            account.set(latency=0, transition=0, rate_limits=False)
            alice.remove()


def baked_node(trials: int = 10) -> Iterator[Figure]:
    with researcher(trials, idle="1s") as (alice, _):
        alice("up", "--yes")
        wait_until(lambda: any("baked" in event["message"] for event in alice.events("stopping")), 300)
        seconds = []
        for trial in range(1, trials + 1):
            script = "date +%s.%N; stat -c %.Y /run/payload"
            began, user_data = alice.sh(f"sbatch -Q -w n-{trial} -o {trial} --wrap '{script}; touch {trial}.done'; "
                                        f"until [ -e {trial}.done ]; do sleep 0.5; done; cat {trial}").split()
            seconds.append(float(began) - float(user_data))
    yield Figure(f"baked node, user data to its job's first line: mean of {trials}", statistics.mean(seconds), "s")
    yield Figure("baked node, user data to its job's first line: slowest", max(seconds), "s", at_most=5)


def launch(count: int) -> tuple[int, float]:
    """The calls for one job of that many nodes, and the time from sbatch until the last has returned. None boots."""
    with researcher(count, boot_timeout="30m", budget=10_000) as (alice, boots):
        boots.only = lambda instance: instance["tags"]["muster:part"] == "head"
        alice("up", "--yes")
        wait_until(lambda: alice.instances("node"), 60)
        time.sleep(2)  # for the bucket to be full again
        before, submitted = len(alice.called("RunInstances")), time.time()
        alice.sbatch("true", f"--nodes={count}")
        wait_until(lambda: alice.json("status")["groups"][0]["nodes"] == count, count, every=5)
        calls = alice.called("RunInstances")[before:]
        return len(calls), calls[-1]["ended"] - submitted


def thousand() -> Iterator[Figure]:
    calls, seconds = launch(1000)
    yield Figure("1,000 nodes: sbatch until all are launched", seconds, "s")
    yield Figure("1,000 nodes: launch calls", calls, "", at_most=5)


def four_thousand() -> Iterator[Figure]:
    calls, seconds = launch(4000)
    own = (4000 - BURST) / A_SECOND + LAUNCH_CALL
    yield Figure(f"4,000 nodes: sbatch until all are launched, in {calls} calls", seconds, "s")
    yield Figure(f"4,000 nodes: added to EC2's own {own:g} s", seconds - own, "s", at_most=15)


def boot_seconds(alice: Any) -> float:
    """From when EC2 says that the head runs until its sshd answers."""
    wait_until(lambda: alice.instances("head", "running"), 120, every=0.05)
    running, address = time.monotonic(), alice.head()["public_ip"]

    def answers() -> bool:
        with contextlib.suppress(OSError), socket.create_connection((address, 22), timeout=0.1) as ssh:
            return ssh.recv(4) == b"SSH-"
        return False

    wait_until(answers, 120, every=0.05)
    return time.monotonic() - running


def one_up() -> tuple[float, float]:
    with researcher(10) as (alice, boots), concurrent.futures.ThreadPoolExecutor() as pool:
        boot = pool.submit(boot_seconds, alice)
        start = time.monotonic()
        alice("up", "--yes")
        seconds = time.monotonic() - start
        journal = boots.run(alice.head()["id"], "journalctl -o short-unix -u 'run-*'").stdout.splitlines()
        set_up = float(journal[-1].split()[0]) - float(journal[0].split()[0])
        # Who am I, the types, their zones and prices; the VPC, the role, the role into its profile; the launch.
        return seconds, 6 * CALL + LAUNCH_CALL + PENDING + boot.result() + set_up


def up() -> Iterator[Figure]:
    seconds, chain = (statistics.median(column) for column in zip(*(one_up() for _ in range(3))))
    yield Figure("up: median of 3", seconds, "s")
    yield Figure("up: the longest chain of steps that depend on each other", chain, "s")
    yield Figure("up against that chain", seconds / chain, "x", at_most=1.2)
