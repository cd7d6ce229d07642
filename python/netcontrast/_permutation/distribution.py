"""The null distribution of one statistic, and p-values from exceedance counts."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._types import FloatArray, IntArray

#: The relative tolerance within which two statistics computed in float32 are tied.
FLOAT32_TIE_TOLERANCE = 2e-5


@dataclasses.dataclass(frozen=True)
class NullDistribution:
    """The value of a statistic under each resample, with the observed value first."""

    values: FloatArray
    #: Values that differ by less than this are tied, and a tie counts as an exceedance.
    tie_tolerance: float = 0.0
    #: A lower bound on `values.std()`, for statistics that take few distinct values.
    min_standard_deviation: float = 0.0

    @classmethod
    def from_max_scores(cls, max_scores: FloatArray) -> NullDistribution:
        """Build the distribution of the maximum of many standard scores.

        That maximum has a standard deviation of about 0.3. The bound keeps a single step of a
        discrete score from looking like an outlier.
        """
        return cls(max_scores, FLOAT32_TIE_TOLERANCE * max(float(max_scores.max()), 1), 0.3)

    @classmethod
    def concatenate(cls, parts: Sequence[NullDistribution]) -> NullDistribution:
        return cls(
            np.concatenate([part.values for part in parts]),
            max(part.tie_tolerance for part in parts),
            max(part.min_standard_deviation for part in parts),
        )

    def __len__(self) -> int:
        return len(self.values)

    def truncate(self, resample_count: int) -> NullDistribution:
        return dataclasses.replace(self, values=self.values[:resample_count])

    @property
    def observed(self) -> float:
        return float(self.values[0])

    @property
    def exceedance_indices(self) -> IntArray:
        """The indices, other than 0, of the resamples that reach the observed value."""
        return np.flatnonzero(self.values[1:] >= self.values[0] - self.tie_tolerance) + 1

    @property
    def pvalue(self) -> float:
        return (len(self.exceedance_indices) + 1) / len(self)

    @property
    def z_score(self) -> float:
        """The standard score of the observed value among the resampled values."""
        resampled = self.values[1:]
        deviation = self.floor_standard_deviation(float(resampled.std(ddof=1)))
        return float(self.observed - resampled.mean()) / deviation

    def floor_standard_deviation(self, standard_deviation: float) -> float:
        return max(standard_deviation, self.tie_tolerance, self.min_standard_deviation, 1e-300)


def compute_count_pvalues(exceedance_counts: NDArray[np.integer], total: int) -> FloatArray:
    """Convert counts that include the observed value to p-values, which are never 0."""
    return np.maximum(exceedance_counts, 1) / max(total, 1)


def compute_pooled_pvalues(
    histogram: NDArray[np.integer], bin_indices: NDArray[np.integer]
) -> FloatArray:
    """Return the fraction of a `histogram` of resampled scores at or above each bin."""
    tail_counts = np.cumsum(histogram[::-1])[::-1]
    return compute_count_pvalues(tail_counts[bin_indices], tail_counts[0])
