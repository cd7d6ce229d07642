"""A covariate-adjusted permutation test. It imports only NumPy, to minimise startup time."""

from typing import Any

import numpy as np


def stack_upper_triangles(matrices: Any) -> np.ndarray:
    """Return one row of upper-triangle weights per matrix."""
    upper_indices = np.flatnonzero(~np.tri(len(matrices[0]), dtype=bool))
    return np.array([np.asarray(matrix).ravel().take(upper_indices) for matrix in matrices], float)


def compute_frobenius_pvalue(edge_matrix: np.ndarray, group: np.ndarray, age: np.ndarray) -> float:
    """Return the p-value of the Frobenius statistic, from 1,000 permutations."""
    gram = edge_matrix @ edge_matrix.T
    basis = np.linalg.qr(np.column_stack([np.ones(len(age)), age]))[0]
    residual_matrix = np.eye(len(age)) - basis @ basis.T
    gram = residual_matrix @ gram @ residual_matrix
    gram -= residual_matrix * np.linalg.solve(residual_matrix**2, gram.diagonal()) @ residual_matrix
    contrasts = np.random.default_rng(0).permuted(
        np.tile(residual_matrix @ group, (1000, 1)), axis=1
    )
    contrasts[0] = residual_matrix @ group
    contrasts = contrasts @ residual_matrix
    statistics = np.einsum("sk,sk->s", contrasts @ gram, contrasts) / np.square(contrasts).sum(
        axis=1
    )
    return float(np.mean(statistics >= statistics[0]))
