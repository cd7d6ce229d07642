"""Runs functions on the shards of an edge store, in this process or on Dask workers."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any, Concatenate, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from .._core import Context, EdgeStore, LoadMetadata

#: Up to this many vertex pairs, fetching the edges from a cluster once is faster than running an
#: iterative algorithm there, with a round trip per iteration.
MAX_GATHERED_PAIRS = 400_000
#: Upper bound on the client memory that gathering takes per edge.
_GATHERED_EDGE_BYTES = 32
#: Size of the array blocks that `Sharded.iterate_blocks` yields.
_BLOCK_BYTES = 1 << 20


class PartialCall(NamedTuple):
    """A function with all its arguments except the first."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


#: A sequence of calls, each of which takes the previous call's result as its first argument.
type CallPipeline = tuple[PartialCall, ...]


def run_pipeline(pipeline: CallPipeline, value: Any) -> Any:
    for function, args, kwargs in pipeline:
        value = function(value, *args, **kwargs)
    return value


class Executor(Protocol):
    """Owns the shards of an edge store and runs pipelines on them."""

    @property
    def available_memory(self) -> int:
        """The memory budget of one step, in bytes."""

    @property
    def local_store(self) -> EdgeStore:
        """The edges in this process: all of them, or an empty store if the shards are remote."""

    def map(self, pipeline: CallPipeline, persisted: list[Any] | None) -> list[Any]:
        """Runs `pipeline` on each shard's `persisted` result, or on its store if that is `None`."""

    def persist(self, pipeline: CallPipeline) -> list[Any]:
        """Runs `pipeline` on each shard's store, and returns a handle to each result."""

    def gather(self) -> LocalExecutor:
        """Returns an executor that holds all edges in this process."""

    def select_graphs(
        self, context: Context, indices: list[int], metadata: LoadMetadata
    ) -> Executor:
        """Returns an executor for the graphs `indices`, which `metadata` describes."""

    def encode_edges(self) -> bytes:
        """Returns all edges, for `EdgeStore.from_bytes`."""


@dataclasses.dataclass(frozen=True)
class LocalExecutor:
    """An executor with a single shard in this process. Its handles are the results themselves."""

    local_store: EdgeStore

    @property
    def available_memory(self) -> int:
        return self.local_store.context.available_memory

    def map(self, pipeline: CallPipeline, persisted: list[Any] | None) -> list[Any]:
        return [run_pipeline(pipeline, self.local_store if persisted is None else persisted[0])]

    def persist(self, pipeline: CallPipeline) -> list[Any]:
        return self.map(pipeline, None)

    def gather(self) -> LocalExecutor:
        return self

    def select_graphs(
        self, context: Context, indices: list[int], metadata: LoadMetadata
    ) -> LocalExecutor:
        return LocalExecutor(self.local_store.select_graphs(context, indices, metadata))

    def encode_edges(self) -> bytes:
        return self.local_store.to_bytes()


class StoreSize(NamedTuple):
    #: The number of edges, summed over all graphs.
    edge_count: int
    #: An upper bound on the number of vertex pairs that have an edge in any graph.
    max_pair_count: int


@dataclasses.dataclass(frozen=True, eq=False)
class Sharded[T]:
    """One `T` per shard of the edges. `Sharded(executor)` holds the shards' `EdgeStore`s.

    Functions and arguments must be picklable, since the shards may be on Dask workers.
    """

    executor: Executor
    #: The size of the whole store. If `None`, `gather_if_small` never gathers.
    store_size: StoreSize | None = None
    #: The calls that build a `T` from a shard's store.
    _pipeline: CallPipeline = ()
    #: The executor's handles to the results of the first `_persisted_call_count` calls.
    _persisted: list[Any] | None = None
    _persisted_call_count: int = 0

    @property
    def is_local(self) -> bool:
        return isinstance(self.executor, LocalExecutor)

    @property
    def local(self) -> T:
        """The `T` for the edges in this process: all of them if `is_local`, otherwise none."""
        if self.is_local:
            return self._map_pipeline(())[0]
        return run_pipeline(self._pipeline, self.executor.local_store)

    @property
    def available_memory(self) -> int:
        """The memory budget of one step, in bytes."""
        return self.executor.available_memory

    def map[**P, R](
        self, function: Callable[Concatenate[T, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> list[R]:
        """Calls `function` on each shard's `T`, and returns the results in shard order."""
        return self._map_pipeline((PartialCall(function, args, kwargs),))

    def map_sum[**P](
        self,
        function: Callable[Concatenate[T, P], NDArray[Any]],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> NDArray[Any]:
        """Returns the elementwise sum of the arrays that `map` returns."""
        return functools.reduce(np.add, self.map(function, *args, **kwargs))

    def map_lazily[**P, R](
        self, function: Callable[Concatenate[T, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> Sharded[R]:
        """Applies `function` lazily. It runs again on every use, so it should be cheap."""
        pipeline = (*self._pipeline, PartialCall(function, args, kwargs))
        return Sharded(
            self.executor, self.store_size, pipeline, self._persisted, self._persisted_call_count
        )

    def persist[**P, R](
        self, function: Callable[Concatenate[T, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> Sharded[R]:
        """Applies `function` once per shard, and caches each result on the shard's worker.

        The entire call pipeline is re-evaluated from the edge stores; results cached by an earlier
        `persist` are not reused.
        """
        pipeline = (*self._pipeline, PartialCall(function, args, kwargs))
        persisted = self.executor.persist(pipeline)
        return Sharded(self.executor, self.store_size, pipeline, persisted, len(pipeline))

    def gather(self) -> Sharded[T]:
        """Returns a local equivalent. The executor fetches remote edges once and caches them."""
        if self.is_local:
            return self
        executor, call_count = self.executor.gather(), self._persisted_call_count
        persisted = executor.persist(self._pipeline[:call_count]) if call_count else None
        return Sharded(executor, self.store_size, self._pipeline, persisted, call_count)

    def gather_if_small(self) -> Sharded[T]:
        """Gathers a store of at most `MAX_GATHERED_PAIRS` pairs if it fits in memory."""
        is_small = (
            self.store_size is not None
            and self.store_size.max_pair_count <= MAX_GATHERED_PAIRS
            and _GATHERED_EDGE_BYTES * self.store_size.edge_count <= self.available_memory
        )
        return self.gather() if is_small else self

    def check_memory(self, description: str, byte_count: int) -> None:
        """Raises `InputError` if `byte_count` bytes exceed this process's memory limit."""
        self.executor.local_store.context.check_memory(description, byte_count)

    def iterate_blocks(
        self, row_count: int, row_bytes: int, fetch: Callable[[int, int], NDArray[Any]]
    ) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Yields `(row_slice, block)` for an array whose rows come from `fetch(start, stop)`.

        The memory limit determines how often `fetch` is called, but not the block boundaries, so
        floating-point sums over the blocks do not depend on it.
        """
        block_rows = max(1, _BLOCK_BYTES // row_bytes)
        fetch_rows = block_rows * max(4, self.available_memory // 3 // _BLOCK_BYTES)
        for start in range(0, row_count, fetch_rows):
            rows = fetch(start, min(start + fetch_rows, row_count))
            for offset in range(0, len(rows), block_rows):
                block = rows[offset : offset + block_rows].copy()
                yield slice(start + offset, start + offset + len(block)), block
            del rows

    def _map_pipeline(self, calls: CallPipeline) -> list[Any]:
        lazy_calls = self._pipeline[self._persisted_call_count :]
        return self.executor.map(lazy_calls + calls, self._persisted)
