"""Fault detection by the monitor and by simpler scores, at equal false alarm rates.

Each fault is injected into each quiet day, which is then scored against the unmodified history.
"""

import collections
import os
from collections.abc import Callable
from pathlib import Path

import netcontrast as nc
import numpy as np
import polars as pl
import scipy.sparse.csgraph

from . import logs
from .common import print_row, print_table_header, to_csr

WINDOW = 28
HEAVY_WEIGHT = 1e6
#: A slow drift is followed until the log ends, within these bounds.
MIN_DRIFT_DAYS, MAX_DRIFT_DAYS = 60, 120
#: LAD computes the full Laplacian spectrum, so it is skipped on larger graphs.
MAX_LAD_VERTICES = 200

type GraphScorer = Callable[[int, np.ndarray], float]


def compute_robust_z_score(value: float, history: np.ndarray) -> float:
    median = np.median(history)
    return (value - median) / max(1.4826 * np.median(abs(history - median)), 1e-9)


def build_edge_count_scorer(days: list[np.ndarray]) -> GraphScorer:
    log_edge_counts = np.log1p([len(edges) for edges in days])
    return lambda day, edges: abs(
        compute_robust_z_score(np.log1p(len(edges)), log_edge_counts[day - WINDOW : day])
    )


def build_overlap_scorer(days: list[np.ndarray]) -> GraphScorer:
    def compute_jaccard(day: int, edges: np.ndarray) -> float:
        union_size = len(logs.deduplicate_edges(np.vstack([edges, days[day - 1]])))
        return (len(edges) + len(days[day - 1]) - union_size) / max(union_size, 1)

    history = np.array([compute_jaccard(day, edges) for day, edges in enumerate(days)])
    return lambda day, edges: (
        -compute_robust_z_score(
            compute_jaccard(day, edges), history[max(day - 2 * WINDOW, 1) : day]
        )
    )


def build_lad_scorer(days: list[np.ndarray], n: int) -> GraphScorer:
    """Return a scorer for Laplacian Anomaly Detection (Huang et al., KDD 2020).

    It uses the windows of 7 and 14 days that the authors chose for a message log.
    """

    def compute_signature(edges: np.ndarray) -> np.ndarray:
        spectrum = np.linalg.eigvalsh(scipy.sparse.csgraph.laplacian(to_csr(edges, n).toarray()))
        return spectrum / (np.linalg.norm(spectrum) or 1)

    history = np.array([compute_signature(edges) for edges in days])
    typical_signatures = {
        day: np.array([np.linalg.svd(history[day - k : day], False)[2][0] for k in (7, 14)])
        for day in range(14, len(days))
    }
    # The score is the increase since the previous day in the distance from the typical signature.
    return lambda day, edges: max(
        abs(typical_signatures[day - 1] @ history[day - 1])
        - abs(typical_signatures[day] @ compute_signature(edges))
    )


def run_trials(
    log: logs.GraphLog, season: int | None = None, inject_faults: bool = True
) -> pl.DataFrame:
    """Return one row per day after the first `WINDOW`, plus one row per injected fault."""
    vertices, rng = np.unique(np.concatenate(log.days)), np.random.default_rng(1)
    baselines = {
        "edge count": build_edge_count_scorer(log.days),
        "overlap with yesterday": build_overlap_scorer(log.days),
    }
    if inject_faults and len(vertices) <= MAX_LAD_VERTICES:
        baselines["LAD"] = build_lad_scorer(log.days, vertices.max() + 1)
    monitor, columns = nc.Monitor(season=season), collections.defaultdict(list)
    for day, (edges, label) in enumerate(zip(*log, strict=True)):
        cases = {label: (edges, None)} if day >= WINDOW else {}
        if inject_faults and "quiet" in cases:
            cases |= {
                fault: logs.inject_fault(fault, edges, vertices, rng) for fault in logs.FAULTS
            }
        for case, (graph, faulty_vertex) in cases.items():
            check = monitor.update(graph.tolist(), learn=False, format="edgelist")
            outcome = {"case": case, "netcontrast": check.alarm}
            outcome["is_vertex_first"] = check.vertices[:1] == (faulty_vertex,)
            scores = {name: score(day, graph) for name, score in baselines.items()}
            for name, value in (outcome | scores).items():
                columns[name].append(value)
        monitor.update(edges.tolist(), format="edgelist")
    return pl.DataFrame(columns)


