"""Where each record is: its address, and its point on one side of the street."""

import numpy as np
import polars as pl

# Degrees of the city's south-west corner, its size in metres, and metres to a degree there.
WEST, SOUTH, SPAN = -122.55, 37.68, 20_000
METRES_EAST, METRES_NORTH = 88_000, 111_000
MAIN_SHARE = 0.1  # Of an address's records, at a point that others may be moved to.
POINT, SITE = ["address", "east", "north"], ["address", "site_east", "site_north"]


def locate(rows: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """The distinct sites, in an order that the rows' order doesn't affect, and each row's."""
    east = ((pl.col("X") - WEST) * METRES_EAST).round()
    north = ((pl.col("Y") - SOUTH) * METRES_NORTH).round()
    in_city = east.is_between(0, SPAN) & north.is_between(0, SPAN)
    written = rows.select(
        address=pl.col("Address").cast(pl.String).fill_null(""),
        east=pl.when(in_city).then(east).cast(pl.Int32),
        north=pl.when(in_city).then(north).cast(pl.Int32),
        known="is_train",
    )
    points = _snapped(written.group_by(POINT).agg(pl.col("known").any(), rows=pl.len()))
    sites = points.select(SITE).unique().sort(SITE)
    points = points.join(sites.with_row_index("site"), on=SITE, nulls_equal=True)
    placed = written.join(points, on=POINT, how="left", nulls_equal=True, maintain_order="left")
    return _described(sites), placed["site"].to_numpy()


def _snapped(points: pl.DataFrame) -> pl.DataFrame:
    """Move each point that training never saw to the nearest main point of its address.

    Points that the geocoder lost go to their address's middle, and from there likewise.
    """
    known, rows = pl.col("known"), pl.col("rows").cast(pl.Int64)

    def middle(axis: str, among: pl.Expr) -> pl.Expr:
        weight = rows * (among & pl.col(axis).is_not_null())
        return (pl.col(axis) * weight).sum().over("address") / weight.sum().over("address")

    def aligned(axis: str) -> pl.Expr:
        # The city's exports draw a street some metres apart, enough to swap its sides.
        shift = middle(axis, known) - middle(axis, ~known)
        return (pl.col(axis) + shift).fill_null(middle(axis, known))

    anchors = (
        points.filter(known)
        .drop_nulls("east")
        .filter(rows >= MAIN_SHARE * rows.sum().over("address"))
        .select("address", site_east="east", site_north="north")
    )
    distance = (pl.col("x") - pl.col("site_east")) ** 2 + (pl.col("y") - pl.col("site_north")) ** 2
    return (
        points.with_columns(x=aligned("east"), y=aligned("north"))
        .with_columns(moved=pl.when(~known | pl.col("east").is_null()).then("address"))
        .join(anchors, left_on="moved", right_on="address", how="left")
        .sort(distance, "site_east", "site_north")
        .unique(POINT, keep="first")
        .select(*POINT, pl.coalesce("site_east", "east"), pl.coalesce("site_north", "north"))
    )


def _described(sites: pl.DataFrame) -> pl.DataFrame:
    """Addresses read `800 Block of BRYANT ST` or `OAK ST / LAGUNA ST`."""
    address, street, cross = pl.col("address"), pl.col("street"), pl.col("cross_street")
    streets = address.str.replace(r"^\d+ Block of", "").str.split_exact("/", 1).struct
    place = pl.col("east", "north")
    return (
        sites.select(
            address,
            street=streets[0].str.strip_chars(),
            cross_street=streets[1].str.strip_chars().fill_null(""),
            block_number=address.str.extract(r"^(\d+) Block").cast(pl.Float32),
            east="site_east",
            north="site_north",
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
