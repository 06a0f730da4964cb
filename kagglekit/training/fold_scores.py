"""Each fold's score as it finishes, beside the best Run's, so that a bad idea can be stopped."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from kagglekit.errors import DataError
from kagglekit.runs.problem import Problem
from kagglekit.runs.run import Run
from kagglekit.runs.store import Predictions, RunStore
from kagglekit.scoring.answers import score
from kagglekit.scoring.evaluation import fold_answers
from kagglekit.scoring.rules import needs_rule
from kagglekit.training.fits import out_of_fold
from kagglekit.wording import beside, number


class FoldScores:
    """Tells the folds' scores of one Run in the making. Fits may end in any order and thread."""

    def __init__(
        self, problem: Problem, model: str, best: Run | None, say: Callable[[str], None]
    ) -> None:
        self._problem, self._model, self._best, self._say = problem, model, best, say
        self._fits: Counter[int] = Counter()
        self._lock = threading.Lock()

    def fit_stored(self, draft: Path, fold: int) -> None:
        with self._lock:
            self._fits[fold] += 1
            has_all_targets = self._fits[fold] == len(self._problem.dataset.truth)
            if has_all_targets and fold < self._problem.folds.count:
                self._tell(draft, fold)

    def _tell(self, draft: Path, fold: int) -> None:
        info, best = self._problem.info, self._best
        try:
            own = self._score(out_of_fold(self._problem, draft, fold + 1, first=fold), fold)
            theirs = self._of_best(best, fold) if best and fold < best.covered else None
        except DataError:  # Such as AUC on a fold of one class. The Run may still have a score.
            return
        text = f"{self._model}, fold {fold + 1}/{info.fold_count}: {info.metric} {number(own)}"
        if best and theirs is not None:
            gain = best.gain(own - theirs)
            side = f"{beside(abs(gain), own)} {'ahead of' if gain > 0 else 'behind'}"
            text += f", {'level with' if np.isclose(own, theirs, 1e-9, 0) else side} {best.label}"
            text += f" ({number(theirs)})"
        if needs_rule(self._problem.dataset.layout.metric):
            text += ", before any thresholds are fitted"
        self._say(text)

    def _of_best(self, best: Run, fold: int) -> float:
        if not needs_rule(self._problem.dataset.layout.metric):
            return best.fold_scores[fold]
        # Its stored score had thresholds from its other folds, which the new Run lacks as yet.
        return self._score(RunStore(self._problem.home).predictions(best, "oof"), fold)

    def _score(self, oof: Predictions, fold: int) -> float:
        dataset, folds = self._problem.dataset, self._problem.folds
        only = replace(folds, fold=np.where(folds.fold == fold, 0, -1))
        answers = fold_answers(dataset.layout, dataset.truth, oof, only, 1, dataset.row_data)
        rows = folds.scored(fold)
        truth, given = ([each[rows] for each in arrays] for arrays in (dataset.truth, answers))
        return score(dataset.layout, truth, given, data=dataset.row_data.take(rows))
