"""The limit on BLAS threads is restored, and leaves no thread in control of OpenBLAS."""

import os
import subprocess
import sys

SCRIPT = """
from concurrent.futures import ThreadPoolExecutor
import numpy, threadpoolctl
from netcontrast._resources import single_threaded_blas

def get_limits():
    return {library["num_threads"] for library in threadpoolctl.threadpool_info()}

def get_limits_inside(limit):
    with threadpoolctl.threadpool_limits(limit):
        return get_limits()

original_limits = get_limits()
with ThreadPoolExecutor(1) as worker, ThreadPoolExecutor(1) as observer:
    with single_threaded_blas:
        worker.submit(single_threaded_blas.__enter__).result()
    assert get_limits() <= {1}
    worker.submit(single_threaded_blas.__exit__).result()
    assert get_limits() == original_limits
    assert observer.submit(get_limits_inside, 1).result() <= {1}
"""


def test_overlapping_calls_restore_and_release_blas():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=False
    )
    assert process.returncode == 0, process.stderr
