"""Numbers and names as they stand in a sentence."""

import json
import math
from collections.abc import Iterable

from kagglekit.errors import listed

_LONGEST = 80


def number(score: float) -> str:
    score = 0 if abs(score) < 1e-14 else score  # What rounding leaves of an exact 0.
    return f"{score:.5f}" if 1e-3 <= abs(score) < 1e4 or not score else f"{score:.6g}"


def beside(difference: float, score: float) -> str:
    """A difference or a margin, to the score's decimals, or to more where those would show 0."""
    if "e" in (spelled := number(score)):
        return number(difference)
    decimals = len(spelled.partition(".")[2])
    if 1e-14 <= abs(difference) < 10**-decimals:
        decimals = -math.floor(math.log10(abs(difference)))
    return f"{round(difference, decimals) + 0:.{decimals}f}"


def with_margin(score: float, margin: float) -> str:
    """`±` always gives half the width of a 95% interval."""
    return f"{number(score)} ± {beside(margin, score)}"


def setting(value: object) -> str:
    """A parameter's value."""
    if isinstance(value, float):
        return f"{value:.4g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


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
    """A sentence that says that a list was cut short; empty if it was not."""
    return f" Only the {shown:,} {which} of {total:,} are shown." if shown < total else ""
