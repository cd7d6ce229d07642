"""Power with default options and few graphs: near the detection threshold, and on mouse data."""

from pathlib import Path

import netcontrast as nc
import numpy as np

from .common import list_mouse_files, print_row, print_table_header, run_in_parallel, select_null
from .power import build_community_shift_pair

TRIAL_COUNT = 40
#: Pairs of (graphs per group, effect size relative to the spectral detection threshold).
SHIFTS = [(3, 1.3), (2, 2.2), (1, 1.3), (4, 1.3)]


def estimate_community_power(m: int, relative_effect: float) -> float:
    (p, q), rng = build_community_shift_pair(2000, 20, m, relative_effect), np.random.default_rng(0)
    studies = ((p.sample(m, rng=rng), q.sample(m, rng=rng)) for _ in range(TRIAL_COUNT))
    return float(
        np.mean([nc.compare(a, b, null=select_null(m), threads=1).reject for a, b in studies])
    )


def estimate_mouse_power(m: int) -> float:
    rng = np.random.default_rng(0)
    strains = list_mouse_files("B6"), list_mouse_files("BTBR")
    studies = (
        [rng.choice(files, m, replace=False).tolist() for files in strains]
        for _ in range(TRIAL_COUNT)
    )
    return float(
        np.mean([nc.compare(a, b, null=select_null(m), threads=1).reject for a, b in studies])
    )


def main(work_directory: Path) -> None:
    print_table_header(f"Power in {TRIAL_COUNT} trials", "difference", "sizes", "power")
    for (m, relative_effect), power in sorted(
        zip(SHIFTS, run_in_parallel(estimate_community_power, SHIFTS), strict=True)
    ):
        print_row(f"communities, s = {relative_effect}", f"{m}v{m}", f"{power:.2f}")
    if list_mouse_files("B6"):
        for m, power in zip(
            (2, 3, 4), run_in_parallel(estimate_mouse_power, [(2,), (3,), (4,)]), strict=True
        ):
            print_row("B6 against BTBR mice", f"{m}v{m}", f"{power:.2f}")
