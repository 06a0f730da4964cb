"""The data as `explore` measures it: counts from all rows, everything else from a sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.kinds import columns_of
from kagglekit.reports.levels import Levels, levels_of, sampled
from kagglekit.reports.strength import ExplainedVariance, level_codes
from kagglekit.wording import shortened

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 100_000, 2_000, 3_000_000
_VALUE_RANGES = 4
_FEW_NUMBERS, _CLEAR_GAIN = 32, 0.01


@dataclass(frozen=True)
class SurveyedColumn:
    """A column's values, and how much of the targets it explains."""

    name: str
    kind: str
    """number, category, date, text, or code: a number that says far more as a category."""
    train: pl.Series
    test: pl.Series
    sample: pl.Series
    """Of the training rows, then of the test rows. Free text stands as its length."""
    explains: np.ndarray
    """The share of each target's variance."""

    @property
    def strength(self) -> float:
        return float(self.explains.mean())

    @property
    def label(self) -> str:
        return f"{shortened(self.name)} (length)" if self.kind == "text" else shortened(self.name)

    @cached_property
    def distinct(self) -> int:
        return self.train.drop_nulls().n_unique()

    @property
    def missing(self) -> tuple[float, float]:
        """The share of missing values in train and in test."""
        return self.train.null_count() / len(self.train), self.test.null_count() / len(self.test)


class Survey:
    """A Dataset's columns, each measured against the targets."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.targets = dataset, dataset.layout.targets
        width = dataset.train.width + len(self.targets)
        most = int(np.clip(_MOST_CELLS / width, _FEWEST_ROWS, _MOST_ROWS))
        self.rows = sampled(len(dataset.train_ids), most)
        self._test_rows = sampled(len(dataset.test_ids), most)
        self.explained = self.explained_on(self.rows)
        typed = columns_of(dataset.train, dataset.types, find_text=True)
        columns = [self._column(each.name, each.kind) for each in typed]
        self.columns = sorted(columns, key=lambda column: -column.strength)
        """The strongest first."""

    def classes(self, target: int, rows: np.ndarray | slice = slice(None)) -> Levels:
        """A target's classes, or ranges of its values."""
        truth, classes = self.dataset.truth[target][rows], self.targets[target].classes
        if not classes:
            return levels_of(truth, _VALUE_RANGES)
        names = list(map(shortened, classes))
        if (truth >= 0).all():
            return Levels(truth, names)
        return Levels(np.where(truth < 0, len(names), truth), [*names, "(missing)"])

    def explained_on(self, rows: np.ndarray) -> ExplainedVariance:
        return ExplainedVariance(
            [
                truth[rows] if each.is_numeric else Levels(truth[rows], list(each.classes))
                for each, truth in zip(self.targets, self.dataset.truth, strict=True)
            ]
        )

    def train_sample(self, column: SurveyedColumn) -> pl.Series:
        """The column's values in `rows`."""
        return column.sample[: len(self.rows)]

    def date_parts(self) -> Iterator[SurveyedColumn]:
        """A date often says less by its age than by its place in the day, week or year."""
        for column in self.columns:
            for part in ("hour", "weekday", "month") if column.kind == "date" else ():
                sample = getattr(column.sample.dt, part)()
                explains = self.explained(level_codes(sample[: len(self.rows)]))
                yield replace(
                    column, name=f"{column.name}: {part}", sample=sample, explains=explains
                )

    def _column(self, name: str, kind: str) -> SurveyedColumn:
        # polars would read a name such as ^a.*$ as a pattern.
        train, test = (
            each[name].rename("value") for each in (self.dataset.train, self.dataset.test)
        )
        sample = pl.concat([train.gather(self.rows), test.gather(self._test_rows)])
        if kind == "text" and sample.n_unique() < sample.count() / 2:
            kind = "category"
        elif kind == "text":
            sample = sample.str.len_chars()
        of_train = sample[: len(self.rows)]
        explains = self.explained(level_codes(of_train))
        if kind == "number" and of_train.dtype.is_integer() and of_train.n_unique() > _FEW_NUMBERS:
            as_labels = self.explained(level_codes(of_train.cast(pl.String)))
            if as_labels.mean() > 2 * explains.mean() + _CLEAR_GAIN:
                kind, sample, explains = "code", sample.cast(pl.String), as_labels
        return SurveyedColumn(name, kind, train, test, sample, explains)
