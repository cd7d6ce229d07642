"""Type I error and power when graphs are not independent and identically distributed.

Each scenario is a function from a random generator to loaded graphs and design arguments.
"""

import datetime
import functools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import netcontrast as nc
import numpy as np
import polars as pl

from .common import print_row, print_table_header, run_in_parallel
from .studies import load_abide

type Study = tuple[nc.Data, dict[str, Any]]
type Scenario = Callable[[np.random.Generator], Study]

TRIAL_COUNT, RESAMPLE_COUNT, VERTEX_COUNT = 400, 199, 32
PAIRS = np.triu_indices(VERTEX_COUNT, 1)
PAIR_COUNT = len(PAIRS[0])
ANALYSES: dict[str, Callable[..., object]] = {
    "`compare`": lambda data, **options: nc.compare(data, **options).reject,
    "vertices": lambda data, **options: nc.locate(data, places="vertices", **options).vertices,
    "pairs": lambda data, **options: nc.locate(data, places="pairs", **options).pairs,
    "FDR": lambda data, **options: has_significant_unit(nc.locate(data, control="fdr", **options)),
    "components": lambda data, **options: (
        nc.locate(data, places="components", cluster_threshold=2.5, **options).components
    ),
}


def has_significant_unit(result: nc.Locations) -> bool:
    return bool(result.vertices or result.pairs)


def load_pair_values(values: np.ndarray) -> nc.Data:
    """Load one graph per row of `values`, which holds its upper triangle."""
    matrices = np.zeros((len(values), VERTEX_COUNT, VERTEX_COUNT))
    matrices[:, *PAIRS] = matrices[:, *PAIRS[::-1]] = values
    return nc.load(matrices, threads=1)


@functools.cache
def load_abide_values() -> np.ndarray:
    """Return the pairs among every third ABIDE region, one row per subject."""
    return load_abide()[0][:, ::3, ::3][:, *PAIRS].astype(np.float64)


