"""One-file HTML reports on the data and on a Run."""
