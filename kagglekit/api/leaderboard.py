"""The local leaderboard: every Run, and which of them differ by more than noise."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType
from rich.filesize import decimal

from kagglekit.errors import DataError
from kagglekit.progress import plain
from kagglekit.results.views import DEMO, Shown, fact, settings_of, table
from kagglekit.runs.ranking import TOO_GOOD, Comparison, compare, hedge, margin, too_good
from kagglekit.runs.run import Run
from kagglekit.uploads.ledger import Ledger, Upload
from kagglekit.uploads.public import KaggleBoard, Rank, agreement
from kagglekit.wording import number
from kagglekit.workspace.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Standing:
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

    def cells(self) -> dict[str, str]:
        run = self.run
        marks = ["imported"] * (run.kind == "import") + ["too good to be true"] * self.suspect
        marks += [f"{run.covered}/{run.problem.fold_count} folds"] * (
            run.covered < run.problem.fold_count
        )
        marks += [f"{name} {number(score)}" for name, score in run.other_scores.items()]
        unscored = self.upload if self.upload in ("pending", "error") else ""
        return {
            "": "=" * self.near_best,
            "Run": run.label,
            "Local": number(run.local_score),
            "±": number(self.margin),
            "Public": unscored if run.public_score is None else number(run.public_score),
            "Rank": f"{'~' * self.rank.estimate}{self.rank.place:,}" if self.rank else "",
            "Time": f"{run.seconds:.0f} s",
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
class Leaderboard(Shown):
    standings: list[Standing]
    """Best first."""
    notes: list[str]

    def lines(self) -> Iterator[RenderableType]:
        if self.standings:
            problem = self.standings[0].run.problem
            yield from [plain(DEMO, "yellow")] * problem.demo
            direction = "higher" if problem.higher_is_better else "lower"
            yield plain(f"{problem.metric} over {problem.split}; {direction} is better.", "bold")
            yield self._table()
            yield plain("= marks the Runs within noise of the best; ± is a 95% interval.", "dim")
        yield from map(plain, self.notes)

    def summary(self) -> list[dict[str, Any]]:
        return [standing.summary() for standing in self.standings]

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.summary())

    def _table(self) -> RenderableType:
        rows = [standing.cells() for standing in self.standings]
        headers = [
            header for header in rows[0] if header == "Details" or any(row[header] for row in rows)
        ]
        shown = table(*headers, numbers=("Local", "±", "Public", "Rank", "Time", "Size"))
        for standing, row in zip(self.standings, rows, strict=True):
            style = "red" if standing.suspect else "bold" if standing.pick == "best" else ""
            shown.add_row(*(plain(row[header]) for header in headers), style=style)
        return shown


@dataclass(frozen=True)
class Verdict(Comparison, Shown):
    def lines(self) -> Iterator[RenderableType]:
        first, problem = self.first, self.first.problem
        yield from [plain(DEMO, "yellow")] * problem.demo
        for label, run in (("A", first), ("B", self.second)):
            yield fact(label, f"{run.metric} {number(run.local_score)}  {run.label}")
        low, high = (number(self.difference + side * self.margin) for side in (-1, 1))
        yield fact("A - B", f"{number(self.difference)}, with 95% from {low} to {high}")
        if self.folds < problem.fold_count:
            yield fact("", f"on the {self.folds} folds that both cover")
        verdict = f"{self.better.label} is better." if self.better else "That is within noise."
        yield fact("Verdict", verdict, "bold")

    def summary(self) -> dict[str, Any]:
        return {
            "a": self.first.id,
            "b": self.second.id,
            "metric": self.first.metric,
            "difference": self.difference,
            "interval": [self.difference - self.margin, self.difference + self.margin],
            "folds": self.folds,
            "better": self.better and self.better.id,
            "demo": self.first.problem.demo,
        }


def leaderboard(workspace: Workspace, trials: bool, refresh: bool) -> Leaderboard:
    if refresh:
        _refresh(workspace)
    runs, uploads = workspace.runs(), Ledger(workspace).all()
    board = KaggleBoard.saved(workspace, runs[0].problem) if runs else None
    statuses = {upload.run: upload.status for upload in uploads if upload.status != "lost"}
    contenders = workspace.contenders(runs)
    picks = {}
    if contenders:
        picks[contenders[0].id] = "best"
        if second := hedge(contenders[0], [run for run in contenders if run.model != "prior"]):
            picks[second.id] = "hedge"
    sizes = {run.id: workspace.store.size(run) for run in runs}
    folded = set() if trials else {id for run in runs for id in run.stands_for}
    standings = [
        Standing(
            run,
            margin(run),
            near_best=bool(contenders) and not compare(run, contenders[0]).better,
            suspect=too_good(run, runs),
            size=sum(sizes.get(id, 0) for id in {run.id, *folded.intersection(run.stands_for)}),
            pick=picks.get(run.id),
            rank=board.rank(run.public_score, run.local_score) if board else None,
            upload=statuses.get(run.id),
        )
        for run in runs
        if run.id not in folded
    ]
    notes = [*agreement(runs), *_kaggle_notes(workspace, board, uploads, {run.id for run in runs})]
    return Leaderboard(standings, notes + _notes(workspace, standings, len(runs)))


def _refresh(workspace: Workspace) -> None:
    from kagglekit.uploads.sending import refresh

    if workspace.demo_rows is not None or not (slug := workspace.adapter.slug):
        raise DataError("Kaggle does not score this data. Leave out --refresh.")
    refresh(workspace, slug)


def _kaggle_notes(
    workspace: Workspace, board: KaggleBoard | None, uploads: list[Upload], on_board: set[str]
) -> Iterator[str]:
    if board:
        local = f"Kaggle's metric is {board.info.metric}, so a local score gives no rank."
        if board.same_metric:
            local = "~ marks an estimate from the local score."
        yield f"Rank is among {len(board.info.scores):,} teams on Kaggle's public board. {local}"
        yield from filter(None, [board.leak()])
    for upload in uploads:
        if upload.status == "error":
            yield f"Kaggle could not score {upload.name}: {upload.error or 'no reason given'}"
        elif upload.run not in on_board and upload.public_score is not None:
            yield f"{upload.name}, not in this table, scored {number(upload.public_score)}."
    if waiting := sum(upload.status in ("pending", "unconfirmed") for upload in uploads):
        command = workspace.command("leaderboard", "--refresh")
        yield f"{waiting} upload(s) have no score yet. Fetch them: {command}"


def _notes(workspace: Workspace, standings: list[Standing], on_board: int) -> list[str]:
    notes = []
    if not standings:
        notes.append(workspace.no_run_yet())
    if len({each.run.covered for each in standings}) > 1:
        notes.append("Runs that cover different folds are compared on the folds that they share.")
    for each in standings:
        if each.suspect:
            notes.append(f"{each.run.label}: {TOO_GOOD} It is left out of `best` and of blends.")
    picks = {each.pick: each.run.label for each in standings}
    if "hedge" in picks:
        notes.append(
            f"Final picks: {picks['best']} for the best local score, and {picks['hedge']} as the "
            "best hedge against it."
        )
    if apart := workspace.store.count() - len(workspace.store.damaged) - on_board:
        notes.append(f"{apart} other Run(s) had other data, targets, metric or folds.")
    return notes + workspace.store.damaged
