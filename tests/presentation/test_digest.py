from itertools import combinations
from math import dist

import pytest

from spillover.presentation import wording
from spillover.presentation.digest import Digest
from spillover.presentation.placement import place
from tests.presentation.made import analysis_of, at, messages_of


def test_channel_with_one_toxic_message_does_not_lead_the_ranking():
    rows = [("once", 0, 0.99), *(row for at in range(30) for row in [("mild", at, 0.1), ("harsh", at, 0.4)])]
    digest = Digest(analysis_of(messages_of(rows)))
    assert [channel.channel for channel in digest.ranked + digest.unranked] == ["harsh", "mild", "once"]


def test_outage_and_unscored_messages_are_gaps_in_the_trend():
    rows = [("a", 0, 0.2), ("b", 1, 0.6), ("a", 10, None), ("a", 15, 0.0)]
    trend = Digest(analysis_of(messages_of(rows))).trend.unnest("messages", "means")
    assert trend.select("start", "toxicity", "scored", "unscored").rows() == [
        (at(0), 0.4, 2, 0),
        (at(5), None, 0, 0),
        (at(10), None, 0, 1),
        (at(15), 0.0, 1, 0),
    ]


def test_trend_runs_to_the_end_of_the_span_but_not_before_the_first_message():
    digest = Digest(analysis_of(messages_of([("a", 0, 0.2)]), start=at(-40_000), end=at(15)))
    assert (digest.trend["start"].to_list(), digest.gaps) == ([at(0), at(5), at(10)], 2)


def test_stray_message_from_long_ago_keeps_the_trend_small():
    trend = Digest(analysis_of(messages_of([("a", -50 * 365 * 1440, 0.2), ("a", 0, 0.4)]))).trend
    assert len(trend) < 60
    assert trend["means"].struct.field("toxicity").drop_nulls().to_list() == [0.2, 0.4]


def test_reasons_that_differ_only_in_detail_are_counted_together():
    digest = Digest(analysis_of(messages_of([("a", 0, 0.1), ("b", 0, 0.1), ("b", 5, 0.1)])))
    assert digest.not_tested == [("too few bins", 2)]


def test_peak_is_not_a_step_with_a_few_messages():
    rows = [("a", 0, 0.1)] * 30 + [("a", 5, 1.0)] + [("a", 10, 0.3)] * 30
    assert Digest(analysis_of(messages_of(rows))).peak["start"] == at(10)


def test_riser_is_above_its_own_usual_not_above_other_channels():
    usual = [row for at in range(30) for row in [("harsh", at, 0.8), ("rising", at, 0.1)]]
    lately = [row for at in range(500, 504) for row in [("harsh", at, 0.7), ("rising", at, 0.4)]]
    assert [channel.channel for channel, _ in Digest(analysis_of(messages_of(usual + lately))).risers] == ["rising"]


def clique(name, size=8):
    return [(f"{name}{one}", f"{name}{other}", 1.0) for one, other in combinations(range(size), 2)]


def test_linked_channels_sit_together_and_none_on_another():
    places = place([*clique("a"), *clique("b"), ("a0", "b0", 1.0)])
    gaps = {pair: dist(*map(places.get, pair)) for pair in combinations(places, 2)}
    within, between = ([gap for (a, b), gap in gaps.items() if (a[0] == b[0]) == same] for same in (True, False))
    assert min(gaps.values()) > 0.15
    assert sum(within) / len(within) < 0.8 * sum(between) / len(between)


def test_channels_keep_their_places_when_another_takes_ones_place():
    before = place([*clique("a"), ("a0", "leaves", 1.0)])
    after = place([*clique("a"), ("a5", "comes", 1.0)], before)
    assert {name for name in after if after[name] != before.get(name)} == {"comes"}


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (wording.percent(None), "–"),
        (wording.percent(0), "0%"),
        (wording.percent(1e-5), "<0.1%"),
        (wording.percent(0.99999), ">99.9%"),
        (wording.signed(0.00042), "+0.00042"),
        (wording.minutes(90), "90 minutes"),
        (wording.minutes(180), "3 hours"),
        (wording.dates(at(0), at(1440)), "1 Jun 2024"),
        (wording.dates(at(60), at(90)), "1 Jun 2024, 01:00 to 01:30 UTC"),
        (wording.dates(at(0), at(30 * 1440)), "1 Jun 2024 to 30 Jun 2024"),
    ],
)
def test_wording_does_not_round_away_the_meaning(said, expected):
    assert said == expected
