"""Opening a competition: its settings, its files and its Runs."""
