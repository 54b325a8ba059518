"""One toxic text that passes through many channels in a short time."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from statistics import fmean
from typing import NamedTuple

import polars as pl

from spillover.alerting.hits import MOST_EVIDENCE, Account, Hit, Subject, duration, lowest_met, shown
from spillover.records import TOXIC_ABOVE, Channel
from spillover.settings import Sensitivity

SPAN = timedelta(hours=1)
BARS: dict[Sensitivity, float] = {"low": 8, "normal": 5, "high": 3}
"""Channels that carry the text within the span."""
_CRITICAL = 12
_CALM = timedelta(hours=2)


class _Copy(NamedTuple):
    channel: str
    id: str
    time: datetime
    toxicity: float
    origin: str | None


def candidates(messages: pl.DataFrame) -> pl.DataFrame:
    """The messages that `relays` needs."""
    return messages.filter(pl.col("toxicity") > TOXIC_ABOVE)


def relays(toxic: pl.DataFrame, stories: pl.Series, start: datetime, directory: Mapping[str, Channel]) -> Iterator[Hit]:
    """The hits from `start` on, given the `candidates` in order of time and a number for each set of like texts."""
    # A forward is known by its original, however short its text.
    forward = pl.concat_str("origin", pl.coalesce("origin_id", "text"), separator="\n")
    copies = (
        toxic.with_columns(story=pl.coalesce(stories.cast(pl.String), forward))
        .drop_nulls("story")
        .filter(pl.col("channel").n_unique().over("story") >= BARS["high"])
    )
    for story in copies.partition_by("story"):
        yield from _hits([_Copy(*row) for row in story.select(_Copy._fields).rows()], start, directory)


def _hits(copies: Sequence[_Copy], start: datetime, directory: Mapping[str, Channel]) -> Iterator[Hit]:
    subject = Subject("relay", "channel", copies[0].origin or copies[0].channel, "toxicity", copies[0].id)
    recent: deque[_Copy] = deque()
    for copy in copies:
        recent.append(copy)
        while copy.time - recent[0].time > SPAN:
            recent.popleft()
        reached = len({each.channel for each in recent})
        if copy.time >= start and (needs := lowest_met(reached, BARS)):
            account = partial(_account, subject.channel, tuple(recent), directory)
            yield Hit(subject, copy.time, recent[0].time, _CALM, needs, reached, account)


def _account(source: str, copies: Sequence[_Copy], directory: Mapping[str, Channel]) -> Account:
    firsts = sorted({copy.channel: copy for copy in reversed(copies)}.values(), key=lambda copy: copy.time)
    toxicity = fmean(copy.toxicity for copy in firsts)
    return Account(
        reason=(
            f"One text with a toxicity of {toxicity:.2f}, first seen from {shown(source, directory)}, appeared in "
            f"{len(firsts)} channels in {duration(firsts[-1].time - firsts[0].time)}."
        ),
        severity="critical" if len(firsts) >= _CRITICAL else "warning",
        others=tuple(copy.channel for copy in firsts if copy.channel != source),
        value=len(firsts),
        evidence=tuple((copy.channel, copy.id) for copy in firsts[:MOST_EVIDENCE]),
    )
