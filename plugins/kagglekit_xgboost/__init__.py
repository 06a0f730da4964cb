"""Gradient-boosted trees by XGBoost."""

from kagglekit import hidden_from

with hidden_from(__name__, "sklearn", "pandas", "pyarrow"):
    import xgboost  # noqa: F401

from kagglekit_xgboost.model import XgBoost

__all__ = ["XgBoost"]
