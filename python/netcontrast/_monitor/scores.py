"""Computes the statistics (views) of each graph, which the core scores by their forecast errors."""

import dataclasses
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .. import _core

if TYPE_CHECKING:
    from .._core import GraphMeasures

VIEWS = ("density", "novelty", "degree", "local")

#: The `degree` statistic is the vertex deviation of this rank; `local` is the largest deviation.
_DEGREE_VIEW_RANK = 6


@dataclasses.dataclass(frozen=True)
class GraphObservation:
    """The statistics of one graph, which are retained after the graph leaves the baseline."""

    graph_index: int
    edge_count: int
    #: The value of each statistic that is defined for the graph. `density` is the total weight.
    values: dict[str, float]
    #: The forecast error of each statistic.
    errors: dict[str, float]


def score_graphs(
    context: _core.Context,
    graph_measures: Sequence[GraphMeasures],
    history: Sequence[GraphObservation],
    phases: Sequence[int],
    window: int,
    history_length: int,
) -> list[tuple[GraphObservation, dict[str, float]]]:
    """Returns each graph's observation, and a score for each statistic that has earlier values.

    `phases` covers `history` and then the new graphs. Each graph is scored against the
    `history_length` graphs before it.
    """
    first_index = history[-1].graph_index + 1 if history else 0
    observations = [
        # A baseline of only a few graphs makes almost every edge appear new.
        GraphObservation(
            index, measures["edge_count"], _compute_statistics(measures, index >= window // 7), {}
        )
        for index, measures in enumerate(graph_measures, first_index)
    ]
    results = _core.score_observations(
        context,
        [
            (phase, observation.edge_count, _to_view_list(observation.values))
            for phase, observation in zip(phases, [*history, *observations], strict=True)
        ],
        [_to_view_list(observation.errors) for observation in history],
        [measures["weight_scale"] for measures in graph_measures],
        window,
        history_length,
    )
    return [
        (dataclasses.replace(observation, errors=_to_view_dict(errors)), _to_view_dict(scores))
        for observation, (errors, scores) in zip(observations, results, strict=True)
    ]


def _compute_statistics(measures: GraphMeasures, has_baseline: bool) -> dict[str, float]:
    values = {"density": measures["total_weight"]}
    familiarity_sum = measures["familiarity_sum"]
    if familiarity_sum is not None and has_baseline:
        deviations = measures["by_relative_degree"]["values"] + [0.0] * _DEGREE_VIEW_RANK
        mean_familiarity = (familiarity_sum + 0.5) / (measures["active_vertex_count"] + 1)
        values["novelty"] = -math.log(mean_familiarity)
        values["degree"], values["local"] = deviations[_DEGREE_VIEW_RANK - 1], deviations[0]
    return values


def _to_view_list(values: dict[str, float]) -> list[float | None]:
    return list(map(values.get, VIEWS))


def _to_view_dict(values: Sequence[float | None]) -> dict[str, float]:
    return {view: value for view, value in zip(VIEWS, values, strict=True) if value is not None}
