"""Ecological validity: which words one group of channels, and no other, ties to a construct."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from spillover.errors import SpilloverError
from spillover.progress import Progress
from spillover.scoring.constructs.alignment import rotate
from spillover.scoring.constructs.definitions import Construct, resolve
from spillover.scoring.constructs.neighbours import nearest_words
from spillover.scoring.constructs.space import Space, unit
from spillover.scoring.constructs.training import train
from spillover.scoring.constructs.vectors import Vectors
from spillover.settings import ConstructSettings

DRAWN_SHARE = 2 / 3
"""Of a group's messages, for each seed. On the same messages, seeds would agree on every accident of the sample."""

Models = dict[str, list[Vectors]]
"""For each group, one model a seed."""


@dataclass(frozen=True)
class Comparison:
    words: pl.DataFrame
    """The words in one group's top only, nearest first in each group."""
    shared: list[str]
    """The words in every group's top."""
    constructs: dict[str, Construct]


def train_groups(
    texts: Mapping[str, pl.Series], name: str, settings: ConstructSettings, seeds: Sequence[int], progress: Progress
) -> Models:
    """A model for each group and seed, each turned onto the first. Each must know the construct `name`."""
    models: Models = {group: [] for group in texts}
    # The smallest group is the likeliest to lack a word, and the quickest to show it.
    for group in sorted(texts, key=lambda group: len(texts[group])):
        for seed in seeds:
            drawn = texts[group].sort().sample(fraction=DRAWN_SHARE, seed=seed)
            try:
                model = train([drawn], seed=seed, progress=partial(_of_group, progress, f"{group}, seed {seed}"))
                model = model.described(language=(models[group] or [model])[0].description.language)
                resolve(name, model, settings)
            except SpilloverError as error:
                raise SpilloverError(f"Group {group}: {error}") from None
            models[group].append(model)
    first = next(iter(models.values()))[0]
    return {group: [rotate(model, first) for model in versions] for group, versions in models.items()}


def _of_group(progress: Progress, group: str, task: str, done: int, total: int | None) -> None:
    if total:
        progress(f"{task} ({group})", done, total)


def compare(models: Models, name: str, settings: ConstructSettings, top: int) -> Comparison:
    """Words are ranked by their mean cosine over the seeds.

    `seeds` counts those in which the word is in this group's top only, and it `holds` if that is all of them.
    `other_cosine` and `other_rank` are from the other group that ranks it highest, and are null if the others rarely
    use it. `same_use` is the cosine between the word's aligned vectors in those two groups.
    """
    peers = [model for versions in models.values() for model in versions]
    constructs = {group: resolve(name, versions[0], settings, peers) for group, versions in models.items()}
    ranked = pl.concat(
        nearest_words(Space(model, plain_mean=settings.plain_mean), constructs[group])
        .with_row_index("rank", 1)
        .with_columns(group=pl.lit(group), seed=seed)
        for group, versions in models.items()
        for seed, model in enumerate(versions)
    )
    seeds = len(peers) // len(models)
    in_top = pl.col("rank") <= top
    words = (
        ranked.with_columns(alone=in_top & (in_top.sum().over("seed", "word") == 1))
        .group_by("group", "word", maintain_order=True)
        .agg(pl.col("cosine").mean(), pl.col("uses").min(), seeds=pl.col("alone").sum(), known=pl.len())
        .filter(known=seeds)
        .with_columns(
            rank=pl.col("cosine").rank("ordinal", descending=True).over("group"),
            common=pl.col("uses") >= 2 * pl.col("uses").min().over("group"),
        )
    )
    tops = words.filter(in_top).with_columns(groups=pl.len().over("word")).sort("group", "rank")
    own = _with_rival(tops.filter(groups=1), words)
    # A word that only just counts here may only just miss counting there.
    own = own.with_columns(holds=(pl.col("seeds") == seeds) & (pl.col("common") | pl.col("other").is_not_null()))
    same_use = [
        _same_use(word, models[a], models[b]) if b else None for word, a, b in own["word", "group", "other"].rows()
    ]
    columns = ("group", "word", "rank", "cosine", "uses", "holds", "seeds", "other", "other_rank", "other_cosine")
    return Comparison(
        own.select(*columns, same_use=pl.Series(same_use, dtype=pl.Float64)),
        tops.filter(groups=len(models))["word"].unique(maintain_order=True).to_list(),
        constructs,
    )


def _with_rival(own: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    others = words.select("word", other="group", other_rank="rank", other_cosine="cosine")
    rivals = own.select("group", "word").join(others, "word").filter(pl.col("group") != pl.col("other"))
    best = rivals.sort("other_rank", "other").unique("word", keep="first").drop("group")
    return own.join(best, "word", how="left", maintain_order="left")


def _same_use(word: str, *groups: list[Vectors]) -> float:
    ours, theirs = (
        unit(np.mean([model.matrix[model.rows(pl.Series([word]))[0]] for model in versions], axis=0))
        for versions in groups
    )
    return float(ours @ theirs)
