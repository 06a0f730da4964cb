"""The data's own columns may be named like those that a fit is measured against."""

import pytest
from generated import competition, tables, toy
from sales import forecast, weekly_pattern

from kagglekit import Tables
from kagglekit.contracts.series import LEVEL
from kagglekit.contracts.table import MARGIN

pytestmark = pytest.mark.usefixtures("one_core")


@pytest.mark.parametrize("name", [LEVEL, MARGIN])
def test_such_a_name_changes_no_score(tmp_path, name):
    made, renamed = tables("regression"), {"x": name}
    other = Tables(made.train.rename(renamed), made.test.rename(renamed), made.sample)
    plain, named = (
        competition(tmp_path / folder, "regression", files).train(toy("Ridge"))
        for folder, files in {"plain": made, "named": other}.items()
    )
    assert named.local_score == plain.local_score


def test_nor_does_it_in_a_forecast(tmp_path):
    plain, named = (
        forecast(tmp_path / name, weekly_pattern().rename({"promotion": name}))[0].train(
            toy("Ridge")
        )
        for name in ("promotion", LEVEL)
    )
    assert named.local_score == plain.local_score
