"""Type aliases that are used throughout the package."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]
type Label = int | str
type _Seed = int | Sequence[int] | np.random.SeedSequence
type RngLike = _Seed | np.random.BitGenerator | np.random.Generator | None
#: One graph or a sequence of graphs, in any form that `load` accepts.
type GraphInput = Any
