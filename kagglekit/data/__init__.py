"""Working out what a competition's tables mean."""
