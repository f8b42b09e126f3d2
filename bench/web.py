"""The web app, in real Chromium and under load, on a cluster with 50 members and 100,000 past jobs."""

import contextlib
import json
import os
import pathlib
import sqlite3
import subprocess
from collections.abc import Iterator

from cluster import PROGRAM, Cluster
from figure import Figure

MEMBERS = [f"member{number}" for number in range(50)]
JOBS = 100_000


def multiply_jobs(cluster: Cluster) -> None:
    """Copies of one real job, since running that many would take half an hour."""
    cluster.shell("sbatch --wait --wrap true")
    cluster.run("pause", "--yes")
    with contextlib.closing(sqlite3.connect(cluster.data / "state/muster.db")) as store, store:
        columns = [row[1] for row in store.execute("PRAGMA table_info(jobs)") if row[1] != "id"]
        own = {"key": ":id", "label": ":id", "batch": ":id", "name": "'sample-' || :id", "owner": ":owner",
               "state": "'completed'"}
        store.executemany(
            f"INSERT INTO jobs ({', '.join(columns)}) SELECT {', '.join(own.get(name, name) for name in columns)} "
            "FROM jobs WHERE id = 1",
            ({"id": str(5_000_000 + number), "owner": MEMBERS[number % len(MEMBERS)]} for number in range(JOBS - 1)))
    cluster.run("resume")


def measure() -> Iterator[Figure]:
    if os.geteuid() != 0:
        raise SystemExit("The web benchmark needs root, for a cluster with several people.")
    with Cluster("max: 10", idle="10m") as cluster:
        pathlib.Path(cluster.folder.name, "class.csv").write_text("\n".join(MEMBERS))
        cluster.run("user", "add", "--csv", "class.csv")
        multiply_jobs(cluster)
        tokens = [cluster.run("token", "add", "bench", "--user", user).strip() for user in ["researcher", *MEMBERS]]
        with subprocess.Popen([PROGRAM, "web", "--json", "--listen", "0"], stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL,
                              env={**os.environ, "MUSTER_HOME": cluster.folder.name}) as server:
            try:
                assert server.stdout
                given = {**json.loads(server.stdout.readline()), "tokens": tokens,
                         "picture": str(pathlib.Path(PROGRAM).parent / "tests/picture_bench")}
                for part in ("browser", "load"):
                    said = subprocess.run(["node", f"bench/{part}.ts"], input=json.dumps(given), text=True, check=True,
                                          stdout=subprocess.PIPE, cwd=pathlib.Path(__file__).parents[1] / "web")
                    yield from (Figure(**json.loads(line)) for line in said.stdout.splitlines())
            finally:
                server.terminate()
