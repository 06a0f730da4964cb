"""The parts of structured strings such as `B/12/P`, and the shape of free text."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame, Kind
from kagglekit.data.kinds import sample
from kagglekit.features.block import Block
from kagglekit.features.codes import codes_of, codes_vary

_SEPARATOR = r"[,./_\-|:;#@()\[\]]"
_LEAST_DISTINCT = 20
_VALUE = pl.col("value").str
_FIELDS = _VALUE.replace_all(_SEPARATOR, "/").str.split("/").list
_BY_SEPARATOR = {
    f"part {place + 1}": _FIELDS.get(place, null_on_oob=True).str.strip_chars()
    for place in range(4)
}
_BY_SPACE = {"first word": _VALUE.extract(r"^\s*(\S+)"), "last word": _VALUE.extract(r"(\S+)\s*$")}
_BY_DIGITS = {
    "letters": _VALUE.extract(r"^(\p{L}+)"),
    "number": _VALUE.extract(r"([0-9]+)[^0-9]*$"),
}
_PARTS = _BY_SEPARATOR | _BY_SPACE | _BY_DIGITS
_MARKS = {"capitals": r"\p{Lu}", "digits": r"\d", "punctuation": r"\p{P}", "commas": ","}


class StringParts(Block):
    """The parts of a many-valued string, as numbers or categories."""

    name = "string-parts"

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        many_valued = [
            each for each in rows.of_kind("category") if each.distinct >= _LEAST_DISTINCT
        ]
        found = {column.name: dict(_useful_parts(column)) for column in many_valued}
        self.parts_ = {name: parts for name, parts in found.items() if parts}

    def transform(self, rows: Frame) -> list[Column]:
        made = []
        for name, parts in self.parts_.items():
            # Each distinct string is cut once.
            text = rows.columns[name].values.cast(pl.String)
            distinct = text.drop_nulls().unique()
            place = codes_of(text, distinct)
            for part, kinds in parts.items():
                pieces = _cut(distinct, part, as_number="number" in kinds)
                values = pl.concat([pieces.clear(1), pieces]).gather(place)
                made.append(Column(f"{name}: {part}", values, kinds[0]))
                if kinds[1:]:
                    made.append(Column(f"{name}: {part} as a category", values, kinds[1], "recast"))
        return made


class TextShape(Block):
    """The lengths and the punctuation of free text; and the text as a category, if it repeats."""

    name = "text-shape"

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        self.repeats_ = {column.name: codes_vary(column) for column in rows.of_kind("text")}

    def transform(self, rows: Frame) -> list[Column]:
        made = []
        for name, repeats in self.repeats_.items():
            text = rows.columns[name].values
            length, words = text.str.len_chars(), text.str.count_matches(r"\S+")
            shape = {"characters": length, "words": words, "word length": length / words}
            for mark, pattern in _MARKS.items():
                shape[f"share of {mark}"] = text.str.count_matches(pattern) / length
            made += [Column(f"{name}: {what}", values, "number") for what, values in shape.items()]
            if repeats:
                made.append(Column(f"{name} as a category", text, "category"))
        return made


def _useful_parts(column: Column) -> Iterator[tuple[str, list[Kind]]]:
    """The parts that say something new, each with the kinds to read it as."""
    distinct, rows = column.counts["value"].cast(pl.String), len(column.values)
    examples = sample(distinct)
    for part in _likely_parts(examples):
        shown = _cut(examples, part).drop_nulls()
        constant = shown.n_unique() == 1 and len(shown) == len(examples)
        if constant or len(shown) < 0.1 * len(examples):
            continue
        if shown.cast(pl.Float64, strict=False).null_count() > 0.02 * len(shown):
            if not shown.n_unique() == len(examples) == column.distinct:
                yield part, ["category"]
            continue
        numbers = _cut(distinct, part, as_number=True).drop_nulls().n_unique()
        if max(_LEAST_DISTINCT, np.sqrt(rows)) <= numbers < column.distinct:
            # A number that only a few rows share, such as a booking's, also names a group.
            yield part, ["number", "category"]
        elif numbers < column.distinct or column.distinct < 0.9 * rows:
            yield part, ["number"]


def _likely_parts(examples: pl.Series) -> list[str]:
    for pattern, parts in ((_SEPARATOR, _BY_SEPARATOR), (r"\S\s+\S", _BY_SPACE)):
        if examples.str.contains(pattern).sum() >= 0.8 * len(examples):
            return list(parts)
    return list(_BY_DIGITS)


def _cut(values: pl.Series, part: str, as_number: bool = False) -> pl.Series:
    pieces = values.to_frame("value").select(_PARTS[part]).to_series()
    return pieces.cast(pl.Float64, strict=False) if as_number else pieces
