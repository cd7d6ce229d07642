"""The scoring kernel against a naive oracle, and its progress reports."""

import math
from statistics import fmean, median

import netcontrast as nc
import numpy as np
import pytest
from netcontrast._monitor.scores import score_graphs
from netcontrast._resources import Resources


def sample_measures(rng, graph_count, season):
    """Samples measures with phases of different sizes. Some graphs are empty."""
    phase_sizes = rng.choice([5, 12, 400], season)
    for index in range(graph_count):
        edge_count = int(rng.poisson(phase_sizes[index % season]) * (rng.random() > 0.1))
        yield {
            "edge_count": edge_count,
            "total_weight": edge_count * rng.lognormal(0, 0.1),
            "weight_scale": rng.uniform(0.9, 1.1),
            "active_vertex_count": edge_count,
            "familiarity_sum": edge_count * rng.random() if edge_count else None,
            "by_relative_degree": {"values": sorted(rng.exponential(2, 8), reverse=True)},
        }


def compute_expected_score(view, current, history, weight_scale, window, season):
    """Returns the forecast error and the score, as docs/monitor.md defines them."""

    def select_phase(observation):
        return [
            past for past in history if (past.graph_index - observation.graph_index) % season == 0
        ]

    def compute_size(observation):
        return 3 + median(past.edge_count for past in select_phase(observation))

    def get_value(observation):
        value = observation.values[view]
        return math.log1p(value / weight_scale) if view == "density" else value

    def compute_level(observation):
        return median(get_value(past) for past in select_phase(observation) if view in past.values)

    if view not in current.values or not any(view in past.values for past in select_phase(current)):
        return None, None
    pooled = [
        past
        for past in history
        if view in past.values and 1 / 2.5 < compute_size(past) / compute_size(current) < 2.5
    ]
    is_relative = view in ("degree", "local")
    lookback = max(3, window // (2 if is_relative else 4))
    residuals = [get_value(past) - compute_level(past) for past in pooled]
    forecast = compute_level(current) + fmean(median(residuals[-k * lookback :]) for k in (1, 2))
    scale = max(forecast, 1) if is_relative else 1
    error, sd = (get_value(current) - forecast) / scale, 0
    if magnitudes := [abs(past.errors[view]) for past in pooled if view in past.errors]:
        sd = 1.4826 * median(magnitudes)
        if not is_relative:
            sd = 1.04 * math.sqrt(fmean(np.minimum(magnitudes, 2.2 * sd) ** 2))
        sd *= 1 + 1 / len(magnitudes)
    decay = math.exp(-max(forecast, 0))
    noise_sd, factor = {
        "density": (math.sqrt(decay), 1 if error > 0 else -1.25),
        "novelty": (0.55 / math.sqrt(1 + current.edge_count * decay), 0.85),
        "degree": (0.35, 1),
        "local": (1.1, 1),
    }[view]
    return error, factor * error / max(sd, noise_sd / scale)


@pytest.mark.parametrize(("window", "season"), [(2, 1), (28, 1), (16, 7), (5, 3)])
def test_scores_match_oracle(window, season):
    series = list(sample_measures(np.random.default_rng(window), 90, season))
    phases, history_length = [index % season for index in range(90)], 2 * max(window, 4 * season)
    results = score_graphs(Resources().create_context(), series, [], phases, window, history_length)
    observations = [observation for observation, _ in results]
    for index, (current, scores) in enumerate(results):
        history = observations[max(index - history_length, 0) : index]
        for view in ("density", "novelty", "degree", "local"):
            expected = compute_expected_score(
                view, current, history, series[index]["weight_scale"], window, season
            )
            assert (current.errors.get(view), scores.get(view)) == pytest.approx(expected)


def test_scoring_reports_progress_and_can_be_cancelled():
    def cancel_scoring(stage, completed_count, total_count):
        if stage == "scoring":
            assert completed_count < total_count == 8000
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        nc.scan([[(1, 2)]] * 8000, season=1000, progress=cancel_scoring)
