"""Finds groups of channels with news of their own, such as a country's or a cause's.

News shows as three or more channels that all predict each other. A chain, a common source and a two-way pair do not.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from spillover.estimation.calibrated.loops import Ints, Singles

CHANCE_LINKS = 0.5
"""Mutual links for each channel that chance may give. That leaves a chance triangle in about 1 run in 50."""
STRONGEST = 3.0
"""The most that one link counts, so that one edge into a circle does not make its source a member."""
JOIN = 2.2
"""The z-score of a channel's links with a circle that makes it a member."""


def circles(z: Singles) -> list[Ints]:
    """Disjoint groups, from z-scores (targets, sources) of how well each channel predicts each other one."""
    mutual = np.minimum(z, z.T) > max(1, -ndtri(np.sqrt(CHANCE_LINKS / len(z))))
    np.fill_diagonal(mutual, False)
    closeness = np.minimum((z + z.T) / 2, STRONGEST)
    free = np.ones(len(z), bool)
    found = []
    while members := _triangle(mutual & free & free[:, None], closeness):
        free[members] = False
        while (pull := closeness[members].sum(axis=0) * free).max() > JOIN * np.sqrt(len(members)):
            members.append(int(pull.argmax()))
            free[members] = False
        found.append(np.sort(members))
    return found


def _triangle(mutual: NDArray[np.bool_], closeness: Singles) -> list[int]:
    """The closest linked pair that has a link in common, with the closest such third."""
    firsts, seconds = np.nonzero(np.triu(mutual))
    for pair in np.argsort(-closeness[firsts, seconds], kind="stable"):
        a, b = int(firsts[pair]), int(seconds[pair])
        if len(thirds := np.flatnonzero(mutual[a] & mutual[b])):
            return [a, b, int(thirds[(closeness[a, thirds] + closeness[b, thirds]).argmax()])]
    return []
