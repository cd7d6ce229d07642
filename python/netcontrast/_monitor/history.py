"""The state of a monitor, and its update for new graphs."""

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from .. import _validation
from .._data import GraphCollection
from .._data.weight_checks import describe_missing_weights
from .._errors import Hint, InputError
from .._types import Label
from .baseline import Baseline
from .phases import assign_phases
from .results import Check
from .scores import GraphObservation, score_graphs
from .times import TimeValue, format_time, is_before, normalize_time

if TYPE_CHECKING:
    from .._core import GraphMeasures

#: The upper limit on `window` and `season`.
_MAX_PERIOD = 1000
#: Without an alarm, a vertex is reported if it deviates by this many standard deviations.
_MIN_DEVIATION_WITHOUT_ALARM = 4
_REASONS = {
    "novelty": "many edges are new or rare in the baseline",
    "degree": "several vertices deviate from their baseline degree",
    "local": "a vertex deviates from its baseline degree",
}


@dataclasses.dataclass(frozen=True)
class MonitorSettings:
    window: int
    season: int | None
    cutoff: float

    @classmethod
    def from_arguments(cls, window: object, season: object, cutoff: object) -> MonitorSettings:
        if _validation.check_finite("cutoff", cutoff) <= 0:
            raise InputError(f"cutoff must be greater than 0; got {cutoff!r}")
        return cls(
            _validation.check_integer("window", window, 2, _MAX_PERIOD),
            None if season is None else _validation.check_integer("season", season, 1, _MAX_PERIOD),
            _validation.check_finite("cutoff", cutoff),
        )

    @property
    def warm_up_count(self) -> int:
        """The number of graphs required before the first graph is scored."""
        return max(self.window, 4 * (self.season or 1))

    @property
    def history_length(self) -> int:
        """The number of graphs whose statistics and results are retained."""
        return 2 * self.warm_up_count


class HistoryEntry(NamedTuple):
    observation: GraphObservation
    check: Check
    #: Whether the caller passed the time, which then identifies this graph on a retry.
    has_explicit_time: bool
    #: `None` if the graph may have been either, such as an empty graph or weights that are all 1.
    is_weighted: bool | None


@dataclasses.dataclass(frozen=True)
class MonitorHistory:
    settings: MonitorSettings
    baseline: Baseline
    #: One entry for each of the last `history_length + 1` graphs, oldest first. The extra one
    #: allows replacing the latest.
    entries: tuple[HistoryEntry, ...] = ()

    @property
    def graph_count(self) -> int:
        return self.entries[-1].observation.graph_index + 1 if self.entries else 0

    def check_weights_match(self, graphs: GraphCollection) -> None:
        """Raises if only one of a graph and half of the non-empty baseline graphs have weights."""
        [is_weighted] = _classify_weights(graphs)
        baseline = [
            entry.is_weighted
            for entry in self.entries[-self.settings.window :]
            if entry.observation.edge_count
        ]
        if is_weighted is None or not 2 * baseline.count(not is_weighted) >= len(baseline) > 0:
            return
        name = graphs._load_result.sources[0].name
        if is_weighted:
            raise InputError(
                f"{name} has weighted edges, but the baseline has edges without weights; load it "
                "with the same options as the earlier graphs, or start a new monitor",
                [Hint("weight", "False", "to ignore the weights")],
                "ambiguous",
            )
        [problem] = _describe_missing_weights(graphs)
        raise InputError(
            f"{name} {problem}, but the baseline has weighted edges; load it with weights and the "
            "same options as the earlier graphs, or start a new monitor for unweighted graphs",
            kind="ambiguous",
        )

    def remove_latest(self, time: TimeValue | None) -> tuple[MonitorHistory, TimeValue | None]:
        """Returns the history before the latest graph, and the time of that graph's replacement."""
        if not self.entries:
            raise InputError("replace=True requires a graph to replace; the monitor has none")
        latest = self.entries[-1]
        if time is None:
            time = latest.check.time if latest.has_explicit_time else None
        elif normalize_time(time) != normalize_time(latest.check.time):
            raise InputError(
                "with replace=True, time must be that of the latest graph, "
                f"{format_time(latest.check.time)}; got {format_time(time)}"
            )
        return MonitorHistory(self.settings, self.baseline.remove_latest(), self.entries[:-1]), time

    def with_settings(self, overrides: dict[str, object]) -> MonitorHistory:
        """Applies `overrides`. Only `cutoff` may change, since the state depends on the others."""
        settings = MonitorSettings.from_arguments(**vars(self.settings) | overrides)
        for name in ("window", "season"):
            current, requested = getattr(self.settings, name), getattr(settings, name)
            if current != requested:
                raise InputError(
                    f"{name} cannot change: the monitor was created with {name} {current}; "
                    f"got {requested}. Use another state file for a new monitor"
                )
        return self if settings == self.settings else dataclasses.replace(self, settings=settings)

    def get_cached_result(self, time: TimeValue | None) -> Check | None:
        """Returns the stored result for `time`, or `None` if `time` is new or omitted."""
        if time is None:
            return None
        key = normalize_time(time)
        cache = {
            normalize_time(entry.check.time): entry.check
            for entry in self.entries
            if entry.has_explicit_time
        }
        if key in cache:
            return dataclasses.replace(cache[key], time=time)
        has_evicted_entries = self.graph_count > len(self.entries)
        if has_evicted_entries and cache and all(is_before(key, cached) for cached in cache):
            raise InputError(
                f"time must not precede the monitor's stored history; got {format_time(time)}, "
                "whose graph may have been counted already"
            )
        return None

    def add_graphs(
        self, graphs: GraphCollection, times: Sequence[TimeValue | None]
    ) -> tuple[MonitorHistory, list[Check]]:
        """Returns the updated history and the result for each of `graphs`."""
        baseline, graph_measures = self.baseline.add_graphs(graphs)
        settings, entries = self.settings, list(self.entries)
        keys = [
            index if time is None else time for index, time in enumerate(times, self.graph_count)
        ]
        results = score_graphs(
            graphs.store.gather().local.context,
            graph_measures,
            [entry.observation for entry in entries],
            assign_phases([entry.check.time for entry in entries] + keys, settings.season or 1),
            settings.window,
            settings.history_length,
        )
        for time, key, measures, (observation, scores), is_weighted in zip(
            times, keys, graph_measures, results, _classify_weights(graphs), strict=True
        ):
            check = _build_check(settings, key, measures, observation, scores)
            entries.append(HistoryEntry(observation, check, time is not None, is_weighted))
        checks = [entry.check for entry in entries[len(self.entries) :]]
        retained_entries = tuple(entries[-settings.history_length - 1 :])
        return MonitorHistory(settings, baseline, retained_entries), checks


