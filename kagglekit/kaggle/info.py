"""What Kaggle said about a competition, kept beside its data for use offline."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from kagglekit.storage.atomic import write_json

_FILE = "kaggle-info.json"
_FORMAT = 1


@dataclass(frozen=True)
class CompetitionInfo:
    """A competition's metric, limits and public leaderboard."""

    title: str
    metric: str
    """Kaggle's free-text description, such as "Roc Auc Score": a hint, not a metric's name."""
    daily_limit: int
    code_only: bool
    """Whether only a Kaggle notebook can submit."""
    scores: tuple[float, ...] = ()
    """The public leaderboard: one score for each team, best first."""

    def rank(self, score: float, higher_is_better: bool) -> int:
        """The place that `score` would take; a tie shares the better place."""
        return 1 + sum(each > score if higher_is_better else each < score for each in self.scores)

    def perfect_scores(self, higher_is_better: bool) -> int:
        """How many teams top the board without one error, which takes leaked answers."""
        perfect = 1.0 if higher_is_better else 0.0
        return self.scores.count(perfect) if self.rank(perfect, higher_is_better) == 1 else 0

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, {"format": _FORMAT, **asdict(self)})


def saved_info(folder: Path) -> CompetitionInfo | None:
    """None if there is no usable copy; the next talk with Kaggle writes a new one."""
    try:
        saved = json.loads((folder / _FILE).read_text(encoding="utf-8"))
        if saved.pop("format") != _FORMAT:
            return None
        return CompetitionInfo(**saved | {"scores": tuple(saved["scores"])})
    except (OSError, ValueError, KeyError, TypeError):
        return None
