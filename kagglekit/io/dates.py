"""Text as dates, however they are spelled."""

from datetime import datetime
from itertools import product
from typing import Literal, cast

import numpy as np
import polars as pl

from kagglekit.errors import DataError

DateKind = Literal["date", "date-day-first", "date-month-first"]

_LOOKS_LIKE_DATE = (
    r"^\s*(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|\d\d?[-/]\d\d?[-/]\d\d|\d\d\.\d\d\.\d\d"
    r"|(19|20)\d\d(-\d\d|\d{4})"
    r"|\d\d?[- ]?[A-Za-z]{3,9}[- ,]*\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})([ T,:].*)?$"
)
_NAMED = ["%d %B %Y", "%d-%b-%Y", "%B %d, %Y", "%B %d %Y", "%d%b%Y", "%d-%b-%y", "%d%b%y"]
_DAYS: dict[DateKind, list[str]] = {
    "date": [*(f"%Y{mark}%m{mark}%d" for mark in "-/."), "%Y%m%d", "%Y-%m", *_NAMED],
    "date-day-first": [f"%d{mark}%m{mark}{year}" for year in ("%y", "%Y") for mark in "/.-"],
    "date-month-first": [f"%m{mark}%d{mark}{year}" for year in ("%y", "%Y") for mark in "/.-"],
}
_CLOCKS = ["%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"]
_TIMES = ["", "T%H%M%S", *(gap + clock for gap in (" ", "T", ", ", ":") for clock in _CLOCKS)]
_FROM = "-from-"
_LATEST_LIKELY_YEAR = 2030
_ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"


def looks_like_dates(text: pl.Series) -> pl.Series:
    return text.str.contains(_LOOKS_LIKE_DATE)


def to_dates(text: pl.Series, kind: DateKind = "date") -> tuple[pl.Series, DateKind]:
    """Local clock times, with null wherever a cell is no date, and the kind that reads them again.

    That kind holds the order of day and month. Where two-digit years do not lie in 1969 to 2068,
    it ends in the first of their hundred years, as in `date-day-first-from-1925`.
    """
    order, _, stated = kind.partition(_FROM)
    dates, kind = _parsed_in_order(text, cast(DateKind, order))
    year = dates.dt.year()
    if not stated and not (year > _LATEST_LIKELY_YEAR).any():
        return dates, kind
    in_full = pl.lit(text).str.contains(pl.lit(year).cast(pl.String), literal=True)
    is_short = pl.select(~in_full.fill_null(True)).to_series()
    first = int(stated) if stated else _first_year(year.filter(is_short))
    if first is None:
        return dates, kind
    years = ((year - first) % 100 + first - year) * is_short
    return dates.dt.offset_by(years.cast(pl.String) + "y"), cast(DateKind, f"{kind}{_FROM}{first}")


def _first_year(years: pl.Series) -> int | None:
    """The first of the hundred years in which two-digit years lie; None if 1969 will do.

    Birth years 25 to 99 are parsed as 2025 to 2068 and 1969 to 1999. The longest gap between the
    parsed years shows where the century truly turns.
    """
    found = np.unique(years.to_numpy())
    gaps = np.diff(found)
    if not len(gaps) or gaps.max() <= 2 * (found[0] + 100 - found[-1]):
        return None
    # Half the gap is left on either side, for the years of new rows.
    return 1900 + int(found[gaps.argmax() + 1]) % 100 - int(gaps.max()) // 2


def _parsed_in_order(text: pl.Series, kind: DateKind) -> tuple[pl.Series, DateKind]:
    """With the day or the month first, as `kind` says or else as the cells show."""
    dates = _parsed(text, _DAYS["date"])
    if dates.null_count() == text.null_count():
        return dates, kind
    text = text.str.strip_chars().str.replace(_ZONE, "${1}")
    dates = _parsed(text, _DAYS["date"])
    if kind != "date":
        return dates.fill_null(_parsed(text, _DAYS[kind])), kind
    day_first = dates.fill_null(_parsed(text, _DAYS["date-day-first"]))
    month_first = dates.fill_null(_parsed(text, _DAYS["date-month-first"]))
    mostly_dates = day_first.fill_null(month_first).count() >= 0.9 * int(
        looks_like_dates(text).sum()
    )
    if day_first.equals(month_first) or not mostly_dates:
        return day_first, kind
    only_day = (day_first.is_not_null() & month_first.is_null()).any()
    only_month = (month_first.is_not_null() & day_first.is_null()).any()
    if only_day != only_month:
        return (day_first, "date-day-first") if only_day else (month_first, "date-month-first")
    example = text.filter(day_first.ne_missing(month_first))[0]
    raise DataError(
        f"Column {text.name}: dates such as {example} could have the day or the month first. "
        'Write them as YYYY-MM-DD, or set the column to "date-day-first" or "date-month-first" '
        "under types in the competition file."
    )


def _parsed(text: pl.Series, days: list[str]) -> pl.Series:
    """Formats are tried on a few cells, and only one that fits is applied to the whole column."""
    dates = pl.Series(text.name, dtype=pl.Datetime("us")).extend_constant(None, len(text))
    left = text.drop_nulls()
    while (spelling := _spelling(left.gather_every(len(left) // 50 + 1), days)) is not None:
        dates = dates.fill_null(_strptime(text, spelling))
        left = text.filter(dates.is_null() & text.is_not_null())
    return dates


def _spelling(cells: pl.Series, days: list[str]) -> str | None:
    cells = cells.filter(looks_like_dates(cells))
    timed = set(cells.str.contains(":", literal=True))
    spellings = (day + time for day, time in product(days, _TIMES) if (":" in time) in timed)
    return next((each for each in spellings if _strptime(cells, each).count()), None)


def _strptime(text: pl.Series, spelling: str) -> pl.Series:
    dates = text.str.to_datetime(spelling, time_unit="us", strict=False)
    # %Y also accepts two digits, which would read 01/02/03 as a day of the year 1.
    too_early = dates < datetime(1000, 1, 1)
    return dates.clear(len(dates)).zip_with(too_early, dates) if too_early.any() else dates
