"""What a group of channels reacts to together, as each of them could see it in the others' past.

Only the past is used. The others' present and future may be a channel's own doing, or its mirror's, and conditioning
on them makes false edges.
"""

from dataclasses import dataclass

import numpy as np

from spillover.estimation.calibrated.loops import Floats, Ints, Singles, accumulate, decay, fading, read
from spillover.estimation.calibrated.rows import DAY, Rows

Views = tuple[tuple[float, tuple[int, ...]], ...]
"""Half-lives, each with the lags at which it is read, from 1 up. All are in bins."""

PROMPT: Views = ((1.5, (1,)), (4, (1,)), (16, (1,)))
DELAYED: Views = ((1.5, (1, 3, 6)), (4, (1, 12, 20)), (16, (1,)), (96, (1,)))
ACTIVITY: Views = ((1.5, (1, 4)), (4, (1,)), (16, (1,)))
FORETOLD: Views = ((10, (1,)),)
FEWEST = 3
"""Channels that must seem to follow the others. With fewer, what they share cannot be told from edges."""
EARLY = 4
"""Channels that must run ahead of the rest to count as early with the news, and not as driving it."""
CALM = 5
"""The weight of a level of 0 in every mean of the others, so that one of few rows stays small."""
AVERAGE = 8
"""The weight of a loading of 1 in each channel's estimate of its own."""
DRIVE_SD, LEVEL_SD, ACTIVITY_SD, EARLY_SD = 0.4, 0.18, 0.06, 0.3
"""How large a coefficient one channel is likely to need, beyond the pooled drive."""
HINT = 1.0
"""The z-score from which a channel seems to follow or to lead."""


@dataclass(frozen=True)
class News:
    drive: Floats
    """How far news has moved each row's level."""
    signs: list[Singles]
    """Each (some, rows): controls for a channel that takes news in its own way, times the SDs of their coefficients."""


def news(rows: Rows) -> News:
    """One pooled regression on the other channels' level and activity, in which each counts as far as it follows."""
    crowd = _Crowd(rows)
    levels = crowd.levels(np.ones(len(rows.bin)), PROMPT)
    if not _enough(_agreement(rows, _errors(rows) * levels.sum(axis=0)), FEWEST):
        return News(np.zeros(len(rows.bin)), [])
    activity = _activity(crowd)
    _, loading = _follow(rows, np.concatenate([levels, activity]), 1.0)
    levels = crowd.levels(loading, DELAYED)
    drive, loading = _follow(rows, np.concatenate([levels, activity]), loading)
    levels *= LEVEL_SD
    activity *= ACTIVITY_SD
    signs = [(DRIVE_SD * drive[None]).astype(np.float32), levels, activity]
    if (voice := _early(rows.less(drive * loading), loading)) is not None:
        signs.append(EARLY_SD * crowd.levels(voice, DELAYED))
    return News(drive * loading, signs)


