"""Checks that every competition adapter should pass, as pytest cases to inherit."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from kagglekit.api.competition import Competition
from kagglekit.contracts.adapter import Adapter, Tables
from kagglekit.contracts.feature import Feature, Frame
from kagglekit.data.build import build_dataset
from kagglekit.data.dataset import Dataset
from kagglekit.data.practice import practice_tables
from kagglekit.data.settings import Settings
from kagglekit.features.catalog import adapter_block
from kagglekit.io.discovery import find_tables
from kagglekit.io.tables import read_table
from kagglekit.metrics.catalog import find_metric
from kagglekit.runs.recipe import Recipe
from kagglekit.submission.validator import check_submission
from kagglekit.training.data import frame_of
from kagglekit.validation.plan import plan_folds, with_forecast


class AdapterChecks:
    """Subclass it as `class TestMine(AdapterChecks): adapter = Mine`. Nothing is downloaded."""

    adapter: ClassVar[type[Adapter]]
    data: ClassVar[str | Path | None] = None
    """Files to check with. Without them: the adapter's demo, or else its own labelled rows."""
    demo_rows = 1_500

    def test_names_real_metrics(self) -> None:
        assert self.adapter.metric, "set `metric`, or every user will be asked for it"
        for name in (self.adapter.metric, *self.adapter.other_metrics):
            find_metric(name)

    def test_gives_the_same_data_each_time(self) -> None:
        first, second = self._tables(), self._tables()
        assert_frame_equal(first.train, second.train)
        assert_frame_equal(first.test, second.test)

    def test_the_sample_is_a_valid_submission(self) -> None:
        dataset = self._dataset()
        faults = check_submission(dataset.sample, dataset.layout, dataset.sample).faults
        # Sending the sample would waste an upload, but Kaggle would take it.
        assert not [fault for fault in faults if not fault.wasteful]

    def test_features_keep_the_rows_and_repeat(self) -> None:
        rows = self._frame()
        first, second = (self._features(rows).transform(rows) for _ in "12")
        assert_frame_equal(first, second, categorical_as_str=True)

    def test_features_take_a_new_row_of_missing_values(self) -> None:
        rows = self._frame()
        blank = {name: replace(c, values=c.values.clear(1)) for name, c in rows.columns.items()}
        new = Frame(blank, pl.Series(["new"]), pl.Series([False]), np.array([-1]))
        features = self._features(rows)
        assert features.transform(new).columns == features.transform(rows).columns

    def test_folds_score_rows_that_they_do_not_train_on(self) -> None:
        dataset = self._dataset()
        folds, _ = plan_folds(
            with_forecast(dataset, self.adapter(), Settings()), self.adapter(), Settings()
        )
        groups = self.adapter().groups(dataset.train)
        units = folds.unit if groups is None else groups.rank("dense").to_numpy()
        for fold in range(folds.count):
            scored, training = units[folds.scored(fold)], units[folds.training(fold)]
            assert len(scored), f"fold {fold} is empty"
            assert not np.isin(scored, training).any(), f"fold {fold} splits a group"

    def test_a_model_beats_the_prior_and_gives_a_valid_file(self, tmp_path: Path) -> None:
        data = self.data or self._tables()
        competition = Competition(
            self.adapter, data, workspace=tmp_path / "workspace", folds=3, quiet=True
        )
        run, file = competition.train("lightgbm"), tmp_path / "submission.csv"
        assert run.gain(run.local_score - run.baseline) > 0, "the features tell a model nothing"
        competition.submit(run=run, out=file)
        dataset = self._dataset()
        assert not check_submission(file, dataset.layout, dataset.sample).faults

    def _tables(self) -> Tables:
        adapter = self.adapter()
        found = find_tables(Path(self.data)) if self.data else adapter.demo(self.demo_rows)
        if isinstance(found, Tables):
            return found
        labelled = adapter.labelled(None if found is None else read_table(found))
        assert labelled is not None, "give the adapter a `demo`, or set `data` on the checks"
        return practice_tables(labelled, adapter, Settings())

    def _dataset(self) -> Dataset:
        return build_dataset(self._tables(), self.adapter(), Settings())[0]

    def _frame(self) -> Frame:
        dataset = self._dataset()
        table, ids = (
            pl.concat([dataset.train, dataset.test]),
            pl.concat([dataset.train_ids, dataset.test_ids]),
        )
        return frame_of(table, ids, np.arange(len(ids)), dataset, Recipe())

    def _features(self, rows: Frame) -> Feature:
        block = adapter_block(self.adapter())
        block.fit(rows, None)
        return block
