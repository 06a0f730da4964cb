"""A competition's metric. A custom one's code runs only for a score, and only if it is accepted."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from kagglekit.extensions import is_reference
from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.custom import declared_metric
from kagglekit.metrics.metric import Declaration, Metric
from kagglekit.runs.migrations import inferred_declaration
from kagglekit.runs.problem import Problem, snapshot_folder
from kagglekit.runs.run import ProblemInfo
from kagglekit.runs.store import RunStore
from kagglekit.storage.digests import code_digest
from kagglekit.storage.records import intact, read_record

Check = Callable[[str], None]
"""Raises unless the code at a `file.py:name` may run."""

_REMEDY = "Delete its snapshot; the next `train` on the same data writes it again."


def current_metric(name: str, home: Path, last: ProblemInfo | None, check: Check) -> Metric:
    """The metric that the settings name. The Runs of the `last` Problem may have a copy of it."""
    if not is_reference(name):
        return find_metric(name)
    script = Path(name.rpartition(":")[0]).expanduser()
    if last and last.metric == Path(name).name:
        for info in {run.problem for run in RunStore(home).all() if run.problem.id == last.id}:
            copy = _saved_script(home, info)
            if copy.exists() and (not script.is_file() or code_digest(script) == code_digest(copy)):
                return stored_metric(name, home, info, check)
    return _loaded(name, check)


def stored_metric(name: str, home: Path, info: ProblemInfo, check: Check) -> Metric:
    """The metric that a snapshot was made with: the user's file, until it moves or changes."""
    if not is_reference(name):
        return find_metric(name)
    file, _, function = name.rpartition(":")
    script, copy = Path(file), _saved_script(home, info)
    folder = snapshot_folder(home, info)
    with intact(folder, _REMEDY):
        if not script.is_file() or code_digest(script) != code_digest(copy):
            name = f"{copy}:{function}"
        if (record := folder / "metric.json").exists():
            declaration = read_record(record, _REMEDY)
        else:
            declaration = inferred_declaration(folder, copy, function, info.higher_is_better)
        return declared_metric(name, Declaration(**declaration), lambda: _loaded(name, check))


def ready_to_score(problem: Problem, check: Check) -> Problem:
    """With its metric loaded now, so that a refusal or a fault comes before any training."""
    layout = problem.dataset.layout
    if not layout.metric.custom:
        return problem
    layout = replace(layout, metric=_loaded(layout.metric.name, check))
    return replace(problem, dataset=replace(problem.dataset, layout=layout))


def _loaded(name: str, check: Check) -> Metric:
    check(name)
    return find_metric(name)


def _saved_script(home: Path, info: ProblemInfo) -> Path:
    return snapshot_folder(home, info) / "metric" / info.metric.rpartition(":")[0]
