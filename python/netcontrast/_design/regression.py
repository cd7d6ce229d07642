"""Least squares over the observations."""

import functools

import numpy as np

from .._resources import single_threaded_blas
from .._types import FloatArray, IntArray
from .partition import Partition

#: A unit vector whose residual norm is below this tolerance is linearly dependent on the model.
RANK_TOLERANCE = 1e-8


def compute_row_norms(rows: FloatArray) -> FloatArray:
    return np.sqrt(np.einsum("...k,...k->...", rows, rows))


def standardize_rows(rows: FloatArray) -> FloatArray:
    """Center each row and scale it to unit norm. A constant row becomes zero."""
    centered = rows - rows.mean(axis=-1, keepdims=True)
    centered[np.ptp(rows, axis=-1) <= 1e-14 * np.abs(rows).max(axis=-1)] = 0
    centered /= np.maximum(np.abs(centered).max(axis=-1, keepdims=True), 1e-300)
    return centered / np.maximum(compute_row_norms(centered), 1)[..., None]


def orthonormalize_rows(rows: FloatArray) -> FloatArray:
    """Apply Gram-Schmidt to the rows on the last two axes. A dependent row becomes zero."""
    rows = rows.copy()
    for index in range(rows.shape[-2]):
        row, previous_rows = rows[..., index, :], rows[..., :index, :]
        if index:
            coefficients = np.einsum("...jk,...k->...j", previous_rows, row)
            row -= np.einsum("...j,...jk->...k", coefficients, previous_rows)
        norm = compute_row_norms(row)[..., None]
        row *= np.divide(1, norm, out=np.zeros_like(norm), where=norm > RANK_TOLERANCE)
    return rows


