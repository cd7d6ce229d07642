"""Boot-ASE and Boot-EPA: parametric bootstrap tests based on low-rank estimates of two graphs."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Unpack

import numpy as np

from .. import _validation, models
from .._api.statistics import load_two_groups
from .._data import Data
from .._data.collection import GraphCollection
from .._errors import InputError
from .._io.options import LoadOptions
from .._permutation import MonteCarloScheme, resample_statistic
from .._types import FloatArray, GraphInput, RngLike
from ._matrices import build_adjacency_matrices, compute_leading_eigenpairs
from ._result import Published, build_result, compute_log_pvalue

#: Limits on the input. `docs/published.md` reports the simulations that calibrated the first two.
_MIN_SIGNAL_TO_NOISE = 2.0
_MIN_VERTICES_PER_CUBED_RANK = 25
_MAX_VERTICES = 5000


class LowRankEstimate(NamedTuple):
    """The leading eigenpairs of an adjacency matrix."""

    values: FloatArray
    vectors: FloatArray


type EstimateDistance = Callable[[LowRankEstimate, LowRankEstimate], float]


def boot_ase(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    rank: int = 1,
    alpha: float = 0.05,
    n_resamples: int = 199,
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Published:
    """Boot-ASE: bootstrap the Procrustes distance between two graphs' spectral embeddings.

    Raises `InputError` if the graphs are too sparse or too small for `rank`, or have more than
    5,000 vertices.

    Parameters
    ----------
    a, b
        One undirected graph per group, or a `Data` object from `load`.
        Every nonzero weight counts as an edge.
    rank : int
        The rank of the estimated matrices of edge probabilities.
    alpha : float
        The significance level.
    n_resamples : int
        The number of bootstrap pairs of graphs to sample from each graph's estimate.
    rng : optional
        A seed or generator.
    **options
        Passed to `load`.

    Returns
    -------
    Published

    References
    ----------
    Tang, Athreya, Sussman, Lyzinski and Priebe, "A semiparametric two-sample hypothesis testing
    problem for random graphs", Journal of Computational and Graphical Statistics, 2017.

    Examples
    --------
    >>> from netcontrast import literature, models
    >>> p, q = models.erdos_renyi(60, 0.4), models.erdos_renyi(60, 0.7)
    >>> literature.boot_ase(p.sample(rng=1), q.sample(rng=2), n_resamples=19).pvalue
    0.05
    """
    return _run_bootstrap_test(
        "Boot-ASE",
        compute_procrustes_distance,
        load_two_groups(a, b, options),
        rank,
        alpha,
        n_resamples,
        rng,
    )


def boot_epa(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    rank: int = 1,
    alpha: float = 0.05,
    n_resamples: int = 199,
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Published:
    """Boot-EPA: bootstrap the Frobenius distance between two graphs' low-rank estimates.

    Raises `InputError` if the graphs are too sparse or too small for `rank`, or have more than
    5,000 vertices.

    Parameters
    ----------
    a, b
        One undirected graph per group, or a `Data` object from `load`.
        Every nonzero weight counts as an edge.
    rank : int
        The rank of the estimated matrices of edge probabilities.
    alpha : float
        The significance level.
    n_resamples : int
        The number of bootstrap pairs of graphs to sample from each graph's estimate.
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
    >>> p, q = models.erdos_renyi(60, 0.4), models.erdos_renyi(60, 0.7)
    >>> literature.boot_epa(p.sample(rng=1), q.sample(rng=2), n_resamples=19).pvalue
    0.05
    """
    return _run_bootstrap_test(
        "Boot-EPA",
        compute_frobenius_distance,
        load_two_groups(a, b, options),
        rank,
        alpha,
        n_resamples,
        rng,
    )


def _run_bootstrap_test(
    test_name: str,
    distance: EstimateDistance,
    data: GraphCollection,
    rank: int,
    alpha: float,
    n_resamples: int,
    rng: RngLike,
) -> Published:
    if data.n_vertices > _MAX_VERTICES:
        raise InputError(
            f"{test_name} builds n x n matrices, so the number of vertices must be at most "
            f"{_MAX_VERTICES:,}; got {data.n_vertices:,}; use compare",
            kind="limit",
        )
    graphs = build_adjacency_matrices(data, test_name, 48 * data.n_vertices**2)
    rank = _validation.check_integer("rank", rank, 1, data.n_vertices // 2)
    if not all(is_rank_supported(graph, rank) for graph in graphs):
        raise InputError(
            f"the graphs are too sparse or too small for {test_name} to control its type I error "
            f"rate at rank={rank}; got {data.n_vertices:,} vertices and edge counts "
            f"{data.edge_counts.tolist()}; use compare, or a lower rank"
        )
    n_resamples = _validation.check_integer("n_resamples", n_resamples)
    generator = _validation.create_generator(rng)
    statistic, log_pvalue = run_bootstrap(distance, graphs, rank, n_resamples, generator)
    return build_result(test_name, data, statistic, log_pvalue, alpha)


def compute_procrustes_distance(first: LowRankEstimate, second: LowRankEstimate) -> float:
    x, y = (vectors * np.sqrt(np.abs(values)) for values, vectors in (first, second))
    squared = np.square(x).sum() + np.square(y).sum() - 2 * np.linalg.norm(x.T @ y, "nuc")
    return math.sqrt(max(squared, 0))


def compute_frobenius_distance(first: LowRankEstimate, second: LowRankEstimate) -> float:
    inner_product = first.values @ np.square(first.vectors.T @ second.vectors) @ second.values
    squared = np.square(first.values).sum() + np.square(second.values).sum() - 2 * inner_product
    return math.sqrt(max(squared, 0))


def is_rank_supported(graph: Any, rank: int) -> bool:
    """Return whether the bootstrap controls the type I error rate for `graph` at `rank`.

    The last retained eigenvalue must be at least `_MIN_SIGNAL_TO_NOISE` times the noise level. In
    addition, a low-rank estimate absorbs noise, so its bootstrap distribution is biased low by
    about `sqrt(2 rank^3 / n)` standard deviations. Simulations show this bias only when an
    eigenvalue is negative, so only that case requires a minimum `n`.
    """
    n, (values, _) = graph.shape[0], compute_leading_eigenpairs(graph, rank)
    noise = math.sqrt(graph.sum(axis=1).max() * (1 - graph.nnz / n**2))
    has_small_bias = values.min() > 0 or n >= _MIN_VERTICES_PER_CUBED_RANK * rank**3
    return bool(abs(values[-1]) >= _MIN_SIGNAL_TO_NOISE * noise > 0 and has_small_bias)


def run_bootstrap(
    distance: EstimateDistance,
    graphs: tuple[Any, Any],
    rank: int,
    n_resamples: int,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Return the statistic and the log of the larger of the two graphs' bootstrap p-values."""
    import scipy.sparse

    def sample_estimate(model: models.Model) -> LowRankEstimate:
        edges = model.sample(rng=rng)
        upper = scipy.sparse.csr_array((np.ones(len(edges)), edges.T), graphs[0].shape)
        return LowRankEstimate(*compute_leading_eigenpairs(upper + upper.T, rank))

    def compute_distances(model: models.Model, indices: range) -> FloatArray:
        return np.array(
            [
                distance(sample_estimate(model), sample_estimate(model)) if index else statistic
                for index in indices
            ]
        )

    fitted = [LowRankEstimate(*compute_leading_eigenpairs(graph, rank)) for graph in graphs]
    statistic, log_pvalues = distance(*fitted), []
    for values, vectors in fitted:
        estimate = vectors * values @ vectors.T
        model = models.ier(np.clip((estimate + estimate.T) / 2, 0, 1), directed=False)
        evaluate = functools.partial(compute_distances, model)
        distribution = resample_statistic(MonteCarloScheme(n_resamples), evaluate)
        log_pvalues.append(compute_log_pvalue(distribution))
    return statistic, max(log_pvalues)
