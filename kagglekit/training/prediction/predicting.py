"""A stored Run on new rows. It applies saved state, and fits nothing."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from kagglekit.blending.blend import apply_blend
from kagglekit.data.dataset import Dataset
from kagglekit.data.layout import Layout
from kagglekit.errors import DataError, ModelError, ModelUnavailable, listed
from kagglekit.execution.jobs import PredictJob
from kagglekit.execution.machines import local_slots
from kagglekit.execution.workers import Workers
from kagglekit.features.fitted import FittedFeatures, is_outdated
from kagglekit.features.functions import concatenated
from kagglekit.resources import cores
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.storage.digests import digest
from kagglekit.storage.mapped import write_mapped
from kagglekit.training.data import frame_of, kept_extra_keys
from kagglekit.training.fits import fit_folder, fold_state, mean_of_fits, predicting_folds
from kagglekit.training.targets import task_of

# Starting a second worker takes longer than predicting fewer rows than these.
_ROWS_FOR_A_WORKER = 5_000
_ROWS_TO_CHECK = 200


class CannotPredict(DataError):
    """A Run's saved state does not fit today's code, so it must be trained again."""


@dataclass(frozen=True)
class Described:
    """The rows to predict, as one Run's fits need them."""

    layout: Layout
    features: FittedFeatures
    stacked: dict[str, Predictions]
    """Their predictions by each Run that it stacks."""


class Predictor:
    """Predicts rows with any Run. A blend's members share the features that they can."""

    def __init__(
        self,
        store: RunStore,
        rows_for: Callable[[Run], tuple[Dataset, pl.Series, pl.DataFrame]],
        workers: Workers,
        scratch: Path,
        checks_code: bool = True,
    ) -> None:
        """`rows_for` gives a Run's data, with the ids and the rows to predict in its types."""
        self._store, self._rows_for = store, rows_for
        self._workers, self._scratch, self._checks_code = workers, scratch, checks_code
        self._features: dict[str, FittedFeatures] = {}

    def predict(self, run: Run) -> Predictions:
        if run.kind == "import":
            raise DataError(
                f"{run.label} was imported, so it has no model. Predict with the code that made it."
            )
        run = run.as_fitted
        if run.members:
            members = {id: self.predict(self._store.read(id)) for id in run.members}
            return from_members(run, self._rows_for(run)[0].layout, members)
        described = self._described(run)
        with _queue_to_predict(run, described) as queue:
            return self._from_fits(run, described, queue)

    def _described(self, run: Run) -> Described:
        others = {id: self.predict(self._store.read(id)) for id in run.needs}
        dataset, ids, rows = self._rows_for(run)
        dataset = dataset.with_keys
        self._store.verify(run)
        if self._checks_code:
            self._check_code(run, dataset)
        key = digest(
            run.problem.snapshot,
            [
                step.code.fingerprint if step.code else step.identity()
                for step in run.recipe.features
            ],
            run.checksums_of("features/"),
        )
        if key not in self._features:
            self._features[key] = self._fitted(run, dataset, ids, rows)
        return Described(dataset.layout, self._features[key], others)

    def _check_code(self, run: Run, dataset: Dataset) -> None:
        """If installed code has changed since, the Run must still give its test predictions."""
        recipe = run.recipe
        if is_outdated(recipe.features):
            raise CannotPredict(f"{run.label} was made with an earlier version of the features")
        codes = [recipe.model, *(step.code for step in recipe.features)]
        changed = [code.name for code in codes if code and code.has_changed()]
        if not (changed and run.checksums_of("test")):
            return
        some = slice(_ROWS_TO_CHECK)
        features = self._fitted(run, dataset, dataset.test_ids[some], dataset.test[some])
        others = {
            id: tuple(each[some] for each in self._store.predictions(self._store.read(id), "test"))
            for id in run.needs
        }
        described = Described(dataset.layout, features, others)
        since = f"The code of {listed(changed)} has changed since {run.label} was trained"
        try:
            with _queue_to_predict(run, described) as queue:
                found = self._from_fits(run, described, queue)
        except ModelUnavailable:
            raise
        except ModelError as error:
            raise CannotPredict(f"{since}, and fails on its saved models") from error
        pairs = zip(found, self._store.predictions(run, "test"), strict=True)
        if not all(
            np.allclose(now, then[some], rtol=1e-3, atol=1e-4 * then.std()) for now, then in pairs
        ):
            raise CannotPredict(f"{since}, and no longer gives its test predictions")

    def _fitted(
        self, run: Run, dataset: Dataset, ids: pl.Series, rows: pl.DataFrame
    ) -> FittedFeatures:
        position = _positions(dataset, ids, rows, run.recipe.extra_rows)
        folder = self._store.folder(run.id)
        frame = frame_of(rows, ids, position, dataset, run.recipe, kept_extra_keys(folder))
        return FittedFeatures(run.recipe.features, folder / "features", frame)

    def _from_fits(self, run: Run, described: Described, queue: ThreadPoolExecutor) -> Predictions:
        recipe, folder, layout = run.recipe, self._store.folder(run.id), described.layout
        folds, params = predicting_folds(recipe, run.problem.fold_count), recipe.model_params()

        def predict(target: int, fold: int) -> np.ndarray:
            assert recipe.model
            with self._table(run, described, fold, target) as table:
                task, fit = task_of(layout, target), fit_folder(folder, fold, target)
                threads = min(recipe.threads, cores())
                job = PredictJob(recipe.model, params, table, task, recipe.seeds, threads, fit)
                return self._workers.run(job)

        return tuple(
            mean_of_fits(layout, target, queue.map(partial(predict, target), folds))
            for target in range(len(layout.targets))
        )

    @contextmanager
    def _table(self, run: Run, described: Described, fold: int, target: int) -> Iterator[Path]:
        """The rows as that fit sees them, on disk for a worker."""
        scale = described.layout.metric.to_training
        others = {id: scale(each[target]) for id, each in described.stacked.items()}
        state = fold_state(self._store.folder(run.id), fold, target)
        with tempfile.TemporaryDirectory(dir=self._scratch) as scratch:
            table = Path(scratch) / "table"
            write_mapped(described.features.with_target_columns(state, others), table)
            yield table


