"""The default method finds what was planted, and nothing where nothing was."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.scenarios import World, busiest, day_shifted, motifs, plant, series_of, simulate
from spillover.estimation.calibrated import find_edges
from spillover.settings import EstimationSettings

EVEN = World(channels=24, days=21, daily=50, inequality=0.3)
CALM = replace(EVEN, news=0)


def edges(messages, **settings):
    leads = find_edges(series_of(messages), EstimationSettings(**settings)).leads
    return {(lead.source, lead.target): lead for lead in leads if lead.established}


@pytest.mark.parametrize(
    "world",
    [
        replace(EVEN, news=0.8),
        replace(EVEN, channels=6),
        replace(EVEN, circles=(8,), news=0.6),
        replace(CALM, drift=0.7),
        replace(CALM, rhythm=0.8, tails=2),
        replace(CALM, mood=1),
    ],
    ids=["strong news", "few channels", "a circle's news", "trends and a level shift", "daily rhythm", "moods"],
)
def test_what_channels_merely_share_is_no_edge(world):
    runs = [edges(simulate(world, np.random.default_rng(seed))) for seed in range(6)]
    # The stated rate allows a stray edge or two.
    assert sum(map(len, runs)) <= 2


def test_channels_that_are_early_with_the_news_do_not_drive_the_late():
    world = World(channels=60, delay=6)
    assert sum(len(edges(simulate(world, np.random.default_rng(seed)))) for seed in range(4)) <= 1


def test_chains_common_sources_and_two_way_pairs_are_told_apart():
    scenario = motifs(EVEN, np.random.default_rng(0))
    found = edges(scenario.messages).keys()
    assert len(scenario.edges - found) <= 1
    assert len(found - scenario.edges) <= 1


def test_day_shifting_leaves_no_edge():
    rng = np.random.default_rng(1)
    assert not edges(day_shifted(motifs(replace(EVEN, channels=16), rng).messages, rng))


@pytest.mark.parametrize(
    ("channels", "pairs"),
    [
        (2, [("c0", "c1")]),
        (2, [("c0", "c1"), ("c1", "c0")]),
        (3, [("c0", "c1"), ("c1", "c2")]),
        (3, [("c0", "c1"), ("c0", "c2")]),
        (3, [("c0", "c2"), ("c1", "c2")]),
        (3, [("c0", "c1"), ("c1", "c0")]),
    ],
)
def test_two_or_three_channels_show_exactly_their_edges(channels, pairs):
    rng = np.random.default_rng(2)
    scenario = plant(simulate(replace(CALM, channels=channels), rng), pairs, rng)
    assert edges(scenario.messages).keys() == scenario.edges


def test_a_channel_that_drives_most_others_is_not_taken_for_news():
    rng = np.random.default_rng(3)
    messages = simulate(replace(CALM, channels=12), rng)
    hub, *others = busiest(messages)
    scenario = plant(messages, [(hub, other) for other in others[:8]], rng)
    assert edges(scenario.messages).keys() == scenario.edges


def test_a_target_that_opposes_its_source_has_a_negative_edge():
    rng = np.random.default_rng(4)
    edge = edges(plant(simulate(CALM, rng), [("c0", "c1")], rng, size=-0.6).messages)["c0", "c1"]
    assert edge.sign == -1
    assert edge.effect_high < 0


def test_a_lag_of_hours_is_measured_when_the_longest_lag_allows():
    rng = np.random.default_rng(5)
    messages = simulate(replace(CALM, channels=3, days=7, daily=1500, mood=0), rng)
    found = edges(plant(messages, [("c0", "c1")], rng, size=0.3, lags=(30, 30)).messages, max_lag_minutes=240)
    assert {pair: edge.lag_minutes for pair, edge in found.items()} == {("c0", "c1"): 150}


def test_a_slow_effect_is_found_past_the_longest_lag():
    rng = np.random.default_rng(6)
    messages = simulate(replace(CALM, channels=4, days=60, daily=150, mood=0), rng)
    found = edges(plant(messages, [("c0", "c1")], rng, lags=(24, 24)).messages)
    assert found["c0", "c1"].lag_minutes > 30
