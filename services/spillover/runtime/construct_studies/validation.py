"""`spillover constructs validate`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import read_table
from spillover.presentation.constructs.study import Study
from spillover.presentation.constructs.validation import finding
from spillover.progress import Progress
from spillover.runtime.construct_studies.corpus import load_scorer, named, provenance
from spillover.runtime.scoring import Scoring
from spillover.scoring.constructs.definitions import language
from spillover.scoring.constructs.sentiment import sentiment
from spillover.scoring.constructs.tokens import tokenise
from spillover.scoring.constructs.validation import GROUPS, LENGTH, validate
from spillover.settings import Settings

FILE = "validation.csv"
_BLANK = ["", "na", "n/a", "nan", "null"]


def study(
    paths: Sequence[Path],
    names: Sequence[str],
    labels: Sequence[str],
    sample: int,
    settings: Settings,
    progress: Progress,
) -> Study:
    """Without a toxicity column, `sample` messages are scored for it."""
    rows = read_table(paths, settings.input)
    texts = rows["text"]
    supplied = dict.fromkeys([*labels, *(name for name in ("label", "toxicity") if name in rows.columns)])
    notes: list[str] = []
    criteria = [_label(rows, name, notes) for name in supplied]
    scorer = load_scorer(texts, names, settings, progress)
    scores = scorer.score(texts)
    if "toxicity" not in supplied and sample:
        criteria.append(_toxicity(texts, sample, settings, progress))
        notes.append(f"Toxicity was scored for {criteria[-1].count():,} of the messages, drawn at random.")
    if language(scorer.space.vectors, settings.constructs) == "en":
        criteria.append((-sentiment(texts)).alias("negative sentiment"))
        notes.append("Negative sentiment is the AFINN score (Nielsen 2011) with its sign turned. It reads English.")
    else:
        notes.append("Sentiment is left out, because AFINN reads English.")
    words = tokenise(texts)
    results = validate(scores, pl.DataFrame(criteria), words.list.len(), _clusters(rows, words, notes))
    notes += [f"Left out, as it does not vary: {c.name}." for c in criteria if c.name not in results["criterion"]]
    if results.is_empty():
        raise SpilloverError(
            f"{named(paths)} has nothing to validate against: no label, toxicity or sentiment varies among its "
            f"{scores.to_series().count():,} scored messages. Give it more rows, or name a column with --label."
        )
    notes.append(f"Left out: {scores.to_series().null_count():,} of {len(rows):,} messages, with no word to score.")
    found = [finding(part, LENGTH) for part in results.partition_by("criterion")]
    files = {FILE: results}
    return Study(
        "validate", "What the constructs agree with", found, files, provenance(paths, scorer, settings) + notes
    )


def _label(rows: pl.DataFrame, name: str, notes: list[str]) -> pl.Series:
    """A column of numbers, or of two values, as numbers."""
    if name not in rows.columns:
        raise SpilloverError(f"The file has no column {name}. Pass --label one of: {', '.join(rows.columns)}.")
    cells = rows[name].str.strip_chars().str.to_lowercase().replace(_BLANK, None)
    numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    if numbers.count() == cells.count() and numbers.is_finite().all():
        return numbers
    values = cells.drop_nulls().unique().sort()
    if len(values) != 2:
        raise SpilloverError(
            f'The column {name} has {len(values):,} values, such as "{values[-1][:40]}". '
            "A label needs numbers, or just two values."
        )
    notes.append(f'In {name}, "{values[1]}" counts as 1 and "{values[0]}" as 0.')
    return cells.eq(str(values[1])).cast(pl.Float64)


def _toxicity(texts: pl.Series, sample: int, settings: Settings, progress: Progress) -> pl.Series:
    chosen = np.sort(np.random.default_rng(settings.estimation.seed).permutation(len(texts))[:sample])
    scores = Scoring(settings, progress).texts(texts.gather(chosen), progress)["toxicity"]
    return pl.Series("toxicity", [None] * len(texts), pl.Float64).scatter(chosen, scores)


def _clusters(rows: pl.DataFrame, words: pl.Series, notes: list[str]) -> pl.Series:
    if "channel" in rows.columns and rows["channel"].n_unique() >= GROUPS:
        notes.append("The intervals allow for the likeness of a channel's messages.")
        return rows["channel"]
    notes.append("The intervals take different texts to be independent.")
    return words.list.join(" ")
