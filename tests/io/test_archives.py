"""The selection of arrays in .npz and .mat files, and the cost of loading them."""

import io
import struct
import tracemalloc
import zipfile

import netcontrast as nc
import numpy as np
import pytest
import scipy.io
import scipy.sparse

PATH_MATRIX = np.eye(9, k=1)
SOURCES, TARGETS = np.array([[0, 0, 1, 2, 4, 4, 5], [1, 3, 2, 4, 3, 5, 0]])
POSITIONS = np.arange(100, 112).reshape(6, 2)


@pytest.fixture(params=["npz", "mat"])
def save(request, tmp_path):
    def save_arrays(**arrays):
        path = tmp_path / f"study.{request.param}"
        if request.param == "npz":
            np.savez_compressed(path, **arrays)
        else:
            scipy.io.savemat(path, arrays, do_compression=True)
        return path

    return save_arrays


def make_cells(items):
    cells = np.empty(len(items), object)
    cells[:] = items
    return cells


def save_mat(directory, variables, **options):
    scipy.io.savemat(directory / "study.mat", variables, **options)
    return directory / "study.mat"


def test_named_endpoint_vectors_are_an_edge_list(save):
    data = nc.load(save(source=SOURCES, target=TARGETS, weight=np.arange(7) + 0.5, n=6))
    assert (data.n_edges, data.weighted) == (((7,),), True)


@pytest.mark.parametrize("names", [("src", "dst"), ("first", "second")])
def test_endpoint_vectors_beside_table_are_ambiguous(save, names):
    path = save(xy=POSITIONS, **dict(zip(names, (SOURCES, TARGETS), strict=True)))
    with pytest.raises(nc.InputError, match=rf"'xy', '{names[0]}'.*weight=.*columns="):
        nc.load(path)
    assert nc.load(path, columns=names).labels == tuple(range(6))


def test_matrix_beside_covariate_vectors_is_read(save):
    assert nc.load(save(age=SOURCES, sex=TARGETS, fc=PATH_MATRIX)).n_edges == ((8,),)


def test_unused_edge_vector_is_reported(save):
    path = save(edges=np.column_stack([SOURCES, TARGETS]), strength=np.arange(7.0))
    assert nc.load(path).report.unused_columns == ("strength",)


def test_absent_array_name_is_rejected(save):
    with pytest.raises(nc.InputError, match=r"contains 'dwi'; got 'rest'"):
        nc.load(save(dwi=PATH_MATRIX), weight="rest")


def test_table_beside_struct_or_pickle_is_ambiguous(save):
    path = save(covariates=POSITIONS, results={"fc": PATH_MATRIX})
    with pytest.raises(nc.InputError, match="'covariates', 'results'"):
        nc.load(path)
    with pytest.raises(nc.InputError, match="'results' must be an array"):
        nc.load(path, weight="results")


def test_table_beside_four_dimensional_array_is_ambiguous(save):
    with pytest.raises(nc.InputError, match="'design', 'sessions'"):
        nc.load(save(design=POSITIONS, sessions=np.ones((2, 3, 6, 6))))


def test_edge_array_with_one_row_can_be_selected(save):
    assert nc.load(save(edges=[[0, 1]], ages=SOURCES), weight="edges").n_edges == ((1,),)


def test_report_names_each_array(save):
    path = save(late=PATH_MATRIX, early=np.array([PATH_MATRIX] * 2))
    [names] = nc.load(path, folders="graphs").report.sources
    assert names == (f"{path}[late]", f"{path}[early][0]", f"{path}[early][1]")


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csc_array])
def test_cell_array_of_graphs_is_a_candidate(convert, tmp_path):
    cells = make_cells([convert(PATH_MATRIX)] * 3)
    path = save_mat(tmp_path, {"ages": POSITIONS, "scans": cells})
    with pytest.raises(nc.InputError, match="'ages', 'scans'"):
        nc.load(path)
    assert nc.load(path, weight="scans").n_edges == ((8,) * 3,)


