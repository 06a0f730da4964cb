"""Faults of the table itself, counted on all rows."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from kagglekit.reports.data.survey import Column, Survey
from kagglekit.reports.drawing.page import Finding
from kagglekit.reports.levels import numbers_of
from kagglekit.reports.wording import amount, counted, named, percent, shortened

# A stray value is this many times as far from the median as the next one in.
_LEAP = 10
_DISTINCT_IN_BULK = 20
_MOST_STRAYS = 3
_NOTABLE_SHARE = 0.05


def faults(survey: Survey) -> Iterator[Finding]:
    columns = survey.columns
    yield from _strays([column for column in columns if column.kind == "number"])
    yield from _unseen([column for column in columns if column.kind == "category"])
    yield from _gaps(columns)
    yield from _repeated_rows(survey)
    yield from _idle(columns)


def _strays(columns: list[Column]) -> Iterator[Finding]:
    found = sorted(filter(None, map(_stray, columns)), key=lambda each: -each[0])
    yield from (finding for _, finding in found[:_MOST_STRAYS])
    if rest := [finding.columns[0] for _, finding in found[_MOST_STRAYS:]]:
        yield Finding("check", "outliers", f"Far-off values also occur in {named(rest)}.", rest)


def _stray(column: Column) -> tuple[float, Finding] | None:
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
    text = (
        f"{column.label} = {named(map(amount, values), 3)} in {counted(in_train, 'training row')} "
        f"and {counted(in_test, 'test row')}, while all other values lie from {amount(bulk[0])} to "
        f"{amount(bulk[-1])}. That may be an error, or a code for a missing value."
    )
    return leaps.max(), Finding("check", "outliers", text, [column.name])


def _unseen(columns: list[Column]) -> Iterator[Finding]:
    surprising, expected = [], []
    for column in columns:
        train, test = column.train, column.test.drop_nulls()
        if not len(new := test.filter(~test.is_in(train.drop_nulls().unique().implode()))):
            continue
        # In a random split, a test value is new as often as a training value is the only one.
        share, usual = len(new) / len(column.test), train.is_unique().sum() / len(train)
        noise = (share * (1 / len(train) + 1 / len(column.test))) ** 0.5
        if share - usual > max(_NOTABLE_SHARE / 5, 4 * noise):
            surprising.append((share, column, new))
        else:
            expected.append((share, column, new))
    advice = {
        "check": "That is more than a random split would give, so a model learns less from these "
        "columns than shuffled folds suggest.",
        "note": "A random split would give as many.",
    }
    for level, found in zip(("check", "note"), (surprising, expected), strict=True):
        if found:
            found.sort(key=lambda each: -each[0])
            parts = [f"{column.label} ({percent(share)})" for share, column, _ in found]
            text = (
                f"Some test rows hold categories that train lacks, such as "
                f"{shortened(found[0][2].mode().min())}: {named(parts)}. {advice[level]}"
            )
            yield Finding(level, "unseen", text, [column.name for _, column, _ in found])


def _gaps(columns: list[Column]) -> Iterator[Finding]:
    gappy = sorted((each for each in columns if any(each.gaps)), key=lambda each: -max(each.gaps))
    if uneven := list(filter(_is_uneven, gappy)):
        parts = [f"{each.label} ({' against '.join(map(percent, each.gaps))})" for each in uneven]
        text = f"Values are missing at another rate in train than in test: {named(parts)}."
        yield Finding("check", "uneven-gaps", text, [each.name for each in uneven])
    if gappy:
        parts = [f"{each.label} ({percent(each.gaps[0] or each.gaps[1])})" for each in gappy]
        text = f"Values are missing in {counted(len(gappy), 'column')}: {named(parts)}."
        yield Finding("note", "gaps", text, [each.name for each in gappy])


def _is_uneven(column: Column) -> bool:
    (train, test), sizes = column.gaps, np.array([len(column.train), len(column.test)])
    pooled = np.average(column.gaps, weights=sizes)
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


def _idle(columns: list[Column]) -> Iterator[Finding]:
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
        text = f"Copies of each other in train: {named(' = '.join(names) for names in copies)}."
        yield Finding("note", "copies", text, [name for names in copies for name in names])
