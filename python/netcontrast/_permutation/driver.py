"""The loop that runs every permutation test."""

import abc
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .._types import FloatArray
from .distribution import NullDistribution
from .schemes import ResamplingScheme

#: The null distribution of each statistic, by key.
type NullDistributions[Key] = Mapping[Key, NullDistribution]
#: Evaluates the statistics with the given keys on one batch of resamples.
type BatchEvaluator[Batch, Key] = Callable[[Batch, Sequence[Key]], NullDistributions[Key]]


class EvaluationStep[Key](NamedTuple):
    """An instruction to evaluate the statistics `keys` on the first `resample_count` resamples."""

    keys: Sequence[Key]
    resample_count: int


class StoppingRule[Key](abc.ABC):
    @abc.abstractmethod
    def iterate_steps(
        self, keys: Sequence[Key], resample_count: int, distributions: NullDistributions[Key]
    ) -> Iterator[EvaluationStep[Key]]:
        """Yield steps until the test can stop. The driver updates `distributions` after each."""


def run_permutation_test[Batch, Key](
    scheme: ResamplingScheme[Batch],
    evaluate: BatchEvaluator[Batch, Key],
    keys: Sequence[Key],
    stopping_rule: StoppingRule[Key] | None = None,
) -> NullDistributions[Key]:
    """Return the null distribution of each statistic in `keys`.

    Without a `stopping_rule`, every statistic is evaluated on every resample. No statistic is
    evaluated twice on one resample.
    """
    distributions: dict[Key, NullDistribution] = {}

    def count_evaluated_resamples(key: Key) -> int:
        return len(distributions.get(key, ()))

    steps = (
        stopping_rule.iterate_steps(keys, scheme.resample_count, distributions)
        if stopping_rule
        else [EvaluationStep(keys, scheme.resample_count)]
    )
    for step in steps:
        stop = min(step.resample_count, scheme.resample_count)
        # Statistics that resume at the same index share one pass over the batches.
        pending = sorted(
            (key for key in step.keys if count_evaluated_resamples(key) < stop),
            key=count_evaluated_resamples,
        )
        for start, group in itertools.groupby(pending, key=count_evaluated_resamples):
            group_keys = list(group)
            parts = [evaluate(batch, group_keys) for batch in scheme.iterate_batches(start, stop)]
            for key in group_keys:
                previous = [distributions[key]] if start else []
                distributions[key] = NullDistribution.concatenate(
                    previous + [part[key] for part in parts]
                )
    return distributions


def resample_statistic[Batch](
    scheme: ResamplingScheme[Batch], compute_values: Callable[[Batch], FloatArray]
) -> NullDistribution:
    """Run the test for one statistic, which `compute_values` evaluates on each batch."""

    def evaluate_batch(batch: Batch, _: Sequence[None]) -> NullDistributions[None]:
        return {None: NullDistribution(compute_values(batch))}

    return run_permutation_test(scheme, evaluate_batch, [None])[None]
