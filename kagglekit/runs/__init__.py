"""Runs: what is stored, and how they rank."""
