"""How one target's members are combined, and the predictions that follow."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Combination = dict[str, Any]
"""JSON with the members' `weights`, and a `kind`: mix, vote, rank or pool (see `combine`)."""

SMOOTHING = 1e-7
"""Added before a logarithm: unlike a floor, it keeps the order of the smallest probabilities."""
_QUANTILES = 257


def mixture(amounts: np.ndarray) -> Combination:
    return {"kind": "mix", "weights": (amounts / amounts.sum()).tolist(), "shift": 0.0}


def ranking(members: Sequence[np.ndarray]) -> Combination:
    """Each column's quantiles, so that a row's rank does not depend on the rows sent with it."""
    first = 1 if members[0].shape[1:] == (2,) else 0
    columns = [np.atleast_2d(member.T)[first:] for member in members]
    scales = [[_rank_scale(column) for column in each] for each in columns]
    return {**mixture(np.ones(len(members))), "kind": "rank", "scales": scales}


def influence(combination: Combination) -> np.ndarray:
    """How much each member counts. One that counts for nothing is never read."""
    weights = np.array(combination["weights"])
    return (
        combination["power"] * weights + np.array(combination["powers"])
        if combination["kind"] == "pool"
        else weights
    )


def needed(combination: Combination) -> list[int]:
    return np.flatnonzero(
        np.abs(combination["weights"]) + np.abs(combination.get("powers", 0))
    ).tolist()


def combine(combination: Combination, members: dict[int, np.ndarray]) -> np.ndarray:
    """The blend of the `needed` members' rows, with numbers on the training scale."""
    numeric = next(iter(members.values())).ndim == 1
    match combination["kind"]:
        case "mix":
            blended = _weighted(combination["weights"], members) + combination["shift"]
        case "vote" if numeric:
            blended = np.median(list(members.values()), axis=0)
        case "vote":
            # The mean probability is worth less than one vote, so it only breaks ties.
            blended = _weighted(combination["weights"], members)
            for member in members.values():
                blended[np.arange(len(member)), member.argmax(axis=1)] += 1
        case "rank":
            ranks = {
                at: _ranks(member, combination["scales"][at]) for at, member in members.items()
            }
            blended = _weighted(combination["weights"], ranks)
        case _:  # A pool, as `pooling` describes it.
            logs = {
                at: log_of(member) for at, member in members.items() if combination["powers"][at]
            }
            pooled = combination["power"] * log_of(_weighted(combination["weights"], members))
            pooled += np.array(combination["bias"], np.float32)
            if correction := combination.get("correction"):
                inputs = np.sqrt(np.hstack([members[at] for at in correction["members"]]))
                pooled += inputs @ np.array(correction["coefficients"], np.float32).T
            blended = softmax(pooled + _weighted(combination["powers"], logs), 1)
    if numeric:
        return blended
    blended = np.maximum(blended, 1e-15)
    return blended / np.einsum("ij->i", blended)[:, None]


def log_of(probabilities: np.ndarray) -> np.ndarray:
    smoothed = probabilities + np.float32(SMOOTHING)
    return np.log(smoothed, out=smoothed)


def softmax(logits: np.ndarray, axis: int) -> np.ndarray:
    """In place."""
    logits -= logits.max(axis=axis, keepdims=True)
    np.exp(np.maximum(logits, -60, out=logits), out=logits)
    logits /= logits.sum(axis=axis, keepdims=True)
    return logits


def without_negligible(weights: np.ndarray) -> np.ndarray:
    """Weights too small to matter go to the others, so that fewer models are needed to predict."""
    size = np.abs(weights)
    if not size.any():
        return np.append(1e-6, weights[1:])
    kept = np.where(size >= 0.005 * size.max(), weights, 0)
    return kept + (weights.sum() - kept.sum()) * np.abs(kept) / np.abs(kept).sum()


def _weighted(weights: Sequence[float], members: dict[int, np.ndarray]) -> Any:
    return sum(weights[at] * member for at, member in members.items())


def _rank_scale(column: np.ndarray) -> list[list[float]]:
    ordered = np.sort(column).astype(np.float64)
    values = np.unique(ordered[np.linspace(0, len(ordered) - 1, _QUANTILES).astype(int)])
    # Outer points keep the order of rows beyond those seen.
    low, high = values[0], values[-1]
    ends = [0, 1] if low >= 0 and high <= 1 else [2 * low - high, 2 * high - low]
    values = np.union1d(values, ends)
    below, through = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    return [values.tolist(), ((below + through + 1) / (2 * len(ordered) + 2)).tolist()]


def _ranks(member: np.ndarray, scales: list[list[list[float]]]) -> np.ndarray:
    if member.ndim == 1:
        return np.interp(member, scales[0][0], scales[0][1])
    columns = member.T[-len(scales) :]
    ranks = [
        np.interp(column, values, ranks)
        for column, (values, ranks) in zip(columns, scales, strict=True)
    ]
    return np.column_stack(ranks if len(ranks) > 1 else [1 - ranks[0], ranks[0]])
