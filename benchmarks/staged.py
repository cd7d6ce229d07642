"""The level and power of the two-stage test of large graphs, which is forced on small ones."""

from pathlib import Path
from unittest import mock

import netcontrast as nc
import numpy as np
from netcontrast._procedures import permutation_test

from .common import print_row, print_table_header, run_in_parallel

VERTEX_COUNT, DENSITY = 300, 0.02
TRIAL_COUNT = 200
#: The largest number of resamples that one joint test can afford on large graphs.
JOINT_RESAMPLE_COUNT = 111
GROUP_SIZES = ((4, 4), (10, 10), (5, 20))
CHANGES = ("none", "none, dependent edges", "density", "degrees", "communities", "one vertex")


def sample_graph(change: str, size: float, rng: np.random.Generator) -> np.ndarray:
    """Return a graph whose edge probabilities differ from `DENSITY` in proportion to `size`."""
    signs, is_first = np.resize([1.0, -1.0], VERTEX_COUNT), np.arange(VERTEX_COUNT) == 0
    factors = rng.lognormal(0, 0.3, VERTEX_COUNT)
    ratios = {
        "none": lambda: 1.0,
        "none, dependent edges": lambda: np.outer(factors, factors) * rng.lognormal(0, 0.1),
        "density": lambda: 1 + 0.1 * size,
        "degrees": lambda: 1 + 0.16 * size * np.add.outer(signs, signs),
        "communities": lambda: 1 + 0.43 * size * np.outer(signs, signs),
        "one vertex": lambda: 1 + 2.3 * size * np.add.outer(is_first, is_first),
    }[change]()
    return np.argwhere(np.triu(rng.random((VERTEX_COUNT,) * 2) < DENSITY * ratios, 1))


def run_trials(change: str, a_count: int, b_count: int) -> str:
    size, rejections = np.sqrt(1 / a_count + 1 / b_count) * 1.4, []
    for seed in range(TRIAL_COUNT):
        rng = np.random.default_rng(seed)
        data = nc.load(
            [sample_graph(change, size, rng) for _ in range(a_count)],
            [sample_graph(change, 0, rng) for _ in range(b_count)],
        )
        with mock.patch.object(permutation_test, "_COST_BUDGET", 1):
            staged = nc.compare(data, rng=seed)
        joint = nc.compare(data, n_resamples=JOINT_RESAMPLE_COUNT, rng=seed)
        rejections.append((staged.reject, joint.reject))
    return " / ".join(f"{100 * rate:.3g}" for rate in np.mean(rejections, axis=0))


def main(work_directory: Path) -> None:
    print_table_header(
        f"Percentage of {TRIAL_COUNT} trials that reject: two stages / one joint test",
        "change",
        *(f"{a_count}v{b_count}" for a_count, b_count in GROUP_SIZES),
    )
    for change in CHANGES:
        print_row(change, *run_in_parallel(run_trials, [(change, *each) for each in GROUP_SIZES]))
