"""Converts the columns of `graph_id=` and `unit=`, which split a table into graphs."""

import datetime
from typing import Any

import numpy as np

from . import columns
from .sources import IdColumn, is_instance


def format_id(item: Any) -> str:
    """Formats an id as in a text file, so that ids match across types of input."""
    if isinstance(item, np.datetime64):
        item = item.astype("datetime64[us]").item()
    if isinstance(item, datetime.datetime) and item.time() == datetime.time():
        item = item.date()
    return str(item) if isinstance(item, bool | np.bool_) else columns.format_label(item)


def _encode_dictionary(column: Any) -> tuple[Any, list[Any]] | None:
    """Returns each row's index and the distinct values, or `None` if the values are labels."""
    if is_instance(dtype := getattr(column, "dtype", None), "pandas", "CategoricalDtype"):
        return column.array.codes, column.array.categories.tolist()
    if is_instance(getattr(column, "type", None), "pyarrow", "DictionaryType"):
        combined = column.combine_chunks() if hasattr(column, "chunks") else column
        return combined.indices, combined.dictionary.to_pylist()
    if isinstance(column, list | tuple) or dtype == np.dtype(object):
        if set(map(type, column)) <= {int, str}:
            return None
        indices: dict[Any, int] = {}
        return [indices.setdefault(item, len(indices)) for item in column], list(indices)
    if not columns.get_dtype_name(column).startswith(
        ("bool", "float", "double", "halffloat", "date", "timestamp")
    ):
        return None
    values = np.asarray(column)
    if values.dtype.kind == "f" and np.array_equal(values, np.trunc(values)):
        return None
    distinct_values, inverse = np.unique(values, return_inverse=True)
    if values.dtype.kind == "f":
        # The shortest text that identifies a float depends on its precision.
        return inverse, list(map(str, distinct_values))
    return inverse, list(distinct_values)


def to_id_column(column: Any, is_numeric: bool) -> IdColumn:
    """Converts a list, array, series or Arrow column that has no null values."""
    if (encoded := _encode_dictionary(column)) is None:
        return IdColumn(columns.to_labels(column), None, is_numeric)
    indices, values = encoded
    dictionary = columns.to_labels(list(map(format_id, values)))
    return IdColumn(columns.to_labels(indices), dictionary, is_numeric)
