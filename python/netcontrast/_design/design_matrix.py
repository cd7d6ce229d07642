"""The design of a study, and its contrasts over the observations.

A *sample* is one input, such as a graph. An *observation* is a sample, or the mean of a subject's
samples at one value of `by`.
"""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from .._resources import single_threaded_blas
from .._types import FloatArray, IntArray
from .adjusted_means import build_summary_weights
from .effect import RegressionEffect
from .partition import Partition, factorize_rows
from .regression import Residualizer, orthonormalize_rows, standardize_rows
from .series import TimeOrder
from .variables import ModelVariable


class TwoGroups(NamedTuple):
    """A design with two groups or matched pairs, and no covariates."""

    #: The sample indices of group a, then of group b. Matched pairs are `a_count` apart.
    order: list[int]
    a_count: int
    paired: bool

    @property
    def b_count(self) -> int:
        return len(self.order) - self.a_count

    @property
    def mean_difference(self) -> FloatArray:
        """The coefficients of the mean of a minus the mean of b, for samples in `order`."""
        return np.repeat([1 / self.a_count, -1 / self.b_count], [self.a_count, self.b_count])


@dataclasses.dataclass(frozen=True)
class DesignMatrix:
    by: ModelVariable
    #: The encoded covariates, without the main effects of an interaction.
    covariates: list[ModelVariable]
    nuisance: Residualizer
    #: Each sample's observation index.
    observation_indices: IntArray
    #: Each observation's subject index. All are distinct unless the design is within subjects.
    subject_indices: IntArray
    #: Each observation's exchangeability block. Permutations stay within blocks.
    exchangeability_blocks: IntArray
    model_description: str
    permutation_description: str
    #: Why a permutation test of this design is approximate. Empty if it is exact.
    approximation_reason: str
    two_groups: TwoGroups | None
    #: The order of the observations, if their times are known.
    series: TimeOrder | None
    #: Whether `nuisance.clusters` are the user's, and not the subjects of an interaction.
    has_declared_clusters: bool = False
    #: Diagnostics for the printed result.
    notes: tuple[str, ...] = ()

    @property
    def groups(self) -> tuple[str, ...]:
        """The group names. A trend or an interaction has none."""
        return self.by.levels

    @property
    def observation_count(self) -> int:
        return len(self.exchangeability_blocks)

    @property
    def is_within_subjects(self) -> bool:
        return bool(self.subject_indices.max() + 1 < self.observation_count)

    @property
    def independent_unit_indices(self) -> IntArray:
        """Each observation's cluster, or else its subject."""
        return self.nuisance.clusters.indices if self.nuisance.clusters else self.subject_indices

    @property
    def cell_indices(self) -> IntArray:
        """Each observation's combination of the levels of `by`. A median splits a quantity."""
        levels = [
            each.values if each.levels else each.values > np.median(each.values)
            for each in self.by.components or (self.by,)
        ]
        return factorize_rows(np.column_stack(levels))

    @property
    def tested_columns(self) -> FloatArray:
        """The model columns of `by`. The last group is the reference level."""
        return self.by.columns[:, : self.contrast_count]

    @property
    def contrast_count(self) -> int:
        return self.by.contrast_count

    @property
    def residual_df(self) -> int:
        """The residual degrees of freedom of the full model, which includes `by`."""
        return self.nuisance.residual_df - self.contrast_count

    @property
    def error_df(self) -> float:
        """The degrees of freedom of a standard error."""
        return self.effect.variance_df if self.has_declared_clusters else self.residual_df

    @functools.cached_property
    def residual_rows(self) -> FloatArray:
        """The rows to resample: the residuals of the one tested column, or of all columns."""
        columns = self.by.columns if self.contrast_count > 1 else self.tested_columns
        return self.nuisance.compute_residuals(standardize_rows(columns.T))

    @functools.cached_property
    def contrasts(self) -> FloatArray:
        """The observed contrasts, as orthonormal rows."""
        return orthonormalize_rows(self.residual_rows[: self.contrast_count])

    @functools.cached_property
    def retained_fraction(self) -> float:
        """The fraction of a noise-free effect that remains after the diagonal is removed."""
        with single_threaded_blas:
            effect = self.nuisance.remove_diagonal(self.contrasts.T @ self.contrasts)
            return float(np.sum(self.contrasts @ effect * self.contrasts)) / self.contrast_count

    @functools.cached_property
    def mean_weights(self) -> FloatArray:
        """One row per group that computes its mean. For a trend, one row for the overall mean."""
        members = self.by.columns.T if self.groups else np.ones((1, self.observation_count))
        return members / members.sum(axis=1, keepdims=True)

    @functools.cached_property
    def summary_weights(self) -> dict[str, FloatArray]:
        """The estimators of the adjusted means, or slopes, by column name."""
        by, models = self.by, []
        if by.components and by.components[0].levels:
            columns = [each.columns for each in self.covariates] or [np.empty((len(by.values), 0))]
            strata = self.subject_indices * self.is_within_subjects
            models = [self.nuisance, Residualizer(strata, np.hstack(columns))]
        elif by.levels and self.nuisance.residual_df < self.observation_count - 1:
            models = [] if self.two_groups else [self.nuisance]
        return build_summary_weights(by, models)

    @functools.cached_property
    def effect(self) -> RegressionEffect:
        """The first group minus the last, or else the coefficient of the first tested column."""
        columns = self.tested_columns
        return RegressionEffect(self.nuisance.with_columns(columns[:, 1:]), columns[:, 0])

    def build_pairwise_effect(self, first_group: int, second_group: int) -> RegressionEffect:
        other_groups = [
            group for group in range(len(self.groups)) if group not in (first_group, second_group)
        ]
        columns = self.by.columns
        return RegressionEffect(
            self.nuisance.with_columns(columns[:, other_groups]), columns[:, first_group]
        )

    @functools.cached_property
    def _observations(self) -> Partition:
        return Partition(self.observation_indices)

    def average_samples(self, values: FloatArray) -> FloatArray:
        """Convert the last axis of `values` from samples to observations."""
        if len(self.observation_indices) == self.observation_count:
            return values
        return self._observations.compute_means(values)

    def to_sample_coefficients(self, coefficients: FloatArray) -> FloatArray:
        """Convert a linear combination of observations to the equivalent one of samples."""
        return (coefficients / np.bincount(self.observation_indices))[self.observation_indices]
