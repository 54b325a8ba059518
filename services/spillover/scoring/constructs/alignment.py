"""Putting one model in another's terms."""

import msgspec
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


def rotate(vectors: Vectors, onto: Vectors) -> Vectors:
    """`vectors`, turned so that the commonest words that both know lie nearest to their places in `onto`."""
    theirs = onto.rows(pl.Series(vectors.description.words))
    ours = np.flatnonzero(theirs >= 0)[:_ANCHORS]
    if not len(ours):
        raise SpilloverError("The two models have no word in common, so they cannot be aligned. Train them apart.")
    rotation, _ = orthogonal_procrustes(unit(vectors.matrix[ours]), unit(onto.matrix[theirs[ours]]))
    return Vectors(vectors.matrix @ rotation, msgspec.structs.replace(vectors.description, aligned_to=onto.version))


def succeed(vectors: Vectors, previous: Vectors, texts: pl.Series, settings: ConstructSettings) -> Vectors:
    """`vectors` as the next version of `previous`: on `texts`, each construct keeps its scores' mean and spread.

    Rotation changes no cosine. Their level does change with the size of the corpus, so that is corrected apart.
    """
    turned = rotate(vectors, previous)
    description = msgspec.structs.replace(turned.description, language=previous.description.language)
    turned = Vectors(turned.matrix, description)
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
    return Vectors(turned.matrix, msgspec.structs.replace(description, calibration=calibration))
