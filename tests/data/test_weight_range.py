"""Weights of any range give the results of exact arithmetic, or an error with a working hint."""

import dataclasses
import math
from fractions import Fraction
from typing import Any

import netcontrast as nc
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from tests.support.cluster import start_killable_cluster

GROUP_SIZE, VERTEX_COUNT = 8, 14
parametrize_store = pytest.mark.parametrize("limit", [None, 1], ids=["dense", "sparse"])


def symmetrize(stack: Any) -> Any:
    upper = np.triu(stack, 1)
    return upper + upper.transpose(0, 2, 1)


def sample_counts() -> Any:
    """Returns small counts, which are higher in the first group at vertices 0 to 3."""
    stack = np.random.default_rng(1).integers(1, 6, (2 * GROUP_SIZE, VERTEX_COUNT, VERTEX_COUNT))
    stack[:GROUP_SIZE, :4] += 2
    return symmetrize(stack).astype(float)


def set_last_pair(stack: Any, weight: Any, graphs: Any = slice(None)) -> Any:
    stack[graphs, -1, -2] = stack[graphs, -2, -1] = weight
    return stack


def to_frame(matrix: Any) -> pd.DataFrame:
    rows, columns = np.triu_indices(VERTEX_COUNT, 1)
    return pd.DataFrame({"source": rows, "target": columns, "weight": matrix[rows, columns]})


def load_groups(stack: Any, **options: Any) -> nc.Data:
    return nc.load(list(stack[:GROUP_SIZE]), list(stack[GROUP_SIZE:]), **options)


def compute_exact_t(values: Any) -> float:
    groups = values[:GROUP_SIZE], values[GROUP_SIZE:]
    means = [sum(group) / GROUP_SIZE for group in groups]
    squares = sum(((group - mean) ** 2).sum() for group, mean in zip(groups, means, strict=True))
    variance = 2 * squares / (2 * GROUP_SIZE - 2) / GROUP_SIZE
    return float(means[0] - means[1]) / math.sqrt(variance) if variance else 0.0


def compute_exact_distance(exact: Any) -> float:
    """Returns the root of the unbiased estimate of the squared Frobenius distance."""
    a, b = exact[:GROUP_SIZE], exact[GROUP_SIZE:]
    within = sum((group.sum(0) ** 2 - (group**2).sum(0)).sum() for group in (a, b))
    between = 2 * (a.sum(0) * b.sum(0)).sum()
    return math.sqrt(max(within / (GROUP_SIZE * (GROUP_SIZE - 1)) - between / GROUP_SIZE**2, 0))


def sample_accepted_weights(name: str) -> Any:
    counts, rng = sample_counts(), np.random.default_rng(2)
    pair_shape = (1, VERTEX_COUNT, VERTEX_COUNT)
    match name:
        case "constant pair":
            return set_last_pair(counts, 9e11)
        case "outlier":
            return set_last_pair(counts, 9e11, 3)
        case "offset":
            return symmetrize(counts + 1e13)
        case "counts to 1e9":
            return counts * symmetrize(np.round(10 ** rng.uniform(0, 8.2, pair_shape)))
        case "lognormal":
            return counts * symmetrize(rng.lognormal(0, 5, pair_shape))
        case "rounding noise":
            return counts * symmetrize(np.where(rng.random(pair_shape) < 0.7, 1e-17, 0.1))
        case _:
            return counts * symmetrize(np.exp(-rng.uniform(0, 70, pair_shape)))


@parametrize_store
@pytest.mark.parametrize(
    "name",
    [
        "constant pair",
        "outlier",
        "offset",
        "counts to 1e9",
        "lognormal",
        "rounding noise",
        "kernel",
    ],
)
def test_wide_range_matches_exact_arithmetic(name, limit):
    stack = sample_accepted_weights(name)
    exact, data = np.vectorize(Fraction)(stack), load_groups(stack, memory_limit=limit)
    result = nc.locate(data, n_resamples=99)
    vertices, pairs = result.table("vertices"), result.table("pairs")
    expected = [compute_exact_t(exact[:, vertex].sum(1)) for vertex in vertices["vertex"]]
    assert list(vertices["t"]) == pytest.approx(expected, rel=1e-6, abs=1e-6)
    endpoints = zip(pairs["source"], pairs["target"], strict=True)
    expected = [compute_exact_t(exact[:, source, target]) for source, target in endpoints]
    assert list(pairs["t"]) == pytest.approx(expected, rel=1e-6, abs=1e-6)
    if name != "outlier":
        distance = nc.effect_size(data).frobenius.estimate
        assert distance == pytest.approx(compute_exact_distance(exact), rel=1e-6)


@parametrize_store
@pytest.mark.parametrize("name", ["constant pair", "offset"])
def test_constant_part_of_weights_changes_no_result(name, limit):
    plain = set_last_pair(sample_counts(), 1) if name == "constant pair" else sample_counts()
    results = []
    for stack in plain, sample_accepted_weights(name):
        data = load_groups(stack, memory_limit=limit)
        views = ["density", "degree", "frobenius", "local"]
        results.append(
            [
                *(nc.compare(data, views=view, n_resamples=199).pvalue for view in views),
                *dataclasses.astuple(nc.effect_size(data).operator),
                nc.effect_size(data, null="edges").operator.low,
                nc.closeness_test(data, epsilon=15).pvalue,
            ]
        )
    assert results[1] == pytest.approx(results[0], rel=0.02)


def test_equal_sums_of_rounded_weights_do_not_differ():
    stack = np.random.default_rng(0).random((2 * GROUP_SIZE, 30, 30)) * (1 - np.eye(30))
    stack[:GROUP_SIZE] **= 3
    data = load_groups(stack / stack.sum(2, keepdims=True))
    assert nc.compare(data, views="density", n_resamples=99).pvalue == 1


