"""Prints `latent_position_test`'s p-value for each pair of matrices in a .npy file.

graspologic requires an older NumPy than netcontrast, so this script runs in a separate interpreter.
"""

import sys

import numpy as np
from graspologic.inference import latent_position_test

for line in sys.stdin:
    np.random.seed(0)  # noqa: NPY002
    pairs = np.load(line.strip()).astype(float)
    print(
        *(latent_position_test(*pair, n_components=1, n_bootstraps=19).pvalue for pair in pairs),
        flush=True,
    )
