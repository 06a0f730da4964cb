from datetime import datetime, timedelta
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kagglekit_sf_crime import SfCrime
from kagglekit_sf_crime.groups import LONG_AGO, Groups, TimeGaps
from kagglekit_sf_crime.sites import METRES_EAST
from polars.testing import assert_frame_equal

WHEN = datetime(2010, 1, 13, 12)
BLOCK = "100 Block of OAK ST"


@pytest.fixture(scope="module")
def demo():
    return SfCrime().demo(4_000)


def records(*rows):
    """From a time, an address and metres east; None for a point that the geocoder lost."""
    return pl.DataFrame(
        {
            "Dates": when,
            "PdDistrict": "PARK",
            "Address": address,
            "X": -120.5 if east is None else -122.45 + east / METRES_EAST,
            "Y": 90.0 if east is None else 37.77,
        }
        for when, address, east in rows
    )


def test_groups_are_monday_to_sunday_weeks():
    monday = datetime(2010, 1, 11)
    dates = [monday + timedelta(minutes=each) for each in (-1, 0, 7 * 1440 - 1, 7 * 1440)]
    weeks = SfCrime().groups(pl.DataFrame({"Dates": dates}))
    assert weeks.name == "week"
    assert weeks.rank("dense").to_list() == [1, 2, 2, 3]


def test_features_depend_on_neither_row_order_nor_other_columns(demo):
    order = np.random.default_rng(0).permutation(len(demo.train))
    shuffled = demo.train.drop("Category", "Descript", "Resolution")[order]
    expected = SfCrime().features(demo.train)[order]
    assert_frame_equal(SfCrime().features(shuffled), expected, check_exact=True)


def test_charges_count_the_records_of_one_time_and_place():
    later = WHEN + timedelta(minutes=1)
    rows = records(*[(WHEN, BLOCK, 0)] * 3, (later, BLOCK, 0), (WHEN, "A ST / B ST", 90))
    assert SfCrime().features(rows)["charges"].exp().round().to_list() == [3, 3, 3, 1, 1]


def test_a_corner_is_one_location_in_either_spelling():
    later = WHEN + timedelta(minutes=9)
    found = SfCrime().features(records((WHEN, "A ST / B ST", 0), (later, "B ST / A ST", 0)))
    np.testing.assert_allclose(found["gap_at_location"], np.log(10), 1e-6)
    assert found["street"].to_list() == ["A ST", "B ST"]


def test_impossible_coordinates_take_the_address_or_else_the_street():
    rows = records(
        (WHEN, BLOCK, 500),
        (WHEN, "0 Block of ELM ST", 3_000),
        (WHEN, "100 Block of ELM ST", 3_000),
        (WHEN, BLOCK, None),
        (WHEN, "900 Block of OAK ST", None),
    )
    east = SfCrime().features(rows)["east"]
    assert east[3] == east[4] == east[0] != east[1]


def test_points_of_another_export_keep_their_side_of_the_street():
    known = [(WHEN, BLOCK, east) for east in (0, 12)]
    shifted = [(WHEN, BLOCK, east) for east in (9, 21)]
    is_train = pl.Series([True, True, False, False])
    point = SfCrime().features(records(*known, *shifted), is_train)["point"].to_list()
    assert point[0] != point[1]
    assert point[2:] == point[:2]


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 3)), min_size=1, max_size=30))
def test_timelines_agree_with_comparing_every_pair(incidents):
    minute, key = np.array(sorted(incidents)).T
    apart = np.where(key == key[:, None], abs(minute - minute[:, None]), LONG_AGO)
    timeline = TimeGaps(Groups(key), minute)
    np.testing.assert_allclose(np.exp(timeline.within(40)), (apart <= 40).sum(axis=1), 1e-5)
    np.fill_diagonal(apart, LONG_AGO)
    np.testing.assert_allclose(timeline.nearest(), np.log1p(apart.min(axis=1)), 1e-5)


def test_the_demo_has_every_class_and_alternate_weeks(demo):
    assert len(demo.train) == 4_000
    assert demo.sample.columns[1:] == demo.train["Category"].unique().sort().to_list()
    assert demo.sample.width == 40
    assert not set(SfCrime().groups(demo.train)) & set(SfCrime().groups(demo.test))


def test_the_demo_has_the_real_files_columns(demo, real_data):
    for name, table in (
        ("train", demo.train),
        ("test", demo.test),
        ("sampleSubmission", demo.sample),
    ):
        with ZipFile(real_data / "sf-crime" / f"{name}.csv.zip") as archive:
            header = archive.open(f"{name}.csv").readline().decode()
        assert header.strip().split(",") == table.columns
