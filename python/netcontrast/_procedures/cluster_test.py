"""The wild cluster bootstrap, for graphs that are dependent within clusters."""

import functools

from .._permutation import ContrastScheme, PermutationScheme, sign_flips
from .._permutation.cluster_permutations import ClusterPermutationScheme
from .._types import FloatArray
from .interaction_test import share_resamples
from .permutation_test import PermutationTest


class ClusterTest(PermutationTest):
    """If the contrast is skewed, each p-value is the larger of the flips' and a permutation's."""

    @functools.cached_property
    def _covariance(self) -> FloatArray:
        context = self.context
        return sign_flips.estimate_cluster_covariance(context.design, context.gram.residual)

    @functools.cached_property
    def _is_replicated(self) -> bool:
        design = self.context.design
        return design.effect.full_model.is_replicated(design.contrasts)

    @functools.cached_property
    def _needs_permutations(self) -> bool:
        return self._is_replicated and self._build_permutations(1).is_skewed

    def _build_permutations(self, count: int) -> ClusterPermutationScheme:
        context = self.context
        return ClusterPermutationScheme(context.design, self._covariance, count, context.seed)

    @property
    def reference(self) -> str:
        return "cluster sign flips" + " and permutations" * self._needs_permutations

    @property
    def is_exact(self) -> bool:
        return False

    @property
    def description(self) -> str:
        design = self.context.design
        unit = "cluster" if design.has_declared_clusters else "subject"
        text = (
            f"Wild bootstrap with one random sign per {unit}, which allows for any dependence "
            f"within {unit}s and is approximate."
        )
        count = int(sign_flips.assign_sign_indices(design).max()) + 1
        if not self._is_replicated:
            text += f" There are too few {unit}s: one {unit} alone determines the effect."
        elif 2.0 ** (1 - count) > self.alpha or (
            self._needs_permutations and self._build_permutations(2**62).min_pvalue > self.alpha
        ):
            text += f" There are too few {unit}s: {count} contribute to the effect."
        elif self._needs_permutations:
            text += (
                " The design is unbalanced, so each p-value is the larger of that test's and one "
                f"that permutes {unit}s."
            )
        return text

    def _build_schemes(self, n_resamples: int, one_sided: bool = False) -> list[ContrastScheme]:
        context, covariance = self.context, self._covariance
        if not self._is_replicated:
            return [PermutationScheme(context.permutations, 0, context.seed)]
        count = share_resamples(self, n_resamples, 1 + self._needs_permutations) + 1
        schemes: list[ContrastScheme] = [
            sign_flips.SignFlipScheme(context.design, covariance, count, context.seed, one_sided)
        ]
        if self._needs_permutations:
            schemes.append(self._build_permutations(count))
        return schemes
