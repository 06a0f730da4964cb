"""Where the files allow two readings, the user chooses."""

from collections.abc import Callable, Iterable

from kagglekit.errors import DataError, listed, nearest
from kagglekit.io.headers import matched

Ask = Callable[[str, list[str]], str]


def choose(question: str, choices: list[str], remedy: str, ask: Ask | None) -> str:
    if ask is None:
        raise DataError(f"{question} It could be: {listed(choices, 12)}. {remedy}")
    return ask(question, choices)


def column_named(name: str, columns: Iterable[str], purpose: str) -> str:
    """The column that the user means, in the file's spelling."""
    columns = list(columns)
    if found := matched([name], columns):
        return found[name]
    raise DataError(f"There is no column {name!r} {purpose}. {nearest(name, columns)}")
