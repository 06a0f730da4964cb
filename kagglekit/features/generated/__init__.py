"""Families of generated columns. Each fold keeps those that its own training rows speak for."""
