"""What can be wrong with a submission file, in words that locate it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from kagglekit.wording import counted

_EXAMPLES = 3


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with a submission file."""

    kind: str
    message: str
    wasteful: bool = False
    """Whether Kaggle would accept the file, and give it a terrible score."""


def cell_faults(
    kind: str, what: str, flagged: Sequence[tuple[pl.Series, pl.Series]]
) -> list[Fault]:
    """One fault for all the cells that the masks flag in their columns; none if there are none."""
    count = sum(int(mask.sum()) for _, mask in flagged)
    if not count:
        return []
    cells = [(row, column) for column, mask in flagged for row in mask.arg_true()[:_EXAMPLES]]
    shown = [
        f"line {row + 2}, {column.name}"
        + ("" if column[row] is None else f" = {_short(column[row])}")
        for row, column in sorted(cells, key=lambda cell: cell[0])[:_EXAMPLES]
    ]
    return [Fault(kind, f"{counted(count, 'cell')} {what}: {_some(shown, count)}.")]


def row_faults(kind: str, what: str, flagged: np.ndarray) -> list[Fault]:
    rows = np.flatnonzero(flagged)
    shown = [f"line {row + 2}" for row in rows[:_EXAMPLES]]
    message = f"{counted(len(rows), 'row')} {what}: {_some(shown, len(rows))}."
    return [Fault(kind, message)] if len(rows) else []


def some_values(values: pl.Series) -> str:
    return _some([_short(value) for value in values[:_EXAMPLES]], len(values))


def _some(shown: list[str], count: int) -> str:
    return "; ".join(shown) + (f"; and {count - len(shown):,} more" if count > len(shown) else "")


def _short(value: object) -> str:
    return repr(value[:40] + "..." if isinstance(value, str) and len(value) > 40 else value)
