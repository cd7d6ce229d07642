"""`compare` with `aligned=False`, the `structure` view and `null="vertices"`."""

import itertools
import json
import tracemalloc

import netcontrast as nc
import networkx as nx
import numpy as np
import pytest
from netcontrast._cli import main
from scipy.stats import norm, rankdata

FAMILIES = ["size", "degree", "triangle", "cycle", "distance", "core", "walk"]


def sample_graphs(count, seed, triangle_probability=0.0, sizes=(25, 50)):
    """Preferential attachment graphs with random sizes, and with labels of their own."""
    rng = np.random.default_rng(seed)
    graphs = (
        nx.powerlaw_cluster_graph(int(n), 2, triangle_probability, int(rng.integers(2**32)))
        for n in rng.integers(*sizes, count)
    )
    return [np.array(graph.edges) + rng.integers(10**6) for graph in graphs]


@pytest.fixture(scope="module")
def plain():
    return sample_graphs(60, 0)


@pytest.fixture(scope="module")
def clustered():
    return sample_graphs(20, 1, triangle_probability=0.7)


@pytest.fixture(scope="module")
def result(plain, clustered):
    return nc.compare(clustered, plain[:20], aligned=False)


def get_row(result, name):
    index = result.descriptors["descriptor"].index(name)
    return {key: column[index] for key, column in result.descriptors.items()}


def test_result_names_the_family_the_means_and_the_direction(result, clustered):
    assert list(result.views) == ["joint", *FAMILIES, "dispersion"]
    assert result.views["triangle"].pvalue == 1 / 2000
    assert result.views["size"].pvalue > 0.05
    row = get_row(result, "transitivity")
    expected = np.mean([nx.transitivity(nx.Graph(edges.tolist())) for edges in clustered])
    assert row["mean_a"] == pytest.approx(expected)
    assert row["difference"] == pytest.approx(row["mean_a"] - row["mean_b"])
    assert (row["family"], row["direction"], row["pvalue"]) == ("triangle", "more in a", 1 / 2000)
    assert get_row(result, "vertex_count")["pvalue"] > 0.05
    assert "more in a" in str(result)
    assert "34 descriptors that ignore vertex labels" in result.format_methods()
    assert len(json.loads(json.dumps(result.to_dict()))["descriptors"]["pvalue"]) == 34


@pytest.mark.parametrize("view", ["walk", "dispersion"])
def test_statistic_and_pvalue_match_enumeration(plain, view):
    table = nc.compute_descriptors(plain[:8], families="walk")
    features, ridge = np.column_stack(list(table.values())), 0.5
    if view == "dispersion":
        features, ridge = np.abs(norm.ppf((rankdata(features, axis=0) - 0.5) / 8)), 3
    z = (features - features.mean(axis=0)) / features.std(axis=0)
    form = z @ np.linalg.inv(z.T @ z / 8 + ridge * np.eye(3)) @ z.T
    signs = [np.isin(range(8), group) * 2 - 1 for group in itertools.combinations(range(8), 4)]
    values = np.array([row @ form @ row / 8 for row in signs])
    actual = nc.compare(plain[:4], plain[4:8], aligned=False, views={"walk", view}).views[view]
    assert actual.statistic == pytest.approx(values[0])
    assert actual.unadjusted_pvalue == pytest.approx(np.mean(values >= values[0] - 1e-9))


def test_type_one_error_is_controlled(plain):
    data, rng = nc.load(plain[:11], aligned=False), np.random.default_rng(0)
    results = (nc.compare(data, by=rng.permutation(11) < 4, alpha=0.2) for _ in range(40))
    assert 1 <= sum(each.reject for each in results) <= 14


def test_isomorphic_graphs_do_not_differ_by_rounding(plain):
    edges = np.unique(plain[0], return_inverse=True)[1]
    relabelled = np.random.default_rng(0).permutation(edges.max() + 1)[edges]
    result = nc.compare([edges] * 6, [relabelled] * 6, aligned=False)
    assert result.pvalue == 1
    assert set(result.descriptors["direction"]) == {"neither"}


def test_empty_graphs_can_be_a_group(plain):
    assert nc.compare([nx.Graph()] * 6, plain[:6], aligned=False).reject
    assert nc.compare([nx.Graph()] * 6, [nx.Graph()] * 6, aligned=False).pvalue == 1


def test_size_is_a_finding_unless_it_is_a_covariate(plain):
    larger = sample_graphs(20, 2, sizes=(35, 70))
    assert nc.compare(larger, plain[:20], aligned=False).views["size"].pvalue < 0.01
    adjusted = nc.compare(larger, plain[:20], aligned=False, covariates="size")
    assert not adjusted.reject
    assert "log size" in adjusted.model


