"""From a table of new rows to a Run's answers, in the submission's shape."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from kagglekit.data.conform import conform
from kagglekit.data.dataset import Dataset
from kagglekit.execution.workers import Workers
from kagglekit.io.tables import Say, read_table
from kagglekit.runs.run import Run
from kagglekit.runs.store import RunStore
from kagglekit.scoring.answers import decide
from kagglekit.submission.writer import submission_table
from kagglekit.training.prediction.predicting import Predictor
from kagglekit.training.prediction.resaved import formula_errors, in_known_spelling

Typed = tuple[Dataset, pl.Series, pl.DataFrame]
"""A Run's data, with the ids and the rows to predict in its types."""
RowsFor = Callable[[Run], Typed]


def answers_for(
    store: RunStore,
    dataset_of: Callable[[Run], Dataset],
    run: Run,
    source: Any,
    workers: Workers,
    scratch: Path,
    say: Say,
    checks_code: bool = True,
) -> pl.DataFrame:
    typed: dict[str, Typed] = {}

    def rows_for(member: Run) -> Typed:
        """A blend's members may have read the same data with other types."""
        if member.problem.snapshot not in typed:
            dataset = dataset_of(member)
            names = dict.fromkeys([dataset.layout.id, *dataset.test.columns])
            table = read_table(source, list(names), say)
            ids, rows = conform(dataset, table, say)
            for error in formula_errors(dataset, table):
                say(f"{error} They count as missing or unknown.")
            typed[member.problem.snapshot] = dataset, ids, in_known_spelling(dataset, rows, say)
        return typed[member.problem.snapshot]

    dataset, ids, _ = rows_for(run.as_fitted)
    predictions = Predictor(store, rows_for, workers, scratch, checks_code).predict(run)
    return submission_table(dataset.layout, ids, decide(dataset.layout, predictions, run.rules))
