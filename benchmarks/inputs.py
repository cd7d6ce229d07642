"""Timings for every input format, graph shape and public function, against baselines."""

import functools
import gzip
import itertools
import math
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import netcontrast as nc
import networkx as nx
import numpy as np
import polars as pl
import pyarrow

from . import baselines
from .common import (
    build_model,
    format_duration,
    measure_time,
    print_row,
    print_table_header,
    sample_overlapping_graphs,
    split_into_two_groups,
    to_csr,
    write_edge_list,
    write_inputs,
)

MEAN_DEGREES = {200: 40, 20_000: 20, 2_000_000: 3}
type BaselineFunction = Callable[[], baselines.FrobeniusSums]


def time_against_baselines(
    job: Callable[[], Any],
    *baseline_jobs: Callable[[], Any],
    is_equivalent: Callable[[Any, Any], bool],
) -> str:
    """Return the time of `job` and its speedup over the fastest baseline, as a table cell.

    The jobs run in interleaved rounds, so that temporary system load affects all of them.
    `is_equivalent` checks the result of `job` against each baseline's.
    """
    jobs = (job, *baseline_jobs)
    rounds = [[measure_time(function, 100, 0.2) for function in jobs] for _ in range(3)]
    actual, *baseline_results = (result for _, result in rounds[0])
    for expected in baseline_results:
        assert is_equivalent(actual, expected), f"expected {expected}; got {actual}"
    seconds, *baseline_seconds = np.min([[time for time, _ in runs] for runs in rounds], axis=0)
    return f"{format_duration(seconds)}, {min(baseline_seconds) / seconds:.1f}x"


def time_commands(*argument_lists: list[Any]) -> str:
    """Time Python run with the first argument list against Python run with the others."""
    jobs = (
        functools.partial(subprocess.run, [sys.executable, *arguments], capture_output=True)
        for arguments in argument_lists
    )
    return time_against_baselines(
        *jobs, is_equivalent=lambda *runs: not any(run.returncode for run in runs)
    )


def time_frobenius(graphs: Any, *baseline_jobs: BaselineFunction, **options: Any) -> str:
    return time_against_baselines(
        lambda: nc.minimax.frobenius(*split_into_two_groups(graphs), **options).statistic,
        *baseline_jobs,
        is_equivalent=lambda ratio, sums: ratio == sums[0] / math.sqrt(sums[1]),
    )


def compute_sums_from_frames(frames: Any, n: int) -> baselines.FrobeniusSums:
    return baselines.compute_sums_with_numpy(
        [[np.asarray(frame[name]) for name in ("source", "target")] for frame in frames], n
    )


