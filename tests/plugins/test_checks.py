"""The checks fail on models and adapters that have the fault they look for."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from generated import tables, write
from sklearn.linear_model import LogisticRegression

from kagglekit import Adapter, Candidate, KagglekitError, Matrix, Model, ModelError, Tables
from kagglekit.testing import AdapterChecks, ModelChecks
from kagglekit.testing.samples import TASKS


class Sound(Model):
    def fit(self, rows, context):
        self.matrix = Matrix().fit(rows.table)
        x = self.matrix.transform(rows.table)
        self.fitted = LogisticRegression().fit(x, rows.target, rows.weight)

    def predict(self, table):
        return self.fitted.predict_proba(self.matrix.transform(table))


def with_output(change):
    return {"predict": lambda self, table: change(Sound.predict(self, table), table)}


def with_rows(change):
    return {"fit": lambda self, rows, context: Sound.fit(self, change(rows), context)}


def centred_in_place(rows):
    rows.table.numbers[:] -= 1e-3
    return rows


def gives_up(self, rows, context):
    if context.seconds_left > 0:
        Sound.fit(self, rows, context)


def refuses(self, shape):
    raise ModelError("No.")


def summing_to_one(values):
    return values / values.sum(axis=1, keepdims=True)


MODEL_FAULTS = {
    "beats_the_prior": with_output(lambda p, _: p[:, ::-1]),
    "learns_from_numbers_alone": with_output(lambda p, t: p + 0 * t.categories[:, :1].max()),
    "takes_categories_alone": with_output(lambda p, t: p + 0 * t.numbers.max()),
    "takes_missing_and_constant_values": with_output(lambda p, t: p + 0 * t.numbers[:, 1:2]),
    "takes_unseen_categories": with_output(lambda p, t: p + np.zeros(5)[t.categories[:, 1:]]),
    "takes_a_class_of_one_row": with_rows(lambda rows: rows.split()[0]),
    "takes_a_handful_of_rows": with_rows(lambda rows: rows.take(np.arange(100))),
    "uses_weights_or_refuses_them": with_rows(lambda rows: replace(rows, weight=None)),
    "same_seed_gives_the_same_output": with_output(
        lambda p, _: summing_to_one(p + np.random.default_rng().random(p.shape) / 100)
    ),
    "leaves_its_inputs_untouched": with_rows(centred_in_place),
    "predicts_a_row_the_same_alone": with_output(lambda p, _: summing_to_one(p / p.mean(axis=0))),
    "predicts_the_same_after_loading": {"load": lambda self, folder: self},
    "still_predicts_after_its_deadline": {"fit": gives_up},
    "reports_well_formed_insights": {"importance": lambda self: np.ones(2)},
    "offers_only_parameters_that_it_accepts": {"candidates": lambda *_: [Candidate({"depth": 3})]},
    "takes_some_task": {"plan": refuses},
}


class Toy(Adapter):
    metric = "auc"

    def demo(self, rows):
        return tables()


def sample_of_words(self, rows):
    made = tables()
    return replace(made, sample=made.sample.with_columns(y=pl.lit("maybe")))


def noise(count):
    return np.random.default_rng().random(count)


ADAPTER_FAULTS = {
    "names_real_metrics": {"metric": "area"},
    "gives_the_same_data_each_time": {"demo": lambda *_: tables(seed=None)},
    "the_sample_is_a_valid_submission": {"demo": sample_of_words},
    "features_keep_the_rows_and_repeat": {
        "features": lambda _, rows: rows.with_columns(jitter=noise(len(rows)))
    },
    "features_take_a_new_row_of_missing_values": {"features": lambda _, rows: rows.drop_nulls()},
    "folds_score_rows_that_they_do_not_train_on": {
        "groups": lambda _, rows: pl.Series((noise(len(rows)) * 40).astype(int))
    },
    "a_model_beats_the_prior_and_gives_a_valid_file": {
        "features": lambda _, rows: rows.select(pl.col("x") * 0)
    },
}


def check(kit, name, folder, **attributes):
    test = getattr(type("Checks", (kit,), attributes)(), f"test_{name}")
    fixtures = {"task": TASKS["multiclass"], "one_task": TASKS["multiclass"], "tmp_path": folder}
    test(*(fixtures[each] for each in test.__code__.co_varnames[1 : test.__code__.co_argcount]))


def names(kit):
    return [name.removeprefix("test_") for name in vars(kit) if name.startswith("test_")]


@pytest.mark.parametrize("name", names(ModelChecks))
def test_each_model_check_tells_sound_from_faulty(name, tmp_path):
    check(ModelChecks, name, tmp_path, model=Sound)
    faulty = type("Faulty", (Sound,), MODEL_FAULTS[name])
    with pytest.raises((AssertionError, ModelError, ValueError, IndexError, AttributeError)):
        check(ModelChecks, name, tmp_path, model=faulty)


@pytest.mark.parametrize("name", names(AdapterChecks))
def test_each_adapter_check_tells_sound_from_faulty(name, tmp_path):
    check(AdapterChecks, name, tmp_path / "sound", adapter=Toy)
    faulty = type("Faulty", (Toy,), ADAPTER_FAULTS[name])
    with pytest.raises((AssertionError, KagglekitError)):
        check(AdapterChecks, name, tmp_path / "faulty", adapter=faulty)


def test_an_adapters_model_is_checked_with_the_side_tables(tmp_path):
    made = tables()
    rows = (each.drop("x", "z", "colour").with_columns(shop=0) for each in (made.train, made.test))
    data = write(tmp_path / "data", Tables(*rows, made.sample))
    pl.concat([each["id", "x"] for each in (made.train, made.test)]).write_csv(data / "more.csv")

    class Bare(Adapter):
        metric = "auc"

    name = "a_model_beats_the_prior_and_gives_a_valid_file"
    check(AdapterChecks, name, tmp_path, adapter=Bare, data=data)
