"""Reproduces the minimax rates of Ghoshdastidar et al. (2020) by simulation."""

import functools
import itertools
import math
from pathlib import Path

import netcontrast as nc
import numpy as np
from netcontrast import literature, minimax, models

from .common import print_row, print_table_header, run_in_parallel


def estimate_separation(norm: str, n: int, delta: float, m: int) -> float:
    """Bisect for the distance at which the test has power 1/2 on the least favourable pair."""
    build_pair = models.frobenius_pair if norm == "frobenius" else models.operator_pair
    low, high = delta / 40, delta / 2
    for step in range(8):
        gamma = math.sqrt(low * high)
        result = nc.power(
            *build_pair(n, delta, gamma),
            m=m,
            test=getattr(minimax, norm),
            n_trials=3 + step,
            rng=step,
        )
        low, high = (low, gamma) if result.power[0] >= 0.5 else (gamma, high)
    return math.sqrt(low * high) * (n - 1)


def estimate_least_favourable_power(m: int) -> list[str]:
    tests = [
        nc.compare,
        minimax.operator,
        minimax.density,
        functools.partial(minimax.trimmed_operator, delta=0.5),
        literature.asymp_tw,
        minimax.frobenius,
    ]
    p, q = models.frobenius_pair(400, 0.5)
    applicability = [True, True, True, m == 1, m == 1, m > 1]
    return [
        f"{nc.power(p, q, m=m, test=test, n_trials=60).power[0]:.2f}" if is_applicable else ""
        for test, is_applicable in zip(tests, applicability, strict=True)
    ]


def main(work_directory: Path) -> None:
    designs = list(itertools.product((1000, 2000), (0.06, 0.12), (4, 8)))
    print_table_header(
        "Exponents of the separation; the paper's are 0.5, 0.5 and -0.5", "test", "n", "delta", "m"
    )
    for norm in ("frobenius", "operator"):
        separations = list(
            run_in_parallel(estimate_separation, [(norm, *design) for design in designs])
        )
        log_designs = np.column_stack([np.log(designs), np.ones(len(designs))])
        print_row(
            norm,
            *(
                f"{exponent:.2f}"
                for exponent in np.linalg.lstsq(log_designs, np.log(separations))[0][:3]
            ),
        )
    print_table_header(
        "Power on Lemma 4.2's pair",
        "m",
        "`compare`",
        "operator",
        "density",
        "trimmed",
        "Asymp-TW",
        "frobenius",
    )
    for m, cells in zip(
        (1, 2), run_in_parallel(estimate_least_favourable_power, [(1,), (2,)]), strict=True
    ):
        print_row(m, *cells)
