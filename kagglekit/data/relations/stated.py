"""What the competition file and the adapter say about joins."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from kagglekit.errors import DataError, nearest
from kagglekit.io.headers import matched

JOINS_WANTED = (
    'a table that gives each side table true, false, its keys as in ["shop = store_id"], '
    'or { on = [...], time = "column" }'
)


@dataclass(frozen=True)
class StatedJoin:
    """How the user or the adapter wants a table joined."""

    on: tuple[tuple[str, str], ...] = ()
    """Each key's column in the rows and in the table. Without any, they are found."""
    time: str | Literal[False] | None = None
    """The column that says when its rows became known; False if every row may see them all."""


def are_joins(value: Any) -> bool:
    return isinstance(value, Mapping) and all(map(_is_join, value.values()))


def read_stated(joins: Mapping[str, Any], tables: Collection[str]) -> dict[str, StatedJoin | None]:
    """For each table that is mentioned, how to join it, or None where that is forbidden."""
    if not are_joins(joins):
        raise DataError(f"joins must be {JOINS_WANTED}, not {joins!r}.")
    stated: dict[str, StatedJoin | None] = {}
    for name, value in joins.items():
        spellings = [name, name.rpartition(".")[0], name.partition(".")[0]]
        table = next(iter(matched(spellings[:1], tables).values()), None)
        table = table or next((each for each in spellings if each in tables), None)
        if table is None:
            raise DataError(f"joins names {name}, which is no side table. {nearest(name, tables)}")
        on, time = _parts(value)
        keys = tuple((key.split("=")[0].strip(), key.split("=")[-1].strip()) for key in on)
        stated[table] = None if value is False else StatedJoin(keys, time)
    return stated


def _parts(value: Any) -> tuple[Any, Any]:
    on, time = (
        (value.get("on", ()), value.get("time")) if isinstance(value, Mapping) else (value, None)
    )
    if isinstance(on, bool):
        return (), time
    return [on] if isinstance(on, str) else on, time


def _is_join(value: Any) -> bool:
    if isinstance(value, Mapping) and value.keys() - {"on", "time"}:
        return False
    on, time = _parts(value)
    keys_fit = isinstance(on, list | tuple) and all(isinstance(key, str) for key in on)
    return keys_fit and (time is None or time is False or isinstance(time, str))
