"""What `ksg` finds where there is no edge, and where the edges are not lines, beside the default method.

python -m benchmarks.ksg_accuracy SCORED.parquet... [--runs N] [--seed N]
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit

from benchmarks.scenarios import BIN_US, Scenario, World, busiest, day_shifted, read_scored, series_of, simulate
from spillover.estimation.network import method_named
from spillover.settings import EstimationSettings

SHAPES = {
    "line": lambda place, deviation: deviation + 0.5 * np.sqrt(3) * place,
    "U": lambda place, deviation: deviation + 0.5 * 2 * np.sqrt(3) * (np.abs(place) - 0.5),
    "spread": lambda place, deviation: deviation * 2**place,
}
"""A target's standardised logit, given its source's rank from -1 to 1. The line and the U move it by 0.5 SD."""


def plant_shape(messages: pl.DataFrame, pairs: list[tuple[str, str]], shape: str, rng: np.random.Generator) -> Scenario:
    """Each target follows its source's window of 1 to 6 bins earlier. Pairs are planted in order."""
    for source, target in pairs:
        series = series_of(messages)
        window = pl.Series(series.dense()[series.channels.index(source)], nan_to_null=True)
        own = messages.filter(pl.col("channel") == target)
        then = (own["time"] - series.start).dt.total_microseconds().to_numpy() // BIN_US - rng.integers(1, 7)
        # Ranked among the values that the target meets, so that a U has no slope for a linear method to find.
        met = window.gather(np.maximum(then, 0))
        place = ((met.rank() - 0.5) / max(met.count(), 1) * 2 - 1).fill_null(0).to_numpy()
        logits = logit(own["toxicity"].to_numpy().clip(1e-6, 1 - 1e-6))
        moved = logits.mean() + logits.std() * SHAPES[shape](place, (logits - logits.mean()) / logits.std())
        messages = pl.concat([messages.filter(pl.col("channel") != target), own.with_columns(toxicity=expit(moved))])
    return Scenario(messages, frozenset(pairs))


def planted(background: Callable[..., pl.DataFrame], shape: str, rng: np.random.Generator) -> Scenario:
    """Five edges, among the ten busiest channels."""
    messages = background(rng)
    names = rng.permutation(busiest(messages, 10)).tolist()
    return plant_shape(messages, list(zip(names[::2], names[1::2], strict=True)), shape, rng)


def cases(files: list[Path]) -> Iterator[tuple[str, Callable[[np.random.Generator], Scenario], bool]]:
    """Name, maker, and whether it has edges."""
    backgrounds = {"simulated news, 162 channels, 28 days": partial(simulate, World())}
    for file in files:
        stream = read_scored(file)
        backgrounds[f"{file.stem}, day-shifted"] = partial(day_shifted, stream)
        backgrounds[f"{file.stem}, day-shifted, 56 days"] = partial(day_shifted, stream, days=56)
    for name, background in backgrounds.items():
        yield name, lambda rng, background=background: Scenario(background(rng)), False
        for shape in () if "56" in name else SHAPES:
            yield f"{name}, {shape}", partial(planted, background, shape), True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--runs", type=int, default=10, help="of each case without edges; a fifth as many with")
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    print("| Case | Method | Runs | Planted edges found | False edges | Runs with one | CPU-s a run |")
    for name, make, has_edges in cases(options.files):
        runs = max(options.runs // 5, 1) if has_edges else options.runs
        scenarios = [make(np.random.default_rng(options.seed + run)) for run in range(runs)]
        for method in ("ksg", "calibrated") if has_edges else ("ksg",):
            true, false, seconds = np.transpose([_score(method, scenario) for scenario in scenarios])
            found = f"{true.sum():.0f} of {sum(len(scenario.edges) for scenario in scenarios)}"
            figures = f"{false.sum():.0f} | {np.count_nonzero(false)} | {seconds.mean():.1f}"
            print(f"| {name} | {method} | {runs} | {found} | {figures} |", flush=True)


def _score(method: str, scenario: Scenario) -> tuple[int, int, float]:
    series, find_edges = series_of(scenario.messages), method_named(method)
    before = time.process_time()
    leads = find_edges(series, EstimationSettings()).leads
    found = {(lead.source, lead.target) for lead in leads if lead.established}
    return len(found & scenario.edges), len(found - scenario.edges), time.process_time() - before


if __name__ == "__main__":
    main()
