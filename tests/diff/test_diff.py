"""`diff` against a set-based oracle, and its tables as files."""

import csv
import io
import logging
import pickle

import netcontrast as nc
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from netcontrast._diff import columns, tables

from tests.support.cluster import LOOPBACK_OPTIONS
from tests.support.diff_oracle import assert_diff_equals_oracle, collect_edges, list_rows

LABEL_SETS = [range(9), [-7, 3, 10**6, 2**40, 2**62], ["x", "y", "z", "é", 5, -2]]
#: With the second set, the mask of a pair has several words.
TYPE_SETS = [["likes", "knows", "is"], range(40)]


@st.composite
def draw_case(draw):
    """Returns the rows of two overlapping graphs, and the flags of `collect_edges`."""
    labels = st.sampled_from(draw(st.sampled_from(LABEL_SETS)))
    edge_types = draw(st.sampled_from(TYPE_SETS))
    weights = st.sampled_from([1.0, 2.0, -2.0, 0.25, 0.0])
    rows = st.lists(st.tuples(labels, labels, st.sampled_from(edge_types), weights), max_size=12)
    common = draw(rows)
    if draw(st.booleans()):
        common += [(draw(labels), draw(labels), name, 1.0) for name in edge_types]
    flags = {name: draw(st.booleans()) for name in ("directed", "typed", "weighted")}
    return common + draw(rows), draw(rows) + common, flags


def build_frame(rows):
    return pd.DataFrame(rows, columns=["source", "target", "kind", "weight"])


def check_diff(old_rows, new_rows, flags, inputs, **options):
    options |= {"repeats": "sum"} if flags["weighted"] else {"weight": False}
    edge_type = "kind" if flags["typed"] else None
    result = nc.diff(*inputs, edge_type, directed=flags["directed"], **options)
    old, new = (collect_edges(rows, **flags) for rows in (old_rows, new_rows))
    edge_types = {row[2] for row in old_rows + new_rows} if flags["typed"] else None
    assert_diff_equals_oracle(result, old, new, edge_types)
    return result


def write_inputs(directory, sides, suffix):
    paths = [directory / f"{name}.{suffix}" for name in ("old", "new")]
    for path, rows in zip(paths, sides, strict=True):
        frame = build_frame(rows).astype({"source": str, "target": str})
        getattr(frame, f"to_{suffix}")(path, index=False)
    return paths


@settings(max_examples=40)
@given(draw_case(), st.sampled_from([None, 1]))
def test_frames_match_oracle(case, memory_limit):
    check_diff(*case, map(build_frame, case[:2]), memory_limit=memory_limit)


@settings(max_examples=15)
@given(case=draw_case(), suffix=st.sampled_from(["csv", "parquet"]))
def test_files_match_oracle(tmp_path, case, suffix):
    check_diff(*case, write_inputs(tmp_path, case[:2], suffix))


def sample_rows(row_count, vertex_count):
    """Returns two overlapping lists of rows. Vertex 0 is the source of a third of them."""
    rng = np.random.default_rng(0)
    rows = rng.integers([0, 0, 0, 1], [vertex_count, vertex_count, 3, 4], (row_count, 4))
    rows[::3, 0] = 0
    new_rows = rows[row_count // 3 :].copy()
    new_rows[::2, 3] += 1
    return rows[: 2 * row_count // 3].tolist(), new_rows.tolist()


@pytest.fixture
def small_partitions(monkeypatch):
    for name, value in (
        ("_MIN_PARTITION_ROWS", 128),
        ("_MAX_PARTITION_ROWS", 128),
        ("_BATCH_ROWS", 50),
    ):
        monkeypatch.setattr(tables, name, value)


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize("options", [{"threads": 3}, {"memory_limit": 1}])
def test_partitioned_tables_match_oracle(small_partitions, flag, options):
    sides, flags = sample_rows(3000, 300), dict.fromkeys(("directed", "typed", "weighted"), flag)
    result = check_diff(*sides, flags, map(build_frame, sides), **options)
    assert list_rows(result.table("added", 500)) == list_rows(result.table("added"))[:500]


def test_cluster_matches_oracle(small_partitions, tmp_path):
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK_OPTIONS) as cluster,
        Client(cluster) as client,
    ):

        @settings(max_examples=3)
        @given(draw_case())
        def check_on_cluster(case):
            check_diff(*case, write_inputs(tmp_path, case[:2], "csv"), client=client)

        check_on_cluster()
        sides, flags = sample_rows(900, 100), {"directed": True, "typed": True, "weighted": True}
        check_diff(*sides, flags, write_inputs(tmp_path, sides, "parquet"), client=client)


