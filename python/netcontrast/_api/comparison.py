"""The result classes of `compare`."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from .._output.result import OutputBlock, Result, escape_unprintable, format_pvalue, wrap_paragraph
from .._types import FloatArray
from .analysis_result import AnalysisResult
from .descriptor_summary import DescriptorPoints, format_descriptor_table

NO_VALID_TEST_VERDICT = "Inconclusive: no valid test applies to this autocorrelated series."


class NullSummary(NamedTuple):
    mean: float
    standard_deviation: float
    #: A sample from the null distribution, if it was resampled or enumerated.
    samples: FloatArray | None


@dataclasses.dataclass(frozen=True, eq=False)
class View(Result):
    """The result of one test statistic of `compare`.

    Attributes
    ----------
    statistic : float
        The observed value, as defined under Methods.
    pvalue, log_pvalue : float
        The p-value adjusted for the other views, which can be compared with `alpha` directly.
    unadjusted_pvalue : float
        The p-value of this view alone.
    method : str
        How the null distribution was computed.
    resample_count : int
        The number of resamples behind the p-value, or 0 if it needed none.
    stopped_early : bool
        Whether the view was cut short or skipped because it could not change the decision. Its
        p-value is then valid but may be far too large, and a skipped view's `statistic` is NaN.

    Examples
    --------
    >>> import netcontrast as nc
    >>> nc.compare([[(0, 1)]] * 4, [[]] * 4).views["density"].method
    'all 35 permutations'
    """

    _decision_attributes = ("pvalue",)

    statistic: float
    pvalue: float
    log_pvalue: float
    unadjusted_pvalue: float
    method: str
    resample_count: int
    stopped_early: bool
    _description: str = dataclasses.field(repr=False)
    _null_summary: NullSummary = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison(AnalysisResult):
    """The result of `compare`.

    Attributes
    ----------
    reject : bool
        Whether `pvalue` is at most `alpha`.
    conclusive : bool
        False if no data could have rejected, because `least_pvalue` is above `alpha`.
    pvalue, log_pvalue : float
        The omnibus p-value: the smallest adjusted p-value of any view. The natural logarithm stays
        finite where the p-value underflows.
    least_pvalue : float
        The smallest p-value that the design and the number of resamples allow.
    at_least_pvalue : bool
        Whether `pvalue` equals `least_pvalue`, so that it may understate the evidence.
    alpha : float
        The significance level.
    null : {"edges", "graphs", "vertices"}
        The source of variation under the null hypothesis: independent edges, whole graphs, or the
        sampling of vertices.
    reason : str
        The test procedure, why it was selected, and its assumptions.
    reference : str
        The reference distribution of the p-values: `"permutations"`, `"permutations and sign
        flips"`, `"placebo dates"`, `"independent edges"`, `"independent edges and permutations"`,
        `"cluster sign flips"`, `"cluster sign flips and permutations"`, or `"none"` if no valid
        test exists.
    resample_count : int
        The largest number of resamples of any view.
    exact : bool
        Whether no distribution was approximated. Monte Carlo p-values and tail bounds control the
        type I error, so they count as exact.
    model : str
        The groups, trend or interaction, and the encoding of each covariate.
    groups : tuple of str
        The group names, in order. A trend or an interaction has none.
    paired : bool
        Whether the graphs were compared within subjects.
    views : dict of str to View
        The result of each test statistic.
    sizes : dict of str to float
        The first group minus the second, or the coefficient of a trend or an interaction, in the
        weights' units: `edge_change` (edges, or total weight, per graph) and, where they are
        estimable, `frobenius` and `relative`. `effect_size` adds confidence intervals.
    distances : dict of str to dict of str to float
        With three to twenty groups, the pairwise Frobenius distances.
    pairwise_pvalues : dict of str to dict of str to float
        With three to twenty groups, the post-hoc p-value of each two, adjusted for all of them.
        They are tested only if `reject` is true, and are otherwise 1.
    contributions : dict of str to dict of str to list
        If `whitened` is significant, tables of the 20 `"pairs"` and `"vertices"` that contribute
        the largest `fraction` of it. They are descriptive, and are not tested. Above 500,000
        edges, they are computed only if no other view is significant.
    descriptors : dict of str to list
        With `aligned=False` or the view `"structure"`, one row per descriptor, the strongest first:
        its `family`, each group's mean, the `difference` or slope, its `direction`, and a `pvalue`
        that is adjusted for the other descriptors and views. Otherwise it is empty.
    timeline : dict of str to list
        For a single series with known times, the statistics of a step at each date: the columns
        `time` (of the first graph after the step), `tested`, and one per statistic. Otherwise it
        is empty.
    df : float
        The residual degrees of freedom or, with `clusters`, those of Bell and McCaffrey.
    seed : int or None
        The value of `rng` that reproduces the result. A generator that was already used has none.
    dropped : tuple of int
        The indices of the loaded graphs that `missing="drop"` excluded for a missing variable.
    notes : tuple of str
        Diagnostics that affect the interpretation.
    report : LoadReport
        A summary of the input.

    Examples
    --------
    >>> import netcontrast as nc
    >>> result = nc.compare([[(0, 1)]] * 4, [[]] * 4)
    >>> result.reject, result.exact, result.sizes["edge_change"]
    (True, True, 1.0)
    """

    reject: bool
    conclusive: bool
    pvalue: float
    log_pvalue: float
    least_pvalue: float
    at_least_pvalue: bool
    alpha: float
    null: Literal["edges", "graphs", "vertices"]
    reason: str
    reference: str
    resample_count: int
    exact: bool
    model: str
    groups: tuple[str, ...]
    paired: bool
    views: dict[str, View]
    sizes: dict[str, float]
    distances: dict[str, dict[str, float]]
    pairwise_pvalues: dict[str, dict[str, float]]
    contributions: dict[str, dict[str, list[Any]]] = dataclasses.field(repr=False)
    descriptors: dict[str, list[Any]] = dataclasses.field(repr=False)
    _descriptor_points: DescriptorPoints | None = dataclasses.field(repr=False)
    timeline: dict[str, list[Any]] = dataclasses.field(repr=False)
    _is_interaction: bool = dataclasses.field(repr=False)
    _sample_name: str = dataclasses.field(repr=False)

    @property
    def verdict(self) -> str:
        """The first line of the printed result."""
        marker = ", the smallest attainable" * (self.at_least_pvalue and self.conclusive)
        numbers = f"p = {format_pvalue(self.log_pvalue)}{marker} (alpha = {self.alpha:g})."
        if self.reference == "none":
            return NO_VALID_TEST_VERDICT
        if self.reject and self.reference == "placebo dates":
            return f"The change at this date stands out from other dates: {numbers}"
        if not self.conclusive:
            return f"Inconclusive: the smallest attainable p is {self.least_pvalue:.3g}; {numbers}"
        if not self.reject:
            effect = "interaction" if self._is_interaction else "difference"
            return f"No {effect} detected: {numbers}"
        if self.null == "vertices":
            return f"The two graphs are not vertex samples of one population: {numbers}"
        if sum(map(len, self.report.n_edges)) == 2:
            return f"The two graphs differ by more than independent edge noise: {numbers}"
        if self._is_interaction:
            return f"The interaction is significant: {numbers}"
        return f"{'The groups differ' if self.groups else 'The graphs follow a trend'}: {numbers}"

    def _build_output_blocks(self) -> list[OutputBlock]:
        rows: list[Sequence[object]] = [("view", "adjusted p", "", "detects", "method")]
        for name, view in self.views.items():
            marker = "*" if view.pvalue <= self.alpha else ""
            description = view._description
            rows.append((name, format_pvalue(view.log_pvalue), marker, description, view.method))
        accuracy = "exact" if self.exact else "approximate"
        return [
            self.verdict,
            rows,
            wrap_paragraph(f"Model: {self.model}."),
            wrap_paragraph(f"Null: {self.null} ({accuracy}). {self.reason}"),
            *self._format_notes(),
            *(format_descriptor_table(self.descriptors, self.alpha) if self.descriptors else ()),
            *self._describe_contributions(),
            *self._describe_peak(),
            *self._build_effect_size_blocks(),
            str(self.report),
        ]

    def _describe_contributions(self) -> list[str]:
        significant = [name for name, view in self.views.items() if view.pvalue <= self.alpha]
        if not self.contributions or significant != ["whitened"]:
            return []
        pairs, vertices = (
            list(zip(*self.contributions[kind].values(), strict=True))[:3]
            for kind in ("pairs", "vertices")
        )
        pair_text = ", ".join(f"{one} - {other} ({fraction:.1%})" for one, other, fraction in pairs)
        vertex_text = ", ".join(f"{vertex} ({fraction:.1%})" for vertex, fraction in vertices)
        text = f"pairs {pair_text}; vertices {vertex_text}."
        prefix = "Largest contributions to whitened (descriptive, not tested): "
        return [wrap_paragraph(prefix + escape_unprintable(text))]

    def _describe_peak(self) -> list[str]:
        if not any(values := self.timeline.get("frobenius", [])):
            return []
        time = self.timeline["time"][values.index(max(values))]
        return [
            f"Timeline: the frobenius statistic peaks at {str(time).removesuffix(' 00:00:00')}."
        ]

    def _build_effect_size_blocks(self) -> list[OutputBlock]:
        blocks: list[OutputBlock] = []
        if self.distances:
            blocks += ["Frobenius distances:", _format_matrix(self.distances, 4)]
        if self.pairwise_pvalues and self.reject:
            blocks += ["Adjusted post-hoc p-values:", _format_matrix(self.pairwise_pvalues, 3)]
        if not self.sizes:
            return blocks
        unit = "total weight" if self.report.weighted else "edges"
        change = f"{self.sizes['edge_change']:+,.6g} {unit}"
        text = change + (
            " in the interaction" if self._is_interaction else " per unit of the trend"
        )
        if self.groups:
            order = " minus ".join(map(escape_unprintable, self.groups))
            text = f"{change} per {self._sample_name} ({order})"
        if "frobenius" in self.sizes:
            text += f"; Frobenius distance {self.sizes['frobenius']:.4g}"
        if "relative" in self.sizes:
            text += f" (relative {self.sizes['relative']:.2g})"
        return [wrap_paragraph(f"Effect size: {text}.")]


def _format_matrix(table: dict[str, dict[str, float]], digit_count: int) -> list[Sequence[object]]:
    rows = [
        (name, *(f"{row[other]:.{digit_count}g}" if other in row else "" for other in table))
        for name, row in table.items()
    ]
    return [("", *table), *rows]
