"""Dask clusters on the loopback interface."""

import contextlib
import subprocess
import sys

from distributed import Client, LocalCluster

LOOPBACK_OPTIONS = {"processes": True, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@contextlib.contextmanager
def start_killable_cluster(worker_count):
    """Yields a client whose workers are not restarted, because a nanny's restart can stall."""
    with LocalCluster(n_workers=0, **LOOPBACK_OPTIONS) as cluster, Client(cluster) as client:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--no-nanny", "--no-dashboard", "--nthreads=1", "--host=127.0.0.1"]
        workers = [subprocess.Popen(command) for _ in range(worker_count)]
        try:
            client.wait_for_workers(worker_count, timeout=30 * worker_count)
            yield client
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
