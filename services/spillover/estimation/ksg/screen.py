"""A cheap look at every pair and lag, for the few that are worth the estimator's time.

It correlates polynomials of the source with the target's surprise and with that surprise's size, so it sees a U, a
threshold or a change of spread as well as a line.
"""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.sparse import csr_array
from scipy.special import chdtri

from spillover.estimation.ksg.panel import TOP, Floats, Indices, Panel
from spillover.estimation.ksg.surprise import DEGREE, surprises
from spillover.estimation.method import Spread

_SOURCES_AT_ONCE = 16
_BEYOND_CHANCE = 5
"""Pairs that are kept after those that stand out among all."""
_MOST = 200
_POLYNOMIALS = legvander(np.arange(-TOP, TOP + 1) / TOP, DEGREE)[:, 1:].astype(np.float32)


def screen(panel: Panel, targets: Sequence[int], spread: Spread) -> list[Indices]:
    """For each half of the days, its most promising pairs, best first: rows of source, target and lag."""
    weights = _weights(panel, targets, spread(surprises, panel, targets))
    batches = [range(first, first + _SOURCES_AT_ONCE) for first in range(0, len(panel.windows), _SOURCES_AT_ONCE)]
    scores, lags = np.concatenate(spread(_best_lags, (panel, weights), batches), axis=-1)
    scores[:, np.arange(len(targets)), targets] = 0
    stands_out = chdtri(2 * DEGREE, 1 / (scores[0].size * panel.lags))
    shortlists = []
    for score, lag in zip(scores, lags, strict=True):
        count = min((score > stands_out).sum() + _BEYOND_CHANCE, (score > 0).sum(), _MOST)
        place, source = np.unravel_index(np.argsort(-score, axis=None, kind="stable")[:count], score.shape)
        shortlists.append(np.column_stack([source, np.take(targets, place), lag[place, source].astype(np.intp)]))
    return shortlists


def _weights(panel: Panel, targets: Sequence[int], surprise: Sequence[Floats]) -> list[csr_array]:
    """Three of (halves × targets, bins): 1 where the target posted, its standard surprise, and that one's size."""
    bins, values = [], []
    for half in range(2):
        for target, errors in zip(targets, surprise, strict=True):
            kept = panel.half(panel.posts[target].bin) == half
            features = np.stack([errors[kept], np.abs(errors[kept])])
            features = (features - features.mean(axis=1, keepdims=True)) / (features.std(axis=1, keepdims=True) + 1e-9)
            bins.append(panel.posts[target].bin[kept])
            values.append(np.vstack([np.ones(kept.sum()), features]).astype(np.float32))
    layout = np.concatenate(bins), np.cumsum([0, *map(len, bins)])
    return [csr_array((row, *layout), shape=(len(bins), panel.crowd.shape[1])) for row in np.hstack(values)]


def _best_lags(shared: tuple[Panel, list[csr_array]], sources: range) -> Floats:
    """(2, halves, targets, sources): the highest chi-squared score of any lag, and that lag."""
    panel, (posted, *features) = shared
    shapes = _POLYNOMIALS[panel.windows[sources.start : sources.stop].T.astype(np.intp) + TOP]
    shapes = shapes.reshape(len(shapes), -1)
    squares, rows = shapes**2, posted.sum(axis=1)[:, None]
    scores = []
    for lag in range(1, panel.lags + 1):
        then = slice(panel.lags - lag, -lag)
        variance = posted @ squares[then] - (posted @ shapes[then]) ** 2 / rows
        score = sum((feature @ shapes[then]) ** 2 for feature in features) / (np.maximum(variance, 0) + 1)
        scores.append(score.reshape(2, len(rows) // 2, -1, DEGREE).sum(axis=-1))
    return np.stack([np.max(scores, axis=0), np.argmax(scores, axis=0) + 1])
