"""Scaling with edge count, under a memory limit, and on a cluster. Requires 15 GB of disk."""

import ast
import functools
import math
import os
import shutil
import subprocess
from pathlib import Path

import netcontrast as nc
import numpy as np
import polars as pl

from .common import (
    format_duration,
    measure_in_subprocess,
    measure_time,
    print_row,
    print_table_header,
    split_into_two_groups,
)

VERTEX_COUNT, CHUNK_EDGE_COUNT = 1_000_000, 1_000_000
MIB = 1 << 20


def append_edges(
    paths: list[str], edge_count: int, rng: np.random.Generator, hub: bool = False
) -> None:
    """Append `edge_count` edges in total. A quarter of each graph's edges are common to all."""
    for _ in range(edge_count // len(paths) // CHUNK_EDGE_COUNT):
        endpoints = rng.integers(VERTEX_COUNT, size=(2, CHUNK_EDGE_COUNT), dtype=np.int32)
        for path in paths:
            endpoints[:, CHUNK_EDGE_COUNT // 4 :] = rng.integers(
                VERTEX_COUNT, size=(2, CHUNK_EDGE_COUNT - CHUNK_EDGE_COUNT // 4), dtype=np.int32
            )
            if hub:
                endpoints[0, ::10] = 0
            # Avoid self-loops, because the baselines do not drop them.
            endpoints[1] ^= endpoints[0] == endpoints[1]
            with open(path, "ab") as file:
                pl.DataFrame(list(endpoints)).write_csv(file, separator=" ", include_header=False)
    os.sync()


def benchmark_function(
    name: str,
    paths: list[str],
    edge_count: int,
    memory_limit: int | None = None,
    function_name: str = "minimax.frobenius",
) -> str:
    field, repeat_count = ("pvalue", 1) if function_name == "compare" else ("statistic", 3)
    call = (
        f"nc.{function_name}(*{split_into_two_groups(paths)}, memory_limit={memory_limit}).{field}"
    )
    runs = [measure_in_subprocess("import netcontrast as nc", call) for _ in range(repeat_count)]
    seconds, peak_mb = min(run[0] for run in runs), max(run[1] for run in runs)
    print_row(
        name,
        f"{edge_count // 10**6}M",
        f"{memory_limit // MIB:,} MiB" if memory_limit else "",
        format_duration(seconds),
        f"{seconds / edge_count * 1e9:.1f}",
        f"{peak_mb * 1e6 / MIB:,.0f} MiB",
    )
    return runs[0][2]


def benchmark_cluster(paths: list[str], edge_count: int) -> None:
    from distributed import Client, LocalCluster

    cluster_options = {"processes": True, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    jobs = {
        "the Frobenius test": lambda **load_options: (
            nc.minimax.frobenius(*split_into_two_groups(paths), **load_options).statistic
        ),
        "`compare`": lambda **load_options: (
            nc.compare(*split_into_two_groups(paths), **load_options).views["spectral"].statistic
        ),
        "`locate`": lambda **load_options: nc.locate(
            *split_into_two_groups(paths), **load_options
        ).table("vertices")["score"][0],
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **cluster_options) as cluster,
        Client(cluster) as client,
    ):
        for name, job in jobs.items():
            local_seconds, expected = measure_time(functools.partial(job, threads=2), 4, 12)
            cluster_seconds, actual = measure_time(functools.partial(job, client=client), 4, 12)
            assert math.isclose(actual, expected, rel_tol=1e-6)
            for backend, seconds in (
                ("two threads", local_seconds),
                ("two Dask workers of one thread", cluster_seconds),
            ):
                print_row(
                    f"{name}, {backend}",
                    f"{edge_count // 10**6}M",
                    "",
                    format_duration(seconds),
                    f"{seconds / edge_count * 1e9:.1f}",
                    "",
                )


def benchmark_duckdb(paths: list[str], work_directory: Path, statistic: float) -> None:
    """Time DuckDB in one query, or on 32 partitions if one query exceeds the memory limit."""
    for name, partition_count in (("DuckDB, one query", 1), ("DuckDB, 32 parts on disk", 32)):
        query = f"compute_sums_with_duckdb({paths}, '1GiB', '{work_directory}', {partition_count})"
        try:
            seconds, peak_mb, output = measure_in_subprocess(
                "from benchmarks.baselines import *", query
            )
        except subprocess.CalledProcessError:
            print_row(name, "400M", "1,024 MiB", "failed", "", "")
            continue
        mu, sigma_squared = ast.literal_eval(output)
        assert mu / math.sqrt(sigma_squared) == statistic
        print_row(
            name,
            "400M",
            "1,024 MiB",
            format_duration(seconds),
            f"{seconds * 2.5:.1f}",
            f"{peak_mb * 1e6 / MIB:,.0f} MiB",
        )
        return


def main(work_directory: Path) -> None:
    print_table_header(
        "The Frobenius test on four text files, 1M vertices",
        "run",
        "edges",
        "limit",
        "time",
        "ns per edge",
        "peak",
    )
    rng, paths = (
        np.random.default_rng(0),
        [str(work_directory / f"{index}.txt") for index in range(4)],
    )
    hub_paths = [f"{path}.hub" for path in paths]
    append_edges(paths, 20_000_000, rng)
    benchmark_function("in memory", paths, 20_000_000)
    append_edges(paths, 28_000_000, rng)
    append_edges(hub_paths, 48_000_000, rng, hub=True)
    benchmark_function("spilled", paths, 48_000_000, 64 * MIB)
    benchmark_function("spilled, a tenth of the edges at one hub", hub_paths, 48_000_000, 64 * MIB)
    benchmark_function("spilled, `compare`", paths, 48_000_000, 576 * MIB, "compare")
    append_edges(paths, 52_000_000, rng)
    benchmark_cluster(paths, 100_000_000)
    append_edges(paths, 100_000_000, rng)
    benchmark_function("in memory", paths, 200_000_000)
    append_edges(paths, 200_000_000, rng)
    statistic = benchmark_function("in memory", paths, 400_000_000)
    assert benchmark_function("spilled", paths, 400_000_000, 1024 * MIB) == statistic
    benchmark_duckdb(paths, work_directory, float(statistic))
    shutil.rmtree(work_directory / "parts", ignore_errors=True)
    for path in paths:
        Path(path).unlink()
    append_edges(hub_paths, 352_000_000, rng, hub=True)
    benchmark_function(
        "spilled, a tenth of the edges at one hub", hub_paths, 400_000_000, 1024 * MIB
    )
