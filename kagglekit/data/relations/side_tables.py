"""A competition's side tables with their joins: what a Dataset keeps of them."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from kagglekit.data.columns import TypedColumn, read_strictly
from kagglekit.data.relations.plan import OWN_ROWS, Join
from kagglekit.data.relations.running import joined_columns
from kagglekit.data.relations.tables import FROM_TRAIN, SideTable
from kagglekit.data.settings import ColumnType
from kagglekit.data.summaries import is_time_name


@dataclass(frozen=True, eq=False)
class MainTable:
    """The rows that side tables are joined to."""

    rows: pl.DataFrame
    """Typed, with the id: the training rows, then the test rows."""
    truth: Sequence[np.ndarray]
    id: str | None
    features: Sequence[str]
    """The columns that models see."""
    targets: Sequence[str]
    """The targets' names, in train and in the sample."""
    reserved: Sequence[str]
    """All names in the files of train and test."""

    @property
    def is_train(self) -> pl.Series:
        return pl.int_range(self.rows.height, eager=True) < len(self.truth[0])


@dataclass(frozen=True)
class Joins:
    """All that decides the joined columns, given the rows and the tables."""

    steps: tuple[Join, ...] = ()
    keys: dict[str, ColumnType] = field(default_factory=dict)
    """The columns of train and test that the joins need and no model sees, such as the id."""
    types: dict[str, ColumnType] = field(default_factory=dict)
    dropped: tuple[str, ...] = ()
    """The joined columns that the user gave a type, and those that they dropped."""

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        steps = tuple(map(Join.from_json, saved["steps"]))
        return cls(steps, saved["keys"], saved["types"], tuple(saved["dropped"]))

    @property
    def columns(self) -> list[str]:
        return [name for join in self.steps for name in join.columns.values()]

    @property
    def summaries(self) -> list[str]:
        """The columns that summarise a side table."""
        joins = (join for join in self.steps if join.many and join.tables != (OWN_ROWS,))
        return [name for join in joins for name in join.columns.values()]

    @property
    def tables(self) -> list[str]:
        names = {name for join in self.steps for step in join.steps() for name in step.tables}
        return sorted(names - {OWN_ROWS})

    def settled(
        self, withheld: Mapping[str, TypedColumn], types: Mapping[str, ColumnType], drop: set[str]
    ) -> Self:
        """With the `withheld` columns that it needs, and the user's settings for its columns."""
        needed, made = {name for join in self.steps for name in join.reads}, self.columns
        return replace(
            self,
            keys={name: column.kind for name, column in withheld.items() if name in needed},
            types={name: kind for name, kind in types.items() if name in made},
            dropped=tuple(name for name in made if name in drop),
        )

    def apply(
        self,
        rows: pl.DataFrame,
        is_train: pl.Series,
        scans: Mapping[str, pl.LazyFrame],
        among: pl.DataFrame | None = None,
    ) -> pl.DataFrame:
        """The joined columns. A row's siblings are sought `among` other rows, or else in `rows`."""
        scans = {**scans, OWN_ROWS: (rows if among is None else among).lazy()}
        made = joined_columns(rows.with_columns(is_train.alias(FROM_TRAIN)), self.steps, scans)
        return pl.DataFrame(
            [
                read_strictly(cells, self.types[cells.name]).values
                if cells.name in self.types
                else cells
                for cells in made
                if cells.name not in self.dropped
            ]
        )


@dataclass(frozen=True)
class SideTables:
    """The other tables by name, whether they are joined or not."""

    tables: Mapping[str, SideTable] = field(default_factory=dict)
    joins: Joins = field(default_factory=Joins)
    notes: tuple[str, ...] = field(default=(), compare=False)
    """Sentences on what was joined and what was not. A snapshot does not keep them."""

    @property
    def scans(self) -> dict[str, pl.LazyFrame]:
        return {name: table.rows for name, table in self.tables.items()}

    @property
    def digests(self) -> dict[str, str]:
        return {name: table.digest for name, table in self.tables.items()}

    def joined(self, main: MainTable, names: Collection[str]) -> pl.DataFrame:
        """These joined columns, even if they are dropped, without summarising other tables."""
        steps = tuple(
            join
            for join in self.joins.steps
            if not join.many or not set(names).isdisjoint(join.columns.values())
        )
        joins = replace(self.joins, steps=steps, dropped=())
        return joins.apply(main.rows, main.is_train, self.scans)[list(names)]

    def times_by_id(self, main: MainTable) -> list[pl.Series]:
        """The rows' own dates from side tables, which may show how the host split the rows."""
        names = [
            new
            for join in self.joins.steps
            if not join.many and join.keys[0].left == main.id
            for old, new in join.columns.items()
            if is_time_name(old) or self.scans[join.tables[0]].collect_schema()[old].is_temporal()
        ]
        return self.joined(main, names).get_columns() if names else []

    def to_json(self) -> dict[str, Any]:
        return {"tables": self.digests, "joins": json.loads(json.dumps(asdict(self.joins)))}

    def save(self, store: Path) -> None:
        for table in self.tables.values():
            table.save(store)

    @classmethod
    def load(cls, saved: Mapping[str, Any], store: Path) -> Self:
        tables = {name: SideTable.load(store, digest) for name, digest in saved["tables"].items()}
        return cls(tables, Joins.from_json(saved["joins"]))
