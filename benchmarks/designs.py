"""Interactions, clusters and simultaneous intervals: error rates, power and time."""

import functools
import os
from pathlib import Path
from typing import Any

import netcontrast as nc
import numpy as np

from .common import format_duration, measure_time, print_row, print_table_header
from .studies import load_abide
from .validity import (
    PAIR_COUNT,
    PAIRS,
    RESAMPLE_COUNT,
    TRIAL_COUNT,
    Scenario,
    Study,
    load_abide_values,
    load_pair_values,
    print_rejection_rates,
)


def sample_noise(clusters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return standard normal pair values with a correlation of 0.5 within clusters."""
    shared = rng.normal(size=(clusters.max() + 1, PAIR_COUNT))[clusters]
    return (shared + rng.normal(size=shared.shape)) / 2**0.5


def sample_cells(population: str, sizes: tuple[int, ...], rng: np.random.Generator) -> Study:
    """Both main effects are real, and there is no interaction."""
    a, b = np.divmod(np.repeat(np.arange(4), sizes), 2)
    if population == "0/1":
        values = rng.random((len(a), PAIR_COUNT)) < (0.05 + 0.15 * a + 0.2 * b)[:, None]
    else:
        b = rng.normal(size=len(a)) + a if population == "ABIDE, numeric" else b
        values = load_abide_values()[rng.choice(389, len(a), replace=False)]
        values += np.column_stack([a, b]) @ rng.normal(0, 0.2, (2, PAIR_COUNT))
    return load_pair_values(values), {"by": "a:b", "table": {"a": a, "b": b}}


def sample_visits(visit_count: int, sizes: tuple[int, int], rng: np.random.Generator) -> Study:
    """Group and time have effects, and each subject has its own slope."""
    subjects, visit = np.divmod(np.arange(sum(sizes) * visit_count), visit_count)
    group = subjects < sizes[0]
    values = sample_noise(subjects, rng)
    values += visit[:, None] * rng.normal(0, 0.5, (sum(sizes), PAIR_COUNT))[subjects]
    values += np.column_stack([group, visit]) @ rng.normal(size=(2, PAIR_COUNT))
    design = {"by": "group:visit", "subjects": subjects, "table": {"group": group, "visit": visit}}
    return load_pair_values(values), design


def sample_families(is_binary: bool, fraction: float, rng: np.random.Generator) -> Study:
    families = np.repeat(np.arange(30), rng.integers(1, 5, 30))
    values = sample_noise(families, rng)
    design = {"by": families < 30 * fraction, "clusters": families}
    return load_pair_values(values > 1.5 if is_binary else values), design


@functools.cache
def load_retest_values() -> np.ndarray:
    """Return the log streamline counts among every second region, in subject order."""
    stack = np.load(Path(os.environ["NETCONTRAST_DATA"], "retest", "streamlines.npy"))
    return np.log1p(stack[:, ::2, ::2][:, *PAIRS].astype(np.float64))


def sample_retest(label: str, effect: float, rng: np.random.Generator) -> Study:
    """`effect` is the change in 50 pairs per standard deviation of age, in their own."""
    people, values = np.arange(80) // 2, load_retest_values().copy()
    age = rng.uniform(20, 60, 40)[people] + np.arange(80) % 2 * rng.uniform(0.5, 2, 40)[people]
    values[:, :50] += effect * np.outer(age / age.std(), values[:, :50].std(axis=0))
    by = age if label == "age" else rng.permutation(40)[people] % 2
    return load_pair_values(values), {"by": by, "clusters": people}


def sample_twins(effect: float, rng: np.random.Generator) -> Study:
    """Two of twenty pairs are discordant. `effect` is the shift of 50 vertex pairs."""
    twins = np.arange(40) // 2
    is_patient = (twins < 9) | np.isin(np.arange(40), (36, 38))
    values = sample_noise(twins, rng)
    values[is_patient, :50] += effect
    return load_pair_values(values), {"by": is_patient, "clusters": twins}


SCENARIOS: dict[str, Scenario] = {
    "2×2 on ABIDE, 20 per cell": functools.partial(sample_cells, "ABIDE", (20,) * 4),
    "2×2 on ABIDE, cells of 8 to 30": functools.partial(sample_cells, "ABIDE", (8, 30, 20, 12)),
    "group by a covariate, on ABIDE": functools.partial(sample_cells, "ABIDE, numeric", (15,) * 4),
    "2×2, 0/1 edges, 15 per cell": functools.partial(sample_cells, "0/1", (15,) * 4),
    "group by time, 12v12, 2 visits": functools.partial(sample_visits, 2, (12, 12)),
    "group by time, 8v16, 4 visits": functools.partial(sample_visits, 4, (8, 16)),
    "30 families of 1 to 4": functools.partial(sample_families, False, 0.5),
    "6v24 families, 0/1 edges": functools.partial(sample_families, True, 0.2),
    "retest, a label per person": functools.partial(sample_retest, "label", 0),
    "retest, age at scan": functools.partial(sample_retest, "age", 0),
    "twins": functools.partial(sample_twins, 0),
    "power: retest, age effect of 0.5": functools.partial(sample_retest, "age", 0.5),
    "power: twins, shift of 0.7": functools.partial(sample_twins, 0.7),
}


def measure_coverage(population: str) -> str:
    """Return how often the intervals of all vertices and pairs contain their true differences."""
    covered, effects = [], np.zeros(PAIR_COUNT)
    effects[:50] = np.linspace(0, 0.5, 50)
    matrix = np.zeros((32, 32))
    matrix[PAIRS] = matrix[PAIRS[::-1]] = effects
    for seed in range(TRIAL_COUNT):
        rng, design = np.random.default_rng([28, seed]), dict[str, Any]()
        families = np.repeat(np.arange(30), rng.integers(1, 5, 30))
        group = families % 2 if population == "families" else np.arange(60) % 2
        means = np.outer(1 - group, effects)
        if population == "0/1":
            values = rng.random(means.shape) < 0.2 + means
        elif population == "ABIDE":
            values = means + load_abide_values()[rng.choice(389, 60, replace=False)]
        else:
            values, design = means + 0.3 * sample_noise(families, rng), {"clusters": families}
        result = nc.locate(
            load_pair_values(values), by=group, n_resamples=RESAMPLE_COUNT, rng=seed, **design
        )
        pairs, vertices = result.table("pairs"), result.table("vertices")
        truth = np.r_[matrix[pairs["source"], pairs["target"]], matrix.sum(1)[vertices["vertex"]]]
        low, high = (np.array(pairs[name] + vertices[name]) for name in ("ci_low", "ci_high"))
        covered.append(np.all((low <= truth) & (truth <= high)))
    return f"{np.mean(covered):.1%}"


def print_abide_timings() -> None:
    stack, participants = load_abide()
    families = participants.groupby(["site", "diagnosis"]).cumcount() // 3
    family_ids = participants.site + participants.diagnosis + families.astype(str)
    data = nc.load(stack, table=participants.assign(family=family_ids))
    designs: dict[str, dict[str, Any]] = {
        "two groups": {"by": "diagnosis"},
        "diagnosis:age": {"by": "diagnosis:age"},
        "diagnosis:sex": {"by": "diagnosis:sex"},
        "diagnosis:site": {"by": "diagnosis:site"},
        "clusters of three": {"by": "diagnosis", "clusters": "family"},
    }
    print_table_header("ABIDE with four covariates", "design", "`compare`", "`locate`")
    covariates, baselines = ["site", "age", "sex", "motion"], None
    for name, design in designs.items():
        jobs = (
            functools.partial(analyze, data, covariates=covariates, **design)
            for analyze in (nc.compare, nc.locate)
        )
        times = np.array([measure_time(job, 2)[0] for job in jobs])
        baselines = times if baselines is None else baselines
        ratios = zip(times, times / baselines, strict=True)
        print_row(name, *(f"{format_duration(time)} ({ratio:.2f}x)" for time, ratio in ratios))


def print_scaling() -> None:
    """The graphs have 32 vertices, so that the design's own cost dominates."""

    def build_paired(count: int) -> tuple[int, dict[str, Any]]:
        return 2 * count, {"paired": True}

    def build_levels(count: int) -> tuple[int, dict[str, Any]]:
        return 5 * count, {"covariates": [f"site {index // 5}" for index in range(5 * count)]}

    def build_crossed_levels(count: int) -> tuple[int, dict[str, Any]]:
        levels = np.random.default_rng(0).integers(count, size=(1000, 2))
        return 1000, {"covariates": np.char.add("level ", levels.astype(str))}

    print_table_header("`compare` at ten times the size", "size", "small", "large", "ratio")
    for name, build, count in (
        ("paired subjects", build_paired, 100),
        ("levels of five graphs each", build_levels, 40),
        ("levels of two covariates, 1,000 graphs", build_crossed_levels, 20),
    ):
        times = []
        for graph_count, design in map(build, (count, 10 * count)):
            data = load_pair_values(np.random.default_rng(0).normal(size=(graph_count, PAIR_COUNT)))
            job = functools.partial(nc.compare, data, by=np.arange(graph_count) % 2, **design)
            times.append(measure_time(job, 2)[0])
        sizes = f"{count:,} and {10 * count:,} {name}"
        print_row(sizes, *map(format_duration, times), f"{times[1] / times[0]:.1f}x")


def main(work_directory: Path) -> None:
    print_scaling()
    if not os.environ.get("NETCONTRAST_DATA"):
        return
    print_abide_timings()
    print_rejection_rates(
        "Rejections, %", SCENARIOS, ["`compare`", "vertices", "pairs"], TRIAL_COUNT
    )
    print_table_header("Simultaneous coverage of 95% intervals", "population", "coverage")
    for population in ("ABIDE", "0/1", "families"):
        print_row(population, measure_coverage(population))
