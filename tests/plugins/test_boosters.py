import json
from dataclasses import replace

import numpy as np
import pytest
from kagglekit_catboost import CatBoost
from kagglekit_lightgbm import LightGbm
from kagglekit_xgboost import XgBoost
from sklearn.metrics import roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from kagglekit import Context, ModelError, Rounds, Shape, Task
from kagglekit.models import boosting
from kagglekit.testing.samples import TASKS, easy_rows

BINARY = TASKS["binary"]
each_booster = pytest.mark.parametrize("kind", [LightGbm, XgBoost, CatBoost])

PASTED = {
    LightGbm: {
        **{"objective": "binary", "metric": "auc", "boosting_type": "gbdt", "n_jobs": -1},
        **{"subsample": 0.7, "colsample_bytree": 0.9, "min_child_samples": 7, "reg_alpha": 0.1},
        **{"reg_lambda": 0.5, "verbose": -1, "class_weight": "balanced", "device": "cpu"},
        **{"max_depth": -1, "subsample_for_bin": 200_000, "importance_type": "gain"},
    },
    XgBoost: {
        **{"objective": "binary:logistic", "eval_metric": "auc", "tree_method": "hist"},
        **{"lambda": 0.5, "alpha": 0.1, "n_jobs": -1, "enable_categorical": True, "gamma": 0.1},
    },
    CatBoost: {
        **{"loss_function": "Logloss", "eval_metric": "AUC", "max_depth": 3, "reg_lambda": 2},
        **{"verbose": 100, "od_type": "Iter", "bootstrap_type": "Bernoulli", "subsample": 0.8},
    },
}


def fitted(kind, task=BINARY, rows=None, context=None, **params):
    model = kind(**{"learning_rate": 0.1, "n_estimators": 40, **params})
    model.fit(easy_rows(task) if rows is None else rows, Context(task, **(context or {})))
    return model


def rounds_of(model):
    booster = model.booster
    if isinstance(model, CatBoost):
        return booster.tree_count_
    return booster.num_boosted_rounds() if isinstance(model, XgBoost) else booster.num_trees()


def noise():
    rows = easy_rows(BINARY, 600)
    return replace(rows, target=np.random.default_rng(0).permutation(rows.target))


@each_booster
def test_pasted_parameters_work_quietly_and_write_no_file(kind, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    params = PASTED[kind] | {"random_state": 42, "early_stopping_rounds": 10}
    assert params.keys() <= kind().parameter_names(BINARY)
    model, new = fitted(kind, **params), easy_rows(BINARY, seed=1)
    assert roc_auc_score(new.target, model.predict(new.table)[:, 1]) > 0.95
    assert max(model.curves()["inner rows"]) < -0.5, "AUC rises, so its loss is negative"
    assert not list(tmp_path.glob("catboost*"))
    assert capfd.readouterr() == ("", "")


def test_an_alias_replaces_the_default_of_the_same_meaning():
    saved = fitted(LightGbm, min_child_samples=9, subsample=0.5).booster.params
    assert (saved["min_data_in_leaf"], saved["bagging_fraction"]) == (9, 0.5)
    assert fitted(CatBoost, max_depth=2).booster.get_all_params()["depth"] == 2
    config = json.loads(
        fitted(XgBoost, early_stopping_rounds=0, **{"lambda": 9}).booster.save_config()
    )
    assert config["learner"]["gradient_booster"]["tree_train_param"]["lambda"] == "9"


@each_booster
@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"eta": 0.5}, "learning_rate and eta are the same"),
        ({"learning_rate": "fast"}, "must be a number"),
        ({"n_estimators": 0}, "above 0"),
        ({"objective": "rank"}, "does not fit a binary target"),
        ({"max_bin": -4}, "Check the parameters"),
        ({"leave_out": "targets"}, "Did you mean target"),
    ],
)
def test_a_wrong_parameter_is_named(kind, params, cause):
    with pytest.raises(ModelError, match=cause):
        fitted(kind, **params)


@each_booster
def test_a_gpu_is_used_or_refused_and_never_silently_dropped(kind):
    try:
        booster = fitted(kind, context={"device": "gpu"}).booster
    except ModelError as error:
        assert "--device cpu" in str(error)
    else:
        settings = booster.save_config() if kind is XgBoost else str(vars(booster)).lower()
        assert (
            "cuda:" in settings
            or "'gpu'" in settings
            or "device_type: gpu" in booster.model_to_string()
        )


@each_booster
@pytest.mark.parametrize("refit_rows", [0, 10_000], ids=["stopping rows", "inner folds"])
def test_noise_stops_it_early_unless_that_is_turned_off(kind, refit_rows, monkeypatch):
    monkeypatch.setattr(boosting, "REFIT_ROWS", refit_rows)
    assert rounds_of(fitted(kind, rows=noise(), n_estimators=100)) < 80
    assert rounds_of(fitted(kind, rows=noise(), n_estimators=100, early_stopping_rounds=0)) == 100


@each_booster
def test_the_deadline_ends_it_with_what_it_has(kind):
    assert rounds_of(fitted(kind, context={"deadline": 0}, early_stopping_rounds=0)) == 1


@each_booster
def test_importance_finds_the_signal_and_respects_leave_out(kind):
    rows = easy_rows(BINARY)
    assert fitted(kind).importance().argmax() == 0
    rows = replace(rows, table=replace(rows.table, number_roles=("target", "plain", "plain")))
    assert fitted(kind, rows=rows, leave_out="target,count").importance()[0] == 0


