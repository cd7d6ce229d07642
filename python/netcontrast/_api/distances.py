"""The result classes of `effect_size` and `closeness_test`."""

import dataclasses
import itertools
from collections.abc import Sequence

from .._output.result import OutputBlock, Result, format_pvalue, wrap_paragraph
from .analysis_result import AnalysisResult

DISTANCE_NAMES = ("frobenius", "relative", "operator")


@dataclasses.dataclass(frozen=True, eq=False)
class Interval(Result):
    """An estimate with its confidence interval.

    Attributes
    ----------
    estimate, low, high : float
        The point estimate, and the lower and upper confidence bounds.

    Examples
    --------
    >>> import netcontrast as nc
    >>> interval = nc.effect_size([[(0, 1)]] * 3, [[(1, 2)]] * 3, vertices=3).frobenius
    >>> interval.low <= interval.estimate <= interval.high
    True
    """

    estimate: float
    low: float
    high: float


@dataclasses.dataclass(frozen=True, eq=False)
class EffectSize(AnalysisResult):
    """Distances between the groups' matrices `P` and `Q` of edge probabilities or mean weights.

    For an interaction, the matrix of its coefficients takes the place of `P - Q`.

    Attributes
    ----------
    frobenius : Interval or None
        `‖P - Q‖F`, in the weights' units.
    relative : Interval or None
        `‖P - Q‖F / ‖(P + Q) / 2‖F`: 0 for equal models, and 2 for models with no common edge.
    operator : Interval or None
        `‖P - Q‖op`. The estimate is measured along one fitted direction, so it is biased low.
    pairwise : dict of str to dict of str to EffectSize
        With three or more groups, the result for each two, such as `pairwise["a"]["c"]`. The
        distances above are then `None`.
    reasons : dict of str to str
        Why each distance that is `None` is not estimable.
    confidence : float
        The confidence level of the intervals.
    null : {"edges", "graphs"}
        The variation that the intervals allow for: independent edges, or whole graphs.
    model : str
        The groups, and the encoding of each covariate.
    df, seed, dropped, notes, report
        As in `Comparison`.

    Examples
    --------
    >>> import netcontrast as nc
    >>> round(nc.effect_size([[(0, 1)]] * 3, [[(1, 2)]] * 3, vertices=3).frobenius.estimate, 9)
    2.0
    """

    frobenius: Interval | None
    relative: Interval | None
    operator: Interval | None
    pairwise: dict[str, dict[str, EffectSize]]
    reasons: dict[str, str]
    confidence: float
    null: str
    model: str
    _is_interaction: bool = dataclasses.field(repr=False)

    def _list_rows(self) -> list[Sequence[object]]:
        rows: list[Sequence[object]] = []
        for name in DISTANCE_NAMES:
            if interval := getattr(self, name):
                bounds = f"{interval.low:.4g} to {interval.high:.4g}"
                rows.append((name, f"{interval.estimate:.4g}", bounds))
            else:
                rows.append((name, "not estimable", ""))
        return rows

    def _build_output_blocks(self) -> list[OutputBlock]:
        quantity = "mean weights" if self.report.weighted else "edge probabilities"
        title = f"Distance between {'each' if self.pairwise else 'the'} two groups' {quantity}:"
        if self._is_interaction:
            title = f"Norm of the interaction in the {quantity}:"
        header = ("distance", "estimate", f"{100 * self.confidence:g}% interval")
        rows, reasons = [header, *self._list_rows()], list(self.reasons.values())
        if self.pairwise:
            rows, reasons = [("groups", *header)], []
            for first, second in itertools.combinations(self.pairwise, 2):
                if second in self.pairwise[first]:
                    size = self.pairwise[first][second]
                    rows += [(f"{first}, {second}", *row) for row in size._list_rows()]
                    reasons += size.reasons.values()
        variation = "independent edges" if self.null == "edges" else "variation between graphs"
        sentences = [f"The intervals allow for {variation}.", *dict.fromkeys(reasons)]
        return [
            title,
            rows,
            wrap_paragraph(f"Model: {self.model}."),
            wrap_paragraph(" ".join(sentences)),
            *self._format_notes(),
            str(self.report),
        ]


@dataclasses.dataclass(frozen=True, eq=False)
class Closeness(AnalysisResult):
    """The result of `closeness_test`.

    Attributes
    ----------
    reject : bool
        Whether the distance is significantly larger than `epsilon`.
    pvalue, log_pvalue : float
        The p-value of the null hypothesis that the distance is at most `epsilon`.
    distance : {"frobenius", "operator"}
        The distance that was tested.
    estimate : float
        The estimated distance, in the weights' units.
    epsilon, alpha : float
        The tolerance and the significance level.
    null : {"edges", "graphs"}
        The variation that the test allows for: independent edges, or whole graphs.
    df, seed, dropped, notes, report
        As in `Comparison`.

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.closeness_test([[(0, 1)]] * 3, [[(1, 2)]] * 3, vertices=3, epsilon=2.5).reject
    False
    """

    reject: bool
    pvalue: float
    log_pvalue: float
    distance: str
    estimate: float
    epsilon: float
    alpha: float
    null: str

    def _build_output_blocks(self) -> list[OutputBlock]:
        verdict, verb = ("Drift", "is") if self.reject else ("No drift detected", "is not")
        return [
            f"{verdict}: the {self.distance} distance {verb} significantly above {self.epsilon:g} "
            f"(estimate {self.estimate:.4g}, p = {format_pvalue(self.log_pvalue)}, "
            f"alpha = {self.alpha:g}, null: {self.null}).",
            *self._format_notes(),
            str(self.report),
        ]
