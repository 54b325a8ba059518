"""How late the Telegram collector is when many channels share its request budget.

The real collector and Telethon client run on a simulated clock, against the tests' scripted Telegram. The peer is the
same collector polling every channel in turn.
"""

import argparse
from collections import defaultdict
from contextlib import nullcontext
from datetime import timedelta
from unittest.mock import patch

import numpy as np

from spillover.ingest.telegram.api import Telegram
from spillover.runtime.collectors.job import Job
from spillover.runtime.collectors.telegram import collector
from spillover.settings import Settings, Watch
from tests.collectors.harness import DAY, HOUR, NOW, Time
from tests.collectors.telegram_script import API_HASH, Script, login_text

WARM_UP_HOURS = 1
"""Looking up the names, and reading the first day of history."""
DRAIN_HOURS = 0.75


class Arrivals:
    """Stands in for the ledger, and notes when each message and each channel's coverage first arrives."""

    def __init__(self, time):
        self.time, self.records, self.delays, self.polls = time, {}, {}, defaultdict(list)

    def get(self, kind, name=""):
        return self.records.get((kind, name))

    def put(self, record, name=""):
        self.records[type(record), name] = record
        return record

    def deliver(self, messages=(), *, covered=(), **rest):
        for message in messages:
            self.delays.setdefault((message.channel, message.id), (self.time.now - message.time).total_seconds())
        for record in covered:
            self.polls[record.channel].append((self.time.now - NOW).total_seconds())


def traffic(channels, hours, rng):
    """(seconds, channel) in order. Rates are log-normal around 2 an hour; one channel in 20 has a 20-minute surge."""
    events = []
    for channel, hourly in enumerate(rng.lognormal(np.log(2), 1.8, channels).clip(max=1000), start=1):
        times = rng.uniform(-3 * 3600, hours * 3600, rng.poisson(hourly * (hours + 3)))
        if rng.random() < 0.05:
            times = np.append(times, rng.uniform(3600, hours * 3600 - 1200) + rng.uniform(0, 1200, 60))
        events += [(seconds, channel) for seconds in times]
    return sorted(events)


def simulate(channels, per_minute, hours):
    rng, time = np.random.default_rng(0), Time()
    script, arrivals, measured = Script(time, wire=False), Arrivals(time), []
    for number in range(1, channels + 1):
        script.add(number, f"channel{number}").post(NOW - 2 * DAY, "first")
    entries = [Watch(telegram=chat.name) for chat in script.chats.values()]
    settings = Settings(telegram={"api_id": 1, "api_hash": API_HASH, "requests_per_minute": per_minute})
    job = Job(lambda: entries, clock=time, sleep=time.sleep)
    with (
        patch("telethon.client.telegrambaseclient.MTProtoSender", script.sender),
        Telegram(settings, login_text()) as telegram,
    ):
        running = collector.TelegramCollector(telegram.call, settings.telegram, arrivals, job, lambda *author: "")
        for seconds, channel in traffic(channels, WARM_UP_HOURS + hours, rng):
            while time.now < NOW + timedelta(seconds=seconds):
                running.turn()
            chat = script.chats[channel]
            if rng.random() < 0.05:
                chat.edit(chat.top, time.now, "edited")
            number = chat.post(NOW + timedelta(seconds=seconds), "text")
            if seconds >= WARM_UP_HOURS * 3600:
                measured.append((str(channel), str(number)))
        while time.now < NOW + (WARM_UP_HOURS + hours + DRAIN_HOURS) * HOUR:
            running.turn()
    return summary(script, arrivals, measured)


def summary(script, arrivals, measured):
    delays = np.array([arrivals.delays[key] for key in measured if key in arrivals.delays]) / 60
    sent = np.array([(time - NOW).total_seconds() for time, _ in script.requests])
    sent = sent[sent > 0]  # Telethon's handshake is not budgeted.
    busiest = (np.searchsorted(sent, sent + 60 - 1e-3) - np.arange(len(sent))).max()
    gaps = [np.diff([t for t in polls if t > WARM_UP_HOURS * 3600]).max() / 60 for polls in arrivals.polls.values()]
    median, late = np.percentile(delays, [50, 95])
    return (
        f"{len(delays):,} of {len(measured):,} messages; at most {busiest} requests in a minute; minutes of delay: "
        f"median {median:.1f}, mean {delays.mean():.1f}, 95th percentile {late:.1f}, longest {delays.max():.1f}; "
        f"longest between a channel's polls {max(gaps):.1f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, default=500)
    parser.add_argument("--requests-per-minute", type=float, default=60)
    parser.add_argument("--hours", type=float, default=3)
    options = parser.parse_args()
    in_turn = patch.object(collector, "interval_seconds", lambda hourly: 10)
    for name, policy in {"by rate": nullcontext(), "in turn": in_turn}.items():
        with policy:
            print(f"{name}: {simulate(options.channels, options.requests_per_minute, options.hours)}", flush=True)


if __name__ == "__main__":
    main()
