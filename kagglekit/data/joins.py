"""Further tables, joined to train and test by id without multiplying a row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from kagglekit.contracts.adapter import Tables
from kagglekit.data.columns import infer, stacked
from kagglekit.data.ids import id_key
from kagglekit.io.discovery import twin_name
from kagglekit.io.headers import is_unnamed, loose, matched

_KEY = "\0id"
_COUNTED_LEVELS = 30


@dataclass(frozen=True)
class Joined:
    columns: list[pl.Series]
    """Each with the training rows, then the test rows."""
    notes: list[str]
    unused: list[str]


def with_labels(tables: Tables, key: str | None, wanted: Sequence[str]) -> Tables:
    """Join a training file's labels to it, where the host keeps them in a file of their own."""
    train = tables.train
    if key not in train.columns or matched(wanted, train.columns):
        return tables
    if not set(train.columns) <= set(tables.test.columns):
        return tables
    fitting = {
        name: table
        for name, other in tables.others.items()
        if (table := _keyed(other, key)) is not None
        and table[_KEY].is_unique().all()
        and id_key(train[key]).is_in(table[_KEY].implode()).all()
        and (matched(wanted, table.columns) or any(w in name.lower() for w in ("label", "target")))
    }
    if not fitting:
        return tables
    name = max(fitting, key=lambda name: len(matched(wanted, fitting[name].columns)))
    found = _aligned(train[key], fitting[name]).drop(train.columns, strict=False)
    others = {each: table for each, table in tables.others.items() if each != name}
    return replace(tables, train=train.hstack(found), others=others)


def join_others(
    others: Mapping[str, pl.DataFrame],
    train: pl.DataFrame,
    test: pl.DataFrame,
    key: str | None,
    secret: Sequence[str],
) -> Joined:
    """`secret` names the targets: a table with such a column holds labels or predictions."""
    joined = Joined([], [], [])
    if key is None or key not in train.columns:
        return replace(joined, unused=list(others))
    taken = {*train.columns, *test.columns}
    for names in _families(others):
        sides = [_keyed(others[name], key) for name in names]
        found = None
        if all(side is not None and not matched(secret, side.columns) for side in sides):
            found = _join(train[key], test[key], [side for side in sides if side is not None])
        if found is None:
            joined.unused.extend(names)
            continue
        table, summarised = found
        stem = twin_name(names[0]).replace("*", "").strip("_-. ")
        for column in table:
            name = f"{stem}.{column.name}" if summarised or column.name in taken else column.name
            joined.columns.append(column.alias(name))
            taken.add(name)
        how = "summarised for each" if summarised else "joined by"
        joined.notes.append(f"{' and '.join(names)}: {table.width} column(s), {how} {key}.")
    return joined


def _families(others: Mapping[str, pl.DataFrame]) -> Iterator[list[str]]:
    """Each table alone, or a training table followed by its test twin."""
    twins: dict[str, list[str]] = {}
    for name in sorted(others, key=lambda name: ("train" not in name.lower(), name)):
        twins.setdefault(twin_name(name), []).append(name)
    for twin, names in sorted(twins.items()):
        yield names[:2] if "*" in twin else names[:1]


def _keyed(table: pl.DataFrame, key: str) -> pl.DataFrame | None:
    found = matched([key], table.columns).get(key)
    if found is None:
        return None
    rest = table.drop(found, *filter(is_unnamed, table.columns), strict=False)
    return rest.with_columns(id_key(table[found]).alias(_KEY)) if rest.width else None


def _join(
    train_ids: pl.Series, test_ids: pl.Series, sides: list[pl.DataFrame]
) -> tuple[pl.DataFrame, bool] | None:
    train_ids, test_ids = id_key(train_ids), id_key(test_ids)
    if len(sides) == 1:
        # Ids are unique only within a file, so a shared id could mean either row.
        if train_ids.is_in(test_ids.implode()).any():
            return None
        table = sides[0]
    else:
        spelled = {loose(name.replace("-", "_")): name for name in sides[0].columns}
        twin = sides[1].rename(lambda name: spelled.get(loose(name.replace("-", "_")), name))
        shared = [name for name in sides[0].columns if name in twin.columns]
        table = pl.DataFrame([stacked(sides[0][name], twin[name]) for name in shared]).with_columns(
            pl.concat([_marked("train ", sides[0][_KEY]), _marked("test ", twin[_KEY])])
        )
        train_ids, test_ids = _marked("train ", train_ids), _marked("test ", test_ids)
    keys = table[_KEY].implode()
    if table.width < 2 or not (train_ids.is_in(keys).any() and test_ids.is_in(keys).any()):
        return None
    typed = pl.DataFrame([table[_KEY], *(infer(column).values for column in table.drop(_KEY))])
    summarised = bool(typed[_KEY].is_duplicated().any())
    found = _aligned(pl.concat([train_ids, test_ids]), _summary(typed) if summarised else typed)
    counts = pl.col(pl.UInt32).fill_null(0).cast(pl.Int64)
    return found.with_columns(counts), summarised


def _marked(mark: str, ids: pl.Series) -> pl.Series:
    return (mark + ids).alias(ids.name)


def _aligned(ids: pl.Series, table: pl.DataFrame) -> pl.DataFrame:
    keys = id_key(ids).to_frame(_KEY)
    return keys.join(table, on=_KEY, how="left", maintain_order="left").drop(_KEY)


def _summary(table: pl.DataFrame) -> pl.DataFrame:
    summaries = {"rows": pl.len()}
    for column in table.drop(_KEY):
        name, cells = column.name, pl.nth(table.get_column_index(column.name))
        if column.dtype == pl.String:
            counts = column.drop_nulls().alias("level").value_counts()
            levels = counts.sort("count", "level", descending=True)["level"]
            summaries[f"{name}.distinct"] = cells.drop_nulls().n_unique()
            summaries[f"{name}.commonest"] = cells.drop_nulls().mode().min()
            for level in levels.head(_COUNTED_LEVELS):
                summaries[f"{name}={level}"] = (cells == level).sum()
            continue
        summaries |= {f"{name}.min": cells.min(), f"{name}.max": cells.max()}
        if column.dtype.is_numeric():
            # Single precision hides the last digits, which depend on the order of summing.
            exact = {"mean": cells.mean(), "sum": cells.sum(), "std": cells.std()}
            summaries |= {f"{name}.{how}": each.cast(pl.Float32) for how, each in exact.items()}
    return table.group_by(_KEY).agg(**summaries)
