"""The forecasters, on generated series."""

from dataclasses import replace

import numpy as np
import pytest
from kagglekit_forecast import (
    Decomposition,
    ExponentialSmoothing,
    LastValue,
    SeasonalNaive,
    SmoothedSeasonal,
)

from kagglekit import Context, ModelError, Rows, Series, Shape, Table, Task, Timeline


def boosted():
    return Decomposition(boost=True, rounds=20)


LEARNERS = [SmoothedSeasonal, Decomposition, boosted, ExponentialSmoothing]
MODELS = [LastValue, SeasonalNaive, *LEARNERS]
UNITS = {
    "hours": (3600, (24, 168), 8766.0),
    "days": (86400, (7,), 365.25),
    "weeks": (7 * 86400, (), 52.18),
    "months": (2_629_800, (), 12.0),
    "numbers": (0, (), 0.0),
}


def rows_of(values, horizon, unit="days", known=None, role="plain"):
    """A row for each value of series by steps but NaN. The keys are 3 products in each store."""
    seconds, cycles, year = UNITS[unit]
    number, step = np.nonzero(~np.isnan(values))
    timeline = Timeline(horizon, 0, cycles, year, len(values), ("store", "product"))
    keys = np.column_stack([number // 3 + 1, number % 3 + 1]).astype(np.int32)
    dates = np.datetime64("2020-01-03T00:00:00") + step * seconds if seconds else None
    series = Series(timeline, number.astype(np.int32), step.astype(np.int32), keys, dates)
    numbers = np.column_stack([step if known is None else known[number, step]]).astype(np.float32)
    sizes = tuple(keys.max(axis=0) + 1)
    table = Table(numbers, keys, sizes, (role,), ("plain", "plain"), series=series)
    return Rows(table, values[number, step].astype(float), None, np.zeros(len(step), np.int8))


def fitted(make, rows, objective="squared", quantile=None):
    model = make()
    model.fit(rows, Context(Task(objective, quantile=quantile)))
    return model


def backtest(make, values, horizon, objective="squared", quantile=None, **options):
    """Forecasts of the last steps, and their true values."""
    rows = rows_of(values, horizon, **options)
    later = rows.table.series.step >= values.shape[1] - horizon
    model = fitted(make, rows.take(~later), objective, quantile)
    return model.predict(rows.table.take(later)), rows.target[later]


def error(make, values, horizon, **options):
    forecast, truth = backtest(make, values, horizon, **options)
    return np.sqrt(np.mean((forecast - truth) ** 2))


def sales(count=12, steps=1200):
    random, step = np.random.default_rng(0), np.arange(steps)
    season = 1 + 0.3 * np.sin(2 * np.pi * step / 365.25)
    week = np.where(step % 7 > 4, 1.4, 1)
    size = random.uniform(20, 500, (count, 1))
    return size * season * week * random.lognormal(0, 0.1, (count, steps))


def test_last_value_is_the_latest_before_each_row():
    values = np.array([[1, 2, 3, 4, 5, 6.0], [7, 8, 9, 10, 11, 12]])
    rows = rows_of(values, 2, "numbers")
    train = np.isin(rows.target, [1, 2, 4, 8, 9])
    forecast = fitted(LastValue, rows.take(train)).predict(rows.table.take(~train))
    assert forecast.tolist() == [2, 4, 4, 8, 9, 9, 9]


def test_rows_that_the_metric_ignores_are_not_copied():
    rows = rows_of(np.array([[5, 0, 9.0]]), 1)
    train = replace(rows.take(slice(2)), weight=np.array([1.0, 0.0]))
    assert fitted(LastValue, train).predict(rows.table.take([2])).tolist() == [5]


@pytest.mark.parametrize(
    ("steps", "season", "lag"),
    [(400, "year", 364), (400, "cycle", 7), (400, 30, 30), (100, "year", 7), (5, "year", 1)],
)
def test_seasonal_naive_copies_the_longest_season_it_has(steps, season, lag):
    values = np.arange(steps, dtype=float)[None]
    forecast, truth = backtest(lambda: SeasonalNaive(season=season), values, 1)
    assert (truth - forecast).tolist() == [lag]


@pytest.mark.parametrize("make", MODELS)
def test_only_forecasts_of_numbers_are_accepted(make):
    shape = Shape(Task("squared"), 100, 10, 1, (), timeline=Timeline(1))
    assert make().plan(shape).seconds > 0
    assert make().candidates(shape)
    assert make().search_space(shape).keys() <= make().defaults.keys()
    for refused in (replace(shape, timeline=None), replace(shape, task=Task("logloss", 2))):
        assert not make().candidates(refused)
        with pytest.raises(ModelError, match="forecast"):
            make().plan(refused)


def test_an_unknown_season_is_refused():
    with pytest.raises(ModelError, match="year, cycle or a number"):
        SeasonalNaive(season="week").plan(Shape(Task("squared"), 9, 1, 1, (), timeline=Timeline(1)))


@pytest.mark.parametrize("make", LEARNERS)
@pytest.mark.parametrize("start", [0, 500])
@pytest.mark.parametrize(("unit", "steps"), [("days", 800), ("weeks", 70), ("months", 48)])
def test_random_walks_cost_little_more_than_the_last_value(make, start, unit, steps):
    values = start + np.random.default_rng(1).normal(size=(60, steps)).cumsum(axis=1)
    assert error(make, values, 8, unit=unit) < 1.1 * error(LastValue, values, 8, unit=unit)


@pytest.mark.parametrize("make", LEARNERS)
def test_a_lone_random_walk_is_not_given_a_drift_by_chance(make):
    walks = 100 + np.random.default_rng(7).normal(size=(10, 1, 100)).cumsum(axis=2)
    ours, last = (
        sum(error(model, walk, 10, unit="numbers") for walk in walks) for model in (make, LastValue)
    )
    assert ours < 1.1 * last


@pytest.mark.parametrize("make", LEARNERS)
@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.parametrize(("unit", "steps"), [("days", 900), ("months", 72), ("numbers", 100)])
def test_a_steady_trend_keeps_rising(make, count, unit, steps):
    horizon = steps // 10
    values = (
        50 + np.linspace(0, 100, steps) + np.random.default_rng(2).normal(0, 0.5, (count, steps))
    )
    forecast = backtest(make, values, horizon, unit=unit)[0].reshape(count, horizon)
    early, late = (half.mean() for half in np.array_split(forecast, 2, axis=1))
    assert late > early + 2
    assert error(make, values, horizon, unit=unit) < error(LastValue, values, horizon, unit=unit)


@pytest.mark.parametrize("make", LEARNERS)
def test_seasons_are_learnt_with_less_noise_than_a_copy_has(make):
    assert error(make, sales(), 90) < 0.9 * error(SeasonalNaive, sales(), 90)


@pytest.mark.parametrize("make", [SmoothedSeasonal, Decomposition, ExponentialSmoothing])
def test_last_years_lockdown_is_not_expected_again(make):
    usual = sales(count=6, steps=1820)[:, ::7]
    shocked = usual * np.where(abs(np.arange(260) - 172) < 6, 0.5, 1)
    assert error(make, shocked, 52, unit="weeks") < 1.05 * error(make, usual, 52, unit="weeks")


def test_less_than_a_third_of_last_years_fall_is_expected_again():
    values = sales(count=6, steps=1820)[:, ::7] * np.where(np.arange(260) < 156, 1, 0.7)
    forecast, truth = backtest(SmoothedSeasonal, values, 52, unit="weeks")
    assert 0.9 < forecast.mean() / truth.mean() < 1.02


def test_walks_that_move_together_are_not_given_a_drift_by_chance():
    steps = np.random.default_rng(8).normal(size=(8, 9, 100))
    walks = 500 + (steps[:, :1] + 0.4 * steps[:, 1:]).cumsum(axis=2)
    ours, last = (
        sum(error(model, each, 15, unit="numbers") for each in walks)
        for model in (ExponentialSmoothing, LastValue)
    )
    assert ours < 1.05 * last


@pytest.mark.parametrize(
    ("make", "quantile"), [(SmoothedSeasonal, 0.1), (boosted, 0.9), (ExponentialSmoothing, 0.75)]
)
def test_under_pinball_that_share_of_the_truth_lies_below(make, quantile):
    values = np.random.default_rng(9).lognormal(3, 0.3, (30, 100))
    forecast, truth = backtest(make, values, 14, "absolute", quantile)
    assert np.mean(truth < forecast) == pytest.approx(quantile, abs=0.05)


def test_a_drift_dies_away_beyond_the_horizons_that_were_tried():
    forecast = backtest(ExponentialSmoothing, 100 + np.arange(440.0)[None], 400, unit="numbers")[0]
    assert forecast[19] == pytest.approx(159, abs=2)
    assert forecast[19] < forecast[-1] < 190


def test_decomposition_uses_known_columns_but_none_fitted_to_the_target():
    promotion = np.random.default_rng(3).random((12, 500)) < 0.3
    values = sales(steps=500) * np.where(promotion, 2, 1)
    plain, hidden = (
        error(Decomposition, values, 28, known=promotion, role=role) for role in ("plain", "target")
    )
    assert plain < hidden / 2


def test_the_booster_learns_what_effects_that_add_up_cannot():
    price = np.random.default_rng(4).integers(0, 20, (12, 300))
    values = sales(steps=300) * np.where((price > 10) & (np.arange(300) % 7 == 2), 2, 1)
    plain = error(Decomposition, values, 28, known=price)
    assert error(lambda: Decomposition(boost=True), values, 28, known=price) < 0.85 * plain


@pytest.mark.parametrize("make", LEARNERS)
def test_rare_counts_get_their_mean_or_their_median(make):
    values = np.random.default_rng(5).poisson(0.3, (30, 300)).astype(float)
    assert backtest(make, values, 14)[0].mean() == pytest.approx(0.3, abs=0.04)
    assert backtest(make, values, 14, "absolute")[0].mean() < 0.02


@pytest.mark.parametrize("make", LEARNERS)
def test_a_skewed_target_gets_its_mean_under_squared_error(make):
    values = np.random.default_rng(6).lognormal(3, 0.7, (30, 300))
    assert backtest(make, values, 14)[0].mean() == pytest.approx(values.mean(), rel=0.06)


@pytest.mark.parametrize("make", MODELS)
def test_a_new_series_gets_its_store_times_its_product(make):
    values = np.outer([1, 10, 3], [5, 2, 1]).reshape(9, 1) * np.ones(40)
    values[4, :-2] = np.nan
    forecast, truth = backtest(make, values, 2)
    assert forecast[truth == 20] == pytest.approx(20, rel=0.4)


@pytest.mark.parametrize("make", LEARNERS)
def test_gaps_within_the_history_are_filled_from_their_own_time(make):
    rows = rows_of(sales(count=1, steps=900), 10)
    gap = rows.table.series.step % 30 >= 20
    forecast = fitted(make, rows.take(~gap)).predict(rows.table.take(gap))
    assert np.abs(forecast / rows.target[gap] - 1).mean() < 0.14


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize("seed", range(20))
def test_ragged_histories_get_the_same_finite_answers_alone_and_reloaded(make, seed, tmp_path):
    random = np.random.default_rng(seed)
    unit = list(UNITS)[seed % 5]
    count, steps = random.choice([1, 2, 7]), random.choice([1, 2, 5, 13, 60, 400])
    size = (count, steps + 4)
    values = [
        random.normal(size=size),
        random.poisson(0.2, size),
        np.zeros(size),
        random.lognormal(12, 2, size),
    ][seed // 5]
    rows = rows_of(values, 4, unit, known=np.where(values > 0, random.random(size), np.nan))
    series = rows.table.series
    first, last = np.sort(random.integers(0, steps, (2, count)), axis=0)[:, series.number]
    train = (series.step >= first) & (series.step <= last) & (random.random(len(rows)) < 0.8)
    train[steps - 1] = True
    model = fitted(make, rows.take(train), random.choice(["squared", "absolute"]))
    test = rows.table.take(~train)
    test.series.number[-1], test.series.keys[-1] = count, 0
    forecast = model.predict(test)
    assert np.isfinite(forecast).all()
    assert forecast.min() >= 0 or values.min() < 0
    model.save(tmp_path)
    for row in (0, len(test) - 2, len(test) - 1):
        alone = make().load(tmp_path).predict(test.take([row]))
        assert alone[0] == pytest.approx(forecast[row], rel=1e-9)


@pytest.mark.parametrize(
    ("make", "params"),
    [
        (ExponentialSmoothing, {"memory": 0}),
        (ExponentialSmoothing, {"yearly": "no"}),
        (SmoothedSeasonal, {"rank": 2.5}),
        (SmoothedSeasonal, {"neighbours": 20}),
        (SmoothedSeasonal, {"decay": -1}),
        (Decomposition, {"boost": "no"}),
        (Decomposition, {"rounds": 0}),
        (Decomposition, {"sweeps": "many"}),
    ],
)
def test_a_bad_value_is_refused_before_any_work(make, params):
    timeline = rows_of(sales(3, 30), 7).table.series.timeline
    with pytest.raises(ModelError, match=f"{next(iter(params))} must be"):
        make(**params).plan(Shape(Task("squared"), 90, 21, 1, (), timeline=timeline))
