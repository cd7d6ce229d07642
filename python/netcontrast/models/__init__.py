"""Random graph models with independent edges, and distances between them."""

from ._distances import Distances, distances
from ._families import (
    block_model,
    chung_lu,
    erdos_renyi,
    frobenius_pair,
    ier,
    kl_pair,
    operator_pair,
)
from ._model import Model

__all__ = [
    "Distances",
    "Model",
    "block_model",
    "chung_lu",
    "distances",
    "erdos_renyi",
    "frobenius_pair",
    "ier",
    "kl_pair",
    "operator_pair",
]
