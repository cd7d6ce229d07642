"""The permutation test of an interaction, at the default cost of a test of two groups."""

from .._permutation import ContrastScheme
from .permutation_test import PermutationTest

#: Sharing leaves each scheme enough resamples for this many exceedances at `alpha`.
_MIN_EXCEEDANCES = 50


def share_resamples(procedure: PermutationTest, n_resamples: int, scheme_count: int) -> int:
    """Divide a default `n_resamples` among the schemes and the rows that each one resamples."""
    if procedure.n_resamples:
        return n_resamples
    count = n_resamples + 1
    shared_count = count // (scheme_count * len(procedure.context.design.residual_rows))
    return max(shared_count, min(count, round(_MIN_EXCEEDANCES / procedure.alpha))) - 1


class InteractionTest(PermutationTest):
    def _build_schemes(self, n_resamples: int, one_sided: bool = False) -> list[ContrastScheme]:
        n_resamples = share_resamples(self, n_resamples, 1 + self._needs_sign_flips)
        return super()._build_schemes(n_resamples, one_sided)
