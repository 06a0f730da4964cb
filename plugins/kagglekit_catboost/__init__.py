"""Gradient-boosted trees by CatBoost."""

from kagglekit_catboost.model import CatBoost

__all__ = ["CatBoost"]
