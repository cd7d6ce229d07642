"""The null distribution of `z` on a single edge."""

import functools

import numpy as np

from .._permutation import FLOAT32_TIE_TOLERANCE
from .._types import FloatArray
from .distribution import EdgeNullDistribution


class SingleEdgePmfs:
    """One PMF of `z` for each exchangeable count that occurs in the data."""

    def __init__(self, distribution: EdgeNullDistribution) -> None:
        graph_count, patterns = distribution.graphs.graph_count, distribution.patterns
        edge_counts = np.bincount(
            patterns.exchangeable_counts.ravel(),
            np.repeat(patterns.pair_counts, 2),
            graph_count + 1,
        )
        varying_counts = np.flatnonzero(edge_counts[1:graph_count]) + 1
        classes = np.pad(varying_counts[:, None], ((0, 0), (0, 3)))
        self._pmf_indices, counts_in_a, self._probabilities = distribution.compute_pmfs(classes)
        totals = varying_counts[self._pmf_indices]
        #: The value of `z` in each outcome.
        self.z = (
            graph_count * counts_in_a[:, 0] - distribution.groups.a_count * totals
        ) * distribution.z_unit
        #: The variances of `z` and of `z^2`, indexed by exchangeable count.
        self.variances, self.square_variances = np.zeros((2, graph_count + 1))
        self.variances[varying_counts] = self._compute_means(self.z**2)
        self.centered_squares = self.z**2 - self.variances[totals]
        square_variances = self._compute_means(self.centered_squares**2)
        self.square_variances[varying_counts] = np.where(
            square_variances > 1e-9, square_variances, 0
        )
        self._scores = self.z / np.sqrt(self.variances[totals])
        self.varying_edge_count = int(edge_counts[varying_counts].sum())
        order = np.argsort(np.abs(self._scores))
        #: The absolute standard scores of all outcomes, in ascending order.
        self.magnitudes = np.abs(self._scores)[order]
        #: The expected number of edges with at least each of `magnitudes`.
        self.expected_exceedances = np.cumsum(
            (edge_counts[totals] * self._probabilities)[order][::-1]
        )[::-1]

    def _compute_means(self, values: FloatArray) -> FloatArray:
        return np.bincount(self._pmf_indices, self._probabilities * values)

    @functools.cached_property
    def variance_proxy(self) -> float:
        """The smallest factor on the variance for which every PMF is sub-Gaussian."""
        tilts = np.outer([1, -1], np.geomspace(0.02, 12, 48)).ravel()
        offsets, proxy = np.flatnonzero(np.diff(self._pmf_indices, prepend=-1)), 1.0
        for chunk in np.array_split(tilts, min(1 + len(self._pmf_indices) // 1000, len(tilts))):
            terms = self._probabilities * np.exp(np.minimum(np.outer(chunk, self._scores), 700))
            moments = np.add.reduceat(terms, offsets, axis=1).max(axis=1)
            proxy = max(proxy, float((2 * np.log(moments) / chunk**2).max()))
        # The maximum may lie between two tilts.
        return proxy * (1.05 if proxy > 1.001 else 1.001)

    def get_expected_exceedances(self, magnitudes: FloatArray) -> FloatArray:
        indices = np.searchsorted(self.magnitudes, magnitudes * (1 - FLOAT32_TIE_TOLERANCE))
        return self.expected_exceedances[indices.clip(max=len(self.expected_exceedances) - 1)]
