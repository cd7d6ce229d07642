"""Timings of `locate` against neurostats, nilearn, MNE and MRtrix, on real connectomes.

Requires the `bench` extra, MRtrix's `connectomestats`, and the data in `NETCONTRAST_DATA`.
"""

import functools
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import netcontrast as nc
import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse
import threadpoolctl

from .common import format_duration, measure_time, print_row, print_table_header

PERMUTATION_COUNT, THREAD_COUNT = 5000, 2
#: MRtrix runs fewer permutations, and its time is extrapolated to `PERMUTATION_COUNT`.
MRTRIX_PERMUTATION_COUNT = 200
COVARIATES = ["site", "age", "sex", "motion"]
CLUSTER_THRESHOLD = 3.1


def get_data_path(name: str) -> Path:
    return Path(os.environ["NETCONTRAST_DATA"], name)


def print_comparison(
    case: str, seconds: float, peer: str, peer_seconds: float, agreement: object
) -> None:
    print_row(
        case,
        format_duration(seconds),
        peer,
        format_duration(peer_seconds),
        f"{peer_seconds / seconds:.3g}x",
        agreement,
    )


def time_fastest_setting(run: Callable[[Any], Any], *settings: object) -> tuple[float, Any]:
    """Return the time and result of `run` under the fastest of `settings`."""
    return min(
        (measure_time(functools.partial(run, setting)) for setting in settings),
        key=lambda timing: timing[0],
    )


