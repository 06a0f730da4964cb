"""Any column, cut into a few named levels."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit.contracts.groups import group_means
from kagglekit.wording import amount, shortened


@dataclass(frozen=True)
class Levels:
    """Rows sorted into a few named groups."""

    codes: np.ndarray
    """For each row, a place in `names`."""
    names: list[str]

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.names))

    def commonest(self, most: int, by: "Levels | None" = None) -> "Levels":
        """At most that many levels: the commonest (in `by`, if given), then one for the rest."""
        if len(self.names) <= most:
            return self
        kept = np.argsort(-(by or self).counts, kind="stable")[: most - 1]
        places = np.full(len(self.names), most - 1)
        places[kept] = np.arange(most - 1)
        rest = f"({len(self.names) - len(kept):,} others)"
        return Levels(places[self.codes], [*(self.names[each] for each in kept), rest])

    def crossed(self, other: "Levels") -> np.ndarray:
        """Counts of rows: these levels by the other's."""
        shape = len(self.names), len(other.names)
        cells = self.codes.astype(np.int64) * shape[1] + other.codes
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)

    def means(self, values: np.ndarray) -> np.ndarray:
        return group_means(self.codes, values, len(self.names), empty=0)


def is_ordered(values: pl.Series) -> bool:
    return values.dtype.is_numeric() or values.dtype in (pl.Datetime, pl.Date)


def numbers_of(values: pl.Series) -> np.ndarray:
    """Float64, with NaN for whatever is missing or infinite. Dates are milliseconds."""
    plain = values.dt.epoch("ms") if values.dtype.is_temporal() else values
    numbers = plain.cast(pl.Float64).to_numpy()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def spelled(numbers: np.ndarray, like: pl.Series) -> list[str]:
    """Some of `numbers_of(like)` in words, with as many digits as it takes to tell them apart."""
    if like.dtype.is_temporal():
        moments = numbers.astype("datetime64[ms]")
        ways = (np.datetime_as_string(moments, unit).tolist() for unit in ("D", "m", "ms"))
    else:
        ways = ([amount(each, digits) for each in numbers] for digits in range(4, 10))
    for words in ways:
        if len(set(words)) == len(set(numbers)):
            break
    return words


def levels_of(values: pl.Series | np.ndarray, most: int) -> Levels:
    """Ranges of about equal count, an enum's own order, or else the commonest values first."""
    values = pl.Series(values)
    codes, names = _ranges(values, most) if is_ordered(values) else _values(values, most)
    if (codes < 0).any():
        return Levels(np.where(codes < 0, len(names), codes), [*names, "(missing)"])
    return Levels(codes, names)


def shares_of(counts: np.ndarray) -> np.ndarray:
    """Each row of counts as shares of its sum."""
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)


def sampled(rows: int, most: int) -> np.ndarray:
    """Row numbers in order; always the same ones."""
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))


def _ranges(values: pl.Series, most: int) -> tuple[np.ndarray, list[str]]:
    numbers = numbers_of(values)
    distinct, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    starts = np.arange(len(distinct))
    if len(distinct) > most:
        # By each value's middle rank, so that a very common value gets a level to itself.
        middles = (counts.cumsum() - counts / 2) / counts.sum()
        starts = np.unique((middles * most).astype(int), return_index=True)[1]
    lows, highs = distinct[starts], distinct[np.roll(starts, -1) - 1]
    names = spelled(lows, values)
    for place, high in enumerate(spelled(highs, values)):
        if lows[place] < highs[place]:
            name = names[place]
            names[place] = f"from {name}" if values.dtype.is_temporal() else f"{name} to {high}"
    return np.where(np.isnan(numbers), -1, np.searchsorted(lows, numbers, "right") - 1), names


def _values(values: pl.Series, most: int) -> tuple[np.ndarray, list[str]]:
    text = values.cast(pl.String).rename("value")
    counts = text.drop_nulls().value_counts().sort("count", "value", descending=[True, False])
    kept = counts["value"][: most - (len(counts) > most)]
    if values.dtype == pl.Enum:
        kept = kept.cast(values.dtype).sort().cast(pl.String)
    codes = text.cast(pl.Enum(kept), strict=False).to_physical().cast(pl.Int32).fill_null(len(kept))
    rest = [f"({len(counts) - len(kept):,} others)"] if len(counts) > len(kept) else []
    return np.where(text.is_null().to_numpy(), -1, codes.to_numpy()), [*map(shortened, kept), *rest]
