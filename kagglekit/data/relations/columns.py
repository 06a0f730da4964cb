"""Which columns a join gives, and under what names."""

from collections.abc import Collection, Iterable
from dataclasses import replace

import polars as pl

from kagglekit.data.relations.origins import from_origin
from kagglekit.data.relations.plan import Join
from kagglekit.data.relations.running import (
    AMOUNT,
    group_columns,
    joined_columns,
    partners,
    with_groups,
)
from kagglekit.data.relations.tables import FROM_TRAIN, Scans, internal_columns
from kagglekit.data.summaries import (
    Summary,
    choose_summaries,
    is_id_name,
    order_column,
    sample_of,
)

SAMPLE_ROWS = 10_000
_RARE = 0.005
_KNOWN_SUMMARIES = ("min", "max", "mean", "sum", "std", "distinct", "commonest", "count")
_INNER_SUMMARIES = ("rows", "mean", "max", "min", "sum", "last", "share", "distinct")
_SLOT_SUMMARIES = ("rows", "mean", "max", "min", "sum", "count", "distinct", "commonest")


def with_column_names(
    join: Join, offered: Iterable[str], taken: set[str], prefixed: bool = True
) -> Join:
    """Give each column a name that is not yet `taken`, and take it."""
    columns = {}
    for column in offered:
        name = f"{join.name}.{column}" if prefixed else column
        while name in taken:
            name = f"{join.name}.{name}"
        taken.add(name)
        columns[column] = name
    return replace(join, columns=columns)


def partners_of(rows: pl.DataFrame, join: Join, scans: Scans) -> pl.DataFrame:
    """A sample of the rows' partners, each with the internal columns of one of its rows."""
    rows = sample_of(rows.lazy(), SAMPLE_ROWS).sample(fraction=1, shuffle=True, seed=0)
    keys, internal = group_columns(join), internal_columns(rows)
    owners = with_groups(rows.lazy(), join).select(*keys, *internal).collect()
    owners = owners.unique([*keys, FROM_TRAIN], keep="first", maintain_order=True)
    found = sample_of(partners(rows.lazy(), join, scans), SAMPLE_ROWS).drop(internal, strict=False)
    return found.join(owners, on=keys, maintain_order="left_right").drop(keys)


def with_summaries(
    rows: pl.DataFrame, join: Join, scans: Scans, taken: set[str], by_id: bool, inner: bool = False
) -> tuple[Join, pl.DataFrame]:
    """The join with its summaries chosen and named, and their values for the sample `rows`.

    `join.columns` are the columns to summarise. An `inner` join starts from another side table.
    """
    found = sample_of(partners(rows.lazy(), join, scans), SAMPLE_ROWS)
    keys = [] if join.slots else [key.right for key in join.keys]
    offered = [name for name in (*join.columns, AMOUNT) if name in found and name not in keys]
    names = {*found.columns, *(name for step in join.joins for name in step.columns.values())}
    steps, derived = [], set[str]()
    for step in join.joins:
        if step.many:
            step, added = with_summaries(found, step, scans, names, by_id=False, inner=True)
            derived |= set(added.columns)
        else:
            added = joined_columns(found, [step], scans)
        found = found.hstack(added)
        offered += added.columns
        steps.append(step)
    sample = from_origin(found, join).select(offered)
    order = None if join.slots else join.order or order_column(sample.drop(derived))
    suitable = choose_summaries(sample, order)
    # Adapters refer to these summaries of a table that is joined by id, so all are kept.
    known = {
        each.name
        for each in suitable
        if by_id and each.column in join.columns and each.how in _KNOWN_SUMMARIES
        if each.window is None
    }
    summaries = tuple(
        each
        for each in suitable
        if each.name in known or _is_worthwhile(each, sample, join, inner, each.column in derived)
    )
    join = replace(join, joins=tuple(steps), summaries=summaries, order=order)
    join = with_column_names(join, (each.name for each in summaries), taken)
    added = joined_columns(rows, [join], scans)
    join = _without_copies(join, added, known)
    return join, added[list(join.columns.values())]


def _without_copies(join: Join, sample: pl.DataFrame, kept: Collection[str]) -> Join:
    """Less the summaries that are constant in `sample` or equal to an earlier one."""
    seen: set[bytes] = set()
    summaries = []
    for each in join.summaries:
        cells = sample[join.columns[each.name]]
        comparable = cells.cast(pl.Float64) if cells.dtype.is_numeric() else cells
        hashes = comparable.hash().to_numpy()
        content, varies = hashes.tobytes(), (hashes != hashes[:1]).any()
        if each.name in kept or each.how == "rows" or (content not in seen and varies):
            summaries.append(each)
        seen.add(content)
    columns = {each.name: join.columns[each.name] for each in summaries}
    return replace(join, summaries=tuple(summaries), columns=columns)


def _is_worthwhile(
    summary: Summary, sample: pl.DataFrame, join: Join, inner: bool, derived: bool
) -> bool:
    """Summaries of summaries multiply, so each step keeps fewer kinds."""
    if not summary.column:
        return True
    cells, how = sample[summary.column], summary.how
    filled = cells.count() if summary.level is None else (cells == summary.level).sum()
    if filled <= _RARE * len(cells):
        return False
    if derived:
        return how in ("mean", "max") and summary.window is None
    if is_id_name(summary.column) and cells.dtype.is_integer():
        return how == "distinct"
    if join.slots:
        return how in _SLOT_SUMMARIES
    return not inner or how in _INNER_SUMMARIES
