"""CPU time and memory of the default method and of `ksg` on simulated channels under shared news, on one thread.

python -m benchmarks.network_speed [--large]

The time is that of `find_edges` on windows that are already made, once its loops are compiled and loaded.
"""

import argparse
import time
import tracemalloc
from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.scenarios import World, busiest, plant, random_pairs, series_of, simulate
from spillover.estimation.network import method_named
from spillover.settings import EstimationSettings


def measure(world: World, edges: int, settings: EstimationSettings, repeats: int) -> None:
    rng, find_edges = np.random.default_rng(0), method_named(settings.method)
    messages = simulate(world, rng)
    series = series_of(plant(messages, random_pairs(busiest(messages), edges, rng), rng).messages)
    tracemalloc.start()
    find_edges(series, settings)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds = []
    for _ in range(repeats):
        before = time.process_time()
        find_edges(series, settings)
        seconds.append(time.process_time() - before)
    size = f"{world.channels:,} | {world.days} | {len(messages):,} | {edges:,} | {settings.max_lag_minutes}"
    print(f"| `{settings.method}` | {size} | {median(seconds):.2f} | {peak / 1e6:,.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--large", action="store_true", help="also ten times the channels")
    options = parser.parse_args()
    with threadpool_limits(1):
        default, ksg, large = EstimationSettings(), EstimationSettings(method="ksg"), World(channels=1620, daily=55)
        for settings in default, ksg:
            method_named(settings.method)(series_of(simulate(World(channels=8), np.random.default_rng(0))), settings)
        print("| Method | Channels | Days | Messages | Edges | Longest lag, minutes | CPU-seconds | Arrays, MB |")
        print("|---|--:|--:|--:|--:|--:|--:|--:|")
        measure(World(), 100, default, 7)
        measure(World(), 100, EstimationSettings(max_lag_minutes=360), 3)
        if options.large:
            measure(large, 1000, default, 1)
        for edges in 0, 100:
            measure(World(), edges, ksg, 3)
            if options.large:
                measure(large, 10 * edges, ksg, 1)


if __name__ == "__main__":
    main()
