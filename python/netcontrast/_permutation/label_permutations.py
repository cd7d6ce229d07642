"""Permutes the tested columns within exchangeability blocks.

This is Smith's scheme: the contrast is `R P R x`, for tested columns `x`, a permutation matrix `P`
and the nuisance projection `R`.
"""

import collections
import itertools
import math
from collections.abc import Iterator

import numpy as np

from .._design import DesignMatrix
from .._design.exchangeability import COUNT_SATURATION, count_arrangements
from .._design.partition import Partition, factorize_rows
from .._errors import InputError
from .._types import FloatArray, IntArray
from .contrasts import MAX_CONTRAST_ENTRIES, ContrastBatch, ContrastScheme


class LabelPermutations:
    """The set of distinct permutations of a design."""

    def __init__(self, design: DesignMatrix, one_sided: bool = False) -> None:
        self.design = design
        self._blocks = blocks = design.exchangeability_blocks
        self._rows = rows = design.residual_rows
        # Permuting within strata keeps every stratum mean at zero.
        stratum_blocks = factorize_rows(np.column_stack([blocks, design.nuisance.strata]))
        self._preserves_strata = stratum_blocks.max() == blocks.max()
        # Adding 0.0 turns -0.0 into 0.0, which has different bytes.
        rounded = rows.round(10) + 0.0
        self._labels = factorize_rows(rounded.T)

        def sort_within_blocks(row: FloatArray) -> bytes:
            return row[np.lexsort((row, blocks))].tobytes()

        # A contrast and its negative give the same two-sided statistics, so they count once.
        self._is_sign_symmetric = (
            design.contrast_count == 1
            and not one_sided
            and sort_within_blocks(rounded[0]) == sort_within_blocks(0.0 - rounded[0])
        )
        #: The number of distinct permutations, which saturates near `COUNT_SATURATION`.
        self.distinct_count = count_arrangements(self._labels, blocks) // (
            1 + self._is_sign_symmetric
        )
        #: The smallest p-value among all permutations.
        self.min_pvalue = 0.0
        if self.distinct_count < COUNT_SATURATION // 2:
            # Among three or more groups, swapping two of equal size changes no statistic.
            equal_groups = collections.Counter(map(sort_within_blocks, rounded)).values()
            tie_count = math.prod(map(math.factorial, equal_groups))
            self.min_pvalue = (tie_count if len(design.groups) > 2 else 1) / self.distinct_count

    def build_batch(self, orders: IntArray) -> ContrastBatch:
        """Return the contrasts for `orders`, which has one permutation per row."""
        rows = np.moveaxis(self._rows.take(orders, axis=1), 0, 1)
        return ContrastBatch(self.design, rows, self._preserves_strata)

    def _list_block_members(self) -> list[IntArray]:
        order = np.argsort(self._blocks, kind="stable")
        return np.split(order, np.cumsum(np.bincount(self._blocks))[:-1])

    def enumerate_orders(self, batch_size: int) -> Iterator[IntArray]:
        """Yield every distinct permutation, starting with the observed one."""
        blocks = [
            (members, _enumerate_arrangements(members, self._labels))
            for members in self._list_block_members()
        ]
        total = math.prod(len(arrangements) for _, arrangements in blocks)
        for start in range(0, total, batch_size):
            indices = np.arange(start, min(start + batch_size, total))
            orders = np.empty((len(indices), len(self._blocks)), np.int64)
            for members, arrangements in blocks:
                indices, digits = np.divmod(indices, len(arrangements))
                orders[:, members] = arrangements[digits]
            yield self._drop_negated_orders(orders) if self._is_sign_symmetric else orders

    def _drop_negated_orders(self, orders: IntArray) -> IntArray:
        """Keep the orders whose first nonzero entry has the same sign as the observed one."""
        signs = np.sign(self._rows[0].round(10))
        permuted = signs[orders]
        first_signs = np.take_along_axis(permuted, (permuted != 0).argmax(1)[:, None], 1)
        return orders[first_signs[:, 0] == signs[signs != 0][0]]

    def sample_orders(self, count: int, batch_size: int, seed: int) -> Iterator[IntArray]:
        """Yield the identity, then `count - 1` uniformly random permutations."""
        rng, blocks = np.random.default_rng(seed), Partition(self._blocks)
        for start in range(0, count, batch_size):
            orders = shuffle_within(blocks, min(batch_size, count - start), rng)
            if start == 0:
                orders[0] = np.arange(len(self._blocks))
            yield orders


def shuffle_within(blocks: Partition, count: int, rng: np.random.Generator) -> IntArray:
    """Return `count` uniformly random permutations within `blocks`, one per row."""
    shuffled = []
    # Blocks of equal size are shuffled in one call.
    for stack in blocks.stacks:
        copies = np.tile(stack, (count, 1, 1))
        shuffled.append(rng.permuted(copies, axis=2, out=copies).reshape(count, -1))
    members = np.concatenate([stack.ravel() for stack in blocks.stacks])
    if len(shuffled) == 1 and (np.diff(members) == 1).all():
        return shuffled[0]
    return np.hstack(shuffled).take(np.argsort(members), axis=1)


def _enumerate_arrangements(members: IntArray, labels: IntArray) -> IntArray:
    """Return every order of `members` with a distinct label sequence, the observed one first."""
    distinct_labels, first_indices, counts = np.unique(
        labels[members], return_index=True, return_counts=True
    )
    representatives = members[first_indices]
    orders = np.full((1, len(members)), -1, np.int32)
    for member, count in zip(representatives, counts, strict=True):
        unassigned = np.nonzero(orders < 0)[1].reshape(len(orders), -1)
        choices = np.array(list(itertools.combinations(range(unassigned.shape[1]), int(count))))
        orders = orders.repeat(len(choices), axis=0)
        np.put_along_axis(orders, unassigned[:, choices].reshape(len(orders), -1), member, axis=1)
    observed = representatives[np.searchsorted(distinct_labels, labels[members])]
    return np.roll(orders, -(orders == observed).all(axis=1).argmax(), axis=0)


class PermutationScheme(ContrastScheme):
    """All distinct permutations if they number at most `n_resamples + 1`, else a random sample."""

    def __init__(self, permutations: LabelPermutations, n_resamples: int, seed: int) -> None:
        self._permutations, self._seed, self.design = permutations, seed, permutations.design
        self.resample_count = min(permutations.distinct_count, n_resamples + 1)
        self._is_exhaustive = self.resample_count == permutations.distinct_count
        observation_count = self.design.observation_count
        if (self.resample_count - 1) * observation_count > MAX_CONTRAST_ENTRIES:
            raise InputError(
                f"n_resamples={n_resamples:,} exceeds the limit of "
                f"{MAX_CONTRAST_ENTRIES // observation_count:,} for {observation_count} graphs",
                kind="limit",
            )

    @property
    def min_pvalue(self) -> float:
        return min(max(1 / self.resample_count, self._permutations.min_pvalue), 1.0)

    @property
    def description(self) -> str:
        if self._is_exhaustive:
            return f"all {self.resample_count:,} permutations"
        if self.resample_count == 1:
            return "no valid test"
        return f"{self.resample_count - 1:,} random permutations"

    def _iterate_orders(self) -> Iterator[IntArray]:
        if self._is_exhaustive:
            return self._permutations.enumerate_orders(self._batch_size)
        return self._permutations.sample_orders(self.resample_count, self._batch_size, self._seed)

    def _generate_batches(self) -> Iterator[ContrastBatch]:
        return map(self._permutations.build_batch, self._iterate_orders())
