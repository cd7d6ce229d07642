"""The command line: parity with the library, exit codes and output formats."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
from netcontrast._cli import main

from tests.support.graphs import sample_gaussian_stack, sample_stack


@pytest.fixture
def group_paths(run_cli, tmp_path):
    run_cli(
        "simulate",
        "operator-pair",
        "-n",
        200,
        "--degree",
        20,
        "-m",
        2,
        "--strength",
        0.9,
        "-o",
        tmp_path,
    )
    return [sorted(map(str, tmp_path.glob(f"{group}*"))) for group in "ab"]


@pytest.mark.parametrize(
    ("command", "function", "options"),
    [
        (
            ["compare", "--views", "degree", "spectral", "--seed", 3],
            nc.compare,
            {"views": ["degree", "spectral"], "rng": 3},
        ),
        (["minimax", "--test", "operator", "--eta", 0.1], nc.minimax.operator, {"eta": 0.1}),
        (["size", "--memory-limit", "64MiB"], nc.effect_size, {}),
        (
            ["closeness", "--epsilon", 2, "--directed"],
            nc.closeness_test,
            {"epsilon": 2, "directed": True},
        ),
        (["locate", "--vertices", 300], nc.locate, {"vertices": 300}),
    ],
)
def test_commands_match_library_functions(run_cli, group_paths, command, function, options):
    files, expected = (
        ["-a", *group_paths[0], "-b", *group_paths[1]],
        function(*group_paths, **options),
    )
    assert run_cli(*command, *files) == (0, f"{expected}\n", "")
    assert json.loads(run_cli(*command, *files, "--json")[1]) == expected.to_dict()


def test_fail_on_reject_sets_exit_code(run_cli, group_paths):
    files = ["--fail-on-reject", "--null", "edges", "-a", *group_paths[0], "-b", *group_paths[1]]
    assert [run_cli("closeness", "--epsilon", epsilon, *files)[0] for epsilon in (1, 1000)] == [
        1,
        0,
    ]


def test_invalid_input_exits_with_2_and_names_flag(run_cli, write_file):
    path = write_file("1 2 1\n2 3 0\n")
    status, stdout, stderr = run_cli("compare", "-a", path, "-b", path, "--format", "edgelist")
    assert (status, stdout) == (2, "")
    assert "line 2" in stderr
    assert "--no-weight" in stderr
    assert run_cli("compare", "-a", "absent", "-b", path) == (
        2,
        "",
        "netcontrast: absent: No such file or directory\n",
    )


def test_labels_are_escaped_in_csv_and_terminal_output(run_cli, write_file, tmp_path):
    hub = "=SUM(A1)\x1b[2J"
    a, b = (
        write_file("".join(f"{hub}\t{i}\n" for i in range(60)), "a.tsv"),
        write_file("0\t1\n", "b.tsv"),
    )
    communities = write_file(
        f"vertex\tgroup\n{hub}\thubs\n" + "".join(f"{i}\t@rest\n" for i in range(60)), "groups.tsv"
    )
    command = ["locate", "-a", a, "-b", b, "--communities", communities, "--null", "edges"]
    assert (
        next(csv.DictReader(io.StringIO(run_cli(*command, "--csv")[1])))["vertex"]
        == "'=SUM(A1)\\x1b[2J"
    )
    assert (
        run_cli(*command, "--csv", "blocks")[1]
        .splitlines()[1]
        .startswith("'@rest,hubs,more in a,60.0")
    )
    assert "\x1b" not in run_cli(*command, "--plot", tmp_path / "figure.svg")[1]
    assert (tmp_path / "figure.svg").exists()
    assert json.loads(run_cli(*command, "--json")[1])["vertices"] == [hub]


def test_plan_reports_solvable_distances(run_cli):
    bounds = json.loads(run_cli("plan", "-n", 1000, "-m", 1, "--delta", 0.1, "--json")[1])
    assert [bound["solvable"] for bound in bounds] == [False, True, False, False, False]


def test_simulate_does_not_overwrite(run_cli, group_paths):
    status, _, stderr = run_cli(
        "simulate", "frobenius-pair", "-n", 9, "--degree", 2, "-o", Path(group_paths[0][0]).parent
    )
    assert (status, "exists" in stderr) == (2, True)


@pytest.mark.parametrize("model", ["erdos-renyi", "blocks", "chung-lu"])
def test_simulated_graph_is_read_from_stdin(group_paths, model):
    command = [sys.executable, "-m", "netcontrast"]
    edges = subprocess.check_output([*command, "simulate", model, "-n", "200", "--degree", "6"])
    output = subprocess.check_output(
        [*command, "compare", "-a", "-", "-b", group_paths[0][0], "--null", "edges", "--json"],
        input=edges,
    )
    assert json.loads(output)["report"]["n_edges"][0] == [edges.count(b"\n") - 1]
    assert 450 < edges.count(b"\n") < 750


def test_inconclusive_result_exits_with_2(tmp_path):
    files = [str(tmp_path / f"{k}.txt") for k in range(8)]
    for name, graph in zip(files, sample_stack(np.random.default_rng(0), 8, 20, 0.3), strict=True):
        np.savetxt(name, np.argwhere(graph), "%d")
    arguments = ["compare", "-a", *files[:4], "-b", *files[4:], "--alpha", "0.01"]
    assert (main(arguments), main([*arguments, "--fail-on-reject"])) == (0, 2)


def test_compare_accepts_table_and_covariates(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng, stack = np.random.default_rng(0), sample_gaussian_stack(12)
    table = pd.DataFrame(
        {
            "subject": [f"s{k}" for k in range(12)],
            "diagnosis": ["ill", "well"] * 6,
            "age": rng.random(12).round(3),
        }
    )
    table.to_csv("people.tsv", sep="\t", index=False)
    for name, matrix in zip(table.subject, stack, strict=True):
        np.savetxt(f"{name}.csv", matrix, delimiter=",")
    arguments = "compare {subject}.csv --table people.tsv --by diagnosis --covariates age --json"
    assert main(arguments.split()) == 0
    expected = nc.compare(stack, table=table, by="diagnosis", covariates="age")
    assert json.loads(capsys.readouterr().out)["pvalue"] == expected.pvalue
