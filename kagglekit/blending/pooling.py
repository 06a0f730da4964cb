"""Weights for class probabilities, chosen by log loss, which is smooth where most metrics are not.

The members' weighted mean is the mixture. The pool is a weighted sum of the logarithms of the
mixture and of each member: its total weight is a temperature, and its bias corrects class shares.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kagglekit.blending.combining import SMOOTHING, Combination, log_of, softmax, without_negligible
from kagglekit.blending.deadline import Deadline
from kagglekit.blending.newton import UNBOUNDED, descend

# Ridge penalties on the summed log loss. On few rows they keep the blend near a plain mean.
_MIX_RIDGE = 10.0
_POWER_RIDGE = 50.0
_BIAS_RIDGE = 250.0
_CURVATURE_CELLS = 1_000_000


@dataclass(frozen=True)
class FoldSample:
    """One fold's rows, laid out members x classes x rows so that sums over classes are quick."""

    probabilities: np.ndarray
    logs: np.ndarray
    truth: np.ndarray
    of_truth: np.ndarray
    """Members x rows: the probability given to the true class."""
    weight: np.ndarray

    @classmethod
    def of(cls, members: Sequence[np.ndarray], truth: np.ndarray) -> Self:
        probabilities = np.empty((len(members), *members[0].shape[::-1]), np.float32)
        for turned, member in zip(probabilities, members, strict=True):
            turned[:] = member.T
        of_truth = probabilities[:, truth, np.arange(len(truth))].astype(np.float64) + SMOOTHING
        return cls(
            probabilities, log_of(probabilities), truth, of_truth, np.ones(len(truth), np.float32)
        )

    def weighted(self, weight: np.ndarray) -> Self:
        return replace(self, weight=weight)


def fit_pool(samples: Sequence[FoldSample], signed: np.ndarray, deadline: Deadline) -> Combination:
    """The `signed` members may count against the others, as in a stacked linear model."""
    members, classes, _ = samples[0].probabilities.shape
    mix = _fit_mixture(samples)
    mixed = [
        log_of(np.tensordot(mix.astype(np.float32), sample.probabilities, 1)) for sample in samples
    ]
    start = np.zeros(1 + members + classes)
    start[0] = 1
    point = descend(
        lambda point: _pool_loss(point, samples, mixed),
        start,
        np.repeat([_POWER_RIDGE, _BIAS_RIDGE], [1 + members, classes]),
        UNBOUNDED * np.concatenate([[False], signed, [True] * classes]),
        deadline,
    )
    powers = without_negligible(point[: 1 + members])
    return {
        "kind": "pool",
        "weights": (mix * (powers[0] > 0)).tolist(),
        "power": float(powers[0]),
        "powers": powers[1:].tolist(),
        "bias": point[1 + members :].tolist(),
    }


def _fit_mixture(samples: Sequence[FoldSample]) -> np.ndarray:
    """It reads one class of each row, which is quick enough to need no deadline."""
    of_truth = np.concatenate([sample.of_truth for sample in samples], axis=1)
    row_weight = np.concatenate([sample.weight for sample in samples], dtype=np.float64)
    members, rows = len(of_truth), row_weight.sum()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
        # The first term is a Lagrange penalty, under which the best weights sum to 1.
        mixed = np.maximum(weights @ of_truth, SMOOTHING / 2)
        relative = of_truth / mixed
        value = rows * weights.sum() - row_weight @ np.log(mixed)
        return value, rows - relative @ row_weight, lambda: (relative * row_weight) @ relative.T

    equal = np.full(members, 1 / members)
    mix = without_negligible(
        descend(loss, equal, np.full(members, _MIX_RIDGE), 0 * equal, Deadline())
    )
    return mix / mix.sum()


def _pool_loss(
    point: np.ndarray, samples: Sequence[FoldSample], mixed: Sequence[np.ndarray]
) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
    members = len(samples[0].logs)
    power, powers, bias = np.split(point.astype(np.float32), [1, 1 + members])
    value, gradient, pooled = 0.0, np.zeros(len(point)), []
    for sample, mixture in zip(samples, mixed, strict=True):
        probabilities = softmax(
            np.tensordot(powers, sample.logs, 1) + power * mixture + bias[:, None], 0
        )
        pooled.append(probabilities)
        true = (sample.truth, np.arange(len(sample.truth)))
        value -= np.log(probabilities[true], dtype=np.float64) @ sample.weight
        errors = probabilities.copy()
        errors[true] -= 1
        errors *= sample.weight
        gradient[0] += np.vdot(mixture, errors)
        gradient[1 : 1 + members] += sample.logs.reshape(members, -1) @ errors.ravel()
        gradient[1 + members :] += errors.sum(axis=1)
    return value, gradient, lambda: _pool_curvature(samples, mixed, pooled)


def _pool_curvature(
    samples: Sequence[FoldSample], mixed: Sequence[np.ndarray], pooled: Sequence[np.ndarray]
) -> np.ndarray:
    """The Hessian, from a sample of the rows: it steers the steps, but not where they end."""
    stride = -(-sum(sample.logs.size for sample in samples) // _CURVATURE_CELLS)
    rows = sum(len(sample.truth) for sample in samples)
    every = slice(None, None, max(min(stride, rows // 2000), 1))
    probabilities = np.concatenate([each[:, every] for each in pooled], axis=1).astype(np.float64)
    inputs = np.concatenate(
        [
            np.concatenate([mixture[None, :, every], sample.logs[:, :, every]])
            for sample, mixture in zip(samples, mixed, strict=True)
        ],
        axis=2,
        dtype=np.float64,
    )
    weighted = probabilities * np.concatenate([sample.weight[every] for sample in samples])
    root = np.sqrt(weighted)
    inputs -= np.einsum("mkn,kn->mn", inputs, probabilities)[:, None]
    inputs *= root
    flat = inputs.reshape(len(inputs), -1)
    cross = np.einsum("mkn,kn->mk", inputs, root)
    of_bias = np.diag(weighted.sum(axis=1)) - weighted @ probabilities.T
    return np.block([[flat @ flat.T, cross], [cross.T, of_bias]]) * rows / probabilities.shape[1]
