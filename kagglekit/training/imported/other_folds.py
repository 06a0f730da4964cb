"""Predictions that were made on other folds than the Problem's, and what that costs in honesty."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kagglekit.data.dataset import Dataset
from kagglekit.errors import DataError, listed
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.training.scoring import scored_run
from kagglekit.validation.folds import Folds
from kagglekit.wording import percent


@dataclass(frozen=True)
class OtherFolds:
    """How the folds behind some predictions differ from the Problem's own."""

    ours: Folds
    count: int
    trained_on: float
    """The share of the rows that each of their fits learnt from."""
    leaking: float
    """The share of the scored rows whose fit saw a label that the Problem's split forbids."""

    @classmethod
    def of(cls, ours: Folds, theirs: Folds) -> Self | None:
        """None where both cut the rows alike, however they number the folds."""
        if _cut_alike(ours, theirs):
            return None
        leaks = np.zeros(len(ours.fold), bool)
        for fold in range(theirs.count):
            seen, scored = ours.unit[theirs.training(fold)], theirs.scored(fold)
            if ours.ordered:
                leaks[scored] = ours.unit[scored] - ours.gap <= seen.max(initial=-1 - ours.gap)
            else:
                leaks[scored] = np.isin(ours.unit[scored], seen)
        return cls(ours, theirs.count, _trained_on(theirs), float(leaks[ours.fold >= 0].mean()))

    def cost(self, subject: str) -> str:
        """The caveat for scoring on our folds. `subject` names the Runs that used the others."""
        said = f"{subject} used other folds ({self.count}) than the {self.ours.description} here."
        if self.leaking:
            labels = "labels from too late" if self.ours.ordered else "labels of the row's group"
            return (
                f"{said} For {percent(self.leaking)} of the scored rows, the fit saw {labels}, "
                "which the test rows will not have. So the local score is too high by an unknown "
                "amount, and no Run that uses these predictions is ever `best`."
            )
        said += (
            " No prediction saw its own row's label, but the fits did see others of the same fold "
            "here, so fold scores, thresholds and blend weights are a little optimistic."
        )
        if abs(self.trained_on - (own := _trained_on(self.ours))) > 0.01:
            way = "flatters" if self.trained_on > own else "understates"
            said += (
                f" Each fit learnt from {percent(self.trained_on)} of the rows, against "
                f"{percent(own)} here, which {way} its score beside other Runs'."
            )
        return said


def on_these_folds(problem: Problem, runs: Sequence[Run], theirs: Problem) -> list[Run]:
    """Runs of another Problem, scored on this one's folds for a blend. Nothing is stored."""
    subject, store = listed(run.label for run in runs), RunStore(problem.home)
    if not has_same_rows(problem, theirs):
        raise DataError(
            f"{subject} and the other Runs differ in data, target, weights or metric, so they "
            "can't be blended. Train one again with the other's settings."
        )
    other, restated = OtherFolds.of(problem.folds, theirs.folds), []
    for run in runs:
        oof = store.predictions(run, "oof")
        if not (covered := whole_folds(problem.folds, filled_rows(oof))):
            raise DataError(
                f"{run.label} was made on other folds, and has not predicted all the rows of the "
                f"first fold here. Train it on these folds, with `train --like {run.id}`."
            )
        kept = ("id", "kind", "model", "seconds", "checksums", "members", "name")
        fields = {name: getattr(run, name) for name in kept}
        fields["caveats"] = [*run.caveats, *([other.cost(subject)] if other else [])]
        fields["leaks"] = run.leaks or bool(other and other.leaking)
        restated.append(scored_run(problem, replace(run.recipe, folds=covered), oof, (), **fields))
    return restated


def has_same_rows(first: Problem, second: Problem) -> bool:
    """Whether they differ in nothing but their folds."""

    def scored_as(problem: Problem) -> list[object]:
        dataset, info = problem.dataset, problem.info
        targets = [(each.name, each.form, each.classes) for each in dataset.layout.targets]
        return [info.metric, info.weight, info.demo, targets]

    return scored_as(first) == scored_as(second) and _is_same_data(first.dataset, second.dataset)


def _is_same_data(first: Dataset, second: Dataset) -> bool:
    # Format 1 counted joined columns in the fingerprint.
    by_rows = bool(first.joined or second.joined)
    return (
        (by_rows or first.fingerprint == second.fingerprint)
        and first.train_ids.equals(second.train_ids)
        and first.test_ids.equals(second.test_ids)
        and all(np.array_equal(a, b, True) for a, b in zip(first.truth, second.truth, strict=True))
    )


def named_folds(ours: Folds, fold: np.ndarray) -> Folds:
    """Folds from a `fold` column. If they are successive periods, each learnt from the past."""
    starts, ends = (
        np.array([end(ours.unit[fold == each]) for each in range(fold.max() + 1)])
        for end in (np.min, np.max)
    )
    order = np.argsort(starts)
    if ours.ordered and (ends[order][:-1] < starts[order][1:]).all():
        return Folds(fold, ours.unit, "", ordered=True, gap=ours.gap)
    return Folds(fold, np.arange(len(fold), dtype=np.int32), "")


def filled_rows(predictions: Predictions) -> np.ndarray:
    return np.all([np.isfinite(each.reshape(len(each), -1)).all(axis=1) for each in predictions], 0)


def whole_folds(folds: Folds, filled: np.ndarray) -> int:
    """How many folds, from the first, have a prediction for every row."""
    return [*(filled[folds.scored(fold)].all() for fold in range(folds.count)), False].index(False)


def _cut_alike(ours: Folds, theirs: Folds) -> bool:
    both = (ours.fold >= 0) & (theirs.fold >= 0)
    pairs = np.unique(ours.fold[both].astype(np.int64) * theirs.count + theirs.fold[both])
    same_rows = len(pairs) == len(np.unique(ours.fold[both])) == len(np.unique(theirs.fold[both]))
    return same_rows and (not ours.ordered or (theirs.ordered and theirs.gap >= ours.gap))


def _trained_on(folds: Folds) -> float:
    sizes = [len(folds.training(fold)) for fold in range(folds.count)]
    return float(np.mean(sizes)) / len(folds.fold)
