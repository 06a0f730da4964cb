"""From a classifier's scores to probabilities."""

from __future__ import annotations

from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax


class Calibration:
    """Softmax of the scores times one slope, plus a bias for each class.

    The biases are drawn towards the class shares, so a class with few rows is still safe.
    """

    def __init__(self, shares: np.ndarray) -> None:
        self._prior = np.log(shares)
        self._unit = 1.0
        self._terms = np.concatenate([[1.0, 0.0], np.zeros(len(shares))])

    def fit(self, scores: np.ndarray, target: np.ndarray, weight: np.ndarray | None) -> Self:
        weight = np.ones(len(target)) if weight is None else weight / weight.mean()
        self._unit = float(scores.std(axis=1).mean()) or 1.0
        own = np.arange(len(target)), target

        def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(self._logits(scores, terms), axis=1)
            errors = np.exp(logs)
            errors[own] -= 1
            biases = weight @ errors
            slope = weight @ (errors * scores).sum(axis=1) / self._unit
            stiffness = np.concatenate([[0.1, 0.1], np.ones(len(biases))])
            gradient = np.concatenate([[slope, biases @ self._prior], biases]) + stiffness * terms
            return stiffness @ terms**2 / 2 - weight @ logs[own], gradient

        self._terms = minimize(
            loss, self._terms, jac=True, options={"maxiter": 50}, method="L-BFGS-B"
        ).x
        return self

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self._logits(scores, self._terms), axis=1)

    def _logits(self, scores: np.ndarray, terms: np.ndarray) -> np.ndarray:
        return terms[0] / self._unit * scores + (1 + terms[1]) * self._prior + terms[2:]
