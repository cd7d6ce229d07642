"""A field of a result that is expensive and seldom used."""

from collections.abc import Callable
from typing import Any


class Deferred[T]:
    """Computes a value on first use, and then releases everything that the computation needed."""

    def __init__(self, compute_value: Callable[[], T]) -> None:
        self._compute_value: Callable[[], T] | None = compute_value

    def get_value(self) -> T:
        if (compute_value := self._compute_value) is not None:
            self._value = compute_value()
            self._compute_value = None
        return self._value

    def __getstate__(self) -> dict[str, Any]:
        return {"_value": self.get_value(), "_compute_value": None}
