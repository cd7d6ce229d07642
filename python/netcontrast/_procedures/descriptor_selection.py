"""The requirements and the default resample count of the tests of unaligned graphs."""

import math

from .._errors import Hint, InputError
from .._features import AnalysisContext
from .permutation_test import choose_resample_count

#: At p = alpha, this many of the default resamples exceed the observed statistic.
_EXCEEDANCE_COUNT = 100


def check_unaligned_null(context: AnalysisContext, null: str) -> None:
    """Raise unless `null` suits unaligned graphs and their number."""
    graphs = context.graphs
    if graphs.aligned:
        raise InputError(
            f'null="{null}" ignores vertex labels, so it requires compare with aligned=False'
        )
    if null == "edges":
        raise InputError(
            'null="edges" matches edges by their vertex labels; got aligned=False',
            [Hint("null", '"vertices"' if graphs.graph_count == 2 else '"auto"')],
        )
    if null == "vertices" and graphs.graph_count != 2:
        raise InputError(
            f'null="vertices" requires one graph per group; got {graphs.graph_count:,} graphs',
            [Hint("null", '"auto"')],
        )
    if null == "auto" and graphs.graph_count == 2:
        raise InputError(
            'null="auto" requires more than two graphs, because one graph per group cannot show '
            "how graphs vary",
            [Hint("null", '"vertices"', "to test whether both are vertex samples of one graph")],
        )


def choose_descriptor_resample_count(context: AnalysisContext, alpha: float) -> int:
    """Descriptors are cheaper than generating resamples, so the default has fewer of those."""
    count = math.ceil(_EXCEEDANCE_COUNT / min(alpha, 0.05)) - 1
    return min(choose_resample_count(context, 0, alpha), count)
