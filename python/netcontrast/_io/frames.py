"""Adapts arrays, lists of rows and data frames to `TableSource`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._errors import Hint, InputError
from . import columns, graph_objects, matrices, tables
from .options import ReadOptions
from .sources import EdgeListSource, LabelColumn, MatrixSource, is_instance, is_subclass
from .tables import TableSource

MAX_EDGE_COLUMNS = tables.MAX_EDGE_COLUMNS
_HOMOGENEOUS_DTYPE_SETS = [{np.dtype(code)} for code in ("f8", "f4", "i8", "i4", "u1", "bool")]


def from_array(value: Any) -> TableSource:
    if is_instance(value, "numpy.ma", "MaskedArray") and np.ma.is_masked(value):
        value = np.ma.filled(value.astype(float), np.nan)
    array = np.asarray(value)
    if names := array.dtype.names:
        return TableSource(
            list(names), (array.size, len(names)), lambda index: array[names[index]].ravel()
        )
    if array.size == 0:
        array = np.empty((0, 2), np.int64)
    if array.ndim != 2:
        hint = "; convert a vectorised connectome with SciPy's squareform" * (array.ndim == 1)
        raise InputError(
            f"an edge list or matrix must have 2 dimensions; got shape {array.shape}{hint}"
        )
    return TableSource(
        [],
        (len(array), len(array.T)),
        lambda index: array[:, index],
        0,
        lambda index: array[:, index:],
    )


def _read_unambiguous_array(
    array: NDArray[Any], options: ReadOptions
) -> EdgeListSource | MatrixSource | None:
    """Reads a square matrix or an integer edge array without schema inference, or returns `None`.

    This fast path matters because a study may have hundreds of small graphs.
    """
    if (
        array.ndim != 2
        or options.columns
        or options.bipartite
        or options.partition_option is not None
    ):
        return None
    (row_count, column_count), dtype_kind = array.shape, array.dtype.kind
    if (
        row_count == column_count > MAX_EDGE_COLUMNS
        and dtype_kind in "biuf"
        and options.format != "edgelist"
    ):
        return matrices.read_dense(array)
    needs_inference = (
        options.weight is not None or options.requires_weights or options.format == "matrix"
    )
    if (
        column_count == 2
        and row_count > MAX_EDGE_COLUMNS
        and dtype_kind in "iu"
        and not needs_inference
    ):
        endpoints = columns.to_labels(array[:, 0]), columns.to_labels(array[:, 1])
        return EdgeListSource(endpoints, None, "columns 0 and 1")
    return None


def _uses_extra_columns(options: ReadOptions) -> bool:
    """Returns whether the options require a time, id or weight column."""
    return (
        options.partition_option in ("time", "graph_id")
        or not (options.weight is None or options.weight is False)
        or (options.requires_weights and options.repeats != "sum")
    )


def _is_edge_index(array: NDArray[Any], options: ReadOptions) -> bool:
    """Returns whether an array of two rows and more than two columns has one edge per column."""
    if options.format == "matrix" or options.columns is not None:
        return False
    is_narrow = array.shape[1] <= MAX_EDGE_COLUMNS
    if options.format == "edgelist":
        if is_narrow or _uses_extra_columns(options):
            return False
    elif is_narrow and options.series:
        # A nearly empty graph must not stop a series, so choose the layout that uses every value.
        return array.dtype.kind in "iu" and not _uses_extra_columns(options)
    elif is_narrow or (options.bipartite and np.isin(array, (0, 1)).all()):
        raise InputError(
            f"an array of shape {array.shape} may have one edge per row, or one edge per "
            "column, in which case it must be transposed",
            [
                Hint("format", '"edgelist"', "if each row is an edge")
                if is_narrow
                else Hint("format", '"matrix"', "if it is a biadjacency matrix")
            ],
            "ambiguous",
        )
    return array.dtype.kind != "f" or not (array % 1 > 0).any()


def read_array(value: Any, options: ReadOptions) -> EdgeListSource | MatrixSource:
    if type(value) is np.ndarray and (source := _read_unambiguous_array(value, options)):
        return source
    table = from_array(value)
    row_count, column_count = table.shape
    if row_count == 0:
        return matrices.create_empty_source()
    if table.get_block:
        array = table.get_block(0)
        may_be_matrix = (
            options.format != "edgelist" and options.columns is None and not options.bipartite
        )
        if (may_be_matrix and row_count == column_count and array.dtype.kind in "biufc") and (
            column_count > MAX_EDGE_COLUMNS or column_count < 2 or array.dtype.kind in "bc"
        ):
            return matrices.read_dense(array)
        if row_count == 2 < column_count and _is_edge_index(array, options):
            table = from_array(array.T)
            return tables.read_edge_list(table, tables.infer_schema(table, options), options)
    return tables.read_source(table, options)


def is_series(value: object) -> bool:
    return (
        (isinstance(value, np.ndarray) and value.ndim == 1)
        or is_instance(value, "pandas", "Series", "Index")
        or is_instance(value, "polars", "Series")
        or is_instance(value, "pyarrow", "Array", "ChunkedArray")
    )


def from_rows(rows: Sequence[Any], options: ReadOptions) -> TableSource:
    if len(rows) == 0:
        return from_array(rows)
    if not all(
        issubclass(row_type, tuple | list | np.ndarray) for row_type in set(map(type, rows))
    ):
        invalid = next(row for row in rows if not isinstance(row, tuple | list | np.ndarray))
        raise InputError(
            f"a list must contain pairs of labels, or graphs; got {type(invalid).__name__!r}"
        )
    column_count = len(rows[0])
    if len(set(map(len, rows))) > 1:
        index = next(index for index, row in enumerate(rows) if len(row) != column_count)
        raise InputError(
            f"row {index} (counting from 0) has {len(rows[index])} items; expected {column_count}"
        )
    if column_count > 2 and isinstance(rows[0][-1], Mapping):
        sources, targets, *_, attributes = zip(*rows, strict=True)
        weights = graph_objects.extract_weights(attributes, options)
        column_values = [sources, targets] if weights is None else [sources, targets, weights]
        weight_name = options.weight if isinstance(options.weight, str) else "weight"
        return TableSource(
            ["source", "target", weight_name][: len(column_values)],
            (len(rows), len(column_values)),
            column_values.__getitem__,
        )
    get_column = functools.cache(lambda index: [row[index] for row in rows])
    return TableSource([], (len(rows), column_count), get_column)


def _are_columns(values: Sequence[Any], options: ReadOptions) -> bool:
    """Returns whether `values` is `(sources, targets[, weights])` and not a list of edges."""
    if len(values) not in (2, 3) or not all(hasattr(value, "__len__") for value in values):
        return False
    if isinstance(values, tuple) and all(map(is_series, values)):
        return True
    if not all(len(value) > MAX_EDGE_COLUMNS and not isinstance(value, str) for value in values):
        return False
    return options.format is None or (
        len(values) == 2
        and not _uses_extra_columns(options)
        and all(len(set(map(type, value))) == 1 for value in values)
    )


def read_rows(rows: Sequence[Any], options: ReadOptions) -> EdgeListSource | MatrixSource:
    if len(rows) == 0:
        return matrices.create_empty_source()
    if options.format != "matrix" and options.columns is None and _are_columns(rows, options):
        if len(set(map(len, rows))) > 1:
            raise InputError(
                f"the columns of an edge list must have equal lengths; got {list(map(len, rows))}"
            )
        table = TableSource([], (len(rows[0]), len(rows)), rows.__getitem__)
    else:
        table = from_rows(rows, options)
        is_edge_list = table.shape[1] <= (MAX_EDGE_COLUMNS if isinstance(rows[0], tuple) else 2)
        if options.format == "matrix" or not is_edge_list:
            return tables.read_source(table, options)
    return tables.read_edge_list(table, tables.infer_schema(table, options), options)


def _attach_index(
    data: TableSource,
    column_labels: list[Any],
    index_levels: list[tuple[Any, Any]],
    bipartite: bool,
) -> TableSource:
    """Adds a pandas index, given as `(name, values)` per level, as the leading columns."""
    row_count, column_count = data.shape
    get_block, level_count = data.get_block, len(index_levels)
    names, may_be_default = list(map(columns.format_label, column_labels)), False
    if (
        level_count == 1
        and index_levels[0][0] is None
        and columns.is_integer(row_labels := index_levels[0][1])
    ):
        # An unnamed integer index is dropped, unless it may hold the row labels of a matrix.
        if row_count != column_count and not bipartite:
            level_count = 0
        elif np.array_equal(row_labels, np.arange(row_count)):
            default_labels = list(map(str, range(row_count)))
            level_count = int(
                names != default_labels and set(names) == set(default_labels) and not bipartite
            )
            may_be_default = isinstance(column_labels[0], str) if column_labels else False
    if level_count == 0:
        return data._replace(names=[] if column_labels == list(range(column_count)) else names)
    name_template = "level_{}" if level_count > 1 else ""
    level_names = [
        name_template.format(index) if name is None else str(name)
        for index, (name, _) in enumerate(index_levels)
    ]
    return TableSource(
        level_names + names,
        (row_count, column_count + level_count),
        lambda index: (
            index_levels[index][1] if index < level_count else data.get_column(index - level_count)
        ),
        level_count,
        get_block and (lambda index: get_block(index - level_count)),
        may_be_default,
        data.get_corner,
    )


def from_pandas(frame: Any, options: ReadOptions) -> TableSource:
    if frame.ndim == 1:
        frame = frame.to_frame()
    column_labels, row_labels = frame.columns.tolist(), frame.index
    # Selecting a column by name is several times faster than `iloc`.
    has_unique_names = frame.columns.is_unique
    data = TableSource(
        [],
        frame.shape,
        functools.cache(
            lambda index: frame[column_labels[index]] if has_unique_names else frame.iloc[:, index]
        ),
        get_block=lambda index: (frame.iloc[:, index:] if index else frame).to_numpy(),
    )
    if (
        len(row_labels) == len(column_labels) > MAX_EDGE_COLUMNS
        and set(frame.dtypes.tolist()) in _HOMOGENEOUS_DTYPE_SETS
    ):
        data = data._replace(
            get_corner=lambda row_count, column_count: list(
                frame.to_numpy()[:row_count, :column_count].T
            )
        )
    if 1 < row_labels.nlevels == frame.columns.nlevels and len(row_labels) == len(column_labels):
        row_labels = row_labels.to_flat_index()
    index_levels = [
        (name, row_labels.get_level_values(index)) for index, name in enumerate(row_labels.names)
    ]
    return _attach_index(data, column_labels, index_levels, options.bipartite)


@functools.lru_cache(maxsize=4)
def _convert_matrix_labels(labels: tuple[Any, ...]) -> LabelColumn | None:
    """Returns `None` unless `labels` are distinct strings that do not name endpoint columns."""
    if set(map(type, labels)) != {str} or tables.has_endpoint_names(labels):
        return None
    fields = columns.format_fields(labels)
    return columns.to_labels(fields) if len(set(fields) - {""}) == len(labels) else None


def read_pandas(frame: Any, options: ReadOptions) -> EdgeListSource | MatrixSource:
    """Skips schema inference if both axes have the same labels, as in each graph of a study."""
    if (
        len(frame) == len(frame.columns) > MAX_EDGE_COLUMNS
        and not (options.format == "edgelist" or options.columns or options.bipartite)
        and frame.index.equals(frame.columns)
        and (labels := _convert_matrix_labels(tuple(frame.columns.tolist()))) is not None
        and (values := frame.to_numpy()).dtype.kind in "biuf"
    ):
        return matrices.read_dense(values, labels)
    return tables.read_source(from_pandas(frame, options), options)


def from_polars(frame: Any, _: ReadOptions) -> TableSource:
    return TableSource(frame.columns, frame.shape, frame.to_series)


def from_arrow(batch: Any, options: ReadOptions, schema: Any = None) -> TableSource:
    """Adapts an Arrow table. `batch` may omit the columns of `schema` that are not used.

    pandas writes its index as the last columns, and records that in the schema's metadata.
    """
    schema = schema or batch.schema
    names, pandas_metadata = schema.names, schema.pandas_metadata
    if not pandas_metadata or len(set(names)) < len(names):
        has_all_columns = batch.shape[1] == len(names)
        return TableSource(
            names,
            (len(batch), len(names)),
            lambda index: batch.column(index if has_all_columns else names[index]),
        )
    pandas_names = {column["field_name"]: column["name"] for column in pandas_metadata["columns"]}
    index_levels = []
    for level in pandas_metadata["index_columns"]:
        if level in names:
            index_levels.append((pandas_names[level], batch.column(level)))
        elif isinstance(level, dict):
            index_range = range(level["start"], level["stop"], level["step"])
            # An unnamed range index is needed only for the row labels of a matrix.
            if len(index_range) == len(batch) and (level["name"] or len(batch) == len(names)):
                index_levels.append(
                    (
                        level["name"],
                        np.arange(index_range.start, index_range.stop, index_range.step),
                    )
                )
    fields = [name for name in names if name not in pandas_metadata["index_columns"]]
    has_integer_labels = [
        level["numpy_type"][:3] for level in pandas_metadata["column_indexes"]
    ] == ["int"]
    column_labels = [
        int(name) if has_integer_labels and name.isdecimal() else name for name in fields
    ]
    data = TableSource([], (len(batch), len(fields)), lambda index: batch.column(fields[index]))
    return _attach_index(data, column_labels, index_levels, options.bipartite)


def find_adapter(frame_type: type) -> Callable[[Any, ReadOptions], TableSource] | None:
    """Returns the adapter for a data frame type, or `None` for any other type."""
    if is_subclass(frame_type, "pandas", "DataFrame", "Series"):
        return from_pandas
    if is_subclass(frame_type, "polars", "DataFrame"):
        return from_polars
    if is_subclass(frame_type, "polars", "LazyFrame"):
        return lambda frame, options: from_polars(frame.collect(), options)
    if is_subclass(frame_type, "pyarrow", "Table", "RecordBatch"):
        return from_arrow
    return None
