"""Timings from weighted graphs to their Gram matrix."""

import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import netcontrast as nc
import numpy as np
import polars as pl
import scipy.sparse

from . import common


def compute_gram_with_netcontrast(graphs: Any, **options: Any) -> np.ndarray:
    collection = nc.load(graphs, **options)._graphs
    return collection.inner_products.raw * (collection.max_abs_weight or 1) ** 2


def compute_gram_with_scipy(paths: list[str], n: int) -> np.ndarray:
    """Compute the Gram matrix, assuming no duplicate edges and a known vertex count `n`."""
    schema = {"source": pl.Int32, "target": pl.Int32, "weight": pl.Float64}
    low, high = pl.min_horizontal("source", "target"), pl.max_horizontal("source", "target")

    def read_matrix(path: str) -> Any:
        frame = pl.scan_csv(path, schema=schema).select(low, high.alias("high"), "weight").collect()
        rows, columns, weights = (column.to_numpy() for column in frame)
        return scipy.sparse.csr_array((weights, (rows, columns)), (n, n))

    upper = np.triu_indices(len(paths), 1)
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        matrices = list(pool.map(read_matrix, paths))
        products = pool.map(lambda a, b: matrices[a].multiply(matrices[b]).data.sum(), *upper)
        gram = np.diag([matrix.data @ matrix.data for matrix in matrices])
        gram[upper] = gram[upper[::-1]] = list(products)
    return gram


def compute_gram_with_numpy(stack: np.ndarray) -> np.ndarray:
    """Compute the Gram matrix, assuming symmetric matrices."""
    upper = np.flatnonzero(np.triu(np.ones(stack.shape[1:], bool), 1))
    edge_matrix = stack.reshape(len(stack), -1).take(upper, axis=1).astype(np.float64)
    return edge_matrix @ edge_matrix.T


def write_files(work_directory: Path, n: int) -> tuple[list[str], int]:
    rng, paths, edge_count = np.random.default_rng(0), [], 0
    for index, edges in enumerate(common.sample_overlapping_graphs(common.build_model(n, 10), 4)):
        frame = pl.from_numpy(edges, ["source", "target"]).unique(maintain_order=True)
        paths.append(str(work_directory / f"{index}.csv"))
        frame.with_columns(weight=rng.lognormal(size=len(frame)).round(4)).write_csv(paths[-1])
        edge_count += len(frame)
    return paths, edge_count


def benchmark_sparse_files(work_directory: Path, n: int = 1_000_000) -> None:
    paths, edge_count = write_files(work_directory, n)
    seconds, gram = common.measure_time(lambda: compute_gram_with_netcontrast(paths))
    baseline_seconds, expected = common.measure_time(lambda: compute_gram_with_scipy(paths, n))
    np.testing.assert_allclose(gram, expected)
    expression = f"nc.load({paths})._graphs.inner_products.raw.size"
    peak_mb = common.measure_in_subprocess("import netcontrast as nc", expression)[1]
    common.print_table_header(
        "Four weighted files", "edges", "netcontrast", "Polars and SciPy", "ratio", "peak"
    )
    memory = f"{peak_mb:.0f} MB: 16 bytes per edge and {peak_mb - 16e-6 * edge_count:.0f} MB"
    common.print_row(
        f"{edge_count:,}",
        *map(common.format_duration, (seconds, baseline_seconds)),
        f"{baseline_seconds / seconds:.1f}x",
        memory,
    )


def benchmark_dense_stack(graph_count: int = 1000, region_count: int = 400) -> None:
    stack = np.random.default_rng(0).random((graph_count, region_count, region_count), np.float32)
    for matrix in stack:
        matrix += matrix.T
    common.print_table_header("Dense weights", "input", "load", "with Gram matrix", "NumPy")
    seconds, gram = common.measure_time(lambda: compute_gram_with_netcontrast(stack))
    baseline_seconds, expected = common.measure_time(lambda: compute_gram_with_numpy(stack))
    np.testing.assert_allclose(gram, expected)
    times = common.measure_time(lambda: nc.load(stack).n_vertices)[0], seconds, baseline_seconds
    common.print_row(
        f"{graph_count:,} float32 matrices on {region_count} regions",
        *map(common.format_duration, times),
    )
    path = Path(os.environ.get("NETCONTRAST_DATA", ""), "abide", "correlations.npy")
    if path.exists():
        abide = np.load(path)
        jobs = (
            lambda: nc.load(abide, transform="fisher"),
            lambda: compute_gram_with_netcontrast(abide, transform="fisher"),
            lambda: compute_gram_with_numpy(np.arctanh(np.triu(abide, 1), dtype=np.float32)),
        )
        common.print_row(
            "ABIDE, Fisher's z",
            *(common.format_duration(common.measure_time(job)[0]) for job in jobs),
        )


def main(work_directory: Path) -> None:
    benchmark_sparse_files(work_directory)
    benchmark_dense_stack()
