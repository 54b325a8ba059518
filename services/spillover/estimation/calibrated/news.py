"""What a group of channels reacts to together, as seen in its other members."""

import numpy as np

from spillover.estimation.calibrated.loops import Floats, Ints, accumulate
from spillover.estimation.calibrated.rows import DAY, Rows, decay

HALF_LIVES = (1, 4, 16, 96)
"""In bins."""
PRIOR = 5


class Crowd:
    """Sums over the other channels' rows: in each row's own bin, and before it at each half-life."""

    def __init__(self, rows: Rows) -> None:
        bins, self._place = np.unique(rows.bin, return_inverse=True)
        self._kept = [(decay(bins, life), rows.kept(life)) for life in HALF_LIVES]

    def sums(self, values: Floats) -> Floats:
        """(1 + half-lives, rows)"""
        totals = np.bincount(self._place, values)
        earlier = (accumulate(totals, every)[self._place] - accumulate(values, own) for every, own in self._kept)
        return np.stack([totals[self._place] - values, *earlier])


def news(rows: Rows) -> tuple[Floats, Floats]:
    crowd = Crowd(rows)
    activity = _activity(rows, crowd)
    loading = np.ones(len(rows.counts))
    for _ in range(2):
        weight = loading[rows.channel] * rows.weight
        sums, weights = crowd.sums(weight * rows.level), crowd.sums(weight * loading[rows.channel])
        sums[1:] += sums[0]
        weights[1:] += weights[0]
        signs = np.concatenate([sums / (weights + PRIOR), activity])
        signs -= (np.add.reduceat(signs * rows.weight, rows.starts[:-1], axis=1) / rows.total(rows.weight))[
            :, rows.channel
        ]
        weighted = signs * weight
        drive = (
            np.linalg.lstsq((weighted * loading[rows.channel]) @ signs.T, weighted @ rows.level, rcond=1e-8)[0] @ signs
        )
        loading = np.maximum(
            (rows.total(drive * rows.weight * rows.level) + 4) / (rows.total(drive**2 * rows.weight) + 4), 0
        )
    return drive * loading[rows.channel], np.concatenate([drive[None], signs])


def _activity(rows: Rows, crowd: Crowd) -> Floats:
    """How many other channels are posting, against the usual for the time of day."""
    clock = rows.bin % DAY
    usual = np.bincount(clock, minlength=DAY) / len(np.unique(rows.bin // DAY))
    ages = (np.arange(DAY)[:, None] - np.arange(DAY)) % DAY
    smooth = np.exp2(-np.minimum(ages, DAY - ages) / 4)
    expected = [smooth @ usual / smooth[0].sum()]
    expected += [np.exp2(-((ages - 1) % DAY + 1) / life) @ usual for life in HALF_LIVES[:3]]
    others = 1 - (rows.counts / len(rows.bin))[rows.channel]
    return np.log((crowd.sums(np.ones(len(clock)))[:4] + 2) / (np.stack(expected)[:, clock] * others + 2))
