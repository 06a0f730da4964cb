"""Rows of train and test that share a side table's key, such as the quotes for one product."""

import polars as pl

from kagglekit.data.relations.columns import with_column_names
from kagglekit.data.relations.plan import OWN_ROWS, Join, Key
from kagglekit.data.summaries import Summary, is_id_name

_MOST_ROWS_EACH = 50
_MOST_COLUMNS = 8


def sibling_join(
    rows: pl.DataFrame, features: list[str], joins: list[Join], taken: set[str]
) -> Join | None:
    """Summaries of the numbers that differ between a few rows about the same thing."""
    keys = {
        join.keys[0].left
        for join in joins
        if len(join.keys) == 1 and not join.slots and join.keys[0].left in rows
    }
    sizes = {
        name: rows[name].count() / rows[name].n_unique()
        for name in sorted(keys)
        if rows[name].dtype in (pl.String, pl.Int64)
    }
    key = min(
        (name for name in sizes if 1.5 <= sizes[name] <= _MOST_ROWS_EACH),
        key=sizes.__getitem__,
        default=None,
    )
    numbers = [
        name
        for name in features
        if rows[name].dtype.is_numeric() and name not in keys and not is_id_name(name)
    ]
    if key is None or not numbers:
        return None
    shares = (
        rows.group_by(key).agg(pl.col(numbers).n_unique() > 1).drop(key).mean().row(0, named=True)
    )
    varied = sorted(
        (name for name in numbers if shares[name] >= 0.01), key=lambda name: -shares[name]
    )
    summaries = (
        Summary("rows"),
        *(Summary(how, name) for name in varied[:_MOST_COLUMNS] for how in ("min", "max", "mean")),
    )
    form = "exact" if rows[key].dtype == pl.String else "integer"
    join = Join(key, (OWN_ROWS,), (Key(key, key, form),), many=True, summaries=summaries)
    return with_column_names(join, (each.name for each in summaries), taken)
