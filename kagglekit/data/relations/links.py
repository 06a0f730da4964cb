"""Of the columns that may be keys, those on which one table is joined to some rows."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import combinations
from typing import Any, Self, get_args

import polars as pl

from kagglekit.data.relations.candidates import CandidateTable
from kagglekit.data.relations.keys import (
    Evidence,
    Pair,
    find_pairs,
    is_bare_id,
    key_between,
    key_values,
)
from kagglekit.data.relations.plan import Join, Key
from kagglekit.data.relations.tables import FROM_TRAIN, is_internal, train_and_test
from kagglekit.data.summaries import is_time_name, streamed
from kagglekit.errors import DataError, nearest
from kagglekit.io.headers import matched, words

_MOST_PAIRS = 6
_MOST_KEYS = 4
_FEWEST_SLOTS = 3
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class Coverage:
    """How much of the rows and of a side table a join on some keys brings together."""

    train: float
    test: float
    """The shares of training and test rows that have a partner."""
    keys: int
    repeated: int
    """How many keys have a partner, and how many have several."""
    partners: int
    """How many of the side table's rows are some row's partner."""

    @property
    def rows(self) -> float:
        return max(self.train, self.test)

    @property
    def is_lookup(self) -> bool:
        return self.keys > 0 and self.repeated <= 0.02 * self.keys

    @property
    def is_training_only(self) -> bool:
        return self.test < 0.1 * self.train


class Strength(IntEnum):
    """How convincing a link is: by a date or a column that seems no key, by a key, or by the id."""

    WEAK = 1
    KEY = 2
    ID = 3


@dataclass(frozen=True)
class Link:
    """A join of which only the keys are settled."""

    join: Join
    coverage: Coverage
    strength: Strength

    def with_join(self, **changes: Any) -> Self:
        return replace(self, join=replace(self.join, **changes))


@dataclass(frozen=True)
class LeftTable:
    """The rows that are to gain columns, marked by FROM_TRAIN."""

    frame: pl.DataFrame
    noun: str = ""
    """The name of the side table that they come from; empty for train and test."""
    id: str | None = None
    renamed: Mapping[str, str] = field(default_factory=dict)
    """For each joined column, its name in its own table."""

    @cached_property
    def distinct(self) -> dict[str, pl.Series]:
        columns = (each for each in self.frame if not is_internal(each.name))
        return {
            each.name: each.drop_nulls().unique().alias(self.renamed.get(each.name, each.name))
            for each in columns
        }

    @property
    def shares_ids(self) -> bool:
        ids = self.frame.select(self.id, FROM_TRAIN).drop_nulls().unique()
        return ids.to_series().is_duplicated().any()


class Linker:
    """The ways to join one table to some rows."""

    def __init__(self, rows: LeftTable, candidate: CandidateTable) -> None:
        self._rows, self._candidate = rows, candidate
        self._measured: dict[tuple[Key, ...], Coverage] = {}

    def links(self) -> list[Link]:
        if self._candidate.stated and self._candidate.stated.on:
            return self._stated(self._candidate.stated.on)
        pairs = [
            each for each in self._pairs if self._may_be_key(each) and self._coverage(each).keys
        ]
        pairs.sort(
            key=lambda each: (
                each.is_time,
                not each.is_id,
                is_time_name(each.key.right),
                -each.distinct,
            )
        )
        for pair in pairs:
            if pair.key.left == self._rows.id and not pair.is_time:
                return [self.link([pair.key], Strength.ID)]
        return self._lookups(pairs) or self._summaries(pairs)

    def why_none(self) -> str:
        """Why the likeliest key gave no link; empty if nothing came close."""
        for pair in self._pairs:
            met = f"{pair.key.left} = {pair.key.right}"
            if pair.evidence in ("same name", "related name") and not self._coverage(pair).keys:
                return f"no values meet in {met}"
        for pair in sorted(self._pairs, key=lambda each: each.evidence == "chance"):
            if self._coverage(pair).keys:
                return f"{pair.key.left} = {pair.key.right} may hold by chance"
        return ""

    def link(self, keys: Sequence[Key], strength: Strength = Strength.KEY) -> Link:
        join = self._candidate.join
        if join.twins and not self._rows.noun:
            keys = self._within_twins(tuple(keys))
        coverage = self._measure(tuple(keys))
        # By id, any repeat counts: a row may be a visit, and two visits may be alike.
        many = bool(coverage.repeated) and (
            strength == Strength.ID
            or not (coverage.is_lookup or self._repeats_whole_rows(coverage))
        )
        return Link(replace(join, keys=tuple(keys), many=many), coverage, strength)

    def like(self, other: Link) -> Link:
        """On the keys of a link to another table."""
        link = self.link(other.join.keys, other.strength)
        return link.with_join(many=other.join.many, slots=other.join.slots)

    def _stated(self, on: Sequence[tuple[str, str]]) -> list[Link]:
        ours, sample, keys = self._rows.distinct, self._candidate.sample, []
        name = self._candidate.join.tables[0]
        for left, right in on:
            if not (theirs := matched([right], sample.columns)):
                raise DataError(f"joins: {name} has no {right}. {nearest(right, sample.columns)}")
            if not (own := matched([left], ours)):
                return []
            key = key_between(
                ours[own[left]].alias(own[left]), sample[theirs[right]].drop_nulls().unique()
            )
            if key is None or not self._measure((key,)).keys:
                raise DataError(
                    f"joins: no value of {left} is in {right} of {name}. Check the key."
                )
            keys.append(key)
        return [self.link(keys, Strength.ID if keys[0].left == self._rows.id else Strength.KEY)]

    @cached_property
    def _pairs(self) -> list[Pair]:
        rows, candidate = self._rows, self._candidate
        return list(find_pairs(rows.distinct, candidate.sample, rows.noun, candidate.join.name))

    def _may_be_key(self, pair: Pair) -> bool:
        """Whether a pair may be a key, alone or with others."""
        if pair.is_time:
            plain = all(is_time_name(word) for word in words(pair.key.right))
            return pair.evidence != "chance" or plain or self._is_calendar(pair)
        if is_bare_id(pair.key.left) and is_bare_id(pair.key.right):
            return not self._numbers_own_rows(pair)
        return pair.evidence != "chance"

    def _is_calendar(self, pair: Pair) -> bool:
        named = {"calendar", "holiday", "holidays"} & set(words(self._candidate.join.name))
        return self._coverage(pair).is_lookup and (bool(named) or self._coverage(pair).rows >= 0.5)

    def _numbers_own_rows(self, pair: Pair) -> bool:
        """Whether two columns named `id` meet only because each counts its own table's rows."""
        ids = self._candidate.sample[pair.key.right]
        if not ids.dtype.is_integer() or ids.is_duplicated().any():
            return False
        if self._rows.noun or pair.key.left != self._rows.id:
            return True
        # Another id says what the table is about, as product_id does for products.csv.
        rivals = (each for each in self._pairs if each.is_id and each is not pair)
        if any(
            each.evidence in ("related name", "values")
            and (each.key.left == pair.key.left or each.key.right == pair.key.right)
            for each in rivals
        ):
            return True
        from_start = ids.min() in (0, 1) and ids.sort().diff().max() == 1
        return from_start and self._coverage(pair).rows < 0.2

    def _lookups(self, pairs: list[Pair]) -> list[Link]:
        """On the fewest keys that leave one partner for each row."""
        for pair in pairs:
            if self._stands_alone(pair) and not self.link([pair.key]).join.many:
                return self._for_each_column(pair, pairs)
        for size in range(2, _MOST_KEYS + 1):
            for chosen in combinations(_best_for_each_column(pairs)[:_MOST_PAIRS], size):
                coverage = self._coverage(*chosen)
                if coverage.is_lookup and self._keeps_most(chosen[:-1], chosen[-1]):
                    link = self.link([each.key for each in chosen])
                    if coverage.rows >= 0.5 or any(not each.is_measure for each in chosen):
                        return [link]
        return []

    def _for_each_column(self, best: Pair, pairs: list[Pair]) -> list[Link]:
        """Columns such as home_team and away_team, or part_1 to part_8, look up the same table."""
        strength = Strength.WEAK if best.is_measure or best.evidence == "chance" else Strength.KEY
        same = [each for each in pairs if each.key.right == best.key.right]
        if best.is_time:
            best = min(
                same, key=lambda each: (each.evidence == "chance", -self._coverage(each).rows)
            )
            return [self.link([best.key], strength)]
        # A rarely filled slot may have too few values to tell by itself.
        columns, pattern = self._rows.distinct, _NUMBER.sub("#", best.key.left)
        slots = [name for name in columns if _NUMBER.sub("#", name) == pattern]
        if len(slots) >= _FEWEST_SLOTS:
            link = self.link([replace(best.key, left=slots[0])], strength)
            amounts = _amounts(slots, self._rows.frame)
            return [link.with_join(keys=link.join.keys[:1], many=True, slots=amounts)]
        links = [self.link([each.key], strength) for each in same if self._stands_alone(each)]
        if len(links) == 1:
            return links
        return [each.with_join(name=each.join.keys[0].left) for each in links]

    def _summaries(self, pairs: list[Pair]) -> list[Link]:
        """On the finest key, and on every other that leaves most of the partners."""
        pairs = _best_for_each_column(pairs)[:_MOST_PAIRS]
        alone = [each for each in pairs if self._stands_alone(each) and not each.is_measure]
        if not alone:
            return []
        chosen = alone[:1]
        for pair in pairs:
            if pair not in chosen and not pair.is_measure and self._keeps_most(chosen, pair):
                # A date that only training rows match is no key: it dates the events of a history.
                coverage = self._coverage(*chosen, pair)
                if not coverage.is_training_only or (coverage.test and self._has_other_date(pair)):
                    chosen.append(pair)
        first = chosen[0]
        is_time = first.is_time or is_time_name(first.key.right)
        is_key = first.is_id or (not is_time and first.distinct >= 10)
        strength = Strength.KEY if is_key else Strength.WEAK
        links = [self.link([each.key for each in chosen], strength)]
        for pair in alone:
            if pair not in chosen and not pair.is_time and (pair.is_id or pair.distinct >= 100):
                link = self.link([pair.key], strength)
                name = f"{link.join.name}_by_{pair.key.left}"
                links.append(link.with_join(name=name))
        return links

    def _stands_alone(self, pair: Pair) -> bool:
        """Whether a pair is convincing as the only key."""
        coverage = self._coverage(pair)
        if pair.is_time:
            return pair.key.form != "month" or coverage.is_lookup
        if pair.is_id or pair.evidence == "values":
            return True
        if pair.is_measure:
            return coverage.rows >= 0.9 and pair.distinct > 2
        if pair.distinct <= 4 and not coverage.is_lookup:
            return False
        return coverage.rows >= 0.5 or coverage.keys >= 0.5 * self._distinct_in_table(pair)

    def _distinct_in_table(self, pair: Pair) -> int:
        return self._candidate.sample[pair.key.right].n_unique()

    def _keeps_most(self, chosen: Sequence[Pair], pair: Pair) -> bool:
        """Whether a further key leaves most of the rows, or most of the partners, joined."""
        before, after = self._coverage(*chosen), self._coverage(*chosen, pair)
        return after.rows >= before.rows / 2 or after.partners >= before.partners / 2

    def _has_other_date(self, pair: Pair) -> bool:
        others = self._candidate.sample.drop(pair.key.right)
        return any(dtype.is_temporal() for dtype in others.dtypes)

    def _within_twins(self, keys: tuple[Key, ...]) -> tuple[Key, ...]:
        """Where the training and the test table share keys, each describes only its own rows."""
        marked = (*keys, Key(FROM_TRAIN, FROM_TRAIN, "exact"))
        return marked if self._measure(marked).keys > self._measure(keys).keys else keys

    def _repeats_whole_rows(self, coverage: Coverage) -> bool:
        """Whether the table has one row for each key, but for some that were saved twice."""
        if (
            coverage.partners > 2 * coverage.keys
            or coverage.partners > self._candidate.sample.height
        ):
            return False
        sample = self._candidate.sample
        return sample.height - sample.n_unique() >= coverage.partners - coverage.keys

    def _coverage(self, *pairs: Pair) -> Coverage:
        return self._measure(tuple(each.key for each in pairs))

    def _measure(self, keys: tuple[Key, ...]) -> Coverage:
        if keys not in self._measured:
            self._measured[keys] = _measure_coverage(self._rows.frame, self._candidate.table, keys)
        return self._measured[keys]


