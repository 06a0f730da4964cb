"""Carry out joins. Side tables are streamed; only what the rows gain is held in memory."""

from collections.abc import Iterable

import polars as pl

from kagglekit.data.relations.keys import key_values
from kagglekit.data.relations.origins import ORIGIN, before_origin, from_origin, origin_of
from kagglekit.data.relations.plan import Join
from kagglekit.data.relations.tables import Scans, stack
from kagglekit.data.summaries import parts_by_key, streamed, summarise_part

AMOUNT = "amount in slot"


def joined_columns(rows: pl.DataFrame, joins: Iterable[Join], scans: Scans) -> pl.DataFrame:
    """The columns that the joins add to `rows`, row for row."""
    widened = rows
    for join in joins:
        if join.columns:
            widened = widened.hstack(_added(widened, join, scans))
    return pl.DataFrame(widened.get_columns()[rows.width :])


def partners(rows: pl.LazyFrame, join: Join, scans: Scans) -> pl.LazyFrame:
    """The table's rows that `rows` may see, in its order, with the `group_columns`."""
    wanted = with_groups(rows, join).select(*group_columns(join), *join.slot_columns)
    wanted = streamed(wanted.unique(maintain_order=True)).lazy()
    table, keys = stack(scans, join.tables, join.twins), _key_names(join)
    schema = table.collect_schema()
    table = table.with_columns(
        key_values(key.right, schema[key.right], key.form).alias(name)
        for key, name in zip(join.keys, keys, strict=True)
    )
    if join.slots:
        parts = table.unique(keys, keep="first", maintain_order=True)
        return _by_slot(wanted, join).join(parts, on=keys, maintain_order="left")
    if join.has_events:
        return before_origin(table.join(wanted, on=keys, maintain_order="left_right"), join)
    return table.join(wanted, on=keys, how="semi", maintain_order="left")


def group_columns(join: Join) -> list[str]:
    """The columns on which rows with the same partners agree."""
    keys = [f"\0{join.name} slots"] if join.slots else _key_names(join)
    return [*keys, ORIGIN] if join.has_events else keys


def with_groups(rows: pl.LazyFrame, join: Join) -> pl.LazyFrame:
    schema = rows.collect_schema()
    if join.origin:
        rows = rows.with_columns(origin_of(join.origin, schema).alias(ORIGIN))
    if join.slots:
        return rows.with_columns(pl.struct(join.slot_columns).hash().alias(group_columns(join)[0]))
    return rows.with_columns(
        key_values(key.left, schema[key.left], key.form).alias(name)
        for key, name in zip(join.keys, _key_names(join), strict=True)
    )


def _added(rows: pl.DataFrame, join: Join, scans: Scans) -> pl.DataFrame:
    found, keys = partners(rows.lazy(), join, scans), group_columns(join)
    if join.many:
        width = len(found.collect_schema()) + sum(len(step.columns) for step in join.joins)
        parts = parts_by_key(found, keys, width)
        values = pl.concat((_summarised(part, join, scans) for part in parts), rechunk=True)
    else:
        values = streamed(found.select(*keys, *join.columns))
    # A join that carries hundreds of columns is ten times slower than looking up places.
    places = values[keys].with_row_index().unique(keys, keep="first")
    asked = with_groups(rows.lazy(), join).select(keys).collect()
    index = asked.join(places, on=keys, how="left", maintain_order="left")["index"]
    counts = {each.name for each in join.summaries if each.how in ("rows", "count", "distinct")}
    return pl.DataFrame(
        [
            cells.fill_null(0).alias(name) if cells.name in counts else cells.alias(name)
            for cells, name in zip(
                values[list(join.columns)][index], join.columns.values(), strict=True
            )
        ]
    )


def _summarised(part: pl.DataFrame, join: Join, scans: Scans) -> pl.DataFrame:
    part = from_origin(part.hstack(joined_columns(part, join.joins, scans).get_columns()), join)
    weight = AMOUNT if any(join.slots.values()) else None
    return summarise_part(part, group_columns(join), join.summaries, join.order, weight)


def _key_names(join: Join) -> list[str]:
    return [f"\0{join.name} {at}" for at in range(len(join.keys))]


def _by_slot(rows: pl.LazyFrame, join: Join) -> pl.LazyFrame:
    """One row for each numbered column of each row."""
    schema, form = rows.collect_schema(), join.keys[0].form
    return pl.concat(
        rows.select(
            *group_columns(join),
            key_values(slot, schema[slot], form).alias(_key_names(join)[0]),
            *([pl.col(amount).cast(pl.Float64).alias(AMOUNT)] if amount else []),
        )
        for slot, amount in join.slots.items()
    )
