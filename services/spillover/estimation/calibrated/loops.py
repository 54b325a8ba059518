"""The loops that NumPy cannot express. Each costs the same however much empty time lies between messages."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]


@njit(cache=True, nogil=True, fastmath={"contract"})
def accumulate(values: Floats, kept: Floats) -> Floats:
    """For each place, the sum of the values before it. Only the share `kept[i]` survives the step into place i."""
    sums = np.empty(len(values))
    total = last = 0.0
    for i in range(len(values)):
        # In this form, one instruction is all that waits for the step before.
        total = total * kept[i] + last * kept[i]
        sums[i], last = total, values[i]
    return sums


@njit(cache=True, nogil=True)
def read(bins: Ints, values: Singles, fading: Singles, lags: Ints, at: Ints, out: Singles) -> None:
    """Fills `out` (lags, at) with the latest of one channel's `values` at each lag before `at`, faded by its age."""
    oldest, latest = len(fading) - 1, np.empty(len(at), np.int64)
    for k in range(len(lags)):
        passed = 0
        for i in range(len(at)):
            then = at[i] - lags[k]
            passed = _back(bins, latest[i], then) if k else _forward(bins, passed, then)
            latest[i], place = passed, np.uint64(passed - 1)
            out[k, i] = values[place] * fading[np.uint64(min(then - bins[place], oldest))] if passed else 0


@njit(cache=True, nogil=True)
def _forward(bins: Ints, passed: int, then: int) -> int:
    """How many bins are no later than `then`, given that `passed` are.

    It counts four at a time, since the processor would guess a branch for each wrong. Unsigned places save a check.
    """
    while passed + 4 <= len(bins):
        step = 0
        for ahead in range(4):
            step += bins[np.uint64(passed + ahead)] <= then
        passed += step
        if step < 4:
            return passed
    while passed < len(bins) and bins[passed] <= then:
        passed += 1
    return passed


@njit(cache=True, nogil=True)
def _back(bins: Ints, passed: int, then: int) -> int:
    """The same, given that no more than `passed` are. The first step is the likeliest, and takes no branch."""
    if passed:
        passed -= bins[np.uint64(passed - 1)] > then
    while passed and bins[np.uint64(passed - 1)] > then:
        passed -= 1
    return passed


@njit(cache=True, nogil=True, fastmath={"contract"})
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


@njit(cache=True, nogil=True, fastmath={"contract"})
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
