from datetime import timedelta

import polars as pl
import pytest

from spillover.estimation.method import serially
from spillover.frames import MESSAGES, conform
from spillover.records import BIN
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.scoring import Scoring
from spillover.runtime.ticks import Ticker
from spillover.settings import load_settings
from spillover.store import Store
from tests.support import START, scored_stream


class System:
    def __init__(self, store, settings):
        self.seconds = 0.0
        self.during_estimate = []
        self.pipeline = Pipeline(store, settings, Scoring(settings))
        self.ticker = Ticker(store, settings, self.spread, stopwatch=lambda: self.seconds)

    def spread(self, *arguments):
        while self.during_estimate:
            self.post(self.during_estimate.pop())
        return serially(*arguments)

    def put(self, messages):
        self.pipeline.put(conform(messages.with_columns(platform=pl.lit("file")), MESSAGES))

    def post(self, time):
        self.put(pl.DataFrame({"channel": "c0", "id": time.isoformat(), "time": [time], "toxicity": 0.5}))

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


def test_message_dated_years_ahead_does_not_advance_time(system):
    system.post(START.replace(year=2150))
    system.seconds += 60
    assert system.tick()[1] == END


def test_messages_are_stored_during_an_estimate_which_then_skips_ahead(system):
    system.post(END)
    system.during_estimate = [END + 4 * BIN]
    assert system.tick() == (2, END + BIN)
    assert system.tick() == (3, END + 5 * BIN)
    assert system.ticker.skipped_ticks == 3
