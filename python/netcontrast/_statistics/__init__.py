"""The test statistics of `compare`, which the public API calls views. One file defines each."""

from .._features import AnalysisContext
from .._features.descriptors import DescriptorContext
from .base import EdgewiseStatistic, GramStatistic, TestStatistic
from .degree import DegreeStatistic
from .density import DensityStatistic
from .descriptors import DESCRIPTOR_STATISTIC_TYPES, StructureStatistic
from .evaluator import StatisticEvaluator
from .frobenius import FrobeniusStatistic
from .local import LocalStatistic
from .spectral import SpectralStatistic
from .whitened import WhitenedStatistic

STATISTIC_TYPES: dict[str, type[TestStatistic]] = {
    statistic_type.name: statistic_type
    for statistic_type in (
        DensityStatistic,
        DegreeStatistic,
        FrobeniusStatistic,
        SpectralStatistic,
        LocalStatistic,
        WhitenedStatistic,
    )
}


def get_statistic_types(context: AnalysisContext) -> dict[str, type[TestStatistic]]:
    """Return the statistics that the features of `context` support."""
    if not isinstance(context, DescriptorContext):
        return STATISTIC_TYPES
    if context.graphs.aligned:
        return STATISTIC_TYPES | {StructureStatistic.name: StructureStatistic}
    return dict(DESCRIPTOR_STATISTIC_TYPES)


__all__ = [
    "STATISTIC_TYPES",
    "EdgewiseStatistic",
    "GramStatistic",
    "StatisticEvaluator",
    "TestStatistic",
    "get_statistic_types",
]
