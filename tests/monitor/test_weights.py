"""The monitor with outlying weights, and with weights that are missing from one graph."""

import copy

import netcontrast as nc
import numpy as np
import pytest
from netcontrast._cli import main
from netcontrast._data import as_collection
from netcontrast._monitor.baseline import Baseline

from tests.support.monitor_oracle import compute_measures
from tests.support.monitor_series import train_monitor

HEAVY_WEIGHTS = [1e3, 1e4, 1e6, 1e9, 9e11]
WEIGHTED_CSV = "source,target,weight\na,b,2\nb,c,5\nc,d,3\n"
UNWEIGHTED_CSV = "source,target\na,b\nb,c\nc,d\n"


def sample_counts(vertex_count=30):
    upper = np.triu(np.random.default_rng(0).poisson(5, (45, vertex_count, vertex_count)), 1)
    return (upper + upper.transpose(0, 2, 1)).astype(float)


def set_heavy_edges(days, weight, heavy_count=1):
    """Sets the weight of `heavy_count` edges, starting with (4, 5)."""
    pairs = np.random.default_rng(1).permutation(np.argwhere(np.tri(days.shape[-1], k=-1)))
    rows, columns = np.vstack([(5, 4), pairs[(pairs != (5, 4)).any(1)]])[:heavy_count].T
    days[..., rows, columns] = days[..., columns, rows] = weight


@pytest.mark.parametrize(
    ("weight", "heavy_count"),
    [
        *zip(HEAVY_WEIGHTS, [1, 3, 6, 20, 100], strict=True),
        (100, 50),
        (1e6, 300),
        pytest.param(100 * 1.5 ** np.arange(40), 40, id="geometric"),
        pytest.param(np.random.default_rng(2).lognormal(14, 0.1, (45, 20)), 20, id="noisy"),
    ],
)
def test_constant_heavy_edges_do_not_mask_faults(weight, heavy_count):
    days = sample_counts()
    days[40] *= 3
    days[43, 2] *= 8
    days[43, :, 2] *= 8
    set_heavy_edges(days, weight, heavy_count)
    result = nc.scan(list(days))
    assert [alarm.time for alarm in result.alarms] == [40, 43]
    assert min(result.alarms[0].scores["density"], result.alarms[1].scores["local"]) > 4
    assert result.alarms[1].vertices[0] == 2
    assert tuple(map(nc.Monitor().update, days)) == result.checks


@pytest.mark.parametrize("vertex_count", [7, 30])
@pytest.mark.parametrize("weight", HEAVY_WEIGHTS)
@pytest.mark.parametrize("heavy_days", [slice(40, 41), slice(40)], ids=["appears", "disappears"])
def test_heavy_edge_that_appears_or_disappears_raises_alarm(heavy_days, weight, vertex_count):
    days = sample_counts(vertex_count)[:41]
    set_heavy_edges(days[heavy_days], weight)
    [alarm] = nc.scan(list(days)).alarms
    assert (alarm.time, set(alarm.vertices[:2])) == (40, {4, 5})


@pytest.mark.parametrize("factor", [0, 0.3, 3])
@pytest.mark.parametrize("heavy_count", [6, 100])
def test_change_in_heavy_edges_raises_alarm(heavy_count, factor):
    days = sample_counts()[:41]
    set_heavy_edges(days, 1e6, heavy_count)
    set_heavy_edges(days[40], 1e6 * factor, heavy_count)
    assert [alarm.time for alarm in nc.scan(list(days)).alarms] == [40]


def test_outage_of_all_but_the_heavy_edges_raises_alarm():
    days = sample_counts()[:43]
    days[40] = 0
    set_heavy_edges(days, 1e6, 20)
    [alarm] = nc.scan(list(days)).alarms
    assert (alarm.time, alarm.reason[:11]) == (40, "less weight")


