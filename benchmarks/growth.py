"""The time of loading and monitoring at two sizes, which differ by a factor of 10."""

import datetime
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import netcontrast as nc
import numpy as np
import polars as pl
import scipy.io

from .common import format_duration, measure_time, print_row, print_table_header, to_csr

type Job = Callable[[], object]


def sample_matrices(count: int) -> dict[str, np.ndarray]:
    matrices = np.random.default_rng(0).random((count, 20, 20))
    return {f"graph{index}": matrix + matrix.T for index, matrix in enumerate(matrices)}


def prepare_archive(name: str, count: int, directory: Path) -> Job:
    path = directory / f"{count}-{name}"
    is_compressed = name.startswith("compressed")
    if name.endswith(".mat"):
        scipy.io.savemat(path, sample_matrices(count), do_compression=is_compressed)
    else:
        (np.savez_compressed if is_compressed else np.savez)(path, **sample_matrices(count))
    return lambda: nc.load(path, folders="graphs")


def prepare_files(suffix: str, count: int, directory: Path) -> Job:
    directory = directory / f"{count}{suffix}"
    directory.mkdir()
    for name, matrix in sample_matrices(count).items():
        if suffix == ".npy":
            np.save(directory / name, matrix)
        else:
            np.savetxt(directory / f"{name}{suffix}", matrix, "%.3f", ",")
    return lambda: nc.load(directory, folders="graphs")


def prepare_sparse_matrices(count: int, directory: Path) -> Job:
    graphs = np.random.default_rng(0).integers(1000, size=(count, 200, 2))
    matrices = [to_csr(edges, 1000) for edges in graphs]
    return lambda: nc.load(matrices)


def sample_log(
    window_count: int, rows_per_window: int, vertex_count: int, drift: int
) -> pl.DataFrame:
    """Return an hourly log, whose vertex ids rise by `drift` per hour."""
    hours = np.arange(window_count).repeat(rows_per_window)
    endpoints = (
        np.random.default_rng(0).integers(vertex_count, size=(2, len(hours))) + drift * hours
    )
    times = np.datetime64(datetime.date(2026, 1, 5), "us") + hours * np.timedelta64(1, "h")
    return pl.DataFrame({"time": times, "source": endpoints[0], "target": endpoints[1]})


def prepare_long_scan(count: int, directory: Path, drift: int = 0, **options: Any) -> Job:
    log = sample_log(count, 200, 1000, drift)
    return lambda: nc.scan(log, time="time", every="1h", **options)


def prepare_wide_scan(count: int, directory: Path) -> Job:
    log = sample_log(60, count, count // 5, 0)
    return lambda: nc.scan(log, time="time", every="1h")


def prepare_updates(count: int, directory: Path) -> Job:
    graphs = np.random.default_rng(0).integers(1000, size=(count, 200, 2))
    return lambda: list(map(nc.Monitor(season=7).update, graphs, range(count), strict=True))


#: The smaller size of each case, and a function that prepares its job.
CASES: dict[str, tuple[int, Callable[[int, Path], Job]]] = {
    **{
        f"arrays in one {name.replace('.', ' .')}": (900, functools.partial(prepare_archive, name))
        for name in ("plain.npz", "compressed.npz", "plain.mat", "compressed.mat")
    },
    ".npy files": (900, functools.partial(prepare_files, ".npy")),
    "matrix CSV files": (900, functools.partial(prepare_files, ".csv")),
    "CSR matrices": (900, prepare_sparse_matrices),
    "`scan`, windows": (900, prepare_long_scan),
    "`scan(season=168)`, windows": (900, functools.partial(prepare_long_scan, season=168)),
    "`scan`, windows with new vertices": (900, functools.partial(prepare_long_scan, drift=100)),
    '`scan(repeats="sum")`, windows': (900, functools.partial(prepare_long_scan, repeats="sum")),
    "`scan`, rows per window": (10_000, prepare_wide_scan),
    "`Monitor(season=7)`, updates": (100, prepare_updates),
}


def main(work_directory: Path) -> None:
    print_table_header("Growth", "job", "size", "time", "time at 10x the size", "ratio")
    for name, (size, prepare) in CASES.items():
        small, large = (
            measure_time(prepare(count, work_directory), 5, 3)[0] for count in (size, 10 * size)
        )
        print_row(name, f"{size:,}", *map(format_duration, (small, large)), f"{large / small:.1f}x")
