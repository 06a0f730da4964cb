"""Writing, checking and grading a submission file."""
