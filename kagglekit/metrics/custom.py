"""A user's own metric: a function of the true and the predicted values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kagglekit.errors import DataError
from kagglekit.extensions import explain, load_reference
from kagglekit.metrics.draws import Draws
from kagglekit.metrics.metric import Metric

_FORMS = ("value", "probability", "probabilities", "label", "ordinal", "top-k")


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

    def formula(truth: np.ndarray, answers: np.ndarray, draws: Draws) -> np.ndarray:
        drawn = (
            np.arange(len(truth)).repeat(each.astype(int)[draws.block]) for each in draws.counts
        )
        # The only draw is the score itself, whose failure the user must see.
        forgiving = len(draws.counts) > 1
        return np.array(
            [_call(function, reference, truth[rows], answers[rows], forgiving) for rows in drawn]
        )

    objective: Any = "squared" if form in ("value", "ordinal") else "logloss"
    return Metric(reference, higher_is_better, (form,), objective, None, formula, k=k, custom=True)


def _call(
    function: Callable[..., Any],
    reference: str,
    truth: np.ndarray,
    answers: np.ndarray,
    forgiving: bool,
) -> float:
    try:
        return float(function(truth, answers))
    except Exception as error:
        if forgiving:
            return np.nan
        raise DataError(
            f"The metric {reference} failed with {explain(error)}. It must take "
            f"(y_true, y_pred), here of shapes {truth.shape} and {answers.shape}, and return "
            "one number."
        ) from error
