"""Opens and lists local paths and URLs. A directory holds one graph's parts, or several graphs."""

import contextlib
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from .._errors import Hint, InputError
from . import urls
from .urls import is_url as is_url

#: Part file names from Spark, Hadoop, Dask, pyarrow, DuckDB, Polars, Hive, Redshift and `split`.
_PART_FILE_NAME = re.compile(
    r"(^\d{4}_|^|[^a-z])(part|chunk|shard)[-_.]?([mr]-)?\d|\d+\.part(\.|$)|\d+-of-\d"
    r"|^data_\d+\.parquet"
    r"|^[0-9a-f-]{32,}[-.]|^\d{6}_\d+$|^0[0-9a-f]{7}\.parquet|^x[a-z]{2}$",
    re.IGNORECASE,
)
#: Further part file names inside a `key=value` directory, including DuckDB's and Polars' CSV files.
_PARTITION_FILE_NAME = re.compile(r"\.parquet$|^data_\d+\.|^0[0-9a-f]{7}\.")
#: For each table format with a transaction log, an expression that reads the current rows.
_TABLE_READERS = {
    "a Delta": "polars.scan_delta(path)",
    "an Iceberg": "pyiceberg.table.StaticTable.from_metadata(metadata_file).scan().to_arrow()",
    "a Hudi": "pyarrow.Table.from_batches(hudi.HudiTable(path).read())",
}


class _Entry(NamedTuple):
    name: str
    path: str
    #: The size of a file in bytes, or `None` for a directory.
    size: int | None


class PartFile(NamedTuple):
    path: str
    #: The names of the directories between the listed directory and the file.
    subdirectories: tuple[str, ...]
    name: str


def open_binary(path: str) -> IO[bytes]:
    return urls.open_binary(path) if is_url(path) else open(path, "rb")


def _download(url: str) -> str:
    """Copies `url` to a temporary file, which the caller must delete."""
    descriptor, path = tempfile.mkstemp(prefix="netcontrast-")
    try:
        with open(descriptor, "wb") as file, urls.open_binary(url) as source:
            shutil.copyfileobj(source, file)
    except BaseException:
        os.unlink(path)
        raise
    return path


@contextlib.contextmanager
def as_local_file(path: str) -> Iterator[str]:
    """Yields `path` if it is local, and otherwise the path of a temporary copy."""
    if not is_url(path):
        yield path
        return
    local_path = _download(path)
    try:
        yield local_path
    finally:
        os.unlink(local_path)


def create_opener(path: str) -> Callable[[], IO[bytes]]:
    """Returns a function that opens `path` as a seekable file. HTTP is downloaded once."""
    seekable_path = _download(path) if urls.is_http(path) else path

    def open_file() -> IO[bytes]:
        return open_binary(seekable_path)

    if urls.is_http(path):
        weakref.finalize(open_file, os.unlink, seekable_path)
    return open_file


def is_directory(path: str) -> bool:
    return urls.is_directory(path) if is_url(path) else os.path.isdir(path)


def natural_sort_key(name: str) -> tuple[list[int | str], str]:
    """Returns a key that compares digit sequences as numbers: `sub-2` precedes `sub-10`."""
    tokens = re.split(r"(\d+)", name)
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)], name


def _scan_directory(directory: str) -> list[_Entry]:
    if is_url(directory):
        return list(map(_Entry._make, urls.list_directory(directory)))
    with os.scandir(directory) as entries:
        # Hidden entries are never read, and may be dangling links, such as an editor's locks.
        return [
            _Entry(
                entry.name,
                entry.path,
                None
                if entry.is_dir()
                else entry.stat(follow_symlinks=not entry.name.startswith((".", "_"))).st_size,
            )
            for entry in entries
        ]


def _detect_table_format(entry: _Entry) -> str | None:
    """Returns a key of `_TABLE_READERS` if `entry` holds the metadata of such a table."""
    if entry.name == "_delta_log":
        return "a Delta"
    if entry.name.startswith(".hoodie"):
        return "a Hudi"
    if (entry.name, entry.size) == ("metadata", None) and any(
        ".metadata.json" in child.name for child in _scan_directory(entry.path)
    ):
        return "an Iceberg"
    return None


def _check_no_table_format(directory: str, entries: list[_Entry]) -> None:
    for table_format in filter(None, map(_detect_table_format, entries)):
        raise InputError(
            f"{urls.redact(directory)} belongs to {table_format} table, which cannot be read as a "
            "directory, because its files may contain deleted rows; from Python, pass "
            f"`{_TABLE_READERS[table_format]}` instead, or export the table to Parquet",
            kind="unsupported",
        )


def check_parent_directories(directory: str) -> None:
    """Raises if `directory` is a partition or the `data` directory of a table with a log."""
    parent, name = (
        urls.get_parent(directory)
        if is_url(directory)
        else os.path.split(os.path.realpath(directory))
    )
    if "=" in name or name == "data":
        # The user may have access to `directory` only.
        with contextlib.suppress(OSError):
            _check_no_table_format(parent, _scan_directory(parent))
        check_parent_directories(parent)


def list_visible_entries(directory: str, includes_hidden: bool = False) -> list[_Entry]:
    """Lists entries in natural order, except hidden files and markers such as `_SUCCESS`."""
    entries = _scan_directory(directory)
    _check_no_table_format(directory, entries)
    visible_entries = [
        entry
        for entry in entries
        if includes_hidden
        or not entry.name.startswith((".", "_"))
        or ("=" in entry.name and entry.size is None)
    ]
    return sorted(visible_entries, key=lambda entry: natural_sort_key(entry.name))


def list_entries(directory: str) -> list[str]:
    check_parent_directories(directory)
    return [entry.path for entry in list_visible_entries(directory)]


def is_part_name(name: str) -> bool:
    return bool(_PART_FILE_NAME.search(name))


def list_files(directory: str) -> list[PartFile]:
    """Lists files recursively, except empty part files, which exporters may leave behind."""

    def iterate_files(parent: str, subdirectories: tuple[str, ...]) -> Iterator[PartFile]:
        for name, path, size in list_visible_entries(parent):
            if size is None:
                yield from iterate_files(path, (*subdirectories, name))
            elif size or not is_part_name(name):
                yield PartFile(path, subdirectories, name)

    check_parent_directories(directory)
    return list(iterate_files(directory, ()))


def get_part_prefix(part: PartFile) -> str | None:
    """Returns a part file's path without its number and hive keys, or else `None`."""
    _, subdirectories, name = part
    if match := _PART_FILE_NAME.search(name):
        plain_subdirectories = [parent for parent in subdirectories if "=" not in parent]
        return "/".join([*plain_subdirectories, name[: match.start()]])
    is_in_partition = "=" in "".join(subdirectories[-1:])
    return "" if is_in_partition and _PARTITION_FILE_NAME.search(name) else None


def check_part_file_names(parts: list[PartFile]) -> None:
    prefixes = set(map(get_part_prefix, parts))
    if len(parts) > 1 and (len(prefixes) > 1 or None in prefixes):
        raise InputError(
            f"the directory's {len(parts):,} files are not named like the parts of one graph",
            [
                Hint("folders", '"graphs"', "if each is a graph"),
                Hint("folders", '"parts"', "to read them as one graph"),
            ],
            "ambiguous",
        )
