"""Picks a target's sources one by one, and tests each given the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from spillover.estimation.calibrated.baseline import CERTAIN, Baseline, Controls
from spillover.estimation.calibrated.loops import Floats, Ints, Singles
from spillover.estimation.calibrated.significance import fit, outbursts, price, slopes, squares
from spillover.estimation.calibrated.traces import Trace

ADMIT = 0.001
"""The p-value up to which a source becomes a control for the others."""
INCUMBENT = 100
"""Live, how many times smaller a rival's p-value must be for it to be chosen before a standing edge's source."""
NEARBY, NEARBY_SD = 6, 0.15
"""How many lags of each of its traces are then controls, and the prior SD of all but the best."""


@dataclass(frozen=True)
class Shortlist:
    baseline: Baseline
    sources: Ints
    lags: Ints
    """(sources, traces)"""
    shares: Floats
    """Of the chance of error."""
    standing: set[int]
    """The target's sources at the previous tick."""


@dataclass(frozen=True)
class Pair:
    """The test of one source of one target."""

    source: int
    target: int
    p: float
    share: float
    standing: bool
    trace: int
    lag: int
    sign: int
    slope: float
    """Of the target's plain scores. It may lack the sign where the effect is within its error."""
    error: float
    bits: float
    terms: Singles
    """Each of the target's rows' part of the evidence, positive where it agrees with the sign."""
    raised: NDArray[np.bool_]
    """The rows before which the source was above its usual."""


@dataclass(frozen=True)
class Selection:
    target: int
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
        admitted = [place for place in rest if pairs[place].p <= ADMIT]
        if not admitted:
            break
        best = min(admitted, key=lambda place: _precedence(pairs[place]))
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
    return Selection(shortlist.baseline.target, list(target.pairs.values()), target.typical_error())


def _precedence(pair: Pair) -> tuple[float, float]:
    """Of two sources that say nearly the same, the first to be chosen takes all, so a standing one keeps its place."""
    return pair.p / (INCUMBENT if pair.standing else 1), -pair.bits


