"""The result class of the published tests."""

import dataclasses
import math

from .. import _validation
from .._api.statistics import build_unweighted_report
from .._data import GraphCollection, LoadReport
from .._output.result import Result, format_pvalue, pvalue_from_log
from .._permutation import FLOAT32_TIE_TOLERANCE, NullDistribution


@dataclasses.dataclass(frozen=True, eq=False)
class Published(Result):
    """The result of a published test.

    Attributes
    ----------
    test : str
        The name of the test.
    reject : bool
        Whether `pvalue` is at most `alpha`.
    statistic : float
        The test statistic.
    pvalue, log_pvalue : float
        The natural logarithm stays finite where the p-value underflows.
    alpha : float
        The significance level.
    report : LoadReport
        A summary of the input, which says whether weights were binarised.

    Examples
    --------
    >>> from netcontrast import literature
    >>> path = [(i, i + 1) for i in range(9)]
    >>> result = literature.asymp_normal([path, path], [path[:1], path[:1]])
    >>> result.test, round(result.statistic, 3), result.reject
    ('Asymp-Normal', 2.309, True)
    """

    test: str
    reject: bool
    statistic: float
    pvalue: float
    log_pvalue: float
    alpha: float
    report: LoadReport

    def __str__(self) -> str:
        verdict = "The groups differ" if self.reject else "No difference detected"
        return (
            f"{verdict}: p = {format_pvalue(self.log_pvalue)} ({self.test}, statistic "
            f"{self.statistic:.6g}, alpha = {self.alpha:g}).\n{self.report}"
        )


def build_result(
    test: str, data: GraphCollection, statistic: float, log_pvalue: float, alpha: float
) -> Published:
    log_pvalue, alpha = min(float(log_pvalue), 0.0), _validation.check_fraction("alpha", alpha)
    pvalue = pvalue_from_log(log_pvalue)
    return Published(
        test,
        pvalue <= alpha,
        float(statistic),
        pvalue,
        log_pvalue,
        alpha,
        build_unweighted_report(data),
    )


def compute_log_pvalue(distribution: NullDistribution) -> float:
    """Return the log p-value, counting values within float32 precision as ties."""
    tolerance = FLOAT32_TIE_TOLERANCE * abs(distribution.observed)
    return math.log(dataclasses.replace(distribution, tie_tolerance=tolerance).pvalue)
