"""From typed rows to the table that models read."""
