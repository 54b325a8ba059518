"""Picks a target's sources one by one, and tests each given the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from spillover.estimation.calibrated.baseline import CERTAIN, Baseline, Controls
from spillover.estimation.calibrated.loops import Ints, Singles
from spillover.estimation.calibrated.significance import fit, price, squares
from spillover.estimation.calibrated.traces import Trace

ADMIT = 0.001
"""The p-value up to which a source becomes a control for the others."""
NEARBY, NEARBY_SD = 6, 0.15
"""How many lags of each of its traces are then controls, and the prior SD of all but the best."""


@dataclass(frozen=True)
class Shortlist:
    baseline: Baseline
    sources: Ints
    lags: Ints
    """(sources, traces)"""


@dataclass(frozen=True)
class Pair:
    """The test of one source of one target."""

    source: int
    target: int
    p: float
    trace: int
    lag: int
    slope: float
    error: float
    bits: float
    terms: Singles
    """Each of the target's rows' part of the evidence, positive where it agrees with the slope."""
    raised: NDArray[np.bool_]
    """The rows before which the source was above its usual."""


@dataclass(frozen=True)
class Selection:
    pairs: list[Pair]
    error: float
    """The standard error of the slope on the window of a typical source."""


def select(traces: Sequence[Trace], shortlist: Shortlist) -> Selection:
    """Tests every source on the shortlist, given those that were chosen."""
    target = _Target(traces, shortlist)
    chosen: list[int] = []
    rest = list(range(len(shortlist.sources)))
    while rest:
        pairs = target.test(rest, chosen)
        best = min(rest, key=lambda place: (pairs[place].p, -pairs[place].bits))
        if pairs[best].p > ADMIT:
            break
        chosen.append(best)
        rest.remove(best)
    # An early choice may only have stood in for later ones.
    doubted = chosen[:-1]
    while doubted:
        for place in doubted:
            pairs = target.test([place], [other for other in chosen if other != place])
        worst = max(chosen, key=lambda place: pairs[place].p)
        if pairs[worst].p <= ADMIT:
            break
        chosen.remove(worst)
        doubted = chosen
    return Selection(list(target.pairs.values()), target.typical_error())


class _Target:
    """A target with its shortlisted sources, each known by its place on the list."""

    def __init__(self, traces: Sequence[Trace], shortlist: Shortlist) -> None:
        self.traces, self.base, self.sources, self.lags = traces, shortlist.baseline, shortlist.sources, shortlist.lags
        self.pairs: dict[int, Pair] = {}
        self._longest = np.array([trace.longest for trace in traces])
        self._budgets = np.array([trace.form.budget for trace in traces])
        self._nearby: dict[int, Singles] = {}
        # (sources, traces + 1, rows), with the window first, a second time at its next lag.
        raw = np.empty((len(self.sources), len(traces) + 1, len(self.base.bins)), np.float32)
        for source, lags, out in zip(self.sources.tolist(), self.lags, raw, strict=True):
            traces[0].at(source, np.array([lags[0], lags[0] + 1]), self.base.bins, out[:2])
            out[:2] = out[1::-1]
            for place in range(1, len(traces)):
                traces[place].at(source, lags[place : place + 1], self.base.bins, out[place + 1 : place + 2])
        cleared = self.base.controls.clear(np.multiply(raw, self.base.root, out=raw))
        self._raw, self._x = raw[:, 1:], cleared[:, 1:]
        # Neighbouring lags of a fading trace are as alike as one bin's fading leaves them.
        self._links = np.tile([trace.fading[:2].min() for trace in traces], (len(raw), 1)).astype(np.float64)
        self._links[:, 0] = np.vecdot(cleared[:, 0], cleared[:, 1]) / np.sqrt(squares(cleared[:, :2]).prod(axis=1))

    def test(self, places: list[int], given: list[int]) -> dict[int, Pair]:
        """Tests some sources afresh given others, and gives the latest test of each."""
        x, y, cost = self._x[places], self.base.error, self.base.controls.cost
        others = Controls(np.concatenate([self._as_controls(place) for place in given])) if given else None
        if others:
            x, y, cost = others.clear(x), others.clear(y), cost + others.cost
        z = (x @ y) / np.sqrt(x**2 @ y**2 + 1e-4).astype(np.float64)
        prices = price(z, self._links[places], self._longest, self._budgets)
        each, best = np.arange(len(places)), np.argmin(np.log(prices / (1 + np.abs(z))) - z**2 / 2, axis=1)
        lags = self.lags[places, best]
        # A source that mirrors the target knows nothing that the target's own trace does not.
        own = np.empty((len(places), 1, len(y)), np.float32)
        for out, trace, lag in zip(own, best, lags, strict=True):
            self.traces[trace].at(self.base.target, np.array([lag]), self.base.bins, out)
        mirror = self.base.controls.clear(own[:, 0] * self.base.root)
        mirror = others.clear(mirror) if others else mirror
        overlap = np.vecdot(x[each, best], mirror) / (np.vecdot(mirror, mirror) + 1e-12)
        overlap *= (overlap**2 * np.vecdot(mirror, mirror) / squares(x[each, best])).astype(np.float32)
        found = fit(x[each, best] - overlap[:, None] * mirror, y, self.base.bins, cost)
        p = np.minimum(ndtr(-found.z * np.sign(z[each, best])) * prices[each, best], 1)
        for i, place in enumerate(places):
            raw = self._raw[place, best[i]]
            self.pairs[place] = Pair(
                source=int(self.sources[place]),
                target=self.base.target,
                p=float(p[i]) if found.slope[i] > 0 or self._opposes(raw) else 1.0,
                trace=int(best[i]),
                lag=int(lags[i]),
                slope=float(found.slope[i]),
                error=float(found.error[i]),
                bits=float(found.bits[i]),
                terms=found.terms[i] if found.slope[i] > 0 else -found.terms[i],
                raised=raw > 0,
            )
        return self.pairs

    def typical_error(self) -> float:
        """See `Selection.error`."""
        noise = squares(self.base.error) / max(len(self.base.bins) - self.base.controls.cost, 1)
        return float(np.sqrt(noise / np.median(squares(self._x[:, 0]))))

    def _as_controls(self, place: int) -> Singles:
        if place not in self._nearby:
            parts = []
            for trace, lag in zip(self.traces, self.lags[place], strict=True):
                first = max(1, min(lag - NEARBY // 2, trace.longest - NEARBY + 1))
                lags = np.arange(first, min(first + NEARBY, trace.longest + 1))
                parts.append(np.empty((len(lags), len(self.base.bins)), np.float32))
                trace.at(self.sources[place], lags, self.base.bins, parts[-1])
            self._nearby[place] = self.base.controls.clear(np.concatenate(parts) * (NEARBY_SD * self.base.root))
        return np.concatenate([self._nearby[place], CERTAIN * self._x[place, None, self.pairs[place].trace]])

    def _opposes(self, x: Singles) -> bool:
        """Whether the target moves against `x` with no control at all.

        A channel that drives many is part of the news, and a negative slope may only be taking it back out.
        """
        root = self.base.root
        terms = (x - root * (x @ root) / (root @ root)) * self.base.level
        return bool(terms.sum() < -2 * np.sqrt(squares(terms)))
