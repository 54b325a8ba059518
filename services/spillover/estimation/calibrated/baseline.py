"""What a target would do with no source: its own level, its daily rhythm and the news."""

from dataclasses import dataclass

import numpy as np

from spillover.estimation.calibrated.loops import Floats, Ints, Singles, accumulate
from spillover.estimation.calibrated.rows import DAY, Rows

OWN_PAST = {1: 0.15, 6: 0.15, 36: 0.15, DAY: 0.15, 7 * DAY: 0.4}
"""Half-lives in bins, each with the prior SD of its coefficient."""
AHEAD = 3 * DAY
"""The half-life of the level ahead. A shorter one would take up much of a quiet source's effect, which lasts hours."""
AHEAD_SD, TREND_SD, RHYTHM_SD, SCHEDULE_SD = 0.3, 0.08, 0.07, 0.12
CERTAIN = 3
"""The prior SD of a coefficient that is as good as free."""
HALF_HOUR = 6
NARROWEST, WIDEST = 0.4, 4
"""How far the channels' data may scale a control's prior SD."""


class Controls:
    """Takes out of a vector what some others explain, by ridge regression with a prior SD of 1 for each.

    A quiet channel thus spends few of its rows on controls, and a busy one gets them all in full. The square root
    of the residual operator is applied, so that the product of two cleared vectors is the regression's score.
    """

    def __init__(self, vectors: Singles, products: Floats | None = None) -> None:
        sizes, directions = np.linalg.eigh(_products(vectors) if products is None else products)
        sizes = np.maximum(sizes, 1e-3)
        taken = 1 - 1 / np.sqrt(1 + sizes)
        self.cost = float(taken.sum())
        """In degrees of freedom."""
        self._basis = (directions * np.sqrt(taken / sizes)).T.astype(np.float32) @ vectors

    def clear(self, vectors: Singles) -> Singles:
        """What is left of each vector (the last axis)."""
        flat = vectors.reshape(-1, vectors.shape[-1])
        explained = flat @ self._basis.T @ self._basis
        return np.asarray(np.subtract(flat, explained, out=explained)).reshape(vectors.shape)


@dataclass(frozen=True)
class Baseline:
    """One target's rows. Vectors over them are scaled by `root`."""

    target: int
    bins: Ints
    root: Singles
    """Of each row's weight."""
    level: Singles
    controls: Controls
    error: Singles
    """The part of its level that the controls do not explain."""
    plain: Singles
    """The same of its scores as they are. Ranks find an edge better, but overstate its effect on skewed scores."""


def baselines(rows: Rows, rest: Rows, signs: list[Singles], targets: dict[int, int]) -> dict[int, Baseline]:
    """For each target, given its number in `rows`. `rest` is those rows less the news, and `signs` are the news's."""
    habits, roots = _habits(rest), np.sqrt(rows.weight).astype(np.float32)
    levels, left, plain = ((some * roots).astype(np.float32) for some in (rows.level, rest.level, rows.plain))
    both = np.stack([left, plain - (levels - left)])
    spans = [rows.of(number) for number in targets.values()]
    vectors = [np.concatenate([some[:, own] for some in (habits, *signs)]) * roots[own] for own in spans]
    products = np.array([_products(some) for some in vectors])
    scales = _needed(products, np.array([some @ left[own] for some, own in zip(vectors, spans, strict=True)]))
    found = {}
    del habits
    for target, own, product in zip(targets, spans, products * np.outer(scales, scales), strict=True):
        # Let go one by one, since they are the largest arrays of all.
        controls = Controls(vectors.pop(0) * scales[:, None].astype(np.float32), product)
        found[target] = Baseline(
            target, rows.bin[own], roots[own], levels[own], controls, *controls.clear(both[:, own])
        )
    return found


def _products(vectors: Singles) -> Floats:
    return (vectors @ vectors.T).astype(np.float64)


def _needed(products: Floats, sums: Floats) -> Floats:
    """For each control, by how much to scale its prior SD to fit all the targets: MacKay's (1992) evidence updates."""
    scales = np.ones(sums.shape[1])
    for _ in range(2):
        covariance = np.linalg.inv(products * np.outer(scales, scales) + np.eye(len(scales)))
        coefficients = np.vecdot(covariance, (sums * scales)[:, None])
        determined = 1 - np.diagonal(covariance, axis1=1, axis2=2)
        # The 2 is the weight of the SD as it stands, which is all there is to go by with few channels.
        scales *= np.sqrt(((coefficients**2).sum(axis=0) + 2) / (determined.sum(axis=0) + 2))
        scales = np.clip(scales, NARROWEST, WIDEST)
    return scales


def _habits(rows: Rows) -> Singles:
    """(controls, rows)"""
    angle = 2 * np.pi / DAY * np.arange(DAY)
    progress = (np.arange(len(rows.bin)) - rows.starts[rows.channel] + 0.5) / rows.counts[rows.channel]
    trend = np.cos(np.pi * progress, dtype=np.float32)
    habits = [
        np.broadcast_to(CERTAIN, len(rows.bin)),
        *((sd * rows.recent(half_life)).astype(np.float32) for half_life, sd in OWN_PAST.items()),
        # A mean of the past alone lags behind a trend or a level shift, and leaves what looks like an edge.
        AHEAD_SD * rows.backwards().recent(AHEAD)[::-1],
        # Half a wave and a whole one over the channel's rows, which take a trend out of the source as well.
        *(TREND_SD * np.stack([trend, 2 * trend**2 - 1])),
        *(RHYTHM_SD * np.stack([np.sin(angle), np.cos(angle)])).take(rows.bin % DAY, axis=1),
        SCHEDULE_SD * _same_time(rows),
    ]
    return np.stack(habits, dtype=np.float32)


def _same_time(rows: Rows) -> Floats:
    """The channel's earlier level in the same half hour of the day, for posts that run to a schedule."""
    slot = (rows.bin % DAY // HALF_HOUR).astype(np.int8)
    order = np.argsort(slot, kind="stable")
    kept = (np.diff((rows.channel * DAY + slot)[order], prepend=-1) == 0).astype(float)
    usual = np.empty(len(order))
    usual[order] = accumulate(rows.level[order], kept) / (accumulate(np.ones(len(order)), kept) + 3)
    return usual
