"""How steady the default method's live network is, in a rolling replay of a scored stream.

python -m benchmarks.network_live SCORED.parquet [--seed N] [--months N] [--hours H]

A month has 8,640 ticks, which is too many, so months are replayed with a tick every few hours. One day is replayed
with every 5-minute tick.
"""

import argparse
from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.scenarios import Pair, Scenario, day_shifted, planted, read_scored
from spillover.estimation.calibrated import find_edges
from spillover.estimation.series import to_series
from spillover.records import BIN, MEMORY
from spillover.settings import EstimationSettings
from spillover.windowing.rule import span, windows

SETTINGS = EstimationSettings(leads=50)
WINDOW = timedelta(days=SETTINGS.window_days)
MONTH, FLICKER = timedelta(days=30), timedelta(days=1)


def replay(
    messages: pl.DataFrame, length: timedelta, step: timedelta
) -> Iterator[tuple[frozenset[Pair], frozenset[Pair]]]:
    """At each tick from the first full window on, the live edges, and those of a batch run on the same window."""
    first, standing = span(messages)[0], frozenset()
    for tick in range(length // step):
        start = first + tick * step
        end = start + WINDOW
        seen = messages.filter(pl.col("time").is_between(start - MEMORY, end))
        leads = find_edges(to_series(seen, windows(seen, start, end), start, end), SETTINGS, standing=standing).leads
        standing = frozenset((lead.source, lead.target) for lead in leads if lead.established)
        # The q-values are those of a batch run, but for the few pairs that only standing keeps on a shortlist.
        yield (
            standing,
            frozenset((lead.source, lead.target) for lead in leads if lead.q_value <= SETTINGS.false_discovery_rate),
        )


def flickers(networks: list[frozenset[Pair]], step: timedelta) -> int:
    """How often an edge came or went within a day of its last doing so."""
    changed: dict[Pair, int] = {}
    count = 0
    for tick, (before, now) in enumerate(pairwise(networks)):
        for pair in before ^ now:
            count += pair in changed and (tick - changed[pair]) * step < FLICKER
            changed[pair] = tick
    return count


def report(name: str, scenario: Scenario, length: timedelta, step: timedelta) -> None:
    live, batch = zip(*replay(scenario.messages, length, step), strict=True)
    for rule, networks in ("live", live), ("a batch run at each tick", batch):
        found, right = sum(map(len, networks)), sum(len(edges & scenario.edges) for edges in networks)
        recall = right / len(networks) / len(scenario.edges)
        print(
            f"| {name} | {rule} | {right / max(found, 1):.2f} | {recall:.2f} | {flickers(networks, step)} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--months", type=int, default=4, help="of edge-free data")
    parser.add_argument("--hours", type=float, default=6, help="between a month's ticks")
    options = parser.parse_args()
    stream, rng = read_scored(options.file), np.random.default_rng(options.seed)
    step, days = timedelta(hours=options.hours) // BIN * BIN, (WINDOW + MONTH).days

    months = (replay(day_shifted(stream, rng, days), MONTH, step) for _ in range(options.months))
    raised = [len(frozenset().union(*(live for live, _ in month))) for month in months]
    print(f"Edges raised in each month of day-shifted data, with a tick every {options.hours:g} hours: {raised}\n")
    print("| 30 planted edges | Rule | Precision | Recall | Changes undone within a day |\n|---|---|--:|--:|--:|")
    scenario = planted(stream, days, rng)
    report(f"A month, a tick every {options.hours:g} hours", scenario, MONTH, step)
    report("A day, every tick", scenario, FLICKER, BIN)


if __name__ == "__main__":
    main()
