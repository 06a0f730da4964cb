"""Labels that the host keeps in a file of their own, beside the training file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import polars as pl

from kagglekit.data.ids import id_key
from kagglekit.errors import DataError
from kagglekit.io.archives import DataFile
from kagglekit.io.discovery import FoundTables
from kagglekit.io.headers import is_unnamed, matched
from kagglekit.io.tables import read_header, read_table

_KEY = "\0id"


def with_labels(tables: FoundTables, key: str | None, wanted: Sequence[str]) -> FoundTables:
    """The training table with the columns of its label file, which is then no side table."""
    train = tables.train
    if key not in train.columns or matched(wanted, train.columns):
        return tables
    if not set(train.columns) <= set(tables.test.columns):
        return tables
    ids = id_key(train[key]).to_frame(_KEY)
    fitting = {
        name: table
        for name, source in tables.sides.items()
        if (table := _labels(name, source, key, wanted)) is not None
        and table[_KEY].is_unique().all()
        and ids[_KEY].is_in(table[_KEY].implode()).all()
    }
    if not fitting:
        return tables
    name = max(fitting, key=lambda name: len(matched(wanted, fitting[name].columns)))
    found = ids.join(fitting[name], on=_KEY, how="left", maintain_order="left")
    sides = {each: source for each, source in tables.sides.items() if each != name}
    return replace(
        tables, train=train.hstack(found.drop(_KEY, *train.columns, strict=False)), sides=sides
    )


def _labels(
    name: str, source: DataFile | pl.DataFrame, key: str, wanted: Sequence[str]
) -> pl.DataFrame | None:
    # A file that can't be read is named as such among the side tables.
    with suppress(DataError):
        header = read_header(source) if isinstance(source, DataFile) else source.columns
        own = matched([key], header).get(key)
        named = any(word in name.lower() for word in ("label", "target"))
        if own and (named or matched(wanted, header)):
            table = read_table(source)
            rest = table.drop(own, *filter(is_unnamed, table.columns), strict=False)
            return rest.with_columns(id_key(table[own]).alias(_KEY)) if rest.width else None
    return None
