"""The outcome of testing one statistic."""

import dataclasses
import math

import numpy as np

from .._types import FloatArray


@dataclasses.dataclass(frozen=True)
class StatisticResult:
    statistic: float
    #: The logarithm of the unadjusted p-value.
    log_pvalue: float
    method: str
    null_mean: float = 0.0
    null_standard_deviation: float = 0.0
    null_samples: FloatArray | None = None
    #: Whether a distribution was approximated. Bounds and Monte Carlo p-values count as exact.
    is_approximate: bool = False
    #: The smallest p-value that the resample count allows.
    min_pvalue: float = 0.0
    #: The number of resamples, excluding the observed data, or 0 if none were needed.
    resample_count: int = 0
    #: Whether the computation stopped because it could not change the decision.
    stopped_early: bool = False

    @classmethod
    def from_samples(
        cls,
        statistic: float,
        pvalue: float,
        method: str,
        null_samples: FloatArray,
        min_pvalue: float = 0.0,
    ) -> StatisticResult:
        return cls(
            statistic=float(statistic),
            log_pvalue=math.log(min(max(pvalue, 1e-300), 1.0)),
            method=method,
            null_mean=float(np.mean(null_samples)),
            null_standard_deviation=float(np.std(null_samples)),
            null_samples=null_samples,
            min_pvalue=min_pvalue,
        )


#: The result of a statistic that was not computed, because the test had already rejected.
SKIPPED_RESULT = StatisticResult(math.nan, 0.0, "skipped: already significant", stopped_early=True)
