"""A recipe's feature steps and extra rows, under the workspace's adapter and settings."""

from collections.abc import Sequence
from typing import Any

from kagglekit.features.catalog import plan_steps
from kagglekit.features.selection import Selection
from kagglekit.features.steps import Step
from kagglekit.io.tables import Say
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.training.extra_rows import ExtraRows, kept_extra_rows
from kagglekit.training.options import Options, as_list
from kagglekit.workspace.workspace import Workspace


def feature_steps(workspace: Workspace, problem: Problem, options: Options) -> list[Step]:
    dataset = problem.dataset
    return plan_steps(
        workspace.adapter,
        workspace.adapter_code,
        as_list(options.get("features", [])),
        dataset.side_tables,
        dataset.forecast is not None,
        Selection.of(options),
    )


def read_extra_rows(
    workspace: Workspace, say: Say, sources: Sequence[Any], problem: Problem
) -> ExtraRows | None:
    if not sources:
        return None
    return ExtraRows.read(
        sources, problem, workspace.adapter, workspace.settings, say, workspace.weigh
    )


def extra_rows_of(workspace: Workspace, say: Say, run: Run, problem: Problem) -> ExtraRows | None:
    """Those that the Run was trained with, read again."""
    if not run.recipe.extra_fingerprint:
        return None
    files = kept_extra_rows(workspace.store.folder(run.id), problem.dataset.layout)
    return read_extra_rows(workspace, say, files, problem)
