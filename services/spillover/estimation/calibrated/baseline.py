"""What a target would do with no source: its own past, its daily rhythm and the news."""

from dataclasses import dataclass

import numpy as np

from spillover.estimation.calibrated.loops import Floats, Singles, accumulate
from spillover.estimation.calibrated.rows import DAY, Rows

HALF_LIVES = (1, 6, 36, DAY, 7 * DAY)
SLOT = 6
ROWS_PER_CONTROL = 25


def habits(rows: Rows, level: Floats) -> Floats:
    """(controls, rows)"""
    angle = 2 * np.pi / DAY * np.arange(DAY)
    rhythm = np.stack([np.sin(angle), np.cos(angle)])[:, rows.bin % DAY]
    return np.stack(
        [np.ones(len(level)), *(rows.recent(level, life) for life in HALF_LIVES), *rhythm, _same_time(rows, level)]
    )


def _same_time(rows: Rows, level: Floats) -> Floats:
    """The channel's earlier level in the same half hour of the day, for posts that run to a schedule."""
    slot = rows.channel * DAY + rows.bin % DAY // SLOT
    order = np.argsort(slot, kind="stable")
    kept = (np.diff(slot[order], prepend=-1) == 0).astype(float)
    usual = np.empty(len(order))
    usual[order] = accumulate(level[order], kept) / (accumulate(np.ones(len(order)), kept) + 3)
    return usual


def orthonormal(vectors: Singles) -> Singles:
    """Orthonormal rows that span the given ones, less any direction that is only rounding."""
    exact = vectors.astype(np.float64)
    sizes, directions = np.linalg.eigh(exact @ exact.T)
    real = sizes > 1e-8 * vectors.shape[1]
    return ((directions[:, real] / np.sqrt(sizes[real])).T @ exact).astype(np.float32)


def without(vectors: Singles, basis: Singles) -> Singles:
    """What is left of each vector (the last axis) outside an orthonormal basis."""
    flat = vectors.reshape(-1, vectors.shape[-1])
    return (flat - flat @ basis.T @ basis).reshape(vectors.shape)


@dataclass(frozen=True)
class Baseline:
    """One target's rows, each scaled by the root of its weight."""

    root: Singles
    basis: Singles
    error: Singles
    """The part of its level that the controls do not explain."""


def baseline(rows: Rows, controls: Floats, target: int) -> Baseline:
    own = rows.of(target)
    root = np.sqrt(rows.weight[own]).astype(np.float32)
    used = max(10, len(root) // ROWS_PER_CONTROL)
    basis = orthonormal(controls[:used, own].astype(np.float32) * root)
    return Baseline(root, basis, without(rows.level[own].astype(np.float32) * root, basis))
