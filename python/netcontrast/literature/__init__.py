"""Published two-sample tests, for reproducing published work.

`netcontrast.compare` is more powerful. Each test takes two groups, or a `Data` object from `load`,
and counts every nonzero weight as an edge.
"""

from ._asymptotic import asymp_chi2, asymp_normal
from ._higher_criticism import higher_criticism
from ._low_rank import boot_ase, boot_epa
from ._permuted import boot_frobenius, boot_spectral
from ._result import Published
from ._tracy_widom import asymp_tw

__all__ = [
    "Published",
    "asymp_chi2",
    "asymp_normal",
    "asymp_tw",
    "boot_ase",
    "boot_epa",
    "boot_frobenius",
    "boot_spectral",
    "higher_criticism",
]
