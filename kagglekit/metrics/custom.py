"""A user's own metric: a function of the true and the predicted values."""

import inspect
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np

from kagglekit.errors import DataError
from kagglekit.extensions import explain, load_reference
from kagglekit.metrics.draws import Draws, RowData
from kagglekit.metrics.formulas import Formula
from kagglekit.metrics.metric import Declaration, Form, Metric

_ROWS_TO_RESAMPLE = 5000
_FEWEST_BLOCKS = 20
_WEIGHT_NAMES = ("weights", "sample_weight")


def load_metric(reference: str) -> Metric:
    """Run the user's file, and check its function before any model is trained for it."""
    function = _Function(reference, load_reference(reference))
    declaration = function.declaration()
    function.try_out(declaration)
    return _metric(reference, declaration, function)


def declared_metric(name: str, declaration: Declaration, load: Callable[[], Metric]) -> Metric:
    """A user's metric whose code runs, through `load`, only when a first score is needed."""
    return _metric(name, declaration, _Deferred(load))


def _metric(name: str, declaration: Declaration, formula: Formula) -> Metric:
    objective: Any = "squared" if declaration.form in ("value", "ordinal") else "logloss"
    return Metric(
        name,
        declaration.higher_is_better,
        (declaration.form,),
        objective,
        None,
        formula,
        k=declaration.k,
        declaration=declaration,
    )


@dataclass
class _Deferred:
    """A `Formula` that loads the user's code when it is first called."""

    load: Callable[[], Metric]

    @cached_property
    def _formula(self) -> Formula:
        return self.load().formula

    def __call__(self, truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
        return self._formula(truth, answers, draws)


@dataclass
class _Function:
    """The user's function as a `Formula`."""

    reference: str
    function: Any

    def declaration(self) -> Declaration:
        name = self.reference.rpartition(":")[2]
        if not callable(self.function):
            raise DataError(
                f"{self.reference} is not a function. Write it as {name}(y_true, y_pred)."
            )
        higher_is_better = getattr(self.function, "higher_is_better", None)
        form: Any = getattr(self.function, "form", None)
        if not isinstance(higher_is_better, bool) or form not in get_args(Form):
            raise DataError(
                f"{self.reference} must say which way is better and what it scores. Below the "
                f"function, write `{name}.higher_is_better = True` (or False) and "
                f'`{name}.form = "value"` (one of {", ".join(get_args(Form))}).'
            )
        k = getattr(self.function, "k", 0) if form == "top-k" else 0
        if form == "top-k" and not (isinstance(k, int) and k > 0):
            raise DataError(
                f"{self.reference} must say how many classes a row names: `{name}.k = 3`."
            )
        try:
            self._signature.bind(None, None, **dict.fromkeys(self._asked))
        except TypeError as error:
            raise DataError(
                f"The metric {self.reference} takes {self._signature}, which won't do: {error}. "
                f"Write it as {name}(y_true, y_pred), and add `weights` or `rows` if it needs them."
            ) from error
        takes_weights = any(each in self._asked for each in _WEIGHT_NAMES)
        return Declaration(higher_is_better, form, k, "rows" in self._asked, takes_weights)

    def try_out(self, declaration: Declaration) -> None:
        """Raise unless the function gives a number for some made-up values of its form."""
        if declaration.takes_rows:
            return
        # A function of classes may fail on made-up labels. Scoring the baseline will test it.
        tolerated = (
            ()
            if declaration.form in ("value", "probability")
            else (LookupError, ValueError, TypeError)
        )
        failures = []
        for truth, answers in _examples(declaration):
            try:
                with warnings.catch_warnings(action="ignore"):
                    self._call(truth, answers, RowData())
                return
            except DataError as failure:
                if isinstance(failure.__cause__, tolerated):
                    return
                failures.append(failure)
        raise failures[0]

    def __call__(self, truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
        def on(rows: np.ndarray) -> float:
            try:
                return self._call(truth[rows], answers[rows], draws.data.take(rows))
            except DataError:
                # A resample may lack a class. A single draw is the score, which must not fail.
                if len(draws.counts) > 1:
                    return np.nan
                raise

        whole = on(np.arange(len(truth)))
        if len(draws.counts) == 1:
            return np.array([whole])
        # The function may be slow, so resample only some blocks, and scale the spread to all rows.
        blocks = max(draws.counts.shape[1] * _ROWS_TO_RESAMPLE // len(truth), _FEWEST_BLOCKS)
        rows = np.flatnonzero(draws.block < blocks)
        drawn = [on(rows.repeat(each.astype(int)[draws.block[rows]])) for each in draws.counts]
        return whole + (np.array(drawn) - on(rows)) * (len(rows) / len(truth)) ** 0.5

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @cached_property
    def _asked(self) -> dict[str, inspect.Parameter]:
        """Its `rows` and weight parameters, except any that has a default other than None."""
        return {
            name: parameter
            for name, parameter in list(self._signature.parameters.items())[2:]
            if name in ("rows", *_WEIGHT_NAMES)
            and (parameter.default is parameter.empty or parameter.default is None)
        }

    def _call(self, truth: np.ndarray, answers: np.ndarray, data: RowData) -> float:
        further: dict[str, Any] = {}
        for name, parameter in self._asked.items():
            if name == "rows":
                further[name] = None if data.table is None else data.table.to_pandas()
            elif data.weight is not None:
                further[name] = data.weight
            elif parameter.default is parameter.empty:
                further[name] = np.ones(len(truth))
        rule = (
            f"It must take (y_true, y_pred), here of shapes {truth.shape} and {answers.shape}, and "
            "return one number."
        )
        try:
            found = self.function(truth, answers, **further)
        except Exception as error:
            raise DataError(
                f"The metric {self.reference} failed with {explain(error)}. {rule}"
            ) from error
        try:
            return float(found)
        except (TypeError, ValueError):
            raise DataError(
                f"The metric {self.reference} failed: it returned {type(found).__name__}. {rule}"
            ) from None


def _examples(declaration: Declaration) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """True values and answers of the declared form, with several classes and with two."""
    random = np.random.default_rng(0)
    for classes in (2,) if declaration.form == "probability" else (max(declaration.k, 5), 2):
        truth, shares = np.arange(200) % classes, random.dirichlet(np.ones(classes), 200)
        match declaration.form:
            case "value" if classes > 2:
                yield truth + 1.0, truth + 1 + shares[:, 0]
            case "value":
                yield truth.astype(float), shares[:, 1]
            case "probability":
                yield truth, shares[:, 1]
            case "probabilities":
                yield truth, shares
            case "top-k":
                yield truth, shares.argsort(axis=1)[:, : declaration.k]
            case _:
                yield truth, shares.argmax(axis=1)
