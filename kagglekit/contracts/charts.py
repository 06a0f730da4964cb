"""Charts that an adapter asks `explore` to draw. Each series has a value for each training row."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class ShareChart:
    """For each value of `by`, the shares of the classes, or the mean of a numeric target."""

    title: str
    by: pl.Series


@dataclass(frozen=True)
class ProfileChart:
    """A heat map: for each class, how its rows spread over the values of `by`."""

    title: str
    by: pl.Series


@dataclass(frozen=True)
class MapChart:
    """Where the rows lie: all of them, then each of the commonest classes."""

    title: str
    longitude: pl.Series
    latitude: pl.Series


Chart = ShareChart | ProfileChart | MapChart
