"""Numbers, names and commands as they stand in a sentence."""

import json
import math
import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress

from kagglekit.errors import listed

_LONGEST = 80
# What cmd.exe and PowerShell both take as it stands, and both take in double quotes.
_BARE = re.compile(r"-+[\w-]+|[\w./\\][\w./\\:=+-]*")
_QUOTABLE = re.compile(r'[^"%!$`\u201c-\u201e]+(?<!\\)')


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


def shell_line(words: Iterable[object]) -> str:
    """A command to paste into the user's shell, which then hands over each word as it is."""
    shell = _windows_shell() if sys.platform == "win32" else "bash"
    if shell == "bash":
        return shlex.join(map(str, words))
    # cmd.exe has no way to quote a line break, and would run what follows it.
    return " ".join(_windows_word(re.sub(r"[\r\n]+", " ", str(word)), shell) for word in words)


def _windows_shell() -> str:
    import psutil

    with suppress(psutil.Error):
        for parent in psutil.Process().parents():
            name = parent.name().lower().removesuffix(".exe")
            if name in ("cmd", "powershell", "pwsh", "bash"):
                return name
    return "cmd"


def _windows_word(word: str, shell: str) -> str:
    if _BARE.fullmatch(word):
        return word
    if _QUOTABLE.fullmatch(word):
        return f'"{word}"'
    if shell != "pwsh":
        # The program splits its own command line, and only PowerShell 7 escapes words for that.
        word = re.sub(r'(\\*)"', r'\1\1\\"', word)
        if shell == "cmd" or re.search(r"\s", word):
            word = re.sub(r"(\\+)$", r"\1\1", word)
    if shell == "cmd":
        return re.sub(r'[()%!^"<>&|]', r"^\g<0>", f'"{word}"')
    return "'" + re.sub(r"['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"
