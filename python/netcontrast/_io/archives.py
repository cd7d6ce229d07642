"""Lists and loads the named arrays of .npz and .mat files, without loading those not selected."""

import contextlib
import functools
import io
import math
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, Literal, NamedTuple

import numpy as np

from .._errors import InputError
from .arrays import FileOpener, check_data_size, read_npy_header
from .libraries import wrap_library_errors
from .memory import check_memory
from .options import ReadOptions

_NPZ_DESCRIPTION = "the archive, which may be truncated"
_MAT_DESCRIPTION = "the MATLAB file, which may be truncated"
_MAT_HEADER_BYTES = 128
_MAT_COMPRESSED_TYPE = 15
#: Enough of a variable, even if it is compressed, to contain its name and shape.
_MAT_PREFIX_BYTES = 1024
_MAX_SKIPPED_VARIABLES = 256
#: The size of the array object that `loadmat` creates for each cell.
_CELL_BYTES = 128

#: An `"object"` is a MATLAB struct or object, or a pickle. It is not read, but may hide a graph.
type _VariableKind = Literal["array", "cell", "object"]


class Variable(NamedTuple):
    shape: tuple[int, ...]
    #: The uncompressed size.
    byte_count: int
    kind: _VariableKind = "array"
    #: The field names of a structured array.
    fields: tuple[str, ...] = ()


class Archive(NamedTuple):
    variables: dict[str, Variable]
    #: Loads the named variables in one pass over the file.
    read: Callable[[list[str]], list[Any]]
    #: The axis that indexes the graphs of a stack whose three axes are equal.
    default_axis: int = 0
    #: Whether the file is one SciPy sparse matrix, whose name is not the user's.
    is_sparse_matrix: bool = False

    def load(self, names: list[str], options: ReadOptions) -> list[Any]:
        byte_count = sum(self.variables[name].byte_count for name in names)
        check_memory(f"loading {format_names(names)}", byte_count, options)
        return self.read(names)


def format_names(names: list[str]) -> str:
    return ", ".join(map(repr, names[:8])) + f" and {len(names) - 8:,} more" * (len(names) > 8)


class _ReopenedZip:
    """A ZIP archive whose index is read once, although its file is closed between reads."""

    def __init__(self, opener: FileOpener) -> None:
        self._opener = opener
        self._archive: zipfile.ZipFile | None = None

    def __getattr__(self, name: str) -> Any:
        """Makes this object the file that `ZipFile` reads."""
        return getattr(self._file, name)

    @contextlib.contextmanager
    def open(self) -> Iterator[zipfile.ZipFile]:
        with wrap_library_errors(_NPZ_DESCRIPTION), self._opener() as self._file:
            self._archive = self._archive or zipfile.ZipFile(self)
            yield self._archive


def open_npz(opener: FileOpener) -> Archive:
    variables, zip_file = {}, _ReopenedZip(opener)
    with zip_file.open() as archive:
        for entry in archive.infolist():
            if (name := entry.filename.removesuffix(".npy")) == entry.filename:
                continue
            with archive.open(entry) as member:
                shape, _, dtype = read_npy_header(member)
            if not dtype.hasobject:
                check_data_size(f"the array {name!r}", shape, dtype, entry.file_size)
            kind: _VariableKind = "object" if dtype.hasobject else "array"
            variables[name] = Variable(shape, entry.file_size, kind, dtype.names or ())
    if variables.keys() >= {"format", "shape", "data"}:
        matrix = Variable((2, 2), sum(variable.byte_count for variable in variables.values()))
        return Archive(
            {"matrix": matrix}, lambda _: [_read_sparse_npz(opener)], is_sparse_matrix=True
        )
    return Archive(variables, functools.partial(_read_npz, zip_file))


def _read_npz(zip_file: _ReopenedZip, names: list[str]) -> list[Any]:
    values = []
    with zip_file.open() as archive:
        for name in names:
            with archive.open(f"{name}.npy") as member:
                values.append(np.lib.format.read_array(member))
    return values


