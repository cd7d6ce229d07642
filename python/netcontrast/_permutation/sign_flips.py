"""The sign-flip scheme, a wild bootstrap that does not assume equal variances."""

from collections.abc import Iterator

import numpy as np

from .._design import DesignMatrix
from .._design.partition import Partition
from .._design.regression import RANK_TOLERANCE, compute_row_norms
from .._types import FloatArray, IntArray
from .contrasts import ContrastBatch, ContrastScheme

#: The normal quantiles for a one-sided p-value of 0.25, and a two-sided one of 0.01.
_WEIGHT_Z_SCORE, _HETEROSCEDASTICITY_Z_SCORE = 0.6745, 2.576
#: Below this ratio between the variances of its cells, an interaction keeps its level.
_MAX_VARIANCE_RATIO = 2
#: Mammen's two multipliers have mean 0, and second and third moments of 1.
_GOLDEN_RATIO = (1 + 5**0.5) / 2
_MAMMEN_NEGATIVE_PROBABILITY = _GOLDEN_RATIO / 5**0.5
#: With fewer, they are often almost constant, which reproduces the effect and leaves no power.
_MIN_MAMMEN_OBSERVATIONS = 20


class SignFlipScheme(ContrastScheme):
    """Yields `R (w * e)` for random signs `e`, or for all signs if they are few.

    The projection `R` moves weight away from a small group, so each resample is scaled back to the
    variance of the observed contrast. Clearly unequal variances suggest unequal skewness, so they
    select Mammen's multipliers in place of signs.

    The observations of a cluster share one sign, and `variances` is then a covariance matrix.
    """

    def __init__(
        self,
        design: DesignMatrix,
        variances: FloatArray,
        resample_count: int,
        seed: int,
        one_sided: bool = False,
    ) -> None:
        self.design, self._variances, self._seed = design, variances, seed
        self._is_skewed = (
            design.observation_count >= _MIN_MAMMEN_OBSERVATIONS
            and not design.nuisance.clusters
            and has_unequal_variances(design, variances)
        )
        self._sign_indices = assign_sign_indices(design)
        self._sign_count = int(self._sign_indices.max()) + 1
        # Negating all signs changes no two-sided statistic, so the last sign can stay positive.
        distinct_count = 2 ** (self._sign_count - (not one_sided))
        self._is_exhaustive = distinct_count <= resample_count and not self._is_skewed
        self.resample_count = distinct_count if self._is_exhaustive else resample_count

    @property
    def min_pvalue(self) -> float:
        return 1 / self.resample_count

    @property
    def description(self) -> str:
        if self._is_exhaustive:
            return f"all {self.resample_count:,} sign flips"
        return f"{self.resample_count - 1:,} sign flips"

    def _generate_batches(self) -> Iterator[ContrastBatch]:
        rng = np.random.default_rng([self._seed, 1])
        for start in range(0, self.resample_count, self._batch_size):
            indices = np.arange(start, min(start + self._batch_size, self.resample_count))
            shape = len(indices), self._sign_count
            if self._is_exhaustive:
                multipliers = 1.0 - 2 * (indices[:, None] >> np.arange(self._sign_count) & 1)
            elif self._is_skewed:
                is_negative = rng.random(shape) < _MAMMEN_NEGATIVE_PROBABILITY
                multipliers = np.where(is_negative, 1 - _GOLDEN_RATIO, _GOLDEN_RATIO)
            else:
                multipliers = 1.0 - 2 * rng.integers(2, size=shape, dtype=np.int8)
            multipliers[indices == 0] = 1
            rows = self.design.residual_rows * multipliers.take(self._sign_indices, axis=1)[:, None]
            yield ContrastBatch(self.design, rows, variances=self._variances)


def assign_sign_indices(design: DesignMatrix) -> IntArray:
    """Return the index of each observation's sign. A cluster with no weight gets no new index."""
    if not (clusters := design.nuisance.clusters):
        return np.arange(design.observation_count)
    has_weight = compute_row_norms(clusters.compute_sums(np.abs(design.contrasts)).T) > 1e-7
    return np.maximum(np.cumsum(has_weight) - 1, 0)[clusters.indices]


def is_balanced(design: DesignMatrix) -> bool:
    """Return whether every permutation puts the same weight on each observation."""
    if design.by.components:
        # A permuted interaction is no longer orthogonal to the main effects.
        return False
    weights = np.square(design.contrasts).sum(axis=0)
    return bool(np.abs(_center_within(weights, design.exchangeability_blocks)).max() < 1e-10)


