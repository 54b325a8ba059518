"""A cheap look at every pair and lag, for the few that are worth the estimator's time.

It correlates polynomials of the source with the target's surprise and with that surprise's size, so it sees a U, a
threshold or a change of spread as well as a line.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray
from scipy.special import chdtri

from spillover.estimation.ksg.panel import TOP, Floats, Indices, Panel
from spillover.estimation.ksg.surprise import DEGREE, surprises
from spillover.estimation.method import Spread

_SOURCES_AT_ONCE, _LAGS_AT_ONCE = 32, 6
_BEYOND_CHANCE = 5
"""Pairs that are kept after those that stand out among all."""
_MOST = 200
_POLYNOMIALS = legvander(np.arange(-TOP, TOP + 1) / TOP, DEGREE)[:, 1:].astype(np.float32)

Singles = NDArray[np.float32]


class _Features(NamedTuple):
    """The rows in which the targets posted, in groups: by half, then by target."""

    bin: Indices
    starts: Indices
    values: Singles
    """(2, rows): the standard surprise, and its size."""


def screen(panel: Panel, targets: Sequence[int], spread: Spread) -> list[Indices]:
    """For each half of the days, its most promising pairs, best first: rows of source, target and lag."""
    features = _features(panel, targets, spread(surprises, panel, targets))
    batches = [range(first, first + _SOURCES_AT_ONCE) for first in range(0, len(panel.windows), _SOURCES_AT_ONCE)]
    scores, lags = np.concatenate(spread(_best_lags, (panel, features), batches), axis=-1)
    scores[:, np.arange(len(targets)), targets] = 0
    stands_out = chdtri(2 * DEGREE, 1 / (scores[0].size * panel.lags))
    shortlists = []
    for score, lag in zip(scores, lags, strict=True):
        count = min((score > stands_out).sum() + _BEYOND_CHANCE, (score > 0).sum(), _MOST)
        place, source = np.unravel_index(np.argsort(-score, axis=None, kind="stable")[:count], score.shape)
        shortlists.append(np.column_stack([source, np.take(targets, place), lag[place, source].astype(np.intp)]))
    return shortlists


def _features(panel: Panel, targets: Sequence[int], surprise: Sequence[Floats]) -> _Features:
    bins, values = [], []
    for half in range(2):
        for target, errors in zip(targets, surprise, strict=True):
            kept = panel.half(panel.posts[target].bin) == half
            features = np.stack([errors[kept], np.abs(errors[kept])])
            features = (features - features.mean(axis=1, keepdims=True)) / (features.std(axis=1, keepdims=True) + 1e-9)
            bins.append(panel.posts[target].bin[kept])
            values.append(features.astype(np.float32))
    return _Features(np.concatenate(bins), np.cumsum([0, *map(len, bins)]), np.hstack(values))


def _best_lags(shared: tuple[Panel, _Features], sources: range) -> Singles:
    """(2, halves, targets, sources): the highest chi-squared score of any lag, and that lag."""
    panel, (bins, starts, features) = shared
    shapes = _POLYNOMIALS[panel.windows[sources.start : sources.stop].T.astype(np.intp) + TOP]
    width, rows = shapes[0].size, np.diff(starts)[:, None]
    scores = []
    for shortest in range(1, panel.lags + 1, _LAGS_AT_ONCE):
        count = min(_LAGS_AT_ONCE, panel.lags + 1 - shortest)
        # From the longest of these lags to the shortest, a bin's sources lie side by side in memory.
        past = shapes[panel.lags + 1 - shortest - count :].ravel()
        sums = _products(past, width, count * width, bins, starts, features).reshape(len(rows), 2, count, width)
        # A source's spread over a target's rows hardly changes in half an hour, so the middle lag stands for all.
        total, square = _moments(past[count // 2 * width :], width, bins, starts).swapaxes(0, 1)
        variance = np.maximum(square - total**2 / rows.astype(np.float32), 0) + 1
        score = ((sums[:, 0] ** 2 + sums[:, 1] ** 2) / variance[:, None]).reshape(2, -1, count, len(shapes[0]), DEGREE)
        scores.append(sum(score[:, :, ::-1, :, degree] for degree in range(DEGREE)))
    every = np.concatenate(scores, axis=2)
    return np.stack([every.max(axis=2), every.argmax(axis=2) + 1], dtype=np.float32)


@njit(cache=True, nogil=True)
def _products(table: Singles, width: int, length: int, bins: Indices, starts: Indices, features: Singles) -> Singles:
    """(groups, 2, length): over each group's rows, the sum of a feature times the table from the row's bin on."""
    sums = np.zeros((len(starts) - 1, 2, length), np.float32)
    for group in range(len(sums)):
        first, second = sums[group, 0], sums[group, 1]
        for row in range(starts[group], starts[group + 1]):
            values, a, b = table[bins[row] * width :], features[0, row], features[1, row]
            for i in range(length):
                value = values[i]
                first[i] += a * value
                second[i] += b * value
    return sums


@njit(cache=True, nogil=True)
def _moments(table: Singles, width: int, bins: Indices, starts: Indices) -> Singles:
    """(groups, 2, width): over each group's rows, the sum of the table at the row's bin, and of its square."""
    sums = np.zeros((len(starts) - 1, 2, width), np.float32)
    for group in range(len(sums)):
        first, second = sums[group, 0], sums[group, 1]
        for row in range(starts[group], starts[group + 1]):
            values = table[bins[row] * width :]
            for i in range(width):
                value = values[i]
                first[i] += value
                second[i] += value * value
    return sums
