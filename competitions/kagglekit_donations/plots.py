"""Who gives to which party."""

import polars as pl

from kagglekit import Chart, ShareChart


def charts(rows: pl.DataFrame) -> list[Chart]:
    return [
        ShareChart("Party share by election year", rows["cycle"]),
        ShareChart("Party share by the donor's state", rows["state"]),
        ShareChart("Party share by profession", rows["classification"]),
    ]
