"""The automatic features that see no target."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import polars as pl

from kagglekit.features.columns import Column, splits, varies
from kagglekit.features.kinds import Kinds
from kagglekit.features.parts import date_parts, string_parts, text_shape

MANY_VALUES = 16
_MOST_COUNTED = 40
_MOST_CROSSED = 10
# Joined categories are stored for every row, so bigger tables get fewer.
_CROSSED_CELLS = 15_000_000


def add_automatic(kinds: Kinds, declared: Sequence[str]) -> None:
    """Add to `kinds`. Columns in `declared` are never read as another kind."""
    numbers, categories = list(kinds.numbers), list(kinds.categories)
    for made in (date_parts(kinds.dates), string_parts(categories)):
        kinds.numbers += made.numbers
        kinds.categories += made.categories
    for text in kinds.texts:
        kinds.numbers += text_shape(text)
        kinds.categories.append(text)

    coded = [each for each in numbers if each.name not in declared and _holds_codes(each)]
    recast = [each.derive(f"{each.name} as a category", each.values, "recast") for each in coded]
    kinds.categories += recast
    kinds.numbers += _row_summaries(numbers, categories)

    counted = [each for each in kinds.categories if each.distinct > MANY_VALUES and splits(each)]
    crossed = []
    if len(numbers) - len(coded) <= 0.25 * (len(numbers) + len(categories)):
        steps = [each for each in numbers if each.name not in declared]
        steps = [each for each in steps if each.distinct <= MANY_VALUES]
        crossed = list(_crossed(_unlike([*categories, *recast, *steps])))
    kinds.numbers += [_count(each) for each in counted[:_MOST_COUNTED]]
    for joined, members in crossed:
        if len(members) == 2:
            count, wider = _count(joined), max(members, key=lambda each: each.distinct)
            share = count.values / _count(wider).values
            kinds.numbers += [count, count.derive(f"{joined.name}: share", share, "count")]
    kinds.categories += [each for each, _ in crossed]
    kinds.numbers[:] = filter(varies, kinds.numbers)


def _holds_codes(number: Column) -> bool:
    """Whole numbers that name things: a few are common, and no more so for being near another."""
    if not number.values.dtype.is_integer() or number.distinct < 50:
        return False
    counts = number.counts.sort("value")["count"].to_numpy().astype(float)
    commonest = number.counts["value"].head(10)
    if counts.mean() < 3 or counts.max() < 10 * counts.mean() or counts.argmax() == 0:
        return False
    if (commonest % 5 == 0).sum() > 7:
        return False
    logs = np.log(counts) - np.log(counts).mean()
    return bool(logs[1:] @ logs[:-1] < 0.5 * logs @ logs)


def _row_summaries(numbers: list[Column], categories: list[Column]) -> Iterator[Column]:
    def total(name: str, values: Sequence[pl.Series]) -> Column:
        frame = pl.DataFrame({str(place): each for place, each in enumerate(values)})
        return [*numbers, *categories][0].derive(name, frame.cast(pl.Float32).sum_horizontal())

    gappy = [each.values for each in (*numbers, *categories) if each.seen.has_nulls()]
    if len(gappy) >= 3:
        yield total("missing values in the row", [each.is_null() for each in gappy])
    # Columns that are often zero tend to be amounts of one thing: spending, events, symptoms.
    amounts = [
        each.values
        for each in numbers
        if (each.seen == 0).sum() >= 0.3 * each.known and (each.seen >= 0).all()
    ]
    if len(amounts) >= 3:
        yield total("sum of the row's amounts", amounts)
        yield total("amounts above zero in the row", [each > 0 for each in amounts])


def _unlike(categories: list[Column]) -> list[Column]:
    """Without the columns that only rename an earlier one; cut short once too many to cross."""

    def renames(first: Column, second: Column) -> bool:
        both = pl.DataFrame({"first": first.seen, "second": second.seen})
        return first.distinct == second.distinct and both.n_unique() == first.seen.n_unique()

    kept: list[Column] = []
    for column in filter(splits, categories):
        if len(kept) <= _MOST_CROSSED and not any(renames(column, each) for each in kept):
            kept.append(column)
    return kept


def _crossed(categories: list[Column]) -> Iterator[tuple[Column, Sequence[Column]]]:
    """All pairs, then all triples, as far as they fit."""
    if not 2 <= len(categories) <= _MOST_CROSSED:
        return
    room = _CROSSED_CELLS // categories[0].known
    for order in (2, 3):
        groups = list(combinations(categories, order))
        room -= len(groups)
        if room < 0:
            return
        for group in groups:
            joined = np.zeros(len(group[0].values), np.int64)
            for column in group:
                joined = joined * column.cardinality + column.codes
            name = " & ".join(each.name.removesuffix(" as a category") for each in group)
            yield group[0].derive(name, joined, "pair"), group


def _count(column: Column) -> Column:
    """How many rows share the value. Rows of the training time keep that time's count."""

    def among(values: pl.Series) -> pl.Series:
        value = pl.col("value")
        count = pl.when(value.is_not_null()).then(pl.len().over(value))
        return values.to_frame("value").select(count).to_series()

    counts = among(column.seen)
    if len(column.values) > column.known:
        counts = pl.concat([counts, among(column.values).slice(column.known)])
    return column.derive(f"{column.name.removesuffix(' as a category')}: count", counts, "count")
