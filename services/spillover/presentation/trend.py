"""Scores over time, in steps long enough to draw. A step with no scored message has no value."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from spillover.frames import TIME
from spillover.records import TOXIC_ABOVE

_STEPS = [timedelta(minutes=minutes) for minutes in (5, 15, 30, 60, 180, 360, 720, 1440, 2880, 4320)]
_WEEK = timedelta(weeks=1)


def most_steps(messages: int, each: int) -> int:
    """Fewer for few messages, about `each` to a step, or the line would trace single ones."""
    return min(max(messages // each, 48), 288)


@dataclass(frozen=True)
class Steps:
    """Equal steps of time, aligned to UTC, that cover `start` up to `end`."""

    start: datetime
    end: datetime
    most: int

    @property
    def length(self) -> timedelta:
        least = (self.end - self.start) / self.most
        return next((step for step in _STEPS if step >= least), -(-least // _WEEK) * _WEEK)

    def of(self, time: pl.Expr) -> pl.Expr:
        return time.dt.truncate(self.length).alias("start")

    def frame(self) -> pl.DataFrame:
        first, end = self.of(pl.lit(self.start, TIME)), pl.lit(self.end, TIME)
        return pl.select(start=pl.datetime_range(first, end, self.length, closed="left"))

    def within(self, messages: pl.DataFrame) -> pl.LazyFrame:
        """Of messages in order of time."""
        times = messages["time"]
        first, last = (bisect_left(times, time) for time in (self.start, self.end))
        return messages.slice(first, max(last - first, 0)).lazy().set_sorted("time")


def trend(messages: pl.DataFrame, steps: Steps, constructs: list[str]) -> pl.DataFrame:
    """One row a step: `start`, `messages` (counts) and `means` (of each signal), both structs.

    They are nested because a construct may have any name.
    """
    score = pl.col("toxicity")
    counts = pl.struct(scored=score.count(), unscored=score.null_count(), toxic=(score > TOXIC_ABOVE).sum())
    means = pl.struct(pl.col("toxicity", *constructs).mean())
    found = steps.within(messages).group_by(steps.of(pl.col("time"))).agg(messages=counts, means=means)
    every = steps.frame().join(found.collect(), on="start", how="left", maintain_order="left")
    return every.with_columns(
        messages=pl.struct(pl.col("messages").struct.unnest().fill_null(0)),
        means=pl.struct(pl.col("means").struct.unnest()),
    )


def channel_trends(messages: pl.DataFrame, steps: Steps, channels: list[str]) -> pl.DataFrame:
    """One row for each of the channels, in order, and each step: `channel`, `start`, `toxicity` and `scored`."""
    found = (
        steps.within(messages)
        .filter(pl.col("channel").is_in(channels))
        .group_by("channel", steps.of(pl.col("time")))
        .agg(pl.col("toxicity").mean(), scored=pl.col("toxicity").count())
    )
    every = pl.DataFrame({"channel": channels}, {"channel": pl.String}).join(
        steps.frame(), how="cross", maintain_order="left_right"
    )
    return every.join(found.collect(), on=["channel", "start"], how="left", maintain_order="left")
