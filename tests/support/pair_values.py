"""Builds studies from one value per graph and vertex pair."""

import math

import netcontrast as nc
import numpy as np


def load_pair_values(values, table=None, **options):
    """Loads one graph per row of `values`, which holds its upper triangle."""
    n = math.isqrt(2 * values.shape[1]) + 1
    stack, pairs = np.zeros((len(values), n, n)), np.triu_indices(n, 1)
    stack[:, *pairs] = stack[:, *pairs[::-1]] = values
    return nc.load(stack, table=table, format="matrix", threads=1, **options)


def get_pair_row(result, pair):
    table = result.table("pairs")
    index = list(zip(table["source"], table["target"], strict=True)).index(pair)
    return {name: column[index] for name, column in table.items()}
