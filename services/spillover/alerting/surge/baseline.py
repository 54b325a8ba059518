"""How often each channel's messages score high, by hour of the day.

It is learnt from messages and never from time, so hours in which nothing was collected do not count as calm.
"""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spillover.alerting.surge.chance import FEWEST_HIGH, Floats, Integers, log10_tail
from spillover.alerting.surge.scales import SCALES, microseconds
from spillover.records import TOXIC_ABOVE

FEWEST = 100
"""Scored messages, over all channels, that a baseline needs."""
_QUANTILES = (0.7, 0.8, 0.87, 0.92, 0.95, 0.975, 0.99, 0.997)
_ALL_CHANNELS = 10
"""The weight, in messages, of all channels' share in one channel's."""
_ALL_HOURS = 100
"""The weight, in messages, of a channel's whole day in one of its hours."""
_SURGE = -3.5
"""An hour whose chance is below 10 to this power is taken for a past surge."""
_HABIT = 6
"""Surges around one hour of the day that make them the channel's usual."""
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
    tests, passed = _tests(rows, times, size), np.searchsorted(levels, scores)
    usual = ~_in_surge(rows, times, passed, len(levels))
    rows, times, scores, passed = rows[usual], times[usual], scores[usual], passed[usual]
    counts = np.bincount(rows, minlength=size)
    return Baseline(
        channels=channels,
        levels=levels,
        shares=_shares((rows, hour_of_day(times), passed), (size, 24, len(levels) + 1)),
        weights=(counts + _ALL_CHANNELS).astype(float),
        means=(np.bincount(rows, scores, size) + _ALL_CHANNELS * scores.mean()) / (counts + _ALL_CHANNELS),
        tests=tests,
    )


def _counts(cells: tuple[Integers, ...], shape: tuple[int, ...]) -> Integers:
    """Along the last axis: all of a cell's messages, then those above each level."""
    counts = np.bincount(np.ravel_multi_index(cells, shape), minlength=np.prod(shape)).reshape(shape)
    return counts[..., ::-1].cumsum(axis=-1)[..., ::-1]


def _shrunk(counts: Integers, towards: Floats | float, weight: float) -> Floats:
    return (counts[..., 1:] + weight * towards) / (counts[..., :1] + weight)


def _near(hourly: Integers) -> Integers:
    return hourly + np.roll(hourly, 1, axis=1) + np.roll(hourly, -1, axis=1)


def _shares(cells: tuple[Integers, ...], shape: tuple[int, int, int]) -> Floats:
    hourly = _counts(cells, shape)
    daily = hourly.sum(axis=1, keepdims=True)
    all_day = _shrunk(daily, _shrunk(daily.sum(axis=0), 0.5, 2), _ALL_CHANNELS)
    # The hours on either side steady the share, but must not thin out a habit of this very hour.
    around = _shrunk(_near(hourly), all_day, _ALL_HOURS)
    return np.maximum(around, _shrunk(hourly, around, _ALL_HOURS))


def _in_surge(rows: Integers, times: Integers, passed: Integers, levels: int) -> NDArray[np.bool_]:
    """The messages of hours that stand out. Left in, one raid would hide the next for four weeks."""
    size, hours = int(rows.max()) + 1, times // _HOUR
    cells, cell = np.unique(hours * size + rows, return_inverse=True)
    counts, channel = _counts((cell, passed), (len(cells), levels + 1)), cells % size
    pooled = _shrunk(counts.sum(axis=0), 0.5, 2)

    def standing_out(shares: Floats, weights: Floats) -> NDArray[np.bool_]:
        at, level = np.nonzero((counts[:, 1:] >= FEWEST_HIGH) & (counts[:, 1:] > counts[:, :1] * shares[channel]))
        chance = log10_tail(counts[at, level + 1], counts[at, 0], shares[channel[at], level], weights[channel[at]])
        return np.bincount(at[chance < _SURGE], minlength=len(cells)) > 0

    # First against all channels, so that a channel's surges do not vouch for each other.
    plain = ~standing_out(np.tile(pooled, (size, 1)), np.full(size, len(rows), float))[cell]
    own = _counts((rows[plain], passed[plain]), (size, levels + 1))
    surge = standing_out(_shrunk(own, pooled, _ALL_CHANNELS), (own[:, 0] + _ALL_CHANNELS).astype(float))
    when = channel * 24 + cells // size % 24
    repeats = _near(np.bincount(when[surge], minlength=size * 24).reshape(size, 24)).ravel()[when]
    found: NDArray[np.bool_] = (surge & (repeats < _HABIT))[cell]
    return found


def _tests(rows: Integers, times: Integers, size: int) -> Floats:
    weeks = (np.count_nonzero(np.diff(times // (24 * _HOUR))) + 1) / 7
    # NumPy sorts small integers by radix.
    order = np.argsort(rows.astype(np.min_scalar_type(size)), kind="stable")
    rows, times = rows[order], times[order]
    counts = []
    for span, fewest, *_ in SCALES:
        last, first = slice(fewest - 1, None), slice(None, 1 - fewest)
        full = (rows[last] == rows[first]) & (times[last] - times[first] < microseconds(span))
        counts.append(np.bincount(rows[last][full], minlength=size))
    return np.array(counts) / weeks
