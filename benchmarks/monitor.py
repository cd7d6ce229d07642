"""Timings of `watch` and `scan`, against the same statistics in Polars, DuckDB and NumPy."""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import netcontrast as nc
import numpy as np
import polars as pl
from netcontrast._monitor.scores import GraphObservation, score_graphs
from netcontrast._resources import Resources

from .common import (
    build_model,
    format_duration,
    measure_time,
    print_row,
    print_table_header,
    sample_overlapping_graphs,
)

WINDOW = 28


def compute_vertex_changes(
    baseline_degrees: np.ndarray, current_degrees: np.ndarray
) -> list[float]:
    """Return the six largest standardised degree changes. Each row holds one graph's degrees."""

    def compute_trimmed_sums(terms: np.ndarray) -> np.ndarray:
        largest, second_largest, total = np.zeros((3, terms.shape[1]), np.float32)
        for term in terms:
            lower = np.minimum(largest, term)
            np.maximum(largest, term, out=largest)
            total += np.minimum(second_largest, lower)
            np.maximum(second_largest, lower, out=second_largest)
        return total

    edge_counts = baseline_degrees.sum(1, keepdims=True) / 2
    capped_counts = np.minimum(edge_counts, np.median(edge_counts))
    baseline_rates = compute_trimmed_sums(baseline_degrees * (capped_counts / edge_counts)) / (
        capped_counts.sum() - 2 * np.median(edge_counts)
    )
    # Residuals are taken after the variance-stabilising Anscombe transform, sqrt(x + 3/8).
    squares = (
        np.sqrt(baseline_degrees + 0.375) - np.sqrt(baseline_rates * edge_counts + 0.375)
    ) ** 2
    standard_deviation = np.sqrt(
        np.maximum(4 * compute_trimmed_sums(squares) / (len(baseline_degrees) - 2), 1)
    )
    expected_degrees = baseline_rates * current_degrees.sum() / 2
    residuals = np.sqrt(current_degrees + 0.375) - np.sqrt(expected_degrees + 0.375)
    change = 2 * abs(residuals) / standard_deviation
    return np.sort(np.partition(change, -6)[-6:])[::-1].tolist()


def compute_degrees(keys: np.ndarray, n: int, weights: np.ndarray | None = None) -> np.ndarray:
    return sum(np.bincount(endpoints, weights, n) for endpoints in (keys >> 32, keys & 0xFFFFFFFF))


def summarize_snapshot(keys: np.ndarray, baseline_counts: np.ndarray, degrees: np.ndarray) -> dict:
    """Return the input of `score_graphs`. `degrees` has the baseline rows, then the current one."""
    baseline_degrees, current_degrees = degrees[:-1], degrees[-1]
    measures = {
        "edge_count": len(keys),
        "total_weight": len(keys),
        "weight_scale": 1,
        "familiarity_sum": None,
    }
    if len(baseline_degrees) < WINDOW // 7:
        return measures
    familiarity = compute_degrees(
        keys, len(current_degrees), np.sqrt(baseline_counts / len(baseline_degrees))
    )
    return measures | {
        "active_vertex_count": np.count_nonzero(current_degrees),
        "familiarity_sum": (familiarity / np.maximum(current_degrees, 1)).sum(),
        "by_relative_degree": {"values": compute_vertex_changes(baseline_degrees, current_degrees)},
    }


def compute_last_scores(series: list[dict], history: list[GraphObservation]) -> dict[str, float]:
    """Return the last graph's scores. The baselines reuse `score_graphs`, a negligible cost."""
    phases = [0] * (len(history) + len(series))
    context = Resources().create_context()
    return score_graphs(context, series, history, phases, WINDOW, 2 * WINDOW)[-1][1]


EDGE_KEY = pl.min_horizontal("source", "target") * 2**32 + pl.max_horizontal("source", "target")
SQL_EDGE_KEY = "least(source, target) << 32 | greatest(source, target)"


def count_occurrences_with_polars(
    current_path: Path, baseline_paths: list[Path]
) -> tuple[np.ndarray, np.ndarray]:
    keys = pl.scan_csv(current_path).select(key=EDGE_KEY).unique().collect()
    counts = pl.scan_parquet(baseline_paths).join(keys.lazy(), "key", "semi").group_by("key").len()
    joined = keys.lazy().join(counts, "key", "left").fill_null(0).collect(engine="streaming")
    return joined["key"].to_numpy(), joined["len"].to_numpy()


