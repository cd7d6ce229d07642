"""Opens the core's kernels on each shard of a graph collection."""

from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._data import GraphCollection, Sharded
from .._design import DesignMatrix

if TYPE_CHECKING:
    from .._core import NuisanceModel

type StoreViews = Sharded[_core.StoreView]


def open_store_views(graphs: GraphCollection, *, weighted: bool = True) -> StoreViews:
    views = graphs.store.map_lazily(_core.StoreView)
    return views if weighted else views.map_lazily(_core.StoreView.to_unweighted)


def to_nuisance_model(design: DesignMatrix) -> NuisanceModel:
    return {
        "observation_indices": design.observation_indices.astype(np.uint32),
        "strata": design.nuisance.strata.astype(np.uint32),
        "basis": design.nuisance.basis.ravel(),
    }
