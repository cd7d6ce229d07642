"""Power curves of all tests. Writes power.png to the current directory.

To include graspologic, set `GRASPOLOGIC_PYTHON` to an interpreter that has it installed.
"""

import contextlib
import functools
import itertools
import math
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import netcontrast as nc
import numpy as np
from netcontrast import literature, minimax, models

from .common import print_row, print_table_header, run_in_parallel, select_null, to_csr

VERTEX_COUNT, EDGE_PROBABILITY, TRIAL_COUNT, SLOW_TRIAL_COUNT = 200, 0.3, 100, 20
ALTERNATIVES = ("density", "degrees", "planted subgraph", "unstructured")
GROUP_SIZES = (1, 2, 4)
type PowerCurve = dict[float, float]


def build_alternative(alternative: str, effect: float, rng: np.random.Generator) -> models.Model:
    """Return the model of group b, whose affected edge probabilities change by `effect`."""
    if alternative == "unstructured":
        return models.frobenius_pair(VERTEX_COUNT, 2 * EDGE_PROBABILITY, effect, rng=rng)[1]
    affected_blocks = {
        "density": [[1, 1], [1, 1]],
        "degrees": [[1, 1], [1, 0]],
        "planted subgraph": [[1, 0], [0, 0]],
    }
    return models.block_model(
        [VERTEX_COUNT // 10, VERTEX_COUNT - VERTEX_COUNT // 10],
        EDGE_PROBABILITY + effect * np.array(affected_blocks[alternative]),
    )


def select_tests(m: int) -> dict[str, Callable[[nc.Data], Any]]:
    tests: dict[str, Any] = {
        "compare": lambda data: nc.compare(data, null=select_null(m)),
        "paper, density": minimax.density,
        "paper, operator": minimax.operator,
    }
    if m == 1:
        return tests | {
            "Asymp-TW": literature.asymp_tw,
            "Boot-ASE": functools.partial(literature.boot_ase, n_resamples=19),
        }
    tests |= {"paper, frobenius": minimax.frobenius, "Asymp-Normal": literature.asymp_normal}
    if m >= 4:
        tests |= {
            "Boot-Frobenius": functools.partial(literature.boot_frobenius, n_resamples=199),
            "Boot-Spectral": literature.boot_spectral,
        }
    return tests


def is_rejected(test: Callable[[nc.Data], Any], data: nc.Data) -> bool:
    try:
        return bool(test(data).reject)
    except nc.InputError:
        return False


@contextlib.contextmanager
def start_graspologic() -> Iterator[Callable[[list[Any]], float]]:
    command = [
        os.environ["GRASPOLOGIC_PYTHON"],
        "-W",
        "ignore",
        "-I",
        str(Path(__file__).with_name("graspologic_pvalues.py")),
    ]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        subprocess.Popen(command, env=environment, **pipes) as child,
    ):

        def estimate_power(samples: list[Any]) -> float:
            np.save(
                f"{temporary_directory}/pairs.npy",
                [[to_csr(graph, VERTEX_COUNT).toarray() for (graph,) in pair] for pair in samples],
            )
            print(f"{temporary_directory}/pairs.npy", file=child.stdin, flush=True)
            return float(np.mean(np.array(child.stdout.readline().split(), float) <= 0.05))

        yield estimate_power


def estimate_power_curves(alternative: str, m: int) -> dict[str, PowerCurve]:
    """Estimate each test's power at effect 0 and along a geometric grid, until it reaches 0.9."""
    max_effect = EDGE_PROBABILITY if alternative == "unstructured" else 1 - EDGE_PROBABILITY
    min_effects = {
        "density": 0.004,
        "degrees": 0.02,
        "planted subgraph": 0.18,
        "unstructured": 0.06,
    }
    min_effect = min_effects[alternative] / math.sqrt(m)
    grid = [
        0.0,
        *itertools.takewhile(
            lambda effect: effect <= max_effect, (min_effect * 1.3**k for k in range(99))
        ),
    ]
    rng, tests = np.random.default_rng(0), select_tests(m)
    curves: dict[str, PowerCurve] = {name: {} for name in tests}
    with contextlib.ExitStack() as stack:
        if m == 1 and "GRASPOLOGIC_PYTHON" in os.environ:
            estimate_graspologic_power = stack.enter_context(start_graspologic())
            curves["graspologic"] = {}
        for step, effect in enumerate(grid):
            active_tests = [
                name for name, curve in curves.items() if max(curve.values(), default=0) < 0.9
            ]
            samples = [
                (
                    models.erdos_renyi(VERTEX_COUNT, EDGE_PROBABILITY).sample(m, rng=rng),
                    build_alternative(alternative, effect, rng).sample(m, rng=rng),
                )
                for _ in range(TRIAL_COUNT)
            ]
            datasets = [nc.load(*sample, threads=1) for sample in samples]
            for name in active_tests:
                if name not in ("Boot-ASE", "graspologic"):
                    curves[name][effect] = float(
                        np.mean([is_rejected(tests[name], data) for data in datasets])
                    )
                elif step % 2 == 0:
                    rejections = (
                        is_rejected(tests[name], data) for data in datasets[:SLOW_TRIAL_COUNT]
                    )
                    curves[name][effect] = (
                        estimate_graspologic_power(samples[:SLOW_TRIAL_COUNT])
                        if name == "graspologic"
                        else float(np.mean(list(rejections)))
                    )
    return curves