def count_occurrences_with_duckdb(
    current_path: Path, baseline_paths: list[Path]
) -> tuple[np.ndarray, np.ndarray]:
    columns = duckdb.sql(
        f"""select today.key, count(past.key) as occurrences
        from (select distinct {SQL_EDGE_KEY} as key from '{current_path}') today
        left join read_parquet({list(map(str, baseline_paths))}) past using (key)
        group by today.key"""
    ).fetchnumpy()
    return columns["key"], columns["occurrences"]


def read_degrees(path: Path, n: int) -> np.ndarray:
    return compute_degrees(pl.read_parquet(path)["key"].to_numpy(), n).astype(np.float32)


def save_snapshot(path: Path, keys: np.ndarray, n: int, with_degrees: bool = True) -> None:
    pl.DataFrame({"key": keys}).write_parquet(path, compression="uncompressed")
    if with_degrees:
        np.save(path.with_suffix(".npy"), compute_degrees(keys, n).astype(np.float32))


def benchmark_watch(work_directory: Path, edge_count: int) -> float:
    """Time one update. The baselines store each day's edges in Parquet and need no label table."""
    n, monitor, current_path = edge_count // 5, nc.Monitor(), work_directory / "today.csv"
    *days, current_graph = sample_overlapping_graphs(
        build_model(n, 10, heavy_tailed=True), WINDOW + 1
    )
    files = [work_directory / f"{day}.parquet" for day in range(WINDOW + 1)]
    for file, graph in zip(files, days, strict=False):
        monitor.update(graph)
        frame = pl.from_numpy(graph, ["source", "target"])
        save_snapshot(file, frame.select(EDGE_KEY).unique().to_series().to_numpy(), n)
    monitor.save(state_path := work_directory / "state")
    pl.from_numpy(current_graph, ["source", "target"]).write_csv(current_path)
    history = [entry.observation for entry in monitor._history.entries]
    expected_scores = monitor.update(current_path).scores

    def time_baseline(
        count_occurrences: Callable, cache_degrees: bool
    ) -> tuple[float, dict[str, float]]:
        def load_degrees(file: Path) -> np.ndarray:
            return np.load(file.with_suffix(".npy")) if cache_degrees else read_degrees(file, n)

        def run_baseline() -> dict[str, float]:
            keys, baseline_counts = count_occurrences(current_path, files[:-1])
            save_snapshot(files[-1], keys, n, cache_degrees)
            with ThreadPoolExecutor(os.process_cpu_count()) as pool:
                degree_rows = np.stack(list(pool.map(load_degrees, files)))
            return compute_last_scores(
                [summarize_snapshot(keys, baseline_counts, degree_rows)], history
            )

        return measure_time(run_baseline, 3)

    def update_state() -> None:
        with nc.Monitor.locked(state_path) as locked_monitor:
            locked_monitor.update(current_path)

    command = [sys.executable, "-m", "netcontrast", "watch", current_path, "--state", state_path]
    seconds, state_bytes = measure_time(update_state)[0], state_path.stat().st_size
    process_seconds = measure_time(
        lambda: subprocess.run(command, capture_output=True, check=True)
    )[0]
    for label, cache_degrees in (
        (f"`watch`, 28 days of {edge_count:,} edges", False),
        ("with cached degrees in the baselines", True),
    ):
        counters = count_occurrences_with_polars, count_occurrences_with_duckdb
        baseline_runs = [time_baseline(counter, cache_degrees) for counter in counters]
        print_comparison(label, seconds, baseline_runs, expected_scores)
    print_row(
        f"as a new process, with a state of {state_bytes / 1e6:.1f} MB",
        format_duration(process_seconds),
    )
    return seconds


def read_log_with_polars(path: Path) -> dict[str, np.ndarray]:
    frame = pl.scan_csv(path, schema_overrides={"time": pl.String})
    day = pl.col("time").str.slice(0, 10).str.to_date("%Y-%m-%d").cast(pl.Int32)
    return frame.select(day=day, key=EDGE_KEY).collect(engine="streaming").to_dict()