def test_designs_use_the_common_engine(plain, clustered):
    graphs, is_clustered = [*clustered, *plain[:20]], np.arange(40) < 20
    table = {
        "kind": np.where(is_clustered, "x", "y"),
        "dose": is_clustered + np.linspace(0, 0.1, 40),
        "pair": np.arange(40) % 20,
        "litter": np.arange(40) // 2,
        "trio": np.where(is_clustered, "x", np.tile(["y", "z"], 20)),
        "batch": np.tile(["p", "q"], 20),
    }
    table["parity"] = np.where(is_clustered == (table["batch"] == "p"), "even", "odd")
    data = nc.load(graphs, table=table, aligned=False)
    for design, direction in [
        ({"by": "dose", "covariates": ["batch", "size"]}, "rises"),
        ({"by": "kind", "subjects": "pair"}, "more in x"),
        ({"by": "kind", "subjects": "litter"}, "more in x"),
        ({"by": "kind", "clusters": "litter"}, "more in x"),
        ({"by": "parity:batch"}, "positive"),
        ({"by": "trio"}, "most in x"),
    ]:
        result = nc.compare(data, n_resamples=199, **design)
        row = get_row(result, "mean_clustering")
        assert (row["direction"], row["pvalue"] <= 0.05) == (direction, True), design
    assert result.pairwise_pvalues["x"]["y"] <= 0.05 < result.pairwise_pvalues["y"]["z"]
    assert not nc.compare(data, by="kind:batch", n_resamples=199).reject


def test_tied_descriptors_and_a_covariate_do_not_imitate_dispersion():
    graphs = [nx.path_graph(9)] * 36 + [nx.cycle_graph(9)] * 4
    covariate = np.r_[np.linspace(4, 5, 10), np.linspace(0, 1, 30)]
    design = {"by": np.arange(40) < 10, "covariates": covariate, "n_resamples": 199}
    assert nc.compare(graphs, aligned=False, **design).views["dispersion"].pvalue == 1


def test_too_few_graphs_are_inconclusive(plain, clustered):
    assert not nc.compare(clustered[:3], plain[:3], aligned=False).conclusive


def test_autocorrelated_series_is_compared_with_placebo_dates():
    rng, graph, log = np.random.default_rng(0), nx.gnm_random_graph(40, 120, 0), []
    for day in range(60):
        nx.double_edge_swap(graph, 4, seed=int(rng.integers(2**32)))
        hub = [(0, vertex) for vertex in range(1, 40)] * (day >= 30)
        log += [(day, *edge) for edge in [*graph.edges, *hub]]
    data = nc.load(log, time=0, every=1, aligned=False)
    at_step, elsewhere = (nc.compare(data, by=np.arange(60) >= day) for day in (30, 12))
    assert (at_step.reference, at_step.reject, elsewhere.reject) == ("placebo dates", True, False)
    assert np.argmax(at_step.timeline["degree"]) == at_step.timeline["tested"].index(True)


def test_many_graphs_need_no_gram_matrix():
    count, rng = 2000, np.random.default_rng(0)
    graphs = [np.arange(size)[:, None] + [0, 1] for size in rng.integers(3, 9, count)]
    data = nc.load(graphs, aligned=False, format="edgelist")
    tracemalloc.start()
    nc.compare(data, by=np.arange(count) < 300, covariates=rng.random(count), n_resamples=19)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 4 * count**2


def test_report_says_that_weights_and_directions_are_ignored(plain):
    directed = [nx.DiGraph(edges.tolist()) for edges in plain[:5]]
    weighted = [nx.Graph([(*edge, {"weight": 2.5}) for edge in edges]) for edges in plain[5:10]]
    result = nc.compare(directed, weighted, aligned=False)
    assert "reduced to simple undirected graphs" in str(result.report)
    assert result.views == nc.compare(plain[:5], plain[5:10], aligned=False).views


@pytest.mark.parametrize("analyze", [nc.locate, nc.effect_size, nc.statistics, nc.scan])
def test_aligned_analyses_refuse_unaligned_graphs(analyze, plain):
    for graphs, options in ((plain[:4], {"aligned": False}), (nc.load(plain, aligned=False), {})):
        with pytest.raises(nc.InputError, match="requires aligned graphs"):
            analyze(graphs, **options)


