"""Counts the permutations of labels within exchangeability blocks."""

import math

import numpy as np

from .._types import IntArray

#: Larger counts are reported as this value.
COUNT_SATURATION = 10**18


def count_arrangements(labels: IntArray, blocks: IntArray) -> int:
    """Return the number of distinct permutations of `labels` within `blocks`."""
    block_sizes = np.bincount(blocks).tolist()
    label_counts = np.unique(blocks * (labels.max() + 1) + labels, return_counts=True)[1].tolist()
    log_numerator = sum(math.lgamma(size + 1) for size in block_sizes)
    if log_numerator - sum(math.lgamma(count + 1) for count in label_counts) > 40:
        return COUNT_SATURATION
    numerator = math.prod(map(math.factorial, block_sizes))
    return numerator // math.prod(map(math.factorial, label_counts))
