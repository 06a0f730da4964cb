"""Gradient-boosted trees by XGBoost."""

from importlib.util import find_spec

from kagglekit import ModelError

if find_spec("xgboost") is None:
    raise ModelError('XGBoost is not installed. Run: pip install "kagglekit[xgboost]"')

from kagglekit_xgboost.model import XgBoost

__all__ = ["XgBoost"]
