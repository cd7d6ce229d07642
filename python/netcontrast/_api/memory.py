"""Makes a memory error name a `memory_limit` that is sufficient for the whole analysis.

Each step checks its own requirement when it runs, because many steps are never reached. The peak
estimates here combine the steps' estimates for the largest input that each can receive.
"""

import contextlib
from collections.abc import Iterator

from .. import _core
from .._edge_null.distribution import MAX_RESAMPLED_PAIRS
from .._edge_null.resampling import RESAMPLER_BYTES_PER_ENTRY
from .._errors import InputError
from .._features import AnalysisContext, StoreViews, eigen
from .._localization import LocalizationOptions
from .._localization.options import BLOCKS
from .._permutation.sign_flips import is_balanced

#: The bytes per row of `locate`'s tables, for one contrast and two groups.
_VERTEX_ROW_BYTES, _BLOCK_ROW_BYTES, _PAIR_ROW_BYTES = 168, 144, 264
#: The bytes per matrix row of the exceedance counts and thresholds of the three vertex scores.
_VERTEX_ACCUMULATOR_BYTES = 32


def _estimate_resampling_bytes(context: AnalysisContext) -> int:
    return _core.estimate_resampling_bytes(context.matrix_dimension, context.design.contrast_count)


def estimate_effect_size_bytes(context: AnalysisContext) -> int:
    return max(context.gram.required_bytes, eigen.estimate_solver_bytes(context.matrix_dimension))


def estimate_compare_bytes(context: AnalysisContext) -> int:
    resampled_count = min(
        context.max_entry_count, context.directions_per_pair * MAX_RESAMPLED_PAIRS
    )
    return max(
        estimate_effect_size_bytes(context),
        _estimate_resampling_bytes(context),
        RESAMPLER_BYTES_PER_ENTRY * resampled_count,
    )


def estimate_unit_table_bytes(context: AnalysisContext, options: LocalizationOptions) -> int:
    """Return the memory of `locate`'s vertex and block tables."""
    communities, block_count = options.communities, 0
    if communities and BLOCKS in options.score_types:
        block_count = communities["count"] ** 2
    vertex_count = context.graphs.n_vertices if options.vertex_score_types else 0
    block_bytes = _BLOCK_ROW_BYTES * context.design.contrast_count * block_count
    return _VERTEX_ROW_BYTES * vertex_count + block_bytes


def estimate_locate_bytes(context: AnalysisContext, options: LocalizationOptions) -> int:
    pair_count = context.max_entry_count if options.needs_pair_fits else 0
    if not (options.lists_all_pairs or options.tests_components):
        # Only pairs with large scores are listed, and they seldom outnumber the vertices.
        pair_count = min(pair_count, context.matrix_dimension)
    pair_bytes = (_PAIR_ROW_BYTES + 48 * (context.design.contrast_count - 1)) * pair_count
    # Series, weights and unbalanced designs need the Gram matrix to select the procedure.
    needs_gram = context.design.series or context.weighted or not is_balanced(context.design)
    return (
        max(
            estimate_unit_table_bytes(context, options),
            pair_bytes,
            context.gram.required_bytes if needs_gram else 0,
        )
        + _estimate_resampling_bytes(context)
        + _VERTEX_ACCUMULATOR_BYTES * context.matrix_dimension
    )


@contextlib.contextmanager
def report_peak_memory_requirement(views: StoreViews, peak_bytes: int) -> Iterator[None]:
    """On a memory error, re-raise with the larger of the step's and the peak's `memory_limit`."""
    try:
        yield
    except InputError as step_error:
        if step_error.kind == "memory":
            try:
                views.check_memory("the analysis", peak_bytes)
            except InputError as peak_error:
                raise max(step_error, peak_error, key=_get_required_limit) from None
        raise


def _get_required_limit(error: InputError) -> int:
    return int(error.remedies[0].value or 0)
