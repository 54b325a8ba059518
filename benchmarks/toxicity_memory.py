"""The scorer's peak memory as a million distinct messages pass through it.

python -m benchmarks.toxicity_memory FILE [--messages N] [--every N]

One message in `--every` is a text of the file, made distinct by a number. The others are distinct links, which fill
the scorer's cache as texts do but cost no time in the model.
"""

import argparse
import resource
from pathlib import Path

import polars as pl

from spillover.scoring.toxicity import load_scorer
from spillover.settings import load_settings

_BATCH = 20_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--every", type=int, default=1)
    options = parser.parse_args()
    texts = pl.read_csv(options.file, columns=["text"], n_rows=_BATCH, infer_schema=False)["text"].drop_nulls()
    scorer = load_scorer(load_settings())
    for done in range(_BATCH, options.messages + 1, _BATCH):
        batch = [
            f"https://example.org/{number}" if number % options.every else f"{texts[number % len(texts)]} {number}"
            for number in range(done - _BATCH, done)
        ]
        scorer.score(pl.Series(batch))
        if done % (5 * _BATCH) == 0:
            print(f"{done:>9,} messages: peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
