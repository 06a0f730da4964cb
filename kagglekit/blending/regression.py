"""Weights for numbers, chosen by the error that the models were trained on."""

from collections.abc import Callable

import numpy as np

from kagglekit.blending.combining import Combination, without_negligible
from kagglekit.blending.deadline import Deadline
from kagglekit.blending.newton import UNBOUNDED, descend
from kagglekit.metrics.metric import Metric

# Ridge penalties: towards equal weights, a sum of 1, and no shift.
_WEIGHT_RIDGE = 20.0
_SUM_RIDGE = 1000.0
_SHIFT_RIDGE = 200.0
# An absolute error is rounded off within this share of a typical one, to give it a curvature.
_CORNER = 0.05


def fit_linear(
    members: np.ndarray,
    truth: np.ndarray,
    weight: np.ndarray,
    metric: Metric,
    signed: np.ndarray,
    convex: bool,
    deadline: Deadline,
    worth: float = 1.0,
) -> Combination:
    """`members` x rows are on the training scale, and `truth` on its own.

    The `signed` members may count against the others. `convex` weights sum to 1, with no shift.
    A row is `worth` less than 1 where errors are correlated, as in a forecast.
    """
    count = len(members)
    if (for_metric := metric.training_weight(truth, weight)) is not None:
        weight = for_metric
    weight = worth * weight
    truth = metric.to_training(truth.astype(np.float64))
    absolute = metric.objective == "absolute"
    power = 1 if absolute else 2
    typical = np.average(np.abs(members - truth) ** power, 1, weight).min() ** (1 / power)
    # Pinball loss is absolute error with a tilt.
    tilt = 2 * (metric.quantile or 0.5) - 1
    stiffness = len(truth) if convex else 1
    sum_ridge, shift_ridge = _SUM_RIDGE * stiffness, _SHIFT_RIDGE * stiffness
    # In units of the best member's error, the loss is a log-likelihood that the ridges can weigh.
    centre, scale = truth.mean(), max(typical, 1e-6 * truth.std()) or 1.0
    inputs = np.vstack([(members - centre) / scale, np.ones(len(truth))])
    wanted = (truth - centre) / scale
    summing = np.append(np.ones(count), 0)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
        miss, excess = point @ inputs - wanted, point @ summing - 1
        if absolute:
            size = np.hypot(miss, _CORNER)
            value, slope = weight @ (size - tilt * miss), weight * (miss / size - tilt)
            curvature = weight * (_CORNER**2 / size**3 + 0.1 / size)
        else:
            value, slope, curvature = weight @ miss**2 / 2, weight * miss, weight
        return (
            value + sum_ridge * excess**2 / 2,
            inputs @ slope + sum_ridge * excess * summing,
            lambda: (inputs * curvature) @ inputs.T + sum_ridge * np.outer(summing, summing),
        )

    point = descend(
        loss,
        summing / count,
        np.repeat([_WEIGHT_RIDGE, shift_ridge], [count, 1]),
        UNBOUNDED * np.append(signed, True),
        deadline,
    )
    weights = without_negligible(point[:-1])
    shift = centre * (1 - weights.sum()) + scale * point[-1]
    return {"kind": "mix", "weights": weights.tolist(), "shift": float(shift)}
