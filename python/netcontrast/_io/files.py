"""Detects the format of paths, URLs and open files from their first bytes, and reads them.

Text files are parsed by the Rust core.
"""

import bz2
import functools
import gzip
import io
import os
import re
import stat
import sys
import zipfile
from collections.abc import Callable, Iterator
from typing import Any, Literal

from .._errors import InputError
from . import (
    archive_graphs,
    archives,
    arrays,
    datasets,
    directories,
    frames,
    globs,
    markup,
    matrices,
    parquet,
    tables,
    urls,
)
from .libraries import wrap_library_errors
from .memory import read_within_limit
from .options import ReadOptions
from .sources import FileSource, InputSource, StreamSource

type _FileFormat = Literal[
    "text", "empty", "npy", "zip", "mat", "parquet", "graphml", "gexf", "gml"
]
_SNIFF_BYTES = 1024
_SIGNATURES: dict[_FileFormat, re.Pattern[bytes]] = {
    "empty": re.compile(rb"\Z"),
    "npy": re.compile(rb"\x93NUMPY"),
    "zip": re.compile(rb"PK\x03\x04"),
    # Version 4 has no magic number. It starts with five small integers, in either byte order.
    "mat": re.compile(
        rb"MATLAB 5\.0 MAT-file|[\0-4]\0\0\0.{8}[\0\1]\0\0\0|\0\0[\3\4].{9}\0\0\0[\0\1]", re.DOTALL
    ),
    "parquet": parquet.SIGNATURE,
    "graphml": re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!].*)?<graphml", re.DOTALL),
    "gexf": re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!].*)?<gexf", re.DOTALL),
    "gml": re.compile(rb"(\xef\xbb\xbf)?\s*((Creator|Version|#).*\n\s*)*graph\s*\["),
}
_MARKUP_EXTENSION = re.compile(r"\.(graphml|gexf|gml)(\.gz|\.bz2)?$", re.IGNORECASE)
_MARKUP_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}


def _detect_format(prefix: bytes) -> _FileFormat:
    return next(
        (file_format for file_format, signature in _SIGNATURES.items() if signature.match(prefix)),
        "text",
    )


def _detect_file_format(path: str) -> _FileFormat | None:
    """Returns `None` unless `path` is a regular local file, which is safe to open twice."""
    if path == "-" or directories.is_url(path) or not stat.S_ISREG(os.stat(path).st_mode):
        return None
    with open(path, "rb", buffering=0) as file:
        file_format = _detect_format(file.read(_SNIFF_BYTES))
    extension: Any = file_format == "text" and _MARKUP_EXTENSION.search(path)
    return extension[1].lower() if extension else file_format


def is_text_file(path: str) -> bool:
    return not globs.is_pattern(path) and _detect_file_format(path) == "text"


def _list_archive_graphs(
    file_format: _FileFormat, opener: arrays.FileOpener, options: ReadOptions
) -> list[archive_graphs.GraphEntry]:
    open_archive = archives.open_mat if file_format == "mat" else archives.open_npz
    return archive_graphs.list_graphs(open_archive(opener), options)


def read_stack(path: str, options: ReadOptions) -> list[archive_graphs.GraphEntry] | None:
    """Lists the graphs in a file that contains a group of graphs, or else returns `None`."""
    if not urls.strip_query(path).lower().endswith((".npy", ".npz", ".mat")):
        return None
    opener = directories.create_opener(path)
    file_format = _detect_file_format(path)
    if directories.is_url(path):
        with opener() as file:
            file_format = _detect_format(file.read(_SNIFF_BYTES))
    if file_format in ("zip", "mat"):
        graphs = _list_archive_graphs(file_format, opener, options)
        return None if _is_single_graph(graphs) else graphs
    if file_format != "npy" or len((reader := arrays.NpyReader(opener)).shape) != 3:
        return None

    def read_graph(load: Callable[[], Any]) -> InputSource:
        return archive_graphs.read_saved_array(load(), options)

    return [
        (f"[{index}]", functools.partial(read_graph, load))
        for index, load in enumerate(reader.list_loaders())
    ]


def _is_single_graph(graphs: list[archive_graphs.GraphEntry]) -> bool:
    return len(graphs) == 1 and not graphs[0][0]


