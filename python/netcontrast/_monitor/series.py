"""`scan`, which scores a series in one batch, and its result."""

# String annotations let `inspect.signature` work without importing Matplotlib.
from __future__ import annotations

import dataclasses
import os
from typing import TYPE_CHECKING, Any, Unpack

from .._data import Data, as_collection
from .._io.options import LoadOptions
from .._output.result import OutputBlock, Result, pluralize
from .._resources import log_phase
from .._types import GraphInput
from .monitor import Monitor
from .results import Check, format_vertices
from .scores import VIEWS
from .times import format_time

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True, eq=False)
class Scan(Result):
    """The monitor's results for every graph of a series.

    Attributes
    ----------
    checks : tuple of Check
        One result per graph.
    alarms : tuple of Check
        The results that raised an alarm.
    table : dict
        Columns for a data frame, with one row per graph: `time`, `n_edges`, `ready`,
        `alarm`, `score`, `view`, `vertices`, and the score of each statistic.
    monitor : Monitor
        The monitor after the last graph, to update or save.
    window, season, cutoff
        The monitor's settings.

    Examples
    --------
    >>> import netcontrast as nc
    >>> star = [(0, leaf) for leaf in range(1, 50)]
    >>> nc.scan([star] * 5 + [[]], window=4).table["alarm"]
    [False, False, False, False, False, True]
    """

    _decision_attributes = ("alarms",)

    window: int
    season: int | None
    cutoff: float
    alarms: tuple[Check, ...]
    checks: tuple[Check, ...] = dataclasses.field(repr=False)
    _monitor: Monitor = dataclasses.field(repr=False)

    @property
    def monitor(self) -> Monitor:
        return self._monitor

    @property
    def table(self) -> dict[str, list[Any]]:
        names = ("time", "n_edges", "ready", "alarm", "score", "view", "vertices")
        table = {name: [getattr(check, name) for check in self.checks] for name in names}
        return table | {view: [check.scores.get(view) for check in self.checks] for view in VIEWS}

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Plot the edge count and the scores over time, with the alarms marked.

        Requires the `plot` extra.

        Parameters
        ----------
        path : path, optional
            The output file, such as `timeline.png`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import netcontrast as nc
        >>> len(nc.scan([[(1, 2)]] * 30).plot().axes)
        5
        """
        from .._plotting import timeline

        return timeline.draw_timeline(self.table, VIEWS, self.cutoff, self._format_summary(), path)

    def _format_summary(self) -> str:
        scored_count = sum(check.ready for check in self.checks)
        if not scored_count:
            return f"{pluralize(len(self.checks), 'graph')}: {self.checks[-1].reason}"
        return (
            f"{pluralize(len(self.alarms), 'alarm')} in {pluralize(scored_count, 'graph')}, "
            f"after a warm-up of {len(self.checks) - scored_count:,}"
        )

    def _build_output_blocks(self) -> list[OutputBlock]:
        if not self.alarms:
            return [f"{self._format_summary()}."]
        header = ("time", "score", "reason", "vertices")
        rows = [
            (
                format_time(alarm.time),
                f"{alarm.score:.1f}",
                alarm.reason,
                format_vertices(alarm.vertices),
            )
            for alarm in self.alarms
        ]
        return [f"{self._format_summary()}:", [header, *rows]]


@log_phase("scan")
def scan(
    graphs: GraphInput | Data,
    *,
    window: int = 28,
    season: int | None = None,
    cutoff: float = 4.0,
    **options: Unpack[LoadOptions],
) -> Scan:
    """Score each graph of a series, with the same results as `Monitor`.

    Parameters
    ----------
    graphs
        A sequence of graphs in time order; one event log, with `time=` and `every=`; or the result
        of `load` for either.
    window, season, cutoff
        As in `Monitor`.
    **options
        Options for reading the graphs, as in `load`.

    Returns
    -------
    Scan

    Examples
    --------
    >>> import netcontrast as nc
    >>> days = nc.models.erdos_renyi(200, 0.02).sample(40, rng=0)
    >>> days[35] = days[35][::3]
    >>> [(alarm.time, alarm.view) for alarm in nc.scan(days).alarms]
    [(35, 'density')]
    """
    monitor = Monitor(window, season, cutoff)
    collection = as_collection(graphs, None, options, series=True)
    times = collection.times or [None] * collection.graph_count
    monitor._history, checks = monitor._history.add_graphs(collection, times)
    alarms = tuple(check for check in checks if check.alarm)
    return Scan(monitor.window, monitor.season, monitor.cutoff, alarms, tuple(checks), monitor)
