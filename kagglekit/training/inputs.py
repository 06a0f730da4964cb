"""The features of a dataset, laid out on disk for the workers."""

import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Adapter
from kagglekit.contracts.model import Shape
from kagglekit.execution.shared import Side, read_table, write_table
from kagglekit.features.pipeline import build_features
from kagglekit.runs.problem import Problem
from kagglekit.storage.atomic import atomic
from kagglekit.training.additions import Additions, stacked
from kagglekit.training.scoring import task_of, to_training
from kagglekit.validation.plan import inner_parts

_EXTRA_FLAG = "is_extra"


class Inputs:
    """One table of the training, extra, test and new rows, and a `Side` for each fold."""

    def __init__(
        self,
        problem: Problem,
        adapter: Adapter,
        additions: Additions,
        scratch: Path,
        new_rows: pl.DataFrame | None = None,
    ) -> None:
        self._problem, self._extra, self._scratch = problem, additions.extra, scratch
        dataset = problem.dataset
        frames = [dataset.train, dataset.test]
        if self._extra:
            flag = pl.lit(0, pl.Int8).alias(_EXTRA_FLAG)
            extra = self._extra.rows.with_columns(flag + 1)
            frames = [dataset.train.with_columns(flag), extra, dataset.test.with_columns(flag)]
            new_rows = None if new_rows is None else new_rows.with_columns(flag)
        rows = stacked(*frames)
        self.test_rows = range(len(rows) - len(dataset.test), len(rows))
        features = build_features(rows, adapter, dataset.types, additions.functions, new_rows)
        self.table = scratch / "table"
        write_table(features.table, self.table)
        # Mapped, so that this process shares the workers' copy.
        self._features = replace(features, table=read_table(self.table))
        self._fitted_names: dict[Path, tuple[str, ...]] = {}
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        """Bytes of the dense table."""
        return self._features.table.numbers.nbytes + self._features.table.categories.nbytes

    def side(self, fold: int, target: int) -> Path:
        """The folder of a fold's `Side`, made on first use and shared by all models."""
        folder = self._scratch / f"side-{fold}-{target}"
        with self._lock:
            if folder not in self._fitted_names:
                side, names = self._side(fold, target)
                with atomic(folder) as draft:
                    side.write(draft)
                self._fitted_names[folder] = names
        return folder

    def column_names(self, fold: int, target: int) -> list[str]:
        """In the order of `Model.importance`."""
        fitted = self._fitted_names[self.side(fold, target)]
        return [*self._features.number_names, *fitted, *self._features.category_names, "text"]

    def shape(self) -> Shape:
        table, side = self._features.table, Side.read(self.side(0, 0))
        folds = self._problem.folds
        extra_rows = self.test_rows.start - len(folds.fold)
        return Shape(
            task=task_of(self._problem.dataset.layout, 0),
            rows=len(folds.training(folds.count - 1)) + extra_rows,
            rows_to_predict=len(side.scored) + len(self.test_rows),
            numbers=table.numbers.shape[1] + side.fitted.shape[1],
            cardinalities=table.cardinalities,
            category_roles=table.category_roles,
            sparse_columns=0 if table.sparse is None else table.sparse.shape[1],
        )

    def _side(self, fold: int, target: int) -> tuple[Side, tuple[str, ...]]:
        """The fold past the last scores no row and trains on all: it is the refit."""
        dataset, folds = self._problem.dataset, self._problem.folds
        rows = folds.training(fold)
        truth, weight = dataset.truth[target][rows], np.ones(len(rows))
        if self._extra:
            added = np.arange(len(dataset.train), self.test_rows.start)
            rows = np.concatenate([rows, added])
            truth = np.concatenate([truth, self._extra.truth[target]])
            weight = np.concatenate([weight, np.full(len(added), self._extra.weight)])
        if (by_metric := dataset.layout.metric.training_weight(truth)) is not None:
            weight *= by_metric
        task, values = task_of(dataset.layout, target), to_training(dataset.layout, target, truth)
        part = inner_parts(folds, rows, truth if task.classes else None)
        fitted, names = self._features.fit_to_target(rows, values, part, task)
        weight = weight[:0] if (weight == 1).all() else weight
        return Side(rows, values, weight, part, fitted, folds.scored(fold)), names
