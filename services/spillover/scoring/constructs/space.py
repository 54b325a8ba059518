"""Where messages and constructs lie among a model's words."""

import numpy as np
import polars as pl
from scipy import sparse

from spillover.scoring.constructs.definitions import Construct
from spillover.scoring.constructs.tokens import tokenise
from spillover.scoring.constructs.vectors import Matrix, Vectors

_HALF_WEIGHT_SHARE = 1e-3


class Space:
    """Unit vectors for texts and constructs, whose dot products are the cosines."""

    def __init__(self, vectors: Vectors, *, plain_mean: bool) -> None:
        self.vectors = vectors
        share = vectors.counts / vectors.counts.sum()
        weights = np.ones_like(share) if plain_mean else _HALF_WEIGHT_SHARE / (_HALF_WEIGHT_SHARE + share)
        self._weights = weights.astype(np.float32)

    def messages(self, texts: pl.Series) -> Matrix:
        """Shape (texts, dimensions); NaN for a text with no word that the model knows."""
        words = tokenise(texts)
        rows = self.vectors.rows(words.explode(empty_as_null=False))
        known = rows >= 0
        ends = np.concatenate(([0], words.list.len().to_numpy().cumsum(dtype=np.int64)))
        ends = np.concatenate(([0], known.cumsum()))[ends]
        rows = rows[known]
        bags = sparse.csr_array((self._weights[rows], rows, ends), shape=(len(texts), len(self._weights)))
        return unit(bags @ self.vectors.matrix)

    def construct(self, construct: Construct) -> Matrix:
        """Shape (dimensions,)."""
        words, signs = zip(*construct.terms, strict=True)
        return unit(np.array(signs, np.float32) @ self.vectors.matrix[self.vectors.rows(pl.Series(words))])


def unit(vectors: Matrix) -> Matrix:
    """Scaled to length 1 along the last axis; NaN where the length is 0."""
    with np.errstate(invalid="ignore"):
        return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
