"""Whether our engine agrees with IDTxl as well as IDTxl agrees with itself under another seed, on real slices.

python -m benchmarks.paper_parity SCORED.parquet... --idtxl PYTHON [--slices N] [--channels N]
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.scenarios import read_scored, series_of
from spillover.estimation import idtxl
from spillover.estimation.paper.selection import transfers
from spillover.estimation.paper.slices import cut
from spillover.settings import EstimationSettings


def sample(file: Path, count: int, channels: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Random channels of random slices, quiet ones included."""
    slices = cut(series_of(read_scored(file)))
    large = [rows for rows in slices.groups() if len(rows) >= channels]
    picked = rng.choice(len(large), count, replace=False)
    return [slices.values[rng.choice(large[place], channels, replace=False)] for place in picked]


def agreement(first: set, second: set) -> float:
    """Jaccard's index."""
    return len(first & second) / len(first | second)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--idtxl", type=Path, required=True, help="a Python that has IDTxl")
    parser.add_argument("--slices", type=int, default=8)
    parser.add_argument("--channels", type=int, default=20)
    options = parser.parse_args()
    print("| Stream | Transfers: ours, IDTxl, IDTxl again | Ours against each | IDTxl against itself |")
    for file in options.files:
        slices = sample(file, options.slices, options.channels, np.random.default_rng(0))
        ours, first, second = (
            {
                (place, source, target)
                for place, values in enumerate(slices)
                for source, target, *_ in engine(EstimationSettings(seed=seed, idtxl_python=options.idtxl), values)
            }
            for engine, seed in ((transfers, 0), (idtxl.transfers, 1), (idtxl.transfers, 2))
        )
        counts = f"{len(ours)}, {len(first)}, {len(second)}"
        against = f"{agreement(ours, first):.2f}, {agreement(ours, second):.2f}"
        print(f"| {file.stem} | {counts} | {against} | {agreement(first, second):.2f} |", flush=True)


if __name__ == "__main__":
    main()
