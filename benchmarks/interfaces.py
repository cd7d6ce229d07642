"""Timings of weighted studies and of `scan` through each input interface, against baselines."""

import functools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import netcontrast as nc
import numpy as np
import pandas as pd
import polars as pl
import scipy.io
import scipy.sparse

from . import monitor
from .common import (
    build_model,
    print_row,
    print_table_header,
    sample_overlapping_graphs,
    to_csr,
    write_inputs,
)
from .inputs import time_against_baselines, time_commands
from .numpy_study import compute_frobenius_pvalue, stack_upper_triangles

type LabelledTimings = Iterator[tuple[str, str]]
RESAMPLE_COUNT = 999


def map_in_threads(job: Callable[[Any], Any], items: Any) -> list[Any]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(job, items))


def time_study(graphs: Any, participants: pd.DataFrame, *loaders: Callable[[], np.ndarray]) -> str:
    """Time `compare` against NumPy. Each of `loaders` builds the edge matrix for one baseline."""
    design = {
        "by": participants.group,
        "covariates": [participants.age],
        "covariate_model": "linear",
        "n_resamples": RESAMPLE_COUNT,
    }

    def run_baseline(load: Callable[[], np.ndarray]) -> float:
        return compute_frobenius_pvalue(
            load(), participants.group.to_numpy(), participants.age.to_numpy()
        )

    return time_against_baselines(
        lambda: nc.compare(graphs, views="frobenius", **design).pvalue,
        *(functools.partial(run_baseline, load) for load in loaders),
        # The permutations differ, so the p-values agree only up to Monte Carlo error.
        is_equivalent=lambda actual, expected: abs(actual - expected) < 0.08,
    )


