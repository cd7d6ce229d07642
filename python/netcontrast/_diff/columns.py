"""Batches of table columns, and their conversion to lists, CSV and Parquet."""

import io
import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._errors import InputError
from .._io.libraries import import_optional
from .._types import IntArray


class TextColumn(NamedTuple):
    """Dictionary-encoded labels: `indices` refer to the strings packed in `offsets` and `data`."""

    offsets: IntArray
    data: NDArray[np.uint8]
    indices: NDArray[np.uint32]


#: Text, or a contiguous array of `int64`, `uint64` or `float64`.
type Column = TextColumn | NDArray[Any]
#: Consecutive rows of a table, by column name. Every table has at least one batch.
type Batch = dict[str, Column]
type _Writer = Callable[[Iterator[Batch], IO[bytes], _core.Context], None]


def take_labels(labels: Any, indices: NDArray[Any]) -> Column:
    """Selects from `labels`, which is an integer array or packed strings."""
    if isinstance(labels, np.ndarray):
        return labels.take(indices)
    offsets, data = labels
    return TextColumn(offsets, data, indices.astype(np.uint32))


def convert_to_lists(batches: Iterator[Batch]) -> dict[str, list[Any]]:
    table: dict[str, list[Any]] = {}
    for batch in batches:
        for name, column in batch.items():
            table.setdefault(name, []).extend(
                _core.decode_text_column(column)
                if isinstance(column, TextColumn)
                else column.tolist()
            )
    return table


def _write_csv(batches: Iterator[Batch], file: IO[bytes], context: _core.Context) -> None:
    for index, batch in enumerate(batches):
        if index == 0:
            file.write(",".join(batch).encode() + b"\n")
        file.writelines(_core.format_csv_rows(context, list(batch.values())))


def _write_parquet(batches: Iterator[Batch], file: IO[bytes], _: _core.Context) -> None:
    import pyarrow.parquet

    def convert_column(column: Column) -> Any:
        if not isinstance(column, TextColumn):
            return column
        buffers = map(pyarrow.py_buffer, (column.offsets, column.data))
        dictionary = pyarrow.LargeStringArray.from_buffers(len(column.offsets) - 1, *buffers)
        return dictionary.take(column.indices)

    tables = (
        pyarrow.table({name: convert_column(column) for name, column in batch.items()})
        for batch in batches
    )
    first = next(tables)
    # Labels and weights have too many distinct values for dictionary encoding to pay.
    with pyarrow.parquet.ParquetWriter(file, first.schema, use_dictionary=["edge_type"]) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def select_writer(path: object) -> _Writer:
    """Returns the writer for the format of `path`, or raises if it is not supported."""
    if hasattr(path, "write") and not isinstance(path, io.TextIOBase):
        return _write_csv
    suffix = Path(path).suffix.lower() if isinstance(path, str | os.PathLike) else None
    if suffix not in (".csv", ".parquet"):
        raise InputError(
            f"path must end with .csv or .parquet, or be an open binary file; got {path!r}"
        )
    if suffix == ".csv":
        return _write_csv
    import_optional("pyarrow.parquet", "parquet")
    return _write_parquet


def write_batches(batches: Iterator[Batch], path: Any, context: _core.Context) -> None:
    write = select_writer(path)
    # Compute the first batch now, so that a failure leaves an existing file intact.
    batches = itertools.chain([next(batches)], batches)
    if hasattr(path, "write"):
        return write(batches, path, context)
    file = open(path, "wb")  # noqa: SIM115
    try:
        with file:
            write(batches, file, context)
    except BaseException:
        # A truncated table would look complete.
        if os.path.isfile(path):
            os.remove(path)
        raise
