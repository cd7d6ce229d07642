"""The scores and p-values of all test units."""

import dataclasses
from typing import NamedTuple

from .._features.fits import PairFits
from .._types import FloatArray, IntArray
from .options import ScoreType


class UnitScores(NamedTuple):
    """One entry per test unit, for one score type."""

    scores: FloatArray
    raw_pvalues: FloatArray
    adjusted_pvalues: FloatArray


class ComponentScores(NamedTuple):
    #: The component index of each pair in `LocalizationResult.pairs`, or -1.
    pair_components: IntArray
    by_component: UnitScores
    #: The threshold-free score of each pair. `None` with a cluster threshold.
    by_pair: UnitScores | None


@dataclasses.dataclass
class LocalizationResult:
    #: Vertex scores have one entry per matrix row.
    scores: dict[ScoreType, UnitScores] = dataclasses.field(default_factory=dict)
    pairs: PairFits | None = None
    components: ComponentScores | None = None
    #: The smallest attainable adjusted p-value of any unit, and of a pair.
    min_pvalue: float = 0.0
    min_pair_pvalue: float = 0.0
    method: str = ""
    #: The resamples of each scheme, excluding the observed data, or 0 if none were needed.
    resample_count: int = 0
    #: The half-width of each unit's interval for its contrast product, for the signed score types.
    margins: dict[ScoreType, FloatArray] = dataclasses.field(default_factory=dict)
