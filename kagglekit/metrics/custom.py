"""A user's own metric: a function of the true and the predicted values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kagglekit.errors import DataError
from kagglekit.extensions import explain, load_reference
from kagglekit.metrics.draws import Draws
from kagglekit.metrics.metric import Metric

_FORMS = ("value", "probability", "probabilities", "label", "ordinal", "top-k")
_ROWS_TO_RESAMPLE = 5000
_FEWEST_BLOCKS = 20


def load_metric(reference: str) -> Metric:
    function: Any = load_reference(reference)
    name = reference.rpartition(":")[2]
    if not callable(function):
        raise DataError(f"{reference} is not a function. Write it as {name}(y_true, y_pred).")
    higher_is_better = getattr(function, "higher_is_better", None)
    form: Any = getattr(function, "form", None)
    if not isinstance(higher_is_better, bool) or form not in _FORMS:
        raise DataError(
            f"{reference} must say which way is better and what it scores. Below the function, "
            f"write `{name}.higher_is_better = True` (or False) and "
            f'`{name}.form = "value"` (one of {", ".join(_FORMS)}).'
        )
    k = getattr(function, "k", 0)
    if form == "top-k" and not (isinstance(k, int) and k > 0):
        raise DataError(f"{reference} must say how many classes a row names: `{name}.k = 3`.")

    formula = partial(_scores, function, reference)
    objective: Any = "squared" if form in ("value", "ordinal") else "logloss"
    return Metric(reference, higher_is_better, (form,), objective, None, formula, k=k, custom=True)


def _scores(
    function: Callable[..., Any],
    reference: str,
    truth: np.ndarray,
    answers: np.ndarray,
    draws: Draws,
) -> np.ndarray:
    def call(rows: np.ndarray) -> float:
        try:
            return float(function(truth[rows], answers[rows]))
        except Exception as error:
            # A resample may lack a class. The only draw is the score itself, which must not fail.
            if len(draws.counts) > 1:
                return np.nan
            raise DataError(
                f"The metric {reference} failed with {explain(error)}. It must take (y_true, "
                f"y_pred), here of shapes {truth.shape} and {answers.shape}, and return one number."
            ) from error

    whole = call(np.arange(len(truth)))
    if len(draws.counts) == 1:
        return np.array([whole])
    # On many rows, a share of the blocks is resampled, and its spread scaled to the whole's.
    blocks = max(draws.counts.shape[1] * _ROWS_TO_RESAMPLE // len(truth), _FEWEST_BLOCKS)
    rows = np.flatnonzero(draws.block < blocks)
    drawn = [call(rows.repeat(each.astype(int)[draws.block[rows]])) for each in draws.counts]
    return whole + (np.array(drawn) - call(rows)) * (len(rows) / len(truth)) ** 0.5
