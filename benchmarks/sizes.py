"""Coverage and width of `effect_size`, and error rates of `closeness_test` and `locate`."""

import itertools
from pathlib import Path

import netcontrast as nc
import numpy as np
from netcontrast import models

from .common import list_mouse_files, print_row, print_table_header, run_in_parallel, select_null

VERTEX_COUNT, TRIAL_COUNT = 300, 300
DISTANCES = ("frobenius", "relative", "operator")


def build_probability_matrices(model_name: str) -> tuple[np.ndarray, np.ndarray]:
    signs, vertex_weights = np.resize([1, -1], VERTEX_COUNT), np.arange(1, VERTEX_COUNT + 1) ** -0.5
    p, change = {
        "sparse": (
            np.full((VERTEX_COUNT, VERTEX_COUNT), 3 / VERTEX_COUNT),
            0.8 * np.outer(signs, signs),
        ),
        "hubs": (
            0.6 * np.outer(vertex_weights, vertex_weights) ** 0.8,
            0.5 * np.add.outer(signs, signs) / 2,
        ),
        "blocks": (0.15 + 0.1 * np.outer(signs, signs), 0.3 * np.outer(signs > 0, signs > 0)),
    }[model_name.split(",")[0]]
    return p * (1 - np.eye(VERTEX_COUNT)), p * (1 + change) * (1 - np.eye(VERTEX_COUNT))


def estimate_coverage(model_name: str, m: int) -> list[str]:
    p, q = build_probability_matrices(model_name)
    true_distances = {"frobenius": np.linalg.norm(p - q), "operator": np.linalg.norm(p - q, 2)}
    true_distances["relative"] = true_distances["frobenius"] / np.linalg.norm((p + q) / 2)
    is_dependent, rng = "dependent" in model_name, np.random.default_rng(0)
    group_models = [models.ier(matrix * (1.25 if is_dependent else 1)) for matrix in (p, q)]
    covered, widths, rejections = ({name: [] for name in DISTANCES} for _ in range(3))
    for _ in range(TRIAL_COUNT):
        groups = [model.sample(m, rng=rng) for model in group_models]
        if is_dependent:
            # Each graph retains a random fraction of its edges, with mean 0.8.
            groups = [
                [edges[rng.random(len(edges)) < rng.uniform(0.6, 1)] for edges in group]
                for group in groups
            ]
        data = nc.load(*groups, vertices=VERTEX_COUNT, threads=1)
        effect_sizes = nc.effect_size(data, null=select_null(m), rng=rng)
        for name in DISTANCES:
            if interval := getattr(effect_sizes, name):
                covered[name].append(interval.low <= true_distances[name] <= interval.high)
                widths[name].append((interval.high - interval.low) / true_distances[name])
                if name != "relative":
                    rejections[name].append(
                        nc.closeness_test(
                            data,
                            epsilon=true_distances[name],
                            distance=name,
                            null=select_null(m),
                            rng=rng,
                        ).reject
                    )
    cells = [
        f"{np.mean(covered[name]):.1%} ({np.median(widths[name]):.2f})" if covered[name] else ""
        for name in DISTANCES
    ]
    return cells + [
        f"{np.mean(rejections[name]):.1%}" if rejections[name] else ""
        for name in ("frobenius", "operator")
    ]


def estimate_localization_rates(m: int, edge_probability: float) -> list[str]:
    rng, null_errors, recalls, planted_errors = np.random.default_rng(0), [], [], []
    null_model = models.erdos_renyi(VERTEX_COUNT, edge_probability)
    planted_model = models.block_model(
        [30, VERTEX_COUNT - 30], edge_probability + np.diag([0.5, 0])
    )
    options = {
        "communities": {vertex: vertex % 5 for vertex in range(VERTEX_COUNT)},
        "threads": 1,
        "null": select_null(m),
        "rng": rng,
    }
    for trial in range(TRIAL_COUNT):
        null_result = nc.locate(
            null_model.sample(m, rng=rng), null_model.sample(m, rng=rng), **options
        )
        null_errors.append(bool(null_result.vertices or null_result.pairs or null_result.blocks))
        if trial < 100:
            vertices = np.array(
                nc.locate(
                    null_model.sample(m, rng=rng), planted_model.sample(m, rng=rng), **options
                ).vertices
            )
            recalls.append(np.sum(vertices < 30) / 30)
            planted_errors.append(np.any(vertices >= 30))
    return [f"{np.mean(values):.1%}" for values in (null_errors, recalls, planted_errors)]


def count_mouse_false_positives(strain: str) -> str:
    paths, rejections = list_mouse_files(strain), []
    for group_b in itertools.combinations(paths[1:], 4):
        locations = nc.locate([path for path in paths if path not in group_b], group_b, threads=1)
        rejections.append(bool(locations.vertices or locations.pairs))
    return f"{sum(rejections)} of {len(rejections)}"


def main(work_directory: Path) -> None:
    cases = [
        *itertools.product(("sparse", "hubs", "blocks"), (1, 2, 4, 8)),
        *itertools.product(("hubs, dependent", "blocks, dependent"), (5, 10)),
    ]
    print_table_header(
        "Coverage (median width over the truth), and `closeness_test` at the boundary",
        "model",
        "m",
        *DISTANCES,
        "type I error, frobenius",
        "type I error, operator",
    )
    for case, cells in zip(cases, run_in_parallel(estimate_coverage, cases), strict=True):
        print_row(*case, *cells)
    cases = [(1, 0.1), (2, 0.1), (4, 0.05), (4, 0.1), (4, 0.3), (5, 0.1)]
    print_table_header(
        "`locate`",
        "m",
        "edge probability",
        "family-wise error rate",
        "planted vertices detected",
        "runs with another vertex",
    )
    for case, cells in zip(cases, run_in_parallel(estimate_localization_rates, cases), strict=True):
        print_row(*case, *cells)
    if list_mouse_files("B6"):
        print_table_header("4v4 splits within a strain with any significant result", "B6", "BTBR")
        print_row(*run_in_parallel(count_mouse_false_positives, [("B6",), ("BTBR",)]))
