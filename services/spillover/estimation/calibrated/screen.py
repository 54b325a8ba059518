"""A quick look at every pair, which picks the few that deserve the full test."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from spillover.estimation.calibrated.baseline import Baseline
from spillover.estimation.calibrated.candidates import Trace
from spillover.estimation.calibrated.loops import Ints, Singles, sweep
from spillover.estimation.calibrated.rows import Rows
from spillover.estimation.method import Spread

BLOCK = 64
"""Targets in one item of work."""


@dataclass(frozen=True)
class _Changes:
    """A trace in order of time."""

    bin: Ints
    channel: Ints
    value: Singles
    fading: Singles
    lags: Ints


@dataclass(frozen=True)
class _Block:
    """Some targets' rows in order of time."""

    shape: tuple[int, int]
    bin: Ints
    target: Ints
    error: Singles


def screen(rows: Rows, traces: tuple[Trace, ...], baselines: Mapping[int, Baseline], spread: Spread) -> Singles:
    """Rough z-scores: (candidates, targets, sources). The sources are not yet cleared of the target's controls."""
    targets = list(baselines)
    blocks = [_block(rows, baselines, targets[first : first + BLOCK]) for first in range(0, len(targets), BLOCK)]
    return np.concatenate(spread(_screen, [_in_time(trace) for trace in traces], blocks), axis=1)


def _in_time(trace: Trace) -> _Changes:
    order = np.argsort(trace.bin, kind="stable")
    return _Changes(trace.bin[order], trace.channel[order], trace.value[order], trace.fading, trace.lags)


def _block(rows: Rows, baselines: Mapping[int, Baseline], targets: list[int]) -> _Block:
    bins = np.concatenate([rows.bin[rows.of(target)] for target in targets])
    errors = np.concatenate([baselines[target].error * baselines[target].root for target in targets])
    places = np.repeat(np.arange(len(targets)), rows.counts[targets])
    order = np.argsort(bins, kind="stable")
    return _Block((len(targets), len(rows.counts)), bins[order], places[order], errors[order])


def _screen(traces: list[_Changes], block: _Block) -> Singles:
    scores = []
    for trace in traces:
        z = []
        for lag in trace.lags:
            sums, squares = np.zeros((2, *block.shape), np.float32)
            state = np.zeros(block.shape[1], np.float32)
            changes = trace.bin, trace.channel, trace.value, trace.fading
            sweep(*changes, block.bin - lag, block.target, block.error, sums, squares, state)
            z.append(sums / np.sqrt(squares + 1e-3))
        scores.append(np.maximum(np.max(z, axis=0), -np.min(z, axis=0) - 0.5))
    return np.stack(scores)
