"""A stored Run learns from newly labelled rows."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import sales
from generated import competition, run_json, tables, toy
from sklearn.linear_model import SGDRegressor

from kagglekit import Context, DataError, Rows, Table, Task
from kagglekit.api import updating
from kagglekit.execution.source import ModelSource
from kagglekit.metrics.formulas import row_log_loss
from kagglekit.models.adapting import as_model
from kagglekit.training.prediction.resaved import in_known_spelling


def later(seed, rows=200, drift=0.0):
    """With `drift`, z counts for more, and x has moved."""
    made = tables("regression", rows, seed).train.with_columns(id=f"{seed}-" + pl.col("id"))
    return made.with_columns(x=pl.col("x") + drift / 2, y=pl.col("y") + drift * (pl.col("z") + 0.5))


def with_error(rows, name):
    return rows.with_columns(rows[name].cast(str).scatter(0, "#DIV/0!"))


def resaved(rows):
    """As a spreadsheet might: in another order and case, without zeros, and less exact."""
    return rows.reverse().with_columns(
        pl.col("id").str.replace("^0+(.)", "$1"),
        pl.col("x") * (1 + 1e-7),
        pl.col("colour").str.to_uppercase(),
    )


def rmse(toy_data, run, rows):
    return float(np.sqrt(((toy_data.predict(run, rows)["y"] - rows["y"]) ** 2).mean()))


def files_of(toy_folder):
    kept = (
        path for part in ("runs", "snapshots") for path in toy_folder.glob(f"ws/toy/{part}/**/*")
    )
    return {path: path.read_bytes() for path in kept if path.is_file()}


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    toy_data = competition(folder := tmp_path_factory.mktemp("deployed"), "regression", folds=2)
    return toy_data, toy_data.train("lightgbm", params={"n_estimators": 150}), folder


def test_under_drift_it_is_scored_first_and_then_does_better_on_later_rows(deployed, monkeypatch):
    toy_data, old, folder = deployed
    monkeypatch.setattr(updating, "_TEST_ROWS_AT_ONCE", 0)
    new, before = later(1, drift=2), files_of(folder)
    updated = toy_data.update(old, new, name="new")
    assert before.items() <= files_of(folder).items()
    assert updated.models == {old.id: "carried on"}
    assert updated.has_worsened
    assert {shift.column for shift in updated.shifts} == {"x", "y"}
    oof = toy_data.predictions(updated.run)["y"].drop_nulls()
    assert oof.to_numpy() == pytest.approx(toy_data.predict(old, new)["y"].to_numpy())
    assert updated.score == pytest.approx(np.sqrt(((oof - new["y"]) ** 2).mean()))
    assert rmse(toy_data, "new", later(2, drift=2)) < 0.7 * updated.score

    assert (
        [each.run for each in toy_data.leaderboard().standings] == [toy_data.run("best")] == [old]
    )
    with pytest.raises(DataError, match="update that blend"):
        toy_data.blend(old, "new")
    for again in (new, resaved(new)):
        with pytest.raises(DataError, match="learnt from all these rows"):
            toy_data.update("new", again)
    assert " update toy " in toy_data.show("new").command

    elsewhere = competition(folder / "elsewhere", "regression", folds=2)
    elsewhere.merge(folder / "ws")
    with pytest.raises(DataError, match="If you trust it"):
        elsewhere.submit(run="new")
    predicted = elsewhere.predict("new", folder / "data/test.csv").write_csv()
    assert toy_data.submit(run="new").file.read_text() == predicted


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rows: rows.drop("x"), "lack the column"),
        (lambda rows: rows.drop("y"), "new rows lack the target"),
        (lambda rows: rows.with_columns(y=pl.when(pl.col("x") > -1).then("y")), "lack the target"),
        (lambda rows: rows.with_columns(y=pl.col("y").cast(str).replace(rows["y"][0], "a")), "'a'"),
        (lambda rows: rows.with_columns(x=pl.col("x").cast(str).replace(rows["x"][0], "b")), "'b'"),
        (lambda rows: rows.clear(), "no rows"),
        (lambda rows: with_error(rows, "x"), "x has a spreadsheet's error in 1 cell: '#DIV/0!'"),
        (lambda rows: with_error(rows, "colour"), "colour has a spreadsheet's error"),
        (lambda rows: pl.concat([rows, rows]), "200 rows repeat an earlier one"),
        (lambda rows: resaved(tables("regression").train), "already"),
        (lambda rows: tables("regression").train.with_columns(id="x" + pl.col("id")), "already"),
    ],
)
def test_bad_rows_change_nothing(deployed, monkeypatch, spoil, cause):
    toy_data, old, folder = deployed
    monkeypatch.setattr("kagglekit.execution.workers.Workers.warm", lambda *arguments: None)
    before = files_of(folder)
    with pytest.raises(DataError, match=cause):
        toy_data.update(old, spoil(later(3)))
    assert files_of(folder) == before


def test_respelled_categories_give_the_same_result_and_unknown_ones_a_message(deployed, capsys):
    toy_data, old, _ = deployed
    new = later(6)
    respelled = new.with_columns(
        " " + pl.col("colour").str.to_titlecase(), pl.col("shop").str.replace("shop", "SHOP ")
    )
    assert toy_data.predict(old, respelled).equals(toy_data.predict(old, new))
    assert toy_data.update(old, respelled).run == toy_data.update(old, new).run
    capsys.readouterr()
    toy_data.predict(old, with_error(new, "x").with_columns(pl.col("colour").str.head(1)))
    said = " ".join(capsys.readouterr().err.split())
    assert "colour has a category that train and test lack in 200 rows" in said
    assert "x has a spreadsheet's error in 1 cell" in said


def test_a_category_is_respelled_only_where_one_known_value_fits():
    known = ["007", "1.50", "True", "x y", "ab", "AB", "10"]
    given = ["7", "1.5", "1", "X  Y", "Ab", "AB", "100", None]
    rows = pl.DataFrame({"c": known})
    dataset = SimpleNamespace(with_keys=SimpleNamespace(train=rows, test=rows, types={}))
    found = in_known_spelling(dataset, pl.DataFrame({"c": given}))
    assert found["c"].to_list() == [*known[:4], *given[4:]]


@pytest.mark.parametrize("margin", [False, True])
def test_a_stack_carries_on_over_the_runs_as_they_were(deployed, margin):
    toy_data, old, _ = deployed
    stack = toy_data.train("lightgbm", params={"n_estimators": 30}, stack=old, margin=margin)
    updated = toy_data.update(stack, later(7, 600, drift=2))
    assert (updated.models, updated.run.needs) == ({stack.id: "carried on"}, [old.id])
    assert rmse(toy_data, updated.run, later(2, drift=2)) < 0.7 * updated.score


def test_a_stack_over_a_run_with_other_columns_is_not_refitted(tmp_path):
    toy_data = competition(tmp_path, "regression", folds=2)
    plain = toy_data.train(toy("Ridge"))
    with (tmp_path / "ws/toy/competition.toml").open("a") as settings:
        settings.write('\n[types]\nz = "category"\n')
    with pytest.raises(DataError, match="other columns or types"):
        toy_data.update(toy_data.train(toy("Ridge"), stack=plain), later(1))


def test_rows_that_the_metric_cannot_score_are_refused(tmp_path):
    toy_data = competition(tmp_path, folds=2)
    with pytest.raises(DataError, match=r"Nothing was learnt: auc .* more rows"):
        toy_data.update(toy_data.train(toy("Ridge")), tables(seed=1).train.filter(y=0))


def test_a_blend_with_a_stack_is_refitted_on_old_and_new_rows(tmp_path):
    toy_data = competition(tmp_path, "regression", folds=2)
    plain = toy_data.train(toy("Ridge"), extra_train=later(5, 50))
    blend = toy_data.blend(plain, toy_data.train(toy("Ridge"), stack=plain), method="mean")
    pl.concat([later(1, 800, drift=2), later(5, 50)]).write_csv(tmp_path / "new.csv")
    said = run_json("update", "toy", blend.id, tmp_path / "new.csv", "--workspace", tmp_path / "ws")
    assert (said["rows"], list(said["models"].values())) == (800, ["refitted"] * 2)
    assert rmse(toy_data, said["run"], later(2, drift=2)) < 0.7 * said["score_before_learning"]


def test_a_forecast_moves_its_origin(tmp_path):
    table = sales.weekly_pattern(steps=120)
    table = table.with_columns(y=pl.col("y") * (1 + (pl.col("step") >= 86)))
    toy_data, _ = sales.forecast(tmp_path, table.filter(pl.col("step") < 100))
    new, last = (table.filter(pl.col("step").is_between(a, a + 13)).drop("step") for a in (86, 100))
    plain = toy_data.train("seasonal-naive")
    with pytest.raises(DataError, match="from the old origin"):
        toy_data.update(toy_data.train(toy("Ridge"), stack=plain), new)
    updated = toy_data.update(plain, new)
    assert "labels of 84 test rows" in updated.run.notes[0]
    assert rmse(toy_data, updated.run, last) < 0.7 * updated.score


def rows_of(seed, count, classes, slope):
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 3)).astype(np.float32)
    signal = x[:, 0] + slope * x[:, 1] + random.normal(0, 0.3, count)
    target = np.digitize(signal, [[], [], [0], [-0.5, 0.5]][classes]) if classes else signal
    table = Table(x, np.empty((count, 0), np.int32), (), ("plain",) * 3, ())
    return Rows(table, target, None, np.arange(count) % 10)


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        *((name, classes) for name in ("lightgbm", "xgboost", "catboost") for classes in (0, 2, 3)),
        ("sgd", 0),
    ],
)
def test_models_carry_on_and_keep_what_they_learn(tmp_path, name, classes):
    thing = (
        SGDRegressor(learning_rate="constant") if name == "sgd" else ModelSource.find(name).load()
    )
    params = {} if name == "sgd" else {"n_estimators": 30, "learning_rate": 0.2}
    model = as_model(thing, params)
    context = Context(Task("logloss" if classes else "squared", classes))
    test = rows_of(3, 500, classes, -1)

    def loss():
        found = model.predict(test.table)
        return (row_log_loss(test.target, found) if classes else (found - test.target) ** 2).mean()

    model.fit(rows_of(0, 300, classes, 1), context)
    before, new = loss(), rows_of(1, 300, classes, -1)
    model.partial_fit(new, context)
    assert loss() < 0.5 * before
    model.partial_fit(new.take(np.flatnonzero(new.target > 0)[:5]), context)
    assert (after := loss()) < 0.5 * before
    model.save(tmp_path)
    model = as_model(thing, params).load(tmp_path)
    assert loss() == after
