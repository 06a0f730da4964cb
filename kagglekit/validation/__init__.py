"""Folds that imitate the host's split, and which labels may inform which rows."""
