"""Counts and moments under the edge null, each computed by the core on first use.

A pair's *class* holds the counts that the null conditions on, and its *pattern* adds the observed
counts in group a. `rust/core/src/edge_null` defines both.
"""

import dataclasses
import functools
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .. import _core
from .._data import GraphCollection
from .._design import TwoGroups
from .._features import open_store_views
from .._types import FloatArray, IntArray
from .tails import LatticeSum

if TYPE_CHECKING:
    from .._core import NuisanceModel

#: Up to this many varying pairs, the degree and spectral statistics are resampled.
#: `docs/level-and-power.md` has the supporting measurements.
MAX_RESAMPLED_PAIRS = 400_000


@dataclasses.dataclass(frozen=True)
class PatternCounts:
    """The distinct patterns. Per-direction arrays have the shape (patterns, 2)."""

    classes: IntArray
    #: The exchangeable edges that are in group a.
    exchangeable_in_a: IntArray
    #: The matched pairs of graphs that both have the edge.
    concordant_counts: IntArray
    #: The number of vertex pairs with each pattern.
    pair_counts: IntArray

    @property
    def exchangeable_counts(self) -> IntArray:
        """The number of edges that the null reassigns, per direction."""
        return self.classes[:, :2] + self.classes[:, 2:3] + self.classes[:, 3:]

    @property
    def exchangeable_in_b(self) -> IntArray:
        return self.exchangeable_counts - self.exchangeable_in_a

    @property
    def counts_in_a(self) -> IntArray:
        return self.exchangeable_in_a + self.concordant_counts

    @property
    def counts_in_b(self) -> IntArray:
        return self.exchangeable_in_b + self.concordant_counts


class OutcomePmfs(NamedTuple):
    """The probability mass functions of several classes, with one entry per outcome."""

    class_indices: IntArray
    exchangeable_in_a: IntArray
    probabilities: FloatArray


class RowMoments(NamedTuple):
    """The sums of `z`, of `z^2` and of the variance of `z` over each matrix row."""

    z: FloatArray
    squares: FloatArray
    variances: FloatArray
    #: The variance and a conservative third cumulant of the degree statistic.
    degree_cumulants: tuple[float, float]


def _get_binarized_view(edge_null: _core.EdgeNull) -> _core.StoreView:
    return edge_null.view


