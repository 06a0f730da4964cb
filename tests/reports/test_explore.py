"""What `explore` finds, on data where the answer is known."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import sales
from generated import competition, run, run_json, tables
from hypothesis import given
from hypothesis import strategies as st

import kagglekit
from kagglekit import DataError, MapChart, ProfileChart, ShareChart, Tables
from kagglekit.reports.levels import Levels, levels_of
from kagglekit.reports.strength import ExplainedVariance


def explored(folder, made, kind="binary", **settings):
    return competition(folder, kind, made, quiet=True, **settings).explore()


def of_kind(report, kind):
    return [finding for finding in report.findings if finding.kind == kind]


def changed(made, train=(), test=(), both=()):
    return replace(
        made,
        train=made.train.with_columns(*train, *both),
        test=made.test.with_columns(*test, *both),
    )


def narrow(made):
    """With one number column there is no pair plot, which is the slowest part."""
    return replace(made, train=made.train.drop("z"), test=made.test.drop("z"))


@pytest.mark.parametrize("kind", ["binary", "multiclass", "regression", "several"])
@pytest.mark.parametrize("rows", [60, 400, 3000])
def test_a_clean_random_split_raises_no_alarm(tmp_path, kind, rows):
    report = explored(tmp_path, narrow(tables(kind, rows, seed=rows)), kind)
    assert [each for each in report.findings if each.level in ("alarm", "check")] == []
    assert [each.level for each in of_kind(report, "leak") + of_kind(report, "shift")] == [
        "clear",
        "clear",
    ]


def test_two_rows_of_a_rare_class_side_by_side_are_no_leak(tmp_path):
    made = narrow(tables("several", 300))
    rare = pl.int_range(pl.len()).is_in([20, 21]).cast(pl.Int8).alias("w")
    report = explored(tmp_path, changed(made, [rare]), "several")
    assert [each.level for each in of_kind(report, "leak")] == ["clear"]


def test_an_id_that_predicts_the_target_is_found_in_shuffled_rows(tmp_path):
    made = narrow(tables())
    ids = (pl.col("y").rank("ordinal") + 1000).cast(pl.String).alias("id")
    report = explored(tmp_path, changed(made, [ids]))
    assert (report.findings[0].level, report.findings[0].columns) == ("alarm", ["id"])
    assert "row order" not in report.findings[0].text


def test_sorted_rows_are_found_whatever_the_ids(tmp_path):
    made = narrow(tables("regression"))
    report = explored(tmp_path, replace(made, train=made.train.sort("y")), "regression")
    (leak,) = of_kind(report, "leak")
    assert leak.level == "alarm"
    assert leak.text.startswith("The row order explains")


def test_rows_sorted_by_a_feature_are_a_trend_and_no_leak(tmp_path):
    made = narrow(tables())
    report = explored(tmp_path, replace(made, train=made.train.sort("x")), split="plain")
    assert of_kind(report, "leak") == []
    assert [each.columns for each in of_kind(report, "order")] == [["x"]]


def test_shift_names_the_columns_behind_it(tmp_path):
    made = changed(tables(rows=1000), test=[pl.col("z") + 1.5])
    (shift,) = of_kind(explored(tmp_path, made), "shift")
    assert (shift.level, shift.columns) == ("alarm", ["z"])


def test_that_test_rows_come_later_is_no_shift(tmp_path):
    series = sales.weekly_pattern().with_columns(day=pl.col("step") * 2)
    plain = changed(narrow(tables()), both=[(pl.col("id").cast(int) // 4).alias("day")])
    for report in (
        sales.forecast(tmp_path / "a", series, split="time", split_by="date")[0].explore(),
        explored(tmp_path / "b", plain, split="time", split_by="day"),
    ):
        assert [each.level for each in of_kind(report, "shift")] == ["clear"]


def test_the_key_of_a_forecast_is_no_leak(tmp_path):
    random = np.random.default_rng(0)
    values = random.lognormal(5, 1, (300, 1)) * random.lognormal(0, 0.01, (300, 30))
    values[:100] *= 2
    table = sales.long_form(values).with_columns(
        store=pl.col("store") * 2 + (pl.col("item") == "tea")
    )
    table = table.drop("id", "item").sort("store", "date").with_row_index("id")
    report = sales.forecast(tmp_path, table, horizon=4)[0].explore()
    assert [each for each in report.findings if each.level in ("alarm", "check")] == []


def test_shift_that_no_single_column_shows_is_found(tmp_path):
    twin = pl.col("z").abs() * pl.col("x").sign()
    made = changed(tables(rows=2000), test=[twin])
    (shift,) = of_kind(explored(tmp_path, made), "shift")
    assert (shift.level, sorted(shift.columns)) == ("alarm", ["x", "z"])


def test_each_fault_of_a_table_is_named_with_its_count(tmp_path):
    made, row = tables(), pl.int_range(pl.len())
    made = changed(
        made,
        train=[pl.col("y").alias("verdict"), pl.when(row < 7).then(-999).otherwise("x").alias("x")],
        test=[pl.when(row < 50).then(pl.lit("pink")).otherwise("colour").alias("colour")],
        both=[pl.lit("same").alias("flat"), pl.col("shop").alias("store")],
    )
    made = changed(made, test=[pl.when(row % 2 == 0).then("z").alias("z")])
    again = made.train[10:15].with_columns(pl.col("id") + "b")
    again = again.with_columns(y=pl.when(row < 2).then(1 - pl.col("y")).otherwise("y"))
    report = explored(tmp_path, replace(made, train=pl.concat([made.train, again])))
    found = {each.kind: each for each in reversed(report.findings)}
    named = {kind: list(each.columns) for kind, each in found.items()}
    assert named["train-only"] == ["verdict"]
    assert "verdict alone explains 9" in found["train-only"].text
    assert found["outliers"].text.startswith("x = -999 in 7 training rows and 0 test rows")
    assert (found["unseen"].level, named["unseen"]) == ("check", ["colour"])
    assert "colour (25%, such as pink)" in found["unseen"].text
    assert "z (0% against 50%)" in found["uneven-gaps"].text
    assert "of 5 training rows (1.2%) repeat an earlier row's; in 3," in found["duplicates"].text
    assert (named["constant"], sorted(named["copies"])) == (["flat"], ["shop", "store"])


def test_a_long_tail_holds_no_stray_values(tmp_path):
    made = changed(narrow(tables(rows=3000)), both=[(pl.col("x") * 2).exp()])
    assert of_kind(explored(tmp_path, made), "outliers") == []


def test_a_copy_of_the_target_codes_and_parts_of_dates_are_pointed_out(tmp_path):
    random, rows = np.random.default_rng(0), 3000
    hours, code = random.integers(24 * 300, size=rows), random.integers(200, size=rows)
    y = np.sin(hours * np.pi / 12) * 2 + random.normal(size=200)[code]
    when = [datetime(2020, 1, 1) + timedelta(hours=int(each)) for each in hours]
    data = pl.DataFrame({"when": when, "code": code, "echo": y * 3, "y": y})
    settings = {"target": "y", "metric": "rmse", "workspace": tmp_path}
    report = kagglekit.Competition("toy", data, **settings).explore()
    assert of_kind(report, "strongest")[0].columns == ["echo", "when: hour", "code"]
    assert of_kind(report, "too-strong")[0].columns == ["echo"]
    assert of_kind(report, "codes")[0].columns == ["code"]


def test_wide_tables_and_many_classes_are_capped_and_the_page_says_so(tmp_path):
    random = np.random.default_rng(0)
    data = pl.DataFrame(random.integers(3, size=(1500, 150)))
    data = data.with_columns(y=pl.format("class {}", pl.int_range(pl.len()) % 500))
    settings = {"target": "y", "metric": "accuracy", "workspace": tmp_path}
    html = kagglekit.Competition("toy", data, **settings).explore().html
    assert "Only the 120 strongest of 150 are shown" in html
    assert "Only the 50 commonest of" in html


@pytest.mark.parametrize("name", ["sf-crime", "donations"])
def test_bundled_adapters_add_their_charts(tmp_path, name):
    report = kagglekit.Competition(name, workspace=tmp_path, demo=1000).explore()
    titles = {
        "sf-crime": ["by hour", "by weekday", "on the map"],
        "donations": ["by election year", "state</h3>", "by profession"],
    }
    assert all(title in report.html for title in titles[name])
    assert report.demo
    assert "Demo data" in report.html


def with_charts(folder, charts, kind="regression"):
    class Charted(kagglekit.Adapter):
        def plots(self, rows):
            return charts(rows)

    made, metric = narrow(tables(kind)), "rmse" if kind == "regression" else "logloss"
    return kagglekit.Competition(Charted, made, workspace=folder, metric=metric).explore()


def test_every_chart_takes_a_numeric_target_and_empty_series(tmp_path):
    def charts(rows):
        nothing = pl.Series([None] * len(rows), dtype=pl.Float64)
        return [
            chart
            for x in (rows["x"], nothing, rows["x"] * 0)
            for chart in (ShareChart("Own", x), ProfileChart("Own", x), MapChart("Own", x, x))
        ]

    assert with_charts(tmp_path, charts).html.count("<h3>Own</h3>") == 9


@pytest.mark.parametrize(
    ("charts", "message"),
    [
        (lambda rows: [ShareChart("Short", rows["x"][:5])], "each of the 400 training rows"),
        (lambda rows: [MapChart("Words", rows["shop"], rows["x"])], "must be numbers"),
        (lambda rows: ["x"], "gave a str"),
        (lambda rows: [ShareChart("Typo", rows["nope"])], "The adapter's `plots`"),
    ],
)
def test_a_faulty_chart_is_blamed_on_the_adapter(tmp_path, charts, message):
    with pytest.raises(DataError, match=message):
        with_charts(tmp_path, charts)


def test_the_command_writes_only_where_it_may(tmp_path):
    words = ["explore", "donations", "--demo-rows", 200, "--workspace", tmp_path / "ws"]
    result = run_json(*words)
    assert result["file"] == str(tmp_path / "ws/donations/demo/reports/explore.html")
    assert set(result["findings"][0]) == {"level", "kind", "text", "columns"}
    (mine := tmp_path / "mine.html").write_text("mine")
    assert "--force" in run(*words, "--out", mine, code=1).stderr
    assert ".html" in run(*words, "--out", tmp_path / "page.pdf", code=1).stderr
    assert mine.read_text() == "mine"
    run(*words, "--out", mine, "--force")
    assert "Findings" in mine.read_text(encoding="utf-8")


def test_tiny_tables_are_explored(tmp_path):
    train = pl.DataFrame({"id": range(6), "x": [None] * 5 + [1.0], "y": [0, 1] * 3})
    test = pl.DataFrame({"id": [9], "x": [2.0]})
    made = Tables(train, test, pl.DataFrame({"id": [9], "y": [0.5]}))
    assert "too little data" in of_kind(explored(tmp_path, made, folds=2), "shift")[0].text


@given(
    st.lists(st.none() | st.floats() | st.integers(0, 3).map(float), min_size=1), st.integers(2, 6)
)
def test_ranges_are_few_filled_and_in_order(values, most):
    series = pl.Series(values, dtype=pl.Float64)
    levels, known = levels_of(series, most), series.is_finite().fill_null(False).to_numpy()
    assert len(levels.names) <= most + (not known.all())
    assert levels.counts.min() > 0
    assert (np.diff(levels.codes[known][np.argsort(series.to_numpy()[known])]) >= 0).all()


def test_strength_is_that_of_really_leaving_each_row_out():
    random = np.random.default_rng(0)
    codes = random.integers(8, size=80) * 2
    truth = (random.random(80) < codes / 14).astype(int)
    centred, others = truth - truth.mean(), (codes[:, None] == codes) & ~np.eye(80, dtype=bool)
    errors = [
        ((centred - others @ centred / (others.sum(axis=1) + caution)) ** 2).sum()
        for caution in (0.1, 2, 10, 50)
    ]
    expected = 1 - min(errors) / (centred**2).sum()
    assert ExplainedVariance([Levels(truth, ["no", "yes"])])(codes) == pytest.approx([expected])
    assert ExplainedVariance([Levels(truth, ["no", "yes"])])(np.arange(80)) == pytest.approx([0])


def test_the_leaking_id_of_otto(tmp_path, real_data):
    name = "otto-group-product-classification-challenge"
    data = real_data / "kaggle" / f"{name}.zip"
    report = kagglekit.Competition(name, data, workspace=tmp_path, metric="logloss").explore()
    assert [(each.kind, each.columns) for each in report.findings if each.level == "alarm"] == [
        ("leak", ["id"])
    ]


def test_the_rows_of_sf_crime_at_the_north_pole(tmp_path, real_data):
    report = kagglekit.Competition("sf-crime", real_data / "sf-crime", workspace=tmp_path).explore()
    assert of_kind(report, "outliers")[0].text.startswith("Y = 90 in 67 training rows")
    assert of_kind(report, "train-only")[0].columns == ["Descript", "Resolution"]
    assert report.file.stat().st_size < 5e6


def test_columns_that_say_the_same_and_the_joins_are_shown(tmp_path):
    made = changed(tables(), both=[(-pl.col("x").exp()).alias("z")])
    shops = pl.DataFrame({"shop": [f"shop {at}" for at in range(40)], "area": np.sqrt(range(40))})
    (tmp_path / "data").mkdir()
    shops.write_csv(tmp_path / "data/shops.csv")
    pl.DataFrame({"word": ["a", "b"], "size": [1.5, 2.5]}).write_csv(tmp_path / "data/words.csv")
    report = explored(tmp_path, made)
    [pair] = of_kind(report, "correlated")
    assert sorted(pair.columns) == ["x", "z"]
    assert "(-1.00)" in pair.text
    joined, *_, left = (each.text for each in of_kind(report, "join"))
    assert joined.startswith("Joined shops on shop")
    assert left.startswith("Not joined: words")
    assert "<td>shops</td><td>train and test</td><td>shop</td><td>1 column: area" in report.html