def read_path(path: str, options: ReadOptions) -> Iterator[InputSource]:
    if path == "-":
        if sys.stdin is None:
            raise InputError("the path '-' requires an open stdin; stdin is closed")
        yield from read_stream(sys.stdin, options)
    elif globs.is_pattern(path):
        yield from datasets.read_dataset(path, options)
    elif (file_format := _detect_file_format(path)) == "text":
        yield FileSource(path)
    elif file_format in markup.FORMATS:
        open_file = _MARKUP_OPENERS.get(os.path.splitext(path)[1].lower(), open)
        with open_file(path, "rb") as file:
            yield markup.read_markup(file_format, functools.partial(_read_bytes, file), options)
    elif file_format is not None:
        yield from _read_binary_format(file_format, path, options)
    elif directories.is_directory(path):
        yield from datasets.read_dataset(path, options)
    else:
        with directories.open_binary(path) as file:
            yield from read_stream(file, options)


def _read_bytes(stream: Any, byte_count: int) -> bytes:
    with wrap_library_errors("the file, which may be corrupt or truncated"):
        if isinstance(chunk := stream.read(byte_count), str):
            raise InputError(
                "the file is open in text mode; open it with mode 'rb', or pass its path"
            )
        return bytes(chunk)


def read_stream(stream: Any, options: ReadOptions) -> Iterator[InputSource]:
    if stream is sys.stdin:
        stream = stream.buffer
    prefix = b""
    while len(prefix) < _SNIFF_BYTES and (chunk := _read_bytes(stream, _SNIFF_BYTES - len(prefix))):
        prefix += chunk
    prefix_stream = io.BytesIO(prefix)

    def read(byte_count: int) -> bytes:
        return prefix_stream.read(byte_count) or _read_bytes(stream, byte_count)

    if (file_format := _detect_format(prefix)) == "text":
        yield StreamSource(read)
    elif file_format in markup.FORMATS:
        yield markup.read_markup(file_format, read, options)
    else:
        yield from _read_binary_format(file_format, read_within_limit(read, options), options)


def _read_binary_format(
    file_format: _FileFormat, file: str | bytes, options: ReadOptions
) -> Iterator[InputSource]:
    opener: arrays.FileOpener = (
        functools.partial(directories.open_binary, file)
        if isinstance(file, str)
        else functools.partial(io.BytesIO, file)
    )
    # The monitor must raise an alarm for a failed export, so it needs a graph and not an error.
    if file_format == "empty" and (options.series or options.aligned is False):
        yield matrices.create_empty_source()
        return
    if file_format == "empty":
        raise InputError(
            "the file is empty, which may indicate a failed export; "
            "a file for a graph with no edges must contain a header or a comment"
        )
    if file_format == "parquet":
        yield from parquet.read_file(file if isinstance(file, str) else opener(), options)
    elif file_format != "npy":
        yield from _read_archive(file_format, opener, options)
    elif (reader := arrays.NpyReader(opener)).is_large_edge_list and options.format != "matrix":
        yield from tables.read_chunks(map(frames.from_array, reader.iterate_chunks()), options)
    else:
        yield frames.read_array(reader.read_all(), options)


def _read_archive(
    file_format: _FileFormat, opener: arrays.FileOpener, options: ReadOptions
) -> Iterator[InputSource]:
    if file_format == "zip":
        with opener() as file:
            with wrap_library_errors("the archive, which may be truncated"):
                archive = zipfile.ZipFile(file)
            names = [
                name
                for name in archive.namelist()
                if not name.endswith("/") and not name.startswith("__MACOSX")
            ]
            if "[Content_Types].xml" in names or "mimetype" in names:
                raise InputError(
                    "a workbook (xlsx, ods) is not supported; from Python, pass "
                    "`pandas.read_excel(path)` instead of the path",
                    kind="unsupported",
                )
            if len(names) == 1 and not names[0].endswith(".npy"):
                with wrap_library_errors("the archive"):
                    member = archive.open(names[0])
                yield from read_stream(member, options)
                return
    graphs = _list_archive_graphs(file_format, opener, options)
    if not _is_single_graph(graphs):
        raise InputError(
            "a file with several graphs must have the extension .npz or .mat; "
            f"got {file_format} content in a stream or under another extension"
        )
    yield graphs[0][1]()
