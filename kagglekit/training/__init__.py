"""Making Runs: fitting by fold, tuning, blending, importing, and `auto`."""
