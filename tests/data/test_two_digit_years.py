from datetime import datetime

import polars as pl
import pytest

from kagglekit.io.dates import to_dates


@pytest.mark.parametrize("spelling", ["%d-%m-%y", "%m/%d/%y", "%d-%b-%y", "%d.%m.%Y"])
@pytest.mark.parametrize("years", [(1950, 1999), (1925, 2008), (1995, 2024), (2020, 2060)])
def test_two_digit_years_stay_in_one_run_and_new_rows_follow(spelling, years):
    dates = pl.Series([datetime(year, 3, 25) for year in range(*years)] + [None])
    text = dates.dt.strftime(spelling)
    read, kind = to_dates(text)
    assert read.to_list() == dates.to_list()
    assert to_dates(text[:1], kind)[0][0] == dates[0]