def calibrate_alarms(trials: pl.DataFrame) -> dict[str, np.ndarray]:
    """Return each method's alarms, with the baselines' cutoffs chosen post hoc.

    Each baseline gets as many false alarms as the monitor raised, and at least one.
    """
    is_quiet, monitor_alarms = (
        (trials["case"] == "quiet").to_numpy(),
        trials["netcontrast"].to_numpy(),
    )
    max_false_alarms, is_fault = (
        max(monitor_alarms[is_quiet].sum(), 1),
        trials["case"].is_in(logs.FAULTS).to_numpy(),
    )

    def apply_cutoff(name: str, false_alarm_count: int) -> np.ndarray:
        scores = trials[name].to_numpy()
        return scores > np.sort(scores[is_quiet])[-1 - false_alarm_count]

    alarms = {"netcontrast": monitor_alarms} | {
        name: apply_cutoff(name, max_false_alarms) for name in trials.columns[3:]
    }
    unions = [
        apply_cutoff("edge count", count_quota)
        | apply_cutoff("overlap with yesterday", overlap_quota)
        for count_quota in range(max_false_alarms + 1)
        for overlap_quota in range(max_false_alarms + 1)
    ]
    # The union of two scores uses the best allocation of false alarms between them.
    feasible_unions = [union for union in unions if union[is_quiet].sum() <= max_false_alarms]
    return alarms | {
        "count or overlap": max(feasible_unions, key=lambda union: union[is_fault].sum())
    }


def format_alarm_rate(alarm: np.ndarray, trials: pl.DataFrame, *case_names: str) -> str:
    return f"{alarm[trials['case'].is_in(case_names).to_numpy()].mean():.1%}"


def print_alarm_rates(name: str, alarm: np.ndarray, trials: pl.DataFrame) -> None:
    events = alarm[(trials["case"] == "event").to_numpy()]
    faults = (format_alarm_rate(alarm, trials, fault) for fault in logs.FAULTS)
    cells = format_alarm_rate(alarm, trials, "quiet"), f"{events.sum()} of {len(events)}", *faults
    print_row(name, *cells, format_alarm_rate(alarm, trials, *logs.FAULTS))


def benchmark_mail_logs() -> None:
    trials_by_log = {name: run_trials(logs.load_mail_log(name)) for name in ("enron", "factory")}
    combined_trials = pl.concat(trials_by_log.values())
    print_table_header(
        "The weekdays of two mail logs", "", "quiet days", "events", *logs.FAULTS, "all faults"
    )
    for name, alarm in calibrate_alarms(combined_trials).items():
        print_alarm_rates(name, alarm, combined_trials)
    for name, trials in trials_by_log.items():
        print_alarm_rates(f"netcontrast, {name}", trials["netcontrast"].to_numpy(), trials)
    hub_trials = combined_trials.filter(case=logs.FAULTS[4])
    day_rate = hub_trials["is_vertex_first"].mean()
    alarm_rate = hub_trials.filter("netcontrast")["is_vertex_first"].mean()
    print(
        f"\nThe faulty vertex is ranked first on {day_rate:.1%} of the days, and in "
        f"{alarm_rate:.1%} of the alarms."
    )
    print_table_header("All seven days, with season=7", "log", "quiet days and weekends", "events")
    for name in trials_by_log:
        trials = run_trials(logs.load_mail_log(name, weekends=True), season=7, inject_faults=False)
        alarm = trials["netcontrast"].to_numpy()
        print_row(
            name,
            format_alarm_rate(alarm, trials, "quiet"),
            format_alarm_rate(alarm, trials, "event"),
        )


def benchmark_simulated_logs() -> None:
    baselines = ("netcontrast", "edge count", "overlap with yesterday", "count or overlap")
    print_table_header(
        "Detection rate of injected faults in simulated logs", "log", "false alarms", *baselines
    )
    for name, log in logs.simulate_logs().items():
        trials = run_trials(log)
        alarms = calibrate_alarms(trials)
        detection_rates = (
            format_alarm_rate(alarms[baseline], trials, *logs.FAULTS) for baseline in baselines
        )
        print_row(name, format_alarm_rate(alarms["netcontrast"], trials, "quiet"), *detection_rates)


