"""What the tests of the parallel file system do, on any provider."""

import os
import signal

from driver import REPOSITORY, eventually

# Writes files and appends to one more, and notes each in the home once the file system has acknowledged it.
WRITER = """
import hashlib, os, time
os.makedirs("/scratch/written")
whole, last, stall = hashlib.sha256(), time.monotonic(), 0
with open("sums", "w", buffering=1) as sums, open("/scratch/written/log", "wb", buffering=0) as log:
    while not os.path.exists("stop"):
        data = os.urandom(200_000)
        path = f"/scratch/written/{time.time_ns()}"
        with open(path, "wb") as file:
            file.write(data)
        print(hashlib.sha256(data).hexdigest(), "", path, file=sums)
        whole.update(data[:5000])
        log.write(data[:5000])
        stall = max(stall, time.monotonic() - last)
        time.sleep(0.05)
        last = time.monotonic()
    print(whole.hexdigest(), "", log.name, file=sums)
open("stall", "w").write(str(stall))
"""

COUNTER = """
import fcntl, os
file = os.open("/scratch/count", os.O_RDWR)
for _ in range(8):
    fcntl.lockf(file, fcntl.LOCK_EX)
    os.pwrite(file, b"%8d" % (int(os.pread(file, 8, 0)) + 1), 0)
    fcntl.lockf(file, fcntl.LOCK_UN)
"""


def setting(servers=3, standby=1, size="10G"):
    return f"{{scratch: {{kind: parallel, servers: {servers}, size: {size}, standby: {standby}}}}}"


class Writer:
    def __init__(self, muster):
        self.muster = muster
        muster("exec", "--", "tee", "writer.py", stdin=WRITER)
        muster.sh("touch sums")
        self.job = muster.sbatch("python3 writer.py", "--no-requeue")
        self.goes_on(600)

    def goes_on(self, seconds=90):
        def written():
            assert self.muster.job(self.job)["state"] != "failed", self.muster("logs", self.job)
            return int(self.muster.sh("wc -l <sums"))

        before = written()
        eventually(lambda: written() > before + 10, seconds)

    def survives_loss_of(self, victim, end_it, seconds=90):
        """Returns once the standby has taken its place, has caught up, and has a successor."""
        standby = self.muster.nodes("standby")["standby-1"]["machine"]
        end_it()

        def recovered():
            status = self.muster.json("status")
            nodes = {node["name"]: node for node in status["nodes"] if node["state"] == "running"}
            return nodes.get(victim, {}).get("machine") == standby and "standby-1" in nodes and not status["problems"]

        eventually(recovered, seconds)
        self.goes_on()
        eventually(recovered, seconds)

    def finish(self):
        """The number of files that it has written."""
        self.muster.sh("touch stop")
        self.muster.await_job(self.job)
        return int(self.muster.sh("wc -l <sums"))


def verified(muster):
    assert muster.sh("ls /scratch/written | wc -l") == muster.sh("wc -l <sums")
    return muster.sh("sha256sum --check sums").count(": OK")


def freeze(muster, name):
    """Stops every process of a local node, as a machine that hangs."""
    _, members = muster.family()
    for pid in members:
        try:
            if open(f"/proc/{pid}/root/etc/hostname").read() == name + "\n":
                os.kill(pid, signal.SIGSTOP)
        except OSError:
            pass


def check_mpi_io(muster, seconds=90):
    source = (REPOSITORY / "examples/mpi/shared_file.c").read_text()
    muster("exec", "--", "mpicc", "-o", "shared_file", "-x", "c", "-", stdin=source)
    job = muster.sbatch("srun ./shared_file /scratch/matrix", "-N2", "--ntasks-per-node=2")
    muster.await_job(job, seconds=seconds)
    assert "4 ranks wrote one file, and each read what the next had written" in muster("logs", job)


def check_locks(muster):
    muster.sh("printf %8d 0 >/scratch/count")
    muster("exec", "--", "srun", "-N2", "python3", "-c", COUNTER)
    assert muster.sh("cat /scratch/count") == "16"


# What someone who is not root finds, on the machine where it runs.
PROBE = """#!/bin/bash
for port in 22 24007 24009 24010 24011; do (: </dev/tcp/storage-1/$port) 2>/dev/null && echo "$port is open"; done
ls /etc/muster/storage /scratch 2>&1 | grep -o 'storage.: Permission denied'
"""
CLOSED = "storage': Permission denied"
