"""Shared helpers for simulated inputs, timing and Markdown tables."""

import glob
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Literal

import netcontrast as nc
import numpy as np
import polars as pl
import scipy.sparse


def build_model(
    n: int, degree: float, heavy_tailed: bool = False, directed: bool = False
) -> nc.models.Model:
    """Return an Erdős–Rényi model, or a Chung–Lu model if `heavy_tailed`.

    The Chung–Lu degrees follow a power law with exponent 2.5, in random vertex order.
    """
    if not heavy_tailed:
        return nc.models.erdos_renyi(n, degree / (n - 1), directed=directed)
    weights = np.random.default_rng(0).permutation(np.arange(1, n + 1) ** (-2 / 3))
    return nc.models.chung_lu(weights * degree / weights.mean(), directed=directed)


def sample_overlapping_graphs(
    model: nc.models.Model, graph_count: int, shuffled: bool = True
) -> Iterable[np.ndarray]:
    """Yield graphs that overlap, because each takes half of its edges from a common pool."""
    rng = np.random.default_rng(1)
    pool = model.sample(rng=rng)
    for _ in range(graph_count):
        candidates = np.concatenate([pool, model.sample(rng=rng)])
        edges = candidates.compress(rng.random(len(candidates)) < 0.5, axis=0)
        order = (
            rng.permutation(len(edges)) if shuffled else np.argsort(edges[:, 0] << 32 | edges[:, 1])
        )
        yield edges.take(order, axis=0)


def write_edge_list(path: Path, edges: np.ndarray) -> str:
    pl.from_numpy(edges).write_csv(path, separator=" ", include_header=False)
    return str(path)


def write_inputs(
    directory: Path, suffix: str, items: Iterable[Any], write: Callable[[Any, str], object]
) -> list[str]:
    """Call `write(item, path)` for each item, with paths `<index><suffix>`. Return the paths."""
    paths = []
    for index, item in enumerate(items):
        paths.append(str(directory / f"{index}{suffix}"))
        write(item, paths[-1])
    return paths


def to_csr(edges: np.ndarray, n: int, directed: bool = False) -> Any:
    endpoints = edges.astype(np.int32)
    matrix = scipy.sparse.csr_array(
        (np.ones(len(edges)), (endpoints[:, 0], endpoints[:, 1])), (n, n)
    )
    matrix = matrix if directed else matrix + matrix.T
    matrix.data[:] = 1
    return matrix


def select_null(group_size: int) -> Literal["auto", "edges"]:
    """Return the default `null`, or the edge null that one graph per group requires."""
    return "edges" if group_size == 1 else "auto"


def split_into_two_groups[T](graphs: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    return graphs[: len(graphs) // 2], graphs[len(graphs) // 2 :]


def measure_time[T](
    job: Callable[[], T], repeat_count: int = 5, timeout: float = 2.5
) -> tuple[float, T]:
    """Return the minimum time of up to `repeat_count` runs of `job`, and its last result.

    No further run starts once the total time reaches `timeout` seconds.
    """
    times: list[float] = []
    while len(times) < repeat_count and sum(times) < timeout:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def measure_in_subprocess(setup: str, expression: str) -> tuple[float, float, str]:
    """Evaluate `expression` after `setup` in a new interpreter.

    Returns the elapsed seconds, the peak resident memory in MB, and the printed value.
    """
    script = (
        f"import time\n{setup}\nstart = time.perf_counter()\nvalue = {expression}\n"
        "seconds = time.perf_counter() - start\n"
        "peak = open('/proc/self/status').read().split('VmHWM:')[1].split()[0]\n"
        "print(seconds, peak, value)"
    )
    output = subprocess.run(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, check=True
    )
    seconds, peak_kib, value = output.stdout.splitlines()[-1].split(maxsplit=2)
    return float(seconds), int(peak_kib) * 1024 / 1e6, value


def run_in_parallel[T](job: Callable[..., T], cases: Sequence[tuple[Any, ...]]) -> Iterable[T]:
    """Map `job` over `cases` in a process pool. Do not use it for timings."""
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(job, *zip(*cases, strict=True))


def list_mouse_files(strain: str) -> list[str]:
    """Return the strain's connectome files, or an empty list if `NETCONTRAST_DATA` is unset."""
    return sorted(glob.glob(f"{os.environ.get('NETCONTRAST_DATA')}/mice/{strain}-*"))


def format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def print_table_header(title: str, *columns: object) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