def interpolate_detectable_effect(curve: PowerCurve) -> float:
    """Return the effect at which power first reaches 0.8, by linear interpolation."""
    for (low_effect, low_power), (high_effect, high_power) in itertools.pairwise(curve.items()):
        if high_power >= 0.8:
            return float(np.interp(0.8, [low_power, high_power], [low_effect, high_effect]))
    return math.inf


def plot_power_curves(results: dict[tuple[str, int], dict[str, PowerCurve]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 7.5), layout="constrained")
    names = list(dict.fromkeys(itertools.chain(*results.values())))
    lines = {}
    for axes, ((alternative, m), curves) in zip(
        figure.subplots(len(GROUP_SIZES), len(ALTERNATIVES), sharey=True).T.flat,
        results.items(),
        strict=True,
    ):
        for name, curve in curves.items():
            style = (
                {"color": "black", "linewidth": 2.5}
                if name == "compare"
                else {"color": f"C{names.index(name) - 1}"}
            )
            (lines[name],) = axes.semilogx(list(curve)[1:], list(curve.values())[1:], **style)
        axes.axhline(0.8, color="grey", linewidth=0.5)
        axes.set_title(f"{alternative}, {m}v{m}", fontsize=10)
        axes.tick_params(which="minor", labelbottom=False)
    figure.supxlabel("change in edge probability (simulated)")
    figure.supylabel("power at 0.05")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=5)
    figure.savefig("power.png", dpi=80)


def build_community_shift_pair(
    n: int, degree: int, m: int, relative_effect: float
) -> tuple[models.Model, models.Model]:
    """Return the pair of Lemma 5.2, at `relative_effect` times the spectral detection threshold."""
    return models.operator_pair(
        n, 2 * degree / n, degree / n * relative_effect * math.sqrt(2 / (degree * m))
    )


def estimate_power_near_threshold(n: int, degree: int, m: int, trial_count: int) -> list[str]:
    scenarios = [(1.3, nc.compare)] + [
        (relative_effect, literature.asymp_normal) for relative_effect in (1.3, 3.0) if m > 1
    ]
    results = (
        nc.power(
            *build_community_shift_pair(n, degree, m, relative_effect),
            m=m,
            test=test,
            n_trials=trial_count,
        )
        for relative_effect, test in scenarios
    )
    return [*(f"{result.power[0]:.2f}" for result in results), "", ""][:3]


def main(work_directory: Path) -> None:
    cases = [(2000, 20, 1, 100), (2000, 20, 2, 100), (2000, 20, 4, 100), (100_000, 10, 1, 100)]
    print_table_header(
        "Power on shifted communities",
        "n",
        "degree",
        "m",
        "trials",
        "`compare`, s = 1.3",
        "Asymp-Normal, s = 1.3",
        "Asymp-Normal, s = 3",
    )
    for case, cells in zip(
        cases, run_in_parallel(estimate_power_near_threshold, cases), strict=True
    ):
        print_row(*case, *cells)

    designs = list(itertools.product(ALTERNATIVES, GROUP_SIZES))
    results = dict(zip(designs, run_in_parallel(estimate_power_curves, designs), strict=True))
    plot_power_curves(results)
    names = list(dict.fromkeys(itertools.chain(*results.values())))
    print_table_header(
        "The change needed for power 0.8", "change", "m", *names, "`compare` over the best other"
    )
    for (alternative, m), curves in results.items():
        effects = {name: interpolate_detectable_effect(curve) for name, curve in curves.items()}
        ratio = effects["compare"] / min(
            effect for name, effect in effects.items() if name != "compare"
        )
        cells = [
            ""
            if name not in effects
            else "never"
            if effects[name] == math.inf
            else f"{effects[name]:.3f}"
            for name in names
        ]
        print_row(alternative, m, *cells, f"{ratio:.2f}" if 0 < ratio < math.inf else "")
    print_row(
        "level",
        "",
        *(
            f"{np.mean([curves[name][0.0] for curves in results.values() if name in curves]):.1%}"
            for name in names
        ),
        "",
    )
