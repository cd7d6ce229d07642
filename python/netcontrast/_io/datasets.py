"""Reads a directory as one graph. Hive keys, as in `source=007/part-0.csv`, are string columns."""

import bz2
import contextlib
import gzip
import io
import lzma
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from compression import zstd
from typing import Any

from .. import _core
from .._errors import Hint, InputError
from .._resources import Resources
from . import directories, globs, hive_keys, parquet, tables
from .directories import PartFile
from .libraries import wrap_library_errors
from .options import ReadOptions
from .sources import EdgeListSource, MatrixSource

type _Columns = dict[str, list[str | None]]

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
#: The number of text parts, and of bytes per part, that are sampled to infer the columns.
_SAMPLE_PARTS, _SAMPLE_BYTES = 32, 1 << 13
_CHUNK_ROWS = 1 << 18


def _is_parquet(part: PartFile) -> bool:
    with directories.open_binary(part.path) as file:
        return bool(parquet.SIGNATURE.match(file.read(8)))


def list_part_files(directory: str, options: ReadOptions) -> list[str]:
    """Lists one graph's part files. Returns `[directory]` if `read_dataset` must read them."""
    parts = globs.list_files(directory)
    if not parts:
        raise InputError(
            "the directory must contain at least one non-empty file; it contains no files, "
            "or only empty ones"
        )
    if options.folders is None:
        directories.check_part_file_names(parts)
    has_keys = any(map(hive_keys.parse_values, parts))
    if has_keys and (_is_parquet(parts[0]) or _TextDataset(parts, options).uses_keys()):
        return [directory]
    return [part.path for part in parts]


def read_dataset(directory: str, options: ReadOptions) -> Iterator[EdgeListSource | MatrixSource]:
    parts = globs.list_files(directory)
    if _is_parquet(parts[0]):
        return parquet.read_dataset(parts, options)
    return _TextDataset(parts, options).read_edges()


def _as_table(columns: _Columns) -> tables.TableSource:
    values = list(columns.values())
    return tables.TableSource(list(columns), (len(values[0]), len(values)), values.__getitem__)


class _TextDataset:
    """Hive-partitioned text files. If no key is used, the core reads them directly and faster."""

    def __init__(self, parts: list[PartFile], options: ReadOptions) -> None:
        self._parts, self._options = parts, options
        self._values_by_key = hive_keys.collect_values(parts)
        self._keys = list(self._values_by_key)
        self._context = Resources(threads=options.threads).create_context()
        self._has_header, self._is_single_column = options.header, False
        # Without the other lines, a header of one field shows that spaces are not delimiters.
        first_row = self._parse(parts[0], False, 1).rows[0]
        self._is_single_column = len(first_row) == 1
        self._has_named_endpoints = _core.has_endpoint_names([*first_row, *self._keys])
        selectors = {*(options.columns or ()), options.weight, *options.key_columns}
        if self._has_header is None and (
            selectors & set(first_row)
            or self._has_named_endpoints
            or self._parse(parts[0], None, _SAMPLE_BYTES).names
        ):
            self._has_header = True

    def _parse(
        self, part: PartFile, header: bool | None, byte_count: int | None
    ) -> _core.MetadataTable:
        """Parses the whole part, or else the lines that start in its first `byte_count` bytes."""
        with (
            directories.as_local_file(part.path)
            if byte_count is None
            else _copy_head(part, byte_count)
        ) as path:
            try:
                return _core.read_metadata_table(
                    self._context, path, header=header, single=self._is_single_column
                )
            except InputError as error:
                location = "/".join([*part.subdirectories, part.name])
                message = error.message.replace(path, location)
                raise InputError(message, error.remedies, error.kind) from None

    def _read_columns(self, part: PartFile, byte_count: int | None) -> _Columns:
        table = self._parse(part, bool(self._has_header), byte_count)
        rows, key_values = table.rows, hive_keys.parse_values(part)
        names = table.names or [f"column{index}" for index in range(len(rows[0]) if rows else 0)]
        columns: _Columns = {name: [row[index] for row in rows] for index, name in enumerate(names)}
        if len(columns) < len(names):
            raise InputError(f"the columns of partitioned files must be unique; got {names}")
        for key in self._keys:
            columns.setdefault(key, [key_values.get(key)] * len(rows))
        return columns

    def _iterate_chunks(self, parts: list[PartFile], byte_count: int | None) -> Iterator[_Columns]:
        """Concatenates `parts` by column name. A column that a part lacks is null there."""
        chunk: _Columns = {}
        row_count = 0
        for part in parts:
            if row_count >= _CHUNK_ROWS:
                yield chunk
                chunk, row_count = {name: [] for name in chunk}, 0
            columns = self._read_columns(part, byte_count)
            part_row_count = len(columns[self._keys[0]])
            for name in chunk | columns if part_row_count else ():
                chunk.setdefault(name, [None] * row_count)
                chunk[name] += columns.get(name) or [None] * part_row_count
            row_count += part_row_count
        if row_count:
            yield chunk

    def uses_keys(self) -> bool:
        """Returns whether a key is an endpoint, the weight, the time or an id."""
        # These options select no column by name, and would reject a sample with unnamed weights.
        options = self._options._replace(threshold=None, density=None, transform=None, repeats=None)
        sample_part_count = 1 if self._has_named_endpoints else _SAMPLE_PARTS
        parts = self._parts[:: math.ceil(len(self._parts) / sample_part_count)]
        columns = next(self._iterate_chunks(parts, _SAMPLE_BYTES), None)
        if columns is None:
            # The sampled parts have no rows, so use the reader that is correct in every case.
            return True
        sample = _as_table(columns)
        hive_keys.check_not_endpoints(self._values_by_key, sample, options)
        schema = tables.infer_schema(sample, options)
        used_indices = tables.get_used_columns(schema).values()
        return any(sample.names[index] in self._keys for index in used_indices)

    def read_edges(self) -> Iterator[EdgeListSource]:
        if self._has_header is None:
            raise InputError(
                "the first row of each partitioned file may be a header or data",
                [Hint("header", "True"), Hint("header", "False")],
                "ambiguous",
            )
        chunks = self._iterate_chunks(self._parts, None)
        return tables.read_chunks(map(_as_table, chunks), self._options)


@contextlib.contextmanager
def _copy_head(part: PartFile, byte_count: int) -> Iterator[str]:
    """Yields a temporary file with the first lines of `part`, since the core parses only paths."""
    decompress = _DECOMPRESSORS.get(os.path.splitext(part.name)[1], contextlib.nullcontext)
    with tempfile.NamedTemporaryFile(prefix="netcontrast-", delete_on_close=False) as head:
        with (
            wrap_library_errors(part.name),
            directories.open_binary(part.path) as file,
            decompress(file) as text,
        ):
            for line in io.BufferedReader(text):
                head.write(line)
                # Blank lines and comments cannot be parsed without a row.
                if head.tell() >= byte_count and line.strip()[:1] not in b"#%":
                    break
        head.close()
        yield head.name
