"""Families of generated columns. Each fold keeps those that help on its own training rows."""
