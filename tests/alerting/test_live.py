import numpy as np
import polars as pl
from msgspec.structs import replace

from spillover.ingest.simulation import simulate
from spillover.records import ConstructModel, Mute
from spillover.runtime.alerts import notices
from spillover.runtime.retraining import Retrainer
from spillover.store import alerts, constructs, documents
from tests.alerting.streams import DAY, MINUTE, alerts_of, at, burst, calm, joined, named, posts
from tests.alerting.test_relay import passed_round
from tests.alerting.test_surge import ELECTION, climbing

SURGE = joined(calm(), burst("c1", at(4, 12)))


def test_live_and_backtest_agree_across_restarts_and_uneven_ticks(system):
    slow = burst("c0", at(5, 2), 40, 0.7, 25 * MINUTE)
    event = (burst(f"c{number}", at(3, 23, 50 + 3 * number), 12) for number in range(4))
    stream = joined(calm(days=8), *event, burst("c1", at(6, 12), 50, apart=2 * MINUTE), slow, passed_round(6))
    expected = alerts_of(stream)
    assert {(alert.kind, alert.scope) for alert in expected} >= {("surge", "platform"), ("relay", "channel")}
    assert any("sampled" in alert.reason and alert.channel == "c0" for alert in expected)
    rng = np.random.default_rng(0)
    around = (alert.start + minutes * MINUTE for alert in expected for minutes in (-0.5, 0, 2.5))
    for time in sorted({*around, *(at(day) for day in rng.uniform(0.1, 8, 20)), at(8)}):
        system.play(stream, time)
        if rng.random() < 0.3:
            system.restart()
    assert sorted(system.alerts(), key=lambda alert: alert.start) == expected


def test_surge_pages_until_it_has_been_calm_for_an_hour(system):
    system.play(SURGE, at(4, 12))
    assert system.paging() == []
    system.play(SURGE, at(4, 12, 10), at(4, 13))
    assert named(system.paging()) == [("surge", "channel", "c1")]
    system.play(SURGE, at(4, 14, 30))
    assert system.paging() == []


def test_backfill_is_recorded_and_pages_nobody(system):
    system.play(SURGE, at(4, 20))
    assert [alert.historical for alert in system.alerts()] == [True]
    assert system.paging() == []


def test_surge_that_began_during_downtime_pages_if_it_goes_on(system):
    stream = joined(calm(), burst("c1", at(4, 8), 120, apart=2 * MINUTE))
    system.play(stream, at(4, 7), at(4, 12))
    (alert,) = system.paging()
    assert alert.start < at(4, 8, 20)


def test_surge_within_skipped_ticks_of_a_fast_replay_pages_for_two_real_minutes(system):
    system.speed = 600
    system.play(SURGE, at(4, 10), at(4, 18), at(4, 22))
    assert len(system.paging()) == 1
    system.play(SURGE, at(5, 18))
    assert system.alerts() == alerts_of(SURGE)


def test_late_messages_still_raise_their_alert(system):
    system.play(calm(), at(4, 12, 30))
    system.put(burst("c1", at(4, 12)))
    system.step()
    assert named(system.paging()) == [("surge", "channel", "c1")]


def test_outage_does_not_end_an_alert(system):
    stream = SURGE.filter((pl.col("channel") != "c1") | ~pl.col("time").is_between(at(4, 12, 8), at(4, 20)))
    system.play(stream, at(4, 12, 10))
    system.play(stream, at(4, 19), outages=[("c1", at(4, 12, 17), at(4, 19))])
    assert len(system.paging()) == 1
    system.play(stream, at(4, 22), outages=[("c1", at(4, 12, 17), at(4, 20))])
    # Ten calm minutes before the outage, and fifty after it.
    assert [alert.end for alert in system.alerts()] == [at(4, 20, 50)]


