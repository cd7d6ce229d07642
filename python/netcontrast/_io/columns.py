"""Converts NumPy, pandas, Polars and Arrow columns to the labels and weights of the core."""

import contextlib
import itertools
import numbers
import uuid
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._errors import Hint, InputError
from .._types import BoolArray, FloatArray
from .sources import LabelColumn, is_instance

_NATIVE_INTEGER_DTYPES = {np.dtype(code) for code in ("i8", "i4", "u8", "u4")}


def _is_pandas(column: Any) -> bool:
    return is_instance(column, "pandas", "Series", "Index")


def _is_polars(column: Any) -> bool:
    return is_instance(column, "polars", "Series")


def _is_arrow(column: Any) -> bool:
    return is_instance(column, "pyarrow", "Array", "ChunkedArray")


def get_dtype_name(column: Any) -> str:
    return str(column.type if _is_arrow(column) else getattr(column, "dtype", "")).lower()


def is_integer(*columns: Any) -> bool:
    return all(
        column.dtype.kind in "iu"
        if hasattr(getattr(column, "dtype", None), "kind")
        else get_dtype_name(column).removeprefix("u").removeprefix("int").isdecimal()
        for column in columns
    )


def get_float_bytes(column: Any) -> int:
    """Returns the size of the column's float type, however it is stored, or 8 for other types."""
    dtype = getattr(column, "dtype", None)
    if _is_polars(column) and get_dtype_name(column) == "float64":
        return 8
    if not isinstance(dtype, np.dtype):
        dtype = _as_array(slice_rows(column, 0, 0)).dtype
    return min(dtype.itemsize, 8) if dtype.kind == "f" else 8


def slice_rows(column: Any, start: int, stop: int) -> Any:
    return column.iloc[start:stop] if hasattr(type(column), "iloc") else column[start:stop]


