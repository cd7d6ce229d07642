"""The base class of the results of `compare`, `locate`, `effect_size` and `closeness_test`."""

import dataclasses
from typing import Any

from .._core import VERSION
from .._data import LoadReport
from .._output.result import OutputBlock, Result, wrap_paragraph

#: It increases when a key of `to_dict` is removed or changes its meaning.
_SCHEMA_VERSION = 1


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class AnalysisResult(Result):
    df: float
    seed: int | None
    dropped: tuple[int, ...]
    notes: tuple[str, ...]
    report: LoadReport
    _methods: str = dataclasses.field(repr=False)

    def format_methods(self) -> str:
        """Describe what this call computed, for the Methods section of a paper.

        Returns
        -------
        str
            One paragraph on one line, with citations.
        """
        return self._methods

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON-compatible data, with `None` for NaN and infinity.

        Returns
        -------
        dict
            The fields, the library's `version`, and the `schema_version` of these keys.
        """
        return super().to_dict() | {"version": VERSION, "schema_version": _SCHEMA_VERSION}

    def _format_notes(self) -> list[OutputBlock]:
        return list(map(wrap_paragraph, self.notes))
