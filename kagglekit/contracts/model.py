"""The contract of a model plugin: fit, then predict."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import cloudpickle
import numpy as np

from kagglekit.contracts.series import Timeline
from kagglekit.contracts.table import Role, Rows, Table

Objective = Literal["logloss", "squared", "absolute"]
Device = Literal["auto", "cpu", "gpu"]


@dataclass(frozen=True)
class Task:
    """What a fit must learn: classes or values, and under which loss."""

    objective: Objective
    classes: int = 0
    """0 for regression."""
    quantile: float | None = None
    """With "absolute", the quantile that is wanted in place of the median. A model may ignore it:
    its predictions are then moved by a fitted correction."""

    @property
    def kind(self) -> Literal["regression", "binary", "multiclass"]:
        return "regression" if not self.classes else "binary" if self.classes == 2 else "multiclass"


@dataclass(frozen=True)
class Context:
    """What one fit is for, and what it may use."""

    task: Task
    seed: int = 0
    threads: int = 1
    device: Device = "auto"
    deadline: float = float("inf")
    """On the clock of `time.monotonic`. A fit that reaches it should keep what it has."""
    progress: Callable[[float, str], None] = lambda share, note: None
    """Call with the share done and a few words, such as `(0.5, "epoch 2/4")`."""
    rows_to_predict: int = 0
    """How many rows `predict` will be given before the deadline."""

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


@dataclass(frozen=True)
class Shape:
    """The size of one fit, known before it starts."""

    task: Task
    rows: int
    rows_to_predict: int
    numbers: int
    cardinalities: tuple[int, ...]
    sparse_columns: int = 0
    category_roles: tuple[Role, ...] = ()
    timeline: Timeline | None = None
    """Set where the competition is a forecast."""
    has_margin: bool = False
    """Whether the fit starts from another Run's predictions, and so has little left to learn."""


@dataclass(frozen=True)
class Plan:
    """What a model expects its fits to cost."""

    seconds: float
    """A rough guess at one fit and its predictions on one core. `auto` budgets with it."""
    fits: int | None = None
    """On big data, the most fits worth their time; the Run then covers only that many folds."""


@dataclass(frozen=True)
class Candidate:
    """Parameters for `auto` to try."""

    params: Mapping[str, Any] = field(default_factory=dict)
    value: float = 0.1
    """How much a blend is likely to gain from it, from 0 to 1. Higher goes first."""
    with_generated: bool = True
    """Whether to try it with generated columns too. They have the role `target`."""


@dataclass(frozen=True)
class Range:
    """Numbers for `tune` to try; whole ones if both ends are."""

    low: float
    high: float
    log: bool = False


class Model(ABC):
    """One model. Only `fit` and `predict` are required; each fit gets a new instance."""

    defaults: Mapping[str, Any] = {}
    wants_text = False
    """Whether its tables should hold free text as written, in `texts`."""
    gains_from_seeds = False
    """Whether its fits vary enough with the seed for `auto` to repeat a good Run with another."""
    extrapolates = False
    """In a forecast, whether it learns the target itself. Others learn its change from a level."""
    reads_history = False
    """In a forecast, whether `fit` gets every training row, without the `target` columns.

    It then learns the target itself. Others get those columns, for a sample of the rows.
    """
    takes_margin = False
    """Whether it can learn classes on top of `Rows.margin`. It then predicts as if that were 0."""

    def __init__(self, **params: Any) -> None:
        self.params: dict[str, Any] = {**self.defaults, **params}

    @abstractmethod
    def fit(self, rows: Rows, context: Context) -> None: ...

    @abstractmethod
    def predict(self, table: Table) -> np.ndarray:
        """Probabilities, rows by classes (two columns for two classes), or one value a row."""

    def partial_fit(self, rows: Rows, context: Context) -> None:
        """Carry on from the fitted state with new rows alone, which may lack some classes.

        A model that raises `NotImplementedError` is fitted anew, on the old rows and the new.
        """
        raise NotImplementedError

    def parameter_names(self, task: Task) -> Collection[str]:
        """The keys that `--param` accepts."""
        return self.defaults.keys()

    def plan(self, shape: Shape) -> Plan:
        """Say what a fit will cost, or raise `ModelError` to refuse it before any work."""
        columns = shape.numbers + len(shape.cardinalities)
        return Plan(seconds=1e-6 * shape.rows * columns * max(1, shape.task.classes - 1))

    def candidates(self, shape: Shape) -> Sequence[Candidate]:
        return [Candidate()]

    def longer(self, shape: Shape) -> Mapping[str, Any] | None:
        """Parameters to change for a slower and better fit, which `auto` gives its best Runs."""
        return None

    def search_space(self, shape: Shape) -> Mapping[str, Range | Sequence[Any]]:
        """For each parameter to tune, its range or its choices."""
        return {}

    def resolved_params(self) -> Mapping[str, Any]:
        """After `fit`: the parameters that it used, with those that it chose from the data."""
        return self.params

    def curves(self) -> Mapping[str, Sequence[float]]:
        """After `fit`: named losses by epoch or round."""
        return {}

    def importance(self) -> np.ndarray | None:
        """After `fit`: a weight for each number column, each category column, then all text."""
        return None

    def save(self, folder: Path) -> None:
        (folder / "model.pickle").write_bytes(cloudpickle.dumps(self))

    def load(self, folder: Path) -> Self:
        """The fitted model that `save` wrote. Called on an instance with the same parameters."""
        return cloudpickle.loads((folder / "model.pickle").read_bytes())
