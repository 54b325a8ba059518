"""Live, an edge is slow to come and slow to go, and the network is otherwise the batch one."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from benchmarks.network_live import flickers, replay
from benchmarks.scenarios import World, plant, series_of, simulate
from spillover.estimation.calibrated import find_edges
from spillover.settings import EstimationSettings

CALM = World(channels=4, days=14, inequality=0, news=0)


def edges(series, standing, **settings):
    leads = find_edges(series, EstimationSettings(**settings), standing=standing).leads
    return {(lead.source, lead.target) for lead in leads if lead.established}


@pytest.fixture(scope="module")
def scenario():
    rng = np.random.default_rng(0)
    return plant(simulate(CALM, rng), [("c0", "c1")], rng)


def test_clear_edges_are_the_same_live_whatever_stood_before(scenario):
    series = series_of(scenario.messages)
    for standing in None, frozenset(), scenario.edges, frozenset({("c2", "c3"), ("gone", "c1")}):
        assert edges(series, standing) == scenario.edges


def test_a_marginal_pair_keeps_its_state(scenario):
    series = series_of(scenario.messages)
    q = find_edges(series, EstimationSettings()).leads[0].q_value
    assert edges(series, None, false_discovery_rate=1.2 * q) == scenario.edges
    assert not edges(series, frozenset(), false_discovery_rate=1.2 * q)
    assert not edges(series, None, false_discovery_rate=q / 1.2)
    assert edges(series, scenario.edges, false_discovery_rate=q / 1.2) == scenario.edges


def test_of_two_sources_that_say_the_same_the_standing_one_stays(scenario):
    twin = scenario.messages.filter(pl.col("channel") == "c0").with_columns(channel=pl.lit("twin")).slice(3)
    series = series_of(pl.concat([scenario.messages, twin]))
    for source in "c0", "twin":
        assert edges(series, frozenset({(source, "c1")})) == {(source, "c1")}


def test_weak_edges_flicker_in_repeated_batch_runs_but_not_live():
    rng, step = np.random.default_rng(0), timedelta(hours=2)
    messages = simulate(World(channels=12, days=33, daily=15, inequality=0, news=0), rng)
    weak = plant(messages, [(f"c{n}", f"c{n + 1}") for n in range(0, 12, 2)], rng, size=0.35).messages
    live, batch = zip(*replay(weak, timedelta(days=4), step), strict=True)
    assert any(live)
    assert flickers(live, step) == 0 < flickers(batch, step)
