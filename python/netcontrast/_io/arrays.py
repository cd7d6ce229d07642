"""Reads arrays and stacks of arrays from .npy files.

Files are never memory-mapped, because truncating a mapped file would kill the process.
"""

import functools
import io
import math
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._errors import InputError
from .frames import MAX_EDGE_COLUMNS
from .libraries import wrap_library_errors

type FileOpener = Callable[[], IO[bytes]]
#: The shape, whether the array is in Fortran order, and the dtype.
type _NpyHeader = tuple[tuple[int, ...], bool, np.dtype[Any]]
_CHUNK_BYTES = 16 << 20


def infer_graph_axis(shape: tuple[int, ...]) -> int | None:
    """Returns the axis that indexes a stack's graphs, or `None` if all three axes are equal."""
    if shape[0] == shape[1] == shape[2]:
        return None
    holds_edge_lists = shape[0] <= MAX_EDGE_COLUMNS >= shape[2]
    return 2 if shape[0] == shape[1] and not holds_edge_lists else 0


def check_graph_count(graph_count: int) -> None:
    if graph_count > _core.MAX_GRAPHS:
        raise InputError(
            f"a stack of {graph_count:,} graphs exceeds the limit of {_core.MAX_GRAPHS:,} graphs",
            kind="limit",
        )


def _are_symmetric(cube: NDArray[Any], axis: int) -> bool:
    """Returns whether all matrices along `axis` are symmetric. Stops at the first that is not."""
    matrices = np.moveaxis(cube, axis, 0)
    # Check two rows first: along the wrong axis they usually fail, and a full check is slow.
    return cube.dtype.kind in "biuf" and all(
        np.allclose(matrix[:row_count], matrix.T[:row_count], equal_nan=True)
        for matrix in matrices
        for row_count in (2, None)
    )


def split_stack(stack: NDArray[Any], default_axis: int = 0) -> list[Any]:
    """Splits a 3-D array into graphs. If the shape is ambiguous, symmetry decides the axis."""
    axis = infer_graph_axis(stack.shape)
    check_graph_count(stack.shape[axis or 0])
    if axis is None:
        other_axis = 2 - default_axis
        use_other_axis = _are_symmetric(stack, other_axis) and not _are_symmetric(
            stack, default_axis
        )
        axis = other_axis if use_other_axis else default_axis
    return list(np.moveaxis(stack, axis, 0))


class NpyReader:
    def __init__(self, opener: FileOpener) -> None:
        self._opener = opener
        with wrap_library_errors("the NumPy file, which may be truncated"), opener() as file:
            self.shape, self._is_fortran_order, self._dtype = read_npy_header(file)
            self._data_offset = file.tell()
            self._data_bytes = file.seek(0, 2) - self._data_offset
            array_bytes = math.prod(self.shape) * self._dtype.itemsize
            has_next_array = False
            if 0 <= array_bytes < self._data_bytes:
                file.seek(self._data_offset + array_bytes)
                has_next_array = file.read(6) == np.lib.format.MAGIC_PREFIX
        if self._dtype.hasobject:
            raise InputError(
                f"the NumPy file must not contain pickled objects; got dtype {self._dtype}",
                kind="unsupported",
            )
        check_data_size("the NumPy file", self.shape, self._dtype, self._data_bytes)
        if has_next_array:
            raise InputError(
                "a .npy file must contain one array; got another after the first, of shape "
                f"{self.shape} (save each to its own file, or all of them with np.savez)",
                kind="ambiguous",
            )

    def _read_into(self, values: NDArray[Any], item_offset: int) -> NDArray[Any]:
        with self._opener() as file:
            file.seek(self._data_offset + item_offset * self._dtype.itemsize)
            if file.readinto(values.view(np.uint8)) != values.nbytes:  # type: ignore[attr-defined]
                raise InputError(
                    "the NumPy file was truncated while it was being read: expected "
                    f"{values.nbytes:,} bytes at item offset {item_offset:,}; got fewer"
                )
        return values

    def _read_array(self, shape: tuple[int, ...], item_offset: int = 0) -> NDArray[Any]:
        values = self._read_into(np.empty(math.prod(shape), self._dtype), item_offset)
        return values.reshape(shape, order="F" if self._is_fortran_order else "C")

    def read_all(self) -> NDArray[Any]:
        return self._read_array(self.shape)

    @property
    def is_large_edge_list(self) -> bool:
        is_edge_list = (
            len(self.shape) == 2
            and self.shape[1] <= MAX_EDGE_COLUMNS
            and not self._is_fortran_order
        )
        return is_edge_list and self._data_bytes > _CHUNK_BYTES

    def iterate_chunks(self) -> Iterator[NDArray[Any]]:
        """Yields chunks of rows. All chunks share one buffer, so each overwrites the last."""
        item_count, column_count = math.prod(self.shape), self.shape[1]
        buffer = np.empty(
            (_CHUNK_BYTES // (column_count * self._dtype.itemsize) + 1) * column_count, self._dtype
        )
        for start in range(0, item_count, len(buffer)):
            yield self._read_into(buffer[: item_count - start], start).reshape(-1, column_count)

    def list_loaders(self) -> list[Callable[[], NDArray[Any]]]:
        """Returns, for each graph of a stack, a function that loads it."""
        axis = 2 if self._is_fortran_order else 0
        check_graph_count(self.shape[infer_graph_axis(self.shape) or 0])
        if infer_graph_axis(self.shape) != axis:
            return [graph.view for graph in split_stack(self.read_all())]
        shape = self.shape[:2] if self._is_fortran_order else self.shape[1:]
        read_graph = functools.partial(self._read_array, shape)
        return [
            functools.partial(read_graph, index * math.prod(shape))
            for index in range(self.shape[axis])
        ]


def check_data_size(
    description: str, shape: tuple[int, ...], dtype: np.dtype[Any], byte_count: int
) -> None:
    """Compares a declared shape with the size of the data, before anything is allocated."""
    if byte_count < math.prod(shape) * max(dtype.itemsize, 1) or min(shape, default=0) < 0:
        raise InputError(
            f"{description} is truncated: its header declares the shape {shape} and dtype "
            f"{dtype}, but it has {byte_count:,} bytes"
        )


def read_npy_header(file: IO[bytes]) -> _NpyHeader:
    # The header ends with a newline. The first 10 bytes are binary, and so may contain one too.
    return _parse_header(file.read(10) + file.readline(1 << 16))


@functools.lru_cache(maxsize=8)
def _parse_header(header: bytes) -> _NpyHeader:
    """Parses a header. Cached, since this is slower than reading a small matrix."""
    version = np.lib.format.read_magic(file := io.BytesIO(header))
    if version == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    if version == (3, 0):
        # Version 3 is version 2 in UTF-8, and has no public parser. Escapes make it ASCII.
        text = header[12:].decode().encode("ascii", "backslashreplace")
        file = io.BytesIO(len(text).to_bytes(4, "little") + text)
    return np.lib.format.read_array_header_2_0(file)
