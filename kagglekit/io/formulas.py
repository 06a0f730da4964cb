"""Keeping users' text from running as a formula when a spreadsheet opens our CSV."""

import polars as pl


def inert(cells: pl.Series) -> pl.Series:
    is_number = cells.cast(pl.Float64, strict=False).is_not_null()
    risky = cells.str.contains(r"^[=+\-@\t\r]") & ~is_number
    return ("'" + cells).zip_with(risky, cells).alias(cells.name)


def restored(cells: pl.Series, originals: pl.Series) -> pl.Series:
    """Those cells that `inert` made from one of the originals, as they were."""
    changed = originals.filter(inert(originals) != originals)
    return cells.replace(inert(changed), changed) if len(changed) else cells
