"""Gradient-boosted trees by XGBoost."""

from kagglekit_xgboost.model import XgBoost

__all__ = ["XgBoost"]
