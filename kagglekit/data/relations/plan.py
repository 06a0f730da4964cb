"""The joins of a competition, as plain data that JSON can hold."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from kagglekit.data.relations.tables import FROM_TRAIN
from kagglekit.data.summaries import Summary
from kagglekit.wording import counted

OWN_ROWS = ""
"""In place of a table's name: the rows of train and test themselves."""


@dataclass(frozen=True)
class Key:
    """Two columns whose values are to be equal."""

    left: str
    """In the rows that gain columns."""
    right: str
    """In the side table."""
    form: str
    """How both are read: exact, integer, loose, year, month, or a period such as 1d."""


@dataclass(frozen=True)
class Origin:
    """The moment from which a row looks back at events. Dates count in days."""

    time: str
    """The rows' own time."""
    grain: float | None = None
    """If set, a row sees nothing from its own time on, rounded down to a multiple of this."""
    cutoff: float | None = None
    """If set, the events end here, before the test rows do."""
    test_start: float = 0
    test_length: float = 1
    """Each earlier period of this length has a cutoff that is earlier by as much."""
    spelled_in: list[str] = field(default_factory=list)
    """The columns that spell `time` as a date, such as year and month, if it is not one."""


@dataclass(frozen=True)
class Join:
    """One step from some rows to a side table, which keeps those rows and their order."""

    name: str
    tables: tuple[str, ...]
    """One table, or the parts of one."""
    keys: tuple[Key, ...]
    many: bool = False
    """Whether a row has several partners, which are summarised."""
    twins: bool = False
    """Whether `tables` are one for train and one for test, as train_identity and test_identity."""
    slots: dict[str, str | None] = field(default_factory=dict)
    """Numbered columns that each hold the key, with the column that holds each one's amount."""
    columns: dict[str, str] = field(default_factory=dict)
    """The table's columns, or its summaries, with the names that they get."""
    summaries: tuple[Summary, ...] = ()
    order: str | None = None
    """The table's column that says which rows are first, last and recent."""
    known_at: str | None = None
    """The table's column that says when a row became known."""
    later_dates: tuple[str, ...] = ()
    """Its columns that are filled in afterwards, and so are empty until their own date."""
    origin: Origin | None = None
    joins: tuple["Join", ...] = ()
    """Further steps from the table's rows, taken before those are summarised."""

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "tables": tuple(saved["tables"]),
            "keys": tuple(Key(**each) for each in saved["keys"]),
            "summaries": tuple(Summary(**each) for each in saved["summaries"]),
            "later_dates": tuple(saved["later_dates"]),
            "origin": saved["origin"] and Origin(**saved["origin"]),
            "joins": tuple(map(cls.from_json, saved["joins"])),
        }
        return cls(**saved | parts)

    @property
    def reads(self) -> list[str]:
        """The columns that the rows need."""
        times = (self.origin.spelled_in or [self.origin.time]) if self.origin else []
        return [*self.key_columns, *times]

    @property
    def key_columns(self) -> list[str]:
        return self.slot_columns or [key.left for key in self.keys]

    @property
    def slot_columns(self) -> list[str]:
        return [*self.slots, *filter(None, self.slots.values())]

    @property
    def spelled_keys(self) -> str:
        if self.slots:
            return f"{next(iter(self.slots))} to {list(self.slots)[-1]} = {self.keys[0].right}"
        return " and ".join(
            key.left if key.left == key.right else f"{key.left} = {key.right}"
            for key in self.keys
            if key.left != FROM_TRAIN
        )

    @property
    def spelled_size(self) -> str:
        return counted(len(self.columns), *(("summary", "summaries") if self.many else ("column",)))

    @property
    def has_events(self) -> bool:
        return any(each.known_at for each in self.steps())

    def steps(self) -> Iterator["Join"]:
        yield self
        for each in self.joins:
            yield from each.steps()