def add_heavy_edges(edges: np.ndarray, heavy_edges: np.ndarray) -> pl.DataFrame:
    weights = np.repeat([1, HEAVY_WEIGHT], [len(edges), len(heavy_edges)])
    sources, targets = np.vstack([edges, heavy_edges]).T
    return pl.DataFrame({"source": sources, "target": targets, "weight": weights})


def benchmark_heavy_edges() -> None:
    """Weight the edges by their message counts, and add constant heavy edges at random vertices."""
    faults = logs.FAULTS[1], logs.FAULTS[2], logs.FAULTS[4]
    print_table_header("Weighted mail logs", "heavy edges", "quiet days", *faults)
    mail_logs = [logs.load_mail_log(name, deduplicate=False) for name in ("enron", "factory")]
    for heavy_count in (0, 6, 30, 150):
        alarms, rng = collections.defaultdict(list), np.random.default_rng(1)
        for log in mail_logs:
            vertices, monitor = np.unique(np.concatenate(log.days)), nc.Monitor()
            heavy_edges = rng.choice(vertices, (heavy_count, 2))
            for day, (rows, label) in enumerate(zip(*log, strict=True)):
                is_scored = day >= WINDOW and label == "quiet"
                for fault in faults * is_scored:
                    edges, _ = logs.inject_fault(fault, rows, vertices, rng, deduplicate=False)
                    graph = add_heavy_edges(edges, heavy_edges)
                    alarms[fault].append(monitor.update(graph, learn=False, repeats="sum").alarm)
                check = monitor.update(add_heavy_edges(rows, heavy_edges), repeats="sum")
                alarms["quiet"] += [check.alarm] * is_scored
        print_row(heavy_count, *(f"{np.mean(alarms[case]):.1%}" for case in ("quiet", *faults)))


def measure_drift_delay(days: list[np.ndarray], daily_loss: float, learn: bool, seed: int) -> float:
    """Return the days until an alarm for fewer edges, if rows are lost after the warm-up."""
    monitor, rng = nc.scan(days[:WINDOW], format="edgelist").monitor, np.random.default_rng(seed)
    for delay, rows in enumerate(days[WINDOW:], 1):
        rows = rows[rng.random(len(rows)) < (1 - daily_loss) ** delay]
        if monitor.update(rows, learn=learn, format="edgelist").reason.startswith("fewer"):
            return delay
    return np.inf


def benchmark_slow_drift() -> None:
    """Start a loss of 2% of the rows per day on every tenth quiet day of each log."""
    print_table_header(
        "Days until the first alarm for fewer edges: median (range)",
        "log",
        "starts",
        "2% a day, learn=False",
        "no loss, learn=False",
        "2% a day, learn=True",
    )
    series = {"steady, simulated": logs.simulate_log(np.full(480, 400), 300)}
    if os.environ.get("NETCONTRAST_DATA"):
        series |= {
            name: logs.load_mail_log(name, deduplicate=False) for name in ("enron", "factory")
        }
    for name, log in series.items():
        days = [rows for rows, label in zip(*log, strict=True) if label == "quiet"]
        starts, cells = range(0, len(days) - WINDOW - MIN_DRIFT_DAYS, 10), []
        for daily_loss, learn in ((0.02, False), (0, False), (0.02, True)):
            delays = [
                measure_drift_delay(
                    days[start:][: WINDOW + MAX_DRIFT_DAYS], daily_loss, learn, start
                )
                for start in starts
            ]
            quantiles = np.quantile(delays, [0.5, 0, 1], method="inverted_cdf")
            cells.append("{:g} ({:g} to {:g})".format(*quantiles))
        print_row(name, len(starts), *cells)


def main(work_directory: Path) -> None:
    if os.environ.get("NETCONTRAST_DATA"):
        benchmark_mail_logs()
        benchmark_heavy_edges()
    benchmark_simulated_logs()
    benchmark_slow_drift()
