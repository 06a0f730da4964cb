"""Which columns of two tables may be keys of each other, by their names and their values."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import polars as pl

from kagglekit.data.relations.plan import Key
from kagglekit.data.summaries import is_id_name, is_time_name
from kagglekit.io.headers import loose, words

Evidence = Literal["same name", "related name", "values", "chance"]
"""Why two columns may be a key, from the strongest reason to the weakest."""

_PERIODS = ("1y", "1mo", "1d", "1h", "1us")
_MEASURES = {"age", "amount", "amt", "count", "cnt", "num", "quantity", "qty", "price", "size"}
_MEASURES |= {"score", "rating", "total", "value", "length", "weight", "volume", "flag", "is"}
_TELLING_VALUES = 20


@dataclass(frozen=True)
class Pair:
    """A possible key, and what speaks for it."""

    key: Key
    evidence: Evidence
    distinct: int
    """How many different values the rows have."""
    is_id: bool
    """Whether either column is named like an id."""
    is_measure: bool
    """Whether it is named like a quantity, and not like an id."""

    @property
    def is_time(self) -> bool:
        return self.key.form in (*_PERIODS, "year", "month")


def key_values(name: str, dtype: pl.DataType, form: str) -> pl.Expr:
    """A column as it is compared. A cell that can't be read in that form meets nothing."""
    cells = pl.col(name)
    if form == "exact":
        return cells if dtype == pl.Boolean else cells.cast(pl.String)
    if form == "loose":
        text = cells.cast(pl.String).str.strip_chars().str.to_lowercase()
        return text.str.replace(r"^0*(\d+)(\.0+)?$", "${1}")
    if form in _PERIODS:
        return cells.cast(pl.Datetime("us"), strict=False).dt.truncate(form)
    if dtype.is_temporal() and form != "integer":
        return getattr(cells.dt, form)().cast(pl.Int64)
    if dtype.is_integer():
        return cells.cast(pl.Int64)
    numbers = (cells.str.strip_chars() if dtype == pl.String else cells).cast(
        pl.Float64, strict=False
    )
    return pl.when(numbers == numbers.floor()).then(numbers).cast(pl.Int64, strict=False)


def key_between(left: pl.Series, right: pl.Series) -> Key | None:
    """How to compare two columns, if they can be compared."""
    if left.dtype.is_temporal() and right.dtype.is_temporal():
        form = min(_period_of(left), _period_of(right), key=_PERIODS.index)
    elif left.dtype.is_temporal() or right.dtype.is_temporal():
        form = loose(right.name)
        if form not in ("year", "month") or not right.dtype.is_integer():
            return None
    elif right.dtype.is_integer():
        form = "integer"
    elif left.dtype == right.dtype == pl.String and not _is_respelled(left, right):
        form = "exact"
    else:
        form = "loose"
    return Key(left.name, right.name, form)


def _period_of(dates: pl.Series) -> str:
    """The longest period at whose start all these dates lie."""
    return next(each for each in _PERIODS if (dates.dt.truncate(each) == dates).all())


def find_pairs(
    rows: dict[str, pl.Series], sample: pl.DataFrame, row_noun: str, table_noun: str
) -> Iterator[Pair]:
    """`rows` holds each column's distinct values, under the name that its own file gives it.

    The nouns say what a bare `id` identifies.
    """
    subjects = {name: _subject(cells.name, row_noun) for name, cells in rows.items()}
    for cells in sample:
        right, subject = cells.drop_nulls().unique(), _subject(cells.name, table_noun)
        is_unique = len(right) >= 0.95 * cells.count()
        for name, left in rows.items():
            if left.is_empty() or right.is_empty():
                continue
            evidence = _by_name(left.name, right.name, subjects[name], subject)
            is_id = is_id_name(left.name) or is_id_name(right.name)
            if left.dtype.is_temporal():
                evidence = evidence or "chance"
            elif left.dtype.is_float() or right.dtype.is_float():
                evidence = evidence if is_id or is_unique else None
            elif evidence is None and (is_unique or is_id):
                evidence = _by_values(left, right, is_unique)
            if evidence and (key := key_between(left.alias(name), right)):
                yield Pair(key, evidence, len(left), is_id, not is_id and _is_measure(left.name))


def is_bare_id(name: str) -> bool:
    return not _subject(name, "")


def _subject(name: str, noun: str) -> str:
    """What a key is a key of: `store` for Store, store_id, store_id_2, and id in stores.csv."""
    own = [word for word in words(name) if not word.isdigit() and not is_id_name(word)]
    return re.sub(r"(ie|e)?s?(id)?$|y$", "", "".join(own or words(noun)), count=1)


def _by_name(left: str, right: str, ours: str, theirs: str) -> Evidence | None:
    if loose(left) == loose(right):
        return "same name"
    if is_time_name(left) and is_time_name(right):
        shared = {word for word in words(left) if not is_time_name(word)} & set(words(right))
        return "related name" if shared else None
    if not ours or not theirs or _is_measure(left) or _is_measure(right):
        return None
    both_ids = is_id_name(left) and is_id_name(right)
    return "related name" if ours.endswith(theirs) or (both_ids and theirs.endswith(ours)) else None


def _is_measure(name: str) -> bool:
    return bool(_MEASURES & set(words(name)))


def _by_values(left: pl.Series, right: pl.Series, is_unique: bool) -> Evidence | None:
    if left.dtype != right.dtype or _is_measure(left.name) or _is_measure(right.name):
        return None
    inner, outer = sorted((left, right), key=len)
    shared = inner.filter(inner.is_in(outer.implode()))
    if len(shared) < max(len(inner) / 2, 2):
        return None
    if left.dtype == pl.String:
        # A few short words, such as Y and N or A to E, turn up in any two tables.
        coded = is_unique and len(shared) > 2 and (shared.str.len_chars() > 2).all()
        return "values" if coded or len(shared) >= _TELLING_VALUES else "chance"
    if len(shared) < _TELLING_VALUES:
        return "chance"
    ours, theirs = left.to_numpy(), right.to_numpy()
    ends = max(abs(ours.min() - theirs.min()), abs(ours.max() - theirs.max()))
    same_range = ends <= 0.02 * (ours.max() - ours.min())
    named_id = is_bare_id(left.name) and is_id_name(right.name) and not is_unique
    if same_range and (ours.min() >= 10_000 or named_id):
        return "values"
    # Where the neighbours of the values are found too, any integers of that size would be.
    step = math.gcd(*(shared - shared[0]).head(1_000))
    neighbours = (inner + step).is_in(outer.implode()).sum()
    return "values" if len(shared) - neighbours >= len(inner) / 2 else "chance"


def _is_respelled(left: pl.Series, right: pl.Series) -> bool:
    """Whether more keys meet, and none merge, when case and leading zeros don't count."""
    ours, theirs = (
        each.to_frame().select(key_values(each.name, each.dtype, "loose")).to_series()
        for each in (left, right)
    )
    more = ours.is_in(theirs.implode()).sum() > left.is_in(right.implode()).sum()
    return more and (ours.n_unique() == len(ours) or theirs.n_unique() == len(theirs))
