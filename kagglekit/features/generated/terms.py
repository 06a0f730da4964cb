"""What generated columns are made of: the table's columns, their roundings and digits, and keys."""

import zlib
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Literal, NamedTuple

import numpy as np

from kagglekit.contracts.table import Table

_MANY_VALUES = 100
_MOST_DECIMALS = 4


class Term(NamedTuple):
    """A column as it is, rounded down to a `unit`, or its digit at that unit."""

    column: str
    reading: Literal["exact", "rounded", "digit"] = "exact"
    unit: float = 1.0

    def __str__(self) -> str:
        if self.reading == "exact":
            return self.column
        if self.reading == "rounded":
            return f"{self.column} in steps of {self.unit:g}"
        return f"{self.column}'s digit of {self.unit:g}"


class Terms:
    """The terms of some rows, each worked out once."""

    def __init__(self, table: Table, rows: np.ndarray | slice = slice(None)) -> None:
        self._table, self._rows = table, rows
        self._values: dict[Term, np.ndarray] = {}
        self._hashes: dict[Term, np.ndarray] = {}
        self._levels: dict[Term, tuple[np.ndarray, np.ndarray]] = {}

    def values(self, term: Term) -> np.ndarray:
        """float32. A category gives its codes."""
        if term not in self._values:
            self._values[term] = self._read(term)
        return self._values[term]

    def key(self, terms: Sequence[Term]) -> np.ndarray:
        """uint32, a hash that is equal for rows that agree in all the terms."""
        for term in terms:
            if term not in self._hashes:
                self._hashes[term] = _hashed(self.values(term), zlib.crc32(str(term).encode()))
        return reduce(np.add, (self._hashes[term] for term in terms))

    def levels(self, term: Term) -> tuple[np.ndarray, np.ndarray]:
        """`levels_of` the term's key."""
        if term not in self._levels:
            self._levels[term] = levels_of(self.key([term]))
        return self._levels[term]

    def _read(self, term: Term) -> np.ndarray:
        table = self._table
        if term.reading != "exact":
            units = self.values(Term(term.column)) / np.float64(term.unit)
            # The 1e-7 offsets float32's error, which could round 0.3 down to two tenths.
            if term.reading == "digit":
                return (np.floor(np.abs(units) * (1 + 1e-7)) % 10).astype(np.float32)
            return np.floor(units + np.abs(units) * 1e-7).astype(np.float32)
        if term.column in table.number_names:
            values = table.numbers[self._rows, table.number_names.index(term.column)]
        else:
            values = table.categories[self._rows, table.category_names.index(term.column)]
        return np.ascontiguousarray(values, np.float32)


def readings(column: str, values: np.ndarray) -> Iterator[Term]:
    """A many-valued number's roundings, and its last two digits."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) <= _MANY_VALUES:
        return
    low, high = np.quantile(distinct.astype(np.float64), [0.05, 0.95])
    coarsest = int(np.floor(np.log10(high - low))) - 1
    rounded_off = (
        -decimals
        for decimals in range(_MOST_DECIMALS + 1)
        if np.allclose(distinct, distinct.astype(np.float64).round(decimals), rtol=1e-7, atol=0)
    )
    last = next(rounded_off, None)
    for power in (coarsest, coarsest - 1):
        if last is None or power > last:
            yield Term(column, "rounded", 10.0**power)
    if last is not None:
        yield from (Term(column, "digit", 10.0**at) for at in (last, last + 1) if at <= coarsest)


def levels_of(key: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A key's sorted values, and each row's place among them."""
    ordered, order = _sorted(key)
    is_first = np.append(True, ordered[1:] != ordered[:-1])
    codes = np.empty(len(key), np.int64)
    codes[order] = np.cumsum(is_first) - 1
    return ordered[is_first], codes


def looked_up(key: np.ndarray, levels: np.ndarray, values: np.ndarray, other: float) -> np.ndarray:
    """For each row the value of its level, or `other` if it has none."""
    found = np.full(len(key), other, np.float32)
    if len(levels):
        ordered, order = _sorted(key)
        place = np.searchsorted(levels, ordered).clip(max=len(levels) - 1)
        found[order] = np.where(levels[place] == ordered, values[place], other)
    return found


def _sorted(key: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorting each value together with its place is several times faster than `argsort`."""
    both = np.sort(key.astype(np.int64) << 31 | np.arange(len(key)))
    return (both >> 31).astype(np.uint32), both & (2**31 - 1)


def _hashed(values: np.ndarray, salt: int) -> np.ndarray:
    """MurmurHash3's last step. Saved states rely on it, so a library's own hash won't do."""
    canonical = np.where(np.isnan(values), np.float32("inf"), values + np.float32(0))
    bits = canonical.view(np.uint32) ^ np.uint32(salt)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ bits >> shift) * np.uint32(factor)
    return bits ^ bits >> 16