@pytest.mark.parametrize("dtype", [bool, np.float32, np.float64])
@pytest.mark.parametrize("directed", [False, True])
def test_dense_matrices_match_oracle(dtype, directed):
    matrices = (np.random.default_rng(0).integers(0, 3, (2, 20, 20)) / 10).astype(dtype)
    matrices = matrices if directed else np.maximum(matrices, matrices.mT)
    old, new = (
        {
            (i, j): float(w)
            for (i, j), w in np.ndenumerate(matrix)
            if w and (i != j if directed else i < j)
        }
        for matrix in matrices
    )
    assert_diff_equals_oracle(nc.diff(*matrices), old, new)


def test_weights_are_compared_exactly_over_any_range():
    weights = [1e-200, 0.1, 2.0**60, 1e100]
    old = [(0, leaf, weight) for leaf, weight in enumerate(weights * 2, 1)]
    new = old[:4] + [(0, leaf, np.nextafter(weight, 0)) for _, leaf, weight in old[4:]]
    changed = nc.diff(old, new, weight=True).table("changed")
    assert changed["old_weight"] == weights
    assert changed["new_weight"] == np.nextafter(weights, 0).tolist()


def test_accepts_empty_disjoint_and_loaded_graphs():
    assert nc.diff([], []).jaccard == 1
    assert nc.diff([(1, 2)], []).n_removed == 1
    assert nc.diff([(1, 2)], [(3, 4)]).jaccard == nc.diff([(1, 2)], [(2, 3)]).jaccard == 0
    graphs = nx.path_graph(4), nx.cycle_graph(4)
    for inputs in (graphs, [nc.load(*graphs)], [nc.load(graphs)], [graphs], list(nc.load(graphs))):
        assert nc.diff(*inputs).table("added") == {"source": [0], "target": [3]}


@pytest.mark.parametrize("row_counts", [(0, 0), (0, 9), (9, 0)])
def test_typed_table_may_be_empty(row_counts):
    sides = [sample_rows(30, 9)[0][:row_count] for row_count in row_counts]
    check_diff(*sides, {"directed": True, "typed": True, "weighted": True}, map(build_frame, sides))


def test_score_ranks_a_rewired_vertex_above_hubs_and_leaves():
    old = [(0, leaf) for leaf in range(10, 5010)] + [(1, leaf) for leaf in range(6000, 6030)]
    assert nc.diff(old, old[50:5000]).table("vertices", 1)["vertex"] == [1]


def test_result_is_picklable_and_has_no_truth_value():
    result = nc.diff([("a", "b"), ("b", "c")], [("a", "b")])
    restored = pickle.loads(pickle.dumps(result))
    assert restored == result
    assert restored.table("removed") == {"source": ["b"], "target": ["c"]}
    with pytest.raises(TypeError, match="n_added"):
        bool(result)


def test_jaccard_prints_as_one_only_for_equal_edge_sets():
    edges = np.arange(200_000).reshape(-1, 2)
    assert "(Jaccard index 0.99999)" in str(nc.diff(edges, edges[1:]))
    assert str(nc.diff(edges, edges)).startswith("No differences")


