"""A stored Run on new rows."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from kagglekit.blending.blend import apply_recipe
from kagglekit.contracts.adapter import Adapter
from kagglekit.data.conform import conform
from kagglekit.data.dataset import Dataset
from kagglekit.errors import DataError
from kagglekit.execution.jobs import PredictJob
from kagglekit.execution.machines import cores, local_slots
from kagglekit.execution.source import ModelSource
from kagglekit.execution.workers import Workers
from kagglekit.io.tables import read_table
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.storage.objects import unpack
from kagglekit.training.additions import Additions, stacked
from kagglekit.training.bench import feature_code
from kagglekit.training.inputs import Inputs
from kagglekit.training.scoring import task_of
from kagglekit.training.trainer import fit_folder, mean_of_fits


class Predictor:
    """Predicts one table with any Run. A blend's members share the features that they can."""

    def __init__(
        self,
        home: Path,
        adapter: Adapter,
        rows: Any,
        workers: Workers,
        scratch: Path,
        say: Callable[[str], None],
    ) -> None:
        self._home, self._adapter, self._source, self._say = home, adapter, rows, say
        self._workers, self._scratch, self._store = workers, scratch, RunStore(home)
        self._problems: dict[str, Problem] = {}
        self._rows: dict[str, tuple[pl.Series, pl.DataFrame]] = {}
        self._inputs: dict[tuple[str, str], tuple[Inputs, np.ndarray]] = {}

    def problem(self, run: Run) -> Problem:
        if run.problem.snapshot not in self._problems:
            self._problems[run.problem.snapshot] = Problem.read(self._home, run.problem)
        return self._problems[run.problem.snapshot]

    def rows(self, run: Run) -> tuple[pl.Series, pl.DataFrame]:
        """The ids, and the rows with the columns and types that the Run knows."""
        dataset = self.problem(run).dataset
        if run.problem.snapshot not in self._rows:
            names = dict.fromkeys([dataset.layout.id, *dataset.test.columns])
            table = read_table(self._source, list(names))
            self._rows[run.problem.snapshot] = conform(dataset, table, self._say)
        return self._rows[run.problem.snapshot]

    def predict(self, run: Run) -> Predictions:
        if run.kind == "import":
            raise DataError(
                f"{run.label} was imported, so it has no model. Predict with the code that made it."
            )
        members = {id: self.predict(self._store.read(id)) for id in run.members}
        if run.kind == "tuned":
            return next(iter(members.values()))
        if run.kind == "blend":
            ordered = [members.get(id) for id in run.made_with["order"]]
            return apply_recipe(run.made_with["recipe"], self.problem(run).dataset.layout, ordered)
        return self._from_models(run)

    def _from_models(self, run: Run) -> Predictions:
        layout, folder = self.problem(run).dataset.layout, self._store.folder(run.id)
        self._store.verify(run)
        source = ModelSource.kept(run.model, run.made_with["script"], folder / "code")
        objects = folder / "params.pickle"
        params = unpack(objects.read_bytes()) if objects.exists() else run.params
        inputs, places = self._prepared(run)
        wanted = range(places.min(), places.max() + 1)
        out, folds = Path(tempfile.mkdtemp(dir=self._scratch)), run.made_with["fits"]
        pairs = [(fold, target) for fold in folds for target in range(len(layout.targets))]
        slots = local_slots(len(pairs), inputs.size)

        def predict(fold: int, target: int) -> None:
            job = PredictJob(
                source,
                params,
                table=inputs.table,
                side=inputs.side(fold, target),
                task=task_of(layout, target),
                seeds=tuple(run.made_with["seeds"]),
                threads=cores() // slots,
                wanted=wanted,
                out=fit_folder(out, fold, target),
                fit=fit_folder(folder, fold, target),
            )
            self._workers.run(job)

        pool = ThreadPoolExecutor(slots)
        try:
            list(pool.map(predict, *zip(*pairs, strict=True)))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return tuple(each[places - wanted.start] for each in mean_of_fits(layout, out, folds))

    def _prepared(self, run: Run) -> tuple[Inputs, np.ndarray]:
        """The Run's features over its stored rows and the new ones, and each asked row's place."""
        record = run.made_with["additions"]
        additions = Additions.kept(record, self._store.folder(run.id))
        files = zip(record["features"], additions.feature_records, strict=True)
        changed = [
            then["file"] for then, now in files if then["file"] and then["code"] != now["code"]
        ]
        if changed or run.made_with["feature_code"] != feature_code(self._adapter):
            raise DataError(
                f"The feature code in {changed[0] if changed else 'kagglekit or the adapter'} has "
                f"changed since {run.label} was trained, so its models would misread the rows. "
                "Restore that code, or train again."
            )
        if (key := (run.problem.snapshot, record["key"])) not in self._inputs:
            problem = self.problem(run)
            dataset = problem.dataset
            ids, rows = self.rows(run)
            extra = len(additions.extra.rows) if additions.extra else 0
            places = _stored_places(dataset, ids, rows, len(dataset.train) + extra)
            new = places < 0
            places[new] = len(dataset.train) + extra + len(dataset.test) + np.arange(new.sum())
            scratch = Path(tempfile.mkdtemp(dir=self._scratch))
            new_rows = rows.filter(new) if new.any() else None
            self._inputs[key] = Inputs(problem, self._adapter, additions, scratch, new_rows), places
        return self._inputs[key]


def _stored_places(dataset: Dataset, ids: pl.Series, rows: pl.DataFrame, test: int) -> np.ndarray:
    """Where each row already is in the table, or -1. Counted twice, it would skew the counts.

    A row is a stored one if its id and all its values are.
    """
    hashes = stacked(dataset.test, dataset.train, rows).hash_rows()
    place = np.concatenate([test + np.arange(len(dataset.test)), np.arange(len(dataset.train))])
    known = pl.DataFrame({"row": hashes[: len(place)], "place": place})
    known = known.with_columns(id=pl.concat([dataset.test_ids, dataset.train_ids]))
    asked = pl.DataFrame({"row": hashes[len(place) :], "id": ids})
    known = known.unique(["row", "id"], keep="first", maintain_order=True)
    found = asked.join(known, on=["row", "id"], how="left", maintain_order="left")
    return found["place"].fill_null(-1).to_numpy(writable=True)
