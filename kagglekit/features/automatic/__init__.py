"""The automatic features that see no target."""
