"""Gradient-boosted trees by LightGBM."""

from kagglekit_lightgbm.model import LightGbm

__all__ = ["LightGbm"]
