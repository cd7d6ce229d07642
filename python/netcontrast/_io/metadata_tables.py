"""Reads the table of graphs once, and types each column only when it is used."""

import collections
import dataclasses
import datetime
import functools
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from .. import _core
from .._errors import InputError
from .._resources import Resources
from . import columns, directories, frames, metadata_columns
from .libraries import import_optional
from .metadata_columns import Categorical, MetadataColumn, get_values
from .options import ReadOptions

#: Matches a column name that denotes subject ids, after lowercasing it and removing separators.
_SUBJECT_NAME = re.compile(
    r"(src)?(sub|subj|subject|participant|patient|person|individual|animal|mouse|donor)"
    r"(id|key|no|num|number|code|label|name)?"
)
#: Matches `id`, `scan_id` and `scanID`, but not `lipid`.
_ID_SUFFIX = re.compile(r"((^|[\W_])(?i:id)|[a-z]I[dD])$")


def is_subject_name(name: str) -> bool:
    return bool(_SUBJECT_NAME.fullmatch(re.sub(r"[\W_]", "", name.lower())))


def is_id_name(name: str) -> bool:
    return is_subject_name(name) or bool(_ID_SUFFIX.search(name))


@dataclasses.dataclass(frozen=True, eq=False)
class MetadataTable:
    """A table with one row per graph."""

    #: The values as Python objects. A file's values are its unparsed fields.
    raw_columns: dict[str, MetadataColumn]
    is_text: bool
    #: The names of several columns each, which are not in `raw_columns`.
    duplicate_names: frozenset[str]
    #: The column whose values matched rows to files, if that changed the order of the rows.
    reordered_by: str | None = None

    @property
    def names(self) -> list[str]:
        return [*self.raw_columns, *sorted(self.duplicate_names)]

    @property
    def row_count(self) -> int | None:
        """The number of rows, or `None` if there are no columns."""
        return next((len(get_values(column)) for column in self.raw_columns.values()), None)

    def _get_raw_column(self, name: str) -> MetadataColumn:
        if name in self.duplicate_names:
            raise InputError(
                f"a column of table must have a unique name; got two columns named {name!r}"
            )
        return self.raw_columns[name]

    @functools.cached_property
    def _decimal_separators(self) -> set[str]:
        return metadata_columns.find_decimal_separators(
            field
            for name, column in self.raw_columns.items()
            if not is_id_name(name)
            for field in get_values(column)
        )

    def parse_column(self, name: str, *, as_ids: bool = False) -> MetadataColumn:
        """Types a column. In a file, ids keep their spelling: `4.1` differs from `4.10`."""
        column = self._get_raw_column(name)
        if not self.is_text:
            return metadata_columns.as_column(column)
        fields = get_values(column).tolist()
        if as_ids or is_id_name(name):
            return metadata_columns.parse_ids(fields)
        return metadata_columns.parse_fields(name, fields, lambda: self._decimal_separators)

    def format_column(self, name: str) -> list[str]:
        """Returns the values as they would be written in a path, with "" for missing values."""
        items = get_values(self._get_raw_column(name)).tolist()
        if all(
            isinstance(item, datetime.datetime) and item.time() == datetime.time() for item in items
        ):
            items = [item.date() for item in items]
        return ["" if item is None else columns.format_label(item) for item in items]

    @functools.cached_property
    def arrays(self) -> dict[str, NDArray[Any]]:
        """All columns. One that has malformed numbers remains text."""
        arrays = {}
        for name, raw_column in self.raw_columns.items():
            try:
                arrays[name] = get_values(self.parse_column(name))
            except InputError:
                arrays[name] = metadata_columns.parse_text(get_values(raw_column))
        return arrays

    def reorder_rows(self, row_indices: Sequence[int], key_name: str) -> MetadataTable:
        def reorder_column(column: MetadataColumn) -> MetadataColumn:
            values = get_values(column)[list(row_indices)]
            return column._replace(values=values) if isinstance(column, Categorical) else values

        raw_columns = {name: reorder_column(column) for name, column in self.raw_columns.items()}
        return dataclasses.replace(self, raw_columns=raw_columns, reordered_by=key_name)


def is_in_memory_table(value: Any) -> bool:
    is_frame = getattr(value, "ndim", 2) == 2 and frames.find_adapter(type(value)) is not None
    return is_frame or isinstance(value, Mapping) or hasattr(value, "columns")


def read_text_table(
    path: str, *, header: bool | None = None, single: bool = False
) -> _core.MetadataTable:
    """Reads the unparsed fields of a file or URL. With `single`, each line is one field."""
    with directories.as_local_file(path) as local_path:
        return _core.read_metadata_table(
            Resources().create_context(), local_path, header=header, single=single
        )


def _read_named_columns(table: Any) -> list[tuple[str, Any]]:
    if isinstance(table, str | os.PathLike):
        parsed = read_text_table(os.fsdecode(table), header=True)
        # Each access to `rows` converts all of them.
        rows = parsed.rows
        return [(name, [row[index] for row in rows]) for index, name in enumerate(parsed.names)]
    if isinstance(table, Mapping):
        return [(str(name), column) for name, column in table.items()]
    if adapt := frames.find_adapter(type(table)):
        source = adapt(table, ReadOptions())
        names = source.names or list(map(str, range(source.shape[1])))
        # Drop an index level that duplicates a column.
        return [
            (name, source.get_column(index))
            for index, name in enumerate(names)
            if index >= source.index_levels or names.count(name) == 1
        ]
    if hasattr(table, "__arrow_c_stream__"):
        return _read_named_columns(import_optional("pyarrow", "parquet").table(table))
    raise InputError(
        f"table must be a data frame, a dict of columns or a path; got {type(table).__name__!r}"
    )


def read_table(table: Any) -> MetadataTable:
    """Reads a data frame, a dict of columns, an Arrow stream, or a CSV or TSV file."""
    named_columns = [(name, column) for name, column in _read_named_columns(table) if name]
    name_counts = collections.Counter(name for name, _ in named_columns)
    raw_columns = {
        name: metadata_columns.copy_column(column)
        for name, column in named_columns
        if name_counts[name] == 1
    }
    lengths = {len(get_values(column)) for column in raw_columns.values()}
    if len(lengths) > 1:
        raise InputError(
            "the columns of table must have equal lengths; "
            f"got {min(lengths)} to {max(lengths)} rows"
        )
    duplicate_names = frozenset(name_counts.keys() - raw_columns.keys())
    return MetadataTable(raw_columns, isinstance(table, str | os.PathLike), duplicate_names)
