"""Asymp-TW: a Tracy-Widom test for one graph per group."""

import math
from typing import Any, Unpack

import numpy as np

from .. import _validation
from .._api.statistics import load_two_groups
from .._data import Data
from .._errors import InputError
from .._io.options import LoadOptions
from .._types import GraphInput, RngLike
from ._matrices import build_adjacency_matrices, compute_leading_eigenpairs
from ._result import Published, build_result

#: Limits on the input. `docs/published.md` reports the simulations that calibrated them.
_MAX_SPECTRAL_EDGE_SHIFT = 0.5
_MAX_ROW_NORM_RATIO = 1.7


def asymp_tw(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    n_blocks: int = 1,
    alpha: float = 0.05,
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Published:
    """Asymp-TW: a Tracy-Widom test on the blockwise standardised difference of two graphs.

    Raises `InputError` if the graphs are too sparse, or their degrees too heterogeneous within
    blocks, for the Tracy-Widom approximation.

    Parameters
    ----------
    a, b
        One undirected graph per group, or a `Data` object from `load`.
        Every nonzero weight counts as an edge.
    n_blocks : int
        The number of communities to estimate by spectral clustering.
    alpha : float
        The significance level.
    rng : optional
        A seed or generator.
    **options
        Passed to `load`.

    Returns
    -------
    Published

    References
    ----------
    Ghoshdastidar and von Luxburg, "Practical methods for graph two-sample testing", NeurIPS, 2018.

    Examples
    --------
    >>> from netcontrast import literature, models
    >>> p, q = models.operator_pair(200, 0.8, 0.15)
    >>> literature.asymp_tw(p.sample(rng=1), q.sample(rng=2)).reject
    True
    """
    data = load_two_groups(a, b, options)
    n_blocks = _validation.check_integer(
        "n_blocks", n_blocks, 1, min(max(data.n_vertices // 2, 2), 200)
    )
    first, second = build_adjacency_matrices(
        data, "Asymp-TW", (400 + 64 * n_blocks) * data.n_vertices
    )
    blocks = _cluster_vertices(first + second, n_blocks, _validation.create_generator(rng))
    statistic, violation = _compute_statistic(first, second, blocks)
    if violation:
        raise InputError(
            "the graphs are too sparse, or their degrees too heterogeneous, for Asymp-TW to "
            f"control its type I error rate at n_blocks={n_blocks}: {violation}; use compare"
        )
    log_pvalue = math.log(2) + _compute_tracy_widom_log_tail(statistic)
    return build_result("Asymp-TW", data, statistic, log_pvalue, alpha)


def _compute_tracy_widom_log_tail(s: float) -> float:
    """Return the log survival function at `s` of the Tracy-Widom distribution of order 1.

    The CDF is the Fredholm determinant of the kernel `Ai((x + y) / 2) / 2` on `(s, inf)`.
    """
    from scipy.special import airy

    if s > 30:
        return -2 / 3 * s * math.sqrt(s) - math.log(4 * math.sqrt(math.pi) * s**0.75)
    if s < -8:
        return 0.0
    nodes, weights = np.polynomial.legendre.leggauss(64)
    half_width = 12 + max(-s, 0)
    x, sqrt_weights = s + half_width * (nodes + 1), np.sqrt(half_width * weights)
    eigenvalues = np.linalg.eigvalsh(
        sqrt_weights[:, None] * airy((x[:, None] + x) / 2)[0] / 2 * sqrt_weights
    )
    return math.log(-math.expm1(np.log1p(-np.minimum(eigenvalues, 1 - 1e-16)).sum()))


def _cluster_vertices(adjacency: Any, block_count: int, rng: np.random.Generator) -> np.ndarray:
    """Return each vertex's block index, from normalised spectral clustering."""
    from scipy.cluster.vq import kmeans, vq

    if block_count == 1:
        return np.zeros(adjacency.shape[0], np.int64)
    scale = 1 / np.sqrt(np.maximum(adjacency.sum(axis=1), 1))
    _, vectors = compute_leading_eigenpairs(
        adjacency.multiply(scale).multiply(scale[:, None]).tocsr(), block_count
    )
    points = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return np.unique(vq(points, kmeans(points, block_count, rng=rng)[0])[0], return_inverse=True)[1]


def _compute_statistic(first: Any, second: Any, blocks: np.ndarray) -> tuple[float, str | None]:
    """Return the statistic, and a description of the violated Wigner matrix condition, if any."""
    n, block_sizes = len(blocks), np.bincount(blocks)
    membership = np.eye(len(block_sizes))[blocks]
    entry_counts = np.maximum(np.outer(block_sizes, block_sizes) - np.diag(block_sizes), 1)
    p, q = (membership.T @ (graph @ membership) / entry_counts for graph in (first, second))
    scaled = (first - second).tocoo()
    variances = (n - 1) * (p * (1 - p) + q * (1 - q))[blocks[scaled.row], blocks[scaled.col]]
    scaled.data /= np.sqrt(np.maximum(variances, 1e-12))
    # Unequal squared row norms shift the spectral edge outward by about their variance.
    squared_row_norms = np.bincount(scaled.row, scaled.data**2, n)
    edge_shift = n ** (2 / 3) * squared_row_norms.var()
    max_norm, mean_norm = squared_row_norms.max(), squared_row_norms.mean()
    violation = None
    if edge_shift > _MAX_SPECTRAL_EDGE_SHIFT:
        violation = (
            f"the estimated spectral edge shift must be at most {_MAX_SPECTRAL_EDGE_SHIFT:g}; "
            f"got {edge_shift:.3g}"
        )
    elif max_norm > _MAX_ROW_NORM_RATIO * mean_norm:
        violation = (
            "the ratio of the maximum to the mean squared row norm must be at most "
            f"{_MAX_ROW_NORM_RATIO:g}; got {max_norm / mean_norm:.3g}"
        )
    eigenvalues, _ = compute_leading_eigenpairs(scaled.tocsr(), 1)
    return n ** (2 / 3) * (abs(eigenvalues[0]) - 2), violation
