import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import numba_dnm
from bench.chaotic_series import mackey_glass
from numba_dnm import fit_forecaster
from numba_dnm.forecasting.autoregression import Autoregression
from numba_dnm.forecasting.history import read_arrays
from numba_dnm.forecasting.learning import learn
from numba_dnm.forecasting.windows import Windows
from numba_dnm.options import resolve

PATTERN = np.array([0, 5, 20, -10, 3, -18.0])


def seasonal(n, seed=0, noise=1.0):
    noises = noise * np.random.default_rng(seed).normal(size=n)
    return 100 + 0.8 * np.arange(n) + np.resize(PATTERN, n) + noises


def forecast(series, horizon, season=None, **options):
    return fit_forecaster(series, horizon, season, random_state=0, **options).forecast()


@pytest.mark.parametrize(
    "y",
    [
        np.full(40, 7.0),
        np.zeros(40),
        3 - 2.5 * np.arange(40),
        seasonal(40, noise=0),
        (100 + 3 * np.arange(40)) * np.resize(1 + PATTERN / 50, 40),
    ],
)
def test_exact_patterns_go_on(y):
    assert forecast(y[:32], 8, 6) == pytest.approx(y[32:], rel=5e-3, abs=1e-6)


@pytest.mark.parametrize(("unit", "shift"), [(1e-12, 0), (1e150, 0), (1, 1e9), (-1, 0)])
def test_a_trend_leaves_the_training_range_in_any_unit(unit, shift):
    y = seasonal(150) * unit + shift
    assert np.abs(forecast(y[:120], 30, 6) - y[120:]).mean() < 1.5 * abs(unit)


def test_a_season_is_found_in_the_values():
    y = 20 * np.resize([0, 1, 1, 0, 2, 5, 4], 84) + np.random.default_rng(0).normal(size=84)
    assert fit_forecaster(y, 7).season == 7
    assert fit_forecaster(np.random.default_rng(0).normal(size=200).cumsum(), 7).season == 1


def test_gaps_and_unequal_lengths():
    truths = [seasonal(n + 6, n) for n in (90, 40, 25, 61)]
    histories = [y[:-6].copy() for y in truths]
    histories[0][np.random.default_rng(0).random(90) < 0.25] = np.nan
    histories[1][:5] = histories[3][-3:] = np.nan
    found = forecast([*histories, [5.0]], 6, 6)
    assert np.abs(found[:4] - [y[-6:] for y in truths]).mean(axis=1).max() < 2.5
    assert found[4] == pytest.approx(5, abs=1.5)


def test_the_neuron_learns_across_series_what_none_shows_alone():
    """These series undo each step two steps later, which the base forecast knows nothing of."""
    steps = lfilter([1], [1, 0, 0.85], np.random.default_rng(0).normal(size=(300, 42)))
    y = steps.cumsum(axis=1)
    forecaster = fit_forecaster(list(y[:, :-2]), 2, 1, random_state=0, effort="fast")
    panel = forecaster.history.panel
    base = Windows(1).describe(panel, *panel.ahead(2)).base.reshape(-1, 2)
    assert np.abs(forecaster.forecast() - y[:, -2:]).mean() < 0.85 * np.abs(base - y[:, -2:]).mean()


def test_random_walks_lose_little_to_their_last_value():
    walks = np.random.default_rng(0).normal(size=(30, 140)).cumsum(axis=1)
    ours = naive = 0
    for y in walks:
        forecaster = fit_forecaster(y[:80], 5, random_state=0, effort="fast")
        for end in range(80, 135, 5):
            ours += np.abs(forecaster.forecast(y[:end]) - y[end : end + 5]).sum()
            naive += np.abs(y[end - 1] - y[end : end + 5]).sum()
    assert ours < 1.05 * naive


def test_chaos_is_forecast_far_better_than_by_a_line():
    y = mackey_glass(700, every=6)
    forecaster = fit_forecaster(y[:600], 1, random_state=0)
    found = forecaster.forecast([y[:end] for end in range(600, 700)])[:, 0]
    assert np.std(found - y[600:]) < 0.05 * forecaster.learned.framing.noise


