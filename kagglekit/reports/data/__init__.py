"""What `explore` finds in the data."""