class _Crowd:
    """Sums over the other channels' earlier rows."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        bins = rows.bin[rows.in_time]
        opens = np.diff(bins, prepend=bins[0] - 1) != 0
        self.bins, self._place = bins[opens], np.empty_like(bins)
        self._place[rows.in_time] = np.cumsum(opens) - 1
        self._kept: dict[float, tuple[Floats, Floats]] = {}

    def sums(self, values: Floats, views: Views) -> Singles:
        """(views, rows)"""
        totals, done = np.bincount(self._place, values).astype(np.float64), 0
        sums = np.empty((sum(len(lags) for _, lags in views), len(values)), np.float32)
        for life, lags in views:
            if life not in self._kept:
                self._kept[life] = decay(self.bins, life), decay(self.rows.line, life)
            every = _faded(self.bins, totals, self._kept[life][0], life, lags)
            own = _faded(self.rows.line, values, self._kept[life][1], life, lags)
            np.subtract(every.take(self._place, axis=1), own, out=sums[done : done + len(lags)])
            done += len(lags)
        return sums

    def levels(self, voice: Floats, views: Views) -> Singles:
        """The best guess at a level that each channel shows `voice` times."""
        weight = voice * self.rows.weight
        total, say = self.sums(weight * self.rows.level, views), self.sums(weight * voice, views)
        say += CALM
        return np.divide(total, say, out=total)


def _faded(bins: Ints, values: Floats, kept: Floats, half_life: float, lags: tuple[int, ...]) -> Singles:
    """(lags, bins): the fading sum of the values up to each lag before each of their bins."""
    before, out = accumulate(values, kept), np.empty((len(lags), len(bins)), np.float32)
    np.multiply(before, 2 ** (1 / half_life), out=out[0])
    if lags[1:]:
        read(bins, (before + values).astype(np.float32), fading(half_life), np.array(lags[1:]), bins, out[1:])
    return out


def _activity(crowd: _Crowd) -> Singles:
    """How many other channels are posting, against the usual for the time of day."""
    rows = crowd.rows
    clock = rows.bin % DAY
    usual = np.bincount(clock, minlength=DAY) / len(np.unique(crowd.bins // DAY))
    ages = np.arange(DAY)[:, None] - np.arange(DAY)
    expected = [np.exp2(-np.arange(DAY) / life)[(ages - lag) % DAY] @ usual for life, lags in ACTIVITY for lag in lags]
    others = (1 - rows.counts / len(clock)).astype(np.float32)[rows.channel]
    seen = crowd.sums(np.ones(len(clock)), ACTIVITY)
    return np.log((seen + 2) / (np.array(expected, np.float32).take(clock, axis=1) * others + 2))


def _follow(rows: Rows, signs: Singles, loading: Floats | float) -> tuple[Floats, Floats]:
    """The mix of signs that the channels follow, and for each row how strongly its channel does. Centres `signs`."""
    means = np.add.reduceat(signs, rows.starts[:-1], axis=1) / rows.counts.astype(np.float32)
    for sign, mean in zip(signs, means, strict=True):
        sign -= np.repeat(mean, rows.counts)
    # No channel counts for more than the third busiest, or one that rules the data could not be seen to lead it.
    root = np.sqrt(rows.weight * np.minimum(np.sort(rows.counts)[-FEWEST] / rows.counts, 1)[rows.channel])
    scaled = signs * (root * loading).astype(np.float32)
    mix = np.linalg.solve(scaled @ scaled.T + np.eye(len(signs)), scaled @ (root * rows.level).astype(np.float32))
    drive = (mix.astype(np.float32) @ signs).astype(np.float64)
    slope = (rows.total(drive * rows.weight * rows.level) + AVERAGE) / (rows.total(drive**2 * rows.weight) + AVERAGE)
    return drive, np.maximum(slope, 0)[rows.channel]


def _early(rest: Rows, loading: Floats) -> Floats | None:
    """A voice for each row of the channels that foretell what the drive has left in the others, if enough do.

    None has more say than the weakest of the first `EARLY`, so that a single driver is not taken for the news.
    """
    errors = _errors(rest)
    later = _Crowd(rest.backwards()).sums((errors * loading)[::-1].copy(), FORETOLD)[0, ::-1]
    z = _agreement(rest, errors * later)
    if not _enough(z, EARLY):
        return None
    say = np.maximum(z - HINT, 0) * np.sqrt(rest.counts)
    say = np.minimum(say, np.sort(say)[-EARLY])
    voice: Floats = say / rest.counts
    return voice[rest.channel] / float(np.average(voice, weights=say))


def _errors(rows: Rows) -> Floats:
    """Weighted levels, roughly clear of their channel's own mood."""
    return (rows.level - rows.recent(36)) * rows.weight


def _agreement(rows: Rows, terms: Floats) -> Floats:
    """The z-score of each channel's sum."""
    return rows.total(terms) / np.sqrt(rows.total(terms**2) + 1e-3)


def _enough(z: Floats, channels: int) -> bool:
    return bool((z > HINT).sum() >= channels)
