"""Base classes and helpers for model plugins."""