def test_heavy_edges_whose_weights_become_1_score_equally_in_scan_and_monitor():
    days = sample_counts()[:6]
    set_heavy_edges(days, 1e6, 20)
    days[5] = days[5] > 0
    assert tuple(map(nc.Monitor(window=4).update, days)) == nc.scan(list(days), window=4).checks


@pytest.mark.parametrize(("vertex_count", "heavy_count"), [(10, 3), (30, 3), (30, 200)])
@pytest.mark.parametrize("weight", [150, 1e9])
def test_limited_measures_match_reference_implementation(weight, vertex_count, heavy_count):
    days = sample_counts(vertex_count)[:9]
    set_heavy_edges(
        days, np.random.default_rng(2).lognormal(0, 1.5, (9, heavy_count)) * weight, heavy_count
    )
    graphs = [{(i, j): day[i, j] for i, j in np.argwhere(np.triu(day)).tolist()} for day in days]
    expected = compute_measures(graphs[-1], graphs[:-1], 4)
    actual = Baseline.empty(4).add_graphs(as_collection(list(days), None, {}))[1][-1]
    for name in ("total_weight", "weight_scale", "familiarity_sum", "active_vertex_count"):
        assert actual[name] == pytest.approx(expected[name])
    top_values = sorted(expected["by_relative_degree"].values(), reverse=True)[:6]
    assert actual["by_relative_degree"]["values"][:6] == pytest.approx(top_values, abs=1e-3)


@pytest.mark.parametrize("graph", [[(1, 2)], np.array([(1, 2), (2, 3), (5, 6)])])
def test_graph_without_weights_is_rejected_after_weighted_baseline(graph):
    days = sample_counts()
    monitor = train_monitor([*days[:30], []])
    original = copy.copy(monitor)
    with pytest.raises(nc.InputError, match="without weights, but the baseline has weighted"):
        monitor.update(graph, "monday")
    assert monitor.update(days[30], "monday") == original.update(days[30], "monday")


@pytest.mark.parametrize(
    ("text", "options", "edge_count"),
    [
        ("", {}, 0),
        ("source,target\n", {}, 0),
        ("source,target,weight\na,b,1\n", {}, 1),
        (UNWEIGHTED_CSV, {"repeats": "sum"}, 3),
    ],
)
def test_empty_graph_or_unit_weights_follow_weighted_baseline(
    write_file, text, options, edge_count
):
    monitor = train_monitor([write_file(WEIGHTED_CSV)])
    assert monitor.update(write_file(text), **options).n_edges == edge_count


def test_weighted_graph_is_rejected_after_baseline_without_weights(write_file, tmp_path):
    train_monitor([write_file(UNWEIGHTED_CSV), []]).save(tmp_path / "state")
    monitor = nc.Monitor.open(tmp_path / "state")
    with pytest.raises(nc.InputError, match="baseline has edges without weights"):
        monitor.update(write_file(WEIGHTED_CSV))
    assert monitor.update(write_file(WEIGHTED_CSV), weight=False).n_edges == 3


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("source,target,weight\na,b,1\n", WEIGHTED_CSV, {}),
        (UNWEIGHTED_CSV, UNWEIGHTED_CSV + "a,b\n", {"repeats": "sum"}),
    ],
)
def test_weighted_graph_follows_weights_that_are_all_1(write_file, first, second, options):
    monitor = nc.Monitor()
    monitor.update(write_file(first), **options)
    assert monitor.update(write_file(second), **options).n_edges == 3


def test_watch_rejects_graph_without_weights(write_file, tmp_path, capsys):
    state_path = tmp_path / "state"
    assert main(["watch", str(write_file(WEIGHTED_CSV)), "--state", str(state_path)]) == 0
    content = state_path.read_bytes()
    assert main(["watch", str(write_file(UNWEIGHTED_CSV)), "--state", str(state_path)]) == 2
    assert "without weights" in capsys.readouterr().err
    assert state_path.read_bytes() == content