def build_edge_matrix(frames: list[pl.DataFrame], region_count: int) -> np.ndarray:
    edge_matrix = np.zeros((len(frames), math.comb(region_count, 2)))
    for row, frame in zip(edge_matrix, frames, strict=True):
        low, high, weights = (column.to_numpy() for column in frame)
        row[high * (high - 1) // 2 + low] = weights
    return edge_matrix


def benchmark_study_inputs(
    work_directory: Path, graph_count: int, region_count: int
) -> LabelledTimings:
    rng = np.random.default_rng(0)
    stack = np.array(
        [np.corrcoef(rng.normal(size=(region_count, 60))).round(6) for _ in range(graph_count)]
    )
    participants = pd.DataFrame(
        {"group": np.arange(graph_count) % 2, "age": rng.normal(size=graph_count)}
    )
    names = [f"ROI_{index}" for index in range(region_count)]

    write_files = functools.partial(write_inputs, work_directory)

    yield "stack", time_study(stack, participants, lambda: stack_upper_triangles(stack))
    np.save(npy_path := work_directory / "stack.npy", stack)
    yield (
        "stack in `.npy`",
        time_study(npy_path, participants, lambda: stack_upper_triangles(np.load(npy_path))),
    )
    scipy.io.savemat(mat_path := work_directory / "stack.mat", {"W": stack.T})
    yield (
        "stack in `.mat`",
        time_study(
            mat_path, participants, lambda: stack_upper_triangles(scipy.io.loadmat(mat_path)["W"].T)
        ),
    )
    paths = write_files(".npy", stack, lambda matrix, path: np.save(path, matrix))
    yield (
        "a `.npy` each",
        time_study(paths, participants, lambda: stack_upper_triangles(list(map(np.load, paths)))),
    )
    frames = [pd.DataFrame(matrix, names, names) for matrix in stack]
    yield (
        "labelled pandas frames",
        time_study(frames, participants, lambda: stack_upper_triangles(frames)),
    )
    matrices = [scipy.sparse.csr_array(np.where(matrix > 0.15, matrix, 0)) for matrix in stack]
    yield (
        "CSR",
        time_study(
            matrices,
            participants,
            lambda: stack_upper_triangles([matrix.toarray() for matrix in matrices]),
        ),
    )

    low, high = np.triu_indices(region_count, 1)
    edges = [
        pl.DataFrame({"source": low, "target": high, "weight": matrix[low, high]})
        for matrix in stack
    ]
    yield (
        "Polars frames of edges",
        time_study(edges, participants, lambda: build_edge_matrix(edges, region_count)),
    )
    edge_list_paths = write_files(".edges", edges, pl.DataFrame.write_csv)
    yield (
        "edge lists as CSV",
        time_study(
            edge_list_paths,
            participants,
            lambda: build_edge_matrix(map_in_threads(pl.read_csv, edge_list_paths), region_count),
        ),
    )
    csv_paths = write_files(
        ".csv", stack, lambda matrix, path: np.savetxt(path, matrix, "%.6f", ",")
    )
    schema = dict.fromkeys(names, pl.Float64)
    readers = (
        lambda path: np.loadtxt(path, delimiter=","),
        lambda path: pl.read_csv(path, has_header=False, schema=schema).to_numpy(),
    )
    loaders = (
        lambda read=read: stack_upper_triangles(list(map(read, csv_paths))) for read in readers
    )
    yield "matrices as CSV", time_study(csv_paths, participants, *loaders)

    participants.assign(subject=range(graph_count)).to_csv(
        table_path := work_directory / "participants.csv", index=False
    )
    path_pattern = f"{work_directory}/{{subject}}.csv"
    arguments = ["-m", "netcontrast", "compare", path_pattern, "--table", table_path]
    arguments += ["--by", "group", "--covariates", "age", "--views", "frobenius"]
    arguments += ["--covariate-model", "linear"]
    script = (
        "from benchmarks.numpy_study import *\n"
        f"group, age, _ = np.loadtxt('{table_path}', delimiter=',', skiprows=1).T\n"
        f"matrices = [np.loadtxt(path, delimiter=',') for path in {csv_paths}]\n"
        "compute_frobenius_pvalue(stack_upper_triangles(matrices), group, age)"
    )
    yield "command line, matrices as CSV", time_commands(arguments, ["-c", script])


def benchmark_scan_inputs(work_directory: Path, day_count: int, n: int) -> LabelledTimings:
    graphs = list(sample_overlapping_graphs(build_model(n, 6, heavy_tailed=True), day_count))
    day = np.repeat(np.arange(day_count), list(map(len, graphs)))
    log = pl.from_numpy(np.vstack(graphs), ["source", "target"]).with_columns(
        time=pl.Series((np.datetime64("2025-01-01") + day).astype("datetime64[ms]"))
    )

    def time_scan(series: Any, *readers: Callable[[], Any], **options: Any) -> str:
        return time_against_baselines(
            lambda: nc.scan(series, **options).checks[-1].scores,
            *(lambda read=read: monitor.scan_with_numpy(read(), n) for read in readers),
            is_equivalent=lambda actual, expected: all(
                abs(actual[view] - expected[view]) < 0.01 for view in actual
            ),
        )

    def extract_keys_with_polars(frame: Any) -> Any:
        return frame.lazy().select(day=pl.col("time").dt.epoch("d"), key=monitor.EDGE_KEY).collect()

    def extract_keys_with_numpy(endpoints: list[Any]) -> Any:
        keys = [np.minimum(*pair).astype(np.int64) << 32 | np.maximum(*pair) for pair in endpoints]
        return {
            "key": np.concatenate(keys),
            "day": np.repeat(range(day_count), list(map(len, keys))),
        }

    window_options = {"time": "time", "every": "1d"}
    log.write_csv(csv_path := work_directory / "log.csv", datetime_format="%Y-%m-%d %H:%M:%S")
    readers = (
        lambda: monitor.read_log_with_polars(csv_path),
        lambda: monitor.read_log_with_duckdb(csv_path),
    )
    yield "log as CSV", time_scan(csv_path, *readers, **window_options)
    log.write_parquet(parquet_path := work_directory / "log.parquet")
    yield (
        "log as Parquet",
        time_scan(
            parquet_path,
            lambda: extract_keys_with_polars(pl.scan_parquet(parquet_path)),
            **window_options,
        ),
    )
    yield "log in Polars", time_scan(log, lambda: extract_keys_with_polars(log), **window_options)
    pandas_log = log.to_pandas()
    yield (
        "log in pandas",
        time_scan(
            pandas_log,
            lambda: extract_keys_with_polars(pl.from_pandas(pandas_log)),
            **window_options,
        ),
    )
    yield (
        "an array a day",
        time_scan(graphs, lambda: extract_keys_with_numpy([edges.T for edges in graphs])),
    )
    matrices = [to_csr(edges, n) for edges in graphs]
    yield (
        "CSR a day",
        time_scan(
            matrices,
            lambda: extract_keys_with_numpy(
                [scipy.sparse.triu(matrix).coords for matrix in matrices]
            ),
        ),
    )


def print_timing_table(title: str, timings: dict[str, LabelledTimings]) -> None:
    columns = list(map(dict, timings.values()))
    print_table_header(title, "", *timings)
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))


def main(work_directory: Path) -> None:
    print_timing_table(
        "`compare` with a covariate, the frobenius view and 999 permutations",
        {
            f"{m} subjects, {n} regions": benchmark_study_inputs(work_directory, m, n)
            for m, n in ((60, 90), (200, 300))
        },
    )
    print_timing_table(
        "`scan`",
        {
            f"{m} days, {n:,} vertices": benchmark_scan_inputs(work_directory, m, n)
            for m, n in ((90, 500), (60, 30_000))
        },
    )
