"""A made-up city's police records, in the shape of the competition's files."""

import numpy as np
import polars as pl

from kagglekit import Tables

# Commonest first.
CLASSES = (
    "LARCENY/THEFT", "OTHER OFFENSES", "NON-CRIMINAL", "ASSAULT", "DRUG/NARCOTIC", "VEHICLE THEFT",
    "VANDALISM", "WARRANTS", "BURGLARY", "SUSPICIOUS OCC", "MISSING PERSON", "ROBBERY", "FRAUD",
    "FORGERY/COUNTERFEITING", "SECONDARY CODES", "WEAPON LAWS", "PROSTITUTION", "TRESPASS",
    "STOLEN PROPERTY", "SEX OFFENSES FORCIBLE", "DISORDERLY CONDUCT", "DRUNKENNESS",
    "RECOVERED VEHICLE", "KIDNAPPING", "DRIVING UNDER THE INFLUENCE", "RUNAWAY", "LIQUOR LAWS",
    "ARSON", "LOITERING", "EMBEZZLEMENT", "SUICIDE", "FAMILY OFFENSES", "BAD CHECKS", "BRIBERY",
    "EXTORTION", "SEX OFFENSES NON FORCIBLE", "GAMBLING", "PORNOGRAPHY/OBSCENE MAT", "TREA",
)  # fmt: skip
DISTRICTS = (
    "TARAVAL", "INGLESIDE", "BAYVIEW", "PARK", "MISSION",
    "RICHMOND", "NORTHERN", "TENDERLOIN", "SOUTHERN", "CENTRAL",
)  # fmt: skip
FIRST_MONDAY = np.datetime64("2003-01-06", "ms")
WEEKS = 322
SIDE = 80  # Streets each way.
ZONES = 5  # Each way; every zone has its own mix of crimes.
LOST_SHARE = 1e-4  # Rows that the geocoder put at the North Pole.


def generate(rows: int) -> Tables:
    """`rows` training rows, and half as many test rows from the weeks between."""
    rng = np.random.default_rng(0)
    addresses = _addresses(rng, count=int(np.clip(rows // 30, 20, 2 * SIDE**2)))
    cumulative = _class_shares(rng).cumsum(axis=-1)
    train = _records(rng, rows, addresses, cumulative, first_week=0)
    test = _records(rng, rows // 2, addresses, cumulative, first_week=1)
    test = test.drop("Category", "Descript", "Resolution").with_row_index("Id")
    flags = {name: pl.lit(name == "WARRANTS", pl.Int8) for name in sorted(CLASSES)}
    return Tables(train, test, test.select("Id", **flags))


def _addresses(rng: np.random.Generator, count: int) -> pl.DataFrame:
    """Blocks and corners of a street grid, the busiest first."""
    is_corner, east, north = np.unravel_index(rng.permutation(2 * SIDE**2)[:count], (2, SIDE, SIDE))
    column, row = pl.col("east"), pl.col("north")
    return pl.DataFrame({"is_corner": is_corner, "east": east, "north": north}).select(
        "is_corner",
        zone=row * ZONES // SIDE * ZONES + column * ZONES // SIDE,
        PdDistrict=pl.lit(pl.Series(DISTRICTS)).gather(row * 2 // SIDE * 5 + column * 5 // SIDE),
        Address=pl.when(pl.col("is_corner") == 1)
        .then(pl.format("NORTH{} ST / EAST{} AV", row, column))
        .otherwise(pl.format("{} Block of NORTH{} ST", column * 100, row)),
        X=-122.51 + 0.14 * column / SIDE,
        Y=37.71 + 0.10 * row / SIDE,
    )


def _class_shares(rng: np.random.Generator) -> np.ndarray:
    """By zone, block or corner, quarter of the day, and whether several charges were made."""
    classes = len(CLASSES)
    effects = [(ZONES**2, 1, 1, 1), (1, 2, 1, 1), (1, 1, 4, 1), (1, 1, 1, 2)]
    logits = sum(rng.normal(0, 0.7, (*shape, classes)) for shape in effects)
    odds = np.exp(logits - 0.17 * np.arange(classes))
    return odds / odds.sum(axis=-1, keepdims=True)


def _records(
    rng: np.random.Generator,
    rows: int,
    addresses: pl.DataFrame,
    cumulative: np.ndarray,
    first_week: int,
) -> pl.DataFrame:
    # Draw more incidents than needed, repeat each for its charges, and keep the first rows.
    charges = rng.geometric(0.78, rows)
    incident = np.repeat(np.arange(rows), charges)[:rows]
    minute = rng.integers(0, 7 * 1440, rows)
    # A victim guesses the time to the half hour; an arresting officer notes the minute.
    minute -= minute % 30 * ((charges == 1) & (rng.random(rows) < 0.6))
    minute = (minute + (2 * rng.integers(0, WEEKS, rows) + first_week) * 7 * 1440)[incident]
    where = addresses[(len(addresses) * rng.random(rows) ** 2).astype(int)[incident]]

    situation = np.ravel_multi_index(
        (where["zone"], where["is_corner"], minute % 1440 // 360, charges[incident] > 1),
        cumulative.shape[:-1],
    )
    # With situation n's shares laid between n and n + 1, one search draws every row's class.
    ladder = cumulative.reshape(-1, len(CLASSES))
    ladder = (ladder + np.arange(len(ladder))[:, None]).ravel()
    label = np.searchsorted(ladder, situation + rng.random(rows)) % len(CLASSES)
    label[: len(CLASSES)] = np.arange(len(CLASSES))[:rows]

    dates = pl.Series(FIRST_MONDAY + minute.astype("timedelta64[m]"))
    category = pl.Series(CLASSES).gather(label)
    lost = pl.Series(rng.random(rows) < LOST_SHARE)
    return where.select(
        Dates=dates,
        Category=category,
        Descript="REPORT OF " + category,
        DayOfWeek=dates.dt.strftime("%A"),
        PdDistrict="PdDistrict",
        Resolution=pl.Series(["NONE", "ARREST, BOOKED"]).gather(label % 2),
        Address="Address",
        X=pl.when(lost).then(-120.5).otherwise("X"),
        Y=pl.when(lost).then(90.0).otherwise("Y"),
    ).sort("Dates", descending=True, maintain_order=True)
