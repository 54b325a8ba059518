"""A long post is read in pieces, whose scores are then joined."""

import math
import re
from collections.abc import Callable

import numpy as np

from spillover.scoring.toxicity.model import Array

_SENTENCE_END = re.compile(r"(?<=[.!?]) |\n|(?<=[。！？])")
_OVERLAP = 8  # tokens, so that a cut inside a sentence parts no short phrase


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def cut(text: str, encode: Callable[[str], list[int]], limit: int) -> list[list[int]]:
    """All of the text's tokens, in pieces of up to `limit` that end where sentences do, if they can."""
    pieces: list[list[int]] = [[]]
    for sentence in sentences(text):
        for run in _runs(encode(sentence), limit):
            if len(pieces[-1]) + len(run) > limit:
                pieces.append([])
            pieces[-1] += run
    return pieces


def _runs(tokens: list[int], limit: int) -> list[list[int]]:
    if len(tokens) <= limit:
        return [tokens]
    count = math.ceil((len(tokens) - _OVERLAP) / (limit - _OVERLAP))
    step = math.ceil((len(tokens) - _OVERLAP) / count)
    return [tokens[index * step : (index + 1) * step + _OVERLAP] for index in range(count)]


def join(log_odds: Array) -> float:
    """A post's probability: the mean of its pieces', each weighted by its own cube.

    One insult outweighs any amount of calm text, but more of the same changes nothing, where a maximum would creep up.
    """
    chances = 1 / (1 + np.exp(-np.clip(log_odds.astype(np.float64), -30, 30)))
    return float(np.average(chances, weights=chances**3)) if len(chances) > 1 else float(chances[0])
