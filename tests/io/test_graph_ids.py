"""`graph_id=` gives the same graphs as splitting the table by hand."""

import datetime

import netcontrast as nc
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

from tests.support.store import read_weights

DAY = datetime.date(2026, 1, 9)
GRAPH_IDS = {
    "integers": [-3, 2, 10, 2**40],
    "text": ["NA", "a b", "g10", "é"],
    "padded": ["007", "010", "100", "x"],
    "floats": [0.5, 1.0, 2.5, 10.5],
    "booleans": [False, True],
    "dates": [DAY + datetime.timedelta(days) for days in (0, 1, 30)],
}


def sample_table(graph_ids, row_count=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "graph": [graph_ids[index] for index in rng.integers(len(graph_ids), size=row_count)],
            "source": rng.integers(12, size=row_count),
            "target": rng.integers(12, size=row_count),
            "weight": rng.integers(1, 5, size=row_count),
        }
    )


def iterate_inputs(frame, directory):
    frame.to_csv(directory / "edges.csv", index=False)
    frame.to_parquet(directory / "edges.parquet")
    yield from (frame, frame.astype({"graph": "category"}), frame.set_index("graph"))
    yield from (pl.from_pandas(frame), pa.table(frame), iter([frame[:100], frame[100:]]))
    yield from (directory / "edges.csv", directory / "edges.parquet")
    yield pyarrow.dataset.dataset(directory / "edges.parquet")


@pytest.mark.parametrize("graph_ids", GRAPH_IDS.values(), ids=GRAPH_IDS)
def test_graphs_equal_a_manual_split(graph_ids, tmp_path):
    frame = sample_table(graph_ids)
    options = {"repeats": "sum", "directed": True}
    parts = [frame[frame.graph == graph_id].drop(columns="graph") for graph_id in graph_ids]
    expected = read_weights(nc.load(parts, **options))
    table = {"graph": graph_ids[::-1], "rank": range(len(graph_ids))[::-1]}
    for source in iterate_inputs(frame, tmp_path):
        data = nc.load(source, graph_id="graph", table=table, **options)
        assert read_weights(data) == expected
        assert data.table["rank"].tolist() == list(range(len(graph_ids)))


@pytest.mark.parametrize("file_format", ["parquet", "csv"])
def test_hive_key_in_a_directory_pattern_or_dataset(file_format, tmp_path):
    frame = sample_table(["a", "b", "c"])
    options = {"graph_id": "graph", "repeats": "max"}
    pyarrow.dataset.write_dataset(
        pa.table(frame),
        tmp_path,
        format=file_format,
        partitioning=["graph"],
        partitioning_flavor="hive",
    )
    dataset = pyarrow.dataset.dataset(tmp_path, format=file_format, partitioning="hive")
    for source in tmp_path, tmp_path / "graph=*" / "*", tmp_path / "graph=*", dataset:
        data = nc.load(source, **options)
        assert read_weights(data) == read_weights(nc.load(frame, **options))
        assert data.table["graph"].tolist() == ["a", "b", "c"]


def test_many_graphs_in_shuffled_rows_that_spill(tmp_path):
    rows = np.random.default_rng(0).integers([500, 40, 40], size=(300_000, 3))
    pl.from_numpy(rows).write_csv(tmp_path / "edges.txt", include_header=False, separator=" ")
    edges = np.unique(np.column_stack([rows[:, 0], np.sort(rows[:, 1:])]) @ [1600, 40, 1])
    expected = np.bincount(edges[edges // 40 % 40 != edges % 40] // 1600).tolist()
    for source, memory_limit in (rows, None), (tmp_path / "edges.txt", 1):
        data = nc.load(source, graph_id=0, memory_limit=memory_limit)
        assert data.n_edges == (tuple(expected),)
        assert data.table["graph_id"].tolist() == list(range(500))


def test_two_tables_are_two_groups_that_share_the_rows_of_table():
    before, after = sample_table([1, 2, 3]), sample_table([2, 3])
    table = {"graph": [3, 1, 2], "age": [33, 11, 22]}
    data = nc.load(before, after, graph_id="graph", weight=False, table=table)
    assert list(map(len, data.n_edges)) == [3, 2]
    assert data.table["age"].tolist() == [11, 22, 33, 22, 33]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"id": [1, 2]}, "one column named 'graph'"),
        ({"graph": [1, 2, 1]}, "graph=1 in rows 1 and 3"),
        ({"graph": [1]}, "none for graph=2"),
        ({"graph": [1, 2, 3]}, "no edges for graph=3"),
    ],
)
def test_table_must_match_the_ids(table, message):
    with pytest.raises(nc.InputError, match=message):
        nc.load(sample_table([1, 2]), graph_id="graph", weight=False, table=table)


def test_missing_ids_are_an_error_or_are_counted(write_file):
    path = write_file("graph,source,target\n1,0,1\n,1,2\n2,0,2\nNA,2,3\n")
    for source in path, pd.read_csv(path), pl.read_csv(path):
        with pytest.raises(nc.InputError, match="graph_id"):
            nc.load(source, graph_id="graph")
        data = nc.load(source, graph_id="graph", missing="drop", table={"graph": [1, 2, 5]})
        assert (data.n_edges, sum(data.report.missing_rows[0])) == (((1, 1),), 2)
        assert data.report.missing_files == ("graph=5",)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.arange(30_003).reshape(-1, 3), {"graph_id": 0}, "limit of 10000 graphs"),
        (sample_table([1]), {"graph_id": "source"}, "must differ from the endpoint"),
        (sample_table([1]), {"graph_id": "day"}, "no column is named"),
        (sample_table([1])[:0], {"graph_id": "graph"}, "no rows"),
        (sample_table([1]), {"graph_id": 0, "time": 3, "every": 1}, "time cannot be combined"),
    ],
)
def test_invalid_graph_ids(source, options, message):
    with pytest.raises(nc.InputError, match=message):
        nc.load(source, **options)


def test_series_rejects_ids_that_sort_out_of_order():
    with pytest.raises(nc.InputError, match="'day10' before 'day2'"):
        nc.scan(sample_table(["day2", "day10"]), graph_id="graph", weight=False)


@pytest.mark.parametrize("options", [{}, {"directed": True}, {"bipartite": True}])
def test_row_counts_equal_those_of_a_manual_split(options):
    frame = sample_table([1, 2]).drop(columns="weight")
    parts = [part.drop(columns="graph") for _, part in frame.groupby("graph")]
    expected = nc.load(parts, repeats="sum", **options)
    actual = nc.load(frame, graph_id="graph", repeats="sum", **options)
    assert read_weights(actual) == read_weights(expected)
    for field in "n_vertices", "n_edges", "repeats", "loops", "weights":
        assert getattr(actual.report, field) == getattr(expected.report, field)
