"""The parts of dates."""

from itertools import combinations

import numpy as np

from kagglekit.contracts.feature import Column, Frame
from kagglekit.features.block import Block

SECONDS_A_DAY = 86_400
_MOST_COMPARED = 5


class DateParts(Block):
    """The calendar and the clock of each date, and the days between dates."""

    name = "date-parts"

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        self.dates_ = [column.name for column in rows.of_kind("date")]

    def transform(self, rows: Frame) -> list[Column]:
        made, dates = [], {name: rows.columns[name].values.dt for name in self.dates_}
        for name, when in dates.items():
            parts = {
                "year": when.year(),
                "month": when.month(),
                "day": when.day(),
                "weekday": when.weekday(),
                "day of year": when.ordinal_day(),
                "hour": when.hour(),
                "minute": when.minute(),
            }
            made += [Column(f"{name}: {part}", values, "number") for part, values in parts.items()]
            # These go round in a circle, so no straight line through them fits.
            made += [
                Column(f"{name}: {part} as a category", parts[part], "category", "recast")
                for part in ("month", "weekday", "hour")
            ]
        for first, second in combinations(self.dates_[:_MOST_COMPARED], 2):
            gap = dates[second].epoch("s") - dates[first].epoch("s")
            made.append(Column(f"{second} - {first}", gap / SECONDS_A_DAY, "number"))
        return made
