"""An approximately normal estimate, from which both intervals and p-values follow."""

import math
from typing import NamedTuple


class NormalEstimate(NamedTuple):
    estimate: float
    variance: float
    #: The variance at a distance `d` from the estimate is `variance + variance_slope * d`, as for a
    #: count of rare events. The slope is the largest contribution of one event.
    variance_slope: float = 0.0
    #: The degrees of freedom of `variance`, if it is estimated from few graphs.
    df: float = math.inf
    #: An additional slope for true values above the estimate.
    upper_variance_slope: float = 0.0

    def compute_bounds(self, tail_probability: float) -> tuple[float, float]:
        """Return the lower and upper confidence bounds, each with `tail_probability` beyond it."""
        upper = self._replace(variance_slope=self.variance_slope + self.upper_variance_slope)
        return (
            self.estimate - self.compute_margin(tail_probability),
            self.estimate + upper.compute_margin(tail_probability),
        )

    def compute_margin(self, tail_probability: float) -> float:
        from scipy.special import stdtrit

        squared_quantile = float(stdtrit(self.df, tail_probability)) ** 2
        shift = squared_quantile * self.variance_slope / 2
        return shift + math.sqrt(shift * shift + squared_quantile * self.variance)

    def compute_log_pvalue(self, null_value: float) -> float:
        """Test the null hypothesis that the true value is at most `null_value`."""
        from scipy.special import log_ndtr, stdtr

        difference = self.estimate - null_value
        standard_error = math.sqrt(self.variance + self.variance_slope * abs(difference))
        if standard_error == 0:
            return 0.0
        if self.df == math.inf:
            return float(log_ndtr(-difference / standard_error))
        return math.log(max(stdtr(self.df, -difference / standard_error), 1e-300))
