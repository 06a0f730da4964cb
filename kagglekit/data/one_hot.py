"""One class spread over several columns of 0 and 1."""

from collections.abc import Sequence

import polars as pl

from kagglekit.data.labels import flags, shared_start
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import matched
from kagglekit.io.tables import as_text
from kagglekit.metrics.metric import Form


def one_hot_columns(
    train: pl.DataFrame, candidates: Sequence[str], asked: pl.DataFrame, forms: Sequence[Form]
) -> list[str]:
    """The training columns that hold the one class that the sample asks for, if they are such.

    Two such columns score the same as two targets, and so do any under a metric such as AUC.
    """
    named = matched(asked.columns, candidates)
    if asked.width > 1 and forms and forms[0] != "probabilities":
        return []
    columns = list(named.values()) if len(named) == asked.width else list(candidates)
    columns = [name for name in columns if _are_flags(train[name])]
    if len(columns) < 3 or asked.width not in (1, len(columns)):
        return []
    if asked.width == 1 and (as_text(asked.to_series())[0] or "").split(" ")[0] not in columns:
        return []
    return columns if _faulty(train[columns]).is_empty() else []


def class_name(columns: Sequence[str], taken: Sequence[str]) -> str:
    """What the columns' names share, as `winner` in `winner_a` and `winner_tie`."""
    name = shared_start(columns).rpartition("_")[0] or "class"
    while name in taken:
        name += "_"
    return name


def as_labels(table: pl.DataFrame) -> pl.Series:
    """The name of each row's column that holds 1; null for a row of empty cells."""
    if len(faulty := _faulty(table)):
        raise DataError(
            f"{len(faulty):,} row(s) should have a single 1 in {listed(table.columns)}, but hold "
            f"values such as {listed(faulty.row(0))}. Mend those rows."
        )
    names = (pl.when(flags(column) == 1).then(pl.lit(column.name)) for column in table)
    return pl.select(pl.coalesce(names)).to_series()


def _are_flags(cells: pl.Series) -> bool:
    return all(flags(part).count() == part.count() for part in (cells.head(100), cells))


def _faulty(table: pl.DataFrame) -> pl.DataFrame:
    ones = pl.DataFrame([flags(column) for column in table]).sum_horizontal()
    return table.filter(ones != 1, pl.any_horizontal(pl.all().is_not_null()))
