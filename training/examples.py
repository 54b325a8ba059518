"""What the model learns from: each text with the chance that a reader finds it toxic.

The public sets define their labels differently (sexist, hateful, uncivil...), so each is turned into that one
quantity by its own rule, with toxic-bert's opinion filling in what an English set did not ask its raters.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from spillover.scoring.toxicity.pieces import sentences
from spillover.scoring.toxicity.text import clean, has_content
from training.teacher import with_teacher

WRITTEN = Path(__file__).with_name("written")
COLUMNS = ("set", "text", "lang", "target", "label", "held_out")

Slots = dict[str, list[str]]

_LONGEST = 400  # characters: about one piece, so that the label is the piece's own
_HELD_OUT = 0.12
_SLOT = re.compile(r"\{(\w+)\}")


def _softened(chance: pl.Expr, slope: float, shift: float) -> pl.Expr:
    chance = chance.clip(1e-4, 1 - 1e-4)
    return 1 / (1 + (-(slope * (chance / (1 - chance)).log() + shift)).exp())


_LABEL, _SCORE = pl.col("label"), pl.col("score")
# toxic-bert is too sure of itself, and misses rudeness that has no swearing.
_TEACHER = _softened(pl.col("teacher"), 0.65, 0.6)
_TARGETS = {
    "da_dkhate": 0.03 + 0.85 * _LABEL,
    "de_germeval2018": 0.05 + 0.8 * _LABEL,
    "ru_vk_distorted": 0.04 + 0.86 * _LABEL,
    "en_convabuse": 0.02 + 0.93 * _SCORE,
    "en_davidson": 0.06 + 0.88 * _SCORE,
    "en_hatemoji": 0.06 + 0.8 * _LABEL,
    "en_wikidetox_identity": 0.02 + 0.9 * _LABEL,
    "en_wikicontext": 0.75 * _softened(pl.col("perspective"), 1.3, -0.2) + 0.25 * _LABEL,
    "en_civilcomments_spans": 0.6 + 0.35 * _SCORE,
    "en_edos_sexism": pl.when(_LABEL == 1).then(0.7 + 0.3 * _TEACHER).otherwise(0.04 + 0.9 * _TEACHER),
    "en_reddit_incivility": 0.5 * _LABEL + 0.5 * _TEACHER,
    "en_surge": 0.7 * _LABEL + 0.3 * _TEACHER,
}


def _read(folder: Path, name: str, seed: int) -> pl.DataFrame:
    rows = pl.read_csv(folder / f"{name}.csv.gz", infer_schema_length=None)
    rows = rows.with_columns(pl.Series("text", [clean(text or "") for text in rows["text"]]))
    rows = rows.filter(pl.Series(map(has_content, rows["text"])), pl.col("text").str.len_chars() <= _LONGEST)
    rng = random.Random(f"{seed} {name}")
    return rows.unique("text", keep="first", maintain_order=True).with_columns(
        pl.lit(name).alias("set"),
        pl.col("text").map_elements(lambda _: rng.random() < _HELD_OUT, pl.Boolean).alias("held_out"),
    )


def _civil_sentences(comments: pl.DataFrame, cache: Path) -> pl.DataFrame:
    """The calmer sentences of toxic news comments. Without them, political talk itself would be learnt as toxic."""
    parts = comments.with_row_index("comment").with_columns(pl.Series("text", map(sentences, comments["text"])))
    parts = with_teacher(parts.explode("text").filter(pl.col("text").str.len_chars() >= 12), cache)
    worst = pl.col("teacher") == pl.col("teacher").max().over("comment")
    return parts.filter(~worst).with_columns(set=pl.lit("civil_sentences"), target=_TEACHER, label=None)


def public_examples(folder: Path, cache: Path, seed: int) -> pl.DataFrame:
    """`COLUMNS`, from the sets in `folder`. `label` is the set's own."""
    parts = []
    for name, target in _TARGETS.items():
        rows = _read(folder, name, seed)
        if "teacher" in target.meta.root_names():
            rows = with_teacher(rows, cache)
        parts.append(rows.with_columns(target=target).drop_nulls("target"))
        if name == "en_civilcomments_spans":
            parts.append(_civil_sentences(rows, cache))
    return pl.concat([part.select(COLUMNS) for part in parts], how="vertical_relaxed")


def written_examples(fills: int, made_up: Slots, rng: random.Random, hard: bool = False) -> pl.DataFrame:
    """The model-written, model-labelled sentences, each with its slots filled in `fills` ways.

    A file lists each slot's words as `{slot} one, two`, then sentences under headings such as `[0.94]`, their target.
    The same groups, people and countries fill harmless and toxic sentences, so a name alone predicts nothing.
    """
    rows = []
    for path in sorted((WRITTEN / "hard" if hard else WRITTEN).glob("*.txt")):
        slots = made_up | slots_of("names") | slots_of(path.stem)
        slots["hate"] = [line for line, target in _sentences(path) if target > 0.9]
        for line, target in _sentences(path):
            for _ in range(fills if _SLOT.search(line) else fills // 3):
                text = _filled(line, slots, rng)
                rows.append((clean(text.rstrip(".!") if rng.random() < 0.4 else text), path.stem, target))
    frame = pl.DataFrame(rows, ["text", "lang", "target"], orient="row")
    return frame.with_columns(set=pl.lit("written"), label=None, held_out=False).select(COLUMNS)


def slots_of(language: str) -> Slots:
    listed = (WRITTEN / f"{language}.txt").read_text("utf-8").partition("\n[")[0]
    return {name: words.split(", ") for name, words in re.findall(r"\{(\w+)\} (.+)", listed)}


def groups() -> list[str]:
    """Names of groups, for English text. A third are foreign, so that real sentences teach those too."""
    foreign = [group for language in ("de", "es", "fr", "it", "nl", "pl", "pt") for group in slots_of(language)["g"]]
    return slots_of("en")["g"] * 8 + foreign


def _sentences(path: Path) -> Iterator[tuple[str, float]]:
    target = None
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("["):
            target = float(line.strip("[]"))
        elif target is not None:
            yield line, target


def _filled(line: str, slots: Slots, rng: random.Random) -> str:
    return _SLOT.sub(lambda slot: _filled(rng.choice(slots[slot[1]]), slots, rng), line)
