"""Putting one model in another's terms."""

import numpy as np
import polars as pl
from scipy.linalg import orthogonal_procrustes

from spillover.errors import SpilloverError
from spillover.scoring.constructs.definitions import construct_names
from spillover.scoring.constructs.scorer import ConstructScorer
from spillover.scoring.constructs.space import unit
from spillover.scoring.constructs.vectors import Vectors
from spillover.settings import ConstructSettings

_ANCHORS = 5_000
_INERTIA = 0.5
"""The earlier version's share in a known word's vector."""


def rotate(vectors: Vectors, onto: Vectors) -> Vectors:
    """`vectors`, turned so that the commonest words that both know lie nearest to their places in `onto`."""
    theirs = onto.rows(pl.Series(vectors.description.words))
    ours = np.flatnonzero(theirs >= 0)[:_ANCHORS]
    if not len(ours):
        raise SpilloverError("The two models have no word in common, so they cannot be aligned. Train them apart.")
    rotation, _ = orthogonal_procrustes(unit(vectors.matrix[ours]), unit(onto.matrix[theirs[ours]]))
    return Vectors(vectors.matrix @ rotation, vectors.description).described(aligned_to=onto.version)


def succeed(vectors: Vectors, previous: Vectors, texts: pl.Series, settings: ConstructSettings) -> Vectors:
    """`vectors` as the next version of `previous`: on `texts`, each construct keeps its scores' mean and spread.

    Rotation changes no cosine, but it lets a known word move only part of the way to its new place, which steadies
    each channel's scores. What is left of the change in level and spread is corrected for each construct.
    """
    turned = rotate(vectors, previous).described(language=previous.description.language)
    earlier = previous.rows(pl.Series(turned.description.words))
    known = earlier >= 0
    turned.matrix[known] = (1 - _INERTIA) * turned.matrix[known] + _INERTIA * previous.matrix[earlier[known]]
    calibration = {}
    for name in construct_names(settings):
        try:
            old, new = (ConstructScorer(model, settings, [name]) for model in (previous, turned))
        except SpilloverError:
            continue  # one of the versions cannot score it, so there is no series to continue
        both = pl.DataFrame({"old": old.score(texts)[name], "new": new.score(texts)[name]}).drop_nulls().to_numpy()
        if len(both) > 1 and both.std(axis=0).all():
            factor = both[:, 0].std() / both[:, 1].std()
            calibration[new.keys[0]] = float(factor), float(both[:, 0].mean() - factor * both[:, 1].mean())
    return turned.described(calibration=calibration)
