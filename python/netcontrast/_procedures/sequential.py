"""The decision of the permutation test with early stopping, for power simulations."""

import math

from .._core import LANE_COUNT
from .._features import AnalysisContext
from .._permutation import PermutationScheme, run_permutation_test
from .._permutation.adjustment import MIN_RESAMPLES_FOR_WEIGHTS
from .._permutation.contrasts import MAX_CONTRAST_ENTRIES
from .._permutation.stopping import DecisionRule
from .._permutation.subsample import SubsampledScheme
from .._statistics import STATISTIC_TYPES, EdgewiseStatistic, StatisticEvaluator
from .permutation_test import choose_resample_count

#: Run at most `_MAX_EXCEEDANCES / alpha` permutations. At p = alpha, about `_MAX_EXCEEDANCES` of
#: them exceed the observed statistic.
_MAX_EXCEEDANCES = 100


def run_sequential_test(context: AnalysisContext, alpha: float) -> bool | None:
    """Return whether the test rejects, or `None` with too few permutations to stop early."""
    cost = sum(
        statistic_type.estimate_cost(context.matrix_dimension)
        for statistic_type in STATISTIC_TYPES.values()
        if issubclass(statistic_type, EdgewiseStatistic)
    )
    default_count = min(
        context.permutations.distinct_count, choose_resample_count(context, cost, alpha) + 1
    )
    if default_count < MIN_RESAMPLES_FOR_WEIGHTS or default_count * alpha < 1:
        return None
    statistics = [
        statistic_type(context)
        for statistic_type in STATISTIC_TYPES.values()
        if statistic_type.find_unmet_requirement(context, is_permuted=True) is None
    ]
    evaluator = StatisticEvaluator(context, statistics)
    limit = MAX_CONTRAST_ENTRIES // context.design.observation_count
    n_resamples = min(math.ceil(_MAX_EXCEEDANCES / alpha), limit) - 1
    ordered = PermutationScheme(context.permutations, n_resamples, context.seed)
    scheme = SubsampledScheme(ordered, ordered.resample_count, context.seed)
    rule = DecisionRule(
        alpha, evaluator.alpha_weights, evaluator.edgewise_keys, (LANE_COUNT, default_count)
    )
    run_permutation_test(scheme, evaluator.evaluate_batch, evaluator.keys, rule)
    return rule.reject
