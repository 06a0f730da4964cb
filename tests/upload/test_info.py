import csv

import pytest

from kagglekit import DataError
from kagglekit.kaggle.info import CompetitionInfo, saved_info
from kagglekit.kaggle.slug import to_slug


def board(*scores):
    return CompetitionInfo("A Toy", "", 5, False, scores)


@pytest.mark.parametrize(
    "text",
    [
        "sf-crime",
        " SF-Crime/\n",
        "https://www.kaggle.com/competitions/sf-crime",
        "https://www.kaggle.com/c/sf-crime/data?select=train.csv.zip",
        "kaggle.com/competitions/sf-crime#top",
    ],
)
def test_an_address_is_reduced_to_its_slug(text):
    assert to_slug(text) == "sf-crime"


@pytest.mark.parametrize(
    "text", ["", "..", "../x", "a/b", "a b", "-x", "C:\\x", "https://www.kaggle.com/datasets/a/b"]
)
def test_anything_else_is_no_slug(text):
    with pytest.raises(DataError, match="not a competition"):
        to_slug(text)


def test_rank_follows_the_direction_and_shares_ties():
    info = board(0.9, 0.8, 0.8, 0.1)
    assert [info.rank(score, True) for score in (0.95, 0.8, 0.5, 0.0)] == [1, 2, 4, 5]
    assert [info.rank(score, False) for score in (0.95, 0.8, 0.5, 0.0)] == [5, 2, 2, 1]


def test_only_perfect_scores_at_the_top_count():
    assert board(1.0, 1.0, 0.8, 0.0).perfect_scores(True) == 2
    assert board(0.0, 0.3, 1.0).perfect_scores(False) == 1
    assert board(7.0, 1.0).perfect_scores(True) == 0


@pytest.mark.parametrize(
    ("slug", "higher", "leaked"),
    [("titanic", True, True), ("spaceship-titanic", True, True), ("sf-crime", False, False)],
)
def test_real_boards(real_data, slug, higher, leaked):
    text = (real_data / "leaderboards" / f"{slug}.csv").read_text(encoding="utf-8")
    info = board(*(float(row["score"]) for row in csv.DictReader(text.splitlines())))
    assert bool(info.perfect_scores(higher)) == leaked
    assert info.rank(info.scores[500], higher) == info.scores.index(info.scores[500]) + 1


def test_a_damaged_copy_counts_as_none(tmp_path):
    board(0.5).save(tmp_path)
    assert saved_info(tmp_path) == board(0.5)
    next(tmp_path.iterdir()).write_text("{", encoding="utf-8")
    assert saved_info(tmp_path) is None
