"""The descriptors and the jackknife against naive oracles, on every kind of input."""

import igraph
import netcontrast as nc
import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from netcontrast import _core
from netcontrast._features.descriptors import DESCRIPTOR_FAMILIES, gather_graphs

from tests.support.descriptor_oracle import (
    compute_expected_descriptors,
    compute_expected_jackknife,
)


@st.composite
def draw_graph(draw):
    vertex_count = draw(st.integers(1, 24))
    mean_degree = draw(st.sampled_from([0, 1, 2, 2.5, 3, 6, 30]))
    return nx.gnp_random_graph(vertex_count, mean_degree / vertex_count, draw(st.integers(0, 999)))


def assert_tables_close(actual, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, rtol=1e-10, atol=1e-12, err_msg=name)


def assert_matches_oracle(table, graphs):
    rows = list(map(compute_expected_descriptors, graphs))
    assert list(table) == list(rows[0])
    assert_tables_close(table, {name: [row[name] for row in rows] for name in table})


def relabel_edges(graph, seed):
    rng = np.random.default_rng(seed)
    edges = np.unique(graph.edges, return_inverse=True)[1]
    return rng.permutation(rng.permutation(len(graph))[edges])


@settings(max_examples=30)
@given(st.lists(draw_graph(), min_size=1, max_size=4), st.sampled_from([None, 1]))
def test_descriptors_match_oracle(graphs, memory_limit):
    assert_matches_oracle(nc.compute_descriptors(graphs, memory_limit=memory_limit), graphs)


def test_descriptors_match_oracle_with_several_search_batches():
    graphs = [nx.gnm_random_graph(140, 210, 0), nx.cycle_graph(70), nx.hypercube_graph(5)]
    graphs = list(map(nx.convert_node_labels_to_integers, graphs))
    assert_matches_oracle(nc.compute_descriptors(graphs), graphs)


def test_empty_graph_has_finite_descriptors(write_file):
    table = nc.compute_descriptors([nx.Graph(), [], write_file("")])
    assert len(table) == 34
    assert not np.any(list(table.values()))


@pytest.mark.parametrize(
    "convert",
    [
        nx.to_numpy_array,
        nx.to_scipy_sparse_array,
        igraph.Graph.from_networkx,
        lambda graph: nx.relabel_nodes(graph, lambda vertex: f"{len(graph)}-{vertex}"),
        lambda graph: nx.relabel_nodes(graph, lambda vertex: 10**8 * len(graph) - 999 * vertex),
        lambda graph: nx.MultiGraph([*graph.edges, *graph.edges, *zip(graph, graph, strict=True)]),
        lambda graph: (matrix := nx.to_numpy_array(graph)) * (np.triu(matrix) + 1.5),
        lambda graph: scipy.sparse.triu(nx.to_scipy_sparse_array(graph)) * -2.5,
    ],
)
def test_input_format_does_not_change_descriptors(convert):
    graphs = [nx.gnp_random_graph(n, p, n) for n, p in [(9, 0.1), (30, 0.9), (17, 0.1)]]
    assert all(map(nx.number_of_isolates, graphs[::2]))
    expected = nc.compute_descriptors(graphs)
    assert_tables_close(nc.compute_descriptors(list(map(convert, graphs))), expected)


def test_opposite_arcs_form_one_edge_in_many_directed_graphs():
    graphs = [nx.gnp_random_graph(6, 0.4, seed, directed=True) for seed in range(70)]
    expected = nc.compute_descriptors(list(map(nx.Graph, graphs)))
    assert_tables_close(nc.compute_descriptors(graphs), expected)


@pytest.mark.parametrize("option", [{"graph_id": "key"}, {"time": "key", "every": 1}])
def test_graphs_of_one_table_have_their_own_vertices(option):
    graphs = [nx.wheel_graph(n) for n in (5, 9, 6)]
    rows = np.array([(key, *edge) for key, graph in enumerate(graphs) for edge in graph.edges])
    frame = pl.from_numpy(rows, ["key", "source", "target"])
    assert_tables_close(nc.compute_descriptors(frame, **option), nc.compute_descriptors(graphs))


def test_selection_keeps_own_vertices_unless_aligned():
    data = nc.load([nx.path_graph(n) for n in (5, 9, 6)])
    assert nc.compute_descriptors(data[[2, 0]])["vertex_count"].tolist() == [6, 5]
    assert nc.compute_descriptors(data, aligned=True)["component_count"].tolist() == [5, 1, 4]


