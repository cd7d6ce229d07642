"""Ridge Hotelling statistics of the descriptors, which ignore vertex labels.

The whitening uses the pooled graphs and no labels, so the permutation test stays exact.
"""

import abc
from collections.abc import Sequence

import numpy as np

from .._features import AnalysisContext
from .._features.descriptors import DescriptorContext, DescriptorMatrix
from .._permutation.placebo import PlaceboScheme
from .._resources import single_threaded_blas
from .._types import FloatArray
from .base import GramStatistic


def compute_squared_projections(features: FloatArray, contrasts: FloatArray) -> FloatArray:
    """Return, for each resample and feature, the sum over contrasts of the squared product."""
    with single_threaded_blas:
        products = contrasts.reshape(-1, contrasts.shape[-1]) @ features.T
    return np.square(products, out=products).reshape(*contrasts.shape[:2], -1).sum(axis=1)


class DescriptorStatistic(GramStatistic):
    tie_tolerance = 1e-9

    def __init__(self, context: AnalysisContext) -> None:
        super().__init__(context)
        assert isinstance(context, DescriptorContext)
        self._features = self._build_features(context.descriptors)

    @abc.abstractmethod
    def _build_features(self, descriptors: DescriptorMatrix) -> FloatArray: ...

    def compute_values(self, contrasts: FloatArray) -> FloatArray:
        squares = compute_squared_projections(self._features, contrasts)
        return np.einsum("sf->s", squares)


class JointStatistic(DescriptorStatistic):
    name = "joint"
    description = "a change in any combination of descriptors"
    #: Half of alpha: as much as the seven families and `dispersion` together.
    alpha_weight = 8.0

    def _build_features(self, descriptors: DescriptorMatrix) -> FloatArray:
        return descriptors.joint_features


class DispersionStatistic(DescriptorStatistic):
    name = "dispersion"
    description = "a change in the variability between graphs"

    def _build_features(self, descriptors: DescriptorMatrix) -> FloatArray:
        return descriptors.build_dispersion_features()

    @classmethod
    def find_unmet_requirement(cls, context: AnalysisContext, is_permuted: bool) -> str | None:
        # Main effects on the distribution are not additive in the absolute normal scores.
        return "does not apply to an interaction" if context.design.by.components else None


class FamilyStatistic(DescriptorStatistic):
    def _build_features(self, descriptors: DescriptorMatrix) -> FloatArray:
        return descriptors.build_family_features(self.name)


class StructureStatistic(JointStatistic):
    """The joint statistic, as one of the statistics of aligned graphs."""

    name = "structure"
    description = "a change in graph metrics"
    alpha_weight = 3.0

    @classmethod
    def find_unmet_requirement(cls, context: AnalysisContext, is_permuted: bool) -> str | None:
        if is_permuted:
            return None
        return "requires a permutation test of independent graphs, as with four graphs per group"


_FAMILY_DESCRIPTIONS = {
    "size": "the vertex count or the mean degree",
    "degree": "the degree distribution or assortativity",
    "triangle": "clustering",
    "cycle": "longer cycles and bridges",
    "distance": "path lengths and components",
    "core": "the k-cores",
    "walk": "the spectrum of a random walk",
}
#: The statistics of unaligned graphs.
DESCRIPTOR_STATISTIC_TYPES: dict[str, type[DescriptorStatistic]] = {
    JointStatistic.name: JointStatistic,
    **{
        name: type(name, (FamilyStatistic,), {"name": name, "description": f"a change in {text}"})
        for name, text in _FAMILY_DESCRIPTIONS.items()
    },
    DispersionStatistic.name: DispersionStatistic,
}


def compute_descriptor_timeline(
    context: AnalysisContext, scheme: PlaceboScheme, names: Sequence[str]
) -> dict[str, FloatArray]:
    """Return the square root of each statistic in `names`, at each date of `scheme`."""
    contrasts = scheme.collect_contrasts()
    statistics = (DESCRIPTOR_STATISTIC_TYPES[name](context) for name in names)
    return {each.name: np.sqrt(each.compute_values(contrasts)) for each in statistics}
