import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import betabinom

from spillover.alerting.calendar import days
from spillover.alerting.surge.chance import log10_tail
from spillover.settings import Election
from tests.alerting.streams import DAY, HOUR, MINUTE, alerts_of, at, burst, calm, joined, named, posts

DISTRIBUTIONS = {
    "skewed": lambda rng, size: rng.beta(1, 6, size),
    "both ends": lambda rng, size: rng.beta(0.1, 0.5, size),
    "yes or no": lambda rng, size: (rng.random(size) < 0.1).astype(float),
    "constant": lambda rng, size: np.zeros(size),
}


@given(st.integers(4, 300), st.floats(0.001, 0.5), st.floats(10, 800), st.floats(0, 1))
def test_tail_is_never_below_the_exact_one_and_is_close_where_it_decides(size, share, weight, part):
    high = int(np.ceil(size * (1.3 * share + part * (1 - 1.3 * share)) - 1e-9))
    terms = betabinom.logpmf(np.arange(high, size + 1), size, share * weight, (1 - share) * weight)
    exact = np.logaddexp.reduce(terms) / np.log(10)
    bound = log10_tail(*(np.array([value]) for value in (high, size, share, weight)))[0]
    assert bound >= exact - 1e-6
    assert exact > -3 or bound < exact + 0.15


@pytest.mark.parametrize("scores", DISTRIBUTIONS.values(), ids=DISTRIBUTIONS)
def test_burst_is_the_only_alert_whatever_the_scores_look_like(scores):
    (alert,) = alerts_of(joined(calm(days=14, scores=scores), burst("c1", at(9, 12), toxicity=1.0)))
    assert named([alert]) == [("surge", "channel", "c1")]
    assert at(9, 12, 2) < alert.start <= at(9, 12, 8)
    assert at(9, 13, 7) <= alert.end < at(9, 14, 7)
    assert {channel for channel, _ in alert.evidence} == {"c1"}


def test_scores_in_no_order_raise_under_one_alert_in_100_channel_weeks():
    noise = calm(
        days=35, channels=100, daily=60, seed=1, scores=lambda rng, size: rng.beta(rng.uniform(0.3, 2), 2, size)
    )
    assert len(alerts_of(noise)) < 5


def test_alert_is_the_same_without_anything_after_its_start():
    stream = joined(calm(), burst("c1", at(4, 23, 58)), burst("c2", at(5, 3), size=30))
    alerts = alerts_of(stream)
    assert len(alerts) == 2
    for alert in alerts:
        early = alerts_of(stream.filter(pl.col("time") < alert.start))[-1]
        assert (early.id, early.start, early.onset, early.end) == (alert.id, alert.start, alert.onset, None)


def test_long_surge_is_one_alert_that_turns_critical():
    stream = joined(calm(), burst("c1", at(4, 12), size=60, apart=3 * MINUTE))
    (alert,) = alerts_of(stream)
    assert alert.severity == "critical"
    assert alerts_of(stream.filter(pl.col("time") < alert.start))[0].severity == "warning"
    assert alert.end > at(4, 15, 56)


def test_reason_gives_the_counts():
    quiet = calm(scores=DISTRIBUTIONS["constant"]).filter(~pl.col("time").is_between(at(4, 10), at(4, 14)))
    (alert,) = alerts_of(joined(quiet, burst("c1", at(4, 12))), channels={"c1": {"label": "Town hall"}})
    assert alert.reason.startswith("In Town hall, 8 of 8 messages in 7 minutes scored above 0.50 for toxicity")
    assert (alert.onset, alert.value, alert.baseline) == (at(4, 12), 0.9, 0)


def test_nightly_quarrel_is_usual_at_night_and_a_surge_at_noon():
    nightly = (burst("c1", at(day, 22), size=12) for day in range(21))
    alerts = alerts_of(joined(calm(days=21, daily=200), *nightly, burst("c1", at(20, 12))))
    assert [alert.start.hour for alert in alerts if alert.start > at(14)] == [12]


def test_earlier_raids_do_not_hide_the_next():
    raids = [at(day, 4 * day) for day in range(2, 7)]
    alerts = alerts_of(joined(calm(days=9, daily=100), *(burst("quiet", time) for time in raids)))
    assert [alert.onset for alert in alerts] == raids


