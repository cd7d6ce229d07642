"""`w'Kw` without the diagonal of the Gram matrix `K`, which detects unstructured changes."""

import math

import numpy as np

from .._design import compute_row_norms
from .._edge_null import EdgeNullDistribution
from .._edge_null.tails import compute_exact_dot
from .._features import AnalysisContext
from .._features.gram import compute_quadratic_forms
from .._permutation import StatisticResult
from .._permutation.student import compute_log_t_pvalue, compute_rotation_pvalue
from .._types import FloatArray, IntArray
from .base import GramStatistic


def is_two_versus_two(contrasts: FloatArray) -> bool:
    """Return whether `contrasts` are the three orthogonal permutations of a 2v2 design."""
    return contrasts.shape == (3, 1, 4)


class FrobeniusStatistic(GramStatistic):
    name = "frobenius"
    description = "unstructured changes"

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        design, gram = context.design, self._build_gram()
        scale = self._compute_effect_scale() / design.retained_fraction
        self._form = design.nuisance.remove_diagonal(gram) * scale
        self.tie_tolerance = 1e-10 * float(np.abs(gram).max()) * scale * self._display_factor

    def _build_gram(self) -> FloatArray:
        return self._context.gram.residual

    def _compute_effect_scale(self) -> float:
        """Return the factor with which the statistic estimates the sum of the squared effects."""
        design = self._context.design
        norm = compute_row_norms(design.effect.estimator) if design.contrast_count == 1 else 1.0
        return float(norm) ** 2

    @property
    def _display_factor(self) -> float:
        return self._context.display_scale**2

    @classmethod
    def find_unmet_requirement(cls, context: AnalysisContext, is_permuted: bool) -> str | None:
        design = context.design
        if design.two_groups:
            is_replicated = min(design.two_groups.a_count, design.two_groups.b_count) > 1
        else:
            context.gram.check_memory()
            is_replicated = design.retained_fraction > 1e-6
        if is_replicated:
            return None
        return (
            "requires two or more graphs per group; with one, no test can detect a difference in "
            "Frobenius norm (Theorem 4.1)"
        )

    def compute_values(self, contrasts: FloatArray) -> FloatArray:
        return compute_quadratic_forms(self._form, contrasts) * self._display_factor

    def compute_t_test_pvalue(self, contrasts: FloatArray) -> float:
        gram = self._context.gram.residual
        if is_two_versus_two(contrasts):
            # A t test would have 1 degree of freedom, so a rotation test has far more power.
            basis = contrasts[:, 0]
            return compute_rotation_pvalue(basis @ gram @ basis.T, np.eye(3)[0])
        values = compute_quadratic_forms(gram, contrasts)
        return float(compute_log_t_pvalue(values[0], values[1:]))

    @classmethod
    def test_under_edge_null(cls, null: EdgeNullDistribution, seed: int) -> StatisticResult:
        a, b, patterns = null.groups.a_count, null.groups.b_count, null.patterns
        scale = a * (a - 1) * b * (b - 1)

        def compute_terms(x: IntArray, y: IntArray) -> IntArray:
            """Return `scale` times each pair's term, from its edge counts in groups a and b."""
            within_groups = x * (x - 1) * b * (b - 1) + y * (y - 1) * a * (a - 1)
            return (within_groups - 2 * x * y * (a - 1) * (b - 1)).sum(axis=1)

        def sum_terms(x: IntArray, y: IntArray) -> int:
            return compute_exact_dot(patterns.pair_counts, compute_terms(x, y))

        # Concordant matched pairs add a constant to every outcome, so the null omits them.
        observed = sum_terms(patterns.exchangeable_in_a, patterns.exchangeable_in_b)
        with_concordant = sum_terms(patterns.counts_in_a, patterns.counts_in_b)
        total = null.build_lattice_sum(compute_terms(*null.outcomes))
        mean, variance = total.compute_moments()
        log_pvalue, method = total.compute_log_tail(observed)
        return StatisticResult(
            statistic=with_concordant / scale,
            log_pvalue=log_pvalue,
            method=method,
            null_mean=(mean + with_concordant - observed) / scale,
            null_standard_deviation=math.sqrt(variance) / scale,
            is_approximate=method == "saddlepoint",
        )
