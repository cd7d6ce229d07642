"""Binary files, directories, URLs, and tables from other libraries."""

import gzip
import io
import lzma
import os
import uuid
import zipfile

import dask.dataframe
import duckdb
import fsspec
import netcontrast as nc
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest
import scipy.io
import scipy.sparse
from netcontrast._io import ingestion

from tests.support.graphs import sample_stack
from tests.support.store import read_edges

KARATE = nx.karate_club_graph()
KARATE_EDGES = nx.to_pandas_edgelist(KARATE)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loads_as_karate(source, **options):
    return nc.load(source, KARATE, **options).report.identical == 1


def save_cell_array(path, stack):
    cells = np.empty(len(stack), object)
    cells[:] = list(stack)
    scipy.io.savemat(path, {"W": cells, "note": "simulated"})


STACK_WRITERS = {
    "first.npy": np.save,
    "fortran.npy": lambda path, stack: np.save(path, np.asfortranarray(stack)),
    "last.npy": lambda path, stack: np.save(path, np.dstack(stack).copy()),
    "last-fortran.npy": lambda path, stack: np.save(path, np.asfortranarray(np.dstack(stack))),
    "stack.npz": lambda path, stack: np.savez_compressed(path, stack, ages=np.ones(len(stack))),
    "last.mat": lambda path, stack: scipy.io.savemat(path, {"W": np.dstack(stack), "n": 8}),
    "cells.mat": save_cell_array,
}


@pytest.mark.parametrize("name", STACK_WRITERS)
@pytest.mark.parametrize("graph_count", [3, 8])
def test_stack_files_are_read(name, graph_count):
    stack = sample_stack(np.random.default_rng(0), graph_count, 8, 0.5, False)
    STACK_WRITERS[name](name, stack)
    data = nc.load(name, list(stack))
    assert (data.n_edges[0], data.report.identical) == (data.n_edges[1], graph_count)


@pytest.mark.parametrize("name", ["two.npz", "two.mat"])
def test_file_with_several_arrays_requires_option(name):
    arrays = {"sc": nx.to_numpy_array(KARATE), "fc": np.eye(34, k=1)}
    np.savez(name, **arrays) if name.endswith("npz") else scipy.io.savemat(name, arrays)
    with pytest.raises(nc.InputError, match=r"'sc', 'fc'.*weight=.*folders="):
        nc.load(name)
    assert nc.load(name, weight="sc").n_edges == ((78,),)
    assert nc.load(name, folders="graphs").n_edges == ((78, 33),)


def test_npy_edge_list_is_read_in_chunks(monkeypatch):
    monkeypatch.setattr("netcontrast._io.arrays._CHUNK_BYTES", 1500)
    np.save("edges.npy", np.ascontiguousarray(KARATE_EDGES))
    assert loads_as_karate("edges.npy", weight=None, transform="abs")


def test_npy_file_truncated_during_load_is_rejected():
    np.save("a.npy", np.ones((3, 300, 300)))

    def truncate_and_yield_edges():
        os.truncate("a.npy", 1000)
        yield np.array([[0, 1]])

    with pytest.raises(nc.InputError, match="truncated"):
        nc.load("a.npy", truncate_and_yield_edges())


def test_matrices_from_files_are_flushed_incrementally(monkeypatch):
    for index in range(4):
        scipy.sparse.save_npz(f"{index}.npz", scipy.sparse.csr_array(np.eye(50, k=index + 1)))
    batch_sizes = []

    class RecordingLoader:
        def add_inputs(self, inputs):
            batch_sizes.append(len(inputs))

    monkeypatch.setattr(ingestion, "_MAX_PENDING_BYTES", 100)
    graphs = [ingestion.GraphSource(index, "", f"{index}.npz") for index in range(4)]
    ingestion._add_sources(RecordingLoader(), graphs, ingestion.ReadOptions())
    assert batch_sizes == [1, 1, 1, 1, 0]


def test_matrix_market_duplicates_are_summed():
    rng = np.random.default_rng(0)
    matrix = scipy.sparse.coo_array((rng.integers(1, 4, 300), rng.integers(20, size=(2, 300))))
    scipy.io.mmwrite("m.mtx", matrix)
    expected = {(i + 1, j + 1) for i, j in np.argwhere(matrix.toarray() >= 4).tolist() if i != j}
    assert read_edges(nc.load("m.mtx", [[]], threshold=4)) == expected


@pytest.mark.parametrize("name", ["g.graphml", "g.graphml.gz", "g.gexf", "g.gml"])
def test_networkx_file_formats_are_read(name):
    getattr(nx, f"write_{name.split('.')[1]}")(KARATE, name)
    assert loads_as_karate(name)


@pytest.mark.parametrize("keys", [["source"], ["weight"], ["target", "source"]])
def test_hive_partition_keys_become_columns(keys):
    KARATE_EDGES.to_parquet("by", partition_cols=keys)
    os.mkdir(f"by/{keys[0]}=99")
    assert loads_as_karate("by")


def test_parquet_with_extra_columns_or_index_is_read():
    wide_frame = KARATE_EDGES.assign(note="x", other=0.5)[
        ["note", "target", "other", "weight", "source"]
    ]
    for name, frame in {
        "run:1": wide_frame,
        "b": wide_frame.set_index("source"),
        "c": wide_frame[::-1],
    }.items():
        frame.to_parquet(os.path.abspath(name))
        assert loads_as_karate(name)


def test_lazy_tables_and_arrow_streams_are_read(monkeypatch):
    monkeypatch.setattr("netcontrast._io.parquet._BATCH_ROWS", 20)
    batches = pyarrow.Table.from_pandas(KARATE_EDGES).to_reader(max_chunksize=7)
    for source in pl.from_pandas(KARATE_EDGES).lazy(), duckdb.from_df(KARATE_EDGES), batches:
        assert loads_as_karate(source)


