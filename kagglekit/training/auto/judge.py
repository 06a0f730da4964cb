"""How much each result adds to the others: its weight in their blend, on a sample of rows."""

import numpy as np

from kagglekit.blending.blend import weights_of
from kagglekit.runs.problem import Problem
from kagglekit.runs.store import Predictions

# Just below the size from which a blend may give negative weights, which would reward poor Runs.
_MOST_ROWS = 19_000
_MOST_CELLS = 300_000


class Judge:
    """Keeps each result's predictions of the same few rows."""

    def __init__(self, problem: Problem, folds: int) -> None:
        """The rows come from that many of the first folds."""
        self._dataset = problem.dataset
        width = sum(max(1, len(target.classes)) for target in self._dataset.layout.targets)
        rows = np.random.default_rng(0).permutation(problem.folds.covered(folds))
        self._rows = np.sort(rows[: min(_MOST_ROWS, _MOST_CELLS // width)])
        self._members: dict[object, Predictions] = {}

    def add(self, key: object, oof: Predictions) -> None:
        self._members[key] = tuple(np.array(each[self._rows]) for each in oof)

    def remove(self, key: object) -> None:
        self._members.pop(key, None)

    def weights(self) -> dict[object, float]:
        """They add up to 1."""
        dataset, members = self._dataset, list(self._members.values())
        if len(members) < 2:
            return dict.fromkeys(self._members, 1.0)
        truth = tuple(each[self._rows] for each in dataset.truth)
        data, is_forecast = dataset.row_data.take(self._rows), dataset.forecast is not None
        found = weights_of(dataset.layout, truth, members, data, is_forecast)
        return dict(zip(self._members, found, strict=True))
