"""Fitting a recipe's blocks in turn. Each result is cached by its input and its step."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.data.kinds import columns_of
from kagglekit.features import calling
from kagglekit.features.automatic.strings import TextShape
from kagglekit.features.catalog import block_of
from kagglekit.features.encoding import Encoding
from kagglekit.features.selection import Selection
from kagglekit.features.steps import ADAPTER, JOINS, OWN, Step
from kagglekit.features.target.labels import Labels
from kagglekit.features.target.out_of_fold import write_out_of_fold
from kagglekit.storage.cache import Cache, content_of
from kagglekit.storage.digests import digest
from kagglekit.storage.folders import share
from kagglekit.storage.mapped import read_mapped, write_mapped


def finds_text(steps: Sequence[Step]) -> bool:
    """Telling free text from categories is part of the automatic features."""
    return any(step.name == TextShape.name for step in steps)


class Pipeline:
    """Making one fits the blocks that see no target. The others wait for a fold's labels."""

    def __init__(
        self,
        steps: Sequence[Step],
        rows: Frame,
        rows_key: str,
        cache: Cache,
        selection: Selection | None = None,
    ) -> None:
        """`rows_key` is a fingerprint of the rows."""
        self._steps, self._cache = steps, cache
        self._input = [replace(each, values=each.values.clear()) for each in rows.columns.values()]
        self._states: dict[int, Path] = {}
        self._selection = selection or Selection()
        self.names: set[str] = set()
        """Of every column that `--drop` could name before the encoding."""
        # A user's block that sees the target reads the unencoded columns of its stage. Bundled ones
        # read only the table, so without such a block the columns need not stay in memory.
        user_stages = {step.stage for step in steps if step.uses_target and step.code}
        self._before_encoding = replace(rows, columns={})
        self._key = digest(rows_key, finds_text(steps))
        label_free = [number for number, step in enumerate(steps) if not step.uses_target]
        *before_encoding, encoding = label_free
        for stage, numbers in groupby(before_encoding, lambda number: steps[number].stage):
            if stage in user_stages:
                self._before_encoding, user_stages = rows, set()
            places = list(numbers)
            if steps[places[0]].name not in (JOINS, ADAPTER, OWN):
                rows = self._without_dropped(rows)
            rows = self._fit_stage(places, rows)
        if user_stages:
            self._before_encoding = rows
        rows = self._without_dropped(rows)
        entry = self._entry(encoding, partial(_encode, rows))
        self._states[encoding], self._key = entry / "state", content_of(entry)
        self.table_folder = entry / "table"
        # Mapped, so that this process shares the workers' copy.
        self.table = read_mapped(self.table_folder)

    @property
    def encoding(self) -> Encoding:
        return Encoding().load(self._states[max(self._states)])

    def with_steps(self, steps: Sequence[Step]) -> Self:
        """For steps that differ from its own only in bundled blocks that see the target."""
        other = copy.copy(self)
        other._steps = steps
        return other

    def fit_to_target(
        self, labels: Labels, labels_key: str, predictions: Mapping[str, np.ndarray] | None = None
    ) -> dict[int, Path]:
        """By step's number, a folder with the fitted `state` and the rows' `columns`."""
        rows = replace(self._before_encoding, encoded=self.table, predictions=predictions or {})
        return {
            number: self._entry(
                number,
                partial(write_out_of_fold, partial(block_of, step), rows, labels),
                labels_key,
            )
            for number, step in enumerate(self._steps)
            if step.uses_target
        }

    def keep(self, folder: Path) -> None:
        """Store the state of the blocks that see no target."""
        for number, state in self._states.items():
            share(state, folder / str(number))
        calling.write_schema(folder, self._input)

    def _without_dropped(self, rows: Frame) -> Frame:
        self.names.update(rows.columns)
        if not (dropped := self._selection.dropped(rows.columns)):
            return rows
        self._key = digest(self._key, sorted(dropped))
        kept = (column for name, column in rows.columns.items() if name not in dropped)
        return calling.with_columns(rows, kept, alone=True)

    def _entry(self, number: int, write: partial[None], *more: str) -> Path:
        return self._cache.fetch(
            digest(self._key, self._steps[number].identity(), more)[:24], write
        )

    def _fit_stage(self, numbers: list[int], given: Frame) -> Frame:
        rows, contents = given, []
        for number in numbers:
            step = self._steps[number]
            write = partial(_fit_block, step, given, finds_text(self._steps))
            entry = self._entry(number, write)
            self._states[number] = entry / "state"
            rows = calling.with_columns(rows, _read_columns(entry), alone=step.replaces_columns)
            contents.append(content_of(entry))
        self._key = digest(contents)
        return rows


def _fit_block(step: Step, rows: Frame, find_text: bool, folder: Path) -> None:
    block = block_of(step)
    calling.fit(block, rows, None)
    made = calling.transform(block, rows)
    if isinstance(made, pl.DataFrame):
        declared = {each.name: each.kind for each in rows.columns.values() if each.declared}
        made = columns_of(made, declared, find_text)
    (state := folder / "state").mkdir()
    with calling.blamed(block):
        block.save(state)
    calling.write_schema(state, made)
    by_place = pl.DataFrame({str(place): each.values for place, each in enumerate(made)})
    by_place.write_ipc(folder / "columns.arrow")


def _read_columns(entry: Path) -> list[Column]:
    schema = calling.read_schema(entry / "state")
    if not schema:
        return []
    with (entry / "columns.arrow").open("rb") as file:
        stored = pl.read_ipc(file)
    return [
        Column(name, values.rename("value"), *rest)
        for (name, *rest), values in zip(schema, stored, strict=True)
    ]


def _encode(rows: Frame, folder: Path) -> None:
    encoding = Encoding()
    write_mapped(encoding.fit_transform(rows), folder / "table")
    (state := folder / "state").mkdir()
    encoding.save(state)
