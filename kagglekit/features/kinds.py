"""Whether each column is a number, a category, a date or free text."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from kagglekit.errors import DataError, listed
from kagglekit.features.columns import Column

_SAMPLE = 5_000
_WORDS_IN_TEXT = 5
_DISTINCT_TEXTS = 100


@dataclass
class Kinds:
    numbers: list[Column] = field(default_factory=list)
    categories: list[Column] = field(default_factory=list)
    dates: list[Column] = field(default_factory=list)
    texts: list[Column] = field(default_factory=list)


def sort_columns(
    frame: pl.DataFrame, known: int, types: Mapping[str, str], find_text: bool
) -> Kinds:
    kinds = Kinds()
    for name in frame.columns:
        # polars would read a name such as ^a.*$ as a pattern.
        values = frame[name].rename("value")
        if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary):
            raise DataError(
                f"The feature {name} holds {values.dtype} values. "
                "Give numbers, text or dates, one value a row."
            )
        kind = types.get(name) or _kind(values.head(known), find_text)
        if kind == "number":
            kinds.numbers.append(Column(name, _numbers(name, values), known))
        elif kind == "date":
            kinds.dates.append(Column(name, _dates(name, values), known))
        elif kind == "text":
            kinds.texts.append(Column(name, values.cast(pl.String), known))
        else:
            kinds.categories.append(Column(name, _labels(values), known))
    return kinds


def sample(values: pl.Series) -> pl.Series:
    """Evenly spaced values that are present."""
    present = values.drop_nulls()
    return present.gather_every(max(1, len(present) // _SAMPLE))


def _kind(seen: pl.Series, find_text: bool) -> str:
    if seen.dtype in (pl.Datetime, pl.Date):
        return "date"
    if seen.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return "number"
    if find_text and seen.dtype == pl.String:
        texts = sample(seen).unique()
        words = texts.str.count_matches(r"\S+").sum()
        if len(texts) >= _DISTINCT_TEXTS and words >= _WORDS_IN_TEXT * len(texts):
            return "text"
    return "category"


def _numbers(name: str, values: pl.Series) -> pl.Series:
    if values.dtype.is_integer() or values.dtype.is_float():
        return values
    if values.dtype.is_temporal():
        return values.to_physical()
    if values.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = values.cast(pl.String).str.strip_chars()
        return _complete(name, values, text.cast(pl.Float64, strict=False), "number")
    return values.cast(pl.Int8 if values.dtype == pl.Boolean else pl.Float64)


def _dates(name: str, values: pl.Series) -> pl.Series:
    if values.dtype in (pl.Datetime, pl.Date):
        return values if values.dtype == pl.Datetime else values.cast(pl.Datetime)
    try:
        parsed = values.cast(pl.String).str.to_datetime(strict=False)
    except pl.exceptions.ComputeError:
        parsed = pl.Series([None] * len(values), dtype=pl.Datetime)
    return _complete(name, values, parsed, "date")


def _labels(values: pl.Series) -> pl.Series:
    return values if values.dtype in (pl.Categorical, pl.Enum) else values.cast(pl.String)


def _complete(name: str, values: pl.Series, parsed: pl.Series, kind: str) -> pl.Series:
    lost = values.filter(parsed.is_null() & values.is_not_null()).unique(maintain_order=True)
    if len(lost):
        raise DataError(
            f"{name} is declared a {kind}, but holds {listed(lost)}. "
            "Correct those values, or declare it a category."
        )
    return parsed
