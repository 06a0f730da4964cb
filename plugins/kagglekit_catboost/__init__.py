"""Gradient-boosted trees by CatBoost."""

from importlib.util import find_spec

from kagglekit import ModelError

if find_spec("catboost") is None:
    raise ModelError('CatBoost is not installed. Run: pip install "kagglekit[catboost]"')

from kagglekit_catboost.model import CatBoost

__all__ = ["CatBoost"]
