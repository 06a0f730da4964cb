"""Train and test with several rows for each id, such as a visit's items, as one row each."""

from dataclasses import dataclass
from typing import Any, Self

import polars as pl

from kagglekit.data.columns import infer, read_strictly, stacked
from kagglekit.data.ids import check_present, id_key
from kagglekit.data.row_numbers import is_row_number
from kagglekit.data.settings import ColumnType
from kagglekit.data.summaries import Summary, choose_summaries, order_column, sample_of, summarise
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import is_unnamed

_KEY = "\0id"


@dataclass(frozen=True)
class Aggregation:
    """How the rows of an id become one. Columns that are not summarised keep their first value."""

    keys: tuple[str, ...]
    read_as: dict[str, ColumnType]
    """The columns whose values differ within an id, and how each is read."""
    summaries: tuple[Summary, ...]
    order: str | None

    @classmethod
    def plan(
        cls,
        train: pl.DataFrame,
        test: pl.DataFrame,
        keys: tuple[str, ...],
        types: dict[str, ColumnType],
    ) -> Self:
        varied = {*_varied_within(train, keys), *_varied_within(test, keys)}
        typed = {}
        for name in train.columns:
            if name in varied and name in test.columns and not is_unnamed(name):
                cells = stacked(train[name], test[name])
                kind = types.get(name)
                column = read_strictly(cells, kind) if kind else infer(cells, train.height)
                typed[name] = column
        rows = pl.DataFrame(
            [
                column.values.head(train.height)
                for name, column in typed.items()
                if name in types or not is_row_number(column.values, train.height)
            ]
        )
        sample = sample_of(rows.lazy()) if rows.width else rows
        order = order_column(sample)
        # A window ends at the last time of all training rows, which says nothing about one id.
        summaries = tuple(
            each
            for each in choose_summaries(sample, order)
            if each.window is None and each.name not in train.columns
        )
        return cls(keys, {name: column.kind for name, column in typed.items()}, summaries, order)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        summaries = tuple(Summary(**each) for each in saved["summaries"])
        return cls(tuple(saved["keys"]), saved["read_as"], summaries, saved["order"])

    def apply(self, table: pl.DataFrame) -> pl.DataFrame:
        """A row for each id, in the order in which the ids first appear."""
        used = dict.fromkeys(each.column for each in self.summaries if each.column)
        if missing := [name for name in (*self.keys, *used) if name not in table.columns]:
            raise DataError(
                f"The rows lack the column(s) {listed(missing)}. Give a table like the training "
                f"file, with several rows for each {listed(self.keys)}."
            )
        key = _key(table, self.keys)
        typed = [read_strictly(table[name], self.read_as[name]).values for name in used]
        found = summarise(pl.DataFrame([key, *typed]).lazy(), [_KEY], self.summaries, self.order)
        replaced = [*self.read_as, *(each.name for each in self.summaries)]
        kept = table.drop(replaced, strict=False).with_columns(key)
        firsts = kept.group_by(_KEY, maintain_order=True).agg(pl.all().drop_nulls().first())
        return firsts.join(found, on=_KEY, how="left", maintain_order="left").drop(_KEY)

    def made_from(self, column: str) -> list[str]:
        return [each.name for each in self.summaries if each.column == column]


def _varied_within(table: pl.DataFrame, keys: tuple[str, ...]) -> list[str]:
    """The columns that hold more than one value for some id."""
    counts = table.group_by(_key(table, keys)).agg(pl.all().drop_nulls().n_unique())
    return [column.name for column in counts.drop(_KEY) if (column > 1).any()]


def check_one_label(train: pl.DataFrame, keys: tuple[str, ...], targets: list[str]) -> None:
    own = [name for name in dict.fromkeys([*keys, *targets]) if name in train.columns]
    if varied := [name for name in _varied_within(train[own], keys) if name not in keys]:
        raise DataError(
            f"The sample asks for one answer for each {listed(keys)}, but {listed(varied)} "
            "differs between its rows. That is not supported: write the value to predict, "
            "such as their sum, in each of those rows."
        )


def _key(table: pl.DataFrame, keys: tuple[str, ...]) -> pl.Series:
    for name in keys:
        check_present(table[name], "A table with several rows for each id")
    parts = pl.DataFrame([id_key(table[name]) for name in keys])
    return parts.select(pl.concat_str(pl.all(), separator="\0").alias(_KEY)).to_series()
