"""Features from time, address, and the incidents near by. None of them sees a label."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from kagglekit_sf_crime.groups import Groups, TimeGaps, closest
from kagglekit_sf_crime.incidents import DAY, Incidents

Named = Iterator[tuple[str, np.ndarray]]

DATE = pl.col("date").dt
LOCATION, STREET, IS_BLOCK = pl.col("location"), pl.col("street"), pl.col("is_block")


def cell(metres: int) -> pl.Expr:
    return (pl.col("east") // metres * 1000 + pl.col("north") // metres).alias("cell")


POINT = pl.format("{} {}", "east", "north")
SEGMENT = pl.concat_str(STREET, cell(600), IS_BLOCK, separator=" ")


def describe(rows: pl.DataFrame) -> pl.DataFrame:
    incidents = Incidents(rows)
    columns = []
    for kind in (_when, _where, _habits, _neighbours):
        for name, values in kind(incidents):
            small = values.astype(np.int8 if values.dtype == bool else np.float32, copy=False)
            columns.append(pl.Series(name, small[incidents.of_row]))
    for name, labels, index in _categories(incidents):
        text = labels.cast(pl.String)
        coded = text.cast(pl.Enum(text.unique().sort()))
        columns.append(coded.gather(index[incidents.of_row]).alias(name))
    return pl.DataFrame(columns)


def _when(incidents: Incidents) -> Named:
    time = incidents.time
    yield "day", incidents.day
    yield "time", time
    yield "time_sin", np.sin(_angle(time))
    yield "time_cos", np.cos(_angle(time))
    # A victim guesses the time; an officer who was there notes the minute.
    for step in (5, 15, 30):
        yield f"round_to_{step}", time % step == 0
    # What gets written when nobody knows the time, or even the day.
    yield "noon_or_midnight", time % 720 <= 1
    yield "one_past_midnight", time == 1
    yield "first_of_month", incidents.calendar(DATE.day() == 1)
    yield "charges", np.log(incidents.charges)


def _where(incidents: Incidents) -> Named:
    east, north = pl.col("east"), pl.col("north")
    yield "east", incidents.place(east)
    yield "north", incidents.place(north)
    yield "north_east", incidents.place(north + east)
    yield "north_west", incidents.place(north - east)
    yield "is_block", incidents.place(IS_BLOCK)
    yield "block_number", incidents.place(pl.col("block_number").fill_null(0).log1p())
    location = Groups(incidents.key(LOCATION))
    yield "location_incidents", location.log_size
    # Which street is written first, and which side of it a point is on, depend on the crime.
    yield "site_share", Groups(incidents.site).log_size - location.log_size
    yield "street_incidents", Groups(incidents.key(STREET)).log_size
    yield "cross_street_incidents", Groups(incidents.key(pl.col("cross_street"))).log_size
    yield "cell_incidents", Groups(incidents.key(cell(150))).log_size


def _habits(incidents: Incidents) -> Named:
    """What a place's other incidents look like, which tells a shop from a home or a bar."""
    time, charges = incidents.time, incidents.charges
    traits = {
        "half_hour": time % 30 == 0,
        "exact_minute": time % 5 != 0,
        "two_charges": charges == 2,
        "more_charges": charges > 2,
        "time_sin": np.sin(_angle(time)),
        "time_cos": np.cos(_angle(time)),
        "night": (incidents.hour >= 22) | (incidents.hour < 5),
        "noon_or_midnight": time % 720 <= 1,
        "weekend": incidents.calendar(DATE.weekday() > 5),
        "day": incidents.day.astype(np.float32),
    }
    point, year = incidents.key(POINT), incidents.day // 365
    places = {
        "point": (Groups(point), list(traits)),
        "cell": (Groups(incidents.key(cell(150))), ["exact_minute", "more_charges", "time_cos"]),
        "segment": (Groups(incidents.key(SEGMENT)), ["exact_minute", "more_charges"]),
        "point_year": (Groups(point, year), ["half_hour", "time_cos"]),
        "point_alike": (Groups(point, charges > 1), ["half_hour", "exact_minute", "time_cos"]),
    }
    for place, (groups, names) in places.items():
        for name in names:
            yield f"{place}_{name}", groups.mean_of_others(traits[name])
    everything = places["point"][0].log_size
    yield "year_share", places["point_year"][0].log_size - everything
    yield "hour_share", Groups(point, incidents.hour).log_size - everything
    yield "charges_share", Groups(point, np.minimum(charges, 5)).log_size - everything


def _neighbours(incidents: Incidents) -> Named:
    minute, charges = incidents.minute, incidents.charges
    yield "same_minute", Groups(minute).log_size
    yield "same_day_in_district", Groups(incidents.day, incidents.district).log_size
    location = incidents.key(LOCATION)
    here = TimeGaps(Groups(location), minute)
    yield "gap_at_location", here.nearest()
    yield "hours_at_location", here.within(120)
    yield "weeks_at_location", here.within(42 * DAY)
    # Stings, sweeps and sprees leave runs of incidents that look alike.
    size = np.minimum(charges, 4)
    yield "gap_to_alike", TimeGaps(Groups(location, size), minute).nearest()
    street = TimeGaps(Groups(incidents.key(STREET), incidents.district), minute)
    yield "gap_in_street", street.nearest()
    looks = size, incidents.place(IS_BLOCK), incidents.time % 30 == 0
    yield "hours_of_alike", TimeGaps(Groups(incidents.district, *looks), minute).within(120)
    yield "day_in_cell", TimeGaps(Groups(incidents.key(cell(300))), minute).within(DAY)
    east, north = (incidents.place(name).astype(np.float32) for name in ("east", "north"))
    yield "closest_within_hour", closest(minute, east, north, 60)


def _categories(incidents: Incidents) -> Iterator[tuple[str, pl.Series, np.ndarray]]:
    """Each category's name, its labels, and every incident's place among them."""
    by_site = {
        "point": POINT,
        "address": pl.col("address"),
        "street": STREET,
        "cross_street": pl.col("cross_street"),
        "segment": SEGMENT,
        "cell": cell(300),
        "area": cell(1200),
    }
    for name, expression in by_site.items():
        yield name, incidents.sites.select(expression).to_series(), incidents.site
    yield "district", incidents.districts, incidents.district
    yield "month", incidents.dates.dt.strftime("%Y-%m"), incidents.day
    # How the police file charges has changed over the years.
    kind = np.minimum(incidents.charges, 4) * 2 + incidents.place(IS_BLOCK)
    year = incidents.calendar(DATE.year() % 100).astype(int)
    numbered = {
        "hour": incidents.hour,
        "minute": incidents.time % 60,
        "weekday": incidents.calendar(DATE.weekday()),
        "kind": np.minimum(incidents.charges, 8) * 2 + incidents.place(IS_BLOCK),
        "year_kind": year * 10 + kind,
        "year_district": incidents.district.astype(int) * 200 + year * 2 + (incidents.charges > 1),
    }
    for name, numbers in numbered.items():
        yield name, pl.Series(np.arange(numbers.max() + 1)), numbers


def _angle(time: np.ndarray) -> np.ndarray:
    return time.astype(np.float32) * (2 * np.pi / DAY)
