"""Reads an in-memory table as an edge list or a matrix, using the core's schema inference."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._errors import Hint, InputError
from .._types import BoolArray
from . import columns, ids, matrices, windows
from .options import PARTITION_OPTIONS, ReadOptions
from .sources import EdgeListSource, LabelColumn, MatrixSource

#: A longer numeric sequence is not an edge, but a matrix row or a column of endpoints.
MAX_EDGE_COLUMNS = 4
#: The rows and columns that are sampled as text for inference. A near-square table needs fewer.
_SAMPLE_SHAPE, _MATRIX_SAMPLE_SHAPE = (32, 64), (12, 12)
#: The schema of the first chunk with at least this many rows is reused for later chunks.
_MIN_INFERENCE_ROWS = 256


class TableSource(NamedTuple):
    """A library-independent view of an in-memory table."""

    #: The column names, or an empty list if the columns are unnamed.
    names: list[str]
    shape: tuple[int, int]
    get_column: Callable[[int], Any]
    #: The number of leading columns that come from a data frame's index.
    index_levels: int = 0
    #: Returns all columns from an index onward as one array. Set if faster than `get_column`.
    get_block: Callable[[int], NDArray[Any]] | None = None
    #: Whether the index may be pandas' default range index, and not vertex labels.
    index_may_be_default: bool = False
    #: Returns the top-left values, excluding the index, by column. Set if faster than `get_column`.
    get_corner: Callable[[int, int], list[Any]] | None = None


def _sample_rows(table: TableSource) -> list[list[str]]:
    row_count, column_count = table.shape
    if column_count == 2 < row_count and columns.is_integer(
        table.get_column(0), table.get_column(1)
    ):
        return []
    max_rows, max_columns = (
        _MATRIX_SAMPLE_SHAPE if abs(row_count - column_count) <= 1 else _SAMPLE_SHAPE
    )
    sliced_count = table.index_levels if table.get_corner else min(column_count, max_columns)
    sampled_columns = [
        columns.slice_rows(table.get_column(index), 0, max_rows) for index in range(sliced_count)
    ]
    if table.get_corner:
        sampled_columns += table.get_corner(max_rows, max_columns - sliced_count)
    fields = (columns.format_fields(column, raw_floats=True) for column in sampled_columns)
    return list(map(list, zip(*fields, strict=True)))


def infer_schema(
    table: TableSource, options: ReadOptions, sample: list[list[str]] | None = None
) -> _core.EdgeListSchema:
    def get_labels(index: int, start: int, stop: int) -> LabelColumn:
        return columns.to_labels_lenient(columns.slice_rows(table.get_column(index), start, stop))

    rows = _sample_rows(table) if sample is None else sample
    return _core.infer_edge_list_schema(
        table.names, rows, table.shape, table.index_levels, get_labels, options
    )


def get_used_columns(schema: _core.EdgeListSchema) -> dict[str, int]:
    """Returns the index of each used column, by role."""
    indices = *schema.endpoint_columns, schema.weight_column, schema.time_column, *schema.id_columns
    roles = "source", "target", "weight", *PARTITION_OPTIONS
    return {role: index for role, index in zip(roles, indices, strict=True) if index is not None}


def _drop_rows(used: dict[str, Any], drop_mask: BoolArray) -> dict[str, Any]:
    return dict(zip(used, columns.drop_rows(list(used.values()), drop_mask), strict=True))


def _drop_missing_keys(used: dict[str, Any], drop_missing: bool) -> dict[str, Any]:
    """Drops the rows without a time, graph id or unit. Raises unless `drop_missing`."""
    for option in filter(used.__contains__, PARTITION_OPTIONS):
        is_missing = columns.compute_null_mask(used[option])
        if is_missing.any() and not drop_missing:
            raise InputError(
                f"every row must have a value in the {option} column; "
                f"the {option} is missing in {is_missing.sum():,} of {len(is_missing):,} rows",
                [Hint("missing", "'drop'", "to skip those rows")],
                "missing",
            )
        used = _drop_rows(used, is_missing)
    return used


def read_edge_list(
    table: TableSource, schema: _core.EdgeListSchema, options: ReadOptions
) -> EdgeListSource:
    if schema.possible_weight_column is not None and columns.has_zero(
        table.get_column(schema.possible_weight_column)
    ):
        _core.raise_ambiguous_zero()
    used = {role: table.get_column(index) for role, index in get_used_columns(schema).items()}
    used = _drop_missing_keys(used, bool(options.missing))
    if options.missing:
        used = _drop_rows(
            used,
            columns.compute_null_mask(used["source"]) | columns.compute_null_mask(used["target"]),
        )
    endpoints = columns.to_labels(used["source"]), columns.to_labels(used["target"])
    missing_masks = [
        _core.find_missing_labels(labels, is_numeric)
        for labels, is_numeric in zip(endpoints, schema.has_numeric_labels, strict=True)
        if (is_numeric or options.missing) and not isinstance(labels, np.ndarray)
    ]
    if missing_masks and (is_missing := missing_masks[0] | missing_masks[-1]).any():
        if not options.missing:
            columns.check_no_missing_labels(int(is_missing.sum()))
        used = _drop_rows(used, is_missing)
        endpoints = columns.to_labels(used["source"]), columns.to_labels(used["target"])
    graph_ids, units = (
        ids.to_id_column(used[role], is_numeric) if role in used else None
        for role, is_numeric in zip(PARTITION_OPTIONS[1:], schema.has_numeric_ids, strict=True)
    )
    return EdgeListSource(
        endpoints,
        columns.to_weights(used["weight"]) if "weight" in used else None,
        schema.description,
        missing_row_count=table.shape[0] - len(used["source"]),
        unused_columns=tuple(schema.unused_columns),
        weight_bytes=columns.get_float_bytes(used["weight"]) if "weight" in used else 8,
        times=windows.to_time_column(used["time"]) if "time" in used else None,
        graph_ids=graph_ids,
        units=units,
    )


def _read_matrix(
    table: TableSource, has_row_labels: bool, options: ReadOptions
) -> EdgeListSource | MatrixSource:
    first_column, column_count = int(has_row_labels), table.shape[1]
    if table.get_block:
        values = table.get_block(first_column)
    else:
        values = np.array(
            [np.asarray(table.get_column(index)) for index in range(first_column, column_count)]
        ).T
    if values.dtype.kind not in "biuf":
        values = columns.to_weights(values, values.ndim)
    row_labels = columns.format_fields(table.get_column(0)) if has_row_labels else None
    column_labels = table.names[first_column:] or None
    if options.bipartite:
        return matrices.read_biadjacency(values, row_labels, column_labels, options)
    if row_labels and column_labels:
        order = _core.align_matrix(
            row_labels,
            column_labels,
            table.index_may_be_default,
            lambda: columns.to_weights(values.ravel()),
        )
        if order is None:
            row_labels = column_labels
        elif order != sorted(order):
            values = values[:, order]
    labels = row_labels or column_labels
    return matrices.read_dense(values, columns.to_labels(labels) if labels else None)


@functools.lru_cache(maxsize=4)
def has_endpoint_names(names: tuple[str, ...]) -> bool:
    return _core.has_endpoint_names(names)


def _is_plain_edge_list(table: TableSource, options: ReadOptions) -> bool:
    """Returns whether the names and types of the columns determine the schema, without a sample.

    This fast path matters because a study may have hundreds of small tables.
    """
    names = table.names
    return (
        table.shape[0] > _SAMPLE_SHAPE[0]
        and not (options.format or options.columns or options.bipartite)
        and names[2:] == ["weight" if options.weight is None else options.weight]
        and has_endpoint_names(tuple(names[:2]))
        and columns.is_integer(table.get_column(0), table.get_column(1))
    )


def read_source(table: TableSource, options: ReadOptions) -> EdgeListSource | MatrixSource:
    if _is_plain_edge_list(table, options):
        return read_edge_list(table, infer_schema(table, options, []), options)
    sample = _sample_rows(table)
    if table.index_levels < 2:
        shape, index_levels = table.shape, table.index_levels
        has_row_labels = _core.detect_matrix_row_labels(
            table.names, sample, shape, index_levels, options
        )
        if has_row_labels is not None:
            return _read_matrix(table, has_row_labels, options)
    return read_edge_list(table, infer_schema(table, options, sample), options)


def read_chunks(chunks: Iterable[TableSource], options: ReadOptions) -> Iterator[EdgeListSource]:
    schema, schema_columns = None, None
    for table in chunks:
        is_array = table.get_block is not None and not table.names
        is_edge_index = is_array and table.shape[0] == 2 and table.shape[1] > MAX_EDGE_COLUMNS
        if schema is None and is_edge_index and options.columns is None:
            raise InputError(
                f"a chunk must have one edge per row; got shape {table.shape}, which must be "
                "transposed if it has one edge per column",
                [Hint("columns", "(0, 1)", "if each row is an edge")],
                "ambiguous",
            )
        if schema is None or schema_columns != (table.names, table.shape[1]):
            schema = infer_schema(table, options)
            schema_columns = (
                (table.names, table.shape[1]) if table.shape[0] >= _MIN_INFERENCE_ROWS else None
            )
        yield read_edge_list(table, schema, options)
