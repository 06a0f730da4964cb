"""Everything that Kaggle would reject in a file, or accept and score terribly."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from kagglekit.data.layout import Layout, Target
from kagglekit.errors import DataError, listed
from kagglekit.io.headers import is_unnamed
from kagglekit.io.numbers import to_numbers
from kagglekit.io.tables import as_text, read_with_quirks
from kagglekit.metrics.metric import Metric
from kagglekit.scoring.answers import Arrays
from kagglekit.submission.cells import CellReader
from kagglekit.submission.faults import Fault, cell_faults, some_values
from kagglekit.wording import counted

if TYPE_CHECKING:
    from kagglekit.io.tables import Source

# Most files pass a check on their first rows, which saves looking at the rest.
_FIRST_ROWS = 1000


@dataclass(frozen=True)
class FileCheck:
    """A submission file's faults, and the answers that it holds."""

    faults: list[Fault]
    rows: int
    answers: tuple[np.ndarray, ...] | None
    """In the sample's row order, if the file has one clear answer for each of its ids."""


def check_submission(source: "Source", layout: Layout, sample: pl.DataFrame) -> FileCheck:
    """Every kind of fault at once. Only a file that is no table at all raises an error."""
    return check_table(*read_submission(source, layout), layout, sample)


def read_submission(source: "Source", layout: Layout) -> tuple[pl.DataFrame, list[str]]:
    numeric = [
        name
        for target in layout.targets
        if target.form in ("probabilities", "probability", "value")
        for name in target.columns
    ]
    return read_with_quirks(source, layout.header, numeric)


def check_table(
    table: pl.DataFrame, quirks: list[str], layout: Layout, sample: pl.DataFrame
) -> FileCheck:
    metric = layout.metric
    faults = [Fault("format", f"Kaggle wants plain CSV like the sample, but {q}.") for q in quirks]
    faults += _header_faults(table, layout)
    table, wanted = layout.with_id(table), as_text(layout.with_id(sample)[layout.id])
    has_ids = layout.id in table.columns
    in_order = has_ids and table[layout.id].equals(wanted)
    id_faults = _id_faults(table[layout.id], wanted) if has_ids and not in_order else []
    if table.height != len(wanted):
        message = f"The file has {counted(table.height, 'row')}, and the sample {len(wanted):,}."
        id_faults.insert(0, Fault("row-count", message))
    cells = CellReader(table, metric)
    answers = [read for target in layout.targets if (read := cells.read(target)) is not None]
    faults += id_faults + cells.faults
    if len(answers) == len(layout.targets):
        faults += _hard_prediction_faults(layout, answers, metric)
    if table.height != len(wanted) or not has_ids or not cells.readable:
        return FileCheck(faults, table.height, None)
    if not in_order:
        order = rows_of(wanted, without_point_zero(table[layout.id], wanted))
        if order.has_nulls() or len(order) != len(wanted):
            return FileCheck(faults, table.height, None)
        answers = [each[order.to_numpy()] for each in answers]
    if _is_sample(layout, answers, sample, metric):
        message = "The answers are the sample's own. Submit a model's predictions."
        faults.append(Fault("sample", message, wasteful=True))
    return FileCheck(faults, table.height, tuple(answers))


def rows_of(ids: pl.Series, among: pl.Series) -> pl.Series:
    """Each id's row among others, or null; an id that is there twice gets both rows."""
    rows = among.to_frame("id").with_row_index("row")
    return ids.to_frame("id").join(rows, on="id", how="left", maintain_order="left")["row"]


def without_point_zero(ids: pl.Series, wanted: pl.Series) -> pl.Series:
    """Read the id 7.0 as 7, unless the `wanted` ids are written so too."""
    pointed = r"\.0(\||$)"
    return ids if wanted.str.contains(pointed).any() else ids.str.replace_all(pointed, "${1}")


