"""Starter packages for a model or a competition."""