@pytest.mark.parametrize(
    "graph",
    [
        nx.gnm_random_graph(200, 3000, 0),
        nx.barabasi_albert_graph(1500, 3, 0),
        nx.grid_2d_graph(40, 30),
        nx.random_labeled_tree(600, seed=0),
    ],
)
def test_relabelling_does_not_change_descriptors(graph):
    graph = nx.convert_node_labels_to_integers(graph)
    table = nc.compute_descriptors([relabel_edges(graph, seed) for seed in range(3)])
    assert_tables_close(table, {name: values[0] for name, values in table.items()})


def test_large_graph_matches_igraph_for_any_threads_memory_and_row_order():
    weights = np.arange(1, 4001) ** -0.6
    edges = nc.models.chung_lu(weights * 10 / weights.mean()).sample(rng=0)
    edges = np.unique(edges, return_inverse=True)[1]
    graph, table = igraph.Graph(edges.tolist()), nc.compute_descriptors([edges], threads=3)
    assert_tables_close(
        table,
        {
            "transitivity": graph.transitivity_undirected(),
            "mean_clustering": graph.transitivity_avglocal_undirected("zero"),
            "mean_core": np.mean(graph.coreness()),
            "bridge_fraction": len(graph.bridges()) / len(edges),
            "log_degree_assortativity": graph.assortativity(np.log1p(graph.degree()).tolist()),
        },
    )
    assert table["mean_distance"] == pytest.approx(graph.average_path_length(), rel=0.01)
    # Thirty copies exceed the smallest memory budget, so they are processed in batches.
    batched = nc.compute_descriptors([edges[::-1]] * 30, families="triangle", memory_limit=1)
    single_threaded = nc.compute_descriptors([edges[::-1]], threads=1)
    for other in (batched, single_threaded):
        assert all((values == table[name]).all() for name, values in other.items())


def test_sampled_cycle_fractions_are_close_to_exact_ones():
    parts = [nx.gnm_random_graph(200, 500, seed) for seed in range(12)]
    exact = nc.compute_descriptors(parts, families="cycle")
    sampled = nc.compute_descriptors([nx.disjoint_union_all(parts)], families="cycle")
    for name, values in exact.items():
        assert sampled[name] == pytest.approx(values.mean(), abs=0.03)


@pytest.mark.parametrize("family", DESCRIPTOR_FAMILIES)
def test_one_family_equals_its_columns_of_all(family):
    graphs = [nx.karate_club_graph()]
    table = nc.compute_descriptors(graphs, families=family)
    assert 2 <= len(table) <= 10
    assert_tables_close(nc.compute_descriptors(graphs), table)


@pytest.mark.parametrize("edge_count", [8, 16, 28])
def test_jackknife_matches_oracle(edge_count):
    graph = nx.gnm_random_graph(10, edge_count, 1)
    (actual,) = _core.compute_jackknives(*gather_graphs(nc.load([graph], aligned=False)._graphs))
    assert_tables_close(actual, compute_expected_jackknife(graph))


def test_graph_beyond_memory_limit_is_an_error_with_a_sufficient_limit():
    edges = nc.models.erdos_renyi(50_000, 2e-4).sample(rng=0)
    with pytest.raises(nc.InputError, match="computing the descriptors") as error:
        nc.compute_descriptors([edges], families="size", memory_limit=1)
    limit = int(error.value.remedies[0].value)
    table = nc.compute_descriptors([edges], families="size", memory_limit=limit)
    assert table["mean_degree"] == pytest.approx(10, rel=0.02)


def test_progress_callback_can_interrupt():
    def interrupt(stage, started_count, total_count):
        if stage == "descriptors":
            raise KeyboardInterrupt

    edges = nc.models.erdos_renyi(100_000, 1e-4).sample(rng=0)
    with pytest.raises(KeyboardInterrupt):
        nc.compute_descriptors([edges], progress=interrupt)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"families": "joint"}, "each item of families"),
        ({"vertices": "shared"}, "selects by label"),
        ({"density": 0.5}, "fraction of the pairs of all"),
    ],
)
def test_invalid_options_are_errors(options, message):
    graphs = [nx.karate_club_graph(), nx.karate_club_graph().subgraph(range(20))]
    with pytest.raises(nc.InputError, match=message):
        nc.compute_descriptors(graphs, **options)