def _measure_coverage(rows: pl.DataFrame, table: pl.LazyFrame, keys: Sequence[Key]) -> Coverage:
    names, schema = [str(at) for at in range(len(keys))], table.collect_schema()
    named = dict(zip(names, keys, strict=True))
    ours = {at: key_values(key.left, rows.schema[key.left], key.form) for at, key in named.items()}
    theirs = {at: key_values(key.right, schema[key.right], key.form) for at, key in named.items()}
    asked = rows.select(FROM_TRAIN, **ours)
    met = table.select(**theirs).join(asked.lazy().select(names).unique(), on=names, how="semi")
    sizes = streamed(met.group_by(names).len())
    found = asked.join(sizes, on=names, how="left")
    train, test = (side["len"].count() / max(side.height, 1) for side in train_and_test(found))
    return Coverage(
        train, test, sizes.height, int((sizes["len"] > 1).sum()), int(sizes["len"].sum())
    )


def _best_for_each_column(pairs: list[Pair]) -> list[Pair]:
    """No column is in two keys of one join, unless a date gives both the year and the month."""
    order = get_args(Evidence)
    kept: list[Pair] = []
    for pair in sorted(pairs, key=lambda each: order.index(each.evidence)):
        key = pair.key
        rivals = (each.key for each in kept if {each.key.form, key.form} != {"year", "month"})
        if not any(key.left == each.left or key.right == each.right for each in rivals):
            kept.append(pair)
    return [pair for pair in pairs if pair in kept]


def _amounts(slots: list[str], rows: pl.DataFrame) -> dict[str, str | None]:
    """For each slot, the number column with the same number that is filled where it is."""
    numbered = {
        (_NUMBER.sub("#", name), *_NUMBER.findall(name)): name
        for name, dtype in rows.schema.items()
        if dtype.is_numeric() and {"quantity", "qty", "count", "amount"} & set(words(name))
    }
    for pattern, *_ in numbered:
        found = {slot: numbered.get((pattern, *_NUMBER.findall(slot))) for slot in slots}
        if all(found.values()):
            return found
    return dict.fromkeys(slots)
