"""Least-squares fits of the design to each vertex, pair or block."""

import functools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data import GraphCollection
from .._design import DesignMatrix, compute_row_norms
from .._resources import single_threaded_blas
from .._types import FloatArray, IntArray
from .store_views import StoreViews, to_nuisance_model

if TYPE_CHECKING:
    from .._core import AggregationRange, Communities, NuisanceModel


class RegressionFits(NamedTuple):
    """One fit per vertex, pair or block, in units of the largest weight."""

    #: The residual sum of squares of the nuisance model.
    residual_squares: FloatArray
    #: The products with the observed contrasts, of shape (fits, contrasts).
    contrast_products: FloatArray
    #: The products with `DesignMatrix.summary_weights`, such as the adjusted group means.
    group_means: FloatArray

    @property
    def partial_correlations(self) -> FloatArray:
        """The partial correlation with `by`. Signed for a single contrast, and 0 if constant."""
        products = self.contrast_products
        sums = products[:, 0] if products.shape[1] == 1 else compute_row_norms(products)
        norms = np.sqrt(self.residual_squares)
        return np.divide(sums, norms, out=np.zeros(len(sums)), where=norms > 0).clip(-1, 1)


class PairFits(NamedTuple):
    sources: NDArray[np.uint32]
    targets: NDArray[np.uint32]
    fits: RegressionFits

    @property
    def keys(self) -> IntArray:
        return self.sources.astype(np.int64) << 32 | self.targets


