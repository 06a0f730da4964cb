"""Adversarial validation: whether a model can tell test rows from training rows."""

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from kagglekit.metrics.formulas import row_log_loss
from kagglekit.reports.data.survey import Survey, SurveyedColumn
from kagglekit.reports.drawing.page import Finding, Section, Severity
from kagglekit.reports.drawing.panels import Bars
from kagglekit.reports.levels import Levels, is_ordered, levels_of, numbers_of, shares_of
from kagglekit.reports.strength import ExplainedVariance, level_codes
from kagglekit.validation.folds import Folds
from kagglekit.wording import named, percent

_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 20, 10_000, 30
_SLIGHT, _STRONG = 0.6, 0.7
# In standard errors of the AUC; chance goes beyond it once in 30,000 random splits.
_STANDARD_ERRORS = 4
_WORTH_NAMING = 0.1


def shift(survey: Survey, folds: Folds) -> Section:
    section = Section("Train against test")
    if not (columns := _without_times(survey, folds)):
        return section
    train_rows = len(survey.rows)
    test_rows = len(survey.columns[0].sample) - train_rows
    if min(train_rows, test_rows) < _FEWEST_ROWS:
        text = "There is too little data to test whether the test rows differ from train."
        section.findings.append(Finding("note", "shift", text))
        return section
    random = np.random.default_rng(0)
    sides = random.permutation(train_rows), train_rows + random.permutation(test_rows)
    fitting, held_out = (
        np.concatenate([side[half:_MOST_ROWS:2] for side in sides]) for half in (0, 1)
    )
    columns = _suspects(columns, fitting, fitting >= train_rows)
    table = np.column_stack([_as_numbers(column.sample) for column in columns])
    model = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.15,
        min_samples_leaf=int(np.clip(len(fitting) / 20, 5, 40)),
        # Drawn afresh at each split, so that columns that say the same share the blame.
        max_features=0.5,
        early_stopping=False,
        random_state=0,
    )
    # The table is small, and threads that wait on a busy machine cost more than they save.
    with threadpool_limits(1):
        model.fit(table[fitting], fitting >= train_rows)
        table, is_test = table[held_out], held_out >= train_rows
        auc = roc_auc_score(is_test, model.predict_proba(table)[:, 1])
        error = ((len(is_test) + 1) / (12 * is_test.sum() * (~is_test).sum())) ** 0.5
        if auc < 0.5 + _STANDARD_ERRORS * error:
            text = (
                "No shift found: a model that tries to tell test rows from training rows "
                f"reaches AUC {auc:.2f}, where guessing gives 0.50 ± {1.96 * error:.2f}."
            )
            section.findings.append(Finding("clear", "shift", text))
            return section
        blame = _blame(model, table, is_test)
    order = np.argsort(-blame, kind="stable")[:10]
    behind = [columns[each] for each in order if blame[each] >= _WORTH_NAMING * blame.max()]
    section.findings.append(_finding(auc, behind, folds))
    section.panels.append(
        Bars(
            f"What gives a test row away (AUC {auc:.2f})",
            [columns[each].label for each in order],
            blame[order],
            [percent(blame[each]) for each in order],
            note="Each column's share of what the model loses when that column is shuffled.",
        )
    )
    section.panels += [both_sides(column, train_rows, 10) for column in behind[:2]]
    return section


def both_sides(column: SurveyedColumn, train_rows: int, most: int) -> Bars:
    """A column's levels in train and in test. Its sample begins with the `train_rows`."""
    levels = levels_of(column.sample, most)
    side = Levels((np.arange(len(column.sample)) >= train_rows).astype(int), ["train", "test"])
    shares = shares_of(side.crossed(levels)).T
    texts = [" / ".join(map(percent, pair)) for pair in shares]
    return Bars(column.label, levels.names, shares, texts, legend=side.names)


def _without_times(survey: Survey, folds: Folds) -> list[SurveyedColumn]:
    """Under a split in time, it is no finding that the test rows come later."""
    forecast, train = survey.dataset.forecast, survey.dataset.train
    times = set(forecast.columns(train)) - set(forecast.keys) if forecast else set()

    def tells_the_time(column: SurveyedColumn) -> bool:
        if not (folds.ordered and is_ordered(column.train) and column.distinct > 1):
            return False
        # Such as a second date, the year, or a running number of days.
        by_time = column.train.gather(np.argsort(folds.unit, kind="stable")).drop_nulls()
        rises = column.train.dtype.is_temporal() or by_time.is_sorted()
        return rises and bool((column.test >= by_time.median()).all())

    return [each for each in survey.columns if not (each.name in times or tells_the_time(each))]


def _suspects(
    columns: list[SurveyedColumn], rows: np.ndarray, is_test: np.ndarray
) -> list[SurveyedColumn]:
    """Chosen on the fitting rows alone, or the choice itself would pass for a shift."""
    explained = ExplainedVariance([is_test.astype(float)])
    ranked = sorted(
        columns, key=lambda column: -explained(level_codes(column.sample.gather(rows)))[0]
    )
    return ranked[:_MOST_COLUMNS]


def _as_numbers(values: pl.Series) -> np.ndarray:
    if not is_ordered(values):
        return levels_of(values, 250).codes
    # Ranks, with the gaps below them: the model refuses a column that has nothing but gaps.
    return pl.Series(numbers_of(values), nan_to_null=True).rank("dense").fill_null(0).to_numpy()


def _blame(
    model: HistGradientBoostingClassifier, table: np.ndarray, is_test: np.ndarray
) -> np.ndarray:
    def loss(rows: np.ndarray) -> float:
        return row_log_loss(is_test, model.predict_proba(rows)[:, 1]).mean()

    shuffled, places = np.random.default_rng(0).permutation(table), np.arange(table.shape[1])
    losses = np.array([loss(np.where(places == each, shuffled, table)) for each in places])
    rises = np.maximum(losses - loss(table), 0)
    return rises / (rises.sum() or 1)


def _finding(auc: float, behind: list[SurveyedColumn], folds: Folds) -> Finding:
    text = (
        f"Test rows differ from training rows: a model tells them apart with AUC {auc:.2f}, "
        f"by {named(column.label for column in behind)}. "
    )
    level: Severity = "check"
    if auc < _SLIGHT:
        level = "note"
        text += "That is slight: guessing gives 0.50."
    elif folds.ordered or folds.unit.max() + 1 < len(folds.unit):
        text += f"The local score uses {folds.description}. Check that this imitates it."
    else:
        level = "alarm" if auc >= _STRONG else level
        text += (
            "Shuffled folds don't imitate that, so the local score may be too good. If the host "
            "split by time or by group, say so with --split and --split-by."
        )
    return Finding(level, "shift", text, [column.name for column in behind])