class Residualizer:
    """The projection `R` off a model with one mean per stratum and additional `columns`.

    Observations of one of the `clusters` may be correlated. By default all are independent.
    """

    def __init__(
        self, strata: IntArray, columns: FloatArray, clusters: Partition | None = None
    ) -> None:
        self._partition, self.clusters = Partition(strata), clusters
        self.strata, self.stratum_sizes = self._partition.indices, self._partition.sizes
        #: Orthonormal rows that span `columns` after centering within strata.
        self.basis: FloatArray = columns.T
        if columns.size:
            centered = self._partition.subtract_means(standardize_rows(columns.T))
            with single_threaded_blas:
                _, singular_values, directions = np.linalg.svd(centered, full_matrices=False)
            self.basis = directions[singular_values > RANK_TOLERANCE]

    @property
    def residual_df(self) -> int:
        return len(self.strata) - len(self.stratum_sizes) - len(self.basis)

    @property
    def matched_pairs(self) -> IntArray | None:
        """The two observations of each stratum, if all have two and there are no clusters."""
        is_paired = not self.clusters and bool(np.all(self.stratum_sizes == 2))
        return self._partition.stacks[0] if is_paired else None

    def compute_residuals(self, rows: FloatArray, *, is_centered: bool = False) -> FloatArray:
        """Apply `R` to each row. `is_centered` asserts that all stratum means are already zero."""
        centered = rows if is_centered else self._partition.subtract_means(rows)
        residuals = centered.reshape(-1, len(self.strata))
        if len(self.basis):
            with single_threaded_blas:
                fitted = residuals @ self.basis.T @ self.basis
            residuals = np.subtract(residuals, fitted, out=fitted)
        return residuals.reshape(rows.shape)

    def with_columns(self, columns: FloatArray) -> Residualizer:
        if not columns.size:
            return self
        # Only the new columns need a decomposition.
        residuals = self.compute_residuals(standardize_rows(columns.T))
        is_independent = compute_row_norms(residuals) > RANK_TOLERANCE
        model = Residualizer(self.strata, residuals[is_independent].T, self.clusters)
        model.basis = np.vstack([self.basis, model.basis])
        return model

    def select_observations(self, indices: IntArray) -> Residualizer:
        clusters = self.clusters and Partition(self.clusters.indices[indices])
        return Residualizer(self.strata[indices], self.basis.T[indices], clusters)

    def sum_clusters(self, values: FloatArray) -> FloatArray:
        return self.clusters.compute_sums(values) if self.clusters else values

    @functools.cached_property
    def residual_matrix(self) -> FloatArray:
        """`R` as a dense matrix."""
        is_same_stratum = np.equal.outer(self.strata, self.strata)
        matrix = is_same_stratum / -self.stratum_sizes[self.strata]
        matrix[np.diag_indices_from(matrix)] += 1
        if len(self.basis):
            with single_threaded_blas:
                matrix -= self.basis.T @ self.basis
        return matrix

    @functools.cached_property
    def residual_fractions(self) -> FloatArray:
        """The diagonal of `R`, which is 1 minus each observation's leverage."""
        return 1 - 1 / self.stratum_sizes[self.strata] - np.square(self.basis).sum(axis=0)

    @functools.cached_property
    def _cluster_eigenpairs(self) -> list[tuple[IntArray, FloatArray, FloatArray]]:
        """For each stack of clusters: its members, and the eigenpairs of their blocks of `R`."""
        if not self.clusters:
            values = self.residual_fractions[:, None]
            return [(np.arange(len(values))[:, None], values, np.ones((len(values), 1, 1)))]
        with single_threaded_blas:
            return [
                (stack, *np.linalg.eigh(self.residual_matrix[stack[:, :, None], stack[:, None]]))
                for stack in self.clusters.stacks
            ]

    def _apply_block_power(self, rows: FloatArray, exponent: float) -> FloatArray:
        """Multiply by a power of the blocks of `R` within clusters, and by 0 where singular."""
        columns = rows.reshape(-1, len(self.strata)).T
        result = np.empty(columns.shape)
        for stack, values, vectors in self._cluster_eigenpairs:
            factors = (values > RANK_TOLERANCE) * np.maximum(values, RANK_TOLERANCE) ** exponent
            with single_threaded_blas:
                result[stack] = (vectors * factors[:, None]) @ vectors.mT @ columns[stack]
        return result.T.reshape(rows.shape)

    def correct_for_leverage(self, estimators: FloatArray) -> FloatArray:
        """Return the weights of the residuals that give an unbiased sandwich variance."""
        return self._apply_block_power(estimators, -0.5)

    def is_replicated(self, estimators: FloatArray) -> bool:
        """Return whether `estimators` stay estimable without any one observation or cluster."""
        error = np.abs(self._apply_block_power(estimators, 0) - estimators).max()
        return bool(error <= 100 * RANK_TOLERANCE * np.abs(estimators).max())

    def residualize_gram(self, gram: FloatArray) -> FloatArray:
        """Return `R gram R` for a symmetric `gram`."""
        return self.compute_residuals(np.ascontiguousarray(self.compute_residuals(gram).T))

    def compute_residual_squares(self, gram: FloatArray) -> FloatArray:
        """Return the diagonal of `R gram R`."""
        return np.einsum("kl,kl->l", self.compute_residuals(gram), self.residual_matrix)

    def remove_diagonal(self, gram: FloatArray) -> FloatArray:
        """Return `gram - D`, where `D` is diagonal and `R D R` has the diagonal of `R gram R`.

        This removes the bias that each observation's noise adds to a quadratic form. With clusters,
        "diagonal" stands for the blocks within clusters.
        """
        entries = self.clusters.block_entries if self.clusters else np.diag_indices_from(gram)
        if self.clusters:
            target, solve = self.residualize_gram(gram)[entries], self._solve_blocks
        else:
            target, solve = self.compute_residual_squares(gram), self._solve_diagonal
        scale, result = max(float(np.abs(target).max()), 1e-300), gram.astype(np.float64)
        with single_threaded_blas:
            result[entries] -= solve(target / scale) * scale
        return result

    def _solve_diagonal(self, target: FloatArray) -> FloatArray:
        system = np.square(self.residual_matrix, dtype=np.float64)
        # The direct solver avoids importing SciPy, but requires a small, nonsingular system.
        if len(system) <= 500 and self.residual_fractions.min() > 0.6:
            return np.linalg.solve(system, target).astype(np.float64)
        from scipy.sparse.linalg import cg

        return cg(system, target, rtol=1e-13, maxiter=200)[0]

    def _solve_blocks(self, target: FloatArray) -> FloatArray:
        """Return the entries within clusters of the `D` for which `R D R` has those of `target`."""
        from scipy.sparse import csr_array
        from scipy.sparse.linalg import LinearOperator, cg

        assert self.clusters is not None
        clusters, (rows, columns) = self.clusters, self.clusters.block_entries
        # `target` is already centered in each stratum that lies within one cluster, and so is `D`.
        first_clusters = clusters.indices[self._partition.first_members]
        is_outside = clusters.indices != first_clusters[self.strata]
        shared_strata = np.unique(self.strata[is_outside])[:, None]
        indicators = (shared_strata == self.strata) / np.sqrt(self.stratum_sizes[shared_strata])
        basis = np.vstack([self.basis, indicators]).T

        def residualize_blocks(values: FloatArray) -> FloatArray:
            products = csr_array((values, (rows, columns))) @ basis
            products -= basis @ (basis.T @ products) / 2
            left, right = np.hstack([basis, products]), np.hstack([products, basis])
            fitted = [(left[stack] @ right[stack].mT).ravel() for stack in clusters.stacks]
            return values - np.concatenate(fitted)

        system = LinearOperator((len(rows), len(rows)), residualize_blocks, dtype=np.float64)
        return cg(system, target, rtol=1e-11, maxiter=200)[0]

    def estimate_signal_gram(self, gram: FloatArray) -> FloatArray:
        """Return `R (gram - D) R`, whose expectation is zero for independent observations."""
        return self.residualize_gram(self.remove_diagonal(gram))
