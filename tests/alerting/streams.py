"""Scored messages with known events in them."""

from datetime import timedelta

import numpy as np
import polars as pl

from spillover.frames import SCORED, TIME, conform, in_order
from spillover.runtime.backtest import backtest
from spillover.settings import Settings
from tests.support import START

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)


def at(days, hours=0, minutes=0):
    return START + days * DAY + hours * HOUR + minutes * MINUTE


def posts(channel, times, toxicity, **columns):
    frame = pl.DataFrame({"time": pl.Series(times).cast(TIME)}).with_columns(
        platform=pl.lit("test"),
        channel=pl.lit(channel),
        id=pl.col("time").to_physical().cast(pl.String),
        model=pl.lit("supplied"),
        toxicity=pl.lit(toxicity),
        **{name: pl.lit(value) for name, value in columns.items()},
    )
    return conform(frame, SCORED)


def calm(days=6, channels=4, daily=100, seed=0, scores=lambda rng, size: rng.beta(1, 6, size)):
    rng, size, first = np.random.default_rng(seed), days * daily, int(START.timestamp() * 1e6)
    return joined(
        *(
            posts(f"c{number}", first + rng.integers(0, days * 86_400_000_000, size), pl.Series(scores(rng, size)))
            for number in range(channels)
        )
    )


def burst(channel, start, size=8, toxicity=0.9, apart=MINUTE):
    return posts(channel, [start + step * apart for step in range(size)], toxicity)


def joined(*frames):
    return in_order(pl.concat(frames))


def alerts_of(messages, sensitivity="normal", **settings):
    return backtest(messages, 0, Settings(**settings)).alerts[sensitivity]


def named(alerts):
    return [(alert.kind, alert.scope, alert.channel) for alert in alerts]
