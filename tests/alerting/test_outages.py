"""What is sent when data stops. The verdicts come from a view of a real store."""

import json
import signal
from datetime import timedelta

import pytest

from spillover.frames import SCORED, Analysis, Delivery
from spillover.presentation.health import Health
from spillover.records import BIN, CollectorHealth, Coverage
from spillover.runtime import logs, watchman
from spillover.runtime.clock import wall_clock
from spillover.runtime.live import Live
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.scoring import Scoring
from spillover.runtime.view import EstimatorReport, View
from tests.alerting.networks import network
from tests.alerting.streams import MINUTE, posts
from tests.support import START, spillover


class Night:
    """A system with one collector, minute by minute."""

    def __init__(self, system, hook):
        self.system, self.hook, self.network_end = system, hook, START
        self.pipeline = Pipeline(system.store, system.settings, Scoring(system.settings))

    def go(self, minutes, *, alive=True, answered=True, stored=True, posted=False, estimated=True, problems=(), paid=0):
        """Gives the titles that were sent meanwhile, and restarts."""
        system, before = self.system, len(self.hook.taken)
        for _ in range(minutes):
            system.now = now = system.now + MINUTE
            if alive:
                self.answered = now if answered else self.answered
                report = {"reported": now, "succeeded": self.answered, "read_today": paid, "daily_cap": 100}
                system.keep(CollectorHealth(platform="x", watched=1, began=START, **report), "x")
            if alive and answered and stored:
                self.pipeline.deliver(Delivery(coverage=[Coverage(platform="x", channel="a", periods=((START, now),))]))
            if posted:
                system.put(posts("a", [now], 0.1))
            if estimated:
                self.network_end = system.latest + BIN
            system.keep(EstimatorReport(reported=wall_clock() + timedelta(hours=1), problems=problems), "")
            status = View(system.store, system.settings, lambda: system.now).status()
            system.alerter.watch(Health(status, Analysis(SCORED.to_frame(), {}, network(self.network_end, ()))))
        self.hook.restart()
        return [sent["title"].removeprefix("spillover ") for sent in self.hook.taken[before:]]


@pytest.fixture
def night(system, hook):
    night = Night(system, hook)
    assert night.go(3, posted=True) == []
    return night


@pytest.mark.parametrize(
    ("fault", "minutes", "words"),
    [
        ({"alive": False}, 23, "has been silent for 23 minutes"),
        ({"answered": False}, 23, "no answer from its platform for 23 minutes"),
        ({"stored": False}, 23, "nothing from the last 23 minutes has reached the store"),
        ({"paid": 91}, 3, "cap of 100 posts a day"),
    ],
)
def test_stopped_collector_is_told_once_across_restarts_and_so_is_its_return(night, hook, fault, minutes, words):
    assert night.go(minutes, **fault) == ["outage: the X collector has stopped"]
    assert (words in hook.taken[0]["message"], hook.taken[0]["type"]) == (True, "failure")
    assert night.go(5, **fault) == []
    assert night.go(3) == ["resolved: the X collector is back"]
    assert (night.go(3), night.system.paging()) == ([], [])


def test_collector_whose_reading_has_never_reached_the_store_is_told(system, hook):
    night = Night(system, hook)
    assert night.go(19, stored=False) == []
    assert night.go(4, stored=False) == ["outage: the X collector has stopped"]
    assert "nothing from the last 23 minutes has reached the store" in hook.taken[0]["message"]


def test_collector_that_is_back_within_two_minutes_of_being_missed_pages_nobody(night):
    assert night.go(22, alive=False) + night.go(3) == []


def test_collector_that_dies_at_its_cap_is_told_again(night, hook):
    night.go(3, paid=100)
    assert len(night.go(25, alive=False)) == 1
    assert "silent" in hook.taken[-1]["message"]


@pytest.mark.parametrize("minutes", [1, 23])
def test_retired_collector_and_the_old_data_that_it_leaves_send_nothing_more(night, minutes):
    night.go(minutes, alive=False)
    spillover("retire", "x")
    night.system.now += timedelta(days=1)
    assert night.go(12, alive=False) + night.go(12, alive=False, posted=True, estimated=False) == []


def test_quiet_watchlist_is_no_outage_but_messages_without_an_estimate_are(night):
    night.system.now += timedelta(hours=3)
    assert night.go(12) + night.go(9, posted=True, estimated=False) == []
    assert night.go(11, estimated=False) == ["outage: the network is out of date"]
    assert night.go(11) == ["resolved: the network is up to date"]


def test_failing_part_is_told_and_a_restart_is_no_all_clear(night, hook):
    failing = ("Alerting is failing: <!channel>",)
    assert night.go(11, problems=failing) == ["outage: a part is failing"]
    assert "Alerting is failing: ‹!channel›" in hook.taken[0]["message"]
    assert night.go(1) + night.go(11, problems=failing) == []


def test_outages_can_be_left_to_alertmanager(night, system, hook):
    system.restart(alerts={"notify": [hook.url], "notify_outages": False})
    assert night.go(5, paid=100) == []


@pytest.mark.parametrize(
    ("command", "sent"),
    [
        ("run", 1),
        ("worker estimator", 1),
        ("run --replay some.csv", 1),
        ("run --replay some.csv --speed 600", 0),
        ("run --replay some.csv --once", 0),
    ],
)
def test_only_commands_that_are_live_watch_for_outages(system, hook, monkeypatch, command, sent):
    """Each is stopped as soon as it works, and looks once before it ends."""
    working, close = Live.working, Live.close
    monkeypatch.setattr(Live, "working", lambda live: signal.raise_signal(signal.SIGTERM) or working(live))
    monkeypatch.setattr(Live, "close", lambda live: live.schedule()["Watching for outages"][0]() or close(live))
    monkeypatch.setattr(watchman, "_COLLECTOR_SECONDS", 0)
    monkeypatch.setattr(logs, "configure", lambda settings: None)
    monkeypatch.setenv("SPILLOVER_ALERTS__NOTIFY", json.dumps([hook.url]))
    monkeypatch.setenv("SPILLOVER_PORT", "0")
    posts("a", [START + timedelta(days=1)], 0.1).select("channel", "time", "toxicity").write_csv("some.csv")
    system.keep(CollectorHealth(platform="telegram", reported=START, succeeded=START, watched=1), "telegram")
    spillover(*command.split())
    assert [one["title"] for one in hook.taken] == ["spillover outage: the Telegram collector has stopped"] * sent
