"""Higher criticism of the pairs' p-values."""

import math
from typing import TYPE_CHECKING, Unpack

import numpy as np

from .. import _core, _validation
from .._api.memory import report_peak_memory_requirement
from .._api.statistics import load_two_groups
from .._data import Data
from .._errors import InputError
from .._features import StoreViews, open_store_views
from .._features.store_views import to_nuisance_model
from .._io.options import LoadOptions
from .._permutation import ContrastBatch, ContrastScheme, NullDistribution, resample_statistic
from .._types import FloatArray, GraphInput, IntArray, RngLike
from ._permuted import prepare_permutation_test
from ._result import Published, build_result, compute_log_pvalue

if TYPE_CHECKING:
    from .._core import NuisanceModel

#: The limit on the pair count times the permutation count of one kernel call.
_MAX_CHUNK_ENTRIES = 1 << 21
#: The memory per pair for its fit and for one chunk of permutations.
_BYTES_PER_PAIR = 320


def higher_criticism(
    a: GraphInput | Data,
    b: GraphInput | None = None,
    *,
    alpha: float = 0.05,
    n_resamples: int = 999,
    rng: RngLike = 0,
    **options: Unpack[LoadOptions],
) -> Published:
    """Higher criticism: do more pairs have small p-values than the null hypothesis predicts?

    Each of the `N` pairs that vary gets a p-value from Fisher's exact test. Let `F` be the fraction
    of p-values at or below a threshold, and `t` its null expectation, which for discrete p-values
    is less than the threshold. The statistic is the maximum of `sqrt(N) (F - t) / sqrt(t (1 - t))`
    over `t <= 0.5`. Whole graphs are permuted, so the type I error is controlled under any
    dependence between edges. It raises `InputError` if there are too few permutations to reject.

    Parameters
    ----------
    a, b
        Two groups of graphs, or the result of `load`.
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
    Donoho and Jin, "Higher criticism for detecting sparse heterogeneous mixtures", Annals of
    Statistics, 2004.

    Examples
    --------
    >>> from netcontrast import literature, models
    >>> p, q = models.erdos_renyi(40, 0.1), models.erdos_renyi(40, 0.5)
    >>> literature.higher_criticism(p.sample(8, rng=1), q.sample(8, rng=2)).reject
    True
    """
    graphs, alpha = load_two_groups(a, b, options), _validation.check_fraction("alpha", alpha)
    _, scheme = prepare_permutation_test(graphs, n_resamples, rng)
    if scheme.min_pvalue > alpha:
        raise InputError(
            f"higher criticism could never reject at alpha={alpha:g}: with {scheme.description}, "
            f"the smallest attainable p-value is {scheme.min_pvalue:.2g}; use compare"
        )
    views = open_store_views(graphs, weighted=False)
    table_bytes = 100 * graphs.graph_count * (graphs.group_sizes[0] + 1)
    pair_count = min(int(graphs.edge_counts.sum()), graphs.n_vertices**2)
    with report_peak_memory_requirement(views, max(table_bytes, _BYTES_PER_PAIR * pair_count)):
        views.check_memory("the table of p-values", table_bytes)
        distribution = _resample_higher_criticism(views, scheme, *graphs.group_sizes)
    log_pvalue = compute_log_pvalue(distribution)
    return build_result("higher criticism", graphs, distribution.observed, log_pvalue, alpha)


def _resample_higher_criticism(
    views: StoreViews, scheme: ContrastScheme, a_count: int, b_count: int
) -> NullDistribution:
    probabilities, ranks = _tabulate_fisher_test(a_count, b_count)
    model = to_nuisance_model(scheme.design)
    pair_counts = views.map_sum(_count_pairs_by_total, model)
    weights = (pair_counts[:, None] * probabilities).ravel()
    expected_counts = np.bincount(ranks.ravel(), weights).astype(float)
    max_entries = min(_MAX_CHUNK_ENTRIES, views.available_memory // 128)
    chunk_size = max(1, max_entries // max(int(pair_counts.sum()), len(expected_counts)))

    def compute_statistics(batch: ContrastBatch) -> FloatArray:
        statistics = []
        for start in range(0, len(batch), chunk_size):
            is_in_a = (batch.contrasts[start : start + chunk_size, 0] > 0).astype(np.float64)
            counts = views.map_sum(_count_pairs_by_rank, model, is_in_a, ranks)
            statistics.append(_compute_higher_criticism(counts, expected_counts))
        return np.concatenate(statistics)

    return resample_statistic(scheme, compute_statistics)


def _tabulate_fisher_test(a: int, b: int) -> tuple[FloatArray, IntArray]:
    """Return the probability and the p-value rank of each (total count, count in a) of an edge."""
    from scipy.stats import hypergeom

    log_pmfs = hypergeom.logpmf(np.arange(a + 1), a + b, a, np.arange(a + b + 1)[:, None])
    probabilities: FloatArray = np.exp(np.asarray(log_pmfs))
    pvalues = np.empty_like(probabilities)
    for total, pmf in enumerate(probabilities):
        ascending = np.sort(pmf)
        indices = np.searchsorted(ascending, pmf * (1 + 1e-9), "right") - 1
        pvalues[total] = np.cumsum(ascending)[indices]
    ranks = np.unique(np.log(pvalues.clip(1e-300, 1)).round(8), return_inverse=True)[1]
    return probabilities, ranks.reshape(probabilities.shape)


def _count_edges(view: _core.StoreView, model: NuisanceModel, is_in_a: FloatArray) -> IntArray:
    """Return each varying pair's edge count in all graphs, then in each permutation's group a."""
    graph_count = is_in_a.shape[1]
    rows = np.vstack([np.ones(graph_count), is_in_a])
    sums = view.fit_pairs(model, rows[0], rows.ravel(), 0.0)["mean_products"]
    counts = np.rint(sums).astype(np.intp).reshape(-1, len(rows))
    return counts[counts[:, 0] < graph_count]


def _count_pairs_by_total(view: _core.StoreView, model: NuisanceModel) -> IntArray:
    graph_count = len(model["observation_indices"])
    totals = _count_edges(view, model, np.empty((0, graph_count)))[:, 0]
    return np.bincount(totals, minlength=graph_count + 1)


def _count_pairs_by_rank(
    view: _core.StoreView, model: NuisanceModel, is_in_a: FloatArray, ranks: IntArray
) -> IntArray:
    """Return, for each permutation, the number of pairs with each distinct p-value."""
    counts, permutation_count, rank_count = (
        _count_edges(view, model, is_in_a),
        len(is_in_a),
        ranks.max() + 1,
    )
    bins = ranks[counts[:, :1], counts[:, 1:]] + rank_count * np.arange(permutation_count)
    histogram = np.bincount(bins.ravel(), minlength=rank_count * permutation_count)
    return histogram.reshape(permutation_count, rank_count)


def _compute_higher_criticism(counts: IntArray, expected_counts: FloatArray) -> FloatArray:
    pair_count = max(counts[0].sum(), 1)
    t = expected_counts.cumsum() / pair_count
    is_used = (t > 0) & (t <= 0.5 + 1e-9)
    t, fractions = t[is_used], counts.cumsum(axis=1)[:, is_used] / pair_count
    return (math.sqrt(pair_count) * (fractions - t) / np.sqrt(t * (1 - t))).max(axis=1, initial=0)
