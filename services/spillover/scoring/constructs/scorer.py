"""A score for each message and construct."""

import hashlib
from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from spillover.scoring.constructs.definitions import construct_names, resolve
from spillover.scoring.constructs.space import Space
from spillover.scoring.constructs.vectors import Vectors
from spillover.settings import ConstructSettings

_SLICE = 5_000


class ConstructScorer:
    """Scores texts on the settings' constructs, or on the `names` among them."""

    def __init__(self, vectors: Vectors, settings: ConstructSettings, names: Sequence[str] = ()) -> None:
        self.names = tuple(dict.fromkeys(names)) or construct_names(settings)
        self.constructs = tuple(resolve(name, vectors, settings) for name in self.names)
        self.space = Space(vectors, plain_mean=settings.plain_mean)
        self._directions = np.array([self.space.construct(construct) for construct in self.constructs])
        self.keys = tuple(f"{'plain' if settings.plain_mean else 'weighted'}:{c.source}" for c in self.constructs)
        self._calibration = np.array([vectors.description.calibration.get(key, (1.0, 0.0)) for key in self.keys])
        digest = hashlib.sha256(msgspec.json.encode((self.constructs, self.keys))).hexdigest()
        self.version = f"{vectors.version}-{digest[:6]}"

    def score(self, texts: pl.Series) -> pl.DataFrame:
        """One column a construct, from -1 to 1; null where the model knows none of a text's words."""
        cosines = np.empty((len(texts), len(self.names)))
        for start in range(0, len(texts), _SLICE):
            messages = self.space.messages(texts.slice(start, _SLICE))
            # BLAS rounds differently for different batch sizes, and a score must not depend on its batch.
            cosines[start : start + _SLICE] = np.einsum("md,cd->mc", messages, self._directions)
        factor, offset = self._calibration.T
        return pl.DataFrame((cosines * factor + offset).clip(-1, 1), list(self.names), orient="row").fill_nan(None)
