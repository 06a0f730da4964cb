"""Records gathered into incidents. The police write a record for each charge of one."""

import numpy as np
import polars as pl

from kagglekit_sf_crime.sites import locate

DAY = 1440


class Incidents:
    """Arrays with a value for each incident, sorted by time and then site."""

    def __init__(self, rows: pl.DataFrame) -> None:
        self.sites, site = locate(rows)
        seconds = rows["Dates"].dt.epoch("s").fill_null(strategy="min").fill_null(0)
        since_1970 = seconds.to_numpy() // 60
        first_day = since_1970.min() // DAY
        keys, self.of_row, self.charges = np.unique(
            (since_1970 - first_day * DAY) * len(self.sites) + site,
            return_inverse=True,
            return_counts=True,
        )
        minute, self.site = np.divmod(keys, len(self.sites))
        self.minute = minute.astype(np.int32)
        self.day, self.time = np.divmod(self.minute, DAY)
        self.hour = self.time // 60
        self.dates = pl.Series(np.arange(self.day[-1] + 1) + first_day).cast(pl.Date)

        districts = rows["PdDistrict"].cast(pl.String).fill_null("")
        self.districts = districts.unique().sort()
        district = districts.cast(pl.Enum(self.districts)).to_physical().to_numpy()
        self.district = np.zeros(len(keys), district.dtype)
        np.maximum.at(self.district, self.of_row, district)

    def place(self, expression: pl.Expr | str) -> np.ndarray:
        """For each incident, an expression over its site's columns."""
        return self.sites.select(expression).to_series().to_numpy()[self.site]

    def key(self, *expressions: pl.Expr) -> np.ndarray:
        """Numbers from 0 that are equal for sites where the expressions are."""
        return self.place(pl.struct(expressions).rank("dense") - 1)

    def calendar(self, expression: pl.Expr) -> np.ndarray:
        """For each incident, an expression over `date`."""
        return self.dates.to_frame("date").select(expression).to_series().to_numpy()[self.day]
