"""Builds the study and its analysis context from a public function's arguments."""

import dataclasses
import functools
from typing import Any

import numpy as np

from .. import _validation
from .._data import Data, GraphCollection, as_collection
from .._design import DesignMatrix
from .._errors import InputError
from .._features import AnalysisContext
from .._io.options import LoadOptions
from .._output.result import escape_unprintable, pluralize
from .._types import GraphInput, IntArray, RngLike
from .design_arguments import DesignColumns, DesignSpec, encode_design, read_design_columns

_MAX_NAMED_GRAPHS = 5


@dataclasses.dataclass(frozen=True)
class Study:
    """Graphs with the columns of their design."""

    graphs: GraphCollection
    columns: DesignColumns
    spec: DesignSpec
    #: The integer that reproduces the `rng` argument, if there is one.
    seed: int | None
    #: The seed of all resampling, which is drawn from `rng`.
    resampling_seed: int
    #: The indices, among the loaded graphs, of those that `missing="drop"` excluded.
    dropped: tuple[int, ...] = ()
    drop_notes: tuple[str, ...] = ()

    @functools.cached_property
    def design(self) -> DesignMatrix:
        return encode_design(self.graphs, self.columns, self.spec)

    def build_context(self, *, one_sided: bool = False) -> AnalysisContext:
        return AnalysisContext(self.graphs, self.design, self.resampling_seed, one_sided)

    def select_graphs(self, indices: IntArray) -> Study:
        graphs, columns = self.graphs.select(indices), self.columns.select_rows(indices)
        return dataclasses.replace(self, graphs=graphs, columns=columns)

    def select_groups(self, groups: tuple[int, ...]) -> Study:
        is_selected = np.isin(self.design.by.values, groups)[self.design.observation_indices]
        return self.select_graphs(np.flatnonzero(is_selected))

    def get_result_fields(self, *notes: str) -> dict[str, Any]:
        """Return the fields that every `AnalysisResult` takes from its study."""
        return {
            "df": self.design.error_df,
            "seed": self.seed,
            "dropped": self.dropped,
            "notes": (*self.drop_notes, *self.design.notes, *notes),
            "report": self.graphs.report,
        }


def load_study(
    a: GraphInput | Data,
    b: GraphInput | None,
    spec: DesignSpec,
    rng: RngLike,
    options: LoadOptions,
    *,
    allows_unaligned: bool = False,
) -> Study:
    if rng is None:
        # 32 bits survive every JSON parser.
        rng = int(np.random.default_rng().integers(2**32))
    generator = _validation.create_generator(rng)
    seeds = _find_integer_seed(generator), _validation.draw_seed(generator)
    drops_missing, options = options.get("missing") == "drop", options.copy()
    if drops_missing and isinstance(a, Data):
        del options["missing"]
    graphs = as_collection(a, b, options, allows_unaligned=allows_unaligned)
    study = Study(graphs, read_design_columns(graphs, spec), spec, *seeds)
    return _drop_incomplete_graphs(study) if drops_missing or graphs.drops_missing else study


def build_context(
    a: GraphInput | Data, b: GraphInput | None, spec: DesignSpec, rng: RngLike, options: LoadOptions
) -> AnalysisContext:
    return load_study(a, b, spec, rng, options).build_context()


def _find_integer_seed(generator: np.random.Generator) -> int | None:
    """Return the integer that seeded `generator`, unless it has been used since."""
    entropy = getattr(generator.bit_generator.seed_seq, "entropy", None)
    if not isinstance(entropy, int | np.integer):
        return None
    initial_state = np.random.default_rng(entropy).bit_generator.state
    return int(entropy) if initial_state == generator.bit_generator.state else None


def _drop_incomplete_graphs(study: Study) -> Study:
    columns = [column for argument in study.columns for column in argument]
    is_missing = np.array([column.find_missing_values(include_markers=True) for column in columns])
    is_dropped = is_missing.any(axis=0)
    if not is_dropped.any():
        return study
    column_names = ", ".join(
        dict.fromkeys(each.name for each, row in zip(columns, is_missing, strict=True) if row.any())
    )
    if is_dropped.all():
        raise InputError(
            f'missing="drop" must leave some graphs; every graph lacks a value of {column_names}',
            kind="missing",
        )
    dropped = tuple(np.flatnonzero(is_dropped).tolist())
    sources = [name for names in study.graphs.report.sources for name in names]
    examples = ", ".join(sources[index] for index in dropped[:_MAX_NAMED_GRAPHS])
    note = (
        f"Dropped {pluralize(len(dropped), 'graph')} of {len(is_dropped):,} for a missing value of "
        f"{column_names}: {examples}{' and more' * (len(dropped) > _MAX_NAMED_GRAPHS)}."
    )
    complete = study.select_graphs(np.flatnonzero(~is_dropped))
    complete.graphs.report = dataclasses.replace(
        complete.graphs.report, missing_files=study.graphs.report.missing_files
    )
    return dataclasses.replace(complete, dropped=dropped, drop_notes=(escape_unprintable(note),))
