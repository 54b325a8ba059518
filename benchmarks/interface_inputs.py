"""Inputs of any size for `benchmarks.interfaces`, in each format that is read."""

import json
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.scenarios import World, busiest, plant, random_pairs, simulate


def scored(channels: int, days: int, seed: int) -> pl.DataFrame:
    """Simulated channels under shared news, at the paper's 55 messages a day, with an edge for every second one."""
    rng = np.random.default_rng(seed)
    messages = simulate(World(channels=channels, days=days, daily=55), rng)
    planted = plant(messages, random_pairs(busiest(messages), channels // 2, rng), rng).messages
    return planted.select("channel", "id", "time", pl.col("toxicity").round(5)).sort("time")


def with_distinct_texts(messages: pl.DataFrame, texts: pl.Series, seed: int) -> pl.DataFrame:
    """Each message with words drawn at random from the real texts, as many as a real text has."""
    rng, split = np.random.default_rng(seed), texts.str.split(" ")
    words = split.explode(empty_as_null=False)
    lengths = rng.choice(split.list.len().to_numpy(), len(messages))
    made = (
        pl.DataFrame(
            {
                "row": np.repeat(np.arange(len(part)), part),
                "word": words.sample(int(part.sum()), with_replacement=True, seed=number),
            }
        )
        .group_by("row", maintain_order=True)
        .agg(pl.col("word").str.join(" "))["word"]
        for number, part in enumerate(np.array_split(lengths, 50), seed)
    )
    return messages.with_columns(text=pl.concat(made))


def write_telegram_export(texts: pl.Series, path: Path, megabytes: float) -> None:
    """One chat as Telegram Desktop writes it: indented, and with each text twice."""
    with path.open("w", encoding="utf-8") as file:
        file.write('{\n "name": "Benchmark",\n "type": "public_channel",\n "id": 1,\n "messages": [')
        size = 0
        for number, text in enumerate(cycle(texts.to_list())):
            entry = {
                "id": number,
                "type": "message",
                "date": "2024-06-01T00:00:00",
                "date_unixtime": str(1_717_200_000 + 10 * number),
                "from": "Benchmark",
                "from_id": "channel1",
                "text": text,
                "text_entities": [{"type": "plain", "text": text}],
            }
            written = ("," if number else "") + "\n" + json.dumps(entry, indent=3, ensure_ascii=False)
            file.write(written)
            if (size := size + len(written.encode())) > megabytes * 1e6:
                break
        file.write("\n ]\n}\n")


def write_x_pages(texts: pl.Series, path: Path, posts: int) -> None:
    """Pages of 100 posts by 500 accounts, as twarc saves them."""
    words = cycle(texts.str.head(280).to_list())
    with path.open("w", encoding="utf-8") as file:
        for first in range(0, posts, 100):
            page = [
                {
                    "id": str((420_000_000_000 + 9_000 * number) << 22),
                    "author_id": str(number % 500 + 1),
                    "text": next(words),
                }
                for number in range(first, first + 100)
            ]
            file.write(json.dumps({"data": page, "meta": {"result_count": 100}}) + "\n")
