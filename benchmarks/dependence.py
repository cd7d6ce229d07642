"""Type I error rates and interval coverage with default options, under dependent edges."""

import functools
import itertools
from collections.abc import Callable
from pathlib import Path

import netcontrast as nc
import numpy as np

from . import populations
from .common import print_row, print_table_header, run_in_parallel
from .populations import REAL_POPULATIONS, SIMULATED_POPULATIONS, VERTEX_COUNT

#: The sizes of the two groups, and whether they are paired.
DESIGNS = [(1, b, False) for b in (2, 4, 10, 30)]
DESIGNS += [(a, b, False) for a, b in ((2, 2), (2, 4), (3, 3), (4, 4), (2, 10))]
DESIGNS += [(m, m, True) for m in (3, 5, 7)]
POPULATIONS = SIMULATED_POPULATIONS | REAL_POPULATIONS
#: In odd effect-size trials, group b gains each edge among the first 16 vertices with these
#: probabilities.
PLANTED_PROBABILITIES = np.pad(0.6 * (1 - np.eye(16)), (0, VERTEX_COUNT - 16))

type GroupDesign = tuple[int, int, bool]


def estimate_type_i_errors(
    population_name: str, design: GroupDesign, trial_count: int, weighted: bool = False
) -> np.ndarray:
    """Return the type I error rate of `compare` and the family-wise error rate of `locate`."""
    (size_a, size_b, paired), rng, outcomes = design, np.random.default_rng(0), []
    sample_graphs = (
        functools.partial(populations.sample_weighted_graphs, POPULATIONS[population_name])
        if weighted
        else POPULATIONS[population_name]
    )
    for _ in range(trial_count):
        if len(stack := sample_graphs(rng, size_a + size_b)) < size_a + size_b:
            return np.full(2, np.nan)
        data = nc.load(stack[:size_a], stack[size_a:], threads=1)
        locations = nc.locate(data, paired=paired, rng=rng)
        rejected = nc.compare(data, paired=paired, rng=rng).reject
        outcomes.append([rejected, bool(locations.vertices or locations.pairs)])
    return np.mean(outcomes, axis=0)


@functools.cache
def _estimate_planted_difference(population_name: str) -> np.ndarray:
    return PLANTED_PROBABILITIES * (
        1 - POPULATIONS[population_name](np.random.default_rng(1), 3000).mean(axis=0)
    )


def estimate_effect_size_errors(
    population_name: str, design: GroupDesign, trial_count: int
) -> np.ndarray:
    """Return the error rates of `closeness_test` and of the Frobenius and operator intervals.

    `closeness_test` runs with `epsilon` equal to the true distance, so each rejection is an error.
    """
    (size_a, size_b, paired), rng, outcomes = design, np.random.default_rng(0), []
    for trial in range(trial_count):
        if len(stack := POPULATIONS[population_name](rng, size_a + size_b)) < size_a + size_b:
            return np.full(3, np.nan)
        stack[size_a:] |= populations.sample_bernoulli_graphs(
            rng, size_b, PLANTED_PROBABILITIES * (trial % 2)
        )
        difference = _estimate_planted_difference(population_name) * (trial % 2)
        true_distances = {
            "frobenius": np.linalg.norm(difference),
            "operator": np.linalg.norm(difference, 2),
        }
        data = nc.load(stack[:size_a], stack[size_a:], threads=1)
        epsilon = true_distances["frobenius" if size_a > 1 else "operator"]
        effect_sizes = nc.effect_size(data, paired=paired, rng=rng)
        missed = [
            np.nan
            if (interval := getattr(effect_sizes, norm)) is None
            else not interval.low <= value <= interval.high
            for norm, value in true_distances.items()
        ]
        outcomes.append(
            [nc.closeness_test(data, epsilon=epsilon, paired=paired, rng=rng).reject, *missed]
        )
    return np.mean(outcomes, axis=0)


def print_rate_tables(job: Callable[..., np.ndarray], titles: list[str], *settings: object) -> None:
    names = list(POPULATIONS if populations.find_data_directory() else SIMULATED_POPULATIONS)
    cases = [
        (population_name, design, *settings)
        for population_name, design in itertools.product(names, DESIGNS)
    ]
    rates = np.array(list(run_in_parallel(job, cases))).reshape(len(names), len(DESIGNS), -1)
    columns = [f"{a} pairs" if paired else f"{a}v{b}" for a, b, paired in DESIGNS]
    for title, percentages in zip(titles, np.moveaxis(100 * rates, -1, 0), strict=True):
        print_table_header(
            f"{title}: per cent of {settings[0]} trials, {np.nanmean(percentages):.1f} on average",
            "population",
            *columns,
        )
        for population_name, cells in zip(names, percentages, strict=True):
            print_row(population_name, *("" if np.isnan(cell) else f"{cell:.2g}" for cell in cells))


def main(work_directory: Path) -> None:
    print_rate_tables(estimate_type_i_errors, ["`compare` rejects", "`locate` rejects"], 400)
    print_rate_tables(
        estimate_effect_size_errors,
        ["`closeness_test` rejects", "Frobenius interval misses", "Operator interval misses"],
        100,
    )
