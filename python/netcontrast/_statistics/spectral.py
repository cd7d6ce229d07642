"""The operator norm of `z_ij / sqrt((d_i + tau)(d_j + tau))`, which detects community changes."""

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._edge_null import EdgeNullDistribution
from .._features import EdgeFeatureMatrix, eigen
from .._permutation import FLOAT32_TIE_TOLERANCE, NullDistribution, StatisticResult
from .._permutation.student import compute_log_t_pvalue
from .._types import FloatArray
from .base import EdgewiseStatistic

if TYPE_CHECKING:
    from .._core import Fold, ResampledStatistics, StatisticsRequest

#: The tilts of the Chernoff bound, as multiples of the optimal tilt for a normal distribution.
_TILT_FACTORS = np.array([0.4, 1.0, 2.0])
#: A smaller score gets p = 1 without the pass for its Chernoff bound, which would be near 1.
_MIN_BOUNDED_SCORE = 1.5


@dataclasses.dataclass(frozen=True)
class HoldoutResult(StatisticResult):
    #: The norm of the matrix without the held-out pairs.
    training_norm: float = 0.0


class SpectralStatistic(EdgewiseStatistic):
    name = "spectral"
    description = "changes in communities"

    @staticmethod
    def estimate_cost(row_count: int) -> int:
        return eigen.choose_iteration_count(row_count)

    def build_request(self, matrix: EdgeFeatureMatrix) -> StatisticsRequest:
        variances = matrix.row_sums["variances"]
        degrees = eigen.regularize_degrees(variances, self._context.mean_square_weight)
        return {"norm": eigen.build_norm_options(degrees)}

    def extract_distributions(self, outputs: ResampledStatistics) -> list[NullDistribution]:
        norms = outputs["norms"]
        return [NullDistribution(norms, FLOAT32_TIE_TOLERANCE * float(norms.max()))]

    @classmethod
    def test_under_edge_null(cls, null: EdgeNullDistribution, seed: int) -> StatisticResult | None:
        """For large graphs, find a direction on the training pairs and score it on a holdout."""
        if not null.is_large:
            return None
        fold: Fold = {"seed": seed, "index": 0}
        eigenpairs = _train_directions(null, null.groups.mean_difference / null.z_unit, fold)
        vectors = [pair.vector for pair in eigenpairs]
        shard_sums = null.shards.map(_core.EdgeNull.compute_held_out_scores, fold, vectors)
        candidates = []
        for pair, *sums in zip(eigenpairs, *shard_sums, strict=True):
            if (variance := sum(shard["variance"] for shard in sums)) > 0:
                scale = pair.sign / math.sqrt(variance)
                candidates.append(
                    (scale * sum(shard["score"] for shard in sums), scale, pair.vector)
                )
        score, scale, vector = max(candidates, key=lambda item: item[0], default=(0.0, 0.0, None))
        log_bound = 0.0
        if vector is not None and score > _MIN_BOUNDED_SCORE:
            tilts = (_TILT_FACTORS * score * scale).tolist()
            kernel = _core.EdgeNull.compute_held_out_cumulants
            cumulants = np.sum(null.shards.map(kernel, fold, vector, tilts), 0)
            log_bound = float(np.min(cumulants - _TILT_FACTORS * score**2)) + math.log(len(vectors))
        return HoldoutResult(
            float(score),
            min(log_bound, 0.0),
            "held-out score, Chernoff bound",
            null_standard_deviation=1.0,
            training_norm=_get_norm(eigenpairs),
        )


def compute_holdout_t_test_pvalue(
    null: EdgeNullDistribution, contrasts: FloatArray, observed: HoldoutResult, seed: int
) -> float:
    """Apply the log t test to a large graph's training norm, with one solve per permutation."""
    coefficients = contrasts[1:, 0][:, null.groups.order] * math.sqrt(contrasts.shape[2])
    fold: Fold = {"seed": seed, "index": 0}
    norms = [_get_norm(_train_directions(null, row.copy(), fold)) for row in coefficients]
    return float(compute_log_t_pvalue(observed.training_norm, np.array(norms)))


def _train_directions(
    null: EdgeNullDistribution, coefficients: FloatArray, held_out: Fold
) -> list[eigen.EigenPair]:
    degrees = eigen.regularize_degrees(null.row_moments.variances)
    return eigen.compute_extreme_eigenpairs(null.binarized_views, coefficients, degrees, held_out)


def _get_norm(eigenpairs: list[eigen.EigenPair]) -> float:
    return max((pair.magnitude for pair in eigenpairs), default=0.0)
