"""The observed layer: text that is seen to pass from one channel to another."""

import polars as pl

from spillover.estimation.series import steady_mean
from spillover.records import TOXIC_ABOVE, Relay

_RETWEET = r"^RT @(\w+):"


def trace(messages: pl.DataFrame) -> pl.DataFrame:
    """The messages with `origin` filled in from retweets' texts."""
    return messages.with_columns(origin=pl.coalesce("origin", pl.col("text").str.extract(_RETWEET)))


def find_relays(traced: pl.DataFrame) -> tuple[Relay, ...]:
    """Every pair of channels that text passed between, the most first."""
    pairs = (
        traced.filter(pl.col("origin") != pl.col("channel"))
        .group_by(source="origin", target="channel")
        .agg(forwards=pl.len(), toxicity=steady_mean("toxicity"), toxic=(pl.col("toxicity") > TOXIC_ABOVE).sum())
        .sort("forwards", "source", "target", descending=[True, False, False])
    )
    return tuple(Relay(**row, copies=0, delay_minutes=None) for row in pairs.iter_rows(named=True))
