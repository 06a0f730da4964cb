"""From train, test and the side tables to the joins, and the sentences that tell the user."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from kagglekit.data.relations.candidates import CandidateTable, find_candidates
from kagglekit.data.relations.columns import SAMPLE_ROWS, with_summaries
from kagglekit.data.relations.leaks import giving_away, made_from_labels
from kagglekit.data.relations.links import LeftTable
from kagglekit.data.relations.origins import affordable
from kagglekit.data.relations.plan import Join
from kagglekit.data.relations.running import joined_columns
from kagglekit.data.relations.search import Search
from kagglekit.data.relations.siblings import sibling_join
from kagglekit.data.relations.side_tables import MainTable
from kagglekit.data.relations.stated import StatedJoin
from kagglekit.data.relations.tables import FROM_TRAIN, Scans, stack, train_and_test
from kagglekit.data.relations.time_axis import forecast_in
from kagglekit.data.summaries import row_count
from kagglekit.errors import DataError, listed
from kagglekit.wording import percent

_MOST_ROWS = 1_000_000


def plan_joins(
    main: MainTable, scans: Scans, stated: Mapping[str, StatedJoin | None]
) -> tuple[list[Join], list[str]]:
    """A table that gives a target away is left out, and the search starts again without it."""
    frame = main.rows.with_columns(main.is_train.alias(FROM_TRAIN))
    rows = LeftTable(_thinned(frame, _MOST_ROWS), id=main.id)
    candidates, refused = find_candidates(scans, stated, main.rows.columns, main.targets)
    while True:
        search = Search(scans, list(candidates))
        taken = set(main.reserved)
        found = search.joins_from(rows, taken)
        joins, sample = _completed(found, rows, frame, scans, taken)
        leaks = dict(_leaks(joins, sample, main))
        unstated = {name: why for name, why in leaks.items() if name not in stated}
        if not unstated:
            break
        refused |= unstated
        candidates = [each for each in candidates if not set(each.join.tables) & set(unstated)]
    _check_stated(search.waiting)
    sentences = [sentence for join in joins for sentence in _sentences(join, search)]
    # In time, a row's siblings would include later ones.
    siblings = sibling_join(main.rows, list(main.features), joins, taken)
    if siblings and not (search.axis or forecast_in(rows.frame)):
        joins.append(siblings)
        made = siblings.spelled_size
        sentences.append(f"Rows with the same {siblings.name} describe each other: {made}.")
    for name in (name for each in search.waiting for name in each.join.tables):
        refused[name] = search.doubts.get(name, "no column is a key of another table")
    used = {name for join in joins for step in join.steps() for name in step.tables}
    refused = dict.fromkeys(scans.keys() - used, "it adds no column") | refused
    reasons: dict[str, list[str]] = {}
    for name, reason in sorted((refused | search.refused).items()):
        reasons.setdefault(reason, []).append(name)
    return joins, [
        *sentences,
        *dict.fromkeys(search.notes),
        *(f"{name} is joined as `joins` says, though {why}." for name, why in leaks.items()),
        *(f"Not joined: {listed(names, 30)} ({why})." for why, names in reasons.items()),
    ]


def _thinned(frame: pl.DataFrame, most: int) -> pl.DataFrame:
    """Training rows and then test rows, at most so many of each."""
    return pl.concat(
        side if side.height <= most else side[np.sort(_drawn(side.height, most))]
        for side in train_and_test(frame)
    )


def _drawn(rows: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).choice(rows, count, replace=False)


def _completed(
    found: list[Join], rows: LeftTable, frame: pl.DataFrame, scans: Scans, taken: set[str]
) -> tuple[list[Join], pl.DataFrame]:
    """The joins with their summaries, and a sample of the rows with all that those give."""
    lookups = [join for join in found if not join.many]
    sample = _thinned(frame.with_row_index("\0row"), SAMPLE_ROWS // 2)
    sample = sample.hstack(joined_columns(sample, lookups, scans))
    joins = [join for join in lookups if join.columns]
    for join in (each for each in found if each.many):
        if join.origin:
            widened = rows.frame.hstack(joined_columns(rows.frame, lookups, scans))
            size = row_count(stack(scans, join.tables, join.twins))
            keys = list(dict.fromkeys(join.key_columns))
            join = replace(join, origin=affordable(join.origin, widened, keys, size))
        by_id = join.keys[0].left == rows.id
        join, added = with_summaries(sample, join, scans, taken, by_id)
        sample = sample.hstack(added)
        joins.append(join)
    return joins, sample


def _leaks(joins: list[Join], sample: pl.DataFrame, main: MainTable) -> Iterator[tuple[str, str]]:
    train = sample.filter(FROM_TRAIN)
    places = train["\0row"].to_numpy()
    truth = [each[places] for each in main.truth]
    for join in joins:
        keys = train.select(name for name in dict.fromkeys(join.reads) if name != FROM_TRAIN)
        joined = train.select(join.columns.values())
        own = [name for name in dict.fromkeys(join.key_columns) if name != FROM_TRAIN]
        if column := next(giving_away(joined, keys, truth), None):
            why = "all but gives the target away"
        elif set(own) <= set(main.rows.columns):
            by_key = main.rows[own].filter(main.is_train)
            column = next(made_from_labels(joined, places, by_key, main.truth), None)
            why = "is worked out from the training labels"
        if column:
            yield from ((name, f"{column} {why}") for name in _source(join, column).tables)


def _source(join: Join, column: str) -> Join:
    """The last step on the way to a column."""
    for summary in join.summaries:
        for step in join.joins:
            if join.columns[summary.name] == column and summary.column in step.columns.values():
                return _source(step, summary.column)
    return join


def _check_stated(waiting: list[CandidateTable]) -> None:
    for candidate in waiting:
        if candidate.stated is None:
            continue
        name, lefts = candidate.join.tables[0], [left for left, _ in candidate.stated.on]
        if lefts:
            raise DataError(
                f"joins: {name} is to be joined on {listed(lefts)}, but neither train and test nor "
                "a joined table has all of these. Name each key as `their column = its column`."
            )
        raise DataError(f'joins: no key of {name} was found. Name it, as in ["shop = store_id"].')


def _sentences(join: Join, search: Search, parent: str = "") -> Iterator[str]:
    train, test = map(percent, search.covers[join.tables, join.keys])
    seen = f", of rows whose {join.known_at} is before each row's origin" if join.known_at else ""
    yield (
        f"Joined {listed(join.tables, 30)}{parent and ' to ' + parent} on {join.spelled_keys}: "
        f"{join.spelled_size}{seen}. It covers {train} of train and {test} of test."
    )
    for step in join.joins:
        yield from _sentences(step, search, join.name)
