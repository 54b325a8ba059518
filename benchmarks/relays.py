"""Relays' speed, and how well text alone recovers the forwards that a platform recorded.

python -m benchmarks.relays SCORED.parquet
"""

import argparse
import time
from pathlib import Path

import polars as pl

from spillover.estimation.relays import find_relays, relayed, trace
from spillover.frames import SCORED, conform


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="with `text`, and `origin` or `forward_from`")
    table = pl.read_parquet(parser.parse_args().file)
    messages = conform(table if "origin" in table else table.rename({"forward_from": "origin"}), SCORED)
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
    for words in (0, 12):
        long = visible.filter(pl.col("text").str.replace_all(r"https?://\S+", "").str.count_matches(r"\w+") >= words)
        recovered = long.drop_nulls("source")
        print(
            f"Of {long.height:,} forwards of {words} words or more whose original is in the file, "
            f"{recovered.height / long.height:.1%} are found, and "
            f"{(recovered['source'] == recovered['origin']).mean():.1%} of those are credited to the recorded origin"
        )


if __name__ == "__main__":
    main()