@pytest.mark.parametrize("labels", [[-5, 7, 8], [3, 4, 2**64 - 1], [-1, 'a,"b"', "é"]])
def test_files_equal_tables(tmp_path, labels):
    old = build_frame([(*labels[:2], "x", 0.1), (*labels[1:], "y", 3.0)]).astype(str)
    new = build_frame([(*labels[:2], "x", -1e-20), (*labels[1:], "x", 1e22)]).astype(str)
    for side in (new, old):
        result = nc.diff(old.astype({"weight": float}), side.astype({"weight": float}), "kind")
        for kind in tables.TABLE_KINDS:
            table = result.table(kind)
            expected = [list(table), *(list(map(str, row)) for row in list_rows(table))]
            for name in ("table.csv", "table.parquet"):
                result.write_table(kind, tmp_path / name)
            parquet = pl.read_parquet(tmp_path / "table.parquet")
            assert [parquet.columns, *(list(map(str, row)) for row in parquet.rows())] == expected
            text = (tmp_path / "table.csv").read_text(encoding="utf-8").replace("1e22", "1e+22")
            assert list(csv.reader(io.StringIO(text))) == expected


def test_csv_escapes_formulas_and_control_characters():
    file = io.BytesIO()
    nc.diff([], [(-3, "=1+1"), ("@a", "b\x1b\n\x9bc")]).write_table("added", file)
    assert file.getvalue() == b"source,target\n-3,'=1+1\n'@a,b\\x1b\\n\\x9bc\n"


def test_streams_a_table_that_exceeds_the_memory_limit(tmp_path):
    edges = np.arange(300_000).reshape(-1, 2)
    result = nc.diff(edges[::-1], edges[:1], memory_limit=1)
    with pytest.raises(nc.InputError, match="write_table"):
        result.table("removed")
    result.write_table("removed", tmp_path / "removed.parquet")
    assert np.array_equal(pl.read_parquet(tmp_path / "removed.parquet").to_numpy(), edges[1:])


def test_interrupted_write_leaves_no_file(tmp_path):
    def iterate_batches():
        yield {"source": np.arange(3)}
        raise KeyboardInterrupt

    context = nc.diff([], [])._graphs.context
    with pytest.raises(KeyboardInterrupt):
        columns.write_batches(iterate_batches(), tmp_path / "edges.csv", context)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda edges: nc.diff([edges, edges], edges), "one graph each; got 2 and 1"),
        (lambda _: nc.diff(np.ones((6, 6)), np.ones((7, 7))), "to match the rows$"),
        (lambda edges: nc.diff(edges), "exactly 2 graphs; got 1"),
        (lambda edges: nc.diff(edges, edges, unit=0), "unit must be None"),
        (lambda edges: nc.diff(nc.load(edges, edges), edge_type=2), "not yet loaded"),
        (lambda edges: nc.diff(*[build_frame([(1, 2, "x", 1)])] * 2, "typo"), "no column is named"),
        (lambda edges: nc.diff(*[build_frame([(1, 2, None, 1)])] * 2, "kind"), "edge_type"),
        (lambda edges: nc.diff(edges, edges).table("edge_types"), "edge_type="),
        (lambda edges: nc.diff(edges, edges).table("common"), "kind must be one of"),
        (lambda edges: nc.diff(edges, edges).table("added", -1), "limit must be"),
        (lambda edges: nc.diff(edges, edges).write_table("added", "a.csv.gz"), "path must end"),
    ],
)
def test_rejects_invalid_arguments(call, message):
    with pytest.raises(nc.InputError, match=message):
        call([(1, 2), (2, 3), (3, 4)])


def test_logs_phases_with_durations(caplog):
    with caplog.at_level(logging.INFO, "netcontrast"):
        nc.diff([(1, 2)], [(2, 3)])
    durations = {record.phase: record.seconds for record in caplog.records}
    assert 0 < durations["reading"] < durations["diff"]
