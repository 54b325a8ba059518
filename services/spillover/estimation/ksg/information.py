"""Mutual information from nearest neighbours: the first estimator of Kraskov, Stögbauer and Grassberger (2004)."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.special import digamma

Ranks = NDArray[np.int32]


def mutual_information(x: NDArray[np.float64], neighbours: int) -> float:
    """In bits, between the ranks of two variables. `x` has no ties, and is sorted by the other."""
    order = np.argsort(x).astype(np.int32)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(x))
    nearer = _nearer(ranks, order, neighbours)
    seen = np.flatnonzero(nearer)
    return float((digamma(neighbours) + digamma(len(x)) - nearer[seen] @ digamma(seen + 1) / len(x)) / np.log(2))


@njit(cache=True, nogil=True)
def _nearer(ranks: Ranks, order: Ranks, neighbours: int) -> NDArray[np.int64]:
    """A histogram, over points and both axes, of how many others are nearer along the axis than the last neighbour."""
    size = len(ranks)
    nearer = np.zeros(size, np.int64)
    guess = int(np.sqrt(neighbours * size) / 2)
    for point in range(size):
        # Two counts in bulk bring the radius close, so that few single steps are left.
        radius = int(guess * np.sqrt((neighbours + 1) / (_within(ranks, point, guess) + 1)))
        rank, within = ranks[point], _within(ranks, point, radius)
        while within >= neighbours:
            within -= _ring(ranks, order, point, radius)
            radius -= 1
        while within < neighbours:
            radius += 1
            within += _ring(ranks, order, point, radius)
        nearer[min(point, radius - 1) + min(size - 1 - point, radius - 1)] += 1
        nearer[min(rank, radius - 1) + min(size - 1 - rank, radius - 1)] += 1
    return nearer


@njit(cache=True, nogil=True)
def _within(ranks: Ranks, point: int, radius: int) -> int:
    """The other points up to this distance, in the maximum norm. The casts keep the loop in 32-bit vectors."""
    strip = ranks[max(point - radius, 0) : point + radius + 1]
    low, width, count = np.int32(ranks[point] - radius), np.uint32(2 * radius), np.int32(-1)
    for other in range(len(strip)):
        count = np.int32(count + (np.uint32(strip[other] - low) <= width))
    return int(count)


@njit(cache=True, nogil=True, inline="always")
def _ring(ranks: Ranks, order: Ranks, point: int, radius: int) -> int:
    """The points at just this distance. Each rank has one point, so there are four to look at."""
    count, rank = 0, ranks[point]
    for step in (-radius, radius):
        if 0 <= point + step < len(ranks):
            count += abs(ranks[point + step] - rank) <= radius
        if 0 <= rank + step < len(ranks):
            count += abs(order[rank + step] - point) < radius
    return count
