"""The three loops that NumPy cannot express. Each costs the same however much empty time lies between messages."""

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
    oldest = len(fading) - 1
    passed = 0
    for i in range(len(at)):
        while passed < len(bins) and bins[passed] < at[i]:
            passed += 1
        latest = passed - 1
        for k in range(len(lags)):
            then = at[i] - lags[k]
            while latest >= 0 and bins[latest] > then:
                latest -= 1
            out[k, i] = values[latest] * fading[min(then - bins[latest], oldest)] if latest >= 0 else 0


@njit(cache=True, nogil=True)
def sweep(
    bins: Ints,
    sources: Ints,
    values: Singles,
    fading: Singles,
    at: Ints,
    targets: Ints,
    errors: Singles,
    sums: Singles,
    squares: Singles,
    state: Singles,
) -> None:
    """Adds each target's error times each source's value to `sums` (targets, sources), and its square to `squares`.

    Both the sources' changes (`bins`) and the targets' rows (`at`) are in order of time.
    """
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
            state[sources[passed]] = values[passed] * fading[min(now - bins[passed], oldest)]
            passed += 1
        target, error = targets[i], errors[i]
        for source in range(len(state)):
            product = error * state[source]
            sums[target, source] += product
            squares[target, source] += product * product


def decay(bins: Ints, half_life: float) -> Floats:
    """What survives from each bin to the next, for `accumulate`."""
    return np.exp2(np.clip(np.diff(bins, prepend=bins[:1]) / -half_life, -60, 0))


def fading(half_life: float) -> Singles:
    """What is left after 0, 1, 2... bins, down to nothing, for `read` and `sweep`."""
    return np.append(np.exp2(-np.arange(int(16 * half_life)) / half_life), 0).astype(np.float32)
