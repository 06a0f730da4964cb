"""A stored Run applied to new rows."""
