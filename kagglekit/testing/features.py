"""Checks that every feature block should pass, as pytest cases to inherit."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

from kagglekit.contracts.feature import Feature, Frame
from kagglekit.data.kinds import columns_of
from kagglekit.features import calling
from kagglekit.features.catalog import as_block
from kagglekit.testing.samples import mixed_rows


class FeatureChecks:
    """Subclass it as `class TestMine(FeatureChecks): feature = Mine`."""

    feature: ClassVar[Any]
    """Anything that an entry point may name."""
    rows: ClassVar[pl.DataFrame] = mixed_rows(300)
    """Rows to check with. These have numbers, categories, a date and free text."""

    def test_gives_columns(self) -> None:
        assert self._made(self._fitted(), self._frame()).width, "it returns no column"

    def test_gives_the_same_columns_each_time(self) -> None:
        assert_frame_equal(*(self._made(self._fitted(), self._frame()) for _ in "12"))

    def test_leaves_its_input_untouched(self) -> None:
        rows = self._frame()
        self._made(self._fitted(rows), rows)
        assert_frame_equal(rows.data, self._frame().data)

    def test_describes_a_row_the_same_alone(self) -> None:
        """Fails where `transform` learns from its rows, which is the job of `fit`."""
        block, rows = self._fitted(), self._frame()
        alone = self._made(block, rows.take(np.array([5])))
        assert_frame_equal(alone, self._made(block, rows)[5], check_dtypes=False)

    def test_gives_the_same_columns_after_loading(self, tmp_path: Path) -> None:
        block, rows = self._fitted(), self._frame()
        block.save(tmp_path)
        assert_frame_equal(self._made(self._new().load(tmp_path), rows), self._made(block, rows))

    def test_takes_new_rows_with_missing_and_unseen_values(self) -> None:
        block, rows = self._fitted(), self._frame()
        new = rows.take(np.array([0, 1]))
        columns = {}
        for name, column in new.columns.items():
            first = (
                pl.Series(["never seen"]) if column.values.dtype == pl.String else column.values[:1]
            )
            columns[name] = replace(column, values=first.extend_constant(None, 1))
        made = self._made(block, replace(new, columns=columns, position=np.full(2, -1)))
        assert made.columns == self._made(block, rows).columns

    def _new(self) -> Feature:
        # Read from the class, so that a function is not taken for a method.
        return as_block(type(self).feature)

    def _frame(self) -> Frame:
        position = np.arange(len(self.rows))
        columns = {each.name: each for each in columns_of(self.rows.clone(), {}, find_text=True)}
        is_train = pl.Series(position < 0.8 * len(position))
        return Frame(columns, pl.Series(position).cast(pl.String), is_train, position)

    def _fitted(self, rows: Frame | None = None) -> Feature:
        block, rows = self._new(), rows or self._frame()
        calling.fit(block, rows, rows.position % 2 if block.uses_target else None)
        return block

    def _made(self, block: Feature, rows: Frame) -> pl.DataFrame:
        made = calling.transform(block, rows)
        return (
            made
            if isinstance(made, pl.DataFrame)
            else pl.DataFrame({c.name: c.values for c in made})
        )
