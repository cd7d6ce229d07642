"""Autocorrelated windows: the check, placebo dates and inconclusive results."""

import datetime
import json

import netcontrast as nc
import numpy as np
import pytest

from tests.support.level import assert_level

VERTEX_COUNT, DAY_COUNT = 20, 60
PAIRS = np.transpose(np.triu_indices(VERTEX_COUNT, 1))
IS_AFTER = np.arange(DAY_COUNT) >= 30


def sample_series(seed, persistence=0.4, step=0.0):
    """Returns a days-by-pairs 0/1 matrix. From day 30, vertex 0's pairs gain `step`."""
    rng = np.random.default_rng(seed)
    probabilities = 0.15 + step * np.outer(IS_AFTER, PAIRS[:, 0] == 0)
    is_edge = rng.random(probabilities.shape) < probabilities
    for day in range(1, DAY_COUNT):
        np.copyto(is_edge[day], is_edge[day - 1], where=rng.random(len(PAIRS)) < persistence)
    return is_edge


def load_series(*series, **options):
    logs = []
    for is_edge in series:
        days, pairs = np.nonzero(is_edge)
        logs.append(np.column_stack([PAIRS[pairs], days]))
    return nc.load(*logs, time=2, every=1, threads=1, **options)


def test_level_at_random_dates():
    rng, rejections = np.random.default_rng(0), {"compare": [], "locate": []}
    for seed in range(300):
        data, by = load_series(sample_series(seed)), np.arange(DAY_COUNT) >= rng.integers(5, 56)
        rejections["compare"].append(nc.compare(data, by=by).reject)
        result = nc.locate(load_series(sample_series(seed + 300)), by=by, cluster_threshold=2)
        rejections["locate"].append(bool(result.vertices or result.pairs or result.components))
    assert_level(rejections)


@pytest.mark.parametrize("memory_limit", [None, 1])
def test_step_is_detected_and_located(memory_limit):
    data = load_series(sample_series(0, step=0.6), memory_limit=memory_limit)
    result = nc.compare(data, by=IS_AFTER)
    assert (result.reject, result.reference, result.exact) == (True, "placebo dates", False)
    assert "stands out" in result.verdict
    assert list(result.sizes) == ["edge_change"]
    assert nc.locate(data, by=IS_AFTER).vertices == (0,)
    assert nc.locate(data, by=IS_AFTER, alternative="less").vertices == (0,)
    assert nc.locate(data, by=~IS_AFTER, alternative="greater").vertices == (0,)
    assert not nc.locate(data, by=IS_AFTER, alternative="greater").vertices


def test_timeline_equals_the_definition():
    is_edge = sample_series(1, step=0.6)
    timeline = nc.compare(load_series(is_edge), by=IS_AFTER).timeline
    assert timeline["time"] == list(range(6, 55))
    assert timeline["time"][timeline["tested"].index(True)] == 30
    totals = is_edge.sum(axis=1)
    padded = np.pad(totals, 6, mode="reflect")
    deviations = totals - [np.median(padded[day : day + 13]) for day in range(DAY_COUNT)]
    nuisance = np.column_stack([np.ones(DAY_COUNT), deviations])
    degrees = is_edge @ (PAIRS[:, :, None] == np.arange(VERTEX_COUNT)).sum(axis=1)
    volumes = np.array([totals[day - 6 : day + 6].sum() for day in timeline["time"]])
    for index, day in enumerate(timeline["time"]):
        step = np.zeros(DAY_COUNT)
        step[day - 6 : day], step[day : day + 6] = 1, -1
        scale = np.sqrt(volumes.mean() / volumes[index])
        adjusted = step - nuisance @ np.linalg.lstsq(nuisance, step)[0]
        adjusted *= scale / np.linalg.norm(adjusted)
        expected = [
            abs(step @ totals) * scale * np.sqrt(DAY_COUNT / 12),
            np.linalg.norm(adjusted @ degrees),
            np.linalg.norm(adjusted @ is_edge),
        ]
        actual = [timeline[name][index] for name in ("density", "degree", "frobenius")]
        assert actual == pytest.approx(expected, abs=1e-9)


