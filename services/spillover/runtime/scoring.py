"""The toxicity stage as every driver runs it."""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING

import polars as pl

from spillover.frames import SCORED, construct_names
from spillover.progress import Progress, silent
from spillover.records import SUPPLIED
from spillover.settings import Settings
from spillover.shelf import Shelf

if TYPE_CHECKING:
    from spillover.scoring.toxicity import Scorer

NOT_SUPPLIED = "no toxicity in the input"
TASK = "Scoring messages"
_CHUNK = 2_000


class Scoring:
    """Loads the model when a message first needs it, so that supplied scores need no download."""

    def __init__(self, settings: Settings, progress: Progress = silent) -> None:
        self._settings = settings
        self._progress = progress

    @cached_property
    def scorer(self) -> "Scorer":
        from spillover.scoring.toxicity import load_scorer

        return load_scorer(self._settings, self._progress)

    def texts(self, texts: pl.Series, progress: Progress = silent) -> pl.DataFrame:
        """`toxicity`, `language`, `unscored` and `model` for each text."""
        distinct = texts.rename("text").unique(maintain_order=True)
        parts = []
        for done in range(0, len(distinct) or 1, _CHUNK):
            parts.append(self.scorer.score(distinct.slice(done, _CHUNK)))
            progress(TASK, min(done + _CHUNK, len(distinct)), len(distinct))
        scores = pl.concat(parts).with_columns(distinct, model=pl.lit(self.scorer.version))
        return texts.to_frame("text").join(scores, "text", nulls_equal=True, maintain_order="left").drop("text")

    def messages(self, messages: pl.DataFrame, progress: Progress = silent) -> pl.DataFrame:
        """From `MESSAGES` to `SCORED`, in the same order. Further columns are kept."""
        missing = pl.col("toxicity").is_null()
        scored = messages.with_columns(
            language=pl.lit(None, pl.String),
            unscored=pl.when(missing).then(pl.lit(NOT_SUPPLIED)),
            # Whatever a producer calls its model, `rescore` must not take its scores for ours.
            model=pl.when(~missing | pl.col("model").is_not_null()).then(pl.lit(SUPPLIED)),
        )
        if len(rows := scored["model"].is_null().arg_true()):
            fresh = self.texts(scored["text"].gather(rows), progress)
            scored = scored.with_columns(scored[column.name].clone().scatter(rows, column) for column in fresh)
        return scored.select(*SCORED, *construct_names(scored))

    def parts(self, parts: Shelf) -> Iterator[pl.DataFrame]:
        """`messages` of each part, with the progress of them all. The shelf is used up."""

        def report(before: int, rows: int, task: str, done: int, total: int | None) -> None:
            self._progress(task, before + rows * done // (total or 1), parts.rows)

        before = 0
        for part in parts.drained():
            yield self.messages(part, partial(report, before, len(part)))
            before += len(part)
