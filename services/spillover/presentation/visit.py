"""What one request sees of a running system. Pages and the API are both made from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

import polars as pl
from fastapi import HTTPException

from spillover.errors import SpilloverError
from spillover.frames import construct_names
from spillover.presentation.bands import Band, election_bands, outage_bands
from spillover.presentation.desk import Desk
from spillover.presentation.health import Health
from spillover.presentation.names import Names
from spillover.presentation.snapshots import Snapshot, Snapshots
from spillover.presentation.trend import Steps, channel_trends, most_steps, trend
from spillover.records import BIN

_MOST_ROWS = 15


@dataclass(frozen=True)
class Shown:
    """A message. One that is no longer stored has only its channel and id."""

    channel: str
    id: str
    signal: str
    score: float | None = None
    time: datetime | None = None
    text: str | None = None
    link: str | None = None


@dataclass(frozen=True)
class Timeline:
    step: timedelta
    steps: pl.DataFrame
    """A `trend` of all the channels together."""
    channels: pl.DataFrame
    """The `channel_trends` of the first few, where there is more than one."""
    bands: list[Band]


class Visit:
    def __init__(self, snapshots: Snapshots, desk: Desk) -> None:
        self.desk = desk
        self._snapshots = snapshots

    @cached_property
    def health(self) -> Health:
        return self._snapshots.health()

    @cached_property
    def latest(self) -> Snapshot | None:
        return self._snapshots.latest()

    @property
    def snapshot(self) -> Snapshot:
        if self.latest is None:
            raise HTTPException(503, "No network has been estimated yet.", {"Retry-After": "5"})
        return self.latest

    @property
    def now(self) -> datetime:
        if self.health.status is None:
            raise SpilloverError("The system’s status could not be read.")
        return self.health.status.now

    @cached_property
    def names(self) -> Names:
        return self.latest.digest.names if self.latest else Names({}, self._snapshots.root)

    @cached_property
    def mutes(self) -> dict[str, datetime]:
        """Until when each muted channel, group or platform is."""
        return {mute.channel: mute.until for mute in self.desk.mutes() if mute.until > self.now}

    @property
    def erasures(self) -> int | None:
        try:
            return self.desk.erasures()
        except SpilloverError:
            return None

    @cached_property
    def days(self) -> list[str]:
        """Those before the latest network's that have one of their own."""
        today = f"{self.snapshot.digest.network.end - BIN:%Y-%m-%d}"
        return [day for day in self.desk.days() if day < today]

    def of_day(self, day: str | None) -> Snapshot:
        """With that day's last network. For a day that is not over, or none, it is the latest."""
        latest = self.snapshot
        if not day or day >= f"{latest.digest.network.end - BIN:%Y-%m-%d}":
            return latest
        if earlier := latest.earlier(day, self.desk.network):
            return earlier
        raise HTTPException(404, "No network is stored for that day.")

    def shown(self, row: Mapping[str, Any], signal: str) -> Shown:
        key = row["channel"], row["id"]
        return Shown(*key, signal, row.get(signal), row["time"], row["text"], self.names.source(*key))

    def cited(self, keys: Sequence[tuple[str, str]], signal: str) -> list[Shown]:
        """Each (channel, id) as it is stored now, with its score on the given signal."""
        found = {(row["channel"], row["id"]): row for row in self.desk.cited(keys).to_dicts()}
        return [self.shown(found[key], signal) if key in found else Shown(*key, signal) for key in keys]

    def timeline(
        self,
        start: datetime,
        end: datetime,
        channels: Sequence[str],
        platform: str | None = None,
        bands: Sequence[Band] = (),
    ) -> Timeline:
        """Of a whole platform, or else of these channels. What is older than the network comes from the store."""
        analysis = self.latest.digest.analysis if self.latest else None
        if analysis and analysis.network.start <= start < analysis.network.end:
            end, outages = min(end, analysis.network.end), analysis.outages
            which = pl.col("platform") == platform if platform else _among(channels)
            scores = pl.col("channel", "time", "toxicity", *construct_names(analysis.messages))
            messages = Steps(start, end, 1).within(analysis.messages).filter(which).select(scores).collect()
        else:
            messages, outages = self._stored(start, end, tuple(channels), platform)
        steps = Steps(start, end, most_steps(len(messages), 10))
        constructs = [name for name in construct_names(messages) if messages[name].count()]
        directory = self.names.directory
        watched = [name for name, known in directory.items() if known.platform == platform] if platform else channels
        rows = list(channels[:_MOST_ROWS]) if len(channels) > 1 else []
        return Timeline(
            steps.length,
            trend(messages, steps, constructs),
            channel_trends(messages, Steps(start, end, min(steps.most, 96)), rows),
            [*election_bands(self.health.elections), *outage_bands(outages, watched, directory, end), *bands],
        )

    def _stored(
        self, start: datetime, end: datetime, channels: tuple[str, ...], platform: str | None
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        def read() -> tuple[pl.DataFrame, pl.DataFrame]:
            return self.desk.between(start, end, channels, platform), self.desk.outages(start, end)

        return self.latest.once(("stored", start, end, channels, platform), read) if self.latest else read()


def _among(channels: Sequence[str]) -> pl.Expr:
    """Over millions of rows, a few comparisons are several times as quick as a look-up."""
    if 0 < len(channels) <= 2:
        return pl.any_horizontal(pl.col("channel") == name for name in channels)
    return pl.col("channel").is_in(list(channels))
