"""The side tables that may be joined at all, and why the others may not."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from kagglekit.data.labels import shared_start
from kagglekit.data.relations.plan import Join
from kagglekit.data.relations.stated import StatedJoin
from kagglekit.data.relations.tables import FROM_TRAIN, Scans, stack
from kagglekit.data.summaries import sample_of, streamed
from kagglekit.errors import listed
from kagglekit.io.discovery import twin_pattern
from kagglekit.io.headers import matched, words


@dataclass(frozen=True, eq=False)
class CandidateTable:
    """A side table that is yet to be joined."""

    join: Join
    """With its name and files, and no keys."""
    table: pl.LazyFrame
    stated: StatedJoin | None = None

    @cached_property
    def sample(self) -> pl.DataFrame:
        return sample_of(self.table).drop(FROM_TRAIN, strict=False)


def find_candidates(
    scans: Scans,
    stated: Mapping[str, StatedJoin | None],
    own: Sequence[str],
    targets: Sequence[str],
) -> tuple[list[CandidateTable], dict[str, str]]:
    """The candidates, and why each other table is none. `own` are train's and test's columns."""
    candidates, refused = [], dict[str, str]()
    for join in _families(scans):
        said = [stated[name] for name in join.tables if name in stated]
        table = stack(scans, join.tables, join.twins)
        columns = [name for name in table.collect_schema() if name != FROM_TRAIN]
        labels, shared = list(matched(targets, columns).values()), matched(columns, own)
        if None in said:
            reason = "`joins` forbids it"
        elif said:
            candidates.append(CandidateTable(join, table.drop(labels), said[0]))
            continue
        elif labels:
            reason = f"it holds the target {listed(labels)}"
        elif len(shared) == len(columns) > 1 or len(shared) > max(0.8 * len(columns), 4):
            reason = "it holds rows like those of train, not facts about them"
        else:
            candidates.append(CandidateTable(join, table))
            continue
        refused |= dict.fromkeys(join.tables, reason)
    return candidates, refused


def parts_of(
    candidate: CandidateTable, join: Join, others: Sequence[CandidateTable]
) -> list[CandidateTable]:
    """The tables that share a lookup's key and some other column, but none of its key's values."""
    key, columns = join.keys[0].right, set(candidate.sample.columns)
    parts = [
        each
        for each in others
        if not (each.stated or each.join.twins) and key in each.sample.columns
        if len(columns & set(each.sample.columns)) > 1 and each.sample[key].is_unique().all()
    ]
    if len(join.keys) > 1 or candidate not in parts:
        return []
    keys = pl.concat([each.table.select(key).unique() for each in parts], how="vertical_relaxed")
    return [] if streamed(keys).is_duplicated().any() else parts


def stacked_parts(parts: Sequence[CandidateTable], scans: Scans) -> CandidateTable:
    """Tables that each describe some of the same kind of thing, as one."""
    names = tuple(name for part in parts for name in part.join.tables)
    name = shared_start([part.join.name for part in parts]).strip("_-. ") or parts[0].join.name
    return CandidateTable(replace(parts[0].join, name=name, tables=names), stack(scans, names))


def _families(scans: Scans) -> Iterator[Join]:
    """Each table alone, or a training table with its test twin."""
    families: dict[str, list[str]] = {}
    for name in sorted(scans, key=lambda name: ("train" not in name.lower(), name)):
        families.setdefault(twin_pattern(name), []).append(name)
    for pattern, names in sorted(families.items()):
        stem = pattern.replace("*", "").strip("_-. ")
        if "*" in pattern and len(names) == 2:
            yield Join(stem, tuple(names), (), twins=True)
        elif len(names) == 1 and not _inside_a_word(names[0]):
            yield Join(stem, tuple(names), ())
        else:
            yield from (Join(name, (name,), ()) for name in names)


def _inside_a_word(name: str) -> bool:
    """Whether `train` or `test` is only part of a word, as in trainers or contests."""
    return any("*" in (rest := twin_pattern(word)) and rest != "*" for word in words(name))
