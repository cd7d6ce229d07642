"""Hive-partitioned directories, and table formats with a transaction log."""

import os
import tempfile
from pathlib import Path

import duckdb
import netcontrast as nc
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pyarrow.dataset
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from netcontrast._data.distributed_loader import _get_file_version

from tests.support.store import read_edges, read_weights

KARATE_EDGES = nx.to_pandas_edgelist(nx.karate_club_graph())


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["path", "url"])
def locate(request):
    """A function that converts a relative path to the argument of `load`."""
    return str if request.param == "path" else lambda path: f"file://{Path(path).absolute()}"


def assert_same_graph(source, expected, **options):
    actual_data = nc.load(source, directed=True, **options)
    expected_data = nc.load(expected, directed=True, **options)
    assert actual_data.labels == expected_data.labels
    assert actual_data.weighted == expected_data.weighted
    assert read_edges(actual_data) == read_edges(expected_data)
    if expected_data.weighted:
        assert read_weights(actual_data) == read_weights(expected_data)


def write_file(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)


def write_with_pyarrow(frame, path, keys, file_format="parquet"):
    table = pyarrow.Table.from_pandas(frame).replace_schema_metadata()
    pyarrow.dataset.write_dataset(
        table, path, format=file_format, partitioning=keys, partitioning_flavor="hive"
    )


PARQUET_WRITERS = {
    "pandas": lambda frame, path, keys: frame.to_parquet(path, partition_cols=keys),
    "polars": lambda frame, path, keys: pl.from_pandas(frame).write_parquet(
        path, partition_by=keys
    ),
    "pyarrow": write_with_pyarrow,
    "duckdb": lambda frame, path, keys: duckdb.from_df(frame).write_parquet(
        path, partition_by=keys
    ),
}
LABEL_SETS = [
    [0, 1, 2, 3, 10, -4],
    [2**62 + offset for offset in range(6)],
    ["007", "08", "0.50", "1e3x", "12"],
    ["a b", "a/b", "x=y", "50%25", "Zoë", "c+d?", "_e", ".f"],
]


@st.composite
def draw_edge_frames(draw):
    """Edge lists with their columns in any order, and an optional weight."""
    labels = st.sampled_from(draw(st.sampled_from(LABEL_SETS)))
    pairs = st.tuples(labels, labels).filter(lambda pair: pair[0] != pair[1])
    rows = draw(st.lists(pairs, min_size=1, max_size=20, unique=True))
    frame = pd.DataFrame(rows, columns=["source", "target"])
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    frame["_shard"] = rng.choice(np.array([0, 1, None]), len(frame))
    frame["_shard"] = frame["_shard"].astype("Int64")
    frame["day"] = pd.to_datetime(rng.integers(3, size=len(frame)), unit="D").date
    if draw(st.booleans()):
        frame["weight"] = rng.choice([-1.5, 0.1, 3e-5, 2], len(frame))
    return frame[draw(st.permutations(list(frame)))]


@pytest.mark.parametrize("writer", PARQUET_WRITERS)
@settings(max_examples=25)
@given(frame=draw_edge_frames(), data=st.data())
def test_partitioned_parquet_round_trip(writer, frame, data):
    keys = data.draw(st.lists(st.sampled_from(list(frame)), min_size=1, max_size=2, unique=True))
    scheme = data.draw(st.sampled_from(["", "file://"]))
    with tempfile.TemporaryDirectory() as directory:
        PARQUET_WRITERS[writer](frame, path := os.path.join(directory, "edges"), keys)
        assert_same_graph(scheme + path, frame)


def test_pandas_metadata_restores_the_key_position(locate):
    frame = KARATE_EDGES.set_axis(["x", "y", "n"], axis=1)
    frame.to_parquet("edges", partition_cols=["x"])
    assert_same_graph(locate("edges"), frame)


def test_unstored_pandas_index_is_rejected():
    frame = pd.DataFrame({"target": range(20, 30), "n": [5, 7] * 5, "day": [0, 1] * 5})
    frame.rename_axis("source").to_parquet("edges", partition_cols=["day"])
    with pytest.raises(nc.InputError, match="index=True"):
        nc.load("edges")
    frame.rename_axis("source").to_parquet("stored", partition_cols=["day"], index=True)
    assert_same_graph("stored", frame.rename_axis("source"))


def test_column_of_a_later_file_is_not_ignored(locate):
    write_file("edges/day=0/part-0.parquet", KARATE_EDGES[:40][["source", "target"]].to_parquet())
    write_file("edges/day=1/part-0.parquet", KARATE_EDGES[40:].to_parquet())
    with pytest.raises(nc.InputError, match="missing="):
        nc.load(locate("edges"))
    assert_same_graph(locate("edges"), KARATE_EDGES, weight=False)


def test_parts_with_different_types_and_column_orders_are_merged():
    first = KARATE_EDGES[:40].astype("int8")
    second = KARATE_EDGES[40:].assign(weight=0.5, source=lambda frame: frame.source + 1000)
    write_file("edges/day=0/part-0.parquet", first.to_parquet())
    write_file("edges/day=1/part-0.parquet", second[["weight", "target", "source"]].to_parquet())
    assert_same_graph("edges", pd.concat([first, second]))


