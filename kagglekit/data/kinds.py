"""Whether typed values are numbers, categories, dates or free text."""

from collections.abc import Mapping

import polars as pl

from kagglekit.contracts.feature import Column, Kind
from kagglekit.errors import DataError

_SAMPLE = 5_000
_WORDS_IN_TEXT = 5
_DISTINCT_TEXTS = 100


def columns_of(table: pl.DataFrame, declared: Mapping[str, str], find_text: bool) -> list[Column]:
    """A declared kind holds for as long as the values can be of that kind."""
    columns = []
    for values in table:
        name, stated = values.name, declared.get(values.name)
        if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary):
            raise DataError(
                f"The feature {name} holds {values.dtype} values. "
                "Give numbers, text or dates, one value a row."
            )
        kind = _kind(values, stated, find_text)
        columns.append(Column(name, as_kind(values, kind), kind, declared=kind == stated))
    return columns


def as_kind(values: pl.Series, kind: Kind) -> pl.Series:
    """The values in the type that blocks expect of that kind."""
    # polars would read a name such as ^a.*$ as a pattern.
    values, dtype = values.rename("value"), values.dtype
    if kind == "date":
        return values if dtype == pl.Datetime else values.cast(pl.Datetime)
    if kind != "number":
        is_coded = kind == "category" and dtype in (pl.Categorical, pl.Enum)
        return values if is_coded else values.cast(pl.String)
    if dtype.is_integer() or dtype.is_float():
        return values
    if dtype.is_temporal():
        return values.to_physical()
    return values.cast(pl.Int8 if dtype == pl.Boolean else pl.Float64, strict=False)


def sample(values: pl.Series) -> pl.Series:
    """Evenly spaced values that are present."""
    present = values.drop_nulls()
    return present.gather_every(max(1, len(present) // _SAMPLE))


def _kind(values: pl.Series, stated: str | None, find_text: bool) -> Kind:
    if stated in ("category", "text"):
        return "text" if stated == "text" else "category"
    if values.dtype in (pl.Datetime, pl.Date):
        return "date"
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return "number"
    if find_text and values.dtype == pl.String:
        texts = sample(values.rename("value")).unique()
        words = texts.str.count_matches(r"\S+").sum()
        if len(texts) >= _DISTINCT_TEXTS and words >= _WORDS_IN_TEXT * len(texts):
            return "text"
    return "category"