def extract_upper_triangles(stack: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(stack[:, *np.triu_indices(stack.shape[1], 1)])


def describe_agreement(pvalues: np.ndarray, peer_pvalues: np.ndarray) -> str:
    """Compare two arrays of adjusted p-values that come from independent permutations."""
    is_discordant = (pvalues <= 0.05) != (peer_pvalues <= 0.05)
    is_small = np.minimum(pvalues, peer_pvalues) <= 0.1
    mean = (pvalues + peer_pvalues)[is_small] / 2
    z_scores = np.abs(pvalues - peer_pvalues)[is_small] / np.sqrt(
        2 * mean * (1 - mean) / PERMUTATION_COUNT
    )
    return (
        f"{np.sum(pvalues <= 0.05)} pairs against {np.sum(peer_pvalues <= 0.05)}, "
        f"{is_discordant.sum()} discordant; "
        f"p-values up to 0.1 differ by at most {z_scores.max():.1f} standard errors"
    )


class AbideBenchmark:
    """Edgewise permutation tests on ABIDE. Each peer starts from an array of Fisher z-values."""

    def __init__(self) -> None:
        participants = pd.read_csv(get_data_path("abide/participants.csv"))
        stack = np.load(get_data_path("abide/correlations.npy"))
        self.data = nc.load(stack, table=participants, transform="fisher", threads=THREAD_COUNT)
        self.edge_matrix = np.arctanh(extract_upper_triangles(stack).astype(np.float64))
        self.is_autism = (participants["diagnosis"] == "autism").to_numpy(float)
        self.confounds = pd.get_dummies(participants[COVARIATES], drop_first=True).to_numpy(float)

    def print_peer_comparison(
        self, peer: str, peer_seconds: float, pvalues: np.ndarray | None = None
    ) -> None:
        run_locate = functools.partial(
            nc.locate, self.data, by="diagnosis", covariates=COVARIATES, covariate_model="linear"
        )
        seconds, locations = measure_time(
            lambda: run_locate(places="pairs", n_resamples=PERMUTATION_COUNT)
        )
        table = pd.DataFrame(locations.table("pairs")).sort_values(["source", "target"])
        agreement = (
            "" if pvalues is None else describe_agreement(table["pvalue"].to_numpy(), pvalues)
        )
        print_comparison("pairs, abide", seconds, peer, peer_seconds, agreement)

    def benchmark_matrix_product(self) -> None:
        float32_matrix, rng = self.edge_matrix.astype(np.float32), np.random.default_rng(0)
        contrasts = rng.standard_normal((PERMUTATION_COUNT, len(float32_matrix)), np.float32)
        product = np.empty((PERMUTATION_COUNT, float32_matrix.shape[1]), np.float32)
        peer_seconds, _ = measure_time(lambda: np.matmul(contrasts, float32_matrix, out=product))
        self.print_peer_comparison("one float32 matrix product", peer_seconds)

    def benchmark_neurostats(self) -> None:
        os.environ["TQDM_DISABLE"] = "1"
        from neurostats import Behavior, Domain, Volume

        domain = Domain.from_mask(np.ones((self.edge_matrix.shape[1], 1, 1), bool))

        def run_test(values: np.ndarray) -> Any:
            fit = Volume(values, domain).glm(Behavior(self.is_autism, confounds=self.confounds))
            return fit.fwe(n_perm=PERMUTATION_COUNT, n_jobs=THREAD_COUNT)

        peer_seconds, result = time_fastest_setting(
            run_test, self.edge_matrix, self.edge_matrix.astype(np.float32)
        )
        self.print_peer_comparison("neurostats", peer_seconds, result.fwe.p_fwe)

    def benchmark_nilearn(self) -> None:
        from nilearn.mass_univariate import permuted_ols

        def run_test(job_count: int) -> Any:
            model = self.is_autism[:, None], self.edge_matrix, self.confounds
            return permuted_ols(*model, n_perm=PERMUTATION_COUNT, n_jobs=job_count, random_state=0)

        # With `n_jobs=1`, BLAS uses the threads instead.
        peer_seconds, result = time_fastest_setting(run_test, 1, THREAD_COUNT)
        self.print_peer_comparison("nilearn", peer_seconds, 10 ** -result["logp_max_t"][0])


def load_schizophrenia_study() -> tuple[np.ndarray, np.ndarray, Any]:
    """Return the matrices, the mask of controls, and `locate` bound to the loaded data."""
    arrays = scipy.io.loadmat(get_data_path("schizophrenia/matrices.mat"))
    (stack,) = (np.moveaxis(array, 2, 0) for name, array in arrays.items() if name[0] != "_")
    participants = pd.read_csv(get_data_path("schizophrenia/participants.csv"))
    run_locate = functools.partial(
        nc.locate,
        nc.load(stack, table=participants, threads=THREAD_COUNT),
        by="group",
        places="components",
        alternative="greater",
        n_resamples=PERMUTATION_COUNT,
    )
    return stack, (participants["group"] == "control").to_numpy(), run_locate


def benchmark_components() -> None:
    from mne.stats import permutation_cluster_test, ttest_ind_no_p

    stack, is_control, run_locate = load_schizophrenia_study()
    seconds, locations = measure_time(lambda: run_locate(cluster_threshold=CLUSTER_THRESHOLD))
    edge_matrix = extract_upper_triangles(stack)
    endpoints = np.concatenate(np.triu_indices(stack.shape[1], 1))
    pair_indices = np.tile(np.arange(edge_matrix.shape[1]), 2)
    incidence = scipy.sparse.csr_array((np.ones(len(endpoints)), (pair_indices, endpoints)))
    test = functools.partial(
        permutation_cluster_test,
        [edge_matrix[is_control], edge_matrix[~is_control]],
        threshold=CLUSTER_THRESHOLD,
        n_permutations=PERMUTATION_COUNT,
        tail=1,
        stat_fun=ttest_ind_no_p,
        adjacency=(incidence @ incidence.T).tocoo(),
        buffer_size=None,
        rng=0,
        verbose="error",
    )
    peer_seconds, (_, clusters, pvalues, _) = time_fastest_setting(
        lambda job_count: test(n_jobs=job_count), 1, THREAD_COUNT
    )
    components = locations.table("components")
    agreement = (
        f"{components['pairs'][0]} pairs, p = {components['pvalue'][0]:.3f}, against "
        f"{len(clusters[pvalues.argmin()][0])} pairs, p = {pvalues.min():.3f}"
    )
    print_comparison("components, schizophrenia", seconds, "MNE", peer_seconds, agreement)


def benchmark_tfce(work_directory: Path) -> None:
    stack, is_control, run_locate = load_schizophrenia_study()
    seconds, locations = measure_time(run_locate)
    for index, matrix in enumerate(stack):
        np.savetxt(work_directory / f"{index}.txt", matrix)
    (work_directory / "files").write_text("".join(f"{index}.txt\n" for index in range(len(stack))))
    np.savetxt(work_directory / "design", np.column_stack([is_control, ~is_control]), "%d")
    (work_directory / "contrast").write_text("1 -1\n")

    def time_mrtrix(*options: object) -> float:
        command = ["connectomestats", "files", "tfnbs", "design", "contrast", "out_"]
        command += map(str, ["-quiet", "-force", "-nthreads", THREAD_COUNT, *options])
        return measure_time(lambda: subprocess.run(command, cwd=work_directory, check=True), 1)[0]

    total_seconds = time_mrtrix("-nshuffles", MRTRIX_PERMUTATION_COUNT)
    permutation_seconds = total_seconds - time_mrtrix("-notest")
    (scores_path,) = work_directory.glob("out_enhanced*")
    peer_scores = extract_upper_triangles(np.loadtxt(scores_path, delimiter=",")[None])[0]
    table = pd.DataFrame(locations.table("pairs")).sort_values(["source", "target"])
    agreement = (
        f"scores correlate at {np.corrcoef(table['component_score'], peer_scores)[0, 1]:.3f}"
    )
    peer_seconds = permutation_seconds * PERMUTATION_COUNT / MRTRIX_PERMUTATION_COUNT
    print_comparison("threshold-free, schizophrenia", seconds, "MRtrix", peer_seconds, agreement)


def main(work_directory: Path) -> None:
    title = (
        f"From loaded data, with {PERMUTATION_COUNT:,} permutations and {THREAD_COUNT} threads each"
    )
    print_table_header(title, "search", "netcontrast", "peer", "peer time", "ratio", "agreement")
    with threadpoolctl.threadpool_limits(THREAD_COUNT):
        abide = AbideBenchmark()
        abide.benchmark_matrix_product()
        abide.benchmark_neurostats()
        abide.benchmark_nilearn()
        benchmark_components()
        benchmark_tfce(work_directory)
