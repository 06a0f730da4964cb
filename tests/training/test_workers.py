"""A plugin that goes wrong costs only its own Run."""

import pytest
from generated import competition, run, run_json, tables, toy, write
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kagglekit import KagglekitError, ModelError


@pytest.fixture
def where(tmp_path):
    return [
        "toy",
        "--data",
        write(tmp_path / "data", tables()),
        "--metric",
        "auc",
        "--workspace",
        tmp_path / "ws",
    ]


def test_each_kind_of_failure_is_named_and_the_others_finish(tmp_path, where):
    (tmp_path / "broken.py").write_text("import no_such_library\n")
    causes = {
        f"{tmp_path / 'broken.py'}:Absent": "no_such_library",
        toy("Raises"): "ZeroDivisionError: no luck (toy_models.py, line",
        toy("GivesNan"): "NaN",
        toy("WrongShape"): "shape (79, 2) where (80, 2)",
        toy("NoProbabilities"): "not probabilities",
        toy("Exits"): "died (exit code 3)",
        toy("Crashes"): "died (signal 11",
    }
    models = [word for model in [*causes, toy("Noisy")] for word in ("--model", model)]
    result = run("train", *where, *models, code=1)
    for model, cause in causes.items():
        [line] = [
            each
            for each in result.stderr.splitlines()
            if each.startswith(f"Model {model.rpartition(':')[2]}:")
        ]
        assert cause in line
    assert "Traceback" not in result.output
    assert "from C" not in result.output
    assert [each["model"] for each in run_json("leaderboard", *where)] == ["Noisy"]


def test_unknown_names_get_the_nearest_ones(where):
    assert "lightgbm" in run("train", *where, "--model", "lightgmb", code=1).stderr
    typo = run("train", *where, "--model", toy("Ridge"), "--param", "penalti=1", code=1)
    assert "Did you mean penalty?" in typo.stderr


def test_an_estimator_object_is_a_model_and_predicts_later(tmp_path):
    toy_data = competition(tmp_path)
    submission = toy_data.submit(make_pipeline(StandardScaler(), LogisticRegression(C=0.5)))
    assert submission.run.local_score > 0.8
    toy_data.predict(submission.run, tables().test, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == submission.file.read_bytes()
    with pytest.raises(ModelError, match="LinearRegression"):
        toy_data.train(LinearRegression)


def install(folder, monkeypatch, package, entry):
    (info := folder / f"{package}-1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[kagglekit.models]\n{entry}\n")
    monkeypatch.syspath_prepend(folder)


def test_a_bare_estimator_behind_an_entry_point_is_a_plugin(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "ridges", "ridge = sklearn.linear_model:RidgeClassifier")
    assert competition(tmp_path).train("ridge", params={"alpha": 3}).local_score > 0.8
    assert "ridges 1.0" in run("list").stdout


def test_a_plugin_that_cannot_load_its_older_models_asks_for_a_rebuild(tmp_path, monkeypatch):
    source = (
        "import numpy, kagglekit\n"
        "class Even(kagglekit.Model):\n"
        "    def fit(self, rows, context): ...\n"
        "    def predict(self, table): return numpy.full((len(table), 2), 0.5)\n"
    )
    (tmp_path / "evolving.py").write_text(source)
    install(tmp_path, monkeypatch, "evolving", "even = evolving:Even")
    trained = competition(tmp_path).train("even")
    (tmp_path / "evolving.py").write_text(source + "    def load(self, folder): raise KeyError\n")
    with pytest.raises(KagglekitError, match=r"fails on its saved models.*--like"):
        competition(tmp_path).predict(trained, tables().test)


def test_a_name_claimed_twice_names_both_packages(tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "rival", "knn = sklearn.neighbors:KNeighborsClassifier")
    with pytest.raises(KagglekitError, match=r"(?=.*rival 1\.0)(?=.*kagglekit 0)"):
        competition(tmp_path).train("knn")


def test_list_check_says_why_a_plugin_is_unavailable(tmp_path, monkeypatch):
    (tmp_path / "needs_omp.py").write_text("raise OSError('Library not loaded: libomp.dylib')\n")
    install(tmp_path, monkeypatch, "omp", "omp = needs_omp:Model")
    problems = {each["name"]: each["problem"] for each in run_json("list", "--check")}
    assert "brew install libomp" in problems.pop("omp")
    assert set(problems.values()) == {None}
