"""Dense reference implementations of least squares and of the permutation tests built on it.

They use no package code, except for `Study.load`.
"""

import itertools
from typing import NamedTuple

import netcontrast as nc
import networkx as nx
import numpy as np
import scipy.linalg
from hypothesis import strategies as st

from tests.support.graphs import sample_stack
from tests.support.two_group_oracle import dilate_if_directed

DESIGN_TYPES = ["two groups", "three groups", "trend", "within subjects", "repeated scans"]
#: For each alternative, a function of t that is large under that alternative.
TAIL_TRANSFORMS = {"two-sided": np.abs, "greater": np.positive, "less": np.negative}


class Study(NamedTuple):
    """Graphs and design arguments, with the equivalent linear model."""

    stack: np.ndarray
    directed: bool
    by: np.ndarray
    covariates: dict
    #: The observations: the graphs, or their means per subject and group.
    y: np.ndarray
    #: The regressors that encode `by`.
    x: np.ndarray
    #: The nuisance regressors.
    z: np.ndarray
    subjects: np.ndarray | None = None

    def load(self, **options):
        return nc.load(self.stack, directed=self.directed, format="matrix", **options)

    @property
    def design(self):
        return {
            "by": self.by,
            "covariates": self.covariates or None,
            "subjects": self.subjects,
            "covariate_model": "linear",
        }

    @property
    def contrast_count(self):
        return max(self.x.shape[1] - 1, 1)


def encode_indicators(values):
    return np.equal.outer(values, np.unique(values)).astype(float)


