"""One variable of a linear model."""

import dataclasses
import datetime
import math
from typing import Any

import numpy as np

from .._output.result import escape_unprintable, pluralize
from .._types import FloatArray


@dataclasses.dataclass(frozen=True)
class ModelVariable:
    name: str
    #: Each sample's level index if the variable is categorical, and otherwise its value.
    values: Any
    levels: tuple[str, ...] = ()
    #: If positive, `values` is a natural cubic spline basis with this many knots.
    knot_count: int = 0
    #: Each sample's date, if `values` are days since the earliest one.
    dates: tuple[datetime.date, ...] | None = None
    #: The two variables whose product columns are `values`, if this is an interaction.
    components: tuple[ModelVariable, ...] = ()

    @property
    def contrast_count(self) -> int:
        """The number of leading `columns` that are tested. The others are redundant."""
        return math.prod(max(len(each.levels) - 1, 1) for each in self.components or (self,))

    @property
    def direction_labels(self) -> list[str]:
        """The values of a result's `direction` column: one per group, or one per sign."""
        if self.components:
            return ["positive", "negative"] if self.contrast_count == 1 else ["varies"]
        prefix = "most" if len(self.levels) > 2 else "more"
        return [f"{prefix} in {name}" for name in self.levels] or ["rises", "falls"]

    @property
    def raw_values(self) -> np.ndarray:
        """One row per sample, with its value or those of the two components."""
        return np.column_stack([each.values for each in self.components or (self,)])

    @property
    def columns(self) -> FloatArray:
        """The model columns: the values, or one indicator per level."""
        if self.levels:
            return np.equal.outer(self.values, np.arange(len(self.levels))).astype(np.float64)
        return self.values.reshape(len(self.values), -1)

    def __str__(self) -> str:
        encoding = f"spline with {self.knot_count} knots" if self.knot_count else "linear"
        if self.levels:
            encoding = pluralize(len(self.levels), "level")
        return f"{escape_unprintable(self.name)} ({encoding})"
