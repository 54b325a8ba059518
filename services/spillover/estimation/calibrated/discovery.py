"""Which of the tested pairs are edges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spillover.estimation.calibrated.loops import Floats
from spillover.estimation.calibrated.selection import Pair
from spillover.settings import EstimationSettings

FIRST = 1 / 8
"""What the first discovery counts for. Data with no edge then shows one in about an eighth as many runs as the rate,
which leaves room for news that the controls miss."""
ENTER, STAY = 0.5, 4.0
"""Live, the multiples of the false-discovery rate at which a pair becomes an edge, and up to which it stays one."""


class Lead(NamedTuple):
    pair: Pair
    q: float
    established: bool


def rank(pairs: Sequence[Pair], settings: EstimationSettings, live: bool) -> list[Lead]:
    """The edges and then the leads, best first."""
    rate = settings.false_discovery_rate
    # Halfway to 1 at most, or under a lax rate an edge would never fall.
    enter, stay = (ENTER * rate, min(STAY * rate, (1 + rate) / 2)) if live else (rate, rate)
    pairs = sorted(pairs, key=lambda pair: (pair.p / pair.share, -pair.bits))
    qs = q_values(np.array([pair.p / pair.share for pair in pairs])).tolist()
    leads = [Lead(pair, q, q <= (stay if pair.standing else enter)) for pair, q in zip(pairs, qs, strict=True)]
    edges = [lead for lead in leads if lead.established]
    return edges + [lead for lead in leads if not lead.established][: settings.leads]


def q_values(weighted: Floats) -> Floats:
    """Benjamini and Hochberg's, for rising p-values, each divided by its pair's share of the chance of error."""
    steps = weighted / (np.arange(len(weighted)) + FIRST)
    return np.minimum(np.minimum.accumulate(steps[::-1])[::-1], 1)
