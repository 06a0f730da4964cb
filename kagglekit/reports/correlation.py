"""How closely columns, or Runs' predictions, follow each other."""

import numpy as np
import polars as pl


def ranks(values: np.ndarray) -> np.ndarray:
    """Ties share a rank, and a missing value stands in the middle."""
    ranked = pl.Series(values, nan_to_null=True).rank()
    return ranked.fill_null((ranked.count() + 1) / 2).to_numpy()


def correlations(rows: np.ndarray) -> np.ndarray:
    """Of each row with each other; 0 for one that never varies."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    centred[np.ptp(rows, axis=1) == 0] = 0
    unit = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-300)
    return (unit @ unit.T).clip(-1, 1)
