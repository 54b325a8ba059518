"""Relays' speed, and how well text alone recovers the forwards that a platform recorded.

python -m benchmarks.relays SCORED.parquet
"""

import argparse
import time
from pathlib import Path

import polars as pl

from spillover.estimation.relays import find_relays, relayed, trace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="with `text`, and `origin` or `forward_from`")
    messages = pl.read_parquet(parser.parse_args().file).rename({"forward_from": "origin"}, strict=False)
    before = time.process_time()
    traced = trace(messages)
    pairs = len(find_relays(traced))
    speed = messages.height / (time.process_time() - before)
    print(f"{messages.height:,} messages, {pairs:,} pairs of channels: {speed:,.0f} messages a CPU-second")

    copies = relayed(trace(messages.with_columns(origin=pl.lit(None, pl.String)))).select("channel", "id", "source")
    judged = traced.join(copies, on=["channel", "id"], how="left")
    found = judged.drop_nulls("source")
    print(f"With origins withheld, {found.height:,} copies: {found['origin'].count() / found.height:.1%} are forwards")
    first_told = messages.group_by("text", origin="channel").agg(told=pl.col("time").min())
    visible = judged.join(first_told, on=["origin", "text"]).filter(
        pl.col("told") < pl.col("time"), pl.col("origin") != pl.col("channel")
    )
    credited = (visible["source"] == visible["origin"]).sum() / visible["source"].count()
    print(
        f"Of {visible.height:,} forwards whose original is in the file, {visible['source'].count() / visible.height:.1%}"
        f" are found, and {credited:.1%} of those are credited to the recorded origin"
    )


if __name__ == "__main__":
    main()
