import numpy as np
import pytest
from scipy.special import digamma
from scipy.stats import rankdata

from benchmarks.ksg_accuracy import plant_shape
from benchmarks.scenarios import World, plant, series_of, simulate
from spillover.estimation import ksg
from spillover.estimation.ksg.information import mutual_information
from spillover.estimation.method import serially
from spillover.estimation.network import method_named
from spillover.settings import EstimationSettings

WORLD = World(channels=12, days=28, daily=80, inequality=0.1)


def edges(messages, method="ksg", standing=None, **settings):
    leads = method_named(method)(series_of(messages), EstimationSettings(**settings), standing=standing).leads
    return {(lead.source, lead.target): lead for lead in leads if lead.established}


def planted(pairs, shape):
    random = np.random.default_rng(0)
    return plant_shape(simulate(WORLD, random), pairs, shape, random).messages


@pytest.mark.parametrize("neighbours", [1, 4, 30])
def test_estimator_equals_the_formula_worked_by_brute_force(neighbours):
    x = np.random.default_rng(neighbours).normal(size=200) + np.sin(np.arange(200) / 20)
    apart = np.stack([np.abs(ranks[:, None] - ranks) for ranks in (rankdata(x), np.arange(200))])
    radius = np.sort(apart.max(axis=0), axis=1)[:, [neighbours]]
    nats = digamma(neighbours) + digamma(200) - digamma((apart < radius).sum(axis=2)).sum(axis=0).mean()
    assert mutual_information(x, neighbours) == pytest.approx(nats / np.log(2))


def test_estimator_gives_the_information_of_a_gaussian_pair():
    y, noise = np.random.default_rng(0).normal(size=(2, 5000))
    assert mutual_information(np.sort(y) + noise, 50) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("shape", ["U", "spread"])
def test_finds_an_edge_that_is_no_line_where_the_default_cannot(shape):
    messages = planted([("c0", "c1")], shape)
    found = edges(messages)
    assert set(found) == {("c0", "c1")}
    assert found["c0", "c1"].sign == 0
    assert not edges(messages, "calibrated")


def test_chain_gives_no_edge_from_its_first_to_its_last():
    messages = planted([("c0", "c1"), ("c1", "c2")], "line")
    assert set(edges(messages, max_lag_minutes=60)) == {("c0", "c1"), ("c1", "c2")}


@pytest.mark.parametrize("lag", [1, 6, 7, 14])
def test_screen_names_the_planted_lag(lag):
    random = np.random.default_rng(0)
    messages = simulate(World(channels=2, days=4, daily=2000, inequality=0, news=0, mood=0), random)
    series = series_of(plant(messages, [("c0", "c1")], random, lags=(lag, lag)).messages)
    ends = [series.channels.index(name) for name in ("c0", "c1")]
    halves = ksg.screen(ksg.to_panel(series, 14, 0), [0, 1], serially)
    assert [half[0].tolist() for half in halves] == [[*ends, lag]] * 2


def test_shared_news_alone_gives_no_edge():
    assert not any(edges(simulate(WORLD, np.random.default_rng(seed))) for seed in range(5))


def test_live_edge_needs_more_to_appear_than_to_stay(monkeypatch):
    messages = planted([("c0", "c1")], "U")
    # With no more surrogates to draw, the edge's q-value cannot fall below about 0.024.
    monkeypatch.setattr(ksg, "_MOST_SURROGATES", 999)
    assert set(edges(messages, standing=frozenset({("c0", "c1")}))) == {("c0", "c1")}
    assert not edges(messages, standing=frozenset())