def to_list(column: Any) -> list[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        # Look up the type's attribute, because a failed lookup on a series is slow.
        if hasattr(type(column), method):
            return getattr(column, method)()
    return list(column)


def is_null(item: Any) -> bool:
    if isinstance(item, float | np.floating):
        return bool(item != item)
    return item is None or type(item).__name__ in ("NAType", "NaTType")


def _canonicalize_label(label: Any) -> Any:
    """Maps equal labels, such as `(0, 1.0)` and `(0, 1)`, to values with the same string form."""
    if isinstance(label, tuple):
        return tuple(map(_canonicalize_label, label))
    if isinstance(label, frozenset):
        return f"{{{', '.join(sorted(repr(_canonicalize_label(item)) for item in label))}}}"
    if isinstance(label, np.generic) and label.dtype.kind not in "mM":
        label = label.item()
    if isinstance(label, numbers.Number):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return integer if (integer := int(label)) == label else float(label)  # type: ignore[call-overload, arg-type]
    label_type: Any = type(label)
    if (
        label_type.__repr__ is object.__repr__
        and label_type.__str__ is object.__str__
        and label_type.__eq__ is not object.__eq__
    ):
        raise InputError(
            "vertex labels are matched by their string form, so their type must define __str__ or "
            f"__repr__ if it defines __eq__; got {label_type.__name__}"
        )
    return label


def format_label(label: Any) -> str:
    if type(label) is str:
        return label
    if isinstance(label, bytes):
        try:
            return label.decode()
        except UnicodeDecodeError:
            return str(uuid.UUID(bytes=label)) if len(label) == 16 else label.hex()
    return str(label if type(label) is int else _canonicalize_label(label))


def _format_field(item: Any) -> str:
    if type(item) is str:
        return item.strip()
    return "" if is_null(item) else format_label(item).strip()


def format_fields(column: Any, *, raw_floats: bool = False) -> list[str]:
    """Formats the items as the fields of a text file.

    Outside NumPy arrays, 1.0 becomes "1" and NaN becomes "". `raw_floats` skips that slow step.
    """
    if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
        return list(map(str, column.tolist()))
    raw_types = (int, float) if raw_floats else (int,)
    return [
        str(item) if type(item) in raw_types else _format_field(item) for item in to_list(column)
    ]


def compute_null_mask(column: Any) -> BoolArray:
    if _is_pandas(column):
        return np.asarray(column.isna())
    if _is_polars(column):
        return (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()
    if _is_arrow(column):
        if not column.null_count and not get_dtype_name(column).endswith(("float", "double")):
            return np.zeros(len(column), bool)
        return np.asarray(column.is_null(nan_is_null=True), bool)
    if isinstance(column, np.ndarray) and column.dtype.kind != "O":
        return column != column
    return np.fromiter(map(is_null, column), bool, len(column))


def _replace_view_types(column: Any) -> Any:
    """Casts Arrow string and binary views, for which pyarrow has no `filter` or `take` kernel."""
    import pyarrow

    replacements = {
        pyarrow.string_view(): pyarrow.large_string(),
        pyarrow.binary_view(): pyarrow.large_binary(),
    }
    if pyarrow.types.is_dictionary(dtype := column.type) and dtype.value_type in replacements:
        return column.cast(pyarrow.dictionary(dtype.index_type, replacements[dtype.value_type]))
    return column.cast(replacements[dtype]) if dtype in replacements else column


def drop_rows(columns: list[Any], drop_mask: BoolArray) -> list[Any]:
    """Returns `columns` without the rows in which `drop_mask` is true."""

    def filter_column(column: Any) -> Any:
        if _is_arrow(column):
            return _replace_view_types(column).filter(~drop_mask)
        if _is_polars(column):
            return column.filter(~drop_mask)
        is_array = isinstance(column, np.ndarray) or _is_pandas(column)
        return column[~drop_mask] if is_array else list(itertools.compress(column, ~drop_mask))

    return list(map(filter_column, columns)) if drop_mask.any() else columns


def check_no_missing_labels(missing_count: int) -> None:
    if missing_count:
        raise InputError(
            f"a label is missing (empty, NA, None or NaN) in {missing_count:,} of the rows",
            [Hint("missing", '"drop"', "to skip those rows")],
            "missing",
        )


def to_labels(column: Any) -> LabelColumn:
    """Converts a list, array, series or Arrow column to vertex labels."""
    if isinstance(column, np.ndarray):
        if column.dtype in _NATIVE_INTEGER_DTYPES and column.flags.aligned:
            return column
        is_numeric = column.dtype.kind in "iubf"
        return (
            _convert_numeric_labels(column)
            if is_numeric
            else _convert_object_labels(column.tolist())
        )
    if _is_polars(column):
        return _convert_polars_labels(column)
    if _is_arrow(column):
        return _convert_arrow_labels(column)
    if _is_pandas(column):
        if column.dtype != np.int64:
            check_no_missing_labels(int(column.isna().sum()))
        if getattr(column.dtype, "storage", None) == "pyarrow":
            return _convert_arrow_labels(column.array.__arrow_array__())
        return to_labels(column.to_numpy())
    return _convert_object_labels(column)


def to_labels_lenient(column: Any) -> LabelColumn:
    """Converts a column for schema inference, falling back to its non-empty fields as text."""
    try:
        return to_labels(column)
    except InputError:
        return to_labels([field for field in format_fields(column) if field])


def _convert_numeric_labels(column: NDArray[Any]) -> LabelColumn:
    if column.dtype.kind == "f":
        check_no_missing_labels(int(np.isnan(column).sum()))
        precision_limit = 2.0 ** (np.finfo(column.dtype).nmant + 1)
        invalid = column[(column != np.trunc(column)) | (np.abs(column) >= precision_limit)]
        if invalid.size:
            raise InputError(
                f"a float label must be an exactly representable integer; got {invalid[0]} "
                "(convert the labels to integers or strings)"
            )
        return column.astype(np.int64)
    return column.astype(np.int32 if column.itemsize < 4 else column.dtype.newbyteorder("="))


def _convert_object_labels(column: Any) -> LabelColumn:
    item_types = set(map(type, column))
    if all(issubclass(item_type, int | np.signedinteger) for item_type in item_types):
        with contextlib.suppress(OverflowError):
            return np.array(column, dtype=np.int64)
    if item_types != {str}:
        check_no_missing_labels(sum(map(is_null, column)))
        column = list(map(format_label, column))
    encoded = "".join(column).encode()
    lengths = np.fromiter(map(len, column), np.int64, len(column))
    if len(encoded) != lengths.sum():
        lengths = np.fromiter(map(len, map(str.encode, column)), np.int64, len(column))
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets, np.frombuffer(encoded, np.uint8)


def _convert_polars_labels(column: Any) -> LabelColumn:
    check_no_missing_labels(column.null_count())
    dtype_name = get_dtype_name(column)
    if (column.dtype.is_integer() or column.dtype.is_float()) and not dtype_name.endswith("128"):
        return to_labels(column.to_numpy())
    if column.dtype.is_nested() or dtype_name in ("binary", "object", "boolean"):
        return _convert_object_labels(column.to_list())
    return column.cast(str).rechunk()


def _convert_arrow_labels(column: Any) -> LabelColumn:
    import pyarrow

    check_no_missing_labels(column.null_count)
    if pyarrow.types.is_integer(column.type) or pyarrow.types.is_floating(column.type):
        return to_labels(column.to_numpy())
    if pyarrow.types.is_dictionary(column.type):
        column = _replace_view_types(column)
        return _convert_arrow_labels(column.cast(column.type.value_type))
    if not any(
        type_name in get_dtype_name(column).partition("<")[0] for type_name in ("string", "decimal")
    ):
        return _convert_object_labels(column.to_pylist())
    text = column.cast(pyarrow.large_string())
    if isinstance(text, pyarrow.ChunkedArray):
        text = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    _, offsets, data = text.buffers()
    return (
        np.require(np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset), None, "A"),
        np.frombuffer(data or b"", np.uint8),
    )


def _as_array(column: Any) -> NDArray[Any]:
    if _is_polars(column) and get_dtype_name(column).endswith("128"):
        column = column.cast(float)
    # `np.asarray` would first look up several attributes, which is slow on a pandas series.
    is_numpy_backed = _is_pandas(column) and isinstance(column.dtype, np.dtype)
    return column.to_numpy() if is_numpy_backed else np.asarray(column)


def has_zero(column: Any) -> bool:
    with contextlib.suppress(InputError):
        return not np.all(
            column
            if isinstance(column, np.ndarray) and column.dtype.kind in "biuf"
            else to_weights(column)
        )
    return False


def to_weights(column: Any, ndim: int = 1) -> FloatArray:
    """Converts a column or matrix to float64 weights, with NaN for missing values.

    Durations are converted to seconds, so that their storage unit has no effect.
    """
    try:
        values = _as_array(column)
        if values.dtype.kind == "c" or values.ndim != ndim:
            raise TypeError("got complex numbers" if values.dtype.kind == "c" else "got lists")
        if values.dtype.kind == "M":
            raise TypeError("got dates")
        if values.dtype.kind == "m":
            values = values / np.timedelta64(1, "s")
        try:
            return np.require(values.astype(np.float64, copy=False), requirements="A")
        except TypeError, ValueError:
            items = [
                np.nan if is_null(item) or item in _core.MISSING_MARKERS else item
                for item in values.ravel().tolist()
            ]
            return np.array(items, np.float64).reshape(values.shape)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"weights must be real numbers ({error})",
            [Hint("weight", "False", "to ignore them")] * (ndim == 1),
        ) from None