def read_log_with_duckdb(path: Path) -> dict[str, np.ndarray]:
    relation = duckdb.sql(
        f"select time::date - date '1970-01-01' as day, {SQL_EDGE_KEY} as key from '{path}'"
    )
    return relation.fetchnumpy()


def scan_with_numpy(columns: dict[str, np.ndarray], n: int) -> dict[str, float]:
    """Sort by edge and day to count baseline occurrences, then by day to group the edges."""
    keys, dates = np.asarray(columns["key"]), np.asarray(columns["day"])
    rows = np.sort((keys >> 32 << 20 | keys & 0xFFFFF) << 16 | dates - dates.min() + WINDOW)
    rows = rows[np.r_[True, rows[1:] != rows[:-1]]]
    baseline_counts = np.arange(len(rows)) - np.searchsorted(rows, rows - WINDOW)
    rows = np.sort(((rows & 0xFFFF) - WINDOW) << 48 | rows >> 16 << 8 | baseline_counts)
    days = np.split(rows, np.searchsorted(rows, np.arange(1, (rows[-1] >> 48) + 1) << 48))
    degrees, series = np.empty((len(days), n), np.float32), []
    for day, day_rows in enumerate(days):
        keys = (day_rows >> 28 & 0xFFFFF) << 32 | day_rows >> 8 & 0xFFFFF
        degrees[day] = compute_degrees(keys, n)
        series.append(
            summarize_snapshot(keys, day_rows & 0xFF, degrees[max(day - WINDOW, 0) : day + 1])
        )
    return compute_last_scores(series, [])


def write_log(path: Path, n: int, shuffled: bool) -> None:
    """Write a log of 365 days with about `2 * n` rows per day."""
    rng = np.random.default_rng(0)
    days = list(sample_overlapping_graphs(build_model(n, 4, heavy_tailed=True), 365))
    second_offsets = [
        86400 * index + np.sort(rng.integers(86400, size=len(edges)))
        for index, edges in enumerate(days)
    ]
    time = (np.datetime64("2025-01-01", "s") + np.concatenate(second_offsets)).astype(
        "datetime64[ms]"
    )
    log = pl.from_numpy(np.vstack(days), ["source", "target"]).insert_column(
        0, pl.Series("time", time)
    )
    log = log.sample(fraction=1, shuffle=True, seed=0) if shuffled else log
    log.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


def benchmark_scan(work_directory: Path, row_count: int, shuffled: bool = False) -> float:
    n, path = row_count // 365 // 2, work_directory / f"log-{row_count}-{shuffled}.csv"
    if not path.exists():
        write_log(path, n, shuffled)
    seconds, result = measure_time(lambda: nc.scan(path, time="time", every="1d"))
    readers = read_log_with_polars, read_log_with_duckdb
    baseline_runs = [
        measure_time(lambda read=read: scan_with_numpy(read(path), n), 2) for read in readers
    ]
    order = "in random order" if shuffled else "in order of time"
    print_comparison(
        f"`scan`, 365 days, {row_count:,} rows {order}",
        seconds,
        baseline_runs,
        result.checks[-1].scores,
    )
    return seconds


def print_comparison(
    label: str, seconds: float, baseline_runs: list[tuple[float, dict]], expected_scores: dict
) -> None:
    for _, scores in baseline_runs:
        np.testing.assert_allclose(
            [scores[view] for view in expected_scores], [*expected_scores.values()], atol=0.01
        )
    baseline_seconds = [time for time, _ in baseline_runs]
    print_row(
        label,
        format_duration(seconds),
        *map(format_duration, baseline_seconds),
        f"{min(baseline_seconds) / seconds:.1f}x",
    )


def main(work_directory: Path) -> None:
    print_table_header("The drift monitor", "job", "netcontrast", "Polars", "DuckDB", "ratio")
    for job, size in ((benchmark_watch, 500_000), (benchmark_scan, 20_000_000)):
        small, large = job(work_directory, size // 10), job(work_directory, size)
        print_row("growth at ten times the edges", f"{large / small:.1f}-fold")
    benchmark_scan(work_directory, 20_000_000, shuffled=True)
