"""The observed layer: text that is seen to pass from one channel to another."""

import polars as pl

from spillover.estimation.series import steady_mean
from spillover.estimation.stories import stories
from spillover.records import TOXIC_ABOVE, Relay

_RETWEET = r"^RT @([A-Za-z0-9_]+):"


def with_retweets(messages: pl.DataFrame) -> pl.DataFrame:
    """The messages, with `origin` read from the text of a retweet that has none."""
    return messages.with_columns(origin=pl.coalesce("origin", pl.col("text").str.extract(_RETWEET)))


def trace(messages: pl.DataFrame) -> pl.DataFrame:
    """The messages with their `story`, and with `origin` spelled as its channel is.

    Messages that have a `story` have been through `with_retweets` too, and need no text.
    """
    named = messages if "story" in messages else with_retweets(messages).with_columns(stories([messages]))
    # Both platforms ignore a handle's case.
    spellings = (
        named.select(pl.col("channel").unique())
        .with_columns(handle=_handle("channel"))
        .filter(pl.col("handle").is_unique())
    )
    respelled = (
        named.select(pl.col("origin").unique())
        .join(spellings, left_on=_handle("origin"), right_on="handle")
        .filter(pl.col("origin") != pl.col("channel"))
    )
    if respelled.is_empty():
        return named
    return named.with_columns(pl.col("origin").replace(respelled["origin"], respelled["channel"]))


def _handle(column: str) -> pl.Expr:
    return pl.col(column).str.strip_prefix("@").str.to_lowercase()


def find_relays(traced: pl.DataFrame) -> tuple[Relay, ...]:
    """Every pair of channels that text passed between, the most first. A source need not be a watched channel."""
    pairs = (
        relayed(traced)
        .group_by("source", target="channel")
        .agg(
            forwards=pl.col("origin").count(),
            copies=pl.col("origin").null_count(),
            delay_minutes=pl.col("delay").dt.total_seconds().median() / 60,
            toxicity=steady_mean("toxicity"),
            toxic=(pl.col("toxicity") > TOXIC_ABOVE).sum(),
        )
        .sort(pl.col("forwards") + pl.col("copies"), "toxic", "source", "target", descending=[True, True, False, False])
    )
    return tuple(Relay(**row) for row in pairs.iter_rows(named=True))


def relayed(traced: pl.DataFrame) -> pl.DataFrame:
    """The forwards and copies, each with its `source`, and its `delay` where the source's own message was seen."""
    marked = traced.select("channel", "id", "time", "toxicity", "origin", "origin_id", "story").filter(
        pl.col("origin").is_not_null() | pl.col("story").is_not_null()
    )
    told = marked.drop_nulls("story")
    first_told = told.group_by("story", source="channel").agg(told=pl.col("time").min())
    return (
        pl.concat([marked.drop_nulls("origin").with_columns(source="origin"), _copies(told)])
        .filter(pl.col("source") != pl.col("channel"))
        .join(first_told, on=["story", "source"], how="left")
        .join(_originals(traced), on=["source", "origin_id"], how="left")
        .with_columns(told=pl.coalesce("posted", "told"))
        .with_columns(delay=pl.when(pl.col("told") <= pl.col("time")).then(pl.col("time") - pl.col("told")))
    )


def _originals(traced: pl.DataFrame) -> pl.DataFrame:
    """When the messages that forwards name by id were posted."""
    named = traced.filter(pl.col("id").is_in(traced["origin_id"].drop_nulls().implode()))
    return named.group_by(source="channel", origin_id="id").agg(posted=pl.col("time").min())


def _copies(told: pl.DataFrame) -> pl.DataFrame:
    """A channel's first telling of a story that it did not break, if that names no origin.

    The source is whoever the earliest message credits. Where several were earliest at once, there is none.
    """
    earliest = (
        told.filter(pl.col("time") == pl.col("time").min().over("story"))
        .select("story", broke="time", source=pl.coalesce("origin", "channel"))
        .unique()
        .filter(pl.col("story").is_unique())
    )
    return (
        told.sort("time", "origin", "toxicity", nulls_last=True)
        .unique(["story", "channel"], keep="first")
        .join(earliest, on="story")
        .filter(pl.col("origin").is_null(), pl.col("time") > pl.col("broke"))
        .drop("broke")
    )