class _Target:
    """A target with its shortlisted sources, each known by its place on the list."""

    def __init__(self, traces: Sequence[Trace], shortlist: Shortlist) -> None:
        self.traces, self.base, self.listed = traces, shortlist.baseline, shortlist
        self.pairs: dict[int, Pair] = {}
        self._longest = np.array([trace.longest for trace in traces])
        self._budgets = np.array([trace.form.budget for trace in traces])
        self._bursts = outbursts(self.base.level, self.base.bins)
        self._nearby: dict[int, Singles] = {}
        self._own: dict[tuple[int, int], Singles] = {}
        # (sources, traces + 1, rows), with the window first, a second time at its next lag.
        raw = np.empty((len(self.listed.sources), len(traces) + 1, len(self.base.bins)), np.float32)
        for source, lags, out in zip(self.listed.sources.tolist(), self.listed.lags, raw, strict=True):
            traces[0].at(source, np.array([lags[0], lags[0] + 1]), self.base.bins, out[:2])
            for place in range(1, len(traces)):
                traces[place].at(source, lags[place : place + 1], self.base.bins, out[place + 1 : place + 2])
        raw[:, :2] = raw[:, 1::-1]
        cleared = self.base.controls.clear(np.multiply(raw, self.base.root, out=raw))
        self._raw, self._x = raw[:, 1:], cleared[:, 1:]
        # Neighbouring lags of a fading trace are as alike as one bin's fading leaves them.
        self._links = np.tile([trace.fading[:2].min() for trace in traces], (len(raw), 1)).astype(np.float64)
        self._links[:, 0] = np.vecdot(cleared[:, 0], cleared[:, 1]) / np.sqrt(squares(cleared[:, :2]).prod(axis=1))

    def test(self, places: list[int], given: list[int]) -> dict[int, Pair]:
        """Tests some sources afresh given others, and gives the latest test of each."""
        x, y, plain, cost = self._x[places], self.base.error, self.base.plain, self.base.controls.cost
        others = Controls(np.concatenate([self._as_controls(place) for place in given])) if given else None
        if others:
            x, y, plain, cost = others.clear(x), others.clear(y), others.clear(plain), cost + others.cost
        z = (x @ y) / np.sqrt(x**2 @ y**2 + 1e-4).astype(np.float64)
        prices = price(z, self._links[places], self._longest, self._budgets)
        each, best = np.arange(len(places)), np.argmin(np.log(prices / (1 + np.abs(z))) - z**2 / 2, axis=1)
        lags = self.listed.lags[places, best]
        x = self._unmirrored(x[each, best], best, lags, others)
        found = fit(x, y, self.base.bins, self._bursts, cost)
        slope, error = slopes(x, plain, found.looseness)
        p = np.minimum(ndtr(-found.z * np.sign(z[each, best])) * prices[each, best], 1)
        for i, place in enumerate(places):
            source, raw = int(self.listed.sources[place]), self._raw[place, best[i]]
            self.pairs[place] = Pair(
                source=source,
                target=self.base.target,
                p=float(p[i]) if found.slope[i] > 0 or self._opposes(raw) else 1.0,
                share=float(self.listed.shares[place]),
                standing=source in self.listed.standing,
                trace=int(best[i]),
                lag=int(lags[i]),
                sign=int(np.sign(found.slope[i])),
                slope=float(slope[i]),
                error=float(error[i]),
                bits=float(found.bits[i]),
                terms=found.terms[i] if found.slope[i] > 0 else -found.terms[i],
                raised=raw > 0,
            )
        return self.pairs

    def typical_error(self) -> float:
        """See `Selection.error`."""
        noise = squares(self.base.error) / max(len(self.base.bins) - self.base.controls.cost, 1)
        return float(np.sqrt(noise / median(squares(self._x[:, 0]).tolist())))

    def _unmirrored(self, x: Singles, traces: Ints, lags: Ints, others: Controls | None) -> Singles:
        """Takes the target's own trace out of each source's, as far as the two are alike: a mirror adds nothing."""
        keys = list(zip(traces.tolist(), lags.tolist(), strict=True))
        if new := [key for key in dict.fromkeys(keys) if key not in self._own]:
            own = np.array([self.traces[trace].lagged(self.base.target, lag, self.base.bins) for trace, lag in new])
            self._own |= zip(new, self.base.controls.clear(own * self.base.root), strict=True)
        mirror = np.array([self._own[key] for key in keys])
        mirror = others.clear(mirror) if others else mirror
        shared = np.vecdot(x, mirror)
        slope = shared / (np.vecdot(mirror, mirror) + 1e-12)
        return np.asarray(x - (slope * (slope * shared / squares(x))).astype(np.float32)[:, None] * mirror)

    def _as_controls(self, place: int) -> Singles:
        """A chosen source's best trace in full, and its other traces and nearby lags in part."""
        if place not in self._nearby:
            parts = []
            for trace, lag in zip(self.traces, self.listed.lags[place], strict=True):
                first = max(1, min(lag - NEARBY // 2, trace.longest - NEARBY + 1))
                lags = np.arange(first, min(first + NEARBY, trace.longest + 1))
                parts.append(np.empty((len(lags), len(self.base.bins)), np.float32))
                trace.at(self.listed.sources[place], lags, self.base.bins, parts[-1])
            self._nearby[place] = self.base.controls.clear(np.concatenate(parts) * (NEARBY_SD * self.base.root))
        return np.concatenate([self._nearby[place], CERTAIN * self._x[place, None, self.pairs[place].trace]])

    def _opposes(self, x: Singles) -> bool:
        """Whether the target moves against `x` with no control at all.

        A channel that drives many is part of the news, and a negative slope may only be taking it back out.
        """
        root = self.base.root
        terms = (x - root * (x @ root) / (root @ root)) * self.base.level
        return bool(terms.sum() < -2 * np.sqrt(squares(terms)))
