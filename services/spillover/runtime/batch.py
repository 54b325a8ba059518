"""The batch driver: all of some files, or all of the store, to a folder of results.

Whole messages stay on a shelf. Only the columns that are counted or estimated are in memory all at once.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.estimation.relays import with_retweets
from spillover.estimation.stories import stories
from spillover.frames import Analysis, construct_names
from spillover.ingest.files import read_files
from spillover.presentation.exports import READABLE, write_results
from spillover.progress import Progress
from spillover.records import SUPPLIED, Channel, ConstructModel, Coverage, Input, Manifest
from spillover.runtime.analysis import analyse, origins_by_id
from spillover.runtime.constructs import Constructed, add_constructs, check_signal, given_vectors
from spillover.runtime.destination import check_destination
from spillover.runtime.manifest import manifest_of
from spillover.runtime.periods import Periods, changes
from spillover.runtime.scoring import Scoring
from spillover.runtime.spread import open_spread
from spillover.scoring.usual_language import settle_languages, usual_languages
from spillover.settings import Settings
from spillover.shelf import Shelf
from spillover.windowing.rule import span

_LABELS = "platform", "model", "unscored"
"""Columns with few values."""


def analyze(
    paths: Sequence[Path], out: Path, periods: Periods, settings: Settings, progress: Progress
) -> tuple[Analysis, Manifest]:
    check_destination(out, READABLE, paths)
    progress("Reading", 0, len(paths))
    read = read_files(paths, settings.input, settings.estimation.signal)
    progress("Reading", len(paths), len(paths))
    # What can be refused is refused before the slow part.
    refuse_mixed_scores(read.parts)
    vectors = given_vectors(settings.constructs)
    cuts = _cuts(read.parts, periods, settings)
    constructed = add_constructs(Shelf(Scoring(settings, progress).parts(read.parts)), vectors, settings, progress)
    return _conclude(constructed, read.inputs, out, cuts, settings, progress, read.channels)


def export(out: Path, periods: Periods, settings: Settings, progress: Progress) -> tuple[Analysis, Manifest]:
    from spillover.store import Store, channels, documents
    from spillover.store import messages as stored

    check_destination(out)
    with Store(settings, create=False) as store, store.reading() as connection:
        parts = Shelf(stored.read_parts(connection))
        inputs = documents.every(connection, Input)
        model = documents.get(connection, ConstructModel)
        directory, coverage = channels.directory(connection), channels.coverage(connection)
    if not parts.rows:
        raise SpilloverError("The store holds no messages yet. Add some with `spillover ingest file FILE`.")
    vectors = given_vectors(settings.constructs)
    if model and (vectors is not None or not settings.constructs.enabled):
        parts, model = Shelf(part.drop(model.names) for part in parts.drained()), None
    cuts = _cuts(parts, periods, settings)
    constructed = Constructed(parts, model.version) if model else add_constructs(parts, vectors, settings, progress)
    return _conclude(constructed, inputs, out, cuts, settings, progress, directory, coverage)


def refuse_mixed_scores(parts: Shelf) -> None:
    supplied = pl.col("model").eq_missing(SUPPLIED)
    kinds = pl.concat(part.with_columns(supplied).unique() for part in parts.select("channel", "model")).unique()
    if len(mixed := kinds["channel"].filter(kinds["channel"].is_duplicated())):
        raise SpilloverError(
            f'"{mixed.sort()[0]}" is in one file with a toxicity column and in another without, and scores from two '
            "models cannot be compared. Remove the column, or add it to the other file with `spillover score`."
        )


def _cuts(parts: Shelf, periods: Periods, settings: Settings) -> list[datetime]:
    ends = pl.concat([parts[0].head(1), parts[-1].tail(1)])
    check_signal(settings, construct_names(ends))
    return periods.cuts(*span(ends))


def _conclude(
    constructed: Constructed,
    inputs: Sequence[Input],
    out: Path,
    cuts: Sequence[datetime],
    settings: Settings,
    progress: Progress,
    directory: Sequence[Channel],
    coverage: Sequence[Coverage] = (),
) -> tuple[Analysis, Manifest]:
    signal = settings.estimation.signal
    if signal not in constructed.parts[0].columns:
        raise SpilloverError(f'"{signal}" could not be scored. {" ".join(constructed.notes) or "There is no text."}')
    progress("Estimating the network", 0, 1)
    parts = _settled(constructed.parts, directory)
    messages = _outline(parts)
    with open_spread(settings) as spread:
        analysis = analyse(
            messages,
            *span(messages),
            settings,
            spread,
            construct_model=None if signal in constructed.supplied else constructed.version,
            directory=directory,
            coverage=coverage,
            cuts=cuts,
        )
    analysis = replace(analysis, parts=parts)
    progress("Estimating the network", 1, 1)
    manifest = manifest_of(analysis, constructed, inputs, settings)
    progress("Writing results", 0, 1)
    write_results(
        analysis, manifest, out, changes(analysis.periods) if analysis.periods else None, elections=settings.elections
    )
    progress("Writing results", 1, 1)
    return analysis, manifest


def _settled(parts: Shelf, directory: Sequence[Channel]) -> Shelf:
    """With what only the whole can tell of a message: its origin's id, and a short one's language."""
    usual = usual_languages(parts.select("channel", "language", "text"))
    known = {channel.channel: channel for channel in directory}
    return Shelf(settle_languages(origins_by_id(part, known), usual) for part in parts.drained())


def _outline(parts: Shelf) -> pl.DataFrame:
    """The columns that are counted or estimated, with what the texts show of relays in place of the texts."""
    outline = stories(parts.select("channel", "time", "text")).to_frame()
    # One column at a time, because joining its pieces takes a second copy.
    for name in ("channel", "id", "time", "origin", "origin_id", "toxicity", *_LABELS, *construct_names(parts[0])):
        pieces = map(with_retweets, parts.select(name, "text")) if name == "origin" else parts.select(name)
        column = pl.concat(piece[name].cast(pl.Categorical) if name in _LABELS else piece[name] for piece in pieces)
        # An empty column of text would take 16 bytes a row, and a constant takes none.
        outline = outline.with_columns(column.rechunk() if column.count() else pl.lit(None, column.dtype).alias(name))
    return outline
