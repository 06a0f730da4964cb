import numpy as np
import pandas as pd
import polars as pl
import pytest
from pipelines import Built, inner_folds

from kagglekit import Adapter, DataError


class Plain(Adapter):
    automatic_features = False


@pytest.fixture
def rows():
    return pl.DataFrame(
        {"a": [3, 1, 2, 5] * 10, "gaps": [1, None, 4, 2] * 10, "c": ["x", "y", None, "x"] * 10}
    )


def twice(rows):
    return rows["a"].to_numpy() * 2


def in_polars(rows: pl.DataFrame):
    return rows.with_columns(twice=pl.col("a") * 2)


def in_polars_by_name(rows: "pl.DataFrame"):
    return rows.lazy().select(twice=pl.col("a") * 2)


def in_place(rows):
    rows["twice"] = rows["a"] * 2
    return rows


@pytest.mark.parametrize(
    "function",
    [
        twice,
        in_polars,
        in_polars_by_name,
        in_place,
        lambda rows: pd.DataFrame({"twice": rows.a * 2}),
        lambda rows: (rows.a * 2).rename("twice"),
        lambda rows: {"twice": list(rows.a * 2)},
        lambda rows, factor=2: pl.DataFrame({"twice": rows.a * factor}),
    ],
)
def test_every_way_to_return_a_column_gives_the_same_table(rows, function):
    features = Built(rows, Plain(), {}, [function])
    assert (features.number_names, features.category_names) == (("a", "gaps", "twice"), ("c",))
    np.testing.assert_array_equal(features.table.numbers[:2], [[3, 1, 6], [1, np.nan, 2]])
    assert features.table.categories[:4, 0].tolist() == [1, 2, 0, 1]


def test_a_function_may_change_a_column_and_build_on_another_function(rows):
    functions = [twice, lambda rows: rows.assign(a=-rows.twice, band=pd.cut(rows.a, [0, 2, 9]))]
    features = Built(rows, Plain(), {}, functions)
    assert features.table.numbers[:2, 0].tolist() == [-6, -2]
    assert features.category_names == ("c", "band")


def test_periods_and_intervals_are_categories(rows):
    def spans(rows):
        month = pd.to_datetime(31 * rows.a, unit="D").dt.to_period("M")
        return {"month": month, "band": pd.cut(rows.a, [0, 2, 9]).astype("interval")}

    table = Built(rows, Plain(), {}, [spans]).table
    assert table.category_names == ("c", "month", "band")
    assert table.cardinalities[1:] == (5, 3)


def test_a_callable_without_a_signature_is_refused(rows):
    with pytest.raises(DataError, match="max does not say what it takes"):
        Built(rows, Plain(), {}, [max])


def test_an_unnamed_or_borrowed_name_never_replaces_a_column(rows):
    def doubled(rows):
        return rows["a"] * 2

    features = Built(rows, Plain(), {}, [doubled, lambda r: r.a + 1, lambda r: r.a + 2])
    assert features.table.numbers[0].tolist() == [3, 1, 6, 4, 5]


def test_a_function_cannot_change_our_rows(rows):
    def scribble(rows):
        rows.iloc[0, 0] = 99
        return {}

    def scribble_in_polars(rows: pl.DataFrame):
        rows[1, "a"] = 99
        rows.drop_in_place("c")
        return {}

    before = rows.clone()
    features = Built(rows, Plain(), {}, [scribble, scribble_in_polars])
    assert rows.equals(before)
    assert features.table.numbers[:2, 0].tolist() == [3, 1]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rows: rows.head(5), "5 rows for 40"),
        (lambda rows: rows.dropna(), "index"),
        (lambda rows: rows.sort_values("a"), "index"),
        (lambda rows: rows.sort_values("a").reset_index(drop=True), "changed the order"),
        (lambda rows: rows.groupby("c").a.mean(), "index"),
        (lambda rows: {"short": [1], "long": [1, 2]}, "can't be used"),
        (lambda rows: {"mixed": pd.Series([1, "a"] * 20)}, "can't be used"),
        (lambda rows: {"huge": [10**50] * 40}, "can't be used"),
        (lambda rows: None, "NoneType"),
        (lambda rows: rows["absent"], "KeyError.*absent"),
        (lambda rows, y: rows, r"fn\(rows, train, y\)"),
    ],
)
def test_a_faulty_function_is_named_with_its_fault(rows, function, message):
    with pytest.raises(DataError, match=f"(?s)<lambda>.*{message}"):
        Built(rows, Plain(), {}, [function])


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (lambda self, rows: rows.head(3), "3 rows for 40"),
        (lambda self, rows: rows.sort("a"), "changed the order"),
        (lambda self, rows: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_an_adapter_gets_the_same_checks(rows, features, message):
    with pytest.raises(DataError, match=f"Mine.features.*{message}"):
        Built(rows, type("Mine", (Plain,), {"features": features})(), {})


def test_new_rows_join_the_adapters_counts_and_leave_its_codes_alone():
    class Counting(Plain):
        def features(self, rows):
            size = pl.len().over("c")
            return rows.select(size=size, label=size.cast(pl.String).cast(pl.Categorical))

    rows, new = pl.DataFrame({"c": ["x", "x", "y"]}), pl.DataFrame({"c": ["y", "x"]})
    table = Built(rows, Counting()).applied(pl.concat([rows, new]), [0, 1, 2, -1, -1])
    assert table.numbers[:, 0].tolist() == [2, 2, 1, 2, 3]
    assert table.categories[:, 0].tolist() == [1, 1, 2, 1, 0]


def label_sum(rows, train, y):
    return rows.assign(total=y.sum(), fitted_on=len(train))


def label_sum_in_polars(rows: pl.DataFrame, train, y):
    return rows.with_columns(total=y.sum(), fitted_on=len(train))


@pytest.mark.parametrize("function", [label_sum, label_sum_in_polars])
def test_a_function_of_the_target_is_cross_fitted(rows, function):
    training = np.arange(30)[::-1] + 5
    target, inner = training.astype(float), inner_folds(30)
    features = Built(rows, Plain(), {}, [function])
    made, names = features.fit_to_target(training, target, inner)
    assert names == ("total", "fitted_on")
    for row in range(40):
        seen = target[inner.part != inner.part[training == row]] if row in training else target
        assert made[row].tolist() == [seen.sum(), len(seen)]


def test_a_function_of_the_target_must_give_numbers(rows):
    features = Built(rows, Plain(), {}, [lambda rows, train, y: {"t": ["a"] * len(rows)}])
    with pytest.raises(DataError, match="must be numbers, but t"):
        features.fit_to_target(np.arange(30), np.zeros(30))
