"""A/B tests with `unit=`: type I error and power on real logs, and speed on simulated ones."""

import math
import os
from pathlib import Path

import netcontrast as nc
import numpy as np
import polars as pl
import scipy.sparse

from .common import format_duration, measure_time, print_row, print_table_header

TRIAL_COUNT = 400
POWER_TRIAL_COUNT = 40
#: Fewer than the default, which would take several times as long.
RESAMPLE_COUNT = 199
TREATED_FRACTIONS = (0.5, 0.1)
BASELINE_BUCKET_COUNT = 256
#: The file and the unit column of each real log.
LOGS = {
    "ratings": ("ratings/transitions.csv.gz", "user"),
    "enron": ("mail/enron.csv.gz", "source"),
    "factory": ("mail/factory.csv.gz", "source"),
}


def assign_arms(
    log: pl.DataFrame, unit: str, fraction: float, rng: np.random.Generator
) -> pl.DataFrame:
    units = log[unit].unique().sort().to_numpy()
    treated = rng.choice(units, round(fraction * len(units)), replace=False)
    return log.with_columns(arm=pl.col(unit).is_in(treated.tolist()))


def read_log(name: str) -> tuple[pl.DataFrame, str]:
    path, unit = LOGS[name]
    return pl.read_csv(Path(os.environ["NETCONTRAST_DATA"], path)).drop("time", strict=False), unit


def estimate_level(name: str, fraction: float, trial_count: int = TRIAL_COUNT) -> float:
    """Return the fraction of A/A tests that reject."""
    (log, unit), rng = read_log(name), np.random.default_rng(0)
    options = {"graph_id": "arm", "unit": unit, "by": "arm", "directed": True, "threads": 1}
    results = (
        nc.compare(
            assign_arms(log, unit, fraction, rng), n_resamples=RESAMPLE_COUNT, rng=rng, **options
        )
        for _ in range(trial_count)
    )
    return sum(result.reject for result in results) / trial_count


def estimate_power(fraction: float, trial_count: int = POWER_TRIAL_COUNT) -> list[float]:
    """Redirect 0.5% of the treated rows of the ratings log to ten random vertices.

    Returns the power, and the mean numbers of those and of other vertices that `locate` flags.
    """
    (log, unit), rng = read_log("ratings"), np.random.default_rng(1)
    outcomes, options = [], {"by": "arm", "n_resamples": RESAMPLE_COUNT, "rng": rng}
    for _ in range(trial_count):
        trial = assign_arms(log, unit, fraction, rng)
        planted = rng.choice(log["target"].unique().sort(), 10, replace=False)
        is_redirected = trial["arm"].to_numpy() & (rng.random(len(log)) < 0.005)
        targets = np.where(is_redirected, rng.choice(planted, len(log)), log["target"])
        data = nc.load(
            trial.with_columns(target=targets), graph_id="arm", unit=unit, directed=True, threads=1
        )
        flagged = set(nc.locate(data, places="vertices", **options).vertices)
        hit_count = len(flagged.intersection(planted.tolist()))
        outcomes.append((nc.compare(data, **options).reject, hit_count, len(flagged) - hit_count))
    return np.mean(outcomes, axis=0).tolist()


def write_log(path: Path, row_count: int, page_count: int) -> None:
    """Write simulated page transitions, 20 per user on average, with Zipf-like popularity."""
    rng = np.random.default_rng(0)
    user_count = row_count // 20
    users = rng.integers(user_count, size=row_count)
    source, target = (page_count ** rng.random((2, row_count))).astype(np.int64)
    arms = pl.Series(["control", "treatment"]).gather(rng.integers(2, size=user_count)[users])
    pl.DataFrame({"user": users, "arm": arms, "source": source, "target": target}).write_parquet(
        path
    )