def make_study(
    rng, graph_count, n, design_type, density=0.6, directed=False, weighted=True, covariates=()
):
    stack = sample_stack(rng, graph_count, n, density, directed).astype(float)
    stack[:, 0, 1] = stack[:, 1, 0] = 1
    if weighted:
        weights = rng.normal(1, 2, stack.shape)
        stack *= weights if directed else weights + weights.transpose(0, 2, 1)
    by, subjects, y = np.array(list("ab" * graph_count))[:graph_count], None, stack
    if design_type == "three groups":
        by = rng.permutation(np.array(list("abc" * graph_count))[:graph_count])
    elif design_type == "trend":
        by = rng.normal(50, 10, graph_count)
    elif design_type == "within subjects":
        subjects = np.minimum(np.arange(graph_count) // 3, graph_count // 3 - 1)
    elif design_type == "repeated scans":
        subjects = np.arange(graph_count) // 2
        by = np.array(list("ab"))[subjects % 2]
    columns = {
        "age": rng.normal(40, 5, graph_count),
        "site": rng.permutation(np.arange(graph_count) % 2 == 0),
    }
    columns = {name: columns[name] for name in covariates}
    x = by[:, None] if design_type == "trend" else encode_indicators(by)
    z = np.column_stack([np.ones(graph_count), *columns.values()])
    if design_type == "within subjects":
        z = np.hstack([z, encode_indicators(subjects)])
    if subjects is not None:
        sessions = encode_indicators(2 * subjects + (by == "b"))
        averaging = (sessions / sessions.sum(0)).T
        y, x, z = np.tensordot(averaging, stack, 1), averaging @ x, averaging @ z
    return Study(stack, directed, by, columns, y, x, z, subjects)


@st.composite
def studies(draw, design_types=DESIGN_TYPES):
    """A Hypothesis strategy for `Study` objects."""
    return make_study(
        np.random.default_rng(draw(st.integers(0, 2**32))),
        graph_count=draw(st.sampled_from([15, 18, 70])),
        n=draw(st.integers(3, 9)),
        design_type=draw(st.sampled_from(design_types)),
        density=draw(st.sampled_from([0.05, 0.6, 1])),
        directed=draw(st.booleans()),
        weighted=draw(st.booleans()),
        covariates=draw(st.sampled_from([(), ("age",), ("site",), ("age", "site")])),
    )


def compute_residual_matrix(columns):
    return np.eye(len(columns)) - columns @ np.linalg.pinv(columns, rcond=1e-10)


def compute_residual_df(columns):
    return round(compute_residual_matrix(columns).trace())


def fit_least_squares(study, y, x=None):
    """Returns the coefficient of the first column of `x`, and t or F, for each column of `y`."""
    x = (study.x if x is None else x)[:, : study.contrast_count]
    full_design = np.hstack([x, study.z])
    reduced_rss, full_rss = (
        np.square(compute_residual_matrix(columns) @ y).sum(0) for columns in (study.z, full_design)
    )
    with np.errstate(all="ignore"):
        mean_square = np.maximum(reduced_rss - full_rss, 0) / study.contrast_count
        f = mean_square / (full_rss / compute_residual_df(full_design))
    f = np.where(reduced_rss < 1e-18, 0, np.where(full_rss < 1e-12 * reduced_rss, np.inf, f))
    slope = np.linalg.lstsq(full_design, y, rcond=1e-10)[0][0]
    return slope, np.sign(slope) * np.sqrt(f) if study.contrast_count == 1 else f


def get_edge_indices(study):
    n = study.y.shape[1]
    return np.nonzero(1 - np.eye(n)) if study.directed else np.triu_indices(n, 1)


def get_edge_matrix(study):
    """Returns the weights with one row per observation and one column per possible edge."""
    return study.y[:, *get_edge_indices(study)]


def remove_diagonal(gram, residual_matrix):
    """Subtracts the diagonal matrix that gives the residualized `gram` a zero diagonal."""
    residualized = residual_matrix @ gram @ residual_matrix
    diagonal = np.linalg.lstsq(residual_matrix**2, np.diag(residualized), rcond=1e-10)[0]
    return gram - np.diag(diagonal)


def compute_regression_statistics(study):
    """Returns the value of each test statistic under the study's design, keyed by name."""
    r, observation_count = compute_residual_matrix(study.z), len(study.y)
    edge_matrix, residual_x = get_edge_matrix(study), r @ study.x
    contrasts = scipy.linalg.orth(residual_x, rcond=1e-9).T
    residual_squares = np.square(np.tensordot(r, study.y, 1)).sum(0)
    variances = observation_count * residual_squares / compute_residual_df(study.z)
    d = dilate_if_directed(variances, study.directed).sum(1)
    d[d < 1e-20] = 0

    def apply_contrast(contrast):
        z = np.sqrt(observation_count) * np.tensordot(contrast, study.y, 1)
        return dilate_if_directed(z, study.directed)

    def compute_quadratic_form(gram):
        projection = remove_diagonal(contrasts.T @ contrasts, r)
        scale = np.trace(contrasts @ projection @ contrasts.T) / study.contrast_count
        scale *= residual_x[:, 0] @ residual_x[:, 0] if study.contrast_count == 1 else 1
        return np.trace(contrasts @ remove_diagonal(gram, r) @ contrasts.T) / scale

    gram = r @ edge_matrix @ edge_matrix.T @ r
    signal = remove_diagonal(gram, r)
    eigenvalues, eigenvectors = np.linalg.eigh(r @ signal @ r + gram - signal)
    is_positive = eigenvalues > 1e-9 * eigenvalues[-1]
    ridge = np.median(eigenvalues[is_positive]) if d.any() else 1
    shrunk = eigenvalues * is_positive / (1 + eigenvalues * is_positive / ridge)
    whitened_gram = eigenvectors * shrunk @ eigenvectors.T
    weights = study.stack[:, *get_edge_indices(study)]
    mean_square_weight = np.mean(weights[weights != 0] ** 2)
    tau = max(1, (d**2).sum() / d.sum() / mean_square_weight - 2) if d.any() else 1
    regularized_degrees = d + mean_square_weight * tau
    normalizer = np.sqrt(np.outer(regularized_degrees, regularized_degrees))
    degree_terms = [
        (z.sum(1) ** 2 - (z**2).sum(1))[d > 0] / d[d > 0] for z in map(apply_contrast, contrasts)
    ]
    operator_norms = [
        np.linalg.norm(apply_contrast(column / np.linalg.norm(column)) / normalizer, 2)
        for column in residual_x.T
    ]
    return {
        "density": np.sqrt(observation_count) * np.linalg.norm(contrasts @ edge_matrix.sum(1)),
        "degree": np.sum(degree_terms),
        "frobenius": compute_quadratic_form(gram),
        "spectral": np.sqrt(mean_square_weight) * max(operator_norms),
        "whitened": compute_quadratic_form(whitened_gram) / ridge,
    }


def enumerate_permuted_regressors(study):
    """Yields the residualized regressors in every order of the observations (Smith's scheme)."""
    residual_x = compute_residual_matrix(study.z) @ study.x
    return (residual_x[list(order)] for order in itertools.permutations(range(len(residual_x))))


def find_components(pairs):
    """Returns each connected component as a sorted list of vertex pairs."""
    vertex_sets = nx.connected_components(nx.Graph(pairs))
    return [sorted(pair for pair in pairs if pair[0] in vertices) for vertices in vertex_sets]


def compute_tfce_scores(pairs, statistics):
    """Returns the threshold-free cluster enhancement (TFCE) score of each vertex pair."""
    scores, previous_threshold = dict.fromkeys(pairs, 0.0), 0.0
    for threshold in sorted({value for value in statistics if value > 0}):
        selected = [
            pair for pair, value in zip(pairs, statistics, strict=True) if value >= threshold
        ]
        for component in find_components(selected):
            for pair in component:
                scores[pair] += len(component) ** 0.4 * (threshold**4 - previous_threshold**4) / 4
        previous_threshold = threshold
    return scores
