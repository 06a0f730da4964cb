"""Features of a forecast: what is known in advance, and what the past says."""
