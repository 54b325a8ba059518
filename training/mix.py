"""One pass's examples: a draw from each set, as token ids, with the variety that real posts have."""

import random

import polars as pl

from spillover.scoring.toxicity.builtin import Vocabulary
from spillover.scoring.toxicity.model import Piece
from training.switching import Switcher

# How often a row is seen in a full run, as (harmless, toxic). Small and non-English sets count for more.
_REPEATS = {
    "da_dkhate": (2, 4),
    "de_germeval2018": (3, 3),
    "ru_vk_distorted": (2, 3),
    "civil_sentences": (2.5, 1.5),
    "en_civilcomments_spans": (1.6, 1.6),
    "en_convabuse": (1.5, 2),
    "en_davidson": (1.5, 0.4),
    "en_edos_sexism": (1.5, 2),
    "en_hatemoji": (4, 4),
    "en_reddit_incivility": (3, 4),
    "en_surge": (4, 4),
    "en_wikicontext": (0.8, 3),
    "en_wikidetox_identity": (4, 3),
    "ordinary": (1, 1),
    "other_groups": (2, 3),
    "written": (1, 1),
}
_JOINED, _MISSPELT, _UNEXPLAINED = 0.07, 0.1, 0.15
_CALM = 0.15


def draw(
    rows: pl.DataFrame, vocabulary: Vocabulary, switch: Switcher, share: float, rng: random.Random
) -> list[tuple[Piece, float]]:
    """`share` of a full run's pieces, each with its target."""
    calm = {
        language: part["text"].to_list()
        for (language,), part in rows.filter(pl.col("target") < _CALM).partition_by("lang", as_dict=True).items()
    }
    examples = []
    for name, text, language, target in rows.select("set", "text", "lang", "target").iter_rows():
        for _ in range(int(_REPEATS[name][target >= 0.5] * share + rng.random())):
            varied = _varied(text, calm[language], rng)
            # Now and then without the glossary, so that the words themselves are learnt too.
            bare = rng.random() < _UNEXPLAINED
            pieces = vocabulary.pieces(varied.lower()) if bare else vocabulary.split(varied, language)
            if len(pieces) == 1 or target < _CALM:
                piece = rng.choice(pieces)
                examples.append((switch(piece, rng) if language == "en" else piece, target))
    return examples


def _varied(text: str, calm: list[str], rng: random.Random) -> str:
    if rng.random() < _MISSPELT and len(text) > 8:
        at = rng.randrange(1, len(text) - 2)
        text = (
            text[:at]
            + rng.choice([text[at + 1] + text[at], text[at + 1], text[at] + text[at : at + 2]])
            + text[at + 2 :]
        )
    if rng.random() < _JOINED:
        # Calm text around an insult must not hide it, and more calm text must not add up to one.
        parts = [text, *rng.choices(calm, k=rng.randint(1, 2))]
        rng.shuffle(parts)
        text = " ".join(parts)
    return text
