"""The part of a workspace that predicting needs. No labels, but those in a block's state."""

from collections.abc import Callable
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path
from shutil import copyfile

from kagglekit.data.snapshot import save_dataset
from kagglekit.exporting.functions import is_pickle, make_portable
from kagglekit.metrics.draws import UNWEIGHTED
from kagglekit.runs.problem import Problem, snapshot_folder
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore, as_record, from_record, write_run
from kagglekit.storage.folders import checksum
from kagglekit.storage.records import write_record
from kagglekit.training.fits import predicting_folds
from kagglekit.user_code import Code

_NOT_NEEDED = ("oof-*", "extra*", "insight.json", "fits/*/log.txt")


def codes_of(run: Run) -> list[Code]:
    recipe = run.recipe
    codes = [recipe.model, recipe.param_objects, *(step.code for step in recipe.features)]
    return [code for code in codes if code]


def copy_run(store: RunStore, run: Run, home: Path) -> list[str]:
    """Copy what predicting needs of a Run. Returns the functions that it holds only as bytecode."""
    store.verify(run)
    source, folder = store.folder(run.id), RunStore(home).folder(run.id)
    folds = predicting_folds(run.recipe, run.as_fitted.problem.fold_count)
    checksums, bytecode = {}, []
    for name, expected in run.checksums.items():
        part, _, rest = name.partition("/")
        is_spare_fit = part == "fits" and int(rest.partition("-")[0]) not in folds
        if is_spare_fit or any(fnmatch(name, pattern) for pattern in _NOT_NEEDED):
            continue
        (copy := folder / name).parent.mkdir(parents=True, exist_ok=True)
        copyfile(source / name, copy)
        if is_pickle(copy):
            bytecode += make_portable(copy, lambda: [code.load() for code in codes_of(run)])
            expected = checksum(copy)
        checksums[name] = expected
    # Forget the user's own files, so that the export's check runs the copies, as Kaggle will.
    record = as_record(replace(run, checksums=checksums))
    recipe = record["recipe"]
    for code in [recipe["model"], *(step["code"] for step in recipe["features"])]:
        if code:
            code["original"] = None
    write_run(folder, from_record(record, folder))
    return bytecode


def copy_data(runs: list[Run], problem_of: Callable[[Run], Problem], home: Path) -> None:
    """Each snapshot without its labels and weights, and with the side tables that are read."""
    for run in {run.as_fitted.problem.snapshot: run.as_fitted for run in runs}.values():
        dataset, folder = problem_of(run).dataset, snapshot_folder(home, run.problem)
        sides = dataset.side_tables
        steps = [step for each in runs for step in each.recipe.features]
        read = {name for step in steps for name in step.params.get("tables", ())}
        tables = {name: table for name, table in sides.tables.items() if name in read}
        unlabelled = replace(
            dataset,
            truth=tuple(each[:0] for each in dataset.truth),
            weight_name=None,
            row_data=UNWEIGHTED,
            split_column=None,
            side_tables=replace(sides, tables=tables),
        )
        save_dataset(unlabelled, folder)
        if declaration := dataset.layout.metric.declaration:
            write_record(folder / "metric.json", asdict(replace(declaration, takes_rows=False)))
