"""Stretches of time that are marked on a chart: election periods, outages and alerts."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

import polars as pl

from spillover.records import BIN, Channel
from spillover.settings import Election

_TRAIL = timedelta(minutes=20)
"""A quiet channel is polled every quarter of an hour, so its coverage always trails the present. That is no outage."""
_MARKED_SHARE = 0.25
"""Of a platform's channels. Among thousands, some channel is always new or no longer watched."""


@dataclass(frozen=True)
class Band:
    kind: Literal["election", "outage", "alert"]
    name: str
    start: datetime
    end: datetime


def election_bands(elections: Iterable[Election]) -> list[Band]:
    return [Band("election", election.name, *election.period) for election in elections]


def lasting(outages: pl.DataFrame, channels: Collection[str], end: datetime) -> pl.DataFrame:
    """These channels' `OUTAGES` in a span up to `end`, without those under a bin and the usual trail."""
    shortest = pl.when(pl.col("end") >= end).then(_TRAIL).otherwise(BIN)
    return outages.filter(pl.col("channel").is_in(list(channels)), pl.col("end") - pl.col("start") >= shortest)


def outage_bands(
    outages: pl.DataFrame, channels: Collection[str], directory: Mapping[str, Channel], until: datetime
) -> list[Band]:
    """When a good part of these channels, on any one platform, was not being collected."""
    platforms = {name: directory[name].platform if name in directory else "" for name in channels}
    sizes, bands = Counter(platforms.values()), []
    known = lasting(outages, channels, until).with_columns(
        platform=pl.col("channel").replace_strict(platforms, default="", return_dtype=pl.String)
    )
    for (platform,), own in known.group_by("platform", maintain_order=True):
        turns = pl.concat([own.select(time="start", change=1), own.select(time="end", change=-1)])
        out = turns.group_by("time").sum().sort("time").select("time", out=pl.col("change").cum_sum())
        marked = out.with_columns(until=pl.col("time").shift(-1), on=pl.col("out") >= _MARKED_SHARE * sizes[platform])
        runs = marked.group_by(run=pl.col("on").rle_id(), maintain_order=True).agg(
            pl.col("on", "time").first(), pl.col("until").last(), pl.col("out").min()
        )
        for start, end, least in runs.filter("on").select("time", "until", "out").rows():
            bands.append(Band("outage", "Not collected" if least == len(channels) else "Partly collected", start, end))
    return bands
