"""How new rows differ from those that a Run has learnt from."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit.data.layout import known
from kagglekit.runs.problem import Problem
from kagglekit.training.new_rows import NewRows
from kagglekit.wording import amount, percent, shortened

_MOST_ROWS, _MOST_LEVELS = 50_000, 20
_LEAST_SHIFT = 0.05
# Kolmogorov and Smirnov's bound, which chance passes in one column of 8,000.
_SURE = 2.2


@dataclass(frozen=True)
class Shift:
    """A column or target whose values are spread otherwise in the new rows."""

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
        by_chance = _SURE * math.sqrt(1 / len(old) + 1 / max(len(later), 1))
        if (size := abs(now - before)) > max(_LEAST_SHIFT, by_chance):
            said = f"{shortened(old.name)} is {what} in {percent(now)} of the new rows"
            found.append(Shift(old.name, size, f"{said}, against {percent(before)} before."))
    return sorted(found, key=lambda shift: -shift.size)


def _is_time(old: pl.Series, new: pl.Series, in_time: bool) -> bool:
    if in_time and old.dtype.is_numeric():
        return bool((new >= old.max()).all()) and old.n_unique() > _MOST_LEVELS
    return old.dtype.is_temporal()


def _shares(old: pl.Series, new: pl.Series) -> Iterator[tuple[str, float, float]]:
    def compared(what: str, test: pl.Expr) -> tuple[str, float, float]:
        share = test.fill_null(False).mean()
        before, now = (each.to_frame("x").select(share).item() or 0.0 for each in (old, new))
        return what, before, now

    x = pl.col("x")
    yield compared("missing", x.is_null())
    if not old.count():
        return
    if old.dtype.is_numeric():
        cuts = np.unique(np.quantile(old.drop_nulls(), np.linspace(0, 1, 21), method="lower"))
        sides = [np.sort(each.drop_nulls().to_numpy()) for each in (old, new)]
        above = [len(each) - np.searchsorted(each, cuts, "right") for each in sides]
        for cut, before, now in zip(cuts, above[0], above[1], strict=True):
            yield f"above {amount(cut)}", before / len(old), now / max(len(new), 1)
        return
    counts = old.drop_nulls().alias("x").value_counts().sort("count", "x", descending=True)
    for level in counts["x"][:_MOST_LEVELS]:
        yield compared(repr(shortened(level)), x == level)
    # Values that the old rows hold once are as common there as unseen ones should be here.
    yield compared("rare or unseen", ~x.is_in(counts.filter(pl.col("count") > 1)["x"].implode()))
