"""Timings of `compare`, `locate`, the samplers and the import, each against a baseline."""

import contextlib
import io
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bct
import igraph
import netcontrast as nc
import numpy as np
import scipy.sparse

from . import baselines
from .common import (
    build_model,
    format_duration,
    list_mouse_files,
    measure_in_subprocess,
    measure_time,
    print_row,
    print_table_header,
    split_into_two_groups,
    to_csr,
    write_edge_list,
)


def print_comparison(job: str, seconds: float, baseline_name: str, baseline_seconds: float) -> None:
    print_row(
        job,
        format_duration(seconds),
        f"{baseline_name}: {format_duration(baseline_seconds)}",
        f"{baseline_seconds / seconds:.3g}x",
    )


def benchmark_single_graphs() -> None:
    for heavy_tailed in (False, True):
        distribution = "heavy-tailed" if heavy_tailed else "uniform"
        graphs = build_model(1_000_000, 10, heavy_tailed).sample(2)
        difference = baselines.compute_group_difference(
            [to_csr(edges, 1_000_000) for edges in graphs]
        )
        compare_seconds = measure_time(lambda graphs=graphs: nc.compare(*graphs, null="edges"))[0]
        eigsh_seconds = measure_time(
            lambda difference=difference: baselines.compute_operator_norm(difference), 1
        )[0]
        print_comparison(
            f"`compare`, 1v1, 1M vertices, 5M edges each, {distribution}",
            compare_seconds,
            "one `eigsh`",
            eigsh_seconds,
        )
        print_comparison(
            "`locate` on the same",
            measure_time(lambda graphs=graphs: nc.locate(*graphs, null="edges"))[0],
            "`compare`",
            compare_seconds,
        )
    latency = max(
        measure_interrupt_latency(lambda: nc.locate(*graphs, null="edges"), delay)
        for delay in np.linspace(0.02, compare_seconds, 8)
    )
    print_row("Ctrl-C in that `locate`, worst of 8", format_duration(latency), "", "")


def measure_interrupt_latency(job: Callable[[], Any], delay: float) -> float:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    start = time.perf_counter()
    signal.setitimer(signal.ITIMER_REAL, delay)
    with contextlib.suppress(KeyboardInterrupt):
        job()
        time.sleep(delay)
    return time.perf_counter() - start - delay


def benchmark_edge_resampling() -> None:
    p, q = nc.models.operator_pair(10_000, 0.004, 0.0015)
    graphs, rng = [p.sample(rng=1), q.sample(rng=2)], np.random.default_rng(0)
    seconds, result = measure_time(lambda: nc.compare(*graphs, null="edges", views="spectral"))
    assert result.views["spectral"].method.startswith("999 ")
    upper = scipy.sparse.triu(
        baselines.compute_group_difference([to_csr(edges, p.n) for edges in graphs]), format="csr"
    )
    scale = scipy.sparse.diags_array(1 / np.sqrt(abs(upper + upper.T).sum(axis=1) + 39))
    upper = scale @ upper @ scale

    def resample_norm() -> float:
        upper.data *= rng.choice([-1, 1], upper.nnz)
        return baselines.compute_operator_norm(upper + upper.T)

    baseline_seconds = measure_time(lambda: [resample_norm() for _ in range(20)], 1)[0] * 1000 / 20
    print_comparison(
        "spectral view, 10,000 vertices, 999 resamples",
        seconds,
        "a loop of `eigsh`, scaled from 20",
        baseline_seconds,
    )


def benchmark_permutations(work_directory: Path) -> None:
    paths = [
        write_edge_list(work_directory / f"{index}.txt", edges)
        for index, edges in enumerate(build_model(50_000, 10).sample(40))
    ]
    load_seconds, data = measure_time(lambda: nc.load(*split_into_two_groups(paths)))
    permutation_seconds = measure_time(
        lambda: nc.compare(data, views="frobenius", n_resamples=9999)
    )[0]
    print_comparison(
        "9,999 permutations of the frobenius view, 20v20",
        permutation_seconds,
        "reading its 10M edges",
        load_seconds,
    )
    graphs = build_model(100_000, 10).sample(20)
    print_row(
        "`compare`, 10v10, 100,000 vertices, 500,000 edges each",
        format_duration(measure_time(lambda: nc.compare(*split_into_two_groups(graphs)))[0]),
        "",
        "",
    )


def benchmark_mouse_data() -> None:
    groups = list_mouse_files("B6"), list_mouse_files("BTBR")
    print_row(
        "`compare`, the mice at 8v8, from their files",
        format_duration(measure_time(lambda: nc.compare(*groups))[0]),
        "",
        "",
    )
    stacks = [
        np.array(
            [to_csr(np.loadtxt(path, usecols=(0, 1), dtype=int), 332).toarray() for path in group]
        )
        for group in groups
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        baseline_seconds = measure_time(
            lambda: bct.nbs_bct(
                *(np.moveaxis(stack, 0, -1) for stack in stacks), 3.0, k=10, seed=0
            ),
            1,
        )[0]
    print_comparison(
        "`locate`, the mice, 10 permutations",
        measure_time(lambda: nc.locate(*stacks, n_resamples=10))[0],
        "bctpy's `nbs_bct`",
        baseline_seconds,
    )
    print_row(
        "`locate`, the mice, all 6,435",
        format_duration(measure_time(lambda: nc.locate(*stacks))[0]),
        "",
        "",
    )


def benchmark_samplers() -> None:
    n, p = 1_000_000, 2e-5
    blocks, weights = (
        (p * (0.5 + 5 * np.eye(10))).tolist(),
        (6.7 * np.linspace(1, 1 / n, n) ** (-2 / 3)).tolist(),
    )
    for name, create_model, sample_with_igraph in (
        (
            "Erdős–Rényi",
            lambda: nc.models.erdos_renyi(n, p),
            lambda: igraph.Graph.Erdos_Renyi(n, p),
        ),
        (
            "blocks",
            lambda: nc.models.block_model([n // 10] * 10, blocks),
            lambda: igraph.Graph.SBM(blocks, [n // 10] * 10),
        ),
        (
            "Chung–Lu",
            lambda: nc.models.chung_lu(weights),
            lambda: igraph.Graph.Chung_Lu(weights, loops=False, variant="maxent"),
        ),
    ):
        print_comparison(
            f"sampling 10M edges, {name}",
            measure_time(lambda create_model=create_model: create_model().sample())[0],
            "igraph",
            measure_time(sample_with_igraph, 1)[0],
        )


def benchmark_power_analysis() -> None:
    p, q = nc.models.erdos_renyi(1000, 0.01), nc.models.erdos_renyi(1000, 0.0102)
    seconds, result = measure_time(lambda: nc.power(p, q), 1)
    print_row(
        f"`power`, 1,000 vertices, finding {result.smallest_m} graphs per group",
        format_duration(seconds),
        "",
        "",
    )


def main(work_directory: Path) -> None:
    print_table_header("Features", "job", "time", "baseline", "ratio")
    benchmark_single_graphs()
    benchmark_edge_resampling()
    benchmark_permutations(work_directory)
    if list_mouse_files("B6"):
        benchmark_mouse_data()
    benchmark_samplers()
    benchmark_power_analysis()
    seconds, baseline_seconds = (
        min(measure_in_subprocess("", f"__import__({name!r})")[0] for _ in range(5))
        for name in ("netcontrast", "scipy.sparse.linalg")
    )
    print_comparison(
        "`import netcontrast`", seconds, "`import scipy.sparse.linalg`", baseline_seconds
    )
