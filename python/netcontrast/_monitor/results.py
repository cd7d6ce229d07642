"""The monitor's result for one graph."""

import dataclasses
from typing import Any

from .._output.result import Result, escape_unprintable, pluralize
from .._types import Label
from .times import TimeValue, format_time

_MAX_PRINTED_VERTICES = 5


@dataclasses.dataclass(frozen=True, eq=False)
class Check(Result):
    """The monitor's result for one graph, scored against the preceding graphs.

    Attributes
    ----------
    time : datetime, int, float or str
        The time that was passed, or else the graph's zero-based index.
    ready : bool
        `False` if there is too little history to compute scores: during the warm-up period, or
        if no earlier graph has the same seasonal phase.
    alarm : bool
        Whether `score` is above the cutoff.
    score : float or None
        The maximum of `scores`, in standard deviations of the forecast error. It is not a p-value.
    view : str or None
        The statistic with the maximum score: `"density"`, `"novelty"`, `"degree"` or `"local"`.
    reason : str
        A description of the result.
    vertices : tuple
        Up to 12 vertices that contribute most to the alarm, in descending order. Without an alarm,
        the vertices whose degree is an outlier.
    scores : dict
        The score of each statistic. An empty graph has only `density`.
    n_edges : int

    Examples
    --------
    >>> import netcontrast as nc
    >>> print(nc.Monitor().update([(1, 2), (2, 3)], time="2026-03-02"))
    2026-03-02: too little history to score (1 of 28 graphs).
    """

    _decision_attributes = ("alarm",)

    time: TimeValue
    ready: bool
    alarm: bool
    score: float | None
    view: str | None
    reason: str
    vertices: tuple[Label, ...]
    scores: dict[str, float]
    n_edges: int

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as strictly JSON-compatible data.

        Returns
        -------
        dict
            Dates are formatted as ISO 8601.
        """
        return super().to_dict() | {"time": format_time(self.time)}

    def __str__(self) -> str:
        time = escape_unprintable(format_time(self.time))
        if not self.ready:
            return f"{time}: {self.reason}."
        if not self.alarm:
            return f"{time}: no alarm (score {self.score:.1f}, {pluralize(self.n_edges, 'edge')})."
        vertex_list = f" Top vertices: {format_vertices(self.vertices)}." * bool(self.vertices)
        return f"{time}: ALARM, {self.reason} ({self.view} score {self.score:.1f}).{vertex_list}"


def format_vertices(vertices: tuple[Label, ...]) -> str:
    suffix = ", ..." if len(vertices) > _MAX_PRINTED_VERTICES else ""
    return ", ".join(map(escape_unprintable, vertices[:_MAX_PRINTED_VERTICES])) + suffix
