"""A quick look at every pair, which picks the few sources and lags that deserve the full test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from spillover.estimation.calibrated.baseline import Baseline
from spillover.estimation.calibrated.loops import Ints, Singles, sweep
from spillover.estimation.calibrated.rows import by_time
from spillover.estimation.calibrated.traces import Trace
from spillover.estimation.method import Spread

BLOCK = 192
"""Targets in one item of work."""
OPPOSED = 0.7
"""By how much a negative z-score must be larger to be as telling as a positive one."""


@dataclass(frozen=True)
class Changes:
    """Every channel's value, as its changes in order of time."""

    bin: Ints
    channel: Ints
    value: Singles
    fading: Singles


@dataclass(frozen=True)
class Block:
    """Some targets' rows in order of time."""

    shape: tuple[int, int]
    """Targets, sources."""
    bin: Ints
    target: Ints
    error: Singles

    def products(self, changes: Changes, lag: int) -> Singles:
        """The sums of error x lagged value, and of its square: (2, targets, sources)."""
        known = changes.bin, changes.channel, changes.value, changes.fading
        return sweep(*known, self.bin - lag, self.target, self.error, self.shape)


@dataclass(frozen=True)
class Screened:
    """(traces, targets, sources)"""

    z: Singles
    """At the most telling lag. It errs towards 0, because the sources are not cleared of the target's controls."""
    lag: NDArray[np.int16]


def to_blocks(baselines: Sequence[Baseline], channels: int) -> list[Block]:
    """The targets, `BLOCK` at a time."""
    return [_block(baselines[first : first + BLOCK], channels) for first in range(0, len(baselines), BLOCK)]


def screen(traces: Sequence[Trace], blocks: Sequence[Block], spread: Spread) -> Screened:
    """How well each trace of each channel predicts each target."""
    changes = [
        (
            Changes(trace.bin[trace.in_time], trace.channel[trace.in_time], trace.value[trace.in_time], trace.fading),
            trace.longest,
        )
        for trace in traces
    ]
    parts = spread(_screen, changes, blocks)
    return Screened(
        np.concatenate([part.z for part in parts], axis=1), np.concatenate([part.lag for part in parts], axis=1)
    )


def telling(z: Singles) -> Singles:
    """The size of z-scores, with negative ones held back."""
    return np.where(z > -OPPOSED / 2, z, -z - OPPOSED)


def _block(baselines: Sequence[Baseline], channels: int) -> Block:
    bins = np.concatenate([base.bins for base in baselines])
    # Cleared a second time, in place of the sources.
    errors = np.concatenate([base.controls.clear(base.error) * base.root for base in baselines])
    targets = np.repeat(np.arange(len(baselines)), [len(base.bins) for base in baselines])
    order = by_time(bins)
    return Block((len(baselines), channels), bins[order], targets[order], errors[order])


def _screen(traces: list[tuple[Changes, int]], block: Block) -> Screened:
    best, lags = np.zeros((len(traces), *block.shape), np.float32), np.ones((len(traces), *block.shape), np.int16)
    for place, (changes, longest) in enumerate(traces):
        for lag in range(1, longest + 1):
            sums, squares = block.products(changes, lag)
            z = sums / np.sqrt(squares + 1e-3)
            better = (telling(z) > telling(best[place])) | (lag == 1)
            best[place, better], lags[place, better] = z[better], lag
    return Screened(best, lags)
