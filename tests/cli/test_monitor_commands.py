"""The commands `watch` and `scan`."""

import csv
import io
import json

import netcontrast as nc
from netcontrast._cli import main

from tests.support.monitor_series import add_hub, sample_stationary_series


def write_edge_list(write_file, graph, name="day.txt"):
    return write_file("".join(f"{source} {target}\n" for source, target in graph), name)


def test_watch_updates_state_file(tmp_path, write_file, capsys):
    state_file, days = (
        tmp_path / "state",
        [*sample_stationary_series(9), add_hub(sample_stationary_series(1, seed=3)[0])],
    )

    def run_watch(day, *flags):
        graph = write_edge_list(write_file, days[day])
        return main(["watch", graph, "--state", str(state_file), "--time", f"d{day}", *flags])

    assert [run_watch(day, "--window", "8", "--fail-on-alarm") for day in range(9)] == [0] * 9
    assert "d0: too little history" in capsys.readouterr().out
    assert run_watch(9, "--json", "--fail-on-alarm") == 1
    first_output, initial_stat = capsys.readouterr().out, state_file.stat()
    assert json.loads(first_output) == nc.scan(days, window=8).alarms[0].to_dict() | {"time": "d9"}
    assert run_watch(9, "--json") == 0
    assert capsys.readouterr().out == first_output
    assert (state_file.stat().st_ino, state_file.stat().st_mtime_ns) == (
        initial_stat.st_ino,
        initial_stat.st_mtime_ns,
    )
    assert run_watch(9, "--window", "9") == 2
    assert "window 8" in capsys.readouterr().err
    assert run_watch(9, "--cutoff", "6") == 0
    assert nc.Monitor.open(state_file).cutoff == 6


def test_scan_output_formats(tmp_path, write_file, capsys):
    days = [day.tolist() for day in sample_stationary_series(10)]
    days[9] += [("=cmd\x1b", target) for target in range(80)]
    files = [write_edge_list(write_file, day, f"{index}.txt") for index, day in enumerate(days)]
    command = ["scan", *files, "--window", "8"]
    assert main([*command, "--fail-on-alarm", "--plot", str(tmp_path / "scores.png")]) == 1
    assert "=cmd\\x1b" in capsys.readouterr().out
    assert (tmp_path / "scores.png").read_bytes().startswith(b"\x89PNG")
    assert main([*command, "--csv"]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["alarm"] for row in rows] == ["False"] * 9 + ["True"]
    assert json.loads(rows[9]["vertices"]) == ["=cmd\x1b"]
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == nc.scan(days, window=8).to_dict()


def test_wildcards_are_expanded_if_the_shell_does_not(tmp_path, write_file, capsys, monkeypatch):
    monkeypatch.setattr("netcontrast._cli._SHELL_EXPANDS_WILDCARDS", False)
    for edge_count in (2, 3, 1):
        star = [(0, leaf + 1) for leaf in range(edge_count)]
        write_edge_list(write_file, star, f"day[a]{edge_count}.txt")
    assert main(["scan", str(tmp_path / "day[a]?.txt"), "--json"]) == 0
    checks = json.loads(capsys.readouterr().out)["checks"]
    assert [check["n_edges"] for check in checks] == [1, 2, 3]
    assert main(["scan", str(tmp_path / "*.csv")]) == 2
    assert "*.csv" in capsys.readouterr().err
