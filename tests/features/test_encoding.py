import subprocess
import sys
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pipelines import Built

from kagglekit import Adapter, DataError


class Plain(Adapter):
    automatic_features = False


def number(features, name):
    return features.table.numbers[:, features.number_names.index(name)]


def test_codes_follow_falling_frequency_then_spelling_and_missing_is_zero():
    rows = pl.DataFrame({"c": ["z", "b", "b", None, "a", "b"]})
    table = Built(rows, Plain(), {}).table
    assert table.categories[:, 0].tolist() == [3, 1, 1, 0, 2, 1]
    assert table.cardinalities == (4,)


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
@given(new=st.lists(st.sampled_from(["F", "M", "green", None]), min_size=1, max_size=9))
def test_a_new_row_gets_its_training_code_alone_or_in_any_batch(dtype, new):
    rows = pl.DataFrame({"c": ["F", "F", "M"]}, schema={"c": dtype})
    table = Built(rows, Plain()).applied(pl.DataFrame({"c": new}, rows.schema))
    assert table.cardinalities == (3,)
    assert table.categories[:, 0].tolist() == [{"F": 1, "M": 2}.get(each, 0) for each in new]


def test_new_rows_meet_columns_by_name():
    rows = pl.DataFrame({"a": [1, 2], "b": [30, 40]})
    new = pl.DataFrame({"b": [50], "other": [0], "a": [3]})
    assert Built(rows, Plain()).applied(new).numbers[0].tolist() == [3, 50]


@pytest.mark.parametrize("name", ["a[0]", "a b", "^a.*$", "*", "value", "count", "", 'q"{}'])
def test_any_column_name_will_do(name):
    rows = pl.DataFrame({name: [f"k-{i % 40}" for i in range(200)], "a_b": range(200)})
    features = Built(rows, Adapter(), {})
    assert features.category_names[0] == name
    assert number(features, f"{name}: part 2").tolist() == [i % 40 for i in range(200)]


@given(st.lists(st.one_of(st.none(), st.floats()), min_size=2, max_size=20))
def test_numbers_are_float32_rows_and_never_infinite(values):
    rows = pl.DataFrame({"x": pl.Series(values, dtype=pl.Float64), "i": range(len(values))})
    numbers = Built(rows, Adapter(), {}).table.numbers
    assert numbers.dtype == np.float32
    assert numbers.flags.c_contiguous
    assert not np.isinf(numbers).any()


def test_large_serial_numbers_stay_apart():
    rows = pl.DataFrame({"t": [1_700_000_000_000 + i for i in range(5)]})
    assert number(Built(rows, Plain(), {}), "t").tolist() == [0, 1, 2, 3, 4]


def test_columns_that_tell_no_rows_apart_are_dropped():
    rows = pl.DataFrame(
        {
            "same": [1, 1, 1],
            "word": ["a", "a", "a"],
            "none": [None] * 3,
            "nan": [np.nan] * 3,
            "flag": [1, None, 1],
            "label": ["a", None, "a"],
        }
    )
    features = Built(rows, Plain(), {})
    assert (features.number_names, features.category_names) == (("flag",), ("label",))
    with pytest.raises(DataError, match=r"No column is left.*same, word"):
        Built(rows.drop("flag", "label"), Adapter(), {})


def test_declared_types_are_obeyed():
    sentences = [f"one two three four five {i % 150}" for i in range(300)]
    rows = pl.DataFrame(
        {
            "zip": [10, 20, 20] * 100,
            "price": [1.5, 2, None] * 100,
            "when": [datetime(2020, 1, 1), datetime(2020, 1, 3), None] * 100,
            "tag": ["red hat", "red cat", "blue"] * 100,
            "long": sentences,
        }
    )
    types = {"zip": "category", "price": "number", "when": "date", "tag": "text"}
    features = Built(rows, Plain(), types | {"long": "category"})
    assert features.category_names == ("zip", "long")
    np.testing.assert_array_equal(number(features, "price")[:3], [1.5, 2, np.nan])
    np.testing.assert_array_equal(number(features, "when")[:3], [0, 2, np.nan])
    assert features.table.sparse.shape[0] == 300
    assert Built(rows, Adapter(), {"long": "category"}).table.sparse is None
    assert Built(rows, Adapter(), {}).table.sparse is not None


def test_every_flat_type_is_read_and_a_nested_one_refused():
    when = pl.Series([datetime(2020, 1, 1, 5), datetime(2020, 1, 3, 9)])
    rows = pl.DataFrame(
        {
            "flag": [True, False],
            "date": when.dt.date(),
            "time": when.dt.time(),
            "span": when - when[0],
            "zoned": when.dt.replace_time_zone("UTC"),
            "money": pl.Series([1, 2]).cast(pl.Decimal(5, 2)),
            "enum": pl.Series(["a", "b"], dtype=pl.Enum(["b", "a"])),
        }
    )
    features = Built(rows, Plain())
    np.testing.assert_array_equal(features.applied(rows).numbers, features.table.numbers)
    assert {*features.number_names, *features.category_names} == set(rows.columns)
    with pytest.raises(DataError, match="tags holds List"):
        Built(pl.DataFrame({"tags": [[1], [2]]}), Plain(), {})


def test_nothing_to_encode_gives_no_columns():
    features = Built(pl.DataFrame({"x": range(20)}), Plain(), {})
    rows = np.arange(10)
    made, names = features.fit_to_target(rows, rows % 2)
    assert (made.shape, made.dtype, names) == ((20, 0), np.float32, ())


def test_plain_columns_load_no_heavy_library():
    script = (
        "import sys, polars, kagglekit\n"
        f"sys.path.append({str(Path(__file__).parents[1])!r})\n"
        "from pipelines import Built\n"
        "rows = polars.DataFrame({'x': [1, 2], 'c': ['a', 'b']})\n"
        "Built(rows, kagglekit.Adapter(), {})\n"
        "print(sorted({'sklearn', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