def estimate_relative_variances(design: DesignMatrix, residual_squares: FloatArray) -> FloatArray:
    """Return each observation's total residual variance, relative to the largest.

    An observation without a residual, such as a group of one, gets the median. All are equal if
    there is no residual variation, which `residual_squares` must show on a scale of about 1.
    """
    residual_fractions = design.effect.full_model.residual_fractions
    is_replicated = residual_fractions > RANK_TOLERANCE
    squares = residual_squares[is_replicated]
    if not squares.size or squares.max() <= 1e-9:
        return np.ones(len(residual_squares))
    estimates = squares / residual_fractions[is_replicated]
    variances = np.full(len(residual_squares), np.median(estimates))
    variances[is_replicated] = estimates
    return (variances / variances.max()).round(9).clip(1e-9)


def estimate_cluster_covariance(design: DesignMatrix, gram: FloatArray) -> FloatArray:
    """Return the total covariances of the observations within clusters, relative to the largest."""
    model, covariance = design.effect.full_model, np.eye(len(gram)) * 1e-9
    assert model.clusters is not None
    entries, residual = model.clusters.block_entries, model.residualize_gram(gram)
    if residual.max() > 1e-9 * gram.max():
        products = model.correct_for_leverage(model.correct_for_leverage(residual).T)[entries]
        covariance[entries] += products / products.max()
    return covariance


def has_weight_on_high_variance(design: DesignMatrix, variances: FloatArray) -> bool:
    """Return whether the contrasts put more weight on the more variable observations.

    That makes a permutation test anticonservative. The check is a permutation test at level 0.25,
    by its normal approximation, on the ranks of the `variances`.
    """
    if design.by.components and _has_unequal_cell_variances(design, variances):
        return True
    is_replicated = design.effect.full_model.residual_fractions > RANK_TOLERANCE
    weights = np.square(design.contrasts).sum(axis=0)[is_replicated]
    blocks = np.unique(design.exchangeability_blocks[is_replicated], return_inverse=True)[1]
    replicated = variances[is_replicated]
    if _compute_association(weights, _compute_midranks(replicated), blocks, 0.5) >= _WEIGHT_Z_SCORE:
        return True
    # Both ends of a trend have high weights, so ranks would miss a convex rise in the variance.
    return (
        not design.groups and _compute_association(weights, replicated, blocks) >= _WEIGHT_Z_SCORE
    )


def has_unequal_variances(design: DesignMatrix, variances: FloatArray) -> bool:
    """Return whether a rank test at level 0.01 finds that the `variances` differ between groups."""
    if design.by.components:
        return _has_unequal_cell_variances(design, variances)
    ranks, blocks = _compute_midranks(variances), design.exchangeability_blocks
    return any(
        abs(_compute_association(column, ranks, blocks)) >= _HETEROSCEDASTICITY_Z_SCORE
        for column in design.by.columns.T
    )


def _has_unequal_cell_variances(design: DesignMatrix, variances: FloatArray) -> bool:
    """Main effects often change the variances, which makes a test of their interaction liberal."""
    cells = Partition(design.cell_indices)
    means = cells.compute_means(variances)
    ranks, blocks = _compute_midranks(variances), np.zeros(len(variances), np.int64)
    is_highest, is_lowest = (cells.indices == cell for cell in (means.argmax(), means.argmin()))
    z_score = _compute_association(1.0 * is_highest - is_lowest, ranks, blocks)
    is_large = means.max() >= _MAX_VARIANCE_RATIO * means.min()
    return bool(is_large) and z_score >= _HETEROSCEDASTICITY_Z_SCORE


def _compute_midranks(values: FloatArray) -> FloatArray:
    ascending = np.sort(values)
    return (np.searchsorted(ascending, values) + np.searchsorted(ascending, values, "right")) / 2


def _center_within(values: FloatArray, blocks: IntArray) -> FloatArray:
    return values - (np.bincount(blocks, values) / np.bincount(blocks))[blocks]


def _compute_association(
    x: FloatArray, y: FloatArray, blocks: IntArray, continuity: float = 0.0
) -> float:
    """Return the z-score of `x @ y` under permutations within `blocks`.

    `continuity` is the continuity correction, as a multiple of the range of `x`.
    """
    x, y = (_center_within(values, blocks).round(12) for values in (x, y))
    block_df = np.maximum(np.bincount(blocks) - 1, 1)
    variance = float((np.bincount(blocks, x**2) * np.bincount(blocks, y**2) / block_df).sum())
    return float(x @ y - continuity * np.ptp(x)) / variance**0.5 if variance > 0 else 0.0
