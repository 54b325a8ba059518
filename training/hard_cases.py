"""The second, shorter pass: what a model of the public sets alone gets wrong.

It takes news of violence, quoted abuse, and flags or emoji for toxic, excuses an insult that comes with a rude emoji,
and knows hatred of women best.
"""

import random
import re
from pathlib import Path

import polars as pl

from spillover.scoring.toxicity.glossary import explain
from training import examples
from training.teacher import with_teacher

_FILLS = 90
_DECORATED = 0.12
_WOMEN = re.compile(r"\b(?:women|females|girls)\b", re.IGNORECASE)
_EMOJI = "⚡❗🔥🚨📢👉👇🔴⚠✅❌📌💥‼👀🤍📝🎥😂🤔"
_RUDE_EMOJI = "🤡🖕💩🤮🐀🐷🔪🤬😡"
_COUNTRIES = [
    "US",
    "RU",
    "UA",
    "IL",
    "PS",
    "LB",
    "IR",
    "DE",
    "NL",
    "PL",
    "IT",
    "BR",
    "GB",
    "CN",
    "FR",
    "SA",
    "MX",
    "IN",
]
_FLAGS = ["".join(chr(ord("🇦") + ord(letter) - ord("A")) for letter in code) for code in _COUNTRIES]


def with_hard_cases(rows: pl.DataFrame, made_up: examples.Slots, cache: Path, rng: random.Random) -> pl.DataFrame:
    rows = _with_insults_relabelled(rows, cache)
    hard = examples.written_examples(_FILLS, made_up, rng, hard=True)
    rows = pl.concat([rows, hard, _about_other_groups(rows, rng)], how="vertical_relaxed")
    # Hatred of a group is toxic to nearly every reader, whatever its manners.
    hateful = pl.col("set").is_in(["written", "en_hatemoji", "other_groups"]) & (pl.col("target") >= 0.75)
    return rows.with_columns(
        pl.Series("text", [_decorated(text, target, rng) for text, target in rows["text", "target"].rows()]),
        target=pl.when(hateful).then(pl.col("target").clip(lower_bound=0.92)).otherwise("target"),
    )


def _with_insults_relabelled(rows: pl.DataFrame, cache: Path) -> pl.DataFrame:
    """Hatemoji's label 0 only means that no protected group is attacked: many such rows are plain insults."""
    doubtful = (pl.col("set") == "en_hatemoji") & (pl.col("label") == 0)
    cases = rows.filter(doubtful)
    explained = pl.DataFrame({"text": [explain(text.lower(), "en") for text in cases["text"]]})
    rude = with_teacher(explained, cache)["teacher"] > 0.95
    insults = cases.filter(rude).with_columns(target=0.7)
    return pl.concat([rows.filter(~doubtful), cases.filter(~rude), insults, insults])


def _about_other_groups(rows: pl.DataFrame, rng: random.Random) -> pl.DataFrame:
    """Posts about women, sexist or not, retold about other groups."""
    groups = examples.groups()
    posts = rows.filter(pl.col("set") == "en_edos_sexism", pl.col("text").str.contains(f"(?i){_WOMEN.pattern}"))
    posts = pl.concat([posts] * 2)
    texts = [_WOMEN.sub(rng.choice(groups), text) for text in posts["text"]]
    return posts.with_columns(pl.Series("text", texts), set=pl.lit("other_groups"))


def _decorated(text: str, target: float, rng: random.Random) -> str:
    if target > 0.7 and rng.random() < _DECORATED / 2:
        return f"{text} {rng.choice(_RUDE_EMOJI)}"
    if rng.random() >= _DECORATED:
        return text
    marks = "".join(rng.choice(rng.choice([_FLAGS, _EMOJI])) for _ in range(rng.randint(1, 3)))
    return rng.choice([f"{marks}{text}", f"{marks} {text}", f"{text} {marks}"])