def test_located_pairs_report_whole_group_means():
    is_edge = sample_series(2, step=0.6)
    table = nc.locate(load_series(is_edge), by=IS_AFTER, places="pairs").table("pairs")
    index = list(zip(table["source"], table["target"], strict=True)).index((0, 1))
    before, after = is_edge[:30, 0].mean(), is_edge[30:, 0].mean()
    actual = [table[name][index] for name in ("mean_False", "mean_True", "difference")]
    assert actual == pytest.approx([before, after, before - after])


@pytest.mark.parametrize("by", [np.arange(DAY_COUNT), np.arange(DAY_COUNT) // 20 % 2])
def test_other_autocorrelated_labels_are_inconclusive(by):
    data = load_series(sample_series(0, step=0.6))
    result, locations = nc.compare(data, by=by), nc.locate(data, by=by)
    assert (result.reject, result.conclusive, result.reference) == (False, False, "none")
    assert (locations.vertices, locations.conclusive) == ((), False)
    assert "autocorrelated" in result.verdict
    overridden = nc.compare(data, by=by, null="graphs")
    assert overridden.conclusive
    assert "Adjacent graphs" in overridden.notes[0]


def test_parallel_logs_are_not_a_step():
    assert nc.compare(load_series(sample_series(0), sample_series(1))).reference == "none"


def test_consecutive_logs_are_a_step_in_either_order():
    is_edge = sample_series(0, step=0.6)
    before, after = is_edge * ~IS_AFTER[:, None], is_edge * IS_AFTER[:, None]
    expected = nc.compare(load_series(is_edge), by=IS_AFTER).pvalue
    assert nc.compare(load_series(before, after)).pvalue == pytest.approx(expected, rel=1e-4)
    assert nc.compare(load_series(after, before)).pvalue == pytest.approx(expected, rel=1e-4)


def test_independent_graphs_or_labels_are_permuted():
    rng, options = np.random.default_rng(0), {"views": "density", "n_resamples": 19}
    results = {"independent graphs": [], "switchback": []}
    for seed in range(300):
        independent = load_series(sample_series(seed, persistence=0))
        results["independent graphs"].append(nc.compare(independent, by=IS_AFTER, **options))
        labels = rng.permutation(IS_AFTER)
        results["switchback"].append(
            nc.compare(load_series(sample_series(seed)), by=labels, **options)
        )
    assert_level({name: [not result.exact for result in each] for name, each in results.items()})
    permuted = next(result for result in results["independent graphs"] if result.exact)
    assert list(permuted.timeline) == ["time", "tested", "density", "frobenius"]


def test_dates_as_by_define_a_series_in_any_order():
    order, start = np.random.default_rng(0).permutation(DAY_COUNT), datetime.date(2026, 1, 1)
    graphs = [PAIRS[row] for row in sample_series(0)[order]]
    result = nc.compare(graphs, by=[start + datetime.timedelta(int(day)) for day in order])
    assert result.reference == "none"
    assert json.loads(json.dumps(result.to_dict()))["timeline"]["time"][0] == "2026-01-08"


def test_list_without_times_gets_a_note():
    graphs, shuffled = (
        [PAIRS[row] for row in sample_series(0, persistence)] for persistence in (0.4, 0)
    )
    assert "time=" in nc.compare(graphs[:30], graphs[30:]).notes[0]
    assert not nc.compare(shuffled[:30], shuffled[30:]).notes


def test_intervals_are_refused():
    data = load_series(sample_series(0))
    sizes = nc.effect_size(data, by=IS_AFTER)
    assert (sizes.frobenius, sizes.relative, sizes.operator) == (None, None, None)
    assert "autocorrelated" in sizes.reasons["frobenius"]
    with pytest.raises(nc.InputError, match="autocorrelated"):
        nc.closeness_test(data, by=IS_AFTER, epsilon=0.1)


def test_plot_draws_the_timeline():
    result = nc.compare(load_series(sample_series(0, step=0.6)), by=IS_AFTER)
    (axes,) = nc.plot(result, panel="timeline").axes
    *curves, marker = axes.get_lines()
    assert (len(curves), marker.get_xdata()[0]) == (len(result.views), 30)
    assert len(nc.plot(result).axes) == 2
