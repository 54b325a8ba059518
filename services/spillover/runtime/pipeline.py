"""Messages through scoring into the store."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl
from msgspec.structs import asdict

from spillover.frames import SCORED, Delivery, in_order
from spillover.ingest.files import Reading, read_files
from spillover.ingest.pseudonyms import pseudonyms
from spillover.progress import Progress
from spillover.records import ConstructModel, Coverage, Input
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


def _spans(messages: pl.DataFrame) -> pl.DataFrame:
    end = pl.col("time").max() + pl.duration(microseconds=1)
    return messages.group_by("platform", "channel").agg(start=pl.col("time").min(), end=end)


def _imported(spans: pl.DataFrame, *apart: str) -> list[Coverage]:
    """What files vouch for once a channel has a collector. Its spans are joined, unless a column sets them `apart`."""
    whole = spans.group_by("platform", "channel", *apart).agg(pl.col("start").min(), pl.col("end").max()).drop(apart)
    return [
        Coverage(platform=platform, channel=channel, periods=None, imported=((start, end),))
        for platform, channel, start, end in whole.sort(pl.all()).rows()
    ]


def _deliveries(reading: Reading) -> Iterator[Delivery]:
    """The files' chunks, and last of all their coverage."""
    spans = []
    for delivery in reading:
        spans.append(_spans(delivery.messages).with_columns(file=len(reading.inputs)))
        yield delivery
    yield Delivery(coverage=_imported(pl.concat(spans), "file"))


class Pipeline:
    """Keeps no cursor: the store itself says which messages are done, so any input can be offered again."""

    def __init__(self, store: Store, settings: Settings, scoring: Scoring) -> None:
        self._store = store
        self._settings = settings
        self._scoring = scoring
        self._constructs = LiveConstructs(settings)
        self._opened: list[Coverage] = []

    def unseen(self, messages: pl.DataFrame) -> pl.DataFrame:
        # Versions of one message must be judged together, or an old one would look new beside the stored last.
        messages = stored.last_versions(messages)
        with self._store.reading() as connection:
            return pl.concat(
                [messages.clear(), *(stored.unseen(connection, part) for part in messages.iter_slices(_SUPPLIED))]
            )

    def put(self, messages: pl.DataFrame) -> None:
        self.deliver(Delivery(messages))

    def deliver(self, delivery: Delivery, *, backfill: bool = False) -> None:
        """Scores and stores it, all or none."""
        self.keep(replace(delivery, messages=self._scoring.messages(delivery.messages)))

    def keep(self, scored: Delivery, version: str | None = None, inputs: Sequence[Input] = ()) -> None:
        """Stores it, all or none. Its construct columns are used if their `version` is the one that the store names."""
        with self._store.writing() as connection:
            stored.erase(connection, [Erasure(**asdict(deletion)) for deletion in scored.deletions])
            written = stored.write(connection, scored.messages).filter(pl.col("text").is_not_null())
            channels.describe(connection, scored.channels)
            channels.cover(connection, scored.coverage)
            for source in inputs:
                documents.put(connection, source, source.sha256)
            # Under the write lock, so that the version cannot change between the scoring and the write.
            model = documents.get(connection, ConstructModel) if len(written) else None
            if model and model.version == version:
                constructs.write(connection, version, written["number"], written.select(model.names))
            elif scorer := self._constructs.shown(model):
                constructs.write(connection, scorer.version, written["number"], scorer.score(written["text"]))

    def open_files(self, paths: Sequence[Path]) -> tuple[pl.DataFrame, tuple[Input, ...]]:
        """The files' messages that are not stored yet, in order of time. The files are noted for the manifest."""
        read = read_files(paths, self._settings.input, pseudonym=pseudonyms(self._settings))
        fresh = in_order(pl.concat(map(self.unseen, read.parts)))
        unscored = fresh["model"].has_nulls()
        models = fresh.select(
            "channel", pl.col("model").fill_null(self._scoring.scorer.version) if unscored else "model"
        )
        with self._store.writing() as connection:
            stored.claim_series(connection, models)
        self.keep(Delivery(SCORED.to_frame(), channels=read.channels), inputs=read.inputs)
        self._opened += _imported(pl.concat(map(_spans, read.parts)))
        return fresh, read.inputs

    def close_files(self) -> None:
        """Records the time that the opened files cover, once all of their messages are stored."""
        self.deliver(Delivery(coverage=self._opened))


def ingest_files(paths: Sequence[Path], settings: Settings, progress: Progress) -> tuple[int, tuple[Input, ...]]:
    """Stores the files' messages, and counts those that were new or changed. With Kafka, sends and counts them all."""
    reading, done = Reading(paths, settings.input, pseudonym=pseudonyms(settings)), 0
    for count in (_send if settings.kafka else _store)(reading, settings, progress):
        progress("Sending messages" if settings.kafka else "Storing messages", done := done + count, None)
    return done, tuple(reading.inputs)


def _store(reading: Reading, settings: Settings, progress: Progress) -> Iterator[int]:
    with Store(settings) as store:
        pipeline = Pipeline(store, settings, Scoring(settings, progress))
        for delivery in _deliveries(reading):
            pipeline.deliver(Delivery(channels=delivery.channels, coverage=delivery.coverage))
            for batch in in_batches(pipeline.unseen(delivery.messages)):
                pipeline.put(batch)
                yield len(batch)
        pipeline.keep(Delivery(SCORED.to_frame()), inputs=reading.inputs)


def _send(reading: Reading, settings: Settings, progress: Progress) -> Iterator[int]:
    from spillover.runtime.cluster.broker import Broker
    from spillover.runtime.cluster.wire import Load

    with Broker(settings) as broker:
        for delivery in _deliveries(reading):
            broker.deliver(delivery, backfill=True)
            yield len(delivery.messages)
        broker.deliver(Load(inputs=reading.inputs), backfill=True)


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
