"""The series cut at 00:00, 08:00 and 16:00 UTC, wherever its span begins."""

import zlib
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from numpy.typing import NDArray

from spillover.estimation.series import Series
from spillover.records import BIN

SLICE = timedelta(hours=8)
SLICE_BINS = SLICE // BIN
_A_DAY = timedelta(days=1) // SLICE


@dataclass(frozen=True)
class Slices:
    """One row for each channel and slice in which the channel has a value in every bin."""

    count: int
    channel: NDArray[np.intp]
    slice: NDArray[np.intp]
    values: NDArray[np.float32]
    """(rows, SLICE_BINS)"""

    def groups(self) -> list[NDArray[np.intp]]:
        """The rows of each slice that has a pair to test.

        Quiet channels often tie exactly, and the first wins. So the order is a hash of the slice's own values: it
        favours no kind of channel, and is the same in every span that holds the slice.
        """
        order = np.lexsort((np.array([zlib.crc32(row.tobytes()) for row in self.values]), self.slice))
        return [rows for rows in np.split(order, np.flatnonzero(np.diff(self.slice[order])) + 1) if len(rows) > 1]

    def most_tested(self) -> int:
        """The most slices that any two channels share."""
        present = np.zeros((self.channel.max(initial=0) + 1, self.count), np.float32)
        present[self.channel, self.slice] = 1
        return int(np.triu(present @ present.T, 1).max())

    def day_shifted(self, seed: int) -> "Slices | None":
        """Each channel moved round the span by its own number of whole days. `None` if the span is under two."""
        # Only days that hold a slice: one stray date would otherwise scatter the channels over empty years.
        _, day = np.unique(self.slice // _A_DAY, return_inverse=True)
        days = int(day.max(initial=0)) + 1
        if days < 2 or self.count < 2 * _A_DAY:
            return None
        shifts = np.random.default_rng(seed).permutation(max(days, self.channel.max(initial=0) + 1)) % days
        moved = (day + shifts[self.channel]) % days * _A_DAY + self.slice % _A_DAY
        return replace(self, count=days * _A_DAY, slice=moved)


def cut(series: Series) -> Slices:
    """The slices that lie wholly within the span."""
    skipped, count = series.whole(SLICE)
    channels, slices, values = [np.empty(0, np.intp)], [np.empty(0, np.intp)], [np.empty((0, SLICE_BINS), np.float32)]
    for channel, row in series.rows():
        parts = row[skipped : skipped + count * SLICE_BINS].reshape(count, SLICE_BINS)
        whole = np.flatnonzero(~np.isnan(parts).any(axis=1))
        channels.append(np.full(len(whole), channel))
        slices.append(whole)
        values.append(parts[whole])
    return Slices(count, np.concatenate(channels), np.concatenate(slices), np.concatenate(values))
