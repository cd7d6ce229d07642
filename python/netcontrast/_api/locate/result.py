"""The result classes of `locate`."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ... import _validation
from ..._design import ModelVariable
from ..._errors import Hint, InputError
from ..._output.deferred import Deferred
from ..._output.result import OutputBlock, Result, pluralize, wrap_paragraph
from ..._types import FloatArray, Label
from ..analysis_result import AnalysisResult
from ..comparison import NO_VALID_TEST_VERDICT
from .estimates import NumericColumns

type UnitKind = Literal["vertices", "pairs", "blocks", "components"]
UNIT_KINDS: tuple[UnitKind, ...] = ("vertices", "pairs", "blocks", "components")
#: Columns by name, as `pandas.DataFrame` and `polars.DataFrame` accept them.
type ResultColumns = dict[str, Any]

_SINGULAR_NAMES = {
    "vertices": "vertex",
    "pairs": "pair",
    "blocks": "block",
    "components": "component",
}
_PRINTED_COLUMNS = (
    "vertex",
    "source",
    "target",
    "pairs",
    "vertices",
    "direction",
    "difference",
    "t",
    "F",
    "evidence",
    "pvalue",
)
_MAX_PRINTED_ROWS = 10
_ISOLATED_VERTEX_VALUES = {
    "direction": "neither",
    "evidence": "degree",
    "raw_pvalue": 1.0,
    "pvalue": 1.0,
}


@dataclasses.dataclass(frozen=True)
class UnitTables:
    """The numeric table of each tested unit kind, and the labels for their indices."""

    columns: dict[UnitKind, NumericColumns]
    labels: Sequence[Label]
    isolated_labels: Sequence[Label]
    communities: Sequence[Label]
    score_types: Sequence[str]
    by: ModelVariable
    has_all_pairs: bool
    #: The values of the columns that are the same for every unit.
    constants: dict[str, float]
    #: The value of each of the first pairs in each observation.
    pair_values: FloatArray | None

    def to_labelled_columns(self, kind: UnitKind, row_count: int | None = None) -> ResultColumns:
        """Return the first `row_count` rows as lists, with labels in place of indices."""
        columns = {name: column[:row_count] for name, column in self.columns[kind].items()}
        endpoint_labels = self.communities if kind == "blocks" else self.labels
        lookups = dict.fromkeys(("vertex", "source", "target"), endpoint_labels)
        lookups["evidence"] = self.score_types
        table: ResultColumns = {}
        for name, column in columns.items():
            if name == "difference":
                table["direction"] = self._describe_directions(columns)
            values = column.tolist()
            if name in ("t", "F") and kind != "components":
                missing = {key: math.nan for key in ("ci_low", "ci_high") if key not in table}
                constants = (missing | self.constants).items()
                table |= {key: [value] * len(values) for key, value in constants}
            table[name] = [lookups[name][index] for index in values] if name in lookups else values
        return table

    def _describe_directions(self, columns: NumericColumns) -> list[str]:
        difference, labels = columns["difference"], [*self.by.direction_labels, "neither"]
        indices = (difference < 0).astype(np.intp)
        if len(self.by.levels) > 2:
            indices = np.argmax([columns[f"mean_{name}"] for name in self.by.levels], axis=0)
        statistics = columns["t"] if "t" in columns else columns["F"]
        is_zero = (difference == 0) | (np.abs(statistics) < 1e-9)
        return [labels[index] for index in np.where(is_zero, -1, indices).tolist()]

    def count_significant_units(self, kind: UnitKind, alpha: float) -> int:
        return int(np.count_nonzero(self.columns[kind]["pvalue"] <= alpha))


@dataclasses.dataclass(frozen=True, eq=False)
class Component(Result):
    """A significant connected set of pairs. The inference applies to the set, not to any one pair.

    Attributes
    ----------
    pairs : tuple of tuple
        The two endpoints of each pair.
    vertices : tuple
        The sorted endpoints of all pairs.
    pvalue : float
        The p-value, adjusted for all tested units.

    Examples
    --------
    >>> import netcontrast as nc
    >>> path = [(0, 1), (1, 2)]
    >>> result = nc.locate([path] * 4, [[]] * 4, places="components", cluster_threshold=3)
    >>> result.components[0].vertices
    (0, 1, 2)
    """

    pairs: tuple[tuple[Label, Label], ...]
    vertices: tuple[Label, ...]
    pvalue: float


@dataclasses.dataclass(frozen=True, eq=False)
class Locations(AnalysisResult):
    """The result of `locate`, with the most significant units first.

    Attributes
    ----------
    vertices, pairs, blocks : tuple
        The significant vertices, pairs of vertices, and pairs of communities.
    components : tuple of Component
        The significant connected sets of pairs.
    vertex_table, pair_table, block_table : dict of str to list
        The significant units with their direction, score and adjusted p-value. `table` returns
        all units and more columns.
    loadings : dict of str to array_like
        Each vertex's entry in the leading eigenvector of the spectral view, if vertices were
        tested. They are descriptive only. For large graphs they are computed on first use, and
        until then the result keeps the graphs in memory.
    places : tuple of str
        The unit kinds that were tested, and that share `alpha`.
    communities : dict
        Each vertex's community, in the order of the argument.
    alpha : float
        The family-wise error rate or, under `control="fdr"`, the false discovery rate.
    control : {"fwer", "fdr"}
        The error rate that is controlled.
    conclusive : bool
        False if no unit could have been significant, for any data.
    least_pvalue : float
        The smallest adjusted p-value that the design and the number of resamples allow.
    null, reason, reference, resample_count, exact, model, groups, df, seed, dropped
        As in `Comparison`.
    notes : tuple of str
        Unit kinds that cannot be significant at this sample size, and vertices that `communities`
        does not match.
    report : LoadReport
        A summary of the input.

    Examples
    --------
    >>> import netcontrast as nc
    >>> result = nc.locate([[(0, 1), (1, 2)]] * 5, [[(1, 2)]] * 5, places="pairs")
    >>> result.pairs, result.table("pairs")["mean_b"]
    (((0, 1),), [0.0, 1.0])
    """

    _decision_attributes = UNIT_KINDS

    vertices: tuple[Label, ...]
    pairs: tuple[tuple[Label, Label], ...]
    blocks: tuple[tuple[Label, Label], ...]
    components: tuple[Component, ...]
    vertex_table: ResultColumns
    pair_table: ResultColumns
    block_table: ResultColumns
    _loadings: Deferred[ResultColumns] = dataclasses.field(repr=False)
    places: tuple[UnitKind, ...]
    alpha: float
    control: Literal["fwer", "fdr"]
    conclusive: bool
    least_pvalue: float
    null: str
    reason: str
    reference: str
    resample_count: int
    exact: bool
    model: str
    groups: tuple[str, ...]
    _communities: dict[Label, Label] = dataclasses.field(repr=False)
    _tables: UnitTables = dataclasses.field(repr=False)

    @property
    def loadings(self) -> ResultColumns:
        return self._loadings.get_value()

    @property
    def communities(self) -> dict[Label, Label]:
        return dict(self._communities)

    def table(self, kind: UnitKind) -> ResultColumns:
        """Return every unit of one kind, significant or not, with the most significant first.

        Parameters
        ----------
        kind : {"vertices", "pairs", "blocks", "components"}
            A kind that was tested. Pairs are those with an edge in at least one graph.

        Returns
        -------
        dict of str to list
            Columns for `pandas.DataFrame`: the unit; `mean_` and each group's name; `direction`;
            `difference` (the coefficient of a trend or an interaction, and the range of the means
            for several groups), with its `std_error`, `df` and simultaneous confidence interval
            `ci_low` to `ci_high`; `t`, or `F` for several groups; `score`, `raw_pvalue`, the
            adjusted `pvalue`, and `flagged`, which marks significance. Means and differences are
            adjusted for covariates, and intervals are NaN unless whole graphs were resampled. A
            vertex's values refer to its degree or strength, and a block's to its total. If
            components were tested, each pair has its `component` (a row of that table, or -1),
            `component_score` and `component_pvalue`.
        """
        _validation.check_choice("kind", kind, UNIT_KINDS)
        tables = self._tables
        if kind not in tables.columns or (kind == "pairs" and not tables.has_all_pairs):
            cause = "too many to keep by default" if kind in self.places else "not tested"
            raise InputError(
                f"kind={kind!r} is unavailable, because the {kind} were {cause}",
                [Hint("places", when=f"with {kind!r} in it")],
            )
        table = tables.to_labelled_columns(kind)
        if kind == "vertices":
            isolated = tables.isolated_labels
            for name, column in table.items():
                value = (_ISOLATED_VERTEX_VALUES | tables.constants).get(name, 0.0)
                column += isolated if name == "vertex" else [value] * len(isolated)
        return table | {"flagged": [pvalue <= self.alpha for pvalue in table["pvalue"]]}

    @property
    def verdict(self) -> str:
        """The first line of the printed result."""
        if self.reference == "none":
            return NO_VALID_TEST_VERDICT
        if not self.conclusive:
            return f"Inconclusive: nothing could be significant at alpha = {self.alpha:g}."
        counts = (
            pluralize(len(getattr(self, kind)), _SINGULAR_NAMES[kind], kind) for kind in self.places
        )
        rate = "false discovery rate" if self.control == "fdr" else "family-wise error rate"
        return f"Significant at a {rate} of {self.alpha:g}: {', '.join(counts)}."

    def _build_output_blocks(self) -> list[OutputBlock]:
        blocks: list[OutputBlock] = [self.verdict]
        for kind in self.places:
            if count := len(getattr(self, kind)):
                blocks += ["", self._format_rows(kind, min(count, _MAX_PRINTED_ROWS))]
                if count > _MAX_PRINTED_ROWS:
                    blocks.append(f"  and {count - _MAX_PRINTED_ROWS:,} more")
        pvalues = (
            self._tables.columns[kind]["pvalue"][:1] for kind in self.places if getattr(self, kind)
        )
        if any((each <= self.least_pvalue * (1 + 1e-9)).any() for each in pvalues):
            blocks.append(f"  p = {self.least_pvalue:.4g} is the smallest attainable.")
        accuracy = "exact" if self.exact else "approximate"
        texts = (
            f"Model: {self.model}.",
            f"Null: {self.null} ({accuracy}). {self.reason}",
            *self.notes,
        )
        return [*blocks, "", *map(wrap_paragraph, texts), str(self.report)]

    def _format_rows(self, kind: UnitKind, row_count: int) -> list[Sequence[object]]:
        table = self._tables.to_labelled_columns(kind, row_count)
        # The comparison drops a column of NaN, such as `t` for one graph per group.
        names = [
            name for name in _PRINTED_COLUMNS if name in table and table[name][0] == table[name][0]
        ]
        rows = (
            [f"{value:.4g}" if isinstance(value, float) else value for value in row]
            for row in zip(*(table[name] for name in names), strict=True)
        )
        return [names, *rows]
