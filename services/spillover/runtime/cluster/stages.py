"""What the two stream workers do with a load. Each returns once its results are durable, and is safe to repeat."""

from dataclasses import replace
from typing import Protocol

import polars as pl

from spillover.errors import SpilloverError
from spillover.records import ConstructModel, Message, ScoredMessage
from spillover.runtime.cluster import windows
from spillover.runtime.cluster.broker import MESSAGES, SCORED, WINDOWS, Broker, Lane
from spillover.runtime.cluster.wire import Load, Parcel, ScoredParcel
from spillover.runtime.logs import reason
from spillover.runtime.pipeline import Pipeline
from spillover.runtime.retraining import LiveConstructs
from spillover.runtime.scoring import Scoring
from spillover.settings import Settings
from spillover.store import Store, changes, documents
from spillover.store.messages import ModelChangedError

_OUTDATED_AT_ONCE = 100


class FatalError(SpilloverError):
    """The worker cannot go on, and no record is to blame."""


class Stage(Protocol):
    name: str
    topic: str
    parcel: type[Parcel]
    message: type[Message]

    def __init__(self, store: Store, settings: Settings, broker: Broker) -> None: ...

    def handle(self, load: Load, lane: Lane) -> None:
        """Also called with an empty load now and then."""


class ScoringStage(Stage):
    name, topic, parcel, message = "scoring", MESSAGES, Parcel, Message

    def __init__(self, store: Store, settings: Settings, broker: Broker) -> None:
        self._store = store
        self._broker = broker
        self._scoring = Scoring(settings)
        self._constructs = LiveConstructs(settings)

    def handle(self, load: Load, lane: Lane) -> None:
        with self._store.reading() as connection:
            constructs = self._constructs.shown(documents.get(connection, ConstructModel))
        if len(load.messages.filter(pl.col("model").is_null(), pl.col("toxicity").is_null())):
            self._load_model()
        scored = self._scoring.messages(load.messages)
        if constructs and scored["text"].count():
            load = replace(load, constructs=constructs.version)
            scored = scored.hstack(constructs.score(scored["text"]))
        self._broker.ship(SCORED, lane, replace(load, messages=scored))

    def _load_model(self) -> None:
        try:
            _ = self._scoring.scorer
        except Exception as error:
            raise FatalError(f"The toxicity model could not be loaded: {reason(error)}") from error


class WindowingStage(Stage):
    name, topic, parcel, message = "windowing", SCORED, ScoredParcel, ScoredMessage

    def __init__(self, store: Store, settings: Settings, broker: Broker) -> None:
        self._store = store
        self._broker = broker
        self._pipeline = Pipeline(store, settings, Scoring(settings))

    def handle(self, load: Load, lane: Lane) -> None:
        if len(load.messages) or load.deletions or load.channels or load.coverage or load.inputs:
            try:
                self._pipeline.keep(load, load.constructs, load.inputs)
            except ModelChangedError as error:
                raise FatalError(str(error)) from error
        # Messages that were already stored count too: a worker may have died before it sent their windows.
        arrived = load.messages.select("channel", first="time", last="time")
        with self._store.reading() as connection:
            outdated = changes.outdated(connection, _OUTDATED_AT_ONCE)
            records = windows.revised(connection, pl.concat([arrived, outdated.select(arrived.columns)]))
        self._broker.send(WINDOWS, "live", records)
        if len(outdated):
            with self._store.writing() as connection:
                changes.settle(connection, outdated)


STAGES: dict[str, type[Stage]] = {stage.name: stage for stage in (ScoringStage, WindowingStage)}
