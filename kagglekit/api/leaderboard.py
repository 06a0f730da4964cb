"""The local leaderboard: every Run, and which of them differ by more than noise."""

from collections.abc import Iterator

from kagglekit.errors import DataError, listed
from kagglekit.results.leaderboard import Leaderboard, Standing
from kagglekit.runs.ranking import (
    TOO_GOOD,
    compare,
    contenders,
    hedge,
    margin,
    superseded,
    too_good,
)
from kagglekit.uploads.ledger import Ledger, Upload
from kagglekit.uploads.public import PublicLeaderboard, agreement
from kagglekit.wording import counted, number
from kagglekit.workspace.workspace import Workspace


def leaderboard(workspace: Workspace, trials: bool, refresh: bool) -> Leaderboard:
    if refresh:
        _refresh(workspace)
    runs, uploads = workspace.runs(), Ledger(workspace).all()
    public = PublicLeaderboard.saved(workspace, runs[0].problem) if runs else None
    statuses = {upload.run: upload.status for upload in uploads if upload.status != "lost"}
    eligible = contenders(runs)
    picks = {}
    if eligible:
        picks[eligible[0].id] = "best"
        if second := hedge(eligible[0], [run for run in eligible if run.model != "prior"]):
            picks[second.id] = "hedge"
    sizes = {run.id: workspace.store.size(run) for run in runs}
    hidden = set() if trials else superseded(runs)
    standings = [
        Standing(
            run,
            margin(run),
            near_best=bool(eligible) and not compare(run, eligible[0]).better,
            suspect=too_good(run, runs),
            size=sum(sizes.get(id, 0) for id in {run.id, *hidden.intersection(run.stands_for)}),
            pick=picks.get(run.id),
            rank=public.rank(run.public_score, run.local_score) if public else None,
            upload=statuses.get(run.id),
        )
        for run in runs
        if run.id not in hidden
    ]
    notes = [*agreement(runs), *_kaggle_notes(workspace, public, uploads, {run.id for run in runs})]
    return Leaderboard(standings, notes + _notes(workspace, standings, len(runs)))


def _refresh(workspace: Workspace) -> None:
    from kagglekit.uploads.sending import refresh

    if workspace.is_demo or not (slug := workspace.adapter.slug):
        raise DataError("Kaggle does not score this data. Leave out --refresh.")
    refresh(workspace, slug)


def _kaggle_notes(
    workspace: Workspace, public: PublicLeaderboard | None, uploads: list[Upload], shown: set[str]
) -> Iterator[str]:
    if public:
        local = f"Kaggle's metric is {public.info.metric}, so a local score gives no rank."
        if public.same_metric:
            local = "~ marks an estimate from the local score."
        yield f"Rank is among {len(public.info.scores):,} teams on Kaggle's public board. {local}"
        yield from filter(None, [public.leak_warning()])
    for upload in uploads:
        if upload.status == "error":
            yield f"Kaggle could not score {upload.name}: {upload.error or 'no reason given'}"
        elif upload.run not in shown and upload.public_score is not None:
            yield f"{upload.name}, not in this table, scored {number(upload.public_score)}."
    if waiting := sum(upload.status in ("pending", "unconfirmed") for upload in uploads):
        command = workspace.command("leaderboard", "--refresh")
        yield f"No score yet for {counted(waiting, 'upload')}. Ask Kaggle again: {command}"


def _notes(workspace: Workspace, standings: list[Standing], ranked: int) -> list[str]:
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
    apart = workspace.store.count() - len(workspace.store.damaged) - ranked
    if apart and (updated := [run.label for run in workspace.store.all() if run.parent]):
        notes.append(f"Updated Runs are scored on other rows, and not ranked: {listed(updated)}.")
        apart -= len(updated)
    if apart:
        others = counted(apart, "other Run")
        notes.append(f"{others} had other data, targets, weights, metric or folds.")
    return notes + workspace.store.damaged
