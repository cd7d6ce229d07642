"""The time order of the observations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._types import IntArray


class TimeOrder(NamedTuple):
    #: The observation indices in time order. Parallel series are concatenated.
    order: IntArray
    #: The time of each entry of `order`.
    times: Sequence[Any]

    @property
    def is_single_series(self) -> bool:
        return len(set(self.times)) == len(self.times)
