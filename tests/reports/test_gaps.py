"""Reports on several targets, of which a row may lack some."""

import numpy as np
import polars as pl
import pytest
from generated import competition, tables, toy

from kagglekit import Tables
from kagglekit.wording import percent


@pytest.mark.parametrize("metric", ["auc", "mae"])
def test_each_target_is_described_by_the_rows_that_have_it(tmp_path, metric):
    made = tables("several")
    row = pl.int_range(pl.len())
    train = made.train.drop("z").with_columns(
        y=pl.when(row % 2 == 0).then("y"), w=pl.when(row % 2 == 1).then("w")
    )
    gappy = competition(
        tmp_path, made=Tables(train, made.test.drop("z"), made.sample), metric=metric
    )
    findings = gappy.explore().findings
    said = " ".join(each.text for each in findings if each.kind == "target")
    assert (percent(train["y"].mean()) if metric == "auc" else "y runs from 0 to 1") in said
    assert next(each for each in findings if each.kind == "strongest").columns[0] == "x"
    run = gappy.train(toy("Ridge"))
    assert np.isfinite(run.local_score)
    assert not any("nan" in each.text.split() for each in gappy.report(run).findings)
