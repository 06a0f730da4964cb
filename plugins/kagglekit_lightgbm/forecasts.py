"""LightGBM's objective in a forecast, and its portfolio there."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kagglekit import Candidate, Shape
from kagglekit_lightgbm.settings import default_params

# On fewer rows, the default number of rounds already learns all that there is.
_ROWS_FOR_LONGER = 100_000


def objective(usual: str, changes: np.ndarray) -> dict[str, Any]:
    """Rounded off within a typical change, the absolute loss is quicker and steadier."""
    sizes = np.abs(changes - np.median(changes))
    if usual != "regression_l1" or not np.median(sizes):
        return {}
    return {"objective": "huber", "alpha": float(np.median(sizes))}


def candidates(shape: Shape, sampled: Shape) -> Sequence[Candidate]:
    leaves = default_params(sampled)["num_leaves"]
    random_cuts = {"extra_trees": True, "feature_fraction": 0.6}
    # Small trees lose little, and leave time for a model of another kind.
    small = {"num_leaves": max(4, leaves // 4), "feature_fraction": 0.25}
    found = [Candidate(small, 0.9), Candidate({}, 0.8), Candidate(random_cuts, 0.6)]
    longer = {"num_iterations": 600, "learning_rate": 0.06, "feature_fraction": 0.25}
    if sampled.rows >= _ROWS_FOR_LONGER:
        found.append(Candidate(longer, 0.55))
    if sampled.rows < shape.rows:
        more = {"max_rows": 5 * sampled.rows}
        found += [Candidate(more, 0.7), Candidate(more | longer, 0.45)]
        found.append(Candidate(more | random_cuts, 0.4))
    return found
