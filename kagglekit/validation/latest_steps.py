"""A forecast with more history than fits in memory, or than is wanted, keeps its latest steps."""

from dataclasses import replace

import numpy as np
import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.series import FEWEST_STEPS, MOST_ROWS, steps_within
from kagglekit.storage.digests import digest


def latest_steps(dataset: Dataset, steps: int | None) -> Dataset:
    """Without the training rows before that many steps, or by default before `MOST_ROWS`."""
    forecast, rows = dataset.forecast, len(dataset.train)
    if forecast is None or (steps is None and rows <= MOST_ROWS):
        return dataset
    times = forecast.times(dataset.train)
    if steps is None:
        # Folds need a history before them, however many series there are.
        steps = max(steps_within(times, forecast.steps), FEWEST_STEPS, 3 * forecast.horizon)
    if (dropped := forecast.last + 1 - steps) <= 0:
        return dataset
    kept = np.flatnonzero(~(forecast.steps.numbers(times) < dropped))
    withheld, split = dataset.withheld, dataset.split_column
    return replace(
        dataset,
        train=dataset.train[kept],
        truth=tuple(each[kept] for each in dataset.truth),
        train_ids=dataset.train_ids[kept],
        fingerprint=digest(dataset.fingerprint, steps),
        split_column=None if split is None else split[kept],
        withheld=pl.concat([withheld[kept], withheld[rows:]]) if withheld.width else withheld,
        row_data=dataset.row_data.take(kept),
        forecast=forecast.starting_at(dropped),
    )
