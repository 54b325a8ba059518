"""The forms in which a source's past may show in a target."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spillover.estimation.calibrated.loops import Floats, Ints, Singles, fading, read
from spillover.estimation.calibrated.rows import DAY, Rows, bins_of, by_time
from spillover.estimation.series import Series


@dataclass(frozen=True)
class Form:
    budget: float
    """Its share of a pair's chance of error."""
    half_life: float | None = None
    """In bins. The paper's window has none."""
    lagged: bool = True
    """Whether it is tried at every lag. If not, it starts at once, and its half-life stands for its lag."""


WINDOW = Form(0.7)
LATEST = Form(0.12, 1.5)
HALF_HOUR = Form(0.1, 6, lagged=False)
HOURS = Form(0.08, 36, lagged=False)


@dataclass(frozen=True)
class Trace:
    """A value for every channel and bin, kept as its changes by channel and time."""

    form: Form
    longest: int
    """It is tried at each lag from 1 bin to this."""
    channel: Ints
    bin: Ints
    value: Singles
    starts: Ints
    in_time: Ints
    fading: Singles
    """What is left of a change after 0, 1, 2... bins. The last entry holds for ever."""
    unit: float = 1.0
    """The value when the source is 1 SD above its usual."""

    def at(self, source: int, lags: Ints, bins: Ints, out: Singles) -> None:
        """Fills `out` (lags, bins) with the source's value at each of the rising `lags` before each bin."""
        own = slice(self.starts[source], self.starts[source + 1])
        read(self.bin[own], self.value[own], self.fading, lags, bins, out)

    def lagged(self, source: int, lag: int, bins: Ints) -> Singles:
        """The source's value at one lag before each bin."""
        out = np.empty((1, len(bins)), np.float32)
        self.at(source, np.array([lag]), bins, out)
        return out.ravel()


def window_trace(series: Series, longest: int) -> Trace:
    """The paper's window, standardised, through tanh so that no outlier rules, and 0 where it has no value."""
    channel = series.windows["channel"].to_numpy().astype(np.int64)
    first, stop = (bins_of(series, series.windows[name]) for name in ("first", "stop"))
    value, length = series.windows["value"].to_numpy(), stop - first

    def mean(values: Floats) -> Floats:
        means = np.bincount(channel, values * length) / np.maximum(np.bincount(channel, length), 1)
        return np.asarray(means[channel], np.float64)

    centred = value - mean(value)
    spread = np.sqrt(mean(centred**2))
    # The windows of a constant score differ by rounding.
    standard = np.divide(centred, spread, out=np.zeros_like(value), where=spread > 1e-12 * np.abs(value))
    gaps = np.flatnonzero((stop != np.append(first[1:], -1)) | (np.diff(channel, append=-1) != 0))
    channel, bins = np.insert(channel, gaps + 1, channel[gaps]), np.insert(first, gaps + 1, stop[gaps])
    return Trace(
        WINDOW,
        longest,
        channel,
        bins,
        value=np.insert(np.tanh(standard), gaps + 1, 0).astype(np.float32),
        starts=np.searchsorted(channel, np.arange(len(series.channels) + 1)),
        in_time=by_time(bins),
        fading=np.ones(1, np.float32),
        unit=float(np.tanh(1)),
    )


def surprise_traces(rows: Rows, forms: Sequence[Form], longest: int) -> list[Trace]:
    """Fading sums of how far each channel was from its level of the past week."""
    surprises = rows.less(rows.recent(7 * DAY))
    traces = []
    for form in forms:
        assert form.half_life
        total, weight = surprises.earlier(form.half_life)
        # Over the root of the weight, so that a burst counts for more than one message but does not rule.
        value = ((total + surprises.level * rows.weight) / np.sqrt(weight + rows.weight)).astype(np.float32)
        lags = longest if form.lagged else 1
        changes = rows.channel, rows.bin, value, rows.starts, rows.in_time
        traces.append(Trace(form, lags, *changes, fading(form.half_life)))
    return traces
