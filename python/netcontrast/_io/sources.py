"""The source types that the Rust core reads. It accesses their fields by name."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._types import FloatArray, IntArray


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


#: An integer array, UTF-8 strings as `(offsets, bytes)`, or one chunk of Arrow string views.
type LabelColumn = NDArray[np.integer[Any]] | tuple[IntArray, NDArray[np.uint8]] | ArrowStream


class FileSource(NamedTuple):
    path: str
    #: The index of the byte range to read, and the number of ranges that the file is split into.
    partition: tuple[int, int] = (0, 1)


class StreamSource(NamedTuple):
    read: Callable[[int], bytes]


class TimeColumn(NamedTuple):
    values: LabelColumn | FloatArray
    #: Whether `values` are microseconds since 1970.
    dates: bool = False
    #: Whether the dates had a time zone, in which case `values` are in UTC.
    zoned: bool = False


class IdColumn(NamedTuple):
    values: LabelColumn
    #: The distinct ids. If set, `values` holds indices into them.
    dictionary: LabelColumn | None
    #: Whether markers such as `NA` are missing values.
    is_numeric: bool


class EdgeListSource(NamedTuple):
    endpoints: tuple[LabelColumn, LabelColumn]
    weights: FloatArray | None
    layout: str
    #: The vertex labels. If set, `endpoints` holds indices into them.
    nodes: LabelColumn | None = None
    directed: bool | None = None
    #: The number of rows skipped because of a missing endpoint or weight.
    missing_row_count: int = 0
    #: The names of the numeric columns that were not used.
    unused_columns: tuple[str, ...] = ()
    #: The size of the original float type. Weights are compared with `threshold` in that precision.
    weight_bytes: int = 8
    times: TimeColumn | None = None
    graph_ids: IdColumn | None = None
    units: IdColumn | None = None


class MatrixSource(NamedTuple):
    dimension: int
    values: NDArray[Any]
    #: The CSR row offsets and column indices, or `None` if the matrix is dense.
    sparse: tuple[NDArray[Any], NDArray[Any]] | None = None
    transposed: bool = False
    labels: LabelColumn | None = None


type InputSource = FileSource | StreamSource | EdgeListSource | MatrixSource


def is_instance(value: object, module: str, *names: str) -> bool:
    """Tests `isinstance` for the classes `names` of `module`, without importing the module."""
    cls: type = value.__class__
    return is_subclass(cls, module, *names)


@functools.lru_cache(maxsize=1024)
def is_subclass(cls: type, module: str, *names: str) -> bool:
    imported_module = sys.modules.get(module)
    return imported_module is not None and issubclass(
        cls, tuple(getattr(imported_module, name) for name in names)
    )
