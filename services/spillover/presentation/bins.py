"""windows.parquet: runs of bins opened out to one row a bin, a batch at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spillover.frames import TIME
from spillover.presentation.tables import write_parquet
from spillover.records import BIN

BATCH = 125_000
_BIN_US = BIN.seconds * 1_000_000
_STRIDE = 2**32
"""Channels lie end to end on one axis, this many bins apart, with 1970 in the middle of each."""


@dataclass(frozen=True)
class _Runs:
    """One signal's runs, in order along the axis."""

    first: NDArray[np.int64]
    stop: NDArray[np.int64]
    value: NDArray[np.float64]
    count: NDArray[np.int64]

    def at(self, places: NDArray[np.int64]) -> NDArray[np.float64]:
        """The values at these places, which are in order. NaN where no run covers one."""
        near = slice(np.searchsorted(self.stop, places[0], "right"), np.searchsorted(self.first, places[-1], "right"))
        bounds = np.searchsorted(places, np.column_stack([self.first[near], self.stop[near]]).ravel())
        values = np.full(len(bounds) + 1, np.nan)
        values[1::2] = self.value[near]
        return np.repeat(values, np.diff(bounds, prepend=0, append=len(places)))


def _runs(windows: pl.DataFrame, channels: pl.Series) -> _Runs:
    number = pl.col("channel").replace_strict(channels, range(len(channels)), default=None, return_dtype=pl.Int64)
    first, stop = (number * _STRIDE + _STRIDE // 2 + pl.col(end).dt.epoch("us") // _BIN_US for end in ("start", "end"))
    runs = windows.select(first.alias("first"), stop.alias("stop"), "value", "count").drop_nulls("first").sort("first")
    return _Runs(*(column.to_numpy() for column in runs))


def batches(windows: Mapping[str, pl.DataFrame], size: int = BATCH) -> Iterator[pl.DataFrame]:
    """Every bin that has a toxicity, by channel and time, with each construct's value where it has one."""
    if windows["toxicity"].is_empty():
        return
    channels = windows["toxicity"]["channel"].unique().sort()
    constructs = {signal: _runs(runs, channels) for signal, runs in windows.items() if signal != "toxicity"}
    runs = _runs(windows["toxicity"], channels)
    lengths = runs.stop - runs.first
    # A run lasts a day at most, so whole runs keep a batch near its size.
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths) // size)) + 1
    for part in map(slice, [0, *cuts], [*cuts, len(lengths)]):
        repeats = lengths[part]
        openings = np.cumsum(repeats) - repeats
        places = np.repeat(runs.first[part] - openings, repeats) + np.arange(repeats.sum())
        counts = np.zeros(len(places), np.int64)
        counts[openings] = runs.count[part]
        columns = {
            "channel": channels.gather(places // _STRIDE),
            "start": pl.Series((places % _STRIDE - _STRIDE // 2) * _BIN_US).cast(TIME),
            "toxicity": np.repeat(runs.value[part], repeats),
            "count": counts,
        }
        yield pl.DataFrame(columns | {name: other.at(places) for name, other in constructs.items()}, nan_to_null=True)


def write_bins(windows: Mapping[str, pl.DataFrame], path: Path, metadata: dict[str, str]) -> None:
    columns = {"channel": pl.String(), "start": TIME, "toxicity": pl.Float64(), "count": pl.Int64()}
    schema = pl.Schema(columns | dict.fromkeys(windows, pl.Float64()))
    write_parquet(chain([schema.to_frame()], batches(windows)), path, metadata)
