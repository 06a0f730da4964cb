"""Weights for class probabilities, chosen by log loss, which is smoother than any metric's steps.

The members are first mixed. The mixture then joins their logarithms in a second, geometric pool,
whose total weight is a temperature and whose bias corrects the class shares.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from kagglekit.blending.newton import FREE, descend
from kagglekit.blending.parts import SMOOTHING, Part, log_of, softmax, without_dust

# Ridges, in nats: on few rows they keep the blend near a plain mean of the good members.
MIX_RIDGE = 10.0
POWER_RIDGE = 50.0
BIAS_RIDGE = 250.0
_CURVATURE_CELLS = 1_000_000


@dataclass(frozen=True)
class Block:
    """One fold's rows, laid out members x classes x rows so that sums over classes are quick."""

    shares: np.ndarray
    logs: np.ndarray
    truth: np.ndarray
    hits: np.ndarray
    """Members x rows: the probability given to the true class."""

    @classmethod
    def of(cls, members: Sequence[np.ndarray], truth: np.ndarray) -> Self:
        shares = np.empty((len(members), *members[0].shape[::-1]), np.float32)
        for turned, member in zip(shares, members, strict=True):
            turned[:] = member.T
        hits = shares[:, truth, np.arange(len(truth))].astype(np.float64) + SMOOTHING
        return cls(shares, log_of(shares), truth, hits)


def fit_pool(blocks: Sequence[Block], signed: np.ndarray, deadline: float) -> Part:
    """The `signed` members may count against the others, as in a stacked linear model."""
    members, classes, _ = blocks[0].shares.shape
    mix = _fit_mixture(np.concatenate([block.hits for block in blocks], axis=1), deadline)
    mixed = [log_of(np.tensordot(mix.astype(np.float32), block.shares, 1)) for block in blocks]
    start = np.zeros(1 + members + classes)
    start[0] = 1
    point = descend(
        lambda point: _pool_loss(point, blocks, mixed),
        start,
        np.repeat([POWER_RIDGE, BIAS_RIDGE], [1 + members, classes]),
        FREE * np.concatenate([[False], signed, [True] * classes]),
        deadline,
    )
    powers = without_dust(point[: 1 + members])
    return {
        "kind": "pool",
        "weights": (mix * (powers[0] > 0)).tolist(),
        "power": float(powers[0]),
        "powers": powers[1:].tolist(),
        "bias": point[1 + members :].tolist(),
    }


def _fit_mixture(hits: np.ndarray, deadline: float) -> np.ndarray:
    members, rows = hits.shape

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
        # Charging each unit of weight a nat a row puts the best weights' sum at 1.
        mixed = np.maximum(weights @ hits, SMOOTHING / 2)
        relative = hits / mixed
        value = rows * weights.sum() - np.log(mixed).sum()
        return value, rows - relative.sum(axis=1), lambda: relative @ relative.T

    equal = np.full(members, 1 / members)
    mix = without_dust(descend(loss, equal, np.full(members, MIX_RIDGE), 0 * equal, deadline))
    return mix / mix.sum()


def _pool_loss(
    point: np.ndarray, blocks: Sequence[Block], mixed: Sequence[np.ndarray]
) -> tuple[float, np.ndarray, Callable[[], np.ndarray]]:
    members = len(blocks[0].logs)
    power, powers, bias = np.split(point.astype(np.float32), [1, 1 + members])
    value, gradient, pooled = 0.0, np.zeros(len(point)), []
    for block, mixture in zip(blocks, mixed, strict=True):
        shares = softmax(np.tensordot(powers, block.logs, 1) + power * mixture + bias[:, None], 0)
        pooled.append(shares)
        true = (block.truth, np.arange(len(block.truth)))
        value -= np.log(shares[true], dtype=np.float64).sum()
        errors = shares.copy()
        errors[true] -= 1
        gradient[0] += np.vdot(mixture, errors)
        gradient[1 : 1 + members] += block.logs.reshape(members, -1) @ errors.ravel()
        gradient[1 + members :] += errors.sum(axis=1)
    return value, gradient, lambda: _pool_curvature(blocks, mixed, pooled)


def _pool_curvature(
    blocks: Sequence[Block], mixed: Sequence[np.ndarray], pooled: Sequence[np.ndarray]
) -> np.ndarray:
    """From a sample of the rows: it only steers the steps, and does not move the lowest point."""
    stride = -(-sum(block.logs.size for block in blocks) // _CURVATURE_CELLS)
    rows = sum(len(block.truth) for block in blocks)
    every = slice(None, None, max(min(stride, rows // 2000), 1))
    shares = np.concatenate([each[:, every] for each in pooled], axis=1).astype(np.float64)
    inputs = np.concatenate(
        [
            np.concatenate([mixture[None, :, every], block.logs[:, :, every]])
            for block, mixture in zip(blocks, mixed, strict=True)
        ],
        axis=2,
        dtype=np.float64,
    )
    root = np.sqrt(shares)
    inputs -= np.einsum("mkn,kn->mn", inputs, shares)[:, None]
    inputs *= root
    flat = inputs.reshape(len(inputs), -1)
    cross = np.einsum("mkn,kn->mk", inputs, root)
    of_bias = np.diag(shares.sum(axis=1)) - shares @ shares.T
    return np.block([[flat @ flat.T, cross], [cross.T, of_bias]]) * rows / shares.shape[1]