def _header_faults(table: pl.DataFrame, layout: Layout) -> list[Fault]:
    faults = []
    expected = set(layout.header)
    extra = [name for name in table.columns if name not in expected]
    if index := [name for name in extra if is_unnamed(name) or name in ("index", "level_0")]:
        place = table.columns.index(index[0]) + 1
        message = f"Column {place} is a data frame's index. Save the file with index=False."
        faults.append(Fault("index-column", message))
    if missing := [name for name in layout.header if name not in table.columns]:
        message = f"The header lacks {counted(len(missing), 'column')}: {listed(missing)}."
        faults.append(Fault("missing-column", message))
    if extra := [name for name in extra if name not in index]:
        message = f"The header has {counted(len(extra), 'column')} that the sample lacks"
        faults.append(Fault("extra-column", f"{message}: {listed(extra)}."))
    return faults


def _id_faults(ids: pl.Series, wanted: pl.Series) -> list[Fault]:
    given = ids.is_not_null()
    unknown = given & rows_of(ids, wanted.unique()).is_null()
    missing = wanted.filter(rows_of(wanted, ids.unique()).is_null())
    faults = [
        *cell_faults("empty-id", "with no id", [(ids, ~given)]),
        *cell_faults(
            "repeated-id", "with a repeated id", [(ids, given & ~ids.is_first_distinct())]
        ),
        *cell_faults("extra-id", "with an id that the sample lacks", [(ids, unknown)]),
    ]
    if len(missing):
        message = f"The file lacks {counted(len(missing), 'id')} of the sample"
        faults.append(Fault("missing-id", f"{message}: {some_values(missing)}."))
    return faults + _respelled_id(ids.filter(unknown), missing)


def _respelled_id(unknown: pl.Series, missing: pl.Series) -> list[Fault]:
    """The usual cause of ids that are both extra and missing: a trip through a number."""
    values = missing.str.replace_all("_", "").cast(pl.Float64, strict=False)
    originals = dict(zip(values, missing, strict=True))
    for text in unknown[:_FIRST_ROWS]:
        try:
            original = originals.get(float(text))
        except ValueError:
            continue
        if original is not None:
            how = "floats" if set(text) & set(".eE") else "numbers"
            message = f"Ids were rewritten as {how}, such as {text!r} for {original!r}."
            return [Fault("rewritten-id", f"{message} Read and write them as text.")]
    return []


def _hard_prediction_faults(layout: Layout, answers: Arrays, metric: Metric) -> list[Fault]:
    hard = [
        target.name
        for target, given in zip(layout.targets, answers, strict=True)
        if all(_is_hard(target, rows, metric.ranks_only) for rows in (given[:_FIRST_ROWS], given))
    ]
    if not hard or metric.custom:
        return []
    harm = "leave most rows tied" if metric.ranks_only else "cost more than honest ones"
    if metric.name.endswith("logloss"):
        harm = "cost 34.5 for each miss"
    message = (
        f"Every probability for {listed(hard)} is 0 or 1. Under {metric.name} such answers "
        f"{harm}. Submit probabilities, as predict_proba gives them."
    )
    return [Fault("hard-predictions", message, wasteful=True)]


def _is_hard(target: Target, answers: np.ndarray, ranks: bool) -> bool:
    if target.form not in ("probabilities", "probability"):
        return False
    # Answers clipped just inside 0 and 1 are hard too, unless a ranking metric can order them.
    given = answers[~np.isnan(answers)]
    extreme = np.minimum(np.abs(given), np.abs(given - 1)) < 1e-9
    return bool(given.size and extreme.all()) and not (ranks and len(np.unique(given)) > 2)


def _is_sample(layout: Layout, answers: Arrays, sample: pl.DataFrame, metric: Metric) -> bool:
    if not set(layout.header) <= set(sample.columns):
        return False
    for rows in (_FIRST_ROWS, sample.height):
        for target, given in zip(layout.targets, answers, strict=True):
            typed = as_text if target.form in ("label", "ordinal", "top-k") else to_numbers
            try:
                table = pl.DataFrame([typed(sample[name][:rows]) for name in target.columns])
            except DataError:
                return False
            own = CellReader(table, metric).read(target)
            if own is None or not np.array_equal(own, given[:rows]):
                return False
    return True
