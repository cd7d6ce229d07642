"""The score types and options of a localization."""

import dataclasses
from typing import TYPE_CHECKING, Final, Literal

import numpy as np

from .._types import FloatArray

if TYPE_CHECKING:
    from .._core import Communities

#: `rust/core/src/resample/scores.rs` defines each score.
type ScoreType = Literal["degree", "pattern", "subgraph", "pairs", "blocks"]
DEGREE: Final = "degree"
PATTERN: Final = "pattern"
SUBGRAPH: Final = "subgraph"
PAIRS: Final = "pairs"
BLOCKS: Final = "blocks"


def list_vertex_score_types(contrast_count: int, one_sided: bool) -> tuple[ScoreType, ...]:
    """The pattern score has no sign, and the subgraph score requires a single contrast."""
    is_applicable: dict[ScoreType, bool] = {
        DEGREE: True,
        SUBGRAPH: contrast_count == 1,
        PATTERN: not one_sided,
    }
    return tuple(score_type for score_type, applies in is_applicable.items() if applies)


@dataclasses.dataclass(frozen=True)
class LocalizationOptions:
    score_types: tuple[ScoreType, ...]
    alpha: float = 0.05
    communities: Communities | None = None
    tests_components: bool = False
    #: The component-forming `t` or `F`. `None` selects threshold-free enhancement.
    cluster_threshold: float | None = None
    #: 1 or -1 for a one-sided test, and 0 for a two-sided one.
    sign: int = 0
    controls_fdr: bool = False
    #: Whether to list every pair, and not only those that could be significant.
    lists_all_pairs: bool = True

    @property
    def vertex_score_types(self) -> tuple[ScoreType, ...]:
        return tuple(each for each in self.score_types if each not in (PAIRS, BLOCKS))

    @property
    def needs_pair_fits(self) -> bool:
        return PAIRS in self.score_types or self.tests_components

    def orient_scores(self, scores: FloatArray) -> FloatArray:
        """Convert signed scores so that a larger value is more significant."""
        return self.sign * scores if self.sign else np.abs(scores)