def test_always_toxic_channel_raises_nothing():
    angry = calm(channels=1, seed=5, scores=lambda rng, size: rng.beta(6, 1, size)).with_columns(channel=pl.lit("a"))
    assert alerts_of(joined(calm(), angry)) == []


def test_rise_that_stays_harmless_raises_nothing():
    stream = calm(scores=lambda rng, size: rng.uniform(0, 0.02, size))
    assert alerts_of(joined(stream, burst("c1", at(4, 12), toxicity=0.06))) == []


def test_unscored_messages_neither_raise_nor_dilute():
    unscored = (burst(name, at(4, 12) + MINUTE / 100, 90, None, MINUTE / 10) for name in ("c1", "c2"))
    assert named(alerts_of(joined(calm(), burst("c1", at(4, 12)), *unscored))) == [("surge", "channel", "c1")]


def test_two_messages_in_each_of_many_channels_are_a_surge_of_their_group_alone():
    spread = (burst(f"c{number}", at(4, 12, number), 2, 0.8, 10 * MINUTE) for number in range(6))
    groups = {f"c{number}": {"group": "north" if number < 6 else "south"} for number in range(12)}
    alerts = alerts_of(joined(calm(channels=12, daily=30), *spread), channels=groups)
    assert sorted(named(alerts)) == [("surge", "group", "north"), ("surge", "platform", "test")]
    assert all(set(alert.others) >= {f"c{number}" for number in range(6)} for alert in alerts)


def test_one_event_in_fifty_channels_is_one_incident_and_a_later_one_is_another():
    event = (burst(f"c{number}", at(4, 12, number)) for number in range(50))
    *alerts, later = alerts_of(joined(calm(channels=50, daily=20), *event, burst("c3", at(5, 20))))
    assert {alert.channel for alert in alerts} == {"test", *(f"c{number}" for number in range(50))}
    assert {alert.incident for alert in alerts} == {alerts[0].id}
    assert later.incident == later.id


def test_construct_surge_is_named_and_never_critical():
    stream = joined(calm(), burst("c1", at(4, 12), size=20)).with_columns(hate="toxicity", toxicity=pl.lit(0.1))
    (alert,) = alerts_of(stream)
    assert (alert.signal, alert.severity) == ("hate", "warning")


def climbing():
    """c0's toxic share rises from a twentieth to a half, over the 60 days after day 28."""
    stream = calm(days=88, channels=1, daily=60, seed=2, scores=lambda rng, size: rng.random(size))
    share = 0.05 + 0.45 * ((pl.col("time") - at(28)) / (60 * DAY)).clip(0, 1)
    return stream.with_columns(toxicity=pl.when(pl.col("toxicity") < share).then(0.9).otherwise(0.1))


ELECTION = {"name": "General", "start": at(28).date(), "end": at(88).date()}


def test_slow_climb_shows_only_against_an_elections_frozen_baseline():
    def open_at_the_end(alerts):
        return [alert for alert in alerts if alert.end is None and alert.start < at(86)]

    assert open_at_the_end(alerts_of(climbing())) == []
    assert named(open_at_the_end(alerts_of(climbing(), elections=[ELECTION]))) == [("surge", "channel", "c0")]


def test_election_raises_sensitivity_only_while_it_runs():
    def relayed(time):
        return (posts(f"c{n}", [time + n * MINUTE], 0.9, text=f"day {time}", origin="source") for n in range(3))

    election = {"name": "General", "start": at(4).date(), "end": at(4).date(), "sensitivity": "high"}
    alerts = alerts_of(joined(*relayed(at(3, 12)), *relayed(at(4, 12)), *relayed(at(5, 12))), elections=[election])
    assert [alert.onset for alert in alerts] == [at(4, 12)]


def test_election_begins_at_its_own_midnight():
    election = Election(name="General", start=at(30).date(), end=at(30).date(), timezone="America/New_York")
    before, first, last, after = days(at(30), at(31, 12), [election])
    assert [day.start for day in (before, first, last, after)] == [at(30), at(30, 4), at(31), at(31, 4)]
    assert [day.baselines[0][1] for day in (before, first, last, after)] == [at(30), at(30, 4), at(30, 4), at(31)]


def test_election_that_began_before_the_data_falls_back_on_the_rolling_baseline():
    election = {"name": "General", "start": at(-5).date(), "end": at(20).date()}
    (alert,) = alerts_of(joined(calm(), burst("c1", at(4, 12))), elections=[election])
    assert alert.start < at(4, 12) + HOUR / 4
