"""A head fitted to an operator's labels: a linear function of a model's features."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors.numpy import save

from spillover.errors import SpilloverError
from spillover.scoring.toxicity.files import Checkpoint
from spillover.scoring.toxicity.model import Array


@dataclass(frozen=True)
class Head:
    model: str
    """The version of the model whose features it reads."""
    weights: Array
    bias: float

    def log_odds(self, features: Array) -> Array:
        # Not a matrix product, whose rounding may depend on the number of rows.
        return np.asarray((features.astype(np.float64) * self.weights).sum(axis=1) + self.bias)

    def save(self, path: Path) -> None:
        tensors = {"weights": self.weights.astype(np.float32), "bias": np.array([self.bias], np.float32)}
        path.write_bytes(save(tensors, {"model": self.model}))

    @classmethod
    def load(cls, path: Path, model: str) -> Self:
        file = Checkpoint(path)
        if file.names != {"weights", "bias"} or file.metadata.get("model") != model:
            raise SpilloverError(
                f"{path} is not a head for the toxicity model in use ({model}). "
                "Run `spillover toxicity fit` again, or unset SPILLOVER_TOXICITY__HEAD."
            )
        return cls(model, file("weights"), float(file("bias")[0]))
