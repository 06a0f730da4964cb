"""A Run's fits on the Problem's own rows: each fold's model alone, with that fold's features."""

from collections.abc import Callable

import numpy as np

from kagglekit.errors import DataError
from kagglekit.execution.replay import ReplayJob, Shuffles
from kagglekit.execution.workers import Workers
from kagglekit.resources import cores
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.training.data import TrainingData
from kagglekit.training.fits import fit_folder
from kagglekit.training.targets import from_training, task_of

_ROWS_TO_CHECK = 200


class Replay:
    """Predicts with stored fits. `data_of` builds a Run's features again."""

    def __init__(
        self, store: RunStore, data_of: Callable[[Run], TrainingData], workers: Workers
    ) -> None:
        self.store, self.data_of, self._workers = store, data_of, workers

    def test(self, run: Run, fold: int, target: int) -> np.ndarray:
        """The test rows' predictions by that fold's fit."""
        data = self.data_of(run)
        some = data.problem.folds.scored(fold)[:_ROWS_TO_CHECK]
        rows = np.append(some, data.test_rows)
        return self._predict(run, fold, target, rows, len(some), {})[0, len(some) :]

    def shuffled(
        self, run: Run, fold: int, target: int, rows: np.ndarray, columns: Shuffles
    ) -> np.ndarray:
        """Some of the fold's scored rows as they are, then with each column shuffled among them."""
        return self._predict(run, fold, target, rows, len(rows), columns)

    def _predict(
        self,
        run: Run,
        fold: int,
        target: int,
        rows: np.ndarray,
        scored: int,
        columns: Shuffles,
    ) -> np.ndarray:
        """The first `scored` rows must get the Run's stored predictions."""
        data, recipe = self.data_of(run), run.recipe
        layout = data.problem.dataset.layout
        assert recipe.model
        self.store.verify(run, f"fits/{fold}-{target}/")
        job = ReplayJob(
            recipe.model,
            recipe.model_params(),
            table=data.table_folder,
            task=task_of(layout, target),
            seeds=recipe.seeds,
            threads=min(recipe.threads, cores()),
            fit=fit_folder(self.store.folder(run.id), fold, target),
            fold=data.fold(fold, target),
            rows=rows,
            shuffled=columns,
        )
        found = from_training(layout, target, self._workers.run(job))
        stored = self.store.predictions(run, "oof")[target][rows[:scored]]
        if not np.allclose(found[0, :scored], stored, rtol=1e-3, atol=1e-3 * stored.std()):
            raise DataError(
                f"{run.label} no longer gives its stored predictions, since its code or a library "
                f"has changed. Rebuild it with `train --like {run.id}`."
            )
        return found
