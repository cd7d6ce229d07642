"""The permutation test engine. It imports no graph code.

`run_permutation_test` takes a `ResamplingScheme`, which yields batches of resamples, a function
that evaluates statistics on a batch, and optionally a `StoppingRule`.
"""

from .adjustment import MinPAdjustment, adjust_benjamini_hochberg, compute_adjusted_pvalues
from .contrasts import ContrastBatch, ContrastScheme
from .distribution import FLOAT32_TIE_TOLERANCE, NullDistribution
from .driver import (
    EvaluationStep,
    NullDistributions,
    StoppingRule,
    resample_statistic,
    run_permutation_test,
)
from .label_permutations import LabelPermutations, PermutationScheme
from .result import SKIPPED_RESULT, StatisticResult
from .schemes import MonteCarloScheme, ResamplingScheme

__all__ = [
    "FLOAT32_TIE_TOLERANCE",
    "SKIPPED_RESULT",
    "ContrastBatch",
    "ContrastScheme",
    "EvaluationStep",
    "LabelPermutations",
    "MinPAdjustment",
    "MonteCarloScheme",
    "NullDistribution",
    "NullDistributions",
    "PermutationScheme",
    "ResamplingScheme",
    "StatisticResult",
    "StoppingRule",
    "adjust_benjamini_hochberg",
    "compute_adjusted_pvalues",
    "resample_statistic",
    "run_permutation_test",
]
