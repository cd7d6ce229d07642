"""The drift monitor: its measures against a reference implementation, and its alarms."""

import copy
import datetime
import json
import pickle

import netcontrast as nc
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from netcontrast._data import as_collection
from netcontrast._monitor.baseline import Baseline

from benchmarks import logs
from tests.support.monitor_oracle import compute_measures
from tests.support.monitor_series import add_hub, sample_stationary_series, train_monitor


def sample_drifting_series(rng, graph_count, n, max_edges, directed, weighted):
    """Samples dicts of edge weights with drifting, mixed-type labels. Some graphs are empty."""
    series = []
    for day in range(graph_count):
        endpoints = (
            rng.integers(n, size=(rng.integers(max_edges) * (rng.random() > 0.15), 2))
            + day * n // 8
        )
        pairs = [
            pair if directed else sorted(pair) for pair in endpoints.tolist() if pair[0] != pair[1]
        ]
        series.append(
            {
                tuple(f"v{vertex}" if vertex % 3 == 0 else vertex - 5 for vertex in pair): (
                    rng.lognormal() * rng.choice([-1, 1]) if weighted else 1
                )
                for pair in pairs
            }
        )
    return series


def to_frame(graph):
    rows = [(str(source), str(target), weight) for (source, target), weight in graph.items()]
    return pd.DataFrame(rows, columns=["source", "target", "weight"]) if graph else []


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("graph_count", "window", "n", "max_edges"),
    [(90, 70, 12, 40), (24, 9, 60, 1500), (5, 3, 10**6, 2500)],
)
def test_measures_match_reference_implementation(
    graph_count, window, n, max_edges, directed, weighted
):
    series = sample_drifting_series(
        np.random.default_rng(n), graph_count, n, max_edges, directed, weighted
    )
    frames, options = list(map(to_frame, series)), {"directed": directed}

    def measure_in_batches(batch_size):
        baseline, actual = Baseline.empty(window), []
        for start in range(0, graph_count, batch_size):
            graphs = as_collection(frames[start : start + batch_size], None, options)
            baseline, measures = baseline.add_graphs(graphs)
            actual += measures
        return actual

    actual = measure_in_batches(graph_count)
    assert actual == measure_in_batches(1) == measure_in_batches(5)
    for day in range(graph_count - 1, -1, -1 - graph_count // 12):
        expected = compute_measures(series[day], series[:day], window)
        for name, value in actual[day].items():
            if not name.startswith("by_"):
                assert value == pytest.approx(expected[name])
                continue
            top_values = sorted([*expected[name].values(), *[0] * 12], reverse=True)[:12]
            assert (value["values"] + [0] * 12)[:12] == pytest.approx(top_values, abs=1e-3)
            expected_by_label = [expected[name][label] for label in value["labels"]]
            assert value["values"] == pytest.approx(expected_by_label, abs=1e-3)


def test_scan_matches_monitor_under_any_resource_limits():
    graphs = sample_stationary_series(40)
    graphs[33], graphs[36] = add_hub(graphs[33]), graphs[36][:0]
    monitor = nc.Monitor(season=3)
    checks = tuple(map(monitor.update, graphs))
    assert [check.time for check in checks if check.alarm] == [33, 36]
    assert nc.scan(graphs, season=3).checks == checks
    reversed_graphs = [graph[::-1, ::-1] for graph in graphs]
    assert nc.scan(reversed_graphs, season=3, threads=1, memory_limit=1).checks == checks


def test_series_larger_than_memory_limit():
    graphs = nc.models.erdos_renyi(1000, 0.1).sample(9, rng=0)
    assert nc.scan(graphs, window=4, memory_limit=1) == nc.scan(graphs, window=4)


def test_scores_match_closed_form_values():
    """Every past forecast error is 0, so each score is scaled by its sampling noise alone."""
    star = [(0, leaf) for leaf in range(1, 100)]
    monitor = train_monitor([star] * 28)
    assert monitor.update(star).scores == pytest.approx(
        dict.fromkeys(monitor.update(star).scores, 0)
    )
    sparser_check = copy.copy(monitor).update(star[:24])
    assert sparser_check.scores["density"] == pytest.approx(1.25 * np.log(100 / 25) * 10)
    assert sparser_check.reason == "fewer edges than expected: 24 against about 99"
    moved_hub_check = monitor.update([(100, leaf) for leaf in range(1, 100)])
    assert moved_hub_check.scores["local"] == pytest.approx(
        2 * (99.375**0.5 - 0.375**0.5) / 1.1, rel=1e-5
    )
    assert moved_hub_check.scores["novelty"] == pytest.approx(
        0.85 * np.log(201) * 99.5**0.5 / 0.55, rel=1e-3
    )


@pytest.fixture(scope="module")
def trained_monitor():
    return train_monitor(sample_stationary_series(40))


@pytest.fixture
def monitor(trained_monitor):
    return copy.copy(trained_monitor)


def test_insufficient_history_is_reported():
    result = nc.scan([*sample_stationary_series(27), [], *sample_stationary_series(2)])
    assert result.table["ready"] == [False] * 28 + [True] * 2
    assert (result.checks[27].alarm, result.checks[27].score) == (False, None)
    assert "too little history" in str(result.checks[27])
    assert "too little history" in str(nc.scan(sample_stationary_series(3)))


def test_each_view_detects_its_fault(trained_monitor):
    [day] = sample_stationary_series(1, seed=5)
    clique = [(i, j) for i in range(12) for j in range(i)]
    rewired = np.column_stack([day[:, 0], np.random.default_rng(0).permutation(day[:, 1])])
    faults = {"density": day[::3], "novelty": rewired, "degree": np.vstack([day, clique])}
    checks = {view: copy.copy(trained_monitor).update(graph) for view, graph in faults.items()}
    checks["local"] = copy.copy(trained_monitor).update(add_hub(day))
    assert all(check.alarm and check.view == view for view, check in checks.items())
    assert sorted(checks["degree"].vertices) == list(range(12))
    assert checks["local"].vertices == (7,)
    assert not copy.copy(trained_monitor).update(day).alarm


@pytest.mark.parametrize(
    "inject_fault",
    [lambda day: day[:0], lambda day: day[::3], add_hub, lambda day: add_hub(day, degree=50_000)],
)
def test_outlier_does_not_affect_later_alarms(monitor, inject_fault):
    days = sample_stationary_series(8, seed=6)
    faulty = [True, True, False, True, False, False, False, False]
    graphs = [
        inject_fault(day) if is_faulty else day for day, is_faulty in zip(days, faulty, strict=True)
    ]
    assert [monitor.update(graph).alarm for graph in graphs] == faulty


@pytest.mark.parametrize(
    "apply_change", [lambda day: day[:0], lambda day: day[::3], lambda day: day + 1000, add_hub]
)
def test_persistent_change_becomes_baseline(monitor, apply_change):
    alarms = [
        monitor.update(apply_change(day)).alarm for day in sample_stationary_series(60, seed=7)
    ]
    assert alarms[0]
    assert not any(alarms[14:])


def test_season_separates_weekends_from_weekday_outages():
    days = [
        day[:: 1 if index % 7 < 5 else 12] for index, day in enumerate(sample_stationary_series(84))
    ]
    days[71], days[82] = days[71][::12], sample_stationary_series(1, seed=8)[0]
    assert [alarm.time for alarm in nc.scan(days, season=7).alarms] == [71, 82]
    assert len(nc.scan(days).alarms) > 10


def test_scores_are_invariant_to_weight_scale():
    rng = np.random.default_rng(0)
    base_weights = np.triu(rng.lognormal(size=(40, 40)), 1)
    days = [base_weights * rng.lognormal(0, 0.2, base_weights.shape) for _ in range(40)]
    days = [day + day.T for day in days]
    days[33][5], days[33][:, 5], days[37] = 4 * days[33][5], 4 * days[33][:, 5], days[37] / 2
    result = nc.scan(days)
    assert [(alarm.time, alarm.view) for alarm in result.alarms] == [(33, "local"), (37, "density")]
    assert result.alarms[0].vertices[0] == 5
    assert "less weight" in result.alarms[1].reason
    for factor in (1e-200, 1e200):
        scaled = nc.scan([factor * day for day in days]).table["score"][28:]
        assert scaled == pytest.approx(result.table["score"][28:], abs=1e-3)


def test_input_formats_give_equal_checks(trained_monitor, write_file):
    [day] = sample_stationary_series(1, seed=9)
    graph, text = nx.Graph(day.tolist()), "".join(f"{i} {j}\n" for i, j in day)
    matrix = scipy.sparse.coo_array((np.ones(len(day)), day.T), (200, 200))
    sources = [graph, write_file(text), pd.DataFrame(day), iter([day[:9], day[9:]]), nc.load([day])]
    sources.append(matrix + matrix.T > 0)
    expected = copy.copy(trained_monitor).update(day)
    assert all(copy.copy(trained_monitor).update(source) == expected for source in sources)


@pytest.mark.parametrize(
    ("text", "edge_count"),
    [
        ("", 0),
        ("\n", 0),
        ("source,target\n", 0),
        ("1 1\n", 0),
        ("1 2\n", 1),
        ("ann,bob\n", 1),
        ("0 1\n1 0\n", 1),
        ("1 2\n3 4\n", 2),
        ("0 1\n1 2\n", 2),
        ("0,1,0.5\n1,0,0.5\n2,1,1\n", 2),
        ("source,target\n1,2\n3,4\n", 2),
        ("1 2 1\n3 4 1\n5 6 1\n", 3),
    ],
)
def test_nearly_empty_file_raises_alarm(monitor, write_file, text, edge_count):
    check = monitor.update(write_file(text))
    assert (check.alarm, check.view, check.n_edges) == (True, "density", edge_count)


@pytest.mark.parametrize("rows", [[], [(1, 2)], [(1, 2), (3, 4)], [(0, 1), (2, 0)]])
@pytest.mark.parametrize("convert_rows", [list, lambda rows: np.array(rows, int).reshape(-1, 2)])
def test_nearly_empty_array_is_edge_list(monitor, rows, convert_rows):
    assert monitor.update(convert_rows(rows)).n_edges == len(rows)
    assert nc.scan([*sample_stationary_series(3), convert_rows(rows)]).checks[-1].n_edges == len(
        rows
    )


def test_directedness_persists_across_updates():
    monitor = nc.Monitor()
    monitor.update(nx.DiGraph([(1, 2)]))
    assert monitor.update([(1, 2), (2, 1)]).n_edges == 2
    with pytest.raises(nc.InputError, match="must be undirected") as error:
        train_monitor([[(1, 2)]]).update(nx.DiGraph([(1, 2)]))
    assert error.value.options == ("directed",)


def test_repeated_time_returns_cached_check(monitor):
    first_check = monitor.update([], "2026-03-02")
    for time in (datetime.date(2026, 3, 2), np.datetime64("2026-03-02"), pd.Timestamp("20260302")):
        assert monitor.update("never read", time) == first_check
    assert monitor.n_graphs == 41
    assert monitor.update([], 40).time == 40
    assert monitor.n_graphs == 42


def test_time_outside_history_is_rejected():
    monitor = nc.Monitor(window=4)
    for time in [1, 0, *range(2, 12)]:
        monitor.update([(1, 2)], time)
    with pytest.raises(nc.InputError, match="counted already"):
        monitor.update([(1, 2)], "2")


def test_failed_update_leaves_state_unchanged(monitor, trained_monitor):
    for graph, time in (("no such file", None), ([(1, 2)], float("nan")), ([], pd.NaT)):
        with pytest.raises((nc.InputError, OSError)):
            monitor.update(graph, time)
    assert monitor.update([]) == copy.copy(trained_monitor).update([])


@pytest.mark.parametrize(
    "settings", [{"window": 1}, {"window": 10**6}, {"season": 0}, {"cutoff": 0}]
)
def test_invalid_settings_are_rejected(settings):
    with pytest.raises(nc.InputError, match=next(iter(settings))):
        nc.Monitor(**settings)


def test_results_are_serializable(monitor):
    result = nc.scan([*sample_stationary_series(30), []])
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["alarms"][0]["time"] == 30
    assert pickle.loads(pickle.dumps(result)) == result
    assert pd.DataFrame(result.table).query("alarm")["view"].tolist() == ["density"]
    assert pickle.loads(pickle.dumps(monitor)).update([]) == monitor.update([])


def test_alarm_rates_on_mail_logs(data_directory):

    def collect_alarms(label, **options):
        series = (logs.load_mail_log(name, weekends=bool(options)) for name in ("enron", "factory"))
        return [
            check.alarm
            for log in series
            for check, day_label in zip(
                nc.scan(log.days, **options).checks, log.labels, strict=True
            )
            if day_label == label and check.ready
        ]

    assert np.mean(collect_alarms("quiet")) <= 0.03
    assert sum(collect_alarms("event")) >= 13
    assert np.mean(collect_alarms("quiet", season=7)) <= 0.05


@pytest.mark.parametrize("options", [{}, {"repeats": "sum", "directed": True}])
def test_long_series_is_measured_as_in_short_batches(options):
    graphs = list(np.random.default_rng(0).integers(20, size=(1100, 30, 2)) * 1000)
    _, measures = Baseline.empty(9).add_graphs(as_collection(graphs, None, options))
    _, expected = Baseline.empty(9).add_graphs(as_collection(graphs[1000:], None, options))
    assert measures[1020:] == expected[20:]
