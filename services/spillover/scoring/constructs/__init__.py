"""Super-unsupervised constructs: word vectors trained on the messages themselves, and cosines to named words."""

from spillover.scoring.constructs.scorer import ConstructScorer
from spillover.scoring.constructs.training import train
from spillover.scoring.constructs.vectors import Vectors

__all__ = ["ConstructScorer", "Vectors", "train"]
