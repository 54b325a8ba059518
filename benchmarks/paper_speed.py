"""CPU time of the paper's recipe at the paper's size: one slice beside IDTxl, and 55 days through the command.

python -m benchmarks.paper_speed [SCORED.parquet...] [--idtxl PYTHON] [--targets N]
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.scenarios import World, read_scored, series_of, simulate
from spillover.estimation import idtxl
from spillover.estimation.paper import find_edges
from spillover.estimation.paper.selection import transfers
from spillover.estimation.paper.slices import cut
from spillover.settings import EstimationSettings


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    """Of this process and its children."""
    before = sum(os.times()[:4])
    work(*arguments)
    return sum(os.times()[:4]) - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="streams on which to count edges, real and day-shifted")
    parser.add_argument("--idtxl", type=Path, help="a Python that has IDTxl")
    parser.add_argument("--targets", type=int, default=6, help="how many IDTxl is timed on")
    options = parser.parse_args()
    settings = EstimationSettings(idtxl_python=options.idtxl)
    messages = simulate(World(days=55, daily=60, inequality=0.8), np.random.default_rng(0))
    cuts = cut(series_of(messages))
    slices = [cuts.values[rows] for rows in cuts.groups() if len(rows) == World.channels]
    with threadpool_limits(1):
        ours = cpu_seconds(lambda: [transfers(settings, values) for values in slices]) / len(slices)
    print(f"A slice of {World.channels} channels, mean of {len(slices)}: {ours * 1000:.1f} CPU-ms")
    if options.idtxl:
        # The first target also pays for starting Python and Java, so it is timed alone and taken off.
        first, more = (cpu_seconds(idtxl.transfers, settings, slices[0], range(n)) for n in (1, options.targets + 1))
        theirs = (more - first) / options.targets * World.channels
        print(f"IDTxl, scaled from {options.targets} targets: {theirs:,.0f} CPU-s, {theirs / ours:,.0f} times as long")
    with TemporaryDirectory() as folder:
        messages.write_parquet(file := Path(folder, "messages.parquet"))
        command = [sys.executable, "-m", "spillover", "analyze", file, "--out", f"{folder}/out", "--method", "paper"]
        seconds = cpu_seconds(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
    print(f"`analyze --method paper` on 55 days and {messages.height:,} messages: {seconds:.1f} CPU-s")
    for file in options.files:
        found = find_edges(series_of(read_scored(file)), settings)
        edges = [lead for lead in found.leads if lead.established]
        clear = sum(edge.effect is not None and not edge.effect_low <= 0 <= edge.effect_high for edge in edges)
        print(f"{file.stem}: {len(edges)} edges, {found.shifted_edges} day-shifted, {clear} with an effect clear of 0")


if __name__ == "__main__":
    main()
