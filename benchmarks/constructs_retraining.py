"""How far `political_hate` moves when a model of a stream's first half gives way to one of its first 90%.

python -m benchmarks.constructs_retraining FILE

Both score the last 10%, which neither was trained on. Moves are in standard deviations of the older scores.
"""

import argparse
from pathlib import Path

import polars as pl

from spillover.ingest.files import read_messages
from spillover.scoring.constructs import ConstructScorer, Vectors, train
from spillover.settings import ConstructSettings

_CHANNEL_MESSAGES = 50


def scores(vectors: Vectors, messages: pl.DataFrame) -> pl.Series:
    return ConstructScorer(vectors, ConstructSettings()).score(messages["text"])["political_hate"]


def moves(messages: pl.DataFrame, old: Vectors, new: Vectors) -> dict[str, float]:
    both = messages.select("channel", old=scores(old, messages), new=scores(new, messages)).drop_nulls()
    both = both.with_columns(move=(pl.col("new") - pl.col("old")) / pl.col("old").std())
    channels = both.group_by("channel").agg(pl.col("move").mean().abs(), pl.len())
    channels = channels.filter(pl.col("len") >= _CHANNEL_MESSAGES)["move"]
    return both.select(
        level=pl.col("move").mean(),
        spread_ratio=pl.col("new").std() / pl.col("old").std(),
        correlation=pl.corr("old", "new"),
        median_channel=channels.median(),
        worst_channel=channels.max(),
    ).row(0, named=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    messages, _ = read_messages([parser.parse_args().file])
    half, most = len(messages) // 2, len(messages) * 9 // 10
    old = train([messages["text"][:half]])
    texts = messages["text"][:most]
    models = {"Trained afresh": train([texts]), "Trained as the next version": train([texts], previous=old)}
    for name, model in models.items():
        print(
            name, *(f"{measure} {value:.3f}" for measure, value in moves(messages[most:], old, model).items()), sep="; "
        )


if __name__ == "__main__":
    main()
