"""Scores and p-values for the test units of `locate`: vertices, pairs, blocks and components."""

from .options import LocalizationOptions, ScoreType
from .results import LocalizationResult, UnitScores

__all__ = ["LocalizationOptions", "LocalizationResult", "ScoreType", "UnitScores"]
