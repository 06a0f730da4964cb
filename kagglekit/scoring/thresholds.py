"""Thresholds, cut points and class weights for the built-in metrics that need them.

Each function takes a `weight` for each row, of mean 1.
"""

from functools import partial

import numpy as np

from kagglekit.metrics.formulas import CountFormula, row_smape

_MOST_CELLS = 4_000_000
_ROWS_FOR_OWN_WEIGHT = 100
_ROWS_PER_KNOT = 2000
# In nats: on few rows, class weights stay near one over the class shares.
_BALANCE_RIDGE = 5.0


def fit_cuts(
    predictions: np.ndarray, truth: np.ndarray, weight: np.ndarray, classes: int
) -> list[float]:
    """The predictions at which the answer moves up a class, for the best kappa.

    Kappa is highest when the expected class is stretched away from the mean by 1 / kappa and
    rounded. So the cuts follow from a regression, which can't chase single rows as a search does.
    """
    halves, average = np.arange(classes - 1) + 0.5, partial(np.average, weights=weight)
    mean, centred = average(truth), predictions - average(predictions)
    if (covariance := average(centred * (truth - mean))) <= 0:
        return halves.tolist()
    spread, variance = average(centred**2), average((truth - mean) ** 2)
    slope = covariance / spread
    parts = np.array_split(predictions.argsort(), min(max(len(truth) // _ROWS_PER_KNOT, 1), 30))
    knots, expected = (
        np.array([np.average(each[part], weights=weight[part]) for part in parts])
        for each in (predictions, truth)
    )
    expected = np.maximum.accumulate(expected)
    # Beyond the outer knots the straight line goes on.
    knots = np.concatenate([[knots[0] - classes / slope], knots, [knots[-1] + classes / slope]])
    expected = np.concatenate([[expected[0] - classes], expected, [expected[-1] + classes]])
    kappa = slope * (spread / variance) ** 0.5
    for _ in range(4):
        cuts = np.interp(mean + kappa * (halves - mean), expected, knots)
        given = np.searchsorted(cuts, predictions)
        by_chance = variance + average((given - mean) ** 2)
        kappa = np.clip(1 - average((truth - given) ** 2) / by_chance, 0.01, 1)
    return cuts.tolist()


def fit_zero_threshold(predictions: np.ndarray, truth: np.ndarray, weight: np.ndarray) -> float:
    """The size below which 0 is the better answer under smape, where a near miss of 0 costs 200."""
    order = np.abs(predictions).argsort()
    sizes = np.append(np.abs(predictions[order]), np.abs(predictions).max())
    saved = (row_smape(truth, predictions) - row_smape(truth, 0 * truth)) * weight
    # A threshold can't part equal predictions.
    ends = np.flatnonzero(np.append(np.diff(sizes[:-1]), 1))
    gains = saved[order].cumsum()[ends]
    best = ends[gains.argmax()]
    return float(sizes[best : best + 2].mean()) if gains.max() >= 0 else 0.0


def rarity_of(truth: np.ndarray, weight: np.ndarray, classes: int) -> np.ndarray:
    """Minus the logarithm of each class's share, smoothed for a class with no row."""
    return -np.log((np.bincount(truth, weight, classes) + 1) / (len(truth) + classes))


def fit_balance(predictions: np.ndarray, truth: np.ndarray, weight: np.ndarray) -> list[float]:
    """What to multiply each class's probability by, for the lowest balanced log loss.

    For a calibrated model that is one over the class shares. Fitting from there also suits a model
    that was itself trained on balanced classes.
    """
    from scipy.optimize import minimize

    classes = predictions.shape[1]
    start = rarity_of(truth, weight, classes)
    predictions, truth, weight = _sampled(predictions, truth, weight)
    weight = weight * np.exp(start)[truth]
    # Scaled to the effective number of rows, which the rare classes limit.
    weight *= weight.sum() / (weight @ weight)
    actual, shares = np.bincount(truth, weight, classes), predictions.astype(np.float64)

    def loss(shift: np.ndarray) -> tuple[float, np.ndarray]:
        sums, pull = shares @ np.exp(shift), _BALANCE_RIDGE * (shift - start)
        value = weight @ np.log(sums) - actual @ shift + pull @ (shift - start) / 2
        return value, np.exp(shift) * ((weight / sums) @ shares) - actual + pull

    shift = minimize(loss, start, jac=True, method="L-BFGS-B").x
    return np.exp(shift - shift.max()).tolist()


def fit_weights(
    predictions: np.ndarray, truth: np.ndarray, weight: np.ndarray, formula: CountFormula
) -> list[float]:
    """What to multiply each class's probability by, before taking the largest.

    One power of the class shares serves every class. Then each class with enough rows gets a
    weight of its own, which for two classes is a threshold.
    """
    classes = predictions.shape[1]
    rarity = rarity_of(truth, weight, classes)
    predictions, truth, weight = _sampled(predictions, truth, weight)
    logs = np.log(np.maximum(predictions, 1e-30), dtype=np.float32)
    shift = np.zeros(classes)
    with np.errstate(divide="ignore", invalid="ignore"):
        if classes == 2:
            own = [1]
        else:
            own = np.flatnonzero(np.bincount(truth) >= _ROWS_FOR_OWN_WEIGHT).tolist()
            shift = _best_power(logs, truth, weight, rarity, formula) * rarity
        for k in own:
            shift[k] += _best_shift(logs + shift.astype(np.float32), truth, weight, k, formula)
    return np.exp(shift - shift.max()).tolist()


def _sampled(predictions: np.ndarray, *columns: np.ndarray) -> tuple[np.ndarray, ...]:
    if predictions.size <= _MOST_CELLS:
        return predictions, *columns
    most = _MOST_CELLS // predictions.shape[1]
    rows = np.random.default_rng(0).permutation(len(predictions))[:most]
    return tuple(each[rows] for each in (predictions, *columns))


def _best_power(
    logs: np.ndarray,
    truth: np.ndarray,
    weight: np.ndarray,
    rarity: np.ndarray,
    formula: CountFormula,
) -> float:
    powers = np.linspace(-0.2, 1.4, 17)
    actual, scores = np.bincount(truth, weight, len(rarity)), []
    for power in powers:
        given = (logs + (power * rarity).astype(np.float32)).argmax(axis=1)
        hits = np.bincount(truth, weight * (truth == given), len(actual))
        scores.append(formula(actual, np.bincount(given, weight, len(actual)), hits))
    return float(powers[_smooth_peak(np.array(scores), width=1.5)])


def _best_shift(
    logs: np.ndarray, truth: np.ndarray, weight: np.ndarray, k: int, formula: CountFormula
) -> float:
    """How much to add to class k's column of `logs`, which this overwrites."""
    actual, own = np.bincount(truth, weight, logs.shape[1]), logs[:, k].copy()
    logs[:, k] = -np.inf
    rival = logs.argmax(axis=1)
    # The shift at which each row's answer changes from its rival class to k.
    needed = logs[np.arange(len(truth)), rival] - own
    levels = np.unique(needed)
    if not actual[k] or len(levels) == 1:
        return 0.0
    # Try quantiles of the class's own rows, so that a rare class is searched as finely as any.
    wanted = np.quantile(needed[truth == k], np.linspace(0, 1, 101), method="nearest")
    # Each lies half way to the next row, which matters where the classes are far apart.
    shifts = ((levels + np.append(levels[1:], levels[-1] + 2)) / 2)[np.searchsorted(levels, wanted)]
    step = np.searchsorted(shifts, needed, side="right")
    size = (len(shifts) + 1, len(actual))

    def counts(as_rival: np.ndarray, as_k: np.ndarray) -> np.ndarray:
        """Shifts by classes: the weight of the rows given each class."""
        moved = np.bincount(step * size[1] + rival, as_rival, size[0] * size[1]).reshape(size)
        kept = moved.sum(axis=0) - moved.cumsum(axis=0)
        kept[:, k] = np.bincount(step, as_k, size[0]).cumsum()
        return kept[:-1].astype(np.float64)

    hits = counts(weight * (truth == rival), weight * (truth == k))
    scores = formula(actual, counts(weight, weight), hits)
    # With fewer rows the curve is noisier, unless the class is easy to tell from the others.
    doubt = max(1 - scores.max(), 0) ** 0.5
    return float(
        shifts[_smooth_peak(scores, width=0.1 + 60 * doubt / (truth == k).sum() ** (1 / 3))]
    )


def _smooth_peak(scores: np.ndarray, width: float) -> int:
    """The middle of the highest stretch of a noisy curve, and not its luckiest point."""
    places = np.arange(len(scores))
    kernel = np.exp(-0.5 * ((places[:, None] - places) / width) ** 2)
    return int((kernel @ scores / kernel.sum(axis=1)).argmax())
