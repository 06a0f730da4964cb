"""The arithmetic of summaries, over rows that are sorted by their keys.

polars spends about 100 ns on each group and aggregate, and NumPy's `reduceat` a quarter of that.
Most groups have a handful of rows, so this decides the time that side tables take.
"""

from functools import cached_property

import numpy as np
import polars as pl

_DAY = 86_400e6


def as_number(name: str, dtype: pl.DataType) -> pl.Expr:
    """A date as days since 1970; a number as it is."""
    if dtype.is_temporal():
        return pl.col(name).dt.epoch("us") / _DAY
    return pl.col(name).cast(pl.Float64)


class Groups:
    """A table's rows by key. Within a key they follow `order`, and else keep their order."""

    def __init__(
        self, table: pl.DataFrame, keys: list[str], order: str | None, weight: str | None
    ) -> None:
        self._table = table
        by = [*keys, order] if order else keys
        self._places = table.select(pl.arg_sort_by(by, maintain_order=True)).to_series()
        ordered = table[keys][self._places]
        changes = pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()) for key in keys)
        self.starts = ordered.select(changes).to_series().arg_true().to_numpy().astype(np.int64)
        self.sizes = np.diff(self.starts, append=table.height)
        self.keys = ordered[self.starts]
        self.weight = weight
        self.weights = np.nan_to_num(self.column(weight).numbers, nan=1) if weight else None
        self.times = self.column(order).numbers if order else np.zeros(table.height)

    def column(self, name: str) -> "GroupedColumn":
        return GroupedColumn(self._table[name].rechunk().gather(self._places), self)

    def total(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(
            values, self.starts, dtype=np.int32 if values.dtype == bool else None
        )

    @cached_property
    def first_timed(self) -> np.ndarray:
        """Rows without a time sort first, and are skipped unless there is no other."""
        return self.starts + np.minimum(self.total(np.isnan(self.times)), self.sizes - 1)


class GroupedColumn:
    """One column of `Groups`. Each public method gives one kind of summary, for every key."""

    def __init__(self, cells: pl.Series, groups: Groups) -> None:
        self._cells, self._groups = cells, groups

    @cached_property
    def numbers(self) -> np.ndarray:
        cells = self._cells
        if cells.dtype.is_numeric():
            return cells.cast(pl.Float64).to_numpy()
        return cells.to_frame().select(as_number(cells.name, cells.dtype)).to_series().to_numpy()

    def rows(self, since: float | None = None) -> pl.Series:
        groups = self._groups
        counts = groups.sizes if since is None else groups.total(groups.times >= since)
        return pl.Series(counts, dtype=pl.Int32)

    def min(self) -> pl.Series:
        return self._extreme(np.fmin)

    def max(self) -> pl.Series:
        return self._extreme(np.fmax)

    def span(self) -> pl.Series:
        starts = self._groups.starts
        return _as_float32(
            np.fmax.reduceat(self.numbers, starts) - np.fmin.reduceat(self.numbers, starts)
        )

    def sum(self) -> pl.Series:
        groups = self._groups
        if groups.weight in (None, self._cells.name):
            return _as_float32(self._sums)
        return _as_float32(groups.total(self._filled * groups.weights))

    def mean(self, since: float | None = None) -> pl.Series:
        if since is None:
            return _as_float32(_ratio(self._sums, self._counts))
        recent, total = self._groups.times >= since, self._groups.total
        return _as_float32(_ratio(total(self._filled * recent), total(self._present & recent)))

    def std(self) -> pl.Series:
        means = np.repeat(_ratio(self._sums, self._counts), self._groups.sizes)
        squares = self._groups.total(np.where(self._present, self._filled - means, 0) ** 2)
        return _as_float32(np.sqrt(_ratio(squares, self._counts - 1)))

    def first(self) -> pl.Series:
        return self._cells.gather(self._groups.first_timed)

    def last(self) -> pl.Series:
        return self._cells.gather(self._groups.starts + self._groups.sizes - 1)

    def count(self, level: str) -> pl.Series:
        found, weights = (self._cells == level).fill_null(False).to_numpy(), self._groups.weights
        if weights is None:
            return pl.Series(self._groups.total(found))
        return _as_float32(self._groups.total(found * weights))

    def share(self, level: str) -> pl.Series:
        groups = self._groups
        whole = groups.sizes if groups.weights is None else groups.total(groups.weights)
        return _as_float32(_ratio(self.count(level).to_numpy(), whole))

    def distinct(self) -> pl.Series:
        with_null = self._by_group(pl.col("cell").n_unique()).to_numpy()
        return pl.Series(with_null - (self._counts < self._groups.sizes), dtype=pl.Int32)

    def commonest(self) -> pl.Series:
        return self._by_group(pl.col("cell").drop_nulls().mode().min())

    @cached_property
    def _present(self) -> np.ndarray:
        return self._cells.is_not_null().to_numpy()

    @cached_property
    def _filled(self) -> np.ndarray:
        return np.where(self._present, self.numbers, 0)

    @cached_property
    def _counts(self) -> np.ndarray:
        groups = self._groups
        return groups.total(self._present) if self._cells.has_nulls() else groups.sizes

    @cached_property
    def _sums(self) -> np.ndarray:
        return self._groups.total(self._filled)

    def _extreme(self, pick: np.ufunc) -> pl.Series:
        plain = self._cells.to_physical()
        found = pick.reduceat(plain.to_numpy(), self._groups.starts)
        return pl.Series(found, nan_to_null=True).cast(plain.dtype).cast(self._cells.dtype)

    def _by_group(self, value: pl.Expr) -> pl.Series:
        sizes = self._groups.sizes
        table = pl.DataFrame(
            {"group": np.repeat(np.arange(len(sizes)), sizes), "cell": self._cells}
        )
        return table.set_sorted("group").group_by("group", maintain_order=True).agg(value)["cell"]


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def _as_float32(values: np.ndarray) -> pl.Series:
    return pl.Series(values, nan_to_null=True).cast(pl.Float32)
