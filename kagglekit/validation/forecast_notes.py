"""What the user is told of a forecast: what was seen, what goes unused, what they could change."""

import polars as pl

from kagglekit.data.dataset import Dataset
from kagglekit.data.settings import Settings
from kagglekit.validation.folds import Folds
from kagglekit.validation.rehearsals import rehearsals
from kagglekit.validation.series import describe_forecast
from kagglekit.wording import counted

_DECLINED = (
    "These rows are no forecast, whatever the competition file says. One needs a split in time, "
    "numbers as targets, 8 regular steps or more, and test rows after them."
)


def forecast_notes(dataset: Dataset, folds: Folds, settings: Settings) -> list[str]:
    forecast, series = dataset.forecast, dataset.series_of(dataset.train)
    if forecast is None or series is None:
        is_asked = settings.forecast or (settings.series and settings.forecast is None)
        return [_DECLINED] if is_asked else []
    notes = [describe_forecast(forecast, dataset)]
    dated = pl.DataFrame([series.number, series.step]).filter(series.step >= 0)
    if undated := len(series.step) - len(dated):
        notes.append(f"Left out for having no time: {counted(undated, 'training row')}.")
    if repeats := len(dated) - dated.n_unique():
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
