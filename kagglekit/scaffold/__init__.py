"""Starter packages for a model, features or a competition."""
