"""`features`, and the features of stored Runs built again."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from kagglekit.errors import DataError, listed, nearest
from kagglekit.execution.workers import Workers
from kagglekit.features.catalog import plan_steps
from kagglekit.features.fitted import is_outdated
from kagglekit.features.selection import Selection
from kagglekit.io.formulas import inert
from kagglekit.runs.problem import Problem
from kagglekit.runs.recipe import Recipe
from kagglekit.runs.run import Run
from kagglekit.storage.atomic import scratch_folder
from kagglekit.storage.cache import Cache
from kagglekit.storage.libraries import core_libraries
from kagglekit.storage.locks import KeyedLocks
from kagglekit.training.data import TrainingData
from kagglekit.training.extra_rows import ExtraRows, kept_extra_rows
from kagglekit.training.feature_table import feature_table
from kagglekit.training.options import Options, as_list
from kagglekit.training.pseudo import PseudoLabels
from kagglekit.training.replay import Replay
from kagglekit.workspace.outputs import free_path, writing
from kagglekit.workspace.workspace import Workspace


class Rebuilder:
    """Builds each Run's features once, and from the cache where it still holds them."""

    def __init__(self, workspace: Workspace, cache: Cache, scratch: Path) -> None:
        self._workspace, self._cache, self._scratch = workspace, cache, scratch
        self._built: dict[str, TrainingData] = {}
        self._building = KeyedLocks()

    def of_run(self, run: Run) -> TrainingData:
        with self._building[run.id]:
            if run.id not in self._built:
                self._built[run.id] = self._build(run)
        return self._built[run.id]

    def of_options(self, options: Options) -> TrainingData:
        workspace = self._workspace
        problem, own = workspace.problem, as_list(options.get("features", []))
        sides, is_forecast = problem.dataset.side_tables, problem.dataset.forecast is not None
        selection = Selection.of(options)
        steps = plan_steps(
            workspace.adapter, workspace.adapter_code, own, sides, is_forecast, selection
        )
        data = self._data(problem, Recipe(features=tuple(steps), selection=selection), None)
        data.check_selection(workspace.reporter.warn)
        return data

    def _build(self, run: Run) -> TrainingData:
        workspace, recipe, extra = self._workspace, run.recipe, None
        rebuild = f"Rebuild it: {workspace.command('train', '--like', run.id)}"
        if run.parent:
            raise DataError(f"{run.label} is an update, and has no folds. Name {run.parent}.")
        workspace.store.verify(run, "code/")
        if is_outdated(recipe.features):
            raise DataError(
                f"{run.label} was made with an earlier version of the features. {rebuild}"
            )
        problem = workspace.problem_of(run)
        if recipe.extra_fingerprint:
            files = kept_extra_rows(workspace.store.folder(run.id), problem.dataset.layout)
            adapter, settings = workspace.adapter, workspace.settings
            extra = ExtraRows.read(
                files, problem, adapter, settings, lambda _: None, workspace.weigh
            )
            if extra.fingerprint != recipe.extra_fingerprint:
                raise DataError(
                    f"Today's settings read {run.label}'s extra rows otherwise. {rebuild}"
                )
        return self._data(problem, recipe, extra)

    def _data(self, problem: Problem, recipe: Recipe, extra: ExtraRows | None) -> TrainingData:
        # The cache's keys hold only the core's libraries, where a Run also lists its model's.
        recipe = replace(recipe, libraries=core_libraries())
        return TrainingData(problem, recipe, extra, self._cache, self._scratch)


@contextmanager
def rebuilding(workspace: Workspace) -> Iterator[Rebuilder]:
    with scratch_folder(workspace.home / "scratch") as scratch:
        yield Rebuilder(workspace, Cache(workspace.home / "cache", scratch), scratch)


@contextmanager
def replaying(workspace: Workspace, rebuilder: Rebuilder) -> Iterator[Replay]:
    with closing(Workers(workspace.home / "logs")) as workers:
        yield Replay(workspace.store, rebuilder.of_run, workers)


def pseudo_labels(
    workspace: Workspace, problem: Problem, teacher: Run, cache: Cache, scratch: Path
) -> PseudoLabels:
    with (
        replaying(workspace, Rebuilder(workspace, cache, scratch)) as replay,
        workspace.reporter.stage(f"Labelling the test rows with {teacher.label}"),
    ):
        return PseudoLabels(problem, teacher, replay, cache, workspace.reporter.note)


def features_table(
    workspace: Workspace,
    wanted: str | Run | None,
    options: Options,
    fold: int | None,
    test: bool,
    target: str | None,
    out: str | Path | None,
    force: bool,
) -> pl.DataFrame:
    if out and Path(out).suffix.lower() not in (".csv", ".parquet"):
        raise DataError(f"{out} must end in .csv or .parquet. Rename it.")
    path = free_path(workspace, out, force) if out else None
    run = None if wanted is None else _single_model(workspace, workspace.find(wanted), options)
    with rebuilding(workspace) as rebuilder, workspace.reporter.stage("Building features"):
        data = rebuilder.of_run(run) if run else rebuilder.of_options(options)
        folds = data.problem.folds
        if fold is not None and not 1 <= fold <= folds.count:
            raise DataError(
                f"There is no fold {fold}. Give one from 1 to {folds.count}: one more than in the "
                "file that `folds` writes."
            )
        is_refit = test and fold is None and (data.recipe.refit or folds.ordered)
        place = folds.count if is_refit else (fold or 1) - 1
        workspace.reporter.note(_which_fit(place, folds.count))
        table = feature_table(data, place, _target(data, target), "test" if test else "fold")
    if path:
        with writing(workspace, path) as draft:
            _write(table, draft)
    return table


def _single_model(workspace: Workspace, run: Run, options: Options) -> Run:
    if options:
        raise DataError(
            f"The features of {run.label} are settled. Leave out the Run, or --features, --drop "
            "and --keep."
        )
    members = [workspace.store.read(id) for id in run.members]
    if run.kind == "blend":
        names = listed(member.label for member in members)
        raise DataError(
            f"{run.label} is a blend, and has no table of its own. Name one of {names}."
        )
    if run.kind == "import":
        raise DataError(
            f"{run.label} was imported, so its features are not known. Name another Run."
        )
    return members[0] if members else run


def _which_fit(place: int, count: int) -> str:
    if place == count:
        return "The columns are those of the refit on all training rows."
    return (
        f"The columns are those of fold {place + 1}/{count}, "
        f"which is {place} in the file that `folds` writes."
    )


def _target(data: TrainingData, name: str | None) -> int:
    names = [target.name for target in data.problem.dataset.layout.targets]
    if name is not None and name not in names:
        raise DataError(f"There is no target {name!r}. {nearest(name, names)}")
    return 0 if name is None else names.index(name)


def _write(table: pl.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".parquet":
        table.write_parquet(path)
    else:
        pl.DataFrame(
            [inert(each) if each.dtype == pl.String else each for each in table]
        ).write_csv(path)