def test_muted_channel_is_recorded_and_pages_when_the_mute_ends(system):
    system.keep(Mute(channel="c1", until=at(4, 12, 30)), "c1")
    system.play(SURGE, at(4, 12, 10))
    assert (len(system.alerts()), system.paging()) == (1, [])
    system.play(SURGE, at(4, 12, 31))
    assert len(system.paging()) == 1


def test_new_edge_pages_once_across_a_restart(system):
    system.play(calm(), at(2))
    system.play(calm(), at(2, 1), pairs=["ab"])
    system.restart()
    system.play(calm(), at(2, 2), pairs=["ab"])
    (alert,) = system.paging()
    assert (alert.kind, alert.channel, alert.others) == ("edge", "a", ("b",))
    system.play(calm(), at(2, 9), at(3), pairs=["ab"])
    assert system.alerts() == [replace(alert, end=alert.start + DAY / 4)]


def test_frozen_baseline_outlives_the_rolling_window_and_a_restart(system):
    system.play(climbing(), at(86))
    system.restart(elections=[ELECTION])
    system.play(climbing(), at(87))
    # The mean was 0.14 before the climb, and is about 0.4 over the last 28 days.
    assert {round(alert.baseline, 1) for alert in system.alerts() if alert.start > at(86)} == {0.1}


def test_operator_is_told_while_there_is_no_baseline(system):
    def said():
        with system.store.reading() as connection:
            return notices(connection)

    system.play(SURGE, at(0, 20))
    assert "have not begun" in said()[0]
    system.play(SURGE, at(1, 1))
    assert said() == ()


def test_alerts_are_found_by_time_and_by_incident(system):
    system.play(joined(SURGE, burst("c2", at(4, 12, 10)), burst("c3", at(5, 12))), at(6))
    first, second, third = system.alerts()
    with system.store.reading() as connection:
        assert alerts.of_incident(connection, first.id) == [first, second]
        assert alerts.since(connection, second.start + MINUTE / 60) == [third]


def test_retraining_in_mid_stream_raises_nothing(system):
    system.restart(constructs={"min_messages": 3000, "retrain_days": 2})
    stream = next(simulate(at(14), 14 * DAY)).with_columns(toxicity=0.1)
    # Texts in no order hold no surge.
    stream = stream.with_columns(pl.col("text").shuffle(0).over("channel"), origin=None)
    retrainer, versions = Retrainer(system.store, system.settings), set()
    for day in (6, 7, 8.5, 9, 11, 12):
        system.play(stream, at(day))
        retrainer.step(system.latest)
        system.step()
        with system.store.reading() as connection:
            versions.add(documents.get(connection, ConstructModel).version)
    assert len(versions) == 3
    assert system.alerts() == []


def test_new_version_on_another_scale_is_judged_by_its_own_baseline_and_only_from_then_on(system):
    def score(version, expression):
        with system.store.writing() as connection:
            batch = constructs.texts(connection, 0, 10**6, version)
            constructs.write(connection, version, batch["number"], batch.select(hate=expression))
            model = ConstructModel(version=version, vectors="v", names=("hate",), definitions=("h",), trained_to=at(0))
            constructs.show(connection, model)

    def worded(frame):
        return frame.with_columns(text=pl.col("toxicity").cast(pl.String), toxicity=pl.lit(0.1))

    system.restart(constructs={"enabled": False})
    value, raid = pl.col("text").cast(pl.Float64), (burst("c1", at(4, hour), 15, 0.999) for hour in (12, 18))
    stream = worded(joined(calm(), *raid, posts("c0", [at(4, 12, 29)], 0.1)))
    system.play(stream, at(4, 12, 30))
    score("blind to the raid", pl.when(value < 0.99).then(value).otherwise(0))
    system.step()
    score("higher", value + 5)
    system.step()
    assert system.alerts() == []
    system.play(stream, at(4, 18, 30))
    score("higher", value + 5)
    system.play(stream, at(4, 18, 35))
    assert [(alert.signal, alert.start.hour) for alert in system.alerts()] == [("hate", 18)]
