"""One signal of every channel, numbered and binned for the methods."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spillover.frames import channel_order
from spillover.records import BIN

BIN_MINUTES = BIN.seconds // 60


@dataclass(frozen=True)
class Series:
    """Channels are numbered by their data, busiest first, so that nothing depends on their names or on row order."""

    channels: tuple[str, ...]
    """Those with a scored message in the span."""
    signal: str
    start: datetime
    bins: int
    messages: pl.DataFrame
    """The scored ones, by channel, time and id: `channel` (number), `bin`, `id`, `time`, `value`, and
    `origin` (the number of the channel that it names as its source, or null) and
    `story` (a number that near-identical texts share, or null)."""
    windows: pl.DataFrame
    """By channel and time: `channel` (number), `first` and `stop` (bins; `stop` is past the last), `value`, `count`."""

    def whole(self, period: timedelta) -> tuple[int, int]:
        """The first bin that begins such a period by the UTC clock, and how many whole periods follow."""
        first = -int(self.start.timestamp() // BIN.seconds) % (period // BIN)
        return first, max((self.bins - first) // (period // BIN), 0)

    def dense(self) -> NDArray[np.float32]:
        """The window values, (channels, bins), NaN where there is none."""
        values = np.full((len(self.channels), self.bins), np.nan, np.float32)
        for channel, row in self.rows():
            values[channel] = row
        return values

    def rows(self) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """The rows of `dense` that hold a value, one at a time and in order, each with its channel."""
        for (channel,), runs in self.windows.group_by("channel", maintain_order=True):
            first = runs["first"].to_numpy()
            lengths = runs["stop"].to_numpy() - first
            bins = np.repeat(first - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
            row = np.full(self.bins, np.nan, np.float32)
            row[bins] = np.repeat(runs["value"].to_numpy(), lengths)
            yield channel, row


def to_series(
    messages: pl.DataFrame, windows: pl.DataFrame, start: datetime, end: datetime, signal: str = "toxicity"
) -> Series:
    """The series of the bins from `start` up to `end`. `origin` and `story` are optional columns of `messages`."""
    optional = {"origin": pl.String, "story": pl.Int64}
    scored = messages.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in optional.items() if name not in messages
    ).select("channel", "id", "time", *optional, value=signal)
    wanted = pl.col("value").is_not_null() & pl.col("time").is_between(start, end, "left")
    # Whole numbers, because a sum of floats depends on the order of its rows.
    marks = (
        scored.lazy()
        .filter(wanted)
        .group_by("channel")
        .agg(
            count=pl.len(),
            times=(pl.col("time") - start).dt.total_seconds().sum(),
            values=(pl.col("value") * 1e9).cast(pl.Int64).sum(),
        )
    )
    channels = marks.sort("count", "times", "values", "channel", descending=[True, False, False, False]).collect()[
        "channel"
    ]

    def number(column: str) -> pl.Expr:
        return pl.col(column).replace_strict(channels, range(len(channels)), default=None, return_dtype=pl.Int32)

    def bin_of(column: str) -> pl.Expr:
        return ((pl.col(column) - start).dt.total_seconds() // BIN.seconds).cast(pl.Int32)

    scored = scored.with_columns(number("channel"), number("origin"))
    order = channel_order(scored, scored["channel"].fill_null(0).to_numpy(), scored.select(wanted).to_series())
    runs = windows.select(number("channel"), "value", "count", first=bin_of("start"), stop=bin_of("end"))
    return Series(
        channels=tuple(channels),
        signal=signal,
        start=start,
        bins=(end - start) // BIN,
        messages=scored[order].with_columns(bin=bin_of("time")),
        windows=runs.drop_nulls("channel").sort("channel", "first"),
    )


def steady_mean(column: str) -> pl.Expr:
    """The mean to 9 decimals, summed as whole numbers so that the order of the rows cannot move its last digits."""
    return (pl.col(column) * 1e9).round().cast(pl.Int64).sum() / pl.col(column).count().replace(0, None) / 1e9
