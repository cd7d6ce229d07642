"""Descriptors as features: standardised, adjusted for the covariates, and whitened."""

import functools
import statistics
import weakref
from collections.abc import Mapping, Sequence

import numpy as np

from ..._data import GraphCollection
from ..._design import DesignMatrix, compute_row_norms
from ..._design.regression import standardize_rows
from ..._resources import single_threaded_blas
from ..._types import FloatArray, IntArray
from ..context import AnalysisContext
from ..gram import GramMatrix
from .columns import DESCRIPTOR_FAMILIES, FAMILY_BY_DESCRIPTOR, compute_descriptor_columns

#: The ridge of a whitening, relative to one descriptor's variance.
_MEAN_RIDGE, _DISPERSION_RIDGE = 0.5, 3.0
#: A descriptor whose standardised residuals have a smaller norm is explained by the covariates.
_MIN_RESIDUAL_NORM = 1e-7
#: A descriptor counts as continuous if no value is shared by more than this fraction of the graphs.
_MAX_TIE_FRACTION = 0.25


def _rank_rows(rows: FloatArray) -> tuple[FloatArray, IntArray, IntArray]:
    """Return the sorted rows, and each entry's first and last position among its ties in those.

    Values tie if they differ only by rounding, which can depend on the vertex labels.
    """
    order, positions = np.argsort(rows), np.arange(rows.shape[1])
    ascending = np.take_along_axis(rows, order, axis=1)
    gaps = np.diff(ascending, prepend=-np.inf, append=np.inf)
    tolerances = 1e-13 + 1e-11 * np.abs(ascending).max(axis=1, keepdims=True)
    first = np.maximum.accumulate(positions * (gaps[:, :-1] > tolerances), axis=1)
    ends = np.where(gaps[:, 1:] > tolerances, positions, len(positions))
    last, inverse = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1], np.argsort(order)
    return ascending, np.take_along_axis(first, inverse, 1), np.take_along_axis(last, inverse, 1)


def _whiten_rows(rows: FloatArray, ridge: float) -> FloatArray:
    """Return rows `F` with `F'F = N Z'(Z Z' + ridge I)^-1 Z`, for `Z` with rows of unit norm."""
    with single_threaded_blas:
        factor = np.linalg.cholesky(rows @ rows.T + ridge * np.eye(len(rows)))
        return np.linalg.solve(factor, rows) * rows.shape[1] ** 0.5


class DescriptorMatrix:
    """Every array has one row per descriptor and one column per observation."""

    def __init__(self, columns: Mapping[str, FloatArray], design: DesignMatrix) -> None:
        self._design, self.names = design, list(columns)
        self.families = [FAMILY_BY_DESCRIPTOR[name] for name in columns]
        ascending, first_positions, last_positions = _rank_rows(np.array(list(columns.values())))
        tie_counts = (last_positions - first_positions).max(axis=1) + 1
        self._is_continuous = tie_counts <= max(_MAX_TIE_FRACTION * ascending.shape[1], 2)
        rows = np.take_along_axis(ascending, first_positions, axis=1)
        #: The untransformed descriptors.
        self.values = design.average_samples(rows)
        transformed = [
            DESCRIPTOR_FAMILIES[family][name](row)
            for name, family, row in zip(columns, self.families, rows, strict=True)
        ]
        #: The transformed descriptors' residuals, with unit norm or zero.
        self.residuals = self._standardize_rows(design.average_samples(np.array(transformed)))

    def _standardize_rows(self, rows: FloatArray) -> FloatArray:
        residuals = self._design.nuisance.compute_residuals(standardize_rows(rows))
        norms = compute_row_norms(residuals)[:, None]
        return residuals * (norms > _MIN_RESIDUAL_NORM) / norms.clip(_MIN_RESIDUAL_NORM)

    @functools.cached_property
    def joint_features(self) -> FloatArray:
        return _whiten_rows(self.residuals, _MEAN_RIDGE)

    def build_family_features(self, family: str) -> FloatArray:
        return _whiten_rows(self.residuals[np.equal(self.families, family)], _MEAN_RIDGE)

    def build_dispersion_features(self) -> FloatArray:
        """Whiten the absolute normal scores, whose means measure the descriptors' dispersions."""
        count, normal = self.residuals.shape[1], statistics.NormalDist()
        # A midrank is a multiple of 1/2.
        quantiles = np.abs([normal.inv_cdf(index / 2 / count) for index in range(1, 2 * count)])
        _, first_positions, last_positions = _rank_rows(self.residuals)
        scores = quantiles[first_positions + last_positions].round(12)
        if len(self._design.nuisance.basis):
            # The residuals of tied values are a function of the covariates, whose absolute scores
            # could imitate an effect of any variable that is correlated with those.
            scores *= self._is_continuous[:, None]
        return _whiten_rows(self._standardize_rows(scores), _DISPERSION_RIDGE)


class DescriptorContext(AnalysisContext):
    """A context with descriptors. For unaligned graphs they replace the edges in `gram`."""

    def __init__(
        self, graphs: GraphCollection, design: DesignMatrix, seed: int, families: Sequence[str]
    ) -> None:
        super().__init__(graphs, design, seed)
        self._families = families
        if not graphs.aligned:
            self.gram = _DescriptorGram(self)

    @functools.cached_property
    def descriptors(self) -> DescriptorMatrix:
        columns = compute_descriptor_columns(self.graphs, self._families)
        return DescriptorMatrix(columns, self.design)


class _DescriptorGram(GramMatrix):
    """The inner products of the whitened descriptors. Only clusters and series form the matrix."""

    def __init__(self, context: DescriptorContext) -> None:
        super().__init__(context.graphs, context.design)
        # A proxy avoids a reference cycle, which would keep the edges in memory.
        self._context: DescriptorContext = weakref.proxy(context)

    @functools.cached_property
    def residual(self) -> FloatArray:
        self.check_memory()
        features = self._context.descriptors.joint_features
        with single_threaded_blas:
            return features.T @ features

    def compute_residual_squares(self) -> FloatArray:
        features = self._context.descriptors.joint_features
        return np.square(self._design.effect.full_model.compute_residuals(features)).sum(axis=0)
