"""Side tables and columns that would flatter the local score."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from kagglekit.data.layout import known
from kagglekit.data.relations.tables import FROM_TRAIN, train_and_test
from kagglekit.io.numbers import is_missing_mark

_PLACEHOLDER = r"^(0|-1|-9+|999+)(\.0)?$"
_MOST_PLACEHOLDERS = 5
_FEWEST_ROWS = 50
_BINS = 64
_MOST_CLASSES = 10
_CLASSES_EXPLAINED = 0.9
_VALUES_EXPLAINED = 0.98
# Where one label makes up less of its key's mean than this, the mean leaks next to nothing.
_LEAST_OWN_SHARE = 0.02
_DECIMALS = (2, 3, 4, 12)


def filled_for_train_alone(partners: pl.DataFrame, in_time: bool) -> list[str]:
    """Columns that the host emptied for the test rows, or set to placeholders such as 0 and -1."""
    train, test = train_and_test(partners)
    found = []
    for cells in train.drop(FROM_TRAIN) if train.height else ():
        in_test = test[cells.name].drop_nulls().unique()
        if len(in_test) > _MOST_PLACEHOLDERS or not _are_placeholders(in_test):
            continue
        share = (~cells.is_in(in_test.implode())).sum() / train.height
        # In time, a true 0 may last all through the test period, as snow does through summer.
        least = 0.5 if in_time and len(in_test) else 0.2
        if share >= least and share * test.height >= 10:
            found.append(cells.name)
    return found


def _are_placeholders(values: pl.Series) -> bool:
    text = values.cast(pl.String)
    return (text.str.contains(_PLACEHOLDER) | is_missing_mark(text)).all()


def giving_away(
    joined: pl.DataFrame, own: pl.DataFrame, truth: Sequence[np.ndarray]
) -> Iterator[str]:
    """Joined columns that all but settle a target, as the rows' `own` columns don't."""
    for labels in truth:
        labelled = known(labels)
        if len(target := labels[labelled]) < _FEWEST_ROWS:
            continue
        by_class = target.dtype.kind == "i"
        values = _commonest_classes(target) if by_class else np.array([pl.Series(target).rank()])
        values = values - values.mean(axis=1, keepdims=True)
        if not values.any():
            continue
        values /= np.linalg.norm(values)
        enough = _CLASSES_EXPLAINED if by_class else _VALUES_EXPLAINED
        telling = [
            cells.name for cells in joined.filter(labelled) if _explained(cells, values) >= enough
        ]
        if telling and not any(
            _explained(cells.cast(pl.String), values) >= enough for cells in own.filter(labelled)
        ):
            yield from telling


def made_from_labels(
    joined: pl.DataFrame, places: np.ndarray, keys: pl.DataFrame, truth: Sequence[np.ndarray]
) -> Iterator[str]:
    """Joined columns that equal the mean or the sum of the training labels with the row's key.

    These hold a training row's own label. `joined` is of the rows at `places` among `keys`.
    """
    numbers = [cells for cells in joined if cells.dtype.is_numeric()]
    if not numbers:
        return
    group = keys.select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy()
    for labels in truth:
        labelled = known(labels)
        target = labels[labelled]
        for values in _commonest_classes(target) if target.dtype.kind == "i" else [target]:
            count, total, squares = (
                np.bincount(group[labelled], each, group.max() + 1)[group[places]]
                for each in (None, values, values**2)
            )
            # Where a key's labels are all alike, a true fact about it might equal them.
            mixed = count * squares > (1 + 1e-9) * total**2
            count, total = count[mixed], total[mixed]
            if len(count) < _FEWEST_ROWS or np.mean(1 / count) < _LEAST_OWN_SHARE:
                continue
            made = np.array([each.round(at) for each in (total / count, total) for at in _DECIMALS])
            for cells in numbers:
                equal = np.isclose(made, cells.cast(pl.Float64).to_numpy()[mixed]) & (made != 0)
                if equal.mean(axis=1).max() >= 0.9:
                    yield cells.name


def _commonest_classes(target: np.ndarray) -> np.ndarray:
    return target == np.argsort(-np.bincount(target), kind="stable")[:_MOST_CLASSES, None]


def _explained(cells: pl.Series, values: np.ndarray) -> float:
    """The share of the variance that a column accounts for, by its values, bins or one cut."""
    places = cells.rank("min").fill_null(0).to_numpy().astype(np.int64)
    bins = min(_BINS, len(cells) // 5)
    binned = cells.dtype != pl.String and np.count_nonzero(np.bincount(places)) > bins
    codes = -(-places * bins // len(cells)) if binned else places
    return max(_by_groups(codes, values), _by_cut(places, values))


def _by_groups(codes: np.ndarray, values: np.ndarray) -> float:
    """Each row is foretold by the other rows of its group."""
    others = np.maximum(np.bincount(codes)[codes] - 1, 1)
    errors = (each - (np.bincount(codes, each)[codes] - each) / others for each in values)
    return float(1 - sum((each**2).sum() for each in errors))


def _by_cut(places: np.ndarray, values: np.ndarray) -> float:
    """A rare class may be too small for a bin of its own."""
    below = np.cumsum(np.bincount(places))
    sums = sum(np.cumsum(np.bincount(places, each)) ** 2 for each in values)
    return float((sums * len(places) / np.maximum(below * (len(places) - below), 1)).max())
