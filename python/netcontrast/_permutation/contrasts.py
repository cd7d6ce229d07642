"""Resampling schemes whose resamples are contrasts over the observations of a design."""

import abc
import functools
from collections.abc import Iterator, Sequence

import numpy as np

from .._design import DesignMatrix
from .._design.regression import orthonormalize_rows
from .._resources import single_threaded_blas
from .._types import FloatArray
from .schemes import ResamplingScheme

#: The limit on the resample count times the observation count.
MAX_CONTRAST_ENTRIES = 200_000_000
#: The approximate number of contrast entries in one batch.
_BATCH_ENTRIES = 1 << 20


class ContrastBatch:
    """Resampled contrasts. Every array has the shape (resamples, rows, observations)."""

    def __init__(
        self,
        design: DesignMatrix,
        rows: FloatArray,
        is_centered: bool = False,
        variances: FloatArray | None = None,
    ) -> None:
        """`rows` holds the resampled model columns: one per group, or one for a single contrast.

        With the observations' `variances`, a resample is scaled up to the observed variance. With
        their covariance matrix instead, it is scaled in either direction.
        """
        self._design, self._rows, self._is_centered = design, rows, is_centered
        self._variances = variances

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: slice | np.ndarray) -> ContrastBatch:
        return ContrastBatch(self._design, self._rows[index], self._is_centered, self._variances)

    @staticmethod
    def concatenate(batches: Sequence[ContrastBatch]) -> ContrastBatch:
        """Join batches of one scheme."""
        joined = batches[0][:0]
        joined._rows = np.concatenate([batch._rows for batch in batches])
        return joined

    def _compute_residuals(self, rows: FloatArray) -> FloatArray:
        return self._design.nuisance.compute_residuals(rows, is_centered=self._is_centered)

    @functools.cached_property
    def contrasts(self) -> FloatArray:
        """Orthonormal contrasts that are orthogonal to the nuisance model, up to `variances`."""
        rows = self._rows[:, : self._design.contrast_count]
        contrasts = orthonormalize_rows(self._compute_residuals(rows))
        return self._match_variance(contrasts, self._design.contrasts)

    @functools.cached_property
    def one_vs_rest_contrasts(self) -> FloatArray:
        """The unit contrast of each group against the rest."""
        contrasts = orthonormalize_rows(self._compute_residuals(self._rows)[:, :, None])
        observed = orthonormalize_rows(self._design.residual_rows[:, None])
        return self._match_variance(contrasts, observed)[:, :, 0]

    def _match_variance(self, contrasts: FloatArray, observed: FloatArray) -> FloatArray:
        """Scale `contrasts` in place. Variances are summed over the last axis but one."""
        if (variances := self._variances) is None:
            return contrasts

        def sum_variances(rows: FloatArray) -> FloatArray:
            if variances.ndim == 1:
                return np.einsum("...wk,...wk,k->...", rows, rows, variances)
            with single_threaded_blas:
                products = rows.reshape(-1, len(variances)) @ variances
            return np.einsum("...wk,...wk->...", products.reshape(rows.shape), rows)

        target = sum_variances(observed)
        limit = target if variances.ndim == 1 else 4 * target
        ratios = target / sum_variances(contrasts).clip(target / 4, limit)
        contrasts *= np.sqrt(ratios)[..., None, None]
        return contrasts


class ContrastScheme(ResamplingScheme[ContrastBatch]):
    design: DesignMatrix

    @property
    @abc.abstractmethod
    def min_pvalue(self) -> float:
        """The smallest p-value that the scheme can produce."""

    @property
    @abc.abstractmethod
    def description(self) -> str:
        """The number and type of resamples, for printed results."""

    @property
    def _batch_size(self) -> int:
        entry_count = self.design.contrast_count * self.design.observation_count
        return 256 * max(1, _BATCH_ENTRIES // 256 // entry_count)

    @abc.abstractmethod
    def _generate_batches(self) -> Iterator[ContrastBatch]:
        """Yield all resamples, identically on each call."""

    @functools.cached_property
    def _cached_batches(self) -> list[ContrastBatch]:
        return list(filter(len, self._generate_batches()))

    def iterate_batches(self, start: int, stop: int) -> Iterator[ContrastBatch]:
        if start == 0 and stop == self.resample_count <= self._batch_size:
            # A small scheme keeps its contrasts for a second pass.
            yield from self._cached_batches
            return
        offset = 0
        for batch in self._generate_batches():
            if len(selected := batch[max(start - offset, 0) : stop - offset]):
                yield selected
            offset += len(batch)
            if offset >= stop:
                return

    def collect_contrasts(self) -> FloatArray:
        """Return the contrasts of all resamples in one array."""
        batches = self.iterate_batches(0, self.resample_count)
        return np.concatenate([batch.contrasts for batch in batches])
