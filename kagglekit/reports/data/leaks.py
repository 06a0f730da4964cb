"""What tells the target in the training file, and won't or shouldn't on the test rows."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kagglekit.contracts.adapter import Tables
from kagglekit.io.headers import is_unnamed, matched
from kagglekit.io.numbers import is_missing_mark
from kagglekit.io.tables import as_text
from kagglekit.reports.data.survey import Survey
from kagglekit.reports.data.targets import target_by
from kagglekit.reports.drawing.page import Finding, Section
from kagglekit.reports.levels import is_ordered, levels_of, sampled
from kagglekit.reports.strength import level_codes
from kagglekit.wording import named, percent, shortened

_WORTH_TELLING = 0.02
_GIVEN_AWAY = 0.5
_TOO_GOOD = 0.97
_SHUFFLES, _SHUFFLED_ROWS = 1_000, 3_000


def leaks(survey: Survey, tables: Tables) -> Section:
    section = Section("Leaks")
    section.findings += _only_in_train(survey, tables)
    _check_order(survey, tables, section)
    # A series' key explains the target wherever the series differ in size.
    keys = survey.dataset.forecast.keys if survey.dataset.forecast else ()
    for column in survey.columns:
        if column.explains.max() > _TOO_GOOD and column.name not in keys:
            text = (
                f"{column.label} alone explains {_in_words(survey, column.explains)}. Check that "
                "it is known before the target is, and means the same in the test rows."
            )
            section.findings.append(Finding("check", "too-strong", text, [column.name]))
            break
    return section


def _only_in_train(survey: Survey, tables: Tables) -> Iterator[Finding]:
    dataset = survey.dataset
    placed = {*dataset.train.columns, *(target.name for target in survey.targets)}
    placed |= {
        name
        for in_test, name in matched(tables.test.columns, tables.train.columns).items()
        if name in placed or not is_missing_mark(as_text(tables.test[in_test])).all()
    }
    if not (names := [n for n in tables.train.columns if n not in placed and not is_unnamed(n)]):
        return
    text = f"Only in train, so left out of the features: {named(names)}."
    # Rows without a target are dropped on reading, and the others then no longer line up.
    if len(tables.train) == len(dataset.train_ids):
        cells = (tables.train[name].alias("").gather(survey.rows) for name in names)
        found = [survey.explained(level_codes(_typed(each))) for each in cells]
        best = int(np.max(found, axis=1).argmax())
        if found[best].max() > _GIVEN_AWAY:
            text += (
                f" {shortened(names[best])} alone explains {_in_words(survey, found[best])}: "
                "a model that used it would look good locally and fail on the test rows."
            )
    yield Finding("check", "train-only", text, names)


def _check_order(survey: Survey, tables: Tables, section: Section) -> None:
    for what, values, columns in _orders(survey, tables):
        explains = survey.explained(level_codes(values.gather(survey.rows)))
        if explains.max() < _WORTH_TELLING or _by_chance(survey, values, int(explains.argmax())):
            continue
        text = f"The {what} explains {_in_words(survey, explains)}."
        if cause := _sorted_by(survey, values):
            text += f" It follows {shortened(cause)}, so that is a trend and not a leak."
            section.findings.append(Finding("note", "order", text, [cause]))
        elif columns and _numbered_by_us(survey, tables, values):
            text += (
                " It numbers the rows of the labelled table, which was in order. It is no "
                "feature, and the practice split is random, so that does no harm."
            )
            section.findings.append(Finding("note", "order", text, columns))
        else:
            text += (
                " Unless the test rows were put in order the same way, a feature made from it, "
                "or folds cut without shuffling, will mislead you."
            )
            section.findings.append(Finding("alarm", "leak", text, columns))
        title = f"By {columns[0]}" if columns else "By row number"
        section.panels.append(target_by(survey, title, levels_of(values, 12), explains.argmax()))
    if not section.panels:
        text = "Neither the id nor the row order predicts the target."
        section.findings.append(Finding("clear", "leak", text))


def _orders(survey: Survey, tables: Tables) -> Iterator[tuple[str, pl.Series, list[str]]]:
    """The id and the row order, as one where they agree: words, values and columns for each."""
    dataset, name = survey.dataset, survey.dataset.id_column
    if name in tables.train.columns and name not in dataset.train.columns:
        ids = _typed(dataset.train_ids)
        ids = ids if is_ordered(ids) else ids.rank("dense")
        if _sorted(ids):
            yield f"id column ({shortened(name)}), like the row order,", ids, [name]
            return
        yield f"id column ({shortened(name)})", ids, [name]
    yield "row order", pl.int_range(1, len(dataset.train_ids) + 1, eager=True), []


def _numbered_by_us(survey: Survey, tables: Tables, ids: pl.Series) -> bool:
    """Whether these are a practice competition's ids, which count all rows from 0."""
    rows = len(ids) + len(survey.dataset.test_ids)
    return tables.answers is not None and ids.dtype.is_float() and ids.is_between(0, rows - 1).all()


def _by_chance(survey: Survey, values: pl.Series, target: int) -> bool:
    """Whether a shuffle of the rows does half as well, as with few rows or a rare class."""
    rows = sampled(len(values), _SHUFFLED_ROWS)
    explained, codes = survey.explained_on(rows), level_codes(values.gather(rows))
    random, found = np.random.default_rng(0), explained(codes)[target]
    return any(explained(random.permutation(codes)).max() >= found / 2 for _ in range(_SHUFFLES))


def _sorted_by(survey: Survey, values: pl.Series) -> str | None:
    """The strongest column that is in the same order."""
    order = survey.rows[values.gather(survey.rows).arg_sort().to_numpy()]
    for column in survey.columns:
        if column.distinct > 1 and _sorted(column.train.gather(order).drop_nulls()):
            return column.name
    return None


def _sorted(values: pl.Series) -> bool:
    return values.is_sorted() or values.is_sorted(descending=True)


def _typed(text: pl.Series) -> pl.Series:
    numbers = text.cast(pl.String).cast(pl.Float64, strict=False)
    return numbers if numbers.count() > 0.9 * text.count() else text


def _in_words(survey: Survey, explains: np.ndarray) -> str:
    name = survey.targets[explains.argmax()].name
    return f"{percent(explains.max())} of the variance of {shortened(name)}"
