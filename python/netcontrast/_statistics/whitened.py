"""A ridge Hotelling statistic: the Frobenius statistic after shrinking high-variance directions.

The whitening uses the pooled graphs and no labels, so the permutation test stays exact.
"""

from .._features import AnalysisContext
from .._permutation.adjustment import MIN_RESAMPLES_FOR_WEIGHTS
from .._types import FloatArray
from .frobenius import FrobeniusStatistic


class WhitenedStatistic(FrobeniusStatistic):
    name = "whitened"
    description = "changes in low-variance directions"
    alpha_weight = 5.0

    def _build_gram(self) -> FloatArray:
        return self._context.gram.whitened

    @property
    def _display_factor(self) -> float:
        return 1.0

    @classmethod
    def find_unmet_requirement(cls, context: AnalysisContext, is_permuted: bool) -> str | None:
        # Fewer graphs cannot estimate the covariance.
        if not is_permuted or context.permutations.distinct_count < MIN_RESAMPLES_FOR_WEIGHTS:
            return (
                f"requires a permutation test with at least {MIN_RESAMPLES_FOR_WEIGHTS} distinct "
                "permutations, as with five graphs per group"
            )
        return super().find_unmet_requirement(context, is_permuted)
