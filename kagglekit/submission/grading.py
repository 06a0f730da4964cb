"""Kaggle's number for a submission, given the true answers."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from kagglekit.data.labels import class_numbers_of_truth, flags
from kagglekit.data.layout import Layout, Target
from kagglekit.errors import DataError, SubmissionError, listed
from kagglekit.io.discovery import USAGE
from kagglekit.io.headers import matched
from kagglekit.io.numbers import is_missing_mark, to_numbers
from kagglekit.io.tables import as_text, read_table
from kagglekit.metrics.draws import UNWEIGHTED, RowData
from kagglekit.scoring.answers import Arrays, score
from kagglekit.submission.faults import some_values
from kagglekit.submission.validator import check_table, read_submission, rows_of, without_point_zero
from kagglekit.wording import counted

if TYPE_CHECKING:
    from kagglekit.io.tables import Source

Usage = Literal["public", "private", "all"]


def read_answers(source: "Source", layout: Layout, part: Usage = "all") -> pl.DataFrame:
    """The answers' rows in one part; all of them if there is no Usage column."""
    own = dict.fromkeys([*layout.id_names, *(target.name for target in layout.targets)])
    table = read_table(source, list(own))
    table = table.rename(matched(table.columns, {*own, *layout.header, USAGE}))
    table = layout.with_id(table)
    if layout.id not in table.columns:
        raise DataError(
            f"The answers have no column {listed(map(repr, layout.id_names))}, only "
            f"{listed(table.columns)}. Name their id column as the sample does."
        )
    ids = table[layout.id]
    if len(bad := ids.filter(ids.is_null() | ~ids.is_first_distinct())):
        raise DataError(
            f"The answers have empty or repeated ids: {some_values(bad)}. Keep one row for each."
        )
    if USAGE in table.columns and USAGE not in (*own, *layout.header):
        table = table.filter(_in_part(table[USAGE], part))
    if table.is_empty():
        raise DataError(f"The answers have no rows to score in the part {part!r}.")
    return table


def labels_of(table: pl.DataFrame, layout: Layout) -> tuple[pl.Series, tuple[np.ndarray, ...]]:
    """The ids and the truth in what `read_answers` gave."""
    truth = tuple(_truth(table, target, len(layout.targets) > 1) for target in layout.targets)
    return table[layout.id], truth


def grade(
    source: "Source",
    layout: Layout,
    sample: pl.DataFrame | None,
    ids: pl.Series,
    truth: Arrays,
    others: Sequence[str] = (),
    row_data: Callable[[np.ndarray], RowData] = lambda places: UNWEIGHTED,
) -> dict[str, float]:
    """The score under the layout's metric, then under the `others`.

    Without a sample, the file may have any ids as long as those of the answers are among them.
    `row_data` is given the answers' places in the sample.
    """
    table, quirks = read_submission(source, layout)
    if sample is None:
        keyed = layout.with_id(table)
        own = keyed[layout.id].drop_nulls() if layout.id in keyed.columns else ids
        sample = (
            pl.concat([without_point_zero(own, ids), ids])
            .unique(maintain_order=True)
            .to_frame(layout.id)
        )
    wanted = as_text(layout.with_id(sample)[layout.id])
    in_order = ids.equals(wanted)
    rows = (
        pl.int_range(len(ids), eager=True)
        if in_order
        else rows_of(without_point_zero(ids, wanted), wanted)
    )
    if len(unknown := ids.filter(rows.is_null())):
        raise DataError(
            f"The answers have {counted(len(unknown), 'id')} that the sample lacks: "
            f"{some_values(unknown)}. Give the answers and the data of one test set."
        )
    checked = check_table(table, quirks, layout, sample)
    if checked.answers is None:
        faults = "".join(f"\n  {fault.message}" for fault in checked.faults if not fault.wasteful)
        raise SubmissionError(f"The submission can't be scored until it is mended:{faults}")
    order = rows.to_numpy()
    answers = [each if in_order else each[order] for each in checked.answers]
    data = row_data(order)
    scores = {name: score(layout, truth, answers, name, data) for name in others}
    return {layout.metric.name: score(layout, truth, answers, data=data), **scores}


def _in_part(usage: pl.Series, part: Usage) -> pl.Series:
    said = usage.fill_null("").str.strip_chars().str.to_lowercase().str.strip_suffix("test")
    if len(odd := usage.filter(~said.is_in(["public", "private", "ignored"]))):
        raise DataError(
            f"The answers' {USAGE} column holds {some_values(odd.unique(maintain_order=True))}. "
            "Each row must be Public, Private or Ignored."
        )
    return said != "ignored" if part == "all" else said == part


def _truth(table: pl.DataFrame, target: Target, may_have_gaps: bool) -> np.ndarray:
    present = set(table.columns)
    if target.form == "probabilities" and present >= set(target.columns):
        return _one_hot(table, target)
    names = [target.name] if target.form == "probabilities" else [target.name, *target.columns]
    if (name := next((name for name in names if name in present), None)) is None:
        raise DataError(
            f"The answers have neither a column {target.name!r} nor the sample's "
            f"{listed(target.columns)}, only {listed(table.columns)}. Rename the one to score on."
        )
    column = table[name]
    if target.form == "value":
        read = to_numbers(column)
        bad, wanted = ~read.is_finite().fill_null(False), "numbers"
    else:
        read = class_numbers_of_truth(column, target.classes)
        if read.has_nulls() and target.form == "probability":
            # Answers in the sample's shape say 1 for the positive class, whatever its label.
            read = read if flags(column).has_nulls() else flags(column)
        bad, wanted = read.is_null(), f"among the classes {listed(target.classes, 8)}"
    if may_have_gaps:
        bad &= ~is_missing_mark(column)
    if bad.any():
        raise DataError(
            f"In the answers, {counted(int(bad.sum()), 'value')} of {name!r} should be {wanted}: "
            f"{some_values(column.filter(bad))}. Mend or remove those rows."
        )
    return read.fill_null(np.nan if target.form == "value" else -1).to_numpy()


def _one_hot(table: pl.DataFrame, target: Target) -> np.ndarray:
    ones = np.stack([flags(table[name]).fill_null(2).to_numpy() for name in target.columns])
    if len(bad := np.flatnonzero(ones.sum(axis=0) != 1)):
        raise DataError(
            f"In the answers, {counted(len(bad), 'row')} should have a single 1 and otherwise 0s, "
            f"such as {listed(table.row(int(bad[0])))}. Is this a submission, and not the answers?"
        )
    return ones.argmax(axis=0).astype(np.int32)
