"""The result type of the minimax tests, and helpers for their thresholds."""

import dataclasses
import math

from .. import _validation
from .._api.statistics import build_unweighted_report
from .._data import LoadReport
from .._data.collection import GraphCollection
from .._output.result import Result


@dataclasses.dataclass(frozen=True, eq=False)
class Decision(Result):
    """The result of a minimax test.

    Attributes
    ----------
    test : str
        The name of the test function.
    reject : bool
        Whether `statistic` is above `threshold`, and the condition on `t2` holds.
    statistic, threshold : float
        The test statistic and its critical value.
    eta : float
        The requested risk.
    constants : dict of str to float
        The constants that were used, in the paper's parametrisation.
    report : LoadReport
        A summary of the loaded input.

    Examples
    --------
    >>> import netcontrast as nc
    >>> result = nc.minimax.frobenius([[(0, 1)]] * 2, [[]] * 2, eta=0.04)
    >>> result.reject, result.statistic, result.threshold
    (False, 1.0, 5.0)
    """

    test: str
    reject: bool
    statistic: float
    threshold: float
    eta: float
    constants: dict[str, float]
    report: LoadReport

    def __str__(self) -> str:
        conclusion = "The groups differ" if self.reject else "No difference detected"
        is_above = self.statistic > self.threshold
        t2_note = ", but the density condition on t2 fails" if is_above and not self.reject else ""
        constants = ", ".join(f"{name} = {value:.6g}" for name, value in self.constants.items())
        return (
            f"{conclusion} ({self.test} test, eta = {self.eta:g}).\n"
            f"The test statistic {self.statistic:.6g} is {'' if is_above else 'not '}above "
            f"the threshold {self.threshold:.6g}{t2_note} ({constants}).\n{self.report}"
        )


def build_decision(
    data: GraphCollection,
    test_name: str,
    eta: float,
    statistic: float,
    threshold: float,
    *,
    passes_t2: bool = True,
    **constants: float,
) -> Decision:
    return Decision(
        test_name,
        statistic > threshold and passes_t2,
        statistic,
        threshold,
        eta,
        constants,
        build_unweighted_report(data),
    )


def resolve_constant(name: str, value: float | None, default: float) -> float:
    return default if value is None else _validation.check_non_negative(name, value)


def compute_log_n_over_eta(data: GraphCollection, eta: float) -> float:
    return math.log(max(data.n_vertices, 1) / eta)
