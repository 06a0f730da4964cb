"""What gradient boosters share: how long to boost, at what rate, and when to stop."""

from __future__ import annotations

import math
import re
import time
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np

from kagglekit.contracts.model import Context, Model, Plan, Shape, Task
from kagglekit.contracts.table import Role, Rows, Table
from kagglekit.errors import ModelError, nearest
from kagglekit.models.inner import Batch, in_slices, inner_splits, require_memory, shape_of
from kagglekit.models.later_trees import LaterTrees, grow_later_trees, predicted
from kagglekit.models.matrix import Matrix
from kagglekit.models.rounds import Rounds
from kagglekit.models.sampling import sampled_by_weight

# Above this many rows, holding a tenth out costs too little to justify a second fit on all.
REFIT_ROWS = 30_000
_WIDE_COLUMNS = 300
_PILOT_RATE = 0.12
_SLOW_RATE = 0.021
"""A rate below this gains next to nothing."""
_FORECAST_ROWS = 200_000
"""A forecast's rows are much alike, so by default a booster learns from this many of them."""
_TREE_SECONDS = 6e-8
"""To send one row down one tree."""


class BoostedModel(Model):
    """A base for boosting libraries. A subclass grows trees; this class decides how many.

    On small data, quick passes over inner folds find the number of rounds and a last pass learns
    from every row. On big data a single pass stops early on a tenth of the rows.
    """

    aliases: Mapping[str, Sequence[str]] = {}
    """For each parameter's main name, its other names."""
    rounds_key: str
    patience_key: str
    seed_key: str
    ignored: Collection[str] = ()
    """Parameters that may be pasted in, but that the data and the command decide."""
    objectives: Mapping[str, Sequence[str]]
    """For "binary", "multiclass", "squared" and "absolute": the default, then the others."""
    highest_rate = 0.15
    gains_from_seeds = True
    booster: Any
    """What `grow` leaves: the library's model, with a `save_model(path)` method."""
    booster_file: str
    later: tuple[LaterTrees, ...] = ()
    """What each `partial_fit` added."""

    @abstractmethod
    def grow(self, train: Batch, validation: Batch | None, rounds: Rounds) -> None:
        """Boost on `train` until `rounds.done(...)`, and keep the first `rounds.best` rounds."""

    @abstractmethod
    def predict_matrix(self, x: np.ndarray) -> np.ndarray:
        """As `predict`, but for two classes the second's probability alone will do."""

    @abstractmethod
    def read_booster(self, path: Path) -> Any: ...

    @abstractmethod
    def round_seconds(self, shape: Shape) -> float:
        """A guess at one round on one core, with default parameters."""

    def write_booster(self, path: Path) -> None:
        self.booster.save_model(str(path))

    def quantile_params(self, quantile: float) -> dict[str, Any]:
        """The library's parameters for pinball loss. Without them it fits the median."""
        return {}

    def parameter_names(self, task: Task) -> set[str]:
        others = (name for names in self.aliases.values() for name in names)
        return {*self.aliases, *others, *self.ignored, "leave_out", "max_rows"}

    def new_matrix(self, shape: Shape) -> Matrix:
        # Free text also comes as a few numbers, which suit trees better than its terms do.
        return Matrix(scale="none", categories="codes", text=0, fill=False, skip=self._skipped())

    def given(self) -> dict[str, Any]:
        """The user's parameters by their main names."""
        mains = {alias: main for main, names in self.aliases.items() for alias in names}
        found: dict[str, Any] = {}
        spelled: dict[str, str] = {}
        for name, value in self.params.items():
            main = mains.get(name, name)
            if value is None or main in self.ignored:
                continue
            if found.setdefault(main, value) != value:
                raise ModelError(f"{spelled[main]} and {name} are the same parameter. Keep one.")
            spelled[main] = name
        return found

    def native_params(self, rounds: Rounds, defaults: Mapping[str, Any]) -> dict[str, Any]:
        """The library's parameters for one pass, with the user's in place of `defaults`."""
        params = {**defaults, **self.given()}
        for key in (self.rounds_key, self.patience_key, "leave_out", "max_rows"):
            params.pop(key, None)
        params["objective"] = self._objective(task := self.shape.task)
        if task.quantile and "objective" not in self.given():
            params |= self.quantile_params(task.quantile)
        return params | {"learning_rate": rounds.rate, self.seed_key: rounds.context.seed}

    def budget(self, shape: Shape) -> float:
        """The seconds that a default pass may take: about the square root of the data's size."""
        cells = shape.rows * self.new_matrix(shape).width(shape) * self.trees(shape)
        return max(0.8, 16 * (cells / 30e6) ** 0.55)

    def default_rate(self, shape: Shape) -> float:
        affordable = self.budget(shape) / self.round_seconds(shape)
        return round(min(max(25 / affordable, 0.02), self.highest_rate), 3)

    def stops_early(self) -> bool:
        return self._number(self.patience_key, 1) > 0

    def _stops_early_on(self, shape: Shape) -> bool:
        # Not by default in a forecast: it needs the latest rows for training, and the number of
        # rounds would suit only their season.
        by_default = shape.timeline is None or self.patience_key in self.given()
        return by_default and self.stops_early()

    @staticmethod
    def trees(shape: Shape) -> int:
        return shape.task.classes if shape.task.classes > 2 else 1

    def sampled(self, shape: Shape) -> Shape:
        """The shape of the rows that it learns from."""
        most = self._number("max_rows", _FORECAST_ROWS if shape.timeline else shape.rows)
        if most < 1:
            raise ModelError("max_rows must be above 0.")
        return replace(shape, rows=int(min(shape.rows, most)))

    def plan(self, shape: Shape) -> Plan:
        self._objective(shape.task)
        shape = self.sampled(shape)
        width = self.new_matrix(shape).width(shape)
        require_memory((shape.rows + shape.rows_to_predict) * (12 * width + 24 * self.trees(shape)))
        rounds = self._rounds(shape, Context(shape.task))
        count = min(rounds.most, 20 / rounds.rate) if rounds.patience else rounds.most
        pilots = self._pilot_fits(shape) if rounds.patience else 0
        passes = 1 + 0.9 * pilots / _stride(rounds)
        predicting = _TREE_SECONDS * shape.rows_to_predict * self.trees(shape)
        seconds = count * (passes * self.round_seconds(shape) + predicting)
        return Plan(seconds, fits=2 if self.budget(shape) > 90 else None)

    def longer(self, shape: Shape) -> Mapping[str, Any] | None:
        rate = self._rounds(self.sampled(shape), Context(shape.task)).rate
        if rate <= _SLOW_RATE:
            return None
        rounds = self.given().get(self.rounds_key)
        more = {self.rounds_key: round(2.5 * rounds)} if rounds else {}
        return {"learning_rate": round(rate / 2.5, 4), **more}

    def fit(self, rows: Rows, context: Context) -> None:
        self.shape = shape = self.sampled(shape_of(rows, context.task))
        if shape.rows < len(rows):
            rows = sampled_by_weight(rows, shape.rows, context.seed)
        self.matrix = self.new_matrix(shape).fit(rows.table)
        self.threads = context.threads
        self._curve: Sequence[float] = []
        batch = Batch(self.matrix.transform(rows.table), rows.target, rows.weight, rows.margin)
        rounds = self._rounds(shape, context)
        if rounds.patience and self._pilot_fits(shape):
            rounds = self._piloted(rows, batch, rounds)
        splits = inner_splits(rows, batch, self.matrix, shape.task, parts=1)
        split = next(splits, None) if rounds.patience else None
        # Each round also costs its share of predicting, which must end by the deadline too.
        each_round = _TREE_SECONDS * context.rows_to_predict * self.trees(shape)
        predicting = each_round / self.round_seconds(shape)
        rounds.context = _within(rounds.context, 0.95 / (1 + predicting))
        if split is None:
            self.grow(batch, None, rounds)
        else:
            self.grow(*split, rounds)
            self._curve = rounds.losses
        self._resolved = {**self.given(), **rounds.params, self.rounds_key: rounds.best}

    def predict(self, table: Table) -> np.ndarray:
        parts = in_slices(table, 100_000)
        return np.concatenate([predicted(self, self.matrix.transform(part)) for part in parts])

    def partial_fit(self, rows: Rows, context: Context) -> None:
        self.threads = context.threads
        self.later = (*self.later, grow_later_trees(self, rows, context))

    def resolved_params(self) -> Mapping[str, Any]:
        return self._resolved

    def curves(self) -> Mapping[str, Sequence[float]]:
        return {"inner rows": self._curve} if len(self._curve) else {}

    def save(self, folder: Path) -> None:
        self.write_booster(folder / self.booster_file)
        rest = copy(self)
        for number, trees in enumerate(self.later):
            rest.booster = trees.booster
            rest.write_booster(folder / f"{number}-{self.booster_file}")
        rest.later = tuple(replace(trees, booster=None) for trees in self.later)
        del rest.booster
        Model.save(rest, folder)

    def load(self, folder: Path) -> Self:
        model = super().load(folder)
        model.booster = model.read_booster(folder / self.booster_file)
        model.later = tuple(
            replace(trees, booster=model.read_booster(folder / f"{number}-{self.booster_file}"))
            for number, trees in enumerate(model.later)
        )
        return model

    def _skipped(self) -> tuple[Any, ...]:
        roles = re.findall(r"\w+", str(self.params.get("leave_out") or ""))
        for role in roles:
            if role not in get_args(Role):
                raise ModelError(f"leave_out has no role {role}. {nearest(role, get_args(Role))}")
        return ("recast", "pair", *roles)

    def _objective(self, task: Task) -> str:
        own = self.objectives[task.kind if task.classes else task.objective]
        given = self.given().get("objective", own[0])
        for_classes = given in (*self.objectives["binary"], *self.objectives["multiclass"])
        if given not in own and (task.classes or for_classes):
            raise ModelError(f"objective={given} does not fit a {task.kind} target. Leave it out.")
        return given

    def _number(self, key: str, default: float) -> float:
        value = self.given().get(key, default)
        if not isinstance(value, int | float | np.number):
            raise ModelError(f"{key} must be a number, not {value!r}.")
        return float(value)

    def _rounds(self, shape: Shape, context: Context) -> Rounds:
        usual_rate = self.default_rate(shape)
        rate = self._number("learning_rate", usual_rate)
        if rate <= 0 or self._number(self.rounds_key, 1) < 1:
            raise ModelError(f"learning_rate and {self.rounds_key} must be above 0.")
        affordable = max(30, self.budget(shape) / self.round_seconds(shape)) * usual_rate / rate
        most = max(affordable, 30) if self._stops_early_on(shape) else min(affordable, 10 / rate)
        patience = self._number(self.patience_key, max(10, 2.5 / rate))
        # Added, so that averaging seeds still varies a pasted `random_state`.
        seed = (context.seed + int(self._number(self.seed_key, 0))) % 2**31
        return Rounds(
            most=math.ceil(self._number(self.rounds_key, most)),
            rate=rate,
            patience=int(patience) if self._stops_early_on(shape) else 0,
            context=replace(context, seed=seed),
        )

    def _pilot_fits(self, shape: Shape) -> int:
        if shape.rows > REFIT_ROWS:
            return 0
        # Each pilot fit bins every column anew, which on a wide table costs more than its trees.
        narrow = shape.numbers <= _WIDE_COLUMNS
        return (
            3 if narrow and shape.rows < 10_000 and shape.rows * self.trees(shape) < 30_000 else 1
        )

    def _piloted(self, rows: Rows, batch: Batch, rounds: Rounds) -> Rounds:
        """The rounds that pilot fits at a higher rate suggest. Rate times rounds varies little."""
        stride = _stride(rounds)
        context = _within(rounds.context, 0.4)
        splits = inner_splits(rows, batch, self.matrix, context.task, parts=2)
        folds = list(islice(splits, self._pilot_fits(self.shape)))
        curves = []
        for number, split in enumerate(folds):
            pilot = Rounds(
                most=math.ceil(rounds.most / stride),
                rate=rounds.rate * stride,
                patience=math.ceil(rounds.patience / stride),
                context=context,
                shares=(number / len(folds) / 2, (number + 1) / len(folds) / 2),
            )
            self.grow(*split, pilot)
            curves.append(pilot.losses)
            if context.seconds_left <= 0:
                break
        needed = 3 / rounds.rate
        if curves := [curve for curve in curves if curve]:
            longest = max(map(len, curves))
            mean = np.mean([np.pad(c, (0, longest - len(c)), "edge") for c in curves], axis=0)
            self._curve = np.repeat(mean, stride).tolist()
            # The final fit has a quarter more rows and a lower rate, so it can use more rounds.
            needed = 1.2 * stride * (int(np.argmin(mean)) + 1)
        return replace(rounds, most=min(rounds.most, round(needed)), patience=0, shares=(0.5, 1))


def _stride(rounds: Rounds) -> int:
    """How many times higher a pilot fit's learning rate is."""
    return 1 if rounds.rate > _PILOT_RATE else max(2, min(4, round(_PILOT_RATE / rounds.rate)))


def _within(context: Context, share: float) -> Context:
    """With only that share of the time that is left."""
    return replace(context, deadline=time.monotonic() + share * context.seconds_left)
