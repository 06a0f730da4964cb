"""The work that a worker does with a model. The same jobs run here and on a cluster."""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from kagglekit.contracts.model import Candidate, Context, Device, Model, Plan, Range, Shape, Task
from kagglekit.contracts.table import Rows, Table
from kagglekit.errors import ModelError, nearest
from kagglekit.execution.fold_data import FoldData, SoftLabels
from kagglekit.execution.levels import as_changes, from_changes, learns_changes, shape_for
from kagglekit.execution.source import ModelSource
from kagglekit.execution.stacks import plus_margin, starting_from_margin, with_stacked_predictions
from kagglekit.features.target.labels import offset_of
from kagglekit.models.adapting import as_model
from kagglekit.models.output import checked, widened
from kagglekit.storage.mapped import read_mapped
from kagglekit.storage.records import as_json

Progress = Callable[[float, str], None]

_ROWS_AT_ONCE = 100_000
_LONGEST_LADDER = 4


def no_progress(share: float, note: str) -> None:
    pass


def model_folder(fit: Path, seed: int) -> Path:
    """Where a fit's folder keeps the model of one seed."""
    return fit / f"seed-{seed}"


@dataclass(frozen=True)
class Job:
    """Loads the model, which is all that `list --check` and a warming worker need."""

    source: ModelSource
    params: Mapping[str, Any]

    def run(self, progress: Progress) -> Any:
        self.model()

    def model(self, params: Mapping[str, Any] | None = None) -> Model:
        return as_model(self.source.load(), dict(self.params if params is None else params))


@dataclass(frozen=True)
class PlanJob(Job):
    """Checks the parameters' names, and asks the model what a fit will cost."""

    shape: Shape

    def run(self, progress: Progress) -> Plan:
        model = self.model()
        valid = model.parameter_names(self.shape.task)
        for key in self.params:
            if key not in valid:
                raise ModelError(f"it has no parameter {key!r}. {nearest(key, valid)}")
        return model.plan(shape_for(model, self.shape))


@dataclass(frozen=True)
class Offer:
    """One candidate, as a model offers it to `auto`."""

    candidate: Candidate
    ladder: list[tuple[dict[str, Any], Plan]]
    """The parameters and plan of the candidate itself, then of its ever longer fits."""
    gains_from_seeds: bool


@dataclass(frozen=True)
class CandidatesJob(Job):
    """Asks the model what `auto` should try."""

    shape: Shape

    def run(self, progress: Progress) -> list[Offer]:
        model = self.model()
        return [
            Offer(each, list(self._ladder(dict(each.params))), model.gains_from_seeds)
            for each in model.candidates(self.shape)
        ]

    def _ladder(self, params: dict[str, Any]) -> Iterator[tuple[dict[str, Any], Plan]]:
        for _ in range(_LONGEST_LADDER):
            model = self.model(params)
            yield params, model.plan(shape_for(model, self.shape))
            if not (changes := model.longer(self.shape)):
                return
            params = {**params, **changes}


@dataclass(frozen=True)
class SpaceJob(Job):
    """Asks the model what `tune` should search."""

    shape: Shape

    def run(self, progress: Progress) -> dict[str, Range | Sequence[Any]]:
        return dict(self.model().search_space(self.shape))


@dataclass(frozen=True)
class Fit:
    """What a `FitJob` did, stored beside its models."""

    classes: list[int]
    """Those that its training rows hold. Empty for values."""
    offset: float
    """Subtracted from the target, if its spread would be lost in a library's float32."""
    seconds: float = 0.0
    seconds_allowed: float = math.inf
    curves: dict[str, list[float]] = field(default_factory=dict)
    importance: list[float] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "fit.json").read_bytes()))

    def write(self, folder: Path) -> None:
        (folder / "fit.json").write_text(json.dumps(vars(self)), encoding="utf-8")

    @property
    def cut_short(self) -> bool:
        """Models stop well before a deadline, so one that came near it was probably limited."""
        return self.seconds > 0.6 * self.seconds_allowed