def test_autoregression_matches_a_plain_recursion():
    y = mackey_glass(300, every=3)
    panel = read_arrays(y, 9).panel
    law = Autoregression.fit(panel)
    values = list(y - law.centre)
    for _ in range(9):
        values.append(law.weights[0] + law.weights[1:] @ values[:-13:-1])
    assert law.describe(panel, *panel.ahead(9)).base == pytest.approx(
        law.centre + np.array(values[-9:])
    )


def test_values_after_the_origin_change_nothing():
    """Neither a row's inputs, nor a forecaster that is trained on a cut of the same panel."""
    y = seasonal(200)
    y[[50, 118, 119]] = np.nan
    other = np.append(y[:120], np.random.default_rng(1).normal(size=80))
    panels = [read_arrays(each, 5).panel.without_last(80) for each in (y, other)]
    for framing in (Windows(6), Autoregression.fit(panels[0])):
        one, two = (framing.describe(panel, *panel.ahead(5)) for panel in panels)
        assert (one.table.values == two.table.values).all() and (one.base == two.base).all()
    found = [learn(p, Windows(6), 5, resolve({"random_state": 0})).predict(p)[0][0] for p in panels]
    assert (found[0] == found[1]).all() and (found[0] == forecast(y[:120], 5, 6)).all()


def test_bands_cover_at_every_step():
    walks = np.random.default_rng(0).standard_t(5, size=(500, 58)).cumsum(axis=1)
    forecaster = fit_forecaster(list(walks[:, :50]), 8, 1, random_state=0, effort="fast")
    for coverage in (0.5, 0.9):
        lower, upper = np.moveaxis(forecaster.forecast_interval(coverage=coverage), -1, 0)
        held = (lower < walks[:, 50:]) & (walks[:, 50:] < upper)
        assert held.mean() == pytest.approx(coverage, abs=0.05)
        assert held.mean(axis=0) == pytest.approx(coverage, abs=0.08)  # at every step
    with pytest.raises(ValueError, match="coverage"):
        forecaster.forecast_interval(coverage=90)


def test_counts_stay_above_zero():
    y = np.random.default_rng(0).poisson(0.4, 100)
    assert fit_forecaster(y, 5, random_state=0).forecast_interval().min() == 0


def test_a_series_of_zeros_goes_on_at_exactly_zero():
    forecaster = fit_forecaster([np.zeros(60), seasonal(60)], 6, 6, random_state=0)
    assert not forecaster.forecast()[0].any() and not forecaster.forecast_interval()[0].any()


def promotions(n=150):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"ds": pd.date_range("2024-01-01", periods=n)})
    frame["offer"] = rng.choice(["none", "small", "large"], n, p=[0.7, 0.15, 0.15])
    frame["price"] = rng.normal(10, 1, n)
    lift = frame["offer"].map({"none": 0, "small": 10, "large": 30}) - 5 * frame["price"]
    truth = 200 + lift + 8 * (frame["ds"].dt.day_of_week > 4) + rng.normal(size=n)
    return frame.assign(y=truth.where(frame.index < n - 14)), truth.to_numpy()[-14:]


def test_known_inputs_shape_the_forecast(tmp_path):
    frame, truth = promotions()
    forecaster = fit_forecaster(frame, 14, known=["offer", "price"], random_state=0)
    found = forecaster.forecast()
    assert (found["ds"].to_numpy() == frame["ds"].to_numpy()[-14:]).all()
    assert np.abs(found["forecast"] - truth).mean() < 1.3
    forecaster.save(tmp_path / "f.dnm")
    loaded = numba_dnm.load(tmp_path / "f.dnm")
    assert loaded.forecast().equals(found)
    assert loaded.forecast(frame[::-1])["forecast"].tolist() == pytest.approx(
        found["forecast"].tolist()
    )
    with pytest.raises(ValueError, match="all 14 steps ahead"):
        forecaster.forecast(frame[:-1])


@pytest.mark.parametrize("y", [seasonal(50), mackey_glass(200), [seasonal(30), seasonal(44)]])
def test_saving_and_pickling_keep_the_forecast(y, tmp_path):
    forecaster = fit_forecaster(y, 4, random_state=0)
    forecaster.save(tmp_path / "f.dnm")
    for copy in (numba_dnm.load(tmp_path / "f.dnm"), pickle.loads(pickle.dumps(forecaster))):
        assert (copy.forecast_interval() == forecaster.forecast_interval()).all()
        assert (copy.forecast(y) == forecaster.forecast()).all()


