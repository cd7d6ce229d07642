"""Coverage of the Frobenius interval when graphs vary mostly along one direction."""

import netcontrast as nc
import numpy as np

from tests.support.graphs import sample_gaussian_stack


def test_upper_bound_covers_a_shift_along_the_most_variable_direction():
    rng, is_first, misses = np.random.default_rng(0), np.arange(60) < 30, []
    directions = sample_gaussian_stack(2, n=12) * (1 - np.eye(12))
    directions /= np.linalg.norm(directions, axis=(1, 2), keepdims=True)
    for seed in range(200):
        scores = rng.normal(size=(60, 2)) * [20, 3] + np.outer(is_first, [12, 0])
        stack = np.tensordot(scores, directions, 1) + sample_gaussian_stack(60, n=12, seed=seed + 1)
        misses.append(nc.effect_size(stack, by=is_first, threads=1).frobenius.high < 12)
    assert np.mean(misses) <= 0.04
