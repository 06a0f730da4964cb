"""Checks that every model should pass, as pytest cases to inherit."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest

from kagglekit.contracts.model import Context, Model, Range, Task
from kagglekit.contracts.table import Rows, Table
from kagglekit.errors import ModelError
from kagglekit.models.adapting import as_model
from kagglekit.models.inner import shape_of
from kagglekit.models.output import checked
from kagglekit.testing.samples import LEVELS, TASKS, easy_rows

_NO_TEXT: dict[str, Any] = {"sparse": None, "term_groups": {}}


class ModelChecks:
    """Subclass it as `class TestMine(ModelChecks): model = Mine`.

    A kind of task that the model refuses in `plan` is skipped.
    """

    model: ClassVar[Any]
    """Anything that an entry point may name."""
    params: ClassVar[Mapping[str, Any]] = {}

    @pytest.fixture(params=list(TASKS))
    def task(self, request: pytest.FixtureRequest) -> Task:
        return self._unless_refused(TASKS[request.param])

    @pytest.fixture
    def one_task(self) -> Task:
        """The hardest kind that the model takes, for checks that don't depend on the kind."""
        kinds = [TASKS[kind] for kind in ("multiclass", "binary", "regression")]
        return self._unless_refused(next(filter(self._accepts, kinds), kinds[0]))

    def test_takes_some_task(self) -> None:
        assert any(map(self._accepts, TASKS.values())), "plan refuses every kind of task"

    def test_beats_the_prior(self, task: Task) -> None:
        """Also fails where the probabilities' columns are not in class order."""
        self._assert_learns(task, easy_rows(task), easy_rows(task, seed=1))

    def test_learns_from_numbers_alone(self, one_task: Task) -> None:
        rows = [easy_rows(one_task, seed=seed) for seed in (0, 1)]
        none = {"cardinalities": (), "category_roles": (), "category_names": (), **_NO_TEXT}
        self._assert_learns(
            one_task, *(_with(r, categories=r.table.categories[:, :0], **none) for r in rows)
        )

    def test_takes_categories_alone(self, one_task: Task) -> None:
        rows = easy_rows(one_task)
        rows = _with(
            rows, numbers=rows.table.numbers[:, :0], number_roles=(), number_names=(), **_NO_TEXT
        )
        _predict(self._fit(one_task, rows), rows.table, one_task)

    def test_takes_missing_and_constant_values(self, one_task: Task) -> None:
        rows, new = easy_rows(one_task), easy_rows(one_task, seed=1)
        rows.table.numbers[::7, 0] = new.table.numbers[::7, 1] = np.nan
        rows.table.numbers[:, 2] = np.nan
        rows.table.categories[::7, 0] = 0
        rows.table.categories[:, 1] = 1
        self._assert_learns(one_task, rows, new)

    def test_takes_unseen_categories(self, one_task: Task) -> None:
        new = easy_rows(one_task, seed=1)
        new.table.categories[::2, 1] = 0
        new.table.categories[1::2, 1] = LEVELS - 1
        self._assert_learns(one_task, easy_rows(one_task), new)

    def test_takes_a_class_of_one_row(self) -> None:
        """The row is in part 0, so `rows.split()` leaves the fitting side without its class."""
        task = self._unless_refused(Task("logloss", 5))
        rows, new = (easy_rows(TASKS["multiclass"], seed=seed) for seed in (0, 1))
        rows.target[rows.target == 2] = new.target[new.target == 2] = 4
        rows.target[np.argmin(rows.part)] = 2
        self._assert_learns(task, rows, new)

    def test_takes_a_handful_of_rows(self, task: Task) -> None:
        _predict(self._fit(task, easy_rows(task, count=8)), easy_rows(task, seed=1).table, task)

    def test_uses_weights_or_refuses_them(self, one_task: Task) -> None:
        rows = easy_rows(one_task)
        high = rows.target > np.median(rows.target) - 0.5 if one_task.classes != 2 else rows.target
        # With no sign of the target in the columns, only the weights can move the answer.
        rows = replace(rows, table=easy_rows(one_task, seed=1).table)
        means = []
        for weight in (np.where(high, 0.1, 1.0), np.where(high, 1.0, 0.1)):
            try:
                model = self._fit(one_task, replace(rows, weight=weight))
            except ModelError:
                return
            found = _predict(model, easy_rows(one_task, seed=2).table, one_task)
            means.append(np.mean(found @ np.arange(one_task.classes) if found.ndim > 1 else found))
        assert means[0] < means[1], "the weights don't move the predictions their way"

    def test_same_seed_gives_the_same_output(self, one_task: Task) -> None:
        rows = easy_rows(one_task)
        first, second = (_predict(self._fit(one_task, rows), rows.table, one_task) for _ in "12")
        np.testing.assert_array_equal(first, second)

    def test_leaves_its_inputs_untouched(self, one_task: Task) -> None:
        rows, twin = easy_rows(one_task), easy_rows(one_task)
        for array in _arrays(rows):
            array.flags.writeable = False
        _predict(self._fit(one_task, rows), rows.table, one_task)
        for array, untouched in zip(_arrays(rows), _arrays(twin), strict=True):
            np.testing.assert_array_equal(array, untouched)

    def test_predicts_a_row_the_same_alone(self, one_task: Task) -> None:
        model, table = self._fit(one_task, easy_rows(one_task)), easy_rows(one_task, seed=1).table
        alone = _predict(model, table.take(slice(5, 6)), one_task)
        np.testing.assert_allclose(alone, _predict(model, table, one_task)[5:6], 1e-4, 1e-5)

    def test_predicts_the_same_after_loading(self, task: Task, tmp_path: Path) -> None:
        rows = easy_rows(task)
        model = self._fit(task, rows)
        model.save(tmp_path)
        loaded = _predict(self._new().load(tmp_path), rows.table, task)
        np.testing.assert_allclose(loaded, _predict(model, rows.table, task), 1e-6, 1e-7)

    def test_still_predicts_after_its_deadline(self, one_task: Task) -> None:
        rows = easy_rows(one_task)
        _predict(self._fit(one_task, rows, deadline=time.monotonic()), rows.table, one_task)

    def test_reports_well_formed_insights(self, one_task: Task) -> None:
        shares: list[float] = []
        model = self._fit(one_task, easy_rows(one_task), progress=lambda s, _: shares.append(s))
        assert all(0 <= share <= 1 for share in shares), "a share done is not from 0 to 1"
        assert all(np.isfinite(curve).all() for curve in model.curves().values())
        weights = model.importance()
        assert weights is None or len(weights) == 6, "3 numbers, 2 categories and text make 6"

    def test_offers_only_parameters_that_it_accepts(self, task: Task) -> None:
        model, shape = self._new(), shape_of(easy_rows(task), task)
        space = model.search_space(shape)
        offered = {key for candidate in model.candidates(shape) for key in candidate.params}
        assert {*offered, *space} <= set(model.parameter_names(task))
        assert all(r.low <= r.high if isinstance(r, Range) else len(r) for r in space.values())
        assert 0 <= model.plan(shape).seconds < np.inf

    def _new(self) -> Model:
        # Read from the class, so that a function is not taken for a method.
        return as_model(type(self).model, self.params)

    def _accepts(self, task: Task) -> bool:
        model = self._new()
        try:
            model.plan(shape_of(easy_rows(task), task))
        except ModelError:
            return False
        return True

    def _unless_refused(self, task: Task) -> Task:
        if not self._accepts(task):
            pytest.skip(f"the model refuses {task.kind} tasks")
        return task

    def _fit(self, task: Task, rows: Rows, **context: Any) -> Model:
        model = self._new()
        model.fit(rows, Context(task, **context))
        return model

    def _assert_learns(self, task: Task, rows: Rows, new: Rows) -> None:
        found = _predict(self._fit(task, rows), new.table, task)
        if task.classes:
            truth = np.eye(task.classes)[new.target]
            prior = np.bincount(rows.target) / len(rows)
        else:
            truth, prior = new.target, rows.target.mean()
        error, prior_error = (np.mean((guess - truth) ** 2) for guess in (found, prior))
        assert error < 0.7 * prior_error, "the model is not clearly better than the prior"


def _predict(model: Model, table: Table, task: Task) -> np.ndarray:
    return checked(model.predict(table), len(table), task.classes)


def _with(rows: Rows, **columns: Any) -> Rows:
    return replace(rows, table=replace(rows.table, **columns))


def _arrays(rows: Rows) -> list[np.ndarray]:
    table = rows.table
    text = [] if table.sparse is None else [table.sparse.data, table.sparse.indices]
    return [table.numbers, table.categories, rows.target, rows.part, *text]
