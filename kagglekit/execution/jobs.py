"""The work that a worker does with a model. The same jobs run here and on a cluster."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from kagglekit.contracts.model import Candidate, Context, Model, Plan, Range, Shape, Task
from kagglekit.contracts.table import Table
from kagglekit.errors import KagglekitError, ModelError, nearest
from kagglekit.execution.shared import Side, read_table
from kagglekit.execution.source import ModelSource
from kagglekit.extensions import explain
from kagglekit.models.adapting import as_model
from kagglekit.models.output import checked, widened

Progress = Callable[[float, str], None]
Device = Literal["auto", "cpu", "gpu"]

_ROWS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Job:
    """Loads the model, which is all that `list --check` and a warming worker need."""

    source: ModelSource
    params: Mapping[str, Any]

    def run(self, progress: Progress) -> Any:
        self.model()

    def model(self, params: Mapping[str, Any] | None = None) -> Model:
        try:
            thing = self.source.load()
        except KagglekitError:
            raise
        except Exception as error:
            hint = " On macOS, `brew install libomp`." if "libomp" in str(error) else ""
            raise ModelError(f"it failed to load, with {explain(error)}.{hint}") from error
        return as_model(thing, dict(self.params if params is None else params))


@dataclass(frozen=True)
class PlanJob(Job):
    shape: Shape

    def run(self, progress: Progress) -> Plan:
        model = self.model()
        valid = model.parameter_names(self.shape.task)
        for key in self.params:
            if key not in valid:
                raise ModelError(f"it has no parameter {key!r}. {nearest(key, valid)}")
        return model.plan(self.shape)


@dataclass(frozen=True)
class CandidatesJob(Job):
    shape: Shape

    def run(self, progress: Progress) -> list[tuple[Candidate, Plan]]:
        candidates = self.model().candidates(self.shape)
        return [(each, self.model(each.params).plan(self.shape)) for each in candidates]


@dataclass(frozen=True)
class SpaceJob(Job):
    shape: Shape

    def run(self, progress: Progress) -> dict[str, Range | Sequence[Any]]:
        return dict(self.model().search_space(self.shape))


@dataclass(frozen=True)
class SideJob(Job):
    """Work on one fold and target, which fills the folder `out`."""

    table: Path
    side: Path
    task: Task
    seeds: tuple[int, ...]
    threads: int
    wanted: range
    """The rows to predict into `test.npy`."""
    out: Path

    def predict(self, model: Model | None, table: Table, side: Side, rows: Any) -> np.ndarray:
        present = np.unique(side.target) if self.task.classes else np.empty(0)
        pieces = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            view = side.view(table, np.asarray(rows[start : start + _ROWS_AT_ONCE]))
            output = model.predict(view) if model else np.ones((len(view), 1))
            values = checked(output, len(view), len(present))
            pieces.append(widened(values, present, self.task.classes) if len(present) else values)
        return np.concatenate(pieces) if pieces else np.empty(0)


@dataclass(frozen=True)
class FitJob(SideJob):
    device: Device
    seconds: float

    def run(self, progress: Progress) -> None:
        started = time.monotonic()
        table, side = read_table(self.table), Side.read(self.side)
        self.out.mkdir(parents=True)
        model = None
        scored: Any = 0
        test: Any = 0
        for number, seed in enumerate(self.seeds):
            share = 1 / len(self.seeds)

            def report(done: float, note: str, before: float = number * share) -> None:
                progress(before + done / len(self.seeds), note)

            deadline = started + self.seconds * (number + 1) * share
            asked = len(side.scored) + len(self.wanted)
            context = Context(self.task, seed, self.threads, self.device, deadline, report, asked)
            with threadpool_limits(self.threads):
                model = self._fit(table, side, context)
                report(1, "predicting")
                scored = scored + self.predict(model, table, side, side.scored) * share
                test = test + self.predict(model, table, side, self.wanted) * share
        np.save(self.out / "scored.npy", scored)
        np.save(self.out / "test.npy", test)
        seconds = time.monotonic() - started
        # Models stop ahead of a deadline, so one that came near it may have been cut short.
        details = {"seconds": seconds, "hurried": seconds > 0.6 * self.seconds, **_insight(model)}
        (self.out / "fit.json").write_text(json.dumps(details), encoding="utf-8")

    def _fit(self, table: Table, side: Side, context: Context) -> Model | None:
        """None where the side holds one class, which leaves nothing to learn."""
        model, rows = self.model(), side.training(table)
        if self.task.classes:
            present, renumbered = np.unique(rows.target, return_inverse=True)
            if len(present) == 1:
                return None
            rows = replace(rows, target=renumbered.astype(np.int32))
            context = replace(context, task=replace(self.task, classes=len(present)))
        model.fit(rows, context)
        (folder := self.out / f"seed-{context.seed}").mkdir()
        model.save(folder)
        return model


@dataclass(frozen=True)
class PredictJob(SideJob):
    fit: Path
    """The folder that a `FitJob` filled."""

    def run(self, progress: Progress) -> None:
        table, side = read_table(self.table), Side.read(self.side)
        one_class = self.task.classes and len(np.unique(side.target)) == 1
        test: Any = 0
        for seed in self.seeds:
            model = None if one_class else self.model().load(self.fit / f"seed-{seed}")
            with threadpool_limits(self.threads):
                test = test + self.predict(model, table, side, self.wanted) * (1 / len(self.seeds))
        self.out.mkdir(parents=True)
        np.save(self.out / "test.npy", test)


def _insight(model: Model | None) -> dict[str, Any]:
    curves = model.curves() if model else {}
    importance = model.importance() if model else None
    return {
        "curves": {name: [float(loss) for loss in curve] for name, curve in curves.items()},
        "importance": [] if importance is None else [float(weight) for weight in importance],
    }
