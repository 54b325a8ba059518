"""The loops that NumPy cannot express. Each costs the same however much empty time lies between messages."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]


@njit(cache=True, nogil=True)
def accumulate(values: Floats, kept: Floats) -> Floats:
    """For each place, the sum of the values before it. Only the share `kept[i]` survives the step into place i."""
    sums = np.empty(len(values))
    total = 0.0
    for i in range(len(values)):
        total *= kept[i]
        sums[i] = total
        total += values[i]
    return sums


@njit(cache=True, nogil=True)
def read(bins: Ints, values: Singles, fading: Singles, lags: Ints, at: Ints, out: Singles) -> None:
    """Fills `out` (lags, at) with the latest of one channel's `values` at each lag before `at`, faded by its age."""
    oldest, latest = len(fading) - 1, np.empty(len(at), np.int64)
    passed = i = 0
    # Without a branch, which the processor would guess wrong half the time. Unsigned places need no check for wrapping.
    while i < len(at) and passed < len(bins):
        before = 1 * (bins[np.uint64(passed)] <= at[np.uint64(i)] - lags[0])
        latest[np.uint64(i)] = passed - 1
        passed, i = passed + before, i + 1 - before
    latest[i:] = passed - 1
    for k in range(len(lags)):
        for i in range(len(at)):
            then, place = at[i] - lags[k], latest[i]
            if k and len(bins):
                place -= (place >= 0) & (bins[place] > then)
                while place >= 0 and bins[place] > then:
                    place -= 1
                latest[i] = place
            out[k, i] = values[place] * fading[np.uint64(min(then - bins[place], oldest))] if place >= 0 else 0


@njit(cache=True, nogil=True)
def agreement(terms: Singles, stretch: Ints) -> Floats:
    """For each vector of terms: the sum of the products of different terms of one stretch, and its chance SD."""
    found = np.zeros((2, len(terms)))
    for vector in range(len(terms)):
        total = crossed = every = squares = 0.0
        for i in range(len(stretch)):
            same = np.float64(stretch[i] == stretch[max(i - 1, 0)])
            squares += (1 - same) * crossed**2
            term, total = terms[vector, i], total * same
            crossed = crossed * same + 2 * term * total
            every += 2 * term * total
            total += term
        found[0, vector], found[1, vector] = every, np.sqrt(squares + crossed**2)
    return found


@njit(cache=True, nogil=True)
def sweep(
    bins: Ints,
    sources: Ints,
    values: Singles,
    fading: Singles,
    at: Ints,
    targets: Ints,
    errors: Singles,
    shape: tuple[int, int],
) -> Singles:
    """(2, targets, sources): the sum of each target's error times each source's value, and that of its square.

    Both the sources' changes (`bins`) and the targets' rows (`at`) are in order of time.
    """
    # A whole number of vector registers wide, so that no source is left to a slower loop.
    state = np.zeros(-(-shape[1] // 16) * 16, np.float32)
    sums = np.zeros((2, shape[0], len(state)), np.float32)
    oldest = len(fading) - 1
    passed = 0
    for i in range(len(at)):
        now = at[i]
        if i > 0 and now != at[i - 1] and oldest > 0:
            kept = fading[min(now - at[i - 1], oldest)]
            for source in range(len(state)):
                faded = state[source] * kept
                # Subnormal numbers are slow.
                state[source] = faded if abs(faded) > np.float32(1e-9) else np.float32(0)
        while passed < len(bins) and bins[passed] <= now:
            state[np.uint64(sources[passed])] = values[passed] * fading[np.uint64(min(now - bins[passed], oldest))]
            passed += 1
        total, squares, error = sums[0, targets[i]], sums[1, targets[i]], errors[i]
        for source in range(len(state)):
            product = error * state[source]
            total[source] += product
            squares[source] += product * product
    return sums[:, :, : shape[1]]


def decay(bins: Ints, half_life: float) -> Floats:
    """What survives from each bin to the next, for `accumulate`."""
    return np.exp2(np.clip(np.diff(bins, prepend=bins[:1]) / -half_life, -60, 0))


def fading(half_life: float) -> Singles:
    """What is left after 0, 1, 2... bins, down to nothing, for `read` and `sweep`."""
    return np.append(np.exp2(-np.arange(int(16 * half_life)) / half_life), 0).astype(np.float32)
