import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pipelines import Built, inner_folds
from sklearn.metrics import roc_auc_score

from kagglekit import Adapter, DataError, Task
from kagglekit.testing.samples import mixed_rows

BINARY = Task("logloss", 2)
TASKS = [BINARY, Task("logloss", 4), Task("logloss", 30), Task("squared")]


def target_for(task, rows):
    """A target that hangs on the exact price."""
    values = (rows["price"].to_numpy() / 1.5).astype(int) * 7 % 30
    return values % task.classes if task.classes else values.astype(float)


def column(made, name):
    values, names = made
    return values[:, names.index(name)]


def test_dates_and_structured_strings_are_taken_apart():
    rows = mixed_rows(500)
    features = Built(rows, Adapter(), {})
    numbers = features.table.numbers, features.number_names
    assert column(numbers, "when: hour").tolist() == [each.hour for each in rows["when"]]
    assert column(numbers, "seat: part 2").tolist() == [int(s.split("/")[1]) for s in rows["seat"]]
    assert column(numbers, "shop: count").tolist() == [
        (rows["shop"] == s).sum() for s in rows["shop"]
    ]
    decks = column((features.table.categories, features.category_names), "seat: part 1")
    assert len({*zip(decks, rows["seat"].str.head(1), strict=True)}) == len(set(decks)) == 3


def test_codes_become_categories_but_measures_do_not():
    random = np.random.default_rng(0)
    rows = pl.DataFrame(
        {
            "manager": random.permutation(90_000)[random.zipf(1.2, 5_000) % 400],
            "age": random.normal(40, 12, 5_000).astype(int),
            "visits": random.geometric(0.05, 5_000),
        }
    )
    assert Built(rows, Adapter(), {}).category_names == ("manager as a category",)
    assert Built(rows, Adapter(), {"manager": "number"}).category_names == ()


def test_a_table_of_categories_gets_pairs_and_triples():
    random = np.random.default_rng(0)
    rows = pl.DataFrame({name: random.integers(0, 3 + i, 400) for i, name in enumerate("abc")})
    features = Built(rows.cast(pl.String), Adapter(), {})
    assert features.category_names[3:] == ("a & b", "a & c", "b & c", "a & b & c")
    assert features.table.category_roles[3:] == ("pair",) * 4
    assert features.table.cardinalities[3] == 3 * 4 + 1
    shares = column((features.table.numbers, features.number_names), "a & b: share")
    same_b = rows.filter(b=rows["b"][0])
    assert shares[0] == pytest.approx((same_b["a"] == rows["a"][0]).mean())


def test_pairs_and_exact_numbers_are_found_only_where_they_matter():
    random = np.random.default_rng(0)
    rows = pl.DataFrame({name: random.normal(size=4_000) for name in "abcd"}).with_columns(
        price=random.integers(0, 200, 4_000) / 4, noise=random.integers(0, 200, 4_000) / 4
    )
    features, training = Built(rows, Adapter(), {}), np.arange(3_000)

    def found(target):
        return features.fit_to_target(training, target[training])

    by_price = random.integers(0, 2, 200)[(rows["price"] * 4).cast(int)]
    assert found(by_price)[1][0] == "price: target mean"
    assert roc_auc_score(by_price[3_000:], found(by_price)[0][3_000:, 0]) > 0.99
    crossed = (rows["a"] * rows["c"] > 0).cast(int).to_numpy()
    assert found(crossed)[1] in [("a & c: target mean",), ("c & a: target mean",)]
    assert found(random.integers(0, 2, 4_000))[1] == ()


def test_text_gives_unit_tfidf_and_scores_that_find_the_telling_word():
    rows = mixed_rows(900).select("note")
    target = rows["note"].str.contains(r"\bw[1-5]rd").cast(int).to_numpy()
    features, training = Built(rows, Adapter(), {}), np.arange(700)
    terms = features.table.sparse
    assert terms.dtype == np.float32
    assert terms.min() == 0
    np.testing.assert_allclose(terms.power(2).sum(1), 3, atol=1.01)
    made = features.fit_to_target(training, target[training])
    assert roc_auc_score(target[700:], column(made, "note: words, evidence 2")[700:]) > 0.95


def shop_mean(rows, train, y):
    return {"mine": rows["seat"].map(y.groupby(train["seat"]).mean())}


