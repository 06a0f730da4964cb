"""How much of a target, or of a Run's errors, one column explains by itself."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import csc_matrix

from kagglekit.data.layout import known
from kagglekit.reports.levels import Levels, is_ordered, levels_of

_CLASSES = 40
_RANGES = 32
_ROWS_IN_RANGE = 8
# A level's mean is shrunk towards the overall one, as if it had this many more average rows. Each
# amount is tried, since a column of many rare values needs more than one of a few common ones.
_SHRINKAGE = np.array([[0.1], [2], [10], [50]])


class ExplainedVariance:
    """Leave-one-out R² of a column's level means, so that chance and rare values score 0."""

    def __init__(self, targets: Sequence[Levels | np.ndarray]) -> None:
        self._parts = [_standardised(target) for target in targets]
        self._squares = [(part**2).sum(axis=1) for part in self._parts]

    def __call__(self, codes: np.ndarray) -> np.ndarray:
        """For each target, the share of its variance that the levels explain."""
        rows = len(codes)
        members = csc_matrix((np.ones(rows), codes, np.arange(rows + 1)))
        counts = np.bincount(codes).clip(1)
        weight = counts + _SHRINKAGE
        explained = []
        for part, squares in zip(self._parts, self._squares, strict=True):
            # The errors of leaving each row out, from each level's sums alone.
            sums = ((members @ part) ** 2).sum(axis=1)
            left = weight**2 * (members @ squares) - (2 * weight - counts) * sums
            explained.append(squares.sum() - (left / (weight - 1) ** 2).sum(axis=1).min())
        return np.maximum(explained, 0)


def level_codes(values: pl.Series) -> np.ndarray:
    """A level for each range of numbers, and for each category however many there are."""
    if is_ordered(values):
        return levels_of(values, int(np.clip(len(values) / _ROWS_IN_RANGE, 2, _RANGES))).codes
    return values.cast(pl.String).rank("dense").fill_null(0).to_numpy().astype(np.int64)


def _standardised(target: Levels | np.ndarray) -> np.ndarray:
    """Classes as indicators, values as ranks so that no outlier decides, probabilities as given."""
    cells = target.codes if isinstance(target, Levels) else target
    if cells.ndim == 1 and not (present := known(cells)).all():
        # A row without a label stands at the mean, where it explains nothing.
        own = Levels(cells[present], target.names) if isinstance(target, Levels) else cells[present]
        part = _standardised(own) if present.any() else np.zeros((0, 1))
        whole = np.zeros((len(cells), part.shape[1]))
        whole[present] = part
        return whole
    if isinstance(target, Levels):
        few = target.commonest(_CLASSES)
        columns = np.eye(len(few.names))[few.codes]
    elif target.ndim == 1:
        columns = pl.Series(target).rank().to_numpy()[:, None]
    else:
        columns = target[:, np.argsort(-target.var(axis=0))[:_CLASSES]].astype(float)
    centred = columns - columns.mean(axis=0)
    return centred / (np.linalg.norm(centred) or 1)
