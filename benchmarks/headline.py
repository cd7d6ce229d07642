"""The Frobenius test and the operator norm on 1M vertices and four graphs of 5M edges."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import netcontrast as nc
import numpy as np

from . import baselines
from .common import (
    build_model,
    format_duration,
    measure_in_subprocess,
    measure_time,
    print_row,
    print_table_header,
    sample_overlapping_graphs,
    split_into_two_groups,
    to_csr,
    write_edge_list,
)

VERTEX_COUNT = 1_000_000


def benchmark_frobenius(
    name: str,
    graphs: Any,
    pipelines: dict[str, Callable[[], baselines.FrobeniusSums]],
    raw_read_seconds: float,
) -> None:
    seconds, decision = measure_time(
        lambda: nc.minimax.frobenius(*split_into_two_groups(graphs)), 9
    )
    baseline_seconds = {}
    for pipeline_name, job in pipelines.items():
        baseline_seconds[pipeline_name], (mu, sigma_squared) = measure_time(job, 3)
        assert decision.statistic == mu / math.sqrt(sigma_squared), f"{pipeline_name} disagrees"
    baseline_summary = "; ".join(
        f"{pipeline_name} {format_duration(time)}"
        for pipeline_name, time in baseline_seconds.items()
    )
    print_row(
        name,
        format_duration(seconds),
        baseline_summary,
        f"{min(baseline_seconds.values()) / seconds:.1f}x",
        f"{raw_read_seconds / seconds:.0%}",
    )


def measure_parallel_scan(job: Callable[[Any], object], items: list[Any]) -> float:
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return measure_time(lambda: list(pool.map(job, items)))[0]


def read_bytes(path: str) -> None:
    buffer = bytearray(1 << 18)
    with open(path, "rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def benchmark_degree_distribution(work_directory: Path, heavy_tailed: bool) -> list[str]:
    distribution = "heavy-tailed" if heavy_tailed else "uniform"
    arrays = list(sample_overlapping_graphs(build_model(VERTEX_COUNT, 10, heavy_tailed), 4))
    paths = [
        write_edge_list(work_directory / f"{distribution}{index}.txt", edges)
        for index, edges in enumerate(arrays)
    ]
    matrices = [to_csr(edges, VERTEX_COUNT) for edges in arrays]
    endpoints = [edges.T for edges in arrays]
    pipelines = {
        "Polars + NumPy sort": lambda: baselines.compute_sums_by_sorting(
            list(map(baselines.read_edge_list, paths))
        ),
        "Polars + SciPy": lambda: baselines.compute_sums_with_scipy(
            list(map(baselines.read_edge_list, paths)), VERTEX_COUNT
        ),
        "DuckDB": lambda: baselines.compute_sums_with_duckdb(paths),
    }
    benchmark_frobenius(
        f"Frobenius, files, {distribution}",
        paths,
        pipelines,
        measure_parallel_scan(read_bytes, paths),
    )
    pipelines = {
        "NumPy sort": lambda: baselines.compute_sums_by_sorting(endpoints),
        "SciPy": lambda: baselines.compute_sums_with_scipy(endpoints, VERTEX_COUNT),
    }
    benchmark_frobenius(
        f"Frobenius, arrays, {distribution}",
        arrays,
        pipelines,
        measure_parallel_scan(np.max, arrays),
    )
    pipelines = {
        "SciPy": lambda: baselines.compute_sums_by_sparse_products(matrices),
        "NumPy sort": lambda: baselines.compute_sums_from_csr(matrices),
    }
    csr_buffers = [buffer for matrix in matrices for buffer in (matrix.data, matrix.indices)]
    benchmark_frobenius(
        f"Frobenius, CSR, {distribution}",
        matrices,
        pipelines,
        measure_parallel_scan(np.max, csr_buffers),
    )

    sum_seconds, difference = measure_time(lambda: baselines.compute_group_difference(matrices), 1)
    eigsh_seconds, expected = measure_time(lambda: baselines.compute_operator_norm(difference), 2)
    seconds, actual = measure_time(lambda: nc.operator_norm(*split_into_two_groups(matrices)), 3, 5)
    assert math.isclose(actual, expected, rel_tol=1e-6)
    print_row(
        f"`operator_norm`, CSR, {distribution}",
        format_duration(seconds),
        f"SciPy sum + `eigsh` {format_duration(sum_seconds + eigsh_seconds)}",
        f"{(sum_seconds + eigsh_seconds) / seconds:.1f}x",
        "",
    )
    data = nc.load(*split_into_two_groups(matrices))
    seconds, _ = measure_time(lambda: nc.operator_norm(data), 3, 5)
    print_row(
        f"`operator_norm`, loaded, {distribution}",
        format_duration(seconds),
        f"`eigsh` alone {format_duration(eigsh_seconds)}",
        f"{eigsh_seconds / seconds:.1f}x",
        "",
    )
    return paths


def main(work_directory: Path) -> None:
    print_table_header(
        "Headline", "job", "netcontrast", "baselines", "ratio", "raw read time, as a fraction"
    )
    paths = benchmark_degree_distribution(work_directory, heavy_tailed=False)
    benchmark_degree_distribution(work_directory, heavy_tailed=True)
    print_table_header("Peak memory from the files, in a fresh process", "pipeline", "peak")
    baseline_setup = "from benchmarks.baselines import *"
    for name, setup, expression in (
        (
            "netcontrast",
            "import netcontrast as nc",
            f"nc.minimax.frobenius(*{split_into_two_groups(paths)}).reject",
        ),
        (
            "Polars + NumPy sort",
            baseline_setup,
            f"compute_sums_by_sorting(list(map(read_edge_list, {paths})))",
        ),
        (
            "Polars + SciPy",
            baseline_setup,
            f"compute_sums_with_scipy(list(map(read_edge_list, {paths})), {VERTEX_COUNT})",
        ),
        ("DuckDB", baseline_setup, f"compute_sums_with_duckdb({paths})"),
    ):
        print_row(name, f"{measure_in_subprocess(setup, expression)[1]:.0f} MB")
