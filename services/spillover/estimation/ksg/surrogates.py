"""One pair's test, against the same source with its days shuffled.

A day changes places only with days near it, at the same time of day. So surrogates keep the source's memory, its
bursts, its daily rhythm and its slow drift, and lose only its timing against the target.
"""

from dataclasses import dataclass

import numpy as np

from spillover.estimation.ksg.information import mutual_information
from spillover.estimation.ksg.panel import DAY, TOP, Floats, Indices, Panel
from spillover.estimation.ksg.surprise import surprises

_DAYS_SHUFFLED_TOGETHER = 5
_ENOUGH_BEATEN = 10
"""Drawing stops once this many surrogates have matched the data (Besag and Clifford 1991)."""
_MOST_ROWS = 4000
_ROWS_PER_NEIGHBOUR = 10
_CLEAR_SLOPE = 3
"""In standard errors."""
_MOSTLY_LINE = 1 / 3


@dataclass(frozen=True)
class Trial:
    source: int
    target: int
    lag: int
    half: int
    rivals: tuple[tuple[int, int], ...]
    surrogates: int
    seed: int


@dataclass(frozen=True)
class Verdict:
    p: float
    bits: float
    """Above the surrogates' mean."""
    sign: int


def judge(panel: Panel, trial: Trial) -> Verdict:
    """How much the source tells of the target's surprise in one half of the days, and how often a surrogate does."""
    bins = panel.posts[trial.target].bin
    surprise = surprises(panel, trial.target, trial.source, trial.rivals)
    random = np.random.default_rng([trial.seed, len(bins), trial.lag])
    rows = random.permutation(np.flatnonzero(panel.half(bins) == trial.half))[:_MOST_ROWS]
    rows = rows[np.argsort(surprise[rows], kind="stable")]
    days, day = np.unique(bins[rows] // DAY, return_inverse=True)
    clock, ties = bins[rows] % DAY, random.random(len(rows)) / TOP / 2
    group = np.arange(len(days)) * max(len(days) // _DAYS_SHUFFLED_TOGETHER, 1) // len(days)

    def bits(from_days: Indices) -> float:
        source = panel.past(trial.source, trial.lag, from_days[day] * DAY + clock)
        return mutual_information(source + ties, len(rows) // _ROWS_PER_NEIGHBOUR)

    observed, beaten = bits(days), 0
    drawn: list[float] = []
    while len(drawn) < trial.surrogates and beaten < _ENOUGH_BEATEN:
        drawn.append(bits(days[np.argsort(group + random.random(len(days)))]))
        beaten += drawn[-1] >= observed
    excess = max(observed - float(np.mean(drawn)), 0)
    return Verdict(
        p=beaten / len(drawn) if beaten == _ENOUGH_BEATEN else (beaten + 1) / (len(drawn) + 1),
        bits=excess,
        sign=_sign(panel.past(trial.source, trial.lag, bins), surprise, excess),
    )


def _sign(source: Floats, surprise: Floats, bits: float) -> int:
    """0 unless a line is clear and holds much of the information, as it does not in a U."""
    source, surprise = source - source.mean(), surprise - surprise.mean()
    along = source @ surprise
    needed = max(_CLEAR_SLOPE**2 / len(source), 1 - 4 ** (-bits * _MOSTLY_LINE))
    return int(np.sign(along)) if along**2 > needed * (source @ source) * (surprise @ surprise) else 0
