"""Training is skipped only when nothing has changed."""

import shutil
import subprocess
import sys
from dataclasses import replace

import generated
import polars as pl
import pytest
from generated import TOYS, competition, toy

import kagglekit
from kagglekit import DataError

FEATURES = (
    "import factor\n\ndef more(rows):\n    return {'xz': rows['x'] * rows['z'] * factor.BY}\n"
)
ADAPTER = """import polars as pl
import kagglekit

class Toy(kagglekit.Adapter):
    metric = "auc"

    def features(self, rows):
        return rows.select("x")
"""


@pytest.fixture
def fits(tmp_path, monkeypatch):
    """How many fits have been made since it was last called."""
    monkeypatch.setenv("TOY_LOG", str(log := tmp_path / "fits.log"))

    def count():
        made = len(log.read_text().splitlines()) if log.exists() else 0
        log.unlink(missing_ok=True)
        return made

    return count


def test_the_same_command_trains_once_even_after_a_move(tmp_path, fits):
    first = competition(tmp_path / "here").train(toy("Ridge"))
    assert fits() == 5
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert competition(tmp_path / "there").train(toy("Ridge")) == first
    assert fits() == 0


def test_the_same_command_gives_the_same_file_in_another_workspace(tmp_path):
    files = [competition(tmp_path / each, "multiclass").submit("lightgbm").file for each in "ab"]
    assert files[0].read_bytes() == files[1].read_bytes()


def test_every_choice_makes_another_run_on_the_same_folds(tmp_path, fits):
    toy_data, noisy = competition(tmp_path), {"params": {"noise": 0.1}}
    choices = [{}, noisy, noisy | {"seed": 1}, noisy | {"seeds": 2}, {"refit": True}]
    runs = [toy_data.train(toy("Ridge"), **each) for each in choices]
    assert fits() == 5 + 5 + 5 + 10 + 6
    assert len({run.problem for run in runs}) == 1
    tests = [toy_data.predictions(run, "test")["y"] for run in runs]
    assert len({tuple(each) for each in tests}) == len(choices)
    assert ((tests[1] + tests[2]) / 2).to_list() == pytest.approx(tests[3].to_list(), abs=1e-6)


def test_an_edit_of_the_data_is_seen_by_an_open_competition(tmp_path, capsys):
    toy_data = competition(tmp_path)
    old = toy_data.train(toy("Ridge"))
    made = generated.tables()
    generated.write(tmp_path / "data", replace(made, train=made.train.with_columns(-pl.col("x"))))
    new = toy_data.train(toy("Ridge"))
    assert f"sets apart {old.id}" in capsys.readouterr().err
    assert [each.run for each in toy_data.leaderboard().standings] == [new]
    assert toy_data.submit(run=old).rows == 200
    with pytest.raises(DataError, match="differ in data"):
        toy_data.blend(old, new)


