"""The resampling rule of Kiddle, Törnberg and Trilling (2024).

Bins are 5 minutes, aligned to UTC and closed on the left. A bin with 5 or more scored messages takes their mean.
Otherwise it takes the mean of up to the last 5 within the 24 hours before its end. Otherwise it has no value.
"""

from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spillover.frames import TIME, WINDOWS, channel_order
from spillover.records import BIN, EPOCH, MEMORY

ENOUGH = 5
_BIN_US = int(BIN.total_seconds()) * 1_000_000
_MEMORY_BINS = MEMORY // BIN


def bin_start(time: datetime) -> datetime:
    """The start of the bin that holds this time."""
    return time - (time - EPOCH) % BIN


def span(messages: pl.DataFrame) -> tuple[datetime, datetime]:
    """From the start of the first message's bin to the end of the last one's."""
    first, last = messages.select(first=pl.col("time").min(), last=pl.col("time").max()).row(0)
    return bin_start(first), bin_start(last) + BIN


def windows(messages: pl.DataFrame, start: datetime, end: datetime, signal: str = "toxicity") -> pl.DataFrame:
    """Every channel's `Window`s of one signal from `start` up to `end`, by channel and time.

    `messages` has each message once, in any order, and reaches back `MEMORY` before `start` where there are any.
    """
    wanted = messages[signal].is_not_null() & (messages["time"] < end)
    if not wanted.any():
        return pl.DataFrame(schema=WINDOWS)
    names = messages["channel"].unique().sort()
    channel = messages["channel"].cast(pl.Enum(names)).to_physical().cast(pl.Int32).to_numpy()
    order = channel_order(messages, channel, wanted)
    values = np.append(messages[signal].gather(order).to_numpy(), 0.0)
    place = messages["time"].to_physical().gather(order).to_numpy() // _BIN_US
    origin, stop = min(int(place.min()), (start - EPOCH) // BIN), (end - EPOCH) // BIN
    # Channels lie end to end on one axis, too far apart to remember each other.
    stride = stop - origin + _MEMORY_BINS + 1
    place += channel[order] * np.int64(stride) - origin

    at = _changes(place)
    upto = np.searchsorted(place, at, "right")
    count = upto - np.searchsorted(place, at, "left")
    remembered = upto - np.searchsorted(place, at - _MEMORY_BINS, "right")
    used = np.where(count >= ENOUGH, count, np.minimum(remembered, ENOUGH))
    # Summed slice by slice: a running sum would make a window's last digits depend on other channels.
    totals = np.add.reduceat(values, np.column_stack([upto - used, upto]).ravel())[::2]

    first = at % stride + origin
    begins, ends = pl.col("first") * _BIN_US, pl.col("stop") * _BIN_US
    return (
        pl.DataFrame(
            {
                "channel": names.gather(at // stride),
                "first": first,
                "stop": first + np.diff(at, append=at[-1]),
                "value": totals / np.maximum(used, 1),
                "count": count,
            }
        )
        .filter(used > 0)
        .select(
            "channel",
            start=begins.cast(TIME).clip(lower_bound=start),
            end=ends.cast(TIME).clip(upper_bound=end),
            value="value",
            count=pl.when(begins.cast(TIME) >= start).then("count").otherwise(0),
        )
        .filter(pl.col("start") < pl.col("end"))
    )


def _changes(place: NDArray[np.int64]) -> NDArray[np.int64]:
    """A value can change only where a message arrives, just after a full bin, or where one of the last 5 expires."""
    after_full = place[ENOUGH - 1 :][place[ENOUGH - 1 :] == place[: max(len(place) - ENOUGH + 1, 0)]] + 1
    expiring = np.concatenate([place[:-ENOUGH][place[ENOUGH:] - place[:-ENOUGH] >= _MEMORY_BINS], place[-ENOUGH:]])
    kinds = (pl.Series(bins).set_sorted().unique() for bins in (place, after_full, expiring + _MEMORY_BINS))
    return pl.concat(kinds).unique().sort().to_numpy()
