"""A column, or several such as year and month, as times that a split can put in order."""

import numpy as np
import polars as pl

from kagglekit.io.headers import words
from kagglekit.io.periods import (
    CALENDAR_PARTS,
    from_calendar,
    means_unknown,
    to_counts,
    to_periods,
)

_SYNONYMS = {
    "year": "yr yyyy fy season jahr ano año anio annee année anno",
    "half": "semester",
    "quarter": "qtr quartal trimestre",
    "month": "mo mon mnth mth mm monat mes mois mese",
    "week": "wk woy weekofyear weeknum gameweek round woche semana semaine",
    "day": "dd doy dom dayofyear dayofmonth dia día jour",
    "weekday": "dow dayofweek",
    "hour": "hr hh stunde hora heure",
    "minute": "",
    "second": "",
}
PART_OF_WORD = {word: part for part in CALENDAR_PARTS for word in (part, *_SYNONYMS[part].split())}
_MOST_SENTINELS = 3
_FIVE_YEARS = 5 * 365 * 86_400e6


def calendar_part(name: str) -> str | None:
    """The part of a date that a column is named after: `day` for day_of_year."""
    parts = [PART_OF_WORD[word] for word in words(name) if word in PART_OF_WORD]
    return "weekday" if parts[:2] == ["day", "week"] else next(iter(parts), None)


def timelines(*columns: pl.Series) -> list[pl.Series] | None:
    """One column of several tables as dates or numbers on one scale; None if it holds no times.

    Placeholders such as 9999-12-31 become null.
    """
    frames = [column.to_frame("time") for column in columns]
    cells = pl.concat(frames, how="vertical_relaxed")["time"]
    times = _combined(cells.struct.unnest()) if cells.dtype == pl.Struct else _single(cells)
    if times is None:
        return None
    strays = _sentinels(times)
    ends = np.cumsum([len(column) for column in columns])
    return [
        _without(times[int(end) - len(column) : int(end)], strays).alias(column.name)
        for column, end in zip(columns, ends, strict=True)
    ]


def _single(cells: pl.Series) -> pl.Series | None:
    if cells.dtype == pl.Datetime:
        return cells
    periods = to_periods(cells)
    return _numbers(cells) if periods is None else periods


def _numbers(cells: pl.Series) -> pl.Series | None:
    if cells.dtype == pl.Datetime:
        return cells.dt.epoch("s")
    return to_counts(cells) if cells.dtype == pl.String else cells


def _combined(columns: pl.DataFrame) -> pl.Series | None:
    """Dates where the columns spell them; else the columns as the digits of one number."""
    numbers = [each for column in columns if (each := _numbers(column)) is not None]
    if len(numbers) < columns.width:
        return None
    numbers = [_without(each, _sentinels(each)) for each in numbers]
    parts = {calendar_part(each.name) or "": each for each in numbers}
    is_date = len(parts) == len(numbers) and "" not in parts and "year" in parts
    # A week is counted from the start of the year, and so adds to no other part.
    if is_date and not ("week" in parts and parts.keys() & {"quarter", "month", "day"}):
        dates = from_calendar(pl.DataFrame(parts))
        if dates.count() >= 0.98 * pl.DataFrame(numbers).drop_nulls().height:
            return dates
    time = numbers[0].cast(pl.Float64)
    for finer in numbers[1:]:
        time = time * finer.drop_nulls().n_unique() + finer.rank("dense")
    return time


def _sentinels(times: pl.Series) -> pl.Series:
    """Placeholders: a few values at either end, further off than the range of all the others."""
    distinct = times.drop_nulls().unique().sort()
    values = distinct.to_physical().to_numpy().astype(float)
    is_date = times.dtype == pl.Datetime
    ends = range(_MOST_SENTINELS + 1)
    for low, high in sorted(((a, b) for a in ends for b in ends), key=sum, reverse=True):
        body = values[low : len(values) - high]
        if len(body) < 3:
            continue
        span = body[-1] - body[0]
        far = max(span, 20 * span / (len(body) - 1), _FIVE_YEARS if is_date else 0)
        apart_below = not low or body[0] - values[low - 1] > far
        if apart_below and (not high or values[-high] - body[-1] > far):
            strays = pl.concat([distinct.head(low), distinct.tail(high)])
            return strays if is_date else strays.filter(means_unknown(strays))
    return distinct.clear()


def _without(times: pl.Series, strays: pl.Series) -> pl.Series:
    """With null for the `strays`, unless most rows hold one: then they are real times."""
    marked = times.is_in(strays.implode()).fill_null(False)
    is_rare = 0 < marked.sum() < len(times) / 2
    return times.zip_with(~marked, times.clear(len(times))) if is_rare else times
