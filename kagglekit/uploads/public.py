"""Local scores beside Kaggle's: whether they agree, and where they would rank."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

from kagglekit.kaggle.info import CompetitionInfo, saved_info
from kagglekit.metrics.catalog import find_metric
from kagglekit.metrics.descriptions import corrected_description, metric_from_description
from kagglekit.runs.run import ProblemInfo, Run
from kagglekit.wording import counted, number
from kagglekit.workspace.workspace import Workspace


@dataclass(frozen=True)
class Rank:
    """A place on Kaggle's public leaderboard."""

    place: int
    teams: int
    estimate: bool
    """Whether it comes from a local score."""


@dataclass(frozen=True)
class PublicLeaderboard:
    """Kaggle's public leaderboard as it was last fetched."""

    info: CompetitionInfo
    higher_is_better: bool
    same_metric: bool
    """Whether Kaggle's metric is known to be the local one."""

    @classmethod
    def saved(cls, workspace: Workspace, problem: ProblemInfo) -> Self | None:
        if not (info := saved_info(workspace.downloads)) or not info.scores:
            return None
        if name := kaggles_metric(workspace, info):
            return cls(info, find_metric(name).higher_is_better, name == problem.metric)
        # Under an unknown metric, only Kaggle's own order of the teams says which way is up.
        first, last = info.scores[0], info.scores[-1]
        return None if first == last else cls(info, first > last, same_metric=False)

    def rank(self, public: float | None, local: float | None = None) -> Rank | None:
        score = local if public is None and self.same_metric else public
        if score is None:
            return None
        place = self.info.rank(score, self.higher_is_better)
        return Rank(place, max(place, len(self.info.scores)), estimate=public is None)

    def leak_warning(self) -> str | None:
        if perfect := self.info.perfect_scores(self.higher_is_better):
            return (
                f"Kaggle's leaderboard is topped by {counted(perfect, 'perfect score')}: "
                "the answers have leaked, so a rank there understates an honest model."
            )
        return None


def kaggles_metric(workspace: Workspace, info: CompetitionInfo) -> str | None:
    """Our name for the metric that Kaggle scores by, if we have that metric."""

    def sample_cells() -> Iterator[object]:
        # A generator, so that the data is loaded only for a description that needs it.
        dataset = workspace.dataset
        yield from dataset.sample[dataset.layout.targets[0].columns[0]].head(100)

    described = corrected_description(info.metric, workspace.adapter.slug)
    return metric_from_description(described, sample_cells())


def agreement(runs: Sequence[Run]) -> Iterator[str]:
    """Sentences on how well the Runs' local scores foretold their public ones."""
    scores = [(run.local_score, run.public_score) for run in runs if run.public_score is not None]
    if not scores:
        return
    gap = statistics.fmean(public - local for local, public in scores)
    side = "above" if gap > 0 else "below"
    scored = counted(len(scores), "Run")
    yield f"Over {scored}, public scores average {number(abs(gap))} {side} local ones."
    orders = [(a[0] - b[0]) * (a[1] - b[1]) for a, b in combinations(scores, 2)]
    if decided := [order > 0 for order in orders if order]:
        yield f"The two agree on the order of {sum(decided)} of {counted(len(decided), 'pair')}."
