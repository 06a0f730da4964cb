"""What the user is told of a forecast: what was seen, what goes unused, what they could change."""

import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.series import distinct_rows
from kagglekit.data.settings import Settings
from kagglekit.validation.folds import Folds
from kagglekit.validation.rehearsals import rehearsals
from kagglekit.validation.series import describe_forecast
from kagglekit.wording import counted

_NO_FORECAST = (
    "These rows are no forecast, whatever the competition file says. One needs a split in time, "
    "numbers as targets, 8 regular steps or more, and test rows after them."
)


def forecast_notes(dataset: Dataset, folds: Folds, settings: Settings, rows: int) -> list[str]:
    """`rows` is the number of training rows that were read."""
    forecast, series = dataset.forecast, dataset.train_series
    if forecast is None or series is None:
        is_asked = settings.forecast or (
            (settings.series or settings.history) and settings.forecast is None
        )
        return [_NO_FORECAST] if is_asked else []
    notes = [describe_forecast(forecast, dataset)]
    if older := rows - len(dataset.train):
        notes.append(
            f"Left out as older than the latest {forecast.steps.spelled(forecast.last + 1)}: "
            f"{counted(older, 'training row')}. To keep more steps, set `history` in the "
            "competition file."
        )
    dated = pl.DataFrame([series.number, series.step]).filter(series.step >= 0)
    if undated := len(series.step) - len(dated):
        notes.append(f"Left out for having no time: {counted(undated, 'training row')}.")
    if repeats := len(dated) - distinct_rows(dated):
        notes.append(
            f"Not in the history, for repeating a series' step: {counted(repeats, 'training row')}."
        )
    if settings.folds:
        usual = rehearsals(forecast, series.step, None)
        if usual.fingerprint != folds.fingerprint:
            notes.append(
                f"The folds stay as they were set. To rehearse the test in {usual.description}, "
                "delete the `folds` line of the competition file. That sets earlier Runs apart."
            )
    return notes
