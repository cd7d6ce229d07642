"""Graph descriptors, which ignore vertex labels: their values, and their use as features."""

from .columns import DESCRIPTOR_FAMILIES, compute_descriptor_columns, gather_graphs
from .matrix import DescriptorContext, DescriptorMatrix

__all__ = [
    "DESCRIPTOR_FAMILIES",
    "DescriptorContext",
    "DescriptorMatrix",
    "compute_descriptor_columns",
    "gather_graphs",
]
