"""A Run as a folder that predicts by itself, for code competitions."""
