"""Construct scores for a whole batch, from a given model or from one trained on the batch itself."""

from collections.abc import Sequence
from dataclasses import dataclass

from spillover.errors import SpilloverError
from spillover.progress import Progress
from spillover.scoring.constructs import ConstructScorer, Vectors, train
from spillover.scoring.constructs.definitions import construct_names
from spillover.settings import ConstructSettings, Settings
from spillover.shelf import Shelf


@dataclass(frozen=True)
class Constructed:
    parts: Shelf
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


def given_vectors(settings: ConstructSettings) -> Vectors | None:
    """The model that the settings name, if they do."""
    return Vectors.load(settings.model) if settings.enabled and settings.model else None


def add_constructs(parts: Shelf, vectors: Vectors | None, settings: Settings, progress: Progress) -> Constructed:
    """Trains `vectors` if there are none. Goes on without constructs that cannot be had, and says why.

    A column that came with the input is kept. Only the result's shelf can be read afterwards.
    """
    wanted = settings.constructs
    if not wanted.enabled or not (texts := sum(part["text"].count() for part in parts.select("text"))):
        return Constructed(parts)
    supplied = tuple(parts[0].columns)
    if vectors is None:
        if texts < wanted.min_messages:
            note = (
                f"No constructs: training takes about {wanted.min_messages:,} messages with text, and there are "
                f"{texts:,}. Pass --constructs MODEL to use a model trained elsewhere."
            )
            return Constructed(parts, notes=(note,))
        # Only one thread trains the same vectors twice, and a network must not depend on chance.
        threads = 1 if settings.estimation.signal not in supplied else settings.threads
        batches = (part["text"] for part in parts.select("text"))
        try:
            vectors = train(batches, seed=settings.estimation.seed, threads=threads, settings=wanted, progress=progress)
        except SpilloverError as error:
            return Constructed(parts, notes=(f"No constructs: {error}",))
    scorer, faults = usable_constructs(vectors, wanted)
    if scorer is None:
        return Constructed(parts, notes=faults)
    scored = Shelf()
    for part in parts.drained():
        scored.append(part.with_columns(column for column in scorer.score(part["text"]) if column.name not in supplied))
        progress("Scoring constructs", scored.rows, parts.rows)
    return Constructed(scored, scorer.version, faults, supplied)
