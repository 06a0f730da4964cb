"""Means within groups."""

import numpy as np


def group_means(
    group: np.ndarray, values: np.ndarray, count: int = 0, empty: float = np.nan
) -> np.ndarray:
    """For each of at least `count` groups, the mean of its values, or of its rows of a grid.

    `group` numbers them from 0. NaN is a gap, and a group with nothing else gets `empty`.
    """
    from scipy.sparse import csc_array

    shape = max(count, group.max(initial=-1) + 1), len(group)
    members = csc_array((np.ones(len(group), np.float32), group, np.arange(len(group) + 1)), shape)
    values = values if values.dtype.kind == "f" else values.astype(np.float64)
    is_gap = np.isnan(values)
    totals, counts = members @ np.where(is_gap, 0, values), members @ ~is_gap
    return np.divide(totals, counts, out=np.full_like(totals, empty), where=counts > 0)
