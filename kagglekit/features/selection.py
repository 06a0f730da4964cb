"""`--drop` and `--keep`: which columns one Run's models see."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Self

from kagglekit.contracts.series import LEVEL, SCALE
from kagglekit.contracts.table import MARGIN, STACKED
from kagglekit.errors import DataError, nearest


@dataclass(frozen=True)
class Selection:
    """Names of columns, or patterns with `*` and `?`. What is dropped is never kept."""

    drop: tuple[str, ...] = ()
    """These go before the automatic features are made, so nothing is made from them."""
    keep: tuple[str, ...] = ()
    """If any are given, the rest are hidden only after all features have been made from them."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Under `drop` and `keep`, one name or several. Their order makes no difference."""
        values = (given.get(key, ()) for key in ("drop", "keep"))
        sets = ({each} if isinstance(each, str) else {*each} for each in values)
        return cls(*(tuple(sorted(each - {""})) for each in sets))

    def dropped(self, names: Collection[str]) -> set[str]:
        return _matching(self.drop, names)

    def hidden(self, names: Collection[str]) -> set[str]:
        """Those of a finished table's columns that its model is not to see."""
        # Whoever gives `--stack` wants its columns, without naming them under `--keep`.
        kept = _matching([*self.keep, f"{STACKED}*"], names) if self.keep else set(names)
        hidden = (set(names) - kept) | self.dropped(names)
        # Models learn the target's difference from these, so they can't be hidden.
        return {name for name in hidden - {LEVEL, SCALE} if not name.startswith(MARGIN)}

    def unmatched(self, names: Collection[str]) -> list[tuple[str, str]]:
        """Each option and pattern that fits none of the names."""
        given = {"--drop": self.drop, "--keep": self.keep}
        return [
            (option, pattern)
            for option, patterns in given.items()
            for pattern in patterns
            if not _matching([pattern], names)
        ]

    def remarks(self, names: Collection[str]) -> list[str]:
        """A warning for each unmatched name of a generated column. Raises for any other."""
        remarks = []
        for option, pattern in self.unmatched(names):
            said = f"{option} {pattern!r} fits no column of this Run."
            if not any(_is_made_from(pattern, name) for name in names):
                raise DataError(f"{said} {nearest(pattern, names)} `features` lists them all.")
            remarks.append(said)
        return remarks


def _is_made_from(name: str, column: str) -> bool:
    """As `a: count`, `a's digit of 1` and `(a - b) * c` are from `a`."""
    return re.search(rf"(?<![^\s(]){re.escape(column)}(:| |'s )", name) is not None


def _matching(patterns: Iterable[str], names: Collection[str]) -> set[str]:
    """A column's own name means that column alone, whatever characters it holds."""
    return {
        name
        for pattern in patterns
        for name in ([pattern] if pattern in names else names)
        # Brackets are common in names, so they stand for themselves.
        if fnmatchcase(name, pattern.replace("[", "[[]"))
    }
