"""Type I error rate of each statistic under independent edges, and of `compare` on mouse data."""

import itertools
from pathlib import Path

import netcontrast as nc
import numpy as np
from netcontrast._edge_null import distribution
from scipy.stats import binom

from .common import build_model, list_mouse_files, print_row, print_table_header, run_in_parallel

#: Each case is (model, vertex count, mean degree, size of a, size of b, variant, trial count).
CASES = [
    ("uniform", 10, 3, 1, 1, "", 3000),
    ("uniform", 10, 1, 2, 2, "", 3000),
    ("uniform", 100, 1, 1, 1, "", 3000),
    ("hubs", 100, 5, 1, 4, "", 3000),
    ("blocks", 100, 10, 2, 2, "", 3000),
    ("hubs", 100, 3, 3, 2, "", 3000),
    ("blocks", 60, 10, 4, 4, "", 3000),
    ("hubs", 20, 3, 10, 10, "", 3000),
    ("uniform", 200, 100, 1, 1, "", 3000),
    ("hubs", 60, 5, 3, 3, "paired", 3000),
    ("uniform", 60, 5, 1, 1, "symmetric as directed", 3000),
    ("hubs", 60, 5, 2, 2, "symmetric as directed", 3000),
    ("uniform", 1000, 1, 1, 1, "large-graph methods", 3000),
    ("hubs", 1000, 3, 1, 4, "large-graph methods", 3000),
    ("blocks", 300, 100, 1, 1, "large-graph methods", 3000),
    ("hubs", 500, 5, 2, 2, "large-graph methods, symmetric as directed", 3000),
    ("uniform", 100_000, 1, 4, 4, "large-graph methods", 100),
    ("hubs", 100_000, 10, 1, 1, "", 200),
    ("blocks", 100_000, 5, 2, 2, "", 100),
]
VIEWS = ("density", "degree", "frobenius", "spectral", "local")
DEFAULT_MAX_RESAMPLED_PAIRS = distribution.MAX_RESAMPLED_PAIRS


def build_null_model(model_name: str, n: int, degree: float) -> nc.models.Model:
    if model_name == "blocks":
        return nc.models.block_model([n // 2] * 2, degree / n * np.array([[1.7, 0.3], [0.3, 1.7]]))
    return build_model(n, degree, heavy_tailed=model_name == "hubs")


def simulate_null_pvalues(
    model_name: str, n: int, degree: float, size_a: int, size_b: int, variant: str, trial_count: int
) -> np.ndarray:
    distribution.MAX_RESAMPLED_PAIRS = 0 if "large" in variant else DEFAULT_MAX_RESAMPLED_PAIRS
    model, rng, pvalues = build_null_model(model_name, n, degree), np.random.default_rng(0), []
    directed, paired = "directed" in variant, "paired" in variant
    for _ in range(trial_count):
        graphs = model.sample(size_a + size_b, rng=rng)
        if paired:
            subject_graphs = model.sample(size_a, rng=rng)
            graphs = [
                np.vstack(parts)
                for parts in zip(graphs, subject_graphs + subject_graphs, strict=True)
            ]
        if directed:
            graphs = [np.vstack([graph, graph[:, ::-1]]) for graph in graphs]
        data = nc.load(
            graphs[:size_a],
            graphs[size_a:],
            directed=directed,
            vertices=n,
            format="edgelist",
            threads=1,
        )
        result = nc.compare(
            data, alpha=0.001, null="graphs" if size_a > 4 else "edges", paired=paired, rng=rng
        )
        view_pvalues = [
            result.views[name].unadjusted_pvalue if name in result.views else np.nan
            for name in VIEWS
        ]
        pvalues.append([*view_pvalues, result.pvalue])
    return np.array(pvalues)


def format_rejection_rate(pvalues: np.ndarray, level: float) -> str:
    """Format the rate in per cent, with "!" if it is above `level` by a binomial test at 0.001."""
    rejection_count = np.count_nonzero(pvalues <= level)
    is_inflated = rejection_count > binom.isf(0.001, len(pvalues), level)
    return f"{100 * rejection_count / len(pvalues):.2g}" + ("!" if is_inflated else "")


def estimate_mouse_rejection_rates(m: int) -> list[str]:
    """Test all disjoint pairs of groups within each strain, and 200 random pairs between them."""
    b6, btbr = (
        [np.loadtxt(path, usecols=(0, 1), dtype=int) for path in list_mouse_files(name)]
        for name in ("B6", "BTBR")
    )
    groups, rng = list(itertools.combinations(range(8), m)), np.random.default_rng(0)
    disjoint_pairs = [(a, b) for a, b in itertools.combinations(groups, 2) if not set(a) & set(b)]
    rates = []
    for graphs_a, graphs_b, choices in (
        (b6, b6, disjoint_pairs),
        (btbr, btbr, disjoint_pairs),
        (b6, btbr, rng.choice(groups, (200, 2))),
    ):
        rejections = [
            nc.compare([graphs_a[k] for k in a], [graphs_b[k] for k in b], threads=1).reject
            for a, b in choices
        ]
        rates.append(f"{np.mean(rejections):.1%}")
    return rates


def main(work_directory: Path) -> None:
    print_table_header(
        "Per cent rejected at 0.05 / at 0.001",
        "model",
        "n",
        "degree",
        "sizes",
        "trials",
        *VIEWS,
        "omnibus",
    )
    for (model_name, n, degree, a, b, variant, trial_count), pvalues in zip(
        CASES, run_in_parallel(simulate_null_pvalues, CASES), strict=True
    ):
        levels = (0.05, 0.001) if trial_count > 1000 else (0.05,)
        cells = [
            ""
            if np.isnan(column).all()
            else " / ".join(format_rejection_rate(column, level) for level in levels)
            for column in pvalues.T
        ]
        print_row(
            f"{model_name}, {variant}".rstrip(", "),
            f"{n:,}",
            degree,
            f"{a}v{b}",
            f"{trial_count:,}",
            *cells,
        )

    sizes = (2, 3, 4)
    if list_mouse_files("B6"):
        print_table_header(
            "Random splits of the mice", "sizes", "within B6", "within BTBR", "B6 against BTBR"
        )
        for m, rates in zip(
            sizes,
            run_in_parallel(estimate_mouse_rejection_rates, [(m,) for m in sizes]),
            strict=True,
        ):
            print_row(f"{m}v{m}", *rates)