def benchmark_input_formats(work_directory: Path, n: int) -> Iterator[tuple[str, str]]:
    arrays = list(sample_overlapping_graphs(build_model(n, MEAN_DEGREES[n]), 4))
    frames = [pl.from_numpy(edges, ["source", "target"]) for edges in arrays]

    write_files = functools.partial(write_inputs, work_directory, "")

    texts = [
        Path(write_edge_list(work_directory / "plain", edges)).read_bytes() for edges in arrays
    ]
    codecs = {
        "plain text": bytes,
        "gzip": lambda text: gzip.compress(text, 1),
        "zstd": lambda text: pyarrow.compress(text, "zstd", True),
    }
    for name, compress in codecs.items():
        paths = write_files(
            map(compress, texts), lambda content, path: Path(path).write_bytes(content)
        )
        yield (
            name,
            time_frobenius(
                paths,
                lambda paths=paths: baselines.compute_sums_with_numpy(
                    list(map(baselines.read_edge_list, paths)), n
                ),
            ),
        )

    labelled_frames = [
        frame.select(("protein_" + pl.col(name).cast(str)).alias(name) for name in frame.columns)
        for frame in frames
    ]
    for name, style in (("text labels", "never"), ("quoted CSV", "always")):
        paths = write_files(
            labelled_frames, functools.partial(pl.DataFrame.write_csv, quote_style=style)
        )
        yield (
            name,
            time_frobenius(
                paths,
                lambda paths=paths: baselines.compute_sums_from_text_labels(
                    list(map(pl.read_csv, paths))
                ),
            ),
        )
    paths = write_files([frame * 4_000_000_000_007 for frame in frames], pl.DataFrame.write_csv)
    yield (
        "sparse 64-bit ids",
        time_frobenius(
            paths, lambda: baselines.compute_sums_with_polars(list(map(pl.read_csv, paths)))
        ),
    )
    rng = np.random.default_rng(0)
    paths = write_files(
        [frame.with_columns(weight=rng.random(len(frame)).round(4)) for frame in frames],
        pl.DataFrame.write_csv,
    )
    filtered_frames = [
        pl.scan_csv(path).filter(pl.col("weight") >= 0.2).drop("weight") for path in paths
    ]
    yield (
        "weighted CSV",
        time_frobenius(
            paths,
            lambda: compute_sums_from_frames(pl.collect_all(filtered_frames), n),
            threshold=0.2,
        ),
    )
    paths = write_files(frames, pl.DataFrame.write_parquet)
    yield (
        "Parquet",
        time_frobenius(paths, lambda: compute_sums_from_frames(map(pl.read_parquet, paths), n)),
    )

    yield (
        "arrays",
        time_frobenius(
            arrays, lambda: baselines.compute_sums_with_numpy([edges.T for edges in arrays], n)
        ),
    )
    matrices = [to_csr(edges, n) for edges in arrays]
    yield (
        "CSR",
        time_frobenius(
            matrices,
            lambda: baselines.compute_sums_by_sparse_products(matrices),
            lambda: baselines.compute_sums_from_csr(matrices),
        ),
    )
    yield "Polars frames", time_frobenius(frames, lambda: compute_sums_from_frames(frames, n))
    yield (
        "Polars frames of text",
        time_frobenius(
            labelled_frames, lambda: baselines.compute_sums_from_text_labels(labelled_frames)
        ),
    )
    pandas_frames = [frame.to_pandas() for frame in frames]
    yield (
        "pandas frames",
        time_frobenius(pandas_frames, lambda: compute_sums_from_frames(pandas_frames, n)),
    )
    if n <= 20_000:
        graphs = [nx.Graph(edges.tolist()) for edges in arrays]
        flatten = itertools.chain.from_iterable
        yield (
            "networkx",
            time_frobenius(
                graphs,
                lambda: baselines.compute_sums_with_numpy(
                    [np.fromiter(flatten(graph.edges()), int).reshape(-1, 2).T for graph in graphs],
                    n,
                ),
            ),
        )


def benchmark_graph_shape(
    work_directory: Path, n: int, degree: int, m: int, variant: str
) -> list[str]:
    directed = "directed" in variant
    arrays = list(
        sample_overlapping_graphs(
            build_model(n, degree, "heavy" in variant, directed), 2 * m, "sorted" not in variant
        )
    )
    paths = [
        write_edge_list(work_directory / f"shape{index}", edges)
        for index, edges in enumerate(arrays)
    ]
    matrices = [to_csr(edges, n, directed) for edges in arrays]
    return [
        time_frobenius(
            paths,
            lambda: baselines.compute_sums_with_numpy(
                list(map(baselines.read_edge_list, paths)), n, directed
            ),
            directed=directed,
        ),
        time_frobenius(
            arrays,
            lambda: baselines.compute_sums_with_numpy([edges.T for edges in arrays], n, directed),
            directed=directed,
        ),
        time_frobenius(
            matrices,
            lambda: baselines.compute_sums_by_sparse_products(matrices, 2 - directed),
            lambda: baselines.compute_sums_from_csr(matrices, directed),
        ),
    ]


def benchmark_dense_stack(n: int, m: int) -> list[str]:
    """Time the Frobenius test on simulated correlation matrices, weighted and binarised."""
    rng = np.random.default_rng(0)
    weights = np.array([np.corrcoef(rng.normal(size=(n, 30))) for _ in range(2 * m)])
    weights[:, range(n), range(n)] = 0
    binary_stack = (weights >= 0.15).astype(float)
    return [
        time_frobenius(binary_stack, lambda: baselines.compute_sums_from_stack(binary_stack)),
        time_frobenius(
            weights, lambda: baselines.compute_sums_from_stack(weights, 0.15), threshold=0.15
        ),
        time_frobenius(
            weights, lambda: baselines.compute_sums_at_density(weights, 0.1), density=0.1
        ),
        format_duration(measure_time(binary_stack.max, 100, 0.7)[0]),
    ]


