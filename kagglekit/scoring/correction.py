"""A correction for a metric that models were not trained on: class weights, or scale and shift.

The search needs only the metric's scores. What it finds is kept if it gains more than noise.
"""

from collections.abc import Callable

import numpy as np

from kagglekit.data.layout import Target
from kagglekit.errors import DataError
from kagglekit.metrics.draws import Draws, RowData
from kagglekit.metrics.metric import Metric
from kagglekit.scoring.answers import Rule, decide_rows
from kagglekit.scoring.conversion import convert
from kagglekit.scoring.thresholds import rarity_of

_MOST_ROWS = 20_000
_MOST_OWN_WEIGHTS = 8
_SCORES_PER_PARAMETER = 25
_RESAMPLES = 20

SearchSpace = tuple[int, Callable[[np.ndarray], Rule]]
"""The number of parameters, and the rule that they give. All zeros is no correction."""


def fit_correction(
    target: Target,
    metric: Metric,
    predictions: np.ndarray,
    truth: np.ndarray,
    data: RowData,
    units: np.ndarray,
) -> Rule:
    from scipy.optimize import minimize

    rows = np.sort(np.random.default_rng(0).permutation(len(truth))[:_MOST_ROWS])
    predictions, truth, data = predictions[rows], truth[rows], data.take(rows)
    size, rule_at = (_lines if target.is_numeric else _class_weights)(predictions, truth)
    sign, once = -1 if metric.higher_is_better else 1, Draws.once(len(rows), data)

    def losses(rule: Rule, draws: Draws) -> np.ndarray:
        answers = decide_rows(target, predictions, rule, metric)
        actual, answers = convert(target, truth, answers, metric)
        return sign * metric.scores(actual, metric.condense(actual, answers), draws)

    def loss(point: np.ndarray) -> float:
        try:
            return np.nan_to_num(losses(rule_at(point), once)[0], nan=np.inf)
        except DataError:
            # A user's function may refuse answers that only this search would give.
            return np.inf

    plain = losses({}, once)[0]
    if not np.isfinite(plain):
        return {}
    options = {
        "initial_simplex": np.vstack([np.zeros(size), np.eye(size) / 2]),
        "maxfev": _SCORES_PER_PARAMETER * size,
        "xatol": 0.01,
        "fatol": np.inf,
    }
    found = minimize(loss, np.zeros(size), method="Nelder-Mead", options=options)
    if plain - found.fun <= 1e-9 * abs(plain):
        return {}
    rule, draws = rule_at(found.x), Draws.of_units(units[rows], _RESAMPLES, 0, data)
    gains = losses({}, draws) - losses(rule, draws)
    noise = gains[np.isfinite(gains)].std() if np.isfinite(gains).any() else np.inf
    # Each fitted parameter gains a little by chance; this is Akaike's allowance for that.
    return rule if plain - found.fun > noise * max(size / 2, 1) ** 0.5 else {}


def _lines(predictions: np.ndarray, truth: np.ndarray) -> SearchSpace:
    """Shift and scale, in units that move the answers by about one typical error."""
    centre, error = float(predictions.mean()), float(np.abs(truth - predictions).mean())
    stretch = error / max(float(predictions.std()), error) if error else 0.0
    # Where labels and predictions are all positive, a metric may count on that.
    lowest = float(min(truth.min(), predictions.min()))
    lowest = min(lowest, 1e-9) if lowest >= 0 else float(np.finfo(float).min)

    def rule_at(point: np.ndarray) -> Rule:
        scale = float(np.exp(point[1] * stretch))
        return {"line": [scale, centre * (1 - scale) + float(point[0]) * error, lowest]}

    return 2, rule_at


def _class_weights(predictions: np.ndarray, truth: np.ndarray) -> SearchSpace:
    """One power of the class shares, and for a few classes a weight of their own."""
    classes = predictions.shape[1]
    directions = rarity_of(truth, np.ones(len(truth)), classes)[None]
    if classes == 2:
        directions = np.array([[0.0, 2]])
    elif classes <= _MOST_OWN_WEIGHTS:
        directions = np.vstack([directions, np.eye(classes)[1:]])

    def rule_at(point: np.ndarray) -> Rule:
        shift = point @ directions
        return {"weights": np.exp(np.maximum(shift - shift.max(), -30)).tolist()}

    return len(directions), rule_at
