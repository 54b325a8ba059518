"""Picks a target's sources one by one, and tests each given the others."""

from dataclasses import dataclass

import numpy as np

from spillover.estimation.calibrated.baseline import Baseline, orthonormal, without
from spillover.estimation.calibrated.candidates import Trace, candidates
from spillover.estimation.calibrated.loops import Floats, Ints
from spillover.estimation.calibrated.significance import Test, test

ADMIT = 0.001


@dataclass(frozen=True)
class Shortlist:
    target: int
    bins: Ints
    baseline: Baseline
    sources: Ints


def select(traces: tuple[Trace, ...], shortlist: Shortlist) -> list[Test]:
    base = shortlist.baseline
    values = without(
        candidates(traces, np.append(shortlist.sources, shortlist.target), shortlist.bins) * base.root, base.basis
    )

    def given(chosen: list[int], tested: list[int]) -> dict[int, Test]:
        x, y, controls = values[[*tested, -1]], base.error, len(base.basis)
        if chosen:
            basis = orthonormal(np.concatenate(values[chosen]))
            x, y, controls = without(x, basis), without(y, basis), controls + len(basis)
        return dict(zip(tested, test(x[:-1], x[-1], y, shortlist.bins, controls, traces), strict=True))

    chosen: list[int] = []
    rest = list(range(len(shortlist.sources)))
    tests: dict[int, Test] = {}
    while rest:
        tests |= given(chosen, rest)
        best = min(rest, key=lambda place: (tests[place].p, -tests[place].bits))
        if tests[best].p > ADMIT:
            break
        chosen.append(best)
        rest.remove(best)
    while len(chosen) > 1:
        for place in chosen:
            tests |= given([other for other in chosen if other != place], [place])
        worst = max(chosen, key=lambda place: tests[place].p)
        if tests[worst].p <= ADMIT:
            break
        chosen.remove(worst)
        if len(chosen) == 1:
            tests |= given([], chosen)
    return [tests[place] for place in range(len(shortlist.sources))]
