"""Type I error rates of the published tests, with and without their applicability checks."""

import math
from pathlib import Path

import netcontrast as nc
import numpy as np
from netcontrast import literature
from netcontrast.literature import _asymptotic, _low_rank, _matrices, _tracy_widom, _welch

from .common import build_model, print_row, print_table_header, run_in_parallel

#: Each case is (model, vertex count, mean degree, parameter, trial count). The parameter is the
#: number of blocks, the rank, or the number of graphs per group, depending on the test.
TRACY_WIDOM_CASES = [("uniform", 500, d, 1, 200) for d in (3, 10, 30, 60, 150)] + [
    ("hubs", 500, 60, 1, 200),
    ("blocks", 500, 150, 2, 200),
]
LOW_RANK_CASES = [
    ("uniform", 200, d, rank, 60) for d, rank in ((2, 1), (5, 1), (20, 1), (20, 2))
] + [
    ("hubs", 200, 5, 1, 60),
    ("hubs", 200, 30, 1, 60),
    ("blocks", 200, 5, 2, 60),
    ("blocks", 200, 50, 2, 60),
    ("blocks", 200, 50, 1, 60),
    ("disassortative", 80, 34, 2, 300),
    ("disassortative", 200, 85, 2, 100),
]
CHI2_CASES = [("uniform", 10, 4, m, 500) for m in (5, 20, 50, 200)] + [
    ("uniform", 50, 20, 20, 500),
    ("uniform", 50, 20, 100, 500),
    ("uniform", 200, 2, 10, 500),
    ("varying", 10, 4, 200, 500),
]
HIGHER_CRITICISM_CASES = [
    (model_name, 50, 10, 8, 500) for model_name in ("uniform", "hubs", "varying")
]
CASES = {
    "Asymp-TW": TRACY_WIDOM_CASES,
    "Boot-ASE": LOW_RANK_CASES,
    "Boot-EPA": LOW_RANK_CASES,
    "Asymp-Chi2": CHI2_CASES,
    "higher criticism": HIGHER_CRITICISM_CASES,
}


def run_unguarded_test(
    test_name: str, data: nc.Data, parameter: int, rng: np.random.Generator
) -> tuple[float, bool]:
    """Return the log p-value without the applicability check, and whether the check passes."""
    if test_name == "higher criticism":
        return literature.higher_criticism(data, n_resamples=99, rng=rng).log_pvalue, True
    if test_name == "Asymp-Chi2":
        welch = _welch.WelchSum(data._graphs)
        max_error_rate = _asymptotic._MAX_LEVEL_INFLATION * 0.05
        return welch.log_pvalue, welch.estimate_type_i_error(0.05) <= max_error_rate
    graphs = _matrices.build_adjacency_matrices(data._graphs, test_name, 0)
    if test_name == "Asymp-TW":
        blocks = _tracy_widom._cluster_vertices(sum(graphs), parameter, rng)
        statistic, violation = _tracy_widom._compute_statistic(*graphs, blocks)
        is_applicable = violation is None
        return math.log(2) + _tracy_widom._compute_tracy_widom_log_tail(statistic), is_applicable
    distance = (
        _low_rank.compute_procrustes_distance
        if test_name == "Boot-ASE"
        else _low_rank.compute_frobenius_distance
    )
    is_applicable = all(_low_rank.is_rank_supported(graph, parameter) for graph in graphs)
    return _low_rank.run_bootstrap(distance, graphs, parameter, 19, rng)[1], is_applicable


def build_null_model(model_name: str, n: int, degree: float) -> nc.models.Model:
    """Return the null model. "varying" has twice the degree, as the caller thins it."""
    if within := {"blocks": 1.7, "disassortative": 0.1}.get(model_name):
        probabilities = degree / n * np.where(np.eye(2), within, 2 - within)
        return nc.models.block_model([n // 2] * 2, probabilities)
    return build_model(
        n, degree * (1 + (model_name == "varying")), heavy_tailed=model_name == "hubs"
    )


def estimate_outcome_rates(
    test_name: str, model_name: str, n: int, degree: float, parameter: int, trial_count: int
) -> np.ndarray:
    """Return the rates of unchecked rejection, failed checks, and rejection with the check."""
    m = parameter if test_name in ("Asymp-Chi2", "higher criticism") else 1
    model, rng, outcomes = (build_null_model(model_name, n, degree), np.random.default_rng(0), [])
    for _ in range(trial_count):
        graphs = model.sample(2 * m, rng=rng)
        if model_name == "varying":
            graphs = [edges[rng.random(len(edges)) < rng.random()] for edges in graphs]
        data = nc.load(graphs[:m], graphs[m:], vertices=n, format="edgelist", threads=1)
        log_pvalue, is_applicable = run_unguarded_test(test_name, data, parameter, rng)
        is_rejected = log_pvalue <= math.log(0.0501)
        outcomes.append((is_rejected, not is_applicable, is_rejected and is_applicable))
    return np.mean(outcomes, axis=0)


def main(work_directory: Path) -> None:
    for test_name, cases in CASES.items():
        parameter = {"Asymp-TW": "blocks", "Boot-ASE": "rank", "Boot-EPA": "rank"}.get(
            test_name, "per group"
        )
        rate_columns = ("rejects without check", "check fails", "rejects with check")
        print_table_header(
            f"{test_name}: true nulls, at 0.05",
            "model",
            "n",
            "degree",
            parameter,
            "trials",
            *rate_columns,
        )
        for case, rates in zip(
            cases,
            run_in_parallel(estimate_outcome_rates, [(test_name, *case) for case in cases]),
            strict=True,
        ):
            print_row(*case, *(f"{rate:.0%}" for rate in rates))
