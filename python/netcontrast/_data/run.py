"""The picklable form in which edges move between Dask workers."""

import collections
import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray


def align_array(array: NDArray[Any]) -> NDArray[Any]:
    """Returns an aligned, contiguous array. One received over the network may be misaligned."""
    return np.require(array, requirements=["C", "A"])


@dataclasses.dataclass(frozen=True)
class EdgeRunArrays:
    """A batch of one graph's edges, grouped by bucket. See `rust/core/src/store/run.rs`."""

    graph: int
    weighted: bool
    bucket_offsets: NDArray[np.uint32]
    words: NDArray[np.uint64]

    def to_aligned(self) -> EdgeRunArrays:
        offsets, words = align_array(self.bucket_offsets), align_array(self.words)
        return EdgeRunArrays(self.graph, self.weighted, offsets, words)

    def slice_buckets(self, start_bucket: int, stop_bucket: int) -> EdgeRunArrays:
        """Returns a run in which all buckets outside `start_bucket:stop_bucket` are empty."""
        start, stop = self.bucket_offsets[[start_bucket, stop_bucket]]
        offsets = np.clip(self.bucket_offsets, start, stop) - start
        return EdgeRunArrays(self.graph, self.weighted, offsets, self.words[start:stop])


def select_runs(runs: list[EdgeRunArrays], indices: list[int]) -> list[EdgeRunArrays]:
    """Returns the runs in which graph `i` is graph `indices[i]`. They share their arrays."""
    runs_by_graph = collections.defaultdict(list)
    for run in runs:
        runs_by_graph[run.graph].append(run)
    return [
        dataclasses.replace(run, graph=graph)
        for graph, index in enumerate(indices)
        for run in runs_by_graph[index]
    ]


def concatenate_runs(*run_lists: list[EdgeRunArrays]) -> list[EdgeRunArrays]:
    """Returns one list of aligned runs."""
    return [run.to_aligned() for runs in run_lists for run in runs]
