"""How often each channel's messages score high, by hour of the day.

It is learnt from messages and never from time, so hours in which nothing was collected do not count as calm.
"""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spillover.alerting.surge.scales import SCALES, microseconds
from spillover.records import TOXIC_ABOVE

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

FEWEST = 100
"""Scored messages, over all channels, that a baseline needs."""
_QUANTILES = (0.7, 0.8, 0.87, 0.92, 0.95, 0.975, 0.99, 0.997)
_ALL_CHANNELS = 10
"""The weight, in messages, of all channels' share in one channel's."""
_ALL_HOURS = 100
"""The weight, in messages, of a channel's whole day in one of its hours."""
_MOST_WEIGHT = 200
"""Channels drift, so a share is never taken as surer than one from this many messages."""
_HOUR = microseconds(timedelta(hours=1))


@dataclass(frozen=True)
class Baseline:
    """Of one signal. The last row of each array stands for a channel that was not seen."""

    channels: dict[str, int]
    levels: Floats
    shares: Floats
    """(channels, hours, levels): of the messages, those above the level."""
    weights: Floats
    """How many messages each channel's shares are worth."""
    means: Floats
    tests: Floats
    """(scales, channels): windows a week that are full enough to be tested."""

    def rows(self, channels: pl.Series) -> Integers:
        return channels.replace_strict(self.channels, default=len(self.channels), return_dtype=pl.Int64).to_numpy()

    def is_thin(self, row: int) -> bool:
        """Whether the other channels weigh more in it than the channel's own past."""
        return bool(self.weights[row] < 2 * _ALL_CHANNELS)


def hour_of_day(times: Integers) -> Integers:
    return times // _HOUR % 24


def learn(messages: pl.DataFrame, signal: str) -> Baseline | None:
    """From messages in order of time, if there are enough."""
    scored = messages.select("channel", "time", signal).drop_nulls()
    if len(scored) < FEWEST:
        return None
    channels = {name: row for row, name in enumerate(scored["channel"].unique().sort())}
    rows = scored["channel"].replace_strict(channels, return_dtype=pl.Int64).to_numpy()
    times, scores = scored["time"].to_physical().to_numpy(), scored[signal].to_numpy()
    levels = np.quantile(scores, _QUANTILES, method="lower")
    levels = np.unique(np.append(levels, TOXIC_ABOVE) if signal == "toxicity" else levels)
    size = len(channels) + 1
    counts = np.bincount(rows, minlength=size)
    return Baseline(
        channels=channels,
        levels=levels,
        shares=_shares((rows, hour_of_day(times), np.searchsorted(levels, scores)), (size, 24, len(levels) + 1)),
        weights=np.minimum(counts + _ALL_CHANNELS, _MOST_WEIGHT).astype(float),
        means=(np.bincount(rows, scores, size) + _ALL_CHANNELS * scores.mean()) / (counts + _ALL_CHANNELS),
        tests=_tests(rows, times, size),
    )


def _shares(cells: tuple[Integers, ...], shape: tuple[int, int, int]) -> Floats:
    counts = np.bincount(np.ravel_multi_index(cells, shape), minlength=np.prod(shape)).reshape(shape)
    # Along the last axis: all the messages, then those above each level.
    hourly = counts[..., ::-1].cumsum(axis=2)[..., ::-1]
    daily = hourly.sum(axis=1, keepdims=True)
    pooled = daily.sum(axis=0, keepdims=True)
    near = hourly + np.roll(hourly, 1, axis=1) + np.roll(hourly, -1, axis=1)
    shares: Floats = np.array(0.5)
    for seen, weight in ((pooled, 2), (daily, _ALL_CHANNELS), (near, _ALL_HOURS)):
        shares = (seen[..., 1:] + weight * shares) / (seen[..., :1] + weight)
    return shares


def _tests(rows: Integers, times: Integers, size: int) -> Floats:
    weeks = (np.count_nonzero(np.diff(times // (24 * _HOUR))) + 1) / 7
    order = np.argsort(rows, kind="stable")
    rows, times = rows[order], times[order]
    counts = []
    for span, fewest, _ in SCALES:
        last, first = slice(fewest - 1, None), slice(None, 1 - fewest)
        full = (rows[last] == rows[first]) & (times[last] - times[first] < microseconds(span))
        counts.append(np.bincount(rows[last][full], minlength=size))
    return np.array(counts) / weeks
