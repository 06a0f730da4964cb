"""`--weight`, from the files to the score."""

import shutil

import numpy as np
import polars as pl
import pytest
from predictions import own_metric

from kagglekit import Competition, DataError, Model

HOLIDAYS = """
import numpy as np

def weight(rows):
    open({mark!r}, "a").close()
    return np.where(rows["holiday"], 5, 1)
"""


class Mean(Model):
    def fit(self, rows, context):
        self.mean = np.average(rows.target, weights=rows.weight)

    def predict(self, table):
        return np.full(len(table), self.mean)


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Of 400 rows the last 100 are the test set. Only train and the answers have `w`."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    random = np.random.default_rng(0)
    x, holiday = random.normal(size=400), random.random(400) < 0.2
    y, w = x + 4 * holiday + random.normal(size=400), np.where(holiday, 5.0, 1)
    rows = pl.DataFrame({"id": random.permutation(400), "x": x, "holiday": holiday, "w": w, "y": y})
    (data := tmp_path / "data").mkdir()
    rows[:300].write_csv(data / "train.csv")
    rows[300:].drop("w", "y").write_csv(data / "test.csv")
    rows[300:].select("id", guess=0).reverse().write_csv(data / "sample_submission.csv")
    (tmp_path / "holidays.py").write_text(HOLIDAYS.format(mark=str(tmp_path / "ran")))
    return rows


def opened(folder, workspace="ws", **said):
    said = {"metric": "mae", **said}
    return Competition(
        "shop", folder / "data", workspace=folder / workspace, frames="polars", quiet=True, **said
    )


def weighted_error(rows, predictions):
    both = rows.join(predictions.select("id", guess=pl.last()).cast({"id": int}), on="id")
    return np.average((both["y"] - both["guess"]).abs(), weights=both["w"])


@pytest.mark.parametrize("weight", ["W", "holidays.py:weight"])
def test_the_local_score_the_baseline_and_score_are_weighted(tmp_path, monkeypatch, rows, weight):
    monkeypatch.chdir(tmp_path)
    run = opened(tmp_path, weight=weight, target=None if weight == "W" else "y").train("lightgbm")
    competition = opened(tmp_path)
    assert run.local_score == pytest.approx(weighted_error(rows, competition.predictions(run)))
    assert run.baseline == pytest.approx(competition.train("prior").local_score)
    blend = competition.blend(run, competition.train(Mean))
    assert blend.local_score == pytest.approx(weighted_error(rows, competition.predictions(blend)))
    file = competition.submit(run=run, upload=False, out=tmp_path / "out.csv").file
    answers = rows[300:].select("id", "y", *(["w"] if weight == "W" else []))
    found = competition.score(file, answers.sample(80, shuffle=True, seed=0))
    kept = rows[300:].sample(80, shuffle=True, seed=0)
    assert found.score == pytest.approx(weighted_error(kept, pl.read_csv(file)))
    assert found.weight == weight
    assert "weighted absolute error" in competition.report(run).file.read_text(encoding="utf-8")


def test_weights_set_runs_apart_by_their_values_alone(tmp_path, rows):
    weights = (None, "w", f"{tmp_path}/holidays.py:weight", "")
    plain, column, function, dropped = (
        opened(tmp_path, weight=each, target="y").train("prior").problem.id for each in weights
    )
    assert plain == dropped != column == function


def test_models_train_on_the_weights_and_extra_rows_get_their_own_or_the_mean(tmp_path, rows):
    competition, train = opened(tmp_path, weight="w"), rows[:300]
    extra = pl.DataFrame({"x": np.arange(9.0, 19), "holiday": True, "w": 20.0, "y": 50.0})

    def predicted(**options):
        return competition.predict(competition.train(Mean, refit=True, **options), rows[:1])[0, -1]

    def expected(weight):
        return (train["y"] @ train["w"] + 500 * weight) / (train["w"].sum() + 10 * weight)

    assert predicted() == pytest.approx(expected(0))
    assert predicted(extra_train=extra, extra_weight=0.5) == pytest.approx(expected(10))
    assert predicted(extra_train=extra.drop("w")) == pytest.approx(expected(train["w"].mean()))


def test_rows_of_weight_zero_teach_nothing(tmp_path, rows):
    spoilt = pl.col("id") % 3 == 0
    rows[:300].with_columns(w=(~spoilt).cast(int), y=pl.col("y") + 99 * spoilt).write_csv(
        tmp_path / "data" / "train.csv"
    )
    assert opened(tmp_path, weight="w").train("lightgbm").local_score < 1.2


