"""What is left of a target once its own past, the time of day, the news and other sources have had their say."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.signal import lfilter

from spillover.estimation.ksg.panel import DAY, Floats, Panel

DEGREE = 3
"""Of the polynomials that stand for any smooth function of a source."""
_OWN_HALF_LIVES = (1, 4, 16, 64)
"""In posts."""
_CROWD_HALF_LIVES = (1, 4, 24)
"""In bins."""
_QUIET_CROWD = 3
"""Posts of level 0 that a crowd's mean starts from."""


def surprises(panel: Panel, target: int, source: int | None = None, rivals: Sequence[tuple[int, int]] = ()) -> Floats:
    """The target's level less its expected value, over its expected spread, in each bin in which it posted.

    The `source` under test is kept out of the news. `rivals` are other sources to condition on, each with its lag.
    """
    own = panel.posts[target]
    angle = 2 * np.pi / DAY * own.bin
    earlier = np.append(0, own.level[:-1])
    controls = np.column_stack(
        [
            np.ones(len(angle)),
            own.count**-0.5,
            np.sin(angle),
            np.cos(angle),
            *(_fading(earlier, life) for life in _OWN_HALF_LIVES),
            *(_fading(np.abs(earlier) - np.abs(earlier).mean(), life) for life in _OWN_HALF_LIVES[1:3]),
            *_news(panel, target, source),
            *(legvander(panel.past(rival, lag, own.bin), DEGREE)[:, 1:] for rival, lag in rivals),
        ]
    )
    error = own.level - _fitted(controls, own.level)
    size = np.abs(error)
    return np.asarray(error / np.maximum(_fitted(controls, size), size.mean() / 2 + 1e-9))


def _fading(values: Floats, half_life: float) -> Floats:
    return np.asarray(lfilter([1], [1, -(2 ** (-1 / half_life))], values))


def _news(panel: Panel, target: int, source: int | None) -> list[Floats]:
    """The other channels' number and mean level: in the target's own bins, and up to them."""
    crowd = panel.crowd.copy()
    for own in (panel.posts[channel] for channel in (target, source) if channel in panel.posts):
        crowd[0, own.bin] -= 1
        crowd[1, own.bin] -= own.level
    bins = panel.posts[target].bin
    sums = [crowd[:, bins], *(_fading(crowd, life)[:, bins] for life in _CROWD_HALF_LIVES)]
    return [*(level / (count + _QUIET_CROWD) for count, level in sums), *(np.log1p(count) for count, _ in sums[1:])]


def _fitted(controls: Floats, values: Floats) -> Floats:
    return np.asarray(controls @ np.linalg.lstsq(controls, values, rcond=1e-8)[0])
