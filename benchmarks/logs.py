"""Graph time series for the monitor: real email logs, simulated logs and injectable faults."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

FAULTS = (
    "emptied",
    "a third kept",
    "ids shuffled",
    "endpoints shuffled",
    "40 edges at one vertex",
    "a clique of 12",
)


class GraphLog(NamedTuple):
    #: The undirected edges of each day, which are distinct by default.
    days: list[np.ndarray]
    #: The label of each day: "quiet", "event" or "unclear".
    labels: list[str]


def deduplicate_edges(edges: np.ndarray) -> np.ndarray:
    low, high = np.sort(edges.reshape(-1, 2).astype(np.int64), axis=1).T
    return np.column_stack(np.divmod(np.unique((low << 32 | high)[low != high]), 1 << 32))


def load_mail_log(name: str, weekends: bool = False, deduplicate: bool = True) -> GraphLog:
    """Load an email log as daily graphs. If `weekends`, include them with the label "quiet"."""
    mail_directory = Path(os.environ["NETCONTRAST_DATA"]) / "mail"
    label_table = pl.read_csv(mail_directory / "days.csv", try_parse_dates=True).filter(log=name)
    labels = dict(zip(label_table["day"], label_table["label"], strict=True))
    dates = pl.date_range(min(labels), max(labels), eager=True) if weekends else labels
    rows = pl.read_csv(mail_directory / f"{name}.csv.gz", try_parse_dates=True)
    endpoints, row_dates = (
        rows.select("source", "target").to_numpy(),
        rows["time"].dt.date().to_numpy(),
    )
    days = [endpoints[row_dates == np.datetime64(date)] for date in dates]
    days = list(map(deduplicate_edges, days)) if deduplicate else days
    return GraphLog(days, [labels.get(date, "quiet") for date in dates])


def simulate_log(
    message_counts: np.ndarray,
    n: int,
    *,
    mean_lifetime: float = 0,
    volatility: float = 1,
    broadcast_rate: float = 0,
) -> GraphLog:
    """Simulate about `message_counts[day]` messages per day among `n` users.

    Users have heterogeneous activity and six contacts each. If `mean_lifetime` is nonzero, each
    user is active for about that many days. `volatility` scales the variation between users and
    between days, and the fraction of messages to non-contacts. `broadcast_rate` is the mean number
    of messages per day with many recipients. Each edge persists to the next day with probability
    0.2.
    """
    rng, days = np.random.default_rng(0), [np.empty((0, 2), int)]
    activity, arrival = (
        rng.lognormal(0, 1, n),
        np.sort(rng.uniform(-mean_lifetime, len(message_counts), n)),
    )
    departure = arrival + 3 + rng.exponential(mean_lifetime, n)
    sender = np.repeat(np.arange(n), 6)
    contact = (sender + rng.integers(-n // 12, n // 12, len(sender))) % n
    tie_strengths, non_contact_fraction = (
        rng.lognormal(0, 1.2, len(sender)),
        min(0.15 * volatility**2, 0.6),
    )
    for day, message_count in enumerate(
        message_counts * rng.lognormal(0, 0.1 * volatility, len(message_counts))
    ):
        is_active = (mean_lifetime == 0) | ((arrival <= day) & (day < departure))
        daily_activity = (
            activity * np.where(is_active, 1, 0.01) * rng.lognormal(0, 0.5 * volatility, n)
        )
        rates, daily_activity = (
            tie_strengths * daily_activity[sender] * np.sqrt(daily_activity[contact]),
            daily_activity / daily_activity.sum(),
        )
        tie_indices = rng.choice(
            len(tie_strengths),
            rng.poisson(message_count * (1 - non_contact_fraction)),
            p=rates / rates.sum(),
        )
        parts = [
            np.column_stack([sender[tie_indices], contact[tie_indices]]),
            rng.choice(n, (rng.poisson(message_count * non_contact_fraction), 2), p=daily_activity),
            days[-1][rng.random(len(days[-1])) < 0.2],
        ]
        for _ in range(rng.poisson(broadcast_rate)):
            recipients = rng.choice(n, min(2 + int(3 * rng.pareto(1.5)), n // 3))
            parts.append(
                np.column_stack(
                    [np.full(len(recipients), rng.choice(n, p=daily_activity)), recipients]
                )
            )
        days.append(deduplicate_edges(np.concatenate(parts)))
    return GraphLog(days[1:], ["quiet"] * len(message_counts))


def simulate_logs() -> dict[str, GraphLog]:
    day = np.arange(200)
    log_rise_and_fall = np.interp(
        day, [0, 10, 35, 45, 65, 75, 120, 200], np.log([2, 100, 700, 600, 150, 50, 25, 4])
    )
    return {
        "steady, 400 messages a day": simulate_log(np.full(200, 400), 300),
        "sparse, 8 a day": simulate_log(np.full(200, 8), 80, broadcast_rate=0.1),
        "growing from 20 to 1,700": simulate_log(20 * np.exp(day / 45), 500, broadcast_rate=0.3),
        "increasing to 700, decreasing to 4": simulate_log(
            np.exp(log_rise_and_fall), 1500, mean_lifetime=25, volatility=2, broadcast_rate=0.2
        ),
        "large, 8,000 a day": simulate_log(np.full(120, 8000), 4000),
    }


def inject_fault(
    fault: str,
    edges: np.ndarray,
    vertices: np.ndarray,
    rng: np.random.Generator,
    deduplicate: bool = True,
) -> tuple[np.ndarray, int]:
    """Return the edges with `fault` applied, and the hub vertex if the fault adds one."""
    shuffled_vertices = rng.permutation(vertices)
    match FAULTS.index(fault):
        case 0:
            edges = edges[:0]
        case 1:
            edges = edges[rng.random(len(edges)) < 1 / 3]
        case 2:
            edges = shuffled_vertices[np.searchsorted(vertices, edges)]
        case 3:
            edges = np.column_stack([edges[:, 0], rng.permutation(edges[:, 1])])
        case 4:
            edges = np.vstack(
                [
                    edges,
                    np.column_stack([np.full(40, shuffled_vertices[0]), shuffled_vertices[1:41]]),
                ]
            )
        case 5:
            edges = np.vstack([edges, shuffled_vertices[np.column_stack(np.triu_indices(12, 1))]])
    return deduplicate_edges(edges) if deduplicate else edges, int(shuffled_vertices[0])
