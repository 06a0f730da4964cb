"""A correction by class, since a member may be good at some classes and confuse others.

A ridge regression on the members' probabilities corrects the pooled logits. It is kept only if it
helps on rows that did not fit it.
"""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from kagglekit.blending.combining import Combination, influence, log_of, softmax
from kagglekit.blending.deadline import Deadline
from kagglekit.blending.pooling import FoldSample

_RIDGE = 10.0
_STEPS = 30
_FEWEST_ROWS = 3000
_MOST_COEFFICIENTS = 1000


def with_correction(
    combination: Combination, samples: Sequence[FoldSample], usable: np.ndarray, deadline: Deadline
) -> Combination:
    classes = len(combination["bias"])
    strength = np.abs(influence(combination)) * usable
    order = np.argsort(-strength, kind="stable")[: _MOST_COEFFICIENTS // classes**2]
    members = [int(member) for member in order if strength[member]]
    truth = np.concatenate([sample.truth for sample in samples])
    if deadline.cut_short or not members or len(samples) < 2 or len(truth) < _FEWEST_ROWS:
        return combination
    weight = np.concatenate([sample.weight for sample in samples])
    inputs = np.sqrt(np.concatenate([sample.probabilities[members] for sample in samples], axis=2))
    inputs = inputs.reshape(-1, len(truth))
    centre = inputs.mean(axis=1)
    inputs -= centre[:, None]
    logits = np.concatenate([_logits(combination, sample) for sample in samples], axis=1)

    cut = len(truth) - len(samples[-1].truth)
    start = np.zeros((classes, len(inputs)))
    trial = _fit(inputs[:, :cut], logits[:, :cut], truth[:cut], weight[:cut], start)
    true = (truth[cut:], np.arange(len(truth) - cut))
    before, after = (
        softmax(logits[:, cut:] + each @ inputs[:, cut:], 0)[true] for each in (start, trial)
    )
    gain = np.log(after / before) * weight[cut:]
    if gain.mean() <= gain.std() / len(gain) ** 0.5:
        return combination
    coefficients = trial if deadline.cuts() else _fit(inputs, logits, truth, weight, trial)
    return {
        **combination,
        "bias": (combination["bias"] - coefficients @ centre).tolist(),
        "correction": {"members": members, "coefficients": coefficients.tolist()},
    }


def _logits(combination: Combination, sample: FoldSample) -> np.ndarray:
    weights, powers, bias = (
        np.array(combination[key], np.float32) for key in ("weights", "powers", "bias")
    )
    mixed = combination["power"] * log_of(np.tensordot(weights, sample.probabilities, 1))
    return mixed + np.tensordot(powers, sample.logs, 1) + bias[:, None]


def _fit(
    inputs: np.ndarray, logits: np.ndarray, truth: np.ndarray, weight: np.ndarray, start: np.ndarray
) -> np.ndarray:
    from scipy.optimize import minimize

    true = (truth, np.arange(len(truth)))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        errors = softmax(logits + flat.reshape(start.shape).astype(np.float32) @ inputs, 0)
        value = -(np.log(errors[true]) * weight).sum(dtype=np.float64)
        errors[true] -= 1
        errors *= weight
        return value + _RIDGE * flat @ flat / 2, (errors @ inputs.T).ravel() + _RIDGE * flat

    options = {"maxiter": _STEPS, "maxfun": 2 * _STEPS, "ftol": 1e-6}
    # NumPy and SciPy each bring a pool of threads, and the two would wait for each other.
    with threadpool_limits(1):
        found = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)
