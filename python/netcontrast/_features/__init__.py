"""Numeric features of loaded graphs: the Gram matrix, the edge matrix, fits and eigenvectors."""

from .context import AnalysisContext
from .edge_matrix import EdgeFeatureMatrix
from .gram import GramMatrix
from .store_views import StoreViews, open_store_views

__all__ = ["AnalysisContext", "EdgeFeatureMatrix", "GramMatrix", "StoreViews", "open_store_views"]