@pytest.mark.parametrize("writer", PARQUET_WRITERS)
def test_null_endpoint_key_is_missing(writer):
    frame = pd.DataFrame({"source": ["a", None, "b"], "target": ["b", "c", "c"]})
    PARQUET_WRITERS[writer](frame, "edges", ["source"])
    with pytest.raises(nc.InputError, match="missing="):
        nc.load("edges")
    assert_same_graph("edges", frame, missing="drop")


@pytest.mark.parametrize("keys", [["source"], ["weight"], ["target", "source"], ["day"]])
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_keys_of_text_parts_are_columns(locate, keys, compression):
    frame = KARATE_EDGES.assign(day=np.arange(78) % 3)
    duckdb.from_df(frame).write_csv("edges", partition_by=keys, compression=compression)
    assert_same_graph(locate("edges"), frame)


@pytest.mark.parametrize("writer", ["duckdb", "pyarrow"])
def test_text_parts_with_one_column_of_names(writer):
    frame = pd.DataFrame(
        {"source": ["Ann Lee", "Bo", "Bo"], "target": ["Bo", "Cy Young", "Di, Jr"]}
    )
    if writer == "duckdb":
        duckdb.from_df(frame).write_csv("edges", partition_by=["source"])
    else:
        write_with_pyarrow(frame, "edges", ["source"], "csv")
    assert_same_graph("edges", frame)


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
@pytest.mark.parametrize("key", ["giver", "source"])
def test_unrecognised_endpoints_require_columns(key, file_format):
    frame = KARATE_EDGES.set_axis([key, "taker", "n"], axis=1)
    write_with_pyarrow(frame, "edges", [key], file_format)
    with pytest.raises(nc.InputError, match="columns"):
        nc.load("edges")
    assert_same_graph("edges", frame, columns=(key, "taker"))


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_bipartite_endpoint_key_requires_columns(file_format):
    frame = pd.DataFrame({"user": list("aabbcc"), "item": list("xyxzyz"), "stars": [1, 5, 2] * 2})
    write_with_pyarrow(frame, "edges", ["user"], file_format)
    with pytest.raises(nc.InputError, match="'user' may be an endpoint"):
        nc.load("edges", bipartite=True)
    assert_same_graph("edges", frame, columns=("user", "item"), bipartite=True)


def test_unnamed_weights_of_text_parts():
    for day in range(2):
        text = KARATE_EDGES[day::2].to_csv(header=False, index=False)
        write_file(f"edges/day={day}/part-0.csv", text)
    for options in {"weight": True}, {"threshold": 3}, {"weight": 2}:
        assert_same_graph("edges", KARATE_EDGES, **options)


def test_time_key_of_text_parts():
    frame = KARATE_EDGES.assign(day=[f"2026-03-0{1 + index % 3}" for index in range(78)])
    duckdb.from_df(frame).write_csv("edges", partition_by=["day"])
    assert nc.load("edges", time="day", every="1d").n_edges == ((26, 26, 26),)


@pytest.mark.parametrize("key_values", [(0, 1), ("2026-03-01", "2026-03-02")])
@pytest.mark.parametrize("header", ["", "# comment\n", "giver,taker\n"])
def test_unused_key_of_text_parts(header, key_values):
    pairs = KARATE_EDGES[["source", "target"]]
    for index, value in enumerate(key_values):
        text = header + pairs[index::2].to_csv(header=False, index=False)
        write_file(f"edges/day={value}/part-0.csv", text)
    assert_same_graph("edges", pairs)


def test_text_parts_without_header_require_the_option():
    write_file("edges/caller=a/part-0.csv", "b\nc\n")
    write_file("edges/caller=b/part-0.csv", "c\n")
    with pytest.raises(nc.InputError, match="header=False"):
        nc.load("edges", columns=(1, 0))
    data = nc.load("edges", columns=(1, 0), header=False, directed=True)
    assert read_edges(data) == {("a", "b"), ("a", "c"), ("b", "c")}


@pytest.mark.parametrize(
    ("table_format", "marker"),
    [
        ("Delta", "_delta_log/00000000000000000000.json"),
        ("Iceberg", "metadata/00000-0a1b.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
    ],
)
@pytest.mark.parametrize("path", ["lake", "lake/t", "lake/t/data", "lake/t/data/day=1/"])
@pytest.mark.parametrize("folders", [None, "parts", "graphs"])
def test_table_with_a_log_is_rejected(locate, table_format, marker, path, folders):
    write_file(f"lake/t/{marker}", "{}")
    write_file("lake/t/data/day=1/part-0.parquet", KARATE_EDGES.to_parquet())
    with pytest.raises(nc.InputError, match=f"{table_format} table") as caught:
        nc.load(locate(path), folders=folders)
    assert caught.value.kind == "unsupported"


def test_plain_metadata_directory_is_not_iceberg():
    write_file("study/metadata/subjects.json", "{}")
    write_file("study/data/part-0.csv", KARATE_EDGES.to_csv(index=False))
    assert_same_graph("study/data", KARATE_EDGES)


def test_version_of_a_directory_covers_its_files(locate):
    """Dask may read a directory again, which is an error if this version differs."""
    write_file("edges/day=1/part-0.parquet", KARATE_EDGES.to_parquet())
    version = _get_file_version(locate("edges"))
    assert _get_file_version(locate("edges")) == version
    write_file("edges/day=1/part-0.parquet", KARATE_EDGES[1:].to_parquet())
    assert _get_file_version(locate("edges")) != version
