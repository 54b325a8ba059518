"""Where words, messages and constructs lie in a model."""

import numpy as np
import polars as pl
from scipy import sparse

from spillover.scoring.constructs.definitions import Construct, Terms
from spillover.scoring.constructs.tokens import tokenise
from spillover.scoring.constructs.vectors import Matrix, Vectors

_HALF_WEIGHT_SHARE = 1e-3
"""A word with this share of the corpus counts half (smooth inverse frequency; Arora, Liang and Ma 2017)."""
_CENTRING = 0.5
"""How much of the average word is taken from each. Left in, it makes any long message resemble any construct."""


class Space:
    """Unit vectors, whose dot products are the cosines."""

    def __init__(self, vectors: Vectors, *, plain_mean: bool) -> None:
        self.vectors = vectors
        share = vectors.counts / vectors.counts.sum()
        weights = np.ones_like(share) if plain_mean else _HALF_WEIGHT_SHARE / (_HALF_WEIGHT_SHARE + share)
        mass = (share * weights / (share * weights).sum()).astype(np.float32)
        self._weights = weights.astype(np.float32)
        self._origin = np.einsum("w,wd->d", mass, vectors.matrix) * (0 if plain_mean else _CENTRING)

    def words(self, count: int) -> Matrix:
        """The `count` commonest. Shape (count, dimensions)."""
        return unit(self.vectors.matrix[:count] - self._origin)

    def messages(self, texts: pl.Series) -> Matrix:
        """Shape (texts, dimensions); NaN for a text with no word that the model knows."""
        words = tokenise(texts)
        rows = self.vectors.rows(words.explode(empty_as_null=False))
        known = rows >= 0
        ends = np.concatenate(([0], words.list.len().to_numpy().cumsum(dtype=np.int64)))
        ends = np.concatenate(([0], known.cumsum()))[ends]
        rows = rows[known]
        bags = sparse.csr_array((self._weights[rows], rows, ends), shape=(len(texts), len(self._weights)))
        return unit(bags @ self.vectors.matrix - np.outer(bags.sum(axis=1), self._origin))

    def construct(self, construct: Construct) -> Matrix:
        """Shape (dimensions,)."""
        return unit(np.sum([length * self._sum(terms) for length, terms in construct.parts], axis=0))

    def _sum(self, terms: Terms) -> Matrix:
        words, signs = zip(*terms, strict=True)
        vectors = self.vectors.matrix[self.vectors.rows(pl.Series(words))] - self._origin
        return unit(np.einsum("w,wd->d", np.array(signs, np.float32), vectors))


def unit(vectors: Matrix) -> Matrix:
    """Scaled to length 1 along the last axis; NaN where the length is 0."""
    with np.errstate(invalid="ignore"):
        return np.asarray(vectors / np.sqrt(np.einsum("...d,...d->...", vectors, vectors))[..., None])
