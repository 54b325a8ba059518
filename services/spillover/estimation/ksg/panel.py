"""The whole UTC days of a series, as ranks: each channel's posts as a target, and its windows as a source."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtri

from spillover.estimation.series import Series
from spillover.records import BIN

DAY = timedelta(days=1) // BIN
TOP = 127
"""The highest window's rank. The lowest has -TOP, and a missing one 0."""

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Posts:
    """The bins in which a channel posted. A quiet channel's repeated window is no evidence about it."""

    bin: Indices
    count: Floats
    level: Floats
    """The mean of the messages' normal scores."""


@dataclass(frozen=True)
class Panel:
    """Bins count from the first whole day."""

    posts: dict[int, Posts]
    windows: NDArray[np.int8]
    """(channels, lags + bins): the first `lags` columns are empty, so that any bin can look back."""
    lags: int
    first_day: int
    """Since 1970."""
    crowd: Floats
    """(2, bins): how many channels posted, and the sum of their levels."""

    def past(self, source: int, lag: int, bins: Indices) -> Floats:
        """The source's window, from -1 to 1, this many bins before each."""
        return np.asarray(self.windows[source, bins + self.lags - lag] / TOP)

    def half(self, bins: Indices) -> Indices:
        """0 on even days and 1 on odd ones."""
        return (bins // DAY + self.first_day) % 2


def to_panel(series: Series, lags: int, seed: int) -> Panel:
    """The panel of a series."""
    first, days = series.whole(timedelta(days=1))
    bins = days * DAY
    windows = np.zeros((len(series.channels), lags + bins), np.int8)
    for channel, row in series.rows():
        rank = pl.Series(row[first : first + bins], nan_to_null=True).rank()
        windows[channel, lags:] = (((rank - 0.5) / max(rank.count(), 1) * 2 - 1) * TOP).round().fill_null(0).to_numpy()
    messages = series.messages.select("channel", "value", pl.col("bin") - first)
    by_channel = messages.filter(pl.col("bin").is_between(0, bins, "left")).group_by("channel", maintain_order=True)
    posts = {channel: _posts(own, seed) for (channel,), own in by_channel if own["value"].n_unique() > 1}
    crowd = np.zeros((2, bins))
    for own in posts.values():
        crowd[0, own.bin] += 1
        crowd[1, own.bin] += own.level
    return Panel(posts, windows, lags, int((series.start + first * BIN).timestamp()) // (DAY * BIN.seconds), crowd)


def _posts(messages: pl.DataFrame, seed: int) -> Posts:
    values = messages["value"].to_numpy()
    # Ties are broken at random: left in, they would show the estimator the shape of whatever is subtracted from them.
    random = np.random.default_rng([seed, len(values), *messages["bin"].gather([0, -1])])
    ranks = np.lexsort((random.random(len(values)), values)).argsort()
    bins, place, count = np.unique(messages["bin"].to_numpy(), return_inverse=True, return_counts=True)
    level = np.bincount(place, ndtri((ranks + 0.5) / len(values))) / count
    return Posts(bins.astype(np.intp), count.astype(float), level)
