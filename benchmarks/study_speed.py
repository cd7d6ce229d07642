"""Timings on dense weighted graphs, against one float32 product of contrasts and edge matrix."""

from pathlib import Path

import netcontrast as nc
import numpy as np

from . import populations
from .common import (
    format_duration,
    measure_in_subprocess,
    measure_time,
    print_row,
    print_table_header,
)
from .studies import load_abide

SIMULATION_SCRIPT = """
import netcontrast as nc, numpy as np
def simulate_study(subject_count, region_count):
    rng, shape = np.random.default_rng(0), (region_count, region_count)
    stack = np.empty((subject_count, *shape), np.float32)
    for matrix in stack:
        noise = rng.standard_normal(shape, np.float32)
        matrix[:] = noise + noise.T
    covariates = rng.normal(size=(subject_count, 4))
    return stack, {"by": np.arange(subject_count) % 2, "covariates": covariates}
"""


def measure_matrix_product(subject_count: int, region_count: int, permutation_count: int) -> float:
    """Time the product for one batch, into a preallocated array, and extrapolate to all batches."""
    rng, batch_size = np.random.default_rng(0), min(permutation_count, 1000)
    edge_matrix = rng.random((subject_count, region_count * (region_count - 1) // 2), np.float32)
    contrasts = rng.random((batch_size, subject_count), np.float32)
    out = np.ones((batch_size, edge_matrix.shape[1]), np.float32)
    batch_seconds, _ = measure_time(lambda: np.matmul(contrasts, edge_matrix, out=out))
    return batch_seconds * permutation_count / batch_size


def main(work_directory: Path) -> None:
    print_table_header(
        "`compare` with four covariates and 9,999 permutations",
        "study",
        "time",
        "matrix product",
        "ratio",
        "peak",
    )
    if populations.find_data_directory():
        stack, participants = load_abide()
        covariates = participants[["site", "age", "sex", "motion"]]
        design = {"by": participants.diagnosis, "covariates": covariates}
        seconds = measure_time(lambda: nc.compare(stack, n_resamples=9999, **design))[0]
        product_seconds = measure_matrix_product(389, 111, 10_000)
        print_row(
            "ABIDE: 389 subjects, 111 regions",
            format_duration(seconds),
            format_duration(product_seconds),
            f"{seconds / product_seconds:.1f}",
            "",
        )
    setup = SIMULATION_SCRIPT + "stack, design = simulate_study(1000, 400)"
    seconds, peak_mb, _ = measure_in_subprocess(
        setup, "nc.compare(stack, n_resamples=9999, **design).pvalue"
    )
    product_seconds = measure_matrix_product(1000, 400, 10_000)
    setup_peak_mb = measure_in_subprocess(setup, "0")[1]
    print_row(
        "simulated: 1,000 subjects, 400 regions",
        format_duration(seconds),
        format_duration(product_seconds),
        f"{seconds / product_seconds:.1f}",
        f"{peak_mb - setup_peak_mb:.0f} MB plus the 640 MB input",
    )

    print_table_header(
        "`locate` with components, at ten times the size",
        "pairs, subjects, permutations",
        "time",
        "memory",
    )
    reference = None
    for region_count, subject_count, permutation_count in (
        (100, 100, 2000),
        (316, 100, 2000),
        (100, 1000, 2000),
        (100, 100, 20_000),
    ):
        setup = (
            f"{SIMULATION_SCRIPT}stack, design = simulate_study({subject_count}, {region_count})\n"
        )
        setup += "nc.locate(stack[:20, :9, :9], by=np.arange(20) % 2)"
        options = f"cluster_threshold=3.1, n_resamples={permutation_count}"
        expression = f"nc.locate(stack, {options}, **design).alpha"
        seconds, peak_mb, _ = min(measure_in_subprocess(setup, expression) for _ in range(3))
        memory_mb = peak_mb - measure_in_subprocess(setup, "0")[1]
        reference = reference or (seconds, memory_mb)
        sizes = (
            f"{region_count * (region_count - 1) // 2:,}, {subject_count:,}, {permutation_count:,}"
        )
        print_row(
            sizes,
            f"{format_duration(seconds)} ({seconds / reference[0]:.1f}x)",
            f"{memory_mb:.0f} MB ({memory_mb / reference[1]:.1f}x)",
        )
