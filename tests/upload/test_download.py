import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from stand_in import Refusal, zipped

from kagglekit import KaggleError
from kagglekit.kaggle import download as downloads
from kagglekit.kaggle.download import download, notebook_data
from kagglekit.kaggle.info import CompetitionInfo, saved_info
from kagglekit.progress import Reporter

BIG = random.Random(0).randbytes(200_000).hex()


def fetch(folder, **options):
    files = download("toy", folder, Reporter(quiet=True), **options)
    return {path.name: path.read_text(encoding="utf-8") for path in files.iterdir()}


def test_nested_zips_are_unpacked_once_for_two_commands(kaggle, tmp_path):
    kaggle.archive = zipped({"train.csv.zip": zipped({"train.csv": "a"}), "test.csv": "b"})
    kaggle.board = [0.9, 0.8, 0.7, 0.6, "", 0.5, 0.4]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(fetch, [tmp_path] * 2)) == [{"train.csv": "a", "test.csv": "b"}] * 2
    assert kaggle.calls.count("GET") == 1
    scores = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4)
    assert saved_info(tmp_path) == CompetitionInfo("A Toy", "Roc Auc Score", 5, False, scores)
    kaggle.calls.clear()
    fetch(tmp_path)
    assert kaggle.calls == []


def test_a_lost_file_comes_back_and_only_force_replaces_an_edited_one(kaggle, tmp_path):
    kaggle.archive = zipped({"train.csv": "a", "test.csv": "b"})
    kaggle.fail("DownloadLeaderboard", Refusal(403))
    fetch(tmp_path)
    (tmp_path / "files" / "train.csv").write_text("mine", encoding="utf-8")
    (tmp_path / "files" / "test.csv").unlink()
    assert fetch(tmp_path) == {"train.csv": "mine", "test.csv": "b"}
    assert fetch(tmp_path, force=True) == {"train.csv": "a", "test.csv": "b"}


def test_a_cut_download_goes_on_where_it_stopped(kaggle, tmp_path):
    kaggle.archive = zipped({"train.csv": BIG})
    kaggle.fail("GET", "cut")
    assert fetch(tmp_path) == {"train.csv": BIG}
    assert kaggle.ranges[0] > 100_000


def test_a_killed_download_is_resumed_by_the_next_command(kaggle, tmp_path):
    kaggle.archive = zipped({"train.csv": BIG})
    kaggle.fail("GET", "stall")
    code = (
        "import pathlib, sys; from kagglekit.kaggle.download import *;"
        "download('toy', pathlib.Path(sys.argv[1]), Reporter(quiet=True))"
    )
    archive = tmp_path / "toy.zip"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path]) as first:
        while not (archive.exists() and archive.stat().st_size > 190_000):
            with pytest.raises(subprocess.TimeoutExpired):
                first.wait(0.05)
        first.kill()
    assert not (tmp_path / "files").exists()
    assert fetch(tmp_path) == {"train.csv": BIG}
    assert kaggle.ranges[0] > 190_000


def test_a_web_page_or_a_damaged_archive_is_never_data(kaggle, tmp_path):
    kaggle.fail("GET", "html")
    with pytest.raises(KaggleError, match="not a zip archive"):
        fetch(tmp_path)
    kaggle.archive = zipped({"a.csv": "fine", "train.csv": "right"}).replace(b"right", b"wrong")
    with pytest.raises(KaggleError, match="unusable"):
        fetch(tmp_path)
    assert not list(tmp_path.rglob("*.csv")) + list(tmp_path.rglob("*.zip"))


def test_nothing_is_unpacked_outside_the_data_folder(kaggle, tmp_path):
    kaggle.archive = zipped({"../../../out.csv": "a", "in.zip": zipped({"../../in.csv": "b"})})
    folder = tmp_path / "a" / "b" / "data"
    try:
        download("toy", folder, Reporter(quiet=True))
    except KaggleError as error:
        assert "unusable" in str(error)
    assert all(path.is_relative_to(folder / "files") for path in tmp_path.rglob("*.csv"))


def test_unaccepted_rules_are_linked(kaggle, tmp_path):
    kaggle.rules_accepted = False
    with pytest.raises(KaggleError, match=r"not accepted the rules of toy.*/toy/rules"):
        fetch(tmp_path)


@pytest.mark.parametrize("place", ["competitions/toy", "toy", "competitions/ToY", "ToY"])
def test_a_notebook_has_the_data_already(tmp_path, monkeypatch, place):
    monkeypatch.setattr(downloads, "NOTEBOOK_INPUT", tmp_path)
    (tmp_path / "toy-extras").mkdir()
    assert notebook_data("toy") is None
    (tmp_path / place).mkdir(parents=True)
    assert notebook_data("toy") == tmp_path / place
