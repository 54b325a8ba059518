"""The parts agree with direct calculation."""

from datetime import timedelta

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import false_discovery_control

from benchmarks.scenarios import START, World, series_of, simulate
from spillover.estimation.calibrated import discovery
from spillover.estimation.calibrated.baseline import Controls
from spillover.estimation.calibrated.loops import agreement, read
from spillover.estimation.calibrated.screen import Block, Changes
from spillover.estimation.calibrated.significance import OPPOSING, fit, outbursts, price
from spillover.estimation.calibrated.traces import window_trace


def test_clearing_gives_the_score_of_a_ridge_regression():
    vectors = np.random.default_rng(0).normal(0, 0.3, (6, 50)).astype(np.float32)
    controls, (x, y) = vectors[2:], vectors[:2]
    coefficients = np.linalg.solve(controls @ controls.T + np.eye(4), controls @ y)
    cleared = Controls(controls).clear(vectors[:2])
    assert cleared[0] @ cleared[1] == pytest.approx(x @ (y - coefficients @ controls), abs=1e-4)


def test_the_window_trace_and_its_sweep_match_the_dense_windows():
    messages = simulate(World(channels=3, days=20, daily=2, inequality=0), np.random.default_rng(0))
    series = series_of(messages)
    dense = series.dense().astype(float)
    assert np.isnan(dense[:, 500:]).any()
    expected = np.nan_to_num(np.tanh((dense.T - np.nanmean(dense, axis=1)) / np.nanstd(dense, axis=1)).T)
    trace, lag = window_trace(series, 6), 4
    at = np.arange(series.bins) + lag + (series.start - START) % timedelta(days=1) // timedelta(minutes=5)
    seen = np.empty((3, 1, series.bins), np.float32)
    for source in range(3):
        trace.at(source, np.array([lag]), at, seen[source])
    np.testing.assert_allclose(seen[:, 0], expected, atol=1e-4)

    errors = np.random.default_rng(1).normal(size=series.bins).astype(np.float32)
    changes = Changes(*(column[trace.in_time] for column in (trace.bin, trace.channel, trace.value)), trace.fading)
    sums, squares = Block((1, 3), at, np.zeros_like(at), errors).products(changes, lag)[:, 0]
    np.testing.assert_allclose([sums, squares], [expected @ errors, expected**2 @ errors**2], rtol=2e-3)


@pytest.mark.parametrize("changes", [0, 1, 5, 40, 290])
def test_reading_gives_the_latest_value_at_each_lag(changes):
    rng = np.random.default_rng(changes)
    bins, at = (np.sort(rng.choice(300, size, replace=False)) for size in (changes, 30))
    values, fading, lags = rng.random(changes, np.float32), np.float32([1, 0.5, 0.25]), np.array([1, 2, 20])
    seen = np.empty((3, 30), np.float32)
    read(bins, values, fading, lags, at, seen)
    for then, value in zip((at - lags[:, None]).flat, seen.flat, strict=True):
        earlier = [v * fading[min(then - b, 2)] for b, v in zip(bins, values, strict=True) if b <= then]
        assert value == [0, *earlier][-1]


def test_agreement_sums_the_products_of_different_terms_within_each_stretch():
    # The stretches give 2 x (1 x 2 + 1 x 3 + 2 x 3) = 22, then nothing, then 2 x -1 x 5 = -10.
    crossed, chance = agreement(np.float32([[1, 2, 3, 7, -1, 5]]), np.array([4, 4, 4, 6, 9, 9]))[:, 0]
    assert (crossed, chance) == (12, pytest.approx(np.hypot(22, 10)))


@pytest.mark.parametrize("link", [0, 0.7, 0.98])
def test_the_price_of_the_best_lag_is_a_tight_bound(link):
    lags = np.arange(6)
    z = np.random.default_rng(0).multivariate_normal(np.zeros(6), link ** np.abs(lags - lags[:, None]), 1_000_000)
    bound = price(np.array(3.0), np.array(link), 6, 1) * (1 - OPPOSING) * ndtr(-3)
    assert 0.75 < (z.max(axis=1) > 3).mean() / bound < 1.05


@pytest.mark.parametrize("draw", ["normal", "exponential", "standard_cauchy"])
def test_p_values_of_short_series_hold_in_both_tails(draw):
    rng = np.random.default_rng(0)
    z = []
    for _ in range(100):
        vectors = getattr(rng, draw)(size=(1001, 60))
        vectors = (vectors - vectors.mean(axis=1, keepdims=True)).astype(np.float32)
        z.append(fit(vectors[1:], vectors[0], np.arange(60) * 10, (), 1).z)
    assert max((np.array(z) > 3.09).mean(), (np.array(z) < -3.09).mean()) < 0.0015


def test_q_values_are_benjamini_hochbergs_but_stricter_at_first():
    p = np.sort(np.random.default_rng(0).random(200) ** 6)
    q, theirs = discovery.q_values(p * len(p)), false_discovery_control(p)
    assert (q >= theirs).all()
    places = np.arange(71, 201)
    np.testing.assert_allclose(q[70:], theirs[70:] * places / (places - 7 / 8), rtol=0.001)
    assert discovery.q_values(np.array([0.01, 50]))[0] == pytest.approx(0.08)


def test_one_outburst_that_meets_a_raised_source_is_not_an_edge():
    x, y = np.random.default_rng(0).normal(size=(2, 300)).astype(np.float32)
    bins = np.concatenate([np.arange(276) * 12, 3400 + np.arange(24)])
    x[-24:], y[-24:] = 2, y[-24:] / 4 + 2
    assert np.corrcoef(x, y)[0, 1] * np.sqrt(300) > 4
    assert fit(x[None], y, bins, outbursts(y, bins), 1).z[0] < 2
