"""Soft labels from toxic-bert, for English text."""

from pathlib import Path

import polars as pl

from spillover.progress import silent
from spillover.scoring.toxicity.classifier import Classifier
from spillover.scoring.toxicity.model import read_pieces
from spillover.scoring.toxicity.pieces import join
from spillover.settings import Settings

TEACHER = "unitary/toxic-bert"


def with_teacher(rows: pl.DataFrame, cache: Path) -> pl.DataFrame:
    """The rows with a `teacher` column. Labelling is slow, so texts already in the `cache` file are not read again."""
    known = (
        pl.read_parquet(cache) if cache.exists() else pl.DataFrame(schema={"text": pl.String, "teacher": pl.Float64})
    )
    new = rows.select("text").unique(maintain_order=True).join(known, on="text", how="anti")
    if len(new):
        model = Classifier(TEACHER, Settings(data=cache.parent), silent)
        for chunk in new.iter_slices(2000):
            scores = [join(read_pieces(model, model.split(text, "en"), 1, False)[:, -1]) for text in chunk["text"]]
            known = pl.concat([known, chunk.with_columns(teacher=pl.Series(scores))])
            known.write_parquet(cache)
    return rows.join(known, on="text", how="left", maintain_order="left")
