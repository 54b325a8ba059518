"""The ways in which a source's past may show in a target."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from spillover.estimation.calibrated.loops import Floats, Ints, Singles, accumulate, read
from spillover.estimation.calibrated.rows import DAY, Rows
from spillover.estimation.series import Series

PULSE = 1.5
LINGERING = (6, 36)
"""Half-lives in bins."""
BUDGETS = (0.55, 0.15, 0.15, 0.15)


@dataclass(frozen=True)
class Trace:
    """A value for every channel and bin, kept as its changes by channel and time. It is tried at each of `lags`."""

    channel: Ints
    bin: Ints
    value: Singles
    starts: Ints
    fading: Singles
    """What is left of a change after 0, 1, 2... bins. The last entry holds for ever."""
    lags: Ints
    delays: Ints
    """For each lag, the delay in bins that it stands for."""
    unit: float
    """The value when the source is 1 SD above its usual."""
    budget: float
    """Its share of a pair's chance of error."""


def traces(series: Series, rows: Rows, surprise: Floats, max_lag: int) -> tuple[Trace, ...]:
    """The paper's window and the latest messages, at each lag, and fading sums that reach past the longest lag."""
    lags = np.arange(1, max_lag + 1)
    return (
        _window(series, lags),
        _fading(rows, surprise, PULSE, lags, lags, BUDGETS[1]),
        *(_fading(rows, surprise, life, lags[:1], np.array([life]), b) for life, b in zip(LINGERING, BUDGETS[2:])),
    )


def candidates(traces: tuple[Trace, ...], sources: Ints, at: Ints) -> Singles:
    """Each trace at each of its lags before the bins `at`: (sources, candidates, bins)."""
    values = np.empty((len(sources), sum(len(trace.lags) for trace in traces), len(at)), np.float32)
    for source, out in zip(sources.tolist(), values, strict=True):
        first = 0
        for trace in traces:
            own, stop = slice(trace.starts[source], trace.starts[source + 1]), first + len(trace.lags)
            read(trace.bin[own], trace.value[own], trace.fading, trace.lags, at, out[first:stop])
            first = stop
    return values


def _window(series: Series, lags: Ints) -> Trace:
    """Standardised, through tanh so that no outlier rules, and 0 where the window has no value."""
    channel, first, stop = (series.windows[name].to_numpy().astype(np.int64) for name in ("channel", "first", "stop"))
    value, length = series.windows["value"].to_numpy(), stop - first

    def mean(values: Floats) -> Floats:
        return (np.bincount(channel, values * length) / np.maximum(np.bincount(channel, length), 1))[channel]

    centred = value - mean(value)
    spread = np.sqrt(mean(centred**2))
    # The windows of a constant score differ by rounding.
    standard = np.divide(centred, spread, out=np.zeros_like(value), where=spread > 1e-12 * np.abs(value))
    ends = np.flatnonzero((stop != np.append(first[1:], -1)) | (np.diff(channel, append=-1) != 0))
    channel = np.insert(channel, ends + 1, channel[ends])
    return Trace(
        channel=channel,
        bin=np.insert(first, ends + 1, stop[ends]),
        value=np.insert(np.tanh(standard), ends + 1, 0).astype(np.float32),
        starts=np.searchsorted(channel, np.arange(len(series.channels) + 1)),
        fading=np.ones(1, np.float32),
        lags=lags,
        delays=lags,
        unit=float(np.tanh(1)),
        budget=BUDGETS[0],
    )


def _fading(rows: Rows, surprise: Floats, half_life: float, lags: Ints, delays: Ints, budget: float) -> Trace:
    """The decayed sum of surprises over the root of their weight, so that a burst counts for more but does not rule."""
    kept, weighted = rows.kept(half_life), surprise * rows.weight
    value = (accumulate(weighted, kept) + weighted) / np.sqrt(accumulate(rows.weight, kept) + rows.weight)
    fading = np.append(np.exp2(-np.arange(int(16 * half_life)) / half_life), 0).astype(np.float32)
    return Trace(rows.channel, rows.bin, value.astype(np.float32), rows.starts, fading, lags, delays, 1.0, budget)
