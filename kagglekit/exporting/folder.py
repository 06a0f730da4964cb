"""The three files of an export: the bundle, `predict.py` and a notebook."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from string import Template

from kagglekit.errors import DataError, listed
from kagglekit.exporting.contents import codes_of, copy_data, copy_run
from kagglekit.exporting.libraries import copy_library, copy_sources, modules_used
from kagglekit.exporting.serving import TEXT_MODEL, installed_versions
from kagglekit.features.forecast.public_holidays import Holidays
from kagglekit.features.sentence_model import ModelFiles
from kagglekit.features.steps import EMBEDDINGS
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.storage.atomic import write_json
from kagglekit.storage.folders import files_in

# One zip under another ending: Kaggle unpacks the archives that it recognises in a dataset, which
# would take a Run's own .zip and .gz files apart.
BUNDLE = "run.bundle"
FILES = (BUNDLE, "predict.py", "notebook.ipynb")
_ALWAYS_USED = ("python", "numpy", "pandas", "polars", "scipy")


@dataclass(frozen=True)
class Contents:
    """What went into an export."""

    runs: list[Run]
    libraries: dict[str, str]
    """Those that it carries, with their versions."""
    notes: list[str]


def write_export(
    folder: Path,
    store: RunStore,
    problem_of: Callable[[Run], Problem],
    run: Run,
    competition: str,
    python: str,
) -> Contents:
    """Fill an empty folder. `python` is the version that Kaggle's image has."""
    runs, parts = store.with_needed(run), folder / "parts"
    if imported := [each.label for each in runs if each.kind == "import"]:
        raise DataError(
            f"{listed(imported)} was imported, so it has no model for a hidden test set. Export a "
            "Run that is not made from it."
        )
    bytecode = sorted({name for each in runs for name in copy_run(store, each, parts / "home")})
    copy_data(runs, problem_of, parts / "home")
    modules = {name for each in runs for code in codes_of(each) for name in modules_used(code)}
    if any(step.name == Holidays.name for each in runs for step in each.recipe.features):
        modules.add("holidays")
    if any(step.name == EMBEDDINGS for each in runs for step in each.recipe.features):
        modules |= {"onnxruntime", "tokenizers"}
        _copy_text_model(parts / "home" / TEXT_MODEL)
    libraries, notes = copy_sources(modules, parts / "code"), []
    for name, library in libraries.items():
        if fault := copy_library(library, parts / "libraries" / name, python):
            notes.append(
                f"pip could not fetch {name} {library.version} for Python {python} ({fault}). "
                "There, predict.py will try the image's own, and stop if that gives other answers."
            )
    own_python = "{}.{}".format(*sys.version_info)
    if bytecode and python != own_python:
        notes.append(
            f"It will not run under Python {python}: the source of {listed(bytecode)} is no longer "
            "at hand. Export from the script or notebook that defines it, or train with "
            "file.py:name."
        )
    used = {name for each in runs for name in each.recipe.libraries} - {"kagglekit"}
    manifest = {
        "run": run.id,
        "python": own_python,
        "bytecode": bytecode,
        "carried": {name: library.version for name, library in libraries.items()},
        "versions": installed_versions(sorted({*used, *_ALWAYS_USED, *libraries})),
    }
    write_json(parts / "export.json", manifest)
    with zipfile.ZipFile(folder / BUNDLE, "w", strict_timestamps=False) as bundle:
        for file in files_in(parts):
            bundle.write(file, file.relative_to(parts))
    script = _filled("predict.py.txt", run=run.id, bundle=BUNDLE)
    (folder / "predict.py").write_text(script, encoding="utf-8")
    cell = _filled("notebook.py.txt", run=repr(run.id), competition=repr(competition))
    (folder / "notebook.ipynb").write_text(json.dumps(_notebook(cell), indent=1), encoding="utf-8")
    return Contents(runs, {name: each.version for name, each in libraries.items()}, notes)


def check_export(folder: Path) -> None:
    """Run it as Kaggle will: away from the user's folder and the modules on their path."""
    done = subprocess.run(
        [sys.executable, "predict.py", "--check"],
        cwd=folder,
        env={key: value for key, value in os.environ.items() if key != "PYTHONPATH"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise DataError(
            f"{done.stderr.strip()} Nothing was written. An export holds your modules, but no "
            "other file that they read."
        )


def _copy_text_model(folder: Path) -> None:
    files = ModelFiles.find()
    folder.mkdir()
    for file in (files.tokenizer, files.network):
        shutil.copyfile(file, folder / file.name)


def _filled(template: str, **values: str) -> str:
    return Template(Path(__file__).with_name(template).read_text("utf-8")).substitute(values)


def _notebook(source: str) -> dict[str, object]:
    cell = {"cell_type": "code", "execution_count": None, "source": source.splitlines(True)}
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return {
        "cells": [{**cell, "metadata": {}, "outputs": []}],
        "metadata": {"kernelspec": kernel},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
