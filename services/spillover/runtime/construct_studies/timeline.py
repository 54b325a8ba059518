"""`spillover constructs timeline`."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from spillover.errors import SpilloverError
from spillover.ingest.files import read_messages, read_table
from spillover.presentation import wording
from spillover.presentation.constructs.study import Study
from spillover.presentation.constructs.timeline import finding
from spillover.progress import Progress
from spillover.runtime.construct_studies.corpus import load_scorer, named, provenance
from spillover.runtime.construct_studies.groups import Grouping
from spillover.scoring.constructs.timeline import MIN_MESSAGES, timeline
from spillover.settings import Settings

FILE = "timeline.csv"
_PERIODS = {"hour": ("1h", timedelta(hours=1)), "day": ("1d", timedelta(days=1)), "week": ("1w", timedelta(weeks=1))}


def study(
    paths: Sequence[Path],
    names: Sequence[str],
    grouping: Grouping,
    every: str,
    elections: Sequence[datetime],
    settings: Settings,
    progress: Progress,
) -> Study:
    messages, inputs = read_messages(paths, settings.input)
    if not messages["text"].count():
        raise SpilloverError(f"{named(paths)} has no text column, or no text in it. Name it with --column text=NAME.")
    groups, notes = _groups(paths, messages, grouping, settings)
    notes += [
        f"{one.name}: skipped rows ({reason}): {count:,}." for one in inputs for reason, count in one.skipped.items()
    ]
    notes += [
        f"Warning: the file has no message from {wording.day(day)}."
        for day in elections
        if not messages["time"].is_between(day, day + timedelta(days=1), closed="left").any()
    ]
    scorer = load_scorer(messages["text"], names, settings, progress)
    interval, length = _PERIODS[every]
    tables = {
        scores.name: timeline(messages.select("time", group=groups, score=scores).drop_nulls("group"), interval)
        for scores in scorer.score(messages["text"])
    }
    found = [finding(name, periods, length, elections, MIN_MESSAGES) for name, periods in tables.items()]
    table = pl.concat(periods.select(pl.lit(name).alias("construct"), pl.all()) for name, periods in tables.items())
    notes = provenance(paths, scorer, settings) + notes
    return Study("timeline", "Constructs over time", found, {FILE: table}, notes)


def _groups(
    paths: Sequence[Path], messages: pl.DataFrame, grouping: Grouping, settings: Settings
) -> tuple[pl.Series, list[str]]:
    if not grouping:
        return pl.repeat("all", len(messages), eager=True), []
    if grouping.column in (None, "channel"):
        return grouping.assign(messages, settings)
    # Messages keep none of a file's further columns, so the group reaches them by way of their channel.
    rows = read_table(paths, settings.input)
    groups, notes = grouping.assign(rows, settings)
    labels = rows.select(pl.col("channel").str.strip_chars(), groups).drop_nulls().unique()
    if len(mixed := labels.filter(pl.col("channel").is_duplicated())):
        raise SpilloverError(
            f'The channel "{mixed["channel"].min()!s}" has more than one {grouping.column}, and a timeline groups '
            f"whole channels. To group its messages instead, pass --column channel={grouping.column} --by channel."
        )
    return messages["channel"].replace_strict(labels["channel"], labels["group"], default=None), notes
