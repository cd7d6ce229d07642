"""Graph collections: metadata tables, identical graphs and vertex sets."""

import netcontrast as nc
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.store import read_weights


def test_path_template_is_expanded_from_table(write_file):
    for name, edges in ("07", "1 2\n2 3\n"), ("11", "1 2\n"):
        pattern = write_file(edges, f"sub-{name}.txt").replace(f"sub-{name}", "sub-{subject}")
    data = nc.load(pattern, table=write_file("subject,age\n11,30\n07,41\n", "people.csv"))
    assert (data.n_edges, data.table["age"].tolist()) == (((1, 2),), [30, 41])
    with pytest.raises(nc.InputError, match="3 rows for 2 graphs"):
        nc.load([(1, 2)], [(1, 2)], table={"age": [1, 2, 3]})


@pytest.mark.parametrize("make_label", [int, "v{}".format, lambda index: index * 10**6])
@pytest.mark.parametrize("graph_count", [4, 600])
def test_identical_graphs_are_counted(graph_count, make_label):
    rng = np.random.default_rng(0)
    distinct_graphs = [np.argwhere(rng.random((30, 30)) < 0.3).tolist() for _ in range(3)]
    graphs = [
        [(make_label(i), make_label(j)) for i, j in distinct_graphs[index % 3]]
        for index in range(graph_count)
    ]
    for limit in None, 1:
        assert (
            nc.load(graphs, directed=True, memory_limit=limit).report.identical == graph_count - 3
        )


EDGE_LIST_GROUPS = st.lists(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=3, max_size=6),
    min_size=1,
    max_size=3,
)


@given(
    EDGE_LIST_GROUPS,
    EDGE_LIST_GROUPS,
    st.sampled_from([int, "v{}".format, lambda index: index * 10**6]),
)
def test_shared_and_exclusive_vertices_match_set_operations(a, b, make_label):
    a, b = (
        [[(make_label(i), make_label(j)) for i, j in graph] for graph in group] for group in (a, b)
    )
    vertices_a, vertices_b = (
        {vertex for graph in group for edge in graph for vertex in edge} for group in (a, b)
    )
    edges = {
        (k, *sorted(edge)) for k, graph in enumerate(a + b) for edge in graph if edge[0] != edge[1]
    }
    shared_edges = {edge for edge in edges if set(edge[1:]) <= vertices_a & vertices_b}
    both_have_edges = {edge[0] < len(a) for edge in edges} == {False, True}
    if not vertices_a & vertices_b or (both_have_edges and not shared_edges):
        with pytest.raises(nc.InputError, match=r"share no vertex|no edge could be in both"):
            nc.load(a, b)
    else:
        assert nc.load(a, b).report.only_in == (
            len(vertices_a - vertices_b),
            len(vertices_b - vertices_a),
        )
    if vertices_a & vertices_b:
        shared = nc.load(a, b, vertices="shared")
        assert (set(shared.labels), read_weights(shared).keys()) == (
            vertices_a & vertices_b,
            shared_edges,
        )
        assert sum(map(sum, shared.report.left_out)) == len(edges - shared_edges)
        assert shared.report.unshared_vertices == len(vertices_a ^ vertices_b)


def test_shared_vertices_without_groups_are_in_every_graph():
    complete_graph = np.add.outer(2.0 ** np.arange(6), 2.0 ** np.arange(6))
    path = [(index, index + 1, 1.0 + index) for index in range(2, 9)]
    data = nc.load([complete_graph, path], vertices="shared", weight=True, density=1 / 3)
    assert (data.labels, data.n_edges) == ((2, 3, 4, 5), ((2, 2),))
    with pytest.raises(nc.InputError, match="no vertex is in every graph"):
        nc.load([[(1, 2)], [(2, 3)], [(3, 4)]], vertices="shared")


def test_bipartite_option_separates_sources_from_targets(write_file):
    ratings = pd.DataFrame({"user": [7, 7, 8], "item": [7, 8, 7], "weight": [5, 1, 3]})
    expected = {(0, f"source:{i}", f"target:{j}"): w for i, j, w in ratings.to_numpy().tolist()}
    matrix = np.zeros((9, 9))
    matrix[ratings.user, ratings.item] = ratings.weight
    for graph in ratings, write_file(ratings.to_csv(index=False)), matrix:
        assert read_weights(nc.load(graph, bipartite=True)) == expected
    assert nc.load(matrix, bipartite=True).n_vertices == 18
    assert nc.load(ratings, bipartite=True, density=0.5).n_edges == ((2,),)
    assert nc.load([("x", "x")], bipartite=True).labels == ("source:x", "target:x")


def test_bipartite_groups_with_disjoint_sources_are_rejected():
    rng = np.random.default_rng(0)
    ratings = np.c_[rng.integers(200, size=3000), rng.integers(30, size=3000)]
    halves = ratings[ratings[:, 0] < 100], ratings[ratings[:, 0] >= 100]
    with pytest.raises(nc.InputError, match="no edge could be in both groups"):
        nc.load(*halves, bipartite=True)


def test_complete_edge_list_requires_weight_column():
    rng = np.random.default_rng(0)
    pairs = pd.DataFrame(np.argwhere(np.triu(np.ones((9, 9)), 1)), columns=["source", "target"])
    graphs = [pairs.assign(r=rng.random(36), p=rng.random(36)) for _ in range(2)]
    with pytest.raises(nc.InputError, match="weight="):
        nc.load(graphs)
    assert 'not used: "p"' in str(nc.load(graphs, weight="r"))
