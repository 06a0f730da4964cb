"""Walk from train and test through the side tables, and settle the keys of each step."""

from dataclasses import dataclass, field, replace
from itertools import chain

import polars as pl

from kagglekit.data.relations.candidates import Candidate, parts_of, stacked_parts
from kagglekit.data.relations.clock import Clock, find_clock
from kagglekit.data.relations.columns import named, partners_of
from kagglekit.data.relations.leaks import filled_for_train_alone
from kagglekit.data.relations.links import Link, Linker, Rows
from kagglekit.data.relations.origins import (
    choose_origin,
    with_event_times,
    with_row_times,
    written_later,
)
from kagglekit.data.relations.plan import Join
from kagglekit.data.relations.running import joined_columns
from kagglekit.data.relations.stated import Stated
from kagglekit.data.relations.tables import FROM_TRAIN, Scans
from kagglekit.errors import listed

_MOST_STEPS = 3
_NEARLY_ALL = 0.9
_Option = tuple[Candidate, list[Link]]


@dataclass
class Search:
    """The tables that are left, and what became of the others."""

    scans: Scans
    waiting: list[Candidate]
    clock: Clock | None = None
    refused: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    """Why a table that is still waiting was not joined where it nearly was."""
    covers: dict[tuple[object, ...], tuple[float, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _unexplored: list[Candidate] = field(default_factory=list)
    _looked_up: list[Candidate] = field(default_factory=list)

    def joins_from(self, rows: Rows, taken: set[str], above: tuple[Join, ...] = ()) -> list[Join]:
        """Lookups come first, since their columns may be the keys of other tables."""
        joins: list[Join] = []
        # A table of products describes the products of every table that names them.
        again = list(self._looked_up) if above else []
        for step in range(_MOST_STEPS + 1):
            rows = rows if above else self._with_times(rows, joins)
            options = self._options(rows, [*self.waiting, *again], above)
            lookups = self._stacked([each for each in options if not each[1][0].join.many], rows)
            if not lookups or step == _MOST_STEPS:
                break
            for candidate, links in lookups:
                again = [each for each in again if each.join.tables != candidate.join.tables]
                for link in self._take(candidate, links, rows):
                    join, rows = self._lookup(rows, link.join, candidate, taken)
                    joins.append(join)
        if len(above) == _MOST_STEPS:
            return joins
        options = self._stacked([each for each in options if each[1][0].join.many], rows)
        joins += self._summaries(rows, [each for each in options if each[1][0].rank > 1], above)
        # A table with a weak link here may have had a firm one further on.
        return joins if above else joins + self._summaries(rows, options, above)

    def _with_times(self, rows: Rows, lookups: list[Join]) -> Rows:
        """The rows' own time may stand in a table that is joined by id, or in a calendar."""
        sides = (each.collect_schema() for each in self.scans.values())
        self.clock = self.clock or find_clock(rows.frame, sides)
        by_id = (join.columns.values() for join in lookups if join.keys[0].left == rows.id)
        own = [name for name in rows.frame.columns if name not in rows.renamed]
        return replace(rows, frame=with_row_times(rows.frame, [*own, *chain(*by_id)], self.clock))

    def _summaries(self, rows: Rows, options: list[_Option], above: tuple[Join, ...]) -> list[Join]:
        """All these tables are taken before any is explored, so that each hangs near the top."""
        found: list[tuple[Candidate, Join]] = []
        for candidate, links in options:
            filled = any(links[0].join.slots == each.slots != {} for _, each in found)
            later = any(_is_child(links[0], each) for each in self._unexplored)
            if candidate in self.waiting and not (filled or later):
                found += [(candidate, each.join) for each in self._take(candidate, links, rows)]
        self._unexplored += [candidate for candidate, _ in found]
        joins = []
        for candidate, join in found:
            self._unexplored.remove(candidate)
            joins.append(self._summarised(rows, join, candidate, above))
        return joins

    def _options(
        self, rows: Rows, candidates: list[Candidate], above: tuple[Join, ...]
    ) -> list[_Option]:
        options = []
        for candidate in candidates:
            linker = Linker(rows, candidate)
            links = [self._timed(link, candidate, rows, above) for link in linker.links()]
            if candidate not in self.waiting:
                links = [link for link in links if _is_new_lookup(link, above)]
            if links:
                alike = [link for link in links if link.join.many == links[0].join.many]
                options.append((candidate, alike))
            elif doubt := linker.why_none():
                self.doubts |= dict.fromkeys(candidate.join.tables, doubt) | self.doubts
        return sorted(options, key=lambda each: (-each[1][0].rank, -_breadth(each[1][0])))

    def _timed(self, link: Link, candidate: Candidate, rows: Rows, above: tuple[Join, ...]) -> Link:
        join, time = link.join, (candidate.stated or Stated()).time
        # One dated row about one event, such as an order's return, is a later event.
        keys = rows.frame[list(dict.fromkeys([FROM_TRAIN, *join.reads]))]
        follows = any(each.known_at for each in above) and keys.is_unique().all()
        # So is a row that only some keys come to have, such as a cancellation.
        if link.reach.train < _NEARLY_ALL and self._written_later(rows, join, candidate):
            follows = True
        timed = with_event_times(
            replace(join, many=join.many or follows), candidate.table, self.clock, time
        )
        return replace(link, join=timed if timed.known_at else join)

    def _written_later(self, rows: Rows, join: Join, candidate: Candidate) -> list[str]:
        keys = {key.right for key in join.keys}
        shows_all = candidate.stated is not None and candidate.stated.time is False
        if self.clock is None or join.many or shows_all:
            return []
        if keys.issuperset(self.clock.comparable(candidate.sample.schema)):
            return []
        found = partners_of(rows.frame, join, self.scans).drop(keys - {FROM_TRAIN})
        return written_later(found, candidate.table, self.clock)

    def _stacked(self, lookups: list[_Option], rows: Rows) -> list[_Option]:
        """Tables on the same key that describe different things, such as nuts and bolts, as one."""
        merged: list[_Option] = []
        absorbed: list[Candidate] = []
        for candidate, links in lookups:
            first = links[0].join
            looks_up = links[0].rank < 3 and (first.slots or not first.many)
            parts = parts_of(candidate, first, self.waiting) if looks_up else []
            if candidate in absorbed:
                continue
            if len(parts) > 1:
                absorbed += parts
                candidate = stacked_parts(parts, self.scans)
                self.waiting = [candidate, *(each for each in self.waiting if each not in parts)]
                links = [Linker(rows, candidate).like(each) for each in links]
            merged.append((candidate, links))
        return merged

    def _take(self, candidate: Candidate, links: list[Link], rows: Rows) -> list[Link]:
        """The links that give training and test rows the same kind of facts."""
        reasons = [_why_refused(link, rows) for link in links]
        fair = [link for link, reason in zip(links, reasons, strict=True) if not reason]
        if candidate in self.waiting:
            self.waiting.remove(candidate)
            if not fair:
                self.refused |= dict.fromkeys(candidate.join.tables, reasons[0])
            elif not fair[0].join.many:
                self._looked_up.append(candidate)
        for link in fair:
            self.covers[link.join.tables, link.join.keys] = link.reach.train, link.reach.test
        return fair

    def _lookup(
        self, rows: Rows, join: Join, candidate: Candidate, taken: set[str]
    ) -> tuple[Join, Rows]:
        found = self._fair_partners(rows, join, candidate)
        keys = [key.right for key in join.keys]
        offered = [name for name in found.columns if name not in keys and name[0] != "\0"]
        prefixed = join.name != candidate.join.name
        join = named(join, offered, taken, prefixed)
        added = joined_columns(rows.frame, [join], self.scans)
        copies = [
            old
            for old, new in join.columns.items()
            if old in rows.frame and added[new].equals(rows.frame[old])
        ]
        join = replace(join, columns={k: v for k, v in join.columns.items() if k not in copies})
        renamed = {**rows.renamed, **{new: old for old, new in join.columns.items()}}
        frame = rows.frame.hstack(added.select(join.columns.values()))
        return join, replace(rows, frame=frame, renamed=renamed)

    def _summarised(
        self, rows: Rows, join: Join, candidate: Candidate, above: tuple[Join, ...]
    ) -> Join:
        found = self._fair_partners(rows, join, candidate)
        steps = []
        if found.height:
            partners = Rows(found, candidate.join.name)
            steps = self.joins_from(partners, set(candidate.sample.columns), (*above, join))
        origin = join.known_at and choose_origin(found, candidate.table, join.known_at, self.clock)
        origins = [each for each in (origin, *(step.origin for step in steps)) if each]
        offered = [name for name in found.columns if name[0] != "\0"]
        return replace(
            join,
            columns=dict.fromkeys(offered, ""),
            order=join.known_at,
            known_at=join.known_at if origin else None,
            # The events of every step are seen from the origin of the first.
            origin=min(origins, key=lambda each: each.cutoff is None, default=None),
            joins=tuple(replace(step, origin=None) for step in steps),
        )

    def _fair_partners(self, rows: Rows, join: Join, candidate: Candidate) -> pl.DataFrame:
        found = partners_of(rows.frame, replace(join, known_at=None), self.scans)
        hidden = [name for name in found.columns if name[0] == "\0"]
        found = found.select(*candidate.sample.columns, *hidden)
        unfair = filled_for_train_alone(
            found.select(*candidate.sample.columns, FROM_TRAIN), in_time=self.clock is not None
        )
        if unfair:
            self.notes.append(
                f"Empty or a placeholder for the test rows, so not joined: {listed(unfair)} of "
                f"{join.name}."
            )
        if later := self._written_later(rows, join, candidate):
            self.notes.append(
                f"Written after the training rows' time, so not joined: {listed(later)} of "
                f"{join.name}."
            )
        return found.drop({*unfair, *later} - {join.known_at})


def _breadth(link: Link) -> float:
    """Tables that are joined by id keep the order of their names, which decides their columns'."""
    return 0 if link.rank == 3 else link.reach.rows


def _is_child(link: Link, parent: Candidate) -> bool:
    """Whether a table's key names the rows of another, to which it then belongs."""
    key = link.join.keys[0].right
    return key in parent.sample and parent.sample[key].is_unique().all()


def _is_new_lookup(link: Link, above: tuple[Join, ...]) -> bool:
    """Whether a table that is joined elsewhere would say something new about these rows."""
    same = {key.right for key in above[-1].keys}
    keys = link.join.keys
    by_name = all(key.form in ("exact", "loose", "integer") for key in keys)
    return not link.join.many and link.rank > 1 and by_name and not {k.left for k in keys} <= same


def _why_refused(link: Link, rows: Rows) -> str:
    join, reach = link.join, link.reach
    # Few bookings are made before the test period, but training rows are made as blind.
    if not reach.test or (reach.is_training_only and not join.known_at):
        return "it covers training rows alone"
    if reach.train < 0.02 * reach.test:
        return "it covers test rows alone"
    if link.rank == 3 and not join.twins and rows.shares_ids:
        return f"train and test share values of {rows.id}, so its rows could be about either"
    return ""