def _read_sparse_npz(opener: Callable[[], Any]) -> Any:
    import scipy.sparse

    with wrap_library_errors(_NPZ_DESCRIPTION), opener() as file:
        matrix = scipy.sparse.load_npz(file)
        if hasattr(matrix, "check_format"):
            matrix.check_format()
        return matrix


class _MatElement(NamedTuple):
    """The location of one variable in a version 5 MAT-file."""

    offset: int
    stored_bytes: int
    uncompressed_bytes: int
    #: A MAT-file with only the start of this variable.
    preview: bytes


def _iterate_mat_elements(file: IO[bytes]) -> Iterator[_MatElement]:
    """Follows the length prefixes of the variables.

    `whosmat` alone does not serve: it gives no size for a sparse matrix or a cell array, inflates
    up to 128 MiB of each variable, and fails on a file that contains a MATLAB table or string.
    """
    file_bytes = file.seek(0, io.SEEK_END)
    file.seek(0)
    header = file.read(_MAT_HEADER_BYTES)
    tag_format = "<II" if header.endswith(b"IM") else ">II"
    while (offset := file.tell()) < file_bytes:
        prefix = file.read(_MAT_PREFIX_BYTES)
        element_type, byte_count = struct.unpack_from(tag_format, prefix)
        if file.seek(offset + (stored_bytes := 8 + byte_count)) > file_bytes:
            raise InputError(
                f"the MATLAB file is truncated: a variable ends at byte {offset + stored_bytes:,}, "
                f"but the file has {file_bytes:,} bytes"
            )
        if element_type == _MAT_COMPRESSED_TYPE:
            _, byte_count = struct.unpack(
                tag_format, zlib.decompressobj().decompress(prefix[8:], 8)
            )
        yield _MatElement(offset, stored_bytes, 8 + byte_count, header + prefix[:stored_bytes])


def open_mat(opener: Callable[[], Any]) -> Archive:
    import scipy.io

    variables: dict[str, Variable] = {}
    elements: dict[str, _MatElement] = {}

    def add_variable(name: str, shape: tuple[int, ...], matlab_class: str, size: int) -> None:
        kinds: dict[str, _VariableKind] = {"cell": "cell", "struct": "object", "object": "object"}
        if matlab_class == "cell":
            size += _CELL_BYTES * math.prod(shape)
        if matlab_class not in ("char", "function") and not name.startswith("__"):
            variables[name] = Variable(shape, size, kinds.get(matlab_class, "array"))

    with wrap_library_errors(_MAT_DESCRIPTION), opener() as file:
        if file.read(6) != b"MATLAB":  # Version 4 has no text header.
            file.seek(0)
            for name, shape, matlab_class in scipy.io.whosmat(file):
                size = 0 if matlab_class == "sparse" else 8 * math.prod(shape)
                add_variable(name, shape, matlab_class, size)
        else:
            for element in _iterate_mat_elements(file):
                try:
                    [(name, shape, matlab_class)] = scipy.io.whosmat(io.BytesIO(element.preview))
                except TypeError:
                    # An instance of a MATLAB class has no shape.
                    [(name, _)] = scipy.io.matlab.varmats_from_mat(io.BytesIO(element.preview))
                    shape, matlab_class = (), "object"
                add_variable(name, shape, matlab_class, element.uncompressed_bytes)
                elements[name] = element
    return Archive(variables, functools.partial(_read_mat, opener, elements), default_axis=2)


def _read_mat(
    opener: Callable[[], Any], elements: dict[str, _MatElement], names: list[str]
) -> list[Any]:
    import scipy.io

    with wrap_library_errors(_MAT_DESCRIPTION), opener() as file:
        source = file
        # `loadmat` visits the variables that it skips, and inflates them. So copy the selected
        # ones, unless the file has only a few, which may be large.
        if len(elements) > max(len(names), _MAX_SKIPPED_VARIABLES) or any(
            element.stored_bytes != element.uncompressed_bytes for element in elements.values()
        ):
            source = io.BytesIO()
            source.write(file.read(_MAT_HEADER_BYTES))
            for name in names:
                file.seek(elements[name].offset)
                source.write(file.read(elements[name].stored_bytes))
        values = scipy.io.loadmat(source, variable_names=names, spmatrix=False)
        return [values[name] for name in names]
