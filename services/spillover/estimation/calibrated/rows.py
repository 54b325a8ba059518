"""The unit of evidence: a bin in which a channel posted. A quiet channel's repeated window value is no evidence."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtri

from spillover.estimation.calibrated.loops import Floats, Ints, accumulate
from spillover.estimation.series import Series
from spillover.records import BIN, MEMORY

DAY = MEMORY // BIN
ALIKE = 0.2
"""The correlation assumed between messages of one bin, which makes n of them worth less than n."""


@dataclass(frozen=True)
class Rows:
    """By channel and time."""

    channel: Ints
    bin: Ints
    level: Floats
    """The mean of the bin's scores, each turned into a normal score by its rank in the channel."""
    weight: Floats
    starts: Ints
    """Channel c has the rows from `starts[c]` up to `starts[c + 1]`."""
    messages: Ints
    """Row r has the series' messages from `messages[r]` up to `messages[r + 1]`."""
    scale: Floats
    """For each channel, how far its mean score moves with one unit of level; 0 if its score never varies."""

    @property
    def counts(self) -> Ints:
        """How many rows each channel has."""
        return np.diff(self.starts)

    def of(self, channel: int) -> slice:
        """A channel's rows."""
        return slice(self.starts[channel], self.starts[channel + 1])

    def total(self, values: Floats) -> Floats:
        """The sum over each channel's rows."""
        return np.add.reduceat(values, self.starts[:-1])

    def kept(self, half_life: float) -> Floats:
        """What survives of a channel's past from its previous row to each row, for `accumulate`."""
        kept = decay(self.bin, half_life)
        kept[self.starts[:-1]] = 0
        return kept

    def recent(self, values: Floats, half_life: float) -> Floats:
        """The mean of the channel's earlier values, fading with age, and drawn to 0 where there are few."""
        kept = self.kept(half_life)
        return accumulate(values * self.weight, kept) / (accumulate(self.weight, kept) + 1)


def decay(bins: Ints, half_life: float) -> Floats:
    """What survives from each bin to the next."""
    return np.exp2(-np.clip(np.diff(bins, prepend=bins[:1]) / half_life, 0, 60))


def to_rows(series: Series) -> Rows:
    """The rows of a series that has messages."""
    channel, bins = (series.messages[name].to_numpy().astype(np.int64) for name in ("channel", "bin"))
    value = series.messages["value"].to_numpy()
    quantile = series.messages.select(((pl.col("value").rank() - 0.5) / pl.len()).over("channel")).to_series()
    sizes = np.bincount(channel)

    def mean(values: Floats) -> Floats:
        return np.bincount(channel, values) / sizes

    normal = ndtri(quantile.to_numpy())
    normal -= mean(normal)[channel]
    # Ties narrow the normal scores.
    normal /= np.sqrt(np.maximum(mean(normal**2), 1e-12))[channel]

    first = np.flatnonzero(np.diff(channel, prepend=-1) | np.diff(bins, prepend=-1))
    messages = np.append(first, len(channel))
    count = np.diff(messages)
    return Rows(
        channel=channel[first],
        bin=bins[first],
        level=np.add.reduceat(normal, first) / count,
        weight=count / (1 + ALIKE * (count - 1)),
        starts=np.searchsorted(channel[first], np.arange(len(sizes) + 1)),
        messages=messages,
        scale=mean(normal * (value - mean(value)[channel])),
    )
