"""The page on a competition's data."""

from collections.abc import Sequence

from kagglekit.contracts.adapter import Tables
from kagglekit.contracts.charts import Chart
from kagglekit.reports.data.charts import own_charts
from kagglekit.reports.data.columns import columns
from kagglekit.reports.data.leaks import leaks
from kagglekit.reports.data.quality import faults
from kagglekit.reports.data.related import correlated, joins
from kagglekit.reports.data.series import over_time
from kagglekit.reports.data.shift import shift
from kagglekit.reports.data.survey import Survey
from kagglekit.reports.data.targets import distribution, relations
from kagglekit.reports.drawing.page import Page, Section
from kagglekit.runs.problem import Problem
from kagglekit.wording import named


def data_page(name: str, problem: Problem, tables: Tables, charts: Sequence[Chart]) -> Page:
    dataset, survey = problem.dataset, Survey(problem.dataset)
    predictors, overview = relations(survey), columns(survey)
    if len(survey.rows) < len(dataset.train_ids):
        predictors.note = overview.note = f"From a random sample of {len(survey.rows):,} rows."
    facts = {
        "Training rows": f"{len(dataset.train_ids):,}",
        "Test rows": f"{len(dataset.test_ids):,}",
        "Columns": f"{len(survey.columns):,}",
        "Target": named((target.name for target in survey.targets), 2),
        "Metric": problem.info.metric,
        "Split": problem.info.split,
    }
    sections = [
        distribution(survey, problem.folds.count),
        over_time(dataset),
        predictors,
        correlated(survey),
        joins(dataset.side_tables),
        leaks(survey, tables),
        shift(survey, problem.folds),
        Section("Faults", findings=list(faults(survey))),
        own_charts(survey, charts),
        overview,
    ]
    return Page(name, "the data", facts, sections)
