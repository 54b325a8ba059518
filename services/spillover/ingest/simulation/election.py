"""Who posts when, and how angrily."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count
from random import Random
from typing import NamedTuple

import polars as pl

from spillover.frames import to_frame
from spillover.ingest.simulation import phrases
from spillover.records import BIN, SIMULATION, ChannelKind, Message


class Voice(NamedTuple):
    daily: int
    """Posts on a quiet day."""
    temper: float
    """Usual hostility, in standard deviations of one post's."""
    kind: ChannelKind
    topic: str


VOICES = {
    "sim_outrage_daily": Voice(60, 0.5, "channel", "campaign"),
    "sim_ballot_watch": Voice(50, 0.3, "channel", "campaign"),
    "sim_harbour_chat": Voice(60, 0.1, "chat", "local"),
    "sim_upland_chat": Voice(60, 0.0, "chat", "local"),
    "sim_night_shift": Voice(55, 0.2, "chat", "local"),
    "sim_poll_skeptics": Voice(55, 0.3, "chat", "campaign"),
    "sim_market_talk": Voice(55, -0.1, "chat", "local"),
    "sim_student_forum": Voice(55, -0.1, "chat", "campaign"),
    "sim_city_news": Voice(35, -1.0, "channel", "news"),
    "sim_evening_post": Voice(25, -0.8, "channel", "news"),
    "sim_fact_desk": Voice(15, -1.3, "channel", "news"),
    "sim_farmers_union": Voice(20, -0.4, "channel", "local"),
    "sim_commuters": Voice(30, -0.2, "chat", "local"),
    "sim_parish_notices": Voice(1, -1.5, "channel", "local"),
}
EDGES = {
    ("sim_outrage_daily", "sim_harbour_chat"): 2,
    ("sim_outrage_daily", "sim_upland_chat"): 3,
    ("sim_outrage_daily", "sim_night_shift"): 1,
    ("sim_harbour_chat", "sim_market_talk"): 4,
    ("sim_ballot_watch", "sim_poll_skeptics"): 2,
    ("sim_ballot_watch", "sim_student_forum"): 5,
}
"""The planted edges, each with its lag in bins."""

_PULL = 0.75
_FORWARD_SHARE = 0.04
_NEWS_A_DAY, _NEWS_HALF_LIFE_BINS = 2.0, 12
_SURGE_CHANNEL = "sim_commuters"
_SURGE_HOURS = ((-7, -5), (2, 4))
"""Counted from the eve: one that is on the first page, and one to watch as it comes."""
_COUNT_HOURS = (24, 30)
"""The night of the count, when every channel is louder and angrier."""


@dataclass
class _Past:
    bins: list[int] = field(default_factory=list)
    hostility: list[float] = field(default_factory=list)
    text: str = ""

    def excess(self, before: int, temper: float) -> float:
        """How far the last five posts before a bin were above the usual, in standard deviations of such a mean."""
        end = bisect_left(self.bins, before)
        recent = self.hostility[max(end - 5, 0) : end]
        return sum(value - temper for value in recent) / math.sqrt(5)


def simulate(eve: datetime, history: timedelta, seed: int = 2) -> Iterator[pl.DataFrame]:
    """Unscored `MESSAGES` in order: first the history up to `eve`, which starts a bin, then hour by hour for ever."""
    bins = _bins(eve, -(history // BIN), Random(seed))
    size = history // BIN
    while True:
        yield to_frame([message for _ in range(size) for message in next(bins)], Message)
        size = timedelta(hours=1) // BIN


def _bins(eve: datetime, first: int, rng: Random) -> Iterator[list[Message]]:
    pasts, news, ids = {name: _Past() for name in VOICES}, 0.0, count(1)
    per_day = timedelta(days=1) // BIN
    for number in count(first):
        start, hours = eve + number * BIN, number * BIN / timedelta(hours=1)
        news = news * 0.5 ** (1 / _NEWS_HALF_LIFE_BINS) + (
            rng.uniform(0.4, 1.0) if rng.random() < _NEWS_A_DAY / per_day else 0
        )
        shared = news + (0.8 if _COUNT_HOURS[0] <= hours < _COUNT_HOURS[1] else 0)
        awake = 1 + 0.6 * math.cos(2 * math.pi * (hours + 2) / 24)
        posts = []
        for name, voice in VOICES.items():
            surge = name == _SURGE_CHANNEL and any(begin <= hours < end for begin, end in _SURGE_HOURS)
            rate = voice.daily / per_day * awake * (1 + shared) * (12 if surge else 1)
            moment = rng.expovariate(rate)
            while moment < 1:
                text, origin = _post(name, number, shared + 2 * surge, pasts, rng)
                posts.append((start + timedelta(seconds=int(moment * BIN.seconds)), name, text, origin))
                moment += rng.expovariate(rate)
        yield [
            Message(platform=SIMULATION, channel=name, id=str(next(ids)), time=time, text=text, origin=origin)
            for time, name, text, origin in sorted(posts, key=lambda post: post[0])
        ]


def _post(name: str, number: int, mood: float, pasts: dict[str, _Past], rng: Random) -> tuple[str, str | None]:
    """A text, and the channel that it is forwarded from."""
    sources = {source: lag for (source, target), lag in EDGES.items() if target == name}
    pull = sum(
        math.tanh(pasts[source].excess(number - lag + 1, VOICES[source].temper)) for source, lag in sources.items()
    )
    hostility = VOICES[name].temper + mood + _PULL * pull + rng.gauss()
    text, origin = phrases.write(hostility, rng), None
    for source in sources:
        if rng.random() < _FORWARD_SHARE and pasts[source].bins and pasts[source].bins[-1] < number:
            text, origin, hostility = pasts[source].text, source, pasts[source].hostility[-1]
    past = pasts[name]
    past.bins.append(number)
    past.hostility.append(hostility)
    past.text = text
    return text, origin
