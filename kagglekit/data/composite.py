"""Ids that the host made by joining columns, such as `1_7_2012-11-02`."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import contains
from typing import Any, Self

import polars as pl

from kagglekit.data.columns import examples
from kagglekit.data.labels import shared_start
from kagglekit.errors import DataError
from kagglekit.io.dates import looks_like_dates
from kagglekit.io.tables import as_text

_MARKS = ("_", "-", "|", ":", "/", ".", " ", "#", "+", "__")
_MOST_PARTS = 5
_PROBES = 30
_MOST_FORMATS = 200


@dataclass(frozen=True)
class IdFormat:
    """How an id is spelled from a row's columns."""

    parts: tuple[str, ...]
    mark: str
    spans: tuple[int, ...]
    """Into how many pieces the mark cuts each part: 2 for `air_00a9` under `_`."""
    prefix: str = ""
    suffix: str = ""

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        parts, spans = tuple(saved["parts"]), tuple(saved["spans"])
        return cls(parts, saved["mark"], spans, saved["prefix"], saved["suffix"])

    def spell(self, table: pl.DataFrame) -> pl.Series:
        return self.prefix + _joined(table, self.parts, self.mark) + self.suffix

    def split(self, ids: pl.Series) -> pl.DataFrame:
        pieces = _pieces(as_text(ids), self.mark, self.prefix, self.suffix)
        if len(odd := ids.filter(pieces.list.len().ne_missing(sum(self.spans)))):
            raise DataError(
                f"The ids {examples(odd)} are not made of {self.mark.join(self.parts)}. "
                "Mend them, or add those columns to the table."
            )
        starts = (sum(self.spans[:at]) for at in range(len(self.spans)))
        return pl.DataFrame(
            {
                name: pieces.list.slice(start, span).list.join(self.mark)
                for name, start, span in zip(self.parts, starts, self.spans, strict=True)
            }
        )


def formats_that_spell(test: pl.DataFrame, ids: pl.Series) -> list[IdFormat]:
    """The ways to join columns of `test` that give exactly these ids, in any order."""
    probes = {column.name: _probes(column) for column in test if not column.has_nulls()}
    # The ids mostly follow the rows, which leaves far fewer columns to try.
    own = _probes(ids)
    in_ids = {name: cells for name, cells in probes.items() if all(map(contains, own, cells))}
    return list(_spelling(test, in_ids, ids)) or list(_spelling(test, probes, ids))


def formats_that_split(train: pl.DataFrame, ids: pl.Series) -> list[IdFormat]:
    """The ways to cut ids into training columns under which their values agree the most."""
    known = {column.name: as_text(column).drop_nulls().unique() for column in train}
    scored = []
    for mark, prefix, suffix in _framings(ids):
        pieces = _pieces(ids, mark, prefix, suffix)
        if pieces.list.len().n_unique() > 1:
            continue
        for cuts, score in _cuts(pieces, mark, known):
            parts, spans = tuple(cuts), tuple(cuts.values())
            scored.append((round(score, 9), IdFormat(parts, mark, spans, prefix, suffix)))
    best = max((score for score, _ in scored), default=0)
    return [each for score, each in scored if score == best]


def _spelling(
    test: pl.DataFrame, probes: dict[str, list[str]], ids: pl.Series
) -> Iterator[IdFormat]:
    for mark, prefix, suffix in _framings(ids):
        bare = ids.str.strip_prefix(prefix).str.strip_suffix(suffix).sort()
        for parts in _growing(test, probes, bare.to_list(), mark, ()):
            if _joined(test, parts, mark).sort().equals(bare):
                spans = tuple(probes[name][0].count(mark) + 1 for name in parts)
                yield IdFormat(parts, mark, spans, prefix, suffix)


