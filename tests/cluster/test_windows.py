"""The windows topic against the rule applied to the whole store, whatever the order of changes."""

import json
from datetime import timedelta
from random import Random

import pytest

from spillover.frames import to_frame
from spillover.records import BIN, Coverage, Deletion, ScoredMessage
from spillover.runtime.cluster import windows as revisions
from spillover.runtime.cluster.broker import BrokerError
from spillover.runtime.cluster.stages import WindowingStage
from spillover.runtime.cluster.wire import Load
from spillover.settings import load_settings
from spillover.store import Store, channels, messages
from spillover.store.messages import Erasure
from spillover.windowing.outages import outages, without
from spillover.windowing.rule import windows
from tests.cluster.support import bins, folded
from tests.support import START

HOUR = timedelta(hours=1)


class System:
    """The windowing stage, and a list in place of its broker."""

    def __init__(self, store):
        self.store, self.values, self.down = store, [], False
        self.stage = WindowingStage(store, load_settings(), self)

    def send(self, name, lane, records):
        if self.down:
            raise BrokerError
        self.values += [value for _, value in records]

    def put(self, *records, **rest):
        """Gives the spans that were sent, in bins from START."""
        before = len(self.values)
        self.stage.handle(Load(to_frame(records, ScoredMessage), **rest), "live")
        sent = [json.loads(value) for value in self.values[before:]]
        return [tuple((START.fromisoformat(one[name]) - START) // BIN for name in ("start", "end")) for one in sent]

    def whole(self):
        span = START - 24 * HOUR, START + 300 * HOUR
        with self.store.reading() as view:
            runs = without(windows(messages.read(view), *span), outages(channels.coverage(view), *span))
        return bins(runs.rows(named=True))


@pytest.fixture
def system(database):
    with Store(load_settings()) as store:
        yield System(store)


def message(id, time, toxicity=0.5, channel="a"):
    return ScoredMessage(platform="p", channel=channel, id=str(id), time=time, toxicity=toxicity, model="supplied")


def test_late_message_revises_the_bins_up_to_the_fifth_after_it(system):
    system.put(*(message(n, START + 10 * n * BIN) for n in range(20)))
    assert system.put(message("late", START + 33 * BIN, 1.0)) == [(33, 80)]
    assert folded(system.values)["a", START + 79 * BIN] == (0.6, 0)
    assert system.put(deletions=[Deletion(platform="p", channel="a", id="late")]) == [(33, 80)]
    assert folded(system.values)["a", START + 79 * BIN] == (0.5, 0)


def test_deletion_is_retracted_even_if_the_worker_failed_after_storing_it(system):
    assert system.put(message(1, START)) == [(0, 288)]
    deletion = [Deletion(platform="p", channel="a", id="1")]
    system.down = True
    with pytest.raises(BrokerError):
        system.put(deletions=deletion)
    system.down = False
    system.put(deletions=deletion)
    assert (folded(system.values), system.put()) == ({}, [])


def test_imported_history_follows_each_move_of_the_start_of_collection(system):
    def cover(periods=None, *imported):
        periods, imported = (
            some and tuple((START + first * HOUR, START + last * HOUR) for first, last in some)
            for some in (periods, imported)
        )
        system.put(coverage=[Coverage(platform="p", channel="a", periods=periods, imported=imported)])
        return sorted({(start - START) // HOUR for _, start in folded(system.values)})

    system.put(message(1, START))
    assert cover(None, (0, 2), (8, 9)) == list(range(24))
    assert cover(()) == list(range(9))
    assert cover([(12, 13)]) == [*range(9), 12]
    assert cover([(5, 6)]) == [0, 1, 5, 12]
    assert cover(None, (3, 11)) == [0, 1, 2, 3, 4, 5, 12]


def test_erasure_by_another_command_is_retracted(system):
    system.put(message(1, START), message(1, START, channel="b"))
    with system.store.writing() as connection:
        messages.erase(connection, [Erasure(channel="a")])
    system.put()
    assert {channel for channel, _ in folded(system.values)} == {"b"}


def test_messages_from_the_ends_of_the_calendar_touch_only_their_own_days(system):
    far = [message(year, START.replace(year, 12, 31, 23)) for year in (2150, 9999)] + [message(1, START.replace(1, 1))]
    assert sorted(end - start for start, end in system.put(message(0, START), *far)) == [288] * 4


@pytest.mark.parametrize("seed", range(2))
def test_topic_adds_up_to_the_rule_after_every_change(system, seed, monkeypatch):
    monkeypatch.setattr(revisions, "_MOST_BYTES", 800)
    rng = Random(seed)

    def time():
        return START + rng.choice([0.2, 3, 100]) * rng.random() * HOUR

    def score():
        return rng.choice([None, *(rng.random() for _ in range(5))])

    for step in range(14):
        some = [message(rng.randrange(40), time(), score(), rng.choice("ab")) for _ in range(rng.choice([0, 1, 25]))]
        gone = [Deletion(platform="p", channel=rng.choice("ab"), id=str(rng.randrange(40)))]
        spans = ((start := time(), start + rng.random() * 20 * HOUR),)
        kind = {"periods": spans} if step > 5 and step % 2 else {"periods": None, "imported": spans}
        system.put(*some, deletions=gone, coverage=[Coverage(platform="p", channel="b", **kind)])
        assert folded(system.values) == system.whole()
