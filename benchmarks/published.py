"""Our measures of the backbone that Kiddle, Törnberg and Trilling (2024) published, beside the paper's own figures.

python -m benchmarks.published BACKBONE.csv
"""

import argparse
from pathlib import Path

import polars as pl

from spillover.estimation.measures import structure
from spillover.records import ChannelMeasures

PAPER = {
    "density": 0.02,
    "degree_assortativity": -0.26,
    "strength_assortativity": -0.14,
    "pagerank_assortativity": 0.002,
    "modularity": 0.42,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbone", type=Path, help="with `source` and `target` as node numbers, and `weight`")
    links = pl.read_csv(parser.parse_args().backbone).select("source", "target", "weight").rows()
    unknown = ChannelMeasures(channel="unknown", messages=0, scored=0, toxicity=None, toxic_share=None)
    _, measures = structure(links, [unknown] * (max(max(link[:2]) for link in links) + 1), seed=0)
    print("| Measure | Paper | Ours |")
    for name, published in PAPER.items():
        print(f"| {name} | {published} | {getattr(measures, name):.6f} |")


if __name__ == "__main__":
    main()
