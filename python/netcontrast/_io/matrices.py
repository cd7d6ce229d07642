"""Converts dense and sparse adjacency matrices to sources."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._errors import Hint, InputError
from .columns import get_float_bytes, to_labels, to_weights
from .memory import check_memory
from .options import ReadOptions
from .sources import EdgeListSource, LabelColumn, MatrixSource

_NATIVE_DTYPES = {np.dtype(code) for code in ("f8", "f4", "i8", "i4", "i1", "u1")}


def _flatten_entries(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype == bool:
        values = values.view(np.uint8)
    if not (values.dtype.isnative and values.flags.aligned):
        values = values.astype(values.dtype.newbyteorder("="))
    if values.dtype == np.float16:
        # The core takes float16 values as their bit patterns.
        return values.ravel().view(np.uint16)
    if values.dtype not in _NATIVE_DTYPES:
        values = to_weights(values, values.ndim)
    return values.ravel()


def _check_square_shape(shape: tuple[int, ...]) -> int:
    """Validates the shape of an adjacency matrix, and returns its dimension."""
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(
            f"an adjacency matrix must be square; got shape {shape}",
            [Hint("bipartite", "True", "if its rows and columns are different vertices")],
            "ambiguous",
        )
    if shape[0] > _core.MAX_VERTICES:
        raise InputError(
            f"a matrix with {shape[0]:,} rows exceeds the limit of {_core.MAX_VERTICES:,} vertices",
            kind="limit",
        )
    return shape[0]


def read_dense(array: NDArray[Any], labels: LabelColumn | None = None) -> MatrixSource:
    transposed = array.flags.f_contiguous
    return MatrixSource(
        _check_square_shape(array.shape),
        _flatten_entries(array.T if transposed else array),
        None,
        transposed,
        labels,
    )


def read_sparse(matrix: Any, options: ReadOptions) -> EdgeListSource | MatrixSource:
    """Reads a SciPy matrix without modifying it. Duplicate entries are summed, as in SciPy."""
    if options.bipartite and len(set(matrix.shape)) == 2:
        _check_square_shape((max(matrix.shape),) * 2)
        entries = matrix.tocoo(copy=True)
        entries.sum_duplicates()
        return _convert_entries_to_edges(
            matrix.shape, (entries.row, entries.col), entries.data, (None, None), options
        )
    dimension = _check_square_shape(matrix.shape)
    if matrix.format not in ("csr", "csc"):
        # The shape may come from an untrusted file header, and CSR takes memory for every row.
        check_memory(f"converting a matrix of {dimension:,} rows to CSR", 8 * dimension, options)
        matrix = matrix.tocsr()
    elif not matrix.has_canonical_format:
        matrix = matrix.copy()
    matrix.sum_duplicates()
    offsets, indices = np.ascontiguousarray(matrix.indptr), np.ascontiguousarray(matrix.indices)
    return MatrixSource(
        dimension, _flatten_entries(matrix.data), (offsets, indices), matrix.format == "csc"
    )


def _convert_entries_to_edges(
    shape: tuple[int, ...],
    coordinates: tuple[NDArray[Any], ...],
    values: NDArray[Any],
    labels: tuple[list[str] | None, list[str] | None],
    options: ReadOptions,
) -> EdgeListSource:
    """Converts each entry to an edge from its row to its column.

    An edge of weight 0 is added for each empty row or column, so that its vertex is counted.
    """
    check_memory(f"a matrix of shape {shape}", 32 * sum(shape), options)
    empty_indices = [
        np.flatnonzero(np.bincount(indices, minlength=axis_length) == 0)
        for indices, axis_length in zip(coordinates, shape, strict=True)
    ]
    rows = np.concatenate([coordinates[0], empty_indices[0], np.zeros_like(empty_indices[1])])
    columns = np.concatenate([coordinates[1], np.zeros_like(empty_indices[0]), empty_indices[1]])
    weights = np.zeros(len(rows))
    weights[: len(values)] = to_weights(values)
    if options.weight is False:
        weights = np.abs(np.sign(weights))
    sources, targets = (
        indices if axis_labels is None else _take_labels(axis_labels, indices)
        for indices, axis_labels in zip((rows, columns), labels, strict=True)
    )
    layout = f"{shape[0]} x {shape[1]} matrix"
    return EdgeListSource((sources, targets), weights, layout, weight_bytes=get_float_bytes(values))


def _take_labels(labels: list[str], indices: NDArray[Any]) -> LabelColumn:
    return to_labels(np.array(labels, object)[indices])


def read_biadjacency(
    values: NDArray[Any],
    row_labels: list[str] | None,
    column_labels: list[str] | None,
    options: ReadOptions,
) -> EdgeListSource:
    coordinates = np.nonzero(values)
    return _convert_entries_to_edges(
        values.shape, coordinates, values[coordinates], (row_labels, column_labels), options
    )


def create_empty_source() -> EdgeListSource:
    empty = np.empty(0, np.int64)
    return EdgeListSource((empty, empty), None, "no edges", directed=False)
