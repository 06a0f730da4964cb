"""When and where each category of incident happens."""

import polars as pl

from kagglekit import Chart, MapChart, ProfileChart

_WEEKDAYS = pl.Enum(["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"])


def charts(rows: pl.DataFrame) -> list[Chart]:
    when = rows["Dates"].dt
    return [
        ProfileChart("Incidents by hour", when.hour()),
        ProfileChart("Incidents by weekday", when.strftime("%A").cast(_WEEKDAYS)),
        MapChart("Incidents on the map", rows["X"], rows["Y"]),
    ]
