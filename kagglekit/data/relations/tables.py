"""Side tables, typed once and kept as Parquet, so that they are scanned and never loaded."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl

from kagglekit.data.columns import TypedColumn, infer, read_as
from kagglekit.data.settings import ColumnType
from kagglekit.errors import DataError
from kagglekit.io.archives import DataFile, readable
from kagglekit.io.batches import read_batches
from kagglekit.io.headers import is_unnamed, loose
from kagglekit.io.tables import Say
from kagglekit.storage.atomic import atomic, write_json
from kagglekit.storage.digests import digest
from kagglekit.storage.folders import share
from kagglekit.storage.records import intact

FROM_TRAIN = "\0from train"
"""Marks the rows of train, and those of the training table of a pair such as train_identity."""

Scans = Mapping[str, pl.LazyFrame]

_Batches = Callable[[Say], Iterable[pl.DataFrame]]
_VERSION = 1
_REMEDY = "Delete it; the next `train` on the same data writes it again."


@dataclass(frozen=True)
class SideTable:
    """A table whose columns are Int64, Float64, Datetime or String."""

    rows: pl.LazyFrame
    digest: str
    """Of its content. It names the table's folder."""
    notes: tuple[str, ...] = ()
    folder: Path | None = None

    @classmethod
    def read(cls, source: DataFile | pl.DataFrame, store: Path | None) -> Self:
        """Without a `store` to keep it in, the table stays in memory."""
        name = digest(_VERSION, _content_digest(source))[:16]

        def batches(say: Say) -> Iterable[pl.DataFrame]:
            return read_batches(source, say) if isinstance(source, DataFile) else [source]

        if store is None:
            parts: dict[int, pl.DataFrame] = {}
            notes = _type_batches(batches, parts.__setitem__)
            return cls(_concatenated(part.lazy() for part in parts.values()), name, notes)
        if not (store / name).exists():
            _write(store / name, batches)
        with suppress(OSError):  # The workspace may be read-only.
            os.utime(store / name)  # Marks it as in use, so that it is not cleared away.
        return cls.load(store, name)

    def save(self, store: Path) -> None:
        if self.folder:
            share(self.folder, store / self.digest)
        else:
            _write(store / self.digest, lambda _: [self.rows.collect()])

    @classmethod
    def load(cls, store: Path, name: str) -> Self:
        with intact(folder := store / name, _REMEDY):
            record = json.loads((folder / "table.json").read_bytes())
            rows = _concatenated(
                pl.scan_parquet(folder / f"{at}.parquet", glob=False, hive_partitioning=False)
                for at in range(record["parts"])
            )
            rows.collect_schema()
            return cls(rows, name, tuple(record["notes"]), folder)


def is_internal(column: str) -> bool:
    """Whether a column is bookkeeping, as FROM_TRAIN is. No real name begins with a NUL."""
    return column.startswith("\0")


def internal_columns(rows: pl.DataFrame) -> list[str]:
    return list(filter(is_internal, rows.columns))


def train_and_test(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    return rows.filter(FROM_TRAIN), rows.filter(~pl.col(FROM_TRAIN))


def stack(scans: Scans, names: Sequence[str], twins: bool = False) -> pl.LazyFrame:
    """Several files as one table. Twins are a training and a test table with the same columns."""
    if not twins:
        return pl.concat(_with_empty_dates([scans[name] for name in names]), how="diagonal_relaxed")
    train, test = (scans[name] for name in names)
    ours, theirs = (
        {loose(name.replace("-", "_")): name for name in each.collect_schema()}
        for each in (train, test)
    )
    shared = {theirs[key]: name for key, name in ours.items() if key in theirs}
    train = train.select(*shared.values(), pl.lit(True).alias(FROM_TRAIN))
    test = test.select(*shared, pl.lit(False).alias(FROM_TRAIN)).rename(shared)
    return _concatenated([train, test])


def _write(folder: Path, batches: _Batches) -> None:
    with atomic(folder) as draft:
        draft.mkdir()
        notes = _type_batches(
            batches, lambda at, part: part.write_parquet(draft / f"{at}.parquet", compression="lz4")
        )
        write_json(draft / "table.json", {"parts": len(list(draft.iterdir())), "notes": notes})


def _concatenated(parts: Iterable[pl.LazyFrame]) -> pl.LazyFrame:
    return pl.concat(_with_empty_dates(list(parts)), how="vertical_relaxed")


def _with_empty_dates(parts: list[pl.LazyFrame]) -> list[pl.LazyFrame]:
    """An empty column is Int64, and would turn the other parts' dates into integers."""
    schemas = [part.collect_schema() for part in parts]
    dates = {name for schema in schemas for name in schema if schema[name] == pl.Datetime}
    return [
        part.with_columns(
            pl.col(name).cast(pl.Datetime("us"))
            for name in dates
            if schema.get(name) == pl.Int64 and not part.select(pl.count(name)).collect().item()
        )
        for part, schema in zip(parts, schemas, strict=True)
    ]


def _content_digest(source: DataFile | pl.DataFrame) -> str:
    if isinstance(source, pl.DataFrame):
        return digest(source.write_csv())
    with readable(source.name), source.open() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]


def _type_batches(
    batches: _Batches, keep: Callable[[int, pl.DataFrame], object]
) -> tuple[str, ...]:
    """A column has the type of its first cells. If later ones are words, all is read again."""
    kinds: dict[str, ColumnType] = {}
    while True:
        notes: dict[str, list[str]] = {"": []}
        try:
            for at, batch in enumerate(batches(notes[""].append)):
                columns = list(_typed(batch, kinds))
                notes = {each.values.name: each.notes for each in columns if each.notes} | notes
                keep(at, pl.DataFrame([each.values for each in columns]))
        except _TypeChanged:
            continue
        return tuple(note for each in notes.values() for note in each)


class _TypeChanged(Exception):
    """A column that began with numbers or dates turned out to hold categories."""


def _typed(batch: pl.DataFrame, kinds: dict[str, ColumnType]) -> Iterator[TypedColumn]:
    if all(map(is_unnamed, batch.columns)):
        raise DataError("It has no header.")
    for cells in batch:
        if is_unnamed(cells.name):
            continue
        known = kinds.get(cells.name)
        try:
            column = read_as(cells, known) if known else infer(cells)
        except DataError:
            # Numbers or dates that can be read in two ways stay text, until `types` settles it.
            column = read_as(cells, "category")
        if known and column.unreadable is not None and len(column.unreadable) > 0.01 * len(cells):
            column = read_as(cells, "category")
        if column.values.count():
            kinds[cells.name] = column.kind
        if known not in (None, "category") and column.kind == "category":
            raise _TypeChanged
        yield column