def test_partitioned_dask_matrix_requires_format():
    frame = dask.dataframe.from_pandas(nx.to_pandas_adjacency(KARATE), npartitions=3)
    assert loads_as_karate(frame, format="matrix")
    with pytest.raises(nc.InputError):
        nc.load(frame)


@pytest.mark.parametrize("scheme", ["file", "memory"])
def test_urls_are_read(scheme, tmp_path):
    base_url = f"{scheme}://{tmp_path.as_posix()}"
    contents = {
        "g.csv.gz": gzip.compress(KARATE_EDGES.to_csv().encode()),
        "g.parquet": KARATE_EDGES.to_parquet(),
        **{
            f"parts/part-{index}.csv": KARATE_EDGES[index::2].to_csv().encode()
            for index in range(2)
        },
    }
    for name, content in contents.items():
        with fsspec.open(f"{base_url}/{name}", "wb") as file:
            file.write(content)
    with fsspec.open(f"{base_url}/s.npy", "wb") as file:
        np.save(file, [nx.to_numpy_array(KARATE)])
    assert all(
        loads_as_karate(f"{base_url}/{name}")
        for name in ("g.csv.gz", "g.parquet", "parts", "s.npy")
    )
    with pytest.raises(FileNotFoundError):
        nc.load(f"{base_url}/absent.csv")


def write_part_files(*names):
    for index, name in enumerate(names):
        os.makedirs(os.path.dirname(f"in/{name}"), exist_ok=True)
        KARATE_EDGES[index :: len(names)].to_csv(f"in/{name}", index=False)
    return "in"


@pytest.mark.parametrize(
    "names",
    [
        ("part-00000-c000.csv", "part-00001-c000.csv"),
        ("0.part", "1.part"),
        ("edges-00000-of-00002.csv", "edges-00001-of-00002.csv"),
        ("day=1/part-0.csv", "day=2/part-0.csv"),
        ("only.csv",),
    ],
)
def test_directory_of_part_files_is_one_graph(names):
    write_part_files(*names)
    open("in/part-00009.csv", "w").close()
    assert loads_as_karate("in")


@pytest.mark.parametrize(
    "names",
    [
        ("sub-2.csv", "sub-10.csv"),
        ("participant1.csv", "participant2.csv"),
        ("a/part-0.csv", "b/part-0.csv"),
        ("sub1_part1.csv", "sub2_part1.csv"),
        ("1.csv", "2.csv"),
    ],
)
def test_other_directories_require_folders_option(names):
    with pytest.raises(nc.InputError, match="folders="):
        nc.load(write_part_files(*names))
    assert loads_as_karate("in", folders="parts")
    sources = nc.load("in", folders="graphs").report.sources[0]
    assert sources == tuple(os.path.join("in", name.split("/")[0]) for name in names)


def test_duplicate_paths_are_rejected():
    for name in "abc":
        KARATE_EDGES.to_csv(name)
    os.link("a", "alias")
    for a, b in (["a", "./a"], ["b"]), (["a", "b"], ["alias", "c"]), (["a", "a"], ["a", "a"]):
        with pytest.raises(nc.InputError, match=r"twice|both groups"):
            nc.load(a, b)
    assert nc.load(["a", "b"], ["a", "b"]).n_edges == ((78, 78),) * 2


def test_unusual_valid_archives_are_read(write_file):
    text = KARATE_EDGES.to_csv().encode()
    padded = gzip.compress(text[:99]) + bytes(9) + gzip.compress(text[99:]) + bytes(100_000)
    # A zstd frame with a window of 1 GiB, and one raw block.
    long_window = b"\x28\xb5\x2f\xfd\x00\xa0" + (len(text) << 3 | 1).to_bytes(3, "little") + text
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("edges.csv", text)
    assert all(
        loads_as_karate(write_file(content)) for content in (padded, long_window, zipped.getvalue())
    )


def test_uuid_and_int128_labels_are_read():
    ids = [uuid.UUID(int=2**127 + index) for index in range(4)]
    for dtype in pyarrow.uuid(), pyarrow.binary(16):
        column = pyarrow.array([identifier.bytes for identifier in ids], dtype)
        data = nc.load(pyarrow.table({"source": column[:-1], "target": column[1:]}))
        assert data.labels == tuple(map(str, ids))
    int128_frame = pl.from_pandas(KARATE_EDGES).cast(pl.Int128)
    assert loads_as_karate(int128_frame)


def test_third_party_errors_become_input_errors(write_file):
    compressed = bytearray(lzma.compress(KARATE_EDGES.to_csv().encode()))
    compressed[60] ^= 255
    list_weighted_graph = nx.Graph([(0, 1, {"weight": [1, 2]})])
    failing_query = pl.LazyFrame({"source": ["x"], "target": [1]}).cast(int)
    corrupt_stream = lzma.LZMAFile(io.BytesIO(compressed))  # noqa: SIM115
    for source in (
        corrupt_stream,
        list_weighted_graph,
        failing_query,
        pd.Series([1, 2]),
        "nosuch://x",
    ):
        with pytest.raises(nc.InputError):
            nc.load(source)
    for name, save in STACK_WRITERS.items():
        save(name, np.ones((3, 8, 8)))
        os.truncate(name, os.path.getsize(name) // 2)
        with pytest.raises(nc.InputError, match="truncated"):
            nc.load(name)
    for signature in b"\x89HDF\r\n\x1a\n", b"MATLAB 7.3 MAT-file":
        with pytest.raises(nc.InputError, match="HDF5"):
            nc.load(write_file(signature + bytes(600), "scans.mat"))
