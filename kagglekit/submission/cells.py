"""A submission's cells as answers, and the faults that are found on the way."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from kagglekit.data.labels import class_numbers
from kagglekit.data.layout import Target
from kagglekit.errors import listed
from kagglekit.io.numbers import is_missing_mark, to_numbers
from kagglekit.metrics.metric import Metric
from kagglekit.submission.faults import Fault, cell_faults, row_faults


@dataclass
class CellReader:
    """Reads one table's targets, gathering each kind of fault across all their columns."""

    table: pl.DataFrame
    metric: Metric
    readable: bool = True
    """Whether every cell so far has one clear meaning."""
    _flagged: dict[tuple[str, str], list[tuple[pl.Series, pl.Series]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    _row_faults: list[Fault] = field(default_factory=list)

    @property
    def faults(self) -> list[Fault]:
        found = [cell_faults(*fault, flagged) for fault, flagged in self._flagged.items()]
        return [fault for each in found for fault in each] + self._row_faults

    def read(self, target: Target) -> np.ndarray | None:
        """A target's answers in the table's row order; None if it lacks one of the columns."""
        columns = [self.table[name] for name in target.columns if name in self.table.columns]
        for column in columns:
            self._flag("empty", "with no value", column, column.is_null())
        parts: list[np.ndarray] | np.ndarray
        if target.form == "top-k":
            parts = [self._rankings(column, target) for column in columns]
        elif target.form in ("label", "ordinal"):
            parts = [self._classes(column, column, target) for column in columns]
        else:
            # Filled in place, since a list of the columns would be a second copy of the file.
            parts = np.empty((len(columns), self.table.height))
            for part, column in zip(parts, columns, strict=True):
                part[:] = self._numbers(column, target)
        if len(columns) < len(target.columns):
            self.readable = False
            return None
        if target.form != "probabilities":
            return parts[0]
        answers = np.asarray(parts).T
        if not self.metric.ranks_only:
            zeros = row_faults(
                "zero-row", "with every probability 0", np.logical_not(answers.any(axis=1))
            )
            self._row_faults += zeros
            self.readable &= not zeros
        return answers

    def _flag(
        self, kind: str, what: str, column: pl.Series, mask: pl.Series, fatal: bool = True
    ) -> None:
        if mask.any():
            self._flagged[kind, what].append((column, mask.fill_null(False)))
            self.readable &= not fatal

    def _numbers(self, column: pl.Series, target: Target) -> np.ndarray:
        numbers = to_numbers(column)
        if column.dtype == pl.String:
            # "12%" may mean 12 or 0.12.
            unread = column.is_not_null() & (numbers.is_null() | column.str.contains("%"))
            absent = unread & is_missing_mark(column)
            self._flag("empty", "with no value", column, absent)
            self._flag("not-a-number", "with text where a number is due", column, unread & ~absent)
            formatted = (
                ~unread & column.is_not_null() & column.cast(pl.Float64, strict=False).is_null()
            )
            self._flag("spelling", "with a number not written plainly", column, formatted, False)
        finite = numbers.is_finite()
        self._flag("non-finite", "with NaN or infinity", column, ~finite)
        if target.form == "value":
            if self.metric.logarithmic:
                what = f"below 0, which {self.metric.name} can't score"
                self._flag("range", what, column, finite & (numbers < 0))
        elif not self.metric.ranks_only:
            what = "with a probability outside 0 to 1"
            self._flag("range", what, column, finite & (numbers < 0))
            # Kaggle divides a row by its sum, so such a row still has a score.
            self._flag("range", what, column, finite & (numbers > 1), target.form == "probability")
        return numbers.to_numpy()

    def _classes(self, column: pl.Series, labels: pl.Series, target: Target) -> np.ndarray:
        """The class numbers of `labels`, which are `column`'s cells or a part of each."""
        numbers = class_numbers(labels, target.classes)
        known = listed(target.classes, 8)
        unknown = labels.is_not_null() & numbers.is_null()
        self._flag("label", f"with a label that is none of {known}", column, unknown)
        respelled = numbers.is_not_null() & ~labels.is_in(list(target.classes))
        self._flag("spelling", f"with a label not spelled as in {known}", column, respelled, False)
        return numbers.fill_null(-1).to_numpy()

    def _rankings(self, column: pl.Series, target: Target) -> np.ndarray:
        most = self.metric.k
        names = column.str.extract_all(r"\S+")
        self._flag("empty", "with no value", column, names.list.len() == 0)
        self._flag(
            "too-many", f"with more than {most} labels", column, names.list.len() > most, False
        )
        places = [names.list.get(place, null_on_oob=True) for place in range(most)]
        return np.column_stack([self._classes(column, place, target) for place in places])
