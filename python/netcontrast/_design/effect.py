"""One regression coefficient, and its variance under unequal variances and within clusters."""

import functools

import numpy as np

from .._resources import single_threaded_blas
from .._types import FloatArray
from .regression import RANK_TOLERANCE, Residualizer, compute_row_norms


class RegressionEffect:
    """The variance is the CR2 sandwich estimate, which is HC2 if there are no clusters."""

    def __init__(self, nuisance: Residualizer, column: FloatArray) -> None:
        residuals = nuisance.compute_residuals(column)
        norm = float(compute_row_norms(residuals))
        is_estimable = norm > RANK_TOLERANCE * np.ptp(column) > 0
        #: The coefficient is `estimator @ observations`. Zero if it is not estimable.
        self.estimator: FloatArray = residuals / norm**2 if is_estimable else 0 * residuals
        self.full_model = nuisance.with_columns(column[:, None])

    @functools.cached_property
    def is_replicated(self) -> bool:
        return self.full_model.is_replicated(self.estimator)

    @functools.cached_property
    def _residual_weights(self) -> FloatArray:
        """The weights of the residuals in each cluster's score. Equal if unreplicated."""
        model = self.full_model
        if self.is_replicated:
            return model.correct_for_leverage(self.estimator)
        pooled_weight = compute_row_norms(self.estimator) / max(model.residual_df, 1) ** 0.5
        return np.full(len(self.estimator), pooled_weight)

    def _compute_score_gram(self, gram: FloatArray) -> FloatArray:
        """Convert inner products of residuals to those of the clusters' scores."""
        weights, sum_clusters = self._residual_weights, self.full_model.sum_clusters
        return sum_clusters(sum_clusters(gram * weights).T * weights)

    @functools.cached_property
    def variance_df(self) -> float:
        """The Bell-McCaffrey degrees of freedom of `estimate_variance`."""
        matrix = self._compute_score_gram(self.full_model.residual_matrix)
        denominator = np.einsum("kl,kl->", matrix, matrix)
        return max(float(matrix.trace() ** 2 / denominator), 1.0) if denominator > 0 else 1.0

    def estimate_max_variance(self, gram: FloatArray) -> float:
        """Estimate the largest variance of the coefficient along any direction of the features.

        `gram` holds the inner products of the observations' feature vectors.
        """
        matrix = self._compute_score_gram(self.full_model.estimate_signal_gram(gram))
        if not matrix.any():
            return 0.0
        with single_threaded_blas:
            if len(matrix) <= 500:
                return max(float(np.linalg.eigvalsh(matrix)[-1]), 0.0)
            from scipy.sparse.linalg import eigsh

            return max(float(eigsh(matrix, k=1, which="LA", tol=1e-3, rng=0)[0][0]), 0.0)

    def estimate_variance(self, values: FloatArray) -> float:
        model = self.full_model
        scores = model.sum_clusters(self._residual_weights * model.compute_residuals(values))
        return float(np.square(scores).sum())
