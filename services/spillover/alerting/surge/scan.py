"""The test. It counts a window's messages above each of a few levels, so it holds for any distribution of scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spillover.alerting.surge.chance import FEWEST_HIGH, Floats, Integers, log10_tail
from spillover.alerting.surge.scales import SCALES, microseconds

_LEAST_RATIO = 1.3
"""Of the count to the usual one."""
_LEAST_TESTS = 1


@dataclass(frozen=True)
class Posts:
    """Scored messages, by subject and then time."""

    subjects: Integers
    times: Integers
    """In microseconds since the day began. Earlier messages only fill windows."""
    above: NDArray[np.bool_]
    """(messages, levels)"""
    shares: Floats
    """(messages, levels): how often a message of that channel, at that hour, is above the level."""
    weights: Floats
    tests: Floats
    """(scales, messages): how many windows its subject has in a usual week."""


class Window(NamedTuple):
    """The posts from `first` to `last`, of which too many are above a level."""

    strength: float
    """Chance gives a window like it, on this scale, less than about once in 10 to this power weeks."""
    last: int
    first: int
    level: int


def scan(posts: Posts, pace: str, bar: float) -> Iterator[Window]:
    """For each message that ends a window of this strength or more, the strongest such window."""
    # Subjects lie end to end on one axis, too far apart to share a window.
    stride = 4 * int(np.abs(posts.times).max() + microseconds(SCALES[-1].span))
    places = posts.subjects * stride + posts.times
    counts, usual, weights = _running(posts.above), _running(posts.shares), _running(posts.weights)
    found: list[Window] = []
    for number, scale in enumerate(SCALES):
        if scale.pace != pace:
            continue
        firsts = np.searchsorted(places, places - microseconds(scale.span), "right")
        lasts = np.flatnonzero((np.arange(len(places)) - firsts + 1 >= scale.fewest) & (posts.times >= 0))
        # Today's windows are added, so that a channel that wakes up does not get more chances than it pays for.
        today = np.arange(len(lasts)) - np.searchsorted(posts.subjects[lasts], posts.subjects[lasts])
        tests = posts.tests[number, lasts] + today + _LEAST_TESTS
        high, expected = (sums[lasts + 1] - sums[firsts[lasts]] for sums in (counts, usual))
        row, level = np.nonzero(posts.above[lasts] & (high >= FEWEST_HIGH) & (high > _LEAST_RATIO * expected))
        last, first = lasts[row], firsts[lasts[row]]
        size = last - first + 1
        weight = (weights[last + 1] - weights[first]) / size
        strength = -log10_tail(high[row, level], size, expected[row, level] / size, weight) - np.log10(tests[row])
        # Running sums end in digits that depend on the other channels.
        columns = ((strength - scale.handicap).round(6), last, first, level)
        found += map(Window, *(column[columns[0] >= bar].tolist() for column in columns))
    yield from {window.last: window for window in sorted(found)}.values()


def _running(values: Floats | NDArray[np.bool_]) -> Floats:
    return np.concatenate([np.zeros((1, *values.shape[1:])), values.cumsum(axis=0)])