@parametrize_store
@pytest.mark.parametrize("graphs", [slice(None), 3], ids=["all graphs", "one graph"])
@pytest.mark.parametrize("weight", [1e14, -(2.0**63), 1e20, np.finfo(float).max])
def test_huge_weight_is_refused_with_working_hint(weight, graphs, limit):
    stack = set_last_pair(sample_counts(), weight, graphs)
    with pytest.raises(nc.InputError, match=r"too wide a range.*transform='log'") as error:
        load_groups(stack, memory_limit=limit)
    assert error.value.kind == "limit"
    assert nc.compare(load_groups(stack, transform="log"), n_resamples=199).reject


@pytest.mark.parametrize("weight", [1e15, 1e30])
def test_sentinel_in_whole_row_is_refused(weight):
    stack = sample_counts()
    stack[:, 0, 1:] = stack[:, 1:, 0] = weight
    with pytest.raises(nc.InputError, match="transform='log'"):
        load_groups(stack)


def test_outlier_among_tiny_weights_is_refused_without_log_hint():
    with pytest.raises(nc.InputError, match="too wide a range") as error:
        load_groups(set_last_pair(sample_counts() * 1e-26, 1))
    assert error.value.options == ("weight",)


def test_monitor_refuses_huge_weight():
    stack, monitor = set_last_pair(sample_counts(), 1e20, 3), nc.Monitor()
    for add_graphs in (lambda: monitor.update(stack[3]), lambda: nc.scan(list(stack), window=4)):
        with pytest.raises(nc.InputError, match="too wide a range"):
            add_graphs()
    assert monitor.n_graphs == 0


@pytest.mark.parametrize("offset", [10**15, 2**53, 2**62])
@pytest.mark.parametrize("source_type", ["matrix", "frame", "text"])
def test_integers_with_unresolvable_differences_are_refused(source_type, offset, tmp_path):
    graphs = []
    for index, matrix in enumerate(sample_counts().astype(np.int64) + offset):
        frame = to_frame(matrix)
        frame.to_csv(path := tmp_path / f"{index}.csv", index=False)
        graphs.append({"matrix": matrix, "frame": frame, "text": path}[source_type])
    with pytest.raises(nc.InputError, match="subtract their common offset") as error:
        load_groups(graphs)
    assert "transform" not in error.value.options


WEIGHTED_FRAME = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 3], "weight": [2, 5, 3]})


@pytest.mark.parametrize("source_type", ["renamed", "frame", "pairs", "networkx", "text", "part"])
def test_graph_without_weights_is_refused_among_weighted_graphs(source_type, tmp_path):
    endpoints = WEIGHTED_FRAME[["source", "target"]]
    endpoints.to_csv(path := tmp_path / "edges.csv", index=False)

    def build_graph():
        return {
            "renamed": WEIGHTED_FRAME.rename(columns={"weight": "w"}),
            "frame": endpoints,
            "pairs": [(0, 1), (1, 2)],
            "networkx": nx.path_graph(4),
            "text": path,
            "part": iter([WEIGHTED_FRAME[:2], endpoints[2:]]),
        }[source_type]

    with pytest.raises(nc.InputError, match=r"has edges without weights.*weight=False"):
        nc.load([WEIGHTED_FRAME], [build_graph()])
    assert not nc.load([WEIGHTED_FRAME], [build_graph()], weight=False).weighted


def test_empty_graphs_and_explicit_ones_are_accepted_among_weighted_graphs(tmp_path):
    (path := tmp_path / "empty.csv").write_text("source,target\n")
    ones = nx.to_numpy_array(nx.path_graph(4))
    graphs = [[], path, nx.empty_graph(4), WEIGHTED_FRAME.assign(weight=1)]
    data = nc.load([WEIGHTED_FRAME], [*graphs, ones, scipy.sparse.csr_array(ones)])
    assert (data.weighted, data.n_edges) == (True, ((3,), (0, 0, 0, 3, 3, 3)))


def test_row_counts_are_weights_unless_a_column_is_unused():
    assert nc.load([WEIGHTED_FRAME], [[(0, 1), (0, 1)]], repeats="sum").weighted
    with pytest.raises(nc.InputError, match='column "w" was not used'):
        nc.load([WEIGHTED_FRAME], [WEIGHTED_FRAME.rename(columns={"weight": "w"})], repeats="sum")


def test_cluster_checks_and_sums_weights_like_one_process(tmp_path):
    def save_graphs(stack, name):
        paths = [tmp_path / f"{name}-{index}.csv" for index in range(len(stack))]
        for matrix, path in zip(stack, paths, strict=True):
            to_frame(matrix).to_csv(path, index=False)
        return paths

    (unweighted_path := tmp_path / "unweighted.txt").write_text("0 1\n1 2\n")
    stack = sample_accepted_weights("offset")
    expected = nc.locate(load_groups(stack), n_resamples=99).table("vertices")["t"]
    with start_killable_cluster(2) as client:
        paths = save_graphs(stack, "offset")
        result = nc.locate(load_groups(paths, client=client), n_resamples=99)
        assert sorted(result.table("vertices")["t"]) == pytest.approx(sorted(expected))
        with pytest.raises(nc.InputError, match="too wide a range"):
            load_groups(save_graphs(set_last_pair(sample_counts(), 1e20), "huge"), client=client)
        with pytest.raises(nc.InputError, match="has edges without weights"):
            nc.load(paths[:1], [unweighted_path], client=client)
