"""The feature pipeline on a plain frame, without a competition around it."""

import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit import Frame
from kagglekit.data.kinds import columns_of
from kagglekit.data.relations.side_tables import SideTables
from kagglekit.features.catalog import plan_steps
from kagglekit.features.fitted import FittedFeatures
from kagglekit.features.pipeline import Pipeline, finds_text
from kagglekit.features.target.labels import Labels
from kagglekit.storage.cache import Cache
from kagglekit.storage.folders import share
from kagglekit.user_code import Code
from kagglekit.validation.folds import Folds
from kagglekit.validation.inner import InnerFolds


class Built:
    """`table` holds the fitted rows. `applied` and `predicted` go through the saved state."""

    def __init__(self, rows, adapter, types=None, own=()):
        self._scratch = tempfile.TemporaryDirectory()
        self.folder, self.types, self.fits = Path(self._scratch.name), types or {}, 0
        self.steps = plan_steps(adapter, Code.of(adapter), own, SideTables())
        cache = Cache(self.folder / "shared", self.folder)
        self.pipeline = Pipeline(self.steps, self._frame(rows, np.arange(len(rows))), "", cache)
        self.pipeline.keep(self.folder / "kept")
        self.table = self.pipeline.table
        self.number_names, self.category_names = self.table.number_names, self.table.category_names

    def applied(self, rows, position=-1):
        return self._fitted(rows, position).table

    def predicted(self, rows, position=-1):
        """With the columns of the last `fit_to_target`."""
        return self._fitted(rows, position).with_target_columns(self.folder / "fold")

    def fit_to_target(self, training, target, inner=None, version=0):
        """The columns for all rows, and their names. Versions from 1 are the holdouts'."""
        inner = inner or inner_folds(len(training))
        labels = Labels(training, target, inner, np.setdiff1d(range(len(self.table)), training))
        self.fits += 1
        blocks = self.pipeline.fit_to_target(labels, str(self.fits))
        for number, block in blocks.items():
            share(block / "state", self.folder / "fold" / str(number))
        folders = [block / "columns" for block in blocks.values()]
        names = [name for each in folders for name in json.loads((each / "names.json").read_text())]
        return np.hstack([np.load(each / f"{version}.npy") for each in folders]), tuple(names)

    def _fitted(self, rows, position):
        frame = self._frame(rows, np.broadcast_to(position, len(rows)))
        return FittedFeatures(self.steps, self.folder / "kept", frame)

    def _frame(self, rows, position):
        columns = {each.name: each for each in columns_of(rows, self.types, finds_text(self.steps))}
        return Frame(
            columns, pl.Series(position).cast(pl.String), pl.Series(position >= 0), position
        )


def inner_folds(rows, unit=None, ordered=False):
    unit = np.arange(rows) if unit is None else unit
    folds = Folds(np.zeros(rows, np.int16), unit, "", ordered)
    return InnerFolds.of(folds, unit, np.zeros(rows, bool), None)