@pytest.mark.parametrize(
    "groups", [([(0, 1)], [(2, 3)]), (np.ones((5, 5)), np.ones((6, 6)))], ids=["labels", "sizes"]
)
def test_unmatched_vertices_suggest_unaligned_test(groups):
    with pytest.raises(nc.InputError, match="aligned=False"):
        nc.compare(*groups)


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (1, {}, 'null="vertices"'),
        (5, {"null": "vertices"}, "one graph per group"),
        (5, {"null": "edges"}, "matches edges by their vertex labels"),
        (5, {"views": "frobenius"}, "must be one of 'joint'"),
    ],
)
def test_invalid_arguments_are_errors(plain, count, options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.compare(plain[:count], plain[-count:], aligned=False, **options)


def test_structure_view_finds_latent_blocks_with_equal_mean_adjacency():
    rng = np.random.default_rng(0)

    def sample_matrix(contrast):
        signs = rng.choice([-1, 1], 40)
        upper = np.triu(rng.random((40, 40)) < 0.2 + contrast * np.outer(signs, signs), 1)
        return (upper | upper.T) * 2.0

    data = nc.load([sample_matrix(0.17) for _ in range(10)], [sample_matrix(0) for _ in range(10)])
    default = nc.compare(data, n_resamples=199)
    result = nc.compare(data, views=[*default.views, "structure"], n_resamples=199)
    assert (default.reject, default.descriptors) == (False, {})
    assert result.views["structure"].pvalue <= get_row(result, "transitivity")["pvalue"] <= 0.05
    assert "simple undirected graph" in result.notes[0]


def test_structure_view_requires_a_threshold_for_correlation_matrices():
    stack = [np.corrcoef(np.random.default_rng(seed).random((8, 20))) for seed in range(10)]
    with pytest.raises(nc.InputError, match="100% of the vertex pairs"):
        nc.compare(stack[:5], stack[5:], views="structure")
    result = nc.compare(stack[:5], stack[5:], views="structure", density=0.25)
    assert get_row(result, "mean_degree")["mean_a"] == 2 * 7 / 8


def compare_vertex_samples(a, b):
    return nc.compare([a], [b], aligned=False, null="vertices")


@pytest.mark.parametrize("probability", [0.002, 0.03])
def test_vertex_samples_of_one_model_are_rarely_rejected(probability):
    small, large = (nc.models.erdos_renyi(n, probability).sample(40, rng=n) for n in (250, 500))
    assert sum(each.reject for each in map(compare_vertex_samples, small, large, strict=True)) <= 4


def test_triangle_free_samples_of_different_sizes_are_not_rejected():
    a, b = (nx.bipartite.random_graph(n, n, 0.2, seed=0) for n in (25, 200))
    assert compare_vertex_samples(a, b).views["triangle"].pvalue == 1


def test_vertex_null_detects_clustering_and_claims_no_more():
    geometric = nx.random_geometric_graph(300, 0.1, seed=0)
    uniform = nx.gnm_random_graph(300, geometric.number_of_edges(), 0)
    result = compare_vertex_samples(uniform, geometric)
    assert result.verdict.startswith("The two graphs are not vertex samples of one population")
    assert get_row(result, "triangle_ratio")["direction"] == "more in b"
    assert get_row(result, "edge_density")["pvalue"] == 1
    assert "jackknife" in result.format_methods()
    with pytest.raises(nc.InputError, match="aligned=False"):
        nc.compare(uniform, geometric, null="vertices")
    with pytest.raises(nc.InputError, match="at least 20 vertices"):
        compare_vertex_samples(uniform, nx.path_graph(5))


def test_plot_has_one_point_per_graph_for_each_significant_descriptor(result):
    (axes,) = nc.plot(result, panel="descriptors").axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    assert names == result.descriptors["descriptor"][:10]
    assert sum(len(each.get_offsets()) == 40 for each in axes.collections) == 10


def test_command_line(plain, clustered, tmp_path, capsys):
    paths = [str(tmp_path / f"{index}.txt") for index in range(12)]
    for path, edges in zip(paths, [*plain[:6], *clustered[:6]], strict=True):
        np.savetxt(path, edges, "%d")
    arguments = ["-a", *paths[:6], "-b", *paths[6:], "--no-aligned", "--fail-on-reject", "--json"]
    assert main(["compare", *arguments, "--views", "triangle", "joint"]) == 1
    assert list(json.loads(capsys.readouterr().out)["views"]) == ["joint", "triangle"]
    assert main(["locate", *arguments]) == 2
    assert main(["descriptors", *paths[:2], "--families", "size"]) == 0
    header, row, _ = capsys.readouterr().out.splitlines()
    assert header == "file,vertex_count,mean_degree"
    assert row.startswith(f"{paths[0]},{len(np.unique(plain[0]))}.0,")
