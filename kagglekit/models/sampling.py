"""Fewer rows, or rows without weights, that give the same loss on average."""

from dataclasses import replace

import numpy as np

from kagglekit.contracts.table import Rows


def sampled_by_weight(rows: Rows, count: int, seed: int) -> Rows:
    """Priority sampling: heavy rows are all kept, and a light one stands for those left out."""
    weight = np.ones(len(rows)) if rows.weight is None else rows.weight
    priority = weight / (1 - np.random.default_rng(seed).random(len(rows)))
    order = np.argpartition(-priority, count)
    kept = np.sort(order[:count])
    weight = np.maximum(weight[kept], priority[order[count]])
    return replace(rows.take(kept), weight=None if rows.weight is None else weight / weight.mean())


def repeated_by_weight(rows: Rows) -> Rows:
    """The same number of rows, unweighted, with each repeated in proportion to its weight."""
    if rows.weight is None:
        return rows
    ends = np.cumsum(rows.weight) / rows.weight.mean()
    return replace(rows.take(ends.searchsorted(np.arange(len(rows)) + 0.5)), weight=None)
