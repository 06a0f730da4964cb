"""Sending a checked file to Kaggle exactly once, and keeping its score."""
