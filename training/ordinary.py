"""Harmless text of the kinds that the public sets lack: a few words, an unknown name, a group in passing.

Without it, a short text is judged by whatever swear word its tokens resemble.
"""

import random
import re
import string
from pathlib import Path

import polars as pl
from sentencepiece import SentencePieceProcessor

from spillover.scoring.toxicity.glossary import explain
from training import examples

_MADE_UP, _LOOSE_WORDS = 4000, 4000
_FRAGMENTS = {"en": 3000, "de": 2000, "da": 500, "ru": 500}
_CALM, _TARGET = 0.05, 0.03
_ANYONE = re.compile(r"\b(?:editors|users|readers|admins|Menschen|Leute|Bürger)\b")


def made_up_slots(vocabulary: Path, rng: random.Random) -> examples.Slots:
    """`word`, from any of the encoder's languages, and `stem` and `acronym`, for names that it never met."""
    pieces = SentencePieceProcessor(model_proto=vocabulary.read_bytes())
    spellings = [pieces.id_to_piece(token) for token in range(3, len(pieces))]
    words = [text[1:] for text in spellings if text[0] == "▁" and text[1:].isalpha()]
    starts = [word for word in words if word.isascii() and word.istitle() and len(word) <= 5]
    endings = [text for text in spellings if re.fullmatch("[a-z]{1,4}", text)]
    slots = {
        "word": words,
        "stem": [rng.choice(starts) + rng.choice(endings) for _ in range(_MADE_UP)],
        "acronym": ["".join(rng.choices(string.ascii_uppercase, k=rng.randint(2, 4))) for _ in range(_MADE_UP)],
    }
    return {name: [text for text in texts if _innocent(text, "en")] for name, texts in slots.items()}


def ordinary_examples(rows: pl.DataFrame, slots: examples.Slots, rng: random.Random) -> pl.DataFrame:
    """`COLUMNS`, made from the calmest of `rows` and from `made_up_slots`."""
    calm = rows.filter(pl.col("target") <= _CALM, pl.col("set") != "en_hatemoji")
    made = [(" ".join(rng.choices(slots["word"], k=rng.randint(1, 3))), "en") for _ in range(_LOOSE_WORDS)]
    for language, count in _FRAGMENTS.items():
        texts = calm.filter(lang=language)["text"].to_list()
        made += [(_fragment(text, rng), language) for text in rng.choices(texts, k=count if texts else 0)]
    groups = {"en": examples.groups(), "de": examples.slots_of("de")["g"]}
    for text, language in calm.filter(pl.col("lang").is_in(list(groups))).select("text", "lang").iter_rows():
        if _ANYONE.search(text):
            made += [(_ANYONE.sub(group, text), language) for group in rng.sample(groups[language], 2)]
    frame = pl.DataFrame([row for row in made if _innocent(*row)], ["text", "lang"], orient="row")
    return frame.with_columns(set=pl.lit("ordinary"), target=_TARGET, label=None, held_out=False).select(
        examples.COLUMNS
    )


def _fragment(text: str, rng: random.Random) -> str:
    words = text.split()
    start = rng.randrange(len(words))
    return " ".join(words[start : start + rng.randint(1, 5)])


def _innocent(text: str, language: str) -> bool:
    return any(map(str.isalpha, text)) and explain(text.lower(), language) == text.lower()
