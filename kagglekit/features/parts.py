"""The parts of dates, of structured strings such as `B/12/P`, and the shape of free text."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kagglekit.features.columns import Column, codes_of
from kagglekit.features.kinds import Kinds, sample

_SECONDS_A_DAY = 86_400
_SEPARATOR = r"[,./_\-|:;#@()\[\]]"
_LEAST_DISTINCT = 20
_MOST_PARTS = 4


def days(date: Column) -> Column:
    """Days since the first date."""
    seconds = date.values.dt.epoch("s")
    first = seconds.head(date.known).min()
    return date.derive(date.name, (seconds - (first or 0)) / _SECONDS_A_DAY)


def date_parts(dates: list[Column]) -> Kinds:
    made = Kinds()
    for date in dates:
        when = date.values.dt
        parts = {
            "year": when.year(),
            "month": when.month(),
            "day": when.day(),
            "weekday": when.weekday(),
            "day of year": when.ordinal_day(),
            "hour": when.hour(),
            "minute": when.minute(),
        }
        made.numbers += [date.derive(f"{date.name}: {name}", parts[name]) for name in parts]
        # These go round in a circle, so no straight line through them fits.
        made.categories += [
            date.derive(f"{date.name}: {name} as a category", parts[name], "recast")
            for name in ("month", "weekday", "hour")
        ]
    for place, first in enumerate(dates[:5]):
        for second in dates[place + 1 : 5]:
            gap = second.values.dt.epoch("s") - first.values.dt.epoch("s")
            made.numbers.append(first.derive(f"{second.name} - {first.name}", gap / _SECONDS_A_DAY))
    return made


def string_parts(categories: list[Column]) -> Kinds:
    made = Kinds()
    for column in categories:
        if column.distinct < _LEAST_DISTINCT:
            continue
        text = column.values.cast(pl.String)
        distinct = text.drop_nulls().unique()
        examples = sample(column.counts["value"])
        place = None
        for name, part in _parts(examples):
            shown = _cut(examples, part).drop_nulls()
            if len(shown) < 0.1 * len(examples):
                continue
            is_number = shown.cast(pl.Float64, strict=False).null_count() <= 0.02 * len(shown)
            if shown.n_unique() == 1 and len(shown) == len(examples):
                continue
            if not is_number and shown.n_unique() == len(examples) == column.distinct:
                continue
            if place is None:
                place = codes_of(text, distinct)
            pieces = _cut(distinct, part)
            if is_number:
                pieces = pieces.cast(pl.Float64, strict=False)
            values = pl.concat([pieces.clear(1), pieces]).gather(place)
            derived = column.derive(f"{column.name}: {name}", values)
            if not is_number:
                made.categories.append(derived)
            elif derived.distinct < column.distinct:
                made.numbers.append(derived)
                made.categories += _shared_serial(derived)
            elif column.distinct < 0.9 * column.known:
                made.numbers.append(derived)
    return made


def text_shape(text: Column) -> Iterator[Column]:
    values = text.values.str
    length = values.len_chars()
    words = values.count_matches(r"\S+")
    yield text.derive(f"{text.name}: characters", length)
    yield text.derive(f"{text.name}: words", words)
    yield text.derive(f"{text.name}: word length", length / words)
    marks = {"capitals": r"\p{Lu}", "digits": r"\d", "punctuation": r"\p{P}", "commas": ","}
    for name, pattern in marks.items():
        yield text.derive(f"{text.name}: share of {name}", values.count_matches(pattern) / length)


def _parts(examples: pl.Series) -> Iterator[tuple[str, pl.Expr]]:
    value = pl.col("value")

    def mostly(pattern: str) -> bool:
        return examples.str.contains(pattern).sum() >= 0.8 * len(examples)

    if mostly(_SEPARATOR):
        fields = value.str.replace_all(_SEPARATOR, "/").str.split("/")
        for place in range(_MOST_PARTS):
            yield f"part {place + 1}", fields.list.get(place, null_on_oob=True).str.strip_chars()
    elif mostly(r"\S\s+\S"):
        yield "first word", value.str.extract(r"^\s*(\S+)")
        yield "last word", value.str.extract(r"(\S+)\s*$")
    else:
        yield "letters", value.str.extract(r"^(\p{L}+)")
        yield "number", value.str.extract(r"([0-9]+)[^0-9]*$")


def _cut(values: pl.Series, part: pl.Expr) -> pl.Series:
    return values.to_frame("value").select(part).to_series()


def _shared_serial(number: Column) -> list[Column]:
    """A number inside a string that few rows share, such as a party's, names a group."""
    if number.distinct < max(_LEAST_DISTINCT, np.sqrt(number.known)):
        return []
    return [number.derive(f"{number.name} as a category", number.values, "recast")]