def _framings(ids: pl.Series) -> Iterator[tuple[str, str, str]]:
    """Each mark that all ids hold, alone and with the words that all begin or end with."""
    for mark in _MARKS:
        if mark not in ids[0] or not ids.str.contains(mark, literal=True).all():
            continue
        start, end = (
            shared_start([str(each.min()), str(each.max())]) for each in (ids, ids.str.reverse())
        )
        word = rf"[A-Za-z]+{re.escape(mark)}", rf"{re.escape(mark)}[A-Za-z]+$"
        first, last = re.match(word[0], start), re.search(word[1], end[::-1])
        for prefix in ["", first[0]] if first else [""]:
            for suffix in ["", last[0]] if last else [""]:
                yield mark, prefix, suffix


def _growing(
    test: pl.DataFrame,
    probes: dict[str, list[str]],
    ids: list[str],
    mark: str,
    parts: tuple[str, ...],
) -> Iterator[tuple[str, ...]]:
    """Add a column at a time, as long as what the columns spell is how the sorted ids begin."""
    for name in (name for name in probes if name not in parts):
        longer = (*parts, name)
        made = [mark.join(row) for row in zip(*map(probes.__getitem__, longer), strict=True)]
        if parts and all(_next_of(ids, each) == each for each in made):
            yield longer
        elif len(longer) < _MOST_PARTS and all(
            _next_of(ids, each + mark).startswith(each + mark) for each in made
        ):
            starts = pl.lit((_joined(test, longer, mark) + mark).unique())
            some = ids[:: len(ids) // _PROBES + 1]
            if all(pl.select(pl.lit(each).str.starts_with(starts).any()).item() for each in some):
                yield from _growing(test, probes, ids, mark, longer)


def _cuts(
    pieces: pl.Series, mark: str, known: dict[str, pl.Series]
) -> list[tuple[dict[str, int], float]]:
    """Ways to give all the pieces to columns: each column's span, and how well they all agree."""
    count = len(pieces[0])
    ways: list[list[tuple[dict[str, int], float]]] = [[({}, 0)], *([] for _ in range(count))]
    for start in range(count):
        best = sorted(ways[start], key=lambda way: -way[1])[:_MOST_FORMATS]
        for span in range(1, count - start + 1) if best else ():
            values = pieces.list.slice(start, span).list.join(mark).unique()
            for name, own in known.items():
                if agreement := _agreement(values, own):
                    ways[start + span] += [
                        (cuts | {name: span}, score + agreement)
                        for cuts, score in best
                        if name not in cuts
                    ]
    return [way for way in ways[count] if len(way[0]) > 1]


def _agreement(values: pl.Series, known: pl.Series) -> float:
    """The share of all values that both have; a little for times that follow the `known` ones."""
    if known.is_empty():
        return 0
    shared = int(values.is_in(known.implode()).sum())
    if 2 * shared >= len(values):
        return shared / (len(values) + len(known) - shared)
    if looks_like_dates(values).all() and looks_like_dates(known.head(_PROBES)).all():
        return 0.1
    new, old = (each.cast(pl.Int64, strict=False) for each in (values, known))
    if new.has_nulls() or old.has_nulls() or len(old) < 2:
        return 0
    gap = new.sort()[0] - old.sort()[-1]
    return 0.1 / gap if 0 < gap <= len(old) else 0


def _pieces(ids: pl.Series, mark: str, prefix: str, suffix: str) -> pl.Series:
    return ids.str.strip_prefix(prefix).str.strip_suffix(suffix).str.split(mark)


def _joined(table: pl.DataFrame, parts: Sequence[str], mark: str) -> pl.Series:
    cells = pl.DataFrame([as_text(table[name]) for name in parts])
    return cells.select(pl.concat_str(pl.all(), separator=mark)).to_series()


def _probes(column: pl.Series) -> list[str]:
    """A few evenly spaced cells, on which a format is tried before it is applied to all."""
    return as_text(column.gather_every(len(column) // _PROBES + 1)).to_list()


def _next_of(ordered: list[str], text: str) -> str:
    """The first entry that does not sort before `text`."""
    return ordered[min(bisect_left(ordered, text), len(ordered) - 1)]
