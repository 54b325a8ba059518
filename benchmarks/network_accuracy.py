"""How often the default method is right where the answer is known.

python -m benchmarks.network_accuracy SCORED.parquet... [--seed N] [--effort X]

A file has `channel`, `id`, `time` and `toxicity`, and `forward_from` or `origin` if it knows its forwards.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.scenarios import (
    Pair,
    Scenario,
    World,
    busiest,
    day_shifted,
    motifs,
    plant,
    planted,
    random_pairs,
    read_scored,
    series_of,
    simulate,
    surges,
)
from spillover.estimation.calibrated import find_edges
from spillover.settings import EstimationSettings

Make = Callable[[np.random.Generator], Scenario]
Case = tuple[str, int, Make]
"""Its name, its number of runs, and its data."""

SMALL = World(channels=60, daily=30)
WORLDS = {
    "shared news, 162 channels": (10, World()),
    "shared news, 60 channels": (20, SMALL),
    "shared news, 8 channels": (40, World(channels=8)),
    "news that channels take up 0 to 30 minutes late": (20, replace(SMALL, delay=6)),
    "news that channels take up 0 to 2 hours late": (20, replace(SMALL, delay=24)),
    "further news for groups of 15 and of 6 channels": (20, replace(SMALL, circles=(15, 6))),
    "trends and a shared level shift": (20, replace(SMALL, drift=0.7)),
    "heavy tails and a strong daily rhythm": (20, replace(SMALL, tails=2, rhythm=0.8)),
}


def edge_free(streams: dict[str, pl.DataFrame]) -> Iterator[Case]:
    for name, stream in streams.items():
        yield f"{name}, day-shifted, 28 days", 40, lambda rng, s=stream: Scenario(day_shifted(s, rng, 28))
        yield f"{name}, day-shifted, whole span", 20, lambda rng, s=stream: Scenario(day_shifted(s, rng))
    for name, (runs, world) in WORLDS.items():
        yield f"Simulated: {name}", runs, lambda rng, w=world: Scenario(simulate(w, rng))
    yield "Simulated: one outburst in every third channel", 20, partial(surges, SMALL)


def with_edges(streams: dict[str, pl.DataFrame]) -> Iterator[Case]:
    for name, stream in streams.items():
        yield f"{name}, 30 edges among the 60 busiest, 28 days", 30, partial(planted, stream, 28)
        yield f"{name}, the same with the other channels kept", 15, partial(planted, stream, 28, alone=False)
        yield f"{name}, 30 edges among the 60 busiest, 182 days", 8, partial(planted, stream, 182)
    yield "Simulated: 100 edges among 162 channels under shared news", 8, partial(_random, World(), 100)
    yield "Simulated: the same at half the effect", 4, partial(_random, World(), 100, size=0.3)
    yield "Simulated: 30 edges among 60 channels, lags of 1 to 3 hours", 6, partial(_random, SMALL, 30, lags=(12, 36))
    yield "Simulated: chains, common sources and two-way pairs, 48 channels", 8, partial(motifs, World(channels=48))
    yield "Simulated: the busiest of 30 channels drives 12", 8, _hub


def _random(world: World, count: int, rng: np.random.Generator, **effect: object) -> Scenario:
    messages = simulate(world, rng)
    return plant(messages, random_pairs(busiest(messages), count, rng), rng, **effect)


def _hub(rng: np.random.Generator) -> Scenario:
    messages = simulate(World(channels=30), rng)
    hub, *others = busiest(messages)
    return plant(messages, [(hub, other) for other in rng.permutation(others)[:12].tolist()], rng)


def outcomes(case: Case, seed: int, effort: float) -> np.ndarray:
    """(runs, 3): true edges found, false edges found, true edges."""
    name, runs, make = case
    counts = []
    for run in range(max(1, round(runs * effort))):
        scenario = make(np.random.default_rng([seed, run, *name.encode()]))
        leads = find_edges(series_of(scenario.messages), EstimationSettings(leads=0)).leads
        found = {(edge.source, edge.target) for edge in leads}
        counts.append((len(found & scenario.edges), len(found - scenario.edges), len(scenario.edges)))
    return np.array(counts)


def forwarding(stream: pl.DataFrame) -> set[Pair]:
    """The pairs of the stream's own channels with 5 or more forwards."""
    within = stream.filter(pl.col("origin").is_in(busiest(stream)), pl.col("origin") != pl.col("channel"))
    return set(within.group_by("origin", "channel").len().filter(pl.col("len") >= 5).select("origin", "channel").rows())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="*")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--effort", type=float, default=1, help="multiplies the number of runs")
    options = parser.parse_args()
    streams = {path.stem.capitalize(): read_scored(path) for path in options.files}

    print("| No edge exists | Runs | Runs with any edge | Edges in all |\n|---|--:|--:|--:|")
    for case in edge_free(streams):
        false = outcomes(case, options.seed, options.effort)[:, 1]
        print(f"| {case[0]} | {len(false)} | {np.count_nonzero(false)} | {false.sum()} |", flush=True)

    print("\n| Planted edges | Runs | Precision | Recall |\n|---|--:|--:|--:|")
    for case in with_edges(streams):
        counts = outcomes(case, options.seed, options.effort)
        right, false, true = counts.sum(axis=0)
        precision = f"{right / (right + false):.2f}" if right + false else "none found"
        print(f"| {case[0]} | {len(counts)} | {precision} | {right / true:.2f} |", flush=True)

    print("\n| Text and forwards withheld | Edges | Forwarding pairs | Of them in the top 30 leads | By chance |")
    print("|---|--:|--:|--:|--:|")
    for name, stream in streams.items():
        series, pairs = series_of(stream.drop("origin")), forwarding(stream)
        findings = find_edges(series, EstimationSettings())
        top = sum((lead.source, lead.target) in pairs for lead in findings.leads[:30])
        tested = len(findings.detectable_effects)
        chance = 30 * sum(target in findings.detectable_effects for _, target in pairs) / max(tested * (tested - 1), 1)
        edges = sum(lead.established for lead in findings.leads)
        print(f"| {name} | {edges} | {len(pairs)} | {top} | {chance:.1f} |")


if __name__ == "__main__":
    main()
