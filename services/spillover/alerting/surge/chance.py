"""The chance of so many high scores, when their usual share is itself an estimate."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

FEWEST_HIGH = 4
"""Fewer high scores than this are never a surge."""


def log10_tail(high: Floats | Integers, size: Integers, share: Floats, weight: Floats) -> Floats:
    """A close upper bound on the beta-binomial chance of `high` or more: its first term, then a geometric series.

    `weight` is the number of messages that `share` is worth.
    """
    a, b, low = share * weight, (1 - share) * weight, size - high
    term = betaln(high + a, low + b) - betaln(a, b) - betaln(high + 1, low + 1) - np.log(size + 1)
    ratio = low * (high + np.maximum(a, 1)) / ((high + 1) * (np.maximum(low - 1, 0) + b))
    bound: Floats = np.minimum(term - np.log(np.maximum(1 - ratio, 1e-300)), 0) / np.log(10)
    return bound
