"""`learn=False`, `replace=True` and `Scan.monitor`, and their command-line flags."""

import copy
import datetime
import json
import pickle

import netcontrast as nc
import numpy as np
import pytest
from netcontrast._cli import main

from tests.support.monitor_series import add_hub, sample_stationary_series, train_monitor


def test_update_without_learning_scores_equally_and_changes_nothing():
    *graphs, graph = sample_stationary_series(13)
    monitor = nc.scan(graphs, window=8).monitor
    state = pickle.dumps(monitor)
    check = monitor.update(add_hub(graph), "monday", learn=False)
    assert pickle.dumps(monitor) == state
    assert check.alarm
    assert check == monitor.update(add_hub(graph), "monday")
    assert monitor.update(graph, "monday", learn=False).n_edges < check.n_edges


def test_fixed_reference_detects_slow_loss_that_learning_absorbs():
    graphs, rng = sample_stationary_series(48), np.random.default_rng(0)
    reference = nc.scan(graphs[:28]).monitor
    learner = copy.copy(reference)
    reduced = [graph[rng.random(len(graph)) < 0.98**day] for day, graph in enumerate(graphs[28:])]
    assert not any(learner.update(graph).alarm for graph in reduced)
    assert any(reference.update(graph, learn=False).alarm for graph in reduced)


def test_fixed_reference_takes_the_phase_from_the_date():
    dates = [datetime.date(2026, 3, 2) + datetime.timedelta(day) for day in range(70)]
    graphs = [
        graph[:: 1 + 4 * (date.weekday() > 4)]
        for graph, date in zip(sample_stationary_series(70), dates, strict=True)
    ]
    monitor = nc.Monitor(season=7)
    for graph, date in zip(graphs[:35], dates, strict=False):
        monitor.update(graph, date)
    assert not any(
        monitor.update(graphs[day], dates[day], learn=False).alarm for day in range(62, 70)
    )
    assert monitor.update(graphs[68], dates[67], learn=False).alarm


@pytest.mark.parametrize("season", [None, 2])
def test_replaced_graphs_leave_no_trace(tmp_path, season):
    graphs = [graph + 30 * day for day, graph in enumerate(sample_stationary_series(22))]
    monitor, checks = nc.Monitor(window=4, season=season), []
    for graph in graphs:
        monitor.update(add_hub(graph, 10**6))
        monitor.update([], replace=True)
        monitor.save(tmp_path / "state")
        monitor = nc.Monitor.open(tmp_path / "state")
        checks.append(monitor.update(graph, replace=True))
    assert tuple(checks) == nc.scan(graphs, window=4, season=season).checks


def test_replacement_keeps_the_time_and_may_change_the_only_graph_type():
    monitor = nc.Monitor()
    monitor.update([(1, 2, 0.5)], "monday", directed=True)
    assert monitor.update([(1, 2), (2, 1), (2, 3)], replace=True).time == "monday"
    assert monitor.update([], "monday").n_edges == 2
    assert monitor.update([], "monday", replace=True, learn=False).n_edges == 0
    assert (monitor.update([], "monday").n_edges, monitor.n_graphs) == (2, 1)


@pytest.mark.parametrize(
    ("times", "arguments", "message"),
    [
        ([], {"replace": True}, "the monitor has none"),
        (["a", "b"], {"time": "a", "replace": True}, "latest graph, b; got a"),
        (["a", "b"], {"time": "c", "replace": True}, "latest graph, b; got c"),
        (["a"], {"replace": True, "weight": "missing"}, "no column"),
        (["a"], {"replace": "no"}, "replace must be"),
        (["a"], {"learn": "no"}, "learn must be"),
    ],
)
def test_invalid_update_changes_nothing(times, arguments, message):
    monitor = nc.Monitor()
    for time in times:
        monitor.update([(1, 2)], time)
    with pytest.raises(nc.InputError, match=message):
        monitor.update([(1, 2)], **arguments)
    assert monitor.n_graphs == len(times)


def test_scan_monitor_continues_the_series():
    graphs = sample_stationary_series(16)
    result = nc.scan(graphs[:12], window=4)
    assert tuple(map(result.monitor.update, graphs[12:])) == nc.scan(graphs, window=4).checks[12:]
    assert result.monitor.n_graphs == train_monitor(graphs).n_graphs
    assert "monitor" not in result.to_dict()


def test_commands_save_replace_and_keep_the_state(tmp_path, write_file, capsys):
    rows = "".join(f"2026-03-{day:02},a,v{leaf}\n" for day in range(1, 7) for leaf in range(50))
    state_path, log = tmp_path / "state", write_file("time,source,target\n" + rows, "log.csv")
    scan_flags = ["--time", "time", "--every", "1d", "--window", "4"]
    watch = ["watch", write_file("a v0\n"), "--state", str(state_path), "--fail-on-alarm"]
    assert main([*watch, "--no-learn"]) == 2
    assert main(["scan", log, *scan_flags, "--save-state", str(state_path)]) == 0
    content = state_path.read_bytes()
    assert main([*watch, "--time", "2026-03-06"]) == 0
    capsys.readouterr()
    assert main([*watch, "--no-learn"]) == 1
    assert main([*watch, "--no-learn", "--cutoff", "100"]) == 0
    assert state_path.read_bytes() == content
    assert main([*watch, "--time", "2026-03-06", "--replace"]) == 1
    assert not capsys.readouterr().err
    assert main([*watch, "--time", "2026-03-06", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["n_edges"] == 1
