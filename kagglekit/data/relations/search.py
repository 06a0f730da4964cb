"""Walk from train and test through the side tables, and settle the keys of each step."""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

import polars as pl

from kagglekit.data.relations.candidates import CandidateTable, parts_of, stacked_parts
from kagglekit.data.relations.columns import partners_of, with_column_names
from kagglekit.data.relations.leaks import filled_for_train_alone
from kagglekit.data.relations.links import LeftTable, Link, Linker, Strength
from kagglekit.data.relations.origins import (
    choose_origin,
    with_event_times,
    with_row_times,
    written_later,
)
from kagglekit.data.relations.plan import Join
from kagglekit.data.relations.running import joined_columns
from kagglekit.data.relations.stated import StatedJoin
from kagglekit.data.relations.tables import FROM_TRAIN, Scans, internal_columns, is_internal
from kagglekit.data.relations.time_axis import TimeAxis, find_time_axis
from kagglekit.errors import listed

_MOST_STEPS = 3
_NEARLY_ALL = 0.9


class _Option(NamedTuple):
    """A table with the links to it: all lookups, or all with several partners."""

    candidate: CandidateTable
    links: list[Link]

    @property
    def best(self) -> Link:
        return self.links[0]


@dataclass
class Search:
    """The search for joins: the tables that are still `waiting`, and what became of the others."""

    scans: Scans
    waiting: list[CandidateTable]
    axis: TimeAxis | None = None
    refused: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    """Why a table that is still waiting was not joined where it nearly was."""
    covers: dict[tuple[object, ...], tuple[float, float]] = field(default_factory=dict)
    """For each join's tables and keys, the shares of train and test that have a partner."""
    notes: list[str] = field(default_factory=list)
    _unexplored: list[CandidateTable] = field(default_factory=list)
    _looked_up: list[CandidateTable] = field(default_factory=list)

    def joins_from(
        self, rows: LeftTable, taken: set[str], above: tuple[Join, ...] = ()
    ) -> list[Join]:
        """The joins that add to `rows`, which the joins `above` lead to from train and test.

        Lookups come first, since their columns may be the keys of other tables.
        """
        joins: list[Join] = []
        # A lookup may serve again further down, as products do both for orders and for returns.
        again = list(self._looked_up) if above else []
        for step in range(_MOST_STEPS + 1):
            rows = rows if above else self._with_times(rows, joins)
            options = self._options(rows, [*self.waiting, *again], above)
            lookups = self._stacked([each for each in options if not each.best.join.many], rows)
            if not lookups or step == _MOST_STEPS:
                break
            for candidate, links in lookups:
                again = [each for each in again if each.join.tables != candidate.join.tables]
                for link in self._take(candidate, links, rows):
                    join, rows = self._lookup(rows, link.join, candidate, taken)
                    joins.append(join)
        if len(above) == _MOST_STEPS:
            return joins
        options = self._stacked([each for each in options if each.best.join.many], rows)
        firm = [each for each in options if each.best.strength > Strength.WEAK]
        joins += self._summaries(rows, firm, above)
        # A table with a weak link here may have had a firm one further on.
        return joins if above else joins + self._summaries(rows, options, above)

    def _with_times(self, rows: LeftTable, lookups: list[Join]) -> LeftTable:
        """The rows' own time may stand in a table that is joined by id, or in a calendar."""
        sides = (each.collect_schema() for each in self.scans.values())
        self.axis = self.axis or find_time_axis(rows.frame, sides)
        by_id = (join.columns.values() for join in lookups if join.keys[0].left == rows.id)
        own = [name for name in rows.frame.columns if name not in rows.renamed]
        return replace(rows, frame=with_row_times(rows.frame, [*own, *chain(*by_id)], self.axis))

    def _summaries(
        self, rows: LeftTable, options: list[_Option], above: tuple[Join, ...]
    ) -> list[Join]:
        """All are joined here before any is searched from, so that none ends up below another."""
        found: list[tuple[CandidateTable, Join]] = []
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
        self, rows: LeftTable, candidates: list[CandidateTable], above: tuple[Join, ...]
    ) -> list[_Option]:
        options = []
        for candidate in candidates:
            linker = Linker(rows, candidate)
            links = [self._timed(link, candidate, rows, above) for link in linker.links()]
            if candidate not in self.waiting:
                links = [link for link in links if _is_new_lookup(link, above)]
            if links:
                alike = [link for link in links if link.join.many == links[0].join.many]
                options.append(_Option(candidate, alike))
            elif doubt := linker.why_none():
                self.doubts |= dict.fromkeys(candidate.join.tables, doubt) | self.doubts
        return sorted(options, key=lambda each: (-each.best.strength, -_breadth(each.best)))

    def _timed(
        self, link: Link, candidate: CandidateTable, rows: LeftTable, above: tuple[Join, ...]
    ) -> Link:
        """The link as one to events, where its table says when each row became known."""
        join, time = link.join, (candidate.stated or StatedJoin()).time
        # One dated row about one event, such as an order's return, is a later event.
        keys = rows.frame[list(dict.fromkeys([FROM_TRAIN, *join.reads]))]
        follows = any(each.known_at for each in above) and keys.is_unique().all()
        # So is a row that only some keys come to have, such as a cancellation.
        if link.coverage.train < _NEARLY_ALL and self._written_later(rows, join, candidate):
            follows = True
        timed = with_event_times(
            replace(join, many=join.many or follows), candidate.table, self.axis, time
        )
        return replace(link, join=timed if timed.known_at else join)

    def _written_later(self, rows: LeftTable, join: Join, candidate: CandidateTable) -> list[str]:
        keys = {key.right for key in join.keys}
        shows_all = candidate.stated is not None and candidate.stated.time is False
        if self.axis is None or join.many or shows_all:
            return []
        if keys.issuperset(self.axis.comparable(candidate.sample.schema)):
            return []
        found = partners_of(rows.frame, join, self.scans).drop(keys - {FROM_TRAIN})
        return written_later(found, candidate.table, self.axis)

    def _stacked(self, lookups: list[_Option], rows: LeftTable) -> list[_Option]:
        """Tables on the same key that describe different things, such as nuts and bolts, as one."""
        merged: list[_Option] = []
        absorbed: list[CandidateTable] = []
        for candidate, links in lookups:
            first = links[0].join
            looks_up = links[0].strength < Strength.ID and (first.slots or not first.many)
            parts = parts_of(candidate, first, self.waiting) if looks_up else []
            if candidate in absorbed:
                continue
            if len(parts) > 1:
                absorbed += parts
                candidate = stacked_parts(parts, self.scans)
                self.waiting = [candidate, *(each for each in self.waiting if each not in parts)]
                links = [Linker(rows, candidate).like(each) for each in links]
            merged.append(_Option(candidate, links))
        return merged

    def _take(self, candidate: CandidateTable, links: list[Link], rows: LeftTable) -> list[Link]:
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
            self.covers[link.join.tables, link.join.keys] = link.coverage.train, link.coverage.test
        return fair

    def _lookup(
        self, rows: LeftTable, join: Join, candidate: CandidateTable, taken: set[str]
    ) -> tuple[Join, LeftTable]:
        found = self._fair_partners(rows, join, candidate)
        keys = [key.right for key in join.keys]
        offered = [name for name in found.columns if name not in keys and not is_internal(name)]
        prefixed = join.name != candidate.join.name
        join = with_column_names(join, offered, taken, prefixed)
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
        self, rows: LeftTable, join: Join, candidate: CandidateTable, above: tuple[Join, ...]
    ) -> Join:
        found = self._fair_partners(rows, join, candidate)
        steps = []
        if found.height:
            partners = LeftTable(found, candidate.join.name)
            steps = self.joins_from(partners, set(candidate.sample.columns), (*above, join))
        origin = join.known_at and choose_origin(found, candidate.table, join.known_at, self.axis)
        origins = [each for each in (origin, *(step.origin for step in steps)) if each]
        offered = [name for name in found.columns if not is_internal(name)]
        return replace(
            join,
            columns=dict.fromkeys(offered, ""),
            order=join.known_at,
            known_at=join.known_at if origin else None,
            # The events of every step are seen from the origin of the first.
            origin=min(origins, key=lambda each: each.cutoff is None, default=None),
            joins=tuple(replace(step, origin=None) for step in steps),
        )

    def _fair_partners(
        self, rows: LeftTable, join: Join, candidate: CandidateTable
    ) -> pl.DataFrame:
        """A sample of the partners, less the columns that would favour training rows."""
        found = partners_of(rows.frame, replace(join, known_at=None), self.scans)
        found = found.select(*candidate.sample.columns, *internal_columns(found))
        unfair = filled_for_train_alone(
            found.select(*candidate.sample.columns, FROM_TRAIN), in_time=self.axis is not None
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
    """The share of rows covered. Tables joined by id all tie, and so stay in order of name."""
    return 0 if link.strength == Strength.ID else link.coverage.rows


def _is_child(link: Link, parent: CandidateTable) -> bool:
    """Whether a table's key names the rows of another, to which it then belongs."""
    key = link.join.keys[0].right
    return key in parent.sample and parent.sample[key].is_unique().all()


def _is_new_lookup(link: Link, above: tuple[Join, ...]) -> bool:
    """Whether a table that is joined elsewhere would say something new about these rows."""
    same = {key.right for key in above[-1].keys}
    keys = link.join.keys
    by_name = all(key.form in ("exact", "loose", "integer") for key in keys)
    is_firm = link.strength > Strength.WEAK and by_name
    return is_firm and not link.join.many and not {key.left for key in keys} <= same


def _why_refused(link: Link, rows: LeftTable) -> str:
    join, coverage = link.join, link.coverage
    # Events may cover few test rows, since each training row also sees only those before it.
    if not coverage.test or (coverage.is_training_only and not join.known_at):
        return "it covers training rows alone"
    if coverage.train < 0.02 * coverage.test:
        return "it covers test rows alone"
    if link.strength == Strength.ID and not join.twins and rows.shares_ids:
        return f"train and test share values of {rows.id}, so its rows could be about either"
    return ""
