"""Checking what a model returns, and widening it to all classes."""

import numpy as np

from kagglekit.errors import ModelError

# Under log loss one confident miss at 0 would cost 34.5; at this floor it costs 13.8.
FLOOR = 1e-6


def checked(output: object, rows: int, classes: int) -> np.ndarray:
    """The output as an array, if it is one finite value or probability vector for each row."""
    try:
        values = np.asarray(output, dtype=np.float32 if classes else np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(f"predict returned something that is not numbers ({error}).") from error
    if not classes and values.shape == (rows, 1):
        values = values[:, 0]
    if values.shape != (expected := (rows, classes) if classes else (rows,)):
        raise ModelError(f"predict returned the shape {values.shape} where {expected} was due.")
    if not np.isfinite(values).all():
        count = (~np.isfinite(values.reshape(rows, -1))).any(axis=1).sum()
        raise ModelError(f"predict returned NaN or infinity in {count:,} of {rows:,} rows.")
    if classes and rows and (values.min() < -1e-6 or abs(values.sum(axis=1) - 1).max() > 1e-2):
        raise ModelError("predict returned rows that are not probabilities summing to 1.")
    return values


def widened(probabilities: np.ndarray, present: np.ndarray, classes: int) -> np.ndarray:
    """Probabilities of the classes `present` as ones of all classes, none of them 0."""
    if len(present) < classes:
        wide = np.zeros((len(probabilities), classes), np.float32)
        wide[:, present] = probabilities
        probabilities = wide
    # Added, not clipped, so that the order of tiny probabilities survives.
    lifted = np.abs(probabilities) + np.float32(FLOOR)
    lifted /= lifted.sum(axis=1, keepdims=True)
    return lifted
