"""A margin is what a booster starts from: logits by class, or for two classes the log odds."""

import numpy as np


def as_margin(logits: np.ndarray) -> np.ndarray:
    return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits


def as_logits(margin: np.ndarray) -> np.ndarray:
    return np.column_stack([np.zeros_like(margin), margin]) if margin.ndim == 1 else margin


def odds_of(logits: np.ndarray) -> np.ndarray:
    """Proportional to the probabilities, with 1 for each row's likeliest class."""
    return np.exp(logits - logits.max(axis=1, keepdims=True))
