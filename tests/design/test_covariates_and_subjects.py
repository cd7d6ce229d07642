"""Spline and categorical covariates, and repeated graphs of one subject."""

import netcontrast as nc
import numpy as np
import pytest
from netcontrast._cli import main
from scipy.interpolate import CubicSpline

from tests.support.graphs import sample_gaussian_stack
from tests.support.level import assert_level
from tests.support.results import get_view_pvalues


def compute_t(y, label, nuisance):
    design = np.column_stack([label, np.ones(len(y)), nuisance])
    coefficients, residual_squares, *_ = np.linalg.lstsq(design, y)
    variance = (
        residual_squares[0] / (len(y) - design.shape[1]) * np.linalg.inv(design.T @ design)[0, 0]
    )
    return coefficients[0] / np.sqrt(variance)


def get_first_pair_t(stack, **design):
    table = nc.locate(stack, places="pairs", n_resamples=19, **design).table("pairs")
    return table["t"][list(zip(table["source"], table["target"], strict=True)).index((0, 1))]


@pytest.mark.parametrize(
    ("count", "quantiles"), [(60, [0.05, 0.5, 0.95]), (200, [0.05, 0.35, 0.65, 0.95])]
)
def test_spline_model_equals_scipy_natural_spline(count, quantiles):
    stack, label = sample_gaussian_stack(count), np.arange(count) % 2
    age = np.random.default_rng(1).lognormal(size=count)
    knots = np.quantile(age, quantiles)
    spline, inside = (
        CubicSpline(knots, np.eye(len(knots)), bc_type="natural"),
        age.clip(*knots[[0, -1]]),
    )
    basis = spline(inside) + spline(inside, 1) * (age - inside)[:, None]
    actual = get_first_pair_t(stack, by=label, covariates={"age": age})
    assert actual == pytest.approx(compute_t(stack[:, 0, 1], 1 - label, basis[:, 1:]))
    linear = get_first_pair_t(stack, by=label, covariates={"age": age}, covariate_model="linear")
    assert linear == pytest.approx(compute_t(stack[:, 0, 1], 1 - label, age))


@pytest.mark.parametrize(
    ("values", "covariate_model", "encoding"),
    [
        (np.arange(60) // 15 + 1, "spline", "4 levels"),
        (np.arange(60) // 5, "spline", "12 levels"),
        (np.arange(60) // 15 + 1, "linear", "linear"),
        (np.arange(60) // 4, "spline", "spline with 3 knots"),
        (np.arange(60) // 15 + 20, "spline", "spline with 3 knots"),
        (np.maximum(np.arange(60.0) - 45, 0) ** 2, "spline", "spline with 3 knots"),
        (np.arange(58) * 0.1, "spline", "linear"),
    ],
)
def test_model_text_names_the_encoding(values, covariate_model, encoding):
    design = {"by": np.arange(len(values)) % 2, "covariates": {"x": values}}
    stack = sample_gaussian_stack(len(values))
    result = nc.compare(stack, **design, covariate_model=covariate_model, n_resamples=19)
    assert f"x ({encoding})" in result.model


def test_spline_removes_a_curved_confounder():
    rng, rejections = np.random.default_rng(0), {"spline": [], "linear": []}
    for trial in range(600):
        motion = rng.uniform(-1, 1, 60)
        stack = sample_gaussian_stack(60, seed=trial) + 0.7 * motion[:, None, None] ** 2
        data, label = nc.load(stack, threads=1), rng.random(60) < 0.1 + 0.8 * motion**2
        for model in ("spline", "linear")[: 1 + (trial < 30)]:
            design = {"by": label, "covariates": motion, "covariate_model": model}
            result = nc.compare(data, **design, views="frobenius", n_resamples=99, rng=rng)
            rejections[model].append(result.reject)
    assert np.mean(rejections.pop("linear")) > 0.5
    assert_level(rejections)


def test_runs_of_one_session_are_averaged():
    runs, sessions = sample_gaussian_stack(48), np.arange(48) // 3
    result = nc.compare(runs, by=sessions % 2, subjects=sessions // 2)
    means = runs.reshape(16, 3, *runs.shape[1:]).mean(axis=1)
    expected = nc.compare(means[::2], means[1::2], paired=True)
    assert get_view_pvalues(result) == pytest.approx(get_view_pvalues(expected))


@pytest.mark.parametrize("name", ["subject", "participant_id", "SUB_ID", "Patient ID"])
def test_repeated_subject_ids_require_a_decision(name):
    table = {name: np.arange(12) // 2, "group": np.arange(12) // 6}
    data = nc.load(sample_gaussian_stack(12), table=table)
    for analysis in (nc.compare, nc.locate, nc.effect_size):
        with pytest.raises(nc.InputError, match=f'subjects="{name}".*subjects=False'):
            analysis(data, by="group")
    assert "(3)" in nc.compare(data, by="group", subjects=name).model
    assert "(6)" in nc.compare(data, by="group", subjects=False).model


@pytest.mark.parametrize(
    "column", [{"subject": range(12)}, {"patient": [0, 1] * 6}, {"subtype": [1, 2, 3] * 4}]
)
def test_other_columns_need_no_decision(column):
    data = nc.load(sample_gaussian_stack(12), table=column | {"group": np.arange(12) // 6})
    assert "(6)" in nc.compare(data, by="group").model


def test_command_line_can_override_repeated_subjects(tmp_path, capsys):
    np.save(tmp_path / "graphs.npy", sample_gaussian_stack(12))
    rows = "".join(f"s{index // 2},g{index // 6}\n" for index in range(12))
    (tmp_path / "table.csv").write_text(f"subject,group\n{rows}")
    arguments = ["compare", str(tmp_path / "graphs.npy"), "--table", str(tmp_path / "table.csv")]
    assert main([*arguments, "--by", "group"]) == 2
    assert "--no-subjects" in capsys.readouterr().err
    assert main([*arguments, "--by", "group", "--no-subjects", "--covariate-model", "linear"]) == 0
