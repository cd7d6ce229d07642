"""The test of two graphs as independent vertex samples of one population graph.

It compares four log ratios of subgraph densities, with jackknife standard errors.
"""

import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._errors import InputError
from .._features.descriptors import gather_graphs
from .._localization import LocalizationOptions, LocalizationResult
from .._permutation import StatisticResult
from .._permutation.student import compute_t_tail
from .._statistics import TestStatistic
from .._types import FloatArray
from .base import OmnibusResult, TestProcedure

if TYPE_CHECKING:
    from .._core import Jackknife

#: The statistics, in the kernel's order.
SUBGRAPH_STATISTIC_TYPES: dict[str, type[TestStatistic]] = {
    name: type(name, (TestStatistic,), {"name": name, "description": f"a change in {text}"})
    for name, text in {
        "density": "edge density",
        "wedge": "the heterogeneity of degrees",
        "triangle": "clustering, given the degrees",
        "path": "assortativity",
    }.items()
}
#: The derivative of each statistic by the logarithm of the vertex count, up to its sign.
_VERTEX_COUNT_EXPONENTS = np.array([2, 1, 0, 0])
#: With fewer vertices or edges, the jackknife is unreliable.
_MIN_VERTEX_COUNT, _MIN_EDGE_COUNT = 20, 20


def _estimate_variances(jackknife: Jackknife) -> FloatArray:
    """The vertex jackknife counts each edge's noise twice, so one copy is subtracted."""
    variances = jackknife["vertex_variances"]
    # A count of 0 has no jackknife variance, but its logarithm is uncertain.
    zero_variances = 2.0 * (jackknife["counts"] == 0)
    return np.maximum(variances - jackknife["edge_variances"], variances / 3) + zero_variances


def _estimate_unlisted_vertices(jackknife: Jackknife) -> tuple[float, float]:
    """Return the log of the true over the listed vertex count, and its variance.

    An edge list omits isolated vertices. This is Chao's estimate of their number.
    """
    isolated, singles, doubles = jackknife["low_degree_counts"]
    if isolated or singles < 2:
        return 0.0, 0.0
    count = singles * (singles - 1) / (2 * doubles + 2)
    variance = count + count**2 * (4 / singles + 1 / (doubles + 1))
    listed_count = jackknife["vertex_count"]
    return math.log1p(count / listed_count), variance / (listed_count + count) ** 2


class VertexSamplingTest(TestProcedure):
    null_name = "vertices"

    @property
    def statistic_types(self) -> dict[str, type[TestStatistic]]:
        return SUBGRAPH_STATISTIC_TYPES

    @property
    def reference(self) -> str:
        return "vertex jackknife"

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def description(self) -> str:
        return (
            "Jackknife t test of each subgraph density ratio. It assumes that each graph is "
            "induced by an independent random sample of vertices, and says nothing about the "
            "variation between whole graphs of one kind."
        )

    @functools.cached_property
    def jackknives(self) -> list[Jackknife]:
        store, sizes = gather_graphs(self.context.graphs)
        for vertex_count, edge_count in sizes:
            if vertex_count < _MIN_VERTEX_COUNT or edge_count < _MIN_EDGE_COUNT:
                raise InputError(
                    f'null="vertices" requires at least {_MIN_VERTEX_COUNT} vertices and '
                    f"{_MIN_EDGE_COUNT} edges per graph; got {vertex_count:,} and {edge_count:,}"
                )
        return _core.compute_jackknives(store, sizes)

    def test_statistics(self, names: list[str], allow_skipping: bool) -> OmnibusResult:
        a, b = (self.jackknives[index] for index in np.argsort(self.context.design.by.values))
        variances = _estimate_variances(a) + _estimate_variances(b)
        graphs = self.context.graphs
        if graphs.options.vertex_count is None and graphs.declared_labels is None:
            # The vertex counts may be too low, so their possible bias counts as variance.
            (bias_a, variance_a), (bias_b, variance_b) = map(_estimate_unlisted_vertices, (a, b))
            squared_error = (bias_a - bias_b) ** 2 + variance_a + variance_b
            variances += _VERTEX_COUNT_EXPONENTS**2 * squared_error
        # A vertex-transitive graph has no jackknife variance, but its counts are discrete.
        variances += sum(each["vertex_count"] ** -2 for each in (a, b))
        fourth_moments = np.maximum(a["fourth_moments"] + b["fourth_moments"], 1e-300)
        dfs = 2 * (a["vertex_variances"] + b["vertex_variances"]) ** 2 / fourth_moments
        # With a count of 0, as of triangles in a bipartite graph, a statistic is an upper bound.
        differences = (a["statistics"] - b["statistics"]).clip(
            np.where(b["counts"] == 0, 0, -np.inf), np.where(a["counts"] == 0, 0, np.inf)
        )
        scores = differences / np.sqrt(variances)
        results = {
            name: StatisticResult(
                statistic=score,
                log_pvalue=math.log(max(2 * float(compute_t_tail(abs(score), df)), 1e-300)),
                method=f"jackknife t test, {df:,.0f} df",
                null_standard_deviation=1.0,
                is_approximate=True,
            )
            for name, score, df in zip(
                SUBGRAPH_STATISTIC_TYPES, scores.tolist(), dfs.clip(2).tolist(), strict=True
            )
        }
        return OmnibusResult.from_bonferroni(results, dict.fromkeys(names, 1 / len(names)))

    def localize(self, options: LocalizationOptions) -> LocalizationResult:
        raise NotImplementedError("localization requires aligned graphs")
