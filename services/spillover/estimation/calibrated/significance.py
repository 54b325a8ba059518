"""The p-value of a pair: does any trace of the source predict what the target's baseline missed?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, owens_t

from spillover.estimation.calibrated.loops import Floats, Ints, Singles, agreement
from spillover.estimation.calibrated.rows import DAY

OPPOSING = 0.05
"""The share of the chance of error that is spent on targets that move against their source."""
STRETCHES = (24, DAY)
"""Spans of bins within which rows may err together."""
OUTBURST = 4
"""SDs by which a target's level over four hours must stand out to be an outburst."""
_NOTHING = 1e-4
"""Added to sums of squares, so that what rounding leaves of a vector counts as nothing."""


@dataclass(frozen=True)
class Fit:
    """One regression through the origin for each of some sources."""

    z: Floats
    """The normal score of the one-sided p-value, with the slope's sign."""
    slope: Floats
    looseness: Floats
    """What a variance from independent rows' residuals must be multiplied by."""
    bits: Floats
    terms: Singles
    """(sources, rows): each row's part of the evidence, positive where it favours a positive slope."""


class Outbursts(NamedTuple):
    rows: Ints
    stretch: Ints
    """For each of those rows, a number that its outburst shares."""


def squares(vectors: Singles) -> Floats:
    """The sum of squares along the last axis."""
    return np.asarray(np.vecdot(vectors, vectors), np.float64) + _NOTHING


def fit(x: Singles, y: Singles, bins: Ints, bursts: Sequence[Outbursts], cost: float) -> Fit:
    """`x` (sources, rows) and `y` are clear of controls that took `cost` degrees of freedom."""
    free, energy = max(1 - (cost + 1) / len(y), 1e-3), squares(y)
    terms = x * y
    size, total, observed = squares(x), terms.sum(axis=1, dtype=np.float64), squares(terms)
    slope = total / size
    left = terms - slope[:, None].astype(np.float32) * x**2
    inflation = _together(left, bins)
    # An outburst is one piece of evidence. `_together` cannot see that, since one stretch is never beyond its own SD.
    episodes = reduce(np.maximum, (agreement(terms.take(rows, 1), stretch)[0] for rows, stretch in bursts), np.zeros(1))
    # Where rare high scores never met, the observed variance falls far short of the true one.
    variance = np.maximum(observed * inflation + episodes, size * energy / len(y))
    return Fit(
        z=np.sign(total) * _flipped(terms, observed, np.abs(total) * np.sqrt(free / variance)),
        slope=slope,
        looseness=inflation / free,
        bits=-0.5 * np.log2(1 - np.minimum(total**2 / size / energy, 1 - 1e-6)),
        terms=terms,
    )


def slopes(x: Singles, y: Singles, looseness: Floats) -> tuple[Floats, Floats]:
    """Of `y` on each of `x` (sources, rows), with their standard errors."""
    size = squares(x)
    slope = x @ y / size
    return slope, np.sqrt(squares(x * (y - slope[:, None].astype(np.float32) * x)) * looseness) / size


def price(z: Floats, link: Floats, lags: Ints, budget: Floats) -> Floats:
    """By how much a one-sided p-value is multiplied for being the best of a trace's `lags`, and for its sign.

    This is Hunter's bound (1976) on the maximum of a chain of normal scores whose neighbours have the correlation
    `link`. It is near 1 for a quiet source, whose window hardly changes from lag to lag.
    """
    height, link = np.minimum(np.abs(z), 30), np.minimum(np.abs(link), 1)
    crossing = 2 * owens_t(height, np.sqrt((1 - link) / (1 + link))) / ndtr(-height)
    return np.asarray((1 + (lags - 1) * crossing) / budget / np.where(z > 0, 1 - OPPOSING, OPPOSING))


def _together(terms: Singles, bins: Ints) -> Floats:
    """By what factor the variance of a sum grows because nearby terms agree, beyond one SD of chance agreement."""
    excess = np.zeros(len(terms))
    for stretch in STRETCHES:
        crossed, chance = agreement(terms, bins // stretch)
        excess = np.maximum(excess, crossed - chance)
    return 1 + excess / squares(terms)


def outbursts(level: Singles, bins: Ints) -> list[Outbursts]:
    """Where a target's level stands out for a few hours. Two grids, since an outburst may straddle two stretches."""
    found = []
    for shift in (0, STRETCHES[0]):
        spans = (bins + shift) // (2 * STRETCHES[0])
        stretch = np.cumsum(np.concatenate([[False], spans[1:] != spans[:-1]]))
        odd = np.bincount(stretch, level) ** 2 > OUTBURST**2 * np.bincount(stretch) * (level @ level) / len(level)
        if odd.any():
            rows = np.flatnonzero(odd[stretch])
            found.append(Outbursts(rows, stretch[rows]))
    return found


def _flipped(terms: Singles, variance: Floats, z: Floats) -> Floats:
    """The normal score of the chance that the terms, given random signs, reach z: a saddlepoint approximation.

    A sum over its own observed variance has lighter tails than a normal variable, most of all with few rows.
    """
    far = z > 2.5
    if not far.any():
        return z
    size, goal = np.abs(terms[far]) / np.sqrt(variance[far, None], dtype=np.float32), z[far].astype(np.float32)
    tilt = goal
    for _ in range(3):
        pull = size * np.tanh(size * tilt[:, None])
        curvature = np.maximum(1 - np.vecdot(pull, pull), 1e-3)
        tilt = tilt + (goal - pull.sum(axis=1)) / curvature
    tilted = size * tilt[:, None]
    cumulant = (tilted + np.log((1 + np.exp(-2 * tilted)) / 2)).sum(axis=1, dtype=np.float64)
    root = np.sqrt(2 * np.maximum(tilt * goal - cumulant, 1e-9))
    score = z.copy()
    score[far] = root + np.minimum(np.log(tilt * np.sqrt(curvature) / root) / root, 0)
    return score
