"""The standardized edges-by-observations matrix, and statistics of its products with contrasts."""

import functools
import math
import operator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._permutation import ContrastBatch
from .._types import FloatArray, IntArray
from .context import AnalysisContext
from .store_views import StoreViews, to_nuisance_model

if TYPE_CHECKING:
    from .._core import ResampledStatistics, ScoreAccumulator, StatisticsRequest

type Float32Array = NDArray[np.float32]


class EdgeFeatureMatrix:
    """The rows are partitioned by shard. An edge's `z` is `sqrt(N)` times its contrast product."""

    def __init__(
        self, context: AnalysisContext, views: StoreViews | None = None, sign: int = 1
    ) -> None:
        """`views` defaults to the context's. A `sign` of -1 negates every contrast."""
        self.design, self._sign = context.design, sign
        views = (views or context.views).gather_if_small()
        scale = 1 / math.sqrt(self.design.observation_count)
        arguments = to_nuisance_model(self.design), context.edge_count, scale
        self._is_local = views.is_local
        self._local = views.local.build_feature_matrix(*arguments)
        self.row_sums = self._local.get_row_sums()
        if self._is_local:
            return
        self._shards = views.persist(_core.StoreView.build_feature_matrix, *arguments)
        self._entry_count = sum(self._shards.map(operator.attrgetter("entry_count")))
        for shard_sums in self._shards.map(_core.EdgeFeatureMatrix.get_row_sums):
            for name in ("variances", "counts", "kurtoses"):
                self.row_sums[name] += shard_sums[name]
        self._local = self._local.to_remote_proxy(self.row_sums)

    def evaluate_batch(
        self, batch: ContrastBatch, request: StatisticsRequest
    ) -> ResampledStatistics:
        """Compute `request`. With several groups, the norm is the largest one-vs-rest norm."""
        if self.design.contrast_count == 1 or "norm" not in request:
            return self.compute_statistics(batch.contrasts, request)
        joint_request = request.copy()
        norm_request: StatisticsRequest = {"norm": joint_request.pop("norm")}
        outputs = self.compute_statistics(batch.contrasts, joint_request)
        contrasts = batch.one_vs_rest_contrasts.reshape(-1, 1, self.design.observation_count)
        norms = self.compute_statistics(contrasts, norm_request)["norms"]
        outputs["norms"] = norms.reshape(len(batch), -1).max(axis=1)
        return outputs

    def compute_statistics(
        self, contrasts: FloatArray, request: StatisticsRequest
    ) -> ResampledStatistics:
        """Compute `request` for `contrasts` of shape (resamples, contrasts, observations)."""
        signed = np.multiply(contrasts, self._sign, dtype=np.float32, order="C")
        contrast_count = signed.shape[1]
        if self._is_local:
            return self._local.compute_statistics(signed.ravel(), contrast_count, request)

        def send_request(
            batch_index: int, message: bytes, inputs: Float32Array
        ) -> list[NDArray[np.uint32]]:
            batch = signed[batch_index * _core.LANE_COUNT :][: _core.LANE_COUNT].ravel()
            handler = _core.EdgeFeatureMatrix.handle_request
            return self._shards.map(handler, batch, contrast_count, message, inputs)

        proxy_request = request.copy()
        pair_spec = proxy_request.pop("pairs", None)
        outputs = self._local.compute_statistics(
            signed.ravel(), contrast_count, proxy_request, send_request, self._entry_count
        )
        if pair_spec is not None:
            one_sided = request.get("one_sided", False)
            outputs["pairs"] = self._score_pairs(
                signed, {"pairs": pair_spec, "one_sided": one_sided}
            )
        return outputs

    @functools.cached_property
    def _entry_keys(self) -> IntArray:
        """The sorted keys of the entries of all shards."""
        keys = self._shards.map(_core.EdgeFeatureMatrix.compute_entry_keys)
        return np.sort(np.concatenate(keys))

    def _score_pairs(self, contrasts: Float32Array, request: StatisticsRequest) -> ScoreAccumulator:
        """Score the pairs shard by shard, since a pair's score involves no other pair."""
        keys = self._entry_keys if "exceedance_thresholds" in request["pairs"] else None
        merged, *others = self._shards.map(_score_shard_pairs, contrasts, request, keys)
        for accumulator in others:
            np.maximum(merged["maxima"], accumulator["maxima"], out=merged["maxima"])
            merged["counts"] += accumulator["counts"]
        return merged


def _score_shard_pairs(
    matrix: _core.EdgeFeatureMatrix,
    contrasts: Float32Array,
    request: StatisticsRequest,
    entry_keys: IntArray | None,
) -> ScoreAccumulator:
    """Score one shard. With `entry_keys`, the thresholds and counts cover all shards' entries."""
    if entry_keys is None:
        return matrix.compute_statistics(contrasts.ravel(), contrasts.shape[1], request)["pairs"]
    indices = np.searchsorted(entry_keys, matrix.compute_entry_keys())
    shard_request = request.copy()
    thresholds = request["pairs"]["exceedance_thresholds"][indices]
    shard_request["pairs"] = {"exceedance_thresholds": thresholds}
    accumulator = _score_shard_pairs(matrix, contrasts, shard_request, None)
    counts = np.zeros(len(entry_keys), np.uint64)
    counts[indices] = accumulator["counts"]
    accumulator["counts"] = counts
    return accumulator
