"""Cutting the training rows as the host cut train from test."""
