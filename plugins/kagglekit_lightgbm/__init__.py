"""Gradient-boosted trees by LightGBM."""

from kagglekit import hidden_from

with hidden_from(__name__, "sklearn", "pandas", "pyarrow", "dask", "matplotlib"):
    import lightgbm  # noqa: F401

from kagglekit_lightgbm.model import LightGbm

__all__ = ["LightGbm"]
