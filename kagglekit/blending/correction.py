"""What one weight for each member can't learn: who knows which class, and confuses it with which.

A ridge regression on the members' probabilities corrects the pooled logits. It is kept only if it
helps on rows that did not fit it.
"""

from collections.abc import Sequence

import numpy as np

from kagglekit.blending.parts import Part, influence, log_of, softmax
from kagglekit.blending.pooling import Block

_RIDGE = 10.0
_STEPS = 30
_FEWEST_ROWS = 3000
_MOST_COEFFICIENTS = 1000


def with_correction(part: Part, blocks: Sequence[Block], usable: np.ndarray) -> Part:
    classes = len(part["bias"])
    strength = np.abs(influence(part)) * usable
    order = np.argsort(-strength, kind="stable")[: _MOST_COEFFICIENTS // classes**2]
    members = [int(member) for member in order if strength[member]]
    truth = np.concatenate([block.truth for block in blocks])
    if not members or len(blocks) < 2 or len(truth) < _FEWEST_ROWS:
        return part
    inputs = np.sqrt(np.concatenate([block.shares[members] for block in blocks], axis=2))
    inputs = inputs.reshape(-1, len(truth))
    centre = inputs.mean(axis=1)
    inputs -= centre[:, None]
    logits = np.concatenate([_logits(part, block) for block in blocks], axis=1)

    cut = len(truth) - len(blocks[-1].truth)
    start = np.zeros((classes, len(inputs)))
    trial = _fit(inputs[:, :cut], logits[:, :cut], truth[:cut], start)
    true = (truth[cut:], np.arange(len(truth) - cut))
    before, after = (
        softmax(logits[:, cut:] + each @ inputs[:, cut:], 0)[true] for each in (start, trial)
    )
    gain = np.log(after / before)
    if gain.mean() <= gain.std() / len(gain) ** 0.5:
        return part
    coefficients = _fit(inputs, logits, truth, trial)
    return {
        **part,
        "bias": (part["bias"] - coefficients @ centre).tolist(),
        "correction": {"members": members, "coefficients": coefficients.tolist()},
    }


def _logits(part: Part, block: Block) -> np.ndarray:
    weights, powers, bias = (
        np.array(part[key], np.float32) for key in ("weights", "powers", "bias")
    )
    mixed = part["power"] * log_of(np.tensordot(weights, block.shares, 1))
    return mixed + np.tensordot(powers, block.logs, 1) + bias[:, None]


def _fit(
    inputs: np.ndarray, logits: np.ndarray, truth: np.ndarray, start: np.ndarray
) -> np.ndarray:
    from scipy.optimize import minimize

    true = (truth, np.arange(len(truth)))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        errors = softmax(logits + flat.reshape(start.shape).astype(np.float32) @ inputs, 0)
        value = -np.log(errors[true]).sum(dtype=np.float64)
        errors[true] -= 1
        return value + _RIDGE * flat @ flat / 2, (errors @ inputs.T).ravel() + _RIDGE * flat

    options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-6}
    found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)
