"""A construct's level over time."""

import polars as pl
from scipy import stats

MIN_MESSAGES = 30
"""A period with fewer scored messages is too noisy to be called a peak."""


def timeline(messages: pl.DataFrame, every: str) -> pl.DataFrame:
    """For each `group` and period of `time`, the mean `score` with its 95% interval and its `rank` (1 is the peak).

    Every period from the first message to the last has a row; one without a scored message has no mean.
    """
    periods = messages.with_columns(start=pl.col("time").dt.truncate(every))
    starts = periods.select(start=pl.datetime_range(pl.col("start").min(), pl.col("start").max(), every))
    means = periods.group_by("group", "start").agg(
        messages=pl.col("score").count(), mean=pl.col("score").mean(), deviation=pl.col("score").std()
    )
    grid = means.select(pl.col("group").unique()).join(starts, how="cross")
    rows = grid.join(means, ["group", "start"], how="left").with_columns(pl.col("messages").fill_null(0))
    spread = pl.Series(stats.t.ppf(0.975, rows["messages"].to_numpy().clip(2) - 1))
    margin = pl.col("deviation") / pl.col("messages").sqrt() * spread
    solid = pl.when(pl.col("messages") >= MIN_MESSAGES).then("mean")
    return (
        rows.with_columns(
            low=(pl.col("mean") - margin).clip(-1, 1),
            high=(pl.col("mean") + margin).clip(-1, 1),
            rank=solid.rank("min", descending=True).over("group"),
        )
        .drop("deviation")
        .sort("group", "start")
    )
