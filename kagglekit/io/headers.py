"""Which of a file's first rows is its header, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kagglekit.errors import DataError, listed

HEAD_ROWS = 60
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
_UNNAMED = "Unnamed: "
# polars takes such a name for a choice of columns, so it is put in brackets.
_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)


@dataclass(frozen=True)
class Header:
    """A table's column names, where its rows start, and what was odd about them."""

    names: list[str]
    first_data_row: int
    quirks: list[str]


def loose(name: str) -> str:
    """A name without what people vary when they type it: case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def words(name: str) -> list[str]:
    """A name's words and numbers in lower case, however they are joined."""
    return [word.lower() for word in re.findall(r"[A-Z]?[^\W\dA-Z_]+|[A-Z]+|\d+", name)]


def matched(names: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """For each name, the wanted one that it spells: exactly, or else loosely and without rivals."""
    given, known = list(dict.fromkeys(names)), set(wanted)
    pairs = {name: name for name in given if name in known}
    rivals = Counter(loose(name) for name in [*given, *known] if name not in pairs)
    free = {loose(name): name for name in known if name not in pairs}
    for name in given:
        if name not in pairs and (key := loose(name)) in free and rivals[key] == 2:
            pairs[name] = free[key]
    return pairs


def is_unnamed(name: str) -> bool:
    """Whether a column had an empty header cell, like the index that pandas writes."""
    return name.startswith(_UNNAMED)


def is_bracketed(name: str) -> bool:
    return name == f"({name[1:-1]})" and _PATTERN.fullmatch(name[1:-1]) is not None


def find_header(file: str, head: Sequence[Sequence[str]], expected: Sequence[str]) -> Header:
    """The row with the most `expected` names, or else the first that belongs to the table."""
    rows = [[cell.strip() for cell in row] for row in head]
    if not any(map(any, rows)):
        raise DataError(f"{file} is empty. Save or download it again.")
    wanted = {loose(name) for name in expected}
    hits = [len(wanted & {loose(cell) for cell in row if not is_number(cell)}) for row in rows[:20]]
    known = max(hits) > 0 and max(hits) >= min(2, len(wanted))
    at = hits.index(max(hits)) if known else _first_table_row(rows)
    quirks = [f"{at} line(s) stand above the table"] if at else []
    if not hits[min(at, len(hits) - 1)] and _is_data(rows[at], rows[at + 1 :]):
        if len(rows[at]) != len(expected):
            raise DataError(
                f"{file} has no header line: it begins with {listed(rows[at])}. "
                "Add a first line that names the columns."
            )
        return Header(list(expected), at, [*quirks, "there is no header line"])
    names, respelled = name_columns(file, head[at], expected)
    return Header(names, at + 1, quirks + respelled)


def name_columns(
    file: str, cells: Sequence[str], expected: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Distinct names for a header's cells, spelled as expected, and how they differed."""
    names = [cell.strip() or f"{_UNNAMED}{at}" for at, cell in enumerate(cells)]
    names = [f"({name})" if _PATTERN.fullmatch(name) else name for name in names]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"{file} has several columns named {listed(repeated)}. Rename or remove the extra ones."
        )
    spelling = matched(names, expected)
    names = [spelling.get(name, name) for name in names]
    changed = [
        f"{cell!r} for {name!r}"
        for cell, name in zip(cells, names, strict=True)
        if cell.strip() and cell != name
    ]
    return names, [f"the header has {listed(changed)}"] if changed else []


def _first_table_row(rows: list[list[str]]) -> int:
    """The first row that is no title, blank line or `key, value` note."""
    filled = [at for at, row in enumerate(rows) if any(row)]
    width = Counter(_filled_width(rows[at]) for at in filled).most_common(1)[0][0]
    for at in filled:
        filled_width = _filled_width(rows[at])
        if filled_width > 2 or (filled_width >= width and not _is_note(rows, at)):
            return at + 1 if _names_groups(rows, at) else at
    return filled[0]


def _is_note(rows: list[list[str]], at: int) -> bool:
    """Whether a row as wide as a two-column table lies above a blank line and a header."""
    return any(
        not any(rows[gap]) and _heads_numbers(rows[gap + 1], rows[gap + 2 :])
        for gap in range(at + 1, min(at + 8, len(rows) - 2))
    )


def _names_groups(rows: list[list[str]], at: int) -> bool:
    """Whether a row holds titles for groups of columns: it has gaps, above a header with none."""
    below = rows[at + 1 : at + 2]
    if not below or not all(below[0]) or all(rows[at][1:]):
        return False
    return not any(map(is_number, below[0])) and _heads_numbers(below[0], rows[at + 2 :])


def _filled_width(row: list[str]) -> int:
    return max(at + 1 for at, cell in enumerate(row) if cell)


def _columns(row: list[str], below: list[list[str]]) -> Iterable[tuple[str, list[str]]]:
    for at, cell in enumerate(row):
        if cell and (values := [each[at] for each in below if at < len(each) and each[at]]):
            yield cell, values


def _heads_numbers(row: list[str], below: list[list[str]]) -> bool:
    """Whether some cell is a name above a column of numbers, dates or codes."""
    return any(
        all(_has_digit(value) for value in values)
        and (not _has_digit(cell) or (not is_number(cell) and all(map(is_number, values))))
        for cell, values in _columns(row, below)
    )


def _is_data(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row is spelled like those below it. Columns named 0, 1, 2 are still a header."""
    below = [each for each in below if each != row]
    numbers = [cell for cell in row if is_number(cell)]
    counting = [[str(first + at) for at in range(len(numbers))] for first in (0, 1)]
    if (len(row) > 2 and len(numbers) > 1 and numbers in counting) or _heads_numbers(row, below):
        return False
    return any(_shape(cell) in map(_shape, values) for cell, values in _columns(row, below))


def _shape(cell: str) -> str:
    return "9" if is_number(cell) else re.sub(r"\d+", "9", cell)


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None