@pytest.mark.parametrize(
    ("weight", "cause"),
    [
        ("ww", "no column 'ww'.*w"),
        ("x", "numbers from 0 up"),
        ("rows.nothing", "AttributeError.*have the columns"),
        ("rows['nothing']", "KeyError.*have the columns"),
        ("1 / 0", "ZeroDivisionError.*line 2"),
        ("[1, 2]", "one weight for each of the 300 rows"),
        ("['heavy'] * len(rows)", "heavy"),
        ("rows.w.where(rows.x > 0)", "gives no weight for"),
        ("0 * rows.w", "every row the weight 0"),
    ],
)
def test_bad_weights_are_refused(tmp_path, rows, weight, cause):
    if not weight.isalpha():
        (tmp_path / "bad.py").write_text(f"def weight(rows):\n    return {weight}")
        weight = f"{tmp_path}/bad.py:weight"
    with pytest.raises(DataError, match=cause):
        opened(tmp_path, weight=weight, target="y").train("prior")


def test_score_says_where_a_train_only_weight_must_come_from(tmp_path, rows):
    answers = rows[300:].select("id", "y")
    with pytest.raises(DataError, match=r"no column 'w'.*must be in the answers"):
        opened(tmp_path, weight="w").score(answers.rename({"y": "guess"}), answers)


def test_score_needs_no_data_for_weights_in_the_answers(tmp_path, rows):
    competition = Competition("bare", workspace=tmp_path, metric="mae", weight="w", quiet=True)
    file = rows.select("id", y="x")
    found = competition.score(file, rows.select("id", "w", "y"))
    assert found.score == pytest.approx(weighted_error(rows, file))


def test_weights_may_come_from_a_side_table(tmp_path, rows):
    shop = pl.format("shop-{}", pl.col("id") % 20)
    for name in ("train", "test"):
        path = tmp_path / "data" / f"{name}.csv"
        pl.read_csv(path).with_columns(shop=shop).write_csv(path)
    rows = rows.with_columns(shop=shop, w=1 + pl.col("id") % 4)
    rows.select("shop", size="w").unique().write_csv(tmp_path / "data" / "shops.csv")
    competition = opened(tmp_path, weight="size", target="y")
    run, file = competition.train("prior"), rows[300:].select("id", guess="x")
    assert run.local_score == pytest.approx(weighted_error(rows, competition.predictions(run)))
    found = competition.score(file, rows[300:].select("id", "y"))
    assert found.score == pytest.approx(weighted_error(rows, file))


def test_a_copied_workspace_runs_its_weight_function_only_once_it_is_named(tmp_path, rows):
    script, mark = tmp_path / "holidays.py", tmp_path / "ran"
    run = opened(tmp_path, weight=f"{script}:weight", target="y").train("prior")
    shutil.copytree(tmp_path / "ws", tmp_path / "copy")
    script.unlink(), mark.unlink()
    (tmp_path / "data" / "train.csv").touch()
    competition = opened(tmp_path, "copy")
    competition.report(blend := competition.blend(run, competition.train(Mean)))
    assert blend.problem.id == run.problem.id
    file, answers = rows[300:].select("id", guess="x"), rows[300:].select("id", "y")
    with pytest.raises(DataError, match="name it once: --weight") as refusal:
        competition.score(file, answers)
    assert not mark.exists()
    named = opened(tmp_path, "copy", weight=str(refusal.value).rpartition("--weight ")[2])
    assert named.score(file, answers).score == pytest.approx(weighted_error(rows, file))


def test_an_edit_of_the_weight_function_is_seen(tmp_path, rows):
    script = tmp_path / "holidays.py"
    competition = opened(tmp_path, weight=f"{script}:weight", target="y")
    before = competition.train("prior")
    script.write_text(script.read_text().replace("5, 1", "9, 1"))
    assert competition.train("prior").local_score != before.local_score


def test_a_users_metric_gets_rows_and_weights_and_may_not_ignore_them(tmp_path, rows):
    def scores(**said):
        competition = opened(tmp_path, target="y", **said)
        file, answers = rows[300:].select("id", guess="x"), rows[300:].select("id", "y", "w")
        run = competition.train("prior")
        assert competition.report(run).file.exists()
        return run.local_score, competition.score(file, answers).score

    errors, takes = "abs(y_true - y_pred)", "y_true, y_pred"
    by_rows = own_metric(tmp_path, f"np.average({errors}, weights=rows.w)", takes=f"{takes}, rows")
    own = scores(metric=by_rows)
    assert own[1] == pytest.approx(weighted_error(rows, rows[300:].select("id", "x")))
    given = own_metric(tmp_path, f"np.average({errors}, 0, weights)", takes=f"{takes}, weights")
    assert scores(metric=given, weight="w") == pytest.approx(own, rel=0.1)
    with pytest.raises(DataError, match="would ignore --weight"):
        scores(metric=own_metric(tmp_path, f"{errors}.mean()"))
