"""Public holidays, where a column names countries."""

from dataclasses import replace
from datetime import date
from functools import cache

import numpy as np
import polars as pl

from kagglekit.contracts.feature import Column, Frame
from kagglekit.features.block import Block
from kagglekit.features.forecast.known import FARTHEST, steps_between
from kagglekit.features.forecast.origins import series_of
from kagglekit.io.headers import loose

_MOST_COUNTRIES = 250
_LEAST_KNOWN = 0.8
# A feast such as Easter moves sales for about this many days after it.
_AFTERMATH = 9
_CALENDAR = np.array([date.min, date.max], "datetime64[D]")


class Holidays(Block):
    """The holiday's name, a recent one's, and the days until the next and since the last."""

    name = "holidays"
    version = 3

    def fit(self, rows: Frame, y: np.ndarray | None) -> None:
        self.column_, self.countries_ = None, {}
        if not (rows.series and rows.series.dates is not None and rows.series.timeline.cycles):
            return
        for column in rows.of_kind("category"):
            if column.values.head(2_000).n_unique() > _MOST_COUNTRIES:
                continue
            # Two or three letters could as well be a state or a size.
            codes = _country_codes(with_abbreviations="country" in column.name.lower())
            names = column.counts["value"].cast(pl.String)
            found = {name: codes[loose(name)] for name in names if loose(name) in codes}
            if found and len(found) >= _LEAST_KNOWN * len(names):
                self.column_, self.countries_ = column.name, found
                return

    def transform(self, rows: Frame) -> list[Column]:
        times = series_of(rows).dates
        if self.column_ is None or times is None:
            return []
        from holidays import country_holidays

        is_dated = ~np.isnat(times)
        dates = np.where(is_dated, times.astype("datetime64[D]"), np.datetime64(0, "D"))
        days = np.unique(np.unique(dates)[:, None] + np.arange(-FARTHEST, FARTHEST + 1))
        calendars = [country_holidays(code) for code in self.countries_.values()]
        names = [
            [calendar.get(day) for day in days.clip(*_CALENDAR).tolist()] for calendar in calendars
        ]
        names.append([None] * len(days))  # For an unknown country or date.
        places = {country: place for place, country in enumerate(self.countries_)}
        country = rows.columns[self.column_].values.cast(pl.String)
        place = country.replace_strict(places, default=len(places)).to_numpy()
        cell = np.where(is_dated, place, len(places)), np.searchsorted(days, dates)
        until, since = steps_between(np.not_equal(np.array(names, object), np.array(None)))
        flat = pl.Series([name for country in names for name in country], dtype=pl.String)
        own = cell[0] * len(days) + cell[1]
        made = [
            Column("holiday", flat[own], "category"),
            Column("recent holiday", flat.forward_fill(_AFTERMATH)[own], "category"),
            Column("days to holiday", pl.Series(until[cell]), "number"),
            Column("days since holiday", pl.Series(since[cell]), "number"),
        ]
        # A host's own `holiday` column must not be replaced.
        return [
            replace(each, name=each.name.replace("holiday", "public holiday"))
            if each.name in rows.columns
            else each
            for each in made
        ]


@cache
def _country_codes(with_abbreviations: bool) -> dict[str, str]:
    from holidays.registry import COUNTRIES

    return {
        loose(spelling): codes[0]
        for name, (_, *codes) in COUNTRIES.items()
        for spelling in ([name, *codes] if with_abbreviations else [name])
    }
