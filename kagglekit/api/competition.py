"""One competition, with a method for each command."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, Unpack

from kagglekit.api import training
from kagglekit.api.blending import blend
from kagglekit.api.leaderboard import leaderboard
from kagglekit.api.predicting import predict
from kagglekit.api.submitting import submit
from kagglekit.contracts.adapter import Adapter, Tables
from kagglekit.data.settings import Settings
from kagglekit.errors import DataError
from kagglekit.progress import Reporter
from kagglekit.results.leaderboard import Leaderboard
from kagglekit.results.runs import Trained, Verdict
from kagglekit.results.submission import Submission
from kagglekit.runs.ranking import compare
from kagglekit.runs.run import Run
from kagglekit.training.options import Options, checked_options
from kagglekit.uploads.options import UploadOptions
from kagglekit.workspace.acceptance import Ask
from kagglekit.workspace.cleaning import free_space
from kagglekit.workspace.outputs import save_table, writable_path
from kagglekit.workspace.request import Request
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import polars as pl

    from kagglekit.results.checks import Score, Validation
    from kagglekit.results.details import RunDetails
    from kagglekit.results.exported import Exported
    from kagglekit.results.merged import Merged
    from kagglekit.results.report import Report
    from kagglekit.results.updated import Updated

    Frame: TypeAlias = pd.DataFrame | pl.DataFrame
    Source: TypeAlias = str | Path | Frame


class Competition:
    """A competition, with a method for each command. The workspace remembers its settings.

    A model is a plugin's name, `file.py:Name`, a `Model` subclass, or a scikit-learn estimator.
    A Run is a `Run`, its id, its name, or "best".
    """

    def __init__(
        self,
        name: str | Adapter | type[Adapter],
        data: Source | Tables | None = None,
        *,
        workspace: str | Path | None = None,
        metric: str | None = None,
        weight: str | None = None,
        target: str | Sequence[str] | None = None,
        id: str | None = None,
        positive: str | None = None,
        folds: int | None = None,
        fold_file: str | Path | None = None,
        split: Literal["plain", "stratified", "grouped", "time"] | None = None,
        split_by: str | None = None,
        test_size: float | None = None,
        split_seed: int | None = None,
        demo: bool | int = False,
        frames: Literal["pandas", "polars"] = "pandas",
        quiet: bool = False,
        ask: Ask | None = None,
    ) -> None:
        """`demo` may be a number of training rows. `ask(question, choices)` answers prompts."""
        settings = Settings(
            metric=metric,
            weight=weight,
            target=(target,) if isinstance(target, str) else tuple(target or ()),
            id=id,
            positive=positive,
            folds=folds,
            fold_file=str(fold_file) if fold_file else None,
            split=split,
            split_by=split_by,
            test_size=test_size,
            split_seed=split_seed,
        )
        self._request = Request.of(name, workspace, data, settings, demo)
        self._reporter, self._ask, self._frames = Reporter(quiet), ask, frames

    def __repr__(self) -> str:
        return f"<Competition {self._request.name} in {self._request.home}>"

    def train(self, model: Any = None, **options: Unpack[Options]) -> Run:
        return training.train_one(self._open(), model, checked_options(options))

    def train_each(self, models: Sequence[Any], **options: Unpack[Options]) -> Trained:
        """Several models on features built once. One that fails does not stop the others."""
        return training.train(self._open(), models, checked_options(options))

    def tune(self, model: Any = None, trials: int | None = None, **options: Unpack[Options]) -> Run:
        return training.tune(self._open(), model, trials, checked_options(options))

    def blend(self, *runs: str | Run, method: str = "hill-climb", name: str | None = None) -> Run:
        """With no Run named, all single models of the leaderboard."""
        return blend(self._open(), runs, method, name)

    def submit(
        self,
        model: Any = None,
        *,
        run: str | Run | None = None,
        file: str | Path | None = None,
        out: str | Path | None = None,
        upload: bool | None = False,
        message: str | None = None,
        force: bool = False,
        wait: float = 300,
        **options: Unpack[Options],
    ) -> Submission:
        """Train `model`, or take a Run or a file; then write and check the submission.

        It goes to Kaggle only with `upload=True`, or with None and a yes from `ask`.
        """
        sending = UploadOptions(upload, message, force, wait)
        return submit(self._open(), model, run, file, out, sending, checked_options(options))

    def run(self, run: str = "best") -> Run:
        return self._open().find(run)

    def show(self, run: str | Run = "best", importance: bool = False) -> RunDetails:
        """A Run's command, parameters, features, files, members and log.

        `importance` adds permutation importance, for which the Run's code and models are loaded.
        """
        from kagglekit.api.showing import show

        workspace = self._open()
        return show(workspace, workspace.find(run), importance)

    def features(
        self,
        run: str | Run | None = None,
        out: str | Path | None = None,
        *,
        fold: int | None = None,
        test: bool = False,
        for_target: str | None = None,
        features: Any = None,
        drop: str | Sequence[str] | None = None,
        keep: str | Sequence[str] | None = None,
        force: bool = False,
    ) -> Frame:
        """The table that the fit of a `fold`, from 1, sees: of its own rows, or the `test` rows.

        Without a Run, the one that `train` would build with `features`, `drop` and `keep`.
        """
        from kagglekit.api.features import features_table

        options = checked_options({"features": features, "drop": drop, "keep": keep})
        table = features_table(self._open(), run, options, fold, test, for_target, out, force)
        return self._as_users_frame(table)

    def leaderboard(self, trials: bool = False, refresh: bool = False) -> Leaderboard:
        """`refresh` asks Kaggle for pending scores and for its leaderboard."""
        return leaderboard(self._open(), trials, refresh)

    def compare(self, first: str | Run, second: str | Run) -> Verdict:
        workspace = self._open()
        return Verdict(**vars(compare(workspace.find(first), workspace.find(second))))

    def explore(self, out: str | Path | None = None, force: bool = False) -> Report:
        """Write an HTML page on the data. A notebook shows it inline."""
        from kagglekit.api.reporting import explore

        return explore(self._open(), out, force)

    def report(
        self, run: str | Run = "best", out: str | Path | None = None, force: bool = False
    ) -> Report:
        """Write an HTML page on a Run. A notebook shows it inline."""
        from kagglekit.api.reporting import report

        return report(self._open(), run, out, force)

    def remove(self, *runs: str | Run) -> list[Run]:
        """Delete Runs, unless a blend needs them. A tuned Run takes its trials along."""
        workspace = self._open()
        removed = workspace.store.remove([workspace.find(run) for run in runs])
        free_space(workspace)
        return removed

    def merge(self, source: str | Path) -> Merged:
        """Copy in the Runs and uploads of another workspace, from its folder or a zip."""
        from kagglekit.api.merging import merge

        return merge(self._open(), source)

    def validate(self, file: Source) -> Validation:
        from kagglekit.api.checking import validate

        return validate(self._open(), file)

    def score(
        self,
        file: Source,
        answers: Source | None = None,
        part: Literal["public", "private", "all"] | None = None,
    ) -> Score:
        from kagglekit.api.checking import score

        return score(self._open(), file, answers, part)

    def folds(self, out: str | Path | None = None, force: bool = False) -> Frame:
        """Each training row's id and fold."""
        from kagglekit.api.exchange import folds_table

        path = self._table_path(out, force)
        return self._as_users_frame(folds_table(self._open(), path))

    def import_predictions(
        self,
        oof: Source | np.ndarray,
        test: Source | np.ndarray,
        *,
        name: str | None = None,
        row_order: Literal["files", "sample"] | None = None,
        classes: Sequence[str] | None = None,
    ) -> Run:
        """Arrays need `row_order`, and `classes` if they have several columns."""
        from kagglekit.api.exchange import import_predictions

        return import_predictions(self._open(), oof, test, name, row_order, classes)

    def predictions(self, run: str | Run, part: Literal["oof", "test"] = "oof") -> Frame:
        """A Run's stored probabilities or values, by id."""
        from kagglekit.api.exchange import predictions_table

        workspace = self._open()
        return self._as_users_frame(predictions_table(workspace, workspace.find(run), part))

    def predict(
        self, run: str | Run, rows: Source, out: str | Path | None = None, force: bool = False
    ) -> Frame:
        """Answers for new rows, in the submission's shape."""
        path, workspace = self._table_path(out, force), self._open()
        table = predict(workspace, found := workspace.find(run), rows)
        if path:
            save_table(workspace, table, path, found)
        return self._as_users_frame(table)

    def update(self, run: str | Run, rows: Source, *, name: str | None = None) -> Updated:
        """Score a Run on newly labelled rows, then let it learn them as a new Run."""
        from kagglekit.api.updating import update

        workspace = self._open()
        return update(workspace, workspace.find(run), rows, name)

    def export(
        self, run: str | Run, out: str | Path, *, python: str = "3.12", force: bool = False
    ) -> Exported:
        """Write a folder that predicts offline. `python` is the version that Kaggle's image has."""
        from kagglekit.api.exporting import export

        workspace = self._open()
        return export(workspace, workspace.find(run), out, python, force)

    def split(self, out: str | Path, force: bool = False) -> Path:
        """Write the practice competition: train, test, sample and answers."""
        from kagglekit.api.exchange import split

        return split(self._open(), out, force)

    def download(self, force: bool = False) -> Path:
        from kagglekit.kaggle.download import download

        workspace = self._open()
        if not workspace.adapter.slug or workspace.is_demo:
            raise DataError(f"Kaggle does not host this data. Try `{workspace.command('train')}`.")
        return download(workspace.adapter.slug, workspace.downloads, workspace.reporter, force)

    def _open(self) -> Workspace:
        return Workspace(self._request, self._reporter, self._ask, self._forget_saved_settings)

    def _forget_saved_settings(self) -> None:
        self._request = self._request.once_saved()

    def _table_path(self, out: str | Path | None, force: bool) -> Path | None:
        from kagglekit.submission.writer import check_ending

        if not out:
            return None
        check_ending(Path(out))
        return writable_path(self._open(), out, force)

    def _as_users_frame(self, table: pl.DataFrame) -> Frame:
        return table if self._frames == "polars" else table.to_pandas()
