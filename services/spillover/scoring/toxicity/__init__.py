"""Scores text for toxicity on this machine."""

from spillover.scoring.toxicity.scorer import Scorer, load_scorer

__all__ = ["Scorer", "load_scorer"]
