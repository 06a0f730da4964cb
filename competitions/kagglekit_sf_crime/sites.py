"""Where each record is: its address, and its point on one side of the street."""

import numpy as np
import polars as pl

# Degrees of the city's south-west corner, its size in metres, and metres to a degree there.
WEST, SOUTH, SPAN = -122.55, 37.68, 20_000
METRES_EAST, METRES_NORTH = 88_000, 111_000
MOST_POINTS = 16  # For one address; real ones have two or three.


def locate(rows: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """The distinct sites, in an order that the rows' order doesn't affect, and each row's."""
    east = (pl.col("X") - WEST) * METRES_EAST
    north = (pl.col("Y") - SOUTH) * METRES_NORTH
    in_city = east.is_between(0, SPAN) & north.is_between(0, SPAN)
    written = rows.select(
        address=pl.col("Address").cast(pl.String).fill_null(""),
        point=pl.when(in_city).then(east.round() * SPAN + north.round()).fill_null(-1),
        in_training_week=pl.col("Dates").dt.week() % 2 == 0,
    ).cast({"point": pl.Int32})
    spots = _snapped(
        written.group_by("address", "point").agg(pl.len(), pl.col("in_training_week").any())
    )
    sites = spots.select("address", "snapped").unique().sort("address", "snapped")
    spots = spots.join(sites.with_row_index("site"), on=["address", "snapped"])
    site = written.join(spots, on=["address", "point"], how="left", maintain_order="left")["site"]
    return _described(sites), site.to_numpy()


def _snapped(spots: pl.DataFrame) -> pl.DataFrame:
    """Move each point to the nearest that its address has in the host's training weeks.

    A model has learnt nothing about any other point, and the city's exports differ by some metres.
    Records that the geocoder lost go to their address's busiest point.
    """
    point, anchor = pl.col("point"), pl.col("anchor")
    anchors = (
        spots.filter("in_training_week", point >= 0)
        .sort("len", "point", descending=True)
        .group_by("address")
        .head(MOST_POINTS)
        .select("address", anchor="point", rows="len")
    )
    distance = (point // SPAN - anchor // SPAN) ** 2 + (point % SPAN - anchor % SPAN) ** 2
    return (
        spots.join(anchors, on="address", how="left")
        .sort(pl.when(point >= 0).then(distance).otherwise(-pl.col("rows").cast(int)), anchor)
        .unique(["address", "point"], keep="first")
        .select("address", "point", snapped=anchor.fill_null(point))
    )


def _described(sites: pl.DataFrame) -> pl.DataFrame:
    """Addresses read `800 Block of BRYANT ST` or `OAK ST / LAGUNA ST`."""
    address, street, cross = pl.col("address"), pl.col("street"), pl.col("cross_street")
    streets = address.str.replace(r"^\d+ Block of", "").str.split_exact("/", 1).struct
    point = pl.when(pl.col("snapped") >= 0).then("snapped")
    place = pl.col("east", "north")
    return (
        sites.select(
            address,
            street=streets[0].str.strip_chars(),
            cross_street=streets[1].str.strip_chars().fill_null(""),
            block_number=address.str.extract(r"^(\d+) Block").cast(pl.Float32),
            east=point // SPAN,
            north=point % SPAN,
        )
        .with_columns(place.fill_null(place.median().over(street)).fill_null(place.median()))
        .with_columns(
            place.fill_null(0).cast(pl.Int32),
            is_block=cross == "",
            # One name for a corner, whichever of its streets the officer wrote first.
            location=pl.when(street < cross)
            .then(pl.concat_str(cross, street, separator=" / "))
            .otherwise(address),
        )
    )
