"""`features`: the table that a model sees."""

from pathlib import Path

import polars as pl

from kagglekit.api.rebuilding import rebuilding
from kagglekit.errors import DataError, listed, nearest
from kagglekit.io.formulas import inert
from kagglekit.runs.run import Run
from kagglekit.training.data import TrainingData
from kagglekit.training.inspection.feature_table import feature_table
from kagglekit.training.options import Options
from kagglekit.workspace.outputs import writable_path, writing
from kagglekit.workspace.workspace import Workspace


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
    path = writable_path(workspace, out, force) if out else None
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