@dataclass(frozen=True)
class _TableJob(Job):
    """A job that predicts rows of the feature table in the folder `table`."""

    table: Path
    task: Task
    seeds: tuple[int, ...]
    threads: int

    def read_table(self) -> Table:
        return read_mapped(self.table, with_texts=self.model().wants_text)

    def predict(
        self, model: Model | None, fit: Fit, view: Callable[[np.ndarray], Table], rows: Any
    ) -> np.ndarray:
        """One seed's share of the predictions. `model` is None if the fit saw only one class."""
        pieces, classes = [], np.array(fit.classes)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            table = view(np.asarray(rows[start : start + _ROWS_AT_ONCE]))
            output = model.predict(table) if model else np.ones((len(table), 1))
            values = checked(output, len(table), len(classes))
            if table.has_margin:
                values = plus_margin(values, table, classes)
            if len(classes):
                pieces.append(widened(values, classes, self.task.classes))
            elif model and learns_changes(model, table) and not table.has_margin:
                pieces.append(from_changes(values + fit.offset, table))
            else:
                pieces.append(values + fit.offset)
        return np.concatenate(pieces) * (1 / len(self.seeds)) if pieces else np.empty(0)


@dataclass(frozen=True)
class FitJob(_TableJob):
    """Fits one fold and target, and fills the folder `out` with models and predictions."""

    fold: Path
    test_rows: range
    device: Device
    seconds: float
    out: Path
    soft_labels: Path | None = None
    first_test_row: int = 0

    def run(self, progress: Progress) -> None:
        started = time.monotonic()
        table, fold = self.read_table(), FoldData(self.fold)
        soft = SoftLabels.read(self.soft_labels, self.first_test_row) if self.soft_labels else None
        self.out.mkdir(parents=True)
        scored: Any = 0
        test: Any = 0
        for number, seed in enumerate(self.seeds):

            def report(done: float, note: str, seeds_done: int = number) -> None:
                progress((seeds_done + done) / len(self.seeds), note)

            deadline = started + self.seconds * (number + 1) / len(self.seeds)
            asked = len(fold.scored) + len(self.test_rows)
            context = Context(self.task, seed, self.threads, self.device, deadline, report, asked)
            with threadpool_limits(self.threads):
                as_history = self.model().reads_history and table.series is not None
                model, fit = self._fit(
                    with_stacked_predictions(fold.training(table, as_history, soft)), context
                )
                report(1, "predicting")
                scored += self.predict(model, fit, partial(fold.view, table), fold.scored)
                test += self.predict(model, fit, partial(fold.view, table), self.test_rows)
        np.save(self.out / "scored.npy", scored)
        np.save(self.out / "test.npy", test)
        fit = replace(fit, seconds=time.monotonic() - started, seconds_allowed=self.seconds)
        (_with_diagnostics(fit, model) if model else fit).write(self.out)

    def _fit(self, rows: Rows, context: Context) -> tuple[Model | None, Fit]:
        model = self.model()
        if self.task.classes:
            present, renumbered = np.unique(rows.target, return_inverse=True)
            fit = Fit(present.tolist(), 0.0)
            if len(present) == 1:
                return None, fit
            rows = replace(rows, target=renumbered.astype(np.int32))
            context = replace(context, task=replace(self.task, classes=len(present)))
            if rows.table.has_margin:
                rows = starting_from_margin(rows, model, present)
        else:
            if rows.table.has_margin:
                rows = starting_from_margin(rows, model, np.empty(0))
            elif learns_changes(model, rows.table):
                rows = as_changes(rows, self.task)
            fit = Fit([], offset_of(rows.target))
            rows = replace(rows, target=rows.target - fit.offset)
        model.fit(rows, context)
        (folder := model_folder(self.out, context.seed)).mkdir()
        model.save(folder)
        return model, fit


@dataclass(frozen=True)
class PredictJob(_TableJob):
    """Predicts every row of the table."""

    fit: Path
    """The folder that a `FitJob` filled."""

    def run(self, progress: Progress) -> np.ndarray:
        table = self.read_table()
        return self.from_all_seeds(table.take, len(table))

    def from_all_seeds(self, view: Callable[[np.ndarray], Table], rows: int) -> np.ndarray:
        fit = Fit.read(self.fit)
        total: Any = 0
        for seed in self.seeds:
            folder = model_folder(self.fit, seed)
            model = None if len(fit.classes) == 1 else self.model().load(folder)
            with threadpool_limits(self.threads):
                total += self.predict(model, fit, view, range(rows))
        return total


def _with_diagnostics(fit: Fit, model: Model) -> Fit:
    importance = model.importance()
    return replace(
        fit,
        curves={name: [float(loss) for loss in each] for name, each in model.curves().items()},
        importance=[] if importance is None else [float(weight) for weight in importance],
        params=as_json(dict(model.resolved_params())),
    )
