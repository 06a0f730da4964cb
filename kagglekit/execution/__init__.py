"""Running a model's jobs in worker processes, here or on a cluster."""
