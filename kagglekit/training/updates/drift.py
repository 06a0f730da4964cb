"""How new rows differ from those that a Run has learnt from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit.data.layout import known
from kagglekit.runs.problem import Problem
from kagglekit.training.updates.new_rows import NewRows
from kagglekit.wording import amount, percent, shortened

_MOST_ROWS, _MOST_LEVELS = 50_000, 20
_LEAST_SHIFT = 0.05
# The critical value of Kolmogorov and Smirnov's test, which chance passes in one column of 8,000.
_CRITICAL_VALUE = 2.2


@dataclass(frozen=True)
class Shift:
    """A column or target whose distribution differs in the new rows."""

    column: str
    size: float
    """The largest gap between the two sets of rows in the share of some range or value."""
    sentence: str


def shifts(problem: Problem, new: NewRows) -> list[Shift]:
    """The largest first. Time is passed over, since new rows are meant to be later."""
    dataset = problem.dataset
    pairs = [(old, new.rows[old.name]) for old in dataset.train]
    pairs = [pair for pair in pairs if not _is_time(*pair, problem.folds.ordered)]
    for target, *truths in zip(dataset.layout.targets, dataset.truth, new.truth, strict=True):
        sides = [pl.Series(target.name, each[known(each)]) for each in truths]
        if target.classes:
            sides = [pl.Series(target.name, target.classes).gather(each) for each in sides]
        pairs.append((sides[0], sides[1]))
    found = []
    for old, later in pairs:
        old, later = (each.gather_every(1 + len(each) // _MOST_ROWS) for each in (old, later))
        what, before, now = max(_shares(old, later), key=lambda each: abs(each[1] - each[2]))
        by_chance = _CRITICAL_VALUE * math.sqrt(1 / len(old) + 1 / max(len(later), 1))
        if (size := abs(now - before)) > max(_LEAST_SHIFT, by_chance):
            said = f"{shortened(old.name)} is {what} in {percent(now)} of the new rows"
            found.append(Shift(old.name, size, f"{said}, against {percent(before)} before."))
    return sorted(found, key=lambda shift: -shift.size)


def _is_time(old: pl.Series, new: pl.Series, in_time: bool) -> bool:
    if in_time and old.dtype.is_numeric():
        return bool((new >= old.max()).all()) and old.n_unique() > _MOST_LEVELS
    return old.dtype.is_temporal()


def _shares(old: pl.Series, new: pl.Series) -> Iterator[tuple[str, float, float]]:
    """Ranges or values in words, each with its share of the old rows and of the new."""
    sizes = len(old), max(len(new), 1)
    yield "missing", old.null_count() / sizes[0], new.null_count() / sizes[1]
    if not old.count():
        return
    old, new = old.drop_nulls(), new.drop_nulls()
    if old.dtype.is_numeric():
        sides = [np.sort(each.to_numpy()) for each in (old, new)]
        cuts = np.unique(np.quantile(sides[0], np.linspace(0, 1, 21), method="lower"))
        above = [len(each) - np.searchsorted(each, cuts, "right") for each in sides]
        for cut, before, now in zip(cuts, above[0], above[1], strict=True):
            yield f"above {amount(cut)}", before / sizes[0], now / sizes[1]
        return
    counts = old.alias("x").value_counts().sort("count", "x", descending=True)
    later = dict(new.alias("x").value_counts().iter_rows())
    for level, count in counts[:_MOST_LEVELS].iter_rows():
        yield repr(shortened(level)), count / sizes[0], later.get(level, 0) / sizes[1]
    # Without drift, new values are as common as values that the old rows hold only once.
    repeated = counts.filter(pl.col("count") > 1)["x"]
    rare = len(counts) - len(repeated), len(new) - int(new.is_in(repeated.implode()).sum())
    yield "rare or unseen", rare[0] / sizes[0], rare[1] / sizes[1]