def from_members(run: Run, layout: Layout, members: Mapping[str, Predictions]) -> Predictions:
    """The predictions of a blend or a tuned Run, given those of its `members`."""
    if run.kind == "tuned":
        return next(iter(members.values()))
    return apply_blend(run.combination, layout, [members.get(id) for id in run.recipe.members])


@contextmanager
def job_queue(slots: int) -> Iterator[ThreadPoolExecutor]:
    """An error or an interrupt does not wait for the jobs that are left."""
    queue = ThreadPoolExecutor(slots)
    try:
        yield queue
    finally:
        queue.shutdown(wait=False, cancel_futures=True)


def _queue_to_predict(run: Run, described: Described) -> AbstractContextManager[ThreadPoolExecutor]:
    table, folds = described.features.table, predicting_folds(run.recipe, run.problem.fold_count)
    wanted = min(len(folds), 1 + len(table) // _ROWS_FOR_A_WORKER)
    return job_queue(local_slots(wanted, table.numbers.nbytes))


def _positions(dataset: Dataset, ids: pl.Series, rows: pl.DataFrame, extra_rows: int) -> np.ndarray:
    """Each row's place among those that the features were fitted on, or -1 for a new one.

    A row is a stored one if its id and all its values are. Counted twice, it would skew the counts.
    """
    position, asked = np.full(len(rows), -1), ids.to_frame("id").with_row_index("asked")
    first_test = len(dataset.train) + extra_rows
    for stored_ids, stored, first in (
        (dataset.train_ids, dataset.train, 0),
        (dataset.test_ids, dataset.test, first_test),
    ):
        pairs = asked.join(stored_ids.to_frame("id").with_row_index("stored"), on="id")
        hashes = concatenated(rows[pairs["asked"]], stored[pairs["stored"]]).hash_rows()
        same = pairs.filter(hashes[: len(pairs)] == hashes[len(pairs) :])
        position[same["asked"].to_numpy()] = first + same["stored"].to_numpy().astype(np.int64)
    return position
