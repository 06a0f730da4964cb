"""The arithmetic of blends."""