@each_booster
@pytest.mark.parametrize(("objective", "centre"), [("squared", 100), ("absolute", 0)])
def test_regression_aims_at_the_mean_or_the_median(kind, objective, centre):
    rows = noise()
    rows = replace(rows, target=np.where(np.arange(len(rows)) % 10 == 0, 1000.0, 0.0))
    found = fitted(kind, Task(objective), rows).predict(rows.table)
    assert found.mean() == pytest.approx(centre, abs=30)


@each_booster
def test_a_constant_target_is_predicted(kind):
    task, rows = TASKS["regression"], easy_rows(TASKS["regression"])
    rows.target[:] = 3
    np.testing.assert_allclose(fitted(kind, task, rows).predict(rows.table), 3, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        (LightGbm, {"boosting_type": "dart"}),
        (LightGbm, {"boosting": "goss"}),
        (LightGbm, {"boosting": "rf"}),
        (LightGbm, {"objective": "multiclassova", "num_class": 4}),
        (XgBoost, {"booster": "dart", "objective": "multi:softmax"}),
        (CatBoost, {"loss_function": "MultiClassOneVsAll"}),
    ],
)
def test_other_kinds_of_boosting_give_probabilities(kind, params):
    task = TASKS["multiclass"]
    new = easy_rows(task, seed=1)
    found = fitted(kind, task, **params).predict(new.table)
    np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-5)
    assert (found.argmax(axis=1) == new.target).mean() > 0.85


@pytest.mark.parametrize(
    ("kind", "objective"),
    [(LightGbm, "poisson"), (XgBoost, "count:poisson"), (CatBoost, "Poisson")],
)
def test_an_objective_with_a_log_link_predicts_in_the_targets_units(kind, objective):
    task, rows = TASKS["regression"], easy_rows(TASKS["regression"])
    rows = replace(rows, target=rows.target / 100)
    found = fitted(kind, task, rows, objective=objective).predict(rows.table)
    assert found.mean() == pytest.approx(rows.target.mean(), rel=0.2)


def test_rounds_keeps_the_best_and_waits_its_patience():
    rounds = Rounds(most=99, rate=0.1, patience=2, context=Context(BINARY))
    assert [rounds.done(loss) for loss in (3, 4, 2, 2, 5)] == [False] * 4 + [True]
    assert rounds.best == 3


def test_only_a_slow_fit_covers_fewer_folds():
    assert LightGbm().plan(Shape(Task("logloss", 39), 560_000, 320_000, 60, ())).fits == 2
    assert LightGbm().plan(Shape(BINARY, 600_000, 400_000, 50, ())).fits is None


@each_booster
def test_the_library_is_never_handed_a_non_ascii_path(kind, tmp_path, monkeypatch):
    model, table = fitted(kind), easy_rows(BINARY).table
    before, library = model.predict(table), type(model.booster)

    def ascii_only(method):
        def checked(self, *paths, **more):
            assert all(str(path).isascii() for path in paths)
            return method(self, *paths, **more)

        return checked

    for name in {"save_model", "load_model"} & set(dir(library)):
        monkeypatch.setattr(library, name, ascii_only(getattr(library, name)))
    (folder := tmp_path / "Jürgen 大").mkdir()
    model.write_booster(folder / model.booster_file)
    model.booster = model.read_booster(folder / model.booster_file)
    np.testing.assert_array_equal(model.predict(table), before)


def test_lightgbm_takes_every_name_that_the_installed_library_does():
    from lightgbm.basic import _ConfigAliases

    valid = LightGbm().parameter_names(BINARY)
    for main, names in _ConfigAliases._get_all_param_aliases().items():
        assert set(names) <= valid
        assert set(names) - {main} <= set(LightGbm.aliases.get(main, ()))


def test_lightgbm_balances_classes_as_scikit_learn_does():
    rows = replace(easy_rows(BINARY), target=(np.arange(240) % 5 == 0).astype(np.int32))
    weighted = replace(rows, weight=compute_sample_weight("balanced", rows.target))
    balanced = fitted(LightGbm, rows=rows, class_weight="balanced", early_stopping_rounds=0)
    by_hand = fitted(LightGbm, rows=weighted, early_stopping_rounds=0)
    np.testing.assert_allclose(balanced.predict(rows.table), by_hand.predict(rows.table))


def test_lightgbm_bins_a_matrix_once_and_learns_the_same_from_it(monkeypatch):
    monkeypatch.setattr("kagglekit_lightgbm.binning._FEWEST_CELLS", 0)
    monkeypatch.setattr("kagglekit_lightgbm.binning._binned", binned := {})
    rows, whole = easy_rows(BINARY), {"early_stopping_rounds": 0}

    def predicted(rows, **params):
        return fitted(LightGbm, rows=rows, **whole, **params).predict(rows.table)

    fresh = predicted(rows, min_data_in_leaf=3, seed=5)
    binned.clear()
    predicted(rows, min_data_in_leaf=200)
    np.testing.assert_array_equal(predicted(rows, min_data_in_leaf=3, seed=5), fresh)
    assert len(binned) == 1
    predicted(rows, max_bin=7)
    flipped = predicted(replace(rows, target=1 - rows.target), min_data_in_leaf=3, seed=5)
    assert len(binned) == 3
    assert np.corrcoef(flipped[:, 1], fresh[:, 1])[0, 1] < -0.9
