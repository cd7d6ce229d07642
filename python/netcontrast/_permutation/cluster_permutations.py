"""Permutes the tested columns between and within clusters, which preserves their skewness."""

from collections.abc import Iterator

import numpy as np

from .._design import DesignMatrix, compute_row_norms
from .._design.exchangeability import count_arrangements
from .._design.interactions import center_columns, multiply_columns
from .._design.partition import Partition, factorize_rows
from .._design.regression import RANK_TOLERANCE
from .._types import FloatArray
from .contrasts import ContrastBatch, ContrastScheme
from .label_permutations import shuffle_within

#: The limit on `sum u^3 / sqrt(sum u^2 sum u^4)`, which two groups reach at about 54% and 46%.
_MAX_SYMMETRIC_SKEWNESS = 0.16


def _build_profiles(design: DesignMatrix, clusters: Partition) -> FloatArray:
    """Return the shape of each row within a cluster: constant, or as time in group by time."""
    components = design.by.components
    is_constant = [clusters.is_constant_within(each.values) for each in components]
    if sum(is_constant) != 1:
        return np.ones(design.residual_rows.shape)
    factors = [
        np.ones(each.columns.shape) if constant else center_columns(each)
        for each, constant in zip(components, is_constant, strict=True)
    ]
    profiles = multiply_columns(design.by, *factors).T
    if design.is_within_subjects:
        profiles = Partition(design.subject_indices).subtract_means(profiles)
    return profiles / np.abs(profiles).max()


class ClusterPermutationScheme(ContrastScheme):
    """Splits each row into a multiple of its profile in each cluster, and a remainder.

    The multiples are permuted between clusters of any size, and the remainders within clusters.
    """

    def __init__(
        self, design: DesignMatrix, covariance: FloatArray, resample_count: int, seed: int
    ) -> None:
        assert design.nuisance.clusters is not None
        self.design, self.resample_count = design, resample_count
        self._covariance, self._seed = covariance, seed
        self._clusters = clusters = design.nuisance.clusters
        self._profiles = profiles = _build_profiles(design, clusters)
        squares = clusters.compute_sums(profiles**2)
        products = clusters.compute_sums(design.residual_rows * profiles)
        self._multiples = products / np.where(squares > RANK_TOLERANCE, squares, np.inf)
        self._remainders = design.residual_rows - self._multiples[:, clusters.indices] * profiles
        # A cluster with a zero profile, such as a subject with one visit, has no multiple.
        self._cluster_blocks = Partition((squares > RANK_TOLERANCE).T)
        self._profile_norms = np.sqrt(squares.mean(axis=1, keepdims=True))

    @property
    def is_skewed(self) -> bool:
        """Whether sign flips, which are symmetric, would misrepresent the permuted values."""
        multiples = self._cluster_blocks.subtract_means(self._multiples)
        values = np.hstack([multiples * self._profile_norms, self._remainders])
        scales = compute_row_norms(values) * compute_row_norms(values**2)
        return bool(np.any(np.abs((values**3).sum(axis=1)) > _MAX_SYMMETRIC_SKEWNESS * scales))

    @property
    def min_pvalue(self) -> float:
        between, within = (
            count_arrangements(factorize_rows(values.round(9).T), blocks.indices)
            for values, blocks in (
                (self._multiples, self._cluster_blocks),
                (self._remainders, self._clusters),
            )
        )
        return 1 / min(self.resample_count, between * within)

    @property
    def description(self) -> str:
        return f"{self.resample_count - 1:,} random permutations"

    def _generate_batches(self) -> Iterator[ContrastBatch]:
        rng = np.random.default_rng([self._seed, 3])
        for start in range(0, self.resample_count, self._batch_size):
            count = min(self._batch_size, self.resample_count - start)
            between = shuffle_within(self._cluster_blocks, count, rng)[:, self._clusters.indices]
            rows = self._multiples.take(between, axis=1) * self._profiles[:, None]
            rows += self._remainders.take(shuffle_within(self._clusters, count, rng), axis=1)
            if start == 0:
                rows[:, 0] = self.design.residual_rows
            yield ContrastBatch(self.design, np.moveaxis(rows, 0, 1), variances=self._covariance)
