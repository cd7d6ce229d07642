"""The Asymp-Chi2 statistic, and an estimate of its actual type I error rate."""

import math
import sys

import numpy as np

from .._data.collection import GraphCollection
from .._design import TwoGroups
from .._edge_null import EdgeNullDistribution
from .._types import FloatArray, IntArray


class WelchSum:
    """The sum over vertex pairs of the squared Welch t-statistic of the edge indicator."""

    def __init__(self, data: GraphCollection) -> None:
        self._data, (self._size_a, self._size_b) = data, data.group_sizes
        groups = TwoGroups(list(range(data.graph_count)), self._size_a, False)
        patterns = EdgeNullDistribution(data, groups, weighted=False).patterns
        #: `_pair_counts[k]` vertex pairs (ordered if directed) have an edge in `_x[k]` graphs of
        #: group a and `_y[k]` graphs of group b.
        self._x, self._y = patterns.counts_in_a.ravel(), patterns.counts_in_b.ravel()
        self._pair_counts = patterns.pair_counts.repeat(patterns.counts_in_a.shape[1]).astype(
            np.float64
        )
        self._degrees_of_freedom = max(math.comb(data.n_vertices, 2) * (1 + data.directed), 1)
        self.statistic = float(
            (self._pair_counts * self._compute_squared_statistics(self._x, self._y)).sum()
        )

    def _compute_squared_statistics(self, x: IntArray, y: IntArray) -> FloatArray:
        """Return the squared t-statistics for edge counts `x` in group a and `y` in group b.

        The value is infinite for an edge that is in every graph of one group and none of the other.
        """
        p, q = x / self._size_a, y / self._size_b
        variances = p * (1 - p) / (self._size_a - 1) + q * (1 - q) / (self._size_b - 1)
        zero_variance_values = np.where(p == q, 0, np.inf)
        return np.divide((p - q) ** 2, variances, out=zero_variance_values, where=variances > 0)

    @property
    def log_pvalue(self) -> float:
        from scipy.special import chdtrc

        if math.isinf(self.statistic):
            return math.log(sys.float_info.min)
        shape, x = self._degrees_of_freedom / 2, self.statistic / 2
        if (tail := chdtrc(self._degrees_of_freedom, 2 * x)) > 1e-300:
            return math.log(tail)
        # The tail underflows, so use the first term of the incomplete gamma continued fraction.
        return shape * math.log(x) - x - math.log(x - shape + 1) - math.lgamma(shape)

    def estimate_type_i_error(self, alpha: float) -> float:
        """Return the null rejection probability, conditional on each edge's total count."""
        from scipy.special import chdtrc, chdtri
        from scipy.stats import hypergeom

        pairs_by_total = np.bincount(self._x + self._y, self._pair_counts)
        mean = variance = expected_infinite_count = 0.0
        for total in np.flatnonzero(pairs_by_total).tolist():
            x = np.arange(max(total - self._size_b, 0), min(total, self._size_a) + 1)
            pmf = np.exp(hypergeom.logpmf(x, self._data.graph_count, self._size_a, total))
            squares = self._compute_squared_statistics(x, total - x)
            expected_infinite_count += pairs_by_total[total] * pmf[np.isinf(squares)].sum()
            squares[np.isinf(squares)] = 0
            pair_mean = (pmf * squares).sum()
            mean += pairs_by_total[total] * pair_mean
            variance += pairs_by_total[total] * (pmf * (squares - pair_mean) ** 2).sum()
        critical_value = float(chdtri(self._degrees_of_freedom, alpha))
        tail = float(mean > critical_value)
        if variance > 0:
            # Satterthwaite approximation: a scaled chi-square with the same mean and variance.
            scale = variance * self._estimate_variance_inflation() / (2 * mean)
            tail = float(chdtrc(mean / scale, critical_value / scale))
        return 1 - (1 - tail) * math.exp(-expected_infinite_count)

    def _estimate_variance_inflation(self) -> float:
        """Return the factor by which dependence between edges inflates the statistic's variance.

        The factor is the sum of squared covariances between all vertex pairs, divided by the sum of
        squared variances. Both are estimated within groups, so a group difference adds nothing.
        """
        gram, size_a = self._data.shared_edge_counts, self._size_a
        covariance_sum = variance_sum = 0.0
        for group_gram, counts in (
            (gram[:size_a, :size_a], self._x),
            (gram[size_a:, size_a:], self._y),
        ):
            group_size = len(group_gram)
            covariance_sum += group_size * _estimate_squared_covariance_sum(
                group_gram.astype(np.float64)
            )
            # `products / perm(group_size, 4)` is an unbiased estimate of (p (1 - p))^2.
            products = counts * (counts - 1.0) * (group_size - counts) * (group_size - counts - 1)
            variance_sum += (
                group_size * (self._pair_counts * products).sum() / math.perm(group_size, 4)
            )
        return max(covariance_sum / variance_sum, 1.0) if variance_sum else 1.0


def _estimate_squared_covariance_sum(gram: FloatArray) -> float:
    """Return an unbiased estimate of the sum of squared covariances, by U-centring `gram`."""
    graph_count, off_diagonal = len(gram), 1 - np.eye(len(gram))
    row_means = (gram * off_diagonal).sum(axis=1) / (graph_count - 2)
    centred = (
        gram - row_means - row_means[:, None] + row_means.sum() / (graph_count - 1)
    ) * off_diagonal
    return float(np.square(centred).sum()) / (graph_count * (graph_count - 3))
