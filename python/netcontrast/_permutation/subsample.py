"""A random subsample of another scheme's resamples."""

from collections.abc import Iterator

import numpy as np

from .contrasts import ContrastBatch, ContrastScheme
from .schemes import ResamplingScheme


class SubsampledScheme(ResamplingScheme[ContrastBatch]):
    """The observed data, then resamples in random order, so that every prefix is a uniform sample.

    A prefix of an exhaustive scheme is not one, so such a scheme cannot be stopped early.
    """

    def __init__(self, scheme: ContrastScheme, resample_count: int, seed: int) -> None:
        self.resample_count = min(resample_count, scheme.resample_count)
        shuffled = 1 + np.random.default_rng(seed).permutation(scheme.resample_count - 1)
        indices = np.r_[0, shuffled[: self.resample_count - 1]]
        ascending, parts, start = np.sort(indices), [], 0
        for batch in scheme.iterate_batches(0, scheme.resample_count):
            stop = start + len(batch)
            parts.append(batch[ascending[(start <= ascending) & (ascending < stop)] - start])
            start = stop
        self._resamples = ContrastBatch.concatenate(parts)[np.searchsorted(ascending, indices)]

    def iterate_batches(self, start: int, stop: int) -> Iterator[ContrastBatch]:
        yield self._resamples[start:stop]
