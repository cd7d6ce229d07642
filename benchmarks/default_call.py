"""Times default calls on one saved input. It runs in any interpreter that has netcontrast."""

import json
import sys
import time
from pathlib import Path

import netcontrast as nc
import numpy as np

#: A call is repeated, at most three times, until it has taken this many seconds in total.
TIMEOUT = 2.0


def read_memory_megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024 / 1e6


def main(path: str, function_name: str, directed: bool) -> None:
    graphs = list(np.load(path).values())
    group_size = len(graphs) // 2
    function = getattr(nc, function_name)
    options = {"null": "edges"} if group_size == 1 else {}
    # The first call imports SciPy.
    function([[(0, 1), (1, 2)]] * group_size, [[(1, 2)]] * group_size, **options)
    start = time.perf_counter()
    data = nc.load(graphs[:group_size], graphs[group_size:], directed=directed)
    load_seconds, times, peaks = time.perf_counter() - start, [], []
    while len(times) < 3 and sum(times) < TIMEOUT:
        start = time.perf_counter()
        pvalue = getattr(function(data, **options), "pvalue", None)
        times.append(time.perf_counter() - start)
        peaks.append(read_memory_megabytes("VmHWM"))
    print(json.dumps([min(times), peaks[0], pvalue, load_seconds]))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], sys.argv[3] == "True")
