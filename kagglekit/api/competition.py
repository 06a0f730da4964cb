"""One competition, with a method for each command."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack

from kagglekit.api import training
from kagglekit.api.leaderboard import Leaderboard, Verdict, leaderboard
from kagglekit.api.submitting import Sending, Submission, submit
from kagglekit.api.training import Options, Trained
from kagglekit.contracts.adapter import Adapter, Tables
from kagglekit.data.settings import Settings
from kagglekit.errors import DataError
from kagglekit.progress import Reporter
from kagglekit.runs.ranking import compare
from kagglekit.runs.run import Run
from kagglekit.workspace.outputs import free_path
from kagglekit.workspace.workspace import Ask, Workspace

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import polars as pl

    from kagglekit.api.checking import Score, Validation
    from kagglekit.api.reporting import Report

    Frame: TypeAlias = pd.DataFrame | pl.DataFrame
    Source: TypeAlias = str | Path | Frame


class Training(TypedDict, total=False):
    """The keywords that `train`, `submit` and `tune` share."""

    params: Mapping[str, Any]
    seed: int
    seeds: int
    refit: bool
    device: Literal["auto", "cpu", "gpu"]
    features: Any
    """A function or `file.py:name`, or a list of them."""
    extra_train: Source | None
    extra_weight: float
    budget: float | None
    cluster: Any
    """A Dask scheduler's address, or a Dask client."""
    name: str | None


class Competition:
    """What is said here about the competition is remembered in the workspace.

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
        said = Settings(
            metric=metric,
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
        self._workspace = Workspace(name, workspace, data, said, demo, Reporter(quiet), ask)
        self._frames = frames

    def __repr__(self) -> str:
        return f"<Competition {self._workspace.name} in {self._workspace.home}>"

    def train(self, model: Any = "auto", **options: Unpack[Training]) -> Run:
        return training.train_one(self._begin(), model, Options.of(options))

    def train_each(self, models: Sequence[Any], **options: Unpack[Training]) -> Trained:
        """Several models on features built once. One that fails does not stop the others."""
        return training.train(self._begin(), models, Options.of(options))

    def tune(self, model: Any, trials: int | None = None, **options: Unpack[Training]) -> Run:
        return training.tune(self._begin(), model, trials, Options.of(options))

    def blend(self, *runs: str | Run, method: str = "hill-climb", name: str | None = None) -> Run:
        """With no Run named, all single models of the leaderboard."""
        return training.blend(self._begin(), runs, method, name)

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
        **options: Unpack[Training],
    ) -> Submission:
        """Train `model`, or take a Run or a file; then write and check the submission.

        It goes to Kaggle only with `upload=True`, or with None and a yes from `ask`.
        """
        sending = Sending(upload, message, force, wait)
        return submit(self._begin(), model, run, file, out, sending, Options.of(options))

    def run(self, run: str = "best") -> Run:
        return self._begin().find(run)

    def leaderboard(self, trials: bool = False, refresh: bool = False) -> Leaderboard:
        """`refresh` asks Kaggle for pending scores and for its leaderboard."""
        return leaderboard(self._begin(), trials, refresh)

    def compare(self, first: str | Run, second: str | Run) -> Verdict:
        workspace = self._begin()
        return Verdict(**vars(compare(workspace.find(first), workspace.find(second))))

    def explore(self, out: str | Path | None = None, force: bool = False) -> Report:
        """Write an HTML page on the data. A notebook shows it inline."""
        from kagglekit.api.reporting import explore

        return explore(self._begin(), out, force)

    def report(
        self, run: str | Run = "best", out: str | Path | None = None, force: bool = False
    ) -> Report:
        """Write an HTML page on a Run. A notebook shows it inline."""
        from kagglekit.api.reporting import report

        return report(self._begin(), run, out, force)

    def remove(self, *runs: str | Run) -> list[Run]:
        """Delete Runs, unless a blend needs them. A tuned Run takes its trials along."""
        workspace = self._begin()
        return workspace.store.remove([workspace.find(run) for run in runs])

    def validate(self, file: Source) -> Validation:
        from kagglekit.api.checking import validate

        return validate(self._begin(), file)

    def score(
        self,
        file: Source,
        answers: Source | None = None,
        part: Literal["public", "private", "all"] | None = None,
    ) -> Score:
        from kagglekit.api.checking import score

        return score(self._begin(), file, answers, part)

    def folds(self, out: str | Path | None = None, force: bool = False) -> Frame:
        """Each training row's id and fold."""
        from kagglekit.api.exchange import folds_table

        path = self._out(out, force)
        return self._handed_over(folds_table(self._begin(), path))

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

        return import_predictions(self._begin(), oof, test, name, row_order, classes)

    def predictions(self, run: str | Run, part: Literal["oof", "test"] = "oof") -> Frame:
        """A Run's stored probabilities or values, by id."""
        from kagglekit.api.exchange import predictions_table

        workspace = self._begin()
        return self._handed_over(predictions_table(workspace, workspace.find(run), part))

    def predict(
        self, run: str | Run, rows: Source, out: str | Path | None = None, force: bool = False
    ) -> Frame:
        """Answers for new rows, in the submission's shape."""
        from kagglekit.api.exchange import predict

        path, workspace = self._out(out, force), self._begin()
        return self._handed_over(predict(workspace, workspace.find(run), rows, path))

    def split(self, out: str | Path, force: bool = False) -> Path:
        """Write the practice competition: train, test, sample and answers."""
        from kagglekit.api.exchange import split

        return split(self._begin(), out, force)

    def download(self, force: bool = False) -> Path:
        from kagglekit.kaggle.download import download

        workspace = self._begin()
        if not workspace.adapter.slug or workspace.demo_rows is not None:
            raise DataError(f"Kaggle does not host this data. Try `{workspace.command('train')}`.")
        return download(workspace.adapter.slug, workspace.downloads, workspace.reporter, force)

    def _begin(self) -> Workspace:
        self._workspace.begin()
        return self._workspace

    def _out(self, out: str | Path | None, force: bool) -> Path | None:
        from kagglekit.submission.writer import check_ending

        if not out:
            return None
        check_ending(Path(out))
        return free_path(self._workspace, out, force)

    def _handed_over(self, table: pl.DataFrame) -> Frame:
        return table if self._frames == "polars" else table.to_pandas()
