"""Decision rules, for metrics under which the likeliest or nearest class is not the best answer."""

import numpy as np

from kagglekit.metrics.formulas import CountFormula

_MOST_CELLS = 4_000_000
_ROWS_FOR_OWN_WEIGHT = 100
_ROWS_PER_BEND = 2000


def fit_cuts(predictions: np.ndarray, truth: np.ndarray, classes: int) -> list[float]:
    """The predictions at which the answer moves up a class, for the best kappa.

    Kappa is highest when the expected class is stretched away from the mean by 1 / kappa and
    rounded. So the cuts follow from a regression, which can't chase single rows as a search does.
    """
    halves = np.arange(classes - 1) + 0.5
    mean, centred = truth.mean(), predictions - predictions.mean()
    if (covariance := centred @ (truth - mean)) <= 0:
        return halves.tolist()
    slope = covariance / (centred @ centred)
    bends = min(max(len(truth) // _ROWS_PER_BEND, 1), 30)
    parts = np.array_split(predictions.argsort(), bends)
    knots = np.array([predictions[part].mean() for part in parts])
    expected = np.maximum.accumulate([truth[part].mean() for part in parts])
    # Beyond the outer knots the straight line goes on.
    knots = np.concatenate([[knots[0] - classes / slope], knots, [knots[-1] + classes / slope]])
    expected = np.concatenate([[expected[0] - classes], expected, [expected[-1] + classes]])
    kappa = slope * centred.std() / truth.std()
    for _ in range(4):
        cuts = np.interp(mean + kappa * (halves - mean), expected, knots)
        given = np.searchsorted(cuts, predictions)
        by_chance = truth.var() + np.mean((given - mean) ** 2)
        kappa = np.clip(1 - np.mean((truth - given) ** 2) / by_chance, 0.01, 1)
    return cuts.tolist()


def fit_weights(predictions: np.ndarray, truth: np.ndarray, formula: CountFormula) -> list[float]:
    """What to multiply each class's probability by, before taking the largest.

    One power of the class shares serves every class. Then each class with enough rows gets a
    weight of its own, which for two classes is a threshold.
    """
    classes = predictions.shape[1]
    rarity = -np.log((np.bincount(truth, minlength=classes) + 1) / (len(truth) + classes))
    if predictions.size > _MOST_CELLS:
        rows = np.random.default_rng(0).permutation(len(truth))[: _MOST_CELLS // classes]
        predictions, truth = predictions[rows], truth[rows]
    logs = np.log(np.maximum(predictions, 1e-30), dtype=np.float32)
    actual = np.bincount(truth, minlength=classes).astype(np.float64)
    shift = np.zeros(classes)
    with np.errstate(divide="ignore", invalid="ignore"):
        if classes == 2:
            own = [1]
        else:
            own = np.flatnonzero(actual >= _ROWS_FOR_OWN_WEIGHT).tolist()
            shift = _best_power(logs, truth, actual, rarity, formula) * rarity
        for k in own:
            shift[k] += _best_shift(logs + shift.astype(np.float32), truth, actual, k, formula)
    return np.exp(shift - shift.max()).tolist()


def _best_power(
    logs: np.ndarray,
    truth: np.ndarray,
    actual: np.ndarray,
    rarity: np.ndarray,
    formula: CountFormula,
) -> float:
    powers = np.linspace(-0.2, 1.4, 17)
    scores = []
    for power in powers:
        given = (logs + (power * rarity).astype(np.float32)).argmax(axis=1)
        hits = np.bincount(truth, truth == given, len(actual))
        scores.append(formula(actual, np.bincount(given, minlength=len(actual)), hits))
    return float(powers[_smooth_peak(np.array(scores), width=1.5)])


def _best_shift(
    logs: np.ndarray, truth: np.ndarray, actual: np.ndarray, k: int, formula: CountFormula
) -> float:
    """How much to add to class k's column of `logs`, which this overwrites."""
    own = logs[:, k].copy()
    logs[:, k] = -np.inf
    rival = logs.argmax(axis=1)
    needed = logs[np.arange(len(truth)), rival] - own
    # Steps run evenly through the class's own rows, so that a rare class is searched as finely.
    levels = np.unique(needed)
    if not actual[k] or len(levels) == 1:
        return 0.0
    wanted = np.quantile(needed[truth == k], np.linspace(0, 1, 101), method="nearest")
    # Each lies half way to the next row, which matters where the classes are far apart.
    shifts = ((levels + np.append(levels[1:], levels[-1] + 2)) / 2)[np.searchsorted(levels, wanted)]
    step = np.searchsorted(shifts, needed, side="right")
    size = (len(shifts) + 1, len(actual))

    def counts(where: np.ndarray | None, where_own: np.ndarray | None) -> np.ndarray:
        moved = np.bincount(step * size[1] + rival, where, size[0] * size[1]).reshape(size)
        kept = moved.sum(axis=0) - moved.cumsum(axis=0)
        kept[:, k] = np.bincount(step, where_own, size[0]).cumsum()
        return kept[:-1].astype(np.float64)

    scores = formula(actual, counts(None, None), counts(truth == rival, truth == k))
    # With fewer rows the curve is noisier, unless the class is easy to tell from the others.
    doubt = max(1 - scores.max(), 0) ** 0.5
    return float(shifts[_smooth_peak(scores, width=0.1 + 60 * doubt / actual[k] ** (1 / 3))])


def _smooth_peak(scores: np.ndarray, width: float) -> int:
    """The middle of the highest stretch of a noisy curve, and not its luckiest point."""
    places = np.arange(len(scores))
    kernel = np.exp(-0.5 * ((places[:, None] - places) / width) ** 2)
    return int((kernel @ scores / kernel.sum(axis=1)).argmax())
