"""A deployed Run learns from newly labelled rows."""
