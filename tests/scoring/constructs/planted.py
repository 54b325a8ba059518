"""Generated text in which it is known what each word means."""

import string

import numpy as np
import polars as pl

from spillover.scoring.constructs import Vectors
from spillover.scoring.constructs.vectors import Description


def _made_up(count, rng):
    return ["".join(rng.choice(list(string.ascii_lowercase), 7)) for _ in range(count)]


_rng = np.random.default_rng(0)
FILLER = _made_up(30, _rng)
TOPICS = {name: [name, *_made_up(11, _rng)] for name in ("political", "hate", "weather", "football", "cooking")}


def messages(count, seed=0, topics=TOPICS):
    """`text`, and the `topic` from which about two thirds of its words come."""
    rng = np.random.default_rng(seed)
    names = rng.choice(list(topics), count)
    return pl.DataFrame({"topic": names, "text": [message(topics[name], rng) for name in names]})


def message(words, rng):
    drawn = [rng.choice(words if rng.random() < 0.67 else FILLER) for _ in range(rng.integers(6, 12))]
    return " ".join(drawn)


def model(words, counts=None, language="en"):
    """A model with the given vector for each word."""
    counts = tuple((counts or {}).get(word, 100) for word in words)
    description = Description(messages=1, seed=0, language=language, words=tuple(words), counts=counts)
    return Vectors(np.array(list(words.values()), np.float32), description)
