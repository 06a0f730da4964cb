"""Gradient-boosted trees by CatBoost."""

from kagglekit import hidden_from

with hidden_from(__name__, "pyarrow", "IPython", "ipywidgets"):
    import catboost  # noqa: F401

from kagglekit_catboost.model import CatBoost

__all__ = ["CatBoost"]