def benchmark_functions(work_directory: Path, n: int) -> Iterator[tuple[str, str]]:
    arrays = list(sample_overlapping_graphs(build_model(n, MEAN_DEGREES[n], heavy_tailed=True), 4))
    paths = [
        write_edge_list(work_directory / f"function{index}", edges)
        for index, edges in enumerate(arrays)
    ]

    def compute_norm_with_scipy(paths: list[str]) -> float:
        return baselines.compute_operator_norm(
            baselines.compute_group_difference(
                [to_csr(np.column_stack(baselines.read_edge_list(path)), n) for path in paths]
            )
        )

    for name, selected_paths in (
        ("`operator_norm`, 1v1", paths[1:3]),
        ("`operator_norm`, 2v2", paths),
    ):
        yield (
            name,
            time_against_baselines(
                functools.partial(nc.operator_norm, *split_into_two_groups(selected_paths)),
                functools.partial(compute_norm_with_scipy, selected_paths),
                is_equivalent=functools.partial(math.isclose, rel_tol=1e-6),
            ),
        )
    arguments = ["-m", "netcontrast", "minimax", "-a", *paths[:2], "-b", *paths[2:]]
    script = (
        "from benchmarks.baselines import *\n"
        f"compute_sums_by_sorting(list(map(read_edge_list, {paths})))"
    )
    yield "`netcontrast minimax`, 2v2", time_commands(arguments, ["-c", script])
    row_sums = np.zeros(n, int)
    yield (
        "`statistics`, 2v2",
        time_against_baselines(
            lambda: nc.statistics(*split_into_two_groups(paths)),
            lambda: baselines.compute_sums_by_sorting(
                list(map(baselines.read_edge_list, paths)), row_sums=row_sums
            ),
            is_equivalent=lambda actual, expected: (
                (actual.mu_hat, actual.row_norm) == (expected[0], row_sums.max())
            ),
        ),
    )
    functions = {
        "`compare`": nc.compare,
        "`effect_size`": nc.effect_size,
        "`closeness_test`": lambda *groups: nc.closeness_test(*groups, epsilon=1),
        "`locate`": nc.locate,
    }
    for name, function in functions.items():
        yield (
            f"{name}, 2v2",
            format_duration(
                measure_time(
                    lambda function=function: function(*split_into_two_groups(paths)), 9, 0.7
                )[0]
            ),
        )


def print_table_by_size(
    title: str, benchmark: Callable[[Path, int], Iterator[tuple[str, str]]], work_directory: Path
) -> None:
    columns = [dict(benchmark(work_directory, n)) for n in MEAN_DEGREES]
    print_table_header(
        title, "", *(f"n = {n:,}, degree {degree}" for n, degree in MEAN_DEGREES.items())
    )
    for name in columns[0]:
        print_row(name, *(column.get(name, "") for column in columns))


def main(work_directory: Path) -> None:
    print_table_by_size(
        "The Frobenius test at 2v2: time, and the ratio to the baseline",
        benchmark_input_formats,
        work_directory,
    )
    print_table_header(
        "The Frobenius test on other shapes",
        "n",
        "degree",
        "m",
        "kind",
        "text",
        "arrays",
        "CSR",
    )
    for case in (
        (200, 40, 20, "uniform"),
        (200, 40, 200, "uniform"),
        (2_000, 100, 20, "heavy-tailed"),
        (20_000, 20, 20, "heavy-tailed"),
        (20_000, 4, 200, "sorted"),
        (20_000, 20, 2, "directed"),
        (2_000_000, 3, 2, "heavy-tailed, sorted"),
        (2_000_000, 0.4, 20, "heavy-tailed, directed"),
    ):
        print_row(f"{case[0]:,}", *case[1:], *benchmark_graph_shape(work_directory, *case))
    print_table_header(
        "The Frobenius test on dense stacks of float64",
        *("n", "m", "zeros and ones", "`threshold=`", "`density=`", "one pass of NumPy"),
    )
    for n, m in ((200, 2), (200, 20), (200, 200), (90, 50), (1000, 10), (5000, 2)):
        print_row(f"{n:,}", m, *benchmark_dense_stack(n, m))
    print_table_by_size(
        "Other functions, from text with heavy-tailed degrees", benchmark_functions, work_directory
    )
