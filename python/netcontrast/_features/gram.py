"""The Gram matrix of the observations."""

import functools

import numpy as np

from .._data import GraphCollection
from .._design import DesignMatrix
from .._resources import single_threaded_blas
from .._types import FloatArray
from .whitening import whiten_gram

#: The bytes per pair of graphs for the Gram matrices and one eigendecomposition.
_BYTES_PER_ENTRY = 56
_BLOCK_SIZE = 256


class GramMatrix:
    """The inner products of the observations, in units of the largest weight squared."""

    def __init__(self, graphs: GraphCollection, design: DesignMatrix) -> None:
        self._graphs, self._design = graphs, design
        self.required_bytes = _BYTES_PER_ENTRY * graphs.graph_count**2

    def check_memory(self) -> None:
        self._graphs.store.check_memory("the Gram matrix", self.required_bytes)

    def _average_graphs(self, gram: FloatArray) -> FloatArray:
        return self._design.average_samples(self._design.average_samples(gram).T)

    @functools.cached_property
    def residual(self) -> FloatArray:
        """`R K R`, the inner products after the nuisance model is regressed out."""
        self.check_memory()
        gram = self._average_graphs(self._graphs.inner_products.centred)
        residual = self._design.nuisance.residualize_gram(gram)
        # Identical graphs leave only rounding errors.
        return residual * (np.abs(residual).max() > 1e-13 * np.abs(gram).max())

    def compute_residual_squares(self) -> FloatArray:
        """Return the squared norms of the full model's residuals, relative to the largest entry."""
        squares = self._design.effect.full_model.compute_residual_squares(self.residual)
        return squares / max(float(self.residual.max()), 1e-300)

    @functools.cached_property
    def whitened(self) -> FloatArray:
        """`H (l I + H)^-1`, where `H` is `residual` with each graph's variance on its diagonal."""
        # Centering spreads each graph's variance into the off-diagonal entries. Returning it to the
        # diagonal keeps unequal variances from imitating a difference in means.
        nuisance = self._design.nuisance
        signal = nuisance.remove_diagonal(self.residual)
        gram = nuisance.residualize_gram(signal) + (self.residual - signal)
        return whiten_gram(gram, nuisance.matched_pairs)

    @property
    def uncentered(self) -> FloatArray:
        return self._average_graphs(self._graphs.inner_products.raw)


def compute_quadratic_forms(gram: FloatArray, contrasts: FloatArray) -> FloatArray:
    """Return, for each resample, the sum of `w' gram w` over its contrasts `w`."""
    rows = contrasts.reshape(-1, len(gram))
    forms = np.zeros(len(rows))
    # `gram` is symmetric, so each block above its diagonal also stands for one below.
    for start in range(0, len(gram), _BLOCK_SIZE):
        block, stop = slice(start, start + _BLOCK_SIZE), start + _BLOCK_SIZE
        with single_threaded_blas:
            products = rows[:, block] @ gram[block, block]
            if stop < len(gram):
                products += 2 * (rows[:, stop:] @ gram[stop:, block])
        forms += np.einsum("sk,sk->s", products, rows[:, block])
    return forms.reshape(contrasts.shape[:2]).sum(axis=1)
