"""Blends, searches and `auto`."""

import pytest
from generated import competition, tables, toy

from kagglekit import DataError, ModelError


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    toy_data = competition(tmp_path_factory.mktemp("trained"))
    for seed in range(3):
        toy_data.train(toy("Ridge"), params={"noise": 0.06}, seed=seed, name=f"ridge-{seed}")
    return toy_data


@pytest.mark.parametrize("method", ["hill-climb", "mean", "vote", "rank", "stack"])
def test_a_blend_is_a_run_that_can_be_submitted_and_predicts(trained, tmp_path, method):
    blend = trained.blend(method=method)
    assert blend.local_score > 0.75
    file = trained.submit(run=blend).file
    trained.predict(blend, tables().test, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == file.read_bytes()


def test_a_blend_says_when_it_gains_nothing(tmp_path):
    toy_data = competition(tmp_path, "regression")
    good, poor = toy_data.train(toy("Ridge")), toy_data.train("prior")
    assert (
        f"no better than its best member, {good.id}"
        in toy_data.blend(good, poor, method="mean").notes[0]
    )


def test_runs_that_cover_some_folds_compare_and_blend_on_those(tmp_path, monkeypatch):
    monkeypatch.setattr("kagglekit.execution.machines.cores", lambda: 2)
    toy_data = competition(tmp_path, "regression")
    whole, part = toy_data.train(toy("Ridge")), toy_data.train(toy("Ridge"), params={"fits": 2})
    assert (whole.covered, part.covered) == (5, 2)
    assert toy_data.compare(whole, part).difference == pytest.approx(0)
    assert (
        toy_data.blend(
            whole, toy_data.train(toy("Ridge"), params={"fits": 2, "penalty": 9})
        ).covered
        == 2
    )
    assert "folds that they share" in toy_data.leaderboard().notes[0]


def test_removing_refuses_to_break_a_blend(tmp_path):
    toy_data = competition(tmp_path)
    members = [toy_data.train(toy("Ridge")), toy_data.train("prior")]
    blend = toy_data.blend(*members, method="mean")
    with pytest.raises(DataError, match=f"{blend.id} is made from"):
        toy_data.remove(members[0])
    assert len(toy_data.remove(members[0], blend)) == 2
    assert [each.run for each in toy_data.leaderboard().standings] == members[1:]


def test_a_search_prunes_resumes_exactly_and_takes_one_line(tmp_path, capsys):
    at_once = competition(tmp_path / "a", "regression").tune(toy("Ridge"), 10)
    assert "pruned" in capsys.readouterr().err
    in_steps = competition(tmp_path / "b", "regression")
    in_steps.tune(toy("Ridge"), 6)
    capsys.readouterr()
    resumed = in_steps.tune(toy("Ridge"), 10)
    assert capsys.readouterr().err.count("Trial ") == 4
    assert (resumed.id, resumed.local_score) == (at_once.id, at_once.local_score)
    assert [each.run for each in in_steps.leaderboard().standings] == [resumed]
    assert len(in_steps.leaderboard(trials=True).standings) > 3
    assert set(in_steps.blend(method="mean").members) <= set(resumed.stands_for)
    assert len(in_steps.predict(resumed, tables("regression").test)) == 200


def test_a_model_without_a_search_space_says_so(tmp_path):
    with pytest.raises(ModelError, match="nothing to tune"):
        competition(tmp_path).tune("prior")


def test_a_model_that_ignores_its_deadline_is_stopped(tmp_path):
    with pytest.raises(ModelError, match="within the budget"):
        competition(tmp_path).train(toy("Ridge"), params={"pause": 3600}, budget=3)


def test_auto_ends_with_a_valid_file_however_small_the_budget(tmp_path):
    toy_data = competition(tmp_path)
    submission = toy_data.submit(budget=0.01)
    assert submission.run.model == "prior"
    assert submission.rows == 200


def test_auto_blends_the_installed_models_and_survives_a_broken_one(tmp_path, monkeypatch):
    names = ["lightgbm", "linear", "prior", "no-such-model"]
    monkeypatch.setattr("kagglekit.training.auto.portfolio.installed", lambda group: names)
    toy_data = competition(tmp_path, folds=2)
    blend = toy_data.submit().run
    assert blend.kind == "blend"
    assert blend.local_score > 0.85
    models = {each.run.model for each in toy_data.leaderboard().standings}
    assert models == {"lightgbm", "linear", "blend"}


def test_auto_gives_the_cause_when_no_model_can_run(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        "kagglekit.training.auto.portfolio.installed", lambda group: ["prior", "absent"]
    )
    assert competition(tmp_path).train().model == "prior"
    said = capsys.readouterr().err
    assert "no model 'absent'" in said
    assert "--budget" not in said


def test_a_search_whose_runs_were_removed_starts_again(tmp_path):
    toy_data = competition(tmp_path)
    first = toy_data.tune(toy("Ridge"), 3)
    toy_data.remove(first)
    assert toy_data.tune(toy("Ridge"), 3).fold_scores == first.fold_scores


def test_auto_stops_at_once_for_a_faulty_feature_function(tmp_path, capsys):
    with pytest.raises(DataError, match="nope"):
        competition(tmp_path).train(features=lambda rows: rows["nope"], budget=10)
    assert capsys.readouterr().err.count("Building features") == 1


def test_a_search_draws_its_parameters_jointly_though_its_first_trial_has_none(
    tmp_path, monkeypatch
):
    from optuna.samplers import TPESampler

    drawn, sample = [], TPESampler.sample_relative
    monkeypatch.setattr(
        TPESampler, "sample_relative", lambda *given: drawn.append(sample(*given)) or drawn[-1]
    )
    competition(tmp_path, folds=2).tune(toy("Ridge"), 7)
    assert drawn[-1].keys() == {"columns", "penalty"}
