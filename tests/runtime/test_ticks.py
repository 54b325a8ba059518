from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from spillover.estimation.method import serially
from spillover.frames import MESSAGES, SCORED, conform
from spillover.records import BIN, ConstructModel
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.recent import Recent
from spillover.runtime.scoring import Scoring
from spillover.runtime.ticks import Follower, Ticker
from spillover.settings import load_settings
from spillover.store import Store, constructs, messages
from spillover.store.messages import Erasure
from tests.support import START, scored_stream


class System:
    def __init__(self, store, settings):
        self.store = store
        self.seconds = 0.0
        self.during_estimate = []
        self.pipeline = Pipeline(store, settings, Scoring(settings))
        self.ticker = Ticker(store, settings, self.spread, stopwatch=lambda: self.seconds)

    def spread(self, *arguments):
        while self.during_estimate:
            self.during_estimate.pop()()
        return serially(*arguments)

    def put(self, messages):
        self.pipeline.put(conform(messages.with_columns(platform=pl.lit("file")), MESSAGES))

    def post(self, time):
        self.put(pl.DataFrame({"channel": "c0", "id": time.isoformat(), "time": [time], "toxicity": 0.5}))

    def erase(self, **which):
        with self.store.writing() as connection:
            messages.erase(connection, [Erasure(**which)])

    def tick(self):
        self.ticker.step()
        return self.ticker.estimates, self.ticker.analysis.network.end


END = START + timedelta(days=4)


@pytest.fixture
def system(data):
    settings = load_settings(estimation={"window_days": 2})
    with Store(settings) as store:
        system = System(store, settings)
        system.put(scored_stream(days=4))
        system.post(END - BIN)
        assert system.tick() == (1, END)
        yield system


def test_network_covers_the_rolling_window_only(system):
    analysis = system.ticker.analysis
    assert analysis.network.start == END - timedelta(days=2) <= analysis.messages["time"].min()
    # The day before the window still gives its first bins a value.
    assert analysis.windows["toxicity"].filter(start=analysis.network.start)["channel"].n_unique() == 6


def test_new_bin_is_estimated_at_once_and_a_late_message_after_a_rest(system):
    system.post(END)
    assert system.tick() == (2, END + BIN)
    system.post(END - timedelta(hours=5))
    assert system.tick() == (2, END + BIN)
    system.seconds += 60
    assert system.tick() == (3, END + BIN)
    system.seconds += 60
    assert system.tick() == (3, END + BIN)


@pytest.mark.parametrize("year", [2026, 2150])
def test_message_dated_years_ahead_does_not_advance_time(system, year):
    system.post(START.replace(year=year))
    system.seconds += 60
    assert system.tick()[1] == END


def test_messages_are_stored_during_an_estimate_which_then_skips_ahead(system):
    system.post(END)
    system.during_estimate = [lambda: system.post(END + 4 * BIN)]
    assert system.tick() == (2, END + BIN)
    assert system.tick() == (3, END + 5 * BIN)
    assert system.ticker.skipped_ticks == 3


def test_erased_message_leaves_the_analysis_without_an_estimate_and_no_running_one_brings_it_back(system):
    def shown():
        return set(system.ticker.analysis.messages["channel"])

    system.erase(channel="c4")
    system.ticker.purge()
    assert (system.ticker.estimates, shown()) == (1, {"c0", "c1", "c2", "c3", "c5"})
    system.post(END)
    system.during_estimate = [lambda: system.erase(channel="c5")]
    system.tick()
    assert shown() == {"c0", "c1", "c2", "c3"}


def test_follower_shows_what_the_ticker_does_until_nothing_is_left(system):
    follower = Follower(system.store, load_settings())
    follower.step()
    theirs, ours = system.ticker.analysis, follower.analysis
    assert ours.network == theirs.network
    assert_frame_equal(ours.messages, theirs.messages)
    assert_frame_equal(ours.windows["toxicity"], theirs.windows["toxicity"])
    follower.step(at_once=True)
    assert follower.analysis is ours
    system.erase(platform="file")
    follower.purge()
    assert follower.analysis.messages.is_empty()
    system.ticker.step(), follower.step()
    assert (system.ticker.analysis, follower.analysis) == (None, None)


def test_recent_messages_follow_every_kind_of_change_and_read_only_its_hours(database, monkeypatch):
    stream = scored_stream(days=1, channels=2, daily=60).with_columns(text="id", model=pl.lit("old"))
    span, hours_read, read = (START + 13 * BIN, START + 250 * BIN), [], messages.read
    monkeypatch.setattr(messages, "read", lambda *arguments: hours_read.append(arguments) or read(*arguments))
    model = ConstructModel(version="v", vectors="v", names=("hate",), definitions=("d",), trained_to=START)
    one, number = stream.slice(50, 1), pl.Series("number", [52])
    rescored = number.to_frame().with_columns(
        toxicity=0.5, model=pl.lit("new"), language=pl.lit("en"), unscored=pl.lit(None, pl.String)
    )

    def write(batch):
        return lambda connection: messages.write(connection, conform(batch.with_columns(platform=pl.lit("p")), SCORED))

    steps = [
        (write(stream), 20),
        (write(one.with_columns(text=pl.lit("edited"))), 1),
        (write(one.with_columns(pl.col("time") + timedelta(hours=5))), 2),
        (lambda connection: messages.erase(connection, [Erasure(*one.select("channel", "id").row(0))]), 1),
        (lambda connection: messages.drop_text(connection, START + timedelta(hours=3)), 2),
        (lambda connection: messages.adopt_model(connection, "new"), 20),
        (lambda connection: messages.write_toxicity(connection, rescored), 1),
        (lambda connection: constructs.show(connection, model), 20),
        (lambda connection: constructs.write(connection, "v", number, pl.DataFrame({"hate": 0.1})), 1),
    ]
    recent, before = Recent(), None
    with Store(load_settings()) as store:
        for change, most in steps:
            with store.writing() as connection:
                change(connection)
                hours_read.clear()
                assert_frame_equal(now := recent.read(connection, *span), read(connection, *span))
            assert len(hours_read) <= most
            assert before is None or not now.equals(before)
            before = now
