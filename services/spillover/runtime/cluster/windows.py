"""The windows that a change of messages touches, as records of the windows topic."""

from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec
import polars as pl
import sqlalchemy as sa

from spillover.records import BIN, MEMORY, Coverage
from spillover.runtime.cluster.wire import VERSION, as_array, as_json, cuts
from spillover.store import documents
from spillover.store.database import revision
from spillover.store.neighbours import reach, scores_within
from spillover.windowing.outages import outages, without
from spillover.windowing.rule import ENOUGH, windows

_MOST_BYTES = 400_000
_CALENDAR = datetime(2, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


def _joined(changed: pl.DataFrame) -> pl.DataFrame:
    """Whole bins from `start` up to `stop`, with changes joined where their windows could meet."""
    ordered = changed.select("channel", pl.col("first", "last").clip(*_CALENDAR).dt.truncate(BIN)).sort(pl.all())
    apart = (pl.col("first") >= pl.col("last").cum_max().shift().over("channel") + MEMORY).fill_null(True)
    spans = ordered.group_by(apart.cum_sum().alias("span"), maintain_order=True).agg(
        pl.col("channel").first(), start=pl.col("first").min(), stop=pl.col("last").max() + BIN
    )
    return spans.drop("span")


def revised(connection: sa.Connection, changed: pl.DataFrame) -> list[tuple[str, bytes]]:
    """`changed` says, for each `channel`, the `first` and `last` time of some messages that came, changed or went."""
    if changed.is_empty():
        return []
    # A message counts until 5 later ones have come, or for a day.
    spans = reach(connection, _joined(changed), ENOUGH, MEMORY).select(
        "channel",
        "since",
        "start",
        end=pl.min_horizontal(pl.col("until").dt.truncate(BIN), pl.col("stop") + MEMORY - BIN),
    )
    start, end = spans.select(pl.col("start").min(), pl.col("end").max()).row(0)
    unknown = outages(documents.some(connection, Coverage, spans["channel"].unique()), start, end)
    runs = without(windows(scores_within(connection, spans), start, end), unknown)
    return list(_records(spans, _clipped(runs, spans), revision(connection)))


def _clipped(runs: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """The part of each run that lies in a span, with that span's number, in order."""
    bounds = spans.with_row_index("span").select("span", "channel", opens="start", closes="end")
    inside = runs.join(bounds, "channel").filter(pl.col("start") < pl.col("closes"), pl.col("end") > pl.col("opens"))
    return inside.select(
        "span",
        "channel",
        start=pl.max_horizontal("start", "opens"),
        end=pl.min_horizontal("end", "closes"),
        value="value",
        count=pl.when(pl.col("start") >= pl.col("opens")).then("count").otherwise(0),
    ).sort("span", "start")


def _records(spans: pl.DataFrame, runs: pl.DataFrame, number: int) -> Iterator[tuple[str, bytes]]:
    objects, starts = as_json(runs.drop("span")), runs["start"]
    counts, first = dict(runs["span"].value_counts().rows()), 0
    for span, (channel, start, end) in enumerate(spans.select("channel", "start", "end").rows()):
        stop = first + counts.get(span, 0)
        for cut in cuts(objects, first, stop, _MOST_BYTES):
            body = {
                "version": VERSION,
                "channel": channel,
                "signal": "toxicity",
                "revision": number,
                "start": start if cut.start == first else starts[cut.start],
                "end": end if cut.stop == stop else starts[cut.stop],
                "windows": as_array(objects[cut]),
            }
            yield channel, msgspec.json.encode(body)
        first = stop