def fit_pairs(
    views: StoreViews,
    model: NuisanceModel,
    contrasts: FloatArray,
    mean_weights: FloatArray,
    min_r_squared: float,
) -> PairFits:
    """Fit each pair with an edge whose squared partial correlation is at least `min_r_squared`.

    The pairs are in the entry order of `EdgeFeatureMatrix`.
    """
    shards: list[Any] = views.map(
        _core.StoreView.fit_pairs, model, contrasts.ravel(), mean_weights.ravel(), min_r_squared
    )
    columns = shards[0]
    if len(shards) > 1:
        columns = {name: np.concatenate([shard[name] for shard in shards]) for name in columns}
        view, pair_count = views.local, len(columns["sources"])
        bytes_per_pair = 120 + 24 * (len(contrasts) + len(mean_weights))
        views.check_memory("merging the pair fits of all shards", pair_count * bytes_per_pair)
        column_indices = columns["targets"] + view.directed * (view.row_count // 2)
        order = np.argsort(_core.compute_entry_keys(columns["sources"], column_indices))
        for name, values in columns.items():
            columns[name] = values.reshape(pair_count, -1)[order].ravel() if pair_count else values
    fits = RegressionFits(
        columns["residual_squares"],
        columns["contrast_products"].reshape(-1, len(contrasts)),
        columns["mean_products"].reshape(-1, len(mean_weights)),
    )
    return PairFits(columns["sources"], columns["targets"], fits)


class RegressionFitter:
    """Fits one design to the pairs, vertex strengths and block totals of one collection."""

    def __init__(self, graphs: GraphCollection, design: DesignMatrix, views: StoreViews) -> None:
        self._graphs, self._design, self._views = graphs, design, views
        max_weight = graphs.max_abs_weight or 1.0
        #: Sums are in this unit until they are centred, since dividing by a power of two is exact.
        self._sum_unit = math.ldexp(0.5, math.frexp(max_weight)[1])
        self._sum_scale = self._sum_unit / max_weight

    @functools.cached_property
    def _summary_rows(self) -> FloatArray:
        return np.array(list(self._design.summary_weights.values()))

    def iterate_values(self, communities: Communities | None = None) -> Iterator[FloatArray]:
        """Yield chunks of the vertices' strengths, or of the blocks' totals, by observation."""
        count = communities["count"] ** 2 if communities else self._graphs.non_isolated_count
        offsets = [0, count] if self._graphs.directed and not communities else [0]
        for sums in self._iterate_aggregates(count, offsets, communities):
            yield sums * self._sum_scale

    def fit_pairs(self, min_r_squared: float = 0.0) -> PairFits:
        model, contrasts = to_nuisance_model(self._design), self._design.contrasts
        return fit_pairs(self._views, model, contrasts, self._summary_rows, min_r_squared)

    def fit_pairs_along(
        self, contrast: FloatArray, min_r_squared: float
    ) -> tuple[PairFits, FloatArray]:
        """Select pairs by their correlation with `contrast`. Return their fits and correlations."""
        design = self._design
        rows = np.vstack([design.contrasts, self._summary_rows])
        pairs = fit_pairs(
            self._views, to_nuisance_model(design), contrast[None], rows, min_r_squared
        )
        products, means = np.split(pairs.fits.group_means, [design.contrast_count], axis=1)
        fits = RegressionFits(pairs.fits.residual_squares, products, means)
        return pairs._replace(fits=fits), pairs.fits.partial_correlations

    @functools.cached_property
    def row_fits(self) -> RegressionFits:
        """The fits of each matrix row's sum. A directed graph has two rows per vertex."""
        return self._fit_aggregates(self._views.local.row_count, [0], None)

    def fit_vertices(self) -> RegressionFits:
        if not self._graphs.directed:
            return self.row_fits
        vertex_count = self._graphs.non_isolated_count
        return self._fit_aggregates(vertex_count, [0, vertex_count], None)

    def fit_blocks(self, communities: Communities) -> RegressionFits:
        return self._fit_aggregates(communities["count"] ** 2, [0], communities)

    def _compute_residuals(self, sums: FloatArray) -> FloatArray:
        """Return the residuals of each row of `sums`, in units of the largest weight."""
        return self._design.nuisance.compute_residuals(sums - sums[:, :1]) * self._sum_scale

    def _fit_values(self, values: FloatArray) -> RegressionFits:
        """Fit each row of `values`, which has one column per observation."""
        design = self._design
        residuals, values = self._compute_residuals(values), values * self._sum_scale
        norms = compute_row_norms(residuals)
        is_varying = norms > 1e-12 * compute_row_norms(values)
        if self._graphs.max_abs_weight is not None and norms[~is_varying].any():
            is_varying |= norms > self._graphs.max_rounding_error
        squares = np.square(norms) * is_varying
        with single_threaded_blas:
            products = residuals @ design.contrasts.T
            return RegressionFits(squares, products, values @ self._summary_rows.T)

    def compute_strength_gram(self, row_weights: FloatArray | None = None) -> FloatArray:
        """Return the Gram matrix of the observations' residual degree or strength vectors."""
        count = self._design.observation_count
        gram, start = np.zeros((count, count)), 0
        for values in self._iterate_aggregates(self._views.local.row_count, [0], None):
            residuals = self._compute_residuals(values)
            if row_weights is not None:
                residuals *= np.sqrt(row_weights[start : start + len(values), None])
            start += len(values)
            with single_threaded_blas:
                gram += residuals.T @ residuals
        return gram

    def _fit_aggregates(
        self, fit_count: int, offsets: list[int], communities: Communities | None
    ) -> RegressionFits:
        design = self._design
        self._views.check_memory(
            "the regression fits", 32 * fit_count * (1 + design.contrast_count)
        )
        chunks = [self._fit_values(np.empty((0, design.observation_count)))]
        chunks += map(self._fit_values, self._iterate_aggregates(fit_count, offsets, communities))
        return RegressionFits(*map(np.concatenate, zip(*chunks, strict=True)))

    def _iterate_aggregates(
        self, count: int, offsets: list[int], communities: Communities | None
    ) -> Iterator[FloatArray]:
        """Yield chunks of `count` rows, each the sum of the matrix rows or blocks at `offsets`."""
        graphs, design, views = self._graphs, self._design, self._views

        def fetch_sums(start: int, stop: int) -> np.ndarray:
            aggregation: AggregationRange = {"start": start, "stop": stop}
            if communities:
                aggregation["communities"] = communities
            if graphs.max_abs_weight is None:
                return views.map_sum(_core.StoreView.count_edges_by_graph, aggregation)
            kernel = _core.EdgeStore.sum_weights_by_graph
            return graphs.store.map_sum(kernel, aggregation, self._sum_unit)

        def fetch_totals(start: int, stop: int) -> np.ndarray:
            sums = (fetch_sums(start + offset, stop + offset) for offset in offsets)
            return functools.reduce(np.add, sums).reshape(stop - start, -1)

        # A weight is summed in 128 bits, and then copied to a float64.
        row_bytes = (8 if graphs.max_abs_weight is None else 24) * len(offsets) * graphs.graph_count
        for _, totals in views.iterate_blocks(count, row_bytes, fetch_totals):
            yield design.average_samples(np.asarray(totals, np.float64))
