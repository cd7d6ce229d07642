"""The interface of a resampling scheme, and the scheme of independent random resamples."""

import abc
from collections.abc import Iterator


class ResamplingScheme[Batch](abc.ABC):
    """A fixed sequence of resamples. The resample at index 0 is the observed data."""

    #: The length of the sequence, including the observed data.
    resample_count: int

    @abc.abstractmethod
    def iterate_batches(self, start: int, stop: int) -> Iterator[Batch]:
        """Yield the resamples with indices in `range(start, stop)`, in order."""


class MonteCarloScheme(ResamplingScheme[range]):
    """Yields ranges of indices, for statistics that generate each resample themselves.

    The observed data always form a separate batch, `range(0, 1)`.
    """

    def __init__(self, random_count: int) -> None:
        self.resample_count = random_count + 1

    def iterate_batches(self, start: int, stop: int) -> Iterator[range]:
        yield from filter(None, (range(start, min(stop, 1)), range(max(start, 1), stop)))
