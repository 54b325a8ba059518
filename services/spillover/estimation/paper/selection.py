"""Greedy multivariate transfer entropy in one slice (Novelli et al. 2019), with the Gaussian estimator.

A Gaussian conditional mutual information is half the log of a ratio of residual variances, and without a transfer
2 × samples times it is chi-squared. The largest, the smallest and the k-th of independent such draws have closed
forms, so each test is the limit of its surrogate test and nothing is drawn. All targets take each step together.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import bdtrc, chdtrc, erfc

from spillover.estimation.series import BIN_MINUTES
from spillover.settings import EstimationSettings

ALPHA_SELECT = 0.01
"""Of the maximum and minimum statistics."""
ALPHA_FINAL = 0.05
"""Of the omnibus and sequential tests."""
_NOTHING = 1e-9
"""A share of a variable's variance that is only rounding."""
_TARGETS_AT_ONCE = 256

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


def transfers(settings: EstimationSettings, values: NDArray[np.float32]) -> Indices:
    """The source variables that pass every test in a slice: rows of source, target, lag in bins, and sign."""
    lags = settings.max_lag_minutes // BIN_MINUTES
    present, past = _embed(values, lags)
    varying = np.flatnonzero(present.any(axis=1))
    found = [np.empty((0, 3), np.intp)]
    for first in range(0, len(varying), _TARGETS_AT_ONCE):
        targets = varying[first : first + _TARGETS_AT_ONCE]
        own = _own_past(present[targets], past.reshape(len(values), lags, -1)[targets])
        chosen = _sources(targets, own, past, lags)
        found.extend(_survivors(targets, own, chosen, past))
    target, variable, sign = np.concatenate(found).T
    return np.column_stack([variable // lags, target, variable % lags + 1, sign])


def _embed(values: NDArray[np.float32], lags: int) -> tuple[Floats, Floats]:
    """(channels, samples) and (channels × lags, samples). Rows are centred, and of length 1 unless constant."""
    lagged = sliding_window_view(values.astype(np.float64), values.shape[1] - lags, axis=1)[:, ::-1]
    lagged = lagged - lagged.mean(axis=2, keepdims=True)
    lagged = _unit(lagged)
    return lagged[:, 0], lagged[:, 1:].reshape(-1, lagged.shape[2])


def _unit(vectors: Floats) -> Floats:
    length = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.where(length > 0, length, 1))


def _chance(statistic: Floats) -> Floats:
    """Of a chi-squared with one degree of freedom being larger."""
    return np.asarray(erfc(np.sqrt(statistic / 2)))


def _beats_maximum(gain: Floats, left: Floats, samples: int, candidates: int) -> NDArray[np.bool_]:
    """Whether explaining `gain` of the variance that is `left` is more than the best candidate would by luck."""
    statistic = -samples * np.log1p(-np.minimum(gain / np.maximum(left, _NOTHING), 1 - _NOTHING))
    return (left > _NOTHING) & (1 - (1 - _chance(statistic)) ** candidates < ALPHA_SELECT)


def _own_past(present: Floats, past: Floats) -> tuple[Floats, Floats]:
    """What is left of each target, (targets, samples), and a basis of its chosen lags, (targets, some, samples).

    A target that chose fewer lags than another has rows of zeros. Lag 1 is taken where none passes.
    """
    rows = np.arange(len(present))
    choosing = np.ones(len(present), bool)
    basis = []
    for step in range(past.shape[1]):
        gains = np.vecdot(past, present[:, None]) ** 2 / (np.vecdot(past, past) + _NOTHING)
        best = gains.argmax(axis=1)
        left = np.vecdot(present, present)
        choosing &= _beats_maximum(gains[rows, best], left, present.shape[1], past.shape[1] - step)
        if step and not choosing.any():
            break
        direction = _unit(past[rows, best * choosing]) * (choosing | (step == 0))[:, None]
        basis.append(direction)
        present = present - np.vecdot(present, direction)[:, None] * direction
        past = past - np.vecdot(past, direction[:, None])[..., None] * direction[:, None]
    return present, np.stack(basis, axis=1)


def _without(vectors: Floats, basis: Floats) -> Floats:
    """(targets, any, samples), less their parts along each target's orthonormal basis."""
    return np.asarray(vectors - vectors @ basis.mT @ basis)


def _sources(
    targets: Indices, own: tuple[Floats, Floats], past: Floats, lags: int
) -> Iterator[tuple[Indices, Indices]]:
    """Add each target's best variable while it beats the maximum statistic.

    Gives the places in `targets` of those that stop with 1 variable, and their variables; then with 2; and so on.
    """
    residual, basis = own
    covariance = residual @ past.T
    # The slope settles exact ties in favour of the first, whatever the rounding.
    variance = np.tile(np.vecdot(past, past) + _NOTHING * np.linspace(1, 2, len(past)), (len(targets), 1))
    for directions in basis.swapaxes(0, 1):
        used = np.flatnonzero(directions.any(axis=1))
        variance[used] -= (directions[used] @ past.T) ** 2
    going = np.arange(len(targets))
    variance.reshape(len(targets), -1, lags)[going, targets] = np.inf
    chosen = np.empty((len(targets), 0), np.intp)
    while len(going):
        gains = covariance**2 / variance
        left = np.vecdot(residual, residual)
        best = gains.argmax(axis=1)
        gain = gains[np.arange(len(best)), best]
        passes = _beats_maximum(gain, left, past.shape[1], len(past) - lags - chosen.shape[1])
        passes &= chosen.shape[1] < len(past) - lags
        if chosen.shape[1]:
            yield going[~passes], chosen[~passes]
        going, residual, basis, best = going[passes], residual[passes], basis[passes], best[passes]
        direction = _unit(_without(past[best, None], basis))
        along = np.vecdot(residual[:, None], direction)
        shared = direction[:, 0] @ past.T
        residual = residual - along * direction[:, 0]
        covariance = covariance[passes] - along * shared
        variance = variance[passes] - shared**2
        basis = np.concatenate([basis, direction], axis=1)
        chosen = np.column_stack([chosen[passes], best])


def _survivors(
    targets: Indices, own: tuple[Floats, Floats], chosen: Iterator[tuple[Indices, Indices]], past: Floats
) -> Iterator[Indices]:
    """Drop each target's weakest variable until one beats the minimum statistic, then make the final tests.

    Gives rows of target, variable and sign.
    """
    residual, basis = own
    pruned = (np.empty(0, np.intp), np.empty((0, 0), np.intp))
    for places, variables in reversed(list(chosen)):
        size = variables.shape[1]
        places = np.concatenate([places, pruned[0]])
        variables = np.concatenate([variables, pruned[1].reshape(len(pruned[0]), size)])
        if not len(places):
            continue
        each, together, signs = _contributions(residual[places], _without(past[variables], basis[places]))
        stays = _chance(each.min(axis=1)) ** size < ALPHA_SELECT
        passes = _sequential(each) & (stays & (chdtrc(size, together) < ALPHA_FINAL))[:, None]
        yield np.column_stack([targets[places][passes.nonzero()[0]], variables[passes], signs[passes]])
        others = np.arange(size) != each.argmin(axis=1)[:, None]
        pruned = places[~stays], variables[others & ~stays[:, None]]


def _contributions(residual: Floats, variables: Floats) -> tuple[Floats, Floats, Indices]:
    """The statistic of each variable given the others, that of all together, and the signs of their coefficients."""
    samples = residual.shape[1]
    orthonormal, triangle = np.linalg.qr(variables.mT)
    inverse = np.linalg.inv(triangle)
    along = np.vecdot(orthonormal.mT, residual[:, None])
    coefficients = np.vecdot(inverse, along[:, None])
    explained = np.vecdot(along, along)
    left = np.maximum(np.vecdot(residual, residual) - explained, _NOTHING)
    each = samples * np.log1p(coefficients**2 / np.vecdot(inverse, inverse) / left[:, None])
    return each, samples * np.log1p(explained / left), np.sign(coefficients).astype(np.intp)


def _sequential(statistics: Floats) -> NDArray[np.bool_]:
    """From the largest down, each must beat the draw of the same rank, and the first to fail ends it."""
    size = statistics.shape[1]
    order = np.argsort(-statistics, axis=1, kind="stable")
    beats = bdtrc(np.arange(size), size, _chance(np.take_along_axis(statistics, order, 1))) < ALPHA_FINAL
    return np.take_along_axis(np.logical_and.accumulate(beats, axis=1), order.argsort(axis=1), 1)