@pytest.mark.parametrize("task", [BINARY, Task("logloss", 4), Task("squared")], ids=str)
@pytest.mark.parametrize(("version", "changed"), [(0, [3]), (1, [0, 1]), (3, [4, 5])])
def test_no_row_sees_its_own_part_and_none_sees_a_holdout(task, version, changed):
    rows = mixed_rows(1_000).select("seat", "note")
    features, training = Built(rows, Adapter(), own=[shop_mean]), np.arange(800)
    random, inner = np.random.default_rng(1), inner_folds(800)
    target = random.integers(0, task.classes or 9, 800).astype(int if task.classes else float)
    other, own = target.copy(), np.isin(inner.part, changed)
    other[own] = random.permutation(target[own])
    (before, names), (after, _) = (
        features.fit_to_target(training, each, inner, version) for each in (target, other)
    )
    assert len(names) >= 5
    if version:
        assert inner.holdouts[version - 1] == tuple(changed)
        np.testing.assert_allclose(before, after, atol=1e-5)
    else:
        np.testing.assert_allclose(before[:800][own], after[:800][own], atol=1e-5)
        assert (np.nan_to_num(before[800:] - after[800:]) != 0).any(axis=0).all()


def test_in_time_a_training_row_is_described_by_earlier_labels_alone():
    rows = mixed_rows(1_000).select("seat", "note")
    features, training = Built(rows, Adapter(), own=[shop_mean]), np.arange(800)
    inner = inner_folds(800, training // 8, ordered=True)
    target = np.random.default_rng(1).integers(0, 2, 800)
    other = np.where(training >= 400, 1 - target, target)
    (before, _), (after, _) = (features.fit_to_target(training, y, inner) for y in (target, other))
    np.testing.assert_allclose(before[:401], after[:401], atol=1e-5)
    assert (np.nan_to_num(before[600:] - after[600:]) != 0).any(axis=0).all()


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_saved_state_gives_stored_rows_their_columns_and_counts_new_ones(task):
    rows, new, training = mixed_rows(1_500), mixed_rows(700, seed=5), np.arange(1_200)
    features = Built(rows, Adapter(), own=[shop_mean])
    fitted, names = features.fit_to_target(training, target_for(task, rows)[training])
    assert any(name.startswith("price: target mean") for name in names) == (task.classes < 30)
    stored = np.arange(1_499, 1_199, -3)
    both = features.predicted(pl.concat([new, rows[stored]]), np.append([-1] * 700, stored))
    expected = features.table.take(stored).with_target_columns(fitted[stored], names)
    again = both.take(slice(700, None))
    assert (again.number_names, again.cardinalities) == (
        expected.number_names,
        expected.cardinalities,
    )
    np.testing.assert_array_equal(again.numbers, expected.numbers)
    np.testing.assert_array_equal(again.categories, expected.categories)
    assert (again.sparse != expected.sparse).nnz == 0
    counts = column((both.numbers, both.number_names), "shop: count")
    assert counts[0] == 1 + (rows["shop"] == new["shop"][0]).sum()
    alone = features.predicted(new[:1], np.array([-1]))
    np.testing.assert_array_equal(alone.numbers, both.numbers[:1])


def test_another_process_makes_the_same_table(tmp_path):
    mixed_rows(600).write_parquet(tmp_path / "rows.parquet")
    script = (
        "import hashlib, sys, polars, kagglekit\n"
        f"sys.path.append({str(Path(__file__).parents[1])!r})\n"
        "from pipelines import Built\n"
        "t = Built(polars.read_parquet('rows.parquet'), kagglekit.Adapter(), {}).table\n"
        "for a in t.numbers, t.categories, t.sparse.data, t.sparse.indices:\n"
        "    print(hashlib.md5(a).hexdigest())"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            env=os.environ | {"PYTHONHASHSEED": threads, "POLARS_MAX_THREADS": threads},
        )
        for threads in "13"
    )
    assert first == second
    assert len(first.split()) == 4


def test_many_classes_give_few_columns_and_absent_ones_do_no_harm():
    class Encoded(Adapter):
        automatic_features = False
        target_encoded = ("shop",)

    random = np.random.default_rng(0)
    shops = random.integers(0, 10, 3_000)
    features = Built(pl.DataFrame({"shop": shops.astype(str)}), Encoded(), {})
    training = np.arange(2_500)
    target = (shops * 40 + random.integers(0, 5, 3_000))[training]
    made, _ = features.fit_to_target(training, target)
    assert made.shape == (3_000, 6)
    assert len(np.unique(made[2_500:], axis=0)) == 10
    with pytest.raises(DataError, match="shop, no category"):
        Built(pl.DataFrame({"shop": shops}), Encoded()).fit_to_target(training, target)


@pytest.mark.parametrize("task", TASKS, ids=str)
@pytest.mark.parametrize("count", [1, 2, 7])
def test_a_handful_of_training_rows_of_one_class_give_finite_columns(task, count):
    features, training = Built(mixed_rows(300), Adapter(), {}), np.arange(count)
    made, names = features.fit_to_target(training, np.zeros(count, int if task.classes else float))
    assert names
    assert np.isfinite(made).all()


def test_a_renamed_category_is_not_crossed_but_an_equally_common_one_is():
    rows = pl.DataFrame({"a": list("xxyy"), "again": list("qqpp"), "b": list("uvuv")})
    assert Built(rows, Adapter(), {}).category_names == ("a", "again", "b", "a & b")