def sample_values(population: str, variances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return rows of pair values with a common mean and variances proportional to `variances`."""
    shape, deviations = (len(variances), PAIR_COUNT), np.sqrt(variances)[:, None]
    match population:
        case "Gaussian":
            return 1 + deviations * rng.normal(size=shape)
        case "ABIDE residuals":
            residuals = load_abide_values() - load_abide_values().mean(axis=0)
            return 1 + deviations * residuals[rng.integers(len(residuals), size=len(variances))]
        case "lognormal":
            log_variances = np.log1p(variances * np.expm1(0.25))[:, None]
            return rng.lognormal(-log_variances / 2, np.sqrt(log_variances), shape)
        case "sparse counts":
            return rng.poisson(0.2 / variances[:, None], shape) * variances[:, None]
        case "t with 4 df, vertex effects":
            effects = rng.standard_t(4, (len(variances), VERTEX_COUNT))
            return 1 + deviations * (rng.standard_t(4, shape) + effects[:, PAIRS].sum(axis=1) / 2)
        case _:
            activities = rng.gamma(8 / variances, variances / 8)[:, None]
            return rng.random(shape) < 0.15 * activities


def sample_unequal_groups(
    population: str, sizes: tuple[int, ...], ratio: float, rng: np.random.Generator
) -> Study:
    """The first group has `ratio` times the variance of the others."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    values = sample_values(population, np.where(groups == 0, ratio, 1.0), rng)
    return load_pair_values(values), {"by": groups.astype(str)}


def sample_variance_trend(rng: np.random.Generator) -> Study:
    trend = rng.lognormal(0, 0.5, 60)
    return load_pair_values(sample_values("Gaussian", trend, rng)), {"by": trend}


def sample_sessions(rng: np.random.Generator) -> Study:
    sessions = np.repeat(np.arange(24), 3)
    values = rng.normal(size=(72, PAIR_COUNT)) + 0.4 * rng.normal(size=(24, PAIR_COUNT))[sessions]
    return load_pair_values(values), {"by": sessions % 2, "subjects": sessions // 2}


def sample_motion_label(rng: np.random.Generator) -> Study:
    rows = rng.choice(len(load_abide_values()), 200, replace=False)
    participants = load_abide()[1].iloc[rows].reset_index(drop=True)
    label = rng.random(200) < 0.1 + 0.8 * participants.motion.rank(pct=True)
    design = {"by": label, "covariates": participants[["site", "motion"]]}
    return load_pair_values(load_abide_values()[rows]), design


def sample_coded_sites(rng: np.random.Generator) -> Study:
    site = np.arange(120) % 4 + 1
    values = rng.normal(size=(120, PAIR_COUNT)) + 0.3 * rng.normal(size=(5, PAIR_COUNT))[site]
    label = rng.random(120) < np.where(np.isin(site, (1, 4)), 0.8, 0.2)
    return load_pair_values(values), {"by": label, "covariates": {"site": site}}


def load_edge_series(is_edge: np.ndarray) -> nc.Data:
    days, pairs = np.nonzero(is_edge)
    log = pl.DataFrame({"source": PAIRS[0][pairs], "target": PAIRS[1][pairs], "day": days})
    return nc.load(log, time="day", every=1, threads=1)


def sample_markov_series(
    persistence: float, label: str, step: float, rng: np.random.Generator
) -> Study:
    """Each edge keeps its state with probability `persistence`. 50 pairs gain `step` on day 30."""
    probabilities = np.full((60, PAIR_COUNT), 0.1)
    probabilities[30:, :50] += step
    is_edge = rng.random(probabilities.shape) < probabilities
    for day in range(1, 60):
        np.copyto(is_edge[day], is_edge[day - 1], where=rng.random(PAIR_COUNT) < persistence)
    labels = {
        "step": np.arange(60) >= 30,
        "trend": np.arange(60),
        "random": rng.permutation(60) % 2,
    }
    return load_edge_series(is_edge), {"by": labels[label]}


def sample_activity_series(rng: np.random.Generator) -> Study:
    """Each vertex's log activity is an AR(1) process with coefficient 0.8."""
    activities = rng.normal(size=(60, VERTEX_COUNT))
    for day in range(1, 60):
        activities[day] = 0.8 * activities[day - 1] + 0.6 * activities[day]
    probabilities = 0.1 * np.exp(0.4 * activities[:, PAIRS].sum(axis=1))
    is_edge = rng.random(probabilities.shape) < probabilities
    return load_edge_series(is_edge), {"by": np.arange(60) >= rng.integers(15, 46)}


@functools.cache
def load_mail_rows(name: str, has_weekends: bool) -> pl.DataFrame:
    """Return the messages, with a `day` column of dates, or of weekday indices."""
    directory = Path(os.environ["NETCONTRAST_DATA"]) / "mail"
    dates = pl.read_csv(directory / "days.csv", try_parse_dates=True).filter(log=name)["day"]
    rows = pl.read_csv(directory / f"{name}.csv.gz", try_parse_dates=True)
    rows = rows.select("source", "target", day=pl.col("time").dt.date())
    if has_weekends:
        return rows.filter(pl.col("day").is_between(dates.min(), dates.max()))
    rows = rows.filter(pl.col("day").is_in(dates.to_list()))
    return rows.with_columns(pl.col("day").rank("dense").cast(pl.Int64))


def sample_mail_series(
    name: str, day_count: int, has_weekends: bool, redirected: float, rng: np.random.Generator
) -> Study:
    """From a random date of a random period, a fraction of the messages goes to one vertex."""
    rows = load_mail_rows(name, has_weekends)
    first, last = rows["day"].min(), rows["day"].max()
    one_day: Any = datetime.timedelta(days=1) if has_weekends else 1
    start = first + one_day * int(rng.integers((last - first) // one_day - day_count + 2))
    step = start + one_day * int(rng.integers(day_count // 4, 3 * day_count // 4))
    rows = rows.filter(pl.col("day").is_between(start, start + one_day * day_count, "left"))
    is_redirected = (pl.col("day") >= step) & pl.Series(rng.random(len(rows)) < redirected)
    vertex = int(rng.choice(rows["target"].unique(maintain_order=True)))
    rows = rows.with_columns(target=pl.when(is_redirected).then(vertex).otherwise("target"))
    data = nc.load(rows, time="day", every=one_day, threads=1)
    times = [time.date() if has_weekends else time for time in data.times]
    return data, {"by": [time >= step for time in times]}


def list_mail_scenarios(redirected: float, day_counts: Sequence[int]) -> dict[str, Scenario]:
    return {
        f"{name}, {day_count} {'days' if has_weekends else 'weekdays'}": functools.partial(
            sample_mail_series, name, day_count, has_weekends, redirected
        )
        for has_weekends in (False, True)
        for name in ("enron", "factory")
        for day_count in day_counts
    }


UNEQUAL_GROUPS = [
    ("Gaussian", (10, 50), 2),
    ("Gaussian", (2, 10), 2),
    ("Gaussian", (30, 30), 4),
    ("Gaussian", (8, 20, 20), 2),
    ("ABIDE residuals", (20, 100), 2),
    ("ABIDE residuals", (5, 20), 2),
    ("lognormal", (10, 50), 2),
    ("lognormal", (30, 30), 2),
    ("sparse counts", (10, 50), 2),
    ("t with 4 df, vertex effects", (10, 50), 2),
    ("0/1 edges, varying density", (10, 50), 3),
]
NULL_SCENARIOS: dict[str, Scenario] = {
    **{
        f"{population}, {'v'.join(map(str, sizes))}, variance ratio {ratio}": functools.partial(
            sample_unequal_groups, population, sizes, ratio
        )
        for population, sizes, ratio in UNEQUAL_GROUPS
    },
    "variance proportional to a trend": sample_variance_trend,
    "three runs per session": sample_sessions,
    "ABIDE, label from motion": sample_motion_label,
    "sites coded 1 to 4": sample_coded_sites,
    **{
        f"Markov edges {persistence}, {label} label": functools.partial(
            sample_markov_series, persistence, label, 0
        )
        for persistence, label in [
            (0.05, "step"),
            (0.3, "step"),
            (0.9, "step"),
            (0.3, "trend"),
            (0.3, "random"),
        ]
    },
    "AR(1) vertex activity": sample_activity_series,
    **list_mail_scenarios(0, [70]),
}
POWER_SCENARIOS: dict[str, Scenario] = {
    "Markov edges 0.3, 50 pairs gain 0.4": functools.partial(
        sample_markov_series, 0.3, "step", 0.4
    ),
    "independent edges, 50 pairs gain 0.06": functools.partial(
        sample_markov_series, 0, "step", 0.06
    ),
    **list_mail_scenarios(0.3, [70, 120]),
}


def estimate_rejection_rates(
    scenario: Scenario, analyses: Sequence[str], trial_count: int
) -> np.ndarray:
    rng, rejections = np.random.default_rng(0), []
    for _ in range(trial_count):
        data, design = scenario(rng)
        options = design | {"n_resamples": RESAMPLE_COUNT, "rng": rng}
        rejections.append([bool(ANALYSES[name](data, **options)) for name in analyses])
    return np.mean(rejections, axis=0)


def print_rejection_rates(
    title: str, scenarios: dict[str, Scenario], analyses: Sequence[str], trial_count: int
) -> None:
    print_table_header(title, "scenario", *analyses)
    cases = [(scenario, analyses, trial_count) for scenario in scenarios.values()]
    rows = []
    for name, rates in zip(
        scenarios, run_in_parallel(estimate_rejection_rates, cases), strict=True
    ):
        rows.append(rates)
        print_row(name, *(f"{100 * rate:.3g}" for rate in rates))
    print_row("mean", *(f"{100 * rate:.3g}" for rate in np.mean(rows, axis=0)))


def estimate_interval_misses(population: str, sizes: tuple[int, int], ratio: float) -> np.ndarray:
    """Return the rates at which the true distance is below and above the two 95% intervals.

    The first group's mean is shifted along the second principal component of ABIDE.
    """
    rng, misses, is_first = np.random.default_rng(0), [], np.arange(sum(sizes)) < sizes[0]
    values = load_abide_values()
    shift = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)[2][1]
    matrix = np.zeros((VERTEX_COUNT, VERTEX_COUNT))
    matrix[PAIRS] = matrix[PAIRS[::-1]] = shift
    distances = np.linalg.norm(matrix), np.linalg.norm(matrix, 2)
    for _ in range(TRIAL_COUNT):
        sample = sample_values(population, np.where(is_first, ratio, 1.0), rng)
        result = nc.effect_size(load_pair_values(sample + np.outer(is_first, shift)), by=is_first)
        pairs = zip(distances, (result.frobenius, result.operator), strict=True)
        misses.append([(true < interval.low, true > interval.high) for true, interval in pairs])
    return np.mean(misses, axis=0).ravel()


def count_planted_pairs(trial_count: int = 100) -> float:
    """Return the mean number of significant pairs among 20 that are shifted by 1.4, at 10v50."""
    rng, counts, is_first = np.random.default_rng(0), [], np.arange(60) < 10
    planted = set(zip(PAIRS[0][::25].tolist(), PAIRS[1][::25].tolist(), strict=True))
    for _ in range(trial_count):
        values = rng.normal(size=(60, PAIR_COUNT))
        values[:10, ::25] += 1.4
        result = nc.locate(load_pair_values(values), by=is_first, places="pairs", n_resamples=999)
        counts.append(len(planted & set(result.pairs)))
    return float(np.mean(counts))


def main(data_directory: Path) -> None:
    print_rejection_rates("Type I error rate, %", NULL_SCENARIOS, list(ANALYSES), TRIAL_COUNT)
    print_rejection_rates("Power, %", POWER_SCENARIOS, ["`compare`", "vertices"], 100)
    sides = [f"{name}: {side}" for name in ("Frobenius", "operator") for side in ("below", "above")]
    print_table_header("True distance outside the 95% interval, %", "scenario", *sides)
    cases = [
        ("ABIDE residuals", (100, 100), 1),
        ("ABIDE residuals", (20, 100), 2),
        ("Gaussian", (10, 50), 2),
        ("lognormal", (10, 50), 2),
    ]
    for (population, (a, b), ratio), rates in zip(
        cases, run_in_parallel(estimate_interval_misses, cases), strict=True
    ):
        name = f"{population}, {a}v{b}, variance ratio {ratio}"
        print_row(name, *(f"{100 * rate:.3g}" for rate in rates))
    print(f"\nPlanted pairs found at 10v50, of 20: {count_planted_pairs():.1f}")
