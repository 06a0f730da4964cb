"""Deciding, scoring, writing and checking a submission."""
