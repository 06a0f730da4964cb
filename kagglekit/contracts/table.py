"""The rows that a model sees: named numbers and codes, with no ids or class names."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, compress
from typing import TYPE_CHECKING, Literal

import numpy as np

from kagglekit.contracts.series import Series

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# Where a column came from, so that a model can leave out what does not suit it.
#   plain: the data's own column, a part of one, or an adapter's or user's feature
#   count: how often a value occurs       target: fitted to the target, out of fold
#   recast: a number read as a category   pair: several categories joined into one
Role = Literal["plain", "count", "target", "recast", "pair"]

INNER_PARTS = 10
STACKED, MARGIN = "prediction of stacked Run ", "starting margin from the stack"
"""How the names of columns start that hold another Run's predictions."""


def is_margin(name: str) -> bool:
    return re.fullmatch(rf"{MARGIN}(, class \d+)?", name) is not None


@dataclass(frozen=True)
class Table:
    """Typed columns. The arrays may be read-only views of a file."""

    numbers: np.ndarray
    """float32, rows by columns. NaN is missing; nothing is infinite."""
    categories: np.ndarray
    """int32, rows by columns. 0 is missing or unknown; 1 and up are by falling frequency."""
    cardinalities: tuple[int, ...]
    """For each category column, one more than its highest possible code."""
    number_roles: tuple[Role, ...]
    category_roles: tuple[Role, ...]
    sparse: csr_matrix | None = None
    """float32 and never negative: the TF-IDF of free text."""
    number_names: tuple[str, ...] = ()
    category_names: tuple[str, ...] = ()
    term_groups: Mapping[str, int] = field(default_factory=dict)
    """The groups of columns in `sparse`, such as `title: words`, in order and with their widths."""
    texts: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Free text as written, for a model that sets `wants_text`. A missing text is None."""
    series: Series | None = None
    """Set where the competition is a forecast."""

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def text_names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.term_spans()))

    @property
    def names(self) -> list[str]:
        return [*self.number_names, *self.category_names, *self.text_names]

    @property
    def target_places(self) -> dict[str, int]:
        """Where each `target` column stands in `numbers`. The data's own may have the same name."""
        columns = enumerate(zip(self.number_names, self.number_roles, strict=False))
        return {name: place for place, (name, role) in columns if role == "target"}

    @property
    def has_margin(self) -> bool:
        """Whether it holds another Run's predictions for a fit to start from."""
        return any(map(is_margin, self.target_places))

    def term_spans(self) -> list[tuple[str, slice]]:
        """For each of `term_groups`, its column of free text and its place in `sparse`."""
        ends = accumulate(self.term_groups.values())
        return [
            (group.rpartition(": ")[0], slice(end - width, end))
            for (group, width), end in zip(self.term_groups.items(), ends, strict=True)
        ]

    def take(self, rows: np.ndarray | slice) -> Table:
        return replace(
            self,
            numbers=self.numbers[rows],
            categories=self.categories[rows],
            sparse=None if self.sparse is None else self.sparse[rows],
            texts={name: text[rows] for name, text in self.texts.items()},
            series=self.series and self.series.take(rows),
        )

    def without(self, names: Collection[str]) -> Table:
        if not names:
            return self
        numbers = [at for at, name in enumerate(self.number_names) if name not in names]
        categories = [at for at, name in enumerate(self.category_names) if name not in names]
        return replace(
            self._without_text(names),
            numbers=self.numbers.take(numbers, axis=1),
            categories=self.categories.take(categories, axis=1),
            cardinalities=tuple(self.cardinalities[at] for at in categories),
            number_roles=tuple(self.number_roles[at] for at in numbers),
            category_roles=tuple(self.category_roles[at] for at in categories),
            number_names=tuple(self.number_names[at] for at in numbers),
            category_names=tuple(self.category_names[at] for at in categories),
        )

    def _without_text(self, names: Collection[str]) -> Table:
        if self.sparse is None or not any(name in names for name in self.text_names):
            return self
        stays = [name not in names for name, _ in self.term_spans()]
        terms = np.flatnonzero(np.repeat(stays, list(self.term_groups.values())))
        return replace(
            self,
            sparse=self.sparse[:, terms] if len(terms) else None,
            term_groups=dict(compress(self.term_groups.items(), stays)),
            texts={name: text for name, text in self.texts.items() if name not in names},
        )

    def with_target_columns(self, columns: np.ndarray, names: Sequence[str]) -> Table:
        if not names:
            return self
        role: Role = "target"
        return replace(
            self,
            numbers=np.hstack([self.numbers, columns]),
            number_roles=self.number_roles + (role,) * len(names),
            number_names=(*self.number_names, *names),
        )


@dataclass(frozen=True)
class Holdout:
    """Parts of the training rows that a model may validate on."""

    parts: tuple[int, ...]
    target_columns: np.ndarray | None = None
    """The `target` columns fitted without these parts' labels. None if the table's own will do."""


PAIRS_OF_PARTS = tuple(Holdout((part, part + 1)) for part in range(0, INNER_PARTS, 2))


@dataclass(frozen=True)
class Rows:
    """Rows to learn from."""

    table: Table
    target: np.ndarray
    """Class numbers from 0, each of which occurs, or float64 values."""
    weight: np.ndarray | None
    part: np.ndarray
    """Each row's inner fold, below `INNER_PARTS`. They imitate the host's split, as folds do.

    It is -1 for rows that must never validate, which `--pseudo` adds.
    """
    holdouts: tuple[Holdout, ...] = PAIRS_OF_PARTS
    """In time there is only one: the latest rows."""
    margin: np.ndarray | None = None
    """For a model that sets `takes_margin`: log odds, or logs by class, to add its own to."""

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray | slice) -> Rows:
        weight = None if self.weight is None else self.weight[rows]
        holdouts = tuple(
            each if each.target_columns is None else Holdout(each.parts, each.target_columns[rows])
            for each in self.holdouts
        )
        margin = None if self.margin is None else self.margin[rows]
        table = self.table.take(rows)
        return Rows(table, self.target[rows], weight, self.part[rows], holdouts, margin)

    def split(self, parts: int = 1) -> tuple[Rows, Rows]:
        """Rows to fit on, and one or two tenths to stop early or calibrate on.

        Either side may lack a rare class.
        """
        validation, table = next(self.splits(parts))
        rows = replace(self, table=table, holdouts=PAIRS_OF_PARTS)
        return rows.take(~validation), rows.take(validation)

    def splits(self, parts: int = 1) -> Iterator[tuple[np.ndarray, Table]]:
        """Each holdout as a mask of validation rows, with a table that knows none of its labels."""
        for holdout in self.holdouts:
            table = self.table
            if holdout.target_columns is not None:
                numbers = table.numbers.copy()
                numbers[:, np.equal(table.number_roles, "target")] = holdout.target_columns
                table = replace(table, numbers=numbers)
            yield np.isin(self.part, holdout.parts[:parts]), table
