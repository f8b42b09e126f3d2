"""Estimates pi on Dask workers. Each worker is a job, so nodes start for them and end after them."""

import random

from dask_jobqueue import SLURMCluster
from distributed import Client

WORKERS, BATCHES, DARTS = 2, 40, 200_000


def hits(seed: int) -> int:
    darts = random.Random(seed)
    return sum(darts.random() ** 2 + darts.random() ** 2 < 1 for _ in range(DARTS))


if __name__ == "__main__":
    # While Dask runs, any member of the cluster can make it run code as you. `security=True` prevents that, but
    # with conda-forge's Python 3.14 its connections break: https://github.com/python/cpython/issues/148594
    with SLURMCluster(cores=2, memory="2GiB", walltime="00:30:00", local_directory="/tmp", log_directory="logs",
                      scheduler_options={"dashboard_address": None}) as cluster, Client(cluster) as client:
        cluster.scale(jobs=WORKERS)
        total = sum(client.gather(client.map(hits, range(BATCHES))))
        print(f"pi is about {4 * total / (BATCHES * DARTS):.2f}")
