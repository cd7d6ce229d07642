"""Boot-Frobenius and Boot-Spectral, which permute whole graphs."""

import math
from typing import TYPE_CHECKING, Unpack

import numpy as np

from .. import _validation
from .._api.design_arguments import DesignSpec, parse_design
from .._api.statistics import (
    compute_difference_norm,
    compute_frobenius_ratio,
    compute_row_sums,
    compute_split_half_sums,
    get_common_group_size,
    load_two_groups,
)
from .._data import Data, GraphCollection
from .._features import AnalysisContext, EdgeFeatureMatrix, eigen, open_store_views
from .._io.options import LoadOptions
from .._permutation import MonteCarloScheme, PermutationScheme, resample_statistic
from .._types import FloatArray, GraphInput, RngLike
from ._result import Published, build_result, compute_log_pvalue

if TYPE_CHECKING:
    from .._core import StatisticsRequest


def boot_frobenius(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    alpha: float = 0.05,
    n_resamples: int = 999,
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Published:
    """Boot-Frobenius: permute whole graphs under `mu_hat / sigma_hat`.

    Parameters
    ----------
    a, b
        Two equal groups of two or more graphs, or the result of `load`.
        Any nonzero weight counts as an edge.
    alpha : float
        The significance level.
    n_resamples : int
        The number of permutations.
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
    >>> p, q = models.erdos_renyi(40, 0.1), models.erdos_renyi(40, 0.5)
    >>> literature.boot_frobenius(p.sample(6, rng=1), q.sample(6, rng=2)).reject
    True
    """
    graphs = load_two_groups(a, b, options)
    observed, _ = compute_frobenius_ratio(graphs, "Boot-Frobenius")
    gram, generator = graphs.shared_edge_counts, _validation.create_generator(rng)

    def draw_ratio() -> float:
        # The statistic depends on the order within groups, so contrasts cannot represent it.
        order = generator.permutation(graphs.graph_count)
        mu, sigma_squared = compute_split_half_sums(gram[order[:, None], order])
        return mu / math.sqrt(sigma_squared or 1)

    def compute_ratios(indices: range) -> FloatArray:
        return np.array([draw_ratio() if index else observed for index in indices])

    scheme = MonteCarloScheme(_validation.check_integer("n_resamples", n_resamples, 1, 10**7))
    log_pvalue = compute_log_pvalue(resample_statistic(scheme, compute_ratios))
    return build_result("Boot-Frobenius", graphs, observed, log_pvalue, alpha)


def boot_spectral(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    alpha: float = 0.05,
    n_resamples: int = 999,
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Published:
    """Boot-Spectral: permute whole graphs under `‖S-‖op / sqrt(‖S+‖row)`.

    Parameters
    ----------
    a, b
        Two groups of equal size, or the result of `load`.
        Any nonzero weight counts as an edge.
    alpha : float
        The significance level.
    n_resamples : int
        The number of permutations.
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
    >>> p, q = models.erdos_renyi(40, 0.1), models.erdos_renyi(40, 0.5)
    >>> literature.boot_spectral(p.sample(4, rng=1), q.sample(4, rng=2)).reject
    True
    """
    graphs = load_two_groups(a, b, options)
    get_common_group_size(graphs)
    context, scheme = prepare_permutation_test(graphs, n_resamples, rng)
    matrix = EdgeFeatureMatrix(context, open_store_views(graphs, weighted=False))
    request: StatisticsRequest = {
        "norm": eigen.build_norm_options(np.ones(context.matrix_dimension))
    }
    norms = resample_statistic(scheme, lambda batch: matrix.evaluate_batch(batch, request)["norms"])
    ratio = compute_difference_norm(graphs) / math.sqrt(compute_row_sums(graphs).max(initial=1))
    return build_result("Boot-Spectral", graphs, ratio, compute_log_pvalue(norms), alpha)


def prepare_permutation_test(
    graphs: GraphCollection, n_resamples: int, rng: RngLike
) -> tuple[AnalysisContext, PermutationScheme]:
    seed = _validation.draw_seed(_validation.create_generator(rng))
    context = AnalysisContext(graphs, parse_design(graphs, DesignSpec()), seed)
    n_resamples = _validation.check_integer("n_resamples", n_resamples)
    return context, PermutationScheme(context.permutations, n_resamples, seed)
