"""Sums and blocks over a partition of the observations, such as strata or clusters."""

import functools

import numpy as np

from .._types import FloatArray, IntArray


def factorize_rows(values: np.ndarray) -> IntArray:
    """Return the index of each entry, or row, among the sorted distinct ones."""
    indices = np.zeros(len(values), np.int64)
    for column in values.reshape(len(values), -1).T:
        keys = indices * len(values) + np.searchsorted(np.unique(column), column)
        indices = np.searchsorted(np.unique(keys), keys)
    return indices


class Partition:
    def __init__(self, labels: np.ndarray) -> None:
        #: Each observation's part. The indices are consecutive.
        self.indices = factorize_rows(labels)
        self.sizes = np.bincount(self.indices)

    def __len__(self) -> int:
        return len(self.sizes)

    @functools.cached_property
    def stacks(self) -> list[IntArray]:
        """For each distinct size, the members of the parts of that size, one part per row."""
        order = np.argsort(self.indices, kind="stable")
        offsets = np.cumsum(self.sizes) - self.sizes
        return [
            order[offsets[self.sizes == size, None] + np.arange(size)]
            for size in np.unique(self.sizes)
        ]

    @functools.cached_property
    def first_members(self) -> IntArray:
        return np.unique(self.indices, return_index=True)[1]

    @functools.cached_property
    def block_entries(self) -> tuple[IntArray, IntArray]:
        """The row and column indices of all matrix entries within a part."""
        rows = [stack.repeat(stack.shape[1]) for stack in self.stacks]
        columns = [np.tile(stack, stack.shape[1]).ravel() for stack in self.stacks]
        return np.concatenate(rows), np.concatenate(columns)

    def compute_sums(self, values: FloatArray) -> FloatArray:
        """Sum the last axis of `values` within each part."""
        sums = np.empty((*values.shape[:-1], len(self)))
        for stack in self.stacks:
            # NumPy is slow on a short innermost axis, so the longer axis of the stack goes there.
            members, axis = (stack.T, -2) if len(stack) > stack.shape[1] else (stack, -1)
            part_sums = values.take(members, axis=-1).sum(axis=axis)
            if len(self.stacks) == 1:
                return part_sums
            sums[..., self.indices[stack[:, 0]]] = part_sums
        return sums

    def compute_means(self, values: FloatArray) -> FloatArray:
        return self.compute_sums(values) / self.sizes

    def subtract_means(self, values: FloatArray) -> FloatArray:
        if len(self) == 1:
            return values - values.mean(axis=-1, keepdims=True)
        means = self.compute_means(values).take(self.indices, axis=-1)
        return np.subtract(values, means, out=means)

    def is_constant_within(self, values: np.ndarray) -> bool:
        return bool(np.array_equal(values, values[self.first_members][self.indices]))
