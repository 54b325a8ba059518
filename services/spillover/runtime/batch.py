"""The batch driver: all of some files, or all of the store, to a folder of results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.frames import Analysis, construct_names
from spillover.ingest.files import expand, read_files
from spillover.presentation.exports import write_results
from spillover.presentation.files import replacing_together
from spillover.progress import Progress
from spillover.records import STRAY_GAP, SUPPLIED, Channel, ConstructModel, Coverage, Input, Manifest, Network
from spillover.runtime.analysis import analyse, toxicity_models
from spillover.runtime.constructs import Constructed, add_constructs, check_signal
from spillover.runtime.scoring import Scoring
from spillover.runtime.spread import open_spread
from spillover.scoring.constructs import Vectors
from spillover.settings import Settings
from spillover.windowing.rule import bin_start, span

MAX_PERIODS = 200
_STRAY_SHARE = 0.01
_TABLES = {
    *(f"{name}.csv" for name in ("edges", "leads", "evidence", "channels", "relays", "periods", "changes")),
    *("windows.parquet", "messages.parquet"),
}


@dataclass(frozen=True)
class Periods:
    """Where to cut the span, for the network over time."""

    every_days: int | None = None
    splits: Sequence[datetime] = ()

    def cuts(self, start: datetime, end: datetime) -> list[datetime]:
        cuts = {bin_start(split) for split in self.splits}
        if outside := [cut for cut in cuts if not start < cut < end]:
            raise SpilloverError(
                f"--split {outside[0]:%Y-%m-%d %H:%M} is outside the messages, which run from "
                f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC."
            )
        if self.every_days:
            midnight, step = start.replace(hour=0, minute=0), timedelta(days=self.every_days)
            cuts |= {midnight + step * number for number in range(1, -((midnight - end) // step))}
        if len(cuts) >= MAX_PERIODS:
            raise SpilloverError(f"That makes {len(cuts) + 1:,} periods; the most is {MAX_PERIODS}. Raise --every.")
        return sorted(cuts)


def analyze(
    paths: Sequence[Path], out: Path, periods: Periods, settings: Settings, progress: Progress
) -> tuple[Analysis, Manifest]:
    _refuse_overwriting(paths, out)
    progress("Reading", 0, len(paths))
    read, inputs = read_files(paths, settings.input, settings.estimation.signal)
    messages = read.messages
    progress("Reading", len(paths), len(paths))
    # What can be refused is refused before the slow part.
    refuse_mixed_scores(messages)
    cuts = _prepare(messages, out, periods, settings)
    scored = Scoring(settings, progress).messages(messages, progress)
    return _conclude(add_constructs(scored, settings, progress), inputs, out, cuts, settings, progress, read.channels)


def export(out: Path, periods: Periods, settings: Settings, progress: Progress) -> tuple[Analysis, Manifest]:
    from spillover.store import Store, channels, documents
    from spillover.store import messages as stored

    with Store(settings, create=False) as store, store.reading() as connection:
        messages = stored.read(connection)
        inputs = documents.every(connection, Input)
        model = documents.get(connection, ConstructModel)
        directory, coverage = channels.directory(connection), channels.coverage(connection)
    if messages.is_empty():
        raise SpilloverError("The store holds no messages yet. Add some with `spillover ingest file FILE`.")
    cuts = _prepare(messages, out, periods, settings)
    if model and settings.constructs.enabled and not settings.constructs.model:
        constructed = Constructed(messages, model.version)
    else:
        constructed = add_constructs(messages.drop(construct_names(messages)), settings, progress)
    return _conclude(constructed, inputs, out, cuts, settings, progress, directory, coverage)


def _refuse_overwriting(paths: Sequence[Path], out: Path) -> None:
    results = {out.resolve() / name for name in _TABLES}
    if lost := next((path for path in expand(paths) if path.resolve() in results), None):
        raise SpilloverError(f"The results would be written over {lost}, which is an input. Choose another --out.")


def refuse_mixed_scores(messages: pl.DataFrame) -> None:
    supplied = pl.col("model").eq_missing(SUPPLIED)
    mixed = messages.group_by("channel").agg(mixed=supplied.any() & ~supplied.all()).filter("mixed")["channel"]
    if len(mixed):
        raise SpilloverError(
            f'"{mixed.sort()[0]}" is in one file with a toxicity column and in another without, and scores from two '
            "models cannot be compared. Remove the column, or add it to the other file with `spillover score`."
        )


def _prepare(messages: pl.DataFrame, out: Path, periods: Periods, settings: Settings) -> list[datetime]:
    check_signal(settings, construct_names(messages))
    cuts = periods.cuts(*span(messages))
    if settings.constructs.enabled and settings.constructs.model:
        Vectors.load(settings.constructs.model)
    with replacing_together(out):
        pass  # Fails now if the folder cannot be written.
    return cuts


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
    messages, signal = constructed.messages, settings.estimation.signal
    if signal not in messages.columns:
        raise SpilloverError(f'"{signal}" could not be scored. {" ".join(constructed.notes) or "There is no text."}')
    progress("Estimating the network", 0, 1)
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
    progress("Estimating the network", 1, 1)
    manifest = _manifest(analysis, constructed, inputs, settings)
    progress("Writing results", 0, 1)
    write_results(
        analysis, manifest, out, _changes(analysis.periods) if analysis.periods else None, elections=settings.elections
    )
    progress("Writing results", 1, 1)
    return analysis, manifest


def _changes(periods: Sequence[Network]) -> pl.DataFrame:
    from spillover.estimation.periods import compare

    return pl.concat(
        compare(before, after).select(pl.lit(after.start).alias("start"), pl.all())
        for before, after in pairwise(periods)
    )


def _manifest(analysis: Analysis, constructed: Constructed, inputs: Sequence[Input], settings: Settings) -> Manifest:
    return Manifest(
        version=version("spillover"),
        simulated=analysis.simulated,
        inputs=tuple(inputs),
        messages=len(analysis.messages),
        skipped=dict(sum((Counter(source.skipped) for source in inputs), Counter[str]())),
        unscored=dict(sorted(analysis.messages["unscored"].drop_nulls().value_counts().rows())),
        models={
            "toxicity": toxicity_models(analysis.messages),
            "constructs": (constructed.version,) if constructed.version else (),
        },
        # Only what shapes the result: the rest holds addresses and secrets.
        settings=settings.model_dump(
            mode="json", include={"input", "toxicity", "constructs", "estimation", "channels"}
        ),
        seed=settings.estimation.seed,
        start=analysis.network.start,
        end=analysis.network.end,
        notes=(*constructed.notes, *_stray_dates(analysis.messages["time"])),
    )


def _stray_dates(times: pl.Series) -> list[str]:
    """A warning if a year of silence parts a few messages from the rest. `times` are in order."""
    few = _STRAY_SHARE * len(times)
    gaps = (times.diff() > STRAY_GAP).arg_true()
    first = max((at for at in gaps if at <= few), default=0)
    stop = min((at for at in gaps if len(times) - at <= few), default=len(times))
    if not (strays := first + len(times) - stop):
        return []
    return [
        f"Messages dated over a year from the rest: {strays:,}, such as on {times[0 if first else -1]:%Y-%m-%d}. "
        f"The rest run from {times[first]:%Y-%m-%d} to {times[stop - 1]:%Y-%m-%d}. If those dates are wrong, remove "
        "their rows: they stretch the charts and the span that is tested."
    ]
