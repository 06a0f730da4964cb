"""Weights for numbers, chosen by the error that the models were trained on."""

from collections.abc import Callable

import numpy as np

from kagglekit.blending.newton import FREE, descend
from kagglekit.blending.parts import Part, without_dust
from kagglekit.metrics.catalog import Metric

# Ridges, in nats: towards equal weights, a sum of 1, and no shift.
WEIGHT_RIDGE = 20.0
SUM_RIDGE = 1000.0
SHIFT_RIDGE = 200.0
# An absolute error is rounded off within this share of a typical one, to give it a curvature.
_CORNER = 0.05


def fit_linear(
    members: np.ndarray, truth: np.ndarray, metric: Metric, signed: np.ndarray, deadline: float
) -> Part:
    """`members` x rows are on the training scale, and `truth` on its own.

    The `signed` members may count against the others.
    """
    count = len(members)
    emphasis = metric.training_weight(truth)
    emphasis = np.ones(len(truth)) if emphasis is None else emphasis
    truth = metric.to_training(truth.astype(np.float64))
    absolute = metric.objective == "absolute"
    errors = np.abs(members - truth)
    typical = (errors @ emphasis / len(truth) if absolute else np.sqrt(np.mean(errors**2, 1))).min()
    # In units of the best member's error, the loss is a log-likelihood that the ridges can weigh.
    centre, scale = truth.mean(), max(typical, 1e-6 * truth.std()) or 1.0
    inputs = np.vstack([(members - centre) / scale, np.ones(len(truth))])
    wanted = (truth - centre) / scale
    summing = np.append(np.ones(count), 0)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
        miss, excess = point @ inputs - wanted, point @ summing - 1
        if absolute:
            size = np.hypot(miss, _CORNER)
            value, slope = emphasis @ size, emphasis * miss / size
            bend = emphasis * (_CORNER**2 / size**3 + 0.1 / size)
        else:
            value, slope, bend = miss @ miss / 2, miss, emphasis
        return (
            value + SUM_RIDGE * excess**2 / 2,
            inputs @ slope + SUM_RIDGE * excess * summing,
            lambda: (inputs * bend) @ inputs.T + SUM_RIDGE * np.outer(summing, summing),
        )

    point = descend(
        loss,
        summing / count,
        np.repeat([WEIGHT_RIDGE, SHIFT_RIDGE], [count, 1]),
        FREE * np.append(signed, True),
        deadline,
    )
    weights = without_dust(point[:-1])
    shift = centre * (1 - weights.sum()) + scale * point[-1]
    return {"kind": "mix", "weights": weights.tolist(), "shift": float(shift)}
