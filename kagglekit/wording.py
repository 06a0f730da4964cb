"""Numbers and names as they stand in a sentence."""

from collections.abc import Iterable

from kagglekit.errors import listed

_LONGEST = 80


def number(score: float) -> str:
    score = 0 if abs(score) < 1e-14 else score  # What rounding leaves of an exact 0.
    return f"{score:.5f}" if 1e-3 <= abs(score) < 1e4 or not score else f"{score:.6g}"


def amount(value: float, digits: int = 4) -> str:
    """A value of the data, with no separator in what may be a year."""
    if 9999.5 <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0:.{digits}g}"


def percent(share: float) -> str:
    """Never 0% for some, nor 100% for nearly all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def shortened(value: object) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"


def named(names: Iterable[object], most: int = 5) -> str:
    return listed(map(shortened, names), most)


def first_of(shown: int, total: int, which: str) -> str:
    """The sentence that owns up to a cap; empty where nothing was left out."""
    return f" Only the {shown:,} {which} of {total:,} are shown." if shown < total else ""
