"""Sizes that no competition reaches, and that would exhaust the machine before failing."""

from kagglekit.errors import DataError

MAX_ARCHIVE_BYTES = 50 * 10**9
MAX_TABLE_BYTES = 8 * 10**9
MAX_NESTING = 4
MAX_CELLS = 2 * 10**9


def check_size(name: str, size: int, limit: int = MAX_TABLE_BYTES) -> None:
    if size > limit:
        raise DataError(
            f"{name} unpacks to more than the limit of {limit / 10**9:g} GB. "
            "Give a folder that holds only the tables, with fewer rows if need be."
        )


def check_cells(name: str, rows: int, width: int, what: str = "columns") -> None:
    if rows * width > MAX_CELLS:
        raise DataError(
            f"{name}: {rows:,} rows by {width:,} {what} is beyond the limit of {MAX_CELLS:,} "
            "cells. Give a copy with fewer rows."
        )
