"""LightGBM on what a forecast misses."""

from typing import Any

import lightgbm
import numpy as np

from kagglekit import Context

PILOT_ROWS = 100_000
PILOT_ROUNDS = 30


def boost(
    features: np.ndarray,
    residuals: np.ndarray,
    weight: np.ndarray,
    step: np.ndarray,
    rounds: int,
    context: Context,
) -> lightgbm.Booster | None:
    """None if trees fitted to the earlier rows are no help on the later ones."""
    limit = 4 * np.sqrt(np.mean(residuals**2))
    residuals = residuals.clip(-limit, limit)
    power = 1 if context.task.objective == "absolute" else 2
    settings = {
        "objective": "huber" if power == 1 else "l2",
        "alpha": float(np.abs(residuals).mean()) + 1e-9,
        "num_leaves": 63,
        "min_data_in_leaf": 100,
        "feature_fraction": 0.6,
        "seed": context.seed,
        "num_threads": context.threads,
        "force_col_wise": True,
        "deterministic": True,
        "verbose": -1,
    }

    def keep_deadline(state: Any) -> None:
        context.progress(state.iteration / rounds, "boosting")
        if context.seconds_left < 0:
            raise lightgbm.EarlyStopException(state.iteration, [])

    def train(rows: np.ndarray | slice, rounds: int) -> lightgbm.Booster:
        data = lightgbm.Dataset(features[rows], residuals[rows], weight=weight[rows])
        return lightgbm.train(settings, data, rounds, callbacks=[keep_deadline])

    sample = np.argsort(step, kind="stable")[:: len(step) // PILOT_ROWS + 1]
    early, late = np.split(sample, [len(sample) * 4 // 5])
    pilot = train(early, min(rounds, PILOT_ROUNDS))
    remaining = residuals[late] - pilot.predict(features[late], num_threads=context.threads)
    before, after = (weight[late] @ np.abs(each) ** power for each in (residuals[late], remaining))
    return train(slice(None), rounds) if after < 0.99 * before else None
