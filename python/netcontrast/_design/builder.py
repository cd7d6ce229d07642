"""Builds the design from `by`, covariates, subjects and clusters."""

import dataclasses

import numpy as np

from .._errors import Hint, InputError
from .._output.result import escape_unprintable, join_words, pluralize
from .._types import IntArray
from .covariates import CovariateModel, expand_covariate
from .design_matrix import DesignMatrix, TwoGroups
from .exchangeability import count_arrangements
from .interactions import describe_coefficient
from .partition import Partition, factorize_rows
from .regression import Residualizer, compute_row_norms
from .series import TimeOrder
from .variables import ModelVariable

#: Categorical covariates restrict the permutations only if at least this many remain.
_MIN_RESTRICTED_PERMUTATIONS = 1000
#: A comparison within subjects gets a note if it uses less of the variation in `by` than this.
_MIN_WITHIN_SUBJECT_FRACTION = 0.5


def build_design(
    by: ModelVariable,
    covariates: list[ModelVariable],
    subjects: IntArray | None,
    covariate_model: CovariateModel = "spline",
    series: TimeOrder | None = None,
    clusters: IntArray | None = None,
) -> DesignMatrix:
    """Build the design from one value per sample. `subjects` holds consecutive indices."""
    sample_count = len(by.values)
    observation_indices, permuted_unit, approximation_reason = np.arange(sample_count), "graphs", ""
    if subjects is not None:
        if clusters is not None and not Partition(subjects).is_constant_within(clusters):
            raise InputError("clusters must be constant within subjects; a subject has two values")
        # Repeated samples of a subject at one level share noise, so they form one observation.
        sessions = Partition(np.column_stack([subjects, by.raw_values]))
        is_between_subjects = len(sessions) == subjects.max() + 1
        if len(sessions) < sample_count:
            observation_indices = sessions.indices
            permuted_unit = "subjects' mean graphs" if is_between_subjects else "mean graphs"
            by, *covariates = (_aggregate_variable(each, sessions) for each in (by, *covariates))
            subjects = subjects[sessions.first_members]
            clusters = None if clusters is None else clusters[sessions.first_members]
            series = series and _aggregate_series(series, sessions.indices)
        if np.ptp(sessions.sizes):
            approximation_reason = (
                "subjects have unequal numbers of graphs, so their means have unequal variances"
            )
        if is_between_subjects:
            subjects = None
    terms = [*covariates, *by.components]
    if covariate_model == "spline":
        terms = [expand_covariate(term) for term in terms]
    covariates, main_effects = terms[: len(covariates)], terms[len(covariates) :]

    observation_count = len(by.values)
    if clusters is not None and len(np.unique(clusters)) == observation_count:
        clusters = None
    # Subjects differ in their own slopes, so visits are not exchangeable in an interaction.
    dependent_labels = subjects if clusters is None and by.components else clusters
    nuisance = _build_nuisance_model(terms, subjects, dependent_labels, observation_count)
    blocks, block_names = _choose_blocks(by, covariates, subjects)
    if not blocks.is_constant_within(np.column_stack([nuisance.strata, nuisance.basis.T.round(9)])):
        approximation_reason = "covariates vary among the permuted graphs and are regressed out"
    if block_names:
        permuted_unit += f" within {join_words(block_names)}"

    description = _describe_model(by, covariates, main_effects)
    description += ", within subjects" * (subjects is not None)
    if clusters is not None:
        description += f", in {pluralize(len(np.unique(clusters)), 'cluster')}"
    is_plain = observation_count == sample_count and clusters is None
    design = DesignMatrix(
        by=by,
        covariates=covariates,
        nuisance=nuisance,
        observation_indices=observation_indices,
        subject_indices=np.arange(observation_count) if subjects is None else subjects,
        exchangeability_blocks=blocks.indices,
        model_description=description,
        permutation_description=permuted_unit,
        approximation_reason=approximation_reason,
        two_groups=_detect_two_groups(by, nuisance, subjects) if is_plain else None,
        series=series,
        has_declared_clusters=clusters is not None,
    )
    _check_testable(design)
    if subjects is None:
        return design
    return dataclasses.replace(design, notes=tuple(_describe_discarded_variation(design, terms)))


def _build_nuisance_model(
    terms: list[ModelVariable], subjects: IntArray | None, clusters: IntArray | None, count: int
) -> Residualizer:
    strata = np.zeros(count, np.int64) if subjects is None else subjects
    if subjects is not None:
        # The subjects' means absorb a term that is constant within subjects.
        partition = Partition(subjects)
        terms = [term for term in terms if not partition.is_constant_within(term.values)]
    elif factors := [term for term in terms if term.levels]:
        # Strata cost less than indicator columns, so the factor with the most levels defines them.
        strata = max(factors, key=lambda factor: len(factor.levels)).values
    columns = [np.empty((count, 0)), *(term.columns for term in terms if term.values is not strata)]
    return Residualizer(
        strata, np.hstack(columns), None if clusters is None else Partition(clusters)
    )