class EdgeNullDistribution:
    def __init__(
        self, graphs: GraphCollection, groups: TwoGroups, *, weighted: bool = True
    ) -> None:
        self.graphs, self.groups = graphs, groups
        self.shards = open_store_views(graphs, weighted=weighted).map_lazily(
            _core.EdgeNull, *groups
        )
        #: The 0/1 graphs that the null randomizes, in the order of `groups.order`.
        self.binarized_views = self.shards.map_lazily(_get_binarized_view)
        self.row_count = (1 + graphs.directed) * graphs.non_isolated_count
        #: The core counts `z` and its variance in integer multiples of these units.
        self.z_unit = 1 / math.sqrt(groups.a_count * groups.b_count)
        self.variance_unit = 1.0 if groups.paired else 1 / (graphs.graph_count - 1)

    @property
    def nuisance_model(self) -> NuisanceModel:
        """The model of `binarized_views`: one mean, or one per matched pair."""
        indices = np.arange(self.graphs.graph_count, dtype=np.uint32)
        strata = indices % (self.groups.a_count if self.groups.paired else 1)
        return {"observation_indices": indices, "strata": strata, "basis": np.empty(0)}

    @functools.cached_property
    def patterns(self) -> PatternCounts:
        """The patterns in sorted order, so that those of one class are adjacent."""
        shards = self.shards.map(_core.EdgeNull.count_patterns)
        rows = [
            [*pair_class, *counts_in_a, *concordant_counts, pair_count]
            for shard in shards
            for pair_class, counts_in_a, concordant_counts, pair_count in zip(
                shard["classes"],
                shard["counts_in_a"],
                shard["concordant_counts"],
                shard["pair_counts"],
                strict=True,
            )
        ]
        table = np.array(rows, np.int64).reshape(-1, 9)
        fields, pair_counts = table[:, :-1], table[:, -1]
        if len(shards) > 1:
            fields, inverse = np.unique(fields, axis=0, return_inverse=True)
            pair_counts = np.zeros(len(fields), np.int64)
            np.add.at(pair_counts, inverse, table[:, -1])
        return PatternCounts(fields[:, :4], fields[:, 4:6], fields[:, 6:], pair_counts)

    def compute_pmfs(self, classes: IntArray) -> OutcomePmfs:
        pmfs = _core.compute_outcome_pmfs(
            self.graphs.graph_count, self.groups.a_count, self.groups.paired, classes.tolist()
        )
        return OutcomePmfs(
            np.array(pmfs["class_indices"], np.int64),
            np.array(pmfs["counts_in_a"], np.int64).reshape(-1, 2),
            np.array(pmfs["probabilities"]),
        )

    @functools.cached_property
    def _class_offsets(self) -> IntArray:
        """The index of each class's first pattern."""
        return np.flatnonzero(np.diff(self.patterns.classes, axis=0, prepend=-1).any(axis=1))

    @functools.cached_property
    def _pmfs(self) -> OutcomePmfs:
        return self.compute_pmfs(self.patterns.classes[self._class_offsets])

    @property
    def _class_pair_counts(self) -> IntArray:
        return np.add.reduceat(self.patterns.pair_counts, self._class_offsets)

    @property
    def outcomes(self) -> tuple[IntArray, IntArray]:
        """The exchangeable edges in group a and in group b, for every outcome of every class."""
        totals = self.patterns.exchangeable_counts[self._class_offsets][self._pmfs.class_indices]
        return self._pmfs.exchangeable_in_a, totals - self._pmfs.exchangeable_in_a

    def build_lattice_sum(self, terms: IntArray) -> LatticeSum:
        """Return the distribution of a sum over pairs, given its term for each of `outcomes`."""
        pmfs = self._pmfs
        return LatticeSum(pmfs.class_indices, terms, pmfs.probabilities, self._class_pair_counts)

    @functools.cached_property
    def is_large(self) -> bool:
        """Whether there are too many varying pairs to resample."""
        is_varying = np.bincount(self._pmfs.class_indices) > 1
        return bool(self._class_pair_counts[is_varying].sum() > MAX_RESAMPLED_PAIRS)

    @functools.cached_property
    def row_moments(self) -> RowMoments:
        self.shards.check_memory("the per-vertex moments", 40 * self.row_count)
        directed, a, b = self.graphs.directed, self.groups.a_count, self.groups.b_count
        needs_all_fields = directed or a != b
        field_count = len(_core.MOMENT_FIELD_NAMES) // (1 if needs_all_fields else 2)
        dtype = np.dtype([(name, np.float64) for name in _core.MOMENT_FIELD_NAMES[:field_count]])
        z, squares, variances = np.empty((3, self.row_count))
        covariance_products = np.empty(self.row_count if directed else 0)
        row_variance = skewness_sum = 0.0

        def fetch_moments(start: int, stop: int) -> np.ndarray:
            kernel = _core.EdgeNull.compute_moments
            return self.shards.map_sum(kernel, start, stop, needs_all_fields).view(dtype)

        def sum_cross_products(name: str) -> FloatArray:
            """Return twice the sum of the products of field `name` over distinct edges of a row."""
            return sums[name] ** 2 - sums[f"{name}_squares"]

        for rows, sums in self.shards.iterate_blocks(self.row_count, dtype.itemsize, fetch_moments):
            z[rows] = sums["contrast"] * self.z_unit
            squares[rows] = sums["contrast_squares"] * self.z_unit**2
            variances[rows] = sums["variance"] * self.variance_unit
            inverse = 1 / np.maximum(sums["variance"], 1)
            row_variance += 2 * (sum_cross_products("variance") * inverse * inverse).sum()
            if a != b:
                products = np.maximum(sum_cross_products("third_moment"), 0)
                skewness_sum += 4 * (products * inverse**3).sum()
            if directed:
                covariance_products[rows] = sum_cross_products("covariance")
        variance = row_variance
        if directed:
            outgoing, incoming = np.maximum(variances / self.variance_unit, 1).reshape(2, -1)
            variance += 4 * (covariance_products[: len(outgoing)] / outgoing / incoming).sum()
        skew = (b - a) * self.z_unit / max(self.graphs.graph_count - 2, 1)
        # With reciprocal edges, a vertex's two rows act as one term of twice the magnitude.
        inflation = max(variance / row_variance, 1.0) if row_variance else 1.0
        third_cumulant = (
            4 * inflation * variance + inflation**2 * skewness_sum * skew**2 / self.variance_unit
        )
        return RowMoments(z, squares, variances, (variance, third_cumulant))
