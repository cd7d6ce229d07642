"""The flags for clusters, units, unaligned graphs and Methods text match the library."""

import csv
import io
import json

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def paths(tmp_path):
    """A table of edges of 24 graphs, and the table of those graphs."""
    rng = np.random.default_rng(0)
    edges = pd.DataFrame(rng.integers(12, size=(720, 2)), columns=["source", "target"])
    edges["scan"] = np.arange(720) % 24
    edges["arm"] = edges["scan"] % 2
    graphs = pd.DataFrame({"scan": range(24), "group": ["x", "y"] * 12, "age": rng.random(24)})
    graphs["family"] = [f"f{index // 2}" for index in range(24)]
    edges.to_csv(tmp_path / "edges.csv", index=False)
    graphs.to_csv(tmp_path / "graphs.csv", index=False)
    return str(tmp_path / "edges.csv"), str(tmp_path / "graphs.csv")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--by group:age --clusters family", {"by": "group:age", "clusters": "family"}),
        ("--by group --no-aligned", {"by": "group", "aligned": False}),
        ("--by arm --graph-id arm --unit scan", {"by": "arm", "graph_id": "arm", "unit": "scan"}),
    ],
)
def test_compare_matches_library(run_cli, paths, flags, options):
    edges, table = paths
    if "unit" not in options:
        options = options | {"graph_id": "scan", "table": table}
    extra = [] if "unit" in options else ["--graph-id", "scan", "--table", table]
    arguments = [*flags.split(), *extra, "--n-resamples", 99, "--json", "--methods"]
    status, stdout, stderr = run_cli("compare", edges, *arguments)
    expected = nc.compare(edges, n_resamples=99, **options)
    assert (status, stderr) == (0, "")
    assert json.loads(stdout) == expected.to_dict() | {"methods": expected.format_methods()}


def test_descriptors_prints_one_row_per_graph(run_cli, paths, tmp_path):
    page_path = tmp_path / "page.html"
    _, stdout, _ = run_cli("descriptors", paths[0], "--graph-id", "scan", "--html", page_path)
    rows = list(csv.DictReader(io.StringIO(stdout)))
    name, expected = list(nc.compute_descriptors(paths[0], graph_id="scan").items())[-1]
    assert [float(row[name]) for row in rows] == pytest.approx(list(expected))
    assert f"<th>{name}</th>" in page_path.read_text(encoding="utf-8")