def _choose_blocks(
    by: ModelVariable, covariates: list[ModelVariable], subjects: IntArray | None
) -> tuple[Partition, list[str]]:
    """Return the exchangeability blocks, and the names of the variables that define them."""
    subject_blocks = np.zeros(len(by.values), np.int64) if subjects is None else subjects
    names = [] if subjects is None else ["subjects"]
    # Within the levels of both main effects, an interaction would be constant.
    main_effect = sorted(by.components, key=lambda each: len(each.levels))[-1:]
    if factors := [each for each in (*covariates, *main_effect) if each.levels]:
        blocks = Partition(np.column_stack([subject_blocks, *(each.values for each in factors)]))
        labels = factorize_rows(by.raw_values)
        if count_arrangements(labels, blocks.indices) >= _MIN_RESTRICTED_PERMUTATIONS:
            return blocks, names + [escape_unprintable(factor.name) for factor in factors]
    return Partition(subject_blocks), names


def _aggregate_variable(variable: ModelVariable, sessions: Partition) -> ModelVariable:
    if not sessions.is_constant_within(variable.values):
        return ModelVariable(variable.name, sessions.compute_means(variable.columns.T).T)
    return dataclasses.replace(
        variable,
        values=variable.values[sessions.first_members],
        components=tuple(_aggregate_variable(each, sessions) for each in variable.components),
    )


def _aggregate_series(series: TimeOrder, observation_indices: IntArray) -> TimeOrder:
    """Give each observation the time of its first sample."""
    observations = observation_indices[series.order]
    positions = np.sort(np.unique(observations, return_index=True)[1])
    return TimeOrder(
        observations[positions], [series.times[position] for position in positions.tolist()]
    )


def _describe_model(
    by: ModelVariable, covariates: list[ModelVariable], main_effects: list[ModelVariable]
) -> str:
    name = "" if by.name == "by" else escape_unprintable(by.name)
    text = f"a trend in {name}" if name else "a trend"
    if by.components:
        definition = f"{by.contrast_count} coefficients"
        if by.contrast_count == 1:
            definition = describe_coefficient(by)
        text = f"the interaction {name} ({definition})"
    elif by.levels:
        group_sizes = zip(by.levels, np.bincount(by.values), strict=True)
        groups = [f"{escape_unprintable(level)} ({size:,})" for level, size in group_sizes]
        text = (" against " if len(groups) == 2 else ", ").join(groups)
        text = f"{name}: {text}" if name else text
    if terms := main_effects + covariates:
        text += f", adjusted for {', '.join(map(str, terms))}"
    return text


def _describe_discarded_variation(design: DesignMatrix, terms: list[ModelVariable]) -> list[str]:
    columns = design.by.columns.T - design.by.columns.T[:, :1]
    pooled = _build_nuisance_model(terms, None, None, design.observation_count)
    within, total = (
        compute_row_norms(model.compute_residuals(columns / np.abs(columns).max()).ravel()) ** 2
        for model in (design.nuisance, pooled)
    )
    if within >= _MIN_WITHIN_SUBJECT_FRACTION * total:
        return []
    return [
        f"Only {100 * within / total:.2g}% of the variation in "
        f"{escape_unprintable(design.by.name)} is within subjects, and the test uses no other. "
        "Pass the same ids as clusters= instead of subjects= to use the variation between "
        "subjects too."
    ]


def _detect_two_groups(
    by: ModelVariable, nuisance: Residualizer, subjects: IntArray | None
) -> TwoGroups | None:
    if len(by.levels) != 2 or len(nuisance.basis):
        return None
    a_count, stratum_count = int(np.sum(by.values == 0)), len(nuisance.stratum_sizes)
    if subjects is None:
        order = np.argsort(by.values, kind="stable").tolist()
        return TwoGroups(order, a_count, paired=False) if stratum_count == 1 else None
    if stratum_count * 2 == len(by.values) == len(set(2 * subjects + by.values)):
        return TwoGroups(np.lexsort((subjects, by.values)).tolist(), a_count, paired=True)
    return None


def _check_testable(design: DesignMatrix) -> None:
    name = repr(design.by.name) if design.by.name else "the group label"
    hints = [Hint("clusters", when="instead of subjects")] if design.is_within_subjects else []
    if design.residual_df < 1 and design.two_groups is None:
        raise InputError(
            f"the model must leave at least 1 residual degree of freedom; {name} and the "
            f"covariates leave no degrees of freedom with "
            f"{pluralize(design.observation_count, 'observation')}",
            hints,
        )
    if design.nuisance.with_columns(design.tested_columns).residual_df != design.residual_df:
        raise InputError(
            f"{name} is collinear with the covariates, so its effect cannot be estimated", hints
        )
