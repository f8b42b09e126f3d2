"""The parallel file system and `muster cp`, each beside the same tools set up by hand. It needs root."""

import os
import pathlib
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator

from cluster import Cluster, wait_until
from figure import Figure

MEBIBYTES = 256
STORAGE = "storage: {scratch: {kind: parallel}}\n"
GLUSTERD = """volume management
type mgmt/glusterd
option working-directory /var/lib/glusterd
option transport-type socket
option transport.socket.keepalive-time 10
option transport.socket.keepalive-interval 2
end-volume"""
WRITER = """
import os, time
longest, end = 0.0, time.monotonic() + 14
with open("/scratch/writing", "wb", buffering=0) as file:
    while (start := time.monotonic()) < end:
        file.write(bytes(65536))
        os.close(os.open(f"/scratch/{start}", os.O_CREAT))
        longest = max(longest, time.monotonic() - start)
        time.sleep(0.01)
print(longest)
"""


def first_process(cluster: Cluster, node: str) -> str:
    def parent(pid: str) -> str:
        return pathlib.Path("/proc", pid, "stat").read_text().rsplit(")", 1)[1].split()[1]

    keeper = parent(parent(str(cluster.json("status")["controller_pid"])))
    children = pathlib.Path("/proc", keeper, "task", keeper, "children").read_text().split()
    return next(pid for pid in children if pathlib.Path("/proc", pid, "root/etc/hostname").read_text() == node + "\n")


def as_root(pid: str, script: str) -> None:
    subprocess.run(["nsenter", "--target", pid, "--all", "--root", "--wd", "env", "-i", "PATH=/usr/sbin:/usr/bin",
                    "bash", "-ec", script], check=True, stdout=subprocess.DEVNULL, timeout=100)


def ratio(what: str, ours: Callable[[], object], by_hand: Callable[[], object]) -> Iterator[Figure]:
    """Of the medians of five runs, which take turns."""
    def rate(work: Callable[[], object]) -> float:
        start = time.monotonic()
        work()
        return MEBIBYTES / (time.monotonic() - start)

    runs = [(rate(ours), rate(by_hand)) for _ in range(5)]
    own, other = (statistics.median(run[side] for run in runs) for side in (0, 1))
    yield Figure(f"{what}: by hand", other, "M/s")
    yield Figure(f"{what}: muster's, as a share of that", 100 * own / other, "%", at_least=90)


def stalls() -> Iterator[Figure]:
    with Cluster("min: 1", more=STORAGE) as cluster:
        cluster.data.joinpath("shared/writer.py").write_text(WRITER)
        # A machine that dies closes no connection, so the second is the usual case on a cloud.
        for server, how, script in (("storage-1", "is killed", ""),
                                    ("storage-2", "goes silent", "ip link set eth0 down")):
            cluster.shell("rm -f stall /scratch/writing; sbatch -o stall --wrap 'python3 /shared/writer.py'")
            cluster.shell("until [ -s /scratch/writing ]; do sleep 0.1; done")
            if script:
                as_root(first_process(cluster, server), script)
            else:
                cluster.run("node", "fail", server)
            wait_until(lambda: not cluster.json("status")["jobs"], 60)
            yield Figure(f"a writer's longest stall when a server {how}", float(cluster.shell("cat stall")), "s", 10)
            wait_until(lambda: not cluster.json("status")["problems"], 60)


def mounts() -> Iterator[Figure]:
    with Cluster("min: 1", more=STORAGE) as cluster:
        servers = [first_process(cluster, f"storage-{number}") for number in (1, 2, 3)]
        for number, server in enumerate(servers, 1):
            as_root(server, f"""mkdir -p /var/log/glusterfs /etc/gluster /run/disks/{number}/hand
                echo '{GLUSTERD}' >/etc/gluster/vol
                LD_PRELOAD=/run/disks.so DISK_ATTRIBUTES=/tmp exec -a glusterd glusterfsd -f /etc/gluster/vol""")
        bricks = " ".join(f"storage-{(i + j) % 3 + 1}:/run/disks/{(i + j) % 3 + 1}/hand/{j}"
                          for i in range(3) for j in range(3))
        as_root(servers[0], f"""gluster peer probe storage-2; gluster peer probe storage-3; sleep 3
            gluster --mode=script volume create hand replica 3 arbiter 1 {bricks} force; gluster volume start hand""")
        node = first_process(cluster, "n-1")
        as_root(node, """mkdir -p /var/log/glusterfs /run/hand; sleep 3
            glusterfs --volfile-server storage-1 --volfile-id hand /run/hand; mountpoint /run/hand""")

        def write(folder: str) -> None:
            as_root(node, f"rm -f {folder}/x;"
                          f"dd if=/dev/zero of={folder}/x bs=1M count={MEBIBYTES} conv=fsync status=none")

        def read(folder: str) -> None:
            as_root(node, f"dd if={folder}/x iflag=nocache count=0 status=none; dd if={folder}/x bs=1M status=none")

        yield from ratio("writing to Gluster", lambda: write("/scratch"), lambda: write("/run/hand"))
        yield from ratio("reading from Gluster", lambda: read("/scratch"), lambda: read("/run/hand"))


def copies() -> Iterator[Figure]:
    with Cluster("max: 1") as cluster:
        folder = pathlib.Path(cluster.folder.name)
        folder.joinpath("file").write_bytes(os.urandom(MEBIBYTES << 20))
        folder.joinpath("config").write_text(cluster.run("ssh-config"))
        there = cluster.data / "shared/file"

        def ours() -> None:
            cluster.run("cp", "file", ":/shared/")
            there.unlink()

        def by_hand() -> None:
            subprocess.run(["rsync", "-rlt", "-e", "ssh -F config", "file", "bench:/shared/"], cwd=folder, check=True)
            there.unlink()

        yield from ratio("copying with rsync", ours, by_hand)
