"""The local leaderboard, as it is returned and shown."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.filesize import decimal

from kagglekit.progress import plain
from kagglekit.results.views import Result, demo_lines, settings_of, table, weighted_by
from kagglekit.runs.run import Run
from kagglekit.uploads.public import Rank
from kagglekit.wording import beside, number

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Standing:
    """One line of the leaderboard."""

    run: Run
    margin: float
    """Half the width of the score's 95% interval."""
    near_best: bool
    suspect: bool
    size: int
    """Bytes in the workspace, with those of the trials that it stands for."""
    pick: str | None
    rank: Rank | None
    """On Kaggle's public leaderboard."""
    upload: str | None
    """The status of its last upload."""

    def cells(self, shared_folds: int = 0) -> dict[str, str]:
        """With `shared_folds`, also the score on those, for Runs that cover different folds."""
        run, marks = self.run, []
        if run.kind == "import":
            marks.append("imported")
        if run.caveats:
            marks.append("other folds")
        if self.suspect:
            marks.append("too good to be true")
        if run.covered < run.problem.fold_count:
            marks.append(f"{run.covered}/{run.problem.fold_count} folds")
        marks += [f"{name} {number(score)}" for name, score in run.other_scores.items()]
        unscored = self.upload if self.upload in ("pending", "error") else ""
        return {
            "": "=" if self.near_best else "",
            "Run": run.label,
            "Local": number(run.local_score),
            "±": beside(self.margin, run.local_score),
            f"On {shared_folds} folds": number(run.score_on(shared_folds)) if shared_folds else "",
            "Public": unscored if run.public_score is None else number(run.public_score),
            "Rank": f"{'~' if self.rank.estimate else ''}{self.rank.place:,}" if self.rank else "",
            "Time": f"{run.seconds:,.0f} s",
            "Size": decimal(self.size, precision=0),
            "Details": ", ".join(filter(None, [*marks, settings_of(run)])),
        }

    def summary(self) -> dict[str, Any]:
        score = self.run.local_score
        return self.run.summary() | {
            "interval": [score - self.margin, score + self.margin],
            "within_noise_of_best": self.near_best,
            "too_good_to_be_true": self.suspect,
            "bytes": self.size,
            "final_pick": self.pick,
            "rank": self.rank and asdict(self.rank),
            "upload": self.upload,
        }


@dataclass(frozen=True)
class Leaderboard(Result):
    """The Runs that rank together."""

    standings: list[Standing]
    """Best first."""
    notes: list[str]

    def lines(self) -> Iterator[RenderableType]:
        if self.standings:
            problem = self.standings[0].run.problem
            yield from demo_lines(problem.demo)
            direction = "higher" if problem.higher_is_better else "lower"
            rows = problem.split + weighted_by(problem.weight)
            yield plain(f"{problem.metric} over {rows}; {direction} is better.", "bold")
            yield self._table()
            yield plain("= marks the Runs within noise of the best; ± is a 95% interval.", "dim")
        yield from map(plain, self.notes)

    def summary(self) -> list[dict[str, Any]]:
        return [standing.summary() for standing in self.standings]

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.summary())

    def _table(self) -> RenderableType:
        covered = {standing.run.covered for standing in self.standings}
        shared = min(covered) if len(covered) > 1 else 0
        rows = [standing.cells(shared) for standing in self.standings]
        headers = [
            header for header in rows[0] if header == "Details" or any(row[header] for row in rows)
        ]
        shown = table(*headers, numbers=tuple(set(headers) - {"", "Run", "Details"}))
        for standing, row in zip(self.standings, rows, strict=True):
            style = "red" if standing.suspect else "bold" if standing.pick == "best" else ""
            shown.add_row(*(plain(row[header]) for header in headers), style=style)
        return shown
