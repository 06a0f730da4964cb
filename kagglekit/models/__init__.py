"""Finding model plugins, and running them in worker processes."""
