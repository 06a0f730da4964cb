"""Faults of the table itself, counted on all rows."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from kagglekit.errors import listed
from kagglekit.reports.data.survey import Survey, SurveyedColumn
from kagglekit.reports.drawing.page import Finding, Severity
from kagglekit.reports.levels import numbers_of, spelled
from kagglekit.wording import amount, counted, named, percent, shortened

# An outlier is this many times as far from the median as the next one in.
_LEAP = 10
_DISTINCT_IN_BULK = 20
_MOST_OUTLIER_FINDINGS = 3
_NOTABLE_SHARE = 0.05
_NEARLY_UNIQUE = 0.9


def faults(survey: Survey) -> Iterator[Finding]:
    columns = survey.columns
    yield from _outliers([column for column in columns if column.kind == "number"])
    yield from _unseen([column for column in columns if column.kind in ("category", "code")])
    yield from _missing(columns)
    yield from _repeated_rows(survey)
    yield from _constant_or_copied(columns)


def _outliers(columns: list[SurveyedColumn]) -> Iterator[Finding]:
    found = sorted(filter(None, map(_outliers_in, columns)), key=lambda each: -each[0])
    yield from (finding for _, finding in found[:_MOST_OUTLIER_FINDINGS])
    if rest := [finding.columns[0] for _, finding in found[_MOST_OUTLIER_FINDINGS:]]:
        yield Finding("check", "outliers", f"Far-off values also occur in {named(rest)}.", rest)


def _outliers_in(column: SurveyedColumn) -> tuple[float, Finding] | None:
    """Values beyond a wide gap, with its width. A long tail has no such gap."""
    train, test = numbers_of(column.train), numbers_of(column.test)
    distinct = np.unique(np.concatenate([train, test]))
    if len(distinct := distinct[~np.isnan(distinct)]) < _DISTINCT_IN_BULK:
        return None
    centre = np.median(distinct)
    outermost = np.sort(np.abs(distinct - centre))[-max(4, len(distinct) // 100) :]
    leaps = outermost[1:] / outermost[:-1]
    if leaps.max() < _LEAP:
        return None
    reach = outermost[(leaps >= _LEAP).argmax()]
    far = np.abs(distinct - centre) > reach
    values, bulk = distinct[far], distinct[~far]
    in_train, in_test = (int(np.isin(side, values).sum()) for side in (train, test))
    low, high = (amount(each, 5) for each in bulk[[0, -1]])
    text = (
        f"{column.label} = {named(spelled(values, column.train), 3)} in "
        f"{counted(in_train, 'training row')} and {counted(in_test, 'test row')}, while all other "
        f"values lie from {low} to {high}. That may be an error, or a code for a missing value."
    )
    return leaps.max(), Finding("check", "outliers", text, [column.name])


def _unseen(columns: list[SurveyedColumn]) -> Iterator[Finding]:
    found: dict[Severity, list[tuple[float, str, str]]] = {"check": [], "note": []}
    for column in columns:
        train, test = column.train, column.test.drop_nulls()
        new = test.filter(~test.is_in(train.drop_nulls().unique().implode()))
        # In a random split, a test value is new as often as a training value is the only one.
        share, usual = len(new) / len(column.test), train.is_unique().to_numpy().mean()
        if not share or usual > _NEARLY_UNIQUE:
            continue
        noise = (share * (1 / len(train) + 1 / len(column.test))) ** 0.5
        surprising = share - usual > max(_NOTABLE_SHARE / 5, 4 * noise)
        words = f"{column.label} ({percent(share)}, such as {shortened(new.mode().sort()[0])})"
        found["check" if surprising else "note"].append((share, words, column.name))
    advice = {
        "check": "A random split gives fewer, so the host may have split by group or time.",
        "note": "A random split gives as many.",
    }
    for level, entries in found.items():
        if entries:
            _, parts, names = zip(*sorted(entries, reverse=True), strict=True)
            text = f"Test rows with a category that train lacks: {listed(parts, 3)}."
            yield Finding(level, "unseen", f"{text} {advice[level]}", list(names))


def _missing(columns: list[SurveyedColumn]) -> Iterator[Finding]:
    incomplete = sorted(
        (each for each in columns if any(each.missing)),
        key=lambda each: -(each.missing[0] or each.missing[1]),
    )
    if uneven := list(filter(_is_uneven, incomplete)):
        parts = [
            f"{each.label} ({' against '.join(map(percent, each.missing))})" for each in uneven
        ]
        text = f"Values are missing at another rate in train than in test: {listed(parts)}."
        yield Finding("check", "uneven-gaps", text, [each.name for each in uneven])
    if incomplete:
        parts = [
            f"{each.label} ({percent(each.missing[0] or each.missing[1])})" for each in incomplete
        ]
        text = f"Values are missing in {counted(len(incomplete), 'column')}: {listed(parts)}."
        yield Finding("note", "gaps", text, [each.name for each in incomplete])


def _is_uneven(column: SurveyedColumn) -> bool:
    (train, test), sizes = column.missing, np.array([len(column.train), len(column.test)])
    pooled = np.average(column.missing, weights=sizes)
    noise = (pooled * (1 - pooled) * (1 / sizes).sum()) ** 0.5
    return abs(train - test) > max(_NOTABLE_SHARE, 5 * noise)


def _repeated_rows(survey: Survey) -> Iterator[Finding]:
    dataset = survey.dataset
    train, test = dataset.train.hash_rows(), dataset.test.hash_rows()
    rows = pl.DataFrame({"row": train, "truth": pl.DataFrame(list(dataset.truth)).hash_rows()})
    sentences = []
    if repeats := len(rows) - train.n_unique():
        exact = len(rows) - rows.n_unique()
        sentences.append(
            f"The features of {counted(repeats, 'training row')} ({percent(repeats / len(rows))}) "
            f"repeat an earlier row's; in {exact:,}, the target does too."
        )
    if shared := int(test.is_in(train.implode()).sum()):
        sentences.append(
            f"The features of {counted(shared, 'test row')} ({percent(shared / len(test))}) "
            "also occur in train."
        )
    if sentences:
        yield Finding("note", "duplicates", " ".join(sentences))


def _constant_or_copied(columns: list[SurveyedColumn]) -> Iterator[Finding]:
    constant, alike = [], defaultdict(list)
    for column in columns:
        if column.train.n_unique() == 1:
            constant.append(column.name)
        else:
            alike[hash(column.train.hash().to_numpy().tobytes())].append(column.name)
    if constant:
        text = f"Constant in train, so there is nothing to learn from: {named(constant)}."
        yield Finding("note", "constant", text, constant)
    if copies := [names for names in alike.values() if len(names) > 1]:
        parts = [
            f"{shortened(copy)} = {shortened(first)}" for first, *rest in copies for copy in rest
        ]
        text = f"Columns that are copies of another in train: {listed(parts)}."
        yield Finding("note", "copies", text, [name for names in copies for name in names])
