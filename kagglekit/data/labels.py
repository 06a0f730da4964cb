"""A target's classes: their order, their spelling, and the sample's columns for them."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import takewhile

import polars as pl

from kagglekit.errors import listed
from kagglekit.io.headers import words
from kagglekit.io.numbers import is_missing_mark
from kagglekit.io.tables import as_text

MAX_CLASSES = 5_000
_WHOLE = re.compile(r"(-?\d+)\.0*")
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_EXPONENT = re.compile(r"-?\d(\.\d+)?[eE]\+\d\d")
# Among words, these name a class more often than a gap.
_MEANINGFUL_MARKS = ("none", "nil", "-", "--", ".")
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
    if _EXPONENT.fullmatch(label) and float(label).is_integer():
        return str(int(float(label)))
    return label.title() if label.lower() in ("true", "false") else label


def are_numbers(labels: Sequence[str]) -> bool:
    return all(_NUMBER.fullmatch(label.strip()) for label in labels)


def distinct(cells: pl.Series) -> list[str]:
    """The commonest spelling of each label, in natural order: 2 before 10."""
    spellings = {label_key(label): label for label in _rarest_first(as_text(cells))}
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


def class_numbers_of_truth(cells: pl.Series, classes: Sequence[str]) -> pl.Series:
    """As `class_numbers`, where a label may also differ in case or by a final full stop."""
    numbers = class_numbers(cells, classes)
    folded = [_folded(label) for label in classes]
    if numbers.null_count() == cells.null_count() or len(set(folded)) < len(folded):
        return numbers
    text = as_text(cells)
    respelled = text.replace({label: _folded(label) for label in text.drop_nulls().unique()})
    return numbers.fill_null(class_numbers(respelled, folded))


def flags(cells: pl.Series) -> pl.Series:
    """0 or 1, or null for a cell that is neither."""
    return class_numbers(cells, ("0", "False", "1", "True")) // 2


def tidied(cells: pl.Series, named: Collection[str] = ()) -> tuple[pl.Series, list[str]]:
    """Labels with null for a mark such as NA and one spelling for each, and what was changed.

    `named` are the sample's headers or values: a label that they name stays a class of its own.
    """
    if cells.dtype != pl.String or cells.n_unique() > MAX_CLASSES:
        return cells, []
    found = _rarest_first(cells)
    gaps = [label for label in _gap_marks(found) if not _is_among(label, named)]
    spellings: dict[str, list[str]] = {}
    for label in found:
        if label not in gaps:
            spellings.setdefault(_folded(label), []).append(label)
    changes: dict[str, str | None] = dict.fromkeys(gaps)
    notes = [f"{cells.name}: {listed(map(repr, gaps))} means no label."] if gaps else []
    for folded, labels in spellings.items():
        in_sample = [label for label in labels if label.strip() in named]
        # In a large alphabet, a and A are two classes.
        apart = len(in_sample) > 1 or (len(folded) < 3 and len(spellings) > 3)
        if len(set(map(label_key, labels))) > 1 and not apart:
            usual = (in_sample or [each for each in labels if not each.endswith(".")] or labels)[-1]
            changes |= dict.fromkeys(labels, usual)
            others = listed(repr(label) for label in labels if label != usual)
            notes.append(f"{cells.name}: {others} counts as {usual!r}.")
    return (cells.replace(changes) if changes else cells), notes


def is_placeholder(cell: str, classes: Sequence[str]) -> bool:
    """Whether the one value of a sample, such as `predicted label`, is no attempt at a class."""
    if is_missing_mark(pl.Series([cell]))[0] or words(cell)[:1] in (["predicted"], ["your"]):
        return True
    if are_numbers([cell]) or _letters(cell) in (*_OPPOSITES, *_OPPOSITES.values()):
        return False
    if {"prediction", "label", "class", "answer", "todo", "tbd"} >= set(words(cell)):
        return True
    # Classes that are numbers or initials may well be codes for the sample's words.
    spelled_out = not are_numbers(classes) and all(len(label) > 1 for label in classes)
    return spelled_out and not get_close_matches(_letters(cell), list(map(_letters, classes)))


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
    start, end = len(shared_start(columns)), len(shared_start([each[::-1] for each in columns]))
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


def _rarest_first(text: pl.Series) -> list[str]:
    counts = text.drop_nulls().alias("label").value_counts().sort("count", "label")
    return [label for label in counts["label"] if label.strip()]


def _gap_marks(labels: list[str]) -> list[str]:
    """The labels that say that a row has none."""
    marks = pl.Series(labels, dtype=pl.String)
    found = marks.filter(is_missing_mark(marks)).to_list()
    rest = list({_folded(label): label for label in labels if label not in found}.values())
    if not found or len(rest) < 2:
        return []
    if are_numbers(rest) or (len(rest) == 2 and evident_positive(rest)):
        return found
    # A program writes one mark for all its gaps. Among codes like EU, NA is North America.
    among_codes = all(re.fullmatch("[A-Z]{2,4}", label) for label in [*found, *rest])
    if len(found) > 1 or among_codes or found[0].strip().lower() in _MEANINGFUL_MARKS:
        return []
    return found


def _is_among(label: str, named: Collection[str]) -> bool:
    return any(re.search(rf"(^|[\W_]){re.escape(label)}($|[\W_])", name) for name in named)


def _folded(label: str) -> str:
    """The same for labels that differ only in case or by a final full stop."""
    key = label_key(unicodedata.normalize("NFKC", label))
    return key if are_numbers([key]) else key.rstrip(".").casefold() or key


def shared_start(names: Sequence[str]) -> str:
    same = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    return "".join(letters[0] for letters in same)


def _letters(label: str) -> str:
    return re.sub(r"[\W_]+", "", label_key(label)).casefold()


def _natural(label: str) -> tuple[list[tuple[str, int]], str]:
    runs = re.findall(r"(\D*)(\d{0,99})", label_key(label))
    return [(text, int(digits or -1)) for text, digits in runs], label