def test_the_papers_neuron_and_a_custom_optimizer_forecast():
    y, calls = mackey_glass(400, every=6), []

    def hill_climb(objective, w, theta, rng):
        calls.append(w.shape)
        for _ in range(30):
            tried = [each + 0.1 * rng.normal(size=(20, *w.shape)) for each in (w, theta)]
            best = objective(*tried).argmin()
            w, theta = tried[0][best], tried[1][best]
        return w, theta

    for options in ({}, {"optimizer": hill_climb}):
        forecaster = fit_forecaster(y[:300], 1, preset="paper", random_state=0, **options)
        found = forecaster.forecast([y[:end] for end in range(300, 400)])[:, 0]
        assert forecaster.model.options.soma == "threshold"
        assert np.std(found - y[300:]) < 0.6 * np.diff(y).std()
        assert options or forecaster.trust > 0.5
    assert calls


@pytest.mark.parametrize("n", [6, 7, 9, 13, 20])
@pytest.mark.parametrize("options", [{}, {"preset": "paper"}, {"early_stopping": True}])
def test_short_series_get_a_forecast(n, options):
    found = fit_forecaster(seasonal(n), 30, 6, **options).forecast_interval()
    assert found.shape == (30, 2) and (found[:, 0] < found[:, 1]).all()


@pytest.mark.parametrize(
    ("series", "more", "message"),
    [
        ([1, 2, 3], {}, "too short"),
        ([], {}, "no values"),
        ([np.arange(9), [np.nan]], {}, "series 1 .* has no values"),
        (np.arange(9), {"season": 12}, "too short for season=12"),
        (np.ones((3, 20)), {}, "pass a list"),
        ([*range(9), np.inf], {}, "row 9"),
        ([*range(9), "many"], {}, "many"),
        (np.arange(9), {"horizon": 0}, "horizon must"),
        (np.arange(9), {"season": 2.5}, "season must"),
        (np.arange(9), {"known": "price"}, "frame"),
        (np.arange(9), {"threshold": 0.3}, "no meaning"),
        (np.arange(9), {"loss": "poisson"}, "loss"),
    ],
)
def test_bad_input_is_refused(series, more, message):
    with pytest.raises(ValueError, match=message):
        fit_forecaster(series, **{"horizon": 2} | more)


def test_a_curving_trend_goes_on_at_its_latest_slope():
    y = np.arange(66.0) ** 2
    assert forecast(y[:60], 6) == pytest.approx(y[60:], rel=0.03)  # the mean slope is 10% short


@pytest.mark.parametrize("rate", [0.04, -0.04])
@pytest.mark.parametrize("season", [1, 6])
def test_growth_that_compounds_goes_on_compounding(rate, season):
    trend = 100 * np.exp(rate * np.arange(72)) * np.resize(1 + PATTERN[:season] / 100, 72)
    noises = np.exp(np.random.default_rng(0).normal(0, 0.02, (5, 60)))
    for y in trend[:60] * noises:
        assert forecast(y, 12, season) == pytest.approx(trend[60:], rel=0.06)


def test_compounding_goes_on_straight_once_it_has_doubled():
    ahead = forecast(1.1 ** np.arange(40), 100, 1) / 1.1**39
    assert ahead[:7] == pytest.approx(1.1 ** np.arange(1, 8), rel=0.01)
    assert np.diff(ahead[10:]) == pytest.approx(2 * np.log(1.1), rel=0.02)


def test_one_wild_value_is_passed_over():
    y = seasonal(72)
    y[31] *= 100
    assert np.abs(forecast(y[:60], 12, 6) - y[60:]).mean() < 1.5


def test_hourly_values_get_their_week():
    hours = pd.date_range("2024-01-01", periods=24 * 42, freq="h")
    y = 20 * np.sin(hours.hour * np.pi / 12) * (hours.day_of_week < 5)
    y = pd.Series(y + np.random.default_rng(0).normal(size=len(y)), hours)
    assert np.abs(forecast(y[:-60], 60, effort="fast") - y[-60:]).mean() < 1.3
