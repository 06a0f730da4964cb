"""A Problem's rows through a recipe's features, laid out on disk for the workers."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Self
from uuid import uuid4

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Frame
from kagglekit.contracts.model import Shape
from kagglekit.contracts.series import MOST_DESCRIBED_ROWS
from kagglekit.data.dataset import Dataset
from kagglekit.data.kinds import columns_of
from kagglekit.data.layout import known
from kagglekit.errors import DataError
from kagglekit.execution.fold_data import FoldData, write_fold_data
from kagglekit.features.calling import read_schema
from kagglekit.features.encoding import Encoding
from kagglekit.features.functions import concatenated
from kagglekit.features.pipeline import Pipeline, finds_text
from kagglekit.features.selection import Selection
from kagglekit.features.steps import FAMILIES
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.left_out import write_left_out
from kagglekit.runs.problem import Problem, rows_fingerprint
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.store import Predictions
from kagglekit.storage.cache import Cache
from kagglekit.storage.digests import digest
from kagglekit.storage.folders import share
from kagglekit.storage.locks import KeyedLocks
from kagglekit.training.extra_rows import ExtraRows
from kagglekit.training.fits import fold_state
from kagglekit.training.stacking import stacked_predictions
from kagglekit.training.targets import task_of, to_training
from kagglekit.validation.inner import InnerFolds

# The keys and times of a forecast's extra rows, which `predict` needs to number series and steps.
_EXTRA_KEYS = "features/extra-places.parquet"


@dataclass(frozen=True)
class _Fold:
    """The folder of a `FoldData`, and those of its blocks that see the target."""

    folder: Path
    blocks: dict[int, Path]
    hidden: list[str]
    """What `--drop` and `--keep` take from its finished table."""


class TrainingData:
    """One table of the training, extra and test rows, in that order, and each fold's labels."""

    def __init__(
        self,
        problem: Problem,
        recipe: Recipe,
        extra: ExtraRows | None,
        cache: Cache,
        scratch: Path,
        added: Mapping[str, Predictions] | None = None,
    ) -> None:
        """`added` is as in `stacked_predictions`."""
        self._added = added
        self.problem, self.recipe, self._extra, self._scratch = problem, recipe, extra, scratch
        dataset = problem.dataset.with_keys
        first_test = len(dataset.train) + recipe.extra_rows
        self.test_rows = range(first_test, first_test + len(dataset.test))
        tables = [dataset.train, *([extra.rows] if extra else []), dataset.test]
        unnamed = dataset.train_ids.clear(recipe.extra_rows)
        ids = pl.concat([dataset.train_ids, unnamed, dataset.test_ids])
        self._extra_keys = None
        if extra and dataset.forecast:
            self._extra_keys = extra.rows[dataset.forecast.columns(extra.rows)]
        rows = frame_of(
            concatenated(*tables), ids, np.arange(len(ids)), dataset, recipe, self._extra_keys
        )
        key = digest(rows_fingerprint(dataset), recipe.extra_fingerprint, recipe.libraries)
        self._pipeline = Pipeline(recipe.features, rows, key, cache, recipe.selection)
        self.table_folder = self._pipeline.table_folder
        self._folds: dict[tuple[int, int], _Fold] = {}
        self._cache, self._making = cache, KeyedLocks()
        self._labels: dict[str, Labels] = {}
        self._seconds: dict[bool, dict[tuple[int, int], float]] = {False: {}, True: {}}
        """What each fold and target took to make, by whether it has generated columns."""

    def has_table_of(self, recipe: Recipe) -> bool:
        """Whether that recipe has the same blocks, apart from those that see the target."""
        own, other = (
            [step for step in each.features if not step.uses_target]
            for each in (self.recipe, recipe)
        )
        return own == other

    def for_recipe(self, recipe: Recipe) -> Self:
        """The same rows, for a recipe with other bundled blocks or another weight of extra rows."""
        if not self.has_table_of(recipe):
            return type(self)(self.problem, recipe, self._extra, self._cache, self._scratch)
        other = copy.copy(self)
        other.recipe, other._folds = recipe, {}
        other._pipeline = self._pipeline.with_steps(recipe.features)
        return other

    @property
    def size(self) -> int:
        """Bytes of the dense table."""
        return self._pipeline.table.numbers.nbytes + self._pipeline.table.categories.nbytes

    def fold(self, fold: int, target: int) -> Path:
        """The folder of a `FoldData`, made on first use and shared by all models."""
        with self._making[id(self), fold, target]:
            if (fold, target) not in self._folds:
                started = time.thread_time()
                self._folds[fold, target] = self._make_fold(fold, target)
                took = self._seconds[any(step.name in FAMILIES for step in self.recipe.features)]
                took[fold, target] = max(took.get((fold, target), 0), time.thread_time() - started)
        return self._folds[fold, target].folder

    @property
    def encoding(self) -> Encoding:
        return self._pipeline.encoding

    def truth(self, target: int) -> np.ndarray:
        """Of the training and extra rows."""
        own = self.problem.dataset.truth[target]
        return np.append(own, self._extra.truth[target]) if self._extra else own

    def names(self, fold: int, target: int) -> list[str]:
        """Of the columns that this fit sees."""
        return self._names(self.fold(fold, target))

    def empty_families(self, fits: Sequence[tuple[int, int]]) -> list[str]:
        """The families of generated columns that gave none to any of those fits."""

        def has_columns(number: int, fit: tuple[int, int]) -> bool:
            self.fold(*fit)
            return bool(read_schema(self._folds[fit].blocks[number] / "state"))

        return [
            step.name
            for number, step in enumerate(self.recipe.features)
            if step.name in FAMILIES and not any(has_columns(number, fit) for fit in fits)
        ]

    def check_selection(self, warn: Callable[[str], None]) -> None:
        """Each name under `--drop` and `--keep` should fit a column, if only in one fold."""
        names, selection = set(self._pipeline.names), self.recipe.selection
        for fit in product(range(self.problem.folds.count), range(len(self.problem.dataset.truth))):
            if not selection.unmatched(names):
                break
            names.update(self.names(*fit), self._folds[fit].hidden)
        for remark in selection.remarks(names):
            warn(remark)
        if selection != Selection() and not self.names(0, 0):
            raise DataError("--drop and --keep leave no column to learn from. Keep more.")

    def seconds_a_fold(self, folds: int, generated: bool) -> float | None:
        """The seconds that a call of `fold` takes, with `generated` columns or without.

        None before the first call, and 0 once that many `folds` have been made.
        """
        if not (took := dict(self._seconds[generated])):
            return None
        return 0 if len({fold for fold, _ in took}) >= folds else max(took.values())

    def importance_names(self, fold: int, target: int) -> list[str]:
        """A name for each of `Model.importance`'s values: all text counts as one."""
        data = FoldData(self.fold(fold, target))
        table = self._pipeline.table.take(slice(0)).without(data.left_out)
        return [*table.number_names, *data.target_names, *table.category_names, "text"]

    def shape(self) -> Shape:
        first, folds = FoldData(self.fold(0, 0)), self.problem.folds
        table = self._pipeline.table.take(slice(0)).without(first.left_out)
        task = task_of(self.problem.dataset.layout, 0)
        soft_rows = len(self.test_rows) * min(task.classes or 1, 3) if self.recipe.pseudo else 0
        return Shape(
            task=task,
            rows=len(folds.training(folds.count - 1)) + self.recipe.extra_rows + soft_rows,
            rows_to_predict=len(first.scored) + len(self.test_rows),
            numbers=table.numbers.shape[1] + len(first.target_names),
            cardinalities=table.cardinalities,
            category_roles=table.category_roles,
            sparse_columns=sum(table.term_groups.values()),
            timeline=table.series.timeline if table.series else None,
        )

    def keep(self, folder: Path, fits: Sequence[tuple[int, int]]) -> None:
        """Store in a Run's folder the extra rows, and the state that those fits predict with."""
        self._pipeline.keep(folder / "features")
        for fold, target in fits:
            self.fold(fold, target)
            for number, block in self._folds[fold, target].blocks.items():
                share(block / "state", fold_state(folder, fold, target) / str(number))
            if hidden := self._folds[fold, target].hidden:
                write_left_out(fold_state(folder, fold, target), hidden)
        if self._extra:
            self._extra.keep(folder)
        if self._extra_keys is not None:
            self._extra_keys.write_parquet(folder / _EXTRA_KEYS)

    def _make_fold(self, fold: int, target: int) -> _Fold:
        """The fold past the last scores no row and trains on all: it is the refit."""
        dataset, folds, extra = self.problem.dataset, self.problem.folds, self._extra
        truth, scored = self.truth(target), folds.scored(fold)
        unit = np.append(folds.unit, extra.unit) if extra else folds.unit
        usable = folds.may_inform(unit, unit[scored]) & known(truth)
        if series := self._pipeline.table.series:
            usable &= series.step[: len(unit)] >= 0
        rows = np.flatnonzero(usable)
        rows, weight = self._weighted(rows, truth[rows])
        is_extra, truth = rows >= len(dataset.train), truth[rows]
        y = to_training(dataset.layout, target, truth)
        classes = y if task_of(dataset.layout, target).classes else None
        info = self.problem.info
        key = digest(info.id, info.folds, fold, target)
        with self._making[key]:
            if key not in self._labels:
                inner = InnerFolds.of(folds, unit[rows], is_extra, classes)
                asked = np.append(scored, self.test_rows)
                labels = Labels(rows, y, inner, asked, is_extra)
                self._labels[key] = labels.sampled(MOST_DESCRIBED_ROWS) if series else labels
        labels = self._labels[key]
        predictions = stacked_predictions(self.problem, self.recipe, target, self._added)
        blocks = self._pipeline.fit_to_target(labels, key, predictions)
        folder = self._scratch / f"fold-{fold}-{target}-{uuid4().hex[:8]}"
        columns = [block / "columns" for block in blocks.values()]
        write_fold_data(folder, labels, weight, scored, columns)
        hidden = sorted(self.recipe.selection.hidden(self._names(folder)))
        write_left_out(folder, hidden)
        return _Fold(folder, blocks, hidden)

    def _names(self, folder: Path) -> list[str]:
        return FoldData(folder).view(self._pipeline.table, np.arange(0)).names

    def _weighted(self, rows: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of a fold's training rows that count, and their weights."""
        dataset, extra = self.problem.dataset, self._extra
        is_extra, own = rows >= len(dataset.train), dataset.row_data.weight
        if own is not None:
            own = np.append(own, extra.weight if extra and extra.weight is not None else [])[rows]
            own[np.isnan(own)] = own[~is_extra].mean()
            if not own.any():
                raise DataError(
                    f"{dataset.weight_name} gives 0 to all the rows that train one of the folds. "
                    "Give another --weight, or fewer --folds."
                )
        weight = np.where(is_extra, self.recipe.extra_weight, 1.0)
        if (by_metric := dataset.layout.metric.training_weight(truth, own)) is None:
            return rows, weight
        return rows[by_metric > 0], (weight * by_metric)[by_metric > 0]


def frame_of(
    table: pl.DataFrame,
    ids: pl.Series,
    position: np.ndarray,
    dataset: Dataset,
    recipe: Recipe,
    extra_keys: pl.DataFrame | None = None,
) -> Frame:
    """Typed rows as blocks get them. See `Frame.position` and `kept_extra_keys`."""
    first_extra = len(dataset.train)
    is_train = (position >= 0) & (position < first_extra + recipe.extra_rows)
    if recipe.extra_rows:
        is_extra = is_train & (position >= first_extra)
        table = table.with_columns(pl.Series("is_extra", is_extra, pl.Int8))
    columns = columns_of(table, dataset.types, finds_text(recipe.features))
    named = {column.name: column for column in columns}
    series = dataset.series_of(table, extra_keys, asked=~is_train)
    trains = pl.Series("is_train", is_train)
    return Frame(named, ids, trains, position, dataset.side_tables.scans, series=series)


def kept_extra_keys(run_folder: Path) -> pl.DataFrame | None:
    """The keys and times of a Run's extra rows, if it is a forecast with any."""
    return (
        pl.read_parquet(path, glob=False) if (path := run_folder / _EXTRA_KEYS).exists() else None
    )
