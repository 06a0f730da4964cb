"""Times that are not written as dates: 2023Q1, 2023-W05, Jan 2023, 202301, epoch seconds, d_1914.

Columns keep their type. Only a split reads them this way.
"""

import polars as pl

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_MONTH_NAME = rf"(?P<month>{_MONTHS})[a-z]*\.?"
_YEAR = r"(?:[fc]y ?)?(?P<year>(?:1[89]|2[01])\d\d)"
_SHORT_YEAR = r"'?(?P<year>\d\d)"
_MARK = r"[-/_., ]*"
_IN_YEAR = [
    r"q(?P<quarter>[1-4])",
    r"(?P<quarter>[1-4])q",
    r"[hs](?P<half>[12])",
    r"w(?:k|eek)? ?(?P<week>\d\d?)",
    r"[mp](?P<month>\d\d?)",
    _MONTH_NAME,
]
_SPELLINGS = [
    *(_YEAR + _MARK + part for part in _IN_YEAR),
    *(part + _MARK + year for year in (_YEAR, _SHORT_YEAR) for part in _IN_YEAR),
    *(_SHORT_YEAR + _MARK + part for part in _IN_YEAR),
    _YEAR + r"-?w(?P<week>\d\d)-?(?P<weekday>[1-7])",
    _YEAR + r"[-/_. ](?P<month>\d\d?)",
    r"(?P<month>\d\d?)[-/_. ]" + _YEAR,
    _YEAR + r"[-/_. ](?P<week>\d\d?)",
    _YEAR + r"(?:[-/]\d\d(?:\d\d)?)?",  # A season, such as 2019/20.
    r"(?:.*[_ /|])?" + _YEAR + r"[-_](?P<month>\d\d)[-_](?P<day>\d\d)(?:[_ /|].*)?",
]
_DIGITS_TO_SECONDS = (
    _YEAR + r"(?P<month>\d\d)(?P<day>\d\d)(?P<hour>\d\d)?(?P<minute>\d\d)?(?P<second>\d\d)?"
)
_DIGITS = [
    _YEAR,
    _YEAR + r"(?P<quarter>\d)",
    _YEAR + r"(?P<month>\d\d)",
    _YEAR + r"(?P<week>\d\d)",
    _YEAR + r"(?P<day>\d\d\d)",
    _DIGITS_TO_SECONDS,
    _SHORT_YEAR + r"(?P<month>\d\d)(?P<day>\d\d)(?P<hour>\d\d)?",
]
_RANGES = {
    "year": (1000, 2999),
    "half": (1, 2),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (0, 53),
    "day": (1, 366),
    "weekday": (0, 7),
    "hour": (0, 24),
    "minute": (0, 59),
    "second": (0, 60),
}
CALENDAR_PARTS = tuple(_RANGES)
"""From the coarsest to the finest."""
_FIRST_YEAR = 1800
_EPOCH_SECONDS = (6e8, 2.2e9)
"""From 1989 to 2039."""


def to_periods(cells: pl.Series) -> pl.Series | None:
    """The start of each cell's period, if the cells are spelled as periods of a calendar."""
    distinct = cells.drop_nulls().unique()
    if cells.dtype == pl.String:
        text, spellings = distinct.str.strip_chars().str.to_lowercase(), _SPELLINGS
    else:
        distinct = distinct.filter(~means_unknown(distinct))
        if (distinct < _FIRST_YEAR).any():
            return None
        dates = _from_epoch(cells, distinct)
        # 2023013112 is an hour, though it would pass as seconds too.
        if dates is not None and not _fits(distinct, _DIGITS_TO_SECONDS):
            return dates
        text, spellings = distinct.cast(pl.String), _DIGITS
    # Placeholders such as `unknown` or 9999Q4 may stand among periods.
    real = text.str.contains(r"\d") & ~text.str.contains(r"(^|\D)(9999|0000)")
    text, distinct = text.filter(real), distinct.filter(real)
    spelling = next((each for each in spellings if _fits(text, each)), None)
    if spelling is None:
        return None
    return cells.replace_strict(distinct, _read(text, spelling), default=None)


def to_counts(text: pl.Series) -> pl.Series | None:
    """The numbers of month names, or of one word with a number, as in d_1914 or Q3."""
    lower = text.str.strip_chars().str.to_lowercase()
    months = _month_numbers(lower.str.extract(f"^{_MONTH_NAME}$"))
    counted = lower.str.extract_groups(r"^(\D*)(\d+)$").struct.unnest()
    word, number = counted.get_columns()
    counts = number.cast(pl.Int64, strict=False) if word.drop_nulls().n_unique() == 1 else months
    return counts.alias(text.name) if counts.count() > 0.9 * text.count() else None


def from_calendar(parts: pl.DataFrame) -> pl.Series:
    """Dates from columns named as in `CALENDAR_PARTS`; null where a part is out of its range."""

    def part(name: str, absent: int) -> pl.Expr:
        if name not in parts.columns:
            return pl.lit(absent)
        most = 31 if name == "day" and "month" in parts.columns else _RANGES[name][1]
        return pl.when(pl.col(name).is_between(_RANGES[name][0], most)).then(name).cast(pl.Int64)

    month = part("quarter", 1) * 3 - 2 if "quarter" in parts.columns else part("half", 1) * 6 - 5
    month = part("month", 1) if "month" in parts.columns else month
    start = pl.datetime(part("year", 2000), month, 1)
    days = (part("week", 1) - 1) * 7 + part("day", 1) + part("weekday", 1) - 2
    clock = part("hour", 0) * 3600 + part("minute", 0) * 60 + part("second", 0)
    return parts.select(start + pl.duration(days=days, seconds=clock)).to_series()


def means_unknown(numbers: pl.Series) -> pl.Series:
    """Numbers that hosts write for an unknown time: 0, -1, 999 or 999912."""
    return (numbers <= 0) | numbers.cast(pl.String).str.starts_with("999")


def _fits(cells: pl.Series, spelling: str) -> bool:
    cells = cells.cast(pl.String)
    if cells.is_empty() or not cells.head(20).str.contains(f"^{spelling}$").all():
        return False
    return not _read(cells, spelling).has_nulls()


def _read(text: pl.Series, spelling: str) -> pl.Series:
    groups = text.str.extract_groups(f"^{spelling}$").struct.unnest()
    parts = groups.select(column.name for column in groups if column.count())
    numbers = parts.cast(pl.Int64, strict=False)
    if _MONTH_NAME in spelling:
        numbers = numbers.with_columns(_month_numbers(parts["month"]))
    if _SHORT_YEAR in spelling:
        numbers = numbers.with_columns((pl.col("year") + 50) % 100 + 1950)
    return from_calendar(numbers)


def _month_numbers(names: pl.Series) -> pl.Series:
    return names.replace_strict(_MONTHS.split("|"), list(range(1, 13)), default=None)


def _from_epoch(numbers: pl.Series, distinct: pl.Series) -> pl.Series | None:
    """Seconds since 1970, or thousandths, millionths or billionths of them."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if len(distinct) and (distinct / per_second).is_between(*_EPOCH_SECONDS).all():
            known = numbers.set(~numbers.is_in(distinct.implode()).fill_null(True), None)
            return (known * (1e6 / per_second)).cast(pl.Int64).cast(pl.Datetime("us"))
    return None
