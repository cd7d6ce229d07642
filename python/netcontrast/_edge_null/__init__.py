"""The independent-edge null: conditional randomization of each pair's edges among the graphs."""

from .distribution import EdgeNullDistribution

__all__ = ["EdgeNullDistribution"]
