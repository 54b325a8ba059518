"""Construct scores for a whole batch, from a given model or from one trained on the batch itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from spillover.errors import SpilloverError
from spillover.progress import Progress
from spillover.scoring.constructs import ConstructScorer, Vectors, train
from spillover.scoring.constructs.definitions import construct_names
from spillover.settings import ConstructSettings, Settings

_BATCH = 20_000


@dataclass(frozen=True)
class Constructed:
    messages: pl.DataFrame
    version: str | None = None
    notes: tuple[str, ...] = ()
    supplied: tuple[str, ...] = ()
    """The columns that came with the input, which `version` did not make."""


def check_signal(settings: Settings, columns: Sequence[str] = ()) -> None:
    """Refuses a signal that neither the input's further `columns` nor any model could give."""
    signals = ["toxicity", *columns, *(construct_names(settings.constructs) if settings.constructs.enabled else ())]
    if settings.estimation.signal not in signals:
        raise SpilloverError(
            f'There is no signal "{settings.estimation.signal}". Choose from {", ".join(dict.fromkeys(signals))}. '
            "`analyze` also takes a column of numbers in its input."
        )


def usable_constructs(vectors: Vectors, settings: ConstructSettings) -> tuple[ConstructScorer | None, tuple[str, ...]]:
    """A scorer of the constructs whose words the vectors know, and what is wrong with each of the others."""
    names, faults = [], []
    for name in construct_names(settings):
        try:
            ConstructScorer(vectors, settings, [name])
        except SpilloverError as error:
            faults.append(str(error))
        else:
            names.append(name)
    return ConstructScorer(vectors, settings, names) if names else None, tuple(dict.fromkeys(faults))


def add_constructs(messages: pl.DataFrame, settings: Settings, progress: Progress) -> Constructed:
    """Goes on without constructs that cannot be had, and says why. A column that came with the input is kept."""
    wanted, texts = settings.constructs, messages["text"]
    if not wanted.enabled or not texts.count():
        return Constructed(messages)
    if wanted.model:
        vectors = Vectors.load(wanted.model)
    elif texts.count() < wanted.min_messages:
        note = (
            f"No constructs: training takes about {wanted.min_messages:,} messages with text, and there are "
            f"{texts.count():,}. Pass --constructs MODEL to use a model trained elsewhere."
        )
        return Constructed(messages, notes=(note,))
    else:
        # Only one thread trains the same vectors twice, and a network must not depend on chance.
        threads = 1 if settings.estimation.signal not in messages.columns else settings.threads
        batches = (batch.to_series() for batch in texts.to_frame().iter_slices(_BATCH))
        try:
            vectors = train(batches, seed=settings.estimation.seed, threads=threads, settings=wanted, progress=progress)
        except SpilloverError as error:
            return Constructed(messages, notes=(f"No constructs: {error}",))
    scorer, faults = usable_constructs(vectors, wanted)
    if scorer is None:
        return Constructed(messages, notes=faults)
    fresh = (column for column in scorer.score(texts) if column.name not in messages.columns)
    return Constructed(messages.with_columns(fresh), scorer.version, faults, tuple(messages.columns))
