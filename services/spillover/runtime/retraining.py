"""Keeping a live system's constructs trained, and scored over all of its history."""

import logging
import shutil
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.progress import Progress, silent
from spillover.records import ConstructModel
from spillover.runtime.constructs import usable_constructs
from spillover.scoring.constructs import ConstructScorer, Vectors, train
from spillover.settings import Settings
from spillover.store import Store, constructs, documents

_BATCH = 10_000
log = logging.getLogger(__name__)


class LiveConstructs:
    """The scorer of the version that the store names. Every process on a store thus uses the same one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loaded: tuple[ConstructModel, ConstructScorer | None] | None = None
        self._missed: ConstructModel | None = None

    def shown(self, model: ConstructModel | None) -> ConstructScorer | None:
        """None where this process lacks the vectors, or defines other constructs. `Retrainer` then fills in for it."""
        if model is None or not self._settings.constructs.enabled:
            return None
        if self._loaded is None or self._loaded[0] != model:
            try:
                vectors = Vectors.load(_folder(self._settings) / model.vectors)
            except (SpilloverError, OSError):
                if model != self._missed:
                    log.warning("The constructs' vectors are not in this data folder, so the estimator will score them")
                self._missed = model
                return None
            scorer, _ = usable_constructs(vectors, self._settings.constructs)
            self._loaded = model, scorer if scorer and scorer.version == model.version else None
        return self._loaded[1]


def _folder(settings: Settings) -> Path:
    return settings.data / "constructs"


class Retrainer:
    """Trains when there is enough text, and again on schedule, while the old version goes on being used."""

    def __init__(self, store: Store, settings: Settings, progress: Progress = silent) -> None:
        self._store = store
        self._settings = settings
        self._progress = progress
        self._vectors: Vectors | None = None
        self._trained_to: datetime | None = None
        self._scorer: ConstructScorer | None = None
        self._filled = 0
        self.readiness = 0.0
        self.faults: tuple[str, ...] = ()
        """What is wrong with each construct that is not being scored."""

    def step(self, latest: datetime) -> None:
        """Does whatever is due, given the time of the latest message."""
        wanted = self._settings.constructs
        if self._trained_to is None:
            self._resume(latest)
        if self._trained_to is None:
            with self._store.reading() as connection:
                share = constructs.count_texts(connection) / wanted.min_messages
            due, self.readiness = share >= 1, min(share, 0.99)
        else:
            due = not wanted.model and latest - self._trained_to >= timedelta(days=wanted.retrain_days)
        if due:
            seed, threads = self._settings.estimation.seed, max(self._settings.threads // 2, 1)
            vectors = train(
                self._texts(),
                seed=seed,
                threads=threads,
                previous=self._vectors,
                settings=wanted,
                progress=self._progress,
            )
            self._adopt(vectors, latest)
        if self._scorer:
            self._filled = self._fill(self._scorer, self._filled)

    def _resume(self, latest: datetime) -> None:
        with self._store.reading() as connection:
            model = documents.get(connection, ConstructModel)
        if self._settings.constructs.model:
            self._adopt(Vectors.load(self._settings.constructs.model), latest)
        elif model:
            self._adopt(Vectors.load(_folder(self._settings) / model.vectors), model.trained_to)

    def _adopt(self, vectors: Vectors, trained_to: datetime) -> None:
        scorer, self.faults = usable_constructs(vectors, self._settings.constructs)
        if scorer:
            folder = _folder(self._settings) / vectors.version
            if not folder.exists():
                vectors.save(folder)
            filled = self._fill(scorer, 0)
            model = ConstructModel(
                version=scorer.version,
                vectors=vectors.version,
                names=scorer.names,
                definitions=scorer.keys,
                trained_to=trained_to,
            )
            with self._store.writing() as connection:
                # What arrived since is scored under the same lock as the change, so that no message lacks a score.
                while len(batch := constructs.texts(connection, filled, _BATCH, scorer.version)):
                    constructs.write(connection, scorer.version, batch["number"], scorer.score(batch["text"]))
                constructs.show(connection, model)
            self._vectors, self._scorer, self._filled = Vectors.load(folder), scorer, filled
            # Only earlier versions: the operator may keep a model of their own here.
            for old in set(folder.parent.glob("[0-9a-f]" * len(vectors.version))) - {folder}:
                shutil.rmtree(old, ignore_errors=True)
        self._trained_to, self.readiness = trained_to, 1.0

    def _fill(self, scorer: ConstructScorer, after: int) -> int:
        """Scores the messages after a number that lack this version's scores, and gives the number reached."""
        while True:
            with self._store.reading() as connection:
                batch = constructs.texts(connection, after, _BATCH, scorer.version)
                if batch.is_empty():
                    return constructs.last_number(connection)
            scores = scorer.score(batch["text"])
            with self._store.writing() as connection:
                constructs.write(connection, scorer.version, batch["number"], scores)
            after = batch["number"][-1]
            self._progress("Scoring constructs", after, None)

    def _texts(self) -> Iterator[pl.Series]:
        after = 0
        with self._store.reading() as connection:
            while len(batch := constructs.texts(connection, after, _BATCH)):
                yield batch["text"]
                after = batch["number"][-1]