def test_vectorised_connectome_is_not_an_edge(save):
    with pytest.raises(nc.InputError, match="squareform"):
        nc.load(save(upper=np.arange(1, 46)))


def test_unassigned_cell_is_rejected(tmp_path):
    path = save_mat(tmp_path, {"scans": make_cells([PATH_MATRIX, np.zeros((0, 0))])})
    with pytest.raises(nc.InputError, match=r"mat\[1\]: the cell is \[\]"):
        nc.load(path)


def test_cell_array_of_labels_is_not_a_candidate(tmp_path):
    labels = make_cells([f"region {index}" for index in range(9)])
    for graphs in PATH_MATRIX, make_cells([PATH_MATRIX]):
        assert nc.load(save_mat(tmp_path, {"labels": labels, "fc": graphs})).n_edges == ((8,),)


@pytest.mark.parametrize("convert", [np.asarray, np.uint8, scipy.sparse.csc_array])
def test_version_4_mat_file_is_read(convert, tmp_path):
    path = save_mat(tmp_path, {"fc": convert(PATH_MATRIX), "note": "text"}, format="4")
    assert nc.load(path, io.BytesIO(path.read_bytes())).n_edges == ((8,), (8,))


def test_matlab_table_does_not_prevent_reading_a_matrix(tmp_path):
    def pack_element(element_type, data):
        return struct.pack("=II", element_type, len(data)) + data + bytes(-len(data) % 8)

    content = (path := save_mat(tmp_path, {"fc": PATH_MATRIX})).read_bytes()
    opaque_flags = pack_element(6, struct.pack("=II", 17, 0))
    names = b"".join(pack_element(1, name) for name in (b"subjects", b"MCOS", b"table"))
    path.write_bytes(content + pack_element(14, opaque_flags + names + content[128:]))
    assert nc.load(path).n_edges == ((8,),)


def test_large_logical_sparse_matrix_is_not_sized_as_dense(tmp_path):
    path = save_mat(tmp_path, {"A": scipy.sparse.eye_array(10**5, k=1, dtype=bool).tocsc()})
    assert nc.load(path, memory_limit=64 << 20).n_edges == ((10**5 - 1,),)


def test_only_selected_arrays_count_towards_memory_limit(save):
    path = save(large=np.eye(1500, k=1), small=PATH_MATRIX)
    tracemalloc.start()
    try:
        assert nc.load(path, weight="small", memory_limit=16 << 20).n_edges == ((8,),)
        with pytest.raises(nc.InputError, match=r"'large'.*memory_limit") as error:
            nc.load(path, weight="large", memory_limit=16 << 20)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
    suggested_limit = int(error.value.remedies[0].value)
    assert nc.load(path, weight="large", memory_limit=suggested_limit).n_edges == ((1499,),)


def test_arrays_that_together_exceed_memory_limit_are_read_in_batches(save):
    path = save(**{f"s{offset}": np.eye(400, k=offset) for offset in range(1, 21)})
    data = nc.load(path, folders="graphs", memory_limit=16 << 20)
    assert data.n_edges == (tuple(range(399, 379, -1)),)


def test_small_arrays_are_loaded_in_one_pass(save, monkeypatch):
    path = save(**{f"s{index}": PATH_MATRIX for index in range(50)})
    module, name = (zipfile, "ZipFile") if path.suffix == ".npz" else (scipy.io, "loadmat")
    load, calls = getattr(module, name), []
    monkeypatch.setattr(
        module, name, lambda file, **options: calls.append(file) or load(file, **options)
    )
    assert (nc.load(path, folders="graphs").n_edges, len(calls)) == (((8,) * 50,), 1)


@pytest.mark.parametrize(
    ("shape", "message"), [((10**12, 0, 2), "exceeds the limit"), ((10**6, 10**6), "truncated")]
)
def test_huge_declared_shape_is_rejected(shape, message, tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    with open(tmp_path / "a.npy", "wb") as file:
        np.lib.format.write_array_header_2_0(file, header)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "a.npy")
    for name in "a.npy", "a.npz":
        with pytest.raises(nc.InputError, match=message):
            nc.load(tmp_path / name)