def compute_pvalue_with_polars(path: Path) -> float:
    """The Frobenius permutation test on buckets of equal size, in Polars, SciPy and NumPy."""
    log = pl.read_parquet(path)
    users = log["user"].to_numpy()
    arm_by_user = np.full(users.max() + 1, -1, np.int8)
    arm_by_user[users] = (log["arm"] == "treatment").to_numpy()
    rng = np.random.default_rng(0)
    arm_users = [rng.permutation(np.flatnonzero(arm_by_user == arm)) for arm in (0, 1)]
    bucket_size = sum(map(len, arm_users)) // BASELINE_BUCKET_COUNT
    sizes = [len(each) // bucket_size for each in arm_users]
    kept = np.concatenate(
        [each[: size * bucket_size] for each, size in zip(arm_users, sizes, strict=True)]
    )
    bucket_by_user = np.full(len(arm_by_user), -1, np.int16)
    bucket_by_user[kept] = np.arange(len(kept)) // bucket_size

    # One sort of the packed pair and bucket groups the rows into a CSR matrix.
    low, high = pl.min_horizontal("source", "target"), pl.max_horizontal("source", "target")
    keys = np.sort(
        log.lazy()
        .with_columns(bucket=bucket_by_user[users])
        .filter(pl.col("bucket") >= 0, pl.col("source") != pl.col("target"))
        .select((low * 2**26 + high) * 2**10 + pl.col("bucket"))
        .collect()
        .to_series()
        .to_numpy()
    )
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    entries, counts = keys[starts[:-1]], np.diff(starts).astype(np.float64)
    pairs = entries >> 10
    offsets = np.flatnonzero(np.concatenate([[True], pairs[1:] != pairs[:-1], [True]]))
    matrix = scipy.sparse.csr_array(
        (counts, entries & 1023, offsets), (len(offsets) - 1, sum(sizes))
    )
    # BLAS is faster for the pairs in many buckets. A pair in one bucket adds only to the diagonal.
    lengths = np.diff(offsets)
    dense, sparse = matrix[lengths > 12].toarray(), matrix[(lengths > 1) & (lengths <= 12)]
    gram = dense.T @ dense + (sparse.T @ sparse).toarray()
    np.fill_diagonal(gram, 0)

    labels = rng.permuted(np.tile(np.repeat([1.0, 0.0], sizes), (1000, 1)), axis=1)
    labels[0] = np.repeat([1.0, 0.0], sizes)
    within_a, within_b, between = (
        np.einsum("sk,sk->s", first @ gram, second)
        for first, second in ((labels, labels), (1 - labels, 1 - labels), (labels, 1 - labels))
    )
    statistics = (
        within_a / math.perm(sizes[0], 2)
        + within_b / math.perm(sizes[1], 2)
        - 2 * between / math.prod(sizes)
    )
    return float(np.mean(statistics >= statistics[0]))


def time_test(path: Path) -> list[str]:
    options = {"graph_id": "arm", "unit": "user", "by": "arm"}
    jobs = (
        lambda: nc.compare(path, views="frobenius", n_resamples=999, **options),
        lambda: compute_pvalue_with_polars(path),
        lambda: nc.compare(path, **options),
    )
    return [format_duration(measure_time(job)[0]) for job in jobs]


def main(work_directory: Path) -> None:
    print_table_header(
        "From Parquet to a verdict",
        "rows",
        "pages",
        "frobenius view",
        "Polars and NumPy",
        "all views",
    )
    for page_count in 1_000, 100_000:
        for row_count in 2_000_000, 20_000_000:
            write_log(path := work_directory / "log.parquet", row_count, page_count)
            print_row(f"{row_count:,}", f"{page_count:,}", *time_test(path))
    if "NETCONTRAST_DATA" not in os.environ:
        return
    print_table_header("Type I error by fraction treated", "log", *TREATED_FRACTIONS)
    for name in LOGS:
        print_row(name, *(estimate_level(name, fraction) for fraction in TREATED_FRACTIONS))
    print_table_header("Redirected rows", "treated", "power", "planted flagged", "others flagged")
    for fraction in TREATED_FRACTIONS:
        print_row(fraction, *estimate_power(fraction))
