"""How many planted edges the data holds at all: the recall of a test that is told the answer.

python -m benchmarks.network_ceiling SCORED.parquet... [--runs N] [--seed N]

It knows each edge's trace, lag and sign, and what the target's other sources did. It takes every message for
independent evidence and controls for nothing, so it could not keep edge-free data empty. It pays only for the number
of pairs that meet, by Benjamini and Hochberg at 5%.
"""

import argparse
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri
from scipy.stats import false_discovery_control, rankdata

from benchmarks.scenarios import busiest, day_shifted, plant, random_pairs, read_scored, series_of
from spillover.estimation.calibrated import find_edges
from spillover.frames import in_order
from spillover.settings import EstimationSettings

MEET = 10
"""Messages of the target that must come while the source has a window."""


def recalls(stream: pl.DataFrame, days: int, rng: np.random.Generator) -> tuple[float, float, float]:
    """Of 30 edges among the 60 busiest channels: the shares whose channels meet, that it finds, and that we find."""
    messages = day_shifted(stream, rng, days)
    channels = busiest(messages, 60)
    messages = in_order(messages.filter(pl.col("channel").is_in(channels)), "channel")
    pairs, series = random_pairs(channels, 30, rng), series_of(messages)
    known = ~np.isnan(series.dense())
    meetings = np.array([known[:, own["bin"]].sum(axis=1) for own in series.messages.partition_by("channel")])
    np.fill_diagonal(meetings, 0)
    met = [pair for pair in pairs if meetings[*map(series.channels.index, pair[::-1])] >= MEET]
    p = np.ones((meetings >= MEET).sum())
    p[: len(met)] = [_told(messages.filter(pl.col("channel").is_in(pair)), pair, rng) for pair in met]
    leads = find_edges(series_of(plant(messages, pairs, rng).messages), EstimationSettings(leads=0)).leads
    found = sum((lead.source, lead.target) in pairs for lead in leads)
    return len(met) / len(pairs), (false_discovery_control(p) <= 0.05).sum() / len(pairs), found / len(pairs)


def _told(messages: pl.DataFrame, pair: tuple[str, str], rng: np.random.Generator) -> float:
    """The one-sided p-value of the correlation between the target's normal scores and the push that they were given."""
    both = messages, plant(messages, [pair], rng).messages
    before, after = (some.filter(channel=pair[1])["toxicity"].to_numpy().clip(1e-6, 1 - 1e-6) for some in both)
    push = np.log(after / (1 - after) * (1 - before) / before)
    if push.std() < 1e-9:
        return 1
    link = np.corrcoef(push, ndtri(rankdata(after) / (len(after) + 1)))[0, 1]
    return float(ndtr(-np.arctanh(link) * np.sqrt(len(after) - 3)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    print(
        "| Stream | Days | Planted pairs that meet | Recall when told the answer | Our recall |\n|---|--:|--:|--:|--:|"
    )
    for path in options.files:
        stream = read_scored(path)
        for days in 28, 182:
            runs = [recalls(stream, days, np.random.default_rng([options.seed, run])) for run in range(options.runs)]
            shares = " | ".join(f"{share:.2f}" for share in np.mean(runs, axis=0))
            print(f"| {path.stem.capitalize()} | {days} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
