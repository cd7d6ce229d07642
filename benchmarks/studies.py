"""Type I error rate and power on real studies, with weights, covariates and subjects."""

import functools
import os
from pathlib import Path

import netcontrast as nc
import numpy as np
import pandas as pd
from scipy.special import expit

from . import dependence, populations
from .common import print_row, print_table_header, run_in_parallel

TRIAL_COUNT, RESAMPLE_COUNT = 500, 199
#: Pairs of (label generator, number of subjects per trial).
NULL_SCENARIOS = [(scenario, size) for scenario in ("site", "site and age") for size in (24, 80)]
NULL_SCENARIOS += [("rare", 80), ("three groups", 60), ("trend", 60), ("retest", 40)]
GROUP_SIZES = (15, 30, 45, 60)
TESTS = ("compare", "PERMANOVA", "network-based statistic", "largest t")


@functools.cache
def load_abide() -> tuple[np.ndarray, pd.DataFrame]:
    """Return the ABIDE correlation matrices as Fisher z-values, and the participant table."""
    data_directory = populations.find_data_directory()
    assert data_directory is not None
    stack = populations.symmetrize(
        np.load(data_directory / "abide/correlations.npy").astype(np.float32)
    )
    return np.arctanh(stack), pd.read_csv(data_directory / "abide/participants.csv")


