"""`Monitor`, which scores a series incrementally."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import _validation
from .._data import Data, GraphCollection, as_collection
from .._errors import InputError
from .._output.result import pluralize
from .._resources import log_phase
from . import state_file
from .baseline import Baseline
from .history import HistoryEntry, MonitorHistory, MonitorSettings
from .results import Check
from .times import coerce_time

type _FilePath = str | os.PathLike[str]


class Monitor:
    """A drift monitor, which scores each new graph against a baseline of the preceding graphs.

    The four statistics are the edge count, the novelty of the edges, the degree deviation of
    several vertices, and the largest degree deviation of one vertex. For weighted graphs, total
    weight and vertex strength replace the counts. A score is a forecast error divided by the
    standard deviation of earlier forecast errors. It is not a p-value.

    Parameters
    ----------
    window : int
        The number of graphs in the baseline. Scoring starts after this many graphs.
    season : int, optional
        The number of graphs per cycle, such as 7 for daily graphs. Scoring starts after at least
        four cycles. If every `time` is a date, a graph's phase is derived from its date, so dates
        may be skipped or late. Otherwise it is derived from the graph's index.
    cutoff : float
        The score above which an alarm is raised.

    Attributes
    ----------
    window, season, cutoff
    n_graphs : int
        The number of graphs processed.

    Examples
    --------
    >>> import netcontrast as nc
    >>> monitor, model = nc.Monitor(), nc.models.erdos_renyi(200, 0.02)
    >>> for day in range(30):
    ...     check = monitor.update(model.sample(rng=day))
    >>> check.alarm
    False
    >>> check = monitor.update([*model.sample(rng=30), *((7, leaf) for leaf in range(60))])
    >>> check.alarm, check.view, check.vertices
    (True, 'local', (7,))
    """

    def __init__(self, window: int = 28, season: int | None = None, cutoff: float = 4.0) -> None:
        settings = MonitorSettings.from_arguments(window, season, cutoff)
        self._history = MonitorHistory(settings, Baseline.empty(settings.window))
        #: The entries of each file when it was last opened or saved, to detect concurrent writes.
        self._saved_entries: dict[Path, tuple[HistoryEntry, ...]] = {}
        self._update_lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {"_history": self._history, "_saved_entries": dict(self._saved_entries)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Monitor()) | state)

    @property
    def window(self) -> int:
        return self._history.settings.window

    @property
    def season(self) -> int | None:
        return self._history.settings.season

    @property
    def cutoff(self) -> float:
        return self._history.settings.cutoff

    @property
    def n_graphs(self) -> int:
        return self._history.graph_count

    @log_phase("update")
    def update(
        self,
        graph: Any,
        time: Any = None,
        *,
        learn: bool = True,
        replace: bool = False,
        **options: Any,
    ) -> Check:
        """Score a graph, and then add it to the baseline.

        Calls from several threads run one at a time.

        Parameters
        ----------
        graph
            One graph, in any format that `load` accepts. It may be empty, or have new vertices.
        time : date, number or str, optional
            The graph's identifier. If `time` was passed before, the monitor is unchanged and
            returns the stored result, so a job can be retried.
        learn : bool
            If `False`, the graph is scored and the monitor is unchanged. The baseline is then a
            fixed reference, which detects slow drift. A stored result is never returned.
        replace : bool
            If `True`, the graph replaces the latest one, and is scored against the graphs before
            that. `time` must be omitted, or equal that of the latest graph.
        **options
            Options for reading the graph, as in `load`.

        Returns
        -------
        Check

        Examples
        --------
        >>> import netcontrast as nc
        >>> monitor = nc.Monitor()
        >>> monitor.update([(1, 2)], "monday") == monitor.update([(1, 2)], "monday")
        True
        >>> monitor.update([(1, 2), (2, 3)], "monday", replace=True).n_edges
        2
        >>> check = monitor.update([(1, 2)], "tuesday", learn=False)
        >>> monitor.n_graphs
        1
        """
        time = None if time is None else coerce_time(time)
        learn = _validation.check_boolean("learn", learn)
        with self._update_lock:
            history = self._history
            if _validation.check_boolean("replace", replace):
                history, time = history.remove_latest(time)
            elif learn and (cached := history.get_cached_result(time)) is not None:
                return cached
            history, [check] = history.add_graphs(_load_graph(history, graph, options), [time])
            if learn:
                self._history = history
        return check

    def save(self, path: _FilePath) -> None:
        """Write the monitor to a file, which is replaced atomically.

        Raises `InputError` if another job has written the file since this monitor opened it,
        because that job's update would be lost. `Monitor.locked` serializes concurrent jobs.

        Parameters
        ----------
        path : path

        Examples
        --------
        >>> import netcontrast as nc, tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     nc.Monitor(season=7).save(f"{directory}/state")
        ...     nc.Monitor.open(f"{directory}/state")
        <netcontrast.Monitor: window 28, season 7, cutoff 4, 0 graphs seen>
        """
        resolved_path = Path(path).resolve()
        with state_file.lock_state(resolved_path):
            if self._has_write_conflict(resolved_path):
                raise InputError(
                    f"{path}: another job has written this file since it was opened; reopen it, or "
                    "serialize the jobs with Monitor.locked()"
                )
            self._write_state(resolved_path)

    def _has_write_conflict(self, resolved_path: Path) -> bool:
        if resolved_path not in self._saved_entries or not resolved_path.exists():
            return False
        saved, current = self._saved_entries[resolved_path], state_file.read_entries(resolved_path)
        if current == saved:
            return False
        # Another job may have made the same updates, but only a time identifies one as a retry.
        saved_count = saved[-1].observation.graph_index + 1 if saved else 0
        return current != self._history.entries or not all(
            entry.has_explicit_time
            for entry in current
            if entry.observation.graph_index >= saved_count
        )

    def _write_state(self, resolved_path: Path) -> None:
        history = self._history  # Another thread may replace it during the write.
        state_file.write_state(resolved_path, history)
        self._saved_entries[resolved_path] = history.entries

    @classmethod
    def open(cls, path: _FilePath) -> Monitor:
        """Read a monitor from a state file.

        Parameters
        ----------
        path : path
            The state file. A damaged file, or one in a newer format, raises `InputError`.

        Returns
        -------
        Monitor

        Examples
        --------
        >>> import netcontrast as nc, tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     nc.Monitor(window=14).save(f"{directory}/state")
        ...     nc.Monitor.open(f"{directory}/state").window
        14
        """
        monitor = cls()
        monitor._history = state_file.read_state(Path(path))
        monitor._saved_entries[Path(path).resolve()] = monitor._history.entries
        return monitor

    @classmethod
    @contextlib.contextmanager
    def locked(cls, path: _FilePath, **settings: Any) -> Iterator[Monitor]:
        """Lock a state file, open or create its monitor, and save the monitor on exit.

        Other jobs block until the lock is released. Nothing is saved if the block raises an
        exception. Calling `save` on the same file inside the block deadlocks.

        Parameters
        ----------
        path : path
        **settings
            `window`, `season` and `cutoff` for a new monitor. For an existing monitor, `cutoff` is
            updated, and `window` and `season` must match the saved values.

        Yields
        ------
        Monitor

        Examples
        --------
        >>> import netcontrast as nc, tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     for day in ("2026-03-02", "2026-03-03"):
        ...         with nc.Monitor.locked(f"{directory}/state", season=7) as monitor:
        ...             check = monitor.update([(1, 2)], day)
        >>> monitor.n_graphs
        2
        """
        monitor, resolved_path, saved_history = cls(**settings), Path(path).resolve(), None
        with state_file.lock_state(resolved_path):
            if resolved_path.exists():
                monitor = cls.open(path)
                saved_history = monitor._history
                monitor._history = saved_history.with_settings(settings)
            yield monitor
            if monitor._history is not saved_history:
                monitor._write_state(resolved_path)

    def __repr__(self) -> str:
        season = f", season {self.season}" * bool(self.season)
        return (
            f"<netcontrast.Monitor: window {self.window}{season}, cutoff {self.cutoff:g}, "
            f"{pluralize(self.n_graphs, 'graph')} seen>"
        )


def _load_graph(history: MonitorHistory, graph: Any, options: Any) -> GraphCollection:
    if not isinstance(graph, Data):
        # A sparse directed graph can be symmetric by chance, and would load as undirected.
        if history.baseline.directed and options.get("directed") is None:
            options = {**options, "directed": True}
        graph = [graph]
    graphs = as_collection(graph, None, options, series=True)
    if graphs.graph_count != 1:
        raise InputError(f"graph must contain exactly one graph; got {graphs.graph_count:,}")
    if graphs.non_isolated_count:
        history.check_weights_match(graphs)
    return graphs
