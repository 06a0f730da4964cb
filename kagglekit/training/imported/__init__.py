"""Predictions made elsewhere, or on other folds, as Runs."""
