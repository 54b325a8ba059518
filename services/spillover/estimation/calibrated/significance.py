"""The p-value of a pair: does any candidate of the source predict what the target's baseline missed?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, owens_t

from spillover.estimation.calibrated.candidates import Trace
from spillover.estimation.calibrated.loops import Floats, Ints, Singles

OPPOSING = 0.1
"""The share of the chance of error that is spent on targets that move against their source."""
STRETCHES = (24,)
CLASSIC = 1.0
_NOTHING = 1e-4


@dataclass(frozen=True)
class Test:
    p: float
    candidate: int
    slope: float
    error: float
    bits: float
    terms: Singles
    """Each row's part of the evidence, positive where it agrees with the slope."""


def test(x: Singles, own: Singles, y: Singles, bins: Ints, controls: int, traces: tuple[Trace, ...]) -> list[Test]:
    """One test for each source of `x` (sources, candidates, rows). All are already clear of the controls."""
    n = len(y)
    free = max(n - controls - 1, 0) / n
    sizes = np.einsum("scr,scr->sc", x, x) + _NOTHING
    sums = x @ y
    z = sums / np.sqrt((x * x) @ (y * y) + _NOTHING)
    links = np.abs(np.einsum("scr,scr->sc", x[:, 1:], x[:, :-1])) / np.sqrt(sizes[:, 1:] * sizes[:, :-1])
    prices = _prices(z.astype(np.float64), links, traces)
    best = np.argmin(np.log(prices) - z**2 / 2 - np.log1p(np.abs(z)), axis=1)
    each = np.arange(len(x))
    chosen, mirror = x[each, best], own[best]
    overlap = np.einsum("sr,sr->s", chosen, mirror) / (np.einsum("sr,sr->s", mirror, mirror) + 1e-12)
    chosen = chosen - overlap[:, None] * mirror
    size = np.einsum("sr,sr->s", chosen, chosen).astype(np.float64) + _NOTHING
    terms = chosen * y
    total = terms.sum(axis=1, dtype=np.float64)
    slope = total / size
    plain = np.einsum("sr,sr->s", terms, terms) + _NOTHING
    left = terms - slope[:, None].astype(np.float32) * chosen**2
    single = np.einsum("sr,sr->s", left, left) + _NOTHING
    variance = single
    for stretch in STRETCHES:
        grouped = np.add.reduceat(left, np.flatnonzero(np.diff(bins // stretch, prepend=-1)), axis=1)
        variance = np.maximum(variance, np.einsum("sr,sr->s", grouped, grouped))
    energy = float(y @ y) + _NOTHING
    widest = np.maximum(plain * variance / single, CLASSIC * size * energy / n)
    score = _flipped(terms / np.sqrt(plain)[:, None], np.abs(total) * np.sqrt(free / widest))
    p = np.where(np.sign(total) == np.sign(z[each, best]), np.minimum(ndtr(-score) * prices[each, best], 1), 1)
    bits = -0.5 * np.log2(1 - np.minimum(total**2 / size / energy, 1 - 1e-6))
    error = np.sqrt(variance / max(free, 1e-3)) / size
    return [
        Test(
            float(p[s]),
            int(best[s]),
            float(slope[s]),
            float(error[s]),
            float(bits[s]),
            terms[s] * np.float32(np.sign(total[s])),
        )
        for s in each
    ]


def _prices(z: Floats, links: Singles, traces: tuple[Trace, ...]) -> Floats:
    """By how much each candidate's one-sided p-value is multiplied, for having been the best of several."""
    prices = np.where(z > 0, 1 / (1 - OPPOSING), 1 / OPPOSING)
    first = 0
    for trace in traces:
        stop = first + len(trace.lags)
        height = np.minimum(np.abs(z[:, first:stop]).max(axis=1, keepdims=True), 30)
        link = np.minimum(links[:, first : stop - 1], 1)
        crossings = 2 * owens_t(height, np.sqrt((1 - link) / (1 + link))).sum(axis=1, keepdims=True)
        prices[:, first:stop] *= (1 + crossings / ndtr(-height)) / trace.budget
        first = stop
    return prices


def _flipped(terms: Singles, z: Floats) -> Floats:
    """The normal score of the chance that terms with random signs add up to z, by the saddlepoint approximation."""
    score = z.copy()
    far = z > 2.5
    if far.any():
        size, goal = np.abs(terms[far]).astype(np.float64), z[far]
        tilt = goal
        for _ in range(3):
            lean = np.tanh(size * tilt[:, None])
            curvature = (size**2 * (1 - lean**2)).sum(axis=1) + 1e-3
            tilt = tilt + (goal - (size * lean).sum(axis=1)) / curvature
        tilted = size * tilt[:, None]
        root = np.sqrt(
            2 * np.maximum(tilt * goal - (tilted + np.log1p(np.exp(-2 * tilted)) - np.log(2)).sum(axis=1), 1e-9)
        )
        score[far] = root + np.minimum(np.log(tilt * np.sqrt(curvature) / root) / root, 0)
    return score
