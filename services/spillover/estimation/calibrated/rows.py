"""The unit of evidence: a bin in which a channel posted. A quiet channel's repeated window value is no evidence."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import ndtri

from spillover.estimation.calibrated.loops import Floats, Ints, accumulate, decay
from spillover.estimation.series import Series
from spillover.records import BIN, MEMORY

DAY = MEMORY // BIN
ALIKE = 0.1
"""The correlation assumed between messages of one bin, which makes n of them worth less than n."""
TAIL = 0.025
"""The share cut from each end of the normal scores, so that a few extreme messages do not make an edge."""
_APART = 2**32
"""More bins than any series has."""


@dataclass(frozen=True)
class Rows:
    """By channel and time. Every channel has at least one."""

    channel: Ints
    bin: Ints
    """Counted from a UTC midnight, so that hours and days stay put while a live window slides."""
    level: Floats
    """The mean of the bin's scores, each turned into a normal score by its rank in the channel."""
    weight: Floats
    plain: Floats
    """The mean of the bin's scores as they are, from the channel's mean and over its `Scores.scale`."""

    @cached_property
    def counts(self) -> Ints:
        """How many rows each channel has."""
        return np.bincount(self.channel)

    @cached_property
    def starts(self) -> Ints:
        """Channel c has the rows from `starts[c]` up to `starts[c + 1]`."""
        return np.append(0, np.cumsum(self.counts))

    @cached_property
    def line(self) -> Ints:
        """The bins with the channels laid end to end, too far apart to remember each other."""
        return self.bin + self.channel * _APART

    @cached_property
    def in_time(self) -> Ints:
        """The order of the rows by time."""
        return by_time(self.bin)

    def of(self, channel: int) -> slice:
        """A channel's rows."""
        return slice(self.starts[channel], self.starts[channel + 1])

    def among(self, channels: Ints) -> tuple["Rows", Ints]:
        """The rows of some channels, which are numbered afresh, and where they lie in these rows."""
        places = np.concatenate([np.arange(self.starts[c], self.starts[c + 1]) for c in channels])
        numbers = np.repeat(np.arange(len(channels)), self.counts[channels])
        return Rows(numbers, self.bin[places], self.level[places], self.weight[places], self.plain[places]), places

    def backwards(self) -> "Rows":
        """The rows in reverse, with time running the other way."""
        values = self.level[::-1], self.weight[::-1], self.plain[::-1]
        return Rows(self.channel[-1] - self.channel[::-1], -self.bin[::-1], *values)

    def less(self, explained: Floats) -> "Rows":
        """The rows with a part of their level taken out."""
        return replace(self, level=self.level - explained)

    def total(self, values: Floats) -> Floats:
        """The sum over each channel's rows."""
        return np.add.reduceat(values, self.starts[:-1])

    def earlier(self, half_life: float) -> tuple[Floats, Floats]:
        """The weighted sum of the levels of the channel's earlier rows, fading with age, and its weight."""
        kept = decay(self.line, half_life)
        return accumulate(self.level * self.weight, kept), accumulate(np.ascontiguousarray(self.weight), kept)

    def recent(self, half_life: float) -> Floats:
        """The mean of the channel's earlier levels, fading with age, and drawn to 0 where there are few."""
        total, weight = self.earlier(half_life)
        return total / (weight + 1)


@dataclass(frozen=True)
class Scores:
    """The messages behind the rows, in the series' order."""

    normal: Floats
    row: Ints
    firsts: Ints
    """Row r has the messages from `firsts[r]` up to `firsts[r + 1]`."""
    scale: Floats
    """For each channel, how far its score rises with one unit of level; 0 if its score never varies."""


def by_time(bins: Ints) -> Ints:
    """The stable order of some bins. Sorting them with their places attached is several times faster than `argsort`."""
    return np.sort(bins * _APART + np.arange(len(bins))) & (_APART - 1)


def bins_of(series: Series, column: pl.Series) -> Ints:
    """A series' bins as `Rows` counts them."""
    return column.to_numpy().astype(np.int64) + int(series.start.timestamp()) // BIN.seconds % DAY


def to_rows(series: Series) -> tuple[Rows, Scores]:
    """The rows of a series that has messages."""
    channel, bins = series.messages["channel"].to_numpy().astype(np.int64), bins_of(series, series.messages["bin"])
    value, sizes = series.messages["value"].to_numpy(), np.bincount(channel)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes)

    quantile = series.messages.select(((pl.col("value").rank() - 0.5) / pl.len() - 0.5).over("channel")).to_series()
    normal = ndtri(0.5 + (1 - 2 * TAIL) * quantile.to_numpy())
    normal -= mean(normal)[channel]
    normal /= np.sqrt(np.maximum(mean(normal**2), 1e-12))[channel]
    centred = value - mean(value)[channel]
    scale = mean(normal * centred)

    opens = np.diff(bins + channel * _APART, prepend=-1) != 0
    row, firsts = np.cumsum(opens) - 1, np.append(np.flatnonzero(opens), len(opens))
    count = np.diff(firsts)
    plain = centred / np.where(scale > 0, scale, np.inf)[channel]
    level, plain = (np.bincount(row, values) / count for values in (normal, plain))
    rows = Rows(channel[firsts[:-1]], bins[firsts[:-1]], level, count / (1 + ALIKE * (count - 1)), plain)
    return rows, Scores(normal, row, firsts, scale)