def sample_null_study(
    scenario: str, subject_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, dict]:
    """Return graphs, a label that depends only on the covariates, and the design arguments."""
    if scenario == "retest":
        stack = np.load(f"{populations.find_data_directory()}/retest/streamlines.npy")
        return (
            stack,
            rng.permutation(np.arange(subject_count) % 2).repeat(2),
            {"subjects": np.arange(80) // 2},
        )
    stack, participants = load_abide()
    subject_indices = rng.choice(len(stack), subject_count, replace=False)
    participants = participants.iloc[subject_indices]
    site = np.where(participants.site.isin(["NYU", "UCLA_1"]), 1.0, -1.0)
    age = ((participants.age - participants.age.mean()) / participants.age.std()).to_numpy()
    linear_predictor = 1.5 * site + (0 if scenario in ("site", "rare") else age)
    label = {
        "rare": np.argsort(np.argsort(linear_predictor + rng.logistic(size=subject_count))) < 5,
        "three groups": np.digitize(
            linear_predictor + rng.logistic(size=subject_count), [-1, 1]
        ).astype(str),
        "trend": linear_predictor + rng.normal(size=subject_count),
    }.get(scenario, rng.random(subject_count) < expit(linear_predictor))
    return (
        stack[subject_indices],
        label,
        {"covariates": participants[["site"] if scenario == "site" else ["site", "age"]]},
    )


def estimate_type_i_errors(scenario: str, subject_count: int) -> list[str]:
    """Return the fraction of exact tests and the type I error rates for one scenario.

    `locate` runs on the first half of the trials, and the unadjusted `compare` on the first tenth.
    """
    rng, adjusted_results, locate_rejections, unadjusted_rejections = (
        np.random.default_rng(0),
        [],
        [],
        [],
    )
    while len(adjusted_results) < TRIAL_COUNT:
        stack, label, design = sample_null_study(scenario, subject_count, rng)
        data = nc.load(stack, threads=1)
        options = {"by": label, "n_resamples": RESAMPLE_COUNT, "rng": rng}
        try:
            adjusted_results.append(nc.compare(data, **options, **design))
        except nc.InputError:
            continue  # In a small sample, the label can be collinear with the site.
        if 2 * len(adjusted_results) <= TRIAL_COUNT:
            locations = nc.locate(data, cluster_threshold=3.1, **options, **design)
            locate_rejections.append(
                bool(locations.vertices or locations.pairs or locations.components)
            )
        if 10 * len(adjusted_results) <= TRIAL_COUNT:
            unadjusted_rejections.append(nc.compare(data, **options).reject)
    exact_fraction, rejection_rate = np.mean(
        [(result.exact, result.reject) for result in adjusted_results], axis=0
    )
    return [
        f"{exact_fraction:.0%}",
        f"{rejection_rate:.1%}",
        f"{np.mean(locate_rejections):.1%}",
        f"{np.mean(unadjusted_rejections):.0%}",
    ]


def _compute_permanova_pvalue(
    stack: np.ndarray, is_group_a: np.ndarray, rng: np.random.Generator
) -> float:
    features = stack.reshape(len(stack), -1).astype(float)
    contrasts = np.vstack([is_group_a, rng.permuted(np.tile(is_group_a, (999, 1)), axis=1)]) - 0.5
    statistics = np.sum(contrasts @ (features @ features.T) * contrasts, axis=1)
    return float(np.mean(statistics >= statistics[0]))


def estimate_autism_power(group_size: int, trial_count: int = 100) -> np.ndarray:
    (stack, participants), rng, rejections = load_abide(), np.random.default_rng(0), []
    for _ in range(trial_count):
        groups = (np.flatnonzero(participants.diagnosis == name) for name in ("autism", "control"))
        sample = stack[
            np.concatenate([rng.choice(group, group_size, replace=False) for group in groups])
        ]
        data = nc.load(sample[:group_size], sample[group_size:], threads=1)
        options = {"n_resamples": 999, "rng": rng}
        rejections.append(
            [
                nc.compare(data, **options).reject,
                _compute_permanova_pvalue(sample, np.arange(2 * group_size) < group_size, rng)
                <= 0.05,
                bool(
                    nc.locate(
                        data, places="components", cluster_threshold=3.1, **options
                    ).components
                ),
                bool(nc.locate(data, places="pairs", **options).pairs),
            ]
        )
    return np.mean(rejections, axis=0)


def estimate_false_discovery_rate(shift: float, trial_count: int = 100) -> list[str]:
    """Shift 300 pairs by `shift` standard deviations, in 30 against 30 controls from one site."""
    (stack, participants), rng, outcomes = load_abide(), np.random.default_rng(0), []
    stack = stack[(participants.site == "NYU") & (participants.diagnosis == "control")]
    endpoints = np.transpose(np.triu_indices(stack.shape[1], 1))
    for _ in range(trial_count):
        sample, planted = rng.permutation(stack)[:60], np.zeros(stack.shape[1:], np.float32)
        planted[*rng.choice(endpoints, 300, replace=False).T] = shift
        sample[:30] += (planted + planted.T) * stack.std(axis=0)
        data, counts = nc.load(sample[:30], sample[30:], threads=1), []
        for control in ("fdr", "fwer"):
            pairs = nc.locate(data, places="pairs", control=control, n_resamples=499, rng=rng).pairs
            true_count = sum(planted[pair] > 0 for pair in pairs)
            counts += [true_count, (len(pairs) - true_count) / max(len(pairs), 1)]
        outcomes.append(counts[:3])
    fdr_true_count, false_discovery_rate, fwer_true_count = np.mean(outcomes, axis=0)
    standard_error = np.std(outcomes, axis=0)[1] / np.sqrt(trial_count)
    return [
        f"{false_discovery_rate:.1%} ± {standard_error:.1%}",
        f"{fdr_true_count:.1f}",
        f"{fwer_true_count:.1f}",
    ]


def estimate_multiplicity_cost(scenario: str, trial_count: int = 100) -> list[str]:
    """Return the detectable effect with all statistics relative to that with the first four.

    The simulation uses independent edges and 8 graphs per group.
    """
    rng, n, detectable_effects = np.random.default_rng(0), 60, []
    is_affected = np.arange(n) < 12
    pattern = {
        "density": 0.01 * np.ones((n, n)),
        "degrees": 0.035 * np.maximum.outer(is_affected, is_affected),
        "subgraph": 0.12 * np.outer(is_affected, is_affected),
        "unstructured": 0.055 * populations.symmetrize(rng.choice([-1, 1], (n, n))),
    }[scenario]
    factors, powers = np.geomspace(0.6, 2.4, 6), []
    for factor in factors:
        rejections = []
        for _ in range(trial_count):
            a, b = (
                populations.symmetrize(rng.random((8, n, n)) < 0.3 + scale * pattern)
                for scale in (0, factor)
            )
            data = nc.load(a, b, threads=1)
            view_sets = (["density", "degree", "frobenius", "spectral"], None)
            rejections.append(
                [
                    nc.compare(data, views=views, n_resamples=399, rng=0).reject
                    for views in view_sets
                ]
            )
        powers.append(np.mean(rejections, axis=0))
    for curve in np.maximum.accumulate(powers).T:
        detectable_effects.append(
            np.exp([np.interp(target, curve, np.log(factors)) for target in (0.5, 0.8)])
        )
    return [f"{ratio:.2f}" for ratio in detectable_effects[1] / detectable_effects[0]]


def plot_power_curves(powers: np.ndarray) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, curve in zip(TESTS, powers.T, strict=True):
        axes.plot(
            GROUP_SIZES, curve, marker="o", label=name, color="black" if name == "compare" else None
        )
    axes.set(
        xlabel="subjects per group",
        ylabel="fraction of samples with p ≤ 0.05",
        ylim=(0, 1.02),
        xticks=GROUP_SIZES,
    )
    axes.set_title("Autism against control, in random samples of ABIDE")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs/autism.png", dpi=110)


def main(data_directory: Path) -> None:
    if not populations.find_data_directory():
        raise SystemExit(
            "NETCONTRAST_DATA must be a data directory that contains retest/; "
            f"got {os.environ.get('NETCONTRAST_DATA')!r}"
        )
    print_table_header(
        "Type I error rate",
        "label",
        "subjects",
        "reported exact",
        "`compare`",
        "`locate`",
        "`compare`, unadjusted",
    )
    for case, cells in zip(
        NULL_SCENARIOS, run_in_parallel(estimate_type_i_errors, NULL_SCENARIOS), strict=True
    ):
        print_row(*case, *cells)

    print_table_header("Power for autism", "per group", *TESTS)
    powers = np.array(
        list(run_in_parallel(estimate_autism_power, [(group_size,) for group_size in GROUP_SIZES]))
    )
    for group_size, rates in zip(GROUP_SIZES, powers, strict=True):
        print_row(group_size, *(f"{rate:.2f}" for rate in rates))
    plot_power_curves(powers)

    scenarios = ("density", "degrees", "subgraph", "unstructured")
    print_table_header(
        "Change needed with all six views, over that with the first four",
        "change",
        "power 0.5",
        "power 0.8",
    )
    for scenario, cells in zip(
        scenarios,
        run_in_parallel(estimate_multiplicity_cost, [(scenario,) for scenario in scenarios]),
        strict=True,
    ):
        print_row(scenario, *cells)

    shifts = (0.0, 0.7, 0.9)
    print_table_header(
        "Planted pairs", "shift", "false discovery rate", "true pairs, `fdr`", "true pairs, `fwer`"
    )
    for shift, cells in zip(
        shifts,
        run_in_parallel(estimate_false_discovery_rate, [(shift,) for shift in shifts]),
        strict=True,
    ):
        print_row(shift, *cells)

    designs = [(3, 3, False), (4, 4, False)]
    print_table_header(
        "With weights: `compare` / `locate`", "population", *(f"{a}v{b}" for a, b, _ in designs)
    )
    for name in populations.SIMULATED_POPULATIONS:
        results = run_in_parallel(
            dependence.estimate_type_i_errors,
            [(name, design, TRIAL_COUNT, True) for design in designs],
        )
        print_row(name, *(" / ".join(f"{100 * rate:.2g}" for rate in cell) for cell in results))
