"""Time that no collector covered is unknown: the rule must not carry a value through it."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from spillover.frames import WINDOWS, to_frame
from spillover.records import BIN, Coverage, Outage


def outages(coverage: Sequence[Coverage], start: datetime, end: datetime) -> pl.DataFrame:
    """The `OUTAGES` from `start` up to `end`, of the channels that have a collector."""
    found = []
    for record in (record for record in coverage if record.periods is not None):
        reached = start
        for first, last in [*sorted(record.known), (end, end)]:
            if reached < min(first, end):
                found.append(Outage(channel=record.channel, start=reached, end=min(first, end)))
            reached = max(reached, last)
    return to_frame(found, Outage)


def without(windows: pl.DataFrame, outages: pl.DataFrame) -> pl.DataFrame:
    """The windows less the bins that lie wholly in an outage, unless a message was seen in them all the same."""
    gaps = outages.select(
        "channel",
        opens=(pl.col("start") + BIN - pl.duration(microseconds=1)).dt.truncate(BIN),
        closes=pl.col("end").dt.truncate(BIN),
    ).filter(pl.col("opens") < pl.col("closes"))
    if gaps.is_empty():
        return windows
    # Cut each run wherever a gap opens or closes, and after a first bin with messages; then drop the pieces in a gap.
    cuts = pl.concat(
        [
            windows.select("channel", at="start"),
            windows.filter(pl.col("count") > 0).select("channel", at=pl.col("start") + BIN),
            gaps.select("channel", at="opens"),
            gaps.select("channel", at="closes"),
        ]
    )
    pieces = (
        cuts.unique()
        .sort("channel", "at")
        .join_asof(windows, left_on="at", right_on="start", by="channel", check_sortedness=False)
        .join_asof(gaps.sort("channel", "opens"), left_on="at", right_on="opens", by="channel", check_sortedness=False)
        .with_columns(
            start="at",
            end=pl.min_horizontal("end", pl.col("at").shift(-1).over("channel")),
            count=pl.when(pl.col("at") == pl.col("start")).then("count").otherwise(0),
        )
    )
    in_gap = (pl.col("at") < pl.col("closes")).fill_null(False)
    kept = pl.col("value").is_not_null() & (pl.col("start") < pl.col("end")) & (~in_gap | (pl.col("count") > 0))
    return pieces.filter(kept).select(WINDOWS.names())
