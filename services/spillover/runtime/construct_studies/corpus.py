"""Reading a file's texts, and getting a model for them."""

import logging
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import table_batches
from spillover.presentation.files import check_writable
from spillover.progress import Progress
from spillover.scoring.constructs import ConstructScorer, Vectors, train
from spillover.scoring.constructs.definitions import check_name, construct_names
from spillover.settings import Settings

log = logging.getLogger(__name__)


def train_model(
    files: Sequence[Path], out: Path, seed: int | None, previous: Path | None, settings: Settings, progress: Progress
) -> tuple[Vectors, list[str]]:
    """Train and save a model, and say how each construct comes out in it. A seed costs all threads but one."""
    if out.exists() and not out.is_dir():
        raise SpilloverError(f"{out} is a file, and a model is a folder. Choose another --out.")
    check_writable(out)
    vectors = train(
        (batch["text"] for batch in table_batches(files, settings.input)),
        seed=seed or 0,
        threads=settings.threads if seed is None else 1,
        previous=Vectors.load(previous) if previous else None,
        settings=settings.constructs,
        progress=progress,
    )
    vectors.save(out)
    notes = small_corpus("the corpus", vectors.description.messages, settings)
    for name in construct_names(settings.constructs):
        try:
            notes += definitions(ConstructScorer(vectors, settings.constructs, [name]))
        except SpilloverError as error:
            notes.append(f"Warning: {error}")
    return vectors, list(dict.fromkeys(notes))


def load_scorer(texts: pl.Series, names: Sequence[str], settings: Settings, progress: Progress) -> ConstructScorer:
    """From the settings' model, or else from one trained on the texts."""
    for name in names:
        check_name(name, settings.constructs)
    if settings.constructs.model:
        return ConstructScorer(Vectors.load(settings.constructs.model), settings.constructs, names)
    log.warning("Training on the file itself. To do that only once, use `spillover constructs train` and --model.")
    return ConstructScorer(train([texts], seed=settings.estimation.seed, progress=progress), settings.constructs, names)


def named(paths: Sequence[Path]) -> str:
    return ", ".join(path.name for path in paths)


def provenance(paths: Sequence[Path], scorer: ConstructScorer, settings: Settings) -> list[str]:
    vectors = scorer.space.vectors
    return [
        f"Messages: {named(paths)}. Model: {scorer.version}, trained on {vectors.description.messages:,} messages.",
        *definitions(scorer),
        *small_corpus("the model's corpus", vectors.description.messages, settings),
    ]


def definitions(scorer: ConstructScorer) -> list[str]:
    return [f"{construct.name} = {construct}" for construct in scorer.constructs]


def small_corpus(subject: str, messages: int, settings: Settings) -> list[str]:
    """A warning, if one is due."""
    wanted = settings.constructs.min_messages
    warning = (
        f"Warning: {subject} has {messages:,} messages, and the method wants about {wanted:,}. Its vectors are noisy."
    )
    return [warning] if messages < wanted else []
