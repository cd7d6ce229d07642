"""Tests and estimates for each two of three or more groups."""

import itertools
import math
from collections.abc import Callable, Mapping

import numpy as np

from .._errors import InputError
from .context import Study

#: Pairwise results are reported for at most this many groups.
MAX_PAIRWISE_GROUPS = 20

type PairwiseTable[T] = dict[str, dict[str, T]]


def list_group_pairs(groups: tuple[str, ...]) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(len(groups)), 2))


def build_pairwise_table[T](
    groups: tuple[str, ...], values: Mapping[tuple[int, int], T]
) -> PairwiseTable[T]:
    """Return a symmetric table by group name, of the pairs of indices in `values`."""
    return {
        name: {
            other_name: values[key]
            for other, other_name in enumerate(groups)
            if (key := (min(index, other), max(index, other))) in values
        }
        for index, name in enumerate(groups)
    }


def analyze_group_pairs[T](study: Study, analyze: Callable[[Study], T]) -> dict[tuple[int, int], T]:
    """Analyze each two groups' graphs alone. Omit those whose design cannot be tested."""
    results = {}
    for pair in list_group_pairs(study.design.groups):
        try:
            results[pair] = analyze(study.select_groups(pair))
        except InputError as error:
            if error.kind in ("memory", "limit"):
                raise
    return results


def count_simultaneous_nulls(group_count: int) -> int:
    """Return how many pairs of groups can be equal, given that not all groups are."""
    return math.comb(group_count - 1, 2)


def adjust_shaffer(
    pvalues: Mapping[tuple[int, int], float], groups: tuple[str, ...], omnibus_pvalue: float
) -> dict[tuple[int, int], float]:
    """Apply Holm's procedure after the omnibus test, with Shaffer's bound on the multiplier."""
    pairs = sorted(list_group_pairs(groups), key=lambda pair: pvalues.get(pair, 1.0))
    multipliers = np.minimum(np.arange(len(pairs), 0, -1), count_simultaneous_nulls(len(groups)))
    products = multipliers * [pvalues.get(pair, 1.0) for pair in pairs]
    adjusted = np.maximum.accumulate(products).clip(omnibus_pvalue, 1)
    return dict(zip(pairs, adjusted.tolist(), strict=True))
