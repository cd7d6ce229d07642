"""Inverts the tests of the units into simultaneous confidence intervals for their effects."""

import math

import numpy as np

from .._permutation import FLOAT32_TIE_TOLERANCE, MinPAdjustment, NullDistribution
from .._types import FloatArray
from .results import UnitScores


def find_critical_score[Key](
    adjustment: MinPAdjustment[Key], key: Key, maxima: NullDistribution, alpha: float
) -> float:
    """Return the score above which a unit of type `key` is significant at the family-wise level."""
    pvalues = adjustment.adjust_statistic_values(key, maxima.values)
    if pvalues.min() > alpha:
        return math.inf
    return float(maxima.values[pvalues > alpha].max()) + maxima.tie_tolerance


def find_fdr_critical_score(tested: UnitScores, maxima: NullDistribution, alpha: float) -> float:
    """Return a score between the significant units and the others, at or above the threshold."""
    significant = tested.scores[tested.adjusted_pvalues <= alpha]
    if len(significant):
        return float(significant.min()) * (1 - FLOAT32_TIE_TOLERANCE / 10)
    return float(maxima.values.max()) + maxima.tie_tolerance


def compute_margins(
    scores: FloatArray,
    deviations: FloatArray,
    critical_score: float,
    effect_weight: float,
    is_binary: bool,
) -> FloatArray:
    """Return the distance from each contrast product beyond which the test rejects a true value.

    A score is the product divided by its null standard deviation, whose square contains
    `effect_weight` times the squared product. Subtracting a true value changes that term.
    """
    slack = 1 - effect_weight * min(critical_score, 1e100) ** 2
    if slack <= 0 or math.isinf(critical_score):
        return np.full(len(scores), np.inf)
    # A 0/1 pair that separates the groups has no residual, yet its effect is uncertain.
    ratios = np.maximum((1 - effect_weight * scores**2) / slack, is_binary)
    return critical_score * deviations * np.sqrt(ratios)
