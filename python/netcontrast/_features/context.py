"""Loaded graphs together with a design: the input of every analysis."""

import copy
import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._data import GraphCollection
from .._design import DesignMatrix
from .._permutation import LabelPermutations
from .._types import FloatArray
from .compaction import drop_constant_pairs
from .eigen import regularize_degrees
from .fits import RegressionFitter
from .gram import GramMatrix
from .store_views import open_store_views, to_nuisance_model

if TYPE_CHECKING:
    from .._core import AggregationRange, Fold


class AnalysisContext:
    def __init__(
        self, graphs: GraphCollection, design: DesignMatrix, seed: int, one_sided: bool = False
    ) -> None:
        self.design, self.seed = design, seed
        self.permutations = LabelPermutations(design, one_sided)
        self.gram = GramMatrix(graphs, design)
        self.weighted = graphs.max_abs_weight is not None
        #: The kernels divide all weights by the largest. Sizes of summed units are per unit.
        self.weight_scale = (graphs.max_abs_weight or 1.0) / (graphs.summed_unit_count or 1)
        #: Statistics are reported in the weights' units, unless their powers could overflow.
        self.display_scale = self.weight_scale if 1e-50 < self.weight_scale < 1e50 else 1.0
        self.directions_per_pair = 1 + graphs.directed
        self._set_graphs(graphs, int(graphs.edge_counts.sum()))
        #: Whether each vertex's or block's score is divided by its own standard deviation.
        self.standardizes_scores = True

    def _set_graphs(self, graphs: GraphCollection, edge_count: int) -> None:
        self.graphs, self.edge_count = graphs, edge_count
        self.views = open_store_views(graphs)
        self.fitter = RegressionFitter(graphs, self.design, self.views)
        #: A directed graph has one row for each vertex's out-edges and one for its in-edges.
        self.matrix_dimension = self.directions_per_pair * graphs.non_isolated_count
        #: An upper bound on the number of distinct edges over all graphs.
        self.max_entry_count = min(
            edge_count, self.directions_per_pair * math.comb(graphs.non_isolated_count, 2)
        )

    def without_standardization(self) -> AnalysisContext:
        """Return a copy for a step in a series, whose variance would include the step itself."""
        context = copy.copy(self)
        context.standardizes_scores = False
        vars(context).pop("_compacted", None)
        return context

    @property
    def compacted(self) -> AnalysisContext:
        """A context without the pairs that are equal in all graphs, if that saves much work.

        Its vertex indices differ, so it suits only statistics that are summed over the vertices.
        """
        return self._compacted or self

    @functools.cached_property
    def _compacted(self) -> AnalysisContext | None:
        # This summary includes the constant pairs, so it is cached before they are dropped.
        _ = self.mean_square_weight
        if (selection := drop_constant_pairs(self.graphs)) is None:
            return None
        context = copy.copy(self)
        context._set_graphs(*selection)
        context._compacted = None
        return context

    @functools.cached_property
    def totals(self) -> FloatArray:
        """Each observation's edge count or total weight, up to a common additive constant."""
        totals = self.graphs.inner_products.totals if self.weighted else self.graphs.edge_counts
        return self.design.average_samples((totals - totals[0]).astype(np.float64))

    @functools.cached_property
    def mean_square_weight(self) -> float:
        if not (self.weighted and self.edge_count):
            return 1.0
        return float(self.graphs.inner_products.raw.trace()) / self.edge_count

    def sum_variances(
        self, aggregation: AggregationRange, held_out: Fold | None = None
    ) -> FloatArray:
        """Return the sum of the pairs' null variances of `z` in each row or block."""
        model = to_nuisance_model(self.design)
        sums = self.views.map_sum(_core.StoreView.sum_variances, model, aggregation, held_out)
        return sums * self.design.observation_count

    def compute_regularized_degrees(self, held_out: Fold | None = None) -> FloatArray:
        variances = self.sum_variances({"start": 0, "stop": self.matrix_dimension}, held_out)
        return regularize_degrees(variances, self.mean_square_weight)
