"""A target's classes: their order, their spelling, and the sample's columns for them."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile

import polars as pl

from kagglekit.io.tables import as_text

_WHOLE = re.compile(r"(-?\d+)\.0*")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_DENIALS = ("not", "non", "no", "un", "dis", "in")
_OPPOSITES = {
    "false": "true",
    "no": "yes",
    "n": "y",
    "f": "t",
    "negative": "positive",
    "neg": "pos",
    "absence": "presence",
    "absent": "present",
    "benign": "malignant",
    "rejected": "approved",
}


def label_key(label: str) -> str:
    """What is left of a label once the traces of saving it again are gone."""
    label = unicodedata.normalize("NFC", label.strip())
    if whole := _WHOLE.fullmatch(label):
        return whole[1]
    return label.title() if label.lower() in ("true", "false") else label


def are_numbers(labels: Sequence[str]) -> bool:
    return all(_NUMBER.fullmatch(label.strip()) for label in labels)


def distinct(cells: pl.Series) -> list[str]:
    """The commonest spelling of each label, in natural order: 2 before 10."""
    counts = as_text(cells).drop_nulls().alias("label").value_counts().sort("count", "label")
    spellings = {label_key(label): label for label in counts["label"] if label.strip()}
    return ordered(list(spellings.values()))


def ordered(labels: Sequence[str]) -> list[str]:
    if are_numbers(labels):
        return sorted(labels, key=lambda label: (float(label), label))
    return sorted(labels, key=_natural)


def class_numbers(cells: pl.Series, classes: Sequence[str]) -> pl.Series:
    """Each cell's place in `classes` as Int32, or null if it has none."""
    text = as_text(cells)
    places = {label_key(label): place for place, label in enumerate(classes)}
    spellings = text.drop_nulls().unique()
    numbers = pl.Series([places.get(label_key(label)) for label in spellings], dtype=pl.Int32)
    return text.replace_strict(spellings, numbers, default=None, return_dtype=pl.Int32)


def evident_positive(classes: Sequence[str]) -> str | None:
    """Of two labels, the one that plainly means that something is so."""
    if are_numbers(classes):
        return max(classes, key=float)
    for one, other in (classes, classes[::-1]):
        no, yes = _letters(one), _letters(other)
        parts = one.split(" or ")
        denied = any(_letters(part) in (start + yes for start in _DENIALS) for part in parts)
        above = no == yes and one.strip().startswith("<") and other.strip().startswith(">")
        if above or denied or _OPPOSITES.get(no) == yes:
            return other
    return None


def class_columns(classes: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
    """Each column's label, under the reading of the header that finds the most classes.

    A column whose class is absent from `classes` is labelled by its own name, less any affix.
    """
    start, end = _shared_start(columns), _shared_start([column[::-1] for column in columns])
    best: dict[str, str] = {}
    most = 0
    for key in (label_key, _letters):
        known = {key(label): label for label in classes}
        for cut_start in range(start + 1):
            for cut_end in range(end + 1):
                names = [column[cut_start : len(column) - cut_end] for column in columns]
                keys = [key(name) for name in names]
                found = len(known.keys() & set(keys))
                if found > most and len(set(keys)) == len(keys):
                    labels = [known.get(key(name), name) for name in names]
                    best, most = dict(zip(columns, labels, strict=True)), found
    return best


def _shared_start(names: Sequence[str]) -> int:
    return len(list(takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))))


def _letters(label: str) -> str:
    return re.sub(r"[\W_]+", "", label_key(label)).casefold()


def _natural(label: str) -> tuple[list[tuple[str, int]], str]:
    runs = re.findall(r"(\D*)(\d{0,99})", label_key(label))
    return [(text, int(digits or -1)) for text, digits in runs], label