def _describe_missing_weights(graphs: GraphCollection) -> list[str | None]:
    return describe_missing_weights(graphs._metadata.read_statistics, graphs._load_result.options)


def _classify_weights(graphs: GraphCollection) -> list[bool | None]:
    """Returns `HistoryEntry.is_weighted` for each graph."""
    has_weights = graphs._metadata.read_statistics.weighted
    return [
        False if problem else weighted or None
        for weighted, problem in zip(has_weights, _describe_missing_weights(graphs), strict=True)
    ]


def _build_check(
    settings: MonitorSettings,
    time: TimeValue,
    measures: GraphMeasures,
    observation: GraphObservation,
    scores: dict[str, float],
) -> Check:
    graph_index, edge_count = observation.graph_index, observation.edge_count
    is_warming_up = graph_index < settings.warm_up_count
    if is_warming_up or not scores:
        cause = (
            f"{graph_index + 1} of {settings.warm_up_count} graphs"
            if is_warming_up
            else "no earlier graph has this seasonal phase"
        )
        reason = f"too little history to score ({cause})"
        return Check(time, False, False, None, None, reason, (), {}, edge_count)
    view = max(scores, key=scores.__getitem__)
    alarm = scores[view] > settings.cutoff
    reason = (
        _describe_alarm(view, measures, observation) if alarm else "no score exceeds the cutoff"
    )
    vertices = _select_top_vertices(measures, view if alarm else None)
    return Check(time, True, alarm, scores[view], view, reason, vertices, scores, edge_count)


def _describe_alarm(view: str, measures: GraphMeasures, observation: GraphObservation) -> str:
    if view != "density":
        return _REASONS[view]
    total_weight, weight_scale = measures["total_weight"], measures["weight_scale"]
    error, edge_count = observation.errors[view], observation.edge_count
    expected = max((total_weight + weight_scale) * math.exp(-error) - weight_scale, 0)
    if total_weight == edge_count and weight_scale == 1:
        direction = "more" if error > 0 else "fewer"
        return f"{direction} edges than expected: {edge_count:,} against about {expected:,.0f}"
    direction = "more" if error > 0 else "less"
    return f"{direction} weight than expected: {total_weight:.4g} against about {expected:.4g}"


def _select_top_vertices(measures: GraphMeasures, view: str | None) -> tuple[Label, ...]:
    """Returns the top-ranked vertices for the alarm's `view`, which is `None` without an alarm."""
    rankings = {"density": measures["by_absolute_degree"], "novelty": measures["by_novelty"]}
    ranking = rankings.get(view or "", measures["by_relative_degree"])
    values = ranking["values"]
    threshold = max(max(values, default=0) / 2, 0 if view else _MIN_DEVIATION_WITHOUT_ALARM)
    return tuple(ranking["labels"][: sum(value >= threshold for value in values)])
