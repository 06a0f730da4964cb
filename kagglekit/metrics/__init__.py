"""The metrics, in Kaggle's arithmetic."""
