"""The linear model of a study: `by`, covariates, subjects and clusters. Imports no graph code."""

from .builder import build_design
from .covariates import CovariateModel
from .design_matrix import DesignMatrix, TwoGroups
from .effect import RegressionEffect
from .regression import Residualizer, compute_row_norms
from .series import TimeOrder
from .variables import ModelVariable

__all__ = [
    "CovariateModel",
    "DesignMatrix",
    "ModelVariable",
    "RegressionEffect",
    "Residualizer",
    "TimeOrder",
    "TwoGroups",
    "build_design",
    "compute_row_norms",
]
