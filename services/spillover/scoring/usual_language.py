"""A short message says little about its language, so it takes its channel's."""

from collections.abc import Iterable

import polars as pl

from spillover.scoring.language import SHORT

_SHORT = pl.col("text").str.replace_all(r"https?://\S+|@\w+", "").str.strip_chars().str.len_chars() < SHORT


def usual_languages(parts: Iterable[pl.DataFrame]) -> dict[str, str]:
    """The commonest language of each channel's longer messages."""
    uses = pl.concat(
        part.drop_nulls("language").filter(~_SHORT).group_by("channel", "language").len() for part in parts
    )
    totals = uses.group_by("channel", "language").sum().sort("len", "language", descending=[True, False])
    return dict(totals.unique("channel", keep="first").select("channel", "language").rows())


def settle_languages(messages: pl.DataFrame, usual: dict[str, str]) -> pl.DataFrame:
    """The messages, with each short one that has a language labelled by its channel's `usual` one."""
    if not usual:
        return messages
    own = pl.col("language")
    channels = pl.col("channel").replace_strict(usual, default=None, return_dtype=pl.String)
    return messages.with_columns(
        language=pl.when(own.is_not_null() & _SHORT).then(channels.fill_null(own)).otherwise(own)
    )
