"""A Run's blocks with their saved state, applied to any rows. Nothing is fitted again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from kagglekit.contracts.feature import Column, Feature, Frame
from kagglekit.contracts.table import Table
from kagglekit.features import calling
from kagglekit.features.catalog import block_of
from kagglekit.features.encoding import number_matrix
from kagglekit.features.steps import Step
from kagglekit.features.target.left_out import left_out_by
from kagglekit.storage.records import intact


class FittedFeatures:
    """The features of some rows, by the state that `Pipeline.keep` left in a folder."""

    def __init__(self, steps: Sequence[Step], folder: Path, rows: Frame) -> None:
        self._steps = steps
        given = calling.as_fitted(list(rows.columns.values()), calling.read_schema(folder))
        rows = calling.with_columns(rows, given, alone=True)
        self._stages: dict[int, Frame] = {}
        *before_encoding, encoding = (n for n, step in enumerate(steps) if not step.uses_target)
        for stage, numbers in groupby(before_encoding, lambda number: steps[number].stage):
            self._stages[stage] = rows
            for number in numbers:
                made = self._columns(number, folder, self._stages[stage])
                rows = calling.with_columns(rows, made, alone=steps[number].replaces_columns)
        self._last = rows
        self.table: Table = self._block(encoding, folder).transform(rows)

    def with_target_columns(
        self, folder: Path, predictions: Mapping[str, np.ndarray] | None = None
    ) -> Table:
        """The table as one fit saw it. `folder` holds that fold's state.

        `predictions` are as in `Frame`.
        """
        made: list[Column] = []
        for number, step in enumerate(self._steps):
            if step.uses_target:
                rows = replace(self._stages.get(step.stage, self._last), encoded=self.table)
                rows = replace(rows, predictions=predictions or {})
                made += self._columns(number, folder, rows)
        numbers = number_matrix([column.values for column in made], len(self.table))
        table = self.table.with_target_columns(numbers, [each.name for each in made])
        return table.without(left_out_by([folder, *folder.glob("*/")]))

    def _block(self, number: int, folder: Path) -> Feature:
        block = block_of(self._steps[number])
        with intact(state := folder / str(number), "Remove this Run and train it again."):
            return block.load(state)

    def _columns(self, number: int, folder: Path, rows: Frame) -> list[Column]:
        if not (schema := calling.read_schema(folder / str(number))):
            return []
        return calling.as_fitted(calling.transform(self._block(number, folder), rows), schema)


def is_outdated(steps: Sequence[Step]) -> bool:
    """Whether a block has changed its version, so that it would misread its saved state."""
    return any(block_of(step).version != step.version for step in steps)
