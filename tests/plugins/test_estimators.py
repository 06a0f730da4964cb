import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from kagglekit_sklearn import (
    ExtraTrees,
    HistGb,
    KernelRidge,
    Knn,
    Lda,
    Linear,
    NaiveBayes,
    RandomForest,
    Svm,
    Tree,
)
from sklearn.cluster import KMeans
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from kagglekit import Context, Model, ModelError, Shape, Task
from kagglekit.models.adapting import as_model
from kagglekit.models.calibration import Calibration
from kagglekit.testing import ModelChecks
from kagglekit.testing.samples import TASKS, easy_rows

CLASSES = TASKS["multiclass"]
ALL = [ExtraTrees, HistGb, KernelRidge, Knn, Lda, Linear, NaiveBayes, RandomForest, Svm, Tree]


def fitted(thing, params=None, task=CLASSES, rows=None, **context):
    model = as_model(thing, params or {})
    model.fit(easy_rows(task) if rows is None else rows, Context(task, **context))
    return model


def margins():
    return make_pipeline(StandardScaler(), LinearSVC())


class TestAFunctionThatReturnsAPipelineWithoutProbabilities(ModelChecks):
    model = margins


class TestARegressorClass(ModelChecks):
    model = Ridge


class Unfinished(Model):
    def fit(self, rows, context): ...


@pytest.mark.parametrize(
    ("thing", "cause"),
    [
        (3, "not a model"),
        (StandardScaler, "not a model"),
        (lambda: None, "not a model"),
        (Pipeline, "without arguments"),
        (lambda depth: Ridge(), "without arguments"),
        (Unfinished, "lacks predict"),
    ],
)
def test_what_is_no_model_is_refused(thing, cause):
    with pytest.raises(ModelError, match=cause):
        as_model(thing, {})


@pytest.mark.parametrize(
    ("thing", "kind", "needed"),
    [
        (Ridge, "binary", "classifier"),
        (KMeans, "binary", "classifier"),
        (NaiveBayes, "regression", "regressor"),
    ],
)
def test_a_task_that_it_cannot_do_is_refused_in_the_plan(thing, kind, needed):
    with pytest.raises(ModelError, match=f"needs a {needed}"):
        as_model(thing, {}).plan(Shape(TASKS[kind], 100, 10, 3, ()))


def test_a_plain_model_loads_no_scikit_learn():
    code = (
        "import sys, kagglekit_prior; from kagglekit.models.adapting import as_model;"
        "as_model(kagglekit_prior.Prior, {}); sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_instance_is_cloned_with_its_parameters():
    mine = LogisticRegression(C=0.25)
    used = fitted(mine, {"max_iter": 77}).estimator
    assert (used.C, used.max_iter) == (0.25, 77)
    assert mine.max_iter == 100
    assert not hasattr(mine, "coef_")


def test_seed_and_threads_reach_a_step_of_a_pipeline():
    thing = make_pipeline(ExtraTreesClassifier(3, random_state=10, n_jobs=-1))
    step = fitted(thing, seed=5, threads=2).estimator[-1]
    assert (step.random_state, step.n_jobs) == (15, 2)


def test_an_estimators_own_scale_stays_its_own():
    assert fitted(PLSRegression, {"scale": False}, TASKS["regression"]).estimator.scale is False


def test_weights_are_refused_where_they_would_be_ignored():
    rows = easy_rows(CLASSES)
    with pytest.raises(ModelError, match="can't weight rows"):
        fitted(Knn, rows=replace(rows, weight=np.linspace(0.5, 1, len(rows))))


def test_calibration_recovers_the_true_probabilities():
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 3)) + np.array([1, 0, -1])
    true = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    target = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    scores = 7 * logits + [3, -2, 0]
    calibration = Calibration(np.bincount(target) / len(target)).fit(scores, target, None)
    assert np.abs(calibration.probabilities(scores) - true).max() < 0.03


def test_linear_penalises_noise_more_than_signal_unless_told():
    rows = easy_rows(CLASSES)
    noise = replace(rows, target=np.random.default_rng(0).permutation(rows.target))
    assert fitted(Linear, rows=noise).estimator.C < 0.1 < 1 < fitted(Linear).estimator.C
    assert fitted(Linear, {"C": 7}, rows=noise).estimator.C == 7


def test_a_sample_of_the_rows_keeps_every_class():
    task, rows = Task("logloss", 5), easy_rows(CLASSES)
    rows.target[17] = 4
    model = fitted(Svm, {"max_rows": 30}, task, rows)
    assert model.estimator.shape_fit_[0] <= 35
    assert model.predict(rows.table).shape == (len(rows), 5)


def test_a_forest_keeps_the_trees_that_it_has_at_the_deadline():
    assert len(fitted(ExtraTrees, {"n_estimators": 50}, deadline=0).estimator.estimators_) == 5


@pytest.mark.parametrize("kind", ALL)
def test_big_data_is_sampled_down_to_minutes(kind):
    assert kind().plan(Shape(Task("logloss", 39), 700_000, 10**6, 50, (25_000, 10))).seconds < 900


def test_hours_are_refused_unless_the_rows_are_stated():
    shape = Shape(Task("logloss", 500), 100_000, 50_000, 2_000, (1_000_000,), 200_000)
    with pytest.raises(ModelError, match=r"hours.*max_rows"):
        HistGb().plan(shape)
    assert HistGb(max_rows=20_000).plan(shape).seconds > 3_600


def test_more_memory_than_there_is_is_refused():
    with pytest.raises(ModelError, match="GB of memory"):
        as_model(Ridge, {}).plan(Shape(TASKS["regression"], 10**9, 0, 2_000, ()))


def test_hist_gb_takes_a_column_that_only_the_latest_rows_have():
    task = TASKS["regression"]
    rows = easy_rows(task)
    rows.table.numbers[rows.part > 0, 2] = np.nan
    model = HistGb()
    model.fit(rows, Context(task))
    assert np.corrcoef(model.predict(rows.table), rows.target)[0, 1] > 0.8
