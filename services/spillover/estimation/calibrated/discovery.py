"""Which of the tested pairs are edges."""

import numpy as np
from numpy.typing import NDArray

from spillover.estimation.calibrated.loops import Floats

FIRST = 1 / 3
"""What the first discovery counts for. Data with no edge then shows one in a third as many runs as the rate."""
ENTER, STAY = 0.5, 4.0
"""Live, the multiples of the false-discovery rate at which a pair becomes an edge, and up to which it stays one."""


def q_values(weighted: Floats) -> Floats:
    """Benjamini and Hochberg's, for rising p-values that are each divided by its pair's share of the chance of error."""
    steps = weighted / (np.arange(len(weighted)) + FIRST)
    return np.minimum(np.minimum.accumulate(steps[::-1])[::-1], 1)


def established(q: Floats, rate: float, standing: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
    """`standing` marks the edges of the previous tick, and is `None` in batch."""
    return q <= (rate if standing is None else np.where(standing, min(STAY * rate, (1 + rate) / 2), ENTER * rate))