def test_an_edit_of_a_plugin_trains_again_and_the_old_run_still_predicts(tmp_path):
    toy_data, script = competition(tmp_path), shutil.copy(TOYS, tmp_path / "mine.py")
    old = toy_data.submit(f"{script}:Ridge")
    script.write_text(script.read_text().replace("3 * values", "2 * values"))
    assert toy_data.submit(f"{script}:Ridge").file.read_bytes() != old.file.read_bytes()
    toy_data.predict(old.run, generated.tables().test, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == old.file.read_bytes()


def test_an_edit_of_an_adapter_trains_again_and_the_old_run_still_predicts(tmp_path):
    (script := tmp_path / "adapter.py").write_text(ADAPTER)
    toy_data = kagglekit.Competition(f"{script}:Toy", generated.tables(), workspace=tmp_path / "ws")
    old = toy_data.train(toy("Ridge"))
    script.write_text(ADAPTER.replace('"x"', '"z"'))
    assert toy_data.train(toy("Ridge")).local_score < old.local_score
    expected = toy_data.submit(run=old).file.read_text()
    assert toy_data.predict(old, generated.tables().test).to_csv(index=False) == expected


def test_an_edit_of_a_module_that_features_import_is_seen(tmp_path):
    (tmp_path / "mine.py").write_text(FEATURES)
    (tmp_path / "factor.py").write_text("BY = 1\n")
    toy_data, features = competition(tmp_path), f"{tmp_path / 'mine.py'}:more"
    old = toy_data.train(toy("Ridge"), features=features)
    (tmp_path / "factor.py").write_text("BY = 0.0\n")
    new = toy_data.train(toy("Ridge"), features=features)
    assert new.local_score == toy_data.train(toy("Ridge")).local_score != old.local_score
    expected = toy_data.submit(run=old).file.read_text()
    assert toy_data.predict(old, generated.tables().test).write_csv() == expected


@pytest.mark.parametrize("given_as", ["file", "function"])
def test_an_edit_of_a_data_file_that_features_name_is_seen(tmp_path, monkeypatch, given_as):
    def scaled(rows):
        return {"bent": rows["x"].abs() ** pl.read_csv("power.csv").item()}

    (tmp_path / "ideas").mkdir()
    monkeypatch.chdir(tmp_path / "ideas" if given_as == "function" else tmp_path)
    (script := tmp_path / "ideas/own.py").write_text(
        "import pathlib, polars as pl\n"
        "def scaled(rows):\n"
        "    power = pl.read_csv(pathlib.Path(__file__).parent / 'power.csv').item()\n"
        "    return {'bent': rows['x'].abs() ** power}\n"
    )
    features, made = scaled if given_as == "function" else f"{script}:scaled", competition(tmp_path)
    runs = []
    for power in (2, 3, 2):
        (tmp_path / "ideas/power.csv").write_text(f"power\n{power}\n")
        runs.append(made.train(toy("Ridge"), features=features))
    assert runs[0].local_score != runs[1].local_score
    assert runs[0].id == runs[2].id


def test_a_function_is_known_by_its_code_and_what_it_closes_over(tmp_path):
    def power(exponent):
        return lambda rows: {"power": rows["x"].abs() ** exponent}

    toy_data = competition(tmp_path)
    ids = [toy_data.train(toy("Ridge"), features=power(each)).id for each in (2, 2, 3)]
    assert ids[0] == ids[1] != ids[2]


def test_an_edit_of_a_model_while_it_trains_stays_out_of_the_run(tmp_path):
    toy_data, script = competition(tmp_path), tmp_path / "mine.py"
    edit = "Path(__file__).with_name('mine.py').write_text('raise SystemExit')"
    script.write_text(TOYS.read_text().replace('time.sleep(self.params["pause"])', edit))
    run = toy_data.train(f"{script}:Ridge")
    assert script.read_text() == "raise SystemExit"
    assert run.fold_scores == toy_data.train(toy("Ridge")).fold_scores
    assert len(toy_data.predict(run, generated.tables().test)) == 200


SCRIPT = """import json, sys
import factor, kagglekit
from toy_models import Ridge

class Toy(kagglekit.Adapter):
    metric = "auc"

class Mine(Ridge):
    def fit(self, rows, context):
        super().fit(rows, context)

def more(rows):
    return {"xz": factor.product(rows)}

toy = kagglekit.Competition(Toy, "data", workspace="ws")
run = toy.train(Mine, features=more, params={"fits": None, "noise": 0, "columns": 9})
toy.predict(json.loads(sys.argv[1]) or run, "data/test.csv")
print(json.dumps(run.id))
"""


def test_what_a_script_defines_is_known_in_the_next_process_with_what_it_imports(tmp_path):
    def trained(earlier="null"):
        command = [sys.executable, "-B", "script.py", earlier]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    generated.write(tmp_path / "data", generated.tables())
    shutil.copy(TOYS, tmp_path)
    (tmp_path / "script.py").write_text(SCRIPT)
    (factor := tmp_path / "factor.py").write_text("def product(rows): return rows.x * rows.z")
    first = trained()
    assert trained(first) == first
    factor.write_text("def product(rows): return rows.x * rows.x")
    assert trained() != first


def test_a_folder_that_moves_with_its_metric_and_features_keeps_its_runs(tmp_path, fits):
    def opened(folder):
        toy_data = competition(folder, "regression", metric=f"{folder / 'mine.py'}:gap")
        return toy_data, toy_data.submit(toy("Ridge"), features=f"{folder / 'mine.py'}:more")

    (here := tmp_path / "here").mkdir()
    (here / "factor.py").write_text("BY = 1\n")
    metric = (
        "def gap(a, b): return abs(a - b).mean()\ngap.higher_is_better, gap.form = False, 'value'"
    )
    (here / "mine.py").write_text(FEATURES + metric)
    _, first = opened(here)
    fits()
    toy_data, second = opened(here.rename(tmp_path / "there"))
    assert (fits(), second.run.id, second.metric) == (0, first.run.id, "mine.py:gap")
    toy_data.predict(first.run, generated.tables("regression").test, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == second.file.read_bytes()


def test_a_setting_mended_after_a_refusal_is_read_by_an_open_competition(tmp_path):
    competition(tmp_path).folds()
    toy_data = kagglekit.Competition("toy", workspace=tmp_path / "ws")
    settings = tmp_path / "ws/toy/competition.toml"
    settings.write_text((good := settings.read_text()).replace('"auc"', '"aux"'))
    with pytest.raises(DataError, match="aux"):
        toy_data.folds()
    settings.write_text(good)
    assert len(toy_data.folds()) == 400


def test_an_old_run_predicts_with_its_own_copy_of_a_module_since_edited(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (script := tmp_path / "mine.py").write_text(
        TOYS.read_text().replace("3 * values", "heat.BY * values") + "\nimport heat\n"
    )
    (tmp_path / "heat.py").write_text("BY = 3\n")
    toy_data = competition(tmp_path, folds=2)
    old = toy_data.submit(f"{script}:Ridge")
    (tmp_path / "heat.py").write_text("BY = 1.0\n")
    toy_data.predict(old.run, generated.tables().test, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == old.file.read_bytes()


def test_the_best_run_of_data_since_edited_is_not_submitted(tmp_path):
    competition(tmp_path).train("prior")
    generated.write(tmp_path / "data", generated.tables(seed=1))
    with pytest.raises(DataError, match="today's data"):
        kagglekit.Competition("toy", workspace=tmp_path / "ws").submit(run="best")
