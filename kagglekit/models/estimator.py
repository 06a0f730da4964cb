"""Any scikit-learn estimator as a Model."""

from __future__ import annotations

import gzip
import time
import warnings
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Self

import cloudpickle
import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from kagglekit.contracts.model import Context, Model, Plan, Shape, Task
from kagglekit.contracts.table import Rows, Table
from kagglekit.errors import ModelError
from kagglekit.metrics.formulas import row_pinball
from kagglekit.models.calibration import Calibration
from kagglekit.models.inner import Batch, in_slices, inner_splits, require_memory, shape_of
from kagglekit.models.matrix import Matrix
from kagglekit.models.sampling import repeated_by_weight


class EstimatorModel(Model):
    """A scikit-learn estimator with its preparation. A subclass needs only `new_estimator`.

    The keys of `defaults` are the wrapper's; every other parameter goes to the estimator.
    """

    defaults: Mapping[str, Any] = {"scale": "standard", "max_rows": None}
    calibrates = False
    """Whether to calibrate even an estimator that has probabilities of its own."""
    most_inner_folds = 5

    @abstractmethod
    def new_estimator(self, shape: Shape) -> Any:
        """An unfitted estimator with defaults that suit the data."""

    def new_matrix(self, shape: Shape) -> Matrix:
        return Matrix(scale=self.params["scale"])

    def most_rows(self, shape: Shape) -> int:
        """Beyond this many rows the estimator learns from a sample, unless `max_rows` is given."""
        return shape.rows

    def inner_choices(self, shape: Shape) -> Sequence[Mapping[str, Any]]:
        """Settings to try in order on inner rows, for as long as each beats the one before."""
        return [{}]

    def inner_folds(self, rows: int) -> int:
        """On how many cuts of that many rows each choice is tried."""
        return min(self.most_inner_folds, max(1, 8_000 // rows))

    def scores(self, estimator: Any, x: Any) -> np.ndarray:
        """What is calibrated: for each row and class a number that grows with its chance."""
        if hasattr(estimator, "predict_proba"):
            return np.log(estimator.predict_proba(x) + 0.02 / self.task.classes)
        if not hasattr(estimator, "decision_function"):
            return np.eye(self.task.classes)[estimator.predict(x).astype(int)]
        margins = estimator.decision_function(x)
        if getattr(estimator, "decision_function_shape", None) == "ovo":
            raise ModelError("decision_function_shape=ovo gives no score for a class. Use ovr.")
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins

    def rows_used(self, shape: Shape) -> int:
        most = self.params.get("max_rows") or self.most_rows(shape)
        if not isinstance(most, int) or most < 1:
            raise ModelError(f"max_rows must be a whole number above 0, not {most!r}.")
        return min(shape.rows, most)

    def seconds(self, shape: Shape) -> float:
        """A guess at one fit and its predictions on one core."""
        return super().plan(shape).seconds

    def parameter_names(self, task: Task) -> Collection[str]:
        return {*self.defaults, *self.new_estimator(Shape(task, 1000, 0, 1, ())).get_params()}

    def plan(self, shape: Shape) -> Plan:
        estimator, matrix = self.new_estimator(shape), self.new_matrix(shape)
        if not (is_classifier if shape.task.classes else is_regressor)(estimator):
            kind = "classifier" if shape.task.classes else "regressor"
            raise ModelError(
                f"This task needs a {kind}, and {type(estimator).__name__} is not one. "
                f"Choose a {kind}."
            )
        width = shape.numbers + len(shape.cardinalities) if matrix.sparse else matrix.width(shape)
        require_memory(self.rows_used(shape) * (16 * width + 16 * shape.task.classes))
        seconds = self.seconds(shape)
        if seconds > 3_600 and not self.params.get("max_rows"):
            raise ModelError(
                f"One fit would take about {seconds / 3_600:.1f} hours. Choose another model, "
                "or say how many rows to learn from with --param max_rows=N."
            )
        return Plan(seconds, fits=2 if seconds > 90 else None)

    def fit(self, rows: Rows, context: Context) -> None:
        self.task = context.task
        shape = shape_of(rows, context.task)
        rows = _sample(rows, self.rows_used(shape), context)
        estimator = self._configured(shape, context)
        if shape.timeline and not has_fit_parameter(_last_step(estimator)[0], "sample_weight"):
            # A forecast always has weights, for its series' sizes, which the user can't drop.
            rows = repeated_by_weight(rows)
        self.matrix = self.new_matrix(shape).fit(rows.table)
        batch = Batch(self.matrix.transform(rows.table), rows.target, rows.weight)
        choices = [c for c in self.inner_choices(shape) if not c.keys() & self.params.keys()]
        self.calibration: Calibration | None = None
        if len(choices) > 1 or self._needs_calibration(estimator):
            estimator = self._tuned(estimator, choices or [{}], rows, batch, context)
        elif choices:
            estimator.set_params(**choices[0])
        context.progress(0.7 if len(choices) > 1 else 0.0, "fitting")
        self.fit_estimator(estimator, batch, context)
        self.estimator = estimator

    def fit_estimator(self, estimator: Any, batch: Batch, context: Context) -> None:
        weights = {}
        if batch.weight is not None and (batch.weight != 1).any():
            weights[_weight_key(estimator)] = batch.weight
        with warnings.catch_warnings():
            # Some estimators keep `n_jobs` only to say that it does nothing.
            warnings.filterwarnings("ignore", ".*n_jobs")
            estimator.fit(batch.x, batch.y, **weights)

    def predict(self, table: Table) -> np.ndarray:
        parts = in_slices(table, 20_000)
        return np.concatenate([self._predict(self.matrix.transform(part)) for part in parts])

    def resolved_params(self) -> Mapping[str, Any]:
        return self.params | self.estimator.get_params(deep=False)

    def partial_fit(self, rows: Rows, context: Context) -> None:
        last, x = self.estimator, self.matrix.transform(rows.table)
        while isinstance(last, Pipeline):
            last, x = last[-1], last[:-1].transform(x) if len(last) > 1 else x
        if not hasattr(last, "partial_fit"):
            raise NotImplementedError
        weights = {} if rows.weight is None else {"sample_weight": rows.weight}
        try:
            last.partial_fit(x, rows.target, **weights)
        except (TypeError, ValueError) as error:  # Some settings rule it out, and so may weights.
            raise NotImplementedError from error

    def importance(self) -> np.ndarray | None:
        weights = getattr(self.estimator, "feature_importances_", None)
        return None if weights is None else self.matrix.importance(weights)

    def save(self, folder: Path) -> None:
        # Compressed, because most of a forest's bytes are zeros.
        packed = gzip.compress(cloudpickle.dumps(self), compresslevel=1, mtime=0)
        (folder / "model.pickle.gz").write_bytes(packed)

    def load(self, folder: Path) -> Self:
        return cloudpickle.loads(gzip.decompress((folder / "model.pickle.gz").read_bytes()))

    def _configured(self, shape: Shape, context: Context) -> Any:
        estimator = self.new_estimator(shape)
        estimator.set_params(**{k: v for k, v in self.params.items() if k not in self.defaults})
        for key, value in estimator.get_params().items():
            name = key.rpartition("__")[2]
            if name == "random_state" and isinstance(value, int | None):
                # Added, so that averaging seeds still varies a fixed `random_state`.
                estimator.set_params(**{key: (context.seed + (value or 0)) % 2**31})
            elif name == "n_jobs":
                estimator.set_params(**{key: context.threads})
        return estimator

    def _needs_calibration(self, estimator: Any) -> bool:
        lacking = not hasattr(estimator, "predict_proba")
        return bool(self.task.classes) and (self.calibrates or lacking)

    def _tuned(
        self,
        estimator: Any,
        choices: Sequence[Mapping[str, Any]],
        rows: Rows,
        batch: Batch,
        context: Context,
    ) -> Any:
        """The estimator with the best of `choices`, whose calibration is kept."""
        count = self.inner_folds(len(rows))
        folds = list(islice(inner_splits(rows, batch, self.matrix, self.task, parts=2), count))
        calibrating = self._needs_calibration(estimator)
        shares = np.bincount(rows.target) / len(rows) if calibrating else np.ones(1)
        if not folds:
            self.calibration = Calibration(shares) if calibrating else None
            return estimator.set_params(**choices[0])
        truth = np.concatenate([validation.y for _, validation in folds])
        weights = [validation.weight for _, validation in folds if validation.weight is not None]
        validated = Batch(None, truth, np.concatenate(weights) if weights else None)
        # One estimator for each fold, so that one with `warm_start` goes on from the last choice.
        trials = [(clone(estimator), train, validation.x) for train, validation in folds]
        output = self.scores if calibrating else self._output
        best, lowest, short_of_time = choices[0], np.inf, False
        for number, choice in enumerate(choices):
            # The first choice is an extreme, so a search that runs out of time ends in the middle.
            if short_of_time and number != (len(choices) - 1) // 2:
                continue
            context.progress(0.7 * number / len(choices), "trying inner rows")
            started = time.monotonic()
            for trial, train, _ in trials:
                self.fit_estimator(trial.set_params(**choice), train, context)
            found = np.concatenate([output(trial, x) for trial, _, x in trials])
            calibration = None
            if calibrating:
                calibration = Calibration(shares).fit(found, validated.y, validated.weight)
                found = calibration.probabilities(found)
            loss = _loss(found, validated, self.task)
            has_plateaued = loss > 0.999 * lowest
            if not number or loss < lowest:
                best, lowest, self.calibration = choice, loss, calibration
            if has_plateaued:
                break
            short_of_time = context.seconds_left < 4 * (time.monotonic() - started)
        return estimator.set_params(**best)

    def _output(self, estimator: Any, x: Any) -> np.ndarray:
        return estimator.predict_proba(x) if self.task.classes else np.ravel(estimator.predict(x))

    def _predict(self, x: Any) -> np.ndarray:
        if self.calibration is None:
            return self._output(self.estimator, x)
        return self.calibration.probabilities(self.scores(self.estimator, x))


class GivenEstimator(EstimatorModel):
    """An estimator that a user or a plugin supplied, with the default preparation."""

    def __init__(self, estimator: Any, params: Mapping[str, Any]) -> None:
        self._given = clone(estimator)
        own = self._given.get_params()
        self.defaults = {key: value for key, value in self.defaults.items() if key not in own}
        super().__init__(**params)

    def new_estimator(self, shape: Shape) -> Any:
        return clone(self._given)

    def new_matrix(self, shape: Shape) -> Matrix:
        return super().new_matrix(shape) if "scale" in self.defaults else Matrix()


def _sample(rows: Rows, count: int, context: Context) -> Rows:
    if count >= len(rows):
        return rows
    order = np.random.default_rng(context.seed).permutation(len(rows))
    chosen = order[:count]
    if context.task.classes:
        one_of_each = order[np.unique(rows.target[order], return_index=True)[1]]
        chosen = np.concatenate([chosen, one_of_each])
    return rows.take(np.unique(chosen))


def _last_step(estimator: Any) -> tuple[Any, str]:
    """The estimator that ends a pipeline, and the prefix of its parameters."""
    last, prefix = estimator, ""
    while isinstance(last, Pipeline):
        name, last = last.steps[-1]
        prefix += f"{name}__"
    return last, prefix


def _weight_key(estimator: Any) -> str:
    last, prefix = _last_step(estimator)
    if not has_fit_parameter(last, "sample_weight"):
        raise ModelError(
            f"{type(last).__name__} can't weight rows. Leave out the weights or --pseudo, or use "
            "another model."
        )
    return f"{prefix}sample_weight"


def _loss(found: np.ndarray, validated: Batch, task: Task) -> float:
    if task.classes:
        losses = -np.log(np.maximum(found[np.arange(len(validated)), validated.y], 1e-6))
    elif task.quantile:
        losses = row_pinball(task.quantile, validated.y, found)
    else:
        losses = np.abs(found - validated.y) ** (2 if task.objective == "squared" else 1)
    return float(np.average(losses, weights=validated.weight))
