"""Power and time of the spectral statistic's two methods, near the size where they switch."""

import math
import time
from pathlib import Path

import netcontrast as nc
from netcontrast._edge_null import distribution

from .common import format_duration, print_row, print_table_header
from .power import build_community_shift_pair


def main(work_directory: Path) -> None:
    default_limit = distribution.MAX_RESAMPLED_PAIRS
    print_table_header(
        "The spectral view at s = 1.2, degree 20, 1v1, 40 trials",
        "pairs",
        "resampled",
        "time",
        "held out",
        "time",
    )
    for n in (2000, 8000, 20_000):
        cells = []
        for distribution.MAX_RESAMPLED_PAIRS in (math.inf, 0):
            start = time.perf_counter()
            result = nc.power(*build_community_shift_pair(n, 20, 1, 1.2), m=1, n_trials=40)
            cells += [f"{result.power[0]:.2f}", format_duration((time.perf_counter() - start) / 40)]
        print_row(f"{20 * n:,}", *cells)
    distribution.MAX_RESAMPLED_PAIRS = default_limit
