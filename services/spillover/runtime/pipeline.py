"""Messages through scoring into the store."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
from msgspec.structs import asdict

from spillover.frames import Delivery
from spillover.ingest.files import read_messages
from spillover.progress import Progress
from spillover.records import ConstructModel, Input
from spillover.runtime.retraining import LiveConstructs
from spillover.runtime.scoring import Scoring
from spillover.settings import Settings
from spillover.store import Store, channels, constructs, documents
from spillover.store import messages as stored
from spillover.store.messages import Erasure

# Each is a few seconds of work, which is all that a crash can make us do again.
_TO_SCORE, _SUPPLIED = 1_000, 20_000


def in_batches(messages: pl.DataFrame) -> Iterator[pl.DataFrame]:
    return messages.iter_slices(_TO_SCORE if messages["model"].has_nulls() else _SUPPLIED)


class Pipeline:
    """Keeps no cursor: the store itself says which messages are done, so any input can be offered again."""

    def __init__(self, store: Store, settings: Settings, scoring: Scoring) -> None:
        self._store = store
        self._settings = settings
        self._scoring = scoring
        self._constructs = LiveConstructs(settings)

    def unseen(self, messages: pl.DataFrame) -> pl.DataFrame:
        with self._store.reading() as connection:
            return stored.unseen(connection, messages)

    def put(self, messages: pl.DataFrame) -> None:
        self.deliver(Delivery(messages))

    def deliver(self, delivery: Delivery, *, backfill: bool = False) -> None:
        """Scores and stores it, all or none."""
        scored = self._scoring.messages(delivery.messages)
        with self._store.writing() as connection:
            stored.erase(connection, [Erasure(**asdict(deletion)) for deletion in delivery.deletions])
            written = stored.write(connection, scored).filter(pl.col("text").is_not_null())
            channels.describe(connection, delivery.channels)
            channels.cover(connection, delivery.coverage)
            # Under the write lock, so that the version cannot change between the scoring and the write.
            if scorer := self._constructs.shown(documents.get(connection, ConstructModel)):
                constructs.write(connection, scorer.version, written["number"], scorer.score(written["text"]))

    def open_files(self, paths: Sequence[Path]) -> tuple[pl.DataFrame, tuple[Input, ...]]:
        """The files' messages that are not stored yet, in order of time. The files are noted for the manifest."""
        messages, inputs = read_messages(paths, self._settings.input)
        fresh = pl.concat(self.unseen(batch) for batch in messages.iter_slices(_SUPPLIED))
        unscored = fresh["model"].has_nulls()
        models = fresh.select(
            "channel", pl.col("model").fill_null(self._scoring.scorer.version) if unscored else "model"
        )
        with self._store.writing() as connection:
            stored.claim_series(connection, models)
            for source in inputs:
                documents.put(connection, source, source.sha256)
        return fresh, inputs


def ingest_files(paths: Sequence[Path], settings: Settings, progress: Progress) -> tuple[int, tuple[Input, ...]]:
    """Stores the files' messages, and counts those that were new or changed."""
    with Store(settings) as store:
        pipeline = Pipeline(store, settings, Scoring(settings, progress))
        fresh, inputs = pipeline.open_files(paths)
        done = 0
        for batch in in_batches(fresh):
            pipeline.put(batch)
            progress("Storing messages", done := done + len(batch), len(fresh))
    return done, inputs


def rescore(settings: Settings, progress: Progress) -> int:
    """Scores again what another model scored, and counts it. Until a message's turn comes, it shows as unscored."""
    with Store(settings, create=False) as store:
        scoring = Scoring(settings, progress)
        version = scoring.scorer.version
        with store.writing() as connection:
            total = stored.adopt_model(connection, version)
        done, below = 0, None
        while True:
            with store.reading() as connection:
                batch = stored.outdated(connection, below, _TO_SCORE)
            if batch.is_empty():
                return done
            scores = scoring.texts(batch["text"]).with_columns(batch["number"])
            with store.writing() as connection:
                stored.write_toxicity(connection, scores)
            below = batch["number"][-1]
            progress("Rescoring", done := done + len(batch), total)
