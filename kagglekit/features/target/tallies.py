"""The target's mean by key, for each inner part from the parts that may inform it."""

import numpy as np

from kagglekit.contracts.table import INNER_PARTS
from kagglekit.features.target.labels import Labels

# Each key's mean is shrunk as if it had this many more rows at the overall mean.
_SMOOTHING = 3.0
_COARSEST_STEP = 0.15


def target_means(
    labels: Labels,
    codes: np.ndarray,
    size: int,
    outcome: np.ndarray,
    counted: np.ndarray | slice = slice(None),
) -> tuple[np.ndarray, list[np.ndarray]]:
    """How far a key's mean lies from the overall one, in standard deviations; 0 if unseen.

    `codes` are the training rows' keys, below `size`. Returns the value of each code from all the
    `counted` rows, and then each training row's value under each of the inner folds' label masks.
    """
    part = labels.inner.part.astype(np.int64)
    cells, shape = (part * size + codes)[counted], (INNER_PARTS, size)
    all_counts = np.bincount(cells, None, INNER_PARTS * size).reshape(shape).astype(float)
    all_sums = np.bincount(cells, outcome[counted], INNER_PARTS * size).reshape(shape)
    squares = np.bincount(part[counted], outcome[counted] ** 2, INNER_PARTS)
    # Finer steps than the standard error would only tell a tree which part a row is in.
    step = min(_COARSEST_STEP, typical_size(codes[counted]) ** -0.5)

    def means(mask: np.ndarray, part: np.ndarray | int, codes: np.ndarray) -> np.ndarray:
        counts, sums = mask @ all_counts, mask @ all_sums
        rows = np.maximum(counts.sum(axis=1), 1)
        mean = sums.sum(axis=1) / rows
        spread = np.sqrt(np.maximum(mask @ squares / rows - mean**2, 1e-12))
        cells = part * size + codes
        count, total = counts.take(cells), sums.take(cells)
        shift = (total - count * mean[part]) / (count + _SMOOTHING) / spread[part]
        return (np.round(shift / step) * step).astype(np.float32)

    by_code = means(np.ones((1, INNER_PARTS), bool), 0, np.arange(size))
    return by_code, [means(mask, part, codes) for mask in labels.inner.label_masks]


def typical_size(codes: np.ndarray) -> float:
    """How many rows share the median row's key, leaving out code 0."""
    sizes = np.sort(np.bincount(codes)[1:])
    running = np.cumsum(sizes)
    return max(1.0, sizes[np.searchsorted(running, running[-1] / 2)]) if len(sizes) else 1.0
